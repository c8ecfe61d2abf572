//! Gives a group its one score in each metric, and holds that until the members have clearly moved.

use std::collections::BTreeMap;

use profiler_core::metric::Metric;
use profiler_core::text::{number, percent, significant};

use super::members::{Member, MemberScore};
use crate::Settings;
use crate::stats::{median, robust_deviation};

/// Two standard errors of a median, in standard errors of a mean.
const TWO_ERRORS_OF_A_MEDIAN: f64 = 2.5;

/// Where a group's members stand in one metric.
pub(super) struct Level {
    /// The members' median, which one odd member cannot drag.
    pub(super) speed: f64,
    /// The median for each usable CPU, if the CPUs share the metric and are known.
    per_cpu: Option<f64>,
    /// The noise of the group's typical member.
    noise: f64,
    /// How far the median may be from the truth.
    uncertainty: f64,
}

pub(super) type Levels = BTreeMap<Metric, Level>;

pub(super) fn levels<'a>(members: impl Iterator<Item = &'a Member<'a>>) -> Levels {
    let mut by_metric = BTreeMap::<Metric, (Vec<&MemberScore>, Vec<f64>)>::new();
    for member in members {
        // Under a quota of less than one CPU, the job's one thread is what slows down.
        let cpus = member.track.usable_cpus().map(|cpus| cpus.max(1.0).ln());
        for score in &member.scores {
            let (all, per_cpu) = by_metric.entry(score.metric).or_default();
            all.push(score);
            let cpus = cpus.filter(|_| score.metric.is_shared_by_cpus());
            per_cpu.extend(cpus.map(|cpus| score.speed - cpus));
        }
    }
    let level = |(metric, (all, per_cpu)): (Metric, (Vec<&MemberScore>, Vec<f64>))| {
        let speed = median(all.iter().map(|score| score.speed))?;
        let noise = median(all.iter().map(|score| score.noise))?;
        let baselines: Vec<f64> = all.iter().map(|score| score.series.baseline).collect();
        let deviation = robust_deviation(&baselines, speed).max(noise / 2.0);
        let runs: usize = all.iter().map(|score| score.series.baseline_runs()).sum();
        let uncertainty = TWO_ERRORS_OF_A_MEDIAN * deviation / (runs as f64).sqrt();
        Some((metric, Level { speed, per_cpu: median(per_cpu), noise, uncertainty }))
    };
    by_metric.into_iter().filter_map(level).collect()
}

impl Level {
    pub(super) fn for_each_cpu(&self) -> Option<Self> {
        Some(Self { speed: self.per_cpu?, ..*self })
    }

    /// The one rule of stability: a published score stays until new runs move it by more than noise. It returns the
    /// score, and the reason if that has moved.
    pub(super) fn publish(
        &self,
        metric: Metric,
        earlier: Option<f64>,
        has_news: bool,
        settings: &Settings,
    ) -> (f64, Option<String>) {
        let spec = settings.spec(metric);
        // Rounded, so that a score comes back from its logarithm as it went in.
        let score = significant(spec.score(self.speed), 12);
        let Some(earlier) = earlier else { return (score, None) };
        let tolerance = settings.noise(metric).max(self.noise) + self.uncertainty;
        if !has_news || (spec.speed(earlier) - self.speed).abs() <= tolerance {
            return (earlier, None);
        }
        let reason = format!(
            "its group's {metric} moved from {} to {}, where noise explains {}",
            number(earlier),
            spec.display(score),
            percent(tolerance.exp_m1()),
        );
        (score, Some(reason))
    }
}
