//! Extractors for bodies, paths and queries whose errors name the field and the cause.

use std::time::Duration;

use axum::body::HttpBody;
use axum::extract::{FromRequest, FromRequestParts, Request};
use axum::http::StatusCode;
use axum::http::request::Parts;
use futures::{TryStreamExt, future};
use profiler_core::text::bytes;
use serde::de::DeserializeOwned;
use tokio::time::timeout;

use super::problem::Failure;

const NO_NUL: &str = "text must not hold the NUL character";
const UPLOAD_TIMEOUT: Duration = Duration::from_secs(120);
const LINGER: Duration = Duration::from_secs(5);

/// A JSON body of at most `LIMIT` bytes.
pub(super) struct Body<T, const LIMIT: usize = { 1 << 20 }>(pub(super) T);

impl<T: DeserializeOwned, S: Sync, const LIMIT: usize> FromRequest<S> for Body<T, LIMIT> {
    type Rejection = Failure;

    async fn from_request(request: Request, _: &S) -> Result<Self, Failure> {
        let too_slow = |_| Failure::new(StatusCode::REQUEST_TIMEOUT, "the body came too slowly");
        let body =
            timeout(UPLOAD_TIMEOUT, read(request.into_body(), LIMIT)).await.map_err(too_slow)??;
        if has_nul(&body) {
            return Err(Failure::invalid(NO_NUL));
        }
        let mut reader = serde_json::Deserializer::from_slice(&body);
        let not_json = |error| {
            Failure::new(StatusCode::BAD_REQUEST, format!("the body is not valid JSON: {error}"))
        };
        let value = serde_path_to_error::deserialize(&mut reader).map_err(|error| {
            if error.inner().is_data() {
                Failure::invalid(error)
            } else {
                not_json(error.to_string())
            }
        })?;
        reader.end().map_err(|error| not_json(error.to_string()))?;
        Ok(Self(value))
    }
}

async fn read(body: axum::body::Body, limit: usize) -> Result<Vec<u8>, Failure> {
    let declared = usize::try_from(body.size_hint().lower()).unwrap_or(usize::MAX);
    let mut chunks = body.into_data_stream();
    let mut whole = Vec::with_capacity(if declared <= limit { declared } else { 0 });
    let cut_off =
        |why| Failure::new(StatusCode::BAD_REQUEST, format!("the body is cut off: {why}"));
    while declared.max(whole.len()) <= limit {
        match chunks.try_next().await.map_err(cut_off)? {
            Some(chunk) => whole.extend_from_slice(&chunk),
            None => return Ok(whole),
        }
    }
    // Closing while the sender still writes would reset the connection before it reads the refusal.
    tokio::spawn(timeout(LINGER, chunks.try_for_each(|_| future::ok(()))));
    let cause = format!("the body must be at most {}", bytes(limit as u64));
    Err(Failure::new(StatusCode::PAYLOAD_TOO_LARGE, cause))
}

/// Postgres cannot store it.
fn has_nul(json: &[u8]) -> bool {
    let mut rest = json;
    while let Some(escape) = rest.iter().position(|&byte| byte == b'\\') {
        if rest[escape..].starts_with(b"\\u0000") {
            return true;
        }
        rest = rest.get(escape + 2..).unwrap_or_default();
    }
    false
}

macro_rules! with_problems {
    ($($name:ident),*) => {$(
        pub(super) struct $name<T>(pub(super) T);

        impl<T: DeserializeOwned + Send, S: Send + Sync> FromRequestParts<S> for $name<T> {
            type Rejection = Failure;

            async fn from_request_parts(parts: &mut Parts, state: &S) -> Result<Self, Failure> {
                if parts.uri.query().is_some_and(|query| query.contains("%00")) {
                    return Err(Failure::invalid(NO_NUL));
                }
                let extracted = axum::extract::$name::from_request_parts(parts, state).await;
                extracted.map(|value| Self(value.0)).map_err(|why| Failure::new(StatusCode::BAD_REQUEST, why.body_text()))
            }
        }
    )*};
}

with_problems!(Path, Query);

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_escaped_backslash_is_no_nul() {
        assert!(has_nul(br#""a\\\u0000""#));
        assert!(!has_nul(br#""a\\u0000\"#));
    }
}
