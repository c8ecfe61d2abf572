//! Adds up use and energy. Sums can be added across nodes and across time; shares come last.

mod slurm;

use std::collections::BTreeMap;

use profiler_core::load::{Power, Sample};
use profiler_core::name::natural_order;
use profiler_core::usage::{Scope, Share, Use, Utilisation};

use crate::live::Record;

const JOULES_A_KWH: f64 = 3.6e6;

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
    /// Those of both kinds that went into nodes whose speed is known.
    rated_joules,
    thermometer_s,
    celsius_s,
}

fn share(part: f64, whole: f64) -> Option<f64> {
    (whole > 0.0).then(|| part / whole)
}

impl Sums {
    /// A node's load, held for so many seconds.
    pub(crate) fn of(record: &Record, sample: &Sample, seconds: f64) -> Self {
        let operations = record.speed().unwrap_or(0.0) * seconds;
        let gpus = || sample.gpus.iter().filter_map(|gpu| gpu.utilisation);
        let memory = sample
            .memory_total_bytes
            .zip(sample.memory_free_bytes)
            .map(|(total, free)| total.saturating_sub(free));
        let (power, hottest) =
            (sample.power.as_ref(), sample.celsius.values().copied().reduce(f64::max));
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
            ..Self::default()
        }
    }

    /// Means over a `period` of so many seconds, or the figures of one moment.
    pub fn to_use(self, name: String, period: Option<f64>) -> Use {
        let mean = |sum: f64, known: bool| known.then(|| sum / period.unwrap_or(1.0));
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
            cpus_allocated: mean(
                self.allocated_cpu_s,
                self.available_cpu_s + self.allocated_cpu_s > 0.0,
            ),
            cpu_allocation: share(self.allocated_cpu_s, self.available_cpu_s),
            gpus_allocated: mean(
                self.allocated_gpu_s,
                self.available_gpu_s + self.allocated_gpu_s > 0.0,
            ),
            gpu_allocation: share(self.allocated_gpu_s, self.available_gpu_s),
            watts: mean(joules, joules > 0.0),
            kwh: period.filter(|_| joules > 0.0).map(|_| joules / JOULES_A_KWH),
            measured_share: share(self.measured_joules, joules),
            power_covers: None,
            work_per_watt: share(self.used_operations, self.rated_joules),
            celsius: share(self.celsius_s, self.thermometer_s),
        }
    }
}

/// Sums by scope and name.
#[derive(Clone, Debug, Default)]
pub struct UsageTotals(pub BTreeMap<(Scope, String), Sums>);

/// Its name in release 0.1.0.
pub use UsageTotals as Ledger;

impl UsageTotals {
    pub(crate) fn add(&mut self, scope: Scope, name: &str, sums: Sums) {
        *self.0.entry((scope, name.into())).or_default() += sums;
    }

    /// Adds to a node, its group and the cluster.
    pub(crate) fn add_to_node(&mut self, record: &Record, sums: Sums) {
        self.add(Scope::Node, record.name.as_str(), sums);
        if let Some(group) = &record.brief.group {
            self.add(Scope::Group, group.as_str(), sums);
        }
    }

    /// Counts a sample as holding for so many seconds.
    pub fn add_sample(
        &mut self,
        record: &Record,
        owners: &[String],
        sample: &Sample,
        seconds: f64,
    ) {
        let sums = Sums::of(record, sample, seconds);
        self.add(Scope::Cluster, "", sums);
        self.add_to_node(record, sums);
        for owner in owners {
            self.add(
                Scope::Owner,
                owner,
                Sums { core_s: sums.core_s / owners.len() as f64, ..Sums::default() },
            );
        }
        for user in &sample.users {
            let used_core_s = user.cpu_percent / 100.0 * seconds;
            self.add(
                Scope::User,
                &user.name,
                Sums {
                    used_core_s,
                    memory_byte_s: user.memory_bytes as f64 * seconds,
                    ..Sums::default()
                },
            );
            for group in &user.groups {
                self.add(
                    Scope::Owner,
                    group,
                    Sums { used_core_s: used_core_s / user.groups.len() as f64, ..Sums::default() },
                );
            }
        }
    }

    /// The means over a `period` of so many seconds, or the figures of one moment.
    pub fn report(self, period: Option<f64>) -> Utilisation {
        let mut rows: Vec<_> = self.0.into_iter().collect();
        rows.sort_by(|((a, first), _), ((b, second), _)| {
            a.cmp(b).then_with(|| natural_order(first, second))
        });
        let mut report = Utilisation::default();
        for ((scope, name), sums) in rows {
            let usage = sums.to_use(name, period);
            match scope {
                Scope::Cluster => report.total = Use { name: "total".into(), ..usage },
                Scope::Partition => report.partitions.push(usage),
                Scope::Group => report.groups.push(usage),
                Scope::User => report.users.push(usage),
                Scope::Node => report.nodes.push(usage),
                Scope::Owner => {
                    let (cores_owned, cores_used) =
                        (usage.cores.unwrap_or(0.0), usage.cores_used.unwrap_or(0.0));
                    let share_owned = report.total.cores.and_then(|all| share(cores_owned, all));
                    let share_used =
                        report.total.cores_used.and_then(|all| share(cores_used.min(all), all));
                    report.owners.push(Share {
                        name: usage.name,
                        cores_owned,
                        cores_used,
                        share_owned,
                        share_used,
                    });
                }
            }
        }
        let weight =
            |user: &Use| user.cores_used.unwrap_or(0.0).max(user.cpus_allocated.unwrap_or(0.0));
        report.users.sort_by(|a, b| weight(b).total_cmp(&weight(a)));
        report
    }
}
