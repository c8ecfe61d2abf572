//! What the handlers and the background loops share.

use std::sync::Arc;
use std::time::{Duration, Instant};

use profiler_core::Time;
use tokio::sync::Notify;

use crate::access::AccessControl;
use crate::config::Config;
use crate::ingest::IngestQueue;
use crate::store::Store;
use crate::views::cache::Cached;
use crate::views::snapshot::ClusterSnapshot;
use crate::webhook::Webhook;

const SETTLE_TIMEOUT: Duration = Duration::from_secs(60);

pub(crate) type App = Arc<Shared>;

pub(crate) struct Shared {
    pub(crate) config: Config,
    pub(crate) store: Store,
    pub(crate) access: AccessControl,
    pub(crate) ingest_queue: IngestQueue,
    /// Present if the server labels Nodes or admits Pods.
    pub(crate) kubernetes: Option<kube::Client>,
    pub(crate) webhooks: Vec<Webhook>,
    pub(crate) started_at: Time,
    /// Wakes the regrouping loop sooner than its next poll of the database.
    pub(crate) changed: Notify,
    pub(crate) snapshot: Cached<ClusterSnapshot>,
}

impl Shared {
    /// The cluster at this moment. Where it is read more often than the server can afford, it may be a few
    /// seconds old.
    pub(crate) async fn cluster(&self) -> sqlx::Result<Arc<ClusterSnapshot>> {
        self.snapshot.get(ClusterSnapshot::read(&self.store, &self.config)).await
    }

    /// Waits until the groups and the snapshot reflect an admin's change. Readers may not ask for that, since
    /// they could then make the server read the cluster without pause.
    pub(crate) async fn wait_until_shown(&self) -> sqlx::Result<()> {
        self.wait_until_assessed().await?;
        self.snapshot.forget().await;
        Ok(())
    }

    /// Waits, for a time, until the groups reflect all that has been stored so far.
    pub(crate) async fn wait_until_assessed(&self) -> sqlx::Result<()> {
        self.changed.notify_one();
        let (start, (_, before)) = (Instant::now(), self.store.progress().await?);
        loop {
            // The pass under way may have begun before the last write, but the next pass cannot have.
            let (pending, version) = self.store.progress().await?;
            if !pending || version >= before + 2 || start.elapsed() > SETTLE_TIMEOUT {
                return Ok(());
            }
            tokio::time::sleep(Duration::from_millis(25)).await;
        }
    }
}
