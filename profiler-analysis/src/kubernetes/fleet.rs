//! What the server knows of its nodes, and of the Kubernetes Node that each one is.

use std::collections::{BTreeMap, HashSet};
use std::net::IpAddr;
use std::sync::Arc;

use chrono::TimeDelta;
use profiler_core::Time;
use profiler_core::kubernetes::Gate;
use profiler_core::label::Labels;
use profiler_core::name::NodeName;
use profiler_core::node::{Node, Standing};
use profiler_core::service::OutOfService;

use super::{Closure, ClusterNode};
use crate::scheduling::{Fitness, Ranking};

/// A cloud's controller gives a new Node its provider id within this time.
const PROVIDER_ID_COMES_WITHIN: TimeDelta = TimeDelta::minutes(5);

#[derive(Clone, Debug, Default)]
pub struct Fleet {
    pub nodes: Vec<Arc<KnownNode>>,
    /// The provisional labels for a Node of each instance type.
    pub by_instance_type: BTreeMap<String, Labels>,
    pub ranking: Ranking,
    /// Whether the groups have inherited the names that were on the Nodes before the database knew them.
    pub has_inherited: bool,
}

impl Fleet {
    /// The Kubernetes Node that each of the fleet's nodes last matched.
    fn bindings(&self) -> impl Iterator<Item = &Binding> {
        self.nodes
            .iter()
            .filter_map(|known| known.binding.as_ref())
            .filter(|binding| !binding.deleted)
    }

    /// Leaves out the retired nodes that are neither bound to a Node nor named like one. An autoscaled
    /// cluster has many more of those than it has Nodes.
    pub(super) fn relevant_to(&self, cluster: &[&ClusterNode]) -> Vec<&KnownNode> {
        fn host(name: &str) -> &str {
            name.split_once('.').map_or(name, |(host, _)| host)
        }
        let mut hosts = HashSet::new();
        for node in cluster {
            let names = [&node.name].into_iter().chain(&node.host_names).cloned();
            let all = names.chain(node.addresses.iter().map(IpAddr::to_string));
            hosts.extend(all.map(|name| host(&name).to_ascii_lowercase()));
        }
        let is_relevant = |known: &&KnownNode| {
            !known.retired
                || known.binding.as_ref().is_some_and(|binding| !binding.deleted)
                || hosts.contains(host(known.name.as_str()))
        };
        self.nodes.iter().map(Arc::as_ref).filter(is_relevant).collect()
    }

    pub fn has_a_cluster(&self) -> bool {
        self.bindings().next().is_some()
    }

    /// Whether most of the Nodes that the database knows are among these, by both name and provider id. A name such as
    /// `master` is in many clusters.
    pub fn recognises(&self, cluster: &[&ClusterNode]) -> bool {
        let known =
            HashSet::<_>::from_iter(self.bindings().map(|known| (&known.node, &known.provider_id)));
        2 * cluster.iter().filter(|node| known.contains(&(&node.name, &node.provider_id))).count()
            > known.len()
    }
}

#[derive(Clone, Debug)]
pub struct KnownNode {
    pub name: NodeName,
    pub addresses: Vec<IpAddr>,
    /// When the node last reported anything.
    pub heard_at: Option<Time>,
    pub binding: Option<Binding>,
    pub(super) labels: Arc<Labels>,
    pub(super) retired: bool,
    /// Whether the node has a profile of its own that no other work disturbed.
    pub(super) is_measured: bool,
    pub(super) tested_at: Option<Time>,
    pub(super) below_type: Option<String>,
    /// The evidence that makes the node degraded.
    pub(super) problem: Option<String>,
    pub(super) shortfall: f64,
    pub(super) fitness: Fitness,
    /// Whether the node's life cycle keeps it out of service.
    pub(super) is_held: bool,
}

