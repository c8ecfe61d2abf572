//! Compares the fleet's labels with the cluster's whenever either changes, and sends the difference.

mod commands;

use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;
use std::time::{Duration, Instant};

use k8s_openapi::api::core::v1::Node;
use kube::Api;
use profiler_analysis::kubernetes::{Fleet, Plan, Rebinding, plan_at};
use profiler_core::event::{EventKind, NewEvent};
use profiler_core::kubernetes::{LabellerReport, NodePatch};
use tokio::sync::watch;
use tokio::time::sleep;

use super::approval::Approvals;
use super::conditions::{self, Degraded};
use super::patch::{self, Request};
use super::view::{CachedNode, View};
use crate::app::{App, Shared};
use crate::command::{Command, LabelCommand};
use crate::errors::causes;
use crate::store::{Document, LabelControl};

/// The fleet, once the leader has read it.
pub(crate) type Published = Option<Arc<Fleet>>;

/// How often to look for admins' commands, and for retries that are due.
const POLL_INTERVAL: Duration = Duration::from_millis(500);

/// A pass runs at least this often, so that the report shows that the labeller lives.
const LONGEST_SILENCE: Duration = Duration::from_secs(30);
const GATE_CHECK: Duration = Duration::from_secs(2);
const LONGEST_RETRY: Duration = Duration::from_secs(30);
const MOST_LISTED: usize = 200;

/// Returns only where there is nothing to label.
pub(crate) async fn label(app: App, fleet: watch::Receiver<Published>) {
    let Some(client) = app.kubernetes.clone().filter(|_| app.config.kubernetes.labels) else {
        return;
    };
    let (api, view) = (Api::all(client), View::default());
    let (degraded, to_show) = watch::channel(None);
    let labeller = Labeller {
        degraded,
        app: &app,
        api: &api,
        view: &view,
        failures: BTreeMap::new(),
        stored: Vec::new(),
        is_any_gated: false,
    };
    tokio::join!(
        view.follow(&api, &app.config.labels),
        view.probe(&api),
        labeller.run(fleet),
        conditions::keep_up(&api, &view, &app.config, to_show)
    );
}

struct Failure {
    message: String,
    wait: Duration,
    since: Instant,
}

struct Labeller<'a> {
    app: &'a Shared,
    api: &'a Api<Node>,
    view: &'a View,
    degraded: watch::Sender<Degraded>,
    failures: BTreeMap<String, Failure>,
    /// The rebindings that have been stored, and that the fleet does not reflect yet.
    stored: Vec<Rebinding>,
    /// Whether the last pass left a Node at the start-up gate, whose time may run out.
    is_any_gated: bool,
}

