//! The record of what was changed, written before each change so that it can always be undone.

use std::fs::{self, File};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use super::target::{Change, PriorityTarget, ProcessSnapshot};
use crate::process::{Process, Processes};
use crate::root::Dir;
use crate::state;

#[derive(Default, Serialize, Deserialize)]
struct Record {
    /// The boot that the log belongs to. PIDs and start times mean nothing after a reboot.
    boot_id: Option<String>,
    changes: Vec<Change>,
}

pub(crate) struct UndoLog {
    path: PathBuf,
    record: Record,
    _lock: Option<File>,
}

impl UndoLog {
    pub(crate) fn open(root: &Dir, folder: &Path, to_change: bool) -> Result<Self> {
        let _lock = to_change.then(|| state::lock(folder, "`nice --enforce`")).transpose()?;
        let path = folder.join("changes.json");
        let read = || -> Result<Record> { Ok(serde_json::from_slice(&fs::read(&path)?)?) };
        let stored = path
            .exists()
            .then(read)
            .transpose()
            .with_context(|| format!("cannot read {}", path.display()))?;
        let boot_id = root.text("proc/sys/kernel/random/boot_id");
        let record = stored
            .filter(|record| record.boot_id == boot_id)
            .unwrap_or(Record { boot_id, changes: Vec::new() });
        Ok(Self { path, record, _lock })
    }

    pub(super) fn has(&self, process: &Process) -> bool {
        self.threads_of(process.pid, process.start).next().is_some()
    }

    fn threads_of(&self, of_pid: u32, of_start: u64) -> impl Iterator<Item = &Change> {
        let is_its = move |change: &&Change| matches!(change.target, PriorityTarget::Thread { pid, start, .. } if (pid, start) == (of_pid, of_start));
        self.record.changes.iter().filter(is_its)
    }

    pub(super) fn apply(&mut self, snapshot: &ProcessSnapshot, changes: Vec<Change>) -> Result<()> {
        let new = changes
            .iter()
            .filter(|change| self.record.changes.iter().all(|known| known.target != change.target));
        self.record.changes.extend(new.cloned().collect::<Vec<_>>());
        state::write(&self.path, &self.record)?;
        changes
            .iter()
            .try_for_each(|change| snapshot.write(&change.target, change.to))
            .context("it takes root")
    }

    /// Forgets what has gone, and restores a login or cgroup that someone else has joined.
    pub(super) fn review(&mut self, snapshot: &ProcessSnapshot) -> Result<Vec<String>> {
        let (mut news, before) = (Vec::new(), self.record.changes.len());
        self.record.changes.retain(|change| {
            if snapshot.read(&change.target).is_none() {
                return false;
            }
            let is_shared = !matches!(change.target, PriorityTarget::Thread { .. });
            let Some(other) =
                is_shared.then(|| snapshot.bystander(&change.target, change.uid)).flatten()
            else {
                return true;
            };
            news.push(format!(
                "restoring {} of UID {}, which {} of UID {} has joined",
                change.target, change.uid, other.program, other.uid
            ));
            restore(snapshot, change).is_err()
        });
        if self.record.changes.len() != before {
            state::write(&self.path, &self.record)?;
        }
        Ok(news)
    }

    /// Restores everything, and says how many things were still as we had left them.
    pub(crate) fn undo(mut self, root: &Dir) -> Result<usize> {
        let mut processes = Processes::default();
        processes.refresh(root);
        let snapshot = ProcessSnapshot::new(root, &processes);
        // A thread or a child that was born after the change inherited it.
        let mut heirs = Vec::new();
        for process in processes.iter() {
            let mut lineage = std::iter::once(process).chain(processes.ancestors(process));
            let first = lineage.find_map(|older| self.threads_of(older.pid, older.start).next());
            let Some(first) = first else { continue };
            let tids = root.at(&format!("proc/{}/task", process.pid)).numbered("");
            let is_younger = |tid: &u32| {
                Process::read(&root.at(&format!("proc/{}/task/{tid}", process.pid)))
                    .is_some_and(|thread| thread.start >= first.since)
            };
            heirs.extend(tids.into_iter().filter(is_younger).map(|tid| Change {
                target: PriorityTarget::Thread { pid: process.pid, start: process.start, tid },
                ..first.clone()
            }));
        }
        let (mut restored, mut failure) = (0, None);
        self.record.changes.extend(heirs);
        self.record.changes.retain(|change| {
            let outcome = restore(&snapshot, change).map(|done| restored += usize::from(done));
            outcome.map_err(|error| failure = Some(error)).is_err()
        });
        state::write(&self.path, &self.record)?;
        failure.map_or(Ok(restored), Err).context("cannot restore everything: it takes root")
    }
}

/// Restores one value, unless someone else has set it since.
fn restore(snapshot: &ProcessSnapshot, change: &Change) -> std::io::Result<bool> {
    let is_ours = snapshot.read(&change.target) == Some(change.to);
    if is_ours { snapshot.write(&change.target, change.from).map(|()| true) } else { Ok(false) }
}
