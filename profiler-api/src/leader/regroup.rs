//! Runs the analysis whenever something has changed, and stores its result.

mod commands;

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use profiler_analysis::kubernetes::{Fleet, KnownNode};
use profiler_analysis::{Assessment, History};
use profiler_core::name::NodeName;
use tokio::sync::watch;
use tokio::time::{sleep, timeout};

use crate::app::{App, Shared};
use crate::command::{Command, FleetCommand};
use crate::errors::causes;
use crate::kubernetes::Published;
use crate::store::{Outcome, Pending, Queued, RegroupProgress};

/// How often to look for what other replicas have stored.
const POLL_INTERVAL: Duration = Duration::from_secs(1);

/// After a regrouping the loop rests for this many times as long, up to [`LONGEST_REST`].
const REST_FACTOR: u32 = 8;
const LONGEST_REST: Duration = Duration::from_secs(3);
const SETTLE_TIMEOUT: Duration = Duration::from_secs(60);

/// Some rules depend on how long ago things happened, so the analysis also runs this often.
const REFRESH_INTERVAL: Duration = Duration::from_hours(1);
const PROGRESS_INTERVAL: Duration = Duration::from_secs(10);

pub(super) async fn run(app: App, publish: watch::Sender<Published>) {
    loop {
        let Err(error) = keep_up(&app, &publish).await;
        tracing::warn!("regrouping starts over: {}", causes(error.as_ref()));
        sleep(POLL_INTERVAL).await;
    }
}

async fn keep_up(
    app: &Shared,
    publish: &watch::Sender<Published>,
) -> Result<std::convert::Infallible> {
    let (assessment, version) = app.store.whole_assessment().await?;
    let mut cache =
        RegroupCache { assessment, version, histories: BTreeMap::new(), rows: HashMap::new() };
    let (mut regrouped_at, mut noted_at) = (None::<Instant>, None::<Instant>);
    loop {
        let (start, caught_up_at) = (Instant::now(), Some(chrono::Utc::now()));
        commands::queue_old_renames(&app.store).await?;
        // Commands are read first, so that the nodes that they name are among those read next.
        let commands = app.store.commands(FleetCommand::TASK).await?;
        let pending = app.store.pending_nodes(regrouped_at.is_none()).await?;
        let is_due = !(commands.is_empty() && pending.is_empty())
            || regrouped_at.is_none_or(|time| time.elapsed() > REFRESH_INTERVAL);
        if is_due {
            cache.regroup(app, &pending, &commands).await?;
            regrouped_at = Some(start);
            if app.config.kubernetes.labels {
                publish.send_replace(Some(Arc::new(cache.fleet(app).await?)));
            }
        }
        if noted_at.is_none_or(|time| time.elapsed() > PROGRESS_INTERVAL) {
            app.store.put(&RegroupProgress { caught_up_at }).await?;
            noted_at = Some(start);
        }
        if is_due {
            sleep((start.elapsed() * REST_FACTOR).min(LONGEST_REST)).await;
        }
        timeout(POLL_INTERVAL, app.changed.notified()).await.ok();
    }
}

/// What the leader keeps between regroupings, so as to read only what has changed.
struct RegroupCache {
    assessment: Assessment,
    version: i64,
    histories: BTreeMap<NodeName, History>,
    /// Each node's row as it was when its history was read, so that its binding and its labels agree.
    rows: HashMap<NodeName, Pending>,
}

impl RegroupCache {
    async fn regroup(
        &mut self,
        app: &Shared,
        pending: &[Pending],
        queued: &[Queued<FleetCommand>],
    ) -> Result<()> {
        let (store, settings, now) = (&app.store, &app.config.grouping, chrono::Utc::now());
        for node in pending {
            self.histories.insert(node.name.clone(), store.history(node, settings).await?);
            self.rows.insert(node.name.clone(), node.clone());
        }
        let applied = commands::apply_to_histories(queued, &mut self.histories, now);
        let (mut next, mut changes) =
            tokio::task::block_in_place(|| self.assessment.next(&self.histories, settings, now));
        let commands::Finished { completions, effects, events } =
            commands::finish(store, applied, &mut next, &mut changes, now).await?;
        let reread: HashSet<&NodeName> = pending.iter().map(|node| &node.name).collect();
        let differing = next.nodes.values().filter(|&node| {
            reread.contains(&node.name) || self.assessment.nodes.get(&node.name) != Some(node)
        });
        let outcome = Outcome {
            follows: self.version,
            assessment: &next,
            nodes: differing.map(|node| (node, self.rows[&node.name].revision)).collect(),
            changes: &changes,
            completions,
            effects,
            events: [events, next.events_since(&self.assessment)].concat(),
        };
        ensure!(
            store.save(outcome).await?,
            "another server has regrouped, or a command was withdrawn"
        );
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

    /// What the labeller needs to know.
    async fn fleet(&self, app: &Shared) -> Result<Fleet> {
        let mut addresses = app.store.addresses().await?;
        let nodes = self.assessment.nodes.values().map(|node| {
            let mut known = KnownNode::from(node);
            known.addresses = addresses.remove(node.name.as_str()).unwrap_or_default();
            known.binding = self.rows.get(&node.name).and_then(|row| row.binding.clone());
            known
        });
        let mut nodes: Vec<KnownNode> = nodes.collect();
        let heard_at = app.store.last_heard().await?;
        nodes
            .iter_mut()
            .for_each(|known| known.heard_at = heard_at.get(known.name.as_str()).copied());
        Ok(Fleet { nodes, by_instance_type: self.assessment.labels_by_instance_type() })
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
