//! Use and energy over a period, from the roll-ups.

use std::collections::HashMap;
use std::ops::Range;

use chrono::TimeDelta;
use profiler_analysis::usage::UsageTotals;
use profiler_analysis::usage::steps::{self, DAY, FIVE_MINUTES, HOUR};
use profiler_core::Time;
use profiler_core::period::{Moment, ago};
use profiler_core::text::percent;
use profiler_core::usage::{Point, Scope, Series, Use, Utilisation};

use crate::app::Shared;

/// Below this, a note says that part of the period is missing.
const FULL_COVERAGE: f64 = 0.99;

/// A period whose ends have been moved outwards to whole steps that are still kept.
pub(crate) struct Period {
    /// In seconds since 1970. The end may be in the future.
    steps: Range<i64>,
    until: Time,
    /// The shortest step that is worth reading for its start.
    first_step: i64,
}

fn time(seconds: i64) -> Time {
    Time::from_timestamp(seconds, 0).unwrap_or_default()
}

impl Period {
    /// It is `None` if it would not begin before its end, or before now.
    pub(crate) async fn of(
        since: Moment,
        until: Option<Moment>,
        app: &Shared,
    ) -> sqlx::Result<Option<Self>> {
        let now = chrono::Utc::now();
        let (start, end) = (since.time(now), until.map_or(now, |until| until.time(now).min(now)));
        if start > end || (start == end && until.is_some()) {
            return Ok(None);
        }
        app.store.fold_usage().await?;
        let kept = app.config.retention.of_steps();
        let step_at = |time: Time| {
            kept.iter().find(|(_, age)| time >= ago(now, *age)).map_or(DAY, |(step, _)| *step)
        };
        let is_rough = matches!(since, Moment::Ago(_)) && end - start > TimeDelta::days(1);
        let first_step = step_at(start).max(if is_rough { HOUR } else { FIVE_MINUTES });
        let mut start = start.timestamp() / first_step * first_step;
        if matches!(since, Moment::Ago(_)) {
            // "The last 30 days" of a new installation are the days that it has.
            let begins = app.store.usage_begins(first_step).await?;
            start = begins
                .filter(|&begins| begins < end.timestamp())
                .map_or(start, |begins| start.max(begins));
        }
        // Nothing is stored for the future, so today's row serves for all of today so far.
        let last_step = if end == now { DAY } else { step_at(end) };
        let end = (end.timestamp() + if end == now { last_step } else { last_step - 1 })
            / last_step
            * last_step;
        Ok(Some(Self { steps: start..end, until: time(end).min(now), first_step }))
    }

    fn seconds(&self) -> f64 {
        (self.until - time(self.steps.start)).as_seconds_f64().max(1.0)
    }

    pub(crate) async fn report(&self, with_nodes: bool, app: &Shared) -> sqlx::Result<Utilisation> {
        let (mut totals, mut covered) = (UsageTotals::default(), HashMap::<_, [f64; 2]>::new());
        for scope in Scope::ALL.into_iter().filter(|&scope| with_nodes || scope != Scope::Node) {
            for (step, starts) in steps::spans(self.steps.clone()) {
                for row in app.store.usage_by_name(scope, step, &starts).await? {
                    let seconds = covered.entry((scope, row.key.clone())).or_default();
                    *seconds = [0, 1].map(|source| seconds[source] + row.covered_s[source]);
                    *totals.0.entry((scope, row.key)).or_default() += row.sums;
                }
            }
        }
        let mut report = totals.report(Some(self.seconds()));
        let of_all = covered.get(&(Scope::Cluster, String::new())).copied().unwrap_or_default();
        let tables = [
            (Scope::Partition, &mut report.partitions),
            (Scope::Group, &mut report.groups),
            (Scope::Node, &mut report.nodes),
        ];
        for (scope, rows) in tables {
            for row in rows {
                let own = covered.get(&(scope, row.name.clone())).copied();
                add_coverage(row, own.unwrap_or(of_all), self.seconds());
            }
        }
        // A user who is absent from a report has used nothing, which is not unknown.
        for row in report.users.iter_mut().chain(&mut report.accounts).chain([&mut report.total]) {
            add_coverage(row, of_all, self.seconds());
        }
        Ok(Utilisation {
            since: Some(time(self.steps.start)),
            until: Some(self.until),
            notes: notes(&report),
            ..report
        })
    }

    pub(crate) async fn series(
        &self,
        scope: Scope,
        name: &str,
        app: &Shared,
    ) -> sqlx::Result<Series> {
        let is_long = self.seconds() > (DAY + FIVE_MINUTES) as f64;
        let step = self.first_step.max(if is_long { HOUR } else { FIVE_MINUTES });
        let rows = app.store.usage_by_time(scope, name, step, &self.steps).await?;
        let points = rows.into_iter().map(|row| {
            let seconds =
                (chrono::Utc::now() - time(row.key)).as_seconds_f64().clamp(1.0, step as f64);
            let mut usage = row.sums.to_use(name.into(), Some(seconds));
            if [Scope::Cluster, Scope::Partition, Scope::Group, Scope::Node].contains(&scope) {
                add_coverage(&mut usage, row.covered_s, seconds);
            }
            Point { start: time(row.key), usage }
        });
        Ok(Series { step_s: step as u32, points: points.collect() })
    }
}

fn add_coverage(row: &mut Use, covered_s: [f64; 2], period_s: f64) {
    let [load, slurm] = covered_s.map(|seconds| (seconds / period_s).min(1.0));
    row.coverage = row.cores_used.map(|_| load);
    row.slurm_coverage = row.cpus_allocated.map(|_| slurm);
}

fn notes(report: &Utilisation) -> Vec<String> {
    let partly = |share: Option<f64>| share.filter(|share| *share < FULL_COVERAGE).map(percent);
    let notes = [
        partly(report.total.coverage).map(|share| format!("Nodes reported for {share} of this period. Use and energy in the rest of it are unknown, and left out.")),
        partly(report.total.slurm_coverage).map(|share| format!("Slurm's snapshots cover {share} of this period. What was allocated in the rest of it is unknown, and left out.")),
        report.users.iter().any(|user| user.kwh.is_some()).then(|| "A node's energy is shared among its users by the CPU time that each used.".into()),
        (!report.accounts.is_empty()).then(|| "A user's use is shared among accounts by the CPUs that Slurm had allocated under each.".into()),
    ];
    notes.into_iter().flatten().collect()
}
