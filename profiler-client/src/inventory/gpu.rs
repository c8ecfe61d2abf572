//! GPUs from the PCI bus, with detail from NVML where it is installed.

use std::io;

use nvml_wrapper::Nvml;
use nvml_wrapper::error::NvmlError;
use profiler_core::inventory::Gpu;

use crate::root::Dir;

const NVIDIA: &str = "10de";
const VENDORS: [(&str, &str); 4] =
    [(NVIDIA, "NVIDIA"), ("1002", "AMD"), ("8086", "Intel"), ("1da3", "Habana")];

/// Other makers' display controllers are a server's console or a hypervisor's, and compute nothing.
pub(crate) fn on_pci(root: &Dir) -> io::Result<Vec<Gpu>> {
    let bus = root.at("sys/bus/pci/devices");
    let gpu = |pci_address: String| {
        let dir = bus.at(&pci_address);
        let id = |name| Some(dir.text(name)?.trim_start_matches("0x").to_owned());
        // Class 03 is display, and class 12 processing accelerators.
        id("class").filter(|class| class.starts_with("03") || class.starts_with("12"))?;
        let vendor_id = id("vendor")?;
        let (_, vendor) = VENDORS.iter().find(|(known, _)| *known == vendor_id)?;
        Some(Gpu {
            pci_id: format!("{vendor_id}:{}", id("device")?),
            vendor: Some((*vendor).into()),
            model: dir.text("product_name"),
            memory_bytes: dir.number("mem_info_vram_total"),
            driver: None,
            pci_address,
        })
    };
    Ok(bus.names()?.into_iter().filter_map(gpu).collect())
}

pub(crate) fn is_nvidia(gpu: &Gpu) -> bool {
    gpu.pci_id.starts_with(NVIDIA)
}

pub(super) fn add_nvml_detail(gpus: &mut [Gpu]) -> Result<(), NvmlError> {
    if !gpus.iter().any(is_nvidia) {
        return Ok(());
    }
    let nvml = Nvml::init()?;
    for gpu in gpus.iter_mut().filter(|gpu| is_nvidia(gpu)) {
        // A container sees every GPU on the bus, but NVML shows it only its own.
        if let Ok(device) = nvml.device_by_pci_bus_id(gpu.pci_address.as_str()) {
            gpu.model = device.name().ok();
            gpu.memory_bytes = device.memory_info().ok().map(|memory| memory.total);
            gpu.driver = nvml.sys_driver_version().ok();
        }
    }
    Ok(())
}
