//! Plans the changes that bring Kubernetes Nodes in line with the fleet's labels.

mod fleet;
mod gate;
mod matching;
mod patches;
mod rules;
mod steering;

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::net::IpAddr;

use profiler_core::Time;
use profiler_core::cap::{Candidate, worst_first};
use profiler_core::kubernetes::{Ambiguity, Gate, NodePatch, Steering};
use profiler_core::label::{self, Labels};
use profiler_core::name::{GroupName, NodeName, is_label_value};

use crate::scheduling::Fitness;
use fleet::Machine;
pub use fleet::{Binding, Fleet, KnownNode, Rebinding};
pub use gate::release_overdue;
use matching::Match;
use patches::Wanted;
pub use patches::by_group;
pub use rules::{InvalidRules, Rules, TaintEffect};
pub use steering::{Obstacle, SoftTaints};

/// The fields of a Kubernetes Node that the planner reads.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct ClusterNode {
    pub name: String,
    pub host_names: Vec<String>,
    pub addresses: Vec<IpAddr>,
    /// The labels that [`Rules::owns`].
    pub labels: BTreeMap<String, String>,
    /// The key and the effect of each taint for which [`Rules::is_taint_key`] holds.
    pub taints: Vec<(String, String)>,
    /// The keys of steering's taints.
    pub steering: BTreeSet<String>,
    /// The Node's soft taints if Karpenter manages it, and otherwise `None`.
    pub karpenter: Option<SoftTaints>,
    /// The key of our taint for maintenance, if the Node has that taint.
    pub maintenance_taint: Option<String>,
    pub closure: Option<Closure>,
    pub gate: Gate,
    /// When the start-up taint was put back on a Node that had been released.
    pub gated_again_at: Option<Time>,
    pub provider_id: Option<String>,
    pub instance_type: Option<String>,
    pub created_at: Time,
}

/// How someone else has closed a Node to new Pods.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Closure {
    Cordoned,
    BeingRemoved,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Plan {
    /// The patches for Nodes that have none of our labels yet.
    pub additions: Vec<NodePatch>,
    /// The patches for Nodes that have our labels, on which Pods may depend.
    pub changes: Vec<NodePatch>,
    /// The parts of `changes` that wait for an admin if there are many of them.
    pub disruptive: Vec<NodePatch>,
    /// How many Nodes have any of our labels.
    pub labelled: usize,
    /// How many Nodes have exactly the labels that they should.
    pub correct: usize,
    pub unprofiled: Vec<String>,
    pub unmatched: Vec<NodeName>,
    pub ambiguous: Vec<Ambiguity>,
    /// By Node: a label that Kubernetes would refuse, and that was left out.
    pub invalid: BTreeMap<String, String>,
    /// The Nodes that wait at the start-up gate.
    pub gated: Vec<String>,
    /// The Nodes that the gate keeps out, each with the reason.
    pub held: BTreeMap<String, String>,
    /// The nodes that a cap leaves in service, each with the reason.
    pub spared: BTreeMap<NodeName, String>,
    /// The Nodes that are degraded, each with what is wrong.
    pub degraded: BTreeMap<String, String>,
    pub steering: Option<Steering>,
    /// The Nodes that were grouped before their instance type was known, for which a name may be declared.
    pub early: BTreeSet<String>,
    /// What the server should learn about its nodes.
    pub rebindings: Vec<Rebinding>,
}

impl Plan {
    /// The patches to send, leaving out the disruptive parts that are `withheld`.
    pub fn patches(&self, withheld: &[&NodePatch]) -> Vec<NodePatch> {
        let withheld: HashMap<&String, _> =
            withheld.iter().map(|part| (&part.node, part)).collect();
        let sendable = |patch: &NodePatch| match withheld.get(&patch.node) {
            Some(part) => patches::without(patch, part),
            None => Some(patch.clone()),
        };
        self.additions.iter().chain(&self.changes).filter_map(sendable).collect()
    }
}

/// A Node, with the server's record of that very machine, and the labels that it should have, if any are known.
struct Labelled<'a> {
    node: &'a ClusterNode,
    known: Option<&'a KnownNode>,
    labels: Option<&'a Labels>,
}

