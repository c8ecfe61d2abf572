//! Amounts times the seconds for which they held. They can be added across nodes and across time.

use profiler_core::load::{Power, Sample};
use profiler_core::usage::Use;

use crate::live::Record;

const JOULES_A_KWH: f64 = 3.6e6;
/// A difference below this share of the total is an error of rounding.
const ROUNDING: f64 = 1e-9;

macro_rules! sums {
    ($($(#[$doc:meta])* $field:ident,)*) => {
        /// Amounts times the seconds for which they held.
        #[derive(Clone, Copy, Debug, Default, PartialEq)]
        pub struct Sums {
            $($(#[$doc])* pub(crate) $field: f64,)*
        }

        impl Sums {
            /// The names of the columns that store them.
            pub const NAMES: [&str; [$(stringify!($field)),*].len()] = [$(stringify!($field)),*];

            pub fn to_array(self) -> [f64; Self::NAMES.len()] {
                [$(self.$field),*]
            }

            pub fn from_array([$($field),*]: [f64; Self::NAMES.len()]) -> Self {
                Self { $($field),* }
            }
        }

        impl std::ops::AddAssign for Sums {
            fn add_assign(&mut self, other: Self) {
                $(self.$field += other.$field;)*
            }
        }
    };
}

sums! {
    core_s,
    used_core_s,
    /// What the nodes could have done, in the CPU benchmark's operations.
    operations,
    used_operations,
    gpu_s,
    used_gpu_s,
    memory_byte_s,
    available_cpu_s,
    allocated_cpu_s,
    available_gpu_s,
    allocated_gpu_s,
    measured_joules,
    estimated_joules,
    /// The energy, measured or estimated, of the nodes whose speed is known.
    rated_joules,
    thermometer_s,
    celsius_s,
    /// The parts of `core_s` and `used_core_s` that are of nodes whose speed is unknown.
    unrated_core_s,
    unrated_used_core_s,
    cost,
    /// What Slurm kept from jobs for our tests.
    test_cpu_s,
}

/// The length of a period, and of the parts of it that agents' reports and Slurm's snapshots cover. In the rest
/// the use is unknown, and not zero.
#[derive(Clone, Copy, Debug)]
pub struct KnownTime {
    pub whole_s: f64,
    pub load_s: f64,
    pub slurm_s: f64,
}

pub(super) fn share(part: f64, whole: f64) -> Option<f64> {
    (whole > 0.0).then(|| part / whole)
}

impl Sums {
    /// A node's load, held for this many seconds.
    pub(crate) fn of(record: &Record, sample: &Sample, seconds: f64) -> Self {
        let operations = record.speed().unwrap_or(0.0) * seconds;
        let gpus = || sample.gpus.iter().filter_map(|gpu| gpu.utilisation);
        let memory = sample
            .memory_total_bytes
            .zip(sample.memory_free_bytes)
            .map(|(total, free)| total.saturating_sub(free));
        let unrated_s = if record.speed().is_some() { 0.0 } else { seconds };
        let (power, hottest) = (sample.power.as_ref(), sample.hottest_celsius());
        Self {
            core_s: sample.usable_cores * seconds,
            used_core_s: sample.cores_used * seconds,
            operations,
            used_operations: operations * sample.cores_used / sample.usable_cores,
            gpu_s: gpus().count() as f64 * seconds,
            used_gpu_s: gpus().sum::<f64>() * seconds,
            memory_byte_s: memory.unwrap_or(0) as f64 * seconds,
            measured_joules: power.and_then(|power| power.measured_watts).unwrap_or(0.0) * seconds,
            estimated_joules: power.and_then(|power| power.estimated_watts).unwrap_or(0.0)
                * seconds,
            rated_joules: record.speed().and(power).map_or(0.0, Power::watts) * seconds,
            thermometer_s: hottest.map_or(0.0, |_| seconds),
            celsius_s: hottest.unwrap_or(0.0) * seconds,
            unrated_core_s: sample.usable_cores * unrated_s,
            unrated_used_core_s: sample.cores_used * unrated_s,
            cost: record.price.unwrap_or(0.0) * seconds / 3600.0,
            ..Self::default()
        }
    }

    pub(super) fn times(self, factor: f64) -> Self {
        Self::from_array(self.to_array().map(|sum| sum * factor))
    }

    /// These sums, less the `part`.
    pub(super) fn less(self, part: Self) -> Self {
        let (whole, part) = (self.to_array(), part.to_array());
        let rest = |index: usize| {
            Some(whole[index] - part[index]).filter(|rest| *rest > ROUNDING * whole[index])
        };
        Self::from_array(std::array::from_fn(|index| rest(index).unwrap_or(0.0)))
    }

    /// The part that users and accounts can be charged for, without capacities and temperatures.
    pub(super) fn chargeable(self) -> Self {
        Self {
            core_s: 0.0,
            operations: 0.0,
            gpu_s: 0.0,
            memory_byte_s: 0.0,
            available_cpu_s: 0.0,
            available_gpu_s: 0.0,
            rated_joules: 0.0,
            thermometer_s: 0.0,
            celsius_s: 0.0,
            unrated_core_s: 0.0,
            test_cpu_s: 0.0,
            ..self
        }
    }

    /// The mean speed of the cores whose speed is known, and their core-seconds.
    pub(super) fn rated_capacity(self) -> Option<(f64, f64)> {
        let core_s = self.core_s - self.unrated_core_s;
        Some((share(self.operations, core_s).filter(|&speed| speed > 0.0)?, core_s))
    }

    /// The hours that were used, in cores of this speed. A core of unknown speed counts as one of those.
    pub(super) fn weighted_core_hours(self, speed: f64) -> f64 {
        (self.used_operations / speed + self.unrated_used_core_s) / 3600.0
    }

    /// Means over the part of a `period` that is known, or the figures of one moment. Where that part is too
    /// short to be measured, there are totals and no means.
    pub fn to_use(self, name: String, period: Option<KnownTime>) -> Use {
        let over = |seconds: fn(KnownTime) -> f64| {
            let seconds = period.map_or(1.0, seconds);
            move |sum: f64, known: bool| share(sum, seconds).filter(|_| known)
        };
        let (mean, mean_allocated) = (over(|time| time.load_s), over(|time| time.slurm_s));
        let has_allocation = self.available_cpu_s + self.allocated_cpu_s > 0.0;
        let has_gpu_allocation = self.available_gpu_s + self.allocated_gpu_s > 0.0;
        let hours = |sum: f64, known: bool| period.filter(|_| known).map(|_| sum / 3600.0);
        let joules = self.measured_joules + self.estimated_joules;
        let is_reported = self.core_s > 0.0 || self.used_core_s > 0.0 || self.memory_byte_s > 0.0;
        Use {
            name,
            cores: mean(self.core_s, self.core_s > 0.0),
            cores_used: mean(self.used_core_s, is_reported),
            utilisation: share(self.used_core_s, self.core_s),
            weighted_utilisation: share(self.used_operations, self.operations),
            gpu_utilisation: share(self.used_gpu_s, self.gpu_s),
            memory_used_bytes: mean(self.memory_byte_s, self.memory_byte_s > 0.0),
            cpus_allocated: mean_allocated(self.allocated_cpu_s, has_allocation),
            cpu_allocation: share(self.allocated_cpu_s, self.available_cpu_s),
            gpus_allocated: mean_allocated(self.allocated_gpu_s, has_gpu_allocation),
            gpu_allocation: share(self.allocated_gpu_s, self.available_gpu_s),
            watts: mean(joules, joules > 0.0),
            kwh: period.filter(|_| joules > 0.0).map(|_| joules / JOULES_A_KWH),
            measured_share: share(self.measured_joules, joules),
            power_covers: None,
            work_per_watt: share(self.used_operations, self.rated_joules),
            celsius: share(self.celsius_s, self.thermometer_s),
            core_hours: hours(self.used_core_s, is_reported),
            weighted_core_hours: None,
            cost: period.filter(|_| self.cost > 0.0).map(|_| self.cost),
            gpu_hours: hours(self.used_gpu_s, self.gpu_s + self.used_gpu_s > 0.0),
            core_hours_allocated: hours(self.allocated_cpu_s, has_allocation),
            gpu_hours_allocated: hours(self.allocated_gpu_s, has_gpu_allocation),
            core_hours_for_tests: hours(self.test_cpu_s, self.test_cpu_s > 0.0),
            coverage: period
                .filter(|_| is_reported)
                .map(|time| (time.load_s / time.whole_s).min(1.0)),
            slurm_coverage: period
                .filter(|_| has_allocation)
                .map(|time| (time.slurm_s / time.whole_s).min(1.0)),
        }
    }
}
