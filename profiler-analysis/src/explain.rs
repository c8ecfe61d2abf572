//! Says in plain words why a node has each of its labels.

use std::collections::BTreeMap;

use profiler_core::group::Group;
use profiler_core::label::{self, Health, Tier};
use profiler_core::metric::{Better, Metric};
use profiler_core::node::{Node, Standing};
use profiler_core::text::{count, join, number, percent};

use crate::Assessment;

/// A reason for each label of `node`, by key. Only the assessment's groups are read.
pub fn explain(
    node: &Node,
    assessment: &Assessment,
    is_unverified: bool,
) -> BTreeMap<String, String> {
    let group = assessment.groups.iter().find(|group| node.group.as_ref() == Some(&group.name));
    let Some(group) = group.filter(|_| node.standing == Standing::Grouped) else {
        let origin = match (node.is_provisional(), &node.instance_type) {
            (true, Some(name)) => format!(
                "Taken from other {name} nodes or its twins, until it has a reliable profile."
            ),
            (true, None) => "Taken from its twins, until it has a reliable profile.".into(),
            (false, _) => {
                "Kept from before, until the node has a profile of the fleet's suite.".into()
            }
        };
        let reason = |key: &String| {
            if key == label::HEALTH { health(node, is_unverified) } else { origin.clone() }
        };
        return node.labels.keys().map(|key| (key.clone(), reason(key))).collect();
    };
    let company = match group.nodes.len().saturating_sub(1) {
        0 => "No other node's scores are within noise of its own.".into(),
        others => {
            format!("Its baselines are within noise of those of {}.", count(others, "other node"))
        }
    };
    let mut reasons = BTreeMap::from([
        (label::GROUP.into(), company),
        (label::HEALTH.into(), health(node, is_unverified)),
    ]);
    if node.labels.contains_key(label::GPUS) {
        reasons.insert(label::GPUS.into(), "Its inventory lists this many GPUs.".into());
    }
    for (&metric, score) in &node.scores {
        let Some(published) = group.published.get(&metric) else { continue };
        let spec = assessment.settings.spec(metric);
        if let Some(own) = score.labelled {
            let reason = format!(
                "It scores {}, where its group scores {}, so it is labelled by its own score.",
                spec.display(own),
                number(*published),
            );
            reasons.extend(
                [label::tier_key(metric), label::score_key(metric)]
                    .map(|key| (key, reason.clone())),
            );
            continue;
        }
        let per_cpu = group.per_cpu.get(&metric).filter(|_| assessment.ranks_per_cpu(metric));
        let tier = format!(
            "Its baseline is {} and its group scores {}{}; {}.",
            spec.display(score.normal),
            number(*published),
            per_cpu
                .map(|score| format!(", which is {} for each CPU", number(*score)))
                .unwrap_or_default(),
            boundaries(metric, spec.better, &assessment.groups),
        );
        let held = format!(
            "The group's score ({}) to two figures, held until its members clearly move by more than {}.",
            spec.display(*published),
            percent(assessment.settings.noise_fraction(metric)),
        );
        reasons.extend([(label::tier_key(metric), tier), (label::score_key(metric), held)]);
    }
    reasons.retain(|key, _| node.labels.contains_key(key));
    reasons
}

fn health(node: &Node, is_unverified: bool) -> String {
    let evidence = join(node.findings.iter().map(|finding| &finding.evidence), "; ");
    match Health::of(&node.labels) {
        Some(Health::Degraded) => format!("Confirmed: {evidence}."),
        _ if !evidence.is_empty() => format!("Not confirmed yet: {evidence}."),
        _ if !node.accepted.is_empty() => {
            format!("An admin has accepted this: {}.", join(&node.accepted, "; "))
        }
        _ if is_unverified => {
            "Nothing has been found, but it has had no reliable profile lately.".into()
        }
        _ => "It passes its checks, and is no slower than its twins or its own past.".into(),
    }
}

fn boundaries(metric: Metric, better: Better, groups: &[Group]) -> String {
    let range = |tier: Tier| {
        let scores = groups
            .iter()
            .filter(|g| g.tiers.get(&metric) == Some(&tier))
            .filter_map(|g| g.per_cpu.get(&metric).or(g.centroid.get(&metric)));
        let (low, high) = scores.fold(None, |range, &score| {
            let (low, high) = range.unwrap_or((score, score));
            Some((score.min(low), score.max(high)))
        })?;
        let (low, high) = (number(low), number(high));
        Some(if low == high {
            format!("tier {tier} at {low}")
        } else {
            format!("tier {tier} from {low} to {high}")
        })
    };
    let ranges: Vec<String> =
        [Tier::FAST, Tier::MIDDLE, Tier::SLOW].into_iter().filter_map(range).collect();
    let direction = if better == Better::Lower { " (lower is better)" } else { "" };
    match ranges.len() {
        1 => "all the groups that are present have tier 3".into(),
        _ => format!("groups are {}{direction}", ranges.join(", ")),
    }
}
