//! What the analysis makes of one node.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::Time;
use crate::burn_in::BurnIn;
use crate::diagnosis::Diagnosis;
use crate::finding::Finding;
use crate::inventory::Inventory;
use crate::label::{LabelChange, Labels};
use crate::metric::Metric;
use crate::name::{GroupName, NodeName};
use crate::profile::{DeviceScore, Warning};
use crate::service::OutOfService;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Node {
    pub name: NodeName,
    pub standing: Standing,
    pub group: Option<GroupName>,
    /// The suite of `scores`.
    pub suite: Option<String>,
    #[schema(value_type = Option<String>, format = DateTime)]
    pub profiled_at: Option<Time>,
    /// When the node's latest whole profile that met no other work was taken. An import does not count for a node that
    /// has a client.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<String>, format = DateTime)]
    pub tested_at: Option<Time>,
    /// Nodes with the same text are twins.
    pub hardware: Option<String>,
    /// The logical CPUs that work may use.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub usable_cores: Option<f64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub memory_bytes: Option<u64>,
    pub scores: BTreeMap<Metric, NodeScore>,
    /// The benchmarks whose latest run failed, each with the cause.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub failed: BTreeMap<Metric, String>,
    /// By key, without the prefix.
    // Nodes with the same labels share them, since they are most of what a node takes in memory.
    #[schema(value_type = BTreeMap<String, String>)]
    pub labels: Arc<Labels>,
    #[serde(default)]
    pub findings: Vec<Finding>,
    /// Why a check of the node's agent could not run, by the check's name.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub unchecked: BTreeMap<String, String>,
    /// The node's faults that an admin has accepted.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub accepted: Vec<String>,
    /// When the node last began a new baseline, and so was free to change groups.
    #[schema(value_type = Option<String>, format = DateTime)]
    pub normal_since: Option<Time>,
    /// When the present machine took over the name. Null if no other has had it.
    #[schema(value_type = Option<String>, format = DateTime)]
    pub replaced_at: Option<Time>,
    /// The machines that have lately reported under this name, where there is more than one.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub claimed_by: Vec<String>,
    /// The `node.kubernetes.io/instance-type` of the node's Kubernetes Node.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub instance_type: Option<String>,
    /// How many of the latest profiles in a row were taken while the node was busy.
    #[serde(default)]
    pub busy_runs: u32,
    /// Whether the node differs from others of its kind in too few runs to be sure, and so is profiled again soon.
    #[serde(default)]
    pub wants_repeat: bool,
    /// How the node's latest run falls well below its instance type, if it does.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub below_type: Option<String>,
}

impl Node {
    /// Whether the node's labels come from its instance type or its twins.
    pub fn is_provisional(&self) -> bool {
        self.labels.contains_key(crate::label::PROVISIONAL)
    }

    /// Whether the node's CPUs are clearly slower than its group's, whether or not that is confirmed.
    pub fn is_behind_its_group(&self) -> bool {
        let is_behind = |metric| self.scores.get(metric).is_some_and(|own| own.labelled.is_some());
        [Metric::CpuSingle, Metric::CpuMulti].iter().any(is_behind)
    }

    /// The node's kind of machine: its instance type, or else the hardware of its twins, or else its group.
    pub fn kind(&self) -> Option<&str> {
        let by_group = self.group.as_ref().map(GroupName::as_str);
        self.instance_type.as_deref().or(self.hardware.as_deref()).or(by_group)
    }

    /// A node of which nothing is known yet.
    pub fn new(name: NodeName) -> Self {
        Self {
            name,
            standing: Standing::Waiting,
            group: None,
            suite: None,
            profiled_at: None,
            tested_at: None,
            hardware: None,
            usable_cores: None,
            memory_bytes: None,
            scores: BTreeMap::new(),
            failed: BTreeMap::new(),
            labels: Arc::default(),
            findings: Vec::new(),
            accepted: Vec::new(),
            normal_since: None,
            replaced_at: None,
            claimed_by: Vec::new(),
            unchecked: BTreeMap::new(),
            instance_type: None,
            busy_runs: 0,
            wants_repeat: false,
            below_type: None,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Standing {
    Grouped,
    /// The node has no reliable scores of the fleet's suite. It keeps the labels that it had, or has provisional ones.
    Waiting,
    Retired,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct NodeScore {
    /// The latest score that counts.
    pub value: f64,
    pub unit: String,
    /// The baseline: what the node ordinarily scores, and is grouped by.
    pub normal: f64,
    /// The median of the twins' baselines, where there are at least three.
    pub twins: Option<f64>,
    /// The score that the node's labels give, while it is clearly slower than its group. Otherwise they give the
    /// group's score.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub labelled: Option<f64>,
    /// The smallest fall from the baseline that would be a finding, as a share of the speed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub smallest_slowdown: Option<f64>,
    /// When `value` was measured.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<String>, format = DateTime)]
    pub taken_at: Option<Time>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<Warning>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub devices: Vec<DeviceScore>,
}

impl NodeScore {
    /// How the warnings of a later, unreliable run begin. They cast no doubt on `value`.
    pub const SET_ASIDE: &str = "a later run is set aside: ";

    pub fn is_unreliable(&self) -> bool {
        self.warnings
            .iter()
            .any(|warning| warning.kind.spoils() && !warning.message.starts_with(Self::SET_ASIDE))
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct NodeDetail {
    #[serde(flatten)]
    pub node: Node,
    pub inventory: Option<Inventory>,
    /// Whether the node has had no reliable profile lately.
    #[serde(default)]
    pub unverified: bool,
    pub out_of_service: Option<OutOfService>,
    /// The node's latest burn-in.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub burn_in: Option<BurnIn>,
    /// The inventory in a few lines for people.
    #[serde(default)]
    pub hardware_summary: Vec<Fact>,
    /// The node's findings in words, as `/findings` gives them.
    #[serde(default)]
    pub diagnoses: Vec<Diagnosis>,
    /// Why the node has each label, in plain words.
    pub reasons: BTreeMap<String, String>,
    /// The latest changes, newest first.
    pub changes: Vec<LabelChange>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Fact {
    pub part: String,
    pub text: String,
}
