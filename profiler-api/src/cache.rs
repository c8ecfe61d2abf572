//! Keeps an answer that is costly at a large fleet's size, so that many readers share one reading.

use std::sync::Arc;
use std::time::{Duration, Instant};

use tokio::sync::Mutex;

/// A smaller fleet is read afresh for every request.
const FEWEST_NODES: usize = 2000;
/// An answer is kept for this many times as long as it took, so readers take a tenth of a core at most.
const KEEP_FACTOR: u32 = 10;
const LONGEST_KEPT: Duration = Duration::from_secs(15);

pub(crate) struct Cached<T>(Mutex<Option<(Instant, Arc<T>)>>);

impl<T> Default for Cached<T> {
    fn default() -> Self {
        Self(Mutex::new(None))
    }
}

impl<T> Cached<T> {
    /// `read` gives the answer, and the number of nodes that it had to read.
    pub(crate) async fn get(
        &self,
        read: impl Future<Output = sqlx::Result<(T, usize)>>,
    ) -> sqlx::Result<Arc<T>> {
        let mut kept = self.0.lock().await;
        kept.take_if(|(expiry, _)| *expiry <= Instant::now());
        if let Some((_, answer)) = &*kept {
            return Ok(answer.clone());
        }
        let start = Instant::now();
        let (answer, nodes) = read.await?;
        let (answer, expiry) =
            (Arc::new(answer), Instant::now() + LONGEST_KEPT.min(start.elapsed() * KEEP_FACTOR));
        *kept = (nodes >= FEWEST_NODES).then(|| (expiry, answer.clone()));
        Ok(answer)
    }

    pub(crate) async fn forget(&self) {
        *self.0.lock().await = None;
    }
}
