//! Turns clusters into named groups with centroids, published scores and tiers.

use std::collections::{BTreeMap, HashMap};

use profiler_core::group::Group;
use profiler_core::label::Tier;
use profiler_core::metric::{Metric, MetricSpec};
use profiler_core::name::GroupName;
use profiler_core::node::Standing;

use super::{Assessment, MOST_DORMANT, Member};
use crate::grouping::{self, Cluster, Place, Point, Scale, naming};
use crate::stats::median;
use crate::{Settings, tiers};

/// Fills in `next`'s groups, and returns the index of each member's group.
pub(super) fn form(
    previous: &Assessment,
    next: &mut Assessment,
    members: &[Member],
    with_fit: bool,
) -> Vec<usize> {
    let comparable = previous.has_basis_of(next);
    let earlier: Vec<&Group> = previous.groups.iter().chain(&previous.dormant).collect();
    let places = places(previous, members, comparable && previous.settings == next.settings);
    let mut scale = Scale::new(&next.settings);
    let mut first_twin = HashMap::new();
    let point = |(index, member): (usize, &Member)| {
        let mut point = scale
            .point(member.graded.iter().map(|(metric, s)| (*metric, s.baseline, s.own_noise())));
        point.hardware =
            member.track.twin_text().map(|text| *first_twin.entry(text).or_insert(index));
        point
    };
    let points: Vec<Point> = members.iter().enumerate().map(point).collect();
    let mut clusters = grouping::regroup(&points, &places, &next.settings);
    clusters.iter_mut().for_each(|cluster| cluster.members.sort_unstable());
    if with_fit {
        next.fit = grouping::fit(&points, &clusters);
    }
    let (clusters, summaries) = fastest_first(clusters, members, &next.settings);

    let centre = |group: &&Group| {
        let same_method =
            group.centroid.iter().filter(|(m, _)| previous.method(**m) == next.method(**m));
        let point = scale.point(
            same_method
                .map(|(&metric, &score)| (metric, next.settings.spec(metric).speed(score), 0.0)),
        );
        comparable.then(|| Cluster::of(&[point], vec![0]))
    };
    let centres: Vec<_> = earlier.iter().map(centre).collect();
    let heirs = naming::heirs(&clusters, &places, &centres);
    next.groups_named = previous.groups_named;
    let mut group_of = vec![0; members.len()];
    for (index, cluster) in clusters.iter().enumerate() {
        let ancestor = heirs[index].map(|group| earlier[group]);
        let name = ancestor
            .map_or_else(|| new_name(&mut next.groups_named, &earlier), |group| group.name.clone());
        cluster.members.iter().for_each(|&member| group_of[member] = index);
        next.groups.push(Group {
            name,
            nodes: cluster.members.iter().map(|&member| members[member].name.clone()).collect(),
            centroid: summaries[index]
                .iter()
                .map(|(&metric, level)| (metric, level.score(&next.settings.spec(metric))))
                .collect(),
            published: publish(&summaries[index], ancestor.filter(|_| comparable), next),
            tiers: BTreeMap::new(),
        });
    }
    let held = comparable && previous.settings == next.settings;
    for metric in next.settings.catalogue.clone().metrics() {
        rank(metric, next, if held { &previous.groups } else { &[] });
    }
    let gone = earlier
        .iter()
        .enumerate()
        .filter(|(index, _)| comparable && !heirs.contains(&Some(*index)));
    next.dormant = gone
        .map(|(_, &group)| Group { nodes: Vec::new(), ..group.clone() })
        .take(MOST_DORMANT)
        .collect();
    group_of
}

fn places(previous: &Assessment, members: &[Member], same_rules: bool) -> Vec<Place> {
    let index: HashMap<&GroupName, usize> =
        previous.groups.iter().map(|group| &group.name).zip(0..).collect();
    let place = |member: &Member| {
        let node = previous.nodes.get(member.name)?;
        let group = *index.get(node.group.as_ref()?)?;
        let unchanged = node.standing == Standing::Grouped
            && node.normal_since == Some(member.track.baseline_since);
        Some(if same_rules && unchanged { Place::Settled(group) } else { Place::Loose(group) })
    };
    members.iter().map(|member| place(member).unwrap_or(Place::New)).collect()
}

