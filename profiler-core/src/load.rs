//! What an agent reports about its node, and what the server answers.

mod validate;

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::Time;
pub use crate::bounds::Invalid;
use crate::burn_in::{BurnInOrder, BurnInReadiness};
use crate::identity::MachineIdentity;
use crate::name::NodeName;
use crate::network::Readiness;

/// The most samples, and the most actions, in one report.
pub const MAX_BATCH: usize = 500;
pub const MAX_USERS: usize = 50;

/// A node's load over the `seconds` that end at `taken_at`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Sample {
    #[schema(value_type = String, format = DateTime)]
    pub taken_at: Time,
    #[schema(example = 5.0)]
    pub seconds: f64,
    #[schema(example = 8.0)]
    pub usable_cores: f64,
    pub cores_used: f64,
    pub load_average: Option<f64>,
    pub memory_total_bytes: Option<u64>,
    pub memory_free_bytes: Option<u64>,
    /// The share of the time in which some task waited, for `cpu`, `memory` and `io`.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub pressure: BTreeMap<String, f64>,
    pub disk: Option<Traffic>,
    pub network: Option<Traffic>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub gpus: Vec<GpuUse>,
    /// The users who have a terminal.
    #[serde(default)]
    pub logged_in: Vec<String>,
    /// Busiest first.
    #[serde(default)]
    pub users: Vec<UserUse>,
    /// Whether the agent may not see or may not name other users' processes, so that `users` and `logged_in`
    /// lack them.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub users_hidden: bool,
    pub power: Option<Power>,
    /// The hottest reading of each kind of sensor.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub celsius: BTreeMap<String, f64>,
}

impl Sample {
    /// The reading of the node's hottest sensor.
    pub fn hottest_celsius(&self) -> Option<f64> {
        self.celsius.values().copied().reduce(f64::max)
    }
}

/// Bytes a second.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Traffic {
    pub read: u64,
    pub written: u64,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct GpuUse {
    pub utilisation: Option<f64>,
    pub memory_used_bytes: Option<u64>,
    /// The GPU's PCI address.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub id: Option<String>,
    /// The users who have a compute process on the GPU. A user whom the agent cannot see is `unknown`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub users: Vec<String>,
}

impl GpuUse {
    /// A GPU is busy from this utilisation, or from the memory use below. A desktop stays under both.
    const BUSY_UTILISATION: f64 = 0.1;
    const BUSY_MEMORY_BYTES: u64 = 2 << 30;

    pub fn is_busy(&self) -> bool {
        !self.users.is_empty()
            || self.utilisation >= Some(Self::BUSY_UTILISATION)
            || self.memory_used_bytes >= Some(Self::BUSY_MEMORY_BYTES)
    }

