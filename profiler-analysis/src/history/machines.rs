//! Tells a machine that has replaced another from two machines that share a name.

use profiler_core::identity::MachineIdentity;
use profiler_core::text::join;
use serde::{Deserialize, Serialize};

/// How many of the latest profiles are searched for a second machine with the same name.
const WINDOW: usize = 5;

/// The machines of a node's latest profiles, oldest first.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Machines(Vec<MachineIdentity>);

impl Machines {
    /// Notes the machine of a profile, and says whether it has replaced the one before.
    pub(super) fn observe(&mut self, machine: MachineIdentity) -> bool {
        let mut verdicts =
            self.0.iter().filter_map(|earlier| earlier.is_same_as(&machine)).peekable();
        let is_replacement = verdicts.peek().is_some() && verdicts.all(|is_same| !is_same);
        if machine != MachineIdentity::default() {
            self.0.push(machine);
            self.0.drain(..self.0.len().saturating_sub(WINDOW));
        }
        is_replacement
    }

    /// Whether this machine was profiled under the name, and another machine has been since.
    pub(super) fn has_been_replaced(&self, machine: &MachineIdentity) -> bool {
        let mut verdicts = self.0.iter().rev().filter_map(|known| known.is_same_as(machine));
        verdicts.position(|is_same| is_same).is_some_and(|position| position > 0)
    }

    /// The machines that share the name, as is shown by one that reported again after another had.
    pub(super) fn rivals(&self) -> Vec<String> {
        let mut turns: Vec<&MachineIdentity> = self.0.iter().collect();
        turns.dedup_by(|a, b| !a.is_other_than(b));
        let has_come_back = |index: usize| {
            turns[..index].iter().any(|earlier| earlier.is_same_as(turns[index]) == Some(true))
        };
        if !(0..turns.len()).any(has_come_back) {
            return Vec::new();
        }
        let describe = |machine: &&MachineIdentity| {
            join(machine.machine_id.iter().chain(machine.hardware_addresses.first()), " at ")
        };
        let mut names: Vec<String> = turns.iter().map(describe).collect();
        names.sort();
        names.dedup();
        names
    }
}
