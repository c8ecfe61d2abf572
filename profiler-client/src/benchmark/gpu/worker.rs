//! The child process that loads the OpenCL drivers, measures each device, and prints what it finds.

use anyhow::Result;
use nvml_wrapper::Nvml;
use opencl3::device::{CL_DEVICE_TYPE_ALL, CL_DEVICE_TYPE_GPU, Device};
use opencl3::platform::get_platforms;
use profiler_core::inventory::{DeviceKind, DeviceState};
use profiler_core::metric::Metric;
use profiler_core::profile::DeviceScore;

use super::kernels::Session;
use super::nvml::NvmlObserver;
use super::{ALL, DeviceType, GpuSettings, Message, say};
use crate::benchmark::WrongResult;
use crate::inventory::gpu::is_split;
use crate::inventory::pci;
use crate::load::gpu::read_use;
use crate::root::Dir;

const NVIDIA: u32 = 0x10de;

/// `CL_DEVICE_PCI_DOMAIN_ID_NV`, for which the crate has no method.
const NVIDIA_PCI_DOMAIN: u32 = 0x400a;

pub(crate) fn run(settings: GpuSettings) -> Result<()> {
    nix::sys::prctl::set_pdeathsig(nix::sys::signal::Signal::SIGKILL)?;
    let nvml = Nvml::init().ok();
    let devices = devices(settings.device_type, nvml.as_ref());
    for (id, device) in devices {
        say(&Message::Starting(id.clone()))?;
        // A job may start at any time, so each GPU is looked at just before its turn.
        if may_be_in_use(nvml.as_ref(), &id) {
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

/// A driver that answers, and cannot tell the GPU's use, has not said that it is idle.
pub(super) fn may_be_in_use(nvml: Option<&Nvml>, id: &str) -> bool {
    read_use(nvml, id).is_some_and(|usage| !usage.is_free())
}

/// Each whole device once, with its id. A platform that lists nothing has no driver for this machine.
pub(super) fn devices(wanted: DeviceType, nvml: Option<&Nvml>) -> Vec<(String, Device)> {
    let kind = if wanted == DeviceType::All { CL_DEVICE_TYPE_ALL } else { CL_DEVICE_TYPE_GPU };
    let mut platforms = get_platforms().unwrap_or_default();
    // Take the generic platforms last, since they also list GPUs whose makers have faster drivers.
    platforms.sort_by_cached_key(|platform| {
        let name = platform.name().unwrap_or_default();
        ["rusticl", "Clover", "Portable"].iter().any(|generic| name.starts_with(generic))
    });
    let listed = platforms.iter().map(|platform| {
        let devices = platform.get_devices(kind).unwrap_or_default().into_iter().map(Device::new);
        devices.map(|device| (pci_address(device), device)).collect()
    });
    let on_bus = pci::devices(&Dir::live()).unwrap_or_default().into_iter();
    let gpus =
        on_bus.filter(|device| device.kind == DeviceKind::Gpu && device.state != DeviceState::Lent);
    let mut devices = identify(listed, &Vec::from_iter(gpus.map(|gpu| gpu.address)));
    devices.retain(|(id, _)| {
        !nvml
            .and_then(|nvml| nvml.device_by_pci_bus_id(id.as_str()).ok())
            .is_some_and(|gpu| is_split(&gpu))
    });
    // Beside a card, a processor's own graphics unit would always be the slowest, and runs no jobs.
    let is_integrated = |device: &Device| device.host_unified_memory().unwrap_or(false);
    if wanted == DeviceType::Gpu && !devices.iter().all(|(_, device)| is_integrated(device)) {
        devices.retain(|(_, device)| !is_integrated(device));
    }
    devices
}

/// Gives each device an id, and leaves out those that an earlier platform has listed.
///
/// AMD's driver tells no PCI domain, so the four GPUs of an MI300A node all give one address. The driver and the bus
/// both list them in order of domain.
fn identify<T>(
    platforms: impl Iterator<Item = Vec<(Option<String>, T)>>,
    on_bus: &[String],
) -> Vec<(String, T)> {
    let place = |address: &str| address.split_once(':').map(|(_, place)| place.to_owned());
    let mut devices: Vec<(String, T)> = Vec::new();
    for listed in platforms {
        let (first, told) =
            (devices.len(), Vec::from_iter(listed.iter().map(|(address, _)| address.clone())));
        for (index, (address, device)) in listed.into_iter().enumerate() {
            let alike = |others: &[Option<String>]| {
                others.iter().filter(|other| **other == address).count()
            };
            let rank = alike(&told[..index]);
            let address = address.clone().and_then(|address| {
                if alike(&told) == 1 && on_bus.contains(&address) {
                    return Some(address);
                }
                let found = on_bus.iter().filter(|known| place(known) == place(&address)).nth(rank);
                found.cloned().or((rank == 0).then_some(address))
            });
            let id = address.unwrap_or_else(|| format!("opencl{}", devices.len()));
            if devices[..first].iter().all(|(known, _)| *known != id) {
                devices.push((id, device));
            }
        }
    }
    devices
}

/// The device's PCI address, by the standard extension, or else by NVIDIA's or AMD's own.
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn cards_that_give_one_address_are_told_apart_and_a_second_platform_adds_none() {
        let on_bus = ["0000:02:00.0", "0001:02:00.0", "0002:02:00.0"].map(String::from);
        let rocm = Vec::from_iter((0..4).map(|_| (Some(on_bus[0].clone()), "rocm")));
        let mesa = Vec::from_iter(on_bus.clone().map(|address| (Some(address), "mesa")));
        let found = identify([rocm, mesa].into_iter(), &on_bus);
        let ids = Vec::from_iter(found.iter().map(|(id, _)| id.as_str()));
        assert_eq!(ids, ["0000:02:00.0", "0001:02:00.0", "0002:02:00.0", "opencl3"]);
        assert!(found.iter().all(|(_, platform)| *platform == "rocm"));
    }
}
