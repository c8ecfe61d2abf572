//! Warms up, then repeats a measurement until it is steady or its time is up.

use std::time::Duration;

use anyhow::Result;
use profiler_core::profile::Warning;

/// The period of a CPU quota and of disk throttling, so that each window sees one whole cycle.
pub(super) const WINDOW: Duration = Duration::from_millis(100);

/// A warm-up that is long enough to fill caches and queues, and to wake a core.
const SHORT_WARM_UP: Duration = Duration::from_millis(10);
/// Windows are steady when the standard error of their mean is below this fraction of it.
const STEADY_BELOW_ERROR: f64 = 0.002;

#[derive(Clone, Copy)]
pub(super) struct Budget {
    warm_up: Duration,
    fewest: usize,
    longest: Duration,
}

impl Budget {
    pub(super) fn quick(windows: usize) -> Self {
        // End half a window early, so that windows which run a little over do not change their number.
        Self {
            warm_up: SHORT_WARM_UP,
            fewest: windows.min(4),
            longest: WINDOW * windows as u32 - WINDOW / 2,
        }
    }

    /// Warms up for at least a whole window.
    pub(super) fn with_long_warm_up(self) -> Self {
        Self { warm_up: self.warm_up.max(WINDOW), ..self }
    }

    /// Works for twice `time` and measures the second half, when caches and credits have run out.
    pub(super) fn thorough(time: Duration) -> Self {
        Self { warm_up: time, fewest: usize::MAX, longest: time }
    }
}

/// The outcome of one window.
#[derive(Clone, Copy)]
pub(super) struct Sample {
    pub(super) value: f64,
    pub(super) took: Duration,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Estimate {
    pub(super) value: f64,
    /// The windows' standard deviation, as a fraction of their mean.
    pub(super) spread: f64,
}

/// What a built-in benchmark found.
pub(super) struct Measured {
    pub(super) estimate: Estimate,
    pub(super) method: Option<&'static str>,
    pub(super) warnings: Vec<Warning>,
    /// Each thread's part of the estimate, where there is a thread on each CPU.
    pub(super) by_cpu: Vec<f64>,
}

impl From<Estimate> for Measured {
    fn from(estimate: Estimate) -> Self {
        Self { estimate, method: None, warnings: Vec::new(), by_cpu: Vec::new() }
    }
}

pub(super) struct Samples(Vec<Sample>);

/// Calls `window` with its length until the budget is used, or until it returns `None` because it may do no more.
pub(super) fn collect(
    budget: Budget,
    mut window: impl FnMut(Duration) -> Result<Option<Sample>>,
) -> Result<Samples> {
    let (mut warm_up, mut counted) = (Samples(Vec::new()), Samples(Vec::new()));
    while let Some(sample) =
        window(if warm_up.0.is_empty() { budget.warm_up.min(WINDOW) } else { WINDOW })?
    {
        if warm_up.took() < budget.warm_up {
            warm_up.0.push(sample);
            continue;
        }
        counted.0.push(sample);
        let steady = counted.0.len() >= budget.fewest
            && counted.spread() / (counted.0.len() as f64).sqrt() < STEADY_BELOW_ERROR;
        if steady || counted.took() >= budget.longest {
            break;
        }
    }
    if counted.0.is_empty() {
        counted.0 = warm_up.0.split_off(warm_up.0.len() / 2);
    }
    Ok(counted)
}

impl Samples {
    /// The interquartile mean, which a brief disturbance does not move.
    pub(super) fn typical(&self) -> Estimate {
        let mut values: Vec<f64> = self.0.iter().map(|sample| sample.value).collect();
        values.sort_by(f64::total_cmp);
        let cut = (values.len() + 1) / 4;
        let middle = &values[cut..values.len() - cut];
        Estimate { value: middle.iter().sum::<f64>() / middle.len() as f64, spread: self.spread() }
    }

    /// All the work over all the time. A disk's stalls are part of its speed.
    pub(super) fn overall(&self) -> Estimate {
        let work: f64 = self.0.iter().map(|sample| sample.value * sample.took.as_secs_f64()).sum();
        Estimate { value: work / self.took().as_secs_f64(), spread: self.spread() }
    }

    pub(super) fn len(&self) -> usize {
        self.0.len()
    }

    fn took(&self) -> Duration {
        self.0.iter().map(|sample| sample.took).sum()
    }

    fn spread(&self) -> f64 {
        spread(&Vec::from_iter(self.0.iter().map(|sample| sample.value)))
    }
}

/// The standard deviation, as a fraction of the mean.
pub(super) fn spread(values: &[f64]) -> f64 {
    let count = values.len() as f64;
    let mean = values.iter().sum::<f64>() / count;
    let squares: f64 = values.iter().map(|value| (value - mean).powi(2)).sum();
    (squares / (count - 1.0).max(1.0)).sqrt() / mean
}

#[cfg(test)]
mod tests {
    use super::*;

    fn run(budget: Budget, values: &[f64]) -> Samples {
        let mut values = values.iter();
        collect(budget, |_| Ok(values.next().map(|&value| Sample { value, took: WINDOW }))).unwrap()
    }

    #[test]
    fn a_steady_measurement_stops_early_and_forgets_its_warm_up() {
        let samples = run(Budget::quick(9), &[1.0, 5.0, 5.0, 5.0, 5.0, 99.0]);
        assert_eq!(samples.typical(), Estimate { value: 5.0, spread: 0.0 });
    }

    #[test]
    fn an_unsteady_one_runs_to_its_limit_and_shows_its_spread() {
        let samples = run(Budget::quick(5), &[1.0, 10.0, 2.0, 10.0, 10.0, 10.0, 99.0]);
        assert_eq!((samples.typical().value, samples.overall().value), (10.0, 8.4));
        assert!(samples.typical().spread > 0.3);
    }

    #[test]
    fn one_that_must_stop_while_warming_up_reports_its_later_half() {
        assert_eq!(run(Budget::thorough(WINDOW * 9), &[9.0, 9.0, 1.0, 1.0]).overall().value, 1.0);
    }
}
