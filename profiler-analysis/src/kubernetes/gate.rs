//! The start-up gate: a Node that joins with our taint is released once it has been measured.

use std::collections::BTreeMap;

use profiler_core::Time;
use profiler_core::finding::most_out_of_service;
use profiler_core::kubernetes::{Gate, NodePatch};

use super::{ClusterNode, KnownNode, Rules};

/// The Nodes to keep out, each with the reason: at most the allowed share, those already held first.
pub(super) fn to_hold(
    pairs: &[(&ClusterNode, Option<&KnownNode>)],
    rules: &Rules,
) -> BTreeMap<String, String> {
    let most = most_out_of_service(rules.max_held_share, pairs.len());
    let gated = pairs.iter().filter(|(node, _)| node.gate != Gate::Open);
    let mut slow: Vec<_> = gated
        .filter_map(|(node, known)| Some((node, known.as_ref()?.below_type.as_ref()?)))
        .collect();
    slow.sort_by_key(|(node, _)| (node.gate != Gate::Held, &node.name));
    slow.into_iter().take(most).map(|(node, reason)| (node.name.clone(), reason.clone())).collect()
}

/// Where a Node that is not to be held should stand.
pub(super) fn next(
    node: &ClusterNode,
    known: Option<&KnownNode>,
    rules: &Rules,
    now: Time,
) -> Gate {
    // Until the analysis knows its instance type, it cannot have been compared with that.
    let is_compared = |known: &KnownNode| {
        known.binding.as_ref().is_some_and(|binding| binding.instance_type == node.instance_type)
    };
    let is_measured = known.is_some_and(|known| known.is_measured && is_compared(known));
    if node.gate == Gate::Waiting && !is_measured && !has_timed_out(node, rules, now) {
        Gate::Waiting
    } else {
        Gate::Open
    }
}

fn has_timed_out(node: &ClusterNode, rules: &Rules, now: Time) -> bool {
    (now - node.created_at).to_std().is_ok_and(|age| age >= rules.gate_timeout)
}

/// The patches that release the Nodes that have waited for too long. They need no word from the server.
pub fn release_overdue(cluster: &[&ClusterNode], rules: &Rules, now: Time) -> Vec<NodePatch> {
    let overdue =
        cluster.iter().filter(|node| node.gate == Gate::Waiting && has_timed_out(node, rules, now));
    overdue
        .map(|node| NodePatch {
            node: node.name.clone(),
            gate: Some(Gate::Open),
            ..NodePatch::default()
        })
        .collect()
}
