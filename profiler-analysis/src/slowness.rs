//! The one test of a slow run, against the node's own baseline and against its twins.

use profiler_core::Time;
use profiler_core::metric::{Metric, MetricSpec};
use profiler_core::profile::WarningKind;
use profiler_core::text::percent;
use serde::{Deserialize, Serialize};

use crate::history::{DEVIATIONS, FEWEST_RUNS_FOR_A_MEDIAN, Method, Run, SMALLEST_FALL, Series};
use crate::stats::error_of_median;
use crate::tracker::Observation::{Bad, Good, NotMeasured};
use crate::tracker::{Case, Evidence, Fault, Observation};
use crate::twins::{Twins, shares_fall};

/// However alike the twins are, healthy chips of one model differ by up to this much.
pub(crate) const SMALLEST_GAP: f64 = 0.07;

/// A fault ends only well inside the limit, so that a node on the line does not flap.
const CLEARS_WITHIN: f64 = 0.75;

/// One node's runs of one benchmark, and what they are compared with.
pub(crate) struct Speeds<'a> {
    pub(crate) metric: Metric,
    pub(crate) spec: MetricSpec,
    pub(crate) suite: &'a str,
    pub(crate) method: Method,
    pub(crate) series: &'a Series,
    /// The runs until this time say nothing, since one of them was imported and not measured here.
    pub(crate) imported_at: Option<Time>,
    pub(crate) twins: Option<Twins>,
    /// The standard deviation of one of the node's runs.
    pub(crate) deviation: f64,
}

/// What a slow run was measured with. Its expected score means nothing in another suite or version.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Basis {
    suite: String,
    method: Method,
    /// When the series began. A later start means that the hardware has been changed.
    first_run_at: Time,
    /// How far the expected speed lay above the twins'. That carries over to another suite or version.
    lead: f64,
    /// The fall of its whole kind that the expected speed allows for.
    common_fall: f64,
}

/// A speed that a run should reach, and by how much it may miss that.
#[derive(Clone, Copy)]
struct Reference {
    speed: f64,
    margin: f64,
}

fn margin(deviation: f64, measurements: usize, smallest: f64) -> f64 {
    (DEVIATIONS * deviation.hypot(error_of_median(deviation, measurements))).max(smallest)
}

