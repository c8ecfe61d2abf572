//! `profiler-api demo`: a server with a made-up cluster that goes on reporting.

mod cluster;
mod past;

use std::time::Duration;

use anyhow::Result;

use super::serve::{self, Listening};
use crate::app::Shared;
use crate::config::Config;
use crate::store::Source;
use cluster::{Fault, Machine};

const INTERVAL: Duration = Duration::from_secs(3);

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
            report(&app, &machines).await?;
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
                report(&app, &machines).await?;
            }
        };
        let Err::<std::convert::Infallible, anyhow::Error>(error) = play.await;
        tracing::error!("the made-up cluster has stopped: {error:#}");
    });
}

/// One round of reports, and of the profiles that the server asks for.
async fn report(app: &Shared, machines: &[Machine]) -> Result<()> {
    let now = chrono::Utc::now();
    app.store.add_slurm(&cluster::slurm(machines, now), now).await?;
    for machine in machines.iter().filter(|machine| machine.fault != Fault::Offline) {
        let profile = machine.profile(now, app.started_at)?;
        if app.ingest_queue.submit(machine.load_report(&profile, now), now).await?.profile_now {
            app.store
                .add_profiles(vec![profile], Source::Report { sent_at: Some(now) }, now)
                .await?;
            app.changed.notify_one();
        }
    }
    Ok(())
}
