//! Tells when a CPU or a GPU has been throttled for heat for minutes. A moment of that is ordinary under turbo.

use std::collections::BTreeMap;

use crate::root::Dir;

const LASTS_FOR_S: f64 = 180.0;

/// A second without throttling cancels this many seconds with it.
const COOLING_FACTOR: f64 = 3.0;

#[derive(Clone, Copy, Default)]
pub(crate) struct Spell {
    seconds: f64,
}

impl Spell {
    fn add(&mut self, is_throttled: bool, seconds: f64) {
        // One long sample says nothing of how long the throttling in it took.
        let change =
            if is_throttled { seconds.min(LASTS_FOR_S / 3.0) } else { -COOLING_FACTOR * seconds };
        self.seconds = (self.seconds + change).clamp(0.0, 2.0 * LASTS_FOR_S);
    }

    pub(crate) fn has_lasted(self) -> bool {
        self.seconds >= LASTS_FOR_S
    }
}

#[derive(Default)]
pub(crate) struct Overheating {
    /// The counters of one CPU in each package. Only Intel's CPUs have them.
    packages: Vec<Dir>,
    events: Option<u64>,
    pub(crate) cpu: Spell,
    pub(crate) gpu: Spell,
}

impl Overheating {
    pub(crate) fn find_counters(&mut self, root: &Dir) {
        let cpus = root.at("sys/devices/system/cpu");
        let counters = cpus.numbered("cpu").into_iter().filter_map(|number| {
            let cpu = cpus.at(&format!("cpu{number}"));
            let package =
                cpu.has("thermal_throttle").then(|| cpu.text("topology/physical_package_id"))?;
            Some((package, cpu.at("thermal_throttle")))
        });
        self.packages = BTreeMap::from_iter(counters).into_values().collect();
    }

    /// Whether a CPU has been throttled since the last call.
    pub(crate) fn has_new_events(&mut self) -> bool {
        let files = ["package_throttle_count", "core_throttle_count"];
        let counts =
            self.packages.iter().flat_map(|folder| files.map(|file| folder.number::<u64>(file)));
        let events = counts.flatten().reduce(u64::saturating_add);
        let before = std::mem::replace(&mut self.events, events);
        before.is_some() && events > before
    }

    pub(super) fn read(&mut self, is_gpu_throttled: bool, seconds: f64) {
        let is_cpu_throttled = self.has_new_events();
        self.cpu.add(is_cpu_throttled, seconds);
        self.gpu.add(is_gpu_throttled, seconds);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::root::fixture;

    const COUNTER: &str = "sys/devices/system/cpu/cpu1/thermal_throttle/package_throttle_count";

    /// After which of 200 samples of 5 s the second package's throttling has lasted, if it grows in some of them.
    fn lasts_after(grows: fn(u64) -> bool) -> Option<u64> {
        let (folder, root) = fixture(&[
            ("sys/devices/system/cpu/cpu0/topology/physical_package_id", "0"),
            ("sys/devices/system/cpu/cpu0/thermal_throttle/package_throttle_count", "90000"),
            ("sys/devices/system/cpu/cpu1/topology/physical_package_id", "1"),
            (COUNTER, "0"),
        ]);
        let (mut overheating, mut count) = (Overheating::default(), 0);
        overheating.find_counters(&root);
        (0..200).find(|&sample| {
            count += u64::from(grows(sample));
            std::fs::write(folder.path().join(COUNTER), count.to_string()).unwrap();
            overheating.read(false, 5.0);
            assert!(!overheating.gpu.has_lasted());
            overheating.cpu.has_lasted()
        })
    }

    #[test]
    fn only_throttling_that_goes_on_for_minutes_counts() {
        assert_eq!(lasts_after(|_| true), Some(36));
        assert!(lasts_after(|sample| sample % 10 > 0).is_some());
        assert_eq!([lasts_after(|_| false), lasts_after(|sample| sample % 60 < 24)], [None; 2]);
    }
}
