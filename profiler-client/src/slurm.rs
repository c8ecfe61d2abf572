//! Takes a snapshot of the local Slurm with one call each to `sinfo` and `squeue`, and no privileges.

mod parse;
mod tally;

use std::collections::BTreeMap;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use profiler_core::slurm::Snapshot;
use profiler_core::text::{printable, shortened};
use serde::Deserialize;

use crate::child::Captured;

// Delimited columns with no widths: `--json` changes shape between releases, and widths cut values.
const SINFO: [&str; 5] = [
    "-a",
    "-h",
    "-N",
    "-O",
    "NodeList: ,AllocMem: ,Memory: ,CPUsState: ,StateLong: ,Partition: ,Gres: ,GresUsed:",
];
const SQUEUE: [&str; 5] = [
    "-a",
    "-r",
    "-h",
    "-O",
    "JobID:|,Account:|,UserName:|,Partition:|,State:|,NumNodes:|,NumCPUs:|,tres-alloc:",
];

/// In characters, so that it fits the server's bound on a message.
const LONGEST_ERROR: usize = 1000;

/// The `[slurm]` table.
#[derive(Clone, Deserialize)]
#[serde(default)]
pub(crate) struct Settings {
    /// Seconds between snapshots.
    pub(crate) interval: f64,
    /// Seconds that each command may take.
    timeout: f64,
    /// Partitions by the name of their union. A name may end in `*`.
    unions: BTreeMap<String, Vec<String>>,
}

impl Default for Settings {
    fn default() -> Self {
        Self { interval: 30.0, timeout: 20.0, unions: BTreeMap::new() }
    }
}

pub(crate) fn snapshot(settings: &Settings) -> Result<Snapshot> {
    let (nodes, jobs) =
        (ask("sinfo", &SINFO, settings.timeout)?, ask("squeue", &SQUEUE, settings.timeout)?);
    let snapshot = tally::snapshot(&nodes, &jobs, &settings.unions);
    if let Some(problem) =
        snapshot.problems.first().filter(|_| snapshot.nodes.is_empty() && !nodes.trim().is_empty())
    {
        bail!(
            "nothing that sinfo printed can be understood; Slurm 20.11 or later is needed. {problem}"
        );
    }
    Ok(Snapshot { taken_at: Some(chrono::Utc::now()), ..snapshot })
}

/// A snapshot, or one that says only why there is none.
pub(crate) fn snapshot_or_error(settings: &Settings) -> Snapshot {
    let failure = |error| Snapshot {
        taken_at: Some(chrono::Utc::now()),
        error: Some(shortened(&printable(&format!("{error:#}")), LONGEST_ERROR)),
        ..Snapshot::default()
    };
    snapshot(settings).unwrap_or_else(failure)
}

fn ask(program: &str, arguments: &[&str], timeout_s: f64) -> Result<String> {
    let mut command = Command::new(program);
    // A user's own SINFO_ and SQUEUE_ variables would filter the answer, or change its format.
    for (name, _) in std::env::vars_os().filter(|(name, _)| {
        name.to_string_lossy().starts_with(&format!("{}_", program.to_uppercase()))
    }) {
        command.env_remove(name);
    }
    let started = Captured::start(command.args(arguments).stdin(Stdio::null()));
    let (mut run, since) = (
        started.with_context(|| {
            format!("cannot run {program}: is Slurm installed, and on the PATH?")
        })?,
        Instant::now(),
    );
    while run.is_running() {
        ensure!(
            since.elapsed().as_secs_f64() < timeout_s,
            "{program} did not answer in {timeout_s} s: is slurmctld up?"
        );
        std::thread::sleep(Duration::from_millis(10));
    }
    run.finish().with_context(|| format!("{program} failed"))
}
