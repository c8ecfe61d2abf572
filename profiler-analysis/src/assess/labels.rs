//! Gives a node its labels: its group's, or until it has a reliable profile those of its kind.

use std::collections::{BTreeMap, HashMap};

use profiler_core::group::Group;
use profiler_core::label::{self, Health, Labels};
use profiler_core::metric::Metric;
use profiler_core::name::GroupName;
use profiler_core::node::Node;

use super::Assessment;
use super::members::Member;

/// Each group's labels by metric, the dormant groups' too.
pub(super) struct GroupLabels(HashMap<GroupName, MetricLabels>);

type MetricLabels = BTreeMap<Metric, [(String, String); 2]>;

impl GroupLabels {
    pub(super) fn of(assessment: &Assessment) -> Self {
        let groups = assessment.groups.iter().chain(&assessment.dormant);
        Self(groups.map(|group| (group.name.clone(), metric_labels(group))).collect())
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
    let pair = |(&metric, tier): (&Metric, &label::Tier)| {
        let score = label::score_value(*group.published.get(&metric)?);
        Some((
            metric,
            [
                (label::tier_key(metric), tier.to_string()),
                (label::score_key(metric), score.to_string()),
            ],
        ))
    };
    group.tiers.iter().filter_map(pair).collect()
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
