//! The nodes that Slurm has as drained, kept apart from its snapshot since every status needs them.

use std::collections::BTreeMap;

use profiler_core::Time;
use profiler_core::event::{EventKind, NewEvent};
use profiler_core::slurm::Snapshot;
use serde::{Deserialize, Serialize};

use super::Store;
use super::documents::Document;
use super::slurm::STALE_AFTER;

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Drains {
    /// By Slurm's name, each with the finding if it was we who drained it.
    nodes: BTreeMap<String, Option<String>>,
    /// The host names of those whose host has another name.
    hosts: Vec<String>,
    seen_at: Option<Time>,
}

impl Document for Drains {
    const NAME: &str = "drains";
}

impl Drains {
    /// What the snapshot shows, and the events for what we have done since.
    pub(super) fn next(&self, snapshot: &Snapshot, now: Time) -> (Self, Vec<NewEvent>) {
        let ours = |drains: &Self, name: &String| drains.nodes.get(name).cloned().flatten();
        let drained = || snapshot.nodes.iter().filter(|node| node.state.contains("drain"));
        // A collector that does not drain cannot tell whose a drain is.
        let nodes = drained().map(|node| {
            (node.name.clone(), node.drained_for.clone().or_else(|| ours(self, &node.name)))
        });
        let hosts = drained().filter_map(|node| node.host.clone()).collect();
        let next = Self { nodes: nodes.collect(), hosts, seen_at: Some(now) };
        let event = |kind, name: &String, text| NewEvent {
            node: name.parse().ok(),
            ..NewEvent::new(kind, text)
        };
        let drained =
            next.nodes.keys().filter(|name| ours(self, name).is_none()).filter_map(|name| {
                let text = format!("{name} is drained in Slurm: {}.", ours(&next, name)?);
                Some(event(EventKind::NodeDrained, name, text))
            });
        let resumed = self
            .nodes
            .keys()
            .filter(|name| ours(self, name).is_some() && !next.nodes.contains_key(*name));
        let resumed = resumed.map(|name| {
            event(EventKind::NodeResumed, name, format!("{name} is no longer drained in Slurm."))
        });
        let events = drained.chain(resumed).collect();
        (next, events)
    }
}

impl Store {
    /// By Slurm's names and by their hosts'. There are none while its figures are stale.
    pub(crate) async fn drained_nodes(&self, now: Time) -> sqlx::Result<Vec<String>> {
        let Drains { nodes, hosts, seen_at } = self.document().await?;
        let is_fresh = seen_at.is_some_and(|time| now - time <= STALE_AFTER);
        Ok(nodes.into_keys().chain(hosts).filter(|_| is_fresh).collect())
    }
}
