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
    /// The geometric mean of the members' normal scores.
    #[serde(deserialize_with = "metric::known")]
    pub centroid: BTreeMap<Metric, f64>,
    #[serde(deserialize_with = "metric::known")]
    pub tiers: BTreeMap<Metric, Tier>,
    /// What the score labels are made from: the members' median when it last moved beyond noise.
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
    /// Nodes with no scores of that suite.
    #[serde(default)]
    pub waiting: Vec<NodeName>,
    /// Whether changes have arrived that the groups do not reflect yet.
    #[serde(default)]
    pub regrouping: bool,
}
