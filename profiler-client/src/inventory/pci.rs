//! The physical devices on the PCI bus that work depends on, and the links on the way to them.
//!
//! The files are those of the kernel's `Documentation/ABI/testing/sysfs-bus-pci`.

use std::collections::BTreeMap;
use std::io;
use std::path::Path;

use profiler_core::inventory::{DeviceKind, DeviceState, PcieLink};

use crate::root::Dir;

/// Other makers' display controllers are a server's console or a hypervisor's, and compute nothing.
pub(super) const GPU_VENDORS: [(&str, &str); 4] =
    [("10de", "NVIDIA"), ("1002", "AMD"), ("8086", "Intel"), ("1da3", "Habana")];

/// Virtio, Amazon, Google, Microsoft and VMware. Their devices come and go, even on a cloud's bare metal.
const VIRTUAL_VENDORS: [&str; 5] = ["1af4", "1d0f", "1ae0", "1414", "15ad"];

/// Parts of the names of the drivers that hold a device for a guest or for a program.
const LENDING_DRIVERS: [&str; 4] = ["vfio", "uio", "pci-stub", "pciback"];

/// A GPU sets its link's width by its load, so the width counts only from this use, in percent.
pub(super) const FULL_LOAD_PERCENT: u32 = 80;

pub(crate) struct Device {
    pub(crate) address: String,
    pub(crate) dir: Dir,
    pub(crate) kind: DeviceKind,
    pub(crate) state: DeviceState,
    /// For a GPU, whether it is at full load.
    pub(super) is_loaded: bool,
}

impl Device {
    fn at(root: &Dir, address: String) -> Option<Self> {
        let dir = root.at("sys/bus/pci/devices").at(&address);
        let class = id(&dir, "class")?;
        let vendor = || id(&dir, "vendor").unwrap_or_default();
        let kind = match class.get(..2)? {
            "03" | "12" if GPU_VENDORS.iter().any(|(id, _)| *id == vendor()) => DeviceKind::Gpu,
            "01" => DeviceKind::DiskController,
            // Class 0280 is Wi-Fi.
            "02" if !class.starts_with("0280") => DeviceKind::NetworkCard,
            _ => return None,
        };
        // A virtual function is a slice of a device that is listed already.
        if dir.has("physfn") || VIRTUAL_VENDORS.contains(&vendor().as_str()) {
            return None;
        }
        let state = match dir.link_name("driver") {
            None => DeviceState::NoDriver,
            Some(driver) if LENDING_DRIVERS.iter().any(|part| driver.contains(part)) => {
                DeviceState::Lent
            }
            // After a fatal error, the driver of an InfiniBand card stays bound and withdraws the ports.
            Some(_) if class.starts_with("0207") && !has_infiniband_ports(root, &address) => {
                DeviceState::NoDriver
            }
            Some(_) => DeviceState::Working,
        };
        let is_loaded =
            !is_asleep(&dir) && dir.number("gpu_busy_percent") >= Some(FULL_LOAD_PERCENT);
        Some(Self { address, dir, kind, state, is_loaded })
    }

    /// Whether the device's registers mean anything now. A guest may reset a device, or power it down.
    pub(crate) fn can_be_asked(&self) -> bool {
        self.state != DeviceState::Lent && !is_asleep(&self.dir)
    }

    fn demand(&self) -> Demand {
        match self.kind {
            _ if !self.can_be_asked() => Demand::None,
            DeviceKind::Gpu if self.is_loaded => Demand::Width,
            DeviceKind::Gpu => Demand::Idle,
            _ => Demand::WidthAndSpeed,
        }
    }

    /// The switches between the device and its root port, nearest first. A link has a port at its upper end and a
    /// device or a switch at its lower end, so every second ancestor is one.
    fn switches(&self) -> Vec<String> {
        addresses_on_path(self.dir.path()).into_iter().rev().skip(2).step_by(2).collect()
    }
}

/// What a device keeps at its best on the links that lead to it.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
enum Demand {
    #[default]
    None,
    Idle,
    Width,
    WidthAndSpeed,
}

fn has_infiniband_ports(root: &Dir, address: &str) -> bool {
    let cards = root.at("sys/class/infiniband");
    let address_of = |card: &String| cards.at(card).link_name("device");
    cards.names().unwrap_or_default().iter().filter_map(address_of).any(|known| known == address)
}

/// A number such as the vendor's, without its `0x`.
pub(super) fn id(device: &Dir, name: &str) -> Option<String> {
    Some(device.text(name)?.trim_start_matches("0x").to_owned())
}

/// Asking a sleeping device about itself would wake it, and its link may be down meanwhile.
pub(crate) fn is_asleep(device: &Dir) -> bool {
    device.text("power/runtime_status").is_some_and(|status| status.starts_with("suspend"))
}

/// The PCI devices through which this part of `sys` is reached, from the root port down.
pub(super) fn addresses_on_path(path: &Path) -> Vec<String> {
    let is_address = |name: &&str| {
        name.matches(':').count() == 2
            && name.contains('.')
            && name.chars().all(|c| c.is_ascii_hexdigit() || ":.".contains(c))
    };
    let path = path.canonicalize().unwrap_or_default();
    let names = path.iter().filter_map(|name| name.to_str());
    // Intel's VMD begins a bus of its own below a device.
    let below_root = Vec::from_iter(names.rev().take_while(|name| !name.starts_with("pci")));
    below_root.into_iter().rev().filter(is_address).map(String::from).collect()
}

pub(crate) fn devices(root: &Dir) -> io::Result<Vec<Device>> {
    let bus = root.at("sys/bus/pci/devices");
    Ok(bus.names()?.into_iter().filter_map(|address| Device::at(root, address)).collect())
}

pub(super) fn links(root: &Dir, devices: &[Device]) -> Vec<PcieLink> {
    let (mut links, mut switches) = (Vec::new(), BTreeMap::<String, Demand>::new());
    for device in devices {
        let demand = device.demand();
        links.push(link(root, device.address.clone(), device.kind, device.state, demand));
        for switch in device.switches() {
            let shared = switches.entry(switch).or_default();
            *shared = demand.max(*shared);
        }
    }
    links.extend(switches.into_iter().map(|(address, demand)| {
        link(root, address, DeviceKind::Switch, DeviceState::Working, demand)
    }));
    links
}

fn link(
    root: &Dir,
    pci_address: String,
    kind: DeviceKind,
    state: DeviceState,
    demand: Demand,
) -> PcieLink {
    let dir = root.at("sys/bus/pci/devices").at(&pci_address);
    // A device that is part of the processor has no link, and gives a width of 0 or 255.
    let lanes = || dir.number("current_link_width").filter(|lanes| (1..=32).contains(lanes));
    let speed = || dir.text("current_link_speed")?.split(' ').next()?.parse().ok();
    let idle_lanes = (demand == Demand::Idle).then(lanes).flatten();
    let lanes = (demand >= Demand::Width).then(lanes).flatten();
    let speed_gts = (lanes.is_some() && demand == Demand::WidthAndSpeed).then(speed).flatten();
    PcieLink { pci_address, kind: Some(kind), state: Some(state), lanes, idle_lanes, speed_gts }
}
