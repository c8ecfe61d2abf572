//! Signs that a node is not doing what it should.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::metric::Metric;
use crate::name::NodeName;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Finding {
    pub node: NodeName,
    pub kind: FindingKind,
    /// Null for lost hardware.
    pub metric: Option<Metric>,
    /// Whether enough runs in a row have shown it. A confirmed finding makes the node `degraded`.
    pub confirmed: bool,
    /// How many runs in a row have shown it.
    pub runs: usize,
    /// What is missing, as a fraction of what was expected.
    pub shortfall: f64,
    pub value: f64,
    pub expected: f64,
    pub evidence: String,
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
