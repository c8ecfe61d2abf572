//! Compares a node with its own past and with its twins.

use profiler_core::Time;
use profiler_core::finding::{Finding, FindingKind};
use profiler_core::metric::Metric;
use profiler_core::name::NodeName;
use profiler_core::text::{count, percent};

use crate::Settings;
use crate::history::{BAND, RECOVERY_RUNS, Series, Track};
use crate::stats::{clipped_deviation, median, sorted};

/// With fewer, the median cannot say which of them is the odd one.
const FEWEST_TWINS: usize = 3;

/// Among thousands of nodes and nine metrics, a lower bar would be crossed by chance every day.
const DEVIATIONS: f64 = 4.0;

/// However alike the twins are, a smaller shortfall is not worth anyone's time.
const SMALLEST_SHORTFALL: f64 = 0.1;

/// The most, in units of noise, by which luck can lift a node's baseline above its twins'.
const LUCK: f64 = 6.0;

/// A confirmed finding ends only well inside the limit, so that a node on the line does not flap.
const CLEARS_WITHIN: f64 = 0.75;

/// Several twins that are all noisy are believed up to this many times the metric's noise. Any more
/// would hide a CPU of half the speed.
const LOOSEST_KIND: f64 = 3.5;

/// The noise of a kind of machine: what its typical node has shown.
pub(crate) fn kind_noise(twins: &[&Series], usual_noise: f64) -> f64 {
    // The lower median, so that one sick node of two does not speak for both.
    let shown = sorted(twins.iter().map(|series| series.shown_noise()));
    match twins {
        [] => 0.0,
        [alone] => alone.own_noise(),
        _ => shown[(shown.len() - 1) / 2].min(LOOSEST_KIND * usual_noise),
    }
}

/// What a set of twins ordinarily scores in one metric.
#[derive(Clone, Copy)]
pub(crate) struct Twins {
    pub(crate) median: f64,
    deviation: f64,
    /// How much their scores vary from run to run.
    noise: f64,
    count: usize,
}

impl Twins {
    pub(crate) fn of(all: &[&Series], noise: f64) -> Option<Self> {
        let all: Vec<&Series> =
            all.iter().copied().filter(|series| !series.is_unreliable()).collect();
        let baselines = all.iter().map(|series| series.baseline);
        let middle = median(baselines).filter(|_| all.len() >= FEWEST_TWINS)?;
        // It is single runs that are judged, and those scatter more than baselines do.
        let runs: Vec<f64> =
            all.iter().flat_map(|series| series.recent()).map(|run| run.speed).collect();
        // A few twins may agree by luck, so the metric's noise (two deviations) counts as one more.
        let seen = (all.len() - 1) as f64 * clipped_deviation(&runs, middle, DEVIATIONS).powi(2);
        let between = ((seen + (noise / 2.0).powi(2)) / all.len() as f64).sqrt();
        let noise = kind_noise(&all, noise);
        Some(Self { median: middle, deviation: between.max(noise / 2.0), noise, count: all.len() })
    }
}

/// One node's evidence.
pub(crate) struct Examination<'a> {
    pub(crate) node: &'a NodeName,
    /// Its findings after the last regrouping.
    pub(crate) earlier: &'a [Finding],
    pub(crate) settings: &'a Settings,
}

