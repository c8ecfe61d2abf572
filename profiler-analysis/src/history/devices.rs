//! Compares the devices of one node with each other.

use profiler_core::Time;
use profiler_core::profile::{DeviceScore, Score};
use serde::{Deserialize, Serialize};

use crate::stats::upper_median;

/// A device lags from this many units of noise, and from this share of the speed.
const LAG_NOISES: f64 = 3.0;
const SMALLEST_LAG: f64 = 0.1;

/// A device that has been well behind the others of its model in the latest runs.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct LaggingDevice {
    pub(crate) id: String,
    pub(crate) value: f64,
    /// The median of the others, and their number.
    pub(crate) expected: f64,
    pub(crate) others: usize,
    pub(crate) since: Time,
    pub(crate) runs: usize,
}

impl LaggingDevice {
    /// The device that lags most in this run, which continues the `earlier` one if it is the same.
    /// Higher is better for every metric that has devices.
    pub(super) fn find(
        score: &Score,
        time: Time,
        noise: f64,
        earlier: Option<&Self>,
    ) -> Option<Self> {
        let limit = (LAG_NOISES * noise).max(-(-SMALLEST_LAG).ln_1p());
        let compare = |device: &DeviceScore| {
            let alike = score.devices.iter().filter(|other| other.model == device.model);
            let others: Vec<f64> =
                alike.filter(|other| other.id != device.id).map(|other| other.value).collect();
            let earlier = earlier.filter(|earlier| earlier.id == device.id);
            Some(Self {
                id: device.id.clone(),
                value: device.value,
                others: others.len(),
                expected: upper_median(others)?,
                since: earlier.map_or(time, |earlier| earlier.since),
                runs: earlier.map_or(1, |earlier| earlier.runs + 1),
            })
        };
        let lag = |device: &Self| (device.expected / device.value).ln();
        let lagging = score.devices.iter().filter_map(compare).filter(|device| lag(device) > limit);
        lagging.max_by(|a, b| a.runs.cmp(&b.runs).then(lag(a).total_cmp(&lag(b))))
    }
}
