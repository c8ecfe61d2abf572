//! Keeps an answer that is costly at a large fleet's size, so that many readers share one reading.

use std::sync::Arc;
use std::time::{Duration, Instant};

use tokio::sync::Mutex;

/// A smaller fleet is read afresh for every request.
const FEWEST_NODES: usize = 2000;
/// An answer is kept for this many times as long as it took, so readers take a tenth of a core at most.
const KEEP_FACTOR: u32 = 10;
const LONGEST_KEPT: Duration = Duration::from_secs(15);

/// An answer, and when it expires.
type Kept<T> = Option<(Instant, Arc<T>)>;

pub(crate) struct Cached<T>(Arc<Mutex<Kept<T>>>);

impl<T> Default for Cached<T> {
    fn default() -> Self {
        Self(Arc::default())
    }
}

impl<T: Send + Sync + 'static> Cached<T> {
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
        if nodes >= FEWEST_NODES {
            *kept = Some((expiry, answer.clone()));
            self.free_at(expiry);
        }
        Ok(answer)
    }

    /// An answer may take tens of megabytes, and the next reader may not come for days.
    fn free_at(&self, expiry: Instant) {
        let kept = self.0.clone();
        tokio::spawn(async move {
            tokio::time::sleep_until(expiry.into()).await;
            kept.lock().await.take_if(|(until, _)| *until <= expiry);
        });
    }

    pub(crate) async fn forget(&self) {
        *self.0.lock().await = None;
    }
}
