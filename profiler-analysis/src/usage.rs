//! Adds up use and energy. Sums can be added across nodes and across time; percentages are computed from the final sums.

mod placement;
mod slurm;
pub mod steps;
mod sums;
mod table;

use std::collections::BTreeMap;

use profiler_core::load::Sample;
use profiler_core::name::{GroupName, NodeName, natural_order};
use profiler_core::usage::{Scope, Share, Use, Utilisation};

use crate::live::{IDLE_BELOW_CORES, Record};
pub use placement::PlacementTotals;
pub use slurm::SlurmMembership;
use sums::share;
pub use sums::{KnownTime, Sums};
pub use table::to_csv;

/// Each user's part of a sample. The node's energy is shared out by the CPU time used. On an idle
/// node most of it is nobody's, so that a login shell is not charged for the whole machine.
fn by_user(sample: &Sample, node: Sums, seconds: f64) -> impl Iterator<Item = (&String, Sums)> {
    let of_users: f64 = sample.users.iter().map(|user| user.cpu_percent / 100.0).sum();
    let all_cores = of_users.max(sample.cores_used).max(IDLE_BELOW_CORES);
    let on_cpus = sample.users.iter().map(move |user| {
        let cores = user.cpu_percent / 100.0;
        let of_node = cores / of_users.max(sample.usable_cores);
        let sums = Sums {
            used_core_s: cores * seconds,
            used_operations: node.operations * cores / sample.usable_cores,
            unrated_used_core_s: node.unrated_core_s * cores / sample.usable_cores,
            cost: node.cost * of_node,
            memory_byte_s: user.memory_bytes as f64 * seconds,
            measured_joules: node.measured_joules * cores / all_cores,
            estimated_joules: node.estimated_joules * cores / all_cores,
            ..Sums::default()
        };
        (&user.name, sums)
    });
    let on_gpus = sample.gpus.iter().flat_map(move |gpu| {
        let used_gpu_s = gpu.utilisation.unwrap_or(0.0) * seconds / gpu.users.len().max(1) as f64;
        gpu.users.iter().map(move |name| (name, Sums { used_gpu_s, ..Sums::default() }))
    });
    on_cpus.chain(on_gpus)
}

/// Sums by scope and name.
#[derive(Clone, Debug, Default)]
pub struct UsageTotals(pub BTreeMap<(Scope, String), Sums>);

impl UsageTotals {
    pub(crate) fn add(&mut self, scope: Scope, name: &str, sums: Sums) {
        *self.0.entry((scope, name.into())).or_default() += sums;
    }

    /// Adds to a node, its group and the cluster.
    pub(crate) fn add_to_node(&mut self, name: &NodeName, group: Option<&GroupName>, sums: Sums) {
        self.add(Scope::Node, name.as_str(), sums);
        if let Some(group) = group {
            self.add(Scope::Group, group.as_str(), sums);
        }
    }

    /// Counts a sample as holding for this many seconds.
    pub fn add_sample(
        &mut self,
        record: &Record,
        owners: &[String],
        sample: &Sample,
        seconds: f64,
    ) {
        let sums = Sums::of(record, sample, seconds);
        self.add(Scope::Cluster, "", sums);
        self.add_to_node(&record.name, record.summary.group.as_ref(), sums);
        for owner in owners {
            self.add(
                Scope::Owner,
                owner,
                Sums { core_s: sums.core_s / owners.len() as f64, ..Sums::default() },
            );
        }
        by_user(sample, sums, seconds).for_each(|(name, sums)| self.add(Scope::User, name, sums));
        for user in &sample.users {
            let used_core_s = user.cpu_percent / 100.0 * seconds;
            for group in &user.groups {
                self.add(
                    Scope::Owner,
                    group,
                    Sums { used_core_s: used_core_s / user.groups.len() as f64, ..Sums::default() },
                );
            }
        }
    }

    /// What is in the total and in no row of this scope.
    fn remainder(&self, scope: Scope) -> Option<Sums> {
        let mut of_rows = Sums::default();
        self.0.iter().filter(|(key, _)| key.0 == scope).for_each(|(_, sums)| of_rows += *sums);
        let rest = self.0.get(&(Scope::Cluster, String::new()))?.less(of_rows);
        let rest = match scope {
            Scope::Group => rest,
            _ if of_rows == Sums::default() => return None,
            _ => rest.chargeable(),
        };
        (rest != Sums::default()).then_some(rest)
    }

    /// The figures of one moment.
    pub fn at_present(self) -> Utilisation {
        let mut placement = PlacementTotals::default();
        placement
            .add(self.0.iter().filter(|(key, _)| key.0 == Scope::Group).map(|(_, sums)| *sums));
        Utilisation { placement: placement.report(), ..self.report(|_, _| None) }
    }

    /// The means over a period. `known` gives the time that is known of each row.
    pub fn report(self, known: impl Fn(Scope, &str) -> Option<KnownTime>) -> Utilisation {
        let remainders = [
            (Scope::Group, Utilisation::NO_GROUP),
            (Scope::User, Utilisation::NO_USER),
            (Scope::Account, Utilisation::NO_ACCOUNT),
        ];
        let cluster = self.0.get(&(Scope::Cluster, String::new()));
        let mean_speed = cluster.and_then(|sums| sums.rated_capacity()).map(|(speed, _)| speed);
        let to_use = |sums: Sums, name, period| {
            let usage = sums.to_use(name, period);
            let weighted =
                usage.core_hours.and(mean_speed).map(|speed| sums.weighted_core_hours(speed));
            Use { weighted_core_hours: weighted, ..usage }
        };
        let [no_group, no_user, no_account] = remainders.map(|(scope, name)| {
            Some(to_use(self.remainder(scope)?, name.into(), known(Scope::Cluster, "")))
        });
        let mut rows: Vec<_> = self.0.into_iter().collect();
        rows.sort_by(|((a, first), _), ((b, second), _)| {
            a.cmp(b).then_with(|| natural_order(first, second))
        });
        let mut report = Utilisation::default();
        for ((scope, name), sums) in rows {
            let period = known(scope, &name);
            let usage = to_use(sums, name, period);
            match scope {
                Scope::Cluster => report.total = Use { name: "total".into(), ..usage },
                Scope::Partition => report.partitions.push(usage),
                Scope::Group => report.groups.push(usage),
                Scope::User => report.users.push(usage),
                Scope::Account => report.accounts.push(usage),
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
        report.accounts.sort_by(|a, b| weight(b).total_cmp(&weight(a)));
        report.partitions.sort_by_key(|row| row.name == Utilisation::NO_PARTITION);
        report.groups.extend(no_group);
        // Users' rows from before 0.3.0 have no speeds, so the rest is taken from the finished figures.
        for (rows, rest) in [(&mut report.users, no_user), (&mut report.accounts, no_account)] {
            let of_rows: f64 = rows.iter().filter_map(|row| row.weighted_core_hours).sum();
            let weighted = report.total.weighted_core_hours.map(|all| (all - of_rows).max(0.0));
            rows.extend(rest.map(|rest| Use {
                weighted_core_hours: rest.weighted_core_hours.and(weighted),
                ..rest
            }));
        }
        report
    }
}
