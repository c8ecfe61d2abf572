//! Holds back a mass change, and lets through exactly what an admin has approved.

use std::collections::BTreeSet;

use profiler_analysis::kubernetes::Rules;
use profiler_core::kubernetes::{Halt, NodePatch};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::store::Document;

/// Approvals are stored, so that they outlive the leader that took them. Patches are known by digest.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Approvals {
    approved: BTreeSet<String>,
    /// The patches of the plan that is halted; none while nothing is.
    held: BTreeSet<String>,
    /// The plan with which the present halt began.
    first_plan: String,
    /// The mode in which the plans were seen and approved. An approval from a dry run does not hold for writing, nor
    /// the reverse.
    dry_run: Option<bool>,
}

impl Document for Approvals {
    const NAME: &str = "label_approvals";
}

fn digest(value: &impl Serialize, bytes: usize) -> String {
    hex::encode(&Sha256::digest(serde_json::to_vec(value).unwrap_or_default())[..bytes])
}

/// What an admin gives to `profiler labels confirm`. It names one thing to be done, in one mode.
pub(super) fn plan_id(what: &impl Serialize, dry_run: bool) -> String {
    digest(&(what, dry_run), 4)
}

impl Approvals {
    pub(super) fn in_mode(self, dry_run: bool) -> Self {
        let dry_run = Some(dry_run);
        if self.dry_run == dry_run { self } else { Self { dry_run, ..Self::default() } }
    }

    pub(super) fn is_halted(&self) -> bool {
        !self.held.is_empty()
    }

    fn plan(&self) -> String {
        plan_id(&self.held, self.dry_run == Some(true))
    }

    /// Returns those of the `changes` that must wait, and the halt that holds them.
    pub(super) fn admit<'a>(
        &mut self,
        changes: &'a [NodePatch],
        labelled: usize,
        rules: &Rules,
    ) -> (Vec<&'a NodePatch>, Option<Halt>) {
        let all = changes.iter().map(|patch| (digest(patch, 8), patch));
        let (approved, unapproved): (Vec<_>, Vec<_>) =
            all.partition(|(digest, _)| self.approved.contains(digest));
        self.approved = approved.iter().map(|(digest, _)| digest.clone()).collect();
        if !rules.is_mass_change(unapproved.len(), labelled) {
            self.held.clear();
            return (Vec::new(), None);
        }
        // A plan that only shrinks, as when Nodes leave, is still the one that was reviewed.
        let (held, withheld): (BTreeSet<String>, Vec<&NodePatch>) = unapproved.into_iter().unzip();
        let (changing, is_new_halt) = (held.len(), !self.is_halted());
        if !held.is_subset(&self.held) {
            self.held = held;
        }
        if is_new_halt {
            self.first_plan = self.plan();
        }
        let halt = Halt { changing, labelled, plan: self.plan() };
        (withheld, Some(halt))
    }

    /// Approves the halted plan if it is the `reviewed` one. An admin who has reviewed none is taken
    /// to mean the plan with which the halt began.
    pub(super) fn approve(&mut self, reviewed: Option<&str>) -> bool {
        let is_the_same = reviewed.unwrap_or(&self.first_plan) == self.plan();
        if is_the_same {
            self.approved.append(&mut self.held);
        }
        is_the_same
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// How many of this many changes among 40 Nodes may be sent, and the halted plan.
    fn admit(approvals: &mut Approvals, changes: usize) -> (usize, Option<String>) {
        let patch = |index| NodePatch { node: format!("n{index}"), ..NodePatch::default() };
        let patches: Vec<NodePatch> = (0..changes).map(patch).collect();
        let (withheld, halt) = approvals.admit(&patches, 40, &Rules::default());
        (changes - withheld.len(), halt.map(|halt| halt.plan))
    }

    #[test]
    fn a_plan_that_has_grown_is_not_the_one_that_was_reviewed() {
        let mut approvals = Approvals::default();
        let (_, reviewed) = admit(&mut approvals, 12);
        let (free, grown) = admit(&mut approvals, 40);
        assert!(free == 0 && !approvals.approve(reviewed.as_deref()) && !approvals.approve(None));
        assert!(approvals.approve(grown.as_deref()));
        assert_eq!(admit(&mut approvals, 40), (40, None));
    }

    #[test]
    fn a_plan_that_has_shrunk_is_and_its_approval_covers_nothing_more() {
        let mut approvals = Approvals::default();
        let (_, reviewed) = admit(&mut approvals, 14);
        assert_eq!(admit(&mut approvals, 12), (0, reviewed.clone()));
        assert!(approvals.approve(reviewed.as_deref()));
        assert!(matches!(admit(&mut approvals, 40), (14, Some(_))));
    }
}
