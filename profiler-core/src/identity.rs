//! What tells one machine from another that has the same name.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::inventory::Inventory;

/// A maker who sets no serial number leaves text with one of these in its place.
const PLACEHOLDERS: [&str; 7] = ["o.e.m.", "default", "not ", "none", "serial", "123456789", "n/a"];

pub const MAX_HARDWARE_ADDRESSES: usize = 16;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(default)]
pub struct MachineIdentity {
    /// The machine id of the inventory. It counts only where the other two fields cannot decide, since it changes with every
    /// installation, and with every boot of a node that has no disk.
    pub machine_id: Option<String>,
    pub serial: Option<String>,
    /// The MAC addresses of the machine's physical network cards.
    pub hardware_addresses: Vec<String>,
}

/// Whether a serial number or a hardware address belongs to one machine.
pub fn is_distinctive(text: &str) -> bool {
    text.contains(|c: char| c.is_ascii_alphanumeric() && c != '0')
        && !PLACEHOLDERS.iter().any(|word| text.to_lowercase().contains(word))
}

impl MachineIdentity {
    pub fn of(inventory: &Inventory) -> Self {
        let addresses =
            inventory.network.iter().flatten().filter_map(|link| link.hardware_address.clone());
        Self {
            machine_id: inventory.system.machine_id.clone(),
            serial: inventory.system.serial.clone().filter(|serial| is_distinctive(serial)),
            hardware_addresses: addresses
                .filter(|address| is_distinctive(address))
                .take(MAX_HARDWARE_ADDRESSES)
                .collect(),
        }
    }

    /// Whether both are the same machine, or `None` if they have nothing that can be compared.
    pub fn is_same_as(&self, other: &Self) -> Option<bool> {
        let equal = |a: &Option<String>, b: &Option<String>| Some(a.as_ref()? == b.as_ref()?);
        let (own, others) = (&self.hardware_addresses, &other.hardware_addresses);
        let shares_a_card = (!own.is_empty() && !others.is_empty())
            .then(|| own.iter().any(|address| others.contains(address)));
        // Either is enough, so that a new card or a new board does not make another machine.
        equal(&self.serial, &other.serial)
            .max(shares_a_card)
            .or(equal(&self.machine_id, &other.machine_id))
    }

    pub fn is_other_than(&self, other: &Self) -> bool {
        self.is_same_as(other) == Some(false)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// An identity from a machine id, a serial number and network cards, with `-` for what it lacks.
    fn machine(words: &str) -> MachineIdentity {
        let mut inventory = Inventory::default();
        let mut words = words.split(' ').map(|word| (word != "-").then(|| word.to_owned()));
        (inventory.system.machine_id, inventory.system.serial) =
            (words.next().flatten(), words.next().flatten());
        let link =
            |hardware_address| crate::inventory::Link { hardware_address, ..Default::default() };
        inventory.network = Some(words.map(link).collect());
        MachineIdentity::of(&inventory)
    }

    #[test]
    fn the_hardware_decides_and_the_machine_id_only_where_it_cannot() {
        for (before, after, is_same) in [
            ("1 A x", "2 A y", Some(true)),
            ("1 A x y", "2 B z y", Some(true)),
            ("1 - x", "2 - x", Some(true)),
            ("1 A x", "1 B y", Some(false)),
            ("1 - x", "1 - y", Some(false)),
            ("1 A -", "1 - x", Some(true)),
            ("1 Default 00:00:00:00:00:00", "2 Default 00:00:00:00:00:00", Some(false)),
            ("1 - -", "- A -", None),
        ] {
            assert_eq!(
                machine(before).is_same_as(&machine(after)),
                is_same,
                "{before}, then {after}"
            );
        }
    }
}
