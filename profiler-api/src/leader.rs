//! The work that only one of several replicas does.

mod influx;
mod regroup;
mod upkeep;

use std::time::Duration;

use tokio::sync::watch;

use crate::app::{App, causes};
use crate::kubernetes;
pub(crate) use regroup::settled;

const CANDIDACY: Duration = Duration::from_secs(2);

/// Leads whenever it can get the lock. It never returns.
pub(crate) async fn run(app: App) {
    loop {
        match app.store.try_to_lead().await {
            Ok(Some(leadership)) => {
                tracing::info!("this server is the leader");
                // The heartbeat has a task of its own, so that a long regrouping cannot starve it.
                let mut heartbeat = tokio::task::JoinSet::new();
                heartbeat.spawn(leadership.lost());
                let (publish, fleet) = watch::channel(None);
                tokio::select! {
                    _ = heartbeat.join_next() => tracing::warn!("lost the leader's lock"),
                    () = regroup::run(&app, publish) => {}
                    () = kubernetes::label(&app, fleet) => {}
                    () = upkeep::run(&app) => {}
                    () = influx::run(&app) => {}
                }
            }
            Ok(None) => {}
            Err(error) => tracing::warn!("cannot ask for the leader's lock: {}", causes(&error)),
        }
        tokio::time::sleep(CANDIDACY).await;
    }
}
