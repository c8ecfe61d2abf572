//! Ranks the nodes by how fast they would run a job now.

use profiler_core::hosts::HostIndex;
use profiler_core::metric::{Catalogue, Metric, MetricSpec};
use profiler_core::slurm::SlurmNode;
use profiler_core::status::{Candidate, NodeStatus, Picked};
use profiler_core::text::{bytes, count, join, number};

use crate::scheduling::Fitness;

/// A guest's priority is lowered when an owner comes, so a node that others own must be this much faster to be picked.
const GUEST_HANDICAP: f64 = 1.5;

const CLOSEST_SHOWN: usize = 3;

/// What a job needs on each of its nodes.
pub struct Job {
    pub cores: u32,
    pub memory_bytes: u64,
    pub gpus: usize,
    /// The metric that limits the job; by default, the speed of its GPUs, or else of its cores.
    pub metric: Option<Metric>,
    /// The Unix groups of the job's user.
    pub groups: Vec<String>,
}

#[derive(Debug, thiserror::Error)]
#[error("{0:?} is not a size with a unit, such as 32G or 500M")]
pub struct InvalidSize(String);

/// Bytes, where a G is 1,024 M. A number with no unit is refused, since it is seldom meant as bytes.
pub fn parse_memory(text: &str) -> Result<u64, InvalidSize> {
    let has_unit = text.trim() == "0" || text.trim().ends_with(char::is_alphabetic);
    let size =
        parse_size::Config::new().with_binary().parse_size(text.trim()).ok().filter(|_| has_unit);
    size.ok_or_else(|| InvalidSize(profiler_core::text::shortened(text, 80)))
}

/// The best `wanted` nodes, or the closest if too few fit. Nodes that are offline or closed to work are never named.
pub fn pick(
    nodes: &[NodeStatus],
    slurm: &[SlurmNode],
    job: &Job,
    wanted: usize,
    catalogue: &Catalogue,
) -> Picked {
    let by_name = slurm
        .iter()
        .flat_map(|node| node.names().map(move |name| (name.as_str(), &node.resources)));
    let in_slurm = HostIndex::new(by_name);
    let metric = job.metric.or((job.gpus > 0).then_some(Metric::GpuFp32));
    let job = &Job { metric, groups: job.groups.clone(), ..*job };
    let spec = &catalogue.spec(job.metric.unwrap_or(Metric::CpuSingle));
    let mut offers: Vec<NodeCapacity> = nodes
        .iter()
        .filter(|node| !is_closed(node))
        .filter_map(|node| {
            // What Slurm has given to a job is not free, however little of it the job uses.
            let (mut free_cores, mut free_gpus) = (node.free_cores?, node.free_gpus);
            if let Some(slurm) = in_slurm.find(node.name.as_str()) {
                let taken = f64::from(slurm.cpus_allocated) / f64::from(slurm.cpus.max(1));
                free_cores = free_cores.min((node.usable_cores? * (1.0 - taken)).round() as u32);
                free_gpus =
                    free_gpus.min(node.gpus.len().saturating_sub(slurm.gpus_allocated as usize));
            }
            Some(NodeCapacity { node, job, spec, free_cores, free_gpus })
        })
        .collect();
    offers.sort_by(|a, b| b.merit().partial_cmp(&a.merit()).unwrap_or(std::cmp::Ordering::Equal));
    let fitting = offers.partition_point(|offer| offer.fit() >= 1.0);
    let first = |most| offers.iter().take(most).map(NodeCapacity::candidate).collect();
    let (best, closest) = match fitting >= wanted {
        true => (first(wanted), Vec::new()),
        false => (Vec::new(), first(fitting + CLOSEST_SHOWN)),
    };
    let shared = nodes.iter().filter(|node| node.name_shared);
    Picked {
        nodes: best,
        closest,
        fitting,
        drained: nodes.iter().filter(|node| is_closed(node)).count(),
        shared_names: shared.map(|node| node.name.clone()).collect(),
    }
}

fn fitness(node: &NodeStatus) -> Fitness {
    Fitness::new(node.health, false, false).while_out(node.out_of_service.as_ref())
}

fn is_closed(node: &NodeStatus) -> bool {
    node.drained || node.cordoned || node.reserved_for_test || fitness(node) == Fitness::Withdrawn
}

struct NodeCapacity<'a> {
    node: &'a NodeStatus,
    job: &'a Job,
    spec: &'a MetricSpec,
    free_cores: u32,
    free_gpus: usize,
}

