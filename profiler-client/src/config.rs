//! The client's configuration file, which may be the same on every node.

use std::path::PathBuf;

use anyhow::{Context, Result};
use profiler_core::config::UserDir;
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
        let host_name =
            || -> Result<NodeName> { Ok(nix::unistd::gethostname()?.to_string_lossy().parse()?) };
        flag.or(self.node.clone())
            .map_or_else(host_name, Ok)
            .context("the host name will not do: give a name with --node")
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
