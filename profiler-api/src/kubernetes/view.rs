//! The cluster's Nodes as a watch last showed them.

use std::collections::BTreeMap;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use backon::ExponentialBuilder;
use futures::StreamExt;
use k8s_openapi::api::core::v1::{Node, NodeCondition, Taint};
use kube::Api;
use kube::api::ListParams;
use kube::runtime::WatchStreamExt;
use kube::runtime::watcher::{self, Event, ExponentialBackoff};
use profiler_analysis::kubernetes::{Closure, ClusterNode, Rules, SoftTaints, TaintEffect};
use profiler_core::Time;
use profiler_core::kubernetes::Gate;
use profiler_core::label;
use tokio::sync::Notify;

use super::cluster::{has_autoscaler, read_uid};
use crate::errors::causes;

const FIRST_BACKOFF: Duration = Duration::from_millis(500);
const RETRIES: ExponentialBuilder = ExponentialBuilder::new()
    .with_min_delay(FIRST_BACKOFF)
    .with_max_delay(Duration::from_secs(8))
    .without_max_times();
const PROBE_INTERVAL: Duration = Duration::from_secs(5);
const PROBE_TIMEOUT: Duration = Duration::from_secs(10);
const AUTOSCALER_CHECK: Duration = Duration::from_mins(1);

const INSTANCE_TYPE: &str = "node.kubernetes.io/instance-type";
const KARPENTER_LABELS: [&str; 2] = ["karpenter.sh/nodepool", "karpenter.sh/provisioner-name"];

/// The taints that the cluster autoscaler and Karpenter put on a Node that they are removing.
const REMOVAL_TAINTS: [&str; 3] =
    ["ToBeDeletedByClusterAutoscaler", "karpenter.sh/disrupted", "karpenter.sh/disruption"];

/// The value of the start-up taint on a Node that stays out, which no timeout removes.
pub(super) const HELD: &str = "slow";

/// A Node, without the parts that are of no concern here.
#[derive(Clone)]
pub(super) struct CachedNode {
    pub(super) node: ClusterNode,
    pub(super) taints: Vec<Taint>,
    pub(super) resource_version: String,
    pub(super) uid: Option<String>,
    /// Our condition, if the Node has it.
    pub(super) condition: Option<Box<NodeCondition>>,
}

impl CachedNode {
    pub(super) fn new(node: Node, rules: &Rules) -> Self {
        let status = node.status.unwrap_or_default();
        let addresses = status.addresses.unwrap_or_default();
        let mut conditions = status.conditions.into_iter().flatten();
        let condition = conditions.find(|condition| condition.type_ == rules.condition_type());
        let spec = node.spec.unwrap_or_default();
        let (taints, labels) =
            (spec.taints.unwrap_or_default(), node.metadata.labels.unwrap_or_default());
        let gate = taints.iter().find(|taint| rules.is_gate_key(&taint.key)).map(|taint| {
            if taint.value.as_deref() == Some(HELD) { Gate::Held } else { Gate::Waiting }
        });
        let created_at = node
            .metadata
            .creation_timestamp
            .and_then(|time| Time::from_timestamp(time.0.as_second(), 0));
        let (ips, names): (Vec<_>, Vec<_>) =
            addresses.into_iter().partition(|address| address.type_.ends_with("IP"));
        let has_other_soft_taint = taints.iter().any(|taint| {
            taint.effect == TaintEffect::PreferNoSchedule.as_str()
                && !rules.is_steering_key(&taint.key)
                && !rules.is_taint_key(&taint.key)
        });
        let keys = taints.iter().map(|taint| &taint.key);
        let is_being_removed = node.metadata.deletion_timestamp.is_some()
            || keys.clone().any(|key| REMOVAL_TAINTS.contains(&key.as_str()));
        let is_cordoned = spec.unschedulable == Some(true);
        // A Node that has labels of its own has been through the gate before.
        let was_released = labels.contains_key(&rules.key(label::GROUP))
            && !labels.contains_key(&rules.key(label::PROVISIONAL));
        let cluster_node = ClusterNode {
            closure: (is_being_removed.then_some(Closure::BeingRemoved))
                .or(is_cordoned.then_some(Closure::Cordoned)),
            maintenance_taint: keys.clone().find(|key| rules.is_maintenance_key(key)).cloned(),
            gated_again_at: (gate == Some(Gate::Waiting) && was_released).then(chrono::Utc::now),
            steering: keys.filter(|key| rules.is_steering_key(key)).cloned().collect(),
            karpenter: (KARPENTER_LABELS.iter().any(|&key| labels.contains_key(key))).then_some(
                if has_other_soft_taint { SoftTaints::Tolerated } else { SoftTaints::Obeyed },
            ),
            name: node.metadata.name.unwrap_or_default(),
            host_names: names.into_iter().map(|name| name.address).collect(),
            addresses: ips.iter().filter_map(|ip| ip.address.parse().ok()).collect(),
            gate: gate.unwrap_or_default(),
            provider_id: spec.provider_id.filter(|id| !id.is_empty()),
            instance_type: labels.get(INSTANCE_TYPE).cloned(),
            created_at: created_at.unwrap_or_default(),
            labels: labels.into_iter().filter(|(key, _)| rules.owns(key)).collect(),
            taints: (taints.iter().filter(|taint| rules.is_taint_key(&taint.key)))
                .map(|taint| (taint.key.clone(), taint.effect.clone()))
                .collect(),
        };
        Self {
            node: cluster_node,
            taints,
            uid: node.metadata.uid,
            condition: condition.map(Box::new),
            resource_version: node.metadata.resource_version.unwrap_or_default(),
        }
    }

