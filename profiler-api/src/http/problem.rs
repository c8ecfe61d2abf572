//! Errors, as RFC 9457 problem documents.

use axum::Json;
use axum::http::{HeaderValue, StatusCode, header};
use axum::response::{IntoResponse, Response};
use profiler_core::api::Problem;

use crate::errors::causes;

pub(super) const CONTENT_TYPE: &str = "application/problem+json";

/// A message may quote input, which can be long.
const LONGEST_DETAIL: usize = 1000;

#[derive(Clone)]
pub(super) struct Failure {
    status: StatusCode,
    detail: String,
}

impl Failure {
    pub(super) fn new(status: StatusCode, detail: impl ToString) -> Self {
        Self { status, detail: detail.to_string().chars().take(LONGEST_DETAIL).collect() }
    }

    pub(super) fn invalid(detail: impl ToString) -> Self {
        Self::new(StatusCode::UNPROCESSABLE_ENTITY, detail)
    }

    pub(super) fn conflict(detail: impl ToString) -> Self {
        Self::new(StatusCode::CONFLICT, detail)
    }
}

impl From<sqlx::Error> for Failure {
    fn from(error: sqlx::Error) -> Self {
        anyhow::Error::new(error).context("the server cannot use its database").into()
    }
}

/// Something that the server depends on has failed, and the client should try again.
impl From<anyhow::Error> for Failure {
    fn from(error: anyhow::Error) -> Self {
        let detail = causes(error.as_ref());
        tracing::warn!("{detail}");
        Self::new(StatusCode::SERVICE_UNAVAILABLE, detail)
    }
}

impl IntoResponse for Failure {
    fn into_response(self) -> Response {
        let title = self.status.canonical_reason().unwrap_or_default().into();
        let problem = Problem {
            kind: "about:blank".into(),
            title,
            status: self.status.as_u16(),
            detail: self.detail,
        };
        let advice = match self.status {
            StatusCode::UNAUTHORIZED => {
                Some([(header::WWW_AUTHENTICATE, HeaderValue::from_static("Bearer"))])
            }
            StatusCode::TOO_MANY_REQUESTS | StatusCode::SERVICE_UNAVAILABLE => {
                Some([(header::RETRY_AFTER, 1.into())])
            }
            _ => None,
        };
        (self.status, [(header::CONTENT_TYPE, CONTENT_TYPE)], advice, Json(problem)).into_response()
    }
}
