//! What a set of twins scores in one metric, and whether most of them have slowed down together.

use profiler_core::metric::Metric;
use profiler_core::text::significant;

use crate::Settings;
use crate::history::Series;
use crate::stats::{clipped_deviation, median, robust_deviation, sorted};

/// With fewer, the median cannot say which of them is the odd one.
const FEWEST_TWINS: usize = 3;

/// Fewer nodes than this may well be sick each on its own.
const FEWEST_FALLING: usize = 4;

/// Among thousands of nodes and nine metrics, a lower bar would be crossed by chance every day.
pub(crate) const DEVIATIONS: f64 = 4.0;

/// However many nodes share it, a fall counts only from this size, and from a quarter of the noise.
const SMALLEST_FALL: f64 = 0.03;

/// Several twins that are all noisy are believed up to this many times the metric's noise. Any more
/// would hide a CPU of half the speed.
const LARGEST_KIND_NOISE_FACTOR: f64 = 3.5;

/// The noise of a kind of machine: what its typical node has shown.
pub(crate) fn kind_noise(twins: &[&Series], usual_noise: f64) -> f64 {
    // The lower median, so that one sick node of two does not speak for both.
    let shown = sorted(twins.iter().map(|series| series.shown_noise()));
    match twins {
        [] => 0.0,
        [alone] => alone.own_noise(),
        _ => shown[(shown.len() - 1) / 2].min(LARGEST_KIND_NOISE_FACTOR * usual_noise),
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Twins {
    /// Of their baselines, or of their latest runs if they have slowed down together.
    pub(crate) median: f64,
    /// The median in the metric's unit. It is rounded, or each new profile would rewrite the stored row of every twin.
    pub(crate) rounded_score: f64,
    pub(crate) deviation: f64,
    /// How much their scores vary from run to run.
    pub(crate) noise: f64,
    pub(crate) count: usize,
    /// By how much most of them have slowed down together.
    pub(crate) common_fall: Option<f64>,
}

impl Twins {
    /// An `earlier_fall` stands while any of them is still down by it, though others have been repaired
    /// or have joined since.
    pub(crate) fn of(
        all: &[&Series],
        metric: Metric,
        settings: &Settings,
        earlier_fall: Option<f64>,
    ) -> Option<Self> {
        let usual_noise = settings.noise(metric);
        let all: Vec<&Series> =
            all.iter().copied().filter(|series| !series.is_unreliable()).collect();
        let noise = kind_noise(&all, usual_noise);
        let stands = |&fall: &f64| {
            let mut drops = all
                .iter()
                .filter_map(|series| Some(series.baseline - series.drop_under_way()?.level()));
            drops.any(|drop| (drop - fall).abs() < fall / 2.0)
        };
        let common_fall = common_fall(&all, usual_noise, noise).or(earlier_fall.filter(stands));
        let level =
            |series: &&Series| common_fall.map_or(series.baseline, |_| series.latest_speed());
        let middle = median(all.iter().map(level)).filter(|_| all.len() >= FEWEST_TWINS)?;
        // It is single runs that are judged, and those scatter more than baselines do.
        let depth = if common_fall.is_some() { 1 } else { usize::MAX };
        let runs = all.iter().flat_map(|series| series.recent().take(depth)).map(|run| run.speed);
        // Only each node's latest run sets the limit for outliers, so that a sick node's many repeats do not
        // outweigh the rest.
        let robust = robust_deviation(
            &Vec::from_iter(all.iter().map(|series| series.latest_speed())),
            middle,
        );
        let seen = clipped_deviation(runs, middle, DEVIATIONS * robust).max(robust);
        let deviation = with_prior(seen, all.len(), usual_noise / 2.0).max(noise / 2.0);
        let rounded_score = significant(settings.spec(metric).score(middle), 3);
        Some(Self {
            median: middle,
            rounded_score,
            deviation,
            noise,
            count: all.len(),
            common_fall,
        })
    }
}

/// A few twins may agree by luck, so the usual deviation counts as one more of them.
fn with_prior(seen: f64, count: usize, usual: f64) -> f64 {
    (((count - 1) as f64 * seen.powi(2) + usual.powi(2)) / count as f64).sqrt()
}

/// Whether this node has slowed down by more than half of its kind's common `fall`.
pub(crate) fn shares_fall(series: &Series, fall: f64) -> bool {
    !series.is_unreliable() && series.fall() > fall / 2.0
}

fn common_fall(all: &[&Series], usual_noise: f64, noise: f64) -> Option<f64> {
    let falls = sorted(all.iter().map(|series| series.fall()));
    let of_most = *falls.get(falls.len().checked_sub(1)? / 2)?;
    let shared = &falls[falls.partition_point(|&fall| fall <= of_most / 2.0)..];
    if shared.len() < FEWEST_FALLING || of_most < SMALLEST_FALL.max(usual_noise / 4.0) {
        return None;
    }
    let fall = median(shared.iter().copied())?;
    // A fall is the difference of two runs, and noise is two deviations of one.
    let [usual, shown] = [usual_noise, noise].map(|noise| noise / std::f64::consts::SQRT_2);
    let deviation = with_prior(robust_deviation(shared, fall), shared.len(), usual).max(shown);
    let error_of_median = deviation * (std::f64::consts::FRAC_PI_2 / falls.len() as f64).sqrt();
    (of_most > DEVIATIONS * error_of_median).then_some(fall)
}
