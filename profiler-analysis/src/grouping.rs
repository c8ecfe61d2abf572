//! Sorts nodes into groups that perform alike, disturbing the groups that exist as little as it can.

mod cluster;
mod kmeans;
pub(crate) mod naming;
mod partition;
mod point;
mod quality;

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap};

use profiler_core::group::{Fit, Trial};
use rayon::prelude::*;

pub(crate) use cluster::Cluster;
use cluster::{MERGE_BELOW, SPLIT_ABOVE};
use point::Axes;
pub(crate) use point::{Point, Scale};

use crate::Settings;

/// Where a node stood after the last regrouping.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Place {
    /// The node is in the group with this index and has the same baseline, so it stays.
    Settled(usize),
    /// The node is in the group with this index and has a new baseline, so it stays only if it still fits.
    Loose(usize),
    New,
}

/// Groups `points`, which stood at `places`, and never joins two of different `classes`.
pub(crate) fn regroup_apart(
    points: &[Point],
    places: &[Place],
    classes: &[impl Ord],
    settings: &Settings,
) -> Vec<Cluster> {
    let mut by_class = BTreeMap::<_, Vec<usize>>::new();
    classes
        .iter()
        .zip(0..)
        .for_each(|(class, index)| by_class.entry(class).or_default().push(index));
    if by_class.len() < 2 {
        return regroup(points, places, settings);
    }
    // With a fixed number of groups, each class gets one, and the largest class gets the rest.
    let mut spare = settings.k.map(|k| k.saturating_sub(by_class.len()));
    let mut classes: Vec<Vec<usize>> = by_class.into_values().collect();
    classes.sort_by_key(|members| Reverse(members.len()));
    let mut all = Vec::new();
    for members in classes {
        let k = spare.as_mut().map(|spare| 1 + std::mem::take(spare));
        let (own_points, own_places): (Vec<Point>, Vec<Place>) =
            members.iter().map(|&index| (points[index].clone(), places[index])).unzip();
        for mut cluster in regroup(&own_points, &own_places, &Settings { k, ..settings.clone() }) {
            cluster.members.iter_mut().for_each(|index| *index = members[*index]);
            all.push(cluster);
        }
    }
    all
}

fn regroup(points: &[Point], places: &[Place], settings: &Settings) -> Vec<Cluster> {
    if !points.is_empty() && points.iter().all(|point| point.axes().count() == 0) {
        return vec![Cluster::of(points, (0..points.len()).collect())];
    }
    let mut settled = BTreeMap::<usize, Vec<usize>>::new();
    let mut free = Vec::new();
    for (index, place) in places.iter().enumerate() {
        match place {
            Place::Settled(group) => settled.entry(*group).or_default().push(index),
            Place::Loose(_) | Place::New => free.push(index),
        }
    }
    let mut kept: BTreeMap<usize, Cluster> = settled
        .into_iter()
        .map(|(group, members)| (group, Cluster::established(points, members)))
        .collect();
    free.retain(|&index| {
        let Place::Loose(group) = places[index] else { return true };
        let home =
            kept.get_mut(&group).filter(|home| home.gap(&Cluster::of(points, vec![index])) <= 1.0);
        home.map(|home| home.join(points, index)).is_none()
    });
    let kept: Vec<Cluster> = kept.into_values().collect();
    match settings.k {
        Some(k) if free.is_empty() && kept.len() == k => kept,
        Some(k) => fixed(points, k),
        None => adapt(points, kept, free, settings),
    }
}

fn adapt(
    points: &[Point],
    mut clusters: Vec<Cluster>,
    free: Vec<usize>,
    settings: &Settings,
) -> Vec<Cluster> {
    let free = join_twins(points, &mut clusters, free);
    // k-means needs every coordinate, so nodes are taken in sets with the same metrics, those with the most metrics
    // first.
    for (axes, members) in by_axes(points, free) {
        let strangers =
            members.into_iter().filter(|&i| !join_nearest(points, &mut clusters, i, 1.0)).collect();
        let founded = partition::split(points, strangers, axes, 1.0, settings.quality);
        add_founded(points, &mut clusters, founded);
    }
    let mut parts = Vec::new();
    clusters
        .retain(|cluster| refine(points, cluster, settings).map(|new| parts.extend(new)).is_none());
    add_founded(points, &mut clusters, parts);
    cluster::merge(clusters, |a, b| {
        match (a.has_news || b.has_news, a.established && b.established) {
            (false, true) => f64::NEG_INFINITY,
            (true, true) => MERGE_BELOW,
            (_, false) => 1.0,
        }
    })
}

/// Adds new clusters. Each takes over the members of old clusters that fit it much better.
fn add_founded(points: &[Point], clusters: &mut Vec<Cluster>, founded: Vec<Cluster>) {
    for mut new in founded {
        for old in clusters.iter_mut().filter(|cluster| cluster.established) {
            new.take_closer_members(points, old);
        }
        clusters.push(new);
    }
}

