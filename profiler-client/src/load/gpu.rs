//! GPUs' use: NVIDIA's through NVML where it is installed, and AMD's from the kernel.
//!
//! NVML is opened for each reading and closed after it. So a driver that comes late is found, and
//! nothing is held that would block a reset or a change of MIG.

use std::collections::BTreeSet;
use std::time::{Duration, Instant};

use nvml_wrapper::bitmasks::device::ThrottleReasons;
use nvml_wrapper::enum_wrappers::device::TemperatureSensor;
use nvml_wrapper::{Device, Nvml};
use profiler_core::inventory::Inventory;
use profiler_core::load::{GpuUse, MAX_USERS};

use crate::inventory::gpu::{is_nvidia, is_split};
use crate::inventory::pci::is_asleep;
use crate::probe::Probe;
use crate::root::Dir;

const HEAT: ThrottleReasons =
    ThrottleReasons::HW_THERMAL_SLOWDOWN.union(ThrottleReasons::SW_THERMAL_SLOWDOWN);
const DRIVER_TIMEOUT: Duration = Duration::from_secs(2);

/// Opening NVML is slow without persistence mode, so a reading is reused for this many times as long
/// as it took.
const REUSE_FACTOR: u32 = 30;

#[derive(Clone, Default)]
pub(super) struct Reading {
    pub(super) watts: Option<f64>,
    pub(super) hottest_celsius: Option<f64>,
    pub(super) is_throttled_for_heat: bool,
    pub(super) usage: Vec<GpuUse>,
}

#[derive(Default)]
pub(super) struct Gpus {
    has_nvidia: bool,
    /// The PCI addresses of the GPUs that are not NVIDIA's.
    others: Vec<String>,
    driver: Probe<(Reading, Instant)>,
    /// The last reading, and until when it is kept.
    last: Option<(Reading, Instant)>,
}

impl Gpus {
    pub(super) fn adapt(&mut self, inventory: &Inventory) {
        self.has_nvidia = inventory.gpus.iter().flatten().any(is_nvidia)
            || std::path::Path::new("/dev/nvidiactl").exists();
        let others = inventory.compute_gpus().filter(|gpu| !is_nvidia(gpu));
        self.others = others.map(|gpu| gpu.pci_address.clone()).collect();
    }

    /// The reading is empty while the driver is missing or does not answer.
    pub(super) fn read(&mut self) -> Reading {
        self.last.take_if(|(_, kept_until)| *kept_until <= Instant::now());
        if self.has_nvidia && self.last.is_none() {
            self.last = self.driver.ask(DRIVER_TIMEOUT, || {
                let start = Instant::now();
                let reading = Nvml::init().map(|nvml| Reading::of(&nvml)).unwrap_or_default();
                (reading, start + start.elapsed().min(DRIVER_TIMEOUT) * REUSE_FACTOR)
            });
        }
        let mut reading =
            self.last.as_ref().map(|(reading, _)| reading.clone()).unwrap_or_default();
        reading
            .usage
            .extend(self.others.iter().filter_map(|address| from_kernel(&Dir::live(), address)));
        reading
    }
}

impl Reading {
    fn of(nvml: &Nvml) -> Self {
        let devices: Vec<Device> = (0..nvml.device_count().unwrap_or(0))
            .filter_map(|index| nvml.device_by_index(index).ok())
            .collect();
        let milliwatts = devices.iter().filter_map(|device| device.power_usage().ok());
        let celsius =
            devices.iter().filter_map(|device| device.temperature(TemperatureSensor::Gpu).ok());
        Self {
            watts: milliwatts.map(|milliwatts| f64::from(milliwatts) / 1e3).reduce(|a, b| a + b),
            hottest_celsius: celsius.max().map(f64::from),
            is_throttled_for_heat: devices.iter().any(|device| {
                device.current_throttle_reasons().is_ok_and(|reasons| reasons.intersects(HEAT))
            }),
            usage: devices.iter().map(from_nvml).collect(),
        }
    }
}

/// The use of the GPU at this PCI address, if its driver tells it.
pub(crate) fn read_use(nvml: Option<&Nvml>, address: &str) -> Option<GpuUse> {
    let device = nvml.and_then(|nvml| nvml.device_by_pci_bus_id(address).ok());
    device.as_ref().map(from_nvml).or_else(|| from_kernel(&Dir::live(), address))
}

fn from_nvml(device: &Device) -> GpuUse {
    // A GPU that is split by MIG tells no utilisation, and the rest only slice by slice unless the caller is privileged.
    let slots = if is_split(device) { device.mig_device_count().unwrap_or(0) } else { 0 };
    let slices =
        Vec::from_iter((0..slots).filter_map(|slot| device.mig_device_by_index(slot).ok()));
    let parts = if slices.is_empty() { std::slice::from_ref(device) } else { &slices };
    let mut usage = GpuUse {
        utilisation: device
            .utilization_rates()
            .ok()
            .map(|rates| f64::from(rates.gpu.min(100)) / 100.0),
        memory_used_bytes: parts.iter().map(|part| Some(part.memory_info().ok()?.used)).sum(),
        id: device
            .pci_info()
            .ok()
            .map(|pci| format!("{:04x}:{:02x}:{:02x}.0", pci.domain, pci.bus, pci.device)),
        users: Vec::new(),
    };
    // A remote desktop's daemon computes and draws for ever. It is no job while the GPU is otherwise idle.
    let drawing =
        device.running_graphics_processes().ok().filter(|_| !usage.is_busy()).unwrap_or_default();
    let computing =
        parts.iter().flat_map(|part| part.running_compute_processes().unwrap_or_default());
    let jobs = computing.filter(|process| drawing.iter().all(|other| other.pid != process.pid));
    let users: BTreeSet<String> = jobs.map(|process| owner(process.pid)).collect();
    usage.users = users.into_iter().take(MAX_USERS).collect();
    usage
}

fn owner(pid: u32) -> String {
    let uid = Dir::live()
        .text(&format!("proc/{pid}/status"))
        .and_then(|status| crate::root::field(&status, "Uid"));
    let name = |uid: u64| {
        let user = nix::unistd::User::from_uid((uid as u32).into()).ok().flatten();
        user.map_or_else(|| uid.to_string(), |user| user.name)
    };
    uid.map_or_else(|| "unknown".into(), name)
}

fn from_kernel(root: &Dir, address: &str) -> Option<GpuUse> {
    let device = root.at("sys/bus/pci/devices").at(address);
    let percent: f64 = if is_asleep(&device) { 0.0 } else { device.number("gpu_busy_percent")? };
    Some(GpuUse {
        utilisation: Some(percent.clamp(0.0, 100.0) / 100.0),
        memory_used_bytes: device.number("mem_info_vram_used"),
        id: Some(address.into()),
        users: Vec::new(),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_amd_card_is_read_from_the_kernel() {
        let (_folder, root) =
            crate::root::fixture(&[("sys/bus/pci/devices/a/gpu_busy_percent", "87\n")]);
        assert_eq!(from_kernel(&root, "a").unwrap().utilisation, Some(0.87));
        assert_eq!(from_kernel(&root, "b"), None);
    }

    #[test]
    fn a_process_is_named_after_its_user_unless_it_cannot_be_seen() {
        let me = nix::unistd::User::from_uid(nix::unistd::getuid()).unwrap().unwrap().name;
        assert_eq!([owner(std::process::id()), owner(u32::MAX)], [me, "unknown".into()]);
    }
}
