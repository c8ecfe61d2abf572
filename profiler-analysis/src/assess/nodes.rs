//! Gives each node its scores, findings and labels.

use std::collections::{BTreeMap, HashMap};

use profiler_core::group::Group;
use profiler_core::label::{self, Health, Labels};
use profiler_core::metric::Metric;
use profiler_core::name::NodeName;
use profiler_core::node::{Node, NodeScore, Standing};
use profiler_core::profile::{Score, Warning};
use profiler_core::text::significant;

use super::health::{self, Kind, Subject, TwinScores};
use super::{Assessment, Member};
use crate::findings::Twins;
use crate::history::{Method, Track};
use crate::{History, suite};

pub(super) fn describe(
    previous: &Assessment,
    next: &Assessment,
    histories: &BTreeMap<NodeName, History>,
    members: &[Member],
    group_of: &[usize],
) -> BTreeMap<NodeName, Node> {
    let placed: HashMap<&NodeName, (&Member, usize)> = members
        .iter()
        .zip(group_of)
        .map(|(member, &group)| (member.name, (member, group)))
        .collect();
    let subjects: Vec<Option<Subject>> = histories
        .iter()
        .map(|(name, history)| {
            let (suite, track) = suite::examined(history, next.suite.as_deref())?;
            let by_group =
                || placed.get(name).map(|&(_, group)| Kind::Group(&next.groups[group].name));
            let kind = track.twin_text().map(Kind::Hardware).or_else(by_group);
            Some(Subject { suite, track, kind: kind.filter(|_| !history.retired) })
        })
        .collect();
    let twin_scores = TwinScores::of(subjects.iter().flatten(), next);
    let group_labels: Vec<_> = next.groups.iter().map(metric_labels).collect();

    let nodes = histories.iter().zip(&subjects).map(|((name, history), subject)| {
        // What was said of another machine does not carry over.
        let before =
            previous.nodes.get(name).filter(|node| node.replaced_at >= history.replaced_at);
        let mut node = Node {
            replaced_at: history.replaced_at,
            claimed_by: history.claimed_by(),
            ..Node::new(name.clone())
        };
        if let Some(subject) = subject {
            let twins_of = twin_scores.twins_of(subject);
            match placed.get(name).filter(|(member, _)| !std::ptr::eq(member.track, subject.track))
            {
                Some((member, _)) => add_scores(&mut node, member.track, |_, _| None, next),
                None => add_scores(&mut node, subject.track, &twins_of, next),
            }
            node.suite = Some(subject.suite.into());
            if !history.retired {
                let earlier = before.map_or(&[][..], |node| &node.findings);
                node.findings = health::examine(name, subject.track, twins_of, earlier, next);
            }
        }
        match (placed.get(name), before) {
            _ if history.retired => node.standing = Standing::Retired,
            (Some(&(member, group)), _) => {
                node.standing = Standing::Grouped;
                node.suite.clone_from(&next.suite);
                node.group = Some(next.groups[group].name.clone());
                node.labels =
                    labels(member, &next.groups[group], &group_labels[group], before, next);
            }
            // A node that waits for a profile keeps the labels that it had.
            (None, Some(before)) => {
                (node.group, node.labels) = (before.group.clone(), before.labels.clone())
            }
            (None, None) => {}
        }
        if !node.labels.is_empty() {
            let is_degraded = node.findings.iter().any(|finding| finding.confirmed);
            let health = if is_degraded { Health::Degraded } else { Health::Ok };
            node.labels.insert(label::HEALTH.into(), health.as_str().into());
        }
        (name.clone(), node)
    });
    nodes.collect()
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
            ..plain(&series.latest)
        };
        if spec.speed(score.value) != series.baseline {
            score.normal = significant(spec.score(series.baseline), 12);
        }
        score.warnings.extend(series.set_aside.iter().map(|warning| Warning {
            message: format!("a later run is set aside: {}", warning.message),
            ..warning.clone()
        }));
        node.scores.insert(metric, score);
    }
    node.failed.clone_from(&track.failed);
    node.profiled_at = Some(track.profiled_at);
    node.hardware = track.twin_text();
    node.normal_since = Some(track.baseline_since);
}

type MetricLabels = BTreeMap<Metric, [(String, String); 2]>;

fn metric_labels(group: &Group) -> MetricLabels {
    let pairs = group.tiers.iter().map(|(&metric, tier)| {
        let score = label::score_value(group.published[&metric]);
        (
            metric,
            [
                (label::tier_key(metric), tier.to_string()),
                (label::score_key(metric), score.to_string()),
            ],
        )
    });
    pairs.collect()
}

/// A node has no label for a metric that it has not measured. Where it has measured one only with
/// another version of the benchmark than the fleet's, it keeps the labels that it had.
fn labels(
    member: &Member,
    group: &Group,
    metric_labels: &MetricLabels,
    before: Option<&Node>,
    next: &Assessment,
) -> Labels {
    let measured = member.graded.iter().flat_map(|(metric, _)| metric_labels[metric].clone());
    let outdated = member
        .track
        .metrics()
        .filter(|&metric| member.track.series(metric, next.method(metric)).is_none());
    let kept = outdated
        .flat_map(|metric| [label::tier_key(metric), label::score_key(metric)])
        .filter_map(|key| Some((key.clone(), before?.labels.get(&key)?.clone())));
    measured.chain(kept).chain([(label::GROUP.into(), group.name.to_string())]).collect()
}
