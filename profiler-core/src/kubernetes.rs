//! The labeller's report of its own state.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::Time;
use crate::name::NodeName;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(default)]
pub struct LabellerReport {
    /// When the labels were last compared with a Kubernetes that answered.
    #[schema(value_type = Option<String>, format = DateTime)]
    pub checked_at: Option<Time>,
    /// How long ago `checked_at` was, by the server's clock.
    pub checked_ago_s: Option<i64>,
    /// A change to more than this share of the labelled Nodes waits for an admin.
    pub max_change_share: Option<f64>,
    pub dry_run: bool,
    /// Why Kubernetes cannot be read at present.
    pub unreachable: Option<String>,
    /// How many Nodes have the labels that they should.
    pub labelled: usize,
    /// How many Nodes differ. `pending` lists the first of them.
    pub pending_count: usize,
    pub pending: Vec<NodePatch>,
    /// All the differences, with those that are alike as one. It is in order of group.
    pub pending_by_group: Vec<SharedChange>,
    /// Set while a mass change waits for `profiler labels confirm`.
    pub halted: Option<Halt>,
    /// Whether labelling is paused because the labels were pruned.
    pub pruned: bool,
    /// Set while the labeller writes nothing until `profiler labels confirm`, for any reason.
    pub paused: Option<Pause>,
    /// Kubernetes Nodes that match no profiled node.
    pub unprofiled: Vec<String>,
    /// Profiled nodes that match no Kubernetes Node.
    pub unmatched: Vec<NodeName>,
    pub ambiguous: Vec<Ambiguity>,
    /// The Nodes that wait at the start-up gate for their first profile.
    pub gated: Vec<String>,
    /// The Nodes that the gate keeps out, each with the reason.
    pub held: BTreeMap<String, String>,
    /// The nodes that would be tainted or kept out, were it not for the cap, each with the reason.
    #[schema(value_type = BTreeMap<String, String>)]
    pub spared: BTreeMap<NodeName, String>,
    /// The last error for each Node that could not be changed.
    pub errors: BTreeMap<String, String>,
    /// What steering does, or would do if it were on. Null until some Node has a group.
    pub steering: Option<Steering>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Steering {
    /// Whether the Nodes get steering's taints.
    pub is_on: bool,
    /// Why the Nodes get no taints, or would get none, although `labels.steer` is true.
    pub obstacle: Option<String>,
    /// The steps, in the order in which Pods fill them.
    pub steps: Vec<SteeringStep>,
    /// What steering would gain at some loads, if Pods kept to that order.
    pub forecast: Vec<Forecast>,
}

/// The Nodes that have the same number of taints.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct SteeringStep {
    pub taints: u8,
    pub nodes: usize,
    /// The mean speed of the Nodes' CPUs, over that of the whole cluster's.
    pub speed: Option<f64>,
    /// The Nodes' groups, or `(degraded)`, `(out of service)`, `(suspect)`, `(behind their group)` or `(not profiled)`.
    pub kinds: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Forecast {
    /// The share of the CPUs that Pods request.
    pub load: f64,
    /// How much faster the Pods' CPUs are than with blind placement, as a fraction.
    pub gain: f64,
}

impl LabellerReport {
    /// Whether the report's counts and lists are of the present. They are unknown while Kubernetes cannot be read.
    pub fn has_counts(&self) -> bool {
        self.checked_at.is_some() && self.unreachable.is_none()
    }

    /// Whether the labeller has stopped by itself, and waits for an admin.
    pub fn needs_an_admin(&self) -> bool {
        self.halted.is_some()
            || self.paused.as_ref().is_some_and(|pause| pause.cause != PauseCause::Pruned)
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Pause {
    pub cause: PauseCause,
    /// What has happened, and what to do.
    pub message: String,
    /// Identifies this pause in this mode, for `profiler labels confirm`.
    pub plan: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum PauseCause {
    /// An admin has removed the labels.
    Pruned,
    /// Something else keeps changing the labels back.
    Contested,
    /// The database belongs to another cluster.
    OtherCluster,
}

/// The difference between what a Kubernetes Node has and what it should have.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize, ToSchema)]
#[serde(default)]
pub struct NodePatch {
    pub node: String,
    /// New values by whole key; null removes the label.
    pub labels: BTreeMap<String, Option<String>>,
    /// Whether to add or remove the taint of degraded nodes; null leaves it.
    pub taint: Option<bool>,
    /// Whether to add or remove the taint of Nodes in maintenance; absent leaves it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub maintenance: Option<bool>,
    /// What becomes of the start-up taint; absent leaves it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub gate: Option<Gate>,
    /// How many of steering's taints the Node is to have; absent leaves them.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub steer: Option<u8>,
}

/// A change that is the same for some Nodes of one group.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(default)]
pub struct SharedChange {
    /// The group label that the Nodes have now, or else are to get.
    pub group: Option<String>,
    pub count: usize,
    /// A host list.
    pub nodes: String,
    /// The patch for each of the Nodes, without its name.
    pub patch: NodePatch,
    /// The present values of the labels that the patch changes or removes.
    pub was: BTreeMap<String, String>,
}

/// Where a Node stands with the start-up gate.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Gate {
    /// The Node has no start-up taint.
    #[default]
    Open,
    /// The Node waits for its first profile.
    Waiting,
    /// The Node has measured well below its instance type, and stays out.
    Held,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Halt {
    /// How many already labelled Nodes would change.
    pub changing: usize,
    pub labelled: usize,
    /// Identifies these changes in this mode, for `profiler labels confirm`.
    #[serde(default)]
    pub plan: String,
}

/// A Kubernetes Node that cannot be paired with exactly one profiled node.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Ambiguity {
    pub node: String,
    pub candidates: Vec<NodeName>,
}
