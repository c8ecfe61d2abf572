//! What an admin should look at, one row for each node or for each set of nodes with a common trouble.

use std::collections::HashSet;

use chrono::TimeDelta;
use profiler_core::Time;
use profiler_core::diagnosis::{Diagnosis, diagnose};
use profiler_core::hosts;
use profiler_core::name::NodeName;
use profiler_core::service::{OutOfService, OutState};
use profiler_core::status::NodeStatus;
use profiler_core::text::{count, duration, shortened};
use serde::Serialize;
use utoipa::ToSchema;

use super::schedulers::Schedulers;
use super::snapshot::ClusterSnapshot;
use crate::config::Config;
use crate::store::{Slice, Store};

/// Nodes that went silent no further apart than this are one outage.
const ONE_OUTAGE: TimeDelta = TimeDelta::minutes(5);
const LONGEST_NAME: usize = 200;

#[derive(Serialize, ToSchema)]
pub(crate) struct Attention {
    #[serde(flatten)]
    diagnosis: Diagnosis,
    /// All the nodes that the row is about.
    nodes: Vec<NodeName>,
    /// Without findings, the nodes are offline or unverified, share a name, or wait for an admin to return them.
    has_findings: bool,
    is_offline: bool,
    is_out_of_service: bool,
}

impl Attention {
    fn new(diagnosis: Diagnosis, nodes: &[&NodeStatus], has_findings: bool) -> Self {
        Self {
            diagnosis,
            nodes: nodes.iter().map(|node| node.name.clone()).collect(),
            has_findings,
            is_offline: nodes.iter().all(|node| node.has_gone_offline()),
            is_out_of_service: nodes.iter().all(|node| node.out_of_service.is_some()),
        }
    }

    fn without_findings(
        nodes: &[&NodeStatus],
        [headline, problem, remedy]: [&str; 3],
        since: Option<Time>,
    ) -> Self {
        let name = hosts::abbreviate(nodes.iter().map(|node| node.name.as_str()));
        let diagnosis = Diagnosis {
            name: if nodes.len() == 1 { name } else { shortened(&name, LONGEST_NAME) },
            confirmed: true,
            headline: headline.into(),
            problem: problem.into(),
            since,
            cause: None,
            remedy: remedy.into(),
            spared: false,
        };
        Self::new(diagnosis, nodes, false)
    }
}

/// What is confirmed comes first. A node in maintenance raises no alarm until it overruns.
pub(crate) async fn list(
    store: &Store,
    config: &Config,
    cluster: &ClusterSnapshot,
) -> sqlx::Result<Vec<Attention>> {
    let (mut found, schedulers) =
        tokio::try_join!(store.nodes(Slice::ALL, true), Schedulers::read(store, config))?;
    found.retain(|node| {
        cluster.node(&node.name).is_some_and(|node| !node.is_out(OutState::Maintenance))
    });
    let mut rows = Vec::new();
    for finding in &cluster.assessment.kind_findings {
        let nodes = Vec::from_iter(finding.nodes.iter().filter_map(|name| cluster.node(name)));
        rows.extend(
            diagnose(std::slice::from_ref(finding))
                .into_iter()
                .map(|row| Attention::new(row, &nodes, true)),
        );
    }
    for mut row in schedulers
        .mark(store, found.iter().flat_map(|node| diagnose(&node.findings)).collect())
        .await?
    {
        let Some(node) = row.name.parse().ok().and_then(|name| cluster.node(&name)) else {
            continue;
        };
        if node.has_gone_offline() {
            row.headline += &format!(", and the node has been offline for {}", silence(node));
        }
        rows.push(Attention::new(row, &[node], true));
    }
    let diagnosed = HashSet::<&NodeName>::from_iter(found.iter().map(|node| &node.name));
    rows.extend(of_statuses(cluster.nodes.iter().filter(|node| !diagnosed.contains(&node.name))));
    rows.sort_by_key(|row| !row.diagnosis.confirmed);
    Ok(rows)
}

fn silence(node: &NodeStatus) -> String {
    duration(node.silent_for_s.unwrap_or_default())
}

/// What the nodes' statuses show to be wrong.
fn of_statuses<'a>(nodes: impl Iterator<Item = &'a NodeStatus>) -> Vec<Attention> {
    let (mut rows, mut offline, mut unverified) = (Vec::new(), Vec::new(), Vec::new());
    let waits_for_admin = |out: &&OutOfService| out.overrun || out.state == OutState::KeptOut;
    for node in nodes {
        if let Some(out) = node.out_of_service.as_ref().filter(waits_for_admin) {
            let words = [
                "It is still out of service",
                &format!("it {}", out.in_words()),
                "Once it is repaired, return it.",
            ];
            rows.push(Attention::without_findings(&[node], words, Some(out.since)));
        } else if node.has_gone_offline() {
            offline.push(node);
        } else if node.name_shared {
            let words = [
                "Its name is shared",
                "more than one agent reports under this name",
                "Give each its own --node.",
            ];
            rows.push(Attention::without_findings(&[node], words, node.seen_at));
        } else if node.unverified && node.state.is_reporting() && node.out_of_service.is_none() {
            unverified.push(node);
        }
    }
    offline.sort_by_key(|node| node.seen_at);
    let is_same_outage =
        |a: &&NodeStatus, b: &&NodeStatus| a.seen_at.map(|time| time + ONE_OUTAGE) >= b.seen_at;
    for outage in offline.chunk_by_mut(is_same_outage) {
        let (since, silence) = (outage[0].seen_at, silence(outage[0]));
        outage.sort_by(|a, b| a.name.cmp(&b.name));
        let (headline, problem, remedy) = match outage.len() {
            1 => (
                "The node is silent".into(),
                format!("it has been offline for {silence}"),
                "Check the machine and its agent, or retire it.",
            ),
            nodes => (
                format!("{nodes} nodes went silent together"),
                format!("they have been offline for up to {silence}"),
                "Check their power, network and agents, or retire them.",
            ),
        };
        rows.push(Attention::without_findings(outage, [&headline, &problem, remedy], since));
    }
    if !unverified.is_empty() {
        let headline = format!("The health of {} is not known", count(unverified.len(), "node"));
        let words = [
            &headline,
            "there has been no reliable profile lately",
            "Each node's page says what keeps it from one.",
        ];
        let mut row = Attention::without_findings(&unverified, words, None);
        row.diagnosis.confirmed = false;
        rows.push(row);
    }
    rows
}
