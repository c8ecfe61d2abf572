//! The order in which work should fill the nodes, for the exports and both steerers. Slurm takes each group's place
//! in it. Kubernetes takes the coarser steps, which follow the same order.

use profiler_core::finding::Finding;
use profiler_core::group::Group;
use profiler_core::label::Health;
use profiler_core::name::GroupName;
use profiler_core::node::Node;
use profiler_core::service::OutOfService;
use profiler_core::slurm::weights::Rank;

/// How far a node can be trusted with work, best first. Both schedulers and `pick` act on it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Fitness {
    Well,
    /// The node has measured clearly slower than its group, and has no finding.
    Behind,
    /// The node has a finding that its next profiles will confirm or clear.
    Suspect,
    /// The node is no longer degraded, and may not return yet. If it is out of service it stays out, and otherwise it comes
    /// last.
    Held,
    /// The node goes out of service, as far as the cap allows.
    Degraded,
    /// An admin has taken the node out of service.
    Withdrawn,
}

impl Fitness {
    pub fn new(health: Option<Health>, is_suspect: bool, is_behind: bool) -> Self {
        match health {
            Some(Health::Degraded) => Self::Degraded,
            _ if is_suspect => Self::Suspect,
            _ if is_behind => Self::Behind,
            _ => Self::Well,
        }
    }

    pub fn of(node: &Node) -> Self {
        let is_suspect = node.findings.iter().any(Finding::is_suspicion);
        Self::new(Health::of(&node.labels), is_suspect, node.is_behind_its_group())
    }

    #[must_use]
    pub fn while_out(self, out: Option<&OutOfService>) -> Self {
        out.map_or(self, |out| {
            self.max(if out.is_planned() { Self::Withdrawn } else { Self::Held })
        })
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

    /// The group's rank, for Slurm, or `None` if there is no such group.
    pub fn rank(&self, group: &GroupName, fitness: Fitness) -> Option<Rank> {
        let place = self.groups.iter().position(|other| other.name == *group)?;
        Some(Rank {
            faster_groups: if fitness == Fitness::Behind { self.len() - 1 } else { place },
            is_degraded: fitness >= Fitness::Suspect,
        })
    }

    /// For Kubernetes: how many taints each of these Nodes gets. A Node with no group gets as many as the slowest.
    pub(crate) fn taints(&self, nodes: &[(Option<&Group>, Fitness)]) -> Vec<u8> {
        let if_usable = |&(group, fitness): &(Option<&Group>, Fitness)| {
            let step = group.map_or(self.last_cpu_step, |group| group.step);
            match fitness {
                Fitness::Well => Some(step),
                Fitness::Behind => Some(step.max(self.last_cpu_step).max(1)),
                _ => None,
            }
        };
        let most = nodes.iter().filter_map(if_usable).fold(self.last_cpu_step, u8::max);
        // The scheduler scales the taints to 300 points, and an empty Node has up to 100 more than a full one.
        // So a third of the scale must lie between the Nodes that come last and any other.
        let last = (3 * most).div_ceil(2).max(1);
        let has_suspects = nodes.iter().any(|(_, fitness)| *fitness == Fitness::Suspect);
        let if_unusable = |fitness| last + u8::from(has_suspects && fitness > Fitness::Suspect);
        nodes.iter().map(|node| if_usable(node).unwrap_or_else(|| if_unusable(node.1))).collect()
    }
}
