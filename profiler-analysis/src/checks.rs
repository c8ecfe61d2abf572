//! What a node's agent has found with its checks and its burn-ins, and since when.

mod errors;

use std::collections::BTreeMap;

use profiler_core::Time;
use profiler_core::check::{CheckReport, MAX_PROBLEMS};
use profiler_core::finding::{Finding, FindingKind};
use profiler_core::identity::MachineIdentity;
use profiler_core::inventory::Inventory;
use profiler_core::name::NodeName;
use serde::{Deserialize, Serialize};

use crate::BurnIns;
use crate::history::{Expectation, Parts};
use errors::Errors;

/// A node's checks, which are stored as JSON.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Checks {
    latest: Option<Inventory>,
    expected: Option<Expectation>,
    /// Since when the node has had less than is expected.
    lost_since: Option<Time>,
    /// The evidence of the last loss that was repaired or accepted.
    pub(crate) settled_loss: Option<String>,
    problems: BTreeMap<String, Problem>,
    pub unchecked: BTreeMap<String, String>,
    errors: Errors,
    #[serde(skip_serializing_if = "BurnIns::is_empty")]
    pub burn_ins: BurnIns,
}

/// How a row with no `expected` records a loss.
#[derive(Deserialize)]
struct LossAsInventories {
    /// The last inventory that had the hardware, and when that was missed.
    lost: Option<(Inventory, Time)>,
    remaining: Option<Parts>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Problem {
    text: String,
    since: Time,
    accepted: bool,
}

impl Checks {
    /// Parses the JSON that any release has stored.
    pub fn from_json(body: &str) -> serde_json::Result<Self> {
        let mut checks: Self = serde_json::from_str(body)?;
        if let Some(latest) = checks.latest.as_ref().filter(|_| checks.expected.is_none()) {
            let LossAsInventories { lost, remaining } = serde_json::from_str(body)?;
            checks.lost_since = lost.as_ref().map(|(_, since)| *since);
            checks.expected = Some(match lost {
                None => Expectation::of(latest),
                Some((whole, _)) => Expectation {
                    remaining: Some(remaining.unwrap_or_else(|| Parts::of(latest)).into()),
                    ..Expectation::of(&whole)
                },
            });
        }
        Ok(checks)
    }

    pub fn observe(&mut self, report: CheckReport, now: Time) {
        if self.machine().is_other_than(&MachineIdentity::of(&report.inventory)) {
            *self = Self::default();
        }
        self.expected.get_or_insert_with(|| Expectation::of(&report.inventory));
        self.update_loss(now, |expected| drop(expected.observe(&report.inventory)));
        self.problems.retain(|check, _| {
            report.problems.contains_key(check) || report.unchecked.contains_key(check)
        });
        for (check, text) in report.problems {
            if self.problems.len() < MAX_PROBLEMS || self.problems.contains_key(&check) {
                let first = Problem { text: String::new(), since: now, accepted: false };
                self.problems.entry(check).or_insert(first).text = text;
            }
        }
        self.errors.observe(report.errors, report.boot_id, now);
        (self.latest, self.unchecked) = (Some(report.inventory), report.unchecked);
    }

    /// Accepts all that the checks had found by this time.
    pub fn accept(&mut self, time: Time) {
        if self.lost_since.is_some_and(|since| since <= time) {
            self.update_loss(time, Expectation::accept);
        }
        self.burn_ins.accept(time);
        self.errors.accept(time);
        self.problems.values_mut().for_each(|problem| problem.accepted |= problem.since <= time);
    }

    /// Changes the expected hardware, and records whether that begins or ends a loss.
    fn update_loss(&mut self, now: Time, change: impl FnOnce(&mut Expectation)) {
        let Some(expected) = &mut self.expected else { return };
        let earlier_loss = expected.loss();
        change(expected);
        self.lost_since = expected.remaining.as_ref().map(|_| self.lost_since.unwrap_or(now));
        if let Some(loss) = earlier_loss.filter(|_| self.lost_since.is_none()) {
            self.settled_loss = Some(loss.evidence);
        }
    }

    pub(crate) fn machine(&self) -> MachineIdentity {
        self.latest.as_ref().map(MachineIdentity::of).unwrap_or_default()
    }

    /// The agent has seen each check fail twice, and an error or a burn-in is proof enough, so all are confirmed.
    /// `passed_at` is the time of the node's last good profile.
    pub fn findings(&self, node: &NodeName, passed_at: Option<Time>) -> Vec<Finding> {
        let loss = self.expected.as_ref().and_then(Expectation::loss).zip(self.lost_since);
        let lost = loss.map(|(loss, since)| loss.finding(node, FindingKind::HardwareLost, since));
        let failed = self.problems.iter().filter(|(_, problem)| !problem.accepted);
        let failed = failed.map(|(check, Problem { text, since, .. })| Finding {
            subject: Some(check.clone()),
            ..Finding::new(node, FindingKind::CheckFailed, *since, text.clone())
        });
        let errors = self.errors.findings(node, passed_at);
        lost.into_iter().chain(failed).chain(errors).chain(self.burn_ins.finding(node)).collect()
    }
}
