//! What a node's agent has found with its checks and its burn-ins, and since when.

use std::collections::BTreeMap;

use profiler_core::Time;
use profiler_core::check::CheckReport;
use profiler_core::finding::{Finding, FindingKind};
use profiler_core::identity::MachineIdentity;
use profiler_core::inventory::Inventory;
use profiler_core::name::NodeName;
use serde::{Deserialize, Serialize};

use crate::BurnIns;
use crate::history::{Loss, Parts};

/// The stored form. It keeps whole inventories, so that a later release can compare more of them.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Checks {
    latest: Option<Inventory>,
    /// While hardware is lost: the last inventory that had it, and when it was missed.
    lost: Option<(Inventory, Time)>,
    /// While hardware is lost: what was left when each part was last read.
    remaining: Option<Parts>,
    /// The evidence of the last loss that was repaired or accepted.
    pub(crate) settled_loss: Option<String>,
    problems: BTreeMap<String, Problem>,
    #[serde(skip_serializing_if = "BurnIns::is_empty")]
    pub burn_ins: BurnIns,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Problem {
    text: String,
    since: Time,
    accepted: bool,
}

impl Checks {
    pub fn observe(&mut self, report: CheckReport, now: Time) {
        if self.machine().is_other_than(&MachineIdentity::of(&report.inventory)) {
            *self = Self::default();
        }
        let (earlier_loss, last_parts) = (self.present_loss(), self.parts());
        let before = self.latest.take().map(|inventory| (inventory, now));
        let (whole, mut parts) = (self.lost.take().or(before), Parts::of(&report.inventory));
        if let Some(((whole, _), last)) = whole.as_ref().zip(last_parts) {
            parts.keep_unread_losses(&last, &Parts::of(whole));
        }
        self.lost = whole.filter(|(whole, _)| loss(whole, &parts).is_some());
        (self.latest, self.remaining) =
            (Some(report.inventory), self.lost.is_some().then_some(parts));
        self.settle(earlier_loss);
        self.problems.retain(|check, _| report.problems.contains_key(check));
        for (check, text) in report.problems {
            let first = Problem { text: String::new(), since: now, accepted: false };
            self.problems.entry(check).or_insert(first).text = text;
        }
    }

    /// Takes what had been found by that time as the way that the node is meant to be.
    pub fn accept(&mut self, time: Time) {
        let earlier_loss = self.present_loss();
        self.lost.take_if(|(_, since)| *since <= time);
        self.remaining.take_if(|_| self.lost.is_none());
        self.settle(earlier_loss);
        self.burn_ins.accept(time);
        self.problems.values_mut().for_each(|problem| problem.accepted |= problem.since <= time);
    }

    fn parts(&self) -> Option<Parts> {
        self.remaining.clone().or_else(|| self.latest.as_ref().map(Parts::of))
    }

    fn present_loss(&self) -> Option<(Loss, Time)> {
        let (whole, since) = self.lost.as_ref()?;
        Some((loss(whole, &self.parts()?)?, *since))
    }

    fn settle(&mut self, earlier_loss: Option<(Loss, Time)>) {
        if let Some((loss, _)) = earlier_loss.filter(|_| self.lost.is_none()) {
            self.settled_loss = Some(loss.evidence);
        }
    }

    pub(crate) fn machine(&self) -> MachineIdentity {
        self.latest.as_ref().map(MachineIdentity::of).unwrap_or_default()
    }

    /// The agent has seen each check fail twice, and a burn-in is proof enough, so they are confirmed.
    pub fn findings(&self, node: &NodeName) -> Vec<Finding> {
        let lost = self
            .present_loss()
            .map(|(loss, since)| loss.finding(node, FindingKind::HardwareLost, since));
        let failed = self.problems.iter().filter(|(_, problem)| !problem.accepted);
        let failed = failed.map(|(check, Problem { text, since, .. })| Finding {
            subject: Some(check.clone()),
            ..Finding::new(node, FindingKind::CheckFailed, *since, text.clone())
        });
        lost.into_iter().chain(failed).chain(self.burn_ins.finding(node)).collect()
    }
}

fn loss(whole: &Inventory, now: &Parts) -> Option<Loss> {
    Parts::of(whole).difference(now).loss
}
