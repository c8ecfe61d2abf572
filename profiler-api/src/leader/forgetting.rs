//! Deletes retired nodes: those that an admin names, and those that departed long ago.

use std::time::{Duration, Instant};

use profiler_core::name::NodeName;
use profiler_core::period::ago;
use profiler_core::text::count;

use crate::app::{App, Shared};
use crate::command::{Answer, Command, Forget};
use crate::errors::causes;
use crate::store::Queued;
use crate::views::kinds;

const POLL_INTERVAL: Duration = Duration::from_millis(500);
const EXPIRY_INTERVAL: Duration = Duration::from_secs(10);

/// Nodes in one transaction, so that ingest never waits long.
const CHUNK: usize = 200;

pub(super) async fn run(app: App) {
    let mut expired_at = None::<Instant>;
    loop {
        let round = async {
            for queued in app.store.commands(Forget::TASK).await? {
                carry_out(&app, &queued).await?;
            }
            if expired_at.is_none_or(|time| {
                time.elapsed() > EXPIRY_INTERVAL.min(app.config.retention.departed)
            }) {
                expired_at = Some(Instant::now());
                let cutoff = ago(chrono::Utc::now(), app.config.retention.departed);
                let departed = app.store.departed_before(cutoff).await?;
                if let Err(error) = forget(&app, &departed, None).await {
                    tracing::warn!("cannot forget departed nodes: {}", causes(&error));
                }
            }
            Ok::<_, sqlx::Error>(())
        };
        if let Err(error) = round.await {
            tracing::debug!("cannot forget nodes: {}", causes(&error));
        }
        tokio::time::sleep(POLL_INTERVAL).await;
    }
}

async fn carry_out(app: &Shared, queued: &Queued<Forget>) -> sqlx::Result<()> {
    let (store, Forget { nodes, dry_run }) = (&app.store, &queued.command);
    if !store.complete(queued.started(None), &[]).await? {
        return Ok(());
    }
    app.wait_until_assessed().await?;
    let retired = store.node_names(true).await?;
    let answer = match nodes.iter().find(|name| retired.binary_search(name).is_err()) {
        Some(name) => Answer::Conflict(format!(
            "no retired node has the name {name}, so nothing was forgotten: see `profiler retire`"
        )),
        None if *dry_run => {
            Answer::Done(format!("This would forget {}.", count(nodes.len(), "retired node")))
        }
        None => {
            let forgotten = forget(app, nodes, Some(&queued.actor)).await?;
            Answer::Done(format!("Forgot {}, profiles included.", count(forgotten, "retired node")))
        }
    };
    store.complete(queued.answered(&answer, None)?, &[]).await.map(drop)
}

/// Deletes the nodes, and returns how many. A node that has returned meanwhile is kept.
async fn forget(app: &Shared, nodes: &[NodeName], actor: Option<&str>) -> sqlx::Result<usize> {
    let mut forgotten = 0;
    for names in nodes.chunks(CHUNK) {
        kinds::remember(&app.store, names).await?;
        forgotten += app.store.forget(names, actor).await?;
    }
    Ok(forgotten)
}
