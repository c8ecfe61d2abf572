//! Notes when each request arrived, and bounds the memory that large bodies take at once.

use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use axum::extract::Request;
use axum::http::StatusCode;
use axum::middleware::Next;
use axum::response::Response;
use profiler_core::Time;
use tokio::sync::{Semaphore, SemaphorePermit};

use super::Failure;

/// A report of one sample is smaller than this, and needs no room; a backlog or an import is not.
pub(super) const SMALL_BODY_BYTES: usize = 16 << 10;
const QUEUE_TIMEOUT: Duration = Duration::from_secs(4);

/// One permit for each byte of the large bodies that are in memory.
static ROOM: Semaphore = Semaphore::const_new(256 << 20);

#[derive(Clone, Copy)]
pub(super) struct Arrived(pub(super) Time);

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

pub(super) async fn admit(mut request: Request, next: Next) -> Response {
    let reservation = Reservation::default();
    request.extensions_mut().insert(Arrived(chrono::Utc::now()));
    request.extensions_mut().insert(reservation.clone());
    next.run(request).await
}
