//! Seeded k-means++, from linfa.

use std::ops::RangeInclusive;

use linfa::DatasetBase;
use linfa::traits::Fit;
use linfa_clustering::{KMeans, KMeansError, KMeansInit};
use ndarray::{Array2, Axis};
use rand_xoshiro::Xoshiro256Plus;
use rand_xoshiro::rand_core::{RngCore, SeedableRng};
use rayon::prelude::*;

use super::cluster::Cluster;
use super::point::{Axes, Point};

const SEED: u64 = 0x5eed;

/// Centroids are fitted to a sample of this size; a few hundred points place a few centroids well.
const FIT_SAMPLE: usize = 400;

/// A poor start costs little, since each part is looked at again and near parts are merged.
const RESTARTS: usize = 3;

/// Points as a matrix with no gaps, one row each.
pub(super) struct PointMatrix(Array2<f64>);

impl PointMatrix {
    /// The matrix of the `members`, which must all have `axes`.
    pub(super) fn new(points: &[Point], members: &[usize], axes: Axes) -> Self {
        let axes: Vec<usize> = axes.iter().collect();
        Self(Array2::from_shape_fn((members.len(), axes.len()), |(row, column)| {
            points[members[row]].position(axes[column]).unwrap_or_default()
        }))
    }

    /// All the points and their clusters' indices. A centroid stands in for a missing coordinate.
    pub(super) fn completed(points: &[Point], clusters: &[Cluster]) -> (Self, Vec<usize>) {
        let mut labels = vec![0; points.len()];
        for (label, cluster) in clusters.iter().enumerate() {
            cluster.members.iter().for_each(|&index| labels[index] = label);
        }
        let fleet = Cluster::of(points, (0..points.len()).collect());
        let axes: Vec<usize> =
            points.iter().map(Point::axes).fold(Axes::default(), Axes::union).iter().collect();
        let matrix = Array2::from_shape_fn((points.len(), axes.len()), |(row, column)| {
            let axis = axes[column];
            let centre = || clusters[labels[row]].centre(axis).or(fleet.centre(axis));
            points[row].position(axis).or_else(centre).unwrap_or_default()
        });
        (Self(matrix), labels)
    }

    pub(super) fn len(&self) -> usize {
        self.0.nrows()
    }

    pub(super) fn row(&self, index: usize) -> &[f64] {
        let width = self.0.ncols();
        self.0.as_slice().map_or(&[], |all| &all[index * width..][..width])
    }

    /// The [`Self::labels`] for each k. They are worked out side by side, since one sample is too
    /// small for linfa to share among threads with any gain.
    pub(super) fn labellings(
        &self,
        ks: RangeInclusive<usize>,
    ) -> impl ParallelIterator<Item = Vec<usize>> {
        ks.into_par_iter().map(|k| self.labels(k))
    }

    /// A label below `k` for each row. Some labels go unused where there are few distinct rows.
    pub(super) fn labels(&self, k: usize) -> Vec<usize> {
        let k = k.min(self.len());
        if k < 2 || self.0.ncols() == 0 {
            return vec![0; self.len()];
        }
        let rows = sample(self.len(), FIT_SAMPLE.max(20 * k));
        let model = KMeans::params_with_rng(k, Xoshiro256Plus::seed_from_u64(SEED))
            .init_method(KMeansInit::KMeansPlusPlus)
            .n_runs(RESTARTS)
            .tolerance(0.05)
            .fit(&DatasetBase::from(self.0.select(Axis(0), &rows)));
        let model = match model {
            Ok(model) => model,
            // The only failure of k-means on valid input: no run improved on a single cluster.
            Err(KMeansError::InertiaError) => return vec![0; self.len()],
            Err(error) => panic!("k-means failed with k = {k} on {} rows: {error}", rows.len()),
        };
        let centres = model.centroids().rows().into_iter();
        self.nearest(&Vec::from_iter(centres.map(|centre| centre.to_vec())))
    }

    /// For each row, the index of the nearest of the `centres`, or 0 if there are none.
    pub(super) fn nearest(&self, centres: &[Vec<f64>]) -> Vec<usize> {
        let nearest = |row: usize| {
            let distances = centres.iter().map(|centre| squared_distance(centre, self.row(row)));
            distances
                .enumerate()
                .min_by(|(_, a), (_, b)| a.total_cmp(b))
                .map_or(0, |(label, _)| label)
        };
        (0..self.len()).map(nearest).collect()
    }
}

pub(super) fn squared_distance(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| (a - b) * (a - b)).sum()
}

/// The indices below `count`, or a seeded sample of `most` of them.
pub(super) fn sample(count: usize, most: usize) -> Vec<usize> {
    let mut indices: Vec<usize> = (0..count).collect();
    if count > most {
        let mut random = Xoshiro256Plus::seed_from_u64(SEED);
        for i in 0..most {
            indices.swap(i, i + (random.next_u64() >> 11) as usize % (count - i));
        }
        indices.truncate(most);
    }
    indices
}

#[cfg(test)]
impl PointMatrix {
    pub(super) fn line(positions: &[f64]) -> Self {
        Self(ndarray::Array1::from(positions.to_vec()).insert_axis(Axis(1)))
    }
}
