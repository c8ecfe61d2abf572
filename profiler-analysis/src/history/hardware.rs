//! The few facts about hardware that make nodes twins, and that tell a loss from a change.

use std::collections::{BTreeMap, BTreeSet};

use profiler_core::inventory::{DeviceKind, DeviceState, Gpu, Inventory};
use profiler_core::metric::Part;
use profiler_core::text::{bytes, join, significant};
use serde::{Deserialize, Serialize};

use super::equipment::{Equipment, Item, Loss, MEMORY_TOLERANCE, gigabits};
use super::key::HardwareKey;

pub(super) const ALL_PARTS: &[Part] =
    &[Part::Cpu, Part::Memory, Part::Disk, Part::Gpu, Part::Network, Part::Site];
const GIB: f64 = (1u64 << 30) as f64;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Parts {
    cpu_model: Option<String>,
    logical_cpus: u32,
    #[serde(default)]
    offline_cpus: u32,
    #[serde(default)]
    cores: Option<u32>,
    /// How much of the kernel's total was the GPUs' memory, and so was taken out. `None` if nobody looked.
    #[serde(default)]
    gpu_memory_bytes: Option<u64>,
    scratch_model: Option<String>,
    gpus: Gpus,
    is_virtual: bool,
    #[serde(default)]
    has_lent_network_card: bool,
    equipment: Equipment,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Gpus {
    pub(crate) count: usize,
    /// Tells one model from another, whether or not a driver is there to name it.
    pub(crate) models: String,
    /// For people, such as `4 x NVIDIA H100`.
    text: String,
    /// Whether a driver has named all the GPUs.
    are_named: bool,
}

impl Gpus {
    fn of(inventory: &Inventory) -> Self {
        let id = |gpu: &Gpu| Some(gpu.pci_id.clone()).filter(|id| !id.is_empty());
        let (mut models, mut counts) = (BTreeSet::new(), BTreeMap::<String, usize>::new());
        for gpu in inventory.compute_gpus() {
            models.insert(id(gpu).or_else(|| gpu.model.clone()).unwrap_or_default());
            let unnamed = || join([Some("GPU".into()), id(gpu)].into_iter().flatten(), " ");
            *counts.entry(gpu.model.clone().unwrap_or_else(unnamed)).or_default() += 1;
        }
        Self {
            are_named: inventory.compute_gpus().all(|gpu| gpu.model.is_some()),
            count: counts.values().sum(),
            models: join(models, " "),
            text: join(counts.iter().map(|(name, count)| format!("{count} x {name}")), ", "),
        }
    }

    /// For each model, whether `before` had it too.
    fn models_known_to<'a>(&'a self, before: &'a Self) -> impl Iterator<Item = bool> + 'a {
        let models = self.models.split(' ').filter(|_| self.count > 0);
        models.map(|id| before.models.split(' ').any(|known| known == id))
    }

    /// Whether every card is of a new model. One new card among the old ones explains no missing card.
    fn have_replaced(&self, before: &Self) -> bool {
        self.count > 0 && !self.models_known_to(before).any(|is_known| is_known)
    }
}

#[derive(Default)]
pub(crate) struct Difference {
    /// The parts that have been replaced by others, so that their scores start afresh.
    pub(crate) refitted: &'static [Part],
    pub(crate) loss: Option<Loss>,
}

impl Parts {
    pub(crate) fn of(inventory: &Inventory) -> Self {
        Self::after(None, inventory)
    }

    /// The hardware in a new inventory. A fact that could not be read keeps its value from `last`.
    pub(super) fn after(last: Option<&Self>, inventory: &Inventory) -> Self {
        let gpus = Gpus::of(inventory);
        // New cards may have narrower links, which cannot be read until those cards are busy.
        let last = last.filter(|last| !gpus.have_replaced(&last.gpus));
        Self {
            cpu_model: inventory.cpu.model.clone(),
            logical_cpus: inventory.cpu.logical,
            offline_cpus: inventory.cpu.offline.unwrap_or(0),
            cores: inventory.cpu.cores,
            gpu_memory_bytes: inventory.memory.gpu_bytes,
            scratch_model: inventory.scratch.as_ref().and_then(|scratch| scratch.model.clone()),
            gpus,
            has_lent_network_card: inventory.pcie.iter().any(|device| {
                (device.kind, device.state)
                    == (Some(DeviceKind::NetworkCard), Some(DeviceState::Lent))
            }),
            is_virtual: inventory.system.hypervisor.is_some(),
            equipment: Equipment::new(inventory, last.map(|last| &last.equipment)),
        }
    }

    pub(crate) fn key(&self) -> HardwareKey<'_> {
        let cores = self.usable_cores();
        let shown = if cores >= 100.0 { cores.round() } else { significant(cores, 3) };
        HardwareKey::Inventoried {
            cpu_model: self.cpu_model.as_deref(),
            millicores: (1000.0 * shown).round() as u64,
            memory_mib: self.nominal_memory().map(|gib| (1024.0 * gib) as u64),
            scratch_model: self.scratch_model.as_deref(),
            gpus: (self.gpus.count > 0).then_some(&self.gpus.text),
        }
    }

    pub(crate) fn cpu_model(&self) -> Option<&str> {
        self.cpu_model.as_deref()
    }

    pub(crate) fn gpus(&self) -> &Gpus {
        &self.gpus
    }

    pub(crate) fn usable_cores(&self) -> f64 {
        self.equipment.get(&Item::UsableCores).unwrap_or_default()
    }

    pub(crate) fn memory_bytes(&self) -> Option<u64> {
        self.equipment.get(&Item::Memory).map(|bytes| bytes as u64)
    }

    fn nominal_memory(&self) -> Option<f64> {
        self.memory_bytes().map(nominal_gib)
    }

    /// A driver that is away for one run must not part a node from its twins.
    pub(super) fn keep_gpu_names(&mut self, before: &Self) {
        let is_same =
            (self.gpus.count, &self.gpus.models) == (before.gpus.count, &before.gpus.models);
        if is_same && !self.gpus.are_named {
            self.gpus = before.gpus.clone();
        }
    }

    /// A balloon driver must not separate a virtual machine from its twins, and small losses must add up.
    pub(super) fn keep_larger_memory(&mut self, before: &Self) {
        if !self.counts_memory_differently_from(before) {
            self.equipment.keep_larger_memory(&before.equipment);
        }
    }

    fn counts_memory_differently_from(&self, before: &Self) -> bool {
        before.gpu_memory_bytes.is_none() && self.gpu_memory_bytes > Some(0)
    }

    pub(super) fn keep_unlisted_losses(&mut self, last: &Self, whole: &Self) {
        self.equipment.keep_unlisted_losses(&last.equipment, &whole.equipment);
    }

    /// Whether the node has fewer logical CPUs than `other` only because an admin has switched off threads of each
    /// core.
    fn has_switched_off_threads(&self, other: &Self) -> bool {
        self.cores.is_some_and(|cores| self.logical_cpus.is_multiple_of(cores))
            && self.cores == other.cores
            && (self.logical_cpus + 1..=self.present_cpus()).contains(&other.logical_cpus)
    }

    fn present_cpus(&self) -> u32 {
        self.logical_cpus + self.offline_cpus
    }

    pub(super) fn is_virtual_machine_of_another_size(&self, now: &Self) -> bool {
        now.is_virtual && self.is_resized(now)
    }

    fn is_resized(&self, now: &Self) -> bool {
        let memory_growth = self.equipment.memory_growth(&now.equipment).unwrap_or_default();
        if now.is_virtual {
            // A virtual machine has been resized if its memory changed too, or if it has lost a quarter or
            // more of its CPUs and an even number is left.
            let (was, is) = (self.present_cpus(), now.present_cpus());
            is != was
                && (memory_growth.abs() > MEMORY_TOLERANCE
                    || (is.is_multiple_of(2) && 4 * is <= 3 * was))
        } else {
            memory_growth > MEMORY_TOLERANCE
        }
    }

    /// A fact that either side could not read is no difference.
    pub(crate) fn difference(&self, now: &Self) -> Difference {
        let differ = |a: &Option<String>, b: &Option<String>| a.is_some() && b.is_some() && a != b;
        let has_other_cpus = differ(&self.cpu_model, &now.cpu_model);
        if now.is_virtual && (has_other_cpus || self.is_resized(now)) {
            return Difference { refitted: ALL_PARTS, loss: None };
        }
        let has_fewer_threads = now.has_switched_off_threads(self);
        let has_more = self.is_resized(now) || now.usable_cores() > self.usable_cores();
        let refitted: &[Part] = match () {
            () if has_other_cpus || has_fewer_threads || has_more => ALL_PARTS,
            () if now.gpus.models_known_to(&self.gpus).any(|is_known| !is_known) => &[Part::Gpu],
            () if differ(&self.scratch_model, &now.scratch_model) => &[Part::Disk],
            () => &[],
        };
        let has_other_gpus = now.gpus.have_replaced(&self.gpus);
        let is_by_design = |item: &Item| match item {
            Item::UsableCores => has_other_cpus || has_fewer_threads,
            // A hypervisor moves memory with a balloon driver, and attaches devices as they are wanted.
            Item::Modules | Item::Memory | Item::Disks | Item::NetworkPorts if now.is_virtual => {
                true
            }
            Item::Memory => now.counts_memory_differently_from(self),
            Item::Gpus | Item::PcieLanes(_) | Item::PcieSpeed(_) => has_other_gpus,
            _ => false,
        };
        Difference { refitted, loss: self.equipment.loss(&now.equipment, is_by_design) }
    }

    /// What the node should have: these parts, and what it has lost.
    pub(super) fn with_lost(&self, loss: &Loss) -> Self {
        Self { equipment: self.equipment.with(loss.items.iter()), ..self.clone() }
    }

    /// The CPU model, if others with the same are expected to be fitted alike. A cloud sells one model
    /// in many sizes, so there they must be of one instance type too.
    pub(crate) fn family(&self, has_instance_type: bool) -> Option<&str> {
        self.cpu_model.as_deref().filter(|_| has_instance_type || !self.is_virtual)
    }

    /// The sizes of the node's CPUs, memory, GPUs and fastest link.
    fn sizes(&self) -> [Option<f64>; 4] {
        let memory = self.equipment.get(&Item::Memory).filter(|_| !self.is_virtual);
        let (gpus, link) = (
            self.equipment.get(&Item::Gpus),
            self.equipment.fastest_link().filter(|_| !self.has_lent_network_card),
        );
        [Some(self.logical_cpus.into()).filter(|&cpus| cpus > 0.0), memory, gpus, link]
    }

    /// Equal for nodes of one CPU model that have the same amount of each part.
    pub(crate) fn part_counts(&self) -> PartCounts {
        let [cpus, memory, gpus, link] = self.sizes();
        [cpus, memory.and(self.nominal_memory()), gpus, link].map(|size| Some(size? as u64))
    }

    /// What the node lacks, if it has less of exactly one part than the `others`, and is otherwise like them.
    pub(crate) fn lack(&self, others: &Self, count: usize) -> Option<Loss> {
        let words: [fn(f64) -> String; 4] = [
            |cpus| format!("{cpus} logical cores"),
            |memory| format!("{} of memory", bytes(memory as u64)),
            |gpus| profiler_core::text::count(gpus as usize, "GPU"),
            |link| format!("a link of {}", gigabits(link)),
        ];
        let mut own = self.sizes();
        own[0].take_if(|_| self.has_switched_off_threads(others));
        let pairs = own.into_iter().zip(others.sizes()).zip(words);
        let differences: Vec<_> = pairs
            .filter_map(|((own, usual), word)| Some((own?, usual?, word)))
            .filter(|(own, usual, _)| (own - usual).abs() > MEMORY_TOLERANCE * usual)
            .collect();
        let [(value, expected, word)] = differences[..] else { return None };
        (value < expected).then(|| {
            let (own, usual) = (word(value), word(expected));
            let evidence =
                format!("it has {own}, where {count} nodes that are otherwise alike have {usual}");
            Loss { value, expected, evidence, items: Vec::new() }
        })
    }
}

pub(crate) type PartCounts = [Option<u64>; 4];

/// The installed size: the next size that has at most three significant binary digits, such as 96, 112 or 128.
pub(crate) fn nominal_gib(total_bytes: u64) -> f64 {
    let gib = (total_bytes as f64 / GIB).max(0.5);
    let step = (gib.log2().floor() - 2.0).exp2();
    (gib / step).ceil() * step
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_the_kernel_keeps_does_not_part_twins() {
        for gib in [122.0, 125.4, 125.9, 128.0] {
            assert_eq!(nominal_gib((gib * GIB) as u64), 128.0);
        }
        assert_eq!(nominal_gib((93.9 * GIB) as u64), 96.0);
    }
}
