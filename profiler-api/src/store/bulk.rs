//! The writes of ingest, where speed needs each database's own SQL.
//!
//! Postgres takes a batch as arrays in one statement. SQLite is in this process, so a loop is as quick.

use std::collections::HashSet;
use std::sync::LazyLock;

use profiler_analysis::usage::Sums;
use profiler_analysis::usage::steps::{Rollup, Rollups};
use profiler_core::Time;
use profiler_core::text::join;
use sqlx::{PgConnection, SqliteConnection, query, query_as};

/// A connection keeps a buffer as large as its largest statement, so a large fleet's roll-ups go in pieces.
const ROLLUPS_AT_ONCE: usize = 15_000;

/// A node, a time in microseconds by its clock, and JSON.
pub(super) type SampleRow<'a> = (&'a str, i64, String);

pub(super) trait Bulk {
    /// Returns the keys of those that are new.
    async fn insert_samples(
        &mut self,
        rows: &[SampleRow<'_>],
        now: Time,
    ) -> sqlx::Result<HashSet<(String, i64)>>;

    async fn replace_latest(&mut self, rows: &[LatestRow<'_>], now: Time) -> sqlx::Result<()>;

    async fn add_usage(&mut self, rollups: &Rollups) -> sqlx::Result<()>;
}

pub(super) struct LatestRow<'a> {
    pub(super) node: &'a str,
    /// The JSON of the report.
    pub(super) body: String,
    /// When the node will be offline.
    pub(super) fresh_until: Time,
    /// The time that the sample surely covers, in microseconds by the node's own clock.
    pub(super) covers: [i64; 2],
}

fn replace_latest_from(source: &str) -> String {
    let overlaps = "excluded.sample_start_us < latest.sample_end_us AND excluded.sample_end_us <> latest.sample_end_us";
    format!(
        "INSERT INTO latest (node, body, fresh_until, sample_start_us, sample_end_us, seen_at)
         {source}
         ON CONFLICT (node) DO UPDATE SET
             seen_at = excluded.seen_at, body = excluded.body, fresh_until = excluded.fresh_until,
             sample_start_us = excluded.sample_start_us, sample_end_us = excluded.sample_end_us,
             overlap_count = CASE WHEN latest.overlap_until < excluded.seen_at THEN 0 ELSE latest.overlap_count END
                 + CASE WHEN {overlaps} THEN 1 ELSE 0 END,
             overlap_until = CASE WHEN {overlaps} THEN excluded.fresh_until ELSE latest.overlap_until END"
    )
}

/// How many columns of `usage` are added to: the sums, and the two covered times.
const AMOUNTS: usize = Sums::NAMES.len() + 2;

fn amounts(row: &Rollup) -> impl Iterator<Item = f64> {
    row.sums.to_array().into_iter().chain(row.covered_s)
}

fn add_usage_from(source: &str) -> String {
    let names = || Sums::NAMES.into_iter().chain(["load_s", "slurm_s"]);
    let additions =
        join(names().map(|name| format!("{name} = usage.{name} + excluded.{name}")), ", ");
    let names = join(names(), ", ");
    format!(
        "INSERT INTO usage (scope, step_s, name, start_s, load_coverage, slurm_coverage, {names}) {source}
         ON CONFLICT (scope, step_s, name, start_s) DO UPDATE SET {additions},
         load_coverage = usage.load_coverage | excluded.load_coverage,
         slurm_coverage = usage.slurm_coverage | excluded.slurm_coverage"
    )
}

fn column<R, T>(rows: &[R], field: impl Fn(&R) -> T) -> Vec<T> {
    rows.iter().map(field).collect()
}

impl Bulk for PgConnection {
    async fn insert_samples(
        &mut self,
        rows: &[SampleRow<'_>],
        now: Time,
    ) -> sqlx::Result<HashSet<(String, i64)>> {
        let sql = "INSERT INTO samples (node, taken_us, body, received_at)
                   SELECT *, $4 FROM UNNEST($1::text[], $2::bigint[], $3::text[])
                   ON CONFLICT DO NOTHING RETURNING node, taken_us";
        let bodies: Vec<&str> = rows.iter().map(|row| row.2.as_str()).collect();
        let insert = query_as(sql)
            .bind(column(rows, |row| row.0))
            .bind(column(rows, |row| row.1))
            .bind(bodies);
        Ok(insert.bind(now).fetch_all(self).await?.into_iter().collect())
    }

    async fn replace_latest(&mut self, rows: &[LatestRow<'_>], now: Time) -> sqlx::Result<()> {
        static SQL: LazyLock<String> = LazyLock::new(|| {
            replace_latest_from(
                "SELECT *, $6
                 FROM UNNEST($1::text[], $2::text[], $3::timestamptz[], $4::bigint[], $5::bigint[])",
            )
        });
        let bodies: Vec<&str> = rows.iter().map(|row| row.body.as_str()).collect();
        query(SQL.as_str())
            .bind(column(rows, |row| row.node))
            .bind(bodies)
            .bind(column(rows, |row| row.fresh_until))
            .bind(column(rows, |row| row.covers[0]))
            .bind(column(rows, |row| row.covers[1]))
            .bind(now)
            .execute(self)
            .await
            .map(drop)
    }

    async fn add_usage(&mut self, rollups: &Rollups) -> sqlx::Result<()> {
        static SQL: LazyLock<String> = LazyLock::new(|| {
            let sums = join((0..AMOUNTS).map(|index| format!("${}::float8[]", index + 7)), ", ");
            add_usage_from(&format!(
                "SELECT * FROM UNNEST($1::text[], $2::bigint[], $3::text[], $4::bigint[], $5::bigint[], $6::bigint[], {sums})"
            ))
        });
        let mut rest = rollups.in_all_steps().peekable();
        while rest.peek().is_some() {
            let (keys, rows): (Vec<_>, Vec<_>) = rest.by_ref().take(ROLLUPS_AT_ONCE).unzip();
            let add = query(SQL.as_str())
                .bind(column(&keys, |key| key.0))
                .bind(column(&keys, |key| key.1))
                .bind(column(&keys, |key| key.2))
                .bind(column(&keys, |key| key.3))
                .bind(column(&rows, |row| row.load.0))
                .bind(column(&rows, |row| row.slurm.0));
            let add = (0..AMOUNTS)
                .fold(add, |add, index| add.bind(column(&rows, |row| amounts(row).nth(index))));
            add.execute(&mut *self).await?;
        }
        Ok(())
    }
}

impl Bulk for SqliteConnection {
    async fn insert_samples(
        &mut self,
        rows: &[SampleRow<'_>],
        now: Time,
    ) -> sqlx::Result<HashSet<(String, i64)>> {
        let sql = "INSERT INTO samples (node, taken_us, body, received_at) VALUES ($1, $2, $3, $4) ON CONFLICT DO NOTHING";
        let mut new = HashSet::new();
        for (node, time, body) in rows {
            if query(sql)
                .bind(node)
                .bind(time)
                .bind(body)
                .bind(now)
                .execute(&mut *self)
                .await?
                .rows_affected()
                > 0
            {
                new.insert((node.to_string(), *time));
            }
        }
        Ok(new)
    }

    async fn replace_latest(&mut self, rows: &[LatestRow<'_>], now: Time) -> sqlx::Result<()> {
        static SQL: LazyLock<String> =
            LazyLock::new(|| replace_latest_from("VALUES ($1, $2, $3, $4, $5, $6)"));
        for LatestRow { node, body, fresh_until, covers: [start, end] } in rows {
            query(SQL.as_str())
                .bind(node)
                .bind(body)
                .bind(fresh_until)
                .bind(start)
                .bind(end)
                .bind(now)
                .execute(&mut *self)
                .await?;
        }
        Ok(())
    }

    async fn add_usage(&mut self, rollups: &Rollups) -> sqlx::Result<()> {
        static SQL: LazyLock<String> = LazyLock::new(|| {
            add_usage_from(&format!("VALUES ({})", ["?"; 6 + AMOUNTS].join(", ")))
        });
        for ((scope, step, name, start), row) in rollups.in_all_steps() {
            let keys = query(SQL.as_str())
                .bind(scope)
                .bind(step)
                .bind(name)
                .bind(start)
                .bind(row.load.0)
                .bind(row.slurm.0);
            amounts(&row).fold(keys, |add, sum| add.bind(sum)).execute(&mut *self).await?;
        }
        Ok(())
    }
}
