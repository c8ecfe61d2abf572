//! What the analysis makes of one node.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::Time;
use crate::finding::Finding;
use crate::inventory::Inventory;
use crate::label::{LabelChange, Labels};
use crate::metric::{self, Metric};
use crate::name::{GroupName, NodeName};
use crate::profile::{DeviceScore, Warning};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Node {
    pub name: NodeName,
    pub standing: Standing,
    pub group: Option<GroupName>,
    /// The suite of `scores`.
    pub suite: Option<String>,
    #[schema(value_type = Option<String>, format = DateTime)]
    pub profiled_at: Option<Time>,
    /// Nodes with the same text are twins.
    pub hardware: Option<String>,
    #[serde(deserialize_with = "metric::known")]
    pub scores: BTreeMap<Metric, NodeScore>,
    /// The benchmarks whose latest run failed, each with the cause.
    #[serde(
        default,
        deserialize_with = "metric::known",
        skip_serializing_if = "BTreeMap::is_empty"
    )]
    pub failed: BTreeMap<Metric, String>,
    /// By key, without the prefix.
    #[schema(value_type = BTreeMap<String, String>)]
    pub labels: Labels,
    #[serde(default)]
    pub findings: Vec<Finding>,
    /// When the node last began a new baseline, and so was free to change groups.
    #[schema(value_type = Option<String>, format = DateTime)]
    pub normal_since: Option<Time>,
    /// When the present machine took over the name. Null if no other has had it.
    #[schema(value_type = Option<String>, format = DateTime)]
    pub replaced_at: Option<Time>,
    /// The machines that have lately reported under this name, where there is more than one.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub claimed_by: Vec<String>,
}

impl Node {
    /// A node of which nothing is known yet.
    pub fn new(name: NodeName) -> Self {
        Self {
            name,
            standing: Standing::Waiting,
            group: None,
            suite: None,
            profiled_at: None,
            hardware: None,
            scores: BTreeMap::new(),
            failed: BTreeMap::new(),
            labels: Labels::new(),
            findings: Vec::new(),
            normal_since: None,
            replaced_at: None,
            claimed_by: Vec::new(),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Standing {
    Grouped,
    /// It has no scores of the fleet's suite, and keeps the labels that it had.
    Waiting,
    Retired,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct NodeScore {
    /// The latest score that counts.
    pub value: f64,
    pub unit: String,
    /// Its baseline: what the node ordinarily scores, and is grouped by.
    pub normal: f64,
    /// The median of its twins' baselines, where there are at least three.
    pub twins: Option<f64>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<Warning>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub devices: Vec<DeviceScore>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct NodeDetail {
    #[serde(flatten)]
    pub node: Node,
    pub inventory: Option<Inventory>,
    /// The inventory in a few lines for people.
    #[serde(default)]
    pub hardware_summary: Vec<Fact>,
    /// Why it has each label, in plain words.
    pub reasons: BTreeMap<String, String>,
    /// The latest changes, newest first.
    pub changes: Vec<LabelChange>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Fact {
    pub part: String,
    pub text: String,
}
