//! Turns clusters into named groups with scores.

use std::collections::{BTreeMap, HashMap};

use profiler_core::group::Group;
use profiler_core::metric::Metric;
use profiler_core::name::GroupName;
use profiler_core::node::Standing;

use super::changes::Reasons;
use super::members::Member;
use super::scores::{self, Levels};
use super::{Assessment, MOST_DORMANT, Summaries};
use crate::Settings;
use crate::grouping::{self, Cluster, Place, Point, Scale, naming};

pub(super) struct FormedGroups {
    /// The index of each member's group.
    pub(super) group_of: Vec<usize>,
    /// Whether groups were split or merged, and no new kind of machine has come.
    pub(super) is_reshuffle: bool,
}

/// Fills in `next`'s groups, except their tiers.
pub(super) fn form(
    previous: &Assessment,
    next: &mut Assessment,
    members: &[Member],
    summaries: Summaries,
    reasons: &mut Reasons,
) -> FormedGroups {
    let settings = next.settings.clone();
    let earlier: Vec<&Group> = previous.groups.iter().chain(&previous.dormant).collect();
    let places = places(previous, members, reasons);
    let mut scale = Scale::new(&settings);
    let points: Vec<Point> = members
        .iter()
        .zip(&places)
        .map(|(member, &place)| point(member, place, &mut scale, previous, next))
        .collect();
    let gpus: Vec<_> = members.iter().map(|member| member.track.gpu_models()).collect();
    let mut clusters = grouping::regroup_apart(&points, &places, &gpus, &settings);
    clusters.iter_mut().for_each(|cluster| cluster.members.sort_unstable());
    if summaries == Summaries::Include {
        next.fit = grouping::fit(&points, &clusters);
    }
    let (clusters, levels) = fastest_first(clusters, members, &settings);

    let comparable = Vec::from_iter(earlier.iter().map(|group| comparable(group, previous, next)));
    let centre = |Group { published: scores, .. }: &Group| {
        let speeds = scores
            .iter()
            .map(|(&metric, &score)| (metric, settings.spec(metric).speed(score), 0.0));
        (!scores.is_empty()).then(|| Cluster::of(&[scale.point(speeds)], vec![0]))
    };
    let heirs = naming::heirs(&clusters, &places, &Vec::from_iter(comparable.iter().map(centre)));
    let (mut group_of, mut renewed) = (vec![0; members.len()], Vec::new());
    for (index, cluster) in clusters.iter().enumerate() {
        cluster.members.iter().for_each(|&member| group_of[member] = index);
        let is_renewed = heirs[index].is_none_or(|group| is_reshaped(cluster, group, &places));
        renewed.extend(is_renewed.then_some(cluster));
        let name = heirs[index].map_or_else(
            || new_name(&mut next.groups_named, &earlier),
            |group| earlier[group].name.clone(),
        );
        let mut group = Group::named(name);
        let before = heirs[index].map(|group| &comparable[group]);
        publish(
            &mut group,
            before,
            &levels[index],
            is_renewed || cluster.has_news,
            [previous, next],
            reasons,
        );
        describe(&mut group, cluster.members.iter().map(|&member| &members[member]));
        next.groups.push(group);
    }
    let gone =
        comparable.into_iter().enumerate().filter(|(index, _)| !heirs.contains(&Some(*index)));
    let dormant = gone.map(|(_, group)| group).filter(|group| !group.published.is_empty());
    next.dormant = dormant.take(MOST_DORMANT).collect();
    let has_old_member = |cluster: &&Cluster| {
        cluster.members.iter().any(|&member| matches!(places[member], Place::Settled(_)))
    };
    FormedGroups {
        group_of,
        is_reshuffle: !renewed.is_empty() && renewed.iter().all(has_old_member),
    }
}

/// Sets the group's scores. The scores from `before` stay unless its members have clearly moved.
fn publish(
    group: &mut Group,
    before: Option<&Group>,
    levels: &Levels,
    has_news: bool,
    [previous, next]: [&Assessment; 2],
    reasons: &mut Reasons,
) {
    for (&metric, level) in levels {
        let earlier = before.and_then(|group| group.published.get(&metric).copied());
        let (score, reason) = level.publish(metric, earlier, has_news, &next.settings);
        let is_new_version = previous.method(metric) != next.method(metric);
        let reason = reason.or(is_new_version
            .then(|| format!("the fleet is now grouped on another version of {metric}")));
        reasons.scores.extend(reason.map(|reason| ((group.name.clone(), metric), reason)));
        group.published.insert(metric, score);
        if let Some(level) = level.for_each_cpu() {
            let earlier = before.and_then(|group| group.per_cpu.get(&metric).copied());
            group
                .per_cpu
                .insert(metric, level.publish(metric, earlier, has_news, &next.settings).0);
        }
    }
    group.centroid = group.published.clone();
}

