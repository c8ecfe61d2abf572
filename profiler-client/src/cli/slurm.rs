//! `profiler-client slurm`, and the agent's loop that sends snapshots.

use std::time::{Duration, Instant};

use anyhow::Result;
use profiler_remote::{Connection, Remote};

use crate::config::Config;
use crate::slurm::drain::{Drainer, Mode};
use crate::slurm::{self, Settings};

/// How often the server is asked whether a node has become degraded, or has recovered.
const HEALTH_POLL_INTERVAL: Duration = Duration::from_secs(3);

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
    settings.validate()?;
    std::thread::spawn(move || collect(&remote, &settings));
    Ok(())
}

fn collect(remote: &Remote, settings: &Settings) -> ! {
    let mut last_trouble = None;
    let mut drainer = (settings.drain != Mode::Off).then(|| Drainer::new(remote, settings));
    loop {
        let next = Instant::now() + Duration::from_secs_f64(settings.interval);
        let undone = drainer.as_mut().and_then(|drainer| drainer.act().err());
        let undone = undone.map(|error| format!("cannot drain or resume: {error:#}"));
        let mut snapshot = slurm::snapshot_or_error(settings);
        drainer.iter_mut().for_each(|drainer| drainer.mark(&mut snapshot));
        let unsent = remote
            .send_slurm(&snapshot)
            .err()
            .map(|error| format!("a snapshot is unsent: {error}"));
        let trouble =
            unsent.or(snapshot.error).or(undone).or_else(|| snapshot.problems.into_iter().next());
        if trouble != last_trouble {
            log!("Slurm: {}", trouble.as_deref().unwrap_or("all is well again"));
        }
        last_trouble = trouble;
        while let Some(left) = next.checked_duration_since(Instant::now()) {
            std::thread::sleep(left.min(HEALTH_POLL_INTERVAL));
            if drainer.as_mut().is_some_and(Drainer::has_news) {
                break;
            }
        }
    }
}
