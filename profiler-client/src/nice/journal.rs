//! The latest actions, in a file that `nice` writes and the agent reports.

use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::Result;
use profiler_core::Time;
use profiler_core::load::{Action, MAX_BATCH};
use profiler_core::name::NodeName;

use crate::state;

pub(crate) struct Journal {
    path: PathBuf,
    /// When the file had last changed, as of the last poll and of the last successful report.
    seen: Option<SystemTime>,
    reported: Option<SystemTime>,
    /// The time of the newest action, as of the same two moments.
    newest_read: Option<Time>,
    newest_reported: Option<Time>,
    is_refused: bool,
}

impl Journal {
    pub(crate) fn new(folder: &Path) -> Self {
        Self {
            path: folder.join("actions.json"),
            seen: None,
            reported: None,
            newest_read: None,
            newest_reported: None,
            is_refused: false,
        }
    }

    fn read(&self) -> Vec<Action> {
        fs::read(&self.path)
            .ok()
            .and_then(|json| serde_json::from_slice(&json).ok())
            .unwrap_or_default()
    }

    pub(super) fn record(&self, actions: &[Action]) -> Result<()> {
        if actions.is_empty() {
            return Ok(());
        }
        let all = [&self.read(), actions].concat();
        state::write(&self.path, &&all[all.len().saturating_sub(MAX_BATCH)..])
    }

    /// The actions that the server may lack. The server stores a repeat only once.
    pub(crate) fn unreported(&mut self, node: &NodeName) -> Vec<Action> {
        let changed_at = fs::File::open(&self.path).and_then(|file| file.metadata()?.modified());
        let is_refused =
            changed_at.as_ref().is_err_and(|error| error.kind() == ErrorKind::PermissionDenied);
        if !std::mem::replace(&mut self.is_refused, is_refused) && is_refused {
            log::warn!(
                "cannot report the actions in {}: run `nice` with the agent's group",
                self.path.display()
            );
        }
        self.seen = changed_at.ok();
        if self.seen == self.reported {
            return Vec::new();
        }
        let mut actions = self.read();
        let known = actions.iter().rposition(|action| Some(action.time) == self.newest_reported);
        self.newest_read = actions.last().map(|action| action.time);
        let new = actions.split_off(known.map_or(0, |last| last + 1));
        new.into_iter().map(|action| Action { node: node.clone(), ..action }).collect()
    }

    pub(crate) fn mark_reported(&mut self) {
        (self.reported, self.newest_reported) = (self.seen, self.newest_read);
    }
}
