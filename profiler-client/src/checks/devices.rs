//! Faults that the kernel's files show in memory and on the PCI bus.

use std::fs::File;
use std::io::Read;

use profiler_core::inventory::DeviceKind;
use profiler_core::text::count;

use super::{Verdict, Verdicts};
use crate::inventory::pci::{self, Device};
use crate::root::Dir;

const MEMORY: &str = "memory errors";
const BUS: &str = "PCI devices";

pub(super) fn check(root: &Dir) -> Verdicts {
    silent_devices(root).into_iter().chain([memory_errors(root)]).collect()
}

fn memory_errors(root: &Dir) -> (String, Verdict) {
    let controllers = root.at("sys/devices/system/edac/mc");
    let of = |number| controllers.number::<usize>(&format!("mc{number}/ue_count"));
    match controllers.numbered("mc").into_iter().filter_map(of).reduce(usize::saturating_add) {
        None => (MEMORY.into(), Verdict::NotApplicable("no EDAC driver counts them".into())),
        Some(0) => (MEMORY.into(), Verdict::Passed("none is uncorrected".into())),
        Some(errors) => {
            let text = format!(
                "its memory has had {} since it started",
                count(errors, "uncorrected error")
            );
            // The count is part of the name, so that a further error is a new finding even once these are accepted.
            (format!("{MEMORY} {errors}"), Verdict::Failed(text))
        }
    }
}

/// A device that has fallen off the bus stays in the kernel's list, but its registers read as all ones.
fn silent_devices(root: &Dir) -> Verdicts {
    let is_silent = |device: &&Device| {
        let mut vendor = [0; 2];
        let mut read = || File::open(device.dir.path().join("config"))?.read_exact(&mut vendor);
        device.can_be_asked() && read().is_ok() && vendor == [0xff; 2]
    };
    let fault = |Device { address, kind, .. }: &Device| {
        let name = match kind {
            DeviceKind::Gpu => format!("GPU {address}"),
            DeviceKind::NetworkCard => format!("network card {address}"),
            _ => format!("disk controller {address}"),
        };
        (name.clone(), Verdict::Failed(format!("the {name} has fallen off the bus")))
    };
    let devices = pci::devices(root).unwrap_or_default();
    let mut verdicts = Verdicts::from_iter(devices.iter().filter(is_silent).map(fault));
    if devices.is_empty() {
        let why = "there is no physical GPU, network card or disk controller";
        verdicts.insert(BUS.into(), Verdict::NotApplicable(why.into()));
    } else if verdicts.is_empty() {
        let text = format!("none of {} has fallen off the bus", devices.len());
        verdicts.insert(BUS.into(), Verdict::Passed(text));
    }
    verdicts
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::root::fixture;

    #[test]
    fn uncorrected_errors_and_a_silent_gpu_are_problems_and_corrected_ones_are_not() {
        let (_kept, root) = fixture(&[
            ("sys/devices/system/edac/mc/mc0/ce_count", "70"),
            ("sys/devices/system/edac/mc/mc0/ue_count", "0"),
            ("sys/bus/pci/devices/0000:3b:00.0/class", "0x030200"),
            ("sys/bus/pci/devices/0000:3b:00.0/vendor", "0x10de"),
            ("sys/bus/pci/devices/0000:3b:00.0/device", "0x20b0"),
            ("sys/bus/pci/devices/0000:3b:00.0/config", "ok"),
        ]);
        assert!(check(&root).values().all(|verdict| matches!(verdict, Verdict::Passed(_))));
        std::fs::write(root.path().join("sys/devices/system/edac/mc/mc0/ue_count"), "2").unwrap();
        std::fs::write(root.path().join("sys/bus/pci/devices/0000:3b:00.0/config"), [0xff; 64])
            .unwrap();
        assert_eq!(Vec::from_iter(check(&root).keys()), ["GPU 0000:3b:00.0", "memory errors 2"]);
    }
}
