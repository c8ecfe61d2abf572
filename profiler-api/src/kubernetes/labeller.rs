//! Compares the fleet's labels with the cluster's whenever either changes, and sends the difference.

use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;
use std::time::{Duration, Instant};

use k8s_openapi::api::core::v1::Node;
use kube::Api;
use kube::api::ListParams;
use profiler_analysis::kubernetes::{Plan, ProfiledNode, plan};
use profiler_core::kubernetes::{Halt, LabellerReport, NodePatch};
use tokio::sync::watch;
use tokio::time::{sleep, timeout};

use super::patch::{self, Request};
use super::view::{Seen, View};
use crate::app::{Shared, causes};
use crate::store::LabelControl;

/// The nodes whose labels are decided, once the leader has read them.
pub(crate) type Fleet = Option<Arc<Vec<ProfiledNode>>>;

/// How often to look for an admin's word, and for retries that are due.
const TICK: Duration = Duration::from_millis(500);

/// A pass runs at least this often, so that the report shows that the labeller lives.
const LONGEST_SILENCE: Duration = Duration::from_secs(30);
const LONGEST_RETRY: Duration = Duration::from_secs(30);
const MOST_LISTED: usize = 200;

/// Never returns, even where there is nothing to label.
pub(crate) async fn label(app: &Shared, fleet: watch::Receiver<Fleet>) {
    let Some(client) = app.kubernetes.clone().filter(|_| app.config.kubernetes.labels) else {
        return std::future::pending().await;
    };
    let (api, view) = (Api::all(client), View::default());
    let labeller = Labeller {
        app,
        api: &api,
        view: &view,
        control: None,
        approved: HashSet::new(),
        failures: BTreeMap::new(),
        halted: Vec::new(),
    };
    tokio::join!(view.follow(&api, &app.config.labels), labeller.run(fleet));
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
    control: Option<LabelControl>,
    /// The change that the last report showed as halted, and what an admin has confirmed.
    halted: Vec<NodePatch>,
    approved: HashSet<NodePatch>,
    failures: BTreeMap<String, Failure>,
}

impl Labeller<'_> {
    async fn run(mut self, mut fleet: watch::Receiver<Fleet>) {
        let mut last_pass = None::<Instant>;
        loop {
            let woken = tokio::select! {
                () = self.view.changed.notified() => true,
                Ok(()) = fleet.changed() => true,
                () = sleep(TICK) => false,
            };
            let due = woken || last_pass.is_none_or(|last| last.elapsed() > LONGEST_SILENCE);
            let fleet = fleet.borrow_and_update().clone();
            match self.turn(fleet, due).await {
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
    async fn turn(&mut self, fleet: Fleet, due: bool) -> sqlx::Result<bool> {
        let control: LabelControl = self.app.store.document().await?;
        let before = self.control.replace(control);
        if before.is_some_and(|before| before.confirmations != control.confirmations) {
            self.approved.extend(self.halted.drain(..));
        }
        let retry = self.failures.values().any(|failure| failure.since.elapsed() >= failure.wait);
        if !(due || retry || before != Some(control) || self.has_recovered().await) {
            return Ok(false);
        }
        let (report, requests) = self.decide(fleet.as_deref().map(Vec::as_slice), control);
        self.app.store.put(&report).await?;
        if !requests.is_empty() {
            self.send(requests).await;
        }
        Ok(true)
    }

    /// A watch that resumes says nothing until a Node changes, so an error is checked by asking.
    async fn has_recovered(&self) -> bool {
        let worth_asking = {
            let state = self.view.state();
            state.unreachable.is_some() && state.nodes.is_some()
        };
        let recovered = worth_asking
            && matches!(
                timeout(TICK * 4, self.api.list_metadata(&ListParams::default().limit(1))).await,
                Ok(Ok(_))
            );
        if recovered {
            self.view.set_unreachable(None);
        }
        recovered
    }

    fn decide(
        &mut self,
        fleet: Option<&[ProfiledNode]>,
        control: LabelControl,
    ) -> (LabellerReport, Vec<Request>) {
        let (config, state) = (&self.app.config, self.view.state());
        let rules = &config.labels;
        let cluster: Vec<_> =
            state.nodes.iter().flat_map(BTreeMap::values).map(|seen| &seen.node).collect();
        let plan: Plan = fleet
            .filter(|_| state.nodes.is_some())
            .map(|fleet| plan(&cluster, fleet, rules))
            .unwrap_or_default();

        let (approved, unapproved): (Vec<_>, Vec<_>) =
            plan.changes.iter().cloned().partition(|patch| self.approved.contains(patch));
        let halted = rules
            .is_mass_change(unapproved.len(), plan.labelled)
            .then_some(Halt { changing: unapproved.len(), labelled: plan.labelled });
        if halted.is_some() && self.halted.is_empty() {
            tracing::warn!(
                "the labels of {} Nodes would change: see `profiler labels`, then `profiler labels confirm`",
                unapproved.len()
            );
        }
        let (held, free) =
            if halted.is_some() { (unapproved, Vec::new()) } else { (Vec::new(), unapproved) };
        let sendable: Vec<&NodePatch> =
            plan.additions.iter().chain(&approved).chain(&free).collect();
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
        (self.approved, self.halted) = (approved.into_iter().collect(), held);

        let failures =
            self.failures.iter().map(|(name, failure)| (name.clone(), failure.message.clone()));
        let report = LabellerReport {
            checked_at: Some(chrono::Utc::now()),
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
            errors: plan.invalid.into_iter().chain(failures).collect(),
        };
        (report, requests)
    }

    async fn send(&mut self, requests: Vec<Request>) {
        let (count, config, view) = (requests.len(), &self.app.config, self.view);
        let errors = patch::send(self.api, requests, config, |node| {
            view.update(Seen::new(node, &config.labels), false)
        })
        .await;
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
                .map_or(TICK, |failure| LONGEST_RETRY.min(failure.wait * 2));
            self.failures.insert(name, Failure { message, wait, since: Instant::now() });
        }
        view.changed.notify_one();
    }
}
