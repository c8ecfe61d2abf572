//! What a set of twins scores in one metric, and whether most of them have slowed down together.

use profiler_core::metric::Metric;
use profiler_core::text::significant;

use crate::Settings;
use crate::history::{DEVIATIONS, Noise, Series};
use crate::stats::{clipped_deviation, error_of_median, median, robust_deviation, sorted};

/// With fewer twins, the median cannot say which of them is the outlier.
const FEWEST_TWINS: usize = 3;

/// Fewer slow nodes than this may well have separate faults.
const FEWEST_FALLING: usize = 4;

/// However many nodes share it, a fall counts only from this size. It is below the smallest fall that would
/// degrade a node alone.
const SMALLEST_COMMON_FALL: f64 = 0.03;

/// Twins that lie further than this many robust deviations from the median do not widen the spread.
const OUTLIER_DEVIATIONS: f64 = 3.0;

#[derive(Clone, Copy)]
pub(crate) struct Twins {
    /// The median of the twins' baselines, or of their latest runs if they have slowed down together.
    pub(crate) median: f64,
    /// The median of the twins that are not known to be slow, if there are two of them.
    pub(crate) healthy_median: Option<f64>,
    /// The median in the metric's unit. It is rounded, or each new profile would rewrite the stored row of every twin.
    pub(crate) rounded_score: f64,
    /// The standard deviation from one twin to another.
    pub(crate) deviation: f64,
    pub(crate) count: usize,
    /// By how much most of the twins have slowed down together.
    pub(crate) common_fall: Option<f64>,
}

impl Twins {
    /// Sums up the twins. An `earlier_fall` stands while any twin is still down by it, though others have been repaired
    /// or have joined since.
    pub(crate) fn of(
        all: &[&Series],
        healthy: &[&Series],
        metric: Metric,
        settings: &Settings,
        earlier_fall: Option<f64>,
    ) -> Option<Self> {
        let all: Vec<&Series> =
            all.iter().copied().filter(|series| !series.is_unreliable()).collect();
        let noise = Noise::of_kind(all.iter().map(|series| &series.noise), None)?;
        let stands = |&fall: &f64| {
            let is_down =
                |series: &&Series| series.recent_falls().all(|own| (own - fall).abs() < fall / 2.0);
            all.iter().any(is_down)
        };
        let common_fall = common_fall(&all, noise).or(earlier_fall.filter(stands));
        let level =
            |series: &&Series| common_fall.map_or(series.baseline, |_| series.latest_speed());
        let levels = Vec::from_iter(all.iter().map(level));
        let middle = median(levels.iter().copied()).filter(|_| all.len() >= FEWEST_TWINS)?;
        let limit = OUTLIER_DEVIATIONS * robust_deviation(&levels, middle);
        let seen = clipped_deviation(levels.into_iter(), middle, limit);
        let healthy =
            Vec::from_iter(healthy.iter().filter(|series| !series.is_unreliable()).map(level));
        Some(Self {
            median: middle,
            healthy_median: median(healthy.iter().copied())
                .filter(|_| healthy.len() >= FEWEST_TWINS - 1),
            rounded_score: significant(settings.spec(metric).score(middle), 3),
            deviation: with_prior(seen, all.len(), settings.noise(metric) / 2.0),
            count: all.len(),
            common_fall,
        })
    }
}

/// A few twins may agree by luck, so the usual deviation is a prior with the weight of one twin.
fn with_prior(seen: f64, count: usize, usual: f64) -> f64 {
    (((count - 1) as f64 * seen.powi(2) + usual.powi(2)) / count as f64).sqrt()
}

/// Whether this node has slowed down by more than half of its kind's common `fall`.
pub(crate) fn shares_fall(series: &Series, fall: f64) -> bool {
    !series.is_unreliable() && series.fall() > fall / 2.0
}

/// By how much most twins have slowed down together. `noise` is the standard deviation of one run.
fn common_fall(all: &[&Series], noise: f64) -> Option<f64> {
    let falls = sorted(all.iter().map(|series| series.fall()));
    let of_most = *falls.get(falls.len().checked_sub(1)? / 2)?;
    let shared = &falls[falls.partition_point(|&fall| fall <= of_most / 2.0)..];
    if shared.len() < FEWEST_FALLING || of_most < SMALLEST_COMMON_FALL {
        return None;
    }
    let fall = median(shared.iter().copied())?;
    // A fall is the difference of two runs.
    let deviation = robust_deviation(shared, fall).max(noise * std::f64::consts::SQRT_2);
    (of_most > DEVIATIONS * error_of_median(deviation, falls.len())).then_some(fall)
}
