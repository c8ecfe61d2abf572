//! Which patches the planner gives for Kubernetes Nodes, and that it gives no others.

use std::collections::BTreeSet;
use std::sync::Arc;

use profiler_analysis::kubernetes::{ClusterNode, Fleet, KnownNode, Plan, Rules, plan};
use profiler_core::Time;
use profiler_core::node::{Node, Standing};

type Pairs<'a> = &'a [(&'a str, &'a str)];

fn node(name: &str, labels: Pairs<'_>) -> ClusterNode {
    let labels =
        labels.iter().map(|&(key, value)| (Rules::default().key(key), value.into())).collect();
    ClusterNode { name: name.into(), labels, ..ClusterNode::default() }
}

/// A profiled node. One with no labels is retired.
fn profiled(name: &str, labels: Pairs<'_>) -> Arc<KnownNode> {
    let standing = if labels.is_empty() { Standing::Retired } else { Standing::Grouped };
    let labels = Arc::new(labels.iter().map(|&(key, value)| (key.into(), value.into())).collect());
    KnownNode::from(&Node { labels, standing, ..Node::new(name.parse().unwrap()) }).into()
}

fn planned(cluster: &[ClusterNode], fleet: &[Arc<KnownNode>]) -> Plan {
    let fleet = Fleet { nodes: fleet.to_vec(), ..Fleet::default() };
    plan(&Vec::from_iter(cluster), &fleet, &BTreeSet::new(), &Rules::default(), Time::UNIX_EPOCH)
}

/// Each change as `node key=value`, with `-` for a removal.
fn changes(plan: &Plan) -> Vec<String> {
    let patches = plan.patches(&[]);
    let changes =
        patches.iter().flat_map(|patch| patch.labels.iter().map(|change| (&patch.node, change)));
    changes
        .map(|(node, (key, value))| {
            format!(
                "{node} {}={}",
                key.rsplit('/').next().unwrap(),
                value.as_deref().unwrap_or("-")
            )
        })
        .collect()
}

#[test]
fn only_differences_are_sent_and_a_correct_node_gets_no_patch() {
    let labels = [("group", "fast"), ("cpu-single", "3")];
    let cluster = [
        node("new", &[]),
        node("right", &labels),
        node("stale", &[("group", "fast"), ("gpus", "1")]),
    ];
    let plan = planned(&cluster, &["new", "right", "stale"].map(|name| profiled(name, &labels)));
    assert_eq!(
        changes(&plan),
        ["new cpu-single=3", "new group=fast", "stale cpu-single=3", "stale gpus=-"]
    );
    assert_eq!((plan.correct, plan.labelled, plan.additions.len()), (1, 2, 1));
}

#[test]
fn an_unknown_node_keeps_its_labels_and_a_retired_one_loses_them() {
    let cluster = ["retired", "unknown"].map(|name| node(name, &[("group", "fast")]));
    let plan =
        planned(&cluster, &[profiled("retired", &[]), profiled("elsewhere", &[("group", "fast")])]);
    assert_eq!(changes(&plan), ["retired group=-"]);
    assert_eq!(
        (plan.unprofiled, plan.unmatched),
        (vec!["unknown".into()], vec!["elsewhere".parse().unwrap()])
    );
}

#[test]
fn a_short_name_matches_a_qualified_one_unless_two_do() {
    let fleet = ["a.lab", "b.east", "b.west"].map(|name| profiled(name, &[("group", "fast")]));
    let plan = planned(&[node("a", &[]), node("b", &[])], &fleet);
    assert_eq!(changes(&plan), ["a group=fast"]);
    assert_eq!(Vec::from_iter(plan.ambiguous.iter().map(|ambiguity| &ambiguity.node)), ["b"]);
}

#[test]
fn a_lower_tier_can_be_withheld_while_a_higher_one_is_sent() {
    let cluster = ["down", "up"].map(|name| node(name, &[("cpu-single", "2")]));
    let plan = planned(
        &cluster,
        &[profiled("down", &[("cpu-single", "1")]), profiled("up", &[("cpu-single", "3")])],
    );
    let sent = plan.patches(&Vec::from_iter(&plan.disruptive));
    assert_eq!(Vec::from_iter(sent.iter().map(|patch| &patch.node)), ["up"]);
}

#[test]
fn a_retired_node_loses_its_labels_by_whichever_name_it_matches() {
    let mut cluster = ["a.lab", "b", "c", "d"].map(|name| node(name, &[("group", "fast")]));
    (cluster[2].host_names, cluster[3].addresses) =
        (vec!["Other.lab".into()], vec![[10, 0, 0, 7].into()]);
    let mut by_address = KnownNode::clone(&profiled("10.0.0.7", &[]));
    by_address.heard_at = Some(Time::MAX_UTC);
    let fleet =
        [profiled("a", &[]), profiled("b.lab", &[]), profiled("other", &[]), by_address.into()];
    assert_eq!(
        changes(&planned(&cluster, &fleet)),
        ["a.lab group=-", "b group=-", "c group=-", "d group=-"]
    );
}
