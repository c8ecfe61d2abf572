//! The bounds of an inventory.

use super::{Cpu, Inventory};
use crate::bounds::{self, Checked, MAX_CORES};

/// The most disks, links, addresses, memory modules or CPU flags. A host on a SAN has thousands of disks.
const MAX_PARTS: usize = 8192;

/// The most GPUs, PCIe links, core classes, caches, or parts that could not be read.
const MAX_KINDS: usize = 1024;

impl Inventory {
    pub(crate) fn validate(&self) -> Checked {
        self.cpu.validate()?;
        let Self { memory, system, limits, .. } = self;
        bounds::sizes("memory.total_bytes", memory.total_bytes)?;
        bounds::sizes("memory.gpu_bytes", memory.gpu_bytes)?;
        for module in parts("memory.modules", &memory.modules, MAX_PARTS)? {
            bounds::names("memory.modules", module.slot.iter().chain(&module.kind))?;
            bounds::sizes("memory.modules", module.size_bytes)?;
        }
        for disk in parts("disks", &self.disks, MAX_PARTS)? {
            let details = [&disk.model, &disk.kind, &disk.controller].into_iter().flatten();
            bounds::names("disks", details.chain([&disk.name]))?;
        }
        if let Some(scratch) = &self.scratch {
            bounds::messages("scratch", [&scratch.path, &scratch.device])?;
            bounds::names("scratch", scratch.model.iter().chain([&scratch.file_system]))?;
            bounds::name_list("scratch.disks", &scratch.disks, MAX_PARTS)?;
        }
        for link in parts("network", &self.network, MAX_PARTS)? {
            bounds::names("network", link.hardware_address.iter().chain([&link.name]))?;
        }
        bounds::length("accelerators", self.accelerators.len(), MAX_KINDS)?;
        for gpu in parts("gpus", &self.gpus, MAX_KINDS)?.iter().chain(&self.accelerators) {
            let details = [&gpu.vendor, &gpu.model, &gpu.driver].into_iter().flatten();
            bounds::names("gpus", details.chain([&gpu.pci_address, &gpu.pci_id]))?;
            bounds::sizes("gpus", gpu.memory_bytes)?;
        }
        bounds::length("pcie", self.pcie.len(), MAX_KINDS)?;
        for link in &self.pcie {
            bounds::names("pcie", [&link.pci_address])?;
            bounds::numbers("pcie.speed_gts", link.speed_gts, 0.0..=1e6)?;
        }
        let about = [
            &system.os,
            &system.kernel,
            &system.bios,
            &system.serial,
            &system.hypervisor,
            &system.machine_id,
        ];
        bounds::names("system", about.into_iter().flatten())?;
        bounds::length("system.addresses", system.addresses.len(), MAX_PARTS)?;
        bounds::numbers("limits.cpuset_cpus", limits.cpuset_cpus, 1.0..=MAX_CORES)?;
        bounds::numbers("limits.cpu_quota_cores", limits.cpu_quota_cores, 0.001..=MAX_CORES)?;
        bounds::length("unavailable", self.unavailable.len(), MAX_KINDS)?;
        bounds::names("unavailable", self.unavailable.keys())?;
        bounds::messages("unavailable", self.unavailable.values())
    }
}

impl Cpu {
    fn validate(&self) -> Checked {
        bounds::names(
            "cpu",
            [&self.model, &self.vendor, &self.architecture, &self.microcode, &self.governor]
                .into_iter()
                .flatten(),
        )?;
        let counts = [Some(self.logical), self.offline, self.cores, self.sockets, self.numa_nodes];
        bounds::numbers("a count in cpu", counts.into_iter().flatten(), 0.0..=MAX_CORES)?;
        bounds::name_list("cpu.flags", &self.flags, MAX_PARTS)?;
        bounds::length("cpu.classes", self.classes.len(), MAX_KINDS)?;
        for class in &self.classes {
            bounds::names("cpu.classes", &class.model)?;
            bounds::length("cpu.classes.cpus", class.cpus.len(), 1 << 16)?;
        }
        bounds::length("cpu.caches", self.caches.len(), MAX_KINDS)?;
        self.caches.iter().try_for_each(|cache| {
            bounds::names("cpu.caches", [&cache.kind])?;
            bounds::sizes("cpu.caches", cache.size_bytes)
        })
    }
}

/// The items of a list that may be unknown, unless there are too many.
fn parts<'a, T>(
    field: &str,
    list: &'a Option<Vec<T>>,
    most: usize,
) -> Result<&'a [T], bounds::Invalid> {
    let list = list.as_deref().unwrap_or_default();
    bounds::length(field, list.len(), most).map(|()| list)
}
