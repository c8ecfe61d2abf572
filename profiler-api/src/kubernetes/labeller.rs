//! Compares the fleet's labels with the cluster's whenever either changes, and sends the difference.

mod commands;
mod events;
mod pass;

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use backon::{BackoffBuilder, ExponentialBackoff, ExponentialBuilder};
use k8s_openapi::api::core::v1::Node;
use kube::Api;
use profiler_analysis::kubernetes::{Fleet, Rebinding};
use profiler_core::kubernetes::NodePatch;
use profiler_core::name::GroupName;
use tokio::sync::watch;
use tokio::task::block_in_place;
use tokio::time::sleep;

use super::conditions::{self, Degraded};
use super::contest::Repeats;
use super::patch::{self, Request};
use super::pause::LabelControl;
use super::view::{CachedNode, View};
use crate::app::{App, Shared};
use crate::command::{Command, LabelCommand};
use crate::errors::causes;
use crate::store::{Document, LabelWrites};
use pass::Memory;

/// The fleet, once the leader has read it.
pub(crate) type Published = Option<Arc<Fleet>>;

/// The groups that Nodes were labelled with before the database knew them, by node.
pub(crate) type FoundNames = BTreeMap<String, GroupName>;

/// How often to look for admins' commands, and for retries that are due.
const POLL_INTERVAL: Duration = Duration::from_millis(500);

/// A pass runs at least this often, so that the report shows that the labeller lives.
const LONGEST_SILENCE: Duration = Duration::from_secs(30);
const GATE_CHECK: Duration = Duration::from_secs(2);
const RETRIES: ExponentialBuilder = ExponentialBuilder::new()
    .with_min_delay(POLL_INTERVAL)
    .with_max_delay(Duration::from_secs(30))
    .without_max_times();

/// Runs the labeller. It returns only if labelling is off.
pub(crate) async fn label(
    app: App,
    fleet: watch::Receiver<Published>,
    found_names: watch::Sender<FoundNames>,
) {
    let Some(client) = app.kubernetes.clone().filter(|_| app.config.kubernetes.labels) else {
        return;
    };
    let (api, view) = (Api::all(client), View::default());
    let (degraded, to_show) = watch::channel(None);
    let labeller = Labeller {
        degraded,
        found_names,
        app: &app,
        api: &api,
        view: &view,
        failures: BTreeMap::new(),
        stored: Vec::new(),
        is_any_gated: false,
        is_cluster_recognised: false,
        repeats: Repeats::default(),
    };
    tokio::join!(
        view.follow(&api, &app.config.labels),
        view.probe(&api),
        view.wait_for_autoscaler(&api),
        labeller.run(fleet),
        conditions::keep_up(&api, &view, &app.config, to_show)
    );
}

struct Failure {
    message: String,
    retry_at: Instant,
    pauses: ExponentialBackoff,
}

struct Labeller<'a> {
    app: &'a Shared,
    api: &'a Api<Node>,
    view: &'a View,
    degraded: watch::Sender<Degraded>,
    found_names: watch::Sender<FoundNames>,
    failures: BTreeMap<String, Failure>,
    /// The rebindings that have been stored, and that the fleet does not reflect yet.
    stored: Vec<Rebinding>,
    /// Whether the last pass left a Node at the start-up gate, whose time may run out.
    is_any_gated: bool,
    /// Whether the cluster has been recognised as ours. After that, all its Nodes may be replaced.
    is_cluster_recognised: bool,
    repeats: Repeats,
}

