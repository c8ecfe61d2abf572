//! A node at this moment.

use std::collections::BTreeMap;
use std::num::NonZeroUsize;

use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use crate::Time;
use crate::label::Health;
use crate::load::{Due, GpuUse, Power, UserUse};
use crate::metric::Metric;
use crate::name::{GroupName, NodeName};
use crate::service::{OutOfService, OutState, WantedTest};

/// The load of a node that is offline is unknown, and so null.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct NodeStatus {
    pub name: NodeName,
    pub group: Option<GroupName>,
    pub health: Option<Health>,
    /// When the oldest of the node's present reliable scores was measured.
    #[schema(value_type = Option<String>, format = DateTime)]
    pub measured_at: Option<Time>,
    /// Whether `measured_at` is over twice `profiles.every` ago, or the node has no reliable score, so that its health
    /// is not known.
    pub unverified: bool,
    pub state: State,
    /// When the node last reported its load, by the server's clock; null if it never has.
    #[schema(value_type = Option<String>, format = DateTime)]
    pub seen_at: Option<Time>,
    pub silent_for_s: Option<f64>,
    /// From 0 to 100.
    pub cpu_percent: Option<f64>,
    pub usable_cores: Option<f64>,
    pub free_cores: Option<u32>,
    pub memory_total_bytes: Option<u64>,
    pub memory_free_bytes: Option<u64>,
    pub users: Vec<UserUse>,
    pub logged_in: Vec<String>,
    /// Whether the node's agent may not see or may not name other users' processes, so that they are unknown.
    #[serde(default)]
    pub users_hidden: bool,
    pub gpus: Vec<GpuUse>,
    /// How many of the GPUs nobody uses.
    pub free_gpus: usize,
    pub power: Option<Power>,
    /// The temperature of the node's hottest sensor.
    pub celsius: Option<f64>,
    pub owners: Vec<String>,
    /// The node's latest scores, where it is grouped on them.
    pub scores: BTreeMap<Metric, f64>,
    /// The metrics in `scores` whose score is unreliable, such as one that was taken beside other work.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub unreliable: Vec<Metric>,
    pub overdue: Option<Overdue>,
    /// Whether more than one agent reports under this name, so that the figures are now one's and now another's.
    #[serde(default)]
    pub name_shared: bool,
    /// Whether Slurm has the node as drained or draining, whoever did that, or in a maintenance reservation.
    #[serde(default)]
    pub drained: bool,
    /// Whether the node's Kubernetes Node is cordoned, or is being removed.
    #[serde(default)]
    pub cordoned: bool,
    /// Whether a reservation of ours empties the node for its test.
    #[serde(default)]
    pub reserved_for_test: bool,
    pub out_of_service: Option<OutOfService>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub wanted_test: Option<WantedTest>,
}

impl NodeStatus {
    pub fn is_out(&self, state: OutState) -> bool {
        self.out_of_service.as_ref().is_some_and(|out| out.state == state)
    }

    /// A node that has never had an agent has not gone offline.
    pub fn has_gone_offline(&self) -> bool {
        self.state == State::Offline && self.seen_at.is_some()
    }

    pub fn core_speed(&self) -> Option<f64> {
        self.scores.get(&Metric::CpuSingle).copied()
    }

