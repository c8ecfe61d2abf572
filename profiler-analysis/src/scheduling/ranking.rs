//! The order in which work should fill the nodes, for the exports and both steerers. Slurm takes each group's place
//! in it. Kubernetes takes the coarser steps, which follow the same order.

use profiler_core::group::Group;
use profiler_core::label::Health;
use profiler_core::name::GroupName;
use profiler_core::node::Node;
use profiler_core::slurm::weights::Rank;

/// Whether a node can be trusted to be as fast as its group.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Fitness {
    Well,
    /// It has measured clearly slower, and that is not confirmed yet.
    Behind,
    Degraded,
}

impl Fitness {
    pub fn new(health: Option<Health>, is_behind: bool) -> Self {
        match (health, is_behind) {
            (Some(Health::Degraded), _) => Self::Degraded,
            (_, true) => Self::Behind,
            (_, false) => Self::Well,
        }
    }

    pub fn of(node: &Node) -> Self {
        Self::new(Health::of(&node.labels), node.is_behind_its_group())
    }
}

#[derive(Clone, Debug, Default)]
pub struct Ranking {
    /// Fastest first, and without their nodes.
    groups: Vec<Group>,
    /// The last step of the groups that have nodes and no GPUs.
    last_cpu_step: u8,
}

impl Ranking {
    pub fn of<'a>(groups: impl IntoIterator<Item = &'a Group>) -> Self {
        let mut ranking = Self::default();
        for group in groups {
            let Group { speed, step, cpus, has_gpus, .. } = *group;
            ranking.groups.push(Group {
                speed,
                step,
                cpus,
                has_gpus,
                ..Group::named(group.name.clone())
            });
            if !group.nodes.is_empty() && !has_gpus {
                ranking.last_cpu_step = ranking.last_cpu_step.max(step);
            }
        }
        ranking.groups.sort_by(|a, b| b.speed.unwrap_or(0.0).total_cmp(&a.speed.unwrap_or(0.0)));
        ranking
    }

    pub fn len(&self) -> usize {
        self.groups.len()
    }

    pub fn is_empty(&self) -> bool {
        self.groups.is_empty()
    }

    pub(crate) fn group(&self, name: &str) -> Option<&Group> {
        self.groups.iter().find(|group| group.name.as_str() == name)
    }

    /// Fastest first, with those that have GPUs after the others.
    pub fn for_cpu_work(&self) -> impl Iterator<Item = &GroupName> {
        let with_gpus = |wanted| self.groups.iter().filter(move |group| group.has_gpus == wanted);
        with_gpus(false).chain(with_gpus(true)).map(|group| &group.name)
    }

    /// For Slurm. It is `None` if there is no such group.
    pub fn rank(&self, group: &GroupName, fitness: Fitness) -> Option<Rank> {
        let place = self.groups.iter().position(|other| other.name == *group)?;
        Some(Rank {
            faster_groups: if fitness == Fitness::Behind { self.len() - 1 } else { place },
            is_degraded: fitness == Fitness::Degraded,
        })
    }

    /// For Kubernetes: how many taints each of these Nodes gets. One with no group stands with the slowest.
    pub(crate) fn taints(&self, nodes: &[(Option<&Group>, Fitness)]) -> Vec<u8> {
        let if_usable = |&(group, fitness): &(Option<&Group>, Fitness)| {
            let step = group.map_or(self.last_cpu_step, |group| group.step);
            match fitness {
                Fitness::Well => Some(step),
                Fitness::Behind => Some(step.max(self.last_cpu_step).max(1)),
                Fitness::Degraded => None,
            }
        };
        let most = nodes.iter().filter_map(if_usable).fold(self.last_cpu_step, u8::max);
        // The scheduler scales the taints to 300 points, and an empty Node has up to 100 more than a full one.
        // So a third of the scale must lie between a degraded Node and any other.
        let degraded = (3 * most).div_ceil(2).max(1);
        nodes.iter().map(|node| if_usable(node).unwrap_or(degraded)).collect()
    }
}
