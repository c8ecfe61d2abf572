//! How much of the cluster is used, and what it draws.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::Time;

/// What use is added up for.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, ToSchema,
)]
#[serde(rename_all = "snake_case")]
pub enum Scope {
    Cluster,
    Partition,
    Group,
    Owner,
    User,
    Node,
    Account,
}

impl Scope {
    pub const ALL: [Self; 7] = [
        Self::Cluster,
        Self::Partition,
        Self::Group,
        Self::Owner,
        Self::User,
        Self::Node,
        Self::Account,
    ];

    pub const fn as_str(self) -> &'static str {
        match self {
            Self::Cluster => "cluster",
            Self::Partition => "partition",
            Self::Group => "group",
            Self::Owner => "owner",
            Self::User => "user",
            Self::Node => "node",
            Self::Account => "account",
        }
    }
}

/// Means over the time that reports cover, or for an allocation Slurm's snapshots. What is unknown, or has nothing to be a share of, is null.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(default)]
pub struct Use {
    pub name: String,
    /// The usable cores of the nodes that report; for an owner, of the nodes that it owns.
    pub cores: Option<f64>,
    pub cores_used: Option<f64>,
    /// Really used, as a share of `cores`.
    pub utilisation: Option<f64>,
    /// The share that is really used, with each node counted by its `cpu_multi`.
    pub weighted_utilisation: Option<f64>,
    pub gpu_utilisation: Option<f64>,
    pub memory_used_bytes: Option<f64>,
    /// What Slurm has allocated, and its share of what is available.
    pub cpus_allocated: Option<f64>,
    pub cpu_allocation: Option<f64>,
    pub gpus_allocated: Option<f64>,
    pub gpu_allocation: Option<f64>,
    pub watts: Option<f64>,
    /// Null for a single moment.
    pub kwh: Option<f64>,
    /// The share of the energy that a meter gave. The rest is estimated from load.
    pub measured_share: Option<f64>,
    /// For one node at present, what its power figure stands for.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub power_covers: Option<String>,
    /// The CPU benchmark's operations a second that the load amounts to, for each watt.
    pub work_per_watt: Option<f64>,
    /// The mean of the nodes' hottest sensors.
    pub celsius: Option<f64>,
    /// What was really used over the period. These four are null for a single moment.
    pub core_hours: Option<f64>,
    pub gpu_hours: Option<f64>,
    /// `core_hours`, with each counted by its CPU's speed over the mean speed of the cluster's CPUs in the period.
    pub weighted_core_hours: Option<f64>,
    /// By the server's `[prices]` at the time. A user pays for the share of each node's cores that the user used.
    pub cost: Option<f64>,
    /// What Slurm had allocated over the period.
    pub core_hours_allocated: Option<f64>,
    pub gpu_hours_allocated: Option<f64>,
    /// For the total: what was kept from jobs while nodes were emptied and tested. Null if nothing was.
    pub core_hours_for_tests: Option<f64>,
    /// The share of the period for which any of the row's nodes reported use and power.
    pub coverage: Option<f64>,
    /// The share of the period for which Slurm's allocation is known.
    pub slurm_coverage: Option<f64>,
}

/// How well work was placed. Each speed is `cpu_multi` for one usable CPU, as a mean over the CPU time that was used.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Placement {
    /// The speed of the CPUs that work ran on.
    pub speed: f64,
    /// The speed if the work had been spread evenly over all the CPUs.
    pub blind_speed: f64,
    /// The speed if the work had filled the fastest CPUs first.
    pub best_speed: f64,
    /// How far `speed` and `best_speed` are above `blind_speed`, as fractions.
    pub gain: f64,
    pub possible_gain: f64,
    /// The result in a sentence.
    pub verdict: String,
}

/// What a group of owners has, and what its members take.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Share {
    pub name: String,
    pub cores_owned: f64,
    pub cores_used: f64,
    /// The group's share of the cluster's cores.
    pub share_owned: Option<f64>,
    /// The group's share of all the cores in use.
    pub share_used: Option<f64>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(default)]
pub struct Utilisation {
    /// The start of the period; null for the present moment.
    #[schema(value_type = Option<String>, format = DateTime)]
    pub since: Option<Time>,
    /// The period's end, which is not part of it.
    #[schema(value_type = Option<String>, format = DateTime)]
    pub until: Option<Time>,
    pub total: Use,
    /// Null unless work has run on nodes whose speed is known.
    pub placement: Option<Placement>,
    pub partitions: Vec<Use>,
    pub groups: Vec<Use>,
    pub owners: Vec<Share>,
    /// Busiest first.
    pub users: Vec<Use>,
    /// Slurm's accounts, busiest first.
    pub accounts: Vec<Use>,
    /// Only on request.
    pub nodes: Vec<Use>,
    /// What the figures leave out, such as a Slurm that has stopped answering.
    pub notes: Vec<String>,
}

impl Utilisation {
    /// The names of the rows that hold what belongs to no other row of their table.
    pub const NO_PARTITION: &str = "(no partition)";
    pub const NO_GROUP: &str = "(no group)";
    pub const NO_USER: &str = "(no user)";
    pub const NO_ACCOUNT: &str = "(no account)";
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Point {
    #[schema(value_type = String, format = DateTime)]
    pub start: Time,
    #[serde(flatten)]
    pub usage: Use,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Series {
    pub step_s: u32,
    /// Oldest first. A step with no reports is left out.
    pub points: Vec<Point>,
}
