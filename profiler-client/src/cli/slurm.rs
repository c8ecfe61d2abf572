//! `profiler-client slurm`, and the agent's loop that sends snapshots.

use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use profiler_remote::{Connection, Remote};

use crate::config::Config;
use crate::slurm::{self, Backlog, Controls, Settings, SiteConfig};

/// How often the server is asked whether a node should go out of service, or may return.
const HEALTH_POLL_INTERVAL: Duration = Duration::from_secs(2);

pub(super) fn run(config: &Config, json: bool) -> Result<()> {
    let snapshot = slurm::snapshot(&config.slurm)?;
    snapshot.problems.iter().for_each(|problem| eprintln!("warning: {problem}"));
    super::print(json, &snapshot, super::report::slurm_table)
}

/// Sends a snapshot at each interval, on a separate thread, so that a slow Slurm holds up nothing.
pub(super) fn collect_in_background(
    config: &Config,
    connection: &Connection,
    state_dir: &Path,
) -> Result<()> {
    let own_token = |file| Connection { token: None, token_file: Some(file), ..connection.clone() };
    let remote =
        config.collector_token_file.clone().map_or_else(|| connection.clone(), own_token).open()?;
    let settings = config.slurm.clone();
    settings.validate()?;
    crate::state::create_folder(state_dir).ok();
    let (state_dir, shares_names) = (state_dir.to_owned(), config.agent.share_names);
    let backlog =
        Backlog { folder: state_dir.join("snapshots"), most_bytes: config.agent.spool_mib << 20 };
    std::thread::spawn(move || collect(&remote, &settings, &state_dir, &backlog, shares_names));
    Ok(())
}

fn collect(
    remote: &Remote,
    settings: &Settings,
    state_dir: &Path,
    backlog: &Backlog,
    shares_names: bool,
) -> ! {
    let mut last_good = None::<Instant>;
    let (mut last_trouble, mut site) = (None, SiteConfig::new(settings));
    let mut controls = Controls::new(remote, settings, state_dir);
    loop {
        let interval = Duration::from_secs_f64(settings.interval);
        let next = Instant::now() + interval;
        let (mut snapshot, undone) = controls.round();
        snapshot.saves_power = site.refresh(interval).saves_power();
        if !shares_names && site.reason_for_privacy().is_some() {
            snapshot.users.clear();
            // A line of `squeue` names a user and an account.
            snapshot.problems.retain(|problem| !problem.starts_with("squeue"));
        }
        let covers = last_good.map(|time| time.elapsed()).filter(|_| snapshot.error.is_none());
        last_good = snapshot.error.is_none().then(Instant::now);
        let unsent = match (remote.send_slurm(&snapshot), covers) {
            (Ok(_), _) => backlog.deliver(remote, next).context("earlier snapshots still wait"),
            (Err(error), Some(covers)) if !error.is_about_the_body() => {
                let kept = backlog.keep(&snapshot, covers).context("a snapshot is lost");
                kept.and(Err(error).context("snapshots wait for the server"))
            }
            (Err(error), _) => Err(error).context("a snapshot is unsent"),
        };
        let unsent = unsent.err().map(|error| format!("{error:#}"));
        let trouble =
            unsent.or(snapshot.error).or(undone).or_else(|| snapshot.problems.into_iter().next());
        if trouble != last_trouble {
            match &trouble {
                Some(trouble) => log::warn!("Slurm: {trouble}"),
                None => log::info!("Slurm: all is well again"),
            }
        }
        last_trouble = trouble;
        while let Some(left) = next.checked_duration_since(Instant::now()) {
            std::thread::sleep(left.min(HEALTH_POLL_INTERVAL));
            if controls.has_news() {
                break;
            }
        }
    }
}
