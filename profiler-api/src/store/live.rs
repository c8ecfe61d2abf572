//! Each node's record and latest report.

use std::collections::{BTreeSet, HashMap};

use profiler_analysis::live::{Latest, Record};
use profiler_analysis::stored::StoredSummary;
use profiler_core::Time;
use profiler_core::name::{NodeName, sort_key};
use sqlx::{query, query_as};

use super::nodes::{key_after, parse_name};
use super::{Pool, Slice, Store, from_json, to_json};

#[derive(sqlx::FromRow)]
struct Row {
    name: String,
    retired: bool,
    retired_by_admin: bool,
    profile_asked: bool,
    profiled_at: Option<Time>,
    profile_basis: Option<String>,
    brief: Option<String>,
    #[sqlx(default)]
    latest: Option<String>,
}

macro_rules! select {
    ($more:literal, $rest:literal) => {
        concat!(
            "SELECT name, retired, retired_by_admin, profile_asked, profiled_at, profile_basis,
             (SELECT brief FROM assessments WHERE node = name) AS brief",
            $more,
            " FROM nodes WHERE ",
            $rest
        )
    };
}

impl Row {
    fn summary(&self) -> Option<StoredSummary> {
        self.brief.as_deref().and_then(from_json)
    }

    fn record(&self, summary: Option<StoredSummary>) -> sqlx::Result<Record> {
        Ok(Record {
            name: parse_name(&self.name)?,
            brief: summary.unwrap_or_default().into(),
            profiled: self.profiled_at.zip(self.profile_basis.clone()),
            asked: self.profile_asked,
            retired: self.retired_by_admin,
        })
    }
}

impl Store {
    /// The nodes that are not retired, in natural order.
    pub(crate) async fn live_nodes(
        &self,
        slice: Slice<NodeName>,
    ) -> sqlx::Result<Vec<(Record, Option<Latest>)>> {
        let sql = select!(
            ", (SELECT body FROM latest WHERE node = name) AS latest",
            "sort_key > $1 AND NOT retired ORDER BY sort_key LIMIT $2"
        );
        let rows: Vec<Row> = with_pool!(self, |pool| query_as(sql)
            .bind(key_after(&slice))
            .bind(slice.limit)
            .fetch_all(pool)
            .await?);
        let mut nodes = Vec::new();
        for row in rows {
            nodes.push(self.read_live(row).await?);
        }
        Ok(nodes)
    }

    async fn read_live(&self, row: Row) -> sqlx::Result<(Record, Option<Latest>)> {
        let summary = row.summary();
        if row.brief.is_some() && summary.is_none() {
            self.reassess(&row.name).await?;
        }
        Ok((row.record(summary)?, row.latest.as_deref().and_then(from_json)))
    }

    pub(crate) async fn live_node(
        &self,
        name: &NodeName,
    ) -> sqlx::Result<(Record, Option<Latest>)> {
        let sql = select!(", (SELECT body FROM latest WHERE node = name) AS latest", "name = $1");
        let row =
            with_pool!(self, |pool| query_as(sql).bind(name.as_str()).fetch_one(pool).await?);
        self.read_live(row).await
    }

    /// The records of nodes that have just reported. New ones are added, and silent ones return.
    pub(crate) async fn enrol(
        &self,
        names: BTreeSet<&NodeName>,
    ) -> sqlx::Result<HashMap<NodeName, Record>> {
        let list: Vec<&str> = names.iter().map(|name| name.as_str()).collect();
        let rows: Vec<Row> = match &self.pool {
            Pool::Postgres(pool) => {
                query_as(select!("", "name = ANY($1)")).bind(&list).fetch_all(pool).await?
            }
            Pool::Sqlite(pool) => {
                query_as(select!("", "name IN (SELECT value FROM json_each($1))"))
                    .bind(to_json(&list)?)
                    .fetch_all(pool)
                    .await?
            }
        };
        let rows: HashMap<&str, &Row> = rows.iter().map(|row| (row.name.as_str(), row)).collect();
        let arriving: Vec<&&str> = list
            .iter()
            .filter(|name| rows.get(*name).is_none_or(|row| row.retired && !row.retired_by_admin))
            .collect();
        if !arriving.is_empty() {
            let sql = "INSERT INTO nodes (name, sort_key, revision) VALUES ($1, $2, 0)
                       ON CONFLICT (name) DO UPDATE SET retired = nodes.retired_by_admin, revision = nodes.revision + 1";
            in_transaction!(self, |tx| for name in &arriving {
                query(sql).bind(name).bind(sort_key(name)).execute(&mut *tx).await?;
            });
        }
        let record = |name: &NodeName| {
            rows.get(name.as_str())
                .map_or_else(|| Ok(Record::new(name.clone())), |row| row.record(row.summary()))
        };
        names.into_iter().map(|name| Ok((name.clone(), record(name)?))).collect()
    }
}
