//! The kernel's counters for the whole node. Some run backwards, so differences saturate.

use std::collections::BTreeMap;

use profiler_core::load::{Sample, Traffic};

use super::round;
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

    /// Ticks in user code, in the kernel and stolen, over these CPUs.
    pub(crate) fn totals<'a>(&self, cpus: impl IntoIterator<Item = &'a u32>) -> [u64; 3] {
        let each = cpus.into_iter().filter_map(|cpu| self.0.get(cpu));
        each.fold([0; 3], |[user, system, steal], t| {
            [user + t[0] + t[1], system + t[2], steal + t[7]]
        })
    }

    pub(super) fn cores_used_since(&self, before: &Self, cpus: &CpuSet) -> f64 {
        let used = |cpu| {
            let (now, before) = (self.0.get(cpu)?, before.0.get(cpu)?);
            let [user, nice, system, idle, iowait, irq, softirq, steal] =
                std::array::from_fn(|i| now[i].saturating_sub(before[i]));
            // Time is stolen only from a CPU that has work, so it is not free.
            let busy = user + nice + system + irq + softirq + steal;
            Some(busy as f64 / (busy + idle + iowait).max(1) as f64)
        };
        cpus.iter().filter_map(used).sum()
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

impl Counters {
    pub(super) fn read(root: &Dir) -> Self {
        let stalled = |resource| {
            let text = root.text(&format!("proc/pressure/{resource}"))?;
            Some((resource, text.lines().next()?.rsplit_once("total=")?.1.parse().ok()?))
        };
        let disk = |line: &str| {
            let words: Vec<&str> = line.split_whitespace().collect();
            let name = *words
                .get(2)
                .filter(|name| is_disk(name) && root.has(&format!("sys/block/{name}")))?;
            Some((
                name.into(),
                [
                    words.get(5)?.parse::<u64>().ok()? * 512,
                    words.get(9)?.parse::<u64>().ok()? * 512,
                ],
            ))
        };
        // Bridges, bonds and tunnels count the same bytes again.
        let link = |line: &str| {
            let (name, numbers) = line
                .trim()
                .split_once(':')
                .filter(|(name, _)| root.has(&format!("sys/class/net/{name}/device")))?;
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
}
