//! Extractors for bodies, paths and queries whose errors name the field and the cause.

use std::time::Duration;

use axum::Extension;
use axum::body::BodyDataStream;
use axum::extract::{FromRequest, FromRequestParts, Request};
use axum::http::StatusCode;
use axum::http::request::Parts;
use futures::TryStreamExt;
use profiler_core::text::bytes;
use serde::de::DeserializeOwned;
use tokio::time::timeout;

use super::admission::{Reservation, SMALL_BODY_BYTES, Upload};
use super::caller::spend;
use super::problem::Failure;
use crate::access::{Allowance, Client};
use crate::app::App;

const NO_NUL: &str = "text must not hold the NUL character";
const UPLOAD_TIMEOUT: Duration = Duration::from_secs(120);
const STALL_TIMEOUT: Duration = Duration::from_secs(10);

/// A JSON body of at most `LIMIT` bytes.
pub(super) struct Body<T, const LIMIT: usize = { 1 << 20 }>(pub(super) T);

impl<T: DeserializeOwned, const LIMIT: usize> FromRequest<App> for Body<T, LIMIT> {
    type Rejection = Failure;

    async fn from_request(request: Request, app: &App) -> Result<Self, Failure> {
        let (mut parts, _) = request.into_parts();
        let upload = Extension::<Upload>::from_request_parts(&mut parts, app).await;
        let Extension(upload) =
            upload.map_err(|why| Failure::new(why.status(), why.body_text()))?;
        let mut chunks = upload.chunks.lock().await;
        let reading = read(&mut chunks, upload.declared_bytes, LIMIT, &parts, app);
        let body = timeout(UPLOAD_TIMEOUT, reading).await.map_err(too_slow)??;
        if has_nul(&body) {
            return Err(Failure::invalid(NO_NUL));
        }
        let mut reader = serde_json::Deserializer::from_slice(&body);
        let not_json = |error| {
            Failure::new(StatusCode::BAD_REQUEST, format!("the body is not valid JSON: {error}"))
        };
        let value = serde_path_to_error::deserialize(&mut reader).map_err(|error| {
            if error.inner().is_data() {
                // The path names the field, so the place in the text would add nothing.
                let place =
                    format!(" at line {} column {}", error.inner().line(), error.inner().column());
                Failure::invalid(with_example_period(error.to_string().trim_end_matches(&place)))
            } else {
                not_json(error.to_string())
            }
        })?;
        reader.end().map_err(|error| not_json(error.to_string()))?;
        Ok(Self(value))
    }
}

fn too_slow(_: tokio::time::error::Elapsed) -> Failure {
    Failure::new(StatusCode::REQUEST_TIMEOUT, "the body came too slowly")
}

async fn read(
    chunks: &mut BodyDataStream,
    declared: usize,
    limit: usize,
    parts: &Parts,
    app: &App,
) -> Result<Vec<u8>, Failure> {
    let (client, room) = (parts.extensions.get::<Client>(), parts.extensions.get::<Reservation>());
    let cut_off =
        |why| Failure::new(StatusCode::BAD_REQUEST, format!("the body is cut off: {why}"));
    let (mut whole, mut paid) = (Vec::new(), 0);
    while declared.max(whole.len()) <= limit {
        let next = timeout(STALL_TIMEOUT, chunks.try_next()).await.map_err(too_slow)?;
        let Some(chunk) = next.map_err(cut_off)? else { return Ok(whole) };
        let is_large = declared.max(whole.len() + chunk.len()) > SMALL_BODY_BYTES;
        let allowance =
            if is_large { Allowance::LargeBodyBytes } else { Allowance::SmallBodyBytes };
        // The whole declared length counts against the rate limit at once, so that a body is not refused
        // halfway.
        let unpaid = (whole.len() + chunk.len()).max(declared) - paid;
        if let Some(client) = client.filter(|_| unpaid > 0) {
            spend(app, client, allowance, || unpaid)?;
        }
        paid += unpaid;
        if let Some(room) = room.filter(|_| is_large) {
            room.grow(chunk.len()).await?;
        }
        whole.extend_from_slice(&chunk);
    }
    let cause = format!("the body must be at most {}", bytes(limit as u64));
    Err(Failure::new(StatusCode::PAYLOAD_TOO_LARGE, cause))
}

/// Whether the JSON has a NUL character, which Postgres cannot store.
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

fn with_example_period(message: &str) -> String {
    message.replace("expected a duration", "expected a period with its unit, such as 4h or 7d")
}

/// Axum's message about a parameter, with the value that was given and without Rust's words for numbers.
fn in_plain_words(message: &str, query: Option<&str>) -> String {
    let Some(message) = message.strip_prefix("Failed to deserialize query string: ") else {
        return message.into();
    };
    let message = with_example_period(message);
    let (field, cause) = message.split_once(": ").unwrap_or_default();
    let mut given = url::form_urlencoded::parse(query.unwrap_or_default().as_bytes());
    let Some((_, value)) = given.find(|(name, _)| name == field) else { return message };
    let cause = match cause {
        "invalid digit found in string" | "cannot parse integer from empty string" => {
            "it must be a whole number with no sign"
        }
        "number too large to fit in target type" => "it is too large",
        "invalid float literal" | "cannot parse float from empty string" => "it must be a number",
        _ if cause.contains("nonzero") => "it must be at least 1",
        _ => &cause.replace("unknown variant", "there is no"),
    };
    format!("{field} cannot be {:?}: {cause}", profiler_core::text::shortened(&value, 80))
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
                extracted.map(|value| Self(value.0)).map_err(|why| Failure::new(StatusCode::BAD_REQUEST, in_plain_words(&why.body_text(), parts.uri.query())))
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

/// With `?dry_run=true`, a write is checked and then not made. Swagger UI's examples have it set.
#[derive(serde::Deserialize)]
pub(super) struct DryRun {
    #[serde(default)]
    pub(super) dry_run: bool,
}
