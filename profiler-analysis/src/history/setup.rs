//! The firmware, software and settings that can move a score, and when they last changed.

use std::collections::VecDeque;

use profiler_core::Time;
use profiler_core::inventory::Inventory;
use profiler_core::text::join;
use serde::{Deserialize, Serialize};

pub(crate) const NAMES: [&str; 6] = ["kernel", "BIOS", "microcode", "governor", "GPU driver", "OS"];
const MOST_CHANGES: usize = 8;

/// In the order of [`NAMES`].
pub(crate) fn values(
    Inventory { system, cpu, gpus, .. }: &Inventory,
) -> [Option<&String>; NAMES.len()] {
    let driver = gpus.iter().flatten().find_map(|gpu| gpu.driver.as_ref());
    [
        system.kernel.as_ref(),
        system.bios.as_ref(),
        cpu.microcode.as_ref(),
        cpu.governor.as_ref(),
        driver,
        system.os.as_ref(),
    ]
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Setup {
    values: [Option<String>; NAMES.len()],
    changes: VecDeque<(Time, String)>,
}

impl Setup {
    pub(super) fn observe(&mut self, inventory: &Inventory, time: Time) {
        let now = values(inventory);
        let mut changes = Vec::new();
        for ((name, was), is) in NAMES.iter().zip(&mut self.values).zip(now) {
            let Some(is) = is.filter(|&is| Some(is) != was.as_ref()) else { continue };
            changes.extend(
                was.replace(is.clone()).map(|was| format!("the {name} changed from {was} to {is}")),
            );
        }
        if !changes.is_empty() {
            self.changes.truncate(MOST_CHANGES - 1);
            self.changes.push_front((time, join(changes, ", and ")));
        }
    }

    /// What changed between the run at this time and the one before.
    pub(super) fn change_at(&self, time: Time) -> Option<&String> {
        self.changes.iter().find(|(at, _)| *at == time).map(|(_, text)| text)
    }
}
