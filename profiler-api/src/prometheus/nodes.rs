//! The gauges that have a series for each node. In a large fleet their text comes to tens of
//! megabytes, so it is written as it is sent.

use std::sync::Arc;

use profiler_core::label::Health;
use profiler_core::status::{NodeStatus, State};

use super::gauges::Gauges;
use crate::snapshot::ClusterSnapshot;

const NODES_AT_ONCE: usize = 500;

/// Each function adds one gauge for the given nodes.
const GAUGES: [fn(&mut Gauges, &[NodeStatus]); 12] = [
    |gauges, nodes| {
        let help = "Whether its agent reports; absent if it never has.";
        gauges.each("node_up", help, nodes, |node| {
            node.seen_at.map(|_| (node.state != State::Offline).into())
        })
    },
    |gauges, nodes| {
        gauges.each("node_degraded", "Whether it has a confirmed finding.", nodes, |node| {
            node.health.map(|health| (health == Health::Degraded).into())
        })
    },
    |gauges, nodes| {
        let help = "Present while more than one agent reports under its name.";
        gauges.each("node_name_shared", help, nodes, |node| node.name_shared.then_some(1.0))
    },
    |gauges, nodes| {
        let help = "Present while Slurm has it as drained.";
        gauges.each("node_drained", help, nodes, |node| node.drained.then_some(1.0))
    },
    |gauges, nodes| {
        let help = "Whether it wants a profile.";
        gauges.each("node_profile_overdue", help, nodes, |node| Some(node.overdue.is_some().into()))
    },
    |gauges, nodes| {
        let help = "The cores that work may use.";
        gauges.each("node_usable_cores", help, nodes, |node| node.usable_cores)
    },
    |gauges, nodes| {
        let help = "The share of them in use.";
        gauges.each("node_cpu_ratio", help, nodes, |node| Some(node.cpu_percent? / 100.0))
    },
    |gauges, nodes| {
        gauges.each("node_memory_free_bytes", "The memory that is available.", nodes, |node| {
            Some(node.memory_free_bytes? as f64)
        })
    },
    |gauges, nodes| {
        gauges.each("node_temperature_celsius", "Its hottest sensor.", nodes, |node| node.celsius)
    },
    info,
    scores,
    power,
];

impl Gauges {
    fn each(
        &mut self,
        name: &'static str,
        help: &str,
        nodes: &[NodeStatus],
        figure: impl Fn(&NodeStatus) -> Option<f64>,
    ) {
        let series = nodes.iter().filter_map(|node| Some(([node.name.as_str()], figure(node)?)));
        self.add(name, help, ["node"], series);
    }
}

fn info(gauges: &mut Gauges, nodes: &[NodeStatus]) {
    let series = nodes
        .iter()
        .filter_map(|node| Some(([node.name.as_str(), node.group.as_ref()?.as_str()], 1.0)));
    gauges.add("node_info", "Its group.", ["node", "group"], series);
}

fn scores(gauges: &mut Gauges, nodes: &[NodeStatus]) {
    let series = nodes.iter().flat_map(|node| {
        node.scores.iter().map(|(metric, score)| ([node.name.as_str(), metric.as_str()], *score))
    });
    gauges.add("node_score", "Its latest score, in the metric's unit.", ["node", "metric"], series);
}

fn power(gauges: &mut Gauges, nodes: &[NodeStatus]) {
    let series = nodes
        .iter()
        .filter_map(|node| Some((node.name.as_str(), node.power.as_ref()?)))
        .flat_map(|(name, power)| {
            [("measured", power.measured_watts), ("estimated", power.estimated_watts)]
                .map(|(source, watts)| Some(([name, source], watts?)))
        });
    gauges.add("node_power_watts", "What it draws.", ["node", "source"], series.flatten());
}

/// The text, in pieces. Prometheus needs all the series of one gauge before those of the next.
pub(super) fn pieces(cluster: Arc<ClusterSnapshot>) -> impl Iterator<Item = String> {
    let (count, mut gauges) = (cluster.nodes.len(), Gauges::default());
    let starts = move || (0..count).step_by(NODES_AT_ONCE);
    let steps = GAUGES.into_iter().flat_map(move |add| starts().map(move |start| (add, start)));
    steps.map(move |(add, start)| {
        add(&mut gauges, &cluster.nodes[start..count.min(start + NODES_AT_ONCE)]);
        gauges.take()
    })
}
