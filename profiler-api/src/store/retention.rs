//! Deletes what is older than its time, so that the database stops growing.

use std::time::Duration;

use profiler_core::Time;
use profiler_core::event::EventKind;
use profiler_core::period::ago;
use profiler_core::text::join;
use profiler_core::usage::Scope;
use sqlx::{AssertSqlSafe, query};

use super::{Pool, Store};
use crate::config::Retention;

/// Rows in one statement, so that ingest never waits long.
const CHUNK: u64 = 2000;

const MOST_EVENTS: i64 = 1_000_000;
const ANSWERS_KEPT_FOR: Duration = Duration::from_mins(10);

impl Store {
    pub(crate) async fn prune(&self, retention: &Retention, now: Time) -> sqlx::Result<()> {
        self.delete("samples", "received_at < $1", ago(now, retention.samples)).await?;
        self.delete("actions", "received_at < $1", ago(now, retention.actions)).await?;
        let kinds = join(EventKind::OF_REPAIRS.map(|kind| format!("'{}'", kind.as_str())), ", ");
        let may_go =
            format!("NOT (kind IN ({kinds}) AND EXISTS (SELECT 1 FROM nodes WHERE name = node))");
        self.delete("events", &format!("time < $1 AND {may_go}"), ago(now, retention.events))
            .await?;
        let is_surplus = format!("id <= (SELECT last_id FROM event_counter) - $1 AND {may_go}");
        self.delete("events", &is_surplus, MOST_EVENTS).await?;
        self.delete("commands", "expires_at < $1", ago(now, ANSWERS_KEPT_FOR)).await?;
        for table in ["readings", "sensors"] {
            self.delete(table, "taken_at < $1", ago(now, retention.hours)).await?;
        }
        let scopes = join(Scope::ALL.map(|scope| format!("'{}'", scope.as_str())), ", ");
        for (step, age) in retention.of_steps() {
            let condition = format!("step_s = {step} AND scope IN ({scopes}) AND start_s < $1");
            self.delete("usage", &condition, ago(now, age).timestamp() - step).await?;
        }
        Ok(())
    }

    async fn delete<T>(&self, table: &str, condition: &str, cutoff: T) -> sqlx::Result<()>
    where
        T: Copy + for<'a> sqlx::Encode<'a, sqlx::Postgres> + for<'a> sqlx::Encode<'a, sqlx::Sqlite>,
        T: sqlx::Type<sqlx::Postgres> + sqlx::Type<sqlx::Sqlite>,
    {
        let sql = match self.pool {
            Pool::Postgres(_) => format!(
                "DELETE FROM {table} WHERE ctid = ANY(ARRAY(SELECT ctid FROM {table} WHERE {condition} LIMIT {CHUNK}))"
            ),
            Pool::Sqlite(_) => format!(
                "DELETE FROM {table} WHERE rowid IN (SELECT rowid FROM {table} WHERE {condition} LIMIT {CHUNK})"
            ),
        };
        while with_pool!(self, |pool| query(AssertSqlSafe(sql.as_str()))
            .bind(cutoff)
            .execute(pool)
            .await?
            .rows_affected())
            == CHUNK
        {
            tokio::time::sleep(Duration::from_millis(20)).await;
        }
        Ok(())
    }
}