/// A Node changes only on positive evidence: labels that it has are left while nothing is known of it.
/// `forgotten` names the Nodes whose nodes were retired and then deleted, which is such evidence.
pub fn plan(
    cluster: &[&ClusterNode],
    fleet: &Fleet,
    forgotten: &BTreeSet<String>,
    rules: &Rules,
    now: Time,
) -> Plan {
    let mut plan = Plan {
        labelled: cluster.iter().filter(|node| !node.labels.is_empty()).count(),
        ..Plan::default()
    };
    let pairs = pair(cluster, &fleet.relevant_to(cluster), now, &mut plan);
    let tainted = to_taint(&pairs, rules.most_tainted(cluster.len()), &mut plan);
    gate::hold(&pairs, rules, &mut plan);
    let no_labels = Labels::new();
    let labelled = Vec::from_iter(pairs.into_iter().map(|(node, known)| {
        let own = known.filter(|known| known.retired || !known.labels.is_empty());
        if own.is_none() && plan.ambiguous.iter().all(|ambiguity| ambiguity.node != node.name) {
            plan.unprofiled.push(node.name.clone());
        }
        let is_forgotten = own.is_none() && forgotten.contains(&node.name);
        let labels =
            if is_forgotten { Some(&no_labels) } else { labels_for(node, own, fleet, rules) };
        Labelled { node, known, labels }
    }));
    let steps;
    (steps, plan.steering) = steering::plan(&labelled, &fleet.ranking, rules);
    for (Labelled { node, known, labels }, steer) in labelled.into_iter().zip(steps) {
        plan.degraded
            .extend(known.and_then(|known| Some((node.name.clone(), known.problem.clone()?))));
        let gate = if plan.held.contains_key(&node.name) {
            Gate::Held
        } else {
            gate::next(node, known, rules, now)
        };
        plan.gated.extend((gate == Gate::Waiting).then(|| node.name.clone()));
        let (wanted, is_tainted) = match labels {
            Some(labels) => (
                valid_keys(labels, node, rules, &mut plan.invalid),
                tainted.contains(node.name.as_str()),
            ),
            None => (node.labels.clone(), !node.taints.is_empty()),
        };
        // Retiring a node does not repair it, so a retired node keeps any maintenance taint that it has.
        let maintenance =
            known.filter(|known| !known.retired).map(|known| known.fitness == Fitness::Withdrawn);
        let is_early = |known: &KnownNode| {
            node.instance_type.is_some()
                && known.labels.contains_key(label::GROUP)
                && !known.is_typed_as(node)
        };
        plan.early.extend(known.is_some_and(is_early).then(|| node.name.clone()));
        match patches::difference(
            node,
            Wanted { labels: &wanted, is_tainted, maintenance, gate, steer },
            rules,
        ) {
            None => plan.correct += usize::from(labels.is_some() && !wanted.is_empty()),
            Some(patch) if node.labels.is_empty() => plan.additions.push(patch),
            Some(patch) => {
                plan.disruptive.extend(patches::disruptive_part(&patch, node, rules));
                plan.changes.push(patch);
            }
        }
    }
    plan
}

/// The labels of the Node's `own` node, or until that has a group, those of its instance type.
fn labels_for<'a>(
    node: &ClusterNode,
    own: Option<&'a KnownNode>,
    fleet: &'a Fleet,
    rules: &Rules,
) -> Option<&'a Labels> {
    let is_blank = node.labels.keys().all(|key| own.is_some() && *key == rules.key(label::HEALTH));
    let may_borrow = (is_blank || node.labels.contains_key(&rules.key(label::PROVISIONAL)))
        && own.is_none_or(|known| !known.retired && !known.labels.contains_key(label::GROUP));
    let of_its_type = node.instance_type.as_ref().and_then(|name| fleet.by_instance_type.get(name));
    of_its_type.filter(|_| may_borrow).or(own.map(|known| &*known.labels))
}

/// The group that each Node is labelled with, by the name of its node, or by its own while it has none.
pub fn groups_on_nodes(
    cluster: &[&ClusterNode],
    fleet: &Fleet,
    rules: &Rules,
    now: Time,
) -> BTreeMap<String, GroupName> {
    let pairs = pair(cluster, &fleet.relevant_to(cluster), now, &mut Plan::default());
    let entry = |(node, known): (&ClusterNode, Option<&KnownNode>)| {
        let name = known.map_or(node.name.clone(), |known| known.name.to_string());
        Some((name, node.labels.get(&rules.key(label::GROUP))?.parse().ok()?))
    };
    pairs.into_iter().filter_map(entry).collect()
}

