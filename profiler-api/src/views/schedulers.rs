//! What the schedulers make of nodes that should get no work: whom a cap spares, and what runs there already.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use profiler_analysis::usage::SlurmMembership;
use profiler_core::diagnosis::Diagnosis;
use profiler_core::kubernetes::LabellerReport;
use profiler_core::name::NodeName;

use crate::config::Config;
use crate::store::{SPARED_BY_SLURM, Store};

pub(crate) struct Schedulers {
    /// Why each spared node is spared, by its name.
    spared: BTreeMap<String, String>,
    in_slurm: Arc<SlurmMembership>,
    drained: BTreeSet<String>,
    slurm_drains: bool,
    labeller_writes: bool,
}

impl Schedulers {
    pub(crate) async fn read(store: &Store, config: &Config) -> sqlx::Result<Self> {
        let (states, now) = (store.slurm_states().await?, chrono::Utc::now());
        let (slurm_drains, mut labeller_writes) = (states.drains(now), false);
        let drained = states.drained().cloned().collect();
        let mut spared = BTreeMap::from_iter(
            states.spared(now).into_iter().map(|name| (name, SPARED_BY_SLURM.into())),
        );
        if config.kubernetes.labels {
            let report: LabellerReport = store.document().await?;
            labeller_writes = !report.dry_run && report.paused.is_none();
            spared
                .extend(report.spared.into_iter().map(|(name, reason)| (name.to_string(), reason)));
        }
        Ok(Self {
            spared,
            drained,
            in_slurm: store.slurm_membership().await?,
            slurm_drains,
            labeller_writes,
        })
    }

    pub(crate) fn spared(&self) -> impl Iterator<Item = &str> {
        self.spared.keys().map(String::as_str)
    }

    /// A sentence for a node that has returned, if Slurm still has it drained.
    pub(crate) fn who_may_hold(&self, node: &NodeName) -> &'static str {
        match self.in_slurm.name_in_slurm(node.as_str()) {
            Some(name) if self.drained.contains(name) => {
                " Slurm resumes it shortly, unless someone else has drained it or changed the reason: see `sinfo -R`."
            }
            _ => "",
        }
    }

    /// A sentence for a node in maintenance, if there is anything to say.
    pub(crate) async fn why_it_still_gets_work(
        &self,
        store: &Store,
        node: &NodeName,
    ) -> sqlx::Result<&'static str> {
        if !self.slurm_drains && self.in_slurm.name_in_slurm(node.as_str()).is_some() {
            return Ok(
                " Slurm still gives it jobs, since no collector runs with slurm.drain = \"on\".",
            );
        }
        let is_in_kubernetes = !kube_nodes(store, std::slice::from_ref(node)).await?.is_empty();
        let reason = " Kubernetes still gives it Pods, since the labeller is not writing.";
        Ok(if is_in_kubernetes && !self.labeller_writes { reason } else { "" })
    }

    /// Adds to each degraded node's row whether it is spared, and how to list its work.
    pub(crate) async fn mark(
        &self,
        store: &Store,
        mut rows: Vec<Diagnosis>,
    ) -> sqlx::Result<Vec<Diagnosis>> {
        let degraded = Vec::from_iter(
            rows.iter().filter(|row| row.confirmed).flat_map(|row| row.name.parse()),
        );
        let kube_nodes = kube_nodes(store, &degraded).await?;
        for row in &mut rows {
            if let Some(reason) = self.spared.get(&row.name) {
                row.remedy =
                    format!("It is spared, and still takes work: {reason}. {}", row.remedy);
                row.spared = true;
            }
            // The name goes into a command that people paste.
            let in_slurm = self
                .in_slurm
                .name_in_slurm(&row.name)
                .filter(|name| name.parse::<NodeName>().is_ok());
            let jobs = in_slurm.map(|name| format!("`squeue -w {name}` lists the jobs on it."));
            let pods = kube_nodes.get(&row.name).map(|name| {
                format!("`kubectl get pods -A --field-selector spec.nodeName={name}` lists the Pods on it.")
            });
            for advice in jobs.into_iter().chain(pods).filter(|_| row.confirmed) {
                row.remedy = format!("{} {advice}", row.remedy);
            }
        }
        Ok(rows)
    }
}

/// The Kubernetes Node of each of these nodes that has one.
async fn kube_nodes(store: &Store, names: &[NodeName]) -> sqlx::Result<BTreeMap<String, String>> {
    let rows = store.node_rows(names).await?.into_iter();
    Ok(rows
        .filter_map(|row| {
            Some((row.name.to_string(), row.binding().filter(|binding| !binding.deleted)?.node))
        })
        .collect())
}
