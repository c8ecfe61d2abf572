//! What a node is made of. A fact that could not be read is `None`, never zero or empty.

mod summary;
mod validate;

use std::collections::BTreeMap;
use std::net::IpAddr;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(default)]
pub struct Inventory {
    pub cpu: Cpu,
    pub memory: Memory,
    pub disks: Option<Vec<Disk>>,
    pub scratch: Option<Scratch>,
    pub network: Option<Vec<Link>>,
    pub gpus: Option<Vec<Gpu>>,
    /// The accelerators that are not GPUs, such as neural processors.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub accelerators: Vec<Gpu>,
    /// The GPUs, network cards and disk controllers on the PCI bus, and the switches on the way to them.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub pcie: Vec<PcieLink>,
    pub system: System,
    pub limits: Limits,
    /// Why each absent part could not be read.
    pub unavailable: BTreeMap<String, String>,
}

impl Inventory {
    /// A fingerprint of the hardware and the suite. When it changes, a new profile is due.
    pub fn profile_basis(&self, suite: &str) -> String {
        let model = self.cpu.model.as_deref().unwrap_or_default();
        let gib = self.memory.total_bytes.unwrap_or(0) >> 30;
        let disk =
            self.scratch.as_ref().and_then(|scratch| scratch.model.as_deref()).unwrap_or_default();
        let basis = format!("{suite}, {} x {model}, {gib} GiB, {disk}", self.usable_cores());
        // A driver that is installed after the first profile makes another one due.
        let can_be_measured = |gpu: &&Gpu| {
            gpu.driver.is_some() && self.state_of(&gpu.pci_address) == Some(DeviceState::Working)
        };
        match self.compute_gpus().filter(can_be_measured).count() {
            0 => basis,
            gpus => format!("{basis}, {gpus} GPUs"),
        }
    }

    /// The GPUs that jobs would ask for. The graphics unit in a processor is not one.
    pub fn compute_gpus(&self) -> impl Iterator<Item = &Gpu> {
        self.gpus.iter().flatten().filter(|gpu| !gpu.is_built_in())
    }

    pub fn state_of(&self, pci_address: &str) -> Option<DeviceState> {
        self.pcie.iter().find(|device| device.pci_address == pci_address)?.state
    }

    /// Whether an admin has lent or split the device, so that the node cannot measure it as a whole.
    pub fn is_set_aside(&self, pci_address: &str) -> bool {
        matches!(self.state_of(pci_address), Some(DeviceState::Lent | DeviceState::Split))
    }

    /// The logical CPUs that work may use, after cpuset and quota.
    pub fn usable_cores(&self) -> f64 {
        let allowed = f64::from(self.limits.cpuset_cpus.unwrap_or(self.cpu.logical));
        self.limits
            .cpu_quota_cores
            .filter(|quota| *quota > 0.0)
            .map_or(allowed, |quota| quota.min(allowed))
    }
}

