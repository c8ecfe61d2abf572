//! Each node's record and latest report, and the turns in which nodes are profiled.

use std::collections::{BTreeSet, HashMap};

use chrono::TimeDelta;
use profiler_analysis::live::{Latest, Record};
use profiler_core::Time;
use profiler_core::name::{NodeName, sort_key};
use sqlx::{query, query_as};

use super::nodes::{key_after, parse_name};
use super::{Pool, Slice, Store, from_json, to_json};

/// Each report during a profile renews the turn, and the profile's arrival ends it.
const TURN: TimeDelta = TimeDelta::seconds(45);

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
    fn with_latest(self) -> sqlx::Result<(Record, Option<Latest>)> {
        Ok((self.record()?, self.latest.as_deref().map(from_json).transpose()?))
    }
    fn record(&self) -> sqlx::Result<Record> {
        Ok(Record {
            name: parse_name(&self.name)?,
            brief: self.brief.as_deref().map(from_json).transpose()?.unwrap_or_default(),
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
        rows.into_iter().map(Row::with_latest).collect()
    }

    pub(crate) async fn live_node(
        &self,
        name: &NodeName,
    ) -> sqlx::Result<(Record, Option<Latest>)> {
        let sql = select!(", (SELECT body FROM latest WHERE node = name) AS latest", "name = $1");
        with_pool!(self, |pool| query_as::<_, Row>(sql).bind(name.as_str()).fetch_one(pool).await?)
            .with_latest()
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
                .map_or_else(|| Ok(Record::new(name.clone())), |row| row.record())
        };
        names.into_iter().map(|name| Ok((name.clone(), record(name)?))).collect()
    }

    /// Gives free turns to the first of `waiting`, and returns those that hold one.
    pub(crate) async fn take_turns<'a>(
        &self,
        waiting: &[&'a NodeName],
        turns: usize,
        now: Time,
    ) -> sqlx::Result<Vec<&'a NodeName>> {
        let take = "INSERT INTO profile_turns (turn, node, until) VALUES ($1, $2, $3)
                    ON CONFLICT (turn) DO UPDATE SET node = $2, until = $3 WHERE profile_turns.until <= $4 OR profile_turns.node = $2";
        let mut holders = Vec::new();
        with_pool!(self, |pool| {
            let held: Vec<(i64, String)> =
                query_as("SELECT turn, node FROM profile_turns WHERE until > $1")
                    .bind(now)
                    .fetch_all(pool)
                    .await?;
            let mut free =
                (0..turns as i64).filter(|turn| held.iter().all(|(taken, _)| taken != turn));
            for &node in waiting {
                let own =
                    held.iter().find(|(_, holder)| holder == node.as_str()).map(|(turn, _)| *turn);
                let Some(turn) = own.or_else(|| free.next()) else { continue };
                if query(take)
                    .bind(turn)
                    .bind(node.as_str())
                    .bind(now + TURN)
                    .bind(now)
                    .execute(pool)
                    .await?
                    .rows_affected()
                    > 0
                {
                    holders.push(node);
                }
            }
        });
        Ok(holders)
    }

    pub(crate) async fn ask_for_profile(&self, node: &NodeName) -> sqlx::Result<()> {
        let sql = "UPDATE nodes SET profile_asked = TRUE WHERE name = $1";
        with_pool!(self, |pool| query(sql).bind(node.as_str()).execute(pool).await.map(drop))
    }

    /// Retires the nodes that have had an agent, and have sent nothing since `cutoff`.
    pub(crate) async fn retire_silent(&self, cutoff: Time) -> sqlx::Result<u64> {
        let sql = "UPDATE nodes SET retired = TRUE, revision = revision + 1
                   WHERE NOT retired AND name IN (SELECT node FROM latest WHERE seen_at < $1)
                   AND NOT EXISTS (SELECT 1 FROM profiles WHERE node = name AND received_at >= $1)";
        Ok(with_pool!(self, |pool| query(sql).bind(cutoff).execute(pool).await?.rows_affected()))
    }
}
