//! Finds the nodes whose agents have gone silent, have returned, or share a name.

use profiler_analysis::lifecycle::Lifecycle;
use profiler_analysis::live::AssessmentSummary;
use profiler_core::Time;
use profiler_core::event::{EventKind, NewEvent};
use profiler_core::label::Health;
use profiler_core::name::NodeName;
use sqlx::{query, query_as};

use super::lifecycle::LifecycleColumns;
use super::{Store, from_json};

/// This many samples that overlap in time show two agents. A backlog, or a clock that is set back, causes only one overlap.
pub(super) const OVERLAPS_OF_A_SHARED_NAME: i64 = 3;

/// A node in service whose reports may call for an event.
#[derive(sqlx::FromRow)]
pub(crate) struct Presence {
    #[sqlx(try_from = "String")]
    pub(crate) name: NodeName,
    #[sqlx(flatten, try_from = "LifecycleColumns")]
    pub(crate) lifecycle: Lifecycle,
    /// Whether the node's Kubernetes Node is cordoned or is being removed.
    pub(crate) is_closed: bool,
    pub(crate) seen_at: Time,
    /// When the node becomes offline, unless it reports again.
    pub(crate) fresh_until: Time,
    /// Whether the node has sent neither a report nor a profile since the cutoff.
    pub(crate) is_long_silent: bool,
    pub(crate) is_node_deleted: bool,
    summary: Option<String>,
    is_shared: bool,
    was_shared: bool,
}

impl Presence {
    pub(crate) fn is_degraded(&self) -> bool {
        let summary = self.summary.as_deref().and_then(from_json::<AssessmentSummary>);
        summary.is_some_and(|summary| summary.health == Some(Health::Degraded))
    }
}

impl Store {
    /// The nodes whose presence may have changed, in natural order. A long silence is one that began before `cutoff`.
    pub(crate) async fn presence(&self, cutoff: Time, now: Time) -> sqlx::Result<Vec<Presence>> {
        let sql = "
            SELECT name, retired_because, retired_at, offline_since, out_of_service, service_past, seen_at, fresh_until,
                cordoned_at IS NOT NULL OR being_removed AS is_closed,
                seen_at < $1 AND NOT EXISTS (SELECT 1 FROM profiles p WHERE p.node = name AND ordered_at >= $1)
                    AS is_long_silent,
                deleted_at IS NOT NULL AS is_node_deleted, overlap_count >= $3 AS is_shared, name_shared AS was_shared,
                (SELECT summary FROM assessments a WHERE a.node = name) AS summary
            FROM nodes JOIN latest ON node = name
            WHERE retired_at IS NULL AND (
                seen_at < $1 OR seen_at > offline_since OR (offline_since IS NULL AND fresh_until < $2)
                OR name_shared <> (overlap_count >= $3))
            ORDER BY sort_key";
        with_pool!(self, |pool| {
            query_as(sql)
                .bind(cutoff)
                .bind(now)
                .bind(OVERLAPS_OF_A_SHARED_NAME)
                .fetch_all(pool)
                .await
        })
    }

    /// Logs those of these names under which more than one agent has begun to report.
    pub(crate) async fn note_shared_names(&self, nodes: &[Presence]) -> sqlx::Result<()> {
        let changed = Vec::from_iter(nodes.iter().filter(|node| node.is_shared != node.was_shared));
        if changed.is_empty() {
            return Ok(());
        }
        let event = |node: &&Presence| {
            let name = &node.name;
            let text = format!("More than one agent reports as {name}. Give each its own --node.");
            NewEvent::new(EventKind::NameShared, text).about(name)
        };
        let events = Vec::from_iter(changed.iter().filter(|node| node.is_shared).map(event));
        in_transaction!(self, |tx| {
            for node in &changed {
                let note = query("UPDATE nodes SET name_shared = $2 WHERE name = $1");
                note.bind(node.name.as_str()).bind(node.is_shared).execute(&mut *tx).await?;
            }
            record_events!(tx, &events);
        });
        Ok(())
    }
}