/// The Kubernetes Node that a node was last seen to be.
#[derive(Clone, Debug, PartialEq)]
pub struct Binding {
    pub node: String,
    pub provider_id: Option<String>,
    pub instance_type: Option<String>,
    pub gated: bool,
    /// Whether the Node has our taint for degraded Nodes.
    pub tainted: bool,
    pub closure: Option<Closure>,
    pub deleted: bool,
}

/// A binding that differs from the stored one.
#[derive(Clone, Debug, PartialEq)]
pub struct Rebinding {
    pub name: NodeName,
    pub binding: Binding,
    /// When the Node was created, if it is another machine than before.
    pub replaced_at: Option<Time>,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Machine {
    Same,
    Other,
    NotKnownYet,
}

impl From<&Node> for KnownNode {
    fn from(node: &Node) -> Self {
        Self {
            name: node.name.clone(),
            addresses: Vec::new(),
            heard_at: None,
            binding: None,
            labels: node.labels.clone(),
            retired: node.standing == Standing::Retired,
            is_measured: node.standing == Standing::Grouped && node.busy_runs == 0,
            tested_at: node.tested_at,
            is_held: false,
            below_type: node.below_type.clone(),
            problem: Some(crate::confirmed_evidence(node)).filter(|text| !text.is_empty()),
            shortfall: crate::worst_shortfall(node),
            fitness: Fitness::of(node),
        }
    }
}

impl KnownNode {
    /// Whether the analysis knows this Node's instance type.
    pub(super) fn is_typed_as(&self, node: &ClusterNode) -> bool {
        self.binding.as_ref().is_some_and(|binding| binding.instance_type == node.instance_type)
    }

    pub fn note_service(&mut self, out: Option<&OutOfService>) {
        (self.fitness, self.is_held) = (self.fitness.while_out(out), out.is_some());
    }

    /// Whether the Node, which has this node's name, is the machine that its scores are of.
    pub(super) fn machine(&self, node: &ClusterNode, now: Time) -> Machine {
        match (
            self.binding.as_ref().and_then(|binding| binding.provider_id.as_ref()),
            &node.provider_id,
        ) {
            (None, _) => Machine::Same,
            (Some(known), Some(seen)) if known == seen => Machine::Same,
            (Some(_), None) if now - node.created_at < PROVIDER_ID_COMES_WITHIN => {
                Machine::NotKnownYet
            }
            (Some(_), _) => Machine::Other,
        }
    }

    /// Addresses are reused, so one counts only if this node has been heard from since the Node came.
    pub(super) fn may_match_by_address(&self, node: &ClusterNode) -> bool {
        let is_heard_since = self.heard_at >= Some(node.created_at);
        match &self.binding {
            None => is_heard_since,
            Some(binding) => {
                let is_still_there =
                    binding.provider_id.is_some() || !binding.deleted || is_heard_since;
                binding.node == node.name
                    && binding.provider_id == node.provider_id
                    && is_still_there
            }
        }
    }

    /// The node's new binding, given the Node that it matches, if that differs from its present binding.
    pub(super) fn rebinding(&self, node: Option<&ClusterNode>, now: Time) -> Option<Rebinding> {
        let (binding, replaced_at) = match node.map(|node| (node, self.machine(node, now))) {
            None => (Binding { deleted: true, gated: false, ..self.binding.clone()? }, None),
            Some((_, Machine::NotKnownYet)) => return None,
            Some((node, machine)) => {
                let binding = Binding {
                    node: node.name.clone(),
                    provider_id: node.provider_id.clone(),
                    instance_type: node.instance_type.clone(),
                    gated: node.gate == Gate::Waiting,
                    tainted: !node.taints.is_empty(),
                    closure: node.closure,
                    deleted: false,
                };
                (binding, (machine == Machine::Other).then_some(node.created_at))
            }
        };
        (self.binding.as_ref() != Some(&binding)).then(|| Rebinding {
            name: self.name.clone(),
            binding,
            replaced_at,
        })
    }
}
