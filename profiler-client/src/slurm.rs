//! Takes a snapshot of the local Slurm with one call each to `sinfo` and `squeue`, and no privileges.

mod backlog;
mod controls;
mod drain;
mod parse;
mod room;
mod site;
mod steer;
mod tally;

use std::collections::BTreeMap;
use std::process::{Command, Stdio};
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use profiler_core::slurm::Snapshot;
use profiler_core::text::{printable, shortened};
use serde::Deserialize;

use crate::child::Captured;
pub(crate) use backlog::Backlog;
pub(crate) use controls::Controls;
pub(crate) use site::SiteConfig;

// Delimited columns with no widths: `--json` changes shape between releases, and widths cut values.
const SINFO: [&str; 5] = [
    "-a",
    "-h",
    "-N",
    "-O",
    "NodeList: ,AllocMem: ,Memory: ,CPUsState: ,StateLong: ,Partition: ,Gres: ,GresUsed: ,NodeHost:",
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

/// Whether the collector changes something in Slurm.
#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(try_from = "serde_json::Value")]
enum Mode {
    Off,
    DryRun,
    On,
}

impl TryFrom<serde_json::Value> for Mode {
    type Error = String;

    fn try_from(value: serde_json::Value) -> Result<Self, String> {
        match value.as_str() {
            Some("off") => Ok(Self::Off),
            Some("dry-run") => Ok(Self::DryRun),
            Some("on") => Ok(Self::On),
            _ => Err(r#"expected "off", "dry-run" or "on", in quotes"#.into()),
        }
    }
}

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
    steer: Mode,
    drain: Mode,
    make_room: Mode,
    /// The share of Slurm's nodes that we may have drained at once.
    max_drained_share: f64,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            interval: 30.0,
            timeout: 20.0,
            unions: BTreeMap::new(),
            steer: Mode::Off,
            drain: Mode::Off,
            make_room: Mode::Off,
            max_drained_share: 0.1,
        }
    }
}

impl Settings {
    pub(crate) fn validate(&self) -> Result<()> {
        ensure!(
            (0.1..=60.0).contains(&self.interval),
            "slurm.interval must be from 0.1 to 60 seconds"
        );
        ensure!(
            (0.0..=1.0).contains(&self.max_drained_share),
            "slurm.max_drained_share must be from 0 to 1"
        );
        Ok(())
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
fn snapshot_or_error(settings: &Settings) -> Snapshot {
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
    let mut run = started
        .with_context(|| format!("cannot run {program}: is Slurm installed, and on the PATH?"))?;
    ensure!(
        run.ends_within(Duration::try_from_secs_f64(timeout_s).context("slurm.timeout")?),
        "{program} did not answer in {timeout_s} s: is slurmctld up?"
    );
    run.finish().with_context(|| format!("{program} failed"))
}
