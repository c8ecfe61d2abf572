//! `profiler-api copy-database`: every row of one database into an empty one, of either kind.
//!
//! The source is read in one snapshot, and is not even migrated. The target gets the source's schema, then its
//! rows, and then later migrations, all in one transaction. So a copy that fails leaves the target empty.

mod rows;

use std::collections::BTreeMap;

use anyhow::{Context, Result, ensure};
use futures::TryStreamExt;
use profiler_core::text::join;
use sqlx::{AssertSqlSafe, ConnectOptions, Connection, PgConnection, SqliteConnection};
use sqlx::{query_as, query_scalar, raw_sql};

use super::connect::{Location, make_private, postgres_connection};
use super::upgrade::{POSTGRES_SCHEMA, REWRITE_AFTER, SQLITE_SCHEMA};
use super::{Document, LabelWrites};
use crate::config::Config;
use rows::{Row, Table};

const MIGRATIONS_TABLE: &str = "_sqlx_migrations";
const ROWS_A_BATCH: usize = 500;

enum Database {
    Postgres(Box<PgConnection>),
    Sqlite(SqliteConnection),
}

macro_rules! with_connection {
    ($database:expr, |$connection:ident| $body:expr) => {
        match $database {
            Database::Postgres(boxed) => {
                let $connection = &mut **boxed;
                $body
            }
            Database::Sqlite($connection) => $body,
        }
    };
}

/// Returns the number of rows in each table.
pub(crate) async fn copy_database(config: &Config, to: &str) -> Result<BTreeMap<String, i64>> {
    let to = Location::parse(to).context("--to")?;
    let mut source =
        Database::source(Location::of(config)?).await.context("cannot read the source")?;
    let version = source.schema_version().await?;
    let mut target = Database::target(to).await.context("cannot use the target")?;
    let present = target.tables().await?;
    ensure!(
        present.is_empty(),
        "the target is not empty, so nothing was copied: it has the tables {}. \
         Give a new database, on which no server has been started",
        join(present.iter().map(|table| &table.name), ", ")
    );
    target.migrate_to(version).await?;
    let mut counts = BTreeMap::new();
    for table in target.tables().await?.iter().filter(|table| table.name != MIGRATIONS_TABLE) {
        let copied = copy_table(&mut source, &mut target, table).await;
        let failure = || format!("nothing was copied, since the table {} could not be", table.name);
        counts.insert(table.name.clone(), copied.with_context(failure)?);
    }
    // The first server on the copy runs the remaining migrations, as it would have on the source.
    target.migrate_to(REWRITE_AFTER).await?;
    // Without this, a dry run on the copy would lift the taints of a server that goes on with the source.
    target
        .execute(format!("UPDATE documents SET body = '{{}}' WHERE name = '{}'", LabelWrites::NAME))
        .await?;
    target.execute("COMMIT".into()).await?;
    Ok(counts)
}

async fn copy_table(source: &mut Database, target: &mut Database, table: &Table) -> Result<i64> {
    // The migrations have given each counter a row.
    target.execute(format!("DELETE FROM {}", table.name)).await?;
    let select = AssertSqlSafe(format!("SELECT {} FROM {}", table.columns, table.name));
    with_connection!(&mut *source, |connection| {
        let mut batches = sqlx::query(select).fetch(connection).try_chunks(ROWS_A_BATCH);
        while let Some(batch) = batches.try_next().await.map_err(|error| error.1)? {
            let batch = batch.iter().map(Row::cells).collect::<Result<Vec<_>>>()?;
            match target {
                Database::Postgres(target) => table.add_to_postgres(target, &batch).await?,
                Database::Sqlite(target) => table.add_to_sqlite(target, batch).await?,
            }
        }
    });
    if let Some(id) = &table.identity {
        let sequence = format!("pg_get_serial_sequence('{}', '{id}')", table.name);
        target.execute(format!("SELECT setval({sequence}, MAX({id})) FROM {}", table.name)).await?;
    }
    let (read, written) = (source.count(table).await?, target.count(table).await?);
    ensure!(read == written, "the source has {read} rows, and the target {written}");
    Ok(written)
}

