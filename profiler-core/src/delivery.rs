//! Holding nodes to a specification.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::Time;
use crate::burn_in::BurnIn;
use crate::metric::{Better, Metric};
use crate::name::NodeName;
use crate::node::Fact;

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Specification {
    /// The specification, in TOML.
    #[schema(example = "cores = 2")]
    pub spec: String,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct DeliveryRequest {
    /// The specification, in TOML.
    #[schema(example = "cores = 2")]
    pub spec: String,
    /// A host list such as `n[1-20]`. By default, all nodes that are not retired.
    #[schema(example = "example-node")]
    pub nodes: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct DeliveryReport {
    #[schema(value_type = String, format = DateTime)]
    pub checked_at: Time,
    /// Whether every node has passed.
    pub passed: bool,
    /// What the specification asks for, in words.
    pub requirements: Vec<Fact>,
    pub bounds: Vec<Bound>,
    pub nodes: Vec<NodeVerdict>,
}

/// The worst score that passes.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Bound {
    #[schema(value_type = String)]
    pub metric: Metric,
    pub value: f64,
    pub unit: String,
    pub better: Better,
}

impl Bound {
    pub fn is_met_by(&self, score: f64) -> bool {
        match self.better {
            Better::Higher => score >= self.value,
            Better::Lower => score <= self.value,
        }
    }

    pub fn in_words(&self) -> String {
        let side = if self.better == Better::Higher { "least" } else { "most" };
        format!("at {side} {} {}", self.value, self.unit).trim_end().into()
    }
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct NodeVerdict {
    pub name: NodeName,
    pub passed: bool,
    pub failures: Vec<Shortfall>,
    pub serial: Option<String>,
    pub hardware: Option<String>,
    pub suite: Option<String>,
    #[schema(value_type = Option<String>, format = DateTime)]
    pub profiled_at: Option<Time>,
    /// When the oldest of the scores that were judged was measured, leaving out the network's.
    #[schema(value_type = Option<String>, format = DateTime)]
    pub scored_at: Option<Time>,
    /// The node's worst recent score in each metric that has a bound.
    pub scores: BTreeMap<Metric, f64>,
    /// The failed burn-in that stands, or else the node's longest passing one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub burn_in: Option<BurnIn>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Shortfall {
    /// A key of the specification, a metric, `node`, `health` or `profile`.
    pub item: String,
    pub expected: String,
    pub found: String,
}

impl Shortfall {
    pub fn new(item: impl ToString, expected: impl ToString, found: impl ToString) -> Self {
        Self { item: item.to_string(), expected: expected.to_string(), found: found.to_string() }
    }
}

impl DeliveryReport {
    /// The result in a sentence.
    pub fn verdict(&self) -> String {
        let (all, failed) =
            (self.nodes.len(), self.nodes.iter().filter(|node| !node.passed).count());
        match failed {
            0 => format!("Passed: {} checked, and none failed.", crate::text::count(all, "node")),
            _ => format!(
                "FAILED: {failed} of {} did not meet the specification.",
                crate::text::count(all, "node")
            ),
        }
    }
}
