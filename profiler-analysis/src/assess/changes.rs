//! Lists a node's label changes between two assessments, each with its reason.

use std::collections::BTreeSet;

use profiler_core::Time;
use profiler_core::label::{self, LabelChange};
use profiler_core::node::{Node, Standing};

use super::{Assessment, events};
use crate::History;
use crate::history::Track;

/// One node's label changes. Its first labels do not count as a change. `nodes` are its assessments in `previous` and `next`.
pub(super) fn between(
    previous: &Assessment,
    next: &Assessment,
    [before, after]: [&Node; 2],
    history: &History,
    now: Time,
) -> Vec<LabelChange> {
    if after.labels == before.labels
        || (before.labels.is_empty() && before.standing != Standing::Retired)
    {
        return Vec::new();
    }
    let track = next
        .suite
        .as_deref()
        .and_then(|suite| history.track(suite))
        .filter(|_| after.standing == Standing::Grouped);
    let cause = Cause { previous, next, before, after, track };
    let keys: BTreeSet<&String> = before.labels.keys().chain(after.labels.keys()).collect();
    let change = |key: &String| LabelChange {
        time: now,
        node: after.name.clone(),
        label: key.clone(),
        from: before.labels.get(key).cloned(),
        to: after.labels.get(key).cloned(),
        reason: cause.of(key),
    };
    keys.into_iter()
        .filter(|&key| before.labels.get(key) != after.labels.get(key))
        .map(change)
        .collect()
}

struct Cause<'a> {
    previous: &'a Assessment,
    next: &'a Assessment,
    before: &'a Node,
    after: &'a Node,
    track: Option<&'a Track>,
}

impl Cause<'_> {
    fn of(&self, key: &str) -> String {
        if self.after.standing == Standing::Retired {
            return "it was retired".into();
        }
        if self.after.replaced_at > self.before.replaced_at {
            return "another machine has taken its name".into();
        }
        if self.before.standing == Standing::Retired {
            return "it came back from retirement".into();
        }
        let evidence = events::confirmed_evidence(self.after);
        let renewed = self.before.normal_since != self.after.normal_since;
        let has_failed = |node: &Node| {
            let mut keys = node
                .failed
                .keys()
                .flat_map(|&metric| [label::tier_key(metric), label::score_key(metric)]);
            keys.any(|failed| failed == key)
        };
        match key {
            label::HEALTH if !evidence.is_empty() => evidence,
            label::GROUP if self.before.group == self.after.group => {
                "an admin renamed the group".into()
            }
            label::GPUS => "its inventory lists another number of GPUs".into(),
            _ if has_failed(self.after) => "its benchmark failed".into(),
            _ if has_failed(self.before) => "its benchmark works again".into(),
            _ if !self.previous.has_basis_of(self.next) => {
                let disks =
                    if self.next.thorough_disks { ", with thorough disk scores" } else { "" };
                format!(
                    "the fleet is now grouped on suite {}{disks}",
                    self.next.suite.as_deref().unwrap_or_default()
                )
            }
            _ if self.before.is_provisional() && self.after.standing == Standing::Grouped => {
                "it has a reliable profile of its own".into()
            }
            _ if self.before.standing == Standing::Grouped
                && self.after.standing == Standing::Waiting
                && key != label::HEALTH =>
            {
                "its scores are unreliable, and another node's are not".into()
            }
            _ if self.after.is_provisional() && self.before.group != self.after.group => {
                "more has been learnt of its kind of machine".into()
            }
            _ if self.previous.versions != self.next.versions => {
                "the fleet is now grouped on another version of a benchmark".into()
            }
            _ if self.previous.settings != self.next.settings => {
                "the grouping settings changed".into()
            }
            _ if let Some(track) = self.track.filter(|_| renewed) => {
                track.baseline_because.to_string()
            }
            label::HEALTH => "it recovered".into(),
            _ if self.before.group != self.after.group => "its group was split or merged".into(),
            _ if key.ends_with("-score") => "its group's score moved by more than noise".into(),
            _ => "its group's rank among the groups changed".into(),
        }
    }
}