    /// Updates the Node from a newer copy. A taint has no timestamp, so the start-up taint is dated by when we first
    /// saw it.
    fn follow(&mut self, before: &Self) {
        self.node.gated_again_at = match (before.node.gate, self.node.gate) {
            (Gate::Waiting, Gate::Waiting) => before.node.gated_again_at,
            (_, gate) => (gate == Gate::Waiting).then(chrono::Utc::now),
        };
    }

    /// Resource versions of one kind of object are decimal numbers that grow.
    fn age(&self) -> (usize, &str) {
        (self.resource_version.len(), &self.resource_version)
    }
}

#[derive(Default)]
pub(super) struct State {
    /// `None` until a whole list has arrived: unknown is not empty.
    pub(super) nodes: Option<BTreeMap<String, CachedNode>>,
    /// The uid of the cluster that the Nodes are in, if it may be read.
    pub(super) cluster_uid: Option<String>,
    pub(super) has_autoscaler: bool,
    pub(super) unreachable: Option<String>,
    /// When Kubernetes last answered anything.
    pub(super) answered_at: Option<Time>,
}

#[derive(Default)]
pub(super) struct View {
    state: Mutex<State>,
    pub(super) changed: Notify,
}

impl View {
    pub(super) fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Caches a Node, unless a newer copy is here, as it is when a watch event trails our own patch.
    pub(super) fn update(&self, mut seen: CachedNode, may_add: bool) {
        let mut state = self.state();
        let Some(nodes) = &mut state.nodes else { return };
        let before = nodes.get(&seen.node.name);
        // Kubernetes gives only the second of a Node's creation. Seeing it appear narrows that down.
        let second = seen.node.created_at;
        let appeared_at = before.map_or_else(chrono::Utc::now, |before| before.node.created_at);
        seen.node.created_at = appeared_at.clamp(second, second + chrono::TimeDelta::seconds(1));
        before.into_iter().for_each(|before| seen.follow(before));
        if before.map_or(may_add, |before| before.age() < seen.age()) {
            if before.is_none_or(|before| before.node != seen.node) {
                self.changed.notify_one();
            }
            nodes.insert(seen.node.name.clone(), seen);
        }
    }

