//! How much a node has of each thing that it can lose.

use std::collections::{BTreeMap, BTreeSet};

use profiler_core::Time;
use profiler_core::finding::{Finding, FindingKind};
use profiler_core::inventory::{Bus, DeviceKind, DeviceState, Disk, Inventory};
use profiler_core::name::NodeName;
use profiler_core::text::{bytes, join, number};
use serde::{Deserialize, Serialize};

use crate::tracker::Evidence;

/// Kernels and firmware keep a little memory, and a new one may keep a little more.
pub(super) const MEMORY_TOLERANCE: f64 = 0.03;

/// A slower link is a management port, or one that is asleep.
const SLOWEST_LINK_MBPS: f64 = 1000.0;

const MOST_DESCRIBED: usize = 4;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(super) enum Item {
    UsableCores,
    Modules,
    Memory,
    Gpus,
    Disks,
    Link(String),
    PcieLanes(String),
    PcieSpeed(String),
    NetworkPorts,
    /// The disks on the controller at this PCI address. They still count while that controller is lent.
    DisksOn(String),
}

impl Item {
    fn describe_fall(&self, was: f64, is: f64) -> String {
        let fell =
            |what: &str, unit| format!("{what} fell from {} to {}{unit}", number(was), number(is));
        match self {
            Self::UsableCores => fell("usable cores", ""),
            Self::Modules => fell("memory modules", ""),
            Self::Memory => {
                format!("memory fell from {} to {}", bytes(was as u64), bytes(is as u64))
            }
            Self::Gpus => fell("GPUs", ""),
            Self::Disks | Self::DisksOn(_) => fell("disks", ""),
            Self::NetworkPorts => fell("network ports", ""),
            Self::Link(name) if is == 0.0 => format!("the link {name} is down"),
            Self::Link(name) => {
                format!("the link {name} fell from {} to {}", gigabits(was), gigabits(is))
            }
            Self::PcieLanes(address) => fell(&format!("the PCIe link of {address}"), " lanes"),
            Self::PcieSpeed(address) => fell(&format!("the PCIe link of {address}"), " GT/s"),
        }
    }
}

