//! Runs the analysis whenever something has changed, and stores its result.

mod commands;

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use futures::future::RemoteHandle;
use futures::{FutureExt, StreamExt, stream};
use profiler_analysis::kubernetes::{Binding, Fleet, KnownNode};
use profiler_analysis::stored::StoredNode;
use profiler_analysis::{History, Regrouper};
use profiler_core::name::NodeName;
use profiler_core::node::{Node, Standing};
use tokio::sync::watch;
use tokio::time::{sleep, timeout};

use crate::app::{App, Shared};
use crate::command::{Command, FleetCommand};
use crate::errors::causes;
use crate::kubernetes::Published;
use crate::store::{NodeRow, Outcome, Queued, ROWS_AT_ONCE, RegroupProgress};

/// How often to look for what other replicas have stored.
const POLL_INTERVAL: Duration = Duration::from_secs(1);

/// After a regrouping the loop rests for this many times as long, up to [`LONGEST_REST`].
const REST_FACTOR: u32 = 8;
const LONGEST_REST: Duration = Duration::from_secs(3);
const SETTLE_TIMEOUT: Duration = Duration::from_secs(60);

/// Some rules depend on how long ago things happened, so a pass over the fleet also runs this often.
const REFRESH_INTERVAL: Duration = Duration::from_hours(1);
const PROGRESS_INTERVAL: Duration = Duration::from_secs(10);

/// So many pages of nodes are read side by side, since most of a restart goes on reading.
const PAGES_AT_ONCE: usize = 3;

pub(super) async fn run(app: App, publish: watch::Sender<Published>) {
    loop {
        let Err(error) = keep_up(&app, &publish).await;
        tracing::warn!("regrouping starts over: {}", causes(error.as_ref()));
        sleep(POLL_INTERVAL).await;
    }
}

async fn keep_up(
    app: &App,
    publish: &watch::Sender<Published>,
) -> Result<std::convert::Infallible> {
    let (assessment, version) = app.store.versioned_assessment().await?;
    let mut cache =
        RegroupCache { regrouper: Regrouper::new(assessment), version, ..RegroupCache::default() };
    let (mut refreshed_at, mut noted_at) = (None::<Instant>, None::<Instant>);
    loop {
        let (start, caught_up_at) = (Instant::now(), Some(chrono::Utc::now()));
        commands::queue_old_renames(&app.store).await?;
        // Commands are read first, so that the nodes that they name are among those read next.
        let commands = app.store.commands(FleetCommand::TASK).await?;
        let changed = app.store.changed_nodes(refreshed_at.is_none()).await?;
        let is_refresh = refreshed_at.is_none_or(|time| time.elapsed() > REFRESH_INTERVAL)
            || commands.iter().any(|queued| matches!(queued.command, FleetCommand::Refresh));
        let is_due = is_refresh || !(commands.is_empty() && changed.is_empty());
        if is_refresh {
            cache.regrouper.ask_for_pass();
            cache.read_retired(app).await?;
            refreshed_at = Some(start);
        }
        if is_due {
            cache.regroup(app, changed, &commands).await?;
            if app.config.kubernetes.labels {
                publish.send_replace(Some(Arc::new(cache.fleet(app).await?)));
            }
        }
        if noted_at.is_none_or(|time| time.elapsed() > PROGRESS_INTERVAL) {
            app.store.put(&RegroupProgress { caught_up_at }).await?;
            noted_at = Some(start);
        }
        if is_due && !is_refresh {
            sleep((start.elapsed() * REST_FACTOR).min(LONGEST_REST)).await;
        }
        timeout(POLL_INTERVAL, app.changed.notified()).await.ok();
    }
}

/// Spawns a task that is cancelled when its handle is dropped, so that a former leader writes nothing more.
fn spawn_until_dropped<F: Future<Output: Send> + Send + 'static>(
    work: F,
) -> RemoteHandle<F::Output> {
    let (task, handle) = work.remote_handle();
    tokio::spawn(task);
    handle
}

/// What is stored about some nodes.
struct StoredPage {
    rows: Vec<NodeRow>,
    /// In the order of the rows.
    histories: Vec<History>,
    /// The last assessments of those that the regrouper does not hold.
    stored: Vec<StoredNode>,
}

/// What the leader keeps between regroupings, so as to read only what has changed.
#[derive(Default)]
struct RegroupCache {
    regrouper: Regrouper,
    version: i64,
    /// The revision of each node that the regrouper holds.
    revisions: HashMap<NodeName, i64>,
    /// For the labeller alone: each node's binding as it was when its history was read, so that its
    /// binding and its labels agree. It has the retired nodes too.
    bindings: HashMap<NodeName, Option<Binding>>,
}

impl RegroupCache {
    async fn read_retired(&mut self, app: &Shared) -> sqlx::Result<()> {
        self.bindings.retain(|name, _| self.regrouper.holds(name));
        if app.config.kubernetes.labels {
            for names in app.store.retired_names().await?.chunks(ROWS_AT_ONCE) {
                let rows = app
                    .store
                    .node_rows(names)
                    .await?
                    .into_iter()
                    .filter(|row| !self.regrouper.holds(&row.name));
                self.bindings.extend(rows.map(|row| (row.name, row.binding)));
            }
        }
        Ok(())
    }

