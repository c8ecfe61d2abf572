//! Records when each request arrived, limits the memory that large bodies take at once, and drains the body of a
//! refused request.

use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use axum::body::{Body, BodyDataStream, HttpBody};
use axum::extract::Request;
use axum::http::StatusCode;
use axum::middleware::Next;
use axum::response::Response;
use futures::{TryStreamExt, future};
use profiler_core::Time;
use tokio::sync::{Semaphore, SemaphorePermit};

use super::Failure;

/// A report of one sample is smaller than this, and needs no room; a backlog or an import is not.
pub(super) const SMALL_BODY_BYTES: usize = 16 << 10;
const QUEUE_TIMEOUT: Duration = Duration::from_secs(4);
const LINGER: Duration = Duration::from_secs(5);

/// One permit for each byte of the large bodies that are in memory.
static ROOM: Semaphore = Semaphore::const_new(256 << 20);

#[derive(Clone, Copy)]
pub(super) struct ArrivalTime(pub(super) Time);

/// The room that a request holds until it has been answered. It takes room as its bytes arrive, so
/// that an upload that has stalled holds next to none.
#[derive(Clone, Default)]
pub(super) struct Reservation(Arc<Mutex<Option<SemaphorePermit<'static>>>>);

impl Reservation {
    pub(super) async fn grow(&self, bytes: usize) -> Result<(), Failure> {
        let wanted = ROOM.acquire_many(u32::try_from(bytes).unwrap_or(u32::MAX));
        let Ok(Ok(mut permit)) = tokio::time::timeout(QUEUE_TIMEOUT, wanted).await else {
            return Err(Failure::new(
                StatusCode::TOO_MANY_REQUESTS,
                "too many large requests at once: try again",
            ));
        };
        let mut held = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        held.take().into_iter().for_each(|earlier| permit.merge(earlier));
        *held = Some(permit);
        Ok(())
    }
}

/// What has not been read of a request's body.
#[derive(Clone)]
pub(super) struct Upload {
    pub(super) declared_bytes: usize,
    pub(super) chunks: Arc<tokio::sync::Mutex<BodyDataStream>>,
}

pub(super) async fn admit(request: Request, next: Next) -> Response {
    let (mut parts, body) = request.into_parts();
    let is_small = body.size_hint().upper().is_some_and(|most| most <= SMALL_BODY_BYTES as u64);
    let upload = Upload {
        declared_bytes: usize::try_from(body.size_hint().lower()).unwrap_or(usize::MAX),
        chunks: Arc::new(body.into_data_stream().into()),
    };
    let reservation = Reservation::default();
    parts.extensions.insert(ArrivalTime(chrono::Utc::now()));
    parts.extensions.insert(reservation.clone());
    parts.extensions.insert(upload.clone());
    let response = next.run(Request::from_parts(parts, Body::empty())).await;
    if !is_small && !response.status().is_success() {
        // Closing while the sender still writes would reset the connection before it reads the refusal.
        tokio::spawn(tokio::time::timeout(LINGER, async move {
            (&mut *upload.chunks.lock().await).try_for_each(|_| future::ok(())).await
        }));
    }
    response
}
