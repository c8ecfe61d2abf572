//! GPUs from the PCI bus, with detail from NVML where it is installed.

use std::io;

use nvml_wrapper::Nvml;
use nvml_wrapper::error::NvmlError;
use profiler_core::inventory::Gpu;

use crate::root::Dir;

const NVIDIA: &str = "10de";
const AMD: &str = "1002";
const VENDORS: [(&str, &str); 4] =
    [(NVIDIA, "NVIDIA"), (AMD, "AMD"), ("8086", "Intel"), ("1da3", "Habana")];

/// The GPUs and the other accelerators.
///
/// Other makers' display controllers are a server's console or a hypervisor's, and compute nothing.
pub(crate) fn on_pci(root: &Dir) -> io::Result<Vec<Gpu>> {
    let bus = root.at("sys/bus/pci/devices");
    let gpu = |pci_address: String| {
        let dir = bus.at(&pci_address);
        let id = |name| Some(dir.text(name)?.trim_start_matches("0x").to_owned());
        let (class, vendor_id) = (id("class")?, id("vendor")?);
        // Class 03 is display, and class 12 processing accelerators.
        (class.starts_with("03") || class.starts_with("12")).then_some(())?;
        // A virtual function is a slice of a card that is listed already.
        (!dir.has("physfn")).then_some(())?;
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

/// Of the processing accelerators, only AMD's Instinct is a GPU.
pub(super) fn is_gpu(root: &Dir, device: &Gpu) -> bool {
    let class = root.at("sys/bus/pci/devices").at(&device.pci_address).text("class");
    class.is_some_and(|class| class.starts_with("0x03")) || device.pci_id.starts_with(AMD)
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

#[cfg(test)]
mod tests {
    use super::*;
    use crate::root::fixture;

    #[test]
    fn neither_a_neural_processor_nor_a_slice_of_a_card_is_a_gpu() {
        let devices = [
            ("a100", "0x030200", "0x10de"),
            ("instinct", "0x120000", "0x1002"),
            ("npu", "0x120000", "0x8086"),
            ("slice", "0x030200", "0x10de"),
        ];
        let files = devices.map(|(name, class, vendor)| {
            [("class", class), ("vendor", vendor), ("device", "0x1")]
                .map(|(file, text)| (format!("sys/bus/pci/devices/{name}/{file}"), text))
        });
        let files = files.iter().flatten().map(|(path, text)| (path.as_str(), *text));
        let slice = ("sys/bus/pci/devices/slice/physfn", "");
        let (_kept, root) = fixture(&Vec::from_iter(files.chain([slice])));
        let all = on_pci(&root).unwrap();
        let found = all.iter().map(|device| (device.pci_address.as_str(), is_gpu(&root, device)));
        assert_eq!(Vec::from_iter(found), [("a100", true), ("instinct", true), ("npu", false)]);
    }
}
