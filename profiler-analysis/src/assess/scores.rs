//! Gives a group its one score in each metric, and holds that until the members have clearly moved.

use std::collections::BTreeMap;

use profiler_core::metric::Metric;
use profiler_core::text::significant;

use super::members::{Member, MemberScore};
use crate::Settings;
use crate::stats::{median, robust_deviation};

/// Fewer runs than this, among all the members, cannot show that a score has drifted.
const FEWEST_RUNS: usize = 5;

/// Two standard errors of a median, in standard errors of a mean.
const TWO_ERRORS_OF_A_MEDIAN: f64 = 2.5;

/// Where a group's members stand in one metric.
pub(super) struct Level {
    /// The members' median, which one odd member cannot drag.
    pub(super) speed: f64,
    /// The noise that its typical member has shown.
    noise: f64,
    /// How far the median may be from the truth.
    uncertainty: f64,
}

pub(super) type Levels = BTreeMap<Metric, Level>;

pub(super) fn levels<'a>(members: impl Iterator<Item = &'a Member<'a>>) -> Levels {
    let mut by_metric = BTreeMap::<Metric, Vec<&MemberScore>>::new();
    for score in members.flat_map(|member| &member.scores) {
        by_metric.entry(score.metric).or_default().push(score);
    }
    let level = |(metric, all): (Metric, Vec<&MemberScore>)| {
        let speed = median(all.iter().map(|score| score.speed))?;
        let noise = median(all.iter().map(|score| score.noise))?;
        let baselines: Vec<f64> = all.iter().map(|score| score.series.baseline).collect();
        let deviation = robust_deviation(&baselines, speed).max(noise / 2.0);
        let runs: usize = all.iter().map(|score| score.series.baseline_runs()).sum();
        let uncertainty = if runs < FEWEST_RUNS {
            f64::INFINITY
        } else {
            TWO_ERRORS_OF_A_MEDIAN * deviation / (runs as f64).sqrt()
        };
        Some((metric, Level { speed, noise, uncertainty }))
    };
    by_metric.into_iter().filter_map(level).collect()
}

/// What has happened to a group since it was given its scores.
#[derive(Clone, Copy)]
pub(super) enum Change {
    /// No member has a new profile, though some may have left.
    None,
    NewRuns,
    /// None of the baselines that the scores were taken from is left.
    NewBaselines,
}

impl Level {
    pub(super) fn score(
        &self,
        metric: Metric,
        earlier: Option<f64>,
        change: Change,
        settings: &Settings,
    ) -> f64 {
        let (spec, noise) = (settings.spec(metric), settings.noise(metric).max(self.noise));
        let tolerance = match change {
            Change::None => f64::INFINITY,
            Change::NewRuns => noise + self.uncertainty,
            Change::NewBaselines => noise,
        };
        let held = earlier.filter(|&score| (spec.speed(score) - self.speed).abs() <= tolerance);
        // Rounded, so that a score comes back from its logarithm as it went in.
        held.unwrap_or_else(|| significant(spec.score(self.speed), 12))
    }
}