impl Speeds<'_> {
    /// Whether the runs measure the node. A run on shared storage measures the file server and its other users instead.
    fn says_anything(&self) -> bool {
        !self.series.is_unreliable() && !self.series.has_warning(WarningKind::NetworkStorage)
    }

    /// The smallest slowdown that would be found, as a share of the speed.
    pub(crate) fn smallest_slowdown(&self) -> Option<f64> {
        self.says_anything().then(|| -(-self.baseline(Time::MAX_UTC).margin).exp_m1())
    }

    /// A cheap first check. It is false for nearly every healthy node, whose earlier runs then need no examining.
    pub(crate) fn may_be_slow(&self) -> bool {
        let highest = self
            .series
            .highest_usual_speed()
            .max(self.twins.map_or(f64::MIN, |twins| twins.median));
        highest - self.series.latest_speed() > SMALLEST_FALL.max(DEVIATIONS * self.deviation)
    }

    fn common_fall(&self) -> Option<f64> {
        self.twins?.common_fall
    }

    /// The node's baseline as it stood before this time.
    fn baseline(&self, time: Time) -> Reference {
        let (usual, runs) = self.series.usual_speed_before(time);
        // A node that has only come down to its twins had a lucky start.
        let is_young = runs < FEWEST_RUNS_FOR_A_MEDIAN && !self.series.accepted;
        let luck = self.twins.filter(|_| is_young).map(|twins| twins.median);
        Reference {
            speed: usual.min(luck.unwrap_or(f64::MAX)) - self.common_fall().unwrap_or(0.0),
            margin: margin(self.deviation, runs, SMALLEST_FALL),
        }
    }

    fn of_twins(&self) -> Option<Reference> {
        let twins = self.twins?;
        let margin = margin(twins.deviation.max(self.deviation), twins.count, SMALLEST_GAP);
        Some(Reference { speed: twins.median, margin })
    }

    /// The reference for a fault that is not confirmed. Each run of a streak is judged by the baseline from before that
    /// streak.
    fn for_suspicion(&self, fault: Fault, began_at: Time) -> Option<Reference> {
        match fault {
            Fault::BelowBaseline => Some(self.baseline(began_at)),
            _ if self.common_fall().is_some_and(|fall| shares_fall(self.series, fall)) => None,
            _ => self.of_twins(),
        }
    }

    /// The reference for a confirmed fault. Neither the node's own slow runs nor those of its sick twins may lower the
    /// bar.
    fn for_confirmed(&self, case: &Case) -> Option<Reference> {
        let (evidence, basis) = (&case.evidence, case.evidence.basis.as_ref());
        let is_same_method =
            basis.is_none_or(|basis| basis.suite == self.suite && basis.method == self.method);
        let is_refitted = is_same_method
            && basis.is_some_and(|basis| self.series.first_run_at > basis.first_run_at);
        let kept = is_same_method.then(|| self.spec.speed(evidence.expected));
        let healthy = self.twins.and_then(|twins| twins.healthy_median);
        let own = self.baseline(case.since);
        let further_fall =
            self.common_fall().unwrap_or(0.0) - basis.map_or(0.0, |basis| basis.common_fall);
        let (speed, margin) = match case.key.fault {
            Fault::BelowTwins => (
                healthy.or(kept)?,
                self.of_twins().map_or(own.margin.max(SMALLEST_GAP), |it| it.margin),
            ),
            _ if is_refitted => (healthy.or(kept)?, own.margin),
            _ if let Some(kept) = kept => (own.speed.max(kept - further_fall), own.margin),
            _ => (healthy? + basis?.lead, own.margin),
        };
        let kept_margin = basis.filter(|_| !is_refitted).map(|_| -(-evidence.tolerance).ln_1p());
        Some(Reference { speed, margin: margin.min(kept_margin.unwrap_or(f64::MAX)) })
    }

    pub(crate) fn observe(&self, fault: Fault, run: Run, case: Option<&Case>) -> Observation {
        let reference = match case.filter(|case| case.is_open()) {
            _ if !self.says_anything() || Some(run.time) <= self.imported_at => None,
            Some(case) if case.confirmed => self.for_confirmed(case),
            open => self.for_suspicion(fault, open.map_or(run.time, |case| case.since)),
        };
        let Some(reference) = reference else { return NotMeasured };
        let is_held = case.is_some_and(|case| case.confirmed || case.is_accepted());
        let limit = reference.margin * if is_held { CLEARS_WITHIN } else { 1.0 };
        if reference.speed - run.speed <= limit {
            Good
        } else {
            Bad(self.evidence(fault, run.speed, reference))
        }
    }

    fn evidence(&self, fault: Fault, speed: f64, reference: Reference) -> Evidence {
        let (value, expected) = (self.spec.score(speed), self.spec.score(reference.speed));
        let shortfall = -(speed - reference.speed).exp_m1();
        let against = match self.twins {
            _ if fault == Fault::BelowBaseline => "its own baseline".into(),
            Some(twins) => format!(
                "the median of {} twins (spread {})",
                twins.count,
                percent(twins.deviation.exp_m1())
            ),
            None => "the median of the twins that it had".into(),
        };
        let device = self.series.worst_device().map(|device| format!(" on {}", device.id));
        let text = format!(
            "{}{} is {}, {} slower than {}, {against}",
            self.metric,
            device.unwrap_or_default(),
            self.spec.display(value),
            percent(shortfall),
            self.spec.display(expected),
        );
        let lead = self
            .twins
            .and_then(|twins| twins.healthy_median)
            .map_or(0.0, |twins| reference.speed - twins);
        let (suite, first_run_at) = (self.suite.into(), self.series.first_run_at);
        let common_fall = self.common_fall().unwrap_or(0.0);
        let basis = Some(Basis { suite, method: self.method, first_run_at, lead, common_fall });
        Evidence {
            text,
            value,
            expected,
            severity: shortfall,
            tolerance: -(-reference.margin).exp_m1(),
            basis,
        }
    }
}