/// Sets the group's nodes, and what they are fitted with.
fn describe<'a>(group: &mut Group, members: impl Iterator<Item = &'a Member<'a>>) {
    let mut cpus = Vec::new();
    for member in members {
        group.nodes.push(member.name.clone());
        group.has_gpus |= member.track.gpu_models().is_some();
        cpus.extend(member.track.usable_cpus());
    }
    group.cpus = (!cpus.is_empty()).then(|| cpus.iter().sum::<f64>() / cpus.len() as f64);
}

fn point(
    member: &Member,
    place: Place,
    scale: &mut Scale,
    previous: &Assessment,
    next: &Assessment,
) -> Point {
    let mut point =
        scale.point(member.scores.iter().map(|score| (score.metric, score.speed, score.noise)));
    let before = previous.nodes.get(member.name).filter(|_| previous.versions == next.versions);
    point.hardware = member.hardware;
    let mut deciding =
        member.scores.iter().filter(|score| !next.settings.ignores_in_groups(score.metric));
    point.follows_twins = deciding.all(|score| score.follows_twins);
    point.has_news = !matches!(place, Place::Settled(_))
        || before.is_none_or(|node| node.profiled_at < Some(member.track.profiled_at));
    point
}

/// An earlier group without its nodes and tiers, and with only the scores that mean the same as today's.
fn comparable(group: &Group, previous: &Assessment, next: &Assessment) -> Group {
    let is_comparable = |metric: Metric| {
        previous.has_basis_of(next)
            && next.settings.catalogue.has(metric)
            && previous.method(metric) == next.method(metric)
            && (!previous.unreliable.contains(&metric) || next.unreliable.contains(&metric))
    };
    let kept = |scores: &BTreeMap<Metric, f64>| {
        let all = scores.iter().map(|(&metric, &score)| (metric, score));
        BTreeMap::from_iter(all.filter(|(metric, _)| is_comparable(*metric)))
    };
    Group {
        centroid: kept(&group.published),
        published: kept(&group.published),
        per_cpu: kept(&group.per_cpu),
        cpus: group.cpus,
        has_gpus: group.has_gpus,
        ..Group::named(group.name.clone())
    }
}

fn places(previous: &Assessment, members: &[Member], reasons: &mut Reasons) -> Vec<Place> {
    let index: HashMap<&GroupName, usize> =
        previous.groups.iter().map(|group| &group.name).zip(0..).collect();
    let mut place = |member: &Member| {
        let node = previous
            .nodes
            .get(member.name)
            .filter(|node| node.replaced_at >= member.history.replaced_at)?;
        let is_free_because = if node.standing != Standing::Grouped {
            Some("it has a reliable profile of its own")
        } else {
            (node.normal_since != Some(member.track.baseline_since))
                .then_some(&*member.track.baseline_because)
        };
        reasons.nodes.extend(is_free_because.map(|reason| (member.name.clone(), reason.into())));
        let group = *index.get(node.group.as_ref()?)?;
        let is_settled = reasons.fleet.is_none() && is_free_because.is_none();
        Some(if is_settled { Place::Settled(group) } else { Place::Loose(group) })
    };
    members.iter().map(|member| place(member).unwrap_or(Place::New)).collect()
}

/// Whether a cluster's settled nodes differ from those of the earlier group whose name it takes.
fn is_reshaped(cluster: &Cluster, group: usize, places: &[Place]) -> bool {
    let settled = cluster
        .members
        .iter()
        .map(|&member| places[member])
        .filter(|place| matches!(place, Place::Settled(_)));
    let were = places.iter().filter(|&&place| place == Place::Settled(group));
    were.clone().next().is_none() || !settled.eq(were.copied())
}

fn fastest_first(
    clusters: Vec<Cluster>,
    members: &[Member],
    settings: &Settings,
) -> (Vec<Cluster>, Vec<Levels>) {
    let with_levels = |cluster: Cluster| {
        let levels = scores::levels(cluster.members.iter().map(|&member| &members[member]));
        (cluster, levels)
    };
    let mut all: Vec<(Cluster, Levels)> = clusters.into_iter().map(with_levels).collect();
    // Sort by the first metric in the catalogue that tells the clusters apart.
    all.sort_by_cached_key(|(cluster, levels)| {
        let slowness = settings.catalogue.metrics().map(|metric| {
            levels.get(&metric).map_or(i64::MAX, |level| (-level.speed * 1e9) as i64)
        });
        (slowness.collect::<Vec<_>>(), cluster.members[0])
    });
    all.into_iter().unzip()
}

/// Numbers are never used again, so an old selector cannot come to mean other hardware.
pub(super) fn new_name(named: &mut u32, earlier: &[&Group]) -> GroupName {
    loop {
        *named += 1;
        let name = GroupName::numbered(*named);
        if earlier.iter().all(|group| group.name != name) {
            return name;
        }
    }
}
