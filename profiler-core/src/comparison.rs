//! Scores before and after a moment.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::Time;
use crate::metric::Metric;

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Comparison {
    #[schema(value_type = String, format = DateTime)]
    pub at: Time,
    pub kinds: Vec<KindComparison>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct KindComparison {
    pub name: String,
    /// How many of the kind's nodes have profiles on each side.
    pub nodes_before: usize,
    pub nodes_after: usize,
    pub metrics: Vec<MetricChange>,
    /// What else changed.
    pub changes: Vec<SetupChange>,
    /// Why some metrics, or all, cannot be compared.
    pub notes: Vec<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct MetricChange {
    #[schema(value_type = String)]
    pub metric: Metric,
    pub unit: String,
    pub before: f64,
    pub after: f64,
    /// The change of the score, as a fraction: -0.1 is 10% less.
    pub change: f64,
    /// The largest change that noise would explain, as a fraction.
    pub noise: f64,
    pub beyond_noise: bool,
    /// Whether the change is for the better. For a latency, that is a fall.
    pub faster: bool,
    /// Whether each node was compared with itself. Otherwise the nodes after were compared with those before.
    pub same_nodes: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct SetupChange {
    /// What changed, such as `kernel` or `GPU driver`.
    pub item: String,
    pub from: String,
    pub to: String,
    pub nodes: usize,
}
