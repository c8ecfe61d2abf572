//! Nodes that perform alike.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::label::Tier;
use crate::metric::Metric;
use crate::name::{GroupName, NodeName};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Group {
    pub name: GroupName,
    pub nodes: Vec<NodeName>,
    /// The group's scores: the members' median when it last moved beyond noise.
    pub centroid: BTreeMap<Metric, f64>,
    pub tiers: BTreeMap<Metric, Tier>,
    /// The same as `centroid`.
    pub published: BTreeMap<Metric, f64>,
    /// The score for each usable CPU, in the metrics that all the CPUs share. Their tiers rank this.
    #[serde(default)]
    pub per_cpu: BTreeMap<Metric, f64>,
    /// The mean number of usable CPUs of the group's nodes.
    #[serde(default)]
    pub cpus: Option<f64>,
    #[serde(default)]
    pub has_gpus: bool,
    /// What steering ranks the group by: the speed of one of its CPUs, over that of the fastest tenth of all CPUs.
    #[serde(default)]
    pub speed: Option<f64>,
    /// How many taints steering gives the group's Kubernetes Nodes, from 0 to 4.
    #[serde(default)]
    pub step: u8,
}

impl Group {
    /// A group with no nodes and no scores.
    pub fn named(name: GroupName) -> Self {
        let (nodes, centroid, tiers, published, per_cpu, cpus, has_gpus, speed, step) =
            Default::default();
        Self { name, nodes, centroid, tiers, published, per_cpu, cpus, has_gpus, speed, step }
    }
}

/// What a group is made of, and how it compares.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(default)]
pub struct GroupSummary {
    /// The group's kinds of machine, commonest first.
    pub hardware: Vec<KindCount>,
    /// How far the group's members differ, as a standard deviation over the score.
    pub spread: BTreeMap<Metric, f64>,
    /// How many times faster the group is than the slowest group in each metric.
    pub times_slowest: BTreeMap<Metric, f64>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct KindCount {
    pub name: String,
    pub nodes: usize,
}

/// How well the groups fit the scores.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(default)]
pub struct Fit {
    /// The mean over the nodes that are not alone in their group, from -1 to 1. Null for one group, or if all are alone.
    pub silhouette: Option<f64>,
    /// Plain k-means over the whole fleet, for each k of the first sweep.
    pub sweep: Vec<Trial>,
}

impl Fit {
    /// The silhouette in words, by the limits of Kaufman and Rousseeuw.
    pub fn in_words(&self) -> Option<&'static str> {
        Some(match self.silhouette? {
            0.7.. => "the groups are clearly apart",
            0.5.. => "the groups are fairly well apart",
            0.25.. => "the groups lie close together, and some nodes would fit another",
            _ => "the groups overlap, so treat them as a rough guide",
        })
    }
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
    /// Each group's summary, by its name.
    #[serde(default)]
    #[schema(value_type = BTreeMap<String, GroupSummary>)]
    pub summaries: BTreeMap<GroupName, GroupSummary>,
    /// The silhouette in words.
    #[serde(default)]
    pub separation: Option<String>,
    /// Nodes with no reliable scores of that suite.
    #[serde(default)]
    pub waiting: Vec<NodeName>,
    /// The metrics in which the groups rest on unreliable scores, since no node has a reliable one.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub unreliable: Vec<Metric>,
    /// The names in `[grouping.names]` that no group has.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub unused_names: Vec<GroupName>,
    /// Whether changes have arrived that the groups do not reflect yet.
    #[serde(default)]
    pub regrouping: bool,
    /// The price of an hour on one node, for the groups that the server's `[prices]` cover.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    #[schema(value_type = BTreeMap<String, f64>)]
    pub prices: BTreeMap<GroupName, f64>,
    /// What stands before `/group` in the key of the label in Kubernetes.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub label_prefix: Option<String>,
}
