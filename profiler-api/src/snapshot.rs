//! The cluster at this moment, for the routes and the exporters.

use std::collections::HashMap;

use profiler_analysis::live::{Latest, Record};
use profiler_analysis::usage::UsageTotals;
use profiler_core::Time;
use profiler_core::hosts::HostIndex;
use profiler_core::slurm::Snapshot;
use profiler_core::status::NodeStatus;
use profiler_core::usage::{Scope, Utilisation};

use crate::app::Shared;
use crate::store::Slice;

/// Each node's state now, in the same order.
pub(crate) async fn statuses(
    app: &Shared,
    nodes: Vec<(Record, Option<Latest>)>,
) -> sqlx::Result<Vec<NodeStatus>> {
    let now = chrono::Utc::now();
    let drained = app.store.drained_nodes(now).await?;
    let drained = HostIndex::new(drained.iter().map(|name| (name.as_str(), ())));
    let status = |(record, latest): (Record, _)| NodeStatus {
        drained: drained.find(record.name.as_str()).is_some(),
        ..record.status(latest, &app.config.profiles, now)
    };
    Ok(nodes.into_iter().map(status).collect())
}

pub(crate) struct ClusterSnapshot {
    pub(crate) now: Time,
    pub(crate) nodes: Vec<(Record, Option<Latest>)>,
    pub(crate) slurm: Snapshot,
}

impl ClusterSnapshot {
    pub(crate) async fn read(app: &Shared) -> sqlx::Result<Self> {
        let nodes = app.store.live_nodes(Slice::ALL).await?;
        let now = chrono::Utc::now();
        Ok(Self { now, nodes, slurm: app.store.slurm(now).await? })
    }

    /// Slurm's figures, unless they are stale.
    pub(crate) fn fresh_slurm(&self) -> Option<&Snapshot> {
        (!self.slurm.stale).then_some(&self.slurm)
    }

    pub(crate) fn has_slurm(&self) -> bool {
        self.slurm.taken_at.is_some() || self.slurm.error.is_some()
    }

    pub(crate) fn utilisation(&self) -> Utilisation {
        let (mut totals, mut silent) = (UsageTotals::default(), 0);
        for (record, latest) in &self.nodes {
            match latest.as_ref().filter(|latest| latest.is_fresh(self.now)) {
                Some(latest) => {
                    totals.add_sample(record, &latest.agent.owners, &latest.sample, 1.0)
                }
                None => silent += 1,
            }
        }
        if let Some(snapshot) = self.fresh_slurm() {
            totals.add_slurm(snapshot, &self.nodes, self.now, 1.0);
        }
        let cause = self.slurm.error.as_deref().unwrap_or("no snapshot has come lately");
        let notes = [
            (self.has_slurm() && self.slurm.stale)
                .then(|| format!("Slurm's figures are stale, and left out: {cause}.")),
            totals
                .0
                .iter()
                .any(|((scope, _), sums)| *scope == Scope::User && sums.has_energy())
                .then(|| {
                    "A node's power is shared among its users by the CPU time that each uses."
                        .into()
                }),
            (silent > 0).then(|| {
                format!(
                    "Use and power leave out the nodes that are offline: {silent} of {}.",
                    self.nodes.len()
                )
            }),
        ];
        let mut report =
            Utilisation { notes: notes.into_iter().flatten().collect(), ..totals.report(None) };
        let powers = self.nodes.iter().filter_map(|(record, latest)| {
            Some((record.name.as_str(), latest.as_ref()?.sample.power.as_ref()?))
        });
        let powers: HashMap<&str, _> = powers.collect();
        for node in report.nodes.iter_mut().filter(|node| node.watts.is_some()) {
            node.power_covers = powers.get(node.name.as_str()).map(|power| power.covers.clone());
        }
        report
    }
}
