//! What each node's agent has found with its checks and its burn-ins.

use std::collections::HashMap;

use profiler_analysis::lifecycle::Happening;
use profiler_analysis::{BurnIns, Checks};
use profiler_core::Time;
use profiler_core::burn_in::BurnIn;
use profiler_core::check::CheckReport;
use profiler_core::event::{EventKind, NewEvent};
use profiler_core::name::NodeName;
use sqlx::{query, query_as};

use super::changes::NOTE_CHANGE;
use super::lifecycle::advance_lifecycle;
use super::{Store, to_json};

const REPLACE: &str = "
    INSERT INTO checks (node, body, changed_at, digest) SELECT name, $2, $3, $4 FROM nodes WHERE name = $1
    ON CONFLICT (node) DO UPDATE SET body = excluded.body, changed_at = excluded.changed_at, digest = excluded.digest";

pub(super) fn read_checks(body: &str, accepted_at: Option<Time>) -> Checks {
    let mut checks = Checks::from_json(body)
        .inspect_err(|error| tracing::warn!("a node's stored checks cannot be read: {error}"))
        .unwrap_or_default();
    accepted_at.into_iter().for_each(|time| checks.accept(time));
    checks
}

impl Store {
    async fn checks(&self, node: &NodeName) -> sqlx::Result<Checks> {
        let sql = "SELECT body, accepted_at FROM checks WHERE node = $1";
        let row: Option<(String, Option<Time>)> =
            with_pool!(self, |pool| query_as(sql).bind(node.as_str()).fetch_optional(pool).await?);
        Ok(row.map(|(body, accepted_at)| read_checks(&body, accepted_at)).unwrap_or_default())
    }

    /// The burn-ins of each of these nodes that has had any.
    pub(crate) async fn burn_ins(
        &self,
        names: &[NodeName],
    ) -> sqlx::Result<HashMap<String, BurnIns>> {
        let sql = self.with_names(
            "SELECT node, body FROM checks WHERE node NAMES AND body LIKE '%\"burn_ins\"%'",
        );
        let rows: Vec<(String, String)> =
            with_pool!(self, |pool| query_as(sql).bind(to_json(&names)?).fetch_all(pool).await?);
        Ok(rows.into_iter().map(|(node, body)| (node, read_checks(&body, None).burn_ins)).collect())
    }

    /// Stores a burn-in. Returns whether the report was new, or `None` if there is no such node.
    pub(crate) async fn add_burn_in(
        &self,
        report: BurnIn,
        now: Time,
    ) -> sqlx::Result<Option<bool>> {
        let replace = "INSERT INTO checks (node, body, changed_at) SELECT name, $2, $3 FROM nodes WHERE name = $1
                       ON CONFLICT (node) DO UPDATE SET body = excluded.body, changed_at = excluded.changed_at";
        let (node, mut checks) = (&report.node, self.checks(&report.node).await?);
        if checks
            .burn_ins
            .latest
            .as_ref()
            .is_some_and(|latest| latest.started_at == report.started_at)
        {
            return Ok(Some(false));
        }
        checks.burn_ins.observe(report.clone(), now);
        let body = to_json(&checks)?;
        let ended = NewEvent::new(EventKind::BurnInEnded, format!("{node} {}.", report.in_words()));
        let mut events = vec![ended.about(node)];
        Ok(in_transaction!(self, |tx| {
            if let ordered_at @ Some(_) = report.ordered_at {
                let has_run = report.seconds > 0.0 || report.has_failed();
                let happening = Happening::BurnInEnded { ordered_at, has_run };
                events.extend(advance_lifecycle!(tx, node, happening, now));
            }
            let replace = query(replace).bind(node.as_str()).bind(&body).bind(now);
            let is_known = replace.execute(&mut *tx).await?.rows_affected() > 0;
            if is_known {
                query(NOTE_CHANGE).bind(node.as_str()).execute(&mut *tx).await?;
                record_events!(tx, &events);
            }
            is_known.then_some(true)
        }))
    }

    /// Stores a report of checks. Returns whether it was new, or `None` if there is no such node.
    pub(crate) async fn add_checks(
        &self,
        report: CheckReport,
        now: Time,
    ) -> sqlx::Result<Option<bool>> {
        let (node, digest) = (report.node.clone(), report.digest.clone());
        let before = self.checks(&node).await?;
        let mut after = before.clone();
        after.observe(report, now);
        if after == before {
            let note = "UPDATE checks SET digest = $2 WHERE node = $1";
            with_pool!(self, |pool| query(note)
                .bind(node.as_str())
                .bind(digest)
                .execute(pool)
                .await
                .map(drop))?;
            return Ok(Some(false));
        }
        let body = to_json(&after)?;
        Ok(in_transaction!(self, |tx| {
            let shown = |checks: &Checks| (checks.findings(&node, None), checks.unchecked.clone());
            if shown(&after) != shown(&before) {
                query(NOTE_CHANGE).bind(node.as_str()).execute(&mut *tx).await?;
            }
            let stored = query(REPLACE)
                .bind(node.as_str())
                .bind(&body)
                .bind(now)
                .bind(&digest)
                .execute(&mut *tx)
                .await?;
            (stored.rows_affected() > 0).then_some(true)
        }))
    }
}
