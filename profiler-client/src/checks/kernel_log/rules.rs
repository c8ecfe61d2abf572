//! The few messages of the kernel that mean broken hardware. Nothing that a program can cause belongs here.
//!
//! Each rule matches from the start of a message, and names the kernel's source file that prints it.

/// The Xids that NVIDIA's catalogue (docs.nvidia.com/deploy/xid-errors) ascribes to hardware and that leave the GPU
/// unusable. Xid 94 ends only the program that met it, and 63 and 92 tell of errors that were dealt with.
const HARDWARE_XIDS: [(&str, &str); 5] = [
    ("48", "a double-bit memory error"),
    ("64", "a failure to remap bad memory"),
    ("79", "a fall off the bus"),
    ("95", "an uncontained memory error"),
    ("140", "an unrecovered memory error"),
];

/// The bit of a machine check's status that says that the error was not corrected.
const UNCORRECTED: u64 = 1 << 61;

#[derive(Debug, PartialEq)]
pub(super) enum Fact<'a> {
    MachineCheck,
    FatalPcieError { address: &'a str },
    IoError { disk: &'a str },
    Shutdown { device: &'a str },
    Xid { address: &'a str, number: &'static str, meaning: &'static str },
}

impl Fact<'_> {
    /// The block device that the message is about, which must be local for the error to count.
    pub(super) fn device(&self) -> Option<&str> {
        match *self {
            Self::IoError { disk: device } | Self::Shutdown { device } => Some(device),
            _ => None,
        }
    }

    /// The error's name, and a sentence for people.
    pub(super) fn in_words(&self) -> (String, String) {
        let (name, text) = match self {
            Self::MachineCheck => {
                ("machine check".into(), "an uncorrected error in a CPU or its memory".into())
            }
            Self::FatalPcieError { address } => {
                (format!("PCIe {address}"), format!("a fatal PCIe error at {address}"))
            }
            Self::IoError { disk } => {
                (format!("disk {disk}"), format!("an IO error on the disk {disk}"))
            }
            Self::Shutdown { device } => (
                format!("file system on {device}"),
                format!("that the file system on {device} has shut down"),
            ),
            Self::Xid { address, number, meaning } => (
                format!("GPU {address} Xid {number}"),
                format!("{meaning} of the GPU {address} (Xid {number})"),
            ),
        };
        (name, format!("the kernel has logged {text}"))
    }
}

pub(super) fn fact(message: &str) -> Option<Fact<'_>> {
    [machine_check, fatal_pcie_error, io_error, shutdown, xid]
        .into_iter()
        .find_map(|rule| rule(message))
}

/// The text, if it can only be a device's name or address.
fn name(text: &str) -> Option<&str> {
    let is_plain = text.chars().all(|c| c.is_ascii_alphanumeric() || ":.-".contains(c));
    (is_plain && (1..=32).contains(&text.len())).then_some(text)
}

/// `arch/x86/kernel/cpu/mce/core.c` and `mm/memory-failure.c`. A machine check that raised no exception is left
/// out, since some firmware leaves one behind at every boot.
fn machine_check(message: &str) -> Option<Fact<'_>> {
    let status = || {
        let (_, bank) = message
            .strip_prefix("mce: [Hardware Error]: CPU ")?
            .split_once(": Machine Check Exception: ")?;
        u64::from_str_radix(bank.rsplit(' ').next()?, 16).ok()
    };
    let is_uncorrected = status().is_some_and(|status| status & UNCORRECTED != 0)
        || message.starts_with("mce: Uncorrected hardware memory error")
        || (message.starts_with("Memory failure: 0x")
            && message.contains(": recovery action for "));
    is_uncorrected.then_some(Fact::MachineCheck)
}

/// `drivers/pci/pcie/aer.c`, which has said "Uncorrectable" in place of "Uncorrected" since Linux 6.8.
fn fatal_pcie_error(message: &str) -> Option<Fact<'_>> {
    let (device, rest) = message.split_once(": ")?;
    let severity = rest.trim_start_matches("AER: ").strip_prefix("PCIe Bus Error: severity=")?;
    let is_fatal = ["Uncorrected (Fatal)", "Uncorrectable (Fatal)"]
        .iter()
        .any(|fatal| severity.starts_with(fatal));
    is_fatal.then_some(Fact::FatalPcieError { address: name(device.split_once(' ')?.1)? })
}

/// `block/blk-mq.c`. Disks that are well refuse discards and other requests that they do not support.
fn io_error(message: &str) -> Option<Fact<'_>> {
    let message =
        message.trim_start_matches("blk_update_request: ").trim_start_matches("print_req_error: ");
    let (status, rest) = message.split_once(" error, dev ")?;
    let (disk, request) = rest.split_once(", sector ")?;
    let moves_data =
        !request.contains(" op ") || ["(READ)", "(WRITE)"].iter().any(|op| request.contains(op));
    (["I/O", "critical medium"].contains(&status) && moves_data)
        .then_some(Fact::IoError { disk: name(disk)? })
}