/// Where a group stands in one metric.
#[derive(Clone, Copy)]
struct Level {
    speed: f64,
    /// The members' median, which one odd member cannot drag.
    typical: f64,
    /// The noise that its typical member has shown.
    own_noise: f64,
}

impl Level {
    /// Rounded, so that a score comes back from its logarithm as it went in.
    fn score(self, spec: &MetricSpec) -> f64 {
        profiler_core::text::significant(spec.score(self.speed), 12)
    }
}

type Summary = BTreeMap<Metric, Level>;

fn fastest_first(
    clusters: Vec<Cluster>,
    members: &[Member],
    settings: &Settings,
) -> (Vec<Cluster>, Vec<Summary>) {
    let mut all: Vec<(Cluster, Summary)> = clusters
        .into_iter()
        .map(|cluster| {
            let summary = summarise(&cluster, members);
            (cluster, summary)
        })
        .collect();
    // By the first metric in the catalogue that tells them apart.
    all.sort_by_cached_key(|(cluster, summary)| {
        let slowness = settings.catalogue.metrics().map(|metric| {
            summary.get(&metric).map_or(i64::MAX, |level| (-level.speed * 1e9) as i64)
        });
        (slowness.collect::<Vec<_>>(), cluster.members[0])
    });
    all.into_iter().unzip()
}

fn summarise(cluster: &Cluster, members: &[Member]) -> Summary {
    let mut by_metric = BTreeMap::<Metric, Vec<_>>::new();
    for &(metric, series) in cluster.members.iter().flat_map(|&member| &members[member].graded) {
        by_metric.entry(metric).or_default().push(series);
    }
    let levels = by_metric.into_iter().map(|(metric, all)| {
        let speed = all.iter().map(|series| series.baseline).sum::<f64>() / all.len() as f64;
        (
            metric,
            Level {
                speed,
                typical: median(all.iter().map(|series| series.baseline)).unwrap_or(speed),
                own_noise: median(all.iter().map(|series| series.own_noise())).unwrap_or(0.0),
            },
        )
    });
    levels.collect()
}

/// Keeps each published score until the members' median has moved from it by more than noise.
fn publish(
    summary: &Summary,
    ancestor: Option<&Group>,
    next: &Assessment,
) -> BTreeMap<Metric, f64> {
    let published = summary.iter().map(|(&metric, level)| {
        let spec = next.settings.spec(metric);
        let noise = next.settings.noise(metric).max(level.own_noise);
        let held = ancestor.and_then(|group| group.published.get(&metric).copied());
        let held = held.filter(|&held| (spec.speed(held) - level.typical).abs() <= noise);
        (metric, held.unwrap_or_else(|| Level { speed: level.typical, ..*level }.score(&spec)))
    });
    published.collect()
}

/// Gives tiers in one metric. The earlier ones stand while no published score has changed, no group
/// has come or gone, and they still follow the centroids' order.
fn rank(metric: Metric, next: &mut Assessment, earlier: &[Group]) {
    let mut groups: Vec<&mut Group> =
        next.groups.iter_mut().filter(|group| group.centroid.contains_key(&metric)).collect();
    let speeds: Vec<f64> = groups
        .iter()
        .map(|group| next.settings.spec(metric).speed(group.centroid[&metric]))
        .collect();
    let earlier: HashMap<&GroupName, &Group> = earlier
        .iter()
        .filter(|group| group.tiers.contains_key(&metric))
        .map(|group| (&group.name, group))
        .collect();
    let held = |group: &&mut Group| {
        let before = earlier
            .get(&group.name)
            .filter(|before| before.published.get(&metric) == group.published.get(&metric))?;
        before.tiers.get(&metric).copied()
    };
    let held: Option<Vec<Tier>> = groups.iter().map(held).collect();
    let held =
        held.filter(|held| held.len() == earlier.len() && tiers::are_in_order(&speeds, held));
    let tiers = held.unwrap_or_else(|| tiers::tiers(&speeds, next.settings.noise(metric)));
    for (group, tier) in groups.iter_mut().zip(tiers) {
        group.tiers.insert(metric, tier);
    }
}

/// Numbers are never used again, so an old selector cannot come to mean other hardware.
fn new_name(named: &mut u32, earlier: &[&Group]) -> GroupName {
    loop {
        *named += 1;
        let name = GroupName::numbered(*named);
        if earlier.iter().all(|group| group.name != name) {
            return name;
        }
    }
}
