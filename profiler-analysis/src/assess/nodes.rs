//! Gives each node its scores, findings and labels.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use profiler_core::label::{self, Health};
use profiler_core::metric::Metric;
use profiler_core::name::NodeName;
use profiler_core::node::{Node, NodeScore, Standing};
use profiler_core::profile::Warning;
use profiler_core::text::significant;

use super::health::{self, TwinScores};
use super::kinds::Kind;
use super::labels::{GroupLabels, lower_where_slow};
use super::members::Member;
use super::memory::HealthMemory;
use super::part_counts::PartCountsByFamily;
use super::repeats::RepeatRequests;
use super::subject::Subject;
use super::{Assessment, slowed_kinds};
use crate::history::{Method, Parts, Track};
use crate::twins::Twins;
use crate::{History, suite};

/// What the survey of the whole fleet has found, against which each node is assessed.
pub(super) struct FleetContext<'a> {
    /// Each member, with the index of its group.
    members: HashMap<&'a NodeName, (Member<'a>, usize)>,
    twin_scores: TwinScores<'a>,
    /// The health of each node in service that has been profiled.
    health: HashMap<&'a NodeName, HealthMemory>,
    labels: GroupLabels,
    repeats: RepeatRequests<'a>,
}

/// The node's last assessment, unless that was of an earlier machine with its name.
pub(super) fn of_same_machine<'a>(before: Option<&'a Node>, history: &History) -> Option<&'a Node> {
    before.filter(|node| node.replaced_at >= history.replaced_at)
}

impl<'a> FleetContext<'a> {
    /// Also fills in what `next` says of whole kinds of machine, and of the nodes that wait.
    pub(super) fn new(
        previous: &Assessment,
        next: &mut Assessment,
        histories: &'a BTreeMap<NodeName, History>,
        members: Vec<Member<'a>>,
        group_of: Vec<usize>,
    ) -> Self {
        let by_name = |(member, group): (Member<'a>, usize)| (member.name, (member, group));
        let members = HashMap::from_iter(members.into_iter().zip(group_of).map(by_name));
        let live = || histories.iter().filter(|(_, history)| !history.retired);
        let group = |name| members.get(name).map(|&(_, index)| &next.groups[index].name);
        let subjects = Vec::from_iter(
            live().filter_map(|(name, history)| Subject::of(name, history, group(name), next)),
        );
        let (twin_scores, part_counts_by_family) =
            (TwinScores::of(&subjects, previous, next), PartCountsByFamily::of(&subjects));
        next.common_falls = twin_scores.common_falls();
        next.kind_findings = slowed_kinds::find(&subjects, &twin_scores, previous, next);
        next.waiting = live()
            .map(|(name, _)| name)
            .filter(|name| !members.contains_key(name))
            .cloned()
            .collect();
        let remember = |subject: &Subject<'a>| {
            let last =
                previous.health_of(subject.name, subject.history).cloned().unwrap_or_default();
            (
                subject.name,
                health::remember(
                    last,
                    subject,
                    &twin_scores.speeds_of(subject, next),
                    &part_counts_by_family,
                    next,
                ),
            )
        };
        let health = subjects.iter().map(remember).collect();
        let repeats = RepeatRequests::of(&subjects, &next.kind_findings, &health);
        Self { members, twin_scores, health, labels: GroupLabels::of(next), repeats }
    }

    pub(super) fn health_of(&self, name: &NodeName) -> Option<&HealthMemory> {
        self.health.get(name)
    }

    /// `next` is the assessment that came with this context, and `before` the node's last assessment.
    pub(super) fn assess(
        &self,
        name: &'a NodeName,
        history: &'a History,
        before: Option<&Node>,
        next: &Assessment,
    ) -> Node {
        let placed = self.members.get(name);
        let (member, group) = placed.map(|(member, index)| (member, &next.groups[*index])).unzip();
        let before = of_same_machine(before, history);
        let mut node = Node {
            replaced_at: history.replaced_at,
            claimed_by: history.claimed_by(),
            unchecked: history.unchecked.clone(),
            instance_type: history.instance_type.clone(),
            ..Node::new(name.clone())
        };
        if let Some(subject) = &Subject::of(name, history, group.map(|group| &group.name), next) {
            let twins_of = self.twin_scores.twins_of(subject);
            match member.filter(|member| !std::ptr::eq(member.track, subject.track)) {
                Some(member) => add_scores(&mut node, member.track, |_, _| None, next),
                None => add_scores(&mut node, subject.track, &twins_of, next),
            }
            (node.suite, node.busy_runs) = (Some(subject.suite.into()), subject.track.busy_runs);
            node.tested_at = subject.track.tested_at;
            if let Some(memory) = self.health_of(name) {
                node.findings = health::examine(subject, memory, before, next);
                node.accepted = health::accepted(subject, memory);
                node.wants_repeat =
                    health::is_recovering(subject, memory) || self.repeats.wants(subject);
                for speeds in self.twin_scores.speeds_of(subject, next) {
                    // The share is rounded up to a whole percent, or each new profile would rewrite the row of every twin.
                    let share =
                        speeds.smallest_slowdown().map(|share| (100.0 * share).ceil() / 100.0);
                    node.scores
                        .entry(speeds.metric)
                        .and_modify(|score| score.smallest_slowdown = share);
                }
            }
        } else if !history.retired {
            node.findings.clone_from(&history.check_findings);
        }
        let overheating = history.overheating.as_deref().filter(|_| !history.retired);
        node.findings.extend(overheating.filter(|finding| finding.since > node.tested_at).cloned());
        match member.zip(group) {
            _ if history.retired => node.standing = Standing::Retired,
            Some((member, group)) => {
                (node.standing, node.group) = (Standing::Grouped, Some(group.name.clone()));
                node.suite.clone_from(&next.suite);
                node.labels = self.labels.of_member(member, &group.name, before).into();
                lower_where_slow(&mut node, member, group, before, next);
                node.below_type = health::below_type(member, next);
                node.wants_repeat |= member.wants_repeat(next)
                    || (node.below_type.is_some() && !member.is_confirmed(next));
            }
            None => label_waiting(&mut node, history, before, &self.labels, next),
        }
        label_health(&mut node);
        node
    }
}