impl Database {
    async fn source(location: Location) -> Result<Self> {
        match location {
            Location::Postgres(options) => {
                let connection = postgres_connection(&options).await?.into();
                Self::Postgres(connection)
                    .begin("BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY")
                    .await
            }
            Location::Sqlite(options) => {
                let file = options.get_filename();
                ensure!(file.exists(), "there is no database {}", file.display());
                Self::Sqlite(options.read_only(true).connect().await?).begin("BEGIN").await
            }
        }
    }

    async fn target(location: Location) -> Result<Self> {
        match location {
            Location::Postgres(options) => {
                Self::Postgres(postgres_connection(&options).await?.into()).begin("BEGIN").await
            }
            Location::Sqlite(options) => {
                make_private(options.get_filename());
                Self::Sqlite(options.connect().await?).begin("BEGIN").await
            }
        }
    }

    /// Only `COMMIT` ends the transaction. sqlx must know of it, so that it runs migrations within it.
    async fn begin(mut self, statement: &'static str) -> Result<Self> {
        with_connection!(&mut self, |connection| std::mem::forget(
            connection.begin_with(statement).await?
        ));
        Ok(self)
    }

    async fn execute(&mut self, sql: String) -> sqlx::Result<()> {
        with_connection!(self, |connection| raw_sql(AssertSqlSafe(sql))
            .execute(connection)
            .await
            .map(drop))
    }

    async fn count(&mut self, table: &Table) -> sqlx::Result<i64> {
        let sql = AssertSqlSafe(format!("SELECT COUNT(*) FROM {}", table.name));
        with_connection!(self, |connection| query_scalar(sql).fetch_one(connection).await)
    }

    async fn schema_version(&mut self) -> Result<i64> {
        let sql = "SELECT MAX(version) FROM _sqlx_migrations";
        let version =
            with_connection!(self, |connection| query_scalar(sql).fetch_one(connection).await);
        let version = version.context("the source is not a database of Cluster Profiler")?;
        ensure!(
            SQLITE_SCHEMA.version_exists(version),
            "a newer release has upgraded the source (migration {version}): copy it with that release"
        );
        Ok(version)
    }

    async fn migrate_to(&mut self, version: i64) -> Result<()> {
        let migrated = match self {
            Self::Postgres(connection) => POSTGRES_SCHEMA.run_to(version, &mut **connection).await,
            Self::Sqlite(connection) => SQLITE_SCHEMA.run_to(version, connection).await,
        };
        migrated.context("cannot create the target's tables")
    }

    /// `nodes` comes first, since other tables refer to it.
    async fn tables(&mut self) -> sqlx::Result<Vec<Table>> {
        let sql = match self {
            Self::Postgres(_) => {
                "SELECT table_name::TEXT AS name, string_agg(quote_ident(column_name), ', ') AS columns,
                        MAX(column_name::TEXT) FILTER (WHERE is_identity = 'YES') AS identity
                 FROM information_schema.columns JOIN information_schema.tables USING (table_schema, table_name)
                 WHERE table_schema = current_schema() AND table_type = 'BASE TABLE'
                 GROUP BY table_name ORDER BY table_name <> 'nodes', table_name"
            }
            Self::Sqlite(_) => {
                r#"SELECT t.name, group_concat('"' || c.name || '"', ', ') AS columns, NULL AS identity
                   FROM sqlite_schema t, pragma_table_info(t.name) c
                   WHERE t.type = 'table' AND t.name NOT LIKE 'sqlite%'
                   GROUP BY t.name ORDER BY t.name <> 'nodes', t.name"#
            }
        };
        with_connection!(self, |connection| query_as(sql).fetch_all(connection).await)
    }
}
