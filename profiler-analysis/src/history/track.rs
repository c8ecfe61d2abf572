//! One node's runs of one suite, on the hardware that it now has.

use std::borrow::Cow;
use std::cmp::Reverse;
use std::collections::BTreeMap;

use profiler_core::Time;
use profiler_core::metric::{MAX_SITE_METRICS, Metric, Part};
use profiler_core::profile::{self, Cause, Outcome, Profile, Score, WarningKind};
use serde::{Deserialize, Serialize};

use super::breakage;
use super::fittings::Fittings;
use super::hardware::Parts;
use super::key::HardwareKey;
use super::series::{Run, Series};
use super::setup::Setup;
use crate::Settings;
use crate::tracker::{Key, Observation, Tracker};

/// How many of a benchmark's methods a node keeps scores of. Those of older methods are forgotten.
const MAX_METHODS: usize = 4;

/// How a metric was measured. Scores of different methods are never compared.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub(crate) struct Method {
    pub(crate) version: u32,
    /// Only a disk's scores depend on the length of the run.
    pub(crate) thorough: bool,
}

impl Method {
    pub(crate) fn new(metric: Metric, version: u32, thorough: bool) -> Self {
        Self { version, thorough: thorough && metric.part() == Part::Disk }
    }
}

/// Whether only the client's profiles, which have an inventory, measure this metric. A network test has none, and a
/// site may send its own scores in any way.
pub(crate) fn is_measured_by_profiles(metric: Metric) -> bool {
    metric.is_built_in() && metric.part() != Part::Network
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Track {
    pub(crate) first_profiled_at: Option<Time>,
    pub(crate) profiled_at: Time,
    /// The times of the last profile that was not an import, and of the last that was.
    pub(crate) own_profile_at: Time,
    pub(crate) imported_at: Option<Time>,
    /// The time of the node's last own profile that met no other work, and left out no benchmark that it could have
    /// run.
    pub(crate) tested_at: Option<Time>,
    /// The time of the last profile that counts for `tested_at`, and in which no benchmark failed.
    pub(crate) passed_at: Option<Time>,
    /// The time of the last profile or network test.
    pub(crate) measured_at: Time,
    pub(crate) baseline_since: Time,
    /// Why the present baseline began.
    pub(crate) baseline_because: Cow<'static, str>,
    /// The latest scores of metrics that are not in the catalogue. They are only shown.
    #[serde(with = "super::checkpoint::as_json")]
    pub(crate) undeclared: BTreeMap<Metric, Score>,
    /// The benchmarks whose latest run failed, each with the cause. Their earlier scores do not count meanwhile.
    pub(crate) failed: BTreeMap<Metric, String>,
    pub(crate) fittings: Fittings,
    /// The number of CPUs that a file of scores gives.
    described_cpus: Option<f64>,
    setup: Setup,
    /// How many of the latest profiles in a row were taken on a busy node.
    pub(crate) busy_runs: u32,
    /// The fingerprint that an agent on this hardware sends.
    pub(crate) basis: Option<String>,
    /// For how many profiles in a row each benchmark that the node had has not applied to it.
    missing_runs: BTreeMap<Metric, usize>,
    series: BTreeMap<Metric, Vec<(Method, Series)>>,
}

impl Track {
    /// The first track of a machine that is already known to have these `fittings`.
    pub(super) fn on(fittings: Fittings) -> Self {
        Self { fittings, ..Self::default() }
    }

    /// Adds a profile, and tells `faults` what that shows by itself. An import is one that the client did
    /// not take, on a machine where it has taken others.
    pub(super) fn push(
        &mut self,
        profile: &Profile,
        is_import: bool,
        faults: &mut Tracker,
        time: Time,
        settings: &Settings,
    ) {
        let first = self.series.is_empty();
        let changed = self.fittings.observe(profile, faults, time, settings.confirm_runs);
        self.series.retain(|metric, _| !changed.contains(&metric.part()));
        let (declared, undeclared): (Vec<_>, Vec<_>) =
            profile.scores.iter().partition(|(metric, _)| settings.catalogue.has(**metric));
        for (&metric, score) in declared {
            let method = Method::new(metric, profile.version(metric), profile.thorough);
            let run = Run { time, speed: settings.spec(metric).speed(score.value) };
            let because = self.push_score(metric, method, run, score, settings);
            // A new baseline frees the node to change groups.
            if let Some(because) = because.filter(|_| !settings.ignores_in_groups(metric)) {
                self.begin_baseline(time, because);
            }
        }
        self.keep_undeclared(undeclared);
        self.described_cpus = profile.cpus.or(self.described_cpus);
        for (key, observation) in self.observe_breakage(profile, settings) {
            if !(is_import && key.metric.is_some_and(is_measured_by_profiles)) {
                faults.observe(key, observation, time, settings.confirm_runs);
            }
        }
        if !is_import && !self.fittings.lacks_something() {
            faults.forget(|case| breakage::is_of_replaced_device(&case.key, profile));
        }
        if first || !changed.is_empty() {
            self.begin_baseline(
                time,
                if first { "it was first profiled" } else { "its hardware changed" },
            );
        }
        self.measured_at = time;
        if profile.is_network_test() && !first {
            return;
        }
        let was_busy =
            profile.scores.values().any(|score| score.has_warning(WarningKind::BusyNode));
        self.busy_runs = if was_busy { self.busy_runs + 1 } else { 0 };
        if let Some(inventory) = &profile.inventory {
            self.basis = Some(profile::basis(inventory, &profile.suite, &profile.versions));
            self.forget_benchmarks_that_no_longer_apply(profile, faults, settings.confirm_runs);
            self.setup.observe(inventory, time);
        }
        if is_import {
            self.imported_at = Some(time);
        } else {
            self.own_profile_at = time;
            let is_left_out = |cause: &Cause| matches!(cause, Cause::NotAsked | Cause::InUse);
            let is_partial = profile.causes.values().any(is_left_out)
                || profile.scores.values().any(|score| score.has_warning(WarningKind::DeviceInUse));
            if !was_busy && !is_partial {
                self.tested_at = Some(time);
                self.passed_at =
                    if profile.failed.is_empty() { Some(time) } else { self.passed_at };
            }
        }
        self.first_profiled_at.get_or_insert(time);
        self.profiled_at = time;
    }

    /// Adds the `latest` scores, and drops earlier ones where that makes too many.
    fn keep_undeclared(&mut self, latest: Vec<(&Metric, &Score)>) {
        let latest = latest.into_iter().map(|(metric, score)| (*metric, score.clone()));
        for (metric, score) in latest.chain(std::mem::take(&mut self.undeclared)) {
            if self.undeclared.len() < MAX_SITE_METRICS {
                self.undeclared.entry(metric).or_insert(score);
            }
        }
    }

    fn observe_breakage(
        &mut self,
        profile: &Profile,
        settings: &Settings,
    ) -> Vec<(Key, Observation)> {
        let mut observations = breakage::of_missing_gpus(&mut self.fittings.measured_gpus, profile);
        for (metric, outcome) in profile.outcomes() {
            let had_scores = self.series.contains_key(&metric);
            if let Outcome::Measured(score) = outcome {
                self.failed.remove(&metric);
                observations.extend(breakage::of_devices(metric, score, settings));
            } else if let Some(cause) = breakage::failure(&outcome, had_scores) {
                if !self.failed.contains_key(&metric)
                    && self.failed.len() >= Metric::COUNT + MAX_SITE_METRICS
                {
                    continue;
                }
                self.failed.insert(metric, cause.into());
            }
            observations.extend(breakage::of_benchmark(metric, &outcome, had_scores));
        }
        observations
    }

    /// Drops the scores of a benchmark that several profiles in a row could not run, or that the site has
    /// removed, so that no label rests on them. Its confirmed faults stay until a run or an admin settles them.
    fn forget_benchmarks_that_no_longer_apply(
        &mut self,
        profile: &Profile,
        faults: &mut Tracker,
        runs: usize,
    ) {
        let outcomes = BTreeMap::from_iter(profile.outcomes());
        let known = self.series.keys().chain(self.undeclared.keys()).chain(self.failed.keys());
        let missing = known.filter(|metric| match outcomes.get(metric) {
            None => !metric.is_built_in(),
            Some(Outcome::Measured(_) | Outcome::Failed { .. }) => false,
            Some(Outcome::NotRun { cause, .. }) => {
                !matches!(cause, Some(Cause::NotAsked | Cause::InUse | Cause::NoDriver))
            }
        });
        let counts =
            missing.map(|&metric| (metric, self.missing_runs.get(&metric).unwrap_or(&0) + 1));
        self.missing_runs = counts.collect();
        for (metric, _) in self.missing_runs.iter().filter(|(_, missing)| **missing >= runs) {
            self.series.remove(metric);
            self.undeclared.remove(metric);
            faults.forget(|case| case.key.metric == Some(*metric) && !case.confirmed);
            self.failed.remove(metric);
        }
    }

    /// Adds one score, and says why it began a new baseline, if it did.
    fn push_score(
        &mut self,
        metric: Metric,
        method: Method,
        run: Run,
        score: &Score,
        settings: &Settings,
    ) -> Option<&'static str> {
        let methods = self.series.entry(metric).or_default();
        let Some((_, series)) = methods.iter_mut().find(|(known, _)| *known == method) else {
            methods.sort_by_key(|(_, series)| Reverse(series.last_run_at));
            methods.truncate(MAX_METHODS - 1);
            methods.reserve_exact(1);
            methods.push((method, Series::new(run, score, settings.noise(metric))));
            return (methods.len() == 1).then_some("it has a score that it lacked before");
        };
        let because = match (series.is_unreliable(), score.is_spoilt()) {
            (true, false) => "a reliable run replaced an unreliable one",
            (true, true) => "a less disturbed run replaced an unreliable one",
            (false, _) => "it kept to a new speed for several runs in a row",
        };
        series.push(run, score, settings.confirm_runs).then_some(because)
    }

    /// Makes the node's recent runs the baseline, at an admin's request. Hardware that has returned stays expected, and
    /// a single odd run is not taken as a baseline.
    pub(super) fn accept(&mut self, faults: &mut Tracker, time: Time) {
        // Lost hardware explains a slow run, so then one run is enough.
        let fewest_runs = if self.fittings.lacks_something() { 1 } else { 2 };
        let has_drop = self.series.values().flatten().any(|(_, series)| series.has_dropped());
        for (_, series) in self.series.values_mut().flatten() {
            series.accept(fewest_runs, !has_drop);
        }
        self.fittings.accept(faults);
        self.begin_baseline(time, "an admin accepted its new baseline");
    }

    pub(crate) fn has_departed(&self) -> bool {
        self.series.values().flatten().any(|(_, series)| series.has_departed())
    }

    /// The metrics of the catalogue that the track has scores of.
    pub(crate) fn metrics(&self) -> impl Iterator<Item = Metric> {
        self.series.keys().copied().filter(|metric| !self.failed.contains_key(metric))
    }

    pub(crate) fn series(&self, metric: Metric, method: Method) -> Option<&Series> {
        let methods = self.series.get(&metric)?;
        methods.iter().find(|(known, _)| *known == method).map(|(_, series)| series)
    }

    /// What changed in the node's firmware, software or settings just before the run at this time.
    pub(crate) fn change_at(&self, time: Time) -> Option<&String> {
        self.setup.change_at(time)
    }

    pub(crate) fn parts(&self) -> Option<&Parts> {
        self.fittings.parts()
    }

    pub(crate) fn usable_cpus(&self) -> Option<f64> {
        self.parts().map(Parts::usable_cores).filter(|&cpus| cpus > 0.0).or(self.described_cpus)
    }

    /// The models of the node's GPUs, if it has any. They have no names where only the scores show that there are GPUs.
    pub(crate) fn gpu_models(&self) -> Option<&str> {
        let listed = self.parts().map(Parts::gpus).filter(|gpus| gpus.count > 0);
        let has_scores = || self.series.keys().any(|metric| metric.part() == Part::Gpu);
        listed.map(|gpus| gpus.models.as_str()).or_else(|| has_scores().then_some(""))
    }

    /// Whether the track has a reliable score of the metric, by any method.
    pub(crate) fn has_reliable(&self, metric: Metric) -> bool {
        self.series
            .get(&metric)
            .is_some_and(|all| all.iter().any(|(_, series)| !series.is_unreliable()))
    }

    /// Each metric's runs by the version of its benchmark that the node ran last.
    pub(crate) fn latest_series(
        &self,
        thorough_disks: bool,
    ) -> impl Iterator<Item = (Metric, Method, &Series)> {
        let working = self.series.iter().filter(|(metric, _)| !self.failed.contains_key(metric));
        working.filter_map(move |(&metric, methods)| {
            let (method, series) = methods
                .iter()
                .filter(|(method, _)| {
                    *method == Method::new(metric, method.version, thorough_disks)
                })
                .max_by_key(|(method, series)| (series.last_run_at, method.version))?;
            Some((metric, *method, series))
        })
    }

    pub(crate) fn has_disk_scores(&self, thorough: bool) -> bool {
        self.latest_series(thorough).any(|(metric, ..)| metric.part() == Part::Disk)
    }

    /// The hardware's key, where the twins' speed can stand in for the node's own.
    pub(crate) fn specific_key(&self) -> Option<HardwareKey<'_>> {
        self.fittings.key().filter(HardwareKey::is_specific)
    }

    pub(crate) fn is_inventoried(&self) -> bool {
        self.parts().is_some()
    }

    fn begin_baseline(&mut self, time: Time, because: &'static str) {
        (self.baseline_since, self.baseline_because) = (time, because.into());
    }
}
