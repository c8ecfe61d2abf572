//! The latest Slurm snapshot. Earlier ones live on in the roll-ups.

use chrono::TimeDelta;
use profiler_analysis::live::{Latest, Record};
use profiler_core::Time;
use profiler_core::slurm::Snapshot;
use serde::{Deserialize, Serialize};
use sqlx::query;
use sqlx::types::Json;

use super::Store;
use super::bulk::Bulk;
use super::documents::{Document, REPLACE, REPLACE_IF_UNCHANGED};
use super::drains::Drains;
use super::usage::Rollups;

/// Three snapshots at the usual pace, and a little.
pub(super) const STALE_AFTER: TimeDelta = TimeDelta::seconds(100);

/// How many snapshots' times are remembered, to know one that is sent again.
const REMEMBERED: usize = 50;

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct Stored {
    /// The last good one, with the error of any failure since.
    snapshot: Snapshot,
    received_at: Option<Time>,
    seen: Vec<Option<Time>>,
}

impl Document for Stored {
    const NAME: &str = "slurm";
}

impl Stored {
    /// How long the snapshot has stood, unless it no longer does.
    fn age(&self, now: Time) -> Option<TimeDelta> {
        Some(now - self.received_at?)
            .filter(|age| *age <= STALE_AFTER && self.snapshot.error.is_none())
    }
}

impl Store {
    /// The latest snapshot, marked if it is stale.
    pub(crate) async fn slurm(&self, now: Time) -> sqlx::Result<Snapshot> {
        let stored: Stored = self.document().await?;
        Ok(Snapshot { stale: stored.age(now).is_none(), ..stored.snapshot })
    }

    /// Says whether the snapshot was new. Allocation is counted for the time since the one before.
    pub(crate) async fn add_slurm(
        &self,
        snapshot: &Snapshot,
        nodes: &[(Record, Option<Latest>)],
        now: Time,
    ) -> sqlx::Result<bool> {
        loop {
            let (stored, version) = self.versioned::<Stored>().await?;
            let mut stored = stored.unwrap_or_default();
            if stored.seen.contains(&snapshot.taken_at) {
                return Ok(false);
            }
            let mut rollups = Rollups::default();
            if snapshot.error.is_some() {
                stored.snapshot.error.clone_from(&snapshot.error);
            } else {
                let seconds = stored.age(now).unwrap_or_default().as_seconds_f64().max(0.0);
                rollups.add(now, seconds, |totals, seconds| {
                    totals.add_slurm(snapshot, nodes, now, seconds)
                });
                (stored.snapshot, stored.received_at) = (snapshot.clone(), Some(now));
            }
            stored.seen.insert(0, snapshot.taken_at);
            stored.seen.truncate(REMEMBERED);
            let (drains, events) = self.document::<Drains>().await?.next(snapshot, now);
            let is_stored = in_transaction!(self, |tx| {
                let replace = query(REPLACE_IF_UNCHANGED)
                    .bind(Stored::NAME)
                    .bind(version)
                    .bind(Json(&stored));
                let is_stored = replace.execute(&mut *tx).await?.rows_affected() > 0;
                if is_stored {
                    tx.add_usage(&rollups.rows()).await?;
                }
                if is_stored && snapshot.error.is_none() {
                    query(REPLACE).bind(Drains::NAME).bind(Json(&drains)).execute(&mut *tx).await?;
                    record_events!(tx, &events);
                }
                is_stored
            });
            if is_stored {
                return Ok(true);
            }
        }
    }
}