    /// Whether this user has processes or a terminal on the node.
    pub fn has_user(&self, name: &str) -> bool {
        let on_gpus = self.gpus.iter().flat_map(|gpu| &gpu.users);
        let working = self.users.iter().map(|user| &user.name);
        working
            .chain(on_gpus)
            .chain(&self.logged_in)
            .any(|user| user.eq_ignore_ascii_case(name.trim()))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum State {
    /// Less than half a core is in use, and no GPU.
    Idle,
    Busy,
    /// The node has missed three reports.
    Offline,
    /// The node is silent because Slurm has powered it down to save energy.
    PoweredDown,
    /// The node is silent while it is in maintenance, or while someone else has closed it to work.
    PlannedOutage,
    /// Only a search by name, or a filter for this state, finds such a node.
    Retired,
}

impl State {
    pub const fn is_reporting(self) -> bool {
        matches!(self, Self::Idle | Self::Busy)
    }

    pub const fn as_str(self) -> &'static str {
        match self {
            Self::Idle => "idle",
            Self::Busy => "busy",
            Self::Offline => "offline",
            Self::PoweredDown => "powered_down",
            Self::PlannedOutage => "planned_outage",
            Self::Retired => "retired",
        }
    }
}

/// Which nodes a list of the status shows, and in what order.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct StatusFilter {
    /// Any part of a node's name, or a host list. It finds retired nodes too, which come last.
    pub search: Option<String>,
    #[param(value_type = Option<String>)]
    pub group: Option<GroupName>,
    /// Only the nodes on which this user has processes or a terminal.
    pub user: Option<String>,
    #[param(inline)]
    pub state: Option<Condition>,
    /// Text sorts in rising order, and numbers in falling order. By default, `name`.
    #[param(inline)]
    pub sort: Option<Order>,
    #[serde(default)]
    pub reverse: bool,
}

impl StatusFilter {
    pub fn wants_retired(&self) -> bool {
        let is_search = self.search.as_ref().is_some_and(|text| !crate::hosts::means_all(text));
        self.state.map_or(is_search, |state| state == Condition::Retired)
    }
}

/// A node's state, or something else that may hold of it.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, ToSchema, clap::ValueEnum)]
#[serde(rename_all = "snake_case")]
#[value(rename_all = "snake_case")]
pub enum Condition {
    Idle,
    Busy,
    Offline,
    NoAgent,
    PoweredDown,
    PlannedOutage,
    Degraded,
    Unverified,
    Drained,
    Maintenance,
    AwaitingTest,
    KeptOut,
    Retired,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Order {
    Name,
    Group,
    State,
    Health,
    Speed,
    Cpu,
    FreeCores,
    FreeMemory,
    Gpus,
}

/// Why a node wants a profile, and why it has not had it yet.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Overdue {
    pub due: Due,
    pub obstacle: String,
}

/// What a job needs.
#[derive(Debug, Serialize, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct PickQuery {
    /// Free cores that the job needs on each node; by default 1.
    pub cores: Option<u32>,
    /// Free memory that the job needs on each node.
    #[param(example = "1G")]
    pub memory: Option<String>,
    pub gpus: Option<usize>,
    /// The metric that limits the job. By default, the speed of its cores or of its GPUs.
    #[serde(rename = "for")]
    pub metric: Option<String>,
    /// How many nodes; by default 1.
    #[param(value_type = Option<usize>, minimum = 1)]
    pub count: Option<NonZeroUsize>,
    /// The user's Unix groups, with commas between. Nodes that they own are preferred.
    pub groups: Option<String>,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Picked {
    /// Best first. It is empty if too few fit.
    pub nodes: Vec<Candidate>,
    /// If too few fit, those that do and those that nearly do.
    pub closest: Vec<Candidate>,
    /// How many nodes fit.
    pub fitting: usize,
    /// How many nodes were passed over because they are in maintenance, or because their scheduler gives them no work.
    pub drained: usize,
    /// The names under which more than one agent reports, so that their load is unsure.
    pub shared_names: Vec<NodeName>,
}

/// A node that could run a job.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Candidate {
    pub name: NodeName,
    pub group: Option<GroupName>,
    pub free_cores: u32,
    pub memory_free_bytes: Option<u64>,
    pub free_gpus: usize,
    /// What the job can expect there, in the metric's unit; by default, for each core.
    pub expected: Option<f64>,
    /// Whether `expected` rests on a score that is unreliable.
    #[serde(default)]
    pub unreliable: bool,
    pub reason: String,
}
