//! `profiler-client slurm`, and the agent's loop that sends snapshots.

use std::time::{Duration, Instant};

use anyhow::{Result, bail};
use profiler_remote::{Connection, Remote};

use crate::config::Config;
use crate::slurm::{self, Settings};

pub(super) fn run(config: &Config, json: bool) -> Result<()> {
    let snapshot = slurm::snapshot(&config.slurm)?;
    snapshot.problems.iter().for_each(|problem| eprintln!("warning: {problem}"));
    super::print(json, &snapshot, super::report::slurm_table)
}

/// Sends a snapshot every so often, on a thread of its own, so that a slow Slurm holds up nothing.
pub(super) fn collect_in_background(config: &Config, connection: &Connection) -> Result<()> {
    let own_token = |file| Connection { token: None, token_file: Some(file), ..connection.clone() };
    let remote =
        config.collector_token_file.clone().map_or_else(|| connection.clone(), own_token).open()?;
    let settings = config.slurm.clone();
    if !(0.1..=60.0).contains(&settings.interval) {
        bail!("slurm.interval must be from 0.1 to 60 seconds");
    }
    std::thread::spawn(move || collect(&remote, &settings));
    Ok(())
}

fn collect(remote: &Remote, settings: &Settings) -> ! {
    let mut last_trouble = None;
    loop {
        let next = Instant::now() + Duration::from_secs_f64(settings.interval);
        let snapshot = slurm::snapshot_or_error(settings);
        let unsent = remote
            .send_slurm(&snapshot)
            .err()
            .map(|error| format!("a snapshot is unsent: {error}"));
        let trouble = unsent.or(snapshot.error).or_else(|| snapshot.problems.into_iter().next());
        if trouble != last_trouble {
            log!("Slurm: {}", trouble.as_deref().unwrap_or("all is well again"));
        }
        last_trouble = trouble;
        std::thread::sleep(next.saturating_duration_since(Instant::now()));
    }
}
