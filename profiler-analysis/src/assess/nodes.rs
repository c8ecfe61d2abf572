//! Gives each node its scores, findings and labels.

use std::collections::{BTreeMap, HashMap};

use profiler_core::finding::Finding;
use profiler_core::group::Group;
use profiler_core::label::{self, Health, Labels};
use profiler_core::metric::Metric;
use profiler_core::name::NodeName;
use profiler_core::node::{Node, NodeScore, Standing};
use profiler_core::profile::Warning;
use profiler_core::text::significant;

use super::{Assessment, Member};
use crate::History;
use crate::findings::{Examination, Twins};
use crate::history::{Series, Track};

/// Twins have the same hardware; where that is unknown, the same group.
#[derive(Clone, PartialEq, Eq, Hash)]
enum Kin {
    Hardware(String),
    Group(usize),
}

pub(super) fn describe(
    previous: &Assessment,
    next: &Assessment,
    histories: &BTreeMap<NodeName, History>,
    members: &[Member],
    group_of: &[usize],
) -> BTreeMap<NodeName, Node> {
    let kin: Vec<Kin> = members
        .iter()
        .zip(group_of)
        .map(|(member, &group)| member.track.twin_text().map_or(Kin::Group(group), Kin::Hardware))
        .collect();
    let mut families = HashMap::<&Kin, Vec<&Member>>::new();
    kin.iter().zip(members).for_each(|(kin, member)| families.entry(kin).or_default().push(member));
    let twins: HashMap<&Kin, BTreeMap<Metric, Twins>> = families
        .into_iter()
        .map(|(kin, family)| {
            (kin, Twins::of(family.iter().flat_map(|m| m.series.iter().copied()), &next.settings))
        })
        .collect();
    let group_labels: Vec<_> = next.groups.iter().map(metric_labels).collect();

    // Members are a subsequence of the histories.
    let mut members = members.iter().enumerate().peekable();
    let nodes = histories.iter().map(|(name, history)| {
        let before = previous.nodes.get(name);
        let mut node = match members.next_if(|(_, member)| member.name == name) {
            Some((index, member)) => {
                let earlier = before.map_or(&[][..], |node| &node.findings);
                let twins = &twins[&kin[index]];
                let findings = examine(
                    member,
                    twins,
                    &Examination { node: name, earlier, settings: &next.settings },
                );
                let group = &next.groups[group_of[index]];
                Node {
                    standing: Standing::Grouped,
                    group: Some(group.name.clone()),
                    suite: next.suite.clone(),
                    labels: labels(member, group, &group_labels[group_of[index]], &findings),
                    findings,
                    ..measured(name, member.track, member.series.iter().copied(), twins)
                }
            }
            None => ungrouped(name, history, before, next.thorough_disks),
        };
        node.claimed_by = history.claimed_by();
        (name.clone(), node)
    });
    nodes.collect()
}

fn measured<'a>(
    name: &NodeName,
    track: &Track,
    series: impl Iterator<Item = (Metric, &'a Series)>,
    twins: &BTreeMap<Metric, Twins>,
) -> Node {
    let score = |metric: Metric, speed: f64| significant(metric.score(speed), 12);
    let set_aside = |warning: &Warning| Warning {
        message: format!("a later run is set aside: {}", warning.message),
        ..warning.clone()
    };
    let scores = series.map(|(metric, series)| {
        let is_latest = metric.speed(series.latest.value) == series.normal;
        let node_score = NodeScore {
            value: series.latest.value,
            unit: metric.unit().into(),
            normal: if is_latest { series.latest.value } else { score(metric, series.normal) },
            // Rounded, or each new profile would rewrite the stored row of every twin.
            twins: twins.get(&metric).map(|twins| significant(metric.score(twins.median), 3)),
            warnings: series
                .latest
                .warnings
                .iter()
                .cloned()
                .chain(series.set_aside.iter().map(set_aside))
                .collect(),
        };
        (metric, node_score)
    });
    Node {
        profiled_at: Some(track.profiled_at),
        hardware: track.twin_text(),
        scores: scores.collect(),
        normal_since: Some(track.normal_since),
        ..Node::new(name.clone())
    }
}

/// A retired node has no labels. One that waits for a profile keeps those that it had.
fn ungrouped(
    name: &NodeName,
    history: &History,
    before: Option<&Node>,
    thorough_disks: bool,
) -> Node {
    let mut node = history.latest_track().map_or_else(
        || Node::new(name.clone()),
        |(suite, track)| Node {
            suite: Some(suite.into()),
            ..measured(name, track, track.series(thorough_disks), &BTreeMap::new())
        },
    );
    if history.retired {
        node.standing = Standing::Retired;
    } else if let Some(before) = before {
        (node.group, node.labels, node.findings) =
            (before.group.clone(), before.labels.clone(), before.findings.clone());
    }
    node
}

fn examine(
    member: &Member,
    twins: &BTreeMap<Metric, Twins>,
    examination: &Examination,
) -> Vec<Finding> {
    let slow = member.series.iter().flat_map(|&(metric, series)| {
        let against_twins = twins
            .get(&metric)
            .and_then(|&twins| examination.slower_than_twins(metric, series, twins));
        [examination.slower_than_before(metric, series, twins.get(&metric).copied()), against_twins]
    });
    [examination.hardware_lost(member.track)].into_iter().chain(slow).flatten().collect()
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

/// A node has no label for a metric that it has not measured.
fn labels(
    member: &Member,
    group: &Group,
    metric_labels: &MetricLabels,
    findings: &[Finding],
) -> Labels {
    let health = if findings.iter().any(|finding| finding.confirmed) {
        Health::Degraded
    } else {
        Health::Ok
    };
    let measured = member.graded.iter().flat_map(|(metric, _)| metric_labels[metric].clone());
    let general = [
        (label::GROUP.into(), group.name.to_string()),
        (label::HEALTH.into(), health.as_str().into()),
    ];
    measured.chain(general).collect()
}
