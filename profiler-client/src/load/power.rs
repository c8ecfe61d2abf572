//! A node's power: from a meter where there is one, and otherwise estimated from its load.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Context, Result, ensure};
use profiler_core::hosts;
use profiler_core::inventory::Inventory;
use profiler_core::load::Power;
use profiler_core::name::NodeName;
use serde::Deserialize;

use crate::root::Dir;

/// The default estimate for each logical CPU, including its share of the rest of the machine. A node with 64
/// draws 128 W idle and 384 W at peak.
const IDLE_WATTS_A_CPU: f64 = 2.0;
const PEAK_WATTS_A_CPU: f64 = 6.0;

/// The longest gap between two readings. Over a longer time a counter may have wrapped twice, and tells nothing.
const LONGEST_GAP_S: f64 = 120.0;

/// More than any zone draws. A counter that was reset looks like a wrap, and gives such a figure.
const MOST_ZONE_WATTS: f64 = 3000.0;

/// An entry of the `[power]` table.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
pub(crate) struct Watts {
    idle_watts: f64,
    peak_watts: f64,
}

impl Watts {
    /// The entry whose host range holds `node`, or else the one named `default`.
    pub(crate) fn configured(
        table: &BTreeMap<String, Self>,
        node: &NodeName,
    ) -> Result<Option<Self>> {
        let mut found = table.get("default").copied();
        for (range, watts) in table {
            ensure!(
                (0.0..=watts.peak_watts).contains(&watts.idle_watts) && watts.peak_watts <= 1e6,
                "[power] {range}: idle_watts must be from 0 to peak_watts"
            );
            if hosts::contains(range, node.as_str()).context("[power]")? {
                found = Some(*watts);
            }
        }
        Ok(found)
    }
}

/// A RAPL counter of microjoules.
struct Zone {
    folder: Dir,
    is_memory: bool,
    last: Option<u64>,
}

pub(super) struct Meter {
    /// The platform's own meters.
    platform: Vec<Dir>,
    platform_scope: Scope,
    zones: Vec<Zone>,
    amd_gpus: Vec<Dir>,
    is_amd: bool,
    estimate: Watts,
}

/// What a platform's meter covers, from the most to the least. Grace has several, one within another.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Scope {
    Node,
    /// A Grace CPU with its memory and its GPUs.
    Module,
    Socket,
    PartOfSocket,
}

impl Scope {
    fn of(meter: &Dir) -> Self {
        let label = meter.text("power1_oem_info").or_else(|| meter.text("device/power1_oem_info"));
        match label.unwrap_or_default().split_once(" Power Socket ") {
            None => Self::Node,
            Some(("Module", _)) => Self::Module,
            Some(("Grace", _)) => Self::Socket,
            Some(_) => Self::PartOfSocket,
        }
    }
}

/// The hwmon folders, with the names of their chips.
pub(super) fn chips(root: &Dir) -> Vec<(String, Dir)> {
    let all = root.at("sys/class/hwmon");
    let chip = |name: String| {
        // Older drivers keep their files one level down.
        [all.at(&name), all.at(&name).at("device")]
            .into_iter()
            .find_map(|folder| Some((folder.text("name")?, folder)))
    };
    all.names().unwrap_or_default().into_iter().filter_map(chip).collect()
}

/// Zones that do not overlap: packages and memory. `psys` holds the packages, `mmio` repeats one, and
/// cores lie within theirs.
fn zones(root: &Dir, is_amd: bool) -> Vec<Zone> {
    let (all, mut seen) = (root.at("sys/class/powercap"), BTreeSet::new());
    let zone = |entry: String| {
        let folder = entry.starts_with("intel-rapl:").then(|| all.at(&entry))?;
        let name = folder.text("name")?;
        // AMD's dies all show their package's one counter.
        let is_new = !is_amd || seen.insert(name.split("-die-").next().map(String::from));
        let is_memory = name == "dram";
        (is_memory || (name.starts_with("package-") && is_new)).then(|| Zone {
            last: folder.number("energy_uj"),
            folder,
            is_memory,
        })
    };
    all.names().unwrap_or_default().into_iter().filter_map(zone).collect()
}

