//! The demonstration's history. It goes through the server's own code in order of time, so that every page tells one story.

use anyhow::Result;
use chrono::TimeDelta;
use profiler_analysis::hardware::PriceList;
use profiler_analysis::usage::SlurmMembership;
use profiler_analysis::usage::steps::Rollups;
use profiler_core::Time;
use profiler_core::finding::Finding;

use super::cluster::{self, Fault, Machine, REPAIRED_DAYS_AGO};
use crate::app::Shared;
use crate::command::{Command, FleetCommand};
use crate::leader::pass_at;
use crate::store::{Slice, Source};

const PAST_PROFILES: i64 = 16;
const DAYS_BETWEEN_PROFILES: i64 = 3;
const PAST_HOURS: i64 = 8 * 24;
/// As an agent does, a node with a suspicion runs again after this time.
const REPEAT_AFTER: TimeDelta = TimeDelta::minutes(15);
const MOST_REPEATS: i32 = 4;
/// How long before the start the offline machine sent its last report.
const SILENT_FOR: TimeDelta = TimeDelta::minutes(15);

pub(super) async fn play(app: &Shared, machines: &[Machine]) -> Result<()> {
    let now = app.started_at;
    for days in (0..PAST_PROFILES).rev().map(|round| DAYS_BETWEEN_PROFILES * round) {
        let time = now - TimeDelta::days(days) - TimeDelta::hours(2);
        for machine in machines
            .iter()
            .filter(|machine| machine.fault == Fault::Repaired && days == REPAIRED_DAYS_AGO)
        {
            let node = || machine.name.clone();
            let reason = "a memory module is reseated".into();
            command(
                app,
                FleetCommand::Maintenance { node: node(), reason, until: None },
                time - TimeDelta::days(2),
            )
            .await?;
            command(
                app,
                FleetCommand::Return { node: node(), skips_test: false },
                time - REPEAT_AFTER,
            )
            .await?;
        }
        profile_all(app, machines, time).await?;
    }
    app.store.put(&cluster::network_test(machines, now - TimeDelta::hours(2), now)?).await?;
    add_last_reports(app, machines, now - SILENT_FOR).await?;
    add_usage(app, machines, now).await
}

/// Stores the last report of each offline machine, and the Slurm snapshot that gives its use an account.
async fn add_last_reports(app: &Shared, machines: &[Machine], time: Time) -> Result<()> {
    app.store.add_slurm(&cluster::slurm(machines, time), time).await?;
    for machine in machines.iter().filter(|machine| machine.fault == Fault::Offline) {
        let report = machine.load_report(&machine.profile(time, app.started_at)?, time);
        let records = app.store.enrol([(&report.node, &report.agent)].into(), time).await?;
        app.store.add_reports(&[(report, time)], &records, time).await?;
    }
    Ok(())
}

async fn command(app: &Shared, command: FleetCommand, time: Time) -> Result<()> {
    app.store
        .add_command(FleetCommand::TASK, "admin", &command, app.started_at + TimeDelta::hours(1))
        .await?;
    pass_at(app, time).await
}

/// Profiles every machine, and then again those that the server has doubts about.
async fn profile_all(app: &Shared, machines: &[Machine], start: Time) -> Result<()> {
    let mut due = Vec::from_iter(machines);
    for time in (0..=MOST_REPEATS).map(|repeat| start + REPEAT_AFTER * repeat) {
        let profiles = due.iter().map(|machine| machine.profile(time, app.started_at));
        app.store
            .add_profiles(
                profiles.collect::<Result<_>>()?,
                Source::Report { sent_at: Some(time) },
                time,
            )
            .await?;
        pass_at(app, time).await?;
        let mut nodes = app.store.nodes(Slice::ALL, false).await?;
        nodes.retain(|node| node.wants_repeat || node.findings.iter().any(Finding::is_suspicion));
        due.retain(|machine| nodes.iter().any(|node| node.name == machine.name));
        if due.is_empty() {
            break;
        }
    }
    Ok(())
}

async fn add_usage(app: &Shared, machines: &[Machine], now: Time) -> Result<()> {
    let (mut nodes, mut rollups) =
        (app.store.live_records(|record| record).await?, Rollups::default());
    let prices = PriceList::new(&app.config.prices());
    nodes.iter_mut().for_each(|record| record.look_up_price(&prices));
    for time in (0..PAST_HOURS).map(|hours| now - TimeDelta::hours(hours)) {
        let slurm = cluster::slurm(machines, time);
        let membership = SlurmMembership::of(&slurm, nodes.iter().map(|record| &record.name));
        rollups.add(time, 3600.0, |totals, seconds| {
            totals.add_allocation(
                &slurm,
                nodes.iter().map(|node| (&node.name, node.summary.group.as_ref())),
                seconds,
            );
            for (record, machine) in nodes.iter().filter_map(|record| {
                Some((record, machines.iter().find(|machine| machine.name == record.name)?))
            }) {
                let sample = machine.sample(time, seconds);
                totals.add_sample(record, &machine.owners(), &sample, seconds);
                totals.add_slurm_load(&membership, record, &sample, seconds);
            }
        });
    }
    Ok(app.store.add_usage(rollups).await?)
}
