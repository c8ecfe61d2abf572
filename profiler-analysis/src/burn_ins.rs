//! Which of a node's burn-ins counts.

use profiler_core::Time;
use profiler_core::burn_in::BurnIn;
use profiler_core::finding::{Finding, FindingKind};
use profiler_core::name::NodeName;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct BurnIns {
    pub latest: Option<BurnIn>,
    /// The failure that stands, or else the longest pass since the last failure.
    pub decisive: Option<BurnIn>,
    /// When that failure arrived, unless an admin has accepted it.
    failed_at: Option<Time>,
    /// How long a passing burn-in must last to replace the failure.
    to_match_s: f64,
}

impl BurnIns {
    pub fn observe(&mut self, report: BurnIn, now: Time) {
        // A fault that took an hour to show is not disproved in a minute, or by a run that leaves CPUs out.
        let covers = |old: &BurnIn| {
            report.cpus.len() >= old.cpus.len() && report.gpus.len() >= old.gpus.len()
        };
        if report.has_failed() {
            // A crash reports no duration, so the whole period counts.
            let took_s = if report.seconds > 0.0 {
                report.seconds.min(report.wanted_s)
            } else {
                report.wanted_s
            };
            let standing_s = self.failed_at.map_or(0.0, |_| self.to_match_s);
            (self.failed_at, self.to_match_s) = (Some(now), took_s.max(standing_s));
            self.decisive = Some(report.clone());
        } else if report.passed
            && report.wanted_s >= self.to_match_s
            && self.decisive.as_ref().is_none_or(covers)
        {
            (self.failed_at, self.to_match_s) = (None, report.wanted_s);
            self.decisive = Some(report.clone());
        }
        self.latest = Some(report);
    }

    pub(crate) fn accept(&mut self, time: Time) {
        self.failed_at.take_if(|failed_at| *failed_at <= time);
    }

    pub(crate) fn finding(&self, node: &NodeName) -> Option<Finding> {
        let evidence = format!("it {}", self.decisive.as_ref()?.in_words());
        Some(Finding::new(node, FindingKind::BurnInFailed, self.failed_at?, evidence))
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.latest.is_none()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_pass_as_long_as_the_failure_took_clears_it_and_a_shorter_one_takes_nothing_away() {
        let (node, now): (NodeName, _) = ("n1".parse().unwrap(), Time::default());
        let run = |wanted_s| BurnIn::new(node.clone(), wanted_s, now);
        let pass = |seconds| BurnIn { passed: true, seconds, ..run(seconds) };
        let failure = BurnIn { failures: vec!["a bit".into()], seconds: 600.0, ..run(3600.0) };
        let stopped = BurnIn { stopped: Some("a job".into()), ..run(7200.0) };
        let mut all = BurnIns::default();
        let again = BurnIn { seconds: 2.0, ..failure.clone() };
        all.observe(failure, now);
        let states = [again, pass(60.0), stopped, pass(600.0), pass(60.0)].map(|report| {
            all.observe(report, now);
            (all.finding(&node).is_some(), all.decisive.as_ref().unwrap().wanted_s as u32)
        });
        assert_eq!(states, [(true, 3600), (true, 3600), (true, 3600), (false, 600), (false, 600)]);
    }
}
