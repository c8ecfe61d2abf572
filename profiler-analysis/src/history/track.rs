//! One node's runs of one suite, on the hardware that it now has.

use std::collections::BTreeMap;

use profiler_core::Time;
use profiler_core::metric::{Metric, Part};
use profiler_core::profile::Profile;

use super::hardware::{Difference, Hardware, Loss};
use super::series::{RECOVERY_RUNS, Series};
use crate::Settings;

#[derive(Clone, Debug, Default)]
pub(crate) struct Track {
    pub(crate) profiled_at: Time,
    pub(crate) normal_since: Time,
    /// Why the present normal began.
    pub(crate) normal_because: &'static str,
    pub(crate) shortage: Option<Shortage>,
    hardware: Option<Hardware>,
    /// By metric, and by whether they are the disk scores of thorough runs, which stand apart.
    series: BTreeMap<(Metric, bool), Series>,
}

/// Hardware that the latest runs have lacked.
#[derive(Clone, Debug)]
pub(crate) struct Shortage {
    pub(crate) loss: Loss,
    pub(crate) runs: usize,
    pub(crate) confirmed: bool,
    remaining: Hardware,
    whole_since: usize,
}

impl Track {
    pub(crate) fn push(&mut self, profile: &Profile, time: Time, settings: &Settings) {
        let first = self.series.is_empty();
        let changed =
            Hardware::of(profile).map_or(&[][..], |hardware| self.observe(hardware, settings));
        self.series.retain(|(metric, _), _| !changed.contains(&metric.spec().part));
        for (&metric, score) in &profile.scores {
            let key = (metric, profile.thorough && metric.spec().part == Part::Disk);
            let speed = metric.speed(score.value);
            let Some(series) = self.series.get_mut(&key) else {
                self.series.insert(key, Series::new(speed, score, settings.noise(metric)));
                self.begin_normal(time, "it has a score that it lacked before");
                continue;
            };
            let was_spoilt = series.is_spoilt() && !score.is_spoilt();
            if series.push(speed, score, settings.confirm_runs) {
                let gained = "it kept to a new speed for several runs in a row";
                self.begin_normal(
                    time,
                    if was_spoilt { "a clean run replaced a spoilt one" } else { gained },
                );
            }
        }
        if first || !changed.is_empty() {
            self.begin_normal(
                time,
                if first { "it was first profiled" } else { "its hardware changed" },
            );
        }
        self.profiled_at = time;
    }

    pub(crate) fn accept(&mut self, time: Time) {
        if let Some(shortage) = self.shortage.take() {
            self.hardware = Some(shortage.remaining);
            self.series.values_mut().for_each(Series::restart);
        }
        self.series.values_mut().for_each(Series::accept);
        self.begin_normal(time, "an admin accepted its new normal");
    }

    pub(crate) fn series(&self, thorough_disks: bool) -> impl Iterator<Item = (Metric, &Series)> {
        let counts = move |metric: Metric, thorough| {
            metric.spec().part != Part::Disk || thorough == thorough_disks
        };
        self.series.iter().filter_map(move |(&(metric, thorough), series)| {
            counts(metric, thorough).then_some((metric, series))
        })
    }

    pub(crate) fn has_disk_scores(&self, thorough: bool) -> bool {
        self.series(thorough).any(|(metric, _)| metric.spec().part == Part::Disk)
    }

    pub(crate) fn twin_text(&self) -> Option<String> {
        self.hardware.as_ref().map(Hardware::twin_text)
    }

    /// Notes the hardware of a run, and says which parts' scores start afresh.
    fn observe(&mut self, now: Hardware, settings: &Settings) -> &'static [Part] {
        match self.hardware.as_ref().map_or(Difference::None, |before| before.difference(&now)) {
            Difference::Changed => {
                (self.hardware, self.shortage) = (Some(now), None);
                return &[Part::Cpu, Part::Memory, Part::Disk];
            }
            Difference::OtherDisk => {
                self.hardware = Some(now);
                return &[Part::Disk];
            }
            Difference::Lost(loss) => {
                let runs = self.shortage.as_ref().map_or(0, |shortage| shortage.runs) + 1;
                let confirmed = runs >= settings.confirm_runs;
                self.shortage =
                    Some(Shortage { loss, runs, confirmed, remaining: now, whole_since: 0 });
            }
            Difference::None => {
                // An inventory says more than a description, so a description never replaces one.
                if self.hardware.is_none() || matches!(now, Hardware::Inventoried(_)) {
                    self.hardware = Some(now);
                }
                self.shortage.take_if(|shortage| {
                    shortage.whole_since += 1;
                    !shortage.confirmed || shortage.whole_since >= RECOVERY_RUNS
                });
            }
        }
        &[]
    }

    pub(crate) fn is_inventoried(&self) -> bool {
        matches!(self.hardware, Some(Hardware::Inventoried(_)))
    }

    fn begin_normal(&mut self, time: Time, because: &'static str) {
        (self.normal_since, self.normal_because) = (time, because);
    }
}