pub(super) fn gigabits(megabits: f64) -> String {
    format!("{} Gb/s", number(megabits / 1000.0))
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Loss {
    pub(crate) value: f64,
    pub(crate) expected: f64,
    pub(crate) evidence: String,
    /// Each thing that is lost, with the amount that there was.
    pub(super) items: Vec<(Item, f64)>,
}

impl From<Loss> for Evidence {
    fn from(Loss { value, expected, evidence, .. }: Loss) -> Self {
        Self { value, expected, severity: 1.0 - value / expected, ..Self::of_breakage(evidence) }
    }
}

impl Loss {
    pub(crate) fn finding(&self, node: &NodeName, kind: FindingKind, since: Time) -> Finding {
        Finding {
            shortfall: 1.0 - self.value / self.expected,
            value: self.value,
            expected: self.expected,
            ..Finding::new(node, kind, since, self.evidence.clone())
        }
    }
}

/// Each item that an inventory lists, with its amount if that could be read.
type Readings = BTreeMap<Item, Option<f64>>;

fn readings(inventory: &Inventory) -> Readings {
    // Losing any other accelerator is as bad as losing a GPU.
    let gpus = inventory.compute_gpus().count() + inventory.accelerators.len();
    let counts = [
        (Item::UsableCores, Some(inventory.usable_cores())),
        (Item::Modules, inventory.memory.modules.as_ref().map(|all| all.len() as f64)),
        (Item::Memory, inventory.memory.total_bytes.map(|total| total as f64)),
        (Item::Gpus, inventory.gpus.as_ref().map(|_| gpus as f64)),
        (Item::NetworkPorts, network_ports(inventory)),
    ];
    let links = inventory.network.iter().flatten().map(|link| {
        let down = (!link.switched_off && !link.starting).then_some(0.0);
        (Item::Link(link.name.clone()), if link.up { link.speed_mbps.map(f64::from) } else { down })
    });
    let pcie = inventory.pcie.iter().flat_map(|link| {
        [
            (Item::PcieLanes(link.pci_address.clone()), link.lanes.map(f64::from)),
            (Item::PcieSpeed(link.pci_address.clone()), link.speed_gts),
        ]
    });
    counts.into_iter().chain(disks(inventory)).chain(links).chain(pcie).collect()
}

/// Ports are counted on their bus, since an interface may be renamed or moved into a container.
fn network_ports(inventory: &Inventory) -> Option<f64> {
    let (links, _bus_was_read) = (inventory.network.as_ref()?, inventory.gpus.as_ref()?);
    let mut ports = 0;
    for link in links {
        ports += u32::from(link.bus? == Bus::Other);
    }
    for device in &inventory.pcie {
        let is_driven = device.state? != DeviceState::NoDriver;
        ports += u32::from(is_driven && device.kind? == DeviceKind::NetworkCard);
    }
    Some(ports.into())
}

fn disks(inventory: &Inventory) -> Readings {
    let Some(all) = &inventory.disks else { return [(Item::Disks, None)].into() };
    // An inventory need not say which disks come and go. Those on NVMe seldom do.
    let is_fitted = |disk: &&Disk| match disk.kind.as_deref() {
        Some("virtual") => false,
        kind => disk.detachable.map_or(kind == Some("nvme"), |comes_and_goes| !comes_and_goes),
    };
    // An admin may divide an NVMe drive into any number of namespaces, such as nvme0n1 and nvme0n2.
    let mut nvme_drives = BTreeSet::new();
    let is_another_drive = |disk: &&Disk| {
        let drive = disk.name.strip_prefix("nvme").and_then(|rest| rest.split_once('n'));
        drive.is_none_or(|(number, _)| nvme_drives.insert(number.to_owned()))
    };
    let mut readings = Readings::from([(Item::Disks, Some(0.0))]);
    for disk in all.iter().filter(is_fitted).filter(is_another_drive) {
        for item in disk.controller.clone().map(Item::DisksOn).into_iter().chain([Item::Disks]) {
            *readings.entry(item).or_default().get_or_insert(0.0) += 1.0;
        }
    }
    for device in inventory.pcie.iter().filter(|device| device.state != Some(DeviceState::Working))
    {
        readings.entry(Item::DisksOn(device.pci_address.clone())).or_default();
    }
    readings
}

/// The amount of each item. An item that has never been read is absent, and so is never lost.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Equipment(Box<[(Item, f64)]>);

impl Equipment {
    /// The inventory's equipment. An item that could not be read keeps its amount from `last`.
    pub(super) fn new(inventory: &Inventory, last: Option<&Self>) -> Self {
        let (mut readings, mut lent_disks) = (readings(inventory), 0.0);
        for (item, amount) in readings.iter_mut().filter(|(_, amount)| amount.is_none()) {
            *amount = last.and_then(|last| last.get(item));
            match item {
                Item::DisksOn(address)
                    if inventory.state_of(address) == Some(DeviceState::Lent) =>
                {
                    lent_disks += amount.unwrap_or(0.0);
                }
                // An idle link's width can show a repair, and never a loss.
                Item::PcieLanes(address) => {
                    let link = inventory.pcie.iter().find(|link| link.pci_address == *address);
                    let idle = link.and_then(|link| link.idle_lanes).map(f64::from);
                    *amount = amount.iter().copied().chain(idle).reduce(f64::max);
                }
                _ => {}
            }
        }
        readings.entry(Item::Disks).and_modify(|disks| *disks = disks.map(|own| own + lent_disks));
        Self(readings.into_iter().filter_map(|(item, amount)| Some((item, amount?))).collect())
    }

    pub(super) fn get(&self, item: &Item) -> Option<f64> {
        self.0.binary_search_by(|(known, _)| known.cmp(item)).ok().map(|index| self.0[index].1)
    }

    pub(super) fn fastest_link(&self) -> Option<f64> {
        let links =
            self.0.iter().filter(|(item, speed)| matches!(item, Item::Link(_)) && *speed > 0.0);
        links.map(|(_, speed)| *speed).reduce(f64::max)
    }

    /// The share by which the memory has grown since the earlier inventory.
    pub(super) fn memory_growth(&self, now: &Self) -> Option<f64> {
        Some(now.get(&Item::Memory)? / self.get(&Item::Memory)?.max(1.0) - 1.0)
    }

    pub(super) fn keep_larger_memory(&mut self, before: &Self) {
        let memory = self.0.iter_mut().find(|(item, _)| *item == Item::Memory);
        if let Some(((_, is), was)) = memory.zip(before.get(&Item::Memory)) {
            *is = is.max(was);
        }
    }

    /// Keeps the loss of an item that was less in `last` than in `whole`, and is no longer listed. A link that is back
    /// at its speed under a new name counts as repaired.
    pub(super) fn keep_unlisted_losses(&mut self, last: &Self, whole: &Self) {
        let is_new_link =
            |(item, _): &&(Item, f64)| matches!(item, Item::Link(_)) && last.get(item).is_none();
        let new_link = self.0.iter().filter(is_new_link).map(|(_, speed)| *speed).reduce(f64::max);
        let is_lost = |(item, amount): &&(Item, f64)| {
            whole.get(item) > Some(*amount)
                && !(matches!(item, Item::Link(_)) && new_link >= whole.get(item))
        };
        let unlisted = last.0.iter().filter(|(item, _)| self.get(item).is_none());
        *self = self.with(unlisted.filter(is_lost));
    }

    /// A copy in which these items have these amounts.
    pub(super) fn with<'a>(&'a self, amounts: impl Iterator<Item = &'a (Item, f64)>) -> Self {
        Self(BTreeMap::from_iter(self.0.iter().chain(amounts).cloned()).into_iter().collect())
    }

    /// Everything of which the node now has less, unless that is by design. The figures are those of the first such item.
    pub(super) fn loss(&self, now: &Self, is_by_design: impl Fn(&Item) -> bool) -> Option<Loss> {
        let growth = self.memory_growth(now);
        let counts = |item: &Item, was: f64| match item {
            Item::DisksOn(_) => false,
            _ if is_by_design(item) => false,
            // Fewer modules that hold as much as before are a refit.
            Item::Modules => growth.is_none_or(|growth| growth <= -MEMORY_TOLERANCE / 10.0),
            Item::Memory => growth < Some(-MEMORY_TOLERANCE),
            Item::Link(_) => was >= SLOWEST_LINK_MBPS,
            _ => true,
        };
        let fall = |(item, was)| {
            Some((item, was, now.get(item).filter(|&is| is < was && counts(item, was))?))
        };
        let falls: Vec<(&Item, f64, f64)> =
            self.0.iter().map(|(item, was)| (item, *was)).filter_map(fall).collect();
        let &(_, expected, value) = falls.first()?;
        let described =
            falls.iter().take(MOST_DESCRIBED).map(|(item, was, is)| item.describe_fall(*was, *is));
        let items = falls.iter().map(|&(item, was, _)| (item.clone(), was)).collect();
        Some(Loss { value, expected, evidence: join(described, ", and "), items })
    }
}
