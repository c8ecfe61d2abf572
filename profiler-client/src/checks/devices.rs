//! Faults that the kernel has noticed in memory and GPUs.

use std::fs::File;
use std::io::Read;

use profiler_core::text::count;

use super::Problems;
use crate::inventory::{gpu, pcie};
use crate::root::Dir;

pub(super) fn check(root: &Dir) -> Problems {
    memory_errors(root).into_iter().chain(silent_gpus(root)).collect()
}

fn memory_errors(root: &Dir) -> Option<(String, String)> {
    let controllers = root.at("sys/devices/system/edac/mc");
    let of = |number| controllers.number::<usize>(&format!("mc{number}/ue_count"));
    let errors: usize = controllers.numbered("mc").into_iter().filter_map(of).sum();
    // The count is part of the name, so that a further error is news even once these are accepted.
    (errors > 0).then(|| {
        let text =
            format!("its memory has had {} since it started", count(errors, "uncorrected error"));
        (format!("memory errors {errors}"), text)
    })
}

/// A GPU that has fallen off the bus stays in the kernel's list, but its registers read as all ones.
fn silent_gpus(root: &Dir) -> impl Iterator<Item = (String, String)> {
    let is_silent = |address: &String| {
        let (device, mut vendor) = (root.at("sys/bus/pci/devices").at(address), [0; 2]);
        let mut read = || File::open(device.path().join("config"))?.read_exact(&mut vendor);
        !pcie::is_asleep(&device) && read().is_ok() && vendor == [0xff; 2]
    };
    let addresses = gpu::on_pci(root).unwrap_or_default().into_iter().map(|gpu| gpu.pci_address);
    let problem =
        |address| (format!("GPU {address}"), format!("the GPU {address} has fallen off the bus"));
    addresses.filter(is_silent).map(problem)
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
        assert_eq!(check(&root), Problems::new());
        std::fs::write(root.path().join("sys/devices/system/edac/mc/mc0/ue_count"), "2").unwrap();
        std::fs::write(root.path().join("sys/bus/pci/devices/0000:3b:00.0/config"), [0xff; 64])
            .unwrap();
        assert_eq!(Vec::from_iter(check(&root).keys()), ["GPU 0000:3b:00.0", "memory errors 2"]);
    }
}
