//! Plans the changes that bring Kubernetes Nodes in line with the fleet's labels.

mod matching;
mod rules;

use std::collections::{BTreeMap, BTreeSet};
use std::net::IpAddr;

use profiler_core::kubernetes::{Ambiguity, NodePatch};
use profiler_core::label::{Health, Labels};
use profiler_core::name::{NodeName, is_label_value};

use matching::Match;
pub use rules::{InvalidRules, Rules};

/// What matters of a Kubernetes Node.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct ClusterNode {
    pub name: String,
    pub host_names: Vec<String>,
    pub addresses: Vec<IpAddr>,
    /// The labels that [`Rules::owns`].
    pub labels: BTreeMap<String, String>,
    pub tainted: bool,
}

/// A node whose labels are decided. With none, it is retired.
#[derive(Clone, Debug)]
pub struct ProfiledNode {
    pub name: NodeName,
    pub addresses: Vec<IpAddr>,
    pub labels: Labels,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Plan {
    /// For Nodes that have none of our labels yet.
    pub additions: Vec<NodePatch>,
    /// For Nodes that have some, on which Pods may depend.
    pub changes: Vec<NodePatch>,
    /// How many Nodes have any of our labels.
    pub labelled: usize,
    /// How many Nodes have exactly the labels that they should.
    pub correct: usize,
    pub unprofiled: Vec<String>,
    pub unmatched: Vec<NodeName>,
    pub ambiguous: Vec<Ambiguity>,
    /// By Node: a label that Kubernetes would refuse, and that was left out.
    pub invalid: BTreeMap<String, String>,
}

/// A Node changes only on positive evidence: one that matches no profiled node is left as it is.
pub fn plan(cluster: &[&ClusterNode], fleet: &[ProfiledNode], rules: &Rules) -> Plan {
    let mut plan = Plan {
        labelled: cluster.iter().filter(|node| !node.labels.is_empty()).count(),
        ..Plan::default()
    };
    let mut pairs = Vec::new();
    let mut mentioned = BTreeSet::new();
    for (&node, found) in cluster.iter().zip(matching::pair(cluster, fleet)) {
        match found {
            Match::None => plan.unprofiled.push(node.name.clone()),
            Match::One(index) => {
                mentioned.insert(index);
                pairs.push((node, &fleet[index]));
            }
            Match::Ambiguous(indices) => {
                let candidates = indices.iter().map(|&index| fleet[index].name.clone()).collect();
                plan.ambiguous.push(Ambiguity { node: node.name.clone(), candidates });
                mentioned.extend(indices);
            }
        }
    }
    let unmatched = fleet
        .iter()
        .enumerate()
        .filter(|(index, node)| !mentioned.contains(index) && !node.labels.is_empty());
    plan.unmatched = unmatched.map(|(_, node)| node.name.clone()).collect();

    let tainted = to_taint(&pairs, rules.most_tainted(cluster.len()));
    for (node, profiled) in pairs {
        let mut wanted = rules.keys_for(&profiled.labels);
        wanted.retain(|key, value| {
            let valid = is_label_value(value) && key.rsplit('/').next().is_some_and(is_label_value);
            if !valid {
                plan.invalid
                    .insert(node.name.clone(), format!("{key}={value} is not a valid label"));
            }
            valid
        });
        match difference(node, &wanted, tainted.contains(node.name.as_str())) {
            None => plan.correct += usize::from(!wanted.is_empty()),
            Some(patch) if node.labels.is_empty() => plan.additions.push(patch),
            Some(patch) => plan.changes.push(patch),
        }
    }
    plan
}

/// The patches that remove all our labels and our taint, and nothing else.
pub fn prune(cluster: &[&ClusterNode]) -> Vec<NodePatch> {
    cluster.iter().filter_map(|node| difference(node, &BTreeMap::new(), false)).collect()
}

/// At most `most` degraded Nodes, those already tainted first.
fn to_taint<'a>(pairs: &[(&'a ClusterNode, &ProfiledNode)], most: usize) -> BTreeSet<&'a str> {
    let degraded =
        pairs.iter().filter(|(_, profiled)| Health::of(&profiled.labels) == Some(Health::Degraded));
    let mut nodes: Vec<&ClusterNode> = degraded.map(|(node, _)| *node).collect();
    nodes.sort_by_key(|node| (!node.tainted, &node.name));
    nodes.into_iter().take(most).map(|node| node.name.as_str()).collect()
}

fn difference(
    node: &ClusterNode,
    wanted: &BTreeMap<String, String>,
    tainted: bool,
) -> Option<NodePatch> {
    let removed =
        node.labels.keys().filter(|key| !wanted.contains_key(*key)).map(|key| (key.clone(), None));
    let set = wanted.iter().filter(|(key, value)| node.labels.get(*key) != Some(value));
    let labels: BTreeMap<_, _> =
        set.map(|(key, value)| (key.clone(), Some(value.clone()))).chain(removed).collect();
    let taint = (node.tainted != tainted).then_some(tainted);
    (!labels.is_empty() || taint.is_some()).then(|| NodePatch {
        node: node.name.clone(),
        labels,
        taint,
    })
}
