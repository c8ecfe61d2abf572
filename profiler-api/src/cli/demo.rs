//! `profiler-api demo`: a server with a made-up cluster that goes on reporting.

mod cluster;

use std::time::Duration;

use anyhow::Result;
use chrono::TimeDelta;
use profiler_analysis::hardware::PriceList;
use profiler_analysis::usage::SlurmMembership;
use profiler_analysis::usage::steps::Rollups;
use profiler_core::load::{AgentState, LoadReport};

use super::serve::{self, Listening};
use crate::app::Shared;
use crate::config::Config;
use crate::store::Source;
use cluster::{Fault, Machine};

const INTERVAL: Duration = Duration::from_secs(3);
const PAST_PROFILES: i64 = 16;
const PAST_HOURS: i64 = 8 * 24;

pub(crate) fn run(listen: String) -> Result<()> {
    let folder = tempfile::tempdir()?;
    serve::run(Config::of_demo(listen, folder.path(), cluster::prices()), start)
}

fn start(Listening { app, url, admin_token, .. }: Listening) {
    tokio::spawn(async move {
        let play = async {
            let machines = cluster::machines()?;
            add_the_past(&app, &machines).await?;
            report(&app, &machines, true).await?;
            println!(
                "\nThese {} nodes are made up, and nothing is kept. Stop with Ctrl-C.\n",
                machines.len()
            );
            println!("Dashboard, as an admin:  {url}/#token={admin_token}");
            println!(
                "For the commands:        export PROFILER_SERVER={url} PROFILER_TOKEN={admin_token}"
            );
            loop {
                tokio::time::sleep(INTERVAL).await;
                report(&app, &machines, false).await?;
            }
        };
        let Err::<std::convert::Infallible, anyhow::Error>(error) = play.await;
        tracing::error!("the made-up cluster has stopped: {error:#}");
    });
}

async fn add_the_past(app: &Shared, machines: &[Machine]) -> Result<()> {
    let now = chrono::Utc::now();
    let times = (0..PAST_PROFILES).map(|run| now - TimeDelta::days(3 * run) - TimeDelta::hours(2));
    let profiles =
        times.flat_map(|time| machines.iter().map(move |machine| machine.profile(time, now)));
    app.store
        .add_profiles(profiles.collect::<Result<_>>()?, Source::Import { actor: "demo" }, now)
        .await?;
    app.store.put(&cluster::network_test(machines, now - TimeDelta::hours(2), now)?).await?;
    app.wait_until_shown().await?;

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

/// One round of reports, and of the profiles that the server asks for.
async fn report(app: &Shared, machines: &[Machine], is_first: bool) -> Result<()> {
    let now = chrono::Utc::now();
    app.store.add_slurm(&cluster::slurm(machines, now), now).await?;
    for machine in machines.iter().filter(|machine| is_first || machine.fault != Fault::Offline) {
        let profile = machine.profile(now, app.started_at)?;
        let interval_s = if machine.fault == Fault::Offline { 0.1 } else { INTERVAL.as_secs_f64() };
        let profile_basis =
            profile.inventory.as_ref().map(|inventory| inventory.profile_basis(&profile.suite));
        let agent = AgentState {
            interval_s,
            owners: machine.owners(),
            profile_basis,
            ..AgentState::default()
        };
        let samples = vec![machine.sample(now, INTERVAL.as_secs_f64())];
        let load = LoadReport {
            node: machine.name.clone(),
            sent_at: None,
            agent,
            samples,
            actions: Vec::new(),
        };
        if app.ingest_queue.submit(load, now).await?.profile_now {
            app.store
                .add_profiles(vec![profile], Source::Report { sent_at: Some(now) }, now)
                .await?;
            app.changed.notify_one();
        }
    }
    Ok(())
}
