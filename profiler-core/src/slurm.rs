//! A Slurm cluster at one moment.

pub mod weights;

use std::collections::{BTreeMap, HashSet};

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::Time;
use crate::bounds::{self, Invalid, check};
use crate::service::WantedTest;

pub const MAX_SNAPSHOT_BYTES: usize = 16 << 20;
const MAX_POOLS: usize = 500;
const MAX_STATES: usize = 64;
const MAX_NODES: usize = 200_000;
const MAX_USERS: usize = 20_000;
const MAX_ACCOUNTS_A_USER: usize = 256;
const MAX_PROBLEMS: usize = 100;

/// The name of the pool of all nodes and jobs.
pub const TOTAL: &str = "total";

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(default)]
pub struct Resources {
    pub cpus: u32,
    pub cpus_allocated: u32,
    /// Neither allocated nor open to new jobs.
    pub cpus_unavailable: u32,
    pub gpus: u32,
    pub gpus_allocated: u32,
    pub gpus_unavailable: u32,
}

impl Resources {
    pub fn cpus_available(&self) -> u32 {
        self.cpus.saturating_sub(self.cpus_unavailable)
    }

    pub fn gpus_available(&self) -> u32 {
        self.gpus.saturating_sub(self.gpus_unavailable)
    }

    pub fn add(&mut self, other: &Self) {
        self.cpus = self.cpus.saturating_add(other.cpus);
        self.cpus_allocated = self.cpus_allocated.saturating_add(other.cpus_allocated);
        self.cpus_unavailable = self.cpus_unavailable.saturating_add(other.cpus_unavailable);
        self.gpus = self.gpus.saturating_add(other.gpus);
        self.gpus_allocated = self.gpus_allocated.saturating_add(other.gpus_allocated);
        self.gpus_unavailable = self.gpus_unavailable.saturating_add(other.gpus_unavailable);
    }
}

/// A partition, a union of partitions, or the whole cluster. Each node and job counts once in it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(default)]
pub struct Pool {
    pub name: String,
    /// For a union, its partitions.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub members: Vec<String>,
    #[serde(flatten)]
    pub resources: Resources,
    /// Allocated over total less unavailable; null where nothing is available.
    pub cpu_utilisation: Option<f64>,
    pub gpu_utilisation: Option<f64>,
    /// Counts by state, in lower case.
    pub nodes: BTreeMap<String, u32>,
    pub jobs: BTreeMap<String, u32>,
}

impl Pool {
    /// The partitions whose nodes and jobs belong to the pool.
    pub fn partitions(&self) -> &[String] {
        if self.members.is_empty() { std::slice::from_ref(&self.name) } else { &self.members }
    }

    /// Whether a node or job in these partitions belongs to the pool.
    pub fn holds(&self, partitions: &[String]) -> bool {
        partitions.iter().any(|partition| self.partitions().contains(partition))
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(default)]
pub struct SlurmNode {
    pub name: String,
    /// The node's `NodeHostname`, where that is not its name and no other node has it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub host: Option<String>,
    pub state: String,
    pub partitions: Vec<String>,
    #[serde(flatten)]
    pub resources: Resources,
    /// The finding for which we have drained the node. Null if it is not drained, or not by us.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub drained_for: Option<String>,
    /// Whether Slurm has powered the node down to save energy, or is powering it down or up.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub powered_down: bool,
    /// Whether the node is in a maintenance reservation.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub in_maintenance: bool,
    /// Whether a reservation of ours empties the node for its test.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub reserved_for_test: bool,
}

impl SlurmNode {
    /// The names under which the node's agent may report.
    pub fn names(&self) -> impl Iterator<Item = &String> {
        std::iter::once(&self.name).chain(&self.host)
    }
}

/// What a collector needs to know to drain and resume nodes, and to empty them for their tests.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(default)]
pub struct FleetHealth {
    /// The degraded nodes, each with what is wrong.
    pub degraded: BTreeMap<String, String>,
    /// For each degraded node, the largest share of its speed or hardware that it lacks: 1 for a failed check or
    /// benchmark.
    pub shortfalls: BTreeMap<String, f64>,
    /// The nodes that an admin has taken out of service, each with the reason.
    pub maintenance: BTreeMap<String, String>,
    /// The nodes that must prove themselves or wait for an admin, and so stay drained if they are, each with the reason.
    pub held: BTreeMap<String, String>,
    /// The nodes that may take work, if they were asked for.
    pub healthy: Vec<String>,
    /// The nodes that want a profile and whose agents could take it, if they were asked for.
    pub tests: BTreeMap<String, WantedTest>,
}

/// A user's jobs, and what the running ones hold.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(default)]
pub struct SlurmUser {
    pub name: String,
    pub jobs: BTreeMap<String, u32>,
    pub cpus_allocated: u32,
    pub gpus_allocated: u32,
    /// The allocation by the account that the jobs are charged to.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub accounts: BTreeMap<String, Allocation>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(default)]
pub struct Allocation {
    pub cpus_allocated: u32,
    pub gpus_allocated: u32,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(default)]
#[schema(example = json!({"taken_at": "2026-01-31T12:00:00Z", "total": {"cpus": 64, "cpus_allocated": 48}, "partitions": [{"name": "example", "cpus": 64, "cpus_allocated": 48}]}))]
pub struct Snapshot {
    /// Null only if there has been no snapshot.
    #[schema(value_type = Option<String>, format = DateTime)]
    pub taken_at: Option<Time>,
    /// Why Slurm could not be read. A collector then sends only this and the time.
    pub error: Option<String>,
    /// Set by the server when these figures are not of the present.
    pub stale: bool,
    pub total: Pool,
    pub partitions: Vec<Pool>,
    pub unions: Vec<Pool>,
    pub nodes: Vec<SlurmNode>,
    /// The list is empty where the site keeps users' jobs private.
    pub users: Vec<SlurmUser>,
    /// Whether the site lets Slurm power idle nodes down.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub saves_power: bool,
    /// Whether the collector drains nodes, and whether it empties them for their tests.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub drains: bool,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub makes_room: bool,
    /// The CPUs that have been kept from jobs for tests since the snapshot before.
    pub cpus_idle_for_tests: u32,
    /// The degraded nodes that are not drained because `max_drained_share` is reached, by the server's names.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub spared: Vec<String>,
    /// The first of the lines that could not be understood, and are left out.
    pub problems: Vec<String>,
}

impl Snapshot {
    /// The partitions, the unions, and the total. Of two with one name, only the first counts.
    pub fn pools(&self) -> impl Iterator<Item = (&str, &Pool)> {
        let mut seen = HashSet::from([TOTAL]);
        let named =
            self.partitions.iter().chain(&self.unions).map(|pool| (pool.name.as_str(), pool));
        named.filter(move |(name, _)| seen.insert(name)).chain([(TOTAL, &self.total)])
    }

