//! A burn-in's speeds over time, kept in a bounded number of stretches however long it runs.

use std::time::Duration;

use profiler_core::burn_in::{BurnInPoint, MOST_POINTS};

use super::watch::Seen;
use super::{Step, WINDOW};
use crate::benchmark::gpu::burn_in::Reading;
use crate::benchmark::team::quantile;

const MOST_STRETCHES: u64 = 600;

/// The number of first windows that are also kept singly, since the end is compared with the very start.
const SINGLE_WINDOWS: usize = 60;

/// One window, or the mean of several. Its lists are in the order of the CPUs, or of the GPUs.
#[derive(Clone, Default)]
pub(super) struct Stretch {
    pub(super) ends_at_s: f64,
    /// Operations a second while the thread ran.
    pub(super) clocks: Vec<f64>,
    /// The share of the time that the thread ran, or would have run but for the hypervisor.
    pub(super) shares: Vec<f64>,
    pub(super) gpus: Vec<f64>,
    /// The share of its windows in which each GPU was throttled.
    pub(super) gpus_throttled: Vec<f64>,
    pub(super) cores_beside: f64,
    pub(super) beside_one_cpu: f64,
    pub(super) celsius: Option<f64>,
    pub(super) is_hot: bool,
    pub(super) is_at_quota: bool,
}

impl Stretch {
    pub(super) fn of(ends_at_s: f64, steps: &[Step], gpus: &[Reading], seen: Seen) -> Self {
        let Seen { stolen, cores_beside, beside_one_cpu, celsius, is_hot, is_at_quota } = seen;
        Self {
            ends_at_s,
            clocks: steps.iter().map(|step| step.clock).collect(),
            shares: steps
                .iter()
                .zip(stolen)
                .map(|(step, stolen)| (step.share + stolen).min(1.0))
                .collect(),
            gpus: gpus.iter().map(|gpu| gpu.gflops).collect(),
            gpus_throttled: gpus.iter().map(|gpu| u8::from(gpu.is_throttled).into()).collect(),
            cores_beside,
            beside_one_cpu,
            celsius: gpus.iter().filter_map(|gpu| gpu.celsius).chain(celsius).reduce(f64::max),
            is_hot,
            is_at_quota,
        }
    }

    fn merged(all: &[Self]) -> Self {
        let mean = |of: &dyn Fn(&Self) -> f64| all.iter().map(of).sum::<f64>() / all.len() as f64;
        let means = |of: fn(&Self) -> &Vec<f64>| {
            (0..of(&all[0]).len()).map(|place| mean(&|it| of(it)[place])).collect()
        };
        Self {
            ends_at_s: all[all.len() - 1].ends_at_s,
            clocks: means(|it| &it.clocks),
            shares: means(|it| &it.shares),
            gpus: means(|it| &it.gpus),
            gpus_throttled: means(|it| &it.gpus_throttled),
            cores_beside: mean(&|it| it.cores_beside),
            beside_one_cpu: mean(&|it| it.beside_one_cpu),
            celsius: all.iter().filter_map(|it| it.celsius).reduce(f64::max),
            is_hot: all.iter().any(|it| it.is_hot),
            is_at_quota: all.iter().any(|it| it.is_at_quota),
        }
    }

    /// Sustained operations a second.
    pub(super) fn speed(&self, place: usize) -> f64 {
        self.clocks[place] * self.shares[place]
    }
}

pub(super) struct Course {
    stretches: Vec<Stretch>,
    open: Vec<Stretch>,
    windows_a_stretch: usize,
}

impl Course {
    pub(super) fn new(period: Duration) -> Self {
        let windows = period.div_duration_f64(WINDOW).ceil() as u64;
        let windows_a_stretch = windows.div_ceil(MOST_STRETCHES) as usize;
        Self { stretches: Vec::new(), open: Vec::new(), windows_a_stretch }
    }

    pub(super) fn add(&mut self, window: Stretch) {
        self.open.push(window);
        if self.stretches.len() < SINGLE_WINDOWS || self.open.len() >= self.windows_a_stretch {
            self.stretches.push(Stretch::merged(&std::mem::take(&mut self.open)));
        }
    }

    pub(super) fn finish(mut self) -> Vec<Stretch> {
        self.stretches.extend((!self.open.is_empty()).then(|| Stretch::merged(&self.open)));
        self.stretches
    }
}

/// There must be at least one stretch.
pub(super) fn median(stretches: &[Stretch], of: impl Fn(&Stretch) -> f64) -> f64 {
    quantile(&mut Vec::from_iter(stretches.iter().map(of)), 0.5)
}

pub(super) fn points(stretches: &[Stretch]) -> Vec<BurnInPoint> {
    let point = |it: Stretch| BurnInPoint {
        at_s: it.ends_at_s.round(),
        speed: (0..it.clocks.len()).map(|place| it.speed(place)).sum::<f64>().round(),
        celsius: it.celsius,
        throttled: it.is_hot || it.is_at_quota,
    };
    stretches
        .chunks(stretches.len().div_ceil(MOST_POINTS).max(1))
        .map(Stretch::merged)
        .map(point)
        .collect()
}
