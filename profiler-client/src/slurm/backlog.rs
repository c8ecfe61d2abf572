//! Snapshots that wait on disk for the server, so that an outage leaves no gap in what was allocated.

use std::fs;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use anyhow::Result;
use profiler_core::slurm::Snapshot;
use profiler_remote::Remote;

use crate::state;

pub(crate) struct Backlog {
    pub(crate) folder: PathBuf,
    pub(crate) most_bytes: u64,
}

impl Backlog {
    /// Stores a snapshot, which stands for the time since the one before. Beyond the size limit, the oldest are
    /// deleted.
    pub(crate) fn keep(&self, snapshot: &Snapshot, covers: Duration) -> Result<()> {
        let name = snapshot.taken_at.unwrap_or_default().format("%Y%m%dT%H%M%S%.3fZ.json");
        state::write(&self.folder.join(name.to_string()), &(covers.as_secs_f64(), snapshot))?;
        let mut bytes = 0;
        for path in state::files(&self.folder, "json").iter().rev() {
            bytes += path.metadata()?.len();
            if bytes > self.most_bytes {
                fs::remove_file(path)?;
            }
        }
        Ok(())
    }

    /// Sends the snapshots oldest first, until the deadline or a failure. A snapshot that the server will never take is
    /// set aside.
    pub(crate) fn deliver(&self, remote: &Remote, deadline: Instant) -> Result<()> {
        for path in state::files(&self.folder, "json") {
            let kept = serde_json::from_slice::<(f64, Snapshot)>(&fs::read(&path)?);
            match kept.map(|(seconds, snapshot)| remote.send_late_slurm(&snapshot, seconds)) {
                Ok(Ok(_)) => fs::remove_file(&path)?,
                Ok(Err(error)) if !error.is_about_the_body() => return Err(error.into()),
                _ => fs::rename(&path, self.folder.join("snapshot.refused"))?,
            }
            if Instant::now() > deadline {
                break;
            }
        }
        Ok(())
    }
}
