//! Tells a machine that has replaced another from two machines that share a name.

use profiler_core::inventory::Inventory;
use profiler_core::text::join;
use serde::{Deserialize, Serialize};

/// How many of the latest profiles are searched for a second machine with the same name.
const WINDOW: usize = 5;

/// The machines of a node's latest profiles, oldest first.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Machines(Vec<Machine>);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Machine {
    id: Option<String>,
    /// Clones share a machine id, and differ in this.
    hardware_address: Option<String>,
}

impl Machines {
    /// Notes the machine of a profile, and says whether it has replaced the one before.
    pub(super) fn observe(&mut self, inventory: &Inventory) -> bool {
        let mut links = inventory.network.iter().flatten();
        let machine = Machine {
            id: inventory.system.machine_id.clone(),
            hardware_address: links.find_map(|link| link.hardware_address.clone()),
        };
        let earlier_ids = || self.0.iter().filter_map(|earlier| earlier.id.as_ref());
        let is_replacement = machine.id.as_ref().is_some_and(|id| {
            earlier_ids().next().is_some() && earlier_ids().all(|earlier| earlier != id)
        });
        if machine.id.is_some() || machine.hardware_address.is_some() {
            self.0.push(machine);
            self.0.drain(..self.0.len().saturating_sub(WINDOW));
        }
        is_replacement
    }

    /// Whether the machine with this id was profiled, and another has been since.
    pub(super) fn has_been_replaced(&self, id: &String) -> bool {
        let mut ids = self.0.iter().rev().filter_map(|machine| machine.id.as_ref());
        ids.position(|known| known == id).is_some_and(|position| position > 0)
    }

    /// The machines that share the name: clones, or one that reported again after another had.
    pub(super) fn rivals(&self) -> Vec<String> {
        let mut turns: Vec<&Machine> = self.0.iter().collect();
        turns.dedup();
        let has_come_back =
            |index: usize| turns[..index].iter().any(|earlier| earlier.id == turns[index].id);
        if !(0..turns.len()).any(has_come_back) {
            return Vec::new();
        }
        let describe =
            |machine: &&Machine| join(machine.id.iter().chain(&machine.hardware_address), " at ");
        let mut names: Vec<String> = turns.iter().map(describe).collect();
        names.sort();
        names.dedup();
        names
    }
}
