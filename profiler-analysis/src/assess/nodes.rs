//! Gives each node its scores, findings and labels.

use std::collections::{BTreeMap, HashMap};

use profiler_core::finding::Finding;
use profiler_core::label::{self, Health};
use profiler_core::metric::Metric;
use profiler_core::name::NodeName;
use profiler_core::node::{Node, NodeScore, Standing};
use profiler_core::profile::{Score, Warning};
use profiler_core::text::significant;

use super::Assessment;
use super::health::{self, CommonFalls, Subject, TwinScores, Twinship};
use super::kinds::Kind;
use super::labels::GroupLabels;
use super::members::Member;
use super::outfits::Outfits;
use super::{repeats, slowed_kinds};
use crate::history::{Method, Track};
use crate::twins::Twins;
use crate::{History, suite};

/// The nodes, and the findings and falls of whole kinds of them.
pub(super) fn describe(
    previous: &Assessment,
    next: &Assessment,
    histories: &BTreeMap<NodeName, History>,
    members: &[Member],
    group_of: &[usize],
) -> (BTreeMap<NodeName, Node>, Vec<Finding>, CommonFalls) {
    let groups = group_of.iter().map(|&group| &next.groups[group].name);
    let placed: HashMap<&NodeName, _> =
        members.iter().zip(groups).map(|pair| (pair.0.name, pair)).collect();
    let subjects: Vec<Option<Subject>> = histories
        .iter()
        .map(|(name, history)| {
            let (suite, track) = suite::examined(history, next.suite.as_deref())?;
            let by_group = || placed.get(name).map(|&(_, group)| Twinship::Group(group));
            let kind = track.twin_text().map(Twinship::Hardware).or_else(by_group);
            Some(Subject { name, history, suite, track, kind: kind.filter(|_| !history.retired) })
        })
        .collect();
    let twin_scores = TwinScores::of(subjects.iter().flatten(), previous, next);
    let (outfits, labels) = (Outfits::of(subjects.iter().flatten()), GroupLabels::of(next));

    let nodes = histories.iter().zip(&subjects).map(|((name, history), subject)| {
        // What was said of another machine does not carry over.
        let before =
            previous.nodes.get(name).filter(|node| node.replaced_at >= history.replaced_at);
        let mut node = Node {
            replaced_at: history.replaced_at,
            claimed_by: history.claimed_by(),
            instance_type: history.instance_type.clone(),
            ..Node::new(name.clone())
        };
        if let Some(subject) = subject {
            let twins_of = twin_scores.twins_of(subject);
            match placed.get(name).filter(|(member, _)| !std::ptr::eq(member.track, subject.track))
            {
                Some((member, _)) => add_scores(&mut node, member.track, |_, _| None, next),
                None => add_scores(&mut node, subject.track, &twins_of, next),
            }
            (node.suite, node.busy_runs) = (Some(subject.suite.into()), subject.track.busy_runs);
            if !history.retired {
                let earlier = before.map_or(&[][..], |node| &node.findings);
                node.findings = health::examine(subject, twins_of, &outfits, earlier, next);
                node.wants_repeat = health::is_recovering(subject.track, &node.findings, next);
            }
        } else if !history.retired {
            node.findings.clone_from(&history.check_findings);
        }
        match placed.get(name) {
            _ if history.retired => node.standing = Standing::Retired,
            Some(&(member, group)) => {
                (node.standing, node.group) = (Standing::Grouped, Some(group.clone()));
                node.suite.clone_from(&next.suite);
                node.labels = labels.of_member(member, group, before);
                node.below_type = health::below_type(member, next);
                node.wants_repeat |= member.wants_repeat(next)
                    || (node.below_type.is_some() && !member.is_confirmed(next));
            }
            None => label_waiting(&mut node, history, before, &labels, next),
        }
        label_health(&mut node);
        (name.clone(), node)
    });
    let mut nodes = nodes.collect();
    let kind_findings = slowed_kinds::find(subjects.iter().flatten(), &twin_scores, previous, next);
    repeats::ask_twins(&mut nodes, subjects.iter().flatten(), &kind_findings);
    (nodes, kind_findings, twin_scores.common_falls())
}

/// Sets its health, and takes away the labels of the benchmarks that fail on it.
fn label_health(node: &mut Node) {
    let is_degraded = node.findings.iter().any(|finding| finding.confirmed);
    if is_degraded || !node.labels.is_empty() {
        let health = if is_degraded { Health::Degraded } else { Health::Ok };
        node.labels.insert(label::HEALTH.into(), health.as_str().into());
    }
    for &metric in node.failed.keys() {
        node.labels.remove(&label::tier_key(metric));
        node.labels.remove(&label::score_key(metric));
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
        // It has labels of its own, from another suite.
        Some(before) => (node.group, node.labels) = (before.group.clone(), before.labels.clone()),
        None if let Some(group) = next.kinds.group_for(Kind::all_of(history, examined)) => {
            (node.group, node.labels) = (Some(group.clone()), labels.provisional(group));
        }
        None if is_unreliable || before.is_some_and(|node| !node.labels.is_empty()) => {
            node.labels.insert(label::HEALTH.into(), Health::Ok.as_str().into());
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
    let plain = |score: &Score| NodeScore {
        value: score.value,
        unit: score.unit.clone(),
        normal: score.value,
        twins: None,
        taken_at: Some(track.profiled_at),
        warnings: score.warnings.clone(),
        devices: score.devices.clone(),
    };
    node.scores.extend(track.undeclared.iter().map(|(&metric, score)| (metric, plain(score))));
    for (metric, latest_method, latest_series) in track.latest_series(next.thorough_disks) {
        let (spec, method) = (next.settings.spec(metric), next.method(metric));
        let (method, series) = track
            .series(metric, method)
            .map_or((latest_method, latest_series), |series| (method, series));
        let mut score = NodeScore {
            unit: spec.unit.into(),
            // Rounded, or each new profile would rewrite the stored row of every twin.
            twins: twins_of(metric, method).map(|twins| significant(spec.score(twins.median), 3)),
            taken_at: Some(series.latest_at()),
            ..plain(&series.latest)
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
    node.failed =
        track.failed.iter().map(|(&metric, failure)| (metric, failure.cause.clone())).collect();
    node.profiled_at = Some(track.profiled_at);
    node.hardware = track.twin_text();
    node.usable_cores =
        track.parts().map(|parts| parts.usable_cores()).filter(|&cores| cores > 0.0);
    node.normal_since = Some(track.baseline_since);
}
