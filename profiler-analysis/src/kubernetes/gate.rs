//! The start-up gate: a Node that joins with our taint is released once it has been measured.

use profiler_core::Time;
use profiler_core::cap::{Candidate, most_out_of_service, worst_first};
use profiler_core::kubernetes::{Gate, NodePatch};

use super::{ClusterNode, KnownNode, Plan, Rules};

/// Fills in the Nodes to keep out, which are the slowest up to the allowed share, and those that are spared.
pub(super) fn hold(pairs: &[(&ClusterNode, Option<&KnownNode>)], rules: &Rules, plan: &mut Plan) {
    let gated = pairs.iter().filter(|(node, _)| node.gate != Gate::Open);
    let slow = gated.filter_map(|&(node, known)| {
        let (known, is_out) = (known?, node.gate == Gate::Held);
        let node = (&node.name, &known.name, known.below_type.as_ref()?);
        Some(Candidate { node, shortfall: known.shortfall, is_out })
    });
    let most = most_out_of_service(rules.max_held_share, pairs.len());
    let [held, spared] = worst_first(slow, most);
    plan.held.extend(held.into_iter().map(|(node, _, reason)| (node.clone(), reason.clone())));
    for (_, name, _) in spared.into_iter().filter(|_| most > 0) {
        let reason = "it is let through the start-up gate, since labels.max_held_share is reached";
        plan.spared.insert(name.clone(), reason.into());
    }
}

/// The next state at the gate of a Node that is not kept out.
pub(super) fn next(
    node: &ClusterNode,
    known: Option<&KnownNode>,
    rules: &Rules,
    now: Time,
) -> Gate {
    let is_fresh = |known: &KnownNode| known.tested_at >= node.gated_again_at;
    // A Node cannot have been compared with its instance type until the analysis knows that type.
    let is_measured =
        known.is_some_and(|known| known.is_measured && is_fresh(known) && known.is_typed_as(node));
    if node.gate == Gate::Waiting && !is_measured && !has_timed_out(node, rules, now) {
        Gate::Waiting
    } else {
        Gate::Open
    }
}

fn has_timed_out(node: &ClusterNode, rules: &Rules, now: Time) -> bool {
    (now - node.gated_again_at.unwrap_or(node.created_at))
        .to_std()
        .is_ok_and(|age| age >= rules.gate_timeout)
}

/// The patches that release the Nodes that have waited for too long. They can be planned without the server.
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