    /// Reads what is stored about these nodes. The future borrows nothing, so that it can run on another thread.
    fn read(
        &self,
        app: &App,
        names: &[NodeName],
    ) -> impl Future<Output = sqlx::Result<StoredPage>> + use<> {
        let unknown =
            Vec::from_iter(names.iter().filter(|name| !self.regrouper.holds(name)).cloned());
        let (app, names) = (app.clone(), names.to_vec());
        async move {
            let rows = app.store.node_rows(&names).await?;
            let stored = if unknown.is_empty() {
                Vec::new()
            } else {
                app.store.stored_nodes(&unknown).await?
            };
            let histories = app.store.histories(&rows, &app.config.grouping).await?;
            Ok(StoredPage { rows, histories, stored })
        }
    }

    /// Gives the nodes' histories, each with whether its stored assessment is out of date.
    fn take_in(&mut self, app: &Shared, page: StoredPage) -> Vec<(NodeName, History, bool)> {
        page.stored.into_iter().for_each(|node| self.regrouper.restore(node));
        let note = |(row, history): (NodeRow, History)| {
            self.revisions.insert(row.name.clone(), row.revision);
            self.bindings
                .extend(app.config.kubernetes.labels.then(|| (row.name.clone(), row.binding)));
            (row.name, history, !row.is_assessed)
        };
        page.rows.into_iter().zip(page.histories).map(note).collect()
    }

    async fn regroup(
        &mut self,
        app: &App,
        mut changed: Vec<NodeName>,
        queued: &[Queued<FleetCommand>],
    ) -> Result<()> {
        let (store, now) = (&app.store, chrono::Utc::now());
        let named: BTreeSet<NodeName> =
            queued.iter().flat_map(|queued| queued.command.nodes()).collect();
        changed.retain(|name| !named.contains(name));
        let reads = Vec::from_iter(changed.chunks(ROWS_AT_ONCE).map(|names| self.read(app, names)));
        let mut pages = stream::iter(reads).map(spawn_until_dropped).buffered(PAGES_AT_ONCE);
        while let Some(page) = pages.next().await {
            for (name, history, is_outdated) in self.take_in(app, page?) {
                self.regrouper.set_history(name, history, is_outdated);
            }
        }
        let histories = if named.is_empty() {
            Vec::new()
        } else {
            let page = self.read(app, &Vec::from_iter(named)).await?;
            self.take_in(app, page)
        };
        let mut histories =
            histories.into_iter().map(|(name, history, _)| (name, history)).collect();
        let applied = commands::apply(queued, &mut histories, &mut self.regrouper, now);
        histories
            .into_iter()
            .for_each(|(name, history)| self.regrouper.set_history(name, history, true));

        let groups_before = self.regrouper.assessment().groups.len();
        let of_kinds =
            tokio::task::block_in_place(|| self.regrouper.regroup(&app.config.grouping, now));
        let commands::Finished { completions, effects, events } =
            commands::finish(store, applied, &self.regrouper, now).await?;
        let assessment = of_kinds.is_some().then(|| self.regrouper.assessment().into());
        let (was_pass, events) =
            (of_kinds.is_some(), [events, of_kinds.unwrap_or_default()].concat());
        let outcome = Outcome { follows: self.version, assessment, completions, effects, events };
        let mut label_changes = 0;
        let updates = std::iter::from_fn(|| self.regrouper.next_update(now))
            .inspect(|update| label_changes += update.changes.len());
        ensure!(
            store.save(outcome, updates, &self.revisions).await?,
            "another server has regrouped, or a command was withdrawn"
        );
        self.version += i64::from(was_pass);
        store.note_assessed(now).await?;

        let (nodes, groups) =
            (self.regrouper.assessment().nodes.len(), self.regrouper.assessment().groups.len());
        if label_changes > 0 || groups != groups_before {
            tracing::info!(nodes, groups, label_changes, "regrouped");
        }
        if was_pass {
            self.revisions.retain(|name, _| self.regrouper.holds(name));
            self.revisions.shrink_to(2 * nodes);
            mimalloc::collect(true);
        }
        Ok(())
    }

    /// What the labeller needs to know.
    async fn fleet(&self, app: &Shared) -> Result<Fleet> {
        let (mut addresses, heard_at) =
            (app.store.addresses().await?, app.store.last_heard().await?);
        let retired = self.bindings.keys().filter(|name| !self.regrouper.holds(name));
        let retired =
            retired.map(|name| Node { standing: Standing::Retired, ..Node::new(name.clone()) });
        let known = |node: Node| {
            let mut known = KnownNode::from(&node);
            known.addresses = addresses.remove(node.name.as_str()).unwrap_or_default();
            known.binding = self.bindings.get(&node.name).cloned().flatten();
            known.heard_at = heard_at.get(node.name.as_str()).copied();
            known
        };
        let mut nodes = Vec::from_iter(self.regrouper.labelled_nodes().chain(retired).map(known));
        nodes.sort_by(|a, b| a.name.cmp(&b.name));
        Ok(Fleet { nodes, by_instance_type: self.regrouper.assessment().labels_by_instance_type() })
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
