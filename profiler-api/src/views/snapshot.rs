//! The cluster at this moment, for the routes and the exporters.

use std::sync::Arc;

use profiler_analysis::Assessment;
use profiler_analysis::live::{Latest, Record};
use profiler_analysis::usage::{SlurmMembership, UsageTotals};
use profiler_core::Time;
use profiler_core::name::{NodeName, natural_order};
use profiler_core::slurm::Snapshot;
use profiler_core::status::{NodeStatus, State};
use profiler_core::usage::{Use, Utilisation};

use crate::config::Config;
use crate::store::{Closure, SlurmStates, Store};

/// One node's status now, even if it is retired.
pub(crate) async fn status_of(
    store: &Store,
    config: &Config,
    name: &NodeName,
) -> sqlx::Result<NodeStatus> {
    let ((record, latest), in_slurm) = (store.live_node(name).await?, store.slurm_states().await?);
    Ok(status_at(config, &in_slurm, chrono::Utc::now())(record, latest))
}

/// The retired nodes, in natural order. Each has only its name and its state.
pub(crate) async fn retired(store: &Store, config: &Config) -> sqlx::Result<Vec<NodeStatus>> {
    let now = chrono::Utc::now();
    let status = |name| NodeStatus {
        state: State::Retired,
        ..Record::new(name).status(None, &config.profiles, now)
    };
    Ok(store.node_names(true).await?.into_iter().map(status).collect())
}

/// The function that gives a node's status at the time `now`.
fn status_at(
    config: &Config,
    in_slurm: &SlurmStates,
    now: Time,
) -> impl Fn(Record, Option<Latest>) -> NodeStatus {
    let (closures, is_powered_down) = (in_slurm.closures(), in_slurm.is_powered_down());
    let is_fresh = in_slurm.is_fresh(now);
    move |mut record, latest| {
        let closure = closures.find(record.name.as_str());
        closure.iter().for_each(|closure| closure.mark(&mut record));
        let mut status = record.status(latest, &config.profiles, now);
        match closure.filter(|_| is_fresh) {
            Some(Closure::ReservedForTest) => status.reserved_for_test = true,
            closure => status.drained = closure.is_some(),
        }
        if !status.state.is_reporting() && is_powered_down(status.name.as_str(), status.seen_at) {
            status.state = State::PoweredDown;
            if let Some(overdue) = &mut status.overdue {
                overdue.obstacle = "Slurm has powered it down".into();
            }
        }
        status
    }
}

/// Whether a collector has ever sent a snapshot of Slurm, or an error in its place.
pub(crate) fn has_collector(slurm: &Snapshot) -> bool {
    slurm.taken_at.is_some() || slurm.error.is_some()
}

pub(crate) struct ClusterSnapshot {
    pub(crate) now: Time,
    /// The nodes that are not retired, in natural order.
    pub(crate) nodes: Vec<NodeStatus>,
    /// The last assessment, without its nodes.
    pub(crate) assessment: Assessment,
    pub(crate) slurm: Snapshot,
    /// The rows for nodes are in `use_by_node`, since few readers want them.
    pub(crate) utilisation: Utilisation,
    pub(crate) use_by_node: Vec<Use>,
}

impl ClusterSnapshot {
    pub(crate) async fn read(store: &Store, config: &Config) -> sqlx::Result<Self> {
        let now = chrono::Utc::now();
        let (slurm, in_slurm) = (store.slurm(now).await?, store.slurm_states().await?);
        let status = status_at(config, &in_slurm, now);
        let (mut totals, mut nodes) = (UsageTotals::default(), Vec::<NodeStatus>::new());
        let membership = if slurm.stale {
            Arc::<SlurmMembership>::default()
        } else {
            store.slurm_membership().await?
        };
        let add = |record: Record, latest: Option<Latest>| {
            if let Some(latest) = latest.as_ref().filter(|latest| latest.is_fresh(now)) {
                totals.add_sample(&record, &latest.agent.owners, &latest.sample, 1.0);
                totals.add_slurm_load(&membership, &record, &latest.sample, 1.0);
            }
            nodes.push(status(record, latest));
        };
        store.each_live_node(add).await?;
        if !slurm.stale {
            totals.add_allocation(
                &slurm,
                nodes.iter().map(|node| (&node.name, node.group.as_ref())),
                1.0,
            );
        }
        let (mut utilisation, assessment) = (totals.at_present(), store.assessment().await?);
        let mut use_by_node = std::mem::take(&mut utilisation.nodes);
        for row in use_by_node.iter_mut().filter(|row| row.watts.is_some()) {
            let power = find(&nodes, &row.name).and_then(|node| node.power.as_ref());
            row.power_covers = power.map(|power| power.covers.clone());
        }
        let mut cluster = Self { now, nodes, assessment, slurm, utilisation, use_by_node };
        cluster.utilisation.notes = cluster.notes();
        Ok(cluster)
    }

    pub(crate) fn node(&self, name: &NodeName) -> Option<&NodeStatus> {
        find(&self.nodes, name.as_str())
    }

    /// Slurm's figures, unless they are stale.
    pub(crate) fn fresh_slurm(&self) -> Option<&Snapshot> {
        (!self.slurm.stale).then_some(&self.slurm)
    }

    fn notes(&self) -> Vec<String> {
        let is_silent =
            |node: &&NodeStatus| matches!(node.state, State::Offline | State::PlannedOutage);
        let silent = self.nodes.iter().filter(is_silent).count();
        let cause = self.slurm.error.as_deref().unwrap_or("no snapshot has come lately");
        let notes = [
            (has_collector(&self.slurm) && self.slurm.stale)
                .then(|| format!("Slurm's figures are stale, and left out: {cause}.")),
            (silent > 0).then(|| {
                format!(
                    "Use and power leave out the nodes that are offline: {silent} of {}.",
                    self.nodes.len()
                )
            }),
            self.utilisation.users.iter().any(|user| user.watts.is_some()).then(|| {
                "A node's power is shared among its users by the CPU time that each uses.".into()
            }),
        ];
        notes.into_iter().flatten().collect()
    }
}

fn find<'a>(nodes: &'a [NodeStatus], name: &str) -> Option<&'a NodeStatus> {
    nodes.get(nodes.binary_search_by(|node| natural_order(node.name.as_str(), name)).ok()?)
}
