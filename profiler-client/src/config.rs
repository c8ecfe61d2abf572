//! The client's configuration file, which may be the same on every node.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use profiler_core::config::UserDir;
use profiler_core::hosts;
use profiler_core::name::NodeName;
use serde::Deserialize;

pub(crate) const FILE: &str = "client.toml";

#[derive(Default, Deserialize)]
#[serde(default)]
pub(crate) struct Config {
    pub(crate) server: Option<String>,
    pub(crate) token: Option<String>,
    pub(crate) token_file: Option<PathBuf>,
    pub(crate) ca_file: Option<PathBuf>,
    pub(crate) node: Option<NodeName>,
    pub(crate) scratch: Option<PathBuf>,
    pub(crate) state_dir: Option<PathBuf>,
    /// The token for Slurm snapshots, which a node's own token may not send.
    pub(crate) collector_token_file: Option<PathBuf>,
    pub(crate) agent: Agent,
    pub(crate) benchmarks: crate::benchmark::SiteBenchmarks,
    pub(crate) gpu: crate::benchmark::GpuSettings,
    pub(crate) network: crate::network::Settings,
    pub(crate) checks: crate::checks::Settings,
    pub(crate) slurm: crate::slurm::Settings,
    /// What to estimate power from, by host range.
    pub(crate) power: BTreeMap<String, crate::load::Watts>,
    pub(crate) nice: crate::nice::Settings,
    /// The owning Unix groups, by host range.
    pub(crate) owners: BTreeMap<String, Groups>,
}

#[derive(Deserialize)]
#[serde(default)]
pub(crate) struct Agent {
    interval: f64,
    pub(crate) spool_mib: u64,
    /// The node is quiet while fewer cores than this are in use. By default that is half a core, or 4% of the cores if
    /// that is more.
    pub(crate) quiet_cores: Option<f64>,
    /// Whether to name users and programs even where the site hides them.
    pub(crate) share_names: bool,
}

impl Default for Agent {
    fn default() -> Self {
        Self { interval: 5.0, spool_mib: 64, quiet_cores: None, share_names: false }
    }
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "owners must be a group's name, or a list of names")]
pub(crate) enum Groups {
    One(String),
    Several(Vec<String>),
}

impl Groups {
    fn names(&self) -> &[String] {
        match self {
            Self::One(name) => std::slice::from_ref(name),
            Self::Several(names) => names,
        }
    }
}

impl Config {
    pub(crate) fn connection(&self) -> profiler_remote::Connection {
        profiler_remote::Connection {
            server: self.server.clone(),
            token: self.token.clone(),
            token_file: self.token_file.clone(),
            ca_file: self.ca_file.clone(),
        }
    }

    pub(crate) fn node(&self, flag: Option<NodeName>) -> Result<NodeName> {
        let host_name = || -> Result<NodeName> {
            Ok(sysinfo::System::host_name().unwrap_or_default().parse()?)
        };
        flag.or(self.node.clone())
            .map_or_else(host_name, Ok)
            .context("the host name will not do: give a name with --node")
    }

    pub(crate) fn interval(&self, flag: Option<f64>) -> Result<Duration> {
        let seconds = flag.unwrap_or(self.agent.interval);
        ensure!(
            (0.001..=3600.0).contains(&seconds),
            "the interval is {seconds}, but must be from 0.001 to 3600 seconds"
        );
        Ok(Duration::from_secs_f64(seconds))
    }

    pub(crate) fn owners_of(&self, node: &NodeName) -> Result<Vec<String>> {
        let mut owners = BTreeSet::new();
        for (range, groups) in &self.owners {
            if hosts::contains(range, node.as_str()).context("[owners]")? {
                owners.extend(groups.names().iter().cloned());
            }
        }
        Ok(owners.into_iter().collect())
    }

    /// Every group that owns some node of the cluster.
    pub(crate) fn owning_groups(&self) -> Vec<String> {
        self.owners
            .values()
            .flat_map(Groups::names)
            .cloned()
            .collect::<BTreeSet<_>>()
            .into_iter()
            .collect()
    }

    pub(crate) fn nice_dir(&self, state_dir: &Path) -> PathBuf {
        self.nice.state_dir.as_deref().unwrap_or(state_dir).join("nice")
    }

    pub(crate) fn state_dir(&self, flag: Option<PathBuf>) -> Result<PathBuf> {
        let usual = || {
            if nix::unistd::geteuid().is_root() {
                Some("/var/lib/cluster-profiler-client".into())
            } else {
                UserDir::State.path()
            }
        };
        flag.or(self.state_dir.clone())
            .or_else(usual)
            .context("this user has no home: give a folder with --state-dir")
    }
}