/// Adds each node that follows its twins to the cluster that has most of them, and returns the others.
fn join_twins(points: &[Point], clusters: &mut [Cluster], mut free: Vec<usize>) -> Vec<usize> {
    let mut twins = HashMap::<usize, BTreeMap<usize, usize>>::new();
    for (index, cluster) in clusters.iter().enumerate() {
        for hardware in cluster.members.iter().filter_map(|&member| points[member].hardware) {
            *twins.entry(hardware).or_default().entry(index).or_default() += 1;
        }
    }
    free.retain(|&index| {
        let counts = points[index]
            .hardware
            .filter(|_| points[index].follows_twins)
            .and_then(|hardware| twins.get(&hardware));
        let home =
            counts.and_then(|counts| counts.iter().min_by_key(|(_, count)| Reverse(**count)));
        home.map(|(&home, _)| clusters[home].join(points, index)).is_none()
    });
    free
}

/// The parts of a group that existed before, if newcomers or better estimates show a clear gap in it.
fn refine(points: &[Point], cluster: &Cluster, settings: &Settings) -> Option<Vec<Cluster>> {
    if !cluster.established || !cluster.has_news {
        return None;
    }
    let parts = partition_richest(points, &cluster.members, |members, axes| {
        partition::split(points, members, axes, SPLIT_ABOVE, settings.quality)
    });
    (parts.len() > 1).then_some(parts)
}

fn fixed(points: &[Point], k: usize) -> Vec<Cluster> {
    let all: Vec<usize> = (0..points.len()).collect();
    partition_richest(points, &all, |members, axes| {
        let labels = kmeans::PointMatrix::new(points, &members, axes).labels(k);
        cluster::from_labels(points, &members, &labels)
    })
}

/// Partitions the members that have the commonest set of metrics, and adds each other member to the nearest cluster.
fn partition_richest(
    points: &[Point],
    members: &[usize],
    partition: impl FnOnce(Vec<usize>, Axes) -> Vec<Cluster>,
) -> Vec<Cluster> {
    let sets = by_axes(points, members.to_vec());
    let Some((axes, _)) = sets.iter().min_by_key(|(_, members)| Reverse(members.len())) else {
        return Vec::new();
    };
    let (full, partial): (Vec<usize>, Vec<usize>) =
        members.iter().partition(|&&i| points[i].axes().covers(*axes));
    let mut clusters = partition(full, *axes);
    for index in partial {
        join_nearest(points, &mut clusters, index, f64::INFINITY);
    }
    clusters
}

fn by_axes(points: &[Point], members: Vec<usize>) -> Vec<(Axes, Vec<usize>)> {
    let mut sets = BTreeMap::<Axes, Vec<usize>>::new();
    for index in members {
        sets.entry(points[index].axes()).or_default().push(index);
    }
    let mut sets: Vec<_> = sets.into_iter().collect();
    sets.sort_by_key(|(axes, members)| Reverse((axes.count(), members.len())));
    sets
}

/// Adds a node to the nearest cluster whose gap to it is at most `limit`, if there is one.
fn join_nearest(points: &[Point], clusters: &mut [Cluster], index: usize, limit: f64) -> bool {
    let alone = Cluster::of(points, vec![index]);
    let near = clusters.iter_mut().filter(|cluster| cluster.gap(&alone) <= limit);
    let nearest =
        near.min_by(|a, b| a.distance(&points[index]).total_cmp(&b.distance(&points[index])));
    nearest.map(|cluster| cluster.add(points, index)).is_some()
}

/// The silhouette of `clusters`, and of plain k-means for each k of the first sweep.
pub(crate) fn fit(points: &[Point], clusters: &[Cluster]) -> Fit {
    if points.iter().all(|point| point.axes().count() == 0) {
        return Fit::default();
    }
    let (data, labels) = kmeans::PointMatrix::completed(points, clusters);
    let mut labellings: Vec<_> = data.labellings(partition::sweep(data.len())).collect();
    labellings.push(labels);
    let mut scores = quality::silhouettes(&data, &labellings);
    // A node that is alone in its group scores 0 by definition, which would make unique machines seem to overlap.
    let alone = clusters.iter().filter(|cluster| cluster.members.len() == 1).count();
    let share_not_alone = 1.0 - alone as f64 / data.len() as f64;
    let silhouette = scores
        .pop()
        .flatten()
        .filter(|_| alone < data.len())
        .map(|mean| (mean / share_not_alone).clamp(-1.0, 1.0));
    let trials = partition::sweep(data.len()).zip(scores);
    Fit {
        silhouette,
        sweep: trials.filter_map(|(k, score)| Some(Trial { k, silhouette: score? })).collect(),
    }
}
