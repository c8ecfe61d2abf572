//! Signs that a node is not doing what it should.

use serde::{Deserialize, Serialize};
use utoipa::openapi::{RefOr, Schema};
use utoipa::{PartialSchema, ToSchema};

use crate::Time;
use crate::metric::Metric;
use crate::name::NodeName;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(from = "WireFinding", into = "WireFinding")]
pub struct Finding {
    pub node: NodeName,
    pub kind: FindingKind,
    /// `None` for lost hardware.
    pub metric: Option<Metric>,
    pub confirmed: bool,
    pub runs: usize,
    pub shortfall: f64,
    pub value: f64,
    pub expected: f64,
    pub evidence: String,
    pub since: Option<Time>,
}

// Release 0.1.0 fails on a `metric` that it does not know, so any other travels in `metric_name`.
#[derive(Serialize, Deserialize, ToSchema)]
struct WireFinding {
    node: NodeName,
    kind: FindingKind,
    /// Null for lost hardware, and for a site's own metric.
    metric: Option<Metric>,
    /// The metric, whether it is built in or the site's own.
    #[schema(value_type = Option<String>)]
    metric_name: Option<Metric>,
    /// Whether enough runs in a row have shown it. A confirmed finding makes the node `degraded`.
    confirmed: bool,
    /// How many runs in a row have shown it.
    runs: usize,
    /// What is missing, as a fraction of what was expected.
    shortfall: f64,
    value: f64,
    expected: f64,
    evidence: String,
    /// When the first run that showed it was taken.
    #[schema(value_type = Option<String>, format = DateTime)]
    since: Option<Time>,
}

impl From<Finding> for WireFinding {
    fn from(finding: Finding) -> Self {
        let Finding {
            node,
            kind,
            metric,
            confirmed,
            runs,
            shortfall,
            value,
            expected,
            evidence,
            since,
        } = finding;
        let (metric, metric_name) = (metric.filter(|metric| metric.is_built_in()), metric);
        Self {
            node,
            kind,
            metric,
            metric_name,
            confirmed,
            runs,
            shortfall,
            value,
            expected,
            evidence,
            since,
        }
    }
}

impl From<WireFinding> for Finding {
    fn from(wire: WireFinding) -> Self {
        let metric = wire.metric_name.or(wire.metric);
        let WireFinding {
            node,
            kind,
            confirmed,
            runs,
            shortfall,
            value,
            expected,
            evidence,
            since,
            ..
        } = wire;
        Self { node, kind, metric, confirmed, runs, shortfall, value, expected, evidence, since }
    }
}

impl PartialSchema for Finding {
    fn schema() -> RefOr<Schema> {
        WireFinding::schema()
    }
}

impl ToSchema for Finding {
    fn schemas(schemas: &mut Vec<(String, RefOr<Schema>)>) {
        WireFinding::schemas(schemas);
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum FindingKind {
    SlowerThanTwins,
    SlowerThanBefore,
    HardwareLost,
    /// A kind that a later release added.
    #[serde(other)]
    Other,
}
