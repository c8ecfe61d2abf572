//! All the SQL. One body of it serves Postgres and SQLite.

/// Runs `$body` with the pool, whichever kind it is.
macro_rules! with_pool {
    ($store:expr, |$pool:ident| $body:expr) => {
        match &$store.pool {
            $crate::store::Pool::Postgres($pool) => $body,
            $crate::store::Pool::Sqlite($pool) => $body,
        }
    };
}

/// Runs `$body` in a transaction, and commits it unless `$body` returns early.
macro_rules! in_transaction {
    ($store:expr, |$tx:ident| $body:expr) => {
        with_pool!($store, |pool| {
            let mut transaction = pool.begin_with($store.begin()).await?;
            let $tx = &mut *transaction;
            let outcome = $body;
            transaction.commit().await?;
            outcome
        })
    };
}

/// Adds to the event log. It comes last in its transaction, since it keeps other writers waiting.
macro_rules! record_events {
    ($tx:ident, $events:expr) => {
        record_events!($tx, $events, chrono::Utc::now())
    };
    ($tx:ident, $events:expr, $now:expr) => {{
        let events: &[profiler_core::event::NewEvent] = $events;
        if !events.is_empty() {
            let reserve = sqlx::query_scalar("UPDATE event_counter SET last_id = last_id + $1 RETURNING last_id");
            let last_id: i64 = reserve.bind(events.len() as i64).fetch_one(&mut *$tx).await?;
            let now: profiler_core::Time = $now;
            for (event, id) in events.iter().zip(last_id + 1 - events.len() as i64..) {
                sqlx::query("INSERT INTO events (id, time, kind, node, actor, text) VALUES ($1, $2, $3, $4, $5, $6)")
                    .bind(id)
                    .bind(now)
                    .bind(event.kind.as_str())
                    .bind(event.node.as_ref().map(|node| node.as_str()))
                    .bind(&event.actor)
                    .bind(&event.text)
                    .execute(&mut *$tx)
                    .await?;
            }
        }
    }};
}

mod assessments;
mod bulk;
mod changes;
mod checks;
mod commands;
mod connect;
mod copy;
mod documents;
mod effects;
mod events;
mod forgetting;
mod health;
mod heat;
mod histories;
mod leadership;
mod lifecycle;
mod live;
mod load;
mod machines;
mod network;
mod nodes;
mod packing;
mod presence;
mod profiles;
mod readings;
mod repeats;
mod retention;
mod rows;
mod slurm;
mod slurm_states;
mod tokens;
mod turns;
mod upgrade;
mod usage;

use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use sqlx::{PgPool, SqlitePool};

use crate::config::Config;
pub(crate) use assessments::Outcome;
pub(crate) use changes::NodeRow;
pub(crate) use commands::Queued;
pub(crate) use copy::copy_database;
pub(crate) use documents::{Document, LabelWrites, RegroupProgress};
pub(crate) use effects::{Absence, Effect};
pub(crate) use events::EventFilter;
pub(crate) use health::is_about_the_data;
pub(crate) use load::clock_error;
pub(crate) use presence::Presence;
pub(crate) use profiles::Source;
pub(crate) use readings::MOST_SENSORS;
pub(crate) use rows::Rows;
pub(crate) use slurm_states::{Closure, SPARED_BY_SLURM, SlurmStates};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);

/// A whole fleet is read in pages of this many rows. SQLite's thread can hand over a page without waiting for
/// the reader, which matters because waking a thread costs more than reading a row.
pub(crate) const ROWS_AT_ONCE: usize = 250;

#[derive(Clone)]
pub(crate) struct Store {
    pool: Pool,
    health: Arc<health::WriteHealth>,
    membership: Arc<slurm::MembershipCache>,
}

#[derive(Clone)]
enum Pool {
    Postgres(PgPool),
    Sqlite(SqlitePool),
}

/// Which part of a list to read: up to `limit` items after `after`.
pub(crate) struct Slice<K> {
    pub(crate) after: Option<K>,
    pub(crate) limit: i64,
}

impl<K> Slice<K> {
    pub(crate) const ALL: Self = Self { after: None, limit: i64::MAX };
}

impl Store {
    /// Connects, and brings the schema up to date.
    pub(crate) async fn open(config: &Config) -> Result<Self> {
        let pool = connect::Location::of(config)?.open().await?;
        let store = Self { pool, health: Arc::default(), membership: Arc::default() };
        store.upgrade().await?;
        Ok(store)
    }

    /// The statement with `NAMES` replaced by a test for the names that `$1` gives as a JSON list.
    fn with_names(&self, sql: &str) -> sqlx::AssertSqlSafe<String> {
        let test = match self.pool {
            Pool::Postgres(_) => "= ANY(ARRAY(SELECT json_array_elements_text(CAST($1 AS JSON))))",
            Pool::Sqlite(_) => "IN (SELECT value FROM json_each($1))",
        };
        sqlx::AssertSqlSafe(sql.replace("NAMES", test))
    }

    /// Begins a write transaction. SQLite fails one that reads and then writes, unless it took the lock at the start.
    fn begin(&self) -> &'static str {
        match self.pool {
            Pool::Postgres(_) => "BEGIN",
            Pool::Sqlite(_) => "BEGIN IMMEDIATE",
        }
    }
}

/// JSON that is only ever read back whole is kept as text, which is the cheapest to write.
fn to_json(value: &impl serde::Serialize) -> sqlx::Result<String> {
    serde_json::to_string(value).map_err(|error| sqlx::Error::Encode(error.into()))
}

/// A stored value that cannot be read is passed over, so that one bad row stops nothing else.
fn from_json<T: serde::de::DeserializeOwned>(text: &str) -> Option<T> {
    let what = std::any::type_name::<T>();
    serde_json::from_str(text)
        .inspect_err(|error| tracing::warn!("a stored {what} cannot be read: {error}"))
        .ok()
}
