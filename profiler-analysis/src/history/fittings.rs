//! What a node is fitted with, and the detector of hardware that it has lost since.

use std::collections::BTreeSet;

use profiler_core::Time;
use profiler_core::inventory::Inventory;
use profiler_core::metric::Part;
use profiler_core::profile::Profile;
use profiler_core::text::join;
use serde::{Deserialize, Serialize};

use super::expectation::Expectation;
use super::hardware::{ALL_PARTS, Difference, PartCounts, Parts};
use super::key::HardwareKey;
use crate::tracker::{Fault, Key, Observation, Tracker};

const LOSS: Key = Key::of_hardware(Fault::HardwareLost);

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Fittings {
    expected: Option<Expectation>,
    /// What a file of scores says of the hardware. It counts only until there is an inventory.
    described: Option<String>,
    /// How much of each part the node has, since when, and for how many profiles in a row.
    pub(crate) part_counts: Option<(PartCounts, Time, usize)>,
    /// The PCI addresses of the GPUs that have been measured.
    pub(super) measured_gpus: BTreeSet<String>,
}

/// The profile's `hardware`, with single spaces.
pub(super) fn description(profile: &Profile) -> Option<String> {
    Some(join(profile.hardware.as_ref()?.split_whitespace(), " ")).filter(|text| !text.is_empty())
}

impl Fittings {
    /// Notes the hardware of a run, and says which parts' scores start afresh.
    pub(super) fn observe(
        &mut self,
        profile: &Profile,
        faults: &mut Tracker,
        time: Time,
        confirm_runs: usize,
    ) -> &'static [Part] {
        let Some(inventory) = &profile.inventory else {
            let Some(now) = description(profile).filter(|_| self.expected.is_none()) else {
                return &[];
            };
            let has_changed = self.described.replace(now.clone()).is_some_and(|was| was != now);
            return if has_changed { ALL_PARTS } else { &[] };
        };
        let Difference { refitted, loss } = self.count_parts(inventory, time);
        let observation = loss.map_or(Observation::Good, |loss| Observation::Bad(loss.into()));
        faults.observe(LOSS, observation, time, confirm_runs);
        refitted
    }

    fn count_parts(&mut self, inventory: &Inventory, time: Time) -> Difference {
        let expected = self.expected.get_or_insert_with(|| Expectation::of(inventory));
        let (difference, counts) = (expected.observe(inventory), expected.whole.part_counts());
        self.part_counts = Some(match self.part_counts {
            Some((before, since, runs)) if before == counts => (counts, since, runs + 1),
            _ => (counts, time, 1),
        });
        difference
    }

    /// Makes the hardware of the latest run the expected hardware.
    pub(super) fn accept(&mut self, faults: &mut Tracker) {
        faults.forget(|case| case.key == LOSS);
        if let Some((expected, (counts, ..))) =
            self.expected.as_mut().zip(self.part_counts.as_mut())
        {
            expected.accept();
            *counts = expected.whole.part_counts();
        }
    }

    pub(super) fn lacks_something(&self) -> bool {
        self.expected.as_ref().is_some_and(|expected| expected.remaining.is_some())
    }

    pub(crate) fn parts(&self) -> Option<&Parts> {
        Some(&self.expected.as_ref()?.whole)
    }

    pub(crate) fn key(&self) -> Option<HardwareKey<'_>> {
        self.parts().map(Parts::key).or(self.described.as_deref().map(HardwareKey::Described))
    }
}