    pub fn validate(&self) -> Result<(), Invalid> {
        check(self.taken_at.is_some(), || "a snapshot needs taken_at".into())?;
        bounds::times(self.taken_at)?;
        bounds::length(
            "partitions and unions",
            self.partitions.len() + self.unions.len(),
            MAX_POOLS,
        )?;
        bounds::length("problems", self.problems.len(), MAX_PROBLEMS)?;
        bounds::messages("error or problems", self.error.iter().chain(&self.problems))?;
        let states = |counts: &BTreeMap<String, u32>| {
            bounds::length("a count by state", counts.len(), MAX_STATES)?;
            bounds::names("a count by state", counts.keys())
        };
        bounds::length("nodes", self.nodes.len(), MAX_NODES)?;
        for node in &self.nodes {
            bounds::names("nodes", [&node.name, &node.state].into_iter().chain(&node.host))?;
            bounds::messages("drained_for", &node.drained_for)?;
            bounds::name_list("a node's partitions", &node.partitions, MAX_POOLS)?;
        }
        bounds::name_list("spared", &self.spared, MAX_NODES)?;
        bounds::length("users", self.users.len(), MAX_USERS)?;
        for user in &self.users {
            bounds::names("users", [&user.name])?;
            states(&user.jobs)?;
            bounds::length("a user's accounts", user.accounts.len(), MAX_ACCOUNTS_A_USER)?;
            bounds::names("accounts", user.accounts.keys())?;
        }
        for pool in self.partitions.iter().chain(&self.unions).chain([&self.total]) {
            let name = if pool.name.is_empty() { TOTAL } else { &pool.name };
            bounds::names("a partition", [&pool.name])?;
            bounds::name_list("members", &pool.members, MAX_POOLS)?;
            let shares = pool.cpu_utilisation.into_iter().chain(pool.gpu_utilisation);
            bounds::numbers("utilisation", shares, 0.0..=1.0)?;
            [&pool.nodes, &pool.jobs].into_iter().try_for_each(states)?;
            let held = pool.resources;
            let fits = held.cpus_allocated <= held.cpus_available()
                && held.gpus_allocated <= held.gpus_available();
            check(fits, || format!("{name} has more allocated than is available"))?;
        }
        Ok(())
    }
}

/// Slurm shortens a large count to `4K` or `1.5K`.
pub fn count(text: &str) -> Option<u32> {
    text.parse()
        .ok()
        .or_else(|| Some((text.strip_suffix('K')?.parse::<f32>().ok()? * 1024.0) as u32))
}

/// The GPUs in a list such as `cpu=4,gres/gpu=2,gres/gpu:a100=2`, which names each device twice.
pub fn gpus_in_tres(list: &str) -> Option<u32> {
    let (mut untyped, mut typed) = (0, 0u32);
    for (name, number) in list.split(',').filter_map(|item| item.split_once('=')) {
        match name.strip_prefix("gres/gpu") {
            Some("") => untyped = count(number)?,
            Some(kind) if kind.starts_with(':') => typed = typed.checked_add(count(number)?)?,
            _ => {}
        }
    }
    Some(untyped.max(typed))
}