impl Zone {
    fn watts(&mut self, seconds: f64) -> Option<f64> {
        let before = std::mem::replace(&mut self.last, self.folder.number("energy_uj"))?;
        let wrapped = || {
            self.folder
                .number::<u64>("max_energy_range_uj")?
                .checked_sub(before)?
                .checked_add(self.last?)
        };
        let watts = self.last?.checked_sub(before).or_else(wrapped)? as f64 / 1e6 / seconds;
        (seconds <= LONGEST_GAP_S && watts <= MOST_ZONE_WATTS).then_some(watts)
    }
}

/// The sum of the watts. It is unknown if any part is unknown, and also if it is zero, since nothing runs on no power.
fn total(parts: impl Iterator<Item = Option<f64>>) -> Option<f64> {
    parts
        .collect::<Vec<_>>()
        .into_iter()
        .sum::<Option<f64>>()
        .filter(|&watts| watts > 0.0 && watts < 1e6)
}

fn hwmon_watts(folder: &Dir) -> Option<f64> {
    let mut places = [folder.clone(), folder.at("device")].into_iter();
    places
        .find_map(|place| {
            place.number::<f64>("power1_average").or_else(|| place.number("power1_input"))
        })
        .map(|microwatts| microwatts / 1e6)
}

impl Meter {
    pub(super) fn open(root: &Dir, inventory: &Inventory, configured: Option<Watts>) -> Self {
        let cpus = f64::from(inventory.cpu.logical);
        let mut meter = Self {
            platform: Vec::new(),
            platform_scope: Scope::Node,
            zones: Vec::new(),
            amd_gpus: Vec::new(),
            is_amd: inventory.cpu.vendor.as_deref() != Some("GenuineIntel"),
            estimate: configured.unwrap_or(Watts {
                idle_watts: IDLE_WATTS_A_CPU * cpus,
                peak_watts: PEAK_WATTS_A_CPU * cpus,
            }),
        };
        meter.find_sensors(root);
        meter
    }

    /// Looks for the meters. The next reading's energy counts from this call.
    pub(super) fn find_sensors(&mut self, root: &Dir) {
        let chips = chips(root);
        let named = |wanted: &str| -> Vec<Dir> {
            let found = chips.iter().filter(|(name, _)| name == wanted);
            found.map(|(_, folder)| folder.clone()).collect()
        };
        let meters = named("power_meter");
        let widest = meters.iter().map(Scope::of).min().unwrap_or(Scope::Node);
        self.platform = meters.into_iter().filter(|meter| Scope::of(meter) == widest).collect();
        self.platform_scope = widest;
        self.zones = zones(root, self.is_amd);
        self.amd_gpus = named("amdgpu");
    }