    pub(super) fn set_unreachable(&self, reason: Option<String>) {
        let mut state = self.state();
        if reason.is_none() {
            state.answered_at = Some(chrono::Utc::now());
        }
        if state.unreachable != reason {
            match &reason {
                Some(reason) => tracing::warn!("cannot watch Kubernetes: {reason}"),
                None => tracing::info!("Kubernetes answers again"),
            }
            state.unreachable = reason;
            self.changed.notify_one();
        }
    }

    /// A watch says nothing while no Node changes, and the same when the API server is frozen. So this
    /// asks for one Node now and then. It never returns.
    pub(super) async fn probe(&self, api: &Api<Node>) {
        loop {
            let pause =
                if self.state().unreachable.is_some() { FIRST_BACKOFF } else { PROBE_INTERVAL };
            tokio::time::sleep(pause).await;
            match tokio::time::timeout(
                PROBE_TIMEOUT,
                api.list_metadata(&ListParams::default().limit(1)),
            )
            .await
            {
                Err(_) => self
                    .set_unreachable(Some(format!("no answer in {} s", PROBE_TIMEOUT.as_secs()))),
                Ok(Err(error)) if self.state().unreachable.is_none() => {
                    self.set_unreachable(Some(causes(&error)))
                }
                Ok(Ok(_)) if self.state().nodes.is_some() => self.set_unreachable(None),
                Ok(_) => {}
            }
        }
    }

    pub(super) async fn until_unreachable(&self) {
        while self.state().unreachable.is_none() {
            tokio::time::sleep(FIRST_BACKOFF).await;
        }
    }

    /// The cluster's uid, and whether it has the autoscaler. It asks until Kubernetes answers.
    async fn identify(&self, api: &Api<Node>) -> (Option<String>, bool) {
        loop {
            let client = || api.clone().into_client();
            match tokio::try_join!(read_uid(client()), has_autoscaler(client())) {
                Ok(identity) => return identity,
                Err(error) => self.set_unreachable(Some(causes(error.as_ref()))),
            }
            tokio::time::sleep(PROBE_INTERVAL).await;
        }
    }

    /// Returns once the cluster autoscaler runs, since it may be installed at any time.
    pub(super) async fn wait_for_autoscaler(&self, api: &Api<Node>) {
        while !self.state().has_autoscaler {
            tokio::time::sleep(AUTOSCALER_CHECK).await;
            let is_there = has_autoscaler(api.clone().into_client()).await.unwrap_or(false);
            self.state().has_autoscaler |= is_there;
        }
    }

    /// Follows the cluster. It never returns.
    pub(super) async fn follow(&self, api: &Api<Node>, rules: &Rules) {
        let events = watcher::watcher(api.clone(), watcher::Config::default().page_size(250));
        let mut events = events.backoff(ExponentialBackoff::from(RETRIES)).boxed();
        let mut listed = BTreeMap::new();
        while let Some(event) = events.next().await {
            match event {
                Err(error) => {
                    self.set_unreachable(Some(causes(&error)));
                    continue;
                }
                Ok(Event::Init) => {
                    listed.clear();
                    continue;
                }
                Ok(Event::InitApply(node)) => {
                    let mut seen = CachedNode::new(node, rules);
                    let state = self.state();
                    let before = state.nodes.as_ref().and_then(|nodes| nodes.get(&seen.node.name));
                    before
                        .filter(|before| before.uid == seen.uid)
                        .into_iter()
                        .for_each(|before| seen.follow(before));
                    listed.insert(seen.node.name.clone(), seen);
                }
                Ok(Event::InitDone) => {
                    let (uid, has_autoscaler) = self.identify(api).await;
                    let mut state = self.state();
                    (state.cluster_uid, state.has_autoscaler) = (uid, has_autoscaler);
                    state.nodes = Some(std::mem::take(&mut listed));
                    self.changed.notify_one();
                }
                Ok(Event::Apply(node)) => self.update(CachedNode::new(node, rules), true),
                Ok(Event::Delete(node)) => {
                    self.state()
                        .nodes
                        .as_mut()
                        .and_then(|nodes| nodes.remove(&node.metadata.name?));
                    self.changed.notify_one();
                }
            }
            self.set_unreachable(None);
        }
    }
}
