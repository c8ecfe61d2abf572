//! Notes when each request arrived, and lets only a few large ones be in memory at once.

use std::time::Duration;

use axum::body::HttpBody;
use axum::extract::Request;
use axum::http::StatusCode;
use axum::middleware::Next;
use axum::response::Response;
use profiler_core::Time;
use tokio::sync::Semaphore;

use super::Failure;

/// A report of one sample is smaller than this; a backlog or an import is not.
const LARGE_BYTES: u64 = 16 << 10;
const PATIENCE: Duration = Duration::from_secs(4);

static LARGE_REQUESTS: Semaphore = Semaphore::const_new(8);

#[derive(Clone, Copy)]
pub(super) struct Arrived(pub(super) Time);

pub(super) async fn admit(mut request: Request, next: Next) -> Result<Response, Failure> {
    request.extensions_mut().insert(Arrived(chrono::Utc::now()));
    let mut _turn = None;
    if request.body().size_hint().upper().is_none_or(|size| size > LARGE_BYTES) {
        let full = |_| {
            Failure::new(
                StatusCode::TOO_MANY_REQUESTS,
                "too many large requests at once: try again",
            )
        };
        _turn = tokio::time::timeout(PATIENCE, LARGE_REQUESTS.acquire()).await.map_err(full)?.ok();
    }
    Ok(next.run(request).await)
}
