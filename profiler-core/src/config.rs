//! What the three programs' configuration has in common.

use std::path::PathBuf;

use serde::de::DeserializeOwned;

/// The file in the server's data folder that holds the admin token that it made.
pub const ADMIN_TOKEN_FILE: &str = "admin-token";

/// Where a program looks for its configuration when the user has none.
pub const SYSTEM_DIR: &str = "/etc/cluster-profiler";

/// Reads TOML, and reports each key that `T` does not have.
///
/// Such a key is no error, since one file may serve programs of several releases.
pub fn parse<T: DeserializeOwned>(
    text: &str,
    mut unknown_key: impl FnMut(String),
) -> Result<T, toml::de::Error> {
    serde_ignored::deserialize(toml::Deserializer::parse(text)?, |key| unknown_key(key.to_string()))
}

/// Where a user's own data of the product goes.
#[derive(Clone, Copy)]
pub enum UserDir {
    Config,
    Data,
    State,
}

impl UserDir {
    /// The folder by the XDG convention, or `None` for a user with no home.
    pub fn path(self) -> Option<PathBuf> {
        let (variable, in_home) = match self {
            Self::Config => ("XDG_CONFIG_HOME", ".config"),
            Self::Data => ("XDG_DATA_HOME", ".local/share"),
            Self::State => ("XDG_STATE_HOME", ".local/state"),
        };
        let set = std::env::var_os(variable).map(PathBuf::from).filter(|dir| dir.is_absolute());
        Some(set.or_else(|| Some(std::env::home_dir()?.join(in_home)))?.join("cluster-profiler"))
    }
}
