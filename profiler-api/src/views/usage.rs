//! Use and energy over a period, from the roll-ups.

use std::collections::{BTreeMap, HashMap};
use std::ops::Range;

use chrono::TimeDelta;
use profiler_analysis::usage::steps::{self, DAY, FIVE_MINUTES, HOUR};
use profiler_analysis::usage::{KnownTime, PlacementTotals, Sums, UsageTotals};
use profiler_core::Time;
use profiler_core::period::{Moment, ago};
use profiler_core::text::{number, percent};
use profiler_core::usage::{Placement, Point, Scope, Series, Utilisation};

use crate::config::Retention;
use crate::store::Store;

/// Below this, a note says that part of the period is missing.
const FULL_COVERAGE: f64 = 0.99;

/// A period whose ends have been moved outwards to whole steps that are still kept.
pub(crate) struct Period {
    /// In seconds since 1970. The end may be in the future.
    steps: Range<i64>,
    until: Time,
    /// The shortest step that is worth reading for the period's start.
    first_step: i64,
}

fn time(seconds: i64) -> Time {
    Time::from_timestamp(seconds, 0).unwrap_or_default()
}

impl Period {
    /// The period, or `None` if it would not begin before its end, or before now.
    pub(crate) async fn of(
        since: Moment,
        until: Option<Moment>,
        store: &Store,
        retention: &Retention,
    ) -> sqlx::Result<Option<Self>> {
        let now = chrono::Utc::now();
        let (start, end) = (since.time(now), until.map_or(now, |until| until.time(now).min(now)));
        if start > end || (start == end && until.is_some()) {
            return Ok(None);
        }
        store.fold_usage().await?;
        let kept = retention.of_steps();
        let step_at = |time: Time| {
            kept.iter().find(|(_, age)| time >= ago(now, *age)).map_or(DAY, |(step, _)| *step)
        };
        let is_rough = matches!(since, Moment::Ago(_)) && end - start > TimeDelta::days(1);
        let first_step = step_at(start).max(if is_rough { HOUR } else { FIVE_MINUTES });
        let mut start = start.timestamp() / first_step * first_step;
        if matches!(since, Moment::Ago(_)) {
            // "The last 30 days" of a new installation are the days that it has.
            let begins = store.usage_begins(first_step).await?;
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

    pub(crate) async fn report(
        &self,
        with_nodes: bool,
        store: &Store,
    ) -> sqlx::Result<Utilisation> {
        let (mut totals, mut covered) = (UsageTotals::default(), HashMap::<_, Covered>::new());
        for scope in Scope::ALL.into_iter().filter(|&scope| with_nodes || scope != Scope::Node) {
            for (step, starts) in steps::spans(self.steps.clone()) {
                for row in store.usage_by_name(scope, step, &starts).await? {
                    covered.entry((scope, row.key.clone())).or_default().add(row.covered_s);
                    *totals.0.entry((scope, row.key)).or_default() += row.sums;
                }
            }
        }
        let report = totals.report(|scope, name| {
            let (scope, name) = coverage_source(scope, name);
            Some(covered.get(&(scope, name.into())).copied().unwrap_or_default().of(self.seconds()))
        });
        Ok(Utilisation {
            since: Some(time(self.steps.start)),
            until: Some(self.until),
            placement: self.placement(store).await?,
            notes: notes(&report),
            ..report
        })
    }

    /// The best placement depends on the load of the moment, so this reads the shortest steps that it can.
    async fn placement(&self, store: &Store) -> sqlx::Result<Option<Placement>> {
        let mut totals = PlacementTotals::default();
        for (step, starts) in steps::spans(self.steps.clone()) {
            let rows = store.usage_of_groups(step.min(self.first_step), &starts).await?;
            for of_step in rows.chunk_by(|a, b| a.0 == b.0) {
                totals.add(of_step.iter().map(|(_, sums)| *sums));
            }
        }
        Ok(totals.report())
    }

    /// Where the period has more than `most_points` steps, each point is the mean of several.
    pub(crate) async fn series(
        &self,
        scope: Scope,
        name: &str,
        most_points: usize,
        store: &Store,
    ) -> sqlx::Result<Series> {
        let is_long = self.seconds() > (DAY + FIVE_MINUTES) as f64;
        let stored_step = self.first_step.max(if is_long { HOUR } else { FIVE_MINUTES });
        let step =
            stored_step * (self.seconds() / stored_step as f64 / most_points as f64).ceil() as i64;
        let origin = self.steps.start / stored_step * stored_step;
        let point_of = |start: i64| origin + (start - origin) / step * step;
        let read = |scope, name| store.usage_by_time(scope, name, stored_step, &self.steps);
        let (source, source_name) = coverage_source(scope, name);
        let (mut sums, mut covered) = (BTreeMap::<_, Sums>::new(), HashMap::<_, Covered>::new());
        for row in read(scope, name).await? {
            *sums.entry(point_of(row.key)).or_default() += row.sums;
        }
        for row in read(source, source_name).await? {
            covered.entry(point_of(row.key)).or_default().add(row.covered_s);
        }
        let points = sums.into_iter().map(|(start, sums)| {
            let seconds =
                (chrono::Utc::now() - time(start)).as_seconds_f64().clamp(1.0, step as f64);
            let known = covered.get(&start).copied().unwrap_or_default().of(seconds);
            Point { start: time(start), usage: sums.to_use(name.into(), Some(known)) }
        });
        Ok(Series { step_s: step as u32, points: points.collect() })
    }
}

/// The row whose coverage applies to this row. A user who is absent from a report has used nothing, which is not
/// unknown, so people's rows have the cluster's.
fn coverage_source(scope: Scope, name: &str) -> (Scope, &str) {
    match scope {
        Scope::User | Scope::Account | Scope::Owner => (Scope::Cluster, ""),
        _ => (scope, name),
    }
}

/// The seconds for which there are agents' reports, and Slurm's snapshots.
#[derive(Clone, Copy, Default)]
struct Covered([f64; 2]);

impl Covered {
    fn add(&mut self, seconds: [f64; 2]) {
        self.0 = [0, 1].map(|source| self.0[source] + seconds[source]);
    }

    fn of(self, whole_s: f64) -> KnownTime {
        KnownTime { whole_s, load_s: self.0[0], slurm_s: self.0[1] }
    }
}

fn notes(report: &Utilisation) -> Vec<String> {
    let partly = |share: Option<f64>| share.filter(|share| *share < FULL_COVERAGE).map(percent);
    let notes = [
        partly(report.total.coverage).map(|share| format!("Nodes reported for {share} of this period. Use and energy in the rest of it are unknown, and left out.")),
        partly(report.total.slurm_coverage).map(|share| format!("Slurm's snapshots cover {share} of this period. What was allocated in the rest of it is unknown, and left out.")),
        report.total.core_hours_for_tests.map(|hours| {
            let available = report.total.core_hours_allocated.zip(report.total.cpu_allocation).filter(|(_, share)| *share > 0.0);
            let share = available.map(|(allocated, share)| format!(", which is {}% of Slurm's", number(100.0 * hours * share / allocated)));
            format!("Emptying nodes and testing them kept {} core-hours from jobs{}.", number(hours), share.unwrap_or_default())
        }),
        report.users.iter().any(|user| user.kwh.is_some()).then(|| "A node's energy is shared among its users by the CPU time that each used.".into()),
        (!report.accounts.is_empty()).then(|| "A user's use is shared among accounts by the CPUs that Slurm had allocated under each.".into()),
    ];
    notes.into_iter().flatten().collect()
}
