//! Sets what Slurm has allocated beside what is really used.

use profiler_core::Time;
use profiler_core::hosts::HostIndex;
use profiler_core::slurm::{Resources, Snapshot, TOTAL};
use profiler_core::usage::Scope;

use super::{Ledger, Sums};
use crate::live::{Latest, Record};

fn allocation(held: &Resources, seconds: f64) -> Sums {
    Sums {
        available_cpu_s: f64::from(held.cpus_available()) * seconds,
        allocated_cpu_s: f64::from(held.cpus_allocated) * seconds,
        available_gpu_s: f64::from(held.gpus_available()) * seconds,
        allocated_gpu_s: f64::from(held.gpus_allocated) * seconds,
        ..Sums::default()
    }
}

impl Ledger {
    /// Counts a snapshot as holding for so many seconds. Partitions get their nodes' latest load.
    pub fn add_slurm(
        &mut self,
        snapshot: &Snapshot,
        nodes: &[(Record, Option<Latest>)],
        now: Time,
        seconds: f64,
    ) {
        self.add(Scope::Cluster, "", allocation(&snapshot.total.resources, seconds));
        let index = HostIndex::new(nodes.iter().map(|node| (node.0.name.as_str(), node)));
        let mut loads = Vec::new();
        for node in &snapshot.nodes {
            let Some((record, latest)) = index.find(&node.name) else { continue };
            self.add_to_node(record, allocation(&node.resources, seconds));
            let fresh = latest.as_ref().filter(|latest| latest.is_fresh(now));
            loads.extend(
                fresh.map(|latest| (&node.partitions, Sums::of(record, &latest.sample, seconds))),
            );
        }
        for pool in
            snapshot.partitions.iter().chain(&snapshot.unions).filter(|pool| pool.name != TOTAL)
        {
            let mut sums = allocation(&pool.resources, seconds);
            loads
                .iter()
                .filter(|(partitions, _)| pool.holds(partitions))
                .for_each(|(_, load)| sums += *load);
            self.add(Scope::Partition, &pool.name, sums);
        }
        for user in snapshot.users.iter().filter(|user| user.cpus_allocated > 0) {
            let held = Resources {
                cpus_allocated: user.cpus_allocated,
                gpus_allocated: user.gpus_allocated,
                ..Resources::default()
            };
            self.add(Scope::User, &user.name, allocation(&held, seconds));
        }
    }
}
