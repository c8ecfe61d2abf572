//! Decides what one pass sends, stores and reports.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::time::Instant;

use profiler_analysis::kubernetes::{
    ClusterNode, Fleet, Obstacle, Plan, Rebinding, Rules, groups_on_nodes, plan, release_overdue,
    untaint,
};
use profiler_core::kubernetes::{Halt, LabellerReport, NodePatch, Pause, Steering};

use super::Labeller;
use crate::kubernetes::approval::Approvals;
use crate::kubernetes::cluster::KnownCluster;
use crate::kubernetes::patch::{self, Request};
use crate::kubernetes::pause::{self, LabelControl};
use crate::kubernetes::view::State;
use crate::store::LabelWrites;

const MOST_LISTED: usize = 200;

/// What a pass reads from the database. It writes back what it has changed.
#[derive(Clone)]
pub(super) struct Memory {
    pub(super) approvals: Approvals,
    pub(super) cluster: KnownCluster,
    pub(super) control: LabelControl,
    pub(super) writes: LabelWrites,
    pub(super) forgotten: BTreeSet<String>,
}

/// What a pass has decided.
pub(super) struct Pass {
    pub(super) report: LabellerReport,
    pub(super) sending: Vec<(NodePatch, Request)>,
    pub(super) rebindings: Vec<Rebinding>,
    /// The forgotten Nodes that have nothing of ours left.
    pub(super) unlabelled: Vec<String>,
}

