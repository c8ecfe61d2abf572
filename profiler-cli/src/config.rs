//! The configuration file, with which a user types no flags.

use std::path::PathBuf;

use profiler_analysis::Settings;
use profiler_remote::Connection;
use serde::Deserialize;

pub(crate) const FILE: &str = "profiler.toml";

#[derive(Default, Deserialize)]
#[serde(default)]
pub(crate) struct Config {
    server: Option<String>,
    token: Option<String>,
    token_file: Option<PathBuf>,
    ca_file: Option<PathBuf>,
    /// For `profiler group`. A server has its own.
    pub(crate) grouping: Settings,
    pub(crate) pick: crate::pick::Wish,
}

impl Config {
    pub(crate) fn connection(&self) -> Connection {
        let (server, token) = (self.server.clone(), self.token.clone());
        Connection {
            server,
            token,
            token_file: self.token_file.clone(),
            ca_file: self.ca_file.clone(),
        }
    }
}
