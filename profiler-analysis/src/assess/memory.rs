//! What one pass hands to the next about the faults that depend on the whole fleet.
//!
//! A suspicion is worked out afresh in every pass. A confirmed fault is remembered, and only later runs can clear it.

use std::collections::BTreeMap;

use profiler_core::Time;
use profiler_core::finding::FindingKind;
use profiler_core::metric::Metric;
use profiler_core::node::Node;
use serde::{Deserialize, Serialize};

use crate::Settings;
use crate::history::Run;
use crate::slowness::Speeds;
use crate::tracker::{Case, Evidence, Fault, Key, Tracker};
use crate::twins::shares_fall;

/// The server stores it as JSON.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct HealthMemory {
    pub(super) tracker: Tracker,
    /// The times of the latest profile, run of any kind, and acceptance that this memory has processed.
    pub(super) profiled_at: Option<Time>,
    pub(super) seen_until: Option<Time>,
    pub(super) accepted_at: Option<Time>,
    /// The last run in each metric that was slow together with its kind. No run until then counts against the
    /// node once the kind has recovered.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    fell_with_kind_at: BTreeMap<Metric, Time>,
    /// The runs until this time were judged by other rules, so only a later one may confirm anything more.
    pub(super) judged_until: Option<Time>,
}

impl HealthMemory {
    /// Rebuilds the memory of a node of which only the findings are stored.
    pub fn from_findings(node: &Node) -> Self {
        let times = node.scores.values().map(|score| score.taken_at).chain([node.profiled_at]);
        let Some(last_run_at) = times.max().flatten() else { return Self::default() };
        let mut tracker = Tracker::default();
        for finding in node.findings.iter().filter(|finding| finding.confirmed) {
            let fault = match finding.kind {
                FindingKind::SlowerThanBefore => Fault::BelowBaseline,
                FindingKind::SlowerThanTwins => Fault::BelowTwins,
                FindingKind::LessThanTwins => Fault::LessThanTwins,
                _ => continue,
            };
            // The tracker counts the runs itself.
            let text = finding
                .evidence
                .rsplit_once(", in ")
                .map_or(&*finding.evidence, |(text, _)| text)
                .into();
            let (value, expected, severity) = (finding.value, finding.expected, finding.shortfall);
            let evidence = Evidence { text, value, expected, severity, ..Evidence::default() };
            let key = Key { fault, metric: finding.metric, device: None };
            tracker.add_confirmed(
                key,
                evidence,
                [finding.since.unwrap_or(last_run_at), last_run_at],
                finding.runs,
            );
        }
        let (profiled_at, until) = (node.profiled_at, Some(last_run_at));
        Self { tracker, profiled_at, seen_until: until, judged_until: until, ..Self::default() }
    }

    pub const fn seen_until(&self) -> Option<Time> {
        self.seen_until
    }

    pub(super) fn is_below_twins(&self, metric: Metric) -> bool {
        self.tracker.case(&Key::new(Fault::BelowTwins, metric)).is_some_and(Case::is_open)
    }

    pub(super) fn is_confirmed_slow(&self, metric: Metric) -> bool {
        self.tracker.open().any(|case| case.confirmed && case.key.metric == Some(metric))
    }

    /// The acceptance has made the node's present speed its baseline, so only the gap to its twins is left to cover.
    pub(super) fn accept(&mut self, all: &[Speeds], time: Time, settings: &Settings) {
        self.tracker.forget(|case| case.key.fault == Fault::BelowBaseline && case.since < time);
        for speeds in all {
            let key = Key::new(Fault::BelowTwins, speeds.metric);
            if !self.tracker.case(&key).is_some_and(|case| case.confirmed) {
                self.tracker.forget(|case| case.key == key);
                let observation =
                    speeds.observe(key.fault, Run { time, speed: speeds.series.baseline }, None);
                self.tracker.observe(key, observation, time, settings.confirm_runs);
            }
        }
        self.tracker.accept(time);
        self.accepted_at = Some(time);
    }

    pub(super) fn take_in(&mut self, speeds: &Speeds, settings: &Settings) {
        let (series, metric) = (speeds.series, speeds.metric);
        let common_fall = speeds.twins.and_then(|twins| twins.common_fall);
        if common_fall.is_some_and(|fall| shares_fall(series, fall)) {
            self.fell_with_kind_at.insert(metric, series.latest_at());
        }
        let excused_until = self.fell_with_kind_at.get(&metric).filter(|_| common_fall.is_none());
        let excused_until = excused_until.copied().max(self.accepted_at);
        for key in [Fault::BelowBaseline, Fault::BelowTwins].map(|fault| Key::new(fault, metric)) {
            let tested_at = self.tracker.case(&key).map(|case| case.tested_at);
            if tested_at.is_none() && !speeds.may_be_slow() {
                continue;
            }
            // The latest run always counts, since an acceptance leaves one odd run for the next ones to settle.
            let counts = |time| match tested_at {
                Some(tested_at) => time > tested_at,
                None => Some(time) > excused_until || time == series.latest_at(),
            };
            for run in series.trail().filter(|run| counts(run.time)) {
                let observation = speeds.observe(key.fault, run, self.tracker.case(&key));
                self.tracker.observe(key.clone(), observation, run.time, settings.confirm_runs);
            }
            if tested_at.is_none() {
                // These runs were compared with today's baseline and twins, so only a new bad run may confirm the fault.
                self.tracker
                    .forget(|case| case.key == key && (case.is_recovering() || !case.is_open()));
                if Some(series.latest_at()) <= self.profiled_at {
                    self.tracker.withhold_confirmation(&key);
                }
            }
        }
    }
}