impl Labeller<'_> {
    pub(super) fn decide(
        &mut self,
        fleet: Option<&Fleet>,
        memory: &mut Memory,
        last: &LabellerReport,
    ) -> Pass {
        let (config, state) = (&self.app.config, self.view.state());
        let (dry_run, is_reachable) = (config.kubernetes.dry_run, state.unreachable.is_none());
        let cluster: Vec<_> =
            state.nodes.iter().flat_map(BTreeMap::values).map(|seen| &seen.node).collect();
        // Until both sides have been read there is no plan, and what was halted or approved stays so.
        let fleet = fleet.filter(|_| state.nodes.is_some());
        let foreign =
            fleet.and_then(|fleet| self.refuse_if_foreign(&state, &cluster, fleet, memory));
        let fleet = fleet
            .filter(|fleet| foreign.is_none() && !self.awaits_inheritance(&cluster, fleet, memory));
        let paused = foreign.or_else(|| memory.control.pause(&config.labels.prefix, dry_run));
        let cluster_autoscaler =
            config.labels.cluster_autoscaler.or(Some(memory.cluster.has_autoscaler));
        let obstacle = memory.cluster.obstacle.clone();
        let rules = &Rules { cluster_autoscaler, obstacle, ..config.labels.clone() };
        let mut plan =
            fleet.map(|fleet| plan(&cluster, fleet, &memory.forgotten, rules, chrono::Utc::now()));
        memory.approvals = std::mem::take(&mut memory.approvals).in_mode(dry_run);
        let (withheld, halted) = match &plan {
            Some(plan) => memory.approvals.admit(&plan.disruptive, plan.labelled, rules),
            None => (Vec::new(), None),
        };
        let sendable = match &plan {
            Some(_) if !is_reachable || paused.is_some() => Vec::new(),
            Some(_) if dry_run => owed_in_dry_run(&cluster, rules, &mut memory.writes),
            Some(plan) => {
                let mut patches = plan.patches(&withheld);
                // Wait for the next pass, which has these Nodes' instance types. A group name that changed then would
                // halt the labeller.
                let is_bare = |name| {
                    let seen = state.nodes.as_ref().and_then(|nodes| nodes.get(name));
                    seen.is_some_and(|seen| seen.node.labels.is_empty())
                };
                let waiting = BTreeSet::from_iter(plan.early.iter().filter(|name| is_bare(*name)));
                patches.retain(|patch| !waiting.contains(&patch.node));
                if plan.correct + patches.len() > 0 {
                    memory.writes = LabelWrites { has_written: true, may_have_taints: true };
                }
                patches
            }
            None => Vec::new(),
        };
        let sending = self.due_requests(sendable, &state, rules);
        self.degraded.send_replace(match plan.as_ref().filter(|_| !dry_run && is_reachable) {
            Some(_) if memory.control.pruned => Some(BTreeMap::new()),
            plan => plan.filter(|_| paused.is_none()).map(|plan| plan.degraded.clone()),
        });
        // While Kubernetes cannot be reached the view may be stale, and a missing Node proves nothing.
        let current = plan.as_mut().filter(|_| is_reachable);
        let is_bare = |name: &&String| {
            let seen = state.nodes.as_ref().and_then(|nodes| nodes.get(*name));
            seen.is_none_or(|seen| seen.node.labels.is_empty() && seen.node.taints.is_empty())
        };
        Pass {
            unlabelled: memory
                .forgotten
                .iter()
                .filter(|_| current.is_some())
                .filter(is_bare)
                .cloned()
                .collect(),
            rebindings: current
                .map(|plan| std::mem::take(&mut plan.rebindings))
                .unwrap_or_default(),
            report: LabellerReport {
                pruned: memory.control.pruned,
                ..self.report(plan, halted, paused, &state, last)
            },
            sending,
        }
    }

    /// A new database numbers its groups afresh. So if the Nodes have groups already, nothing is planned until the
    /// assessment has taken those names over.
    fn awaits_inheritance(&self, cluster: &[&ClusterNode], fleet: &Fleet, memory: &Memory) -> bool {
        if memory.writes.has_written || fleet.has_inherited || fleet.has_a_cluster() {
            return false;
        }
        let names = groups_on_nodes(cluster, fleet, &self.app.config.labels, chrono::Utc::now());
        let has_names = !names.is_empty();
        if has_names {
            self.found_names.send_replace(names);
            self.app.changed.notify_one();
        }
        has_names
    }

    fn refuse_if_foreign(
        &mut self,
        state: &State,
        nodes: &[&ClusterNode],
        fleet: &Fleet,
        memory: &mut Memory,
    ) -> Option<Pause> {
        let (known, uid) = (&mut memory.cluster, state.cluster_uid.as_ref());
        self.is_cluster_recognised = known.admit(uid, nodes, fleet, self.is_cluster_recognised);
        if self.is_cluster_recognised {
            known.has_autoscaler |= state.has_autoscaler;
            known.obstacle = Obstacle::find(nodes, known.obstacle.take(), chrono::Utc::now());
        }
        let dry_run = self.app.config.kubernetes.dry_run;
        (!self.is_cluster_recognised).then(|| pause::for_other_cluster(known, uid, dry_run))
    }

    /// Leaves out the patches that have failed lately.
    fn due_requests(
        &mut self,
        patches: Vec<NodePatch>,
        state: &State,
        rules: &Rules,
    ) -> Vec<(NodePatch, Request)> {
        let names: HashSet<&String> = patches.iter().map(|patch| &patch.node).collect();
        self.failures.retain(|name, _| names.contains(name));
        let is_due = |patch: &NodePatch| {
            self.failures.get(&patch.node).is_none_or(|failure| failure.retry_at <= Instant::now())
        };
        let with_request = |patch: NodePatch| {
            let request = patch::request(&patch, state.nodes.as_ref()?.get(&patch.node)?, rules);
            Some((patch, request))
        };
        patches.into_iter().filter(is_due).filter_map(with_request).collect()
    }

    fn report(
        &self,
        plan: Option<Plan>,
        halted: Option<Halt>,
        paused: Option<Pause>,
        state: &State,
        last: &LabellerReport,
    ) -> LabellerReport {
        let (dry_run, unreachable) =
            (self.app.config.kubernetes.dry_run, state.unreachable.clone());
        let Some(plan) = plan else {
            // What has been announced is kept, or each restart would announce it again.
            let LabellerReport { held, spared, halted, .. } = last.clone();
            let halted = halted.filter(|_| last.dry_run == dry_run && paused.is_none());
            return LabellerReport {
                dry_run,
                unreachable,
                paused,
                halted,
                held,
                spared,
                ..Default::default()
            };
        };
        let is_writing = !dry_run && paused.is_none();
        let failures =
            self.failures.iter().map(|(name, failure)| (name.clone(), failure.message.clone()));
        LabellerReport {
            checked_at: if unreachable.is_some() {
                state.answered_at
            } else {
                Some(chrono::Utc::now())
            },
            labelled: plan.correct,
            pending_count: plan.changes.len() + plan.additions.len(),
            pending_by_group: profiler_analysis::kubernetes::by_group(
                plan.changes.iter().chain(&plan.additions),
                state.nodes.iter().flat_map(BTreeMap::values).map(|seen| &seen.node),
                &self.app.config.labels,
            ),
            pending: plan.changes.into_iter().chain(plan.additions).take(MOST_LISTED).collect(),
            unprofiled: plan.unprofiled,
            unmatched: plan.unmatched,
            ambiguous: plan.ambiguous,
            steering: plan
                .steering
                .map(|steering| Steering { is_on: steering.is_on && is_writing, ..steering }),
            gated: plan.gated,
            held: plan.held,
            // No cap spares anyone while nothing is tainted at all.
            spared: if is_writing { plan.spared } else { BTreeMap::new() },
            errors: plan.invalid.into_iter().chain(failures).collect(),
            dry_run,
            unreachable,
            halted,
            paused,
            ..Default::default()
        }
    }
}

/// The patches that a dry run still sends. Nothing else would lift the taints from before the dry run, or release the
/// Nodes that join behind the gate.
fn owed_in_dry_run(
    cluster: &[&ClusterNode],
    rules: &Rules,
    writes: &mut LabelWrites,
) -> Vec<NodePatch> {
    let taints = if writes.may_have_taints { untaint(cluster, rules) } else { Vec::new() };
    writes.may_have_taints = !taints.is_empty();
    match writes.has_written && taints.is_empty() {
        true => release_overdue(cluster, rules, chrono::Utc::now()),
        false => taints,
    }
}
