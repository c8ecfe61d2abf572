//! What the site asks to be checked.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Result, ensure};
use serde::Deserialize;

const MOST_LISTED: usize = 32;
const LONGEST_NAME: usize = 200;

/// The `[checks]` table.
#[derive(Clone, Deserialize)]
#[serde(default)]
pub(crate) struct Settings {
    #[serde(with = "humantime_serde")]
    pub(super) interval: Duration,
    /// Mount points that must be there, answer, be writable and have room.
    pub(super) file_systems: Vec<PathBuf>,
    /// Mount points that must be there, and answer.
    pub(super) read_only_file_systems: Vec<PathBuf>,
    pub(super) commands: BTreeMap<String, Vec<String>>,
    /// The timeout of each command.
    #[serde(with = "humantime_serde")]
    pub(super) timeout: Duration,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            interval: Duration::from_mins(1),
            file_systems: Vec::new(),
            read_only_file_systems: Vec::new(),
            commands: BTreeMap::new(),
            timeout: Duration::from_secs(10),
        }
    }
}

impl Settings {
    pub(super) fn validate(&self) -> Result<()> {
        let seconds = |time: Duration| time.as_secs_f64();
        ensure!(
            (1.0..=86_400.0).contains(&seconds(self.interval)),
            "checks.interval must be from 1s to 24h"
        );
        ensure!(
            (0.1..=60.0).contains(&seconds(self.timeout)),
            "checks.timeout must be from 100ms to 1m"
        );
        let paths = || self.file_systems.iter().chain(&self.read_only_file_systems);
        ensure!(
            paths().count().max(self.commands.len()) <= MOST_LISTED,
            "[checks] may have at most {MOST_LISTED} file systems, and as many commands"
        );
        for path in paths() {
            let is_valid = path.is_absolute() && path.as_os_str().len() <= LONGEST_NAME;
            ensure!(
                is_valid,
                "{path:?} in [checks] must be an absolute path of at most {LONGEST_NAME} bytes"
            );
        }
        for (name, words) in &self.commands {
            ensure!(
                name.len() <= LONGEST_NAME,
                "a name in checks.commands may have at most {LONGEST_NAME} bytes"
            );
            ensure!(
                !words.is_empty(),
                r#"checks.commands.{name} needs a command, such as ["/opt/site/check.sh"]"#
            );
        }
        Ok(())
    }
}
