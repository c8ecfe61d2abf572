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
}

impl BurnIns {
    pub fn observe(&mut self, report: BurnIn, now: Time) {
        // A fault that took an hour to show is not disproved in a minute. A crash leaves no time, and counts in full.
        let to_match = |earlier: &BurnIn| match earlier.seconds {
            seconds if seconds > 0.0 => seconds.min(earlier.wanted_s),
            _ => earlier.wanted_s,
        };
        let outweighs = self.decisive.as_ref().is_none_or(|old| report.wanted_s >= to_match(old));
        if report.has_failed() || (report.passed && outweighs) {
            self.failed_at = report.has_failed().then_some(now);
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
        let states = [failure, pass(60.0), stopped, pass(600.0), pass(60.0)].map(|report| {
            all.observe(report, now);
            (all.finding(&node).is_some(), all.decisive.as_ref().unwrap().wanted_s as u32)
        });
        assert_eq!(states, [(true, 3600), (true, 3600), (true, 3600), (false, 600), (false, 600)]);
    }
}