impl Examination<'_> {
    pub(crate) fn hardware_lost(&self, track: &Track) -> Option<Finding> {
        let shortage = track.shortage.as_ref()?;
        let loss = &shortage.loss;
        Some(Finding {
            node: self.node.clone(),
            kind: FindingKind::HardwareLost,
            metric: None,
            confirmed: shortage.confirmed,
            runs: shortage.runs,
            shortfall: 1.0 - loss.value / loss.expected,
            value: loss.value,
            expected: loss.expected,
            since: Some(shortage.since),
            evidence: format!("{}, in {}", loss.evidence, count(shortage.runs, "run")),
        })
    }

    pub(crate) fn slower_than_before(
        &self,
        metric: Metric,
        series: &Series,
        twins: Option<Twins>,
    ) -> Option<Finding> {
        // A node that has only come down to its twins had a lucky start.
        let noise = self.settings.noise(metric).max(twins.map_or(0.0, |twins| twins.noise));
        let was_lucky = |level: f64| {
            twins.is_some_and(|twins| {
                twins.median - level < noise && series.baseline - twins.median < LUCK * noise
            })
        };
        let drop = series.drop_under_way().filter(|drop| !was_lucky(drop.level()))?;
        // A node with few runs of its own is judged by the noise that its twins have shown.
        let is_standing = self.earlier.iter().any(|finding| {
            finding.confirmed
                && finding.kind == FindingKind::SlowerThanBefore
                && finding.metric == Some(metric)
        });
        if series.baseline - drop.level() <= BAND * noise && !is_standing {
            return None;
        }
        let slow = Slowness {
            metric,
            speed: drop.level(),
            expected: series.baseline,
            runs: drop.runs,
            since: drop.since,
        };
        Some(self.finding(FindingKind::SlowerThanBefore, slow, drop.confirmed, "its own baseline"))
    }

    pub(crate) fn slower_than_twins(
        &self,
        metric: Metric,
        series: &Series,
        twins: Twins,
    ) -> Option<Finding> {
        if series.is_unreliable() || series.accepted {
            return None;
        }
        let deviation = twins.deviation.max(series.own_noise() / 2.0);
        // The median is itself an estimate, with a variance of pi / 2n of the twins'.
        let uncertainty = (1.0 + std::f64::consts::FRAC_PI_2 / twins.count as f64).sqrt();
        let margin = (DEVIATIONS * deviation * uncertainty).max(-(1.0 - SMALLEST_SHORTFALL).ln());
        let slow_runs: Vec<_> =
            series.recent().take_while(|run| twins.median - run.speed > margin).collect();
        let kind = FindingKind::SlowerThanTwins;
        let earlier = self.earlier.iter().find(|f| f.kind == kind && f.metric == Some(metric));
        let standing = earlier.filter(|finding| finding.confirmed);
        let Some(speed) = median(slow_runs.iter().map(|run| run.speed)) else {
            let mut latest = series.recent().take(RECOVERY_RUNS);
            let recovered = latest.all(|run| twins.median - run.speed <= margin * CLEARS_WITHIN);
            return standing.filter(|_| !recovered).cloned();
        };
        let confirmed = standing.is_some() || slow_runs.len() >= self.settings.confirm_runs;
        let times = slow_runs.iter().map(|run| run.time);
        let since = times.chain(earlier.and_then(|finding| finding.since)).min()?;
        let slow = Slowness { metric, speed, expected: twins.median, runs: slow_runs.len(), since };
        let reference =
            format!("the median of {} twins (spread {})", twins.count, percent(deviation.exp_m1()));
        Some(self.finding(kind, slow, confirmed, &reference))
    }

    fn finding(
        &self,
        kind: FindingKind,
        slow: Slowness,
        confirmed: bool,
        reference: &str,
    ) -> Finding {
        let Slowness { metric, speed, expected, runs, since } = slow;
        let spec = self.settings.spec(metric);
        let shortfall = -(speed - expected).exp_m1();
        let (value, expected) = (spec.score(speed), spec.score(expected));
        let evidence = format!(
            "{metric} is {}, {} slower than {}, {reference}, in {}",
            spec.display(value),
            percent(shortfall),
            spec.display(expected),
            count(runs, "run"),
        );
        Finding {
            node: self.node.clone(),
            kind,
            metric: Some(metric),
            confirmed,
            runs,
            shortfall,
            value,
            expected,
            evidence,
            since: Some(since),
        }
    }
}

struct Slowness {
    metric: Metric,
    speed: f64,
    expected: f64,
    runs: usize,
    since: Time,
}
