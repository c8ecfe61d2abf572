//! `profiler-api demo`: a server with a made-up cluster that goes on reporting.

mod cluster;
mod past;

use std::time::Duration;

use anyhow::Result;
use chrono::TimeDelta;
use profiler_core::load::{AgentState, LoadReport};

use super::serve::{self, Listening};
use crate::app::Shared;
use crate::config::Config;
use crate::store::Source;
use cluster::{Fault, Machine};

const INTERVAL: Duration = Duration::from_secs(3);
/// How long before the start the offline machine sent its last report.
const SILENT_FOR: TimeDelta = TimeDelta::minutes(15);

pub(crate) fn run(listen: String) -> Result<()> {
    let (folder, machines) = (tempfile::tempdir()?, cluster::machines()?);
    serve::run(
        Config::of_demo(listen, folder.path(), cluster::prices(&machines)),
        async |app| past::play(app, &machines).await,
        |server| start(server, machines.clone()),
    )
}

fn start(Listening { app, url, admin_token, .. }: Listening, machines: Vec<Machine>) {
    tokio::spawn(async move {
        let play = async {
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

/// One round of reports, and of the profiles that the server asks for.
async fn report(app: &Shared, machines: &[Machine], is_first: bool) -> Result<()> {
    let now = chrono::Utc::now();
    app.store.add_slurm(&cluster::slurm(machines, now), now).await?;
    for machine in machines.iter().filter(|machine| is_first || machine.fault != Fault::Offline) {
        let now = if machine.fault == Fault::Offline { now - SILENT_FOR } else { now };
        let (profile, interval_s) = (machine.profile(now, app.started_at)?, INTERVAL.as_secs_f64());
        let profile_basis =
            profile.inventory.as_ref().map(|inventory| inventory.profile_basis(&profile.suite));
        let agent = AgentState {
            interval_s,
            owners: machine.owners(),
            profile_basis,
            ..AgentState::default()
        };
        let samples = vec![machine.sample(now, interval_s)];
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
