//! How much a score varies from run to run. The catalogue's noise is the prior of a kind's, and a kind's of a node's.

use profiler_core::profile::{Score, WarningKind};
use serde::{Deserialize, Serialize};

use crate::stats::median;

/// A run is bad beyond this many standard deviations. Among thousands of nodes and nine metrics, a lower bar
/// would be crossed by chance every day.
pub(crate) const DEVIATIONS: f64 = 4.0;

/// However steady a node is, room temperature or a new kernel can cost it up to this much speed.
pub(crate) const SMALLEST_FALL: f64 = 0.035;

/// A prior counts as this many runs, so that a young fleet is judged mostly by it and an older one hardly at all.
const PRIOR_RUNS: f64 = 3.0;

/// Older runs fade, so that the estimate follows a node that has become steadier or noisier.
const MEMORY_RUNS: usize = 60;

/// No node is believed to be noisier than this many times the catalogue. Any more would hide a CPU of half the speed.
const LARGEST_FACTOR: f64 = 3.5;

/// A hypervisor that takes time away also shares the cores, caches and disks. For this many runs after such steal time,
/// the prior is widened by the factor below.
const STEAL_COUNTS_FOR: u8 = 10;
const SHARED_HOST_FACTOR: f64 = 2.5;

/// A node's noise in one metric. All figures are standard deviations, on the scale of `MetricSpec::speed`.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Noise {
    /// The noise that the catalogue gives.
    usual: f64,
    /// The mean spread of the repetitions within a run.
    spread: f64,
    steal_runs_left: u8,
    /// The sum of the squared distances from the baseline that count as noise.
    sum_of_squares: f64,
    runs: u8,
    /// The distances since the node was last near its baseline. They count once it has come back, so that a decay or a
    /// fault is not learnt as noise.
    away: Vec<f32>,
}

fn pooled(sum_of_squares: f64, runs: f64, prior: f64) -> f64 {
    ((sum_of_squares + PRIOR_RUNS * prior * prior) / (runs + PRIOR_RUNS)).sqrt()
}

impl Noise {
    /// The catalogue gives `noise` as two standard deviations.
    pub(super) fn new(noise: f64, first: &Score) -> Self {
        let steal_runs_left =
            if first.has_warning(WarningKind::StealTime) { STEAL_COUNTS_FOR } else { 0 };
        let spread = first.spread.unwrap_or(0.0);
        Self {
            usual: noise / 2.0,
            spread,
            steal_runs_left,
            sum_of_squares: 0.0,
            runs: 0,
            away: Vec::new(),
        }
    }

    /// Adds a run that lies `distance` above the baseline.
    pub(super) fn push(&mut self, distance: f64, score: &Score, confirm_runs: usize) {
        let had_steal = score.has_warning(WarningKind::StealTime);
        self.steal_runs_left =
            if had_steal { STEAL_COUNTS_FOR } else { self.steal_runs_left.saturating_sub(1) };
        self.spread += (score.spread.unwrap_or(0.0) - self.spread) / (f64::from(self.runs) + 2.0);
        let deviation = self.alone();
        let is_near = (-deviation.min(SMALLEST_FALL)..=deviation).contains(&distance);
        if is_near || self.away.last().is_some_and(|&last| f64::from(last) * distance < 0.0) {
            let away = std::mem::take(&mut self.away)
                .into_iter()
                .map(|distance| f64::from(distance).abs());
            let limit = DEVIATIONS * deviation;
            if away.clone().filter(|&distance| distance > limit).count() < confirm_runs {
                away.for_each(|distance| self.count(distance.min(limit)));
            }
        }
        if is_near {
            self.count(distance);
        } else if self.away.len() < MEMORY_RUNS {
            self.away.push(distance as f32);
        }
    }

    fn count(&mut self, distance: f64) {
        if usize::from(self.runs) < MEMORY_RUNS {
            self.runs += 1;
        } else {
            self.sum_of_squares *= 1.0 - 1.0 / MEMORY_RUNS as f64;
        }
        self.sum_of_squares += distance * distance;
    }

    /// Discards the runs that led to a new baseline, since they are a shift and not noise.
    pub(super) fn rebase(&mut self) {
        self.away.clear();
    }

    fn prior(&self) -> f64 {
        let factor = if self.steal_runs_left > 0 { SHARED_HOST_FACTOR } else { 1.0 };
        (factor * self.usual).max(self.spread.ln_1p() / 2.0)
    }

    fn capped(&self, deviation: f64) -> f64 {
        deviation.min(LARGEST_FACTOR * self.usual)
    }

    /// The noise of a node that has no twins.
    pub(crate) fn alone(&self) -> f64 {
        self.capped(pooled(self.sum_of_squares, self.runs.into(), self.prior()))
    }

    /// The noise of a kind of machine, from that of each of its nodes. Until they have repeated their runs, the
    /// `spread` among them includes that noise, and so limits the prior.
    pub(crate) fn of_kind<'a>(
        nodes: impl Iterator<Item = &'a Self> + Clone,
        spread: Option<f64>,
    ) -> Option<f64> {
        let (squares, runs) = (
            nodes.clone().map(|node| node.sum_of_squares),
            nodes.clone().map(|node| f64::from(node.runs)),
        );
        let prior = median(nodes.clone().map(Self::prior))?.min(spread.unwrap_or(f64::MAX));
        Some(nodes.clone().next()?.capped(pooled(squares.sum(), runs.sum(), prior)))
    }

    /// The noise of a node among its kind. A few steady runs of its own do not put it below the kind's.
    pub(crate) fn among(&self, of_kind: f64) -> f64 {
        self.capped(pooled(self.sum_of_squares, self.runs.into(), of_kind)).max(of_kind)
    }
}
