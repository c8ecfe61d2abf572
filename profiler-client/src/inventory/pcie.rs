//! The PCIe links of the devices that work depends on.

use profiler_core::inventory::PcieLink;

use crate::root::Dir;

/// Disk controllers and network cards.
const STEADY_CLASSES: [&str; 2] = ["0x01", "0x02"];
const GPU_CLASSES: [&str; 2] = ["0x03", "0x12"];

/// Asking a sleeping device about itself would wake it, and its link may be down meanwhile.
pub(crate) fn is_asleep(device: &Dir) -> bool {
    device.text("power/runtime_status").is_some_and(|status| status == "suspended")
}

pub(super) fn links(root: &Dir) -> Vec<PcieLink> {
    let bus = root.at("sys/bus/pci/devices");
    let link = |pci_address: String| {
        let device = bus.at(&pci_address);
        let class = device.text("class")?;
        let is_of = |classes: [&str; 2]| classes.iter().any(|start| class.starts_with(start));
        // A virtual function has no link of its own.
        let has_link = (is_of(STEADY_CLASSES) || is_of(GPU_CLASSES)) && !device.has("physfn");
        (has_link && !is_asleep(&device)).then_some(())?;
        let lanes = device.number("current_link_width").filter(|lanes| (1..=32).contains(lanes))?;
        let speed = device.text("current_link_speed").filter(|_| is_of(STEADY_CLASSES));
        let speed_gts = speed.and_then(|text| text.split(' ').next()?.parse().ok());
        Some(PcieLink { pci_address, lanes: Some(lanes), speed_gts })
    };
    bus.names().unwrap_or_default().into_iter().filter_map(link).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::root::fixture;

    #[test]
    fn an_idle_gpus_speed_is_not_taken_for_its_links() {
        let device = |address: &str, class| {
            [("class", class), ("current_link_width", "8"), ("current_link_speed", "2.5 GT/s PCIe")]
                .map(|(name, text)| (format!("sys/bus/pci/devices/{address}/{name}"), text))
        };
        let files =
            [device("1", "0x020000"), device("2", "0x030200"), device("3", "0x060400")].concat();
        let (_kept, root) =
            fixture(&Vec::from_iter(files.iter().map(|(name, text)| (&name[..], *text))));
        let found: Vec<_> =
            links(&root).into_iter().map(|link| (link.lanes, link.speed_gts)).collect();
        assert_eq!(found, [(Some(8), Some(2.5)), (Some(8), None)]);
    }
}
