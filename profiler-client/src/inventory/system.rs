//! The operating system, the hypervisor and the addresses.

use std::net::IpAddr;

use profiler_core::identity::is_distinctive;
use profiler_core::inventory::System;

use crate::root::Dir;

/// Words in the firmware's maker and product, and the hypervisor that each gives away.
const HYPERVISORS: [(&str, &str); 9] = [
    ("VMware", "VMware"),
    ("Microsoft", "Hyper-V"),
    ("Xen", "Xen"),
    ("VirtualBox", "VirtualBox"),
    ("Amazon EC2", "Amazon Nitro"),
    ("Google", "Google Compute Engine"),
    ("KVM", "KVM"),
    ("QEMU", "KVM"),
    ("OpenStack", "KVM"),
];

/// Container bridges have the same address on every node, so it identifies none.
const CONTAINER_LINKS: [&str; 9] =
    ["docker", "br-", "virbr", "cni", "flannel", "cali", "kube-", "veth", "nodelocaldns"];

pub(super) fn read(root: &Dir, cpu_flags: &[String]) -> System {
    let release = root.text("etc/os-release").unwrap_or_default();
    let os = release.lines().find_map(|line| line.strip_prefix("PRETTY_NAME="));
    System {
        os: os.map(|name| name.trim_matches(['"', '\'']).into()),
        kernel: root.text("proc/sys/kernel/osrelease"),
        bios: root.text("sys/class/dmi/id/bios_version"),
        serial: serial(root),
        hypervisor: hypervisor(root, cpu_flags),
        machine_id: root
            .text("etc/machine-id")
            .filter(|id| !["", "uninitialized"].contains(&id.as_str()))
            .map(|id| id.chars().take(12).collect()),
        addresses: if root.is_live() { addresses() } else { Vec::new() },
    }
}

/// The serial number of the product, or else of the board. A maker who sets none leaves a placeholder.
fn serial(root: &Dir) -> Option<String> {
    let dmi = root.at("sys/class/dmi/id");
    ["product_serial", "board_serial"]
        .iter()
        .filter_map(|name| dmi.text(name))
        .find(|serial| is_distinctive(serial))
}

fn hypervisor(root: &Dir, cpu_flags: &[String]) -> Option<String> {
    let dmi = root.at("sys/class/dmi/id");
    let firmware: String =
        ["sys_vendor", "product_name"].iter().filter_map(|name| dmi.text(name)).collect();
    let named = HYPERVISORS.iter().find(|(word, _)| firmware.contains(word)).map(|(_, name)| *name);
    let clocks = root.text("sys/devices/system/clocksource/clocksource0/available_clocksource");
    let by_clock = clocks.is_some_and(|clocks| clocks.contains("kvm-clock")).then_some("KVM");
    // Arm has no CPU flag for a hypervisor, so there the firmware's names must do.
    let is_guest = cpu_flags.iter().any(|flag| flag == "hypervisor")
        || (named.is_some()
            && cpu_flags.iter().any(|flag| flag == "asimd")
            && !firmware.contains("metal"));
    root.text("sys/hypervisor/type")
        .or_else(|| is_guest.then(|| named.or(by_clock).unwrap_or("unknown").into()))
}

fn addresses() -> Vec<IpAddr> {
    let interfaces = nix::ifaddrs::getifaddrs().into_iter().flatten();
    let own = interfaces
        .filter(|link| !CONTAINER_LINKS.iter().any(|kind| link.interface_name.starts_with(kind)));
    let routable = own.filter_map(|link| {
        let address = link.address?;
        let v4 = address
            .as_sockaddr_in()
            .map(|a| a.ip())
            .filter(|ip| !ip.is_link_local())
            .map(IpAddr::from);
        let v6 = address
            .as_sockaddr_in6()
            .map(|a| a.ip())
            .filter(|ip| !ip.is_unicast_link_local())
            .map(IpAddr::from);
        v4.or(v6).filter(|ip| !ip.is_loopback())
    });
    routable.collect()
}
