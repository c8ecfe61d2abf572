//! The bounds of a profile.

use std::collections::BTreeSet;
use std::ops::RangeInclusive;

use chrono::Datelike;

use super::{Profile, Score};
use crate::Time;
use crate::bounds::{self, Checked, Invalid, short};
use crate::metric::{MAX_SITE_METRICS, Metric};

/// Wide enough for any unit, and narrow enough that no sum or product of scores overflows.
pub const SCORE_RANGE: RangeInclusive<f64> = 1e-18..=1e21;

const CPU_RANGE: RangeInclusive<f64> = 0.001..=1e6;
const MAX_SPREAD: f64 = 1e3;
const MAX_SUITE_BYTES: usize = 64;
const MAX_HARDWARE_BYTES: usize = 512;
const MAX_WARNINGS: usize = 16;
const MAX_DEVICES: usize = 256;

#[derive(Debug, PartialEq, thiserror::Error)]
pub enum InvalidProfile {
    #[error("it has no score, and no benchmark that failed")]
    NoScores,
    #[error("{} is {}, but a score must be a positive number, from 1e-18 to 1e21", .0, short(*.1))]
    Score(Metric, f64),
    #[error("the spread of {} is {}, but it must be from 0 to {MAX_SPREAD}", .0, short(*.1))]
    Spread(Metric, f64),
    #[error("suite must be 1 to {MAX_SUITE_BYTES} bytes of printable text")]
    Suite,
    #[error("hardware must be at most {MAX_HARDWARE_BYTES} bytes of text, with no NUL")]
    Hardware,
    #[error("cpus is {}, but must be from 0.001 to a million", short(*.0))]
    Cpus(f64),
    #[error("the time {0} is not between 1970 and 9999")]
    Time(Time),
    #[error(transparent)]
    Bound(#[from] Invalid),
}

impl Profile {
    pub fn validate(&self) -> Result<(), InvalidProfile> {
        if self.scores.is_empty() && self.failed.is_empty() {
            return Err(InvalidProfile::NoScores);
        }
        for (&metric, score) in &self.scores {
            let mut values = score.devices.iter().map(|device| device.value).chain([score.value]);
            if let Some(value) = values.find(|value| !SCORE_RANGE.contains(value)) {
                return Err(InvalidProfile::Score(metric, value));
            }
            if let Some(spread) = score.spread.filter(|s| !(0.0..=MAX_SPREAD).contains(s)) {
                return Err(InvalidProfile::Spread(metric, spread));
            }
            score.check_details()?;
        }
        if !(1..=MAX_SUITE_BYTES).contains(&self.suite.len())
            || self.suite.contains(char::is_control)
        {
            return Err(InvalidProfile::Suite);
        }
        if self.hardware.as_ref().is_some_and(|t| t.len() > MAX_HARDWARE_BYTES || t.contains('\0'))
        {
            return Err(InvalidProfile::Hardware);
        }
        if let Some(cpus) = self.cpus.filter(|cpus| !CPU_RANGE.contains(cpus)) {
            return Err(InvalidProfile::Cpus(cpus));
        }
        if let Some(time) = self.taken_at.filter(|time| !(1970..=9999).contains(&time.year())) {
            return Err(InvalidProfile::Time(time));
        }
        Ok(self.check_details()?)
    }

    fn check_details(&self) -> Checked {
        let mentioned = self.scores.keys().chain(self.skipped.keys()).chain(self.failed.keys());
        let others: BTreeSet<&Metric> = mentioned
            .chain(self.versions.keys())
            .chain(self.causes.keys())
            .filter(|metric| !metric.is_built_in())
            .collect();
        // As many as may be declared, and as many again that are not.
        bounds::length(
            "the list of metrics that are not built in",
            others.len(),
            2 * MAX_SITE_METRICS,
        )?;
        bounds::messages("skipped", self.skipped.values())?;
        bounds::messages("failed", self.failed.values())?;
        self.inventory.iter().try_for_each(|inventory| inventory.validate())
    }
}

impl Score {
    fn check_details(&self) -> Checked {
        bounds::names("unit or method", self.method.iter().chain([&self.unit]))?;
        bounds::length("warnings", self.warnings.len(), MAX_WARNINGS)?;
        let texts = self.warnings.iter().flat_map(|warning| [&warning.message, &warning.remedy]);
        bounds::messages("warnings", texts)?;
        bounds::length("devices", self.devices.len(), MAX_DEVICES)?;
        self.devices.iter().try_for_each(|device| {
            bounds::names("devices", device.model.iter().chain([&device.id]))?;
            let reasons = device.under_load.as_ref().map(|state| &state.throttle_reasons[..]);
            bounds::name_list("throttle_reasons", reasons.unwrap_or_default(), MAX_WARNINGS)
        })
    }
}
