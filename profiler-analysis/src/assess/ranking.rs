//! Gives the groups their tiers, and keeps those still while kinds of machine come and go.

use std::collections::{BTreeMap, HashMap, HashSet};

use profiler_core::Time;
use profiler_core::group::Group;
use profiler_core::label::Tier;
use profiler_core::metric::Metric;
use profiler_core::name::{GroupName, NodeName};
use serde::{Deserialize, Serialize};

use super::changes::Reasons;
use super::reach::{EXPECTED_BACK_FOR, Reach, Turnover};
use super::{Assessment, steps};
use crate::tiers;

/// The parts of a group that has been split lie within this many units of noise of its score.
const REDRAWN_WITHIN: f64 = 4.0;

/// The state that keeps tiers steady while nodes come and go.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct RankingMemory {
    /// When the last node of each group left. The group keeps its place in the ranking for a time.
    left_at: BTreeMap<GroupName, Time>,
    /// How far down tier 3 reaches in each metric.
    reaches: BTreeMap<Metric, Reach>,
    /// How far down steering's first step reaches, and in which metric.
    pub(super) first_step: Option<(Metric, Reach)>,
}

impl RankingMemory {
    pub(super) fn forget(&mut self, group: &GroupName) {
        self.left_at.remove(group);
    }
}

/// A group in one metric.
pub(super) struct Entry<'a> {
    pub(super) group: &'a Group,
    pub(super) speed: f64,
}

impl Entry<'_> {
    /// The group's speed, and its CPUs as [`Reach::of`] takes them. A node whose CPUs are not known has at least one.
    pub(super) fn capacity(&self) -> (f64, Option<f64>) {
        let Group { nodes, cpus, .. } = self.group;
        (self.speed, (!nodes.is_empty()).then(|| nodes.len() as f64 * cpus.unwrap_or(1.0)))
    }
}

impl Assessment {
    /// Whether the metric is ranked for each CPU. It is ranked for the whole node where no node's CPUs are known.
    pub(crate) fn ranks_per_cpu(&self, metric: Metric) -> bool {
        self.groups.iter().any(|group| group.per_cpu.contains_key(&metric))
    }

    /// The function that gives the speed that a group is ranked by.
    pub(super) fn ranked_speed(&self, metric: Metric) -> impl Fn(&Group) -> Option<f64> + use<> {
        let (spec, is_per_cpu) = (self.settings.spec(metric), self.ranks_per_cpu(metric));
        move |group| {
            let scores = if is_per_cpu { &group.per_cpu } else { &group.published };
            Some(spec.speed(*scores.get(&metric)?))
        }
    }

    /// The groups that have nodes or lately had, and can be ranked in the metric.
    pub(super) fn entries(&self, metric: Metric) -> Vec<Entry<'_>> {
        let has_left = |group: &&Group| self.ranking.left_at.contains_key(&group.name);
        let ranked = self.groups.iter().chain(self.dormant.iter().filter(has_left));
        let speed = self.ranked_speed(metric);
        ranked.filter_map(|group| Some(Entry { group, speed: speed(group)? })).collect()
    }
}

