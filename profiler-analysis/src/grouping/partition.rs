//! Finds the kinds in a set of nodes: sweep a few k, merge what noise explains, look inside each part.

use std::ops::RangeInclusive;

use rayon::prelude::*;

use super::cluster::{self, Cluster, SEPARATION};
use super::kmeans::PointMatrix;
use super::point::{Axes, Point};
use super::quality;
use crate::Quality;

const MOST_PARTS_A_SWEEP: usize = 5;

/// A node this far from its cluster, about 6 standard deviations, is an outlier even in a large cluster.
const STRAY_GAP: f64 = 2.0;

/// The values of k to try for this number of points.
pub(super) fn sweep(points: usize) -> RangeInclusive<usize> {
    2..=MOST_PARTS_A_SWEEP.min(points)
}

/// Splits `members`, which all have `axes`, into clusters whose gaps are all above `limit`.
pub(super) fn split(
    points: &[Point],
    members: Vec<usize>,
    axes: Axes,
    limit: f64,
    quality: Quality,
) -> Vec<Cluster> {
    let splitter = Splitter { points, axes, limit, quality };
    let mut waiting = vec![members];
    let mut leaves = Vec::new();
    while let Some(members) = waiting.pop() {
        match splitter.once(&members) {
            Some(parts) => waiting.extend(parts.into_iter().map(|part| part.members)),
            None if members.is_empty() => {}
            None => leaves.push(Cluster::of(points, members)),
        }
    }
    // An early cut may have run through one kind, and left a few of its nodes with another.
    splitter.merge(splitter.reassign(splitter.merge(leaves)))
}

struct Splitter<'a> {
    points: &'a [Point],
    axes: Axes,
    limit: f64,
    quality: Quality,
}

impl Splitter<'_> {
    fn once(&self, members: &[usize]) -> Option<Vec<Cluster>> {
        if self.widest_range(members) <= SEPARATION * self.limit {
            return None;
        }
        self.best_of_sweep(members).or_else(|| self.strays(members))
    }

    fn best_of_sweep(&self, members: &[usize]) -> Option<Vec<Cluster>> {
        let data = PointMatrix::new(self.points, members, self.axes);
        let mut candidates: Vec<Vec<Cluster>> = data
            .labellings(sweep(members.len()))
            .map(|labels| self.merge(cluster::from_labels(self.points, members, &labels)))
            .filter(|parts| parts.len() > 1)
            .collect();
        if candidates.len() < 2 {
            return candidates.pop();
        }
        let labellings: Vec<Vec<usize>> =
            candidates.iter().map(|parts| self.labels(members, parts)).collect();
        let scores = quality::scores(self.quality, &data, &labellings);
        let best = candidates.into_iter().zip(scores).min_by(|(_, a), (_, b)| b.total_cmp(a));
        best.map(|(parts, _)| parts)
    }

    /// Separates outliers, which are too few for k-means to give them a centroid.
    fn strays(&self, members: &[usize]) -> Option<Vec<Cluster>> {
        let whole = Cluster::of(self.points, members.to_vec());
        let is_stray =
            |&index: &usize| whole.gap(&Cluster::of(self.points, vec![index])) > STRAY_GAP;
        let labels: Vec<usize> = members.iter().map(|index| usize::from(is_stray(index))).collect();
        Some(cluster::from_labels(self.points, members, &labels)).filter(|parts| parts.len() > 1)
    }

    fn reassign(&self, clusters: Vec<Cluster>) -> Vec<Cluster> {
        if clusters.len() < 2 {
            return clusters;
        }
        let members: Vec<usize> =
            clusters.iter().flat_map(|cluster| cluster.members.iter().copied()).collect();
        let centres: Vec<Vec<f64>> = clusters
            .iter()
            .map(|cluster| self.axes.iter().filter_map(|axis| cluster.centre(axis)).collect())
            .collect();
        let labels = PointMatrix::new(self.points, &members, self.axes).nearest(&centres);
        cluster::from_labels(self.points, &members, &labels)
    }

    fn merge(&self, clusters: Vec<Cluster>) -> Vec<Cluster> {
        cluster::merge(clusters, |_, _| self.limit)
    }

    fn labels(&self, members: &[usize], parts: &[Cluster]) -> Vec<usize> {
        let mut by_point = vec![0; self.points.len()];
        for (label, part) in parts.iter().enumerate() {
            part.members.iter().for_each(|&index| by_point[index] = label);
        }
        members.iter().map(|&index| by_point[index]).collect()
    }

    fn widest_range(&self, members: &[usize]) -> f64 {
        let range = |axis| {
            let positions = members.iter().filter_map(|&index| self.points[index].position(axis));
            let (low, high) =
                positions.fold((f64::MAX, f64::MIN), |(low, high), p| (low.min(p), high.max(p)));
            high - low
        };
        self.axes.iter().map(range).fold(0.0, f64::max)
    }
}
