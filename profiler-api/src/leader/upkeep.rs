//! Prunes old history, and retires nodes that have gone silent.

use std::time::{Duration, Instant};

use crate::app::{Shared, causes};
use crate::store::ago;

/// After an outage of the server or its database, agents get this long to be heard again.
const GRACE: Duration = Duration::from_mins(10);
const LONGEST_PAUSE: Duration = Duration::from_secs(10);

pub(super) async fn run(app: &Shared) {
    let (retention, leading_since) = (&app.config.retention, Instant::now());
    loop {
        let round = async {
            let now = chrono::Utc::now();
            if leading_since.elapsed() > GRACE.min(retention.retire_after) {
                let retired = app.store.retire_silent(ago(now, retention.retire_after)).await?;
                if retired > 0 {
                    tracing::info!(nodes = retired, "retired for silence");
                    app.changed.notify_one();
                }
            }
            app.store.prune(retention, now).await
        };
        if let Err(error) = round.await {
            tracing::warn!("cannot tidy the database: {}", causes(&error));
        }
        tokio::time::sleep(LONGEST_PAUSE.min(retention.retire_after / 2).min(retention.samples))
            .await;
    }
}