/// Sets the tiers and the steps of `next`'s groups, the dormant ones too.
pub(super) fn rank(
    previous: &Assessment,
    next: &mut Assessment,
    is_reshuffle: bool,
    reasons: &mut Reasons,
    now: Time,
) {
    let blank = Assessment::default();
    let previous = if reasons.fleet.is_none() { previous } else { &blank };
    let turnover = note_absences(previous, next, now);
    for metric in next.settings.catalogue.clone().metrics() {
        let (entries, noise) = (next.entries(metric), next.settings.noise(metric));
        let earlier = previous.ranking.reaches.get(&metric).copied();
        let earlier =
            earlier.filter(|_| previous.ranks_per_cpu(metric) == next.ranks_per_cpu(metric));
        // Where no CPUs are known, tier 3 is sized by counting nodes. That is only rough, so it is not
        // recomputed when a node joins an existing group.
        let keeps_reach = entries.iter().all(|entry| entry.group.cpus.is_none())
            && previous.groups.len() == next.groups.len()
            && !turnover.have_nodes_left;
        let reach = earlier.filter(|_| keeps_reach).or_else(|| {
            Reach::of(entries.iter().map(Entry::capacity).collect(), earlier, noise, turnover)
        });
        let (speeds, floor) = (speeds(&entries), reach.map(Reach::floor));
        let fresh = tiers::tiers(&speeds, noise);
        let fresh_down_to = |floor| tiers::reaching_down(fresh.clone(), &speeds, floor, noise);
        let has_receded = (fresh_down_to(earlier.map(Reach::floor)).into_iter())
            .zip(fresh_down_to(floor))
            .any(|(before, after)| after < before);
        let (tiers, reason) = match held_tiers(previous, &speeds, metric, is_reshuffle) {
            Some(held) if !has_receded => {
                (held, "the faster groups hold less than a tenth of the CPUs".into())
            }
            Some(_) => (fresh.clone(), "the faster groups hold a tenth of the CPUs".into()),
            None => (fresh.clone(), format!("the groups' levels in {metric} have changed")),
        };
        let mut tiers = tiers::reaching_down(tiers, &speeds, floor, noise);
        tiers::raise_into_order(&speeds, &mut tiers);
        reasons.tiers.insert(metric, reason);

        let names = entries.iter().map(|entry| entry.group.name.clone());
        let by_name: HashMap<GroupName, Tier> = names.zip(tiers.iter().copied()).collect();
        let speed_of = next.ranked_speed(metric);
        for group in next.groups.iter_mut().chain(&mut next.dormant) {
            let Some(speed) = speed_of(group) else { continue };
            // A group that has been away for long is not ranked, and takes the tier of the nearest that is.
            let of_nearest = || tiers::nearest(&speeds, speed).map(|index| tiers[index]);
            let tier = by_name.get(&group.name).copied().or_else(of_nearest);
            group.tiers.insert(metric, tier.unwrap_or(Tier::FAST));
        }
        next.ranking.reaches.extend(reach.map(|reach| (metric, reach)));
    }
    steps::assign(previous, next, turnover);
}

/// Notes the dormant groups whose nodes have left, as opposed to those whose nodes have moved to another.
fn note_absences(previous: &Assessment, next: &mut Assessment, now: Time) -> Turnover {
    let grouped: HashSet<&NodeName> = next.groups.iter().flat_map(|group| &group.nodes).collect();
    let has_left = |group: &&Group| !group.nodes.iter().any(|node| grouped.contains(node));
    let leaving = previous.groups.iter().filter(has_left).map(|group| (&group.name, &now));
    let dormant: HashSet<&GroupName> = next.dormant.iter().map(|group| &group.name).collect();
    let all = previous.ranking.left_at.iter().chain(leaving);
    let recent =
        all.filter(|(name, time)| dormant.contains(name) && now - **time < EXPECTED_BACK_FOR);
    next.ranking.left_at = recent.map(|(name, time)| (name.clone(), *time)).collect();
    let mut earlier_nodes = previous.groups.iter().flat_map(|group| &group.nodes);
    Turnover { have_nodes_left: earlier_nodes.any(|node| !grouped.contains(node)), now }
}

fn speeds(entries: &[Entry]) -> Vec<f64> {
    entries.iter().map(|entry| entry.speed).collect()
}

/// The earlier tiers, if the groups still stand at the same levels or have only been drawn a little
/// differently. Each of the speeds `after` then takes the tier of the nearest earlier one.
fn held_tiers(
    previous: &Assessment,
    after: &[f64],
    metric: Metric,
    is_reshuffle: bool,
) -> Option<Vec<Tier>> {
    let (entries, noise) = (previous.entries(metric), previous.settings.noise(metric));
    let before = speeds(&entries);
    let earlier = entries.iter().map(|entry| entry.group.tiers.get(&metric).copied());
    let earlier: Vec<Tier> = earlier.collect::<Option<_>>()?;
    let are_within = |distance: f64| {
        let covers = |these: &[f64], those: &[f64]| {
            these.iter().all(|a| those.iter().any(|b| (a - b).abs() <= distance))
        };
        covers(&before, after) && covers(after, &before)
    };
    let levels = tiers::count_levels(&before, noise);
    let has_same_levels = levels == tiers::count_levels(after, noise) && are_within(noise);
    // Old tiers are kept through a split only if all three are in use. Otherwise the new level can take a
    // free one.
    let is_redrawn = is_reshuffle
        && levels >= usize::from(Tier::FAST.number())
        && are_within(REDRAWN_WITHIN * noise);
    if !(has_same_levels || is_redrawn) {
        return None;
    }
    let mut tiers: Vec<Tier> = after
        .iter()
        .map(|&speed| Some(earlier[tiers::nearest(&before, speed)?]))
        .collect::<Option<_>>()?;
    tiers[tiers::nearest(after, after.iter().copied().reduce(f64::max)?)?] = Tier::FAST;
    Some(tiers)
}
