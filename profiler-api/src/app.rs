//! What the handlers and the background loops share.

use std::sync::Arc;

use tokio::sync::Notify;

use crate::access::Gate;
use crate::config::Config;
use crate::ingest::Intake;
use crate::store::Store;

pub(crate) type App = Arc<Shared>;

pub(crate) struct Shared {
    pub(crate) config: Config,
    pub(crate) store: Store,
    pub(crate) gate: Gate,
    pub(crate) intake: Intake,
    /// Present if the server labels Nodes or admits Pods.
    pub(crate) kubernetes: Option<kube::Client>,
    /// Wakes the regrouping loop sooner than its next look at the database.
    pub(crate) changed: Notify,
}

/// An error and its causes on one line, without those that it quotes already.
pub(crate) fn causes(error: &(dyn std::error::Error + 'static)) -> String {
    let chain =
        std::iter::successors(error.source(), |cause| cause.source()).map(ToString::to_string);
    chain.fold(error.to_string(), |all, cause| {
        if all.contains(&cause) { all } else { format!("{all}: {cause}") }
    })
}
