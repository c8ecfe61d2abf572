//! Asks for the profiles that will show whether one node is sick, or its whole kind has slowed down.

use std::collections::{BTreeMap, HashMap, HashSet};

use profiler_core::Time;
use profiler_core::finding::{Finding, FindingKind};
use profiler_core::name::NodeName;
use profiler_core::node::Node;

use super::health::{Subject, Twinship};

/// A node that slowed down as its kernel or firmware changed may be only the first of its kind to be
/// profiled. So its twins are profiled now, and not in a week, when it would long have been degraded.
pub(super) fn ask_twins<'a>(
    nodes: &mut BTreeMap<NodeName, Node>,
    subjects: impl Iterator<Item = &'a Subject<'a>> + Clone,
    kind_findings: &[Finding],
) {
    let mut first_drops = HashMap::<&Twinship, Time>::new();
    for subject in subjects.clone() {
        let drops = nodes[subject.name].findings.iter().filter(|found| {
            found.kind == FindingKind::SlowerThanBefore && !found.is_about_network()
        });
        let with_change = drops
            .filter_map(|drop| drop.since)
            .filter(|&time| subject.track.change_at(time).is_some());
        if let Some((kind, time)) = subject.kind.as_ref().zip(with_change.min()) {
            first_drops.entry(kind).and_modify(|first| *first = time.min(*first)).or_insert(time);
        }
    }
    let unconfirmed: HashSet<&NodeName> = kind_findings
        .iter()
        .filter(|found| !found.confirmed && !found.is_about_network())
        .flat_map(|found| &found.nodes)
        .collect();
    for subject in subjects {
        let first_drop = subject.kind.as_ref().and_then(|kind| first_drops.get(kind));
        let is_wanted = unconfirmed.contains(subject.name)
            || first_drop.is_some_and(|&time| subject.track.profiled_at < time);
        if let Some(node) = nodes.get_mut(subject.name).filter(|_| is_wanted) {
            node.wants_repeat = true;
        }
    }
}
