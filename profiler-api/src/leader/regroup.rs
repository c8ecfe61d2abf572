//! Runs the analysis whenever something has changed, and stores its result.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use profiler_analysis::kubernetes::ProfiledNode;
use profiler_analysis::{Assessment, History};
use profiler_core::name::NodeName;
use profiler_core::node::Standing;
use tokio::sync::watch;
use tokio::time::{sleep, timeout};

use crate::app::{Shared, causes};
use crate::kubernetes::Fleet;
use crate::store::{Outcome, Pending};

/// How often to look for what other replicas have stored.
const POLL: Duration = Duration::from_secs(1);

/// After a regrouping the loop rests for this many times as long, up to [`LONGEST_REST`].
const REST_FACTOR: u32 = 8;
const LONGEST_REST: Duration = Duration::from_secs(3);
const SETTLE_TIMEOUT: Duration = Duration::from_secs(60);

pub(super) async fn run(app: &Shared, publish: watch::Sender<Fleet>) {
    loop {
        let Err(error) = keep_up(app, &publish).await;
        tracing::warn!("regrouping starts over: {}", causes(error.as_ref()));
        sleep(POLL).await;
    }
}

async fn keep_up(app: &Shared, publish: &watch::Sender<Fleet>) -> Result<std::convert::Infallible> {
    let (assessment, version) = app.store.whole_assessment().await?;
    let mut memory =
        Memory { assessment, version, histories: BTreeMap::new(), revisions: HashMap::new() };
    let mut first = true;
    loop {
        let start = Instant::now();
        if first || app.store.progress().await?.0 {
            memory.regroup(app, app.store.pending_nodes(first).await?).await?;
            if app.config.kubernetes.labels {
                publish.send_replace(Some(Arc::new(memory.fleet(app).await?)));
            }
            sleep((start.elapsed() * REST_FACTOR).min(LONGEST_REST)).await;
        }
        first = false;
        timeout(POLL, app.changed.notified()).await.ok();
    }
}

/// What the leader keeps between regroupings, so as to read only what has changed.
struct Memory {
    assessment: Assessment,
    version: i64,
    histories: BTreeMap<NodeName, History>,
    revisions: HashMap<NodeName, i64>,
}

impl Memory {
    async fn regroup(&mut self, app: &Shared, pending: Vec<Pending>) -> Result<()> {
        let (store, settings, now) = (&app.store, &app.config.grouping, chrono::Utc::now());
        for node in &pending {
            let mut history = store.history(&node.name, settings).await?;
            history.retired = node.retired;
            self.histories.insert(node.name.clone(), history);
            self.revisions.insert(node.name.clone(), node.revision);
        }
        let (mut next, mut changes) =
            tokio::task::block_in_place(|| self.assessment.next(&self.histories, settings, now));
        let mut renames_done = Vec::new();
        for (id, old, new) in store.renames().await? {
            match next.rename(&old, &new, now) {
                Ok(renamed) => changes.extend(renamed),
                Err(error) => tracing::warn!("cannot rename {old} to {new}: {error}"),
            }
            renames_done.push(id);
        }
        let reread: HashSet<&NodeName> = pending.iter().map(|node| &node.name).collect();
        let differing = next.nodes.values().filter(|&node| {
            reread.contains(&node.name) || self.assessment.nodes.get(&node.name) != Some(node)
        });
        let nodes = differing.map(|node| (node, self.revisions[&node.name])).collect();
        let outcome = Outcome {
            follows: self.version,
            assessment: &next,
            nodes,
            changes: &changes,
            renames_done: &renames_done,
        };
        ensure!(store.save(outcome).await?, "another server has regrouped meanwhile");
        if !changes.is_empty() || next.groups.len() != self.assessment.groups.len() {
            tracing::info!(
                nodes = next.nodes.len(),
                groups = next.groups.len(),
                label_changes = changes.len(),
                "regrouped"
            );
        }
        (self.assessment, self.version) = (next, self.version + 1);
        Ok(())
    }

    /// The nodes whose labels are decided: those that have some, and the retired.
    async fn fleet(&self, app: &Shared) -> Result<Vec<ProfiledNode>> {
        let mut addresses = app.store.addresses().await?;
        let decided = self
            .assessment
            .nodes
            .values()
            .filter(|node| !node.labels.is_empty() || node.standing == Standing::Retired);
        let nodes = decided.map(|node| ProfiledNode {
            name: node.name.clone(),
            addresses: addresses.remove(node.name.as_str()).unwrap_or_default(),
            labels: node.labels.clone(),
        });
        Ok(nodes.collect())
    }
}

/// Waits, for a time, until the groups reflect all that has been stored so far.
pub(crate) async fn settled(app: &Shared) -> sqlx::Result<()> {
    app.changed.notify_one();
    let (start, (_, before)) = (Instant::now(), app.store.progress().await?);
    loop {
        // The regrouping under way may have begun too early, but the one after it cannot have.
        let (pending, version) = app.store.progress().await?;
        if !pending || version >= before + 2 || start.elapsed() > SETTLE_TIMEOUT {
            return Ok(());
        }
        sleep(Duration::from_millis(25)).await;
    }
}
