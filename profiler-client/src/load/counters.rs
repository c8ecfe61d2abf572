//! The kernel's counters for the whole node. Some run backwards, so differences saturate.

use std::collections::BTreeMap;

use profiler_core::load::{Sample, Traffic};

use super::round;
use crate::inventory::network::is_physical_link;
use crate::inventory::storage::is_disk;
use crate::root::{CpuSet, Dir};

/// Each CPU's ticks: user, nice, system, idle, iowait, irq, softirq and steal.
#[derive(Default)]
pub(crate) struct CpuTimes(BTreeMap<u32, [u64; 8]>);

impl CpuTimes {
    pub(crate) fn read(root: &Dir) -> Self {
        let line = |line: &str| {
            let mut words = line.split_whitespace();
            let cpu = words.next()?.strip_prefix("cpu")?.parse().ok()?;
            Some((
                cpu,
                std::array::from_fn(|_| {
                    words.next().and_then(|word| word.parse().ok()).unwrap_or(0)
                }),
            ))
        };
        Self(root.text("proc/stat").unwrap_or_default().lines().filter_map(line).collect())
    }

    pub(super) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The numbers under which `proc/stat` lists these CPUs. In an LXC container it lists only the
    /// container's, and numbers them from zero whatever the host calls them.
    fn numbers_of<'a>(&self, cpus: impl IntoIterator<Item = &'a u32>) -> Vec<u32> {
        let cpus: Vec<u32> = cpus.into_iter().copied().collect();
        if self.0.len() <= cpus.len() { self.0.keys().copied().collect() } else { cpus }
    }

    /// Ticks in user code, in the kernel and stolen, over these CPUs.
    pub(crate) fn totals<'a>(&self, cpus: impl IntoIterator<Item = &'a u32>) -> [u64; 3] {
        let each = self.numbers_of(cpus).into_iter().filter_map(|cpu| self.0.get(&cpu));
        each.fold([0; 3], |[user, system, steal], t| {
            [user + t[0] + t[1], system + t[2], steal + t[7]]
        })
    }

    pub(super) fn cores_used_since(&self, before: &Self, cpus: &CpuSet) -> f64 {
        let used = |cpu: u32| {
            let (now, before) = (self.0.get(&cpu)?, before.0.get(&cpu)?);
            let [user, nice, system, idle, iowait, irq, softirq, steal] =
                std::array::from_fn(|i| now[i].saturating_sub(before[i]));
            // Time is stolen only from a CPU that has work, so it is not free.
            let busy = user + nice + system + irq + softirq + steal;
            Some(busy as f64 / (busy + idle + iowait).max(1) as f64)
        };
        // The sum of no numbers would be minus zero.
        self.numbers_of(cpus).into_iter().filter_map(used).fold(0.0, |sum, used| sum + used)
    }
}

/// Bytes read and written, by device.
type Devices = BTreeMap<String, [u64; 2]>;

#[derive(Default)]
pub(super) struct Counters {
    pub(super) cpus: CpuTimes,
    stalled_us: BTreeMap<&'static str, u64>,
    disks: Devices,
    links: Devices,
}

/// Whether a disk such as `nvme0n1` has paths such as `nvme0c0n1`. Every kernel counts the bytes of
/// those, and only newer ones count them for the disk too.
fn has_paths(name: &str, disks: &[String]) -> bool {
    let Some((subsystem, namespace)) = name.strip_prefix("nvme").and_then(|n| n.split_once('n'))
    else {
        return false;
    };
    let (start, end) = (format!("nvme{subsystem}c"), format!("n{namespace}"));
    disks.iter().any(|other| other.starts_with(&start) && other.ends_with(&end))
}

impl Counters {
    pub(super) fn read(root: &Dir) -> Self {
        let stalled = |resource| {
            let text = root.text(&format!("proc/pressure/{resource}"))?;
            Some((resource, text.lines().next()?.rsplit_once("total=")?.1.parse().ok()?))
        };
        let block_devices = root.at("sys/block").names().unwrap_or_default();
        let disk = |line: &str| {
            let words: Vec<&str> = line.split_whitespace().collect();
            let name = *words
                .get(2)
                .filter(|name| is_disk(root, name) && !has_paths(name, &block_devices))?;
            Some((
                name.into(),
                [
                    words.get(5)?.parse::<u64>().ok()? * 512,
                    words.get(9)?.parse::<u64>().ok()? * 512,
                ],
            ))
        };
        let link = |line: &str| {
            let (name, numbers) =
                line.trim().split_once(':').filter(|(name, _)| is_physical_link(root, name))?;
            let mut numbers = numbers.split_whitespace();
            Some((name.into(), [numbers.next()?.parse().ok()?, numbers.nth(7)?.parse().ok()?]))
        };
        Self {
            cpus: CpuTimes::read(root),
            stalled_us: ["cpu", "memory", "io"].into_iter().filter_map(stalled).collect(),
            disks: root
                .text("proc/diskstats")
                .unwrap_or_default()
                .lines()
                .filter_map(disk)
                .collect(),
            links: root.text("proc/net/dev").unwrap_or_default().lines().filter_map(link).collect(),
        }
    }

