//! The gauges that have a series for each node.

use profiler_core::label::Health;
use profiler_core::status::{NodeStatus, State};

use super::gauges::Gauges;

/// Gives a gauge's value for a node, if there is one.
type Figure = fn(&NodeStatus) -> Option<f64>;

/// The name, the help and the figure of each gauge whose only label is the node.
const PLAIN_GAUGES: [(&str, &str, Figure); 12] = [
    (
        "node_up",
        "Whether its agent reports; absent if it never has, or while its silence is planned.",
        |node| {
            node.seen_at
                .filter(|_| ![State::PoweredDown, State::PlannedOutage].contains(&node.state))
                .map(|_| node.state.is_reporting().into())
        },
    ),
    ("node_degraded", "Whether it has a confirmed finding.", |node| {
        node.health.map(|health| (health == Health::Degraded).into())
    }),
    ("node_unverified", "Whether it has had no reliable profile lately.", |node| {
        Some(node.unverified.into())
    }),
    ("node_name_shared", "Present while more than one agent reports under its name.", |node| {
        node.name_shared.then_some(1.0)
    }),
    ("node_drained", "Present while Slurm has it as drained.", |node| node.drained.then_some(1.0)),
    (
        "node_maintenance_overrun",
        "Present while its maintenance lasts longer than it should.",
        |node| node.out_of_service.as_ref()?.overrun.then_some(1.0),
    ),
    ("node_reserved_for_test", "Present while Slurm empties it for its test.", |node| {
        node.reserved_for_test.then_some(1.0)
    }),
    ("node_profile_overdue", "Whether it wants a profile.", |node| {
        Some(node.overdue.is_some().into())
    }),
    ("node_usable_cores", "The cores that work may use.", |node| node.usable_cores),
    ("node_cpu_ratio", "The share of them in use.", |node| Some(node.cpu_percent? / 100.0)),
    ("node_memory_free_bytes", "The memory that is available.", |node| {
        Some(node.memory_free_bytes? as f64)
    }),
    ("node_temperature_celsius", "Its hottest sensor.", |node| node.celsius),
];

impl Gauges {
    pub(super) fn nodes(&mut self, nodes: &[NodeStatus]) {
        let named = || nodes.iter().map(|node| (node.name.as_str(), node));
        for (gauge, help, figure) in PLAIN_GAUGES {
            self.add(
                gauge,
                help,
                ["node"],
                named().filter_map(|(name, node)| Some(([name], figure(node)?))),
            );
        }
        let groups =
            named().filter_map(|(name, node)| Some(([name, node.group.as_ref()?.as_str()], 1.0)));
        self.add("node_info", "Its group.", ["node", "group"], groups);
        let out = named().filter_map(|(name, node)| {
            Some(([name, node.out_of_service.as_ref()?.state.as_str()], 1.0))
        });
        let help = "Present while it is in maintenance, awaits a test or is kept out.";
        self.add("node_out_of_service", help, ["node", "state"], out);
        let powers = named().filter_map(|(name, node)| Some((name, node.power.as_ref()?)));
        let watts = powers.flat_map(|(name, power)| {
            [("measured", power.measured_watts), ("estimated", power.estimated_watts)]
                .map(|(source, watts)| Some(([name, source], watts?)))
        });
        self.add("node_power_watts", "What it draws.", ["node", "source"], watts.flatten());
        let scores = named().flat_map(|(name, node)| {
            node.scores.iter().map(move |(metric, score)| ([name, metric.as_str()], *score))
        });
        self.add(
            "node_score",
            "Its latest score, in the metric's unit.",
            ["node", "metric"],
            scores,
        );
    }
}