impl Labeller<'_> {
    async fn run(mut self, mut fleet: watch::Receiver<Published>) {
        let mut last_pass = None::<Instant>;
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
                Ok(true) => last_pass = Some(Instant::now()),
                Ok(false) => {}
                Err(error) => {
                    tracing::debug!("the labeller waits for the database: {}", causes(&error));
                    last_pass = None;
                }
            }
        }
    }

    /// Makes a pass if there is a reason to, and says whether it did.
    async fn pass_if_needed(&mut self, fleet: Published, due: bool) -> sqlx::Result<bool> {
        let store = &self.app.store;
        let commands = store.commands(LabelCommand::TASK).await?;
        let retry = self.failures.values().any(|failure| failure.since.elapsed() >= failure.wait);
        if !(due || retry || !commands.is_empty()) {
            return Ok(false);
        }
        for queued in &commands {
            self.carry_out(queued).await?;
        }
        let before: Approvals = store.document().await?;
        let (mut approvals, control) = (before.clone(), store.document().await?);
        let (report, requests, rebindings) = self.decide(fleet.as_deref(), control, &mut approvals);
        self.is_any_gated = !report.gated.is_empty();
        let halt = report.halted.as_ref().filter(|_| !before.is_halted()).map(|halt| {
            let text = format!(
                "The labeller has halted, since {} of {} labelled Nodes would change: see `profiler labels`.",
                halt.changing, halt.labelled
            );
            tracing::warn!("{text}");
            NewEvent::new(EventKind::LabellerHalted, text)
        });
        let mut documents = vec![report.replacement()?];
        if approvals != before {
            documents.push(approvals.replacement()?);
        }
        let newly_held = self.newly_held(&report).await?;
        store.put_all(&documents, &Vec::from_iter(halt.into_iter().chain(newly_held))).await?;
        self.store_rebindings(rebindings).await?;
        if !requests.is_empty() {
            self.send(requests).await;
        }
        Ok(true)
    }

    /// An event for each Node that the gate holds now, and did not in the stored report.
    async fn newly_held(&self, report: &LabellerReport) -> sqlx::Result<Vec<NewEvent>> {
        if report.held.is_empty() {
            return Ok(Vec::new());
        }
        let before: LabellerReport = self.app.store.document().await?;
        let event = |(node, reason): (&String, _)| NewEvent {
            node: node.parse().ok(),
            ..NewEvent::new(
                EventKind::NodeHeld,
                format!("{node} stays behind the start-up gate: {reason}."),
            )
        };
        Ok(report
            .held
            .iter()
            .filter(|(node, _)| !before.held.contains_key(*node))
            .map(event)
            .collect())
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

    fn decide(
        &mut self,
        fleet: Option<&Fleet>,
        control: LabelControl,
        approvals: &mut Approvals,
    ) -> (LabellerReport, Vec<Request>, Vec<Rebinding>) {
        let (config, state) = (&self.app.config, self.view.state());
        let rules = &config.labels;
        let cluster: Vec<_> =
            state.nodes.iter().flat_map(BTreeMap::values).map(|seen| &seen.node).collect();
        let plan = fleet
            .filter(|_| state.nodes.is_some())
            .map(|fleet| plan_at(&cluster, fleet, rules, chrono::Utc::now()));
        // Until both sides have been read there is no plan, and what was halted or approved stays so.
        let (withheld, halted) = match &plan {
            Some(plan) => approvals.admit(&plan.disruptive, plan.labelled, rules),
            None => (Vec::new(), None),
        };
        let sendable: Vec<NodePatch> =
            plan.iter().flat_map(|plan| plan.patches(&withheld)).collect();
        let acts = !config.kubernetes.dry_run && !control.pruned && state.unreachable.is_none();
        let names: HashSet<&String> =
            sendable.iter().filter(|_| acts).map(|patch| &patch.node).collect();
        self.failures.retain(|name, _| names.contains(name));
        let is_due = |name| {
            acts && self
                .failures
                .get(name)
                .is_none_or(|failure| failure.since.elapsed() >= failure.wait)
        };
        let requests = sendable.iter().filter(|patch| is_due(&patch.node));
        let requests = requests
            .filter_map(|patch| {
                Some(patch::request(patch, state.nodes.as_ref()?.get(&patch.node)?, rules))
            })
            .collect();

        let degraded =
            plan.as_ref().filter(|_| !config.kubernetes.dry_run && state.unreachable.is_none());
        self.degraded.send_replace(
            degraded
                .map(|plan| if control.pruned { BTreeMap::new() } else { plan.degraded.clone() }),
        );
        let checked_at = plan.as_ref().and(if state.unreachable.is_some() {
            state.answered_at
        } else {
            Some(chrono::Utc::now())
        });
        let plan: Plan = plan.unwrap_or_default();
        let failures =
            self.failures.iter().map(|(name, failure)| (name.clone(), failure.message.clone()));
        let report = LabellerReport {
            checked_at,
            dry_run: config.kubernetes.dry_run,
            unreachable: state.unreachable.clone(),
            labelled: plan.correct,
            pending_count: plan.changes.len() + plan.additions.len(),
            pending: plan.changes.into_iter().chain(plan.additions).take(MOST_LISTED).collect(),
            halted,
            pruned: control.pruned,
            unprofiled: plan.unprofiled,
            unmatched: plan.unmatched,
            ambiguous: plan.ambiguous,
            gated: plan.gated,
            held: plan.held,
            errors: plan.invalid.into_iter().chain(failures).collect(),
        };
        // While Kubernetes cannot be reached the view may be stale, and a missing Node proves nothing.
        (report, requests, if state.unreachable.is_none() { plan.rebindings } else { Vec::new() })
    }

    /// Sends the requests, and returns the errors by Node.
    async fn patch(&self, requests: Vec<Request>) -> BTreeMap<String, String> {
        let config = &self.app.config;
        patch::send(self.api, requests, config, |node| {
            self.view.update(CachedNode::new(node, &config.labels), false)
        })
        .await
    }

    async fn send(&mut self, requests: Vec<Request>) {
        let count = requests.len();
        // Waiting for each request to time out would hide the failure for minutes.
        let errors = tokio::select! {
            errors = self.patch(requests) => errors,
            () = self.view.until_unreachable() => return,
        };
        match errors.iter().next() {
            Some((node, error)) => tracing::warn!(
                "{} of {count} patches failed, such as {node}: {error}",
                errors.len()
            ),
            None => tracing::info!(nodes = count, "labelled"),
        }
        for (name, message) in errors {
            let wait = self
                .failures
                .get(&name)
                .map_or(POLL_INTERVAL, |failure| LONGEST_RETRY.min(failure.wait * 2));
            self.failures.insert(name, Failure { message, wait, since: Instant::now() });
        }
        self.view.changed.notify_one();
    }
}
