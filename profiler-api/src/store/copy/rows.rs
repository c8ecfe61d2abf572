//! Carries the values of any table between Postgres and SQLite.

use anyhow::{Result, bail};
use profiler_core::Time;
use profiler_core::text::join;
use sqlx::postgres::PgRow;
use sqlx::sqlite::SqliteRow;
use sqlx::{AssertSqlSafe, PgConnection, Row as _, SqliteConnection, TypeInfo, ValueRef};

#[derive(sqlx::FromRow)]
pub(super) struct Table {
    pub(super) name: String,
    /// The columns' names with commas between, as a statement lists them.
    pub(super) columns: String,
    /// The column that Postgres numbers by itself.
    pub(super) identity: Option<String>,
}

/// A value as SQLite keeps it: a truth value is an integer, and a time or JSON is text.
pub(super) enum Cell {
    Null,
    Integer(i64),
    Real(f64),
    Text(String),
    Bytes(Vec<u8>),
}

pub(super) trait Row {
    fn cells(&self) -> Result<Vec<Cell>>;
}

impl Row for SqliteRow {
    fn cells(&self) -> Result<Vec<Cell>> {
        let cell = |index| {
            let value = self.try_get_raw(index)?;
            Ok(match value.type_info().name() {
                _ if value.is_null() => Cell::Null,
                "INTEGER" => Cell::Integer(self.try_get(index)?),
                "REAL" => Cell::Real(self.try_get(index)?),
                "BLOB" => Cell::Bytes(self.try_get(index)?),
                _ => Cell::Text(self.try_get(index)?),
            })
        };
        (0..self.len()).map(cell).collect()
    }
}

impl Row for PgRow {
    fn cells(&self) -> Result<Vec<Cell>> {
        let cell = |index| {
            let value = self.try_get_raw(index)?;
            Ok(match value.type_info().name() {
                _ if value.is_null() => Cell::Null,
                "INT8" => Cell::Integer(self.try_get(index)?),
                "BOOL" => Cell::Integer(self.try_get::<bool, _>(index)?.into()),
                "FLOAT8" => Cell::Real(self.try_get(index)?),
                "BYTEA" => Cell::Bytes(self.try_get(index)?),
                "TEXT" => Cell::Text(self.try_get(index)?),
                // SQLite compares times as text, so this must be the form in which sqlx writes them.
                "TIMESTAMPTZ" => Cell::Text(self.try_get::<Time, _>(index)?.to_rfc3339()),
                "JSONB" => Cell::Text(self.try_get::<serde_json::Value, _>(index)?.to_string()),
                other => bail!("a column has the type {other}, which cannot be copied"),
            })
        };
        (0..self.len()).map(cell).collect()
    }
}

impl Cell {
    /// The row as CSV, which Postgres parses as each column's own type. Only a field that is empty and unquoted is
    /// null.
    fn to_csv(&self) -> String {
        match self {
            Self::Null => String::new(),
            Self::Integer(number) => number.to_string(),
            Self::Real(number) => format!("{number:e}"),
            Self::Text(text) => format!("\"{}\"", text.replace('"', "\"\"")),
            Self::Bytes(bytes) => format!("\\x{}", hex::encode(bytes)),
        }
    }
}

impl Table {
    pub(super) async fn add_to_postgres(
        &self,
        target: &mut PgConnection,
        rows: &[Vec<Cell>],
    ) -> sqlx::Result<()> {
        let line = |row: &Vec<Cell>| join(row.iter().map(Cell::to_csv), ",") + "\n";
        let statement = format!("COPY {} ({}) FROM STDIN (FORMAT csv)", self.name, self.columns);
        let mut copy = target.copy_in_raw(&statement).await?;
        copy.send(String::from_iter(rows.iter().map(line)).into_bytes()).await?;
        copy.finish().await.map(drop)
    }

    pub(super) async fn add_to_sqlite(
        &self,
        target: &mut SqliteConnection,
        rows: Vec<Vec<Cell>>,
    ) -> sqlx::Result<()> {
        let places = |row: &Vec<Cell>| format!("({})", join(row.iter().map(|_| "?"), ", "));
        let values = join(rows.iter().map(places), ", ");
        let sql = format!("INSERT INTO {} ({}) VALUES {values}", self.name, self.columns);
        let insert = sqlx::query(AssertSqlSafe(sql));
        let insert = rows.into_iter().flatten().fold(insert, |insert, cell| match cell {
            Cell::Null => insert.bind(None::<i64>),
            Cell::Integer(number) => insert.bind(number),
            Cell::Real(number) => insert.bind(number),
            Cell::Text(text) => insert.bind(text),
            Cell::Bytes(bytes) => insert.bind(bytes),
        });
        insert.execute(target).await.map(drop)
    }
}
