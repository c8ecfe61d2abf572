//! Nodes that perform alike.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::label::Tier;
use crate::metric::{self, Metric};
use crate::name::{GroupName, NodeName};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Group {
    pub name: GroupName,
    pub nodes: Vec<NodeName>,
    /// The group's scores: the members' median when it last moved beyond noise.
    #[serde(deserialize_with = "metric::known")]
    pub centroid: BTreeMap<Metric, f64>,
    #[serde(deserialize_with = "metric::known")]
    pub tiers: BTreeMap<Metric, Tier>,
    /// The same as `centroid`.
    #[serde(deserialize_with = "metric::known")]
    pub published: BTreeMap<Metric, f64>,
}

/// How well the groups fit the scores.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(default)]
pub struct Fit {
    /// From -1 to 1; null for one group.
    pub silhouette: Option<f64>,
    /// Plain k-means over the whole fleet, for each k of the first sweep.
    pub sweep: Vec<Trial>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Trial {
    pub k: usize,
    pub silhouette: f64,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Groups {
    /// The suite that the fleet is grouped on.
    pub suite: Option<String>,
    #[serde(flatten)]
    pub fit: Fit,
    /// Fastest first.
    pub groups: Vec<Group>,
    /// Nodes with no reliable scores of that suite.
    #[serde(default)]
    pub waiting: Vec<NodeName>,
    /// The metrics in which the groups rest on unreliable scores, since no node has a reliable one.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub unreliable: Vec<Metric>,
    /// Whether changes have arrived that the groups do not reflect yet.
    #[serde(default)]
    pub regrouping: bool,
}
