//! The nodes that Slurm gives no work or has powered down, kept apart from its snapshot since every status needs them.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use chrono::TimeDelta;
use profiler_analysis::live::Record;
use profiler_core::Time;
use profiler_core::event::{EventKind, NewEvent};
use profiler_core::hosts::HostIndex;
use profiler_core::slurm::{SlurmNode, Snapshot};
use serde::{Deserialize, Serialize};

use super::Store;
use super::documents::Document;
use super::slurm::STALE_AFTER;

pub(crate) const SPARED_BY_SLURM: &str =
    "it is not drained, since slurm.max_drained_share is reached";

/// An agent may stop this long after Slurm begins to power its node down, and start this long after it is up.
const AGENT_LAG: TimeDelta = TimeDelta::minutes(2);

/// How long a node is remembered after Slurm last listed it as powered down.
const REMEMBERED_FOR: TimeDelta = TimeDelta::days(90);

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct SlurmStates {
    /// The drained nodes by Slurm's name, each with the finding if it was we who drained it.
    nodes: BTreeMap<String, Option<String>>,
    /// The nodes that get no new jobs, by Slurm's name and by their host's.
    closed: BTreeMap<String, Closure>,
    spared: BTreeSet<String>,
    /// When each node was last seen to be powered down, by Slurm's name and by its host's.
    powered_down: BTreeMap<String, Time>,
    /// When each node was last seen powered down, for those that Slurm no longer lists as powered down, such as a node
    /// that has failed to start.
    woken: BTreeMap<String, Time>,
    drains: bool,
    makes_room: bool,
    seen_at: Option<Time>,
}

/// Why Slurm gives a node no new jobs.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Closure {
    DrainedForFault,
    /// Someone else has drained the node, or we have for its maintenance.
    Drained,
    MaintenanceReservation,
    ReservedForTest,
}

impl Closure {
    pub(crate) fn is_by_others(self) -> bool {
        matches!(self, Self::Drained | Self::MaintenanceReservation)
    }

    pub(crate) fn mark(self, record: &mut Record) {
        record.is_closed_by_others |= self.is_by_others();
        record.is_closed_by_us |= !self.is_by_others();
    }
}

impl Document for SlurmStates {
    const NAME: &str = "drains";
}

impl SlurmStates {
    /// What the snapshot shows, and the events for what we have done since.
    pub(super) fn next(&self, snapshot: &Snapshot, now: Time) -> (Self, Vec<NewEvent>) {
        let drained = || snapshot.nodes.iter().filter(|node| node.state.contains("drain"));
        // A collector that does not drain cannot tell whose a drain is.
        let nodes = BTreeMap::from_iter(drained().map(|node| {
            let remembered = self.our_finding(&node.name).filter(|_| !snapshot.drains);
            (node.name.clone(), node.drained_for.clone().or(remembered))
        }));
        let closure = |node: &SlurmNode| match nodes.get(&node.name) {
            Some(Some(_)) => Some(Closure::DrainedForFault),
            Some(None) => Some(Closure::Drained),
            None if node.in_maintenance => Some(Closure::MaintenanceReservation),
            None => node.reserved_for_test.then_some(Closure::ReservedForTest),
        };
        let closed = snapshot.nodes.iter().filter_map(|node| Some((node, closure(node)?)));
        let closed = closed
            .flat_map(|(node, closure)| node.names().map(move |name| (name.clone(), closure)));
        let [powered_down, woken] = self.next_powered_down(snapshot, now);
        let next = Self {
            closed: closed.collect(),
            nodes,
            spared: snapshot.spared.iter().cloned().collect(),
            drains: snapshot.drains,
            makes_room: snapshot.makes_room,
            powered_down,
            woken,
            seen_at: Some(now),
        };
        let events = self.events_until(&next);
        (next, events)
    }

    fn our_finding(&self, name: &str) -> Option<String> {
        self.nodes.get(name).cloned().flatten()
    }

    fn next_powered_down(&self, snapshot: &Snapshot, now: Time) -> [BTreeMap<String, Time>; 2] {
        let listed: HashSet<&String> = snapshot.nodes.iter().flat_map(SlurmNode::names).collect();
        let down =
            snapshot.nodes.iter().filter(|node| node.powered_down).flat_map(SlurmNode::names);
        let mut all = self.powered_down.clone();
        all.extend(down.map(|name| (name.clone(), now)));
        // Before release 23.02, Slurm leaves a cloud node out of its lists once it is powered down.
        let is_up = |name: &String, seen_at: &mut Time| {
            listed.contains(name) && now - *seen_at >= AGENT_LAG
        };
        let mut woken = self.woken.clone();
        woken.extend(all.extract_if(.., is_up));
        [all, woken].map(|mut nodes| {
            nodes.retain(|_, seen_at| now - *seen_at < REMEMBERED_FOR);
            nodes
        })
    }