/// The patches that remove all our labels and taints, and nothing else.
pub fn prune(cluster: &[&ClusterNode], rules: &Rules) -> Vec<NodePatch> {
    let patch =
        |node: &&ClusterNode| patches::difference(node, Wanted::only(&BTreeMap::new()), rules);
    cluster.iter().filter_map(patch).collect()
}

/// The patches that remove our taints, and leave our labels.
pub fn untaint(cluster: &[&ClusterNode], rules: &Rules) -> Vec<NodePatch> {
    let patch = |node: &&ClusterNode| patches::difference(node, Wanted::only(&node.labels), rules);
    cluster.iter().filter_map(patch).collect()
}

/// Pairs each Node with the server's record of that very machine. Nodes and records with no partner are noted in
/// `plan`.
fn pair<'a>(
    cluster: &[&'a ClusterNode],
    fleet: &[&'a KnownNode],
    now: Time,
    plan: &mut Plan,
) -> Vec<(&'a ClusterNode, Option<&'a KnownNode>)> {
    let (mut pairs, mut mentioned) = (Vec::new(), vec![false; fleet.len()]);
    for (&node, found) in cluster.iter().zip(matching::pair(cluster, fleet)) {
        let known = match found {
            Match::None => None,
            Match::One(index) => {
                mentioned[index] = true;
                plan.rebindings.extend(fleet[index].rebinding(Some(node), now));
                Some(fleet[index]).filter(|known| known.machine(node, now) == Machine::Same)
            }
            Match::Ambiguous(indices) => {
                indices.iter().for_each(|&index| mentioned[index] = true);
                let candidates = indices.iter().map(|&index| fleet[index].name.clone()).collect();
                plan.ambiguous.push(Ambiguity { node: node.name.clone(), candidates });
                None
            }
        };
        pairs.push((node, known));
    }
    for (known, _) in fleet.iter().zip(mentioned).filter(|(_, mentioned)| !mentioned) {
        plan.rebindings.extend(known.rebinding(None, now));
        plan.unmatched.extend((!known.labels.is_empty()).then(|| known.name.clone()));
    }
    pairs
}

/// The labels under their whole keys, without any that Kubernetes would refuse.
fn valid_keys(
    labels: &Labels,
    node: &ClusterNode,
    rules: &Rules,
    invalid: &mut BTreeMap<String, String>,
) -> BTreeMap<String, String> {
    let mut wanted = rules.keys_for(labels);
    wanted.retain(|key, value| {
        let valid = is_label_value(value) && key.rsplit('/').next().is_some_and(is_label_value);
        if !valid {
            invalid.insert(node.name.clone(), format!("{key}={value} is not a valid label"));
        }
        valid
    });
    wanted
}

/// The `most` worst of the degraded Nodes. The others are noted in `plan`, unless tainting is off.
fn to_taint<'a>(
    pairs: &[(&'a ClusterNode, Option<&KnownNode>)],
    most: usize,
    plan: &mut Plan,
) -> BTreeSet<&'a str> {
    let known = pairs.iter().filter_map(|&(node, known)| Some((node, known?)));
    // A Node that awaits its test keeps its taint, however bad other Nodes are.
    let (held, others): (Vec<_>, Vec<_>) = known.partition(|(node, known)| {
        most > 0 && known.is_held && known.fitness != Fitness::Withdrawn && !node.taints.is_empty()
    });
    let degraded = others.into_iter().filter(|(_, known)| known.fitness == Fitness::Degraded);
    let candidates = degraded.map(|(node, known)| Candidate {
        node: (node.name.as_str(), &known.name),
        shortfall: known.shortfall,
        is_out: !node.taints.is_empty(),
    });
    let [tainted, spared] = worst_first(candidates, most.saturating_sub(held.len()));
    for (_, name) in spared.into_iter().filter(|_| most > 0) {
        let reason = "it is not tainted, since labels.max_tainted_share is reached";
        plan.spared.insert(name.clone(), reason.into());
    }
    held.iter()
        .map(|(node, _)| node.name.as_str())
        .chain(tainted.into_iter().map(|(node, _)| node))
        .collect()
}