    /// The power over the last `seconds`, in which this share of the CPUs was in use.
    pub(super) fn read(&mut self, seconds: f64, load: f64, nvidia_watts: Option<f64>) -> Power {
        let round = |watts: f64| (watts * 10.0).round() / 10.0;
        let rapl = total(self.zones.iter_mut().map(|zone| zone.watts(seconds)));
        let platform = total(self.platform.iter().map(hwmon_watts));
        let with_gpus = match self.platform_scope {
            Scope::Node => Some("the whole node, by its meter"),
            Scope::Module => Some("CPU and GPU modules, by their meters"),
            Scope::Socket | Scope::PartOfSocket => None,
        };
        if let Some((watts, covers)) = platform.zip(with_gpus) {
            let (measured_watts, covers) = (Some(round(watts)), covers.into());
            return Power { measured_watts, estimated_watts: None, covers };
        }
        let cpus = platform.or(rapl);
        let gpus = total(
            [total(self.amd_gpus.iter().map(hwmon_watts)), nvidia_watts]
                .into_iter()
                .flatten()
                .map(Some),
        );
        let Watts { idle_watts, peak_watts } = self.estimate;
        let covers = match cpus {
            Some(_) if platform.is_some() => "CPU sockets, by their meters",
            Some(_) if self.zones.iter().any(|zone| zone.is_memory) => {
                "CPU packages and memory, by RAPL"
            }
            Some(_) => "CPU packages, by RAPL",
            None => "the node without GPUs, estimated from load",
        };
        Power {
            measured_watts: total([cpus, gpus].into_iter().flatten().map(Some)).map(round),
            estimated_watts: cpus
                .is_none()
                .then(|| round(idle_watts + (peak_watts - idle_watts) * load)),
            covers: format!(
                "{covers}{}",
                if gpus.is_some() { "; GPUs, by their meters" } else { "" }
            ),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::root::fixture;

    /// Watts over ten seconds, in which each zone's counter went from 900 J to `after`, and wraps at 1000.
    fn measure(vendor: &str, zones: &[(&str, &str, u64)], more: &[(&str, &str)]) -> Power {
        let (_kept, root) = fixture(more);
        let write = |zone: &str, file, text: &str| {
            let folder = root.path().join("sys/class/powercap").join(zone);
            std::fs::create_dir_all(&folder)
                .and_then(|()| std::fs::write(folder.join(file), text))
                .unwrap();
        };
        for (zone, name, _) in zones {
            [("name", *name), ("energy_uj", "900000000"), ("max_energy_range_uj", "1000000000")]
                .iter()
                .for_each(|(file, text)| write(zone, *file, text));
        }
        let mut inventory = Inventory::default();
        (inventory.cpu.vendor, inventory.cpu.logical) = (Some(vendor.into()), 10);
        let mut meter = Meter::open(&root, &inventory, None);
        zones
            .iter()
            .for_each(|(zone, _, after)| write(zone, "energy_uj", &format!("{after}000000")));
        meter.read(10.0, 0.5, None)
    }

    #[test]
    fn only_zones_that_do_not_overlap_are_added_and_each_wraps_at_its_range() {
        let zones = [
            ("intel-rapl:0", "package-0", 400),
            ("intel-rapl:0:0", "core", 300),
            ("intel-rapl:0:1", "dram", 950),
            ("intel-rapl:1", "psys", 800),
            ("intel-rapl-mmio:0", "package-0", 400),
        ];
        let power = measure("GenuineIntel", &zones, &[]);
        assert_eq!(
            (power.measured_watts, power.estimated_watts, power.covers.as_str()),
            (Some(55.0), None, "CPU packages and memory, by RAPL")
        );
    }

    #[test]
    fn dies_that_mirror_one_counter_count_once() {
        let dies =
            [("intel-rapl:0", "package-0-die-0", 950), ("intel-rapl:1", "package-0-die-1", 950)];
        assert_eq!(measure("AuthenticAMD", &dies, &[]).measured_watts, Some(5.0));
        assert_eq!(measure("GenuineIntel", &dies, &[]).measured_watts, Some(10.0));
    }

    #[test]
    fn the_platforms_meter_wins_and_a_meter_that_shows_nothing_is_no_meter() {
        let meter = |microwatts| {
            [
                ("sys/class/hwmon/hwmon0/name", "power_meter"),
                ("sys/class/hwmon/hwmon0/device/power1_average", microwatts),
            ]
        };
        assert_eq!(
            measure("GenuineIntel", &[("intel-rapl:0", "package-0", 950)], &meter("250000000"))
                .measured_watts,
            Some(250.0)
        );
        let dead = measure("GenuineIntel", &[("intel-rapl:0", "package-0", 900)], &meter("0"));
        assert_eq!((dead.measured_watts, dead.estimated_watts), (None, Some(40.0)));
    }

    #[test]
    fn of_meters_that_lie_within_each_other_only_the_outermost_count() {
        let meters = [("Module", 200), ("Grace", 80), ("Grace", 70), ("CPU", 75), ("SysIO", 1)];
        let watts = |meters: &[(&str, u32)]| {
            let files = meters.iter().zip(0..).flat_map(|((kind, watts), number)| {
                [
                    ("name", "power_meter".into()),
                    ("device/power1_oem_info", format!("{kind} Power Socket 0")),
                    ("device/power1_average", format!("{watts}000000")),
                ]
                .map(|(file, text)| (format!("sys/class/hwmon/hwmon{number}/{file}"), text))
            });
            let files: Vec<(String, String)> = files.collect();
            let files = files.iter().map(|(path, text)| (path.as_str(), text.as_str()));
            measure("NVIDIA", &[], &Vec::from_iter(files)).measured_watts
        };
        assert_eq!((watts(&meters), watts(&meters[1..])), (Some(200.0), Some(150.0)));
    }
}