    fn events_until(&self, next: &Self) -> Vec<NewEvent> {
        let event = |kind, name: &String, text| NewEvent {
            node: name.parse().ok(),
            ..NewEvent::new(kind, text)
        };
        let drained =
            next.nodes.keys().filter(|name| self.our_finding(name).is_none()).filter_map(|name| {
                let text = format!("{name} is drained in Slurm: {}.", next.our_finding(name)?);
                Some(event(EventKind::NodeDrained, name, text))
            });
        let resumed = self
            .nodes
            .keys()
            .filter(|name| self.our_finding(name).is_some() && !next.nodes.contains_key(*name));
        let resumed = resumed.map(|name| {
            event(EventKind::NodeResumed, name, format!("{name} is no longer drained in Slurm."))
        });
        let spared = next.spared.difference(&self.spared).map(|name| {
            event(
                EventKind::NodeSpared,
                name,
                format!("{name} still takes work: {SPARED_BY_SLURM}."),
            )
        });
        drained.chain(resumed).chain(spared).collect()
    }

    pub(crate) fn is_fresh(&self, now: Time) -> bool {
        self.seen_at.is_some_and(|time| now - time <= STALE_AFTER)
    }

    /// Why Slurm gives each node no work, as last seen, even if Slurm's figures are stale.
    pub(crate) fn closures(&self) -> HostIndex<'_, Closure> {
        HostIndex::new(self.closed.iter().map(|(name, closure)| (name.as_str(), *closure)))
    }

    /// The drained nodes, by Slurm's name.
    pub(crate) fn drained(&self) -> impl Iterator<Item = &String> {
        self.nodes.keys()
    }

    pub(crate) fn drains(&self, now: Time) -> bool {
        self.drains && self.is_fresh(now)
    }

    pub(crate) fn makes_room(&self, now: Time) -> bool {
        self.makes_room && self.is_fresh(now)
    }

    pub(crate) fn spared(self, now: Time) -> BTreeSet<String> {
        if self.is_fresh(now) { self.spared } else { BTreeSet::new() }
    }

    /// Tells whether Slurm has powered down a silent node, given its name and the time of its last report. That
    /// holds while Slurm's figures are stale too, or an outage of the controller would set off an alarm for each.
    pub(crate) fn is_powered_down(&self) -> impl Fn(&str, Option<Time>) -> bool {
        let index =
            HostIndex::new(self.powered_down.iter().map(|(name, time)| (name.as_str(), *time)));
        move |name, last_report| {
            index.find(name).is_some_and(|seen_at| last_report <= Some(seen_at + AGENT_LAG))
        }
    }

    /// The nodes that Slurm has listed as powered down since a time.
    pub(crate) fn powered_down_since(&self, time: Time) -> HostIndex<'_, ()> {
        let since =
            self.powered_down.iter().chain(&self.woken).filter(|(_, seen_at)| **seen_at >= time);
        let names = BTreeSet::from_iter(since.map(|(name, _)| name.as_str()));
        HostIndex::new(names.into_iter().map(|name| (name, ())))
    }

    /// Whether Slurm's next snapshot may yet explain a silence that began at this time.
    pub(crate) fn may_yet_explain(&self, silent_since: Time, now: Time) -> bool {
        self.is_fresh(now) && self.seen_at < Some(silent_since)
    }
}

impl Store {
    pub(crate) async fn slurm_states(&self) -> sqlx::Result<SlurmStates> {
        self.document().await
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn silence_counts_from_the_last_time_that_slurm_listed_a_node_as_powered_down() {
        let day = |number| Time::UNIX_EPOCH + TimeDelta::days(number);
        let snapshot = |nodes: &[(&str, bool)]| {
            let node = |&(name, powered_down): &(&str, bool)| SlurmNode {
                name: name.into(),
                powered_down,
                ..SlurmNode::default()
            };
            Snapshot { nodes: nodes.iter().map(node).collect(), ..Snapshot::default() }
        };
        let (first, _) = SlurmStates::default()
            .next(&snapshot(&[("failed", true), ("unlisted", true)]), day(10));
        let (next, _) = first.next(&snapshot(&[("failed", false)]), day(11));
        assert_eq!(
            ["failed", "unlisted"].map(|name| next.is_powered_down()(name, Some(day(1)))),
            [false, true]
        );
        let is_kept = |since| {
            ["failed", "unlisted"]
                .map(|name| next.powered_down_since(day(since)).find(name).is_some())
        };
        assert_eq!((is_kept(9), is_kept(11)), ([true; 2], [false; 2]));
    }
}
