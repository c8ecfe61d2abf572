//! One node's runs of one metric: its baseline, its own noise, and any departure under way.
//!
//! Values are speeds ([`MetricSpec::speed`](profiler_core::metric::MetricSpec::speed)).

use std::collections::VecDeque;

use chrono::serde::ts_nanoseconds;
use profiler_core::Time;
use profiler_core::profile::{DeviceScore, Score, Warning, WarningKind};
use serde::{Deserialize, Serialize};

use super::checkpoint::as_json;
use super::noise::Noise;
use crate::stats::median;

/// The baseline is the median of this many ordinary runs and then stands, so slow decay shows too.
const SETTLING_RUNS: usize = 10;

/// The fewest runs for a median. With two runs, either may be the outlier.
pub(crate) const FEWEST_RUNS_FOR_A_MEDIAN: usize = 3;

/// Beyond this many units of noise a run does not count towards the baseline, and may begin a new one.
pub(crate) const BAND: f64 = 2.0;

/// The number of latest runs that are kept for the detectors.
const RECENT_RUNS: usize = 12;

/// How many ordinary runs in a row end a confirmed drop. A single run might be an outlier.
const RECOVERY_RUNS: usize = 2;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Series {
    /// The latest score that counts.
    pub(crate) latest_value: f64,
    /// The latest score in full, if it has warnings or devices.
    #[serde(with = "as_json")]
    details: Option<Box<Score>>,
    #[serde(with = "ts_nanoseconds")]
    pub(crate) first_run_at: Time,
    #[serde(with = "ts_nanoseconds")]
    pub(crate) last_run_at: Time,
    pub(crate) baseline: f64,
    /// An admin has accepted the baseline, so it needs no further runs.
    pub(crate) accepted: bool,
    /// What made the last run unreliable, if it was set aside for an earlier, reliable one.
    pub(crate) set_aside: Box<[Warning]>,
    pub(crate) noise: Noise,
    /// The metric's ordinary noise.
    usual_noise: f64,
    /// The speed with which the baseline began. Unlike the baseline, later runs do not move it.
    origin: f64,
    trail: VecDeque<Run>,
    /// How many of the trail's runs count as recent.
    recent_runs: u8,
    departure: Option<Box<Departure>>,
    /// The runs that the baseline is the median of.
    settling: Vec<Run>,
    /// The baseline before a gain, while the new one is still settling.
    former: Option<f64>,
    /// Whether an acceptance has lowered the baseline. A gain is then a repair, and its end a relapse.
    is_lowered: bool,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct Run {
    #[serde(with = "ts_nanoseconds")]
    pub(crate) time: Time,
    pub(crate) speed: f64,
}

/// Runs outside the band. Enough of them above it are a new baseline, and an admin may accept those below.
#[derive(Clone, Debug, Serialize, Deserialize)]
struct Departure {
    runs: usize,
    confirmed: bool,
    is_drop: bool,
    /// The departure's latest few runs.
    latest: VecDeque<Run>,
    ordinary_since: usize,
}

impl Departure {
    fn level(&self) -> f64 {
        median_speed(&self.latest).unwrap_or_default()
    }
}

impl Series {
    pub(crate) fn new(run: Run, score: &Score, usual_noise: f64) -> Self {
        let speed = run.speed;
        let mut series = Self {
            latest_value: score.value,
            details: None,
            first_run_at: run.time,
            last_run_at: run.time,
            baseline: speed,
            accepted: false,
            set_aside: Box::default(),
            noise: Noise::new(usual_noise, score),
            usual_noise,
            origin: speed,
            trail: [run].into(),
            recent_runs: 1,
            departure: None,
            settling: vec![run],
            former: None,
            is_lowered: false,
        };
        series.set_latest(score);
        series
    }

    fn set_latest(&mut self, score: &Score) {
        self.latest_value = score.value;
        self.details = (!score.warnings.is_empty() || !score.devices.is_empty())
            .then(|| Box::new(score.clone()));
    }

    /// The warnings of the latest score.
    pub(crate) fn warnings(&self) -> &[Warning] {
        self.details.as_ref().map_or(&[], |score| &score.warnings)
    }

    pub(crate) fn has_warning(&self, kind: WarningKind) -> bool {
        self.warnings().iter().any(|warning| warning.kind == kind)
    }

    pub(crate) fn devices(&self) -> &[DeviceScore] {
        self.details.as_ref().map_or(&[], |score| &score.devices)
    }

    pub(crate) fn worst_device(&self) -> Option<&DeviceScore> {
        self.details.as_ref()?.worst_device()
    }

    /// Adds a run, and says whether it began a new baseline.
    pub(crate) fn push(&mut self, run: Run, score: &Score, confirm_runs: usize) -> bool {
        let speed = run.speed;
        self.last_run_at = run.time;
        match (self.is_unreliable(), score.is_spoilt()) {
            (false, true) => {
                self.set_aside = score
                    .warnings
                    .iter()
                    .filter(|warning| warning.kind.spoils())
                    .cloned()
                    .collect();
                return false;
            }
            // Other work only slows a run, so the faster of two unreliable ones is nearer the truth.
            (true, true) if speed - self.baseline <= self.usual_noise => {
                self.set_latest(score);
                return false;
            }
            (true, _) => {
                *self = Self {
                    first_run_at: self.first_run_at,
                    ..Self::new(run, score, self.usual_noise)
                };
                return true;
            }
            (false, false) => {
                self.set_latest(score);
                self.set_aside = Box::default();
            }
        }
        self.noise.push(speed - self.baseline, score, confirm_runs);
        push_bounded(&mut self.trail, run, RECENT_RUNS.max(2 * confirm_runs));
        self.recent_runs = confirm_runs as u8;
        let band = BAND * self.usual_noise.max(self.own_noise());
        if (speed - self.baseline).abs() <= band {
            self.push_ordinary(run);
            return false;
        }
        let is_drop = speed < self.baseline;
        if self.departure.as_ref().is_some_and(|departure| departure.is_drop != is_drop) {
            self.come_back();
            if self.departure.is_some() {
                return false;
            }
        }
        let departure = self.departure.get_or_insert_with(|| {
            Box::new(Departure {
                runs: 0,
                confirmed: false,
                is_drop,
                latest: VecDeque::new(),
                ordinary_since: 0,
            })
        });
        departure.runs += 1;
        departure.ordinary_since = 0;
        departure.confirmed |= departure.runs >= confirm_runs;
        push_bounded(&mut departure.latest, run, confirm_runs);
        let gain_is_over =
            self.former.is_some_and(|former| (departure.level() - former).abs() <= band);
        let is_new_baseline = departure.confirmed && (!is_drop || gain_is_over);
        if is_new_baseline {
            let former = Some(self.baseline).filter(|_| !is_drop && !self.is_lowered);
            self.rebase();
            self.former = former;
        }
        is_new_baseline
    }

    /// Makes the present level the baseline. A departure of under `fewest_runs` may be one odd run, and
    /// is left for the next runs to settle, unless it is a gain and `takes_any_gain`.
    pub(crate) fn accept(&mut self, fewest_runs: usize, takes_any_gain: bool) {
        let (mut recent, before) = (Vec::from_iter(self.recent()), self.baseline);
        recent.reverse();
        let level = median_speed(&recent).filter(|_| recent.len() > 2).unwrap_or(before);
        let was_lowered = self.is_lowered;
        match &self.departure {
            Some(ended) if ended.ordinary_since > 0 => self.departure = None,
            Some(departure) => {
                let is_wanted_gain = takes_any_gain && !departure.is_drop;
                if !(departure.confirmed || departure.runs >= fewest_runs || is_wanted_gain) {
                    return;
                }
                let former = Some(self.baseline).filter(|_| !departure.is_drop && !was_lowered);
                self.rebase();
                self.former = former;
            }
            // A shift that was too small to be a departure, such as one that a whole kind has made.
            None if recent
                .iter()
                .all(|run| (run.speed - level).abs() < (run.speed - before).abs()) =>
            {
                self.baseline = level;
                self.settling = recent;
                self.noise.rebase();
            }
            None => {}
        }
        (self.origin, self.accepted) = (self.baseline, true);
        self.is_lowered |= self.baseline < before - self.usual_noise;
    }

    /// How far the latest run is below the start of its baseline.
    pub(crate) fn fall(&self) -> f64 {
        self.origin - self.latest_speed()
    }

    /// How far each of the recent runs is below the start of the baseline.
    pub(crate) fn recent_falls(&self) -> impl Iterator<Item = f64> {
        self.recent().map(|run| self.origin - run.speed)
    }

    /// What a healthy run reached before this time, and on how many runs that rests. Slow runs may have pulled a
    /// young baseline down since. A gain counts once it has lasted, as the end of a lucky spell is no sickness.
    pub(crate) fn usual_speed_before(&self, time: Time) -> (f64, usize) {
        let earlier = &self.settling[..self.settling.partition_point(|run| run.time < time)];
        match self.former {
            None if !self.accepted && (1..self.settling.len()).contains(&earlier.len()) => {
                (median_speed(earlier).unwrap_or(self.baseline), earlier.len())
            }
            former => (former.unwrap_or(self.baseline), self.settling.len()),
        }
    }

    /// An upper bound on the recent baselines.
    pub(crate) fn highest_usual_speed(&self) -> f64 {
        self.settling.iter().map(|run| run.speed).chain(self.former).fold(self.baseline, f64::max)
    }

    /// Whether the latest runs lie outside the band.
    pub(crate) fn has_departed(&self) -> bool {
        self.departure.is_some()
    }

    /// The latest reliable runs, oldest first.
    pub(crate) fn trail(&self) -> impl Iterator<Item = Run> {
        self.trail.iter().copied()
    }

    /// When `latest` was measured.
    pub(crate) fn latest_at(&self) -> Time {
        self.trail.back().filter(|_| !self.is_unreliable()).map_or(self.last_run_at, |run| run.time)
    }

    pub(crate) fn latest_speed(&self) -> f64 {
        self.trail.back().map_or(self.baseline, |run| run.speed)
    }

    /// The time of the run that most likely began a fall of this size, and how many runs have shown it.
    pub(crate) fn onset(&self, fall: f64) -> (Time, usize) {
        let (mut evidence, mut best) = (0.0, (f64::MIN, self.last_run_at, 0));
        for (run, runs) in self.trail.iter().rev().zip(1..) {
            evidence += self.origin - run.speed - fall / 2.0;
            best = if evidence > best.0 { (evidence, run.time, runs) } else { best };
        }
        (best.1, best.2)
    }

    pub(crate) fn is_unreliable(&self) -> bool {
        self.warnings().iter().any(|warning| warning.kind.spoils())
    }

    /// The node's own noise in the catalogue's terms, which are two standard deviations.
    pub(crate) fn own_noise(&self) -> f64 {
        2.0 * self.noise.alone()
    }

    /// How many runs the baseline rests on.
    pub(crate) fn baseline_runs(&self) -> usize {
        self.settling.len()
    }

    /// Whether the baseline rests on enough runs, or on an acceptance, to be trusted.
    pub(crate) fn is_confirmed(&self, confirm_runs: usize) -> bool {
        self.accepted || self.baseline_runs() >= confirm_runs.min(SETTLING_RUNS)
    }

    pub(crate) fn has_dropped(&self) -> bool {
        self.departure.as_ref().is_some_and(|departure| departure.is_drop) && !self.is_unreliable()
    }

    /// The latest few runs, newest first.
    fn recent(&self) -> impl Iterator<Item = Run> {
        self.trail.iter().rev().take(self.recent_runs.into()).copied()
    }

    fn push_ordinary(&mut self, run: Run) {
        self.come_back();
        if self.departure.is_none() && self.settling.len() < SETTLING_RUNS {
            self.settling.push(run);
            if self.settling.len() >= FEWEST_RUNS_FOR_A_MEDIAN {
                self.baseline = median_speed(&self.settling).unwrap_or(run.speed);
            }
        }
        self.former.take_if(|_| self.settling.len() >= SETTLING_RUNS);
    }

    fn come_back(&mut self) {
        self.departure.take_if(|departure| {
            departure.ordinary_since += 1;
            !departure.confirmed || departure.ordinary_since >= RECOVERY_RUNS
        });
    }

    fn rebase(&mut self) {
        let Some(departure) = self.departure.take() else { return };
        (self.baseline, self.origin, self.accepted) = (departure.level(), departure.level(), false);
        (self.settling, self.former) = (departure.latest.into(), None);
        self.is_lowered = false;
        self.noise.rebase();
    }
}

fn median_speed<'a>(runs: impl IntoIterator<Item = &'a Run>) -> Option<f64> {
    median(runs.into_iter().map(|run| run.speed))
}

fn push_bounded<T>(values: &mut VecDeque<T>, value: T, most: usize) {
    if values.len() >= most {
        values.pop_front();
    }
    values.push_back(value);
}
