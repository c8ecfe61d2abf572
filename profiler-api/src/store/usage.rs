//! Roll-ups of use and energy, in steps of five minutes and of an hour.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use profiler_analysis::usage::{Sums, UsageTotals};
use profiler_core::Time;
use profiler_core::text::join;
use profiler_core::usage::Scope;
use sqlx::{Row, query, query_scalar};

use super::Store;
use super::bulk::UsageRow;

pub(crate) const FINE_STEP_S: i64 = 300;
pub(crate) const COARSE_STEP_S: i64 = 3600;

/// Totals by step and start, on their way to the database.
#[derive(Default)]
pub(super) struct Rollups(BTreeMap<(i64, i64), UsageTotals>);

impl Rollups {
    /// Shares the `seconds` that end at `end` among the steps that they fall in.
    pub(super) fn add(
        &mut self,
        end: Time,
        seconds: f64,
        mut count: impl FnMut(&mut UsageTotals, f64),
    ) {
        let end = end.timestamp_millis() as f64 / 1e3;
        let begin = end - seconds;
        for step in [FINE_STEP_S, COARSE_STEP_S] {
            for start in (begin as i64 / step * step..end.ceil() as i64).step_by(step as usize) {
                count(
                    self.0.entry((step, start)).or_default(),
                    end.min((start + step) as f64) - begin.max(start as f64),
                );
            }
        }
    }

    pub(super) fn rows(&self) -> Vec<UsageRow<'_>> {
        let rows = self.0.iter().flat_map(|(&(step, start), totals)| {
            totals.0.iter().map(move |((scope, name), sums)| {
                (scope.as_str(), step, name.as_str(), start, *sums)
            })
        });
        let mut rows: Vec<UsageRow> = rows.collect();
        rows.sort_by_key(|&(scope, step, name, start, _)| (scope, step, name, start));
        rows
    }
}

/// Reads rows of one key and then the sums.
macro_rules! keyed_sums {
    ($rows:expr) => {
        $rows
            .iter()
            .map(|row| {
                Ok((
                    row.try_get(0)?,
                    Sums::from_array(std::array::from_fn(|index| row.get(index + 1))),
                ))
            })
            .collect()
    };
}

impl Store {
    /// The sums of each name in a scope, from `since` on.
    pub(crate) async fn usage_by_name(
        &self,
        scope: Scope,
        step: i64,
        since: i64,
    ) -> sqlx::Result<Vec<(String, Sums)>> {
        static SQL: LazyLock<String> = LazyLock::new(|| {
            let sums = join(Sums::NAMES.map(|name| format!("SUM({name})")), ", ");
            format!(
                "SELECT name, {sums} FROM usage WHERE scope = $1 AND step_s = $2 AND start_s >= $3 GROUP BY name"
            )
        });
        with_pool!(self, |pool| keyed_sums!(
            query(SQL.as_str()).bind(scope.as_str()).bind(step).bind(since).fetch_all(pool).await?
        ))
    }

    /// One name's sums for each step, from `since` on.
    pub(crate) async fn usage_by_time(
        &self,
        scope: Scope,
        name: &str,
        step: i64,
        since: i64,
    ) -> sqlx::Result<Vec<(i64, Sums)>> {
        static SQL: LazyLock<String> = LazyLock::new(|| {
            let sums = Sums::NAMES.join(", ");
            format!(
                "SELECT start_s, {sums} FROM usage WHERE scope = $1 AND step_s = $2 AND name = $3 AND start_s >= $4 ORDER BY start_s"
            )
        });
        with_pool!(self, |pool| keyed_sums!(
            query(SQL.as_str())
                .bind(scope.as_str())
                .bind(step)
                .bind(name)
                .bind(since)
                .fetch_all(pool)
                .await?
        ))
    }

    /// The start of the oldest step that is kept.
    pub(crate) async fn usage_begins(&self, step: i64) -> sqlx::Result<Option<i64>> {
        let sql = "SELECT MIN(start_s) FROM usage WHERE step_s = $1 AND scope = 'cluster'";
        with_pool!(self, |pool| query_scalar(sql).bind(step).fetch_one(pool).await)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_sample_across_a_boundary_is_shared_between_the_steps() {
        let mut shares = Vec::new();
        Rollups::default()
            .add(Time::from_timestamp(302, 0).unwrap(), 5.0, |_, seconds| shares.push(seconds));
        assert_eq!(shares, [3.0, 2.0, 5.0]);
    }
}