/// `fs/xfs/xfs_fsops.c`, `fs/xfs/xfs_log.c` and `fs/ext4/super.c`. An admin may ask XFS to shut down, or remove its device.
fn shutdown(message: &str) -> Option<Fact<'_>> {
    let (kind, rest) = message.split_once(" (")?;
    let (device, what) = rest.split_once("): ")?;
    let is_forced = match kind {
        "XFS" if what.contains("xfs_fs_goingdown") || what.starts_with("Block device removal") => {
            false
        }
        "XFS" => {
            what.contains("Shutting down filesystem")
                || what.starts_with("Filesystem has been shut down")
        }
        "EXT4-fs" => what == "Remounting filesystem read-only",
        _ => false,
    };
    is_forced.then_some(Fact::Shutdown { device: name(device)? })
}

/// NVIDIA's driver prints `NVRM: Xid (PCI:0000:3b:00): 79, ...`.
fn xid(message: &str) -> Option<Fact<'_>> {
    let (place, rest) = message.strip_prefix("NVRM: Xid (")?.split_once("): ")?;
    let &(number, meaning) =
        HARDWARE_XIDS.iter().find(|(number, _)| rest.split(',').next() == Some(number))?;
    Some(Fact::Xid {
        address: name(place.trim_start_matches("PCI:").split(' ').next()?)?,
        number,
        meaning,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_rule_names_the_part_and_nothing_else_of_the_line() {
        let lines = [
            (
                "mce: [Hardware Error]: CPU 3: Machine Check Exception: 5 Bank 1: bd80000000100134",
                "machine check",
            ),
            ("mce: Uncorrected hardware memory error in user-access at 3710b3400", "machine check"),
            (
                "Memory failure: 0x3710b3: recovery action for dirty LRU page: Recovered",
                "machine check",
            ),
            (
                "pcieport 0000:00:03.1: AER: PCIe Bus Error: severity=Uncorrected (Fatal), type=Transaction Layer, (Receiver ID)",
                "PCIe 0000:00:03.1",
            ),
            (
                "nvme 0000:81:00.0: PCIe Bus Error: severity=Uncorrectable (Fatal), type=Inaccessible, (Unregistered Agent ID)",
                "PCIe 0000:81:00.0",
            ),
            (
                "I/O error, dev sda, sector 2048 op 0x1:(WRITE) flags 0x800 phys_seg 1 prio class 2",
                "disk sda",
            ),
            (
                "blk_update_request: critical medium error, dev nvme0n1, sector 8 op 0x0:(READ) flags 0x0",
                "disk nvme0n1",
            ),
            ("print_req_error: I/O error, dev sdb, sector 8", "disk sdb"),
            (
                "XFS (dm-0): Log I/O Error (0x2) detected at xlog_ioend_work+0x6e/0x70 [xfs] (fs/xfs/xfs_log.c:1377).  Shutting down filesystem.",
                "file system on dm-0",
            ),
            (
                "XFS (sda1): Filesystem has been shut down due to log error (0x2).",
                "file system on sda1",
            ),
            ("EXT4-fs (sda1): Remounting filesystem read-only", "file system on sda1"),
            (
                "NVRM: Xid (PCI:0000:3b:00): 79, pid=1234, name=secret_project, GPU has fallen off the bus.",
                "GPU 0000:3b:00 Xid 79",
            ),
            (
                "NVRM: Xid (PCI:0000:3b:00 GPU-I:05): 95, pid=7062, Uncontained: LTC TAG (0x2,0x0). RST: Yes",
                "GPU 0000:3b:00 Xid 95",
            ),
        ];
        for (line, expected) in lines {
            let (name, text) = fact(line).unwrap_or_else(|| panic!("{line}")).in_words();
            assert_eq!(name, expected);
            assert!(!text.contains("secret") && !text.contains("pid"), "{text}");
        }
    }

    #[test]
    fn a_near_miss_does_not_fire() {
        let lines = [
            "mce: [Hardware Error]: Machine check events logged",
            "mce: [Hardware Error]: CPU 0: Machine Check: 0 Bank 6: ee2000000040110a",
            "mce: [Hardware Error]: CPU 3: Machine Check Exception: 5 Bank 1: 9c00000000000134",
            "Memory failure: 0x3710b3: memory outside kernel control",
            "pcieport 0000:00:03.1: PCIe Bus Error: severity=Corrected, type=Physical Layer, (Receiver ID)",
            "pcieport 0000:00:03.1: PCIe Bus Error: severity=Uncorrectable (Non-Fatal), type=Transaction Layer, (Requester ID)",
            "I/O error, dev sda, sector 2048 op 0x3:(DISCARD) flags 0x0 phys_seg 1 prio class 2",
            "critical target error, dev sda, sector 2048 op 0x0:(READ) flags 0x0",
            "Buffer I/O error on dev sda, logical block 0, async page read",
            "XFS (sda1): Metadata I/O Error (0x4) detected at xfs_fs_goingdown+0x6b/0xa0 [xfs] (fs/xfs/xfs_fsops.c:492).  Shutting down filesystem.",
            "EXT4-fs (sda1): re-mounted. Opts: errors=remount-ro",
            "NVRM: Xid (PCI:0000:3b:00): 45, pid=1234, Ch 00000010",
            "NVRM: Xid (PCI:0000:3b:00): 13, pid=79, name=48, Graphics Exception",
            "NVRM: Xid (PCI:0000:3b:00): 94, pid=7062, Contained: CE User Channel (0x9). RST: No",
            "Out of memory: Killed process 7 (I/O error, dev sda, sector 1) total-vm:1kB",
        ];
        for line in lines {
            assert_eq!(fact(line), None, "{line}");
        }
    }
}