/// The CPUs that are online.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(default)]
pub struct Cpu {
    pub model: Option<String>,
    pub vendor: Option<String>,
    pub architecture: Option<String>,
    pub logical: u32,
    /// How many more logical CPUs are present but offline.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub offline: Option<u32>,
    pub cores: Option<u32>,
    pub sockets: Option<u32>,
    pub numa_nodes: Option<u32>,
    /// Kinds of core, fastest first.
    pub classes: Vec<CoreClass>,
    pub caches: Vec<Cache>,
    pub flags: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub microcode: Option<String>,
    /// The frequency governor of the first CPU.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub governor: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(default)]
pub struct CoreClass {
    pub model: Option<String>,
    pub max_mhz: Option<u32>,
    pub cores: u32,
    pub cpus: Vec<u32>,
}

/// All the caches of one level, kind and size.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(default)]
pub struct Cache {
    pub level: u8,
    /// `data`, `instruction` or `unified`.
    pub kind: String,
    /// The size of one instance.
    pub size_bytes: Option<u64>,
    pub instances: u32,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(default)]
pub struct Memory {
    pub total_bytes: Option<u64>,
    /// The GPUs' memory that the kernel counts as its own, as on Grace Hopper. It is no part of `total_bytes`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub gpu_bytes: Option<u64>,
    /// The filled slots, from SMBIOS.
    pub modules: Option<Vec<MemoryModule>>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(default)]
pub struct MemoryModule {
    pub slot: Option<String>,
    pub size_bytes: Option<u64>,
    /// Such as `DDR4`.
    pub kind: Option<String>,
    /// The rated speed, in megatransfers a second.
    pub speed_mts: Option<u32>,
    /// The speed at which the module runs.
    pub configured_speed_mts: Option<u32>,
    pub width_bits: Option<u16>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(default)]
pub struct Disk {
    pub name: String,
    pub model: Option<String>,
    pub size_bytes: Option<u64>,
    /// `nvme`, `ssd`, `hdd` or `virtual`.
    pub kind: Option<String>,
    /// Whether the disk is attached by USB or over a network, and so may come and go.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub detachable: Option<bool>,
    /// The PCI address of the disk's controller.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub controller: Option<String>,
}

/// Where the disk benchmarks run.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(default)]
pub struct Scratch {
    pub path: String,
    pub file_system: String,
    /// What is mounted, such as `/dev/nvme0n1p2` or `filer:/export`.
    pub device: String,
    /// The disks beneath the file system, through partitions, RAID and LVM.
    pub disks: Vec<String>,
    pub model: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(default)]
pub struct Link {
    pub name: String,
    pub up: bool,
    /// Whether the link is down because an admin has set it so.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub switched_off: bool,
    /// Whether the link is down so soon after it was switched on that it may still be training.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub starting: bool,
    pub speed_mbps: Option<u32>,
    pub mtu: Option<u32>,
    pub hardware_address: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub bus: Option<Bus>,
}

/// How a network port is attached.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Bus {
    Pci,
    Usb,
    /// Such as a port that is part of the processor.
    #[serde(other)]
    Other,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(default)]
pub struct Gpu {
    pub pci_address: String,
    /// Vendor and device, such as `10de:20b0`.
    pub pci_id: String,
    pub vendor: Option<String>,
    pub model: Option<String>,
    pub memory_bytes: Option<u64>,
    pub driver: Option<String>,
}

impl Gpu {
    /// Intel's graphics unit always has the same address. AMD numbers its processors' units from 0x1000
    /// to 0x1fff, and its cards from 0x6000.
    pub fn is_built_in(&self) -> bool {
        (self.pci_id.starts_with("8086") && self.pci_address.ends_with(":00:02.0"))
            || self.pci_id.starts_with("1002:1")
    }
}

/// A physical device on the PCI bus, and the link that leads to it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(default)]
pub struct PcieLink {
    pub pci_address: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub kind: Option<DeviceKind>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub state: Option<DeviceState>,
    /// Null while the link may be saving power: its devices are asleep, lent, or idle GPUs.
    pub lanes: Option<u32>,
    /// The width while the link leads only to idle GPUs. Under load it has at least as many lanes.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub idle_lanes: Option<u32>,
    /// In gigatransfers a second. Null too for a link that leads only to GPUs, which set it by their load.
    pub speed_gts: Option<f64>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum DeviceKind {
    /// A GPU or another accelerator.
    Gpu,
    DiskController,
    NetworkCard,
    Switch,
    /// A kind that a later release added.
    #[serde(other)]
    Other,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum DeviceState {
    Working,
    /// Handed to a guest or to a driver in user space, through VFIO or UIO.
    Lent,
    /// A GPU in MIG mode.
    Split,
    /// The device has no driver, or is an InfiniBand card whose driver shows no port.
    NoDriver,
    /// A state that a later release added.
    #[serde(other)]
    Other,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(default)]
pub struct System {
    pub os: Option<String>,
    pub kernel: Option<String>,
    /// The version of the BIOS.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub bios: Option<String>,
    /// The machine's serial number, which only root may read.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub serial: Option<String>,
    pub hypervisor: Option<String>,
    /// The first 12 digits of the machine id, whose whole is confidential.
    pub machine_id: Option<String>,
    #[schema(value_type = Vec<String>)]
    pub addresses: Vec<IpAddr>,
}

/// What the process's cgroup allows, where that is less than the machine has.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(default)]
pub struct Limits {
    pub cpuset_cpus: Option<u32>,
    pub cpu_quota_cores: Option<f64>,
    pub memory_bytes: Option<u64>,
}
