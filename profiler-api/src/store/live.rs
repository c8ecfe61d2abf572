//! Each node's record and latest report.

use std::collections::{BTreeMap, HashMap};

use futures::TryStreamExt;
use profiler_analysis::lifecycle::Happening;
use profiler_analysis::live::{AssessmentSummary, Latest, Record};
use profiler_core::Time;
use profiler_core::load::AgentState;
use profiler_core::name::{NodeName, sort_key};
use sqlx::{query, query_as};

use super::changes::NOTE_CHANGE;
use super::lifecycle::{LifecycleColumns, advance_lifecycle};
use super::machines::replace_machine;
use super::presence::OVERLAPS_OF_A_SHARED_NAME;
use super::{ROWS_AT_ONCE, Store, from_json, to_json};

/// Begins a statement whose rows are [`RecordRow`]s.
macro_rules! select_records {
    ($rest:literal) => {
        concat!(
            "SELECT name, retired_because, retired_at, offline_since, out_of_service, service_past,
                    profile_asked, gated, tainted, cordoned_at, being_removed, profiled_at, profile_basis, machine, summary,
                    (SELECT digest FROM checks k WHERE k.node = name) AS checks_digest,
                    EXISTS (SELECT 1 FROM node_changes c WHERE c.node = name) AS awaits_pass ",
            $rest
        )
    };
}

#[derive(sqlx::FromRow)]
struct RecordRow {
    #[sqlx(try_from = "String")]
    name: NodeName,
    #[sqlx(flatten)]
    lifecycle: LifecycleColumns,
    profile_asked: bool,
    gated: bool,
    tainted: bool,
    cordoned_at: Option<Time>,
    being_removed: bool,
    profiled_at: Option<Time>,
    profile_basis: Option<String>,
    machine: Option<String>,
    checks_digest: Option<String>,
    summary: Option<String>,
    awaits_pass: bool,
}

impl From<RecordRow> for Record {
    fn from(row: RecordRow) -> Self {
        let mut summary: AssessmentSummary =
            row.summary.as_deref().and_then(from_json).unwrap_or_default();
        if row.awaits_pass {
            // The waiting change may be the repeat profile that the node's busy runs call for, so no other profile is
            // asked for yet.
            summary.busy_runs = 0;
        }
        Self {
            name: row.name,
            summary,
            lifecycle: row.lifecycle.into(),
            profiled: row.profiled_at.zip(row.profile_basis),
            asked: row.profile_asked,
            machine: row.machine.as_deref().and_then(from_json).unwrap_or_default(),
            checks_digest: row.checks_digest,
            gated: row.gated,
            cordoned_at: row.cordoned_at,
            is_being_removed: row.being_removed,
            is_closed_by_us: row.tainted,
            is_closed_by_others: row.cordoned_at.is_some() || row.being_removed,
            awaits_pass: row.awaits_pass,
            name_shared: false,
            price: None,
        }
    }
}

#[derive(sqlx::FromRow)]
struct LiveRow {
    #[sqlx(flatten)]
    record: RecordRow,
    latest: Option<String>,
    overlap_count: Option<i64>,
}

impl LiveRow {
    fn parse(self) -> (Record, Option<Latest>) {
        let name_shared = self.overlap_count >= Some(OVERLAPS_OF_A_SHARED_NAME);
        (Record { name_shared, ..self.record.into() }, self.latest.as_deref().and_then(from_json))
    }
}

impl Store {
    /// The nodes that are not retired, in natural order, each in the form that `keep` gives it.
    pub(crate) async fn live_records<T: Send>(
        &self,
        keep: fn(Record) -> T,
    ) -> sqlx::Result<Vec<T>> {
        let sql = select_records!(
            "FROM nodes LEFT JOIN assessments a ON a.node = name WHERE retired_at IS NULL ORDER BY sort_key"
        );
        with_pool!(self, |pool| {
            query_as::<_, RecordRow>(sql)
                .fetch(pool)
                .map_ok(|row| keep(row.into()))
                .try_collect()
                .await
        })
    }

    /// Visits the nodes with their latest reports, a page at a time, so that the reports are never all in memory.
    pub(crate) async fn each_live_node(
        &self,
        mut visit: impl FnMut(Record, Option<Latest>),
    ) -> sqlx::Result<()> {
        let sql = select_records!(
            ", l.body AS latest, overlap_count
             FROM nodes LEFT JOIN assessments a ON a.node = name LEFT JOIN latest l ON l.node = name
             WHERE retired_at IS NULL AND sort_key > $1 ORDER BY sort_key LIMIT $2"
        );
        let mut after = Some(Vec::new());
        while let Some(key) = after {
            let rows: Vec<LiveRow> = with_pool!(self, |pool| query_as(sql)
                .bind(key)
                .bind(ROWS_AT_ONCE as i64)
                .fetch_all(pool)
                .await?);
            after = rows.get(ROWS_AT_ONCE - 1).map(|last| sort_key(last.record.name.as_str()));
            rows.into_iter().map(LiveRow::parse).for_each(|(record, latest)| visit(record, latest));
        }
        Ok(())
    }

    pub(crate) async fn live_node(
        &self,
        name: &NodeName,
    ) -> sqlx::Result<(Record, Option<Latest>)> {
        let sql = select_records!(
            ", l.body AS latest, overlap_count
             FROM nodes LEFT JOIN assessments a ON a.node = name LEFT JOIN latest l ON l.node = name WHERE name = $1"
        );
        with_pool!(self, |pool| query_as(sql)
            .bind(name.as_str())
            .fetch_one(pool)
            .await
            .map(LiveRow::parse))
    }

    /// The records of nodes that have just reported. New ones are added, and silent ones return.
    pub(crate) async fn enrol(
        &self,
        agents: BTreeMap<&NodeName, &AgentState>,
        now: Time,
    ) -> sqlx::Result<HashMap<NodeName, Record>> {
        let sql = self.with_names(select_records!(
            "FROM nodes LEFT JOIN assessments ON node = name WHERE name NAMES"
        ));
        let names = to_json(&Vec::from_iter(agents.keys()))?;
        let rows: Vec<RecordRow> =
            with_pool!(self, |pool| query_as(sql).bind(names).fetch_all(pool).await?);
        let mut records =
            HashMap::from_iter(rows.into_iter().map(|row| (row.name.clone(), Record::from(row))));
        let mut arriving = Vec::new();
        for (name, agent) in agents {
            let happening = records
                .get(name)
                .map_or(Some(Happening::AgentConnected), |record| record.arrival(agent));
            let Some(happening) = happening else { continue };
            if !records.contains_key(name) || matches!(happening, Happening::Replaced) {
                records.insert(name.clone(), Record::new(name.clone()));
            }
            arriving.push((name, agent, happening));
        }
        if !arriving.is_empty() {
            let announce = "INSERT INTO nodes (name, sort_key, announced_basis) VALUES ($1, $2, $3)
                            ON CONFLICT (name) DO UPDATE SET announced_basis = $3";
            in_transaction!(self, |tx| for &(name, agent, happening) in &arriving {
                match happening {
                    Happening::Replaced => replace_machine!(tx, name, now),
                    _ => drop(advance_lifecycle!(tx, name, happening, now)),
                }
                let announce = query(announce).bind(name.as_str()).bind(sort_key(name.as_str()));
                announce.bind(&agent.profile_basis).execute(&mut *tx).await?;
                query(NOTE_CHANGE).bind(name.as_str()).execute(&mut *tx).await?;
            });
        }
        Ok(records)
    }
}