    /// A sample with only its pressure and traffic filled in.
    pub(super) fn rates_since(&self, before: &Self, seconds: f64) -> Sample {
        let traffic = |now: &Devices, before: &Devices| {
            let grown = |way: usize| {
                now.iter()
                    .filter_map(|(name, bytes)| {
                        Some(bytes[way].saturating_sub(before.get(name)?[way]))
                    })
                    .sum::<u64>()
            };
            (!now.is_empty()).then(|| Traffic {
                read: (grown(0) as f64 / seconds) as u64,
                written: (grown(1) as f64 / seconds) as u64,
            })
        };
        let pressure = self.stalled_us.iter().filter_map(|(resource, now)| {
            let stalled = now.saturating_sub(*before.stalled_us.get(resource)?) as f64 / 1e6;
            Some((resource.to_string(), round((stalled / seconds).min(1.0))))
        });
        Sample {
            pressure: pressure.collect(),
            disk: traffic(&self.disks, &before.disks),
            network: traffic(&self.links, &before.links),
            ..Sample::default()
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::root::fixture;

    fn counters(stat: &str, sectors: u64) -> Counters {
        let disks = format!("8 0 sda 0 0 {sectors} 0 0 0 0 0\n8 1 sda1 0 0 {sectors} 0 0 0 0 0");
        Counters::read(
            &fixture(&[
                ("proc/stat", stat),
                ("proc/diskstats", &disks),
                ("sys/block/sda/size", "1"),
            ])
            .1,
        )
    }

    #[test]
    fn iowait_may_run_backwards_and_a_partition_is_not_counted_twice() {
        let before = counters("cpu 0\ncpu0 0 0 0 0 50\ncpu1 0 0 0 0 0", 0);
        let after = counters("cpu 0\ncpu0 25 0 0 75 40\ncpu1 100 0 0 0 0", 4);
        assert_eq!(after.cpus.cores_used_since(&before.cpus, &[0, 1].into()), 1.25);
        assert_eq!(after.cpus.cores_used_since(&before.cpus, &[0].into()), 0.25);
        let sample = after.rates_since(&before, 2.0);
        assert_eq!((sample.disk, sample.network), (Some(Traffic { read: 1024, written: 0 }), None));
    }

    #[test]
    fn a_container_that_renumbers_its_cpus_is_not_idle() {
        let (before, after) = (counters("cpu0 0 0 0 0", 0), counters("cpu0 100 0 0 0", 0));
        assert_eq!(after.cpus.cores_used_since(&before.cpus, &[5].into()), 1.0);
        assert_eq!(after.cpus.totals(&[5]), [100, 0, 0]);
    }

    #[test]
    fn bytes_that_pass_through_two_devices_count_for_one() {
        let disks = ["sda", "bcache0", "nvme0n1", "nvme0c0n1", "nvme1n1"];
        let links = ["eth0", "vf0", "eth1", "bond0", "representor"];
        let (_kept, root) = fixture(&[
            ("proc/diskstats", &disks.map(|name| format!("8 0 {name} 0 0 1 0 0 0 1\n")).concat()),
            ("sys/block/sda/size", "1"),
            ("sys/block/bcache0/slaves/sda", ""),
            ("sys/block/nvme0n1/size", "1"),
            ("sys/block/nvme0c0n1/hidden", "1"),
            ("sys/block/nvme1n1/size", "1"),
            ("proc/net/dev", &links.map(|name| format!("{name}: 1 0 0 0 0 0 0 0 1\n")).concat()),
            ("sys/class/net/eth0/device", ""),
            ("sys/class/net/vf0/device", ""),
            ("sys/class/net/vf0/master/device", ""),
            ("sys/class/net/eth1/device", ""),
            ("sys/class/net/eth1/master/bonding", ""),
            ("sys/class/net/representor/device", ""),
            ("sys/class/net/representor/phys_port_name", "pf0vf1"),
        ]);
        let counters = Counters::read(&root);
        assert_eq!(Vec::from_iter(counters.disks.keys()), ["nvme0c0n1", "nvme1n1", "sda"]);
        assert_eq!(Vec::from_iter(counters.links.keys()), ["eth0", "eth1"]);
    }
}
