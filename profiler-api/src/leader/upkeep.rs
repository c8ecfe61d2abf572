//! Prunes old history, frees memory, adds up the use, and notices nodes that have gone silent.

use std::time::Duration;

use profiler_core::Time;
use profiler_core::period::ago;

use crate::app::{App, Shared};
use crate::errors::causes;

/// After an outage of the server or its database, agents get this long before any is retired.
const RETIREMENT_GRACE: Duration = Duration::from_mins(10);
const PRESENCE_INTERVAL: Duration = Duration::from_secs(1);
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
            crate::forgetting::forget(&app, &departed, None).await?;
            app.store.close_spare_connections().await
        };
        if let Err(error) = tidy.await {
            tracing::warn!("cannot tidy the database: {}", causes(&error));
        }
        mimalloc::collect(true);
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
    let mut position = Vec::new();
    loop {
        tokio::time::sleep(PRESENCE_INTERVAL).await;
        let now = chrono::Utc::now();
        if last_round < ago(now, LONGEST_ROUND) || app.store.recent_failure().await.is_some() {
            listening_since = now;
        }
        match look_at_next_nodes(&app, &mut position, listening_since, now).await {
            Ok(()) => last_round = now,
            Err(error) => tracing::debug!("cannot look for silent nodes: {}", causes(&error)),
        }
    }
}

/// `position` is the sort key at which the last round stopped.
async fn look_at_next_nodes(
    app: &Shared,
    position: &mut Vec<u8>,
    listening_since: Time,
    now: Time,
) -> sqlx::Result<()> {
    let (store, retire_after) = (&app.store, app.config.retention.retire_after);
    if store.retire_deleted(now).await? > 0 {
        app.changed.notify_one();
    }
    if !store.has_reports().await? {
        return Ok(());
    }
    let page = store.presence_page(position, ago(now, retire_after), now).await?;
    // It moves on before the writes, so that a page that keeps failing does not hide the others.
    *position = page.last_key.unwrap_or_default();
    if !page.to_examine.is_empty() {
        store.note_presence(&page.to_examine, listening_since, now).await?;
        store.note_shared_names(&page.to_examine).await?;
    }
    if !page.long_silent.is_empty()
        && listening_since < ago(now, RETIREMENT_GRACE.min(retire_after))
    {
        let retired = store.retire_silent(&page.long_silent, ago(now, retire_after)).await?;
        if retired > 0 {
            tracing::info!(nodes = retired, "retired for silence");
            app.changed.notify_one();
        }
    }
    Ok(())
}
