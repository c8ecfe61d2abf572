//! Assesses the fleet whenever something has changed, and stores the result.

mod answers;
mod commands;
mod memory;

use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use chrono::Utc;
use profiler_analysis::{Summaries, assess};
use profiler_core::Time;
use profiler_core::name::NodeName;
use tokio::sync::watch;
use tokio::time::{sleep, timeout};

use crate::app::{App, Shared};
use crate::command::{Command, FleetCommand};
use crate::errors::causes;
use crate::kubernetes::{FoundNames, Published};
use crate::store::{Effect, Queued, RegroupProgress};
use memory::FleetMemory;

/// How often to look for what other replicas have stored.
const POLL_INTERVAL: Duration = Duration::from_secs(1);

/// After a pass the loop rests for this many times as long as the pass took, unless an admin's command comes.
/// The limit is for a pass that only seemed long, since the server was stopped or had to wait for a CPU.
const REST_FACTOR: u32 = 6;
const LONGEST_REST: Duration = Duration::from_secs(15);

/// The loop starts afresh from the database this often. Its first pass applies the rules that depend on how
/// long ago things happened, and replaces any stored assessment that cannot be read.
const RESTART_INTERVAL: Duration = Duration::from_hours(1);
const PROGRESS_INTERVAL: Duration = Duration::from_secs(10);

pub(super) async fn run(
    app: App,
    publish: watch::Sender<Published>,
    found_names: watch::Receiver<FoundNames>,
) {
    loop {
        if let Err(error) = keep_up(&app, &publish, &found_names).await {
            tracing::warn!("regrouping starts over: {}", causes(error.as_ref()));
            sleep(POLL_INTERVAL).await;
        }
    }
}

async fn keep_up(
    app: &Shared,
    publish: &watch::Sender<Published>,
    found_names: &watch::Receiver<FoundNames>,
) -> Result<()> {
    let started_at = Instant::now();
    let mut memory = FleetMemory::read(app).await?;
    let (mut rested_at, mut noted_at) = (None::<Instant>, None::<Instant>);
    while started_at.elapsed() < RESTART_INTERVAL {
        let caught_up_at = Some(Utc::now());
        let commands = app.store.commands(FleetCommand::TASK).await?;
        let mut is_resting = commands.is_empty() && rested_at > Some(Instant::now());
        if !is_resting {
            let (ids, changed) = app.store.node_changes().await?;
            let is_inheriting =
                !memory.assessment.has_inherited() && !found_names.borrow().is_empty();
            if is_inheriting {
                memory.assessment.inherit(found_names.borrow().clone());
            }
            if rested_at.is_none() || is_inheriting || !commands.is_empty() || !ids.is_empty() {
                let cost =
                    pass(app, &mut memory, (&ids, changed), &commands, publish, Utc::now).await?;
                rested_at = Some(Instant::now() + LONGEST_REST.min(cost * REST_FACTOR));
                is_resting = true;
            }
            if noted_at.is_none_or(|time| time.elapsed() > PROGRESS_INTERVAL) {
                app.store.put(&RegroupProgress { caught_up_at }).await?;
                noted_at = Some(Instant::now());
            }
        }
        let rest = rested_at.filter(|_| is_resting).map(|time| time - Instant::now());
        timeout(POLL_INTERVAL.min(rest.unwrap_or(POLL_INTERVAL)), app.changed.notified())
            .await
            .ok();
    }
    Ok(())
}

/// One pass as if the time were `now`, for the demonstration's past. The leader's own loop must not be running.
pub(crate) async fn pass_at(app: &Shared, now: Time) -> Result<()> {
    let (mut memory, commands) =
        (FleetMemory::read(app).await?, app.store.commands(FleetCommand::TASK).await?);
    let ((ids, changed), publish) = (app.store.node_changes().await?, watch::Sender::new(None));
    pass(app, &mut memory, (&ids, changed), &commands, &publish, || now).await.map(drop)
}

/// Processes the changes and the commands, and returns how long the work on the whole fleet took. Reading and storing
/// the changed nodes does not count, since no rest would save any of it.
async fn pass(
    app: &Shared,
    memory: &mut FleetMemory,
    (change_ids, mut changed): (&[i64], Vec<NodeName>),
    queued: &[Queued<FleetCommand>],
    publish: &watch::Sender<Published>,
    clock: impl Fn() -> Time,
) -> Result<Duration> {
    changed.extend(queued.iter().flat_map(|queued| queued.command.nodes()));
    memory.read_nodes(app, changed).await?;
    let (start, now) = (Instant::now(), clock());
    let applied = commands::apply(queued, &mut memory.histories, &mut memory.assessment);
    let (last, settings) = (std::mem::take(&mut memory.assessment), &app.config.grouping);
    let groups_before = last.groups.len();
    let pass = tokio::task::block_in_place(|| {
        assess(last, &memory.histories, settings, Summaries::Include, now)
    });
    let assessing = start.elapsed();

    let mut outcome = answers::finish(app, applied, &pass.assessment, now).await?;
    outcome.happenings = memory.happenings(app, &pass.health_changes).await?;
    let commanded = outcome.effects.iter().filter_map(Effect::node);
    let moved =
        Vec::from_iter(commanded.chain(outcome.happenings.iter().map(|(name, _)| name)).cloned());
    ensure!(
        app.store.save(&pass, memory.version, change_ids, outcome, now).await?,
        "another server has regrouped, or a command was withdrawn"
    );
    let (groups, label_changes) = (pass.assessment.groups.len(), pass.label_changes.len());
    memory.go_on_from(pass.assessment);
    memory.read_service(app, &moved).await?;
    if label_changes > 0 || groups != groups_before {
        tracing::info!(nodes = memory.histories.len(), groups, label_changes, "regrouped");
    }
    let start = Instant::now();
    if app.config.kubernetes.labels {
        publish.send_replace(Some(Arc::new(memory.for_labeller(app).await?)));
    }
    Ok(assessing + start.elapsed())
}
