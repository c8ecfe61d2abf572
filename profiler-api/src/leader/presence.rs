//! Notices the nodes that have gone silent or have returned, whose Kubernetes Nodes are gone, or whose maintenance is overrun.

use std::time::{Duration, Instant};

use profiler_analysis::lifecycle::Happening;
use profiler_core::Time;
use profiler_core::period::ago;

use crate::app::{App, Shared};
use crate::errors::causes;
use crate::store::{Closure, Presence};

/// After an outage of the server or its database, agents get this long before any is retired.
const RETIREMENT_GRACE: Duration = Duration::from_mins(10);

/// A Node that is deleted and registers again at once, as a kubelet may, does not retire.
const DELETION_GRACE: Duration = Duration::from_secs(20);

/// The pause between rounds is this many times as long as a round took, within these limits.
const REST_FACTOR: u32 = 20;
const SHORTEST_REST: Duration = Duration::from_secs(1);
const LONGEST_REST: Duration = Duration::from_secs(5);

/// A round that comes this much too late shows that the server or its database was not running meanwhile.
const LONGEST_DELAY: Duration = Duration::from_secs(4);

pub(super) async fn watch(app: App) {
    let (mut listening_since, mut last_round) = (chrono::Utc::now(), chrono::Utc::now());
    let mut rest = SHORTEST_REST;
    loop {
        tokio::time::sleep(rest).await;
        let (start, now) = (Instant::now(), chrono::Utc::now());
        if last_round < ago(now, rest + LONGEST_DELAY) || app.store.recent_failure().await.is_some()
        {
            listening_since = now;
        }
        match round(&app, listening_since, now).await {
            Ok(()) => last_round = now,
            Err(error) => tracing::debug!("cannot look for silent nodes: {}", causes(&error)),
        }
        rest = (start.elapsed() * REST_FACTOR).clamp(SHORTEST_REST, LONGEST_REST);
    }
}

/// Checks each node's presence once. Agents could not be heard before `listening_since`.
async fn round(app: &Shared, listening_since: Time, now: Time) -> sqlx::Result<()> {
    let (store, retire_after) = (&app.store, app.config.retention.retire_after);
    store.retire_deleted(ago(now, DELETION_GRACE), now).await?;
    let overrun = store.overrun_nodes(now).await?;
    let ended = Vec::from_iter(overrun.iter().map(|name| (name, Happening::PeriodEnded)));
    store.advance_lifecycles(&ended, now).await?;

    let cutoff = ago(now, retire_after);
    let nodes = store.presence(cutoff, now).await?;
    if nodes.is_empty() {
        return Ok(());
    }
    let in_slurm = store.slurm_states().await?;
    let (is_powered_down, excused) =
        (in_slurm.is_powered_down(), in_slurm.powered_down_since(cutoff));
    let closures = in_slurm.closures();
    let may_retire = listening_since < ago(now, RETIREMENT_GRACE.min(retire_after));
    let mut happenings = Vec::new();
    for node in &nodes {
        let &Presence {
            ref name,
            seen_at,
            fresh_until,
            ref lifecycle,
            is_long_silent,
            is_node_deleted,
            ..
        } = node;
        let is_closed =
            node.is_closed || closures.find(name.as_str()).is_some_and(Closure::is_by_others);
        let has_missed_reports = now - seen_at.max(listening_since) > fresh_until - seen_at
            && !is_powered_down(name.as_str(), Some(seen_at))
            && !lifecycle.excuses_silence(is_closed, now)
            && !in_slurm.may_yet_explain(fresh_until, now);
        match lifecycle.offline_since {
            _ if is_node_deleted => {}
            Some(since) if seen_at > since => {
                happenings.push((name, Happening::LoadReported { at: seen_at }))
            }
            None if has_missed_reports => {
                happenings.push((name, Happening::ReportsMissed { last_report: seen_at }));
            }
            _ => {}
        }
        // Time in which Slurm has a node powered down does not count. A node that is degraded may be waiting for
        // parts, and must stay among the findings.
        if is_long_silent
            && may_retire
            && excused.find(name.as_str()).is_none()
            && !node.is_degraded()
            && lifecycle.out().is_none()
        {
            happenings.push((name, Happening::SilenceLasted { cutoff }));
        }
    }
    store.advance_lifecycles(&happenings, now).await?;
    store.note_shared_names(&nodes).await
}
