//! Opens, confirms, clears and accepts faults. Only a good observation of the same fault clears one.

mod findings;

use profiler_core::Time;
use profiler_core::metric::{Metric, Part};
use serde::{Deserialize, Serialize};

pub(crate) use findings::findings_of;

/// A fault that shows in one run of three is missed by this many runs in a row less than once in fifty times.
const GOOD_RUNS_AFTER_A_CONCLUSIVE_FAULT: usize = 10;

/// A client names its own devices and benchmarks, so a node's faults need a limit. No real node comes near it.
const MOST_CASES: usize = 256;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Fault {
    HardwareLost,
    LessThanTwins,
    Failure,
    WrongResult,
    MemoryErrors,
    MissingDevice,
    BelowBaseline,
    BelowTwins,
    BelowOtherDevices,
}

impl Fault {
    /// Whether the part itself has shown the fault, so that no second run is needed.
    fn is_conclusive(self) -> bool {
        matches!(self, Self::WrongResult | Self::MemoryErrors)
    }

    /// Whether one run may seem bad, or good, by chance.
    fn is_noisy(self) -> bool {
        matches!(self, Self::BelowBaseline | Self::BelowTwins)
    }

    fn good_runs_to_clear(self) -> usize {
        match self {
            _ if self.is_conclusive() => GOOD_RUNS_AFTER_A_CONCLUSIVE_FAULT,
            Self::HardwareLost | Self::BelowBaseline | Self::BelowTwins => 2,
            _ => 1,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct Key {
    pub(crate) fault: Fault,
    /// `None` where the inventory shows the fault.
    pub(crate) metric: Option<Metric>,
    pub(crate) device: Option<String>,
}

impl Key {
    pub(crate) const fn new(fault: Fault, metric: Metric) -> Self {
        Self { fault, metric: Some(metric), device: None }
    }

    pub(crate) const fn of_hardware(fault: Fault) -> Self {
        Self { fault, metric: None, device: None }
    }

    /// Whether a profile observes the fault, and not a network test.
    pub(crate) fn is_profiled(&self) -> bool {
        self.metric.is_none_or(|metric| metric.part() != Part::Network)
    }
}

/// What one run shows of one fault.
pub(crate) enum Observation {
    Bad(Evidence),
    Good,
    NotMeasured,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Evidence {
    pub(crate) text: String,
    pub(crate) value: f64,
    pub(crate) expected: f64,
    /// How bad the fault is: a share of the speed, or a number of errors. An acceptance covers the fault until this has
    /// grown by more than `tolerance`.
    pub(crate) severity: f64,
    pub(crate) tolerance: f64,
    /// For a slow run, what `expected` is a score of.
    pub(crate) basis: Option<crate::slowness::Basis>,
}

impl Evidence {
    pub(crate) fn of_breakage(text: String) -> Self {
        Self { text, ..Self::default() }
    }
}

/// What is known of one fault, from its first bad run until it has stayed away for a while.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Case {
    pub(crate) key: Key,
    /// The evidence of the latest bad run.
    pub(crate) evidence: Evidence,
    pub(crate) since: Time,
    /// When a run last tested for the fault, with a good or a bad result.
    pub(crate) tested_at: Time,
    pub(crate) confirmed: bool,
    was_confirmed: bool,
    /// The severity that an admin has accepted.
    accepted: Option<f64>,
    bad_runs: usize,
    bad_in_a_row: usize,
    good_in_a_row: usize,
    /// The most good runs in a row after which the fault has come back.
    longest_absence: usize,
    good_runs_to_clear: usize,
    /// The highest severity of the earlier bad runs, while the fault is confirmed.
    #[serde(default)]
    worst_severity: f64,
}

impl Case {
    fn new(key: Key, evidence: Evidence, since: Time) -> Self {
        Self {
            good_runs_to_clear: key.fault.good_runs_to_clear(),
            key,
            evidence,
            since,
            tested_at: since,
            confirmed: false,
            was_confirmed: false,
            accepted: None,
            bad_runs: 0,
            bad_in_a_row: 0,
            good_in_a_row: 0,
            longest_absence: 0,
            worst_severity: 0.0,
        }
    }

    pub(crate) fn is_open(&self) -> bool {
        self.confirmed || self.bad_in_a_row > 0
    }

    /// Whether a good run has followed the fault's confirmation, so that further runs may clear it.
    pub(crate) fn is_recovering(&self) -> bool {
        self.confirmed && self.good_in_a_row > 0
    }

    pub(crate) fn is_accepted(&self) -> bool {
        self.accepted.is_some()
    }

    /// Whether a bad run shows that the fault has come back. A run that loses less than half as much speed as the
    /// confirmed fault did may be noise. If each such run made the fault harder to clear, a noisy node might never return.
    fn is_relapse(&self, evidence: &Evidence) -> bool {
        !self.key.fault.is_noisy() || evidence.severity >= self.worst_severity / 2.0
    }

    fn add_bad(&mut self, evidence: Evidence, time: Time, confirm_runs: usize) {
        self.tested_at = time;
        let covers = |accepted| match self.key.fault {
            // A count that has fallen was reset, so its errors are new.
            Fault::MemoryErrors => evidence.severity == accepted,
            _ => evidence.severity <= accepted + evidence.tolerance,
        };
        if self.accepted.is_some_and(covers) {
            (self.bad_runs, self.bad_in_a_row, self.good_in_a_row) = (0, 0, 0);
            return;
        }
        if !self.is_open() {
            self.since = time;
        }
        self.worst_severity =
            if self.confirmed { self.worst_severity.max(self.evidence.severity) } else { 0.0 };
        let absence = std::mem::take(&mut self.good_in_a_row);
        if self.is_relapse(&evidence) {
            self.longest_absence = self.longest_absence.max(absence);
        }
        (self.evidence, self.bad_runs, self.bad_in_a_row) =
            (evidence, self.bad_runs + 1, self.bad_in_a_row + 1);
        let fault = self.key.fault;
        let is_steady = fault.is_conclusive() || self.bad_in_a_row >= confirm_runs;
        let keeps_coming_back =
            self.bad_runs >= confirm_runs * if fault.is_noisy() { 2 } else { 1 };
        if is_steady && !self.was_confirmed {
            // What came before the present streak may have been chance.
            (self.longest_absence, self.bad_runs) = (0, self.bad_in_a_row);
        }
        if is_steady || keeps_coming_back {
            (self.confirmed, self.was_confirmed, self.accepted) = (true, true, None);
        }
        if self.confirmed {
            self.good_runs_to_clear = self.good_runs_to_clear.max(2 * self.longest_absence + 1);
        }
    }

    fn add_good(&mut self, time: Time) {
        self.tested_at = time;
        (self.bad_in_a_row, self.good_in_a_row) = (0, self.good_in_a_row + 1);
        self.confirmed &= self.good_in_a_row < self.good_runs_to_clear;
    }

    fn is_over(&self, confirm_runs: usize) -> bool {
        let is_repaired =
            self.is_accepted() && !self.key.fault.is_noisy() && self.good_in_a_row > 0;
        !self.confirmed && (is_repaired || self.good_in_a_row >= 2 * confirm_runs)
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Tracker(Vec<Case>);

impl Tracker {
    pub(crate) fn observe(
        &mut self,
        key: Key,
        observation: Observation,
        time: Time,
        confirm_runs: usize,
    ) {
        match (self.0.binary_search_by(|case| case.key.cmp(&key)), observation) {
            (_, Observation::NotMeasured) | (Err(_), Observation::Good) => {}
            (Ok(index), Observation::Good) => {
                self.0[index].add_good(time);
                if self.0[index].is_over(confirm_runs) {
                    self.0.remove(index);
                }
            }
            (Ok(index), Observation::Bad(evidence)) => {
                self.0[index].add_bad(evidence, time, confirm_runs)
            }
            (Err(_), Observation::Bad(_)) if self.0.len() >= MOST_CASES => {}
            (Err(index), Observation::Bad(evidence)) => {
                self.0.insert(index, Case::new(key, evidence.clone(), time));
                self.0[index].add_bad(evidence, time, confirm_runs);
            }
        }
    }

    /// Adds a fault that this many runs, from `since` until `tested_at`, have confirmed already.
    pub(crate) fn add_confirmed(
        &mut self,
        key: Key,
        evidence: Evidence,
        [since, tested_at]: [Time; 2],
        runs: usize,
    ) {
        if let Err(index) = self.0.binary_search_by(|case| case.key.cmp(&key)) {
            let mut case = Case::new(key, evidence, since);
            (case.confirmed, case.was_confirmed, case.tested_at) = (true, true, tested_at);
            (case.bad_runs, case.bad_in_a_row) = (runs, runs);
            self.0.insert(index, case);
        }
    }

    /// Accepts the faults that were open at this time, and none that is found later.
    pub(crate) fn accept(&mut self, time: Time) {
        for case in self.0.iter_mut().filter(|case| case.is_open() && case.since <= time) {
            let (accepted, tested_at) = (Some(case.evidence.severity), case.tested_at);
            *case = Case {
                accepted,
                tested_at,
                ..Case::new(case.key.clone(), case.evidence.clone(), case.since)
            };
        }
    }

    pub(crate) fn forget(&mut self, is_void: impl Fn(&Case) -> bool) {
        self.0.retain(|case| !is_void(case));
    }

    /// Forgets the faults that have never been confirmed or accepted.
    pub(crate) fn forget_suspicions(&mut self) {
        self.forget(|case| !case.was_confirmed && !case.is_accepted());
    }

    /// Makes this fault a mere suspicion again.
    pub(crate) fn withhold_confirmation(&mut self, key: &Key) {
        for case in self.0.iter_mut().filter(|case| case.key == *key) {
            (case.confirmed, case.was_confirmed) = (false, false);
        }
    }

    pub(crate) fn case(&self, key: &Key) -> Option<&Case> {
        self.0.iter().find(|case| case.key == *key)
    }

    /// The faults that an admin has accepted, and that no good run has followed.
    pub(crate) fn accepted(&self) -> impl Iterator<Item = &Case> {
        self.0
            .iter()
            .filter(|case| case.is_accepted() && !case.is_open() && case.good_in_a_row == 0)
    }

    pub(crate) fn open(&self) -> impl Iterator<Item = &Case> {
        self.0.iter().filter(|case| case.is_open())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// `b` is a bad run, `w` a worse one, `g` a good one, `-` one that measured nothing, and `A` an acceptance.
    /// After each it gives `.` for no finding, `?` for one that is unconfirmed, and `!` for one that is confirmed.
    fn states(fault: Fault, runs: &str) -> String {
        let (mut tracker, key) = (Tracker::default(), Key::new(fault, Metric::CpuSingle));
        let bad = |severity| {
            Observation::Bad(Evidence { severity, tolerance: 0.1, ..Evidence::default() })
        };
        let step = |run| {
            let mut observe =
                |observation| tracker.observe(key.clone(), observation, Time::UNIX_EPOCH, 3);
            match run {
                'b' => observe(bad(0.2)),
                'w' => observe(bad(0.5)),
                'g' => observe(Observation::Good),
                '-' => observe(Observation::NotMeasured),
                _ => tracker.accept(Time::UNIX_EPOCH),
            }
            tracker.open().next().map_or('.', |case| if case.confirmed { '!' } else { '?' })
        };
        runs.chars().map(step).collect()
    }

    #[test]
    fn each_rule_of_the_tracker() {
        for (rule, fault, runs, expected) in [
            ("three in a row confirm", Fault::Failure, "bbbg", "??!."),
            ("two good runs clear what is noisy", Fault::BelowTwins, "bbbgg", "??!!."),
            ("no measurement changes nothing", Fault::Failure, "b-bb---g", "???!!!!."),
            ("one wrong result is enough", Fault::WrongResult, "bgggggggggg", "!!!!!!!!!!."),
            ("what keeps coming back is confirmed", Fault::Failure, "bggbggbggggg", "?..?..!!!!!."),
            ("noise must come back more often", Fault::BelowTwins, "bbgbbgbbggg", "??.??.?!!!."),
            ("a relapse is harder to clear", Fault::Failure, "bbbgbggg", "??!.!!!."),
            ("a slowdown's relapse is harder to clear", Fault::BelowTwins, "wwwgwggg", "??!!!!!."),
            ("a far milder run is no relapse", Fault::BelowTwins, "wwwgbgbgg", "??!!!!!!."),
            ("a mild fault stays if it is steady", Fault::BelowTwins, "wwwbbbbb", "??!!!!!!"),
            (
                "a mild fault that recurs is confirmed again",
                Fault::BelowTwins,
                "wwwgbgbggbggbgg",
                "??!!!!!!.!!!!!!",
            ),
            ("an old fault is forgotten", Fault::Failure, "bbbggggggb", "??!......?"),
            ("an odd run makes no later fault harder", Fault::BelowTwins, "bgggbbbgg", "?...??!!."),
            (
                "an acceptance lapses when it gets worse",
                Fault::BelowTwins,
                "bbbAbwbwww",
                "??!..?.??!",
            ),
            ("an acceptance ends with the fault", Fault::Failure, "bbbAbgb", "??!...?"),
            ("an acceptance covers nothing later", Fault::MemoryErrors, "gAb", "..!"),
        ] {
            assert_eq!(states(fault, runs), expected, "{rule}");
        }
    }
}
