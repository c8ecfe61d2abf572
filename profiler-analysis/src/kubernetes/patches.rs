//! The patch for one Node, and which part of it may need an admin's approval.

use std::collections::{BTreeMap, HashMap};

use profiler_core::kubernetes::{Gate, NodePatch, SharedChange};
use profiler_core::label::{GROUP, HEALTH, PROVISIONAL};

use super::{ClusterNode, Rules};

/// The labels and taints of ours that a Node should have.
pub(super) struct Wanted<'a> {
    pub(super) labels: &'a BTreeMap<String, String>,
    /// Whether the Node should have the taint for degraded Nodes.
    pub(super) is_tainted: bool,
    /// Whether the node is in maintenance; `None` leaves that taint as it is.
    pub(super) maintenance: Option<bool>,
    pub(super) gate: Gate,
    /// How many of steering's taints the Node should have; `None` leaves those that it has.
    pub(super) steer: Option<u8>,
}

impl<'a> Wanted<'a> {
    pub(super) fn only(labels: &'a BTreeMap<String, String>) -> Self {
        Self {
            labels,
            is_tainted: false,
            maintenance: Some(false),
            gate: Gate::Open,
            steer: Some(0),
        }
    }
}

pub(super) fn difference(node: &ClusterNode, wanted: Wanted, rules: &Rules) -> Option<NodePatch> {
    let Wanted { labels: wanted, is_tainted: tainted, maintenance, gate, steer } = wanted;
    let taint = tainted.then(|| (rules.taint_key(), rules.taint_effect.as_str().into()));
    let removed =
        node.labels.keys().filter(|key| !wanted.contains_key(*key)).map(|key| (key.clone(), None));
    let set = wanted.iter().filter(|(key, value)| node.labels.get(*key) != Some(value));
    let patch = NodePatch {
        node: node.name.clone(),
        labels: set.map(|(key, value)| (key.clone(), Some(value.clone()))).chain(removed).collect(),
        taint: (node.taints != taint.as_slice()).then_some(tainted),
        maintenance: maintenance
            .filter(|wanted| node.maintenance_taint != wanted.then(|| rules.maintenance_key())),
        gate: (node.gate != gate).then_some(gate),
        steer: steer.filter(|&count| !rules.steering_keys(count).eq(node.steering.iter().cloned())),
    };
    (!is_empty(&patch)).then_some(patch)
}

fn is_empty(patch: &NodePatch) -> bool {
    patch.labels.is_empty()
        && patch.taint.is_none()
        && patch.maintenance.is_none()
        && patch.gate.is_none()
        && patch.steer.is_none()
}

/// The part of a patch that waits during a halt, if it could leave Pods with nowhere to run: it
/// removes a label, lowers a tier or changes the group. Provisional labels are expected to change.
pub(super) fn disruptive_part(
    patch: &NodePatch,
    node: &ClusterNode,
    rules: &Rules,
) -> Option<NodePatch> {
    let takes_away = |(key, new): (&String, &Option<String>)| match (node.labels.get(key), new) {
        (None, _) => false,
        (Some(_), None) => true,
        (Some(old), Some(new)) => *key == rules.key(GROUP) || (rules.is_tier_key(key) && new < old),
    };
    let is_disruptive =
        !node.labels.contains_key(&rules.key(PROVISIONAL)) && patch.labels.iter().any(takes_away);
    is_disruptive.then(|| {
        let mut labels = patch.labels.clone();
        labels.retain(|key, value| *key != rules.key(HEALTH) || value.is_none());
        NodePatch { node: patch.node.clone(), labels, ..NodePatch::default() }
    })
}

/// What is left of a patch without the part that is held back.
pub(super) fn without(patch: &NodePatch, held: &NodePatch) -> Option<NodePatch> {
    let mut rest = patch.clone();
    rest.labels.retain(|key, _| !held.labels.contains_key(key));
    (!is_empty(&rest)).then_some(rest)
}

/// Sums up the patches for people. `nodes` are the Nodes as they are now.
pub fn by_group<'a>(
    patches: impl Iterator<Item = &'a NodePatch>,
    nodes: impl Iterator<Item = &'a ClusterNode>,
    rules: &Rules,
) -> Vec<SharedChange> {
    let labels = HashMap::<_, _>::from_iter(nodes.map(|node| (&node.name, &node.labels)));
    let (group_key, mut alike) = (rules.key(GROUP), HashMap::<_, Vec<&str>>::new());
    for patch in patches {
        let present = |key: &String| labels.get(&patch.node)?.get(key).cloned();
        let was = BTreeMap::from_iter(
            patch.labels.keys().filter_map(|key| Some((key.clone(), present(key)?))),
        );
        let group = present(&group_key).or_else(|| patch.labels.get(&group_key)?.clone());
        alike
            .entry((group, was, NodePatch { node: String::new(), ..patch.clone() }))
            .or_default()
            .push(&patch.node);
    }
    let mut changes = Vec::from_iter(alike.into_iter().map(|((group, was, patch), mut names)| {
        names.sort_by(|a, b| profiler_core::name::natural_order(a, b));
        SharedChange {
            group,
            count: names.len(),
            nodes: profiler_core::hosts::abbreviate(names),
            patch,
            was,
        }
    }));
    changes.sort_by(|a, b| (&a.group, b.count, &a.nodes).cmp(&(&b.group, a.count, &b.nodes)));
    changes
}
