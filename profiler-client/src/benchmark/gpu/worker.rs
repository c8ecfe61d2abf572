//! The child process that loads the OpenCL drivers, measures each device, and prints what it finds.

use anyhow::Result;
use opencl3::device::{CL_DEVICE_TYPE_ALL, CL_DEVICE_TYPE_GPU, Device};
use opencl3::platform::get_platforms;
use profiler_core::metric::Metric;
use profiler_core::profile::DeviceScore;

use super::kernels::Session;
use super::nvml::NvmlObserver;
use super::{ALL, DeviceType, GpuSettings, Message, say};
use crate::benchmark::WrongResult;
use crate::load::gpu::read_use;

const NVIDIA: u32 = 0x10de;

/// `CL_DEVICE_PCI_DOMAIN_ID_NV`, for which the crate has no method.
const NVIDIA_PCI_DOMAIN: u32 = 0x400a;

pub(crate) fn run(settings: GpuSettings) -> Result<()> {
    nix::sys::prctl::set_pdeathsig(nix::sys::signal::Signal::SIGKILL)?;
    let devices = devices(settings.device_type);
    let nvml = nvml_wrapper::Nvml::init().ok();
    for (id, device) in devices {
        say(&Message::Starting(id.clone()))?;
        // A job may start at any time, so each GPU is looked at just before its turn.
        if read_use(nvml.as_ref(), &id).is_some_and(|usage| usage.is_busy()) {
            say(&Message::InUse)?;
            continue;
        }
        let session = Session::open(device);
        for metric in ALL.iter().map(|benchmark| benchmark.0) {
            let mut observer = NvmlObserver::new(nvml.as_ref(), &id);
            let outcome = match &session {
                Ok(session) if metric == Metric::GpuFp64 && !session.has_doubles() => {
                    say(&Message::Unsupported(metric))?;
                    continue;
                }
                Ok(session) => session.measure(metric, &mut || observer.look()),
                Err(error) => Err(anyhow::anyhow!("{error:#}")),
            };
            say(&match outcome {
                Ok(estimate) => Message::Measured {
                    metric,
                    spread: estimate.spread,
                    warnings: observer.warnings(metric),
                    device: DeviceScore {
                        id: id.clone(),
                        value: estimate.value,
                        model: device.name().ok(),
                        under_load: observer.state(),
                    },
                },
                Err(error) if error.is::<WrongResult>() => {
                    Message::WrongResult(metric, error.to_string())
                }
                Err(error) => Message::Failed(metric, format!("{error:#}")),
            })?;
        }
    }
    say(&Message::Finished)
}

/// Each device once, with its id. A platform that lists nothing has no driver for this machine.
pub(super) fn devices(wanted: DeviceType) -> Vec<(String, Device)> {
    let kind = if wanted == DeviceType::All { CL_DEVICE_TYPE_ALL } else { CL_DEVICE_TYPE_GPU };
    let mut platforms = get_platforms().unwrap_or_default();
    // These also list GPUs whose makers have faster drivers.
    platforms.sort_by_cached_key(|platform| {
        let name = platform.name().unwrap_or_default();
        ["rusticl", "Clover", "Portable"].iter().any(|generic| name.starts_with(generic))
    });
    let listed =
        platforms.iter().flat_map(|platform| platform.get_devices(kind).unwrap_or_default());
    let mut devices: Vec<(String, Device)> = Vec::new();
    for (number, device) in listed.map(Device::new).enumerate() {
        let id = pci_address(device).unwrap_or_else(|| format!("opencl{number}"));
        if devices.iter().all(|(known, _)| *known != id) {
            devices.push((id, device));
        }
    }
    // Beside a card, a processor's own graphics unit would always be the slowest, and runs no jobs.
    let is_integrated = |device: &Device| device.host_unified_memory().unwrap_or(false);
    if wanted == DeviceType::Gpu && !devices.iter().all(|(_, device)| is_integrated(device)) {
        devices.retain(|(_, device)| !is_integrated(device));
    }
    devices
}

/// By the standard extension, or else by NVIDIA's or AMD's own.
fn pci_address(device: Device) -> Option<String> {
    let extensions = device.extensions().ok()?;
    let [domain, bus, slot, function] = if extensions.contains("cl_khr_pci_bus_info") {
        let place = device.pcibusinfokhr_intel().ok()?;
        [place.pci_domain, place.pci_bus, place.pci_device, place.pci_function]
    } else if device.vendor_id() == Ok(NVIDIA) {
        let domain = u32::from_ne_bytes(device.get_data(NVIDIA_PCI_DOMAIN).ok()?.try_into().ok()?);
        let slot = device.pci_slot_id_nv().ok()?;
        [domain, device.pci_bus_id_nv().ok()?, slot >> 3, slot & 7]
    } else if extensions.contains("cl_amd_device_attribute_query") {
        let place = device.topology_amd().ok()?;
        [0, place.bus.into(), place.device.into(), place.function.into()]
    } else {
        return None;
    };
    Some(format!("{domain:04x}:{bus:02x}:{slot:02x}.{function:x}"))
}