    /// A GPU whose use is unknown is neither busy nor free.
    pub fn is_free(&self) -> bool {
        !self.is_busy() && (self.utilisation.is_some() || self.memory_used_bytes.is_some())
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct UserUse {
    pub name: String,
    /// 100 for each busy core.
    pub cpu_percent: f64,
    #[serde(default)]
    pub memory_bytes: u64,
    /// The busiest programs' names, never their arguments.
    #[serde(default)]
    pub programs: Vec<String>,
    /// Which of the groups that own nodes the user belongs to.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub groups: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Power {
    pub measured_watts: Option<f64>,
    /// The watts that are estimated from load, for what no meter covers.
    pub estimated_watts: Option<f64>,
    /// What the figures stand for, such as `CPU packages and memory (RAPL)`.
    pub covers: String,
}

impl Power {
    pub fn watts(&self) -> f64 {
        self.measured_watts.unwrap_or(0.0) + self.estimated_watts.unwrap_or(0.0)
    }
}

/// Something done about a guest's process, or that would be done.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Action {
    #[schema(value_type = String, format = DateTime)]
    pub time: Time,
    pub node: NodeName,
    pub user: String,
    pub pid: u32,
    pub program: String,
    pub cpu_percent: f64,
    /// False if the action was only reported.
    pub enforced: bool,
    pub outcome: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[schema(example = json!({"node": "example-node", "samples": [{"taken_at": "2026-01-31T12:00:00Z", "seconds": 5, "usable_cores": 8, "cores_used": 2}]}))]
pub struct LoadReport {
    pub node: NodeName,
    /// When the report was sent, by the node's clock. The server corrects the other times by how far off that is.
    #[schema(value_type = Option<String>, format = DateTime)]
    pub sent_at: Option<Time>,
    #[serde(default)]
    pub agent: AgentState,
    pub samples: Vec<Sample>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub actions: Vec<Action>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(default)]
pub struct AgentState {
    /// Seconds between reports.
    pub interval_s: f64,
    /// The Unix groups that own the node.
    pub owners: Vec<String>,
    /// A fingerprint of the hardware and the benchmarks' versions. Null if the agent takes no profiles.
    pub profile_basis: Option<String>,
    /// The machine's identity. A machine other than the one that was profiled is profiled at once.
    #[serde(flatten)]
    pub machine: MachineIdentity,
    /// The `digest` of the last report of the checks that the server took.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub checks_digest: Option<String>,
    /// Why the agent cannot start a profile now.
    pub obstacle: Option<String>,
    /// Whether a profile is running, which keeps the node's turn.
    pub profiling: bool,
    /// How long the site's own benchmarks may add to a profile.
    pub site_benchmarks_s: f64,
    /// Whether the node's disk benchmarks run on storage that other nodes may use too.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub shared_scratch: bool,
    /// Whether the node runs `slurmd`, and has not been without a job for a whole minute.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub is_between_jobs: bool,
    /// Whether a CPU, or a GPU, has been throttled for heat for minutes.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub cpu_overheats: bool,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub gpu_overheats: bool,
    /// Absent unless the agent's configuration allows network tests.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub network: Option<Readiness>,
    /// Absent if the agent takes no burn-ins.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub burn_in: Option<BurnInReadiness>,
}

impl Default for AgentState {
    fn default() -> Self {
        Self {
            interval_s: 5.0,
            owners: Vec::new(),
            profile_basis: None,
            machine: MachineIdentity::default(),
            checks_digest: None,
            obstacle: None,
            profiling: false,
            site_benchmarks_s: 0.0,
            shared_scratch: false,
            is_between_jobs: false,
            cpu_overheats: false,
            gpu_overheats: false,
            network: None,
            burn_in: None,
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(default)]
pub struct LoadReply {
    pub stored: usize,
    pub duplicates: usize,
    /// Why the node should be profiled.
    pub profile_due: Option<Due>,
    /// Whether it is this node's turn.
    pub profile_now: bool,
    /// Whether a network test waits for the node to ask for its turns.
    pub network_test: bool,
    /// Whether the server lacks the report that `checks_digest` names, so that it should be sent again.
    pub wants_checks: bool,
    /// Whether no new work comes to the node, so that a profile need not wait out an earlier pause.
    pub is_set_aside: bool,
    /// The burn-in that the agent should be running. Any other is to stop.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub burn_in: Option<BurnInOrder>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Due {
    First,
    Asked,
    Changed,
    Finding,
    Spoilt,
    Returning,
    Cordoned,
    /// Also any reason that a later release added.
    #[serde(other)]
    Routine,
}

impl Due {
    pub fn reason(self) -> &'static str {
        match self {
            Self::First => "it has never been profiled",
            Self::Asked => "an admin asked",
            Self::Changed => "its hardware or the benchmarks have changed",
            Self::Finding => "a finding needs checking",
            Self::Spoilt => "its latest scores are unreliable",
            Self::Returning => "it waits to return to service",
            Self::Cordoned => "it is cordoned, which is a chance to measure it",
            Self::Routine => "its last profile is old",
        }
    }
}
