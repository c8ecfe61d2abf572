//! The work that only one of several replicas does.

mod forgetting;
mod heat;
mod influx;
mod network;
mod presence;
mod regroup;
mod unverified;
mod upkeep;
mod webhooks;

use std::time::Duration;

use futures::FutureExt;
use tokio::sync::watch;
use tokio::task::JoinSet;

use crate::app::App;
use crate::errors::causes;
use crate::kubernetes;
pub(crate) use regroup::pass_at;

const ELECTION_RETRY: Duration = Duration::from_secs(2);
const RESTART_PAUSE: Duration = Duration::from_secs(5);

/// Leads whenever it can get the lock. It never returns.
pub(crate) async fn run(app: App) {
    loop {
        match app.store.try_to_lead().await {
            Ok(Some(leadership)) => {
                tracing::info!("this server is the leader");
                let mut tasks = start_tasks(&app);
                leadership.lost().await;
                tracing::warn!("lost the leader's lock");
                tasks.shutdown().await;
            }
            Ok(None) => {}
            Err(error) => tracing::warn!("cannot ask for the leader's lock: {}", causes(&error)),
        }
        tokio::time::sleep(ELECTION_RETRY).await;
    }
}

/// Each job is a task of its own, so that none waits for another.
fn start_tasks(app: &App) -> JoinSet<()> {
    let mut tasks = JoinSet::new();
    let (publish, fleet) = watch::channel(None);
    let (tell_names, found_names) = watch::channel(Default::default());
    tasks.spawn(keep_running("regrouping", app.clone(), move |app| {
        regroup::run(app, publish.clone(), found_names.clone())
    }));
    tasks.spawn(keep_running("labelling", app.clone(), move |app| {
        kubernetes::label(app, fleet.clone(), tell_names.clone())
    }));
    tasks.spawn(keep_running("watching for silence", app.clone(), presence::watch));
    tasks.spawn(keep_running("watching for unverified nodes", app.clone(), unverified::watch));
    tasks.spawn(keep_running("watching for heat", app.clone(), heat::watch));
    tasks.spawn(keep_running("testing the network", app.clone(), network::run));
    tasks.spawn(keep_running("adding up the use", app.clone(), upkeep::add_up_usage));
    tasks.spawn(keep_running("pruning", app.clone(), upkeep::prune));
    tasks.spawn(keep_running("forgetting nodes", app.clone(), forgetting::run));
    tasks.spawn(keep_running("calling webhooks", app.clone(), webhooks::run));
    tasks.spawn(keep_running("pushing to InfluxDB", app.clone(), influx::run));
    tasks
}

/// Starts a job again if it panics. A job that returns is finished, and is not restarted.
async fn keep_running<F: Future<Output = ()>>(name: &str, app: App, job: impl Fn(App) -> F) {
    while std::panic::AssertUnwindSafe(job(app.clone())).catch_unwind().await.is_err() {
        tracing::error!("{name} has failed, and starts again");
        tokio::time::sleep(RESTART_PAUSE).await;
    }
}
