//! Decides which earlier group each cluster continues, so that names survive regrouping.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use super::{Cluster, Place};

/// For each cluster, the index of the earlier group whose name it takes.
///
/// `earlier` holds the centroid of each earlier group, where it can be compared with today's.
pub(crate) fn heirs(
    clusters: &[Cluster],
    places: &[Place],
    earlier: &[Option<Cluster>],
) -> Vec<Option<usize>> {
    let mut heirs = vec![None; clusters.len()];
    let mut taken = vec![false; earlier.len()];
    let claims = [
        by_members(clusters, places, true),
        by_centroid(clusters, earlier),
        by_members(clusters, places, false),
    ];
    for (cluster, group) in claims.into_iter().flatten() {
        if heirs[cluster].is_none() && !taken[group] {
            (heirs[cluster], taken[group]) = (Some(group), true);
        }
    }
    heirs
}

/// Pairs of cluster and group, those with the most nodes in common first.
fn by_members(clusters: &[Cluster], places: &[Place], settled: bool) -> Vec<(usize, usize)> {
    let mut shared = BTreeMap::<(usize, usize), usize>::new();
    for (index, cluster) in clusters.iter().enumerate() {
        for &member in &cluster.members {
            if let (Place::Settled(group), true) | (Place::Loose(group), false) =
                (places[member], settled)
            {
                *shared.entry((index, group)).or_default() += 1;
            }
        }
    }
    let mut pairs: Vec<(usize, usize)> = shared.keys().copied().collect();
    pairs.sort_by_key(|pair| Reverse(shared[pair]));
    pairs
}

/// Pairs of cluster and group that noise could explain, nearest first.
fn by_centroid(clusters: &[Cluster], earlier: &[Option<Cluster>]) -> Vec<(usize, usize)> {
    let mut pairs = Vec::new();
    for (index, cluster) in clusters.iter().enumerate() {
        let gaps = earlier
            .iter()
            .enumerate()
            .filter_map(|(group, centre)| Some((cluster.gap(centre.as_ref()?), group)));
        pairs.extend(gaps.filter(|(gap, _)| *gap <= 1.0).map(|(gap, group)| (gap, index, group)));
    }
    pairs.sort_by(|a, b| a.0.total_cmp(&b.0));
    pairs.into_iter().map(|(_, index, group)| (index, group)).collect()
}
