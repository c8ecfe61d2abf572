//! Each node's record and latest report.

use std::collections::{BTreeMap, HashMap};

use futures::TryStreamExt;
use futures::stream::BoxStream;
use profiler_analysis::live::{AssessmentSummary, Latest, Record};
use profiler_analysis::stored::StoredSummary;
use profiler_core::Time;
use profiler_core::load::AgentState;
use profiler_core::name::{NodeName, sort_key};
use sqlx::{query, query_as};

use super::machines::REPLACE_MACHINE;
use super::nodes::{key_after, parse_name};
use super::presence::OVERLAPS_OF_A_SHARED_NAME;
use super::{Pool, Slice, Store, from_json, to_json};

#[derive(sqlx::FromRow)]
struct Row {
    name: String,
    retired: bool,
    retired_by_admin: bool,
    profile_asked: bool,
    profiled_at: Option<Time>,
    profile_basis: Option<String>,
    machine_id: Option<String>,
    gated: bool,
    brief: Option<String>,
    is_assessed: Option<bool>,
    #[sqlx(default)]
    overlap_count: Option<i64>,
    #[sqlx(default)]
    latest: Option<String>,
}

macro_rules! select {
    ($rest:literal) => {
        select!("", "", $rest)
    };
    (with_latest $rest:literal) => {
        select!(", l.body AS latest, overlap_count", " LEFT JOIN latest l ON l.node = name", $rest)
    };
    ($columns:literal, $join:literal, $rest:literal) => {
        concat!(
            "SELECT name, retired, retired_by_admin, profile_asked, profiled_at, profile_basis, machine_id, gated,
                    brief, a.revision = n.revision AS is_assessed",
            $columns,
            " FROM nodes n LEFT JOIN assessments a ON a.node = name",
            $join,
            " WHERE ",
            $rest
        )
    };
}

impl Row {
    fn summary(&self) -> Option<StoredSummary> {
        self.brief.as_deref().and_then(from_json)
    }

    fn record(&self, summary: Option<StoredSummary>) -> sqlx::Result<Record> {
        let mut brief = AssessmentSummary::from(summary.unwrap_or_default());
        if self.is_assessed != Some(true) {
            // The node has a newer profile, which may be the repeat that its busy runs call for.
            brief.busy_runs = 0;
        }
        Ok(Record {
            name: parse_name(&self.name)?,
            brief,
            machine_id: self.machine_id.clone(),
            gated: self.gated,
            name_shared: self.overlap_count >= Some(OVERLAPS_OF_A_SHARED_NAME),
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
        let sql = select!(with_latest "sort_key > $1 AND NOT retired ORDER BY sort_key LIMIT $2"
        );
        let after = key_after(&slice);
        let rows = with_pool!(self, |pool| query_as(sql).bind(after).bind(slice.limit).fetch(pool));
        self.read_live(rows).await
    }

    pub(crate) async fn live_node(
        &self,
        name: &NodeName,
    ) -> sqlx::Result<(Record, Option<Latest>)> {
        let sql = select!(with_latest "name = $1");
        let rows = with_pool!(self, |pool| query_as(sql).bind(name.as_str()).fetch(pool));
        self.read_live(rows).await?.pop().ok_or(sqlx::Error::RowNotFound)
    }

    async fn read_live(
        &self,
        mut rows: BoxStream<'_, sqlx::Result<Row>>,
    ) -> sqlx::Result<Vec<(Record, Option<Latest>)>> {
        let (mut nodes, mut unreadable) = (Vec::new(), Vec::new());
        while let Some(row) = rows.try_next().await? {
            let summary = row.summary();
            unreadable.extend((row.brief.is_some() && summary.is_none()).then(|| row.name.clone()));
            nodes.push((row.record(summary)?, row.latest.as_deref().and_then(from_json)));
        }
        drop(rows);
        for name in unreadable {
            self.reassess(&name).await?;
        }
        Ok(nodes)
    }

    /// The records of nodes that have just reported. New ones are added, and silent ones return.
    pub(crate) async fn enrol(
        &self,
        agents: BTreeMap<&NodeName, &AgentState>,
        now: Time,
    ) -> sqlx::Result<HashMap<NodeName, Record>> {
        let list: Vec<&str> = agents.keys().map(|name| name.as_str()).collect();
        let rows: Vec<Row> = match &self.pool {
            Pool::Postgres(pool) => {
                query_as(select!("name = ANY($1)")).bind(&list).fetch_all(pool).await?
            }
            Pool::Sqlite(pool) => {
                query_as(select!("name IN (SELECT value FROM json_each($1))"))
                    .bind(to_json(&list)?)
                    .fetch_all(pool)
                    .await?
            }
        };
        let rows: HashMap<&str, &Row> = rows.iter().map(|row| (row.name.as_str(), row)).collect();
        let (mut records, mut arriving) = (HashMap::new(), Vec::new());
        for (name, agent) in agents {
            let row = rows.get(name.as_str());
            let mut record =
                row.map_or_else(|| Ok(Record::new(name.clone())), |row| row.record(row.summary()))?;
            // While the known machine is in service, another one under its name may be sharing the name, and
            // not replacing it.
            let is_successor = row.is_some_and(|row| row.retired) && record.is_other_machine(agent);
            if is_successor || row.is_none_or(|row| row.retired && !row.retired_by_admin) {
                arriving.push((name.as_str(), agent, is_successor));
            }
            if is_successor {
                record = Record::new(name.clone());
            }
            records.insert(name.clone(), record);
        }
        if !arriving.is_empty() {
            let sql = "INSERT INTO nodes (name, sort_key, revision, announced_basis) VALUES ($1, $2, 0, $3)
                       ON CONFLICT (name) DO UPDATE
                       SET retired = nodes.retired_by_admin, revision = nodes.revision + 1, announced_basis = $3";
            in_transaction!(self, |tx| for &(name, agent, is_successor) in &arriving {
                for statement in REPLACE_MACHINE.into_iter().filter(|_| is_successor) {
                    query(statement).bind(name).bind(now).execute(&mut *tx).await?;
                }
                query(sql)
                    .bind(name)
                    .bind(sort_key(name))
                    .bind(&agent.profile_basis)
                    .execute(&mut *tx)
                    .await?;
            });
        }
        Ok(records)
    }
}
