//! What the handlers and the background loops share.

use std::sync::Arc;

use profiler_core::Time;
use profiler_core::hardware::MachineKind;
use tokio::sync::{Mutex, Notify};

use crate::access::AccessControl;
use crate::cache::Cached;
use crate::config::Config;
use crate::ingest::IngestQueue;
use crate::prometheus::{KeptSummaries, NodeGauges};
use crate::snapshot::ClusterSnapshot;
use crate::store::Store;
use crate::webhook::Webhook;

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
    /// Wakes the regrouping loop sooner than its next look at the database.
    pub(crate) changed: Notify,
    pub(crate) cluster: Cached<ClusterSnapshot>,
    pub(crate) node_gauges: Cached<NodeGauges>,
    /// The nodes' summaries as of the last scrape of `/metrics`. The next scrape reuses those that are unchanged.
    pub(crate) summaries: Mutex<Arc<KeptSummaries>>,
    pub(crate) kinds: Cached<Vec<MachineKind>>,
}
