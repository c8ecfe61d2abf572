//! The turns in which nodes are profiled, a few at a time.

use profiler_analysis::turns::{self, Turn};
use profiler_core::Time;
use profiler_core::load::LoadReport;
use profiler_core::name::NodeName;
use sqlx::{query, query_as, query_scalar};

use super::Store;

const TAKE: &str = "
    INSERT INTO profile_turns (turn, node, started_at, until) VALUES ($1, $2, $3, $4)
    ON CONFLICT (turn) DO UPDATE SET node = $2, started_at = $3, until = $4 WHERE profile_turns.until <= $3";
const EXTEND: &str = "UPDATE profile_turns SET until = $3 WHERE turn = $1 AND node = $2";
const UNFINISHED: &str = "SELECT unfinished_turns FROM nodes WHERE name = $1";
const COUNT_TURN: &str = "UPDATE nodes SET unfinished_turns = unfinished_turns + 1 WHERE name = $1";

impl Store {
    /// Gives free turns to the first of the `waiting` that may have one, and returns those that hold one.
    pub(crate) async fn take_turns<'a>(
        &self,
        waiting: &[&'a LoadReport],
        at_once: usize,
        now: Time,
    ) -> sqlx::Result<Vec<&'a NodeName>> {
        let mut holders = Vec::new();
        with_pool!(self, |pool| {
            let sql = "SELECT turn, node, COALESCE(started_at, until), until FROM profile_turns";
            let rows: Vec<(i64, String, Time, Time)> = query_as(sql).fetch_all(pool).await?;
            let (held, ended): (Vec<_>, Vec<_>) = rows.iter().partition(|(.., until)| *until > now);
            let mut free: Vec<(Time, i64)> = (0..at_once as i64)
                .filter(|number| held.iter().all(|row| row.0 != *number))
                .map(|number| {
                    (
                        ended
                            .iter()
                            .find(|row| row.0 == number)
                            .map_or(Time::UNIX_EPOCH, |row| row.3),
                        number,
                    )
                })
                .collect();
            free.sort_by_key(|turn| std::cmp::Reverse(*turn));
            for LoadReport { node, agent, .. } in waiting {
                if let Some(&&(number, _, started_at, until)) =
                    held.iter().find(|row| row.1 == node.as_str())
                {
                    if let Some(until) = (Turn { started_at, until }).extended(agent, now) {
                        query(EXTEND)
                            .bind(number)
                            .bind(node.as_str())
                            .bind(until)
                            .execute(pool)
                            .await?;
                    }
                    holders.push(node);
                } else if let Some(&(free_since, number)) =
                    free.last().filter(|_| !holders.contains(&node))
                {
                    let unfinished: i64 =
                        query_scalar(UNFINISHED).bind(node.as_str()).fetch_one(pool).await?;
                    if now - free_since < turns::delay(agent, unfinished) {
                        continue;
                    }
                    free.pop();
                    let take = query(TAKE)
                        .bind(number)
                        .bind(node.as_str())
                        .bind(now)
                        .bind(Turn::starting(now).until);
                    if take.execute(pool).await?.rows_affected() > 0 {
                        query(COUNT_TURN).bind(node.as_str()).execute(pool).await?;
                        holders.push(node);
                    }
                }
            }
        });
        Ok(holders)
    }
}