/// Sets the node's health label, and removes the labels of the benchmarks that fail on it.
fn label_health(node: &mut Node) {
    let is_degraded = node.findings.iter().any(|finding| finding.confirmed);
    let labels = Arc::make_mut(&mut node.labels);
    if is_degraded || !labels.is_empty() {
        let health = if is_degraded { Health::Degraded } else { Health::Ok };
        labels.insert(label::HEALTH.into(), health.as_str().into());
    }
    for &metric in node.failed.keys() {
        labels.remove(&label::tier_key(metric));
        labels.remove(&label::score_key(metric));
    }
}

/// Labels a node that has nothing to be grouped on.
fn label_waiting(
    node: &mut Node,
    history: &History,
    before: Option<&Node>,
    labels: &GroupLabels,
    next: &Assessment,
) {
    let of_the_suite = next.suite.as_deref().and_then(|suite| history.track(suite));
    let is_unreliable =
        of_the_suite.is_some_and(|track| track.metrics().any(|metric| !track.has_reliable(metric)));
    let examined = suite::examined(history, next.suite.as_deref()).map(|(_, track)| track);
    match before.filter(|node| node.group.is_some() && !node.is_provisional() && !is_unreliable) {
        // The node has labels of its own, from another suite.
        Some(before) => {
            (node.group, node.labels) = (before.group.clone(), before.labels.clone());
            Arc::make_mut(&mut node.labels)
                .extend(before.group.iter().map(|group| (label::GROUP.into(), group.to_string())));
        }
        None if let Some(group) = next.kinds.group_for(Kind::all_of(history, examined)) => {
            (node.group, node.labels) = (Some(group.clone()), labels.provisional(group).into());
        }
        None if is_unreliable || before.is_some_and(|node| !node.labels.is_empty()) => {
            Arc::make_mut(&mut node.labels)
                .insert(label::HEALTH.into(), Health::Ok.as_str().into());
        }
        None => {}
    }
}

/// Each score is by the method that the fleet is grouped on, or else by the node's latest.
fn add_scores(
    node: &mut Node,
    track: &Track,
    twins_of: impl Fn(Metric, Method) -> Option<Twins>,
    next: &Assessment,
) {
    for (&metric, score) in &track.undeclared {
        let (unit, warnings, devices) =
            (score.unit.clone(), score.warnings.clone(), score.devices.clone());
        let (value, taken_at) = (score.value, Some(track.profiled_at));
        node.scores.insert(
            metric,
            NodeScore {
                value,
                unit,
                normal: value,
                twins: None,
                labelled: None,
                smallest_slowdown: None,
                taken_at,
                warnings,
                devices,
            },
        );
    }
    for (metric, latest_method, latest_series) in track.latest_series(next.thorough_disks) {
        let (spec, method) = (next.settings.spec(metric), next.method(metric));
        let (method, series) = track
            .series(metric, method)
            .map_or((latest_method, latest_series), |series| (method, series));
        let mut score = NodeScore {
            unit: spec.unit.into(),
            twins: twins_of(metric, method).map(|twins| twins.rounded_score),
            labelled: None,
            smallest_slowdown: None,
            taken_at: Some(series.latest_at()),
            value: series.latest_value,
            normal: series.latest_value,
            warnings: series.warnings().to_vec(),
            devices: series.devices().to_vec(),
        };
        if spec.speed(score.value) != series.baseline {
            score.normal = significant(spec.score(series.baseline), 12);
        }
        score.warnings.extend(series.set_aside.iter().map(|warning| Warning {
            message: format!("{}{}", NodeScore::SET_ASIDE, warning.message),
            ..warning.clone()
        }));
        node.scores.insert(metric, score);
    }
    node.failed.clone_from(&track.failed);
    node.profiled_at = Some(track.profiled_at);
    node.hardware = track.fittings.key().map(|key| key.to_string());
    node.usable_cores = track.usable_cpus();
    node.memory_bytes = track.parts().and_then(Parts::memory_bytes);
    node.normal_since = Some(track.baseline_since);
}
