//! Sets what Slurm has allocated beside what is really used.

use std::collections::HashMap;

use profiler_core::Time;
use profiler_core::hosts::HostIndex;
use profiler_core::slurm::{Resources, Snapshot, TOTAL};
use profiler_core::usage::Scope;

use super::{Sums, UsageTotals};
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

impl UsageTotals {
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
        let pools: Vec<_> = snapshot.pools().filter(|(name, _)| *name != TOTAL).collect();
        let mut pool_sums: Vec<Sums> =
            pools.iter().map(|(_, pool)| allocation(&pool.resources, seconds)).collect();
        // For each partition, which of the pools it is part of.
        let mut pools_of = HashMap::<&String, Vec<bool>>::new();
        for (position, (_, pool)) in pools.iter().enumerate() {
            for partition in pool.partitions() {
                pools_of.entry(partition).or_insert_with(|| vec![false; pools.len()])[position] =
                    true;
            }
        }
        for node in &snapshot.nodes {
            let Some((record, latest)) = node.names().find_map(|name| index.find(name)) else {
                continue;
            };
            self.add_to_node(record, allocation(&node.resources, seconds));
            let Some(latest) = latest.as_ref().filter(|latest| latest.is_fresh(now)) else {
                continue;
            };
            let mut is_in = vec![false; pools.len()];
            for of_partition in node.partitions.iter().filter_map(|name| pools_of.get(name)) {
                is_in.iter_mut().zip(of_partition).for_each(|(is_in, holds)| *is_in |= holds);
            }
            let load = Sums::of(record, &latest.sample, seconds);
            let holding = pool_sums.iter_mut().zip(is_in).filter(|(_, is_in)| *is_in);
            holding.for_each(|(sums, _)| *sums += load);
        }
        for ((name, _), sums) in pools.iter().zip(pool_sums) {
            self.add(Scope::Partition, name, sums);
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