impl Labeller<'_> {
    async fn run(mut self, mut fleet: watch::Receiver<Published>) {
        let (mut last_pass, mut last_trouble) = (None::<Instant>, None);
        loop {
            let woken = tokio::select! {
                () = self.view.changed.notified() => true,
                Ok(()) = fleet.changed() => true,
                () = sleep(POLL_INTERVAL) => false,
            };
            let silence = if self.is_any_gated { GATE_CHECK } else { LONGEST_SILENCE };
            let due = woken || last_pass.is_none_or(|last| last.elapsed() > silence);
            let fleet = fleet.borrow_and_update().clone();
            match self.pass_if_needed(fleet, due).await {
                Ok(true) => (last_pass, last_trouble) = (Some(Instant::now()), None),
                Ok(false) => {}
                Err(error) => {
                    let trouble = causes(&error);
                    if last_trouble.as_ref() != Some(&trouble) {
                        tracing::warn!("the labeller waits for the database: {trouble}");
                    }
                    (last_pass, last_trouble) = (None, Some(trouble));
                }
            }
        }
    }

    /// Makes a pass if there is a reason to, and says whether it did.
    async fn pass_if_needed(&mut self, fleet: Published, due: bool) -> sqlx::Result<bool> {
        let store = &self.app.store;
        let commands = store.commands(LabelCommand::TASK).await?;
        let retry = self.failures.values().any(|failure| failure.retry_at <= Instant::now());
        if !(due || retry || !commands.is_empty()) {
            return Ok(false);
        }
        for queued in &commands {
            self.carry_out(queued).await?;
        }
        let before = Memory {
            approvals: store.document().await?,
            cluster: store.document().await?,
            control: store.document().await?,
            writes: store.document().await?,
            forgotten: store.forgotten_kube_nodes().await?,
        };
        let (mut memory, last_report) = (before.clone(), store.document().await?);
        let pass = block_in_place(|| self.decide(fleet.as_deref(), &mut memory, &last_report));
        self.is_any_gated = !pass.report.gated.is_empty();
        let mut documents = vec![pass.report.replacement()?];
        if memory.approvals != before.approvals {
            documents.push(memory.approvals.replacement()?);
        }
        if memory.cluster != before.cluster {
            documents.push(memory.cluster.replacement()?);
        }
        if memory.writes != before.writes {
            documents.push(memory.writes.replacement()?);
        }
        store.put_all(&documents, &events::between(&last_report, &pass.report)).await?;
        self.store_rebindings(pass.rebindings).await?;
        if !pass.unlabelled.is_empty() {
            store.note_unlabelled(&pass.unlabelled).await?;
        }
        let is_taking_back = self.app.config.kubernetes.dry_run && !pass.sending.is_empty();
        if let contested @ Some(_) = self.send(pass.sending).await {
            store.put(&LabelControl { contested, ..memory.control }).await?;
        }
        // Store this at once, since another server may put a taint back before the next pass.
        if is_taking_back && self.failures.is_empty() && self.view.state().unreachable.is_none() {
            store.put(&LabelWrites { may_have_taints: false, ..memory.writes }).await?;
        }
        Ok(true)
    }

    async fn store_rebindings(&mut self, mut rebindings: Vec<Rebinding>) -> sqlx::Result<()> {
        // In order of name, as every other writer locks these rows.
        rebindings.sort_by(|a, b| a.name.cmp(&b.name));
        let is_stored = |new: &Rebinding| {
            self.stored
                .binary_search_by(|old| old.name.cmp(&new.name))
                .is_ok_and(|index| self.stored[index] == *new)
        };
        let new: Vec<&Rebinding> = rebindings.iter().filter(|new| !is_stored(new)).collect();
        if !new.is_empty() {
            self.app.store.rebind(&new, chrono::Utc::now()).await?;
            self.app.changed.notify_one();
        }
        self.stored = rebindings;
        Ok(())
    }

    /// Sends the requests, and returns the errors by Node.
    async fn patch(&self, requests: Vec<Request>) -> BTreeMap<String, String> {
        let config = &self.app.config;
        patch::send(self.api, requests, config, |node| {
            self.view.update(CachedNode::new(node, &config.labels), false)
        })
        .await
    }

    /// Returns a Node on which something keeps undoing our patches, if there is one.
    async fn send(&mut self, sending: Vec<(NodePatch, Request)>) -> Option<String> {
        let count = Some(sending.len()).filter(|count| *count > 0)?;
        let (mut patches, requests): (Vec<_>, Vec<_>) = sending.into_iter().unzip();
        // Waiting for each request to time out would hide the failure for minutes.
        let errors = tokio::select! {
            errors = self.patch(requests) => errors,
            () = self.view.until_unreachable() => return None,
        };
        match errors.iter().next() {
            Some((node, error)) => tracing::warn!(
                "{} of {count} patches failed, such as {node}: {error}",
                errors.len()
            ),
            None if self.app.config.kubernetes.dry_run => {
                tracing::info!(nodes = count, "took back our taints, since this is a dry run")
            }
            None => tracing::info!(nodes = count, "labelled"),
        }
        patches.retain(|patch| !errors.contains_key(&patch.node));
        patches.iter().for_each(|patch| drop(self.failures.remove(&patch.node)));
        for (name, message) in errors {
            let mut pauses =
                self.failures.remove(&name).map_or(RETRIES.build(), |failure| failure.pauses);
            let retry_at = Instant::now() + pauses.next().unwrap_or(POLL_INTERVAL);
            self.failures.insert(name, Failure { message, retry_at, pauses });
        }
        self.view.changed.notify_one();
        self.repeats.note(patches, Instant::now())
    }
}
