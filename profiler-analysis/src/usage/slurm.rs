//! Sets what Slurm has allocated beside what is really used.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use profiler_core::hosts::HostIndex;
use profiler_core::load::Sample;
use profiler_core::name::{GroupName, NodeName};
use profiler_core::slurm::{Allocation, Resources, Snapshot, TOTAL};
use profiler_core::usage::{Scope, Utilisation};
use serde::{Deserialize, Serialize};

use super::{Sums, UsageTotals, by_user};
use crate::live::Record;

/// Which partitions each node is in, and which accounts each user works for. It outlives its
/// snapshot, so that load from a time with no snapshot is still counted for them.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct SlurmMembership {
    /// Each set of partitions and unions that some node is in.
    pool_sets: Vec<Vec<String>>,
    /// The index of each node's set.
    nodes: HashMap<String, usize>,
    /// Slurm's name for each node that has another name here.
    slurm_names: HashMap<String, String>,
    /// Each user's accounts, with their shares of the CPUs that the user holds.
    accounts: HashMap<String, Vec<(String, f64)>>,
}

impl SlurmMembership {
    /// `known` are the nodes that may report under a longer or shorter name than Slurm's.
    pub fn of<'a>(snapshot: &Snapshot, known: impl Iterator<Item = &'a NodeName>) -> Self {
        let known = HostIndex::new(known.map(|name| (name.as_str(), name)));
        let mut pools_of = HashMap::<&String, Vec<&str>>::new();
        for (name, pool) in snapshot.pools().filter(|(name, _)| *name != TOTAL) {
            pool.partitions()
                .iter()
                .for_each(|partition| pools_of.entry(partition).or_default().push(name));
        }
        let (mut membership, mut set_of) = (Self::default(), BTreeMap::new());
        for node in &snapshot.nodes {
            let set = *set_of.entry(&node.partitions).or_insert_with(|| {
                let pools = node.partitions.iter().filter_map(|name| pools_of.get(name)).flatten();
                membership.pool_sets.push(
                    BTreeSet::from_iter(pools).into_iter().map(ToString::to_string).collect(),
                );
                membership.pool_sets.len() - 1
            });
            let name = node.names().find_map(|name| known.find(name)).map(NodeName::to_string);
            let name =
                name.unwrap_or_else(|| node.host.as_ref().unwrap_or(&node.name).to_lowercase());
            if name != node.name {
                membership.slurm_names.insert(name.clone(), node.name.clone());
            }
            membership.nodes.insert(name, set);
        }
        for user in &snapshot.users {
            let all: f64 = user.accounts.values().map(|held| f64::from(held.cpus_allocated)).sum();
            let shares = user
                .accounts
                .iter()
                .map(|(name, held)| (name.clone(), f64::from(held.cpus_allocated) / all));
            membership.accounts.extend((all > 0.0).then(|| (user.name.clone(), shares.collect())));
        }
        membership
    }

    /// The node's name in Slurm, or `None` if Slurm does not have the node.
    pub fn name_in_slurm<'a>(&'a self, node: &'a str) -> Option<&'a str> {
        self.nodes
            .contains_key(node)
            .then(|| self.slurm_names.get(node).map_or(node, String::as_str))
    }
}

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
    /// Counts a snapshot's allocation as holding for this many seconds. `nodes` are those in service, with their
    /// groups.
    pub fn add_allocation<'a>(
        &mut self,
        snapshot: &Snapshot,
        nodes: impl Iterator<Item = (&'a NodeName, Option<&'a GroupName>)>,
        seconds: f64,
    ) {
        let test_cpu_s = f64::from(snapshot.cpus_idle_for_tests) * seconds;
        self.add(
            Scope::Cluster,
            "",
            Sums { test_cpu_s, ..allocation(&snapshot.total.resources, seconds) },
        );
        for (name, pool) in snapshot.pools().filter(|(name, _)| *name != TOTAL) {
            self.add(Scope::Partition, name, allocation(&pool.resources, seconds));
        }
        let index = HostIndex::new(nodes.map(|(name, group)| (name.as_str(), (name, group))));
        for node in &snapshot.nodes {
            if let Some((name, group)) = node.names().find_map(|name| index.find(name)) {
                self.add_to_node(name, group, allocation(&node.resources, seconds));
            }
        }
        let held = |Allocation { cpus_allocated, gpus_allocated }| {
            allocation(
                &Resources { cpus_allocated, gpus_allocated, ..Resources::default() },
                seconds,
            )
        };
        for user in snapshot.users.iter().filter(|user| user.cpus_allocated > 0) {
            let all = Allocation {
                cpus_allocated: user.cpus_allocated,
                gpus_allocated: user.gpus_allocated,
            };
            self.add(Scope::User, &user.name, held(all));
            user.accounts
                .iter()
                .for_each(|(name, part)| self.add(Scope::Account, name, held(*part)));
        }
    }

    /// Counts a sample for its node's partitions and its users' accounts.
    pub fn add_slurm_load(
        &mut self,
        membership: &SlurmMembership,
        record: &Record,
        sample: &Sample,
        seconds: f64,
    ) {
        if membership.nodes.is_empty() {
            return;
        }
        let sums = Sums::of(record, sample, seconds);
        let set = membership.nodes.get(record.name.as_str());
        let Some(pools) = set.and_then(|&set| membership.pool_sets.get(set)) else {
            return self.add(Scope::Partition, Utilisation::NO_PARTITION, sums);
        };
        pools.iter().for_each(|pool| self.add(Scope::Partition, pool, sums));
        for (user, sums) in by_user(sample, sums, seconds) {
            for (account, share) in membership.accounts.get(user).into_iter().flatten() {
                self.add(Scope::Account, account, sums.times(*share));
            }
        }
    }
}
