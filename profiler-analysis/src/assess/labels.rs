//! Gives a node its group's labels, lowered where the node is slow. A node with no reliable profile gets those of its
//! kind.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use profiler_core::finding::FindingKind;
use profiler_core::group::Group;
use profiler_core::label::{self, Health, Labels, Tier};
use profiler_core::metric::Metric;
use profiler_core::name::GroupName;
use profiler_core::node::Node;

use super::Assessment;
use super::health::{WELL_BELOW_NOISES, is_well_below};
use super::members::{Member, MemberScore};

/// Each group's labels by metric, the dormant groups' too.
pub(super) struct GroupLabels(HashMap<GroupName, MetricLabels>);

type MetricLabels = BTreeMap<Metric, Vec<(String, String)>>;

impl GroupLabels {
    pub(super) fn of(assessment: &Assessment) -> Self {
        Self(
            assessment
                .all_groups()
                .map(|group| (group.name.clone(), metric_labels(group)))
                .collect(),
        )
    }

    /// A node has no label for a metric that it has not measured. Where it has measured one reliably
    /// only with another version of the benchmark than the fleet's, it keeps the labels that it had.
    pub(super) fn of_member(
        &self,
        member: &Member,
        group: &GroupName,
        before: Option<&Node>,
    ) -> Labels {
        let of_group = self.0.get(group);
        let measured = member
            .scores
            .iter()
            .filter_map(|score| of_group?.get(&score.metric).cloned())
            .flatten();
        let outdated = member.track.metrics().filter(|&metric| {
            member.track.has_reliable(metric)
                && member.scores.iter().all(|score| score.metric != metric)
        });
        let kept = outdated
            .flat_map(|metric| [label::tier_key(metric), label::score_key(metric)])
            .filter_map(|key| Some((key.clone(), before?.labels.get(&key)?.clone())));
        let gpus = member.track.parts().map(|parts| parts.gpus().count).filter(|&count| count > 0);
        let gpus = gpus.map(|count| (label::GPUS.into(), count.to_string()));
        measured.chain(kept).chain(gpus).chain([(label::GROUP.into(), group.to_string())]).collect()
    }

    pub(super) fn provisional(&self, group: &GroupName) -> Labels {
        let of_metrics =
            self.0.get(group).into_iter().flat_map(BTreeMap::values).flatten().cloned();
        let others = [
            (label::GROUP, group.as_str()),
            (label::PROVISIONAL, "true"),
            (label::HEALTH, Health::Ok.as_str()),
        ];
        of_metrics.chain(others.map(|(key, value)| (key.into(), value.into()))).collect()
    }
}

fn metric_labels(group: &Group) -> MetricLabels {
    let of_metric = |(&metric, &score): (&Metric, &f64)| {
        (metric, labels_for(metric, score, group.tiers.get(&metric).copied()).collect())
    };
    group.published.iter().map(of_metric).collect()
}

fn labels_for(
    metric: Metric,
    score: f64,
    tier: Option<Tier>,
) -> impl Iterator<Item = (String, String)> {
    let tier = tier.map(|tier| (label::tier_key(metric), tier.to_string()));
    tier.into_iter().chain([(label::score_key(metric), label::score_value(score).to_string())])
}

/// Gives a node its own score, and the tier that goes with that, wherever it is clearly slower than its group: it
/// is confirmed slow, or it is a newcomer that is grouped with its twins on trust.
pub(super) fn lower_where_slow(
    node: &mut Node,
    member: &Member,
    group: &Group,
    before: Option<&Node>,
    next: &Assessment,
) {
    let noise_of = |score: &MemberScore| next.settings.noise(score.metric).max(score.noise);
    let is_below_twins =
        |score: &MemberScore| is_well_below(score.speed - score.series.baseline, noise_of(score));
    // One low score proves little while most other scores of the same hardware part are normal.
    let is_slow_part = |part| {
        let of_part = || member.scores.iter().filter(|score| score.metric.part() == part);
        2 * of_part().filter(|score| is_below_twins(score)).count() >= of_part().count()
    };
    for score @ MemberScore { metric, series, .. } in &member.scores {
        let is_slow_newcomer = is_below_twins(score) && is_slow_part(metric.part());
        let as_before = before.and_then(|node| node.scores.get(metric));
        let earlier = as_before.and_then(|score| score.labelled);
        // Only a new run or an acceptance gives the node its group's score back.
        let has_no_news = earlier.is_some()
            && !series.accepted
            && before.is_some_and(|before| {
                before.group == node.group && !is_confirmed_slow(before, *metric)
            })
            && as_before.is_some_and(|score| score.taken_at == Some(series.latest_at()));
        if !is_slow_newcomer && !has_no_news && !is_confirmed_slow(node, *metric) {
            continue;
        }
        let (spec, noise) = (next.settings.spec(*metric), noise_of(score));
        let Some(&of_group) = group.published.get(metric) else { continue };
        let gap = |from: f64, to: f64| spec.speed(from) - spec.speed(to);
        // A good run counts once the finding has cleared. Two single runs are compared, so the margin is wide.
        let latest = Some(series.latest_value).filter(|&latest| {
            gap(of_group, latest) > noise
                && earlier.is_none_or(|own| gap(own, latest).abs() > WELL_BELOW_NOISES * noise)
        });
        let Some(own) = latest.or(earlier).filter(|&own| gap(of_group, own) > 0.0) else {
            continue;
        };
        let tier = next.ranked_speed(*metric)(group).map(|of_group_ranked| {
            let speed = of_group_ranked - gap(of_group, own);
            let matched =
                next.entries(*metric).into_iter().filter(|other| other.speed <= speed + noise);
            matched
                .filter_map(|other| other.group.tiers.get(metric).copied())
                .fold(Tier::SLOW, Tier::max)
        });
        let tier = tier.min(group.tiers.get(metric).copied());
        Arc::make_mut(&mut node.labels).extend(labels_for(*metric, own, tier));
        node.scores.entry(*metric).and_modify(|score| score.labelled = Some(own));
    }
}

fn is_confirmed_slow(node: &Node, metric: Metric) -> bool {
    node.findings.iter().any(|finding| {
        finding.confirmed
            && matches!(finding.kind, FindingKind::SlowerThanBefore | FindingKind::SlowerThanTwins)
            && (finding.metric == Some(metric) || finding.other_metrics.contains(&metric))
    })
}

impl Assessment {
    /// The provisional labels for a new node of each instance type that has been profiled.
    pub fn labels_by_instance_type(&self) -> BTreeMap<String, Labels> {
        let labels = GroupLabels::of(self);
        self.kinds
            .instance_types()
            .map(|(name, group)| (name.clone(), labels.provisional(group)))
            .collect()
    }
}
