//! Compares a node with its own past and with its twins.

use profiler_core::Time;
use profiler_core::finding::{Finding, FindingKind};
use profiler_core::metric::Metric;
use profiler_core::name::NodeName;
use profiler_core::profile::WarningKind;
use profiler_core::text::{count, join, percent};

use crate::Settings;
use crate::history::{BAND, RECOVERY_RUNS, Series, Track};
use crate::stats::median;
use crate::twins::{DEVIATIONS, Twins, shares_fall};

/// However alike the twins are, a smaller shortfall is not worth anyone's time.
const SMALLEST_SHORTFALL: f64 = 0.1;

/// The most, in units of noise, by which lucky first runs can put a node's baseline above its twins'.
const LARGEST_LUCKY_LEAD: f64 = 6.0;

/// A confirmed finding ends only well inside the limit, so that a node on the line does not flap.
const CLEARS_WITHIN: f64 = 0.75;

/// One node's evidence.
pub(crate) struct NodeEvidence<'a> {
    pub(crate) node: &'a NodeName,
    pub(crate) track: &'a Track,
    /// Its findings after the last regrouping.
    pub(crate) earlier: &'a [Finding],
    pub(crate) settings: &'a Settings,
}

impl NodeEvidence<'_> {
    pub(crate) fn hardware_lost(&self) -> Option<Finding> {
        let shortage = self.track.shortage.as_ref()?;
        Some(Finding {
            confirmed: shortage.confirmed,
            runs: shortage.runs,
            evidence: format!("{}, in {}", shortage.loss.evidence, count(shortage.runs, "run")),
            ..shortage.loss.finding(self.node, FindingKind::HardwareLost, shortage.since)
        })
    }

    pub(crate) fn failed_benchmarks(&self) -> impl Iterator<Item = Finding> {
        let failed = self.track.failed.iter().filter(|(_, failure)| !failure.accepted);
        failed.map(|(&metric, failure)| {
            let runs = count(failure.runs, "run");
            let evidence = format!("the benchmark {metric} failed in {runs}: {}", failure.cause);
            Finding {
                metric: Some(metric),
                confirmed: failure.runs >= self.settings.confirm_runs,
                runs: failure.runs,
                ..Finding::new(self.node, FindingKind::BenchmarkFailed, failure.since, evidence)
            }
        })
    }

    /// What the slow runs themselves showed, and what changed on the node as they began.
    fn cause(&self, series: &Series, since: Time) -> Option<String> {
        use WarningKind::{PowerSaving, SlowLink, StealTime, Throttled};
        let explains = [Throttled, StealTime, PowerSaving, SlowLink];
        let warnings = series.warnings().iter().filter(|warning| explains.contains(&warning.kind));
        let lost = self.track.shortage.iter().map(|shortage| &shortage.loss.evidence);
        let causes =
            warnings.map(|warning| &warning.message).chain(lost).chain(self.track.change_at(since));
        Some(join(causes, "; ")).filter(|text| !text.is_empty())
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
                twins.median - level < noise
                    && series.baseline - twins.median < LARGEST_LUCKY_LEAD * noise
            })
        };
        let drop = series.drop_under_way().filter(|drop| !was_lucky(drop.level()))?;
        // A node with few runs of its own is judged by the noise that its twins have shown.
        let is_standing = self.earlier.iter().any(|finding| {
            finding.confirmed
                && finding.kind == FindingKind::SlowerThanBefore
                && finding.metric == Some(metric)
        });
        let shared = twins.and_then(|twins| twins.common_fall);
        let own_share = series.baseline - drop.level() - shared.unwrap_or(0.0);
        if own_share <= BAND * noise && (shared.is_some() || !is_standing) {
            return None;
        }
        let slow = Slowness {
            metric,
            series,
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
        let noise = self.settings.noise(metric).max(twins.noise);
        let is_explained =
            |fall: f64| shares_fall(series, fall) && series.fall() - fall <= BAND * noise;
        if standing.is_none() && twins.common_fall.is_some_and(is_explained) {
            return None;
        }
        let Some(speed) = median(slow_runs.iter().map(|run| run.speed)) else {
            let mut latest = series.recent().take(RECOVERY_RUNS);
            let recovered = latest.all(|run| twins.median - run.speed <= margin * CLEARS_WITHIN);
            return standing.filter(|_| !recovered).cloned();
        };
        let confirmed = standing.is_some() || slow_runs.len() >= self.settings.confirm_runs;
        let times = slow_runs.iter().map(|run| run.time);
        let since = times.chain(earlier.and_then(|finding| finding.since)).min()?;
        let slow = Slowness {
            metric,
            series,
            speed,
            expected: twins.median,
            runs: slow_runs.len(),
            since,
        };
        let reference =
            format!("the median of {} twins (spread {})", twins.count, percent(deviation.exp_m1()));
        Some(self.finding(kind, slow, confirmed, &reference))
    }

    pub(crate) fn slower_than_other_devices(
        &self,
        metric: Metric,
        series: &Series,
    ) -> Option<Finding> {
        let device = series.lagging_device.as_ref();
        let device = device.filter(|_| !series.is_unreliable() && !series.accepted)?;
        let (spec, shortfall) = (self.settings.spec(metric), 1.0 - device.value / device.expected);
        let evidence = format!(
            "{metric} on {} is {}, {} slower than {}, the median of {} in the node, in {}",
            device.id,
            spec.display(device.value),
            percent(shortfall),
            spec.display(device.expected),
            count(device.others, "other GPU"),
            count(device.runs, "run"),
        );
        Some(Finding {
            metric: Some(metric),
            confirmed: device.runs >= self.settings.confirm_runs,
            runs: device.runs,
            shortfall,
            value: device.value,
            expected: device.expected,
            subject: Some(device.id.clone()),
            cause: self.cause(series, device.since),
            ..Finding::new(self.node, FindingKind::SlowerThanOtherDevices, device.since, evidence)
        })
    }

    /// The driver counts these itself, so one run confirms them.
    pub(crate) fn gpu_memory_errors(&self, metric: Metric, series: &Series) -> Option<Finding> {
        let devices = series.devices().iter().filter(|_| metric == Metric::GpuMemBandwidth);
        let faults = devices.filter_map(|device| {
            let errors =
                device.under_load.as_ref()?.uncorrected_errors.filter(|&errors| errors > 0)?;
            Some(format!(
                "the GPU {} has had {}",
                device.id,
                count(errors as usize, "uncorrected memory error")
            ))
        });
        let evidence =
            Some(join(faults, ", and ")).filter(|text| !text.is_empty() && !series.accepted)?;
        let earlier = self.earlier.iter().find(|finding| finding.evidence == evidence);
        let since = earlier.and_then(|finding| finding.since).unwrap_or(series.last_run_at);
        Some(Finding {
            metric: Some(metric),
            ..Finding::new(self.node, FindingKind::BenchmarkFailed, since, evidence)
        })
    }

    fn finding(
        &self,
        kind: FindingKind,
        slow: Slowness,
        confirmed: bool,
        reference: &str,
    ) -> Finding {
        let Slowness { metric, series, speed, expected, runs, since } = slow;
        let spec = self.settings.spec(metric);
        let shortfall = -(speed - expected).exp_m1();
        let (value, expected) = (spec.score(speed), spec.score(expected));
        let device = series.worst_device().map(|device| format!(" on {}", device.id));
        let evidence = format!(
            "{metric}{} is {}, {} slower than {}, {reference}, in {}",
            device.unwrap_or_default(),
            spec.display(value),
            percent(shortfall),
            spec.display(expected),
            count(runs, "run"),
        );
        Finding {
            metric: Some(metric),
            confirmed,
            runs,
            shortfall,
            value,
            expected,
            cause: self.cause(series, since),
            ..Finding::new(self.node, kind, since, evidence)
        }
    }
}

struct Slowness<'a> {
    metric: Metric,
    series: &'a Series,
    speed: f64,
    expected: f64,
    runs: usize,
    since: Time,
}
