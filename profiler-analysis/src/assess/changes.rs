//! Lists a node's label changes between two assessments, each with the reason that its step of the pass gave.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use profiler_core::Time;
use profiler_core::label::{self, LabelChange};
use profiler_core::metric::Metric;
use profiler_core::name::{GroupName, NodeName};
use profiler_core::node::{Node, Standing};

use super::events;

/// Why the steps of a pass allowed a label to change that would otherwise have been held steady.
#[derive(Default)]
pub(super) struct Reasons {
    /// Why the whole fleet was grouped and ranked afresh.
    pub(super) fleet: Option<String>,
    /// Why a node was free to leave its group.
    pub(super) nodes: HashMap<NodeName, String>,
    pub(super) scores: HashMap<(GroupName, Metric), String>,
    /// Why a tier would have moved.
    pub(super) tiers: BTreeMap<Metric, String>,
}

/// One node's label changes. Its first labels do not count as a change.
pub(super) fn between(
    [before, after]: [&Node; 2],
    is_accepted: bool,
    reasons: &Reasons,
    now: Time,
) -> Vec<LabelChange> {
    if after.labels == before.labels
        || (before.labels.is_empty() && before.standing != Standing::Retired)
    {
        return Vec::new();
    }
    let reason = |key: &str| match key {
        _ if let Some(reason) = of_life_cycle(before, after) => reason.into(),
        label::HEALTH => of_health(after, is_accepted),
        label::GPUS => "its inventory lists another number of GPUs".into(),
        _ => reasons.of_speed(key, before, after),
    };
    let keys: BTreeSet<&String> = before.labels.keys().chain(after.labels.keys()).collect();
    let change = |key: &String| LabelChange {
        time: now,
        node: after.name.clone(),
        label: key.clone(),
        from: before.labels.get(key).cloned(),
        to: after.labels.get(key).cloned(),
        reason: reason(key),
    };
    keys.into_iter()
        .filter(|&key| before.labels.get(key) != after.labels.get(key))
        .map(change)
        .collect()
}

fn of_life_cycle(before: &Node, after: &Node) -> Option<&'static str> {
    match (before.standing, after.standing) {
        (_, Standing::Retired) => Some("it was retired"),
        _ if after.replaced_at > before.replaced_at => Some("another machine has taken its name"),
        (Standing::Retired, _) => Some("it came back from retirement"),
        _ => None,
    }
}

fn of_health(node: &Node, is_accepted: bool) -> String {
    match events::confirmed_evidence(node) {
        evidence if !evidence.is_empty() => evidence,
        _ if is_accepted => "an admin accepted its findings".into(),
        _ => "it recovered".into(),
    }
}

impl Reasons {
    /// The reason for a change of the node's group, a tier or a score. A failed benchmark comes before any other.
    fn of_speed(&self, key: &str, before: &Node, after: &Node) -> String {
        let metrics = [before, after]
            .into_iter()
            .flat_map(|node| node.scores.keys().chain(node.failed.keys()));
        let metric = metrics
            .copied()
            .find(|&metric| key == label::tier_key(metric) || key == label::score_key(metric));
        let (was_labelled, is_labelled) =
            (before.labels.contains_key(key), after.labels.contains_key(key));
        let labelled = |node: &Node, metric| node.scores.get(&metric)?.labelled;
        let of_node = || self.fleet.as_ref().or(self.nodes.get(&after.name)).cloned();
        let reason = match metric {
            Some(metric) if after.failed.contains_key(&metric) => {
                Some("its benchmark failed".into())
            }
            Some(metric) if before.failed.contains_key(&metric) => {
                Some("its benchmark works again".into())
            }
            Some(metric) if labelled(after, metric).is_some() => {
                Some("it is clearly slower than its group".into())
            }
            Some(metric) if labelled(before, metric).is_some() && before.group == after.group => {
                Some("it no longer counts as slower than its group".into())
            }
            _ if after.is_provisional() && before.group != after.group => Some(
                "it has the labels of its kind of machine, until it has a reliable profile".into(),
            ),
            Some(_) if !is_labelled => {
                self.fleet.clone().or(Some("it no longer has a score that counts".into()))
            }
            _ if before.group != after.group || was_labelled != is_labelled => of_node(),
            None => Some("its group was renamed".into()),
            Some(metric) => {
                let of_score =
                    after.group.clone().and_then(|group| self.scores.get(&(group, metric)));
                self.fleet.as_ref().or(of_score).or(self.tiers.get(&metric)).cloned()
            }
        };
        // A node that was not free to move has moved with the nodes around it.
        reason.unwrap_or_else(|| "its group was split or merged".into())
    }
}
