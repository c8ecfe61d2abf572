//! Reads the event log. `record_events!` writes it, inside the transaction of each change.

use profiler_core::Time;
use profiler_core::event::{Event, EventKind};
use profiler_core::name::NodeName;
use sqlx::{query_as, query_scalar};

use super::{Slice, Store};

type Row = (i64, Time, String, Option<String>, Option<String>, String);

impl Store {
    /// Newest first: those of one node, or all.
    pub(crate) async fn events(
        &self,
        node: Option<&NodeName>,
        since: Time,
        slice: Slice<i64>,
    ) -> sqlx::Result<Vec<Event>> {
        // Two statements, so that each can use its index.
        let sql = match node {
            Some(_) => {
                "SELECT id, time, kind, node, actor, text FROM events
                        WHERE node = $1 AND time >= $2 AND id < $3 ORDER BY id DESC LIMIT $4"
            }
            None => {
                "SELECT id, time, kind, node, actor, text FROM events
                     WHERE $1 = '' AND time >= $2 AND id < $3 ORDER BY id DESC LIMIT $4"
            }
        };
        let rows: Vec<Row> = with_pool!(self, |pool| query_as(sql)
            .bind(node.map_or("", NodeName::as_str))
            .bind(since)
            .bind(slice.after.unwrap_or(i64::MAX))
            .bind(slice.limit)
            .fetch_all(pool)
            .await?);
        Ok(rows.into_iter().map(event).collect())
    }

    /// Oldest first.
    pub(crate) async fn events_after(&self, id: i64, limit: i64) -> sqlx::Result<Vec<Event>> {
        let sql = "SELECT id, time, kind, node, actor, text FROM events WHERE id > $1 ORDER BY id LIMIT $2";
        let rows: Vec<Row> =
            with_pool!(self, |pool| query_as(sql).bind(id).bind(limit).fetch_all(pool).await?);
        Ok(rows.into_iter().map(event).collect())
    }

    /// Its id, or 0 if there is none.
    pub(crate) async fn last_event_before(&self, time: Time) -> sqlx::Result<i64> {
        let sql = "SELECT COALESCE(MAX(id), 0) FROM events WHERE time < $1";
        with_pool!(self, |pool| query_scalar(sql).bind(time).fetch_one(pool).await)
    }
}

fn event((id, time, kind, node, actor, text): Row) -> Event {
    let node = node.and_then(|name| name.parse().ok());
    Event { id, time, kind: EventKind::named(&kind), node, actor, text }
}
