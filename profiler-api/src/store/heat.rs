//! Suspicions that a node overheats.

use profiler_core::Time;
use profiler_core::name::NodeName;
use sqlx::{query, query_scalar};

use super::Store;
use super::changes::NOTE_CHANGE;

impl Store {
    /// Whether a node that has not been suspected since `cutoff` says now that it overheats. That is cheaper to ask
    /// than to read every report, and a report has `cpu_overheats` and `gpu_overheats` only while they are true.
    pub(crate) async fn has_news_of_heat(&self, cutoff: Time, now: Time) -> sqlx::Result<bool> {
        let sql = "SELECT EXISTS (SELECT 1 FROM latest JOIN nodes ON name = node
                   WHERE body LIKE '%pu_overheats%' AND fresh_until > $2 AND COALESCE(overheated_at, $1) <= $1)";
        with_pool!(self, |pool| query_scalar(sql).bind(cutoff).bind(now).fetch_one(pool).await)
    }

    /// Opens a suspicion of heat on these nodes, except those that have been suspected since `cutoff`.
    pub(crate) async fn suspect_of_heat(
        &self,
        suspects: &[(NodeName, String)],
        cutoff: Time,
        now: Time,
    ) -> sqlx::Result<()> {
        let sql = "UPDATE nodes SET overheating = $2, overheated_at = $4 WHERE name = $1 AND COALESCE(overheated_at, $3) <= $3";
        in_transaction!(self, |tx| for (name, evidence) in suspects {
            let suspect = query(sql).bind(name.as_str()).bind(evidence).bind(cutoff).bind(now);
            if suspect.execute(&mut *tx).await?.rows_affected() > 0 {
                query(NOTE_CHANGE).bind(name.as_str()).execute(&mut *tx).await?;
            }
        });
        Ok(())
    }
}
