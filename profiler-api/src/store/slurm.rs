//! The latest Slurm snapshot. Earlier ones live on in the roll-ups.

use std::sync::Arc;

use chrono::TimeDelta;
use profiler_analysis::live::Record;
use profiler_analysis::usage::SlurmMembership;
use profiler_analysis::usage::steps::Rollups;
use profiler_core::Time;
use profiler_core::name::{GroupName, NodeName};
use profiler_core::slurm::Snapshot;
use serde::{Deserialize, Serialize};
use sqlx::query;
use sqlx::types::Json;

use super::Store;
use super::documents::{Document, REPLACE, REPLACE_IF_UNCHANGED};
use super::slurm_states::SlurmStates;
use super::usage::{ENQUEUE, queue_entries};

/// A little longer than three of the collector's default intervals.
pub(super) const STALE_AFTER: TimeDelta = TimeDelta::seconds(100);

/// How many snapshots' times are remembered, to know one that is sent again.
const REMEMBERED_SNAPSHOTS: usize = 50;

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct Stored {
    /// The last good snapshot, with the error of any failure since.
    snapshot: Snapshot,
    received_at: Option<Time>,
    /// From this time on, each snapshot has been counted for the time since the one before.
    unbroken_since: Option<Time>,
    seen: Vec<Option<Time>>,
}

impl Document for Stored {
    const NAME: &str = "slurm";
}

impl Stored {
    fn remember(&mut self, snapshot: &Snapshot) {
        self.seen.insert(0, snapshot.taken_at);
        self.seen.truncate(REMEMBERED_SNAPSHOTS);
    }

    /// The snapshot's age. It is `None` if the snapshot is stale, or if Slurm could not be read since.
    fn age(&self, now: Time) -> Option<TimeDelta> {
        Some(now - self.received_at?)
            .filter(|age| *age <= STALE_AFTER && self.snapshot.error.is_none())
    }
}

impl Document for SlurmMembership {
    const NAME: &str = "slurm_membership";
}

/// The membership as it was last read, with its version.
pub(super) type MembershipCache = tokio::sync::Mutex<(i64, Arc<SlurmMembership>)>;

/// Stores the document and the queue's entries for its roll-ups as part of a transaction, unless another request has changed the
/// document since `version` was read. Says whether it did.
macro_rules! store_if_unchanged {
    ($tx:ident, $stored:ident, $version:ident, $entries:ident) => {{
        let replace =
            query(REPLACE_IF_UNCHANGED).bind(Stored::NAME).bind($version).bind(Json(&$stored));
        let is_stored = replace.execute(&mut *$tx).await?.rows_affected() > 0;
        for (piece, body) in $entries.into_iter().filter(|_| is_stored) {
            query(ENQUEUE).bind(piece).bind(body).execute(&mut *$tx).await?;
        }
        is_stored
    }};
}

fn name_and_group(record: Record) -> (NodeName, Option<GroupName>) {
    (record.name, record.summary.group)
}

impl Store {
    pub(crate) async fn slurm_membership(&self) -> sqlx::Result<Arc<SlurmMembership>> {
        let mut cached = self.membership.lock().await;
        if self.version_of::<SlurmMembership>().await? != cached.0 {
            let (membership, version) = self.versioned().await?;
            *cached = (version, Arc::new(membership));
        }
        Ok(cached.1.clone())
    }

    /// The latest snapshot, marked if it is stale.
    pub(crate) async fn slurm(&self, now: Time) -> sqlx::Result<Snapshot> {
        let stored: Stored = self.document().await?;
        Ok(Snapshot { stale: stored.age(now).is_none(), ..stored.snapshot })
    }

    /// Counts the allocation of a snapshot that had to wait, for the `seconds` that end at `end`, and changes
    /// nothing else. Says whether it added anything.
    pub(crate) async fn add_late_slurm(
        &self,
        snapshot: &Snapshot,
        end: Time,
        seconds: f64,
    ) -> sqlx::Result<bool> {
        let nodes = self.live_records(name_and_group).await?;
        loop {
            let (mut stored, version) = self.versioned::<Stored>().await?;
            // After a short outage, the next snapshot has already been counted for some or all of this time.
            let counted = stored
                .unbroken_since
                .map_or(TimeDelta::zero(), |since| end - since)
                .max(TimeDelta::zero());
            let seconds = seconds.min(STALE_AFTER.as_seconds_f64()) - counted.as_seconds_f64();
            if seconds <= 0.0 || stored.seen.contains(&snapshot.taken_at) {
                return Ok(false);
            }
            stored.remember(snapshot);
            let mut rollups = Rollups::default();
            rollups.add(end - counted, seconds, |totals, seconds| {
                totals.add_allocation(
                    snapshot,
                    nodes.iter().map(|(name, group)| (name, group.as_ref())),
                    seconds,
                )
            });
            let entries = queue_entries(rollups)?;
            let is_stored =
                in_transaction!(self, |tx| { store_if_unchanged!(tx, stored, version, entries) });
            if is_stored {
                return Ok(true);
            }
        }
    }

    /// Says whether the snapshot was new. Allocation is counted for the time since the one before.
    pub(crate) async fn add_slurm(&self, snapshot: &Snapshot, now: Time) -> sqlx::Result<bool> {
        let nodes = self.live_records(name_and_group).await?;
        let membership = SlurmMembership::of(snapshot, nodes.iter().map(|(name, _)| name));
        let has_moved = snapshot.error.is_none() && membership != *self.slurm_membership().await?;
        loop {
            let (mut stored, version) = self.versioned::<Stored>().await?;
            if stored.seen.contains(&snapshot.taken_at) {
                return Ok(false);
            }
            let mut rollups = Rollups::default();
            if snapshot.error.is_some() {
                stored.snapshot.error.clone_from(&snapshot.error);
            } else {
                let age = stored.age(now).unwrap_or_default();
                let seconds = age.as_seconds_f64().max(0.0);
                stored.unbroken_since =
                    stored.unbroken_since.filter(|_| seconds > 0.0).or(Some(now - age));
                rollups.add(now, seconds, |totals, seconds| {
                    totals.add_allocation(
                        snapshot,
                        nodes.iter().map(|(name, group)| (name, group.as_ref())),
                        seconds,
                    )
                });
                (stored.snapshot, stored.received_at) = (snapshot.clone(), Some(now));
            }
            stored.remember(snapshot);
            let (states, events) = self.slurm_states().await?.next(snapshot, now);
            let entries = queue_entries(rollups)?;
            let is_stored = in_transaction!(self, |tx| {
                let is_stored = store_if_unchanged!(tx, stored, version, entries);
                if is_stored && has_moved {
                    query(REPLACE)
                        .bind(SlurmMembership::NAME)
                        .bind(Json(&membership))
                        .execute(&mut *tx)
                        .await?;
                }
                if is_stored && snapshot.error.is_none() {
                    query(REPLACE)
                        .bind(SlurmStates::NAME)
                        .bind(Json(&states))
                        .execute(&mut *tx)
                        .await?;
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
