//! The hottest reading of each kind of hwmon chip.

use std::collections::BTreeMap;

use super::power::chips;
use crate::root::Dir;

/// A sensor that is not connected reads far outside this.
const PLAUSIBLE_CELSIUS: std::ops::Range<f64> = 0.1..126.0;

/// The name prefixes of chips that are not read. Asking a hard disk for its temperature can keep
/// it from spinning down. The others are Super I/O chips, whose unconnected pins read as 89 to 127.
const UNREAD_CHIPS: [&str; 8] = ["drivetemp", "nct6", "w83", "it8", "f71", "f8", "sch5", "dme1737"];

/// Each sensor's chip, folder and file.
pub(crate) struct Thermometers(Vec<(String, Dir, String)>);

/// The files of a chip's sensors that give a real temperature.
fn inputs(folder: &Dir) -> Vec<String> {
    let names = folder.names().unwrap_or_default();
    let sensors = names.iter().filter_map(|file| file.strip_suffix("_input"));
    let mut sensors: Vec<&str> = sensors.filter(|sensor| sensor.starts_with("temp")).collect();
    let has_label = |sensor: &str, label: &str| {
        folder.text(&format!("{sensor}_label")).is_some_and(|own| own == label)
    };
    // Where AMD gives both, Tctl is Tdie plus an offset that is meant for the fans.
    let has_tdie = sensors.iter().any(|sensor| has_label(sensor, "Tdie"));
    sensors.retain(|sensor| {
        !(has_tdie && has_label(sensor, "Tctl"))
            && folder.number(&format!("{sensor}_fault")) != Some(1)
    });
    sensors.into_iter().map(|sensor| format!("{sensor}_input")).collect()
}

impl Thermometers {
    pub(crate) fn find(root: &Dir) -> Self {
        let mut chips = chips(root);
        chips.retain(|(chip, _)| !UNREAD_CHIPS.iter().any(|start| chip.starts_with(start)));
        let sensors = chips.into_iter().flat_map(|(chip, folder)| {
            inputs(&folder).into_iter().map(move |file| (chip.clone(), folder.clone(), file))
        });
        Self(sensors.collect())
    }

    pub(crate) fn read(&self, nvidia: Option<f64>) -> BTreeMap<String, f64> {
        let readings = self.0.iter().filter_map(|(chip, folder, file)| {
            Some((chip.as_str(), folder.number::<f64>(file)? / 1e3))
        });
        let mut hottest = BTreeMap::<String, f64>::new();
        for (chip, celsius) in readings
            .chain(nvidia.map(|celsius| ("nvidia", celsius)))
            .filter(|(_, celsius)| PLAUSIBLE_CELSIUS.contains(celsius))
        {
            hottest
                .entry(chip.into())
                .and_modify(|most| *most = most.max(celsius))
                .or_insert(celsius);
        }
        hottest
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::root::fixture;

    #[test]
    fn each_kind_of_chip_gives_its_hottest_plausible_sensor() {
        let (_kept, root) = fixture(&[
            ("sys/class/hwmon/hwmon0/name", "coretemp"),
            ("sys/class/hwmon/hwmon0/temp1_input", "51500"),
            ("sys/class/hwmon/hwmon0/temp1_max", "100000"),
            ("sys/class/hwmon/hwmon3/name", "coretemp"),
            ("sys/class/hwmon/hwmon3/temp1_input", "48000"),
            ("sys/class/hwmon/hwmon3/temp2_input", "127000"),
        ]);
        assert_eq!(Thermometers::find(&root).read(None), [("coretemp".into(), 51.5)].into());
    }

    #[test]
    fn an_unconnected_pin_a_faulty_diode_and_an_offset_for_fans_are_no_temperatures() {
        let (_kept, root) = fixture(&[
            ("sys/class/hwmon/hwmon0/name", "k10temp"),
            ("sys/class/hwmon/hwmon0/temp1_label", "Tctl"),
            ("sys/class/hwmon/hwmon0/temp1_input", "79000"),
            ("sys/class/hwmon/hwmon0/temp2_label", "Tdie"),
            ("sys/class/hwmon/hwmon0/temp2_input", "52000"),
            ("sys/class/hwmon/hwmon1/name", "nct6793"),
            ("sys/class/hwmon/hwmon1/temp1_input", "111000"),
            ("sys/class/hwmon/hwmon2/name", "lm90"),
            ("sys/class/hwmon/hwmon2/temp2_input", "120000"),
            ("sys/class/hwmon/hwmon2/temp2_fault", "1"),
        ]);
        assert_eq!(Thermometers::find(&root).read(None), [("k10temp".into(), 52.0)].into());
    }
}
