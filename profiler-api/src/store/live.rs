//! Each node's record and latest report.

mod figures;
mod page;

use std::collections::{BTreeMap, HashMap};

use profiler_analysis::live::{AssessmentSummary, Latest, Record};
use profiler_analysis::stored::StoredSummary;
use profiler_core::Time;
use profiler_core::load::AgentState;
use profiler_core::name::{NodeName, sort_key};
use sqlx::{query, query_scalar};

use super::machines::REPLACE_MACHINE;
use super::{Slice, Store, from_json};
pub(super) use figures::Figures;
pub(crate) use page::{Detail, Line};

impl Store {
    /// The nodes that are not retired, in natural order.
    pub(crate) async fn live_nodes(
        &self,
        slice: Slice<NodeName>,
    ) -> sqlx::Result<Vec<(Record, Option<Latest>)>> {
        let mut nodes = Vec::new();
        self.each_live_node(slice, |record, latest| nodes.push((record, latest))).await?;
        Ok(nodes)
    }

    /// The same a page at a time, so that the nodes' whole reports are never all in memory.
    pub(crate) async fn each_live_node(
        &self,
        slice: Slice<NodeName>,
        mut visit: impl FnMut(Record, Option<Latest>),
    ) -> sqlx::Result<()> {
        let mut rest = Some(slice);
        while let Some(slice) = rest {
            let page;
            (page, rest) = self.page_in_service(&slice, Detail::Whole).await?;
            for line in page.lines()? {
                let latest = line.latest();
                visit(self.record(line).await?, latest);
            }
        }
        Ok(())
    }

    pub(crate) async fn live_node(
        &self,
        name: &NodeName,
    ) -> sqlx::Result<(Record, Option<Latest>)> {
        let page = self.page_of(&[name], Detail::Whole).await?;
        let line = page.lines()?.pop().ok_or(sqlx::Error::RowNotFound)?;
        let latest = line.latest();
        Ok((self.record(line).await?, latest))
    }

    /// The summaries of those of these nodes that have been assessed.
    pub(crate) async fn summaries(
        &self,
        names: &[&NodeName],
    ) -> sqlx::Result<HashMap<NodeName, AssessmentSummary>> {
        let (page, mut summaries) = (self.page_of(names, Detail::Record).await?, HashMap::new());
        for line in page.lines()? {
            summaries.extend(self.summary(&line).await?.map(|summary| (line.name, summary)));
        }
        Ok(summaries)
    }

    /// The serial number of the leader's last write of assessments.
    pub(crate) async fn last_serial(&self) -> sqlx::Result<i64> {
        let sql = "SELECT last_serial FROM assessment_counter";
        with_pool!(self, |pool| query_scalar(sql).fetch_one(pool).await)
    }

    /// The nodes whose summaries have changed after the write with this serial number.
    pub(crate) async fn summarised_after(&self, serial: i64) -> sqlx::Result<Vec<String>> {
        let sql = "SELECT node FROM assessments WHERE serial > $1";
        with_pool!(self, |pool| query_scalar(sql).bind(serial).fetch_all(pool).await)
    }

    async fn record(&self, line: Line<'_>) -> sqlx::Result<Record> {
        let summary = self.summary(&line).await?;
        Ok(line.into_record(summary.unwrap_or_default()))
    }

    /// If it cannot be read, the leader is made to write it again.
    async fn summary(&self, line: &Line<'_>) -> sqlx::Result<Option<AssessmentSummary>> {
        let summary = line.summary.and_then(from_json::<StoredSummary>);
        if line.summary.is_some() && summary.is_none() {
            self.reassess(line.name.as_str()).await?;
        }
        Ok(summary.map(Into::into))
    }

    /// The records of nodes that have just reported. New ones are added, and silent ones return.
    pub(crate) async fn enrol(
        &self,
        agents: BTreeMap<&NodeName, &AgentState>,
        now: Time,
    ) -> sqlx::Result<HashMap<NodeName, Record>> {
        let page = self.page_of(&Vec::from_iter(agents.keys().copied()), Detail::Record).await?;
        let mut known: HashMap<NodeName, Line> =
            page.lines()?.into_iter().map(|line| (line.name.clone(), line)).collect();
        let (mut records, mut arriving) = (HashMap::new(), Vec::new());
        for (name, agent) in agents {
            let line = known.remove(name);
            let (is_new, is_retired) =
                (line.is_none(), line.as_ref().is_some_and(Line::is_retired));
            let mut record = match line {
                Some(line) => self.record(line).await?,
                None => Record::new(name.clone()),
            };
            // While the known machine is in service, another one under its name may be sharing the name, and
            // not replacing it.
            let is_successor = is_retired && record.is_other_machine(agent);
            if is_successor || is_new || (is_retired && !record.retired) {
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
