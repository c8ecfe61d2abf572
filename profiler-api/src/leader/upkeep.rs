//! Prunes old history, adds up the use, and notices nodes that have gone silent.

use std::time::Duration;

use profiler_core::Time;
use profiler_core::period::ago;

use crate::app::{App, Shared};
use crate::errors::causes;

/// After an outage of the server or its database, agents get this long before any is retired.
const RETIREMENT_GRACE: Duration = Duration::from_mins(10);
/// The pause between rounds is fifty times as long as one takes, within these limits.
const PRESENCE_INTERVALS: [Duration; 2] = [Duration::from_secs(1), Duration::from_secs(3)];
const PRUNE_INTERVAL: Duration = Duration::from_secs(10);
const FOLD_INTERVAL: Duration = Duration::from_secs(1);

/// A round that comes this late shows that the server or its database was not running meanwhile.
const LONGEST_ROUND: Duration = Duration::from_secs(5);

pub(super) async fn prune(app: App) {
    let retention = &app.config.retention;
    loop {
        let now = chrono::Utc::now();
        let tidy = async {
            app.store.prune(retention, now).await?;
            let departed = app.store.departed_before(ago(now, retention.departed)).await?;
            crate::forgetting::forget(&app, &departed, None).await
        };
        if let Err(error) = tidy.await {
            tracing::warn!("cannot tidy the database: {}", causes(&error));
        }
        tokio::time::sleep(PRUNE_INTERVAL.min(retention.samples)).await;
    }
}

pub(super) async fn add_up_usage(app: App) {
    loop {
        tokio::time::sleep(FOLD_INTERVAL).await;
        if let Err(error) = app.store.fold_usage().await {
            tracing::debug!("cannot add up the use: {}", causes(&error));
        }
    }
}

pub(super) async fn watch_presence(app: App) {
    let (mut listening_since, mut last_round) = (chrono::Utc::now(), chrono::Utc::now());
    let (mut last_retirements, mut pause) = (Time::UNIX_EPOCH, PRESENCE_INTERVALS[0]);
    loop {
        tokio::time::sleep(pause).await;
        let now = chrono::Utc::now();
        if last_round < ago(now, LONGEST_ROUND) || app.store.recent_failure().await.is_some() {
            listening_since = now;
        }
        let round = async {
            if app.store.retire_deleted(now).await? > 0 {
                app.changed.notify_one();
            }
            if !app.store.has_reports().await? {
                return Ok(());
            }
            app.store.note_presence(listening_since, now).await?;
            app.store.note_shared_names().await?;
            if last_retirements
                < ago(now, PRUNE_INTERVAL.min(app.config.retention.retire_after / 2))
            {
                last_retirements = now;
                retire_silent(&app, listening_since, now).await?;
            }
            Ok::<(), sqlx::Error>(())
        };
        match round.await {
            Ok(()) => last_round = now,
            Err(error) => tracing::debug!("cannot look for silent nodes: {}", causes(&error)),
        }
        let took = (chrono::Utc::now() - now).to_std().unwrap_or_default();
        pause = (took * 50).clamp(PRESENCE_INTERVALS[0], PRESENCE_INTERVALS[1]);
    }
}

async fn retire_silent(app: &Shared, listening_since: Time, now: Time) -> sqlx::Result<()> {
    let retire_after = app.config.retention.retire_after;
    if listening_since < ago(now, RETIREMENT_GRACE.min(retire_after)) {
        let retired = app.store.retire_silent(ago(now, retire_after)).await?;
        if retired > 0 {
            tracing::info!(nodes = retired, "retired for silence");
            app.changed.notify_one();
        }
    }
    Ok(())
}
