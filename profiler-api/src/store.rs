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

mod assessments;
mod bulk;
mod documents;
mod leadership;
mod live;
mod load;
mod nodes;
mod profiles;
mod readings;
mod retention;
mod slurm;
mod tokens;
mod usage;

use std::time::Duration;

use anyhow::{Context, Result, bail};
use sqlx::postgres::{PgConnectOptions, PgPoolOptions};
use sqlx::sqlite::{SqliteConnectOptions, SqliteJournalMode, SqlitePoolOptions};
use sqlx::{Connection, PgConnection, PgPool, SqlitePool};

use crate::config::Config;
pub(crate) use assessments::{Outcome, Pending};
pub(crate) use documents::{Document, LabelControl};
pub(crate) use readings::MOST_SENSORS;
pub(crate) use retention::ago;
pub(crate) use usage::{COARSE_STEP_S, FINE_STEP_S};

const CONNECTIONS: u32 = 8;
const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);

/// How long a writer waits for SQLite's one write lock: longer than the largest import takes.
const SQLITE_PATIENCE: Duration = Duration::from_secs(60);

pub(crate) struct Store {
    pool: Pool,
}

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
        let pool = match config.database_url.as_deref().filter(|url| !url.is_empty()) {
            None => {
                sqlite(SqliteConnectOptions::new().filename(config.data_dir()?.join("profiler.db")))
                    .await?
            }
            Some(url) if url.starts_with("sqlite:") => sqlite(url.parse()?).await?,
            Some(url) if url.starts_with("postgres://") || url.starts_with("postgresql://") => {
                postgres(url).await?
            }
            Some(_) => bail!("the database URL must begin with postgres:// or sqlite:"),
        };
        let migrated = match &pool {
            Pool::Postgres(pool) => sqlx::migrate!("../migrations/postgres").run(pool).await,
            Pool::Sqlite(pool) => sqlx::migrate!("../migrations/sqlite").run(pool).await,
        };
        if let Err(sqlx::migrate::MigrateError::VersionMissing(version)) = migrated {
            bail!(
                "a newer release has upgraded this database (migration {version}): run that release, or restore a backup"
            );
        }
        migrated.context("cannot bring the database's schema up to date")?;
        Ok(Self { pool })
    }

    pub(crate) async fn ping(&self) -> sqlx::Result<()> {
        with_pool!(self, |pool| sqlx::query("SELECT 1").execute(pool).await.map(drop))
    }

    /// SQLite fails a transaction that reads and then writes, unless it took the lock at the start.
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

fn from_json<T: serde::de::DeserializeOwned>(text: &str) -> sqlx::Result<T> {
    serde_json::from_str(text).map_err(sqlx::Error::decode)
}

async fn postgres(url: &str) -> Result<Pool> {
    let options: PgConnectOptions = url.parse().context("the database URL is not valid")?;
    let place =
        format!("cannot connect to Postgres at {}:{}", options.get_host(), options.get_port());
    // A pool would retry, and then say only that it timed out.
    let first = tokio::time::timeout(CONNECT_TIMEOUT, PgConnection::connect_with(&options)).await;
    first.context(place.clone())?.context(place)?.close().await?;
    let pool = PgPoolOptions::new().max_connections(CONNECTIONS).acquire_timeout(CONNECT_TIMEOUT);
    Ok(Pool::Postgres(pool.connect_lazy_with(options)))
}

async fn sqlite(options: SqliteConnectOptions) -> Result<Pool> {
    let place = format!("cannot open the database {}", options.get_filename().display());
    let options = options
        .create_if_missing(true)
        .journal_mode(SqliteJournalMode::Wal)
        .busy_timeout(SQLITE_PATIENCE);
    let pool = SqlitePoolOptions::new().max_connections(CONNECTIONS).connect_with(options);
    Ok(Pool::Sqlite(pool.await.context(place)?))
}