impl NodeCapacity<'_> {
    /// The share of the job's scarcest resource that the node can give, up to 1.
    fn fit(&self) -> f64 {
        let share = |has: f64, needs: f64| if has >= needs { 1.0 } else { has / needs };
        let memory =
            share(self.node.memory_free_bytes.unwrap_or(0) as f64, self.job.memory_bytes as f64);
        let gpus = share(self.free_gpus as f64, self.job.gpus as f64);
        share(self.free_cores.into(), self.job.cores.into()).min(memory).min(gpus)
    }

    fn expected(&self) -> Option<f64> {
        let score = |metric| self.node.scores.get(&metric).copied();
        let (usable, wanted) = (self.node.usable_cores?, f64::from(self.job.cores));
        let used = (usable - f64::from(self.free_cores)).max(0.0);
        match self.job.metric {
            // A core is at its best alone, and at its worst when all the others work too.
            None | Some(Metric::CpuMulti) => {
                let (alone, crowded) = (
                    score(Metric::CpuSingle),
                    score(Metric::CpuMulti).map(|all| all / usable.max(1.0)),
                );
                let (alone, crowded) = (alone.or(crowded)?, crowded.or(alone)?);
                let crowding = ((used + wanted - 1.0) / (usable - 1.0).max(1.0)).clamp(0.0, 1.0);
                Some(alone + (crowded - alone) * crowding)
            }
            Some(Metric::CpuFlops) => Some(score(Metric::CpuFlops)? * (wanted / usable).min(1.0)),
            Some(Metric::MemBandwidth) => {
                Some(score(Metric::MemBandwidth)? * (1.0 - used / usable))
            }
            Some(metric) => score(metric),
        }
    }

    fn is_unreliable(&self) -> bool {
        let is_used = |metric: &Metric| match self.job.metric {
            None | Some(Metric::CpuMulti) => [Metric::CpuSingle, Metric::CpuMulti].contains(metric),
            Some(wanted) => wanted == *metric,
        };
        self.node.unreliable.iter().any(is_used)
    }

    fn is_guest(&self) -> bool {
        !self.node.owners.is_empty()
            && !self.node.owners.iter().any(|owner| self.job.groups.contains(owner))
    }

    /// The key that candidates are sorted by. Higher is better, field by field.
    fn merit(&self) -> (f64, bool, Option<f64>, bool, u32) {
        let handicap = if self.is_guest() { GUEST_HANDICAP.ln() } else { 0.0 };
        let speed = self.expected().map(|score| self.spec.speed(score) - handicap);
        (self.fit(), fitness(self.node) == Fitness::Well, speed, !self.is_guest(), self.free_cores)
    }

    fn candidate(&self) -> Candidate {
        let (node, expected) = (self.node, self.expected());
        let speed = match (expected, self.job.metric) {
            (None, _) => "its speed is not measured".into(),
            (Some(score), None | Some(Metric::CpuMulti)) => {
                format!("about {} operations/s a core", number(score))
            }
            (Some(score), Some(metric)) => {
                format!("about {} of {metric}", self.spec.display(score))
            }
        };
        let memory = node.memory_free_bytes.map_or_else(|| "unknown memory".into(), bytes);
        let owners = join(&node.owners, ", ");
        let facts = [
            Some(speed),
            self.is_unreliable().then(|| "that score is unreliable".into()),
            Some(format!("{} and {memory} free", count(self.free_cores as usize, "core"))),
            (self.job.gpus > 0)
                .then(|| format!("{} of {} free", self.free_gpus, count(node.gpus.len(), "GPU"))),
            (fitness(node) == Fitness::Degraded).then(|| "it is degraded".into()),
            (fitness(node) == Fitness::Held)
                .then(|| "it has not returned to service since a fault".into()),
            (!owners.is_empty()).then(|| {
                if self.is_guest() {
                    format!("you would be a guest of {owners}")
                } else {
                    "your group owns it".into()
                }
            }),
        ];
        Candidate {
            name: node.name.clone(),
            group: node.group.clone(),
            free_cores: self.free_cores,
            memory_free_bytes: node.memory_free_bytes,
            free_gpus: self.free_gpus,
            expected,
            unreliable: self.is_unreliable(),
            reason: join(facts.into_iter().flatten(), "; "),
        }
    }
}
