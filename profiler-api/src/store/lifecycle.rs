//! Stores each node's life cycle. `Lifecycle::after` decides it.

use profiler_analysis::lifecycle::{Happening, Lifecycle, Past, Retirement, Service};
use profiler_core::Time;
use profiler_core::name::NodeName;
use profiler_core::service::OutOfService;

use super::nodes::parse_name;
use super::{Store, from_json, to_json};

/// Reads the row, and locks it until the commit.
pub(super) const LOCK: &str = "
    UPDATE nodes SET retired_at = retired_at WHERE name = $1
    RETURNING retired_because, retired_at, offline_since, out_of_service, service_past";
pub(super) const REPLACE: &str = "
    UPDATE nodes SET retired_because = $2, retired_at = $3, offline_since = $4, out_of_service = $5,
        service_past = $6, overrun_at = $7
    WHERE name = $1";

const REASONS: [(Retirement, &str); 3] = [
    (Retirement::Admin, "admin"),
    (Retirement::Silence, "silence"),
    (Retirement::NodeDeleted, "node_deleted"),
];

#[derive(Default, sqlx::FromRow)]
pub(super) struct LifecycleColumns {
    pub(super) retired_because: Option<String>,
    pub(super) retired_at: Option<Time>,
    pub(super) offline_since: Option<Time>,
    pub(super) out_of_service: Option<String>,
    pub(super) service_past: Option<String>,
}

impl From<LifecycleColumns> for Lifecycle {
    fn from(columns: LifecycleColumns) -> Self {
        let known =
            REASONS.iter().find(|(_, name)| Some(*name) == columns.retired_because.as_deref());
        let reason = known.map_or(Retirement::Admin, |(reason, _)| *reason);
        let service =
            match (columns.retired_at, columns.out_of_service.as_deref().and_then(from_json)) {
                (Some(since), _) => Service::Retired { reason, since },
                (None, Some(out)) => Service::Out(out),
                (None, None) => Service::In,
            };
        let past = columns.service_past.as_deref().and_then(from_json).unwrap_or_default();
        Self { service, offline_since: columns.offline_since, past }
    }
}

impl LifecycleColumns {
    pub(super) fn of(lifecycle: &Lifecycle) -> sqlx::Result<Self> {
        let (retired_because, retired_at) = match lifecycle.service {
            Service::Retired { reason, since } => {
                let known = REASONS.iter().find(|(known, _)| *known == reason);
                (known.map(|(_, name)| (*name).into()), Some(since))
            }
            _ => (None, None),
        };
        let past = Some(&lifecycle.past).filter(|past| **past != Past::default());
        Ok(Self {
            retired_because,
            retired_at,
            offline_since: lifecycle.offline_since,
            out_of_service: lifecycle.out().map(to_json).transpose()?,
            service_past: past.map(to_json).transpose()?,
        })
    }
}

/// Applies a happening to a node as part of a transaction, and gives the event for the caller to record.
macro_rules! advance_lifecycle {
    ($tx:ident, $node:expr, $happening:expr, $now:expr) => {{
        use profiler_analysis::lifecycle::Lifecycle;
        use $crate::store::lifecycle::{LOCK, LifecycleColumns, REPLACE};

        let node: &profiler_core::name::NodeName = $node;
        let lock = sqlx::query_as::<_, LifecycleColumns>(LOCK).bind(node.as_str());
        match lock.fetch_optional(&mut *$tx).await?.map(Lifecycle::from) {
            None => None,
            Some(before) => {
                let (after, event) = before.after($happening, node, $now);
                if after != before {
                    let columns = LifecycleColumns::of(&after)?;
                    let replace =
                        sqlx::query(REPLACE).bind(node.as_str()).bind(columns.retired_because);
                    replace
                        .bind(columns.retired_at)
                        .bind(columns.offline_since)
                        .bind(columns.out_of_service)
                        .bind(columns.service_past)
                        .bind(after.out().filter(|out| !out.overrun).and_then(|out| out.until))
                        .execute(&mut *$tx)
                        .await?;
                }
                if after.is_retired() != before.is_retired() || after.out() != before.out() {
                    let note = sqlx::query($crate::store::changes::NOTE_CHANGE);
                    note.bind(node.as_str()).execute(&mut *$tx).await?;
                }
                event
            }
        }
    }};
}
pub(super) use advance_lifecycle;

impl Store {
    /// Retires the nodes whose Kubernetes Nodes were deleted before `cutoff`.
    pub(crate) async fn retire_deleted(&self, cutoff: Time, now: Time) -> sqlx::Result<()> {
        // The Node may register again at any moment, so the row is checked as it is locked.
        let lock = "UPDATE nodes SET deleted_at = deleted_at WHERE name = $1 AND deleted_at < $2";
        for some in self.deleted_before(cutoff).await?.chunks(super::ROWS_AT_ONCE) {
            in_transaction!(self, |tx| {
                let mut events = Vec::new();
                for node in some {
                    let lock = sqlx::query(lock).bind(node.as_str()).bind(cutoff);
                    if lock.execute(&mut *tx).await?.rows_affected() > 0 {
                        let happening = Happening::NodeStayedDeleted;
                        events.extend(advance_lifecycle!(tx, node, happening, now));
                    }
                }
                record_events!(tx, &events);
            });
        }
        Ok(())
    }

    /// The nodes that are out of service, by name.
    pub(crate) async fn out_of_service(&self) -> sqlx::Result<Vec<(String, OutOfService)>> {
        let sql = "SELECT name, out_of_service FROM nodes WHERE out_of_service IS NOT NULL";
        let rows: Vec<(String, String)> =
            with_pool!(self, |pool| sqlx::query_as(sql).fetch_all(pool).await?);
        Ok(rows.into_iter().filter_map(|(name, out)| Some((name, from_json(&out)?))).collect())
    }

    /// The nodes whose maintenance should be over, and that have not been logged for it, in natural order.
    pub(crate) async fn overrun_nodes(&self, now: Time) -> sqlx::Result<Vec<NodeName>> {
        let sql = "SELECT name FROM nodes WHERE overrun_at IS NOT NULL AND overrun_at <= $1";
        let names: Vec<String> =
            with_pool!(self, |pool| sqlx::query_scalar(sql).bind(now).fetch_all(pool).await?);
        let mut names =
            names.iter().map(|name| parse_name(name)).collect::<sqlx::Result<Vec<_>>>()?;
        names.sort();
        Ok(names)
    }

    /// Applies each happening to its node. The nodes must be in natural order, in which every other writer locks their
    /// rows.
    pub(crate) async fn advance_lifecycles(
        &self,
        happenings: &[(&NodeName, Happening<'_>)],
        now: Time,
    ) -> sqlx::Result<()> {
        for some in happenings.chunks(super::ROWS_AT_ONCE) {
            in_transaction!(self, |tx| {
                let mut events = Vec::new();
                for &(node, happening) in some {
                    events.extend(advance_lifecycle!(tx, node, happening, now));
                }
                record_events!(tx, &events);
            });
        }
        Ok(())
    }
}
