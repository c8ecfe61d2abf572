//! The hottest reading of each kind of hwmon chip.

use std::collections::BTreeMap;

use super::power::chips;
use crate::root::Dir;

/// A sensor that is not connected reads far outside this.
const PLAUSIBLE_CELSIUS: std::ops::Range<f64> = 0.1..126.0;

/// Each sensor's chip, folder and file.
pub(super) struct Thermometers(Vec<(String, Dir, String)>);

impl Thermometers {
    pub(super) fn find(root: &Dir) -> Self {
        // Asking a hard disk for its temperature can keep it from spinning down.
        let sensors = chips(root).into_iter().filter(|(chip, _)| chip != "drivetemp").flat_map(
            |(chip, folder)| {
                let files = folder
                    .names()
                    .unwrap_or_default()
                    .into_iter()
                    .filter(|file| file.starts_with("temp") && file.ends_with("_input"));
                files.map(move |file| (chip.clone(), folder.clone(), file))
            },
        );
        Self(sensors.collect())
    }

    pub(super) fn read(&self, nvidia: Option<f64>) -> BTreeMap<String, f64> {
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
}
