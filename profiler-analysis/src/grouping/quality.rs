//! Measures of how well a labelling fits its points.
//!
//! linfa's silhouette scores a lone point 1 where the definition says 0, and gives NaN for duplicates.

use rayon::prelude::*;

use super::kmeans::{PointMatrix, sample, squared_distance};
use crate::Quality;

/// The silhouette takes time quadratic in its points, so above this many it is taken on a sample.
const SAMPLE_TO_REPORT: usize = 2_000;
/// Choosing the best of a few labellings needs less precision.
const SAMPLE_TO_CHOOSE: usize = 500;

/// A score for each labelling; higher is better.
pub(super) fn scores(quality: Quality, data: &PointMatrix, labellings: &[Vec<usize>]) -> Vec<f64> {
    match quality {
        Quality::Silhouette => {
            let scores = silhouettes_of_sample(data, labellings, SAMPLE_TO_CHOOSE);
            scores.into_iter().map(|score| score.unwrap_or(-1.0)).collect()
        }
        Quality::CalinskiHarabasz => {
            labellings.iter().map(|labels| calinski_harabasz(data, labels)).collect()
        }
    }
}

/// The mean silhouette of each labelling, or `None` where it has one cluster.
pub(super) fn silhouettes(data: &PointMatrix, labellings: &[Vec<usize>]) -> Vec<Option<f64>> {
    silhouettes_of_sample(data, labellings, SAMPLE_TO_REPORT)
}

/// A cell is the points that share their label in every labelling. A point's distances are summed once
/// for each cell, and those sums serve all the labellings.
fn silhouettes_of_sample(
    data: &PointMatrix,
    labellings: &[Vec<usize>],
    most_points: usize,
) -> Vec<Option<f64>> {
    let labels_of = |row: usize| labellings.iter().map(move |labels| labels[row]);
    let mut rows = sample(data.len(), most_points);
    rows.sort_by(|&a, &b| labels_of(a).cmp(labels_of(b)));
    let cells: Vec<&[usize]> = rows.chunk_by(|&a, &b| labels_of(a).eq(labels_of(b))).collect();
    let columns: Vec<Vec<f64>> = (0..rows.first().map_or(0, |&row| data.row(row).len()))
        .map(|axis| rows.iter().map(|&row| data.row(row)[axis]).collect())
        .collect();
    let mut tallies: Vec<Tally> =
        labellings.iter().map(|labels| Tally::new(labels, &cells)).collect();
    let distances_to_cells = |&row: &usize| {
        let mut distances = vec![0.0_f64; rows.len()];
        // Column by column, so that the loops vectorise.
        for (column, here) in columns.iter().zip(data.row(row)) {
            distances
                .iter_mut()
                .zip(column)
                .for_each(|(sum, there)| *sum += (here - there) * (here - there));
        }
        distances.iter_mut().for_each(|distance| *distance = distance.sqrt());
        let mut rest = distances.iter();
        Vec::from_iter(cells.iter().map(|cell| rest.by_ref().take(cell.len()).sum::<f64>()))
    };
    let to_cells: Vec<Vec<f64>> = rows.par_iter().map(distances_to_cells).collect();
    for (&row, to_cells) in rows.iter().zip(&to_cells) {
        tallies.iter_mut().for_each(|tally| tally.add(row, to_cells));
    }
    let mean = |Tally { labels, total, .. }: Tally| {
        labels.iter().any(|&label| label != labels[0]).then(|| total / rows.len() as f64)
    };
    tallies.into_iter().map(mean).collect()
}

/// The sum of the points' silhouettes under one labelling.
struct Tally<'a> {
    labels: &'a [usize],
    label_of_cell: Vec<usize>,
    /// How many of the sampled points have each label.
    sizes: Vec<f64>,
    total: f64,
}

impl<'a> Tally<'a> {
    fn new(labels: &'a [usize], cells: &[&[usize]]) -> Self {
        let label_of_cell: Vec<usize> = cells.iter().map(|cell| labels[cell[0]]).collect();
        let mut sizes = vec![0.0; label_of_cell.iter().max().map_or(0, |last| last + 1)];
        cells.iter().for_each(|cell| sizes[labels[cell[0]]] += cell.len() as f64);
        Self { labels, label_of_cell, sizes, total: 0.0 }
    }

    /// Adds a point, given the sum of its distances to each cell.
    fn add(&mut self, row: usize, to_cells: &[f64]) {
        let (own, mut sums) = (self.labels[row], vec![0.0; self.sizes.len()]);
        self.label_of_cell.iter().zip(to_cells).for_each(|(&label, sum)| sums[label] += sum);
        let others = (0..sums.len()).filter(|&label| label != own && self.sizes[label] > 0.0);
        let between = others.map(|label| sums[label] / self.sizes[label]).reduce(f64::min);
        if let Some(between) = between.filter(|_| self.sizes[own] > 1.0) {
            let within = sums[own] / (self.sizes[own] - 1.0);
            self.total += (between - within) / between.max(within).max(f64::MIN_POSITIVE);
        }
    }
}

/// The variance between clusters over the variance within them.
fn calinski_harabasz(data: &PointMatrix, labels: &[usize]) -> f64 {
    let all: Vec<usize> = (0..data.len()).collect();
    let k = labels.iter().max().map_or(0, |last| last + 1);
    let members =
        |label| all.iter().copied().filter(|&row| labels[row] == label).collect::<Vec<_>>();
    let within: f64 = (0..k).map(|label| scatter(data, &members(label))).sum();
    let between = scatter(data, &all) - within;
    (between / (k - 1) as f64) / (within / (data.len() - k).max(1) as f64).max(f64::MIN_POSITIVE)
}

/// The sum of the rows' squared distances from their mean.
fn scatter(data: &PointMatrix, rows: &[usize]) -> f64 {
    let mean_of =
        |axis: usize| rows.iter().map(|&row| data.row(row)[axis]).sum::<f64>() / rows.len() as f64;
    let mean: Vec<f64> = (0..data.row(0).len()).map(mean_of).collect();
    rows.iter().map(|&row| squared_distance(data.row(row), &mean)).sum()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_lone_point_scores_zero() {
        let data = PointMatrix::line(&[0.0, 1.0, 2.0, 10.0, 11.0, 30.0]);
        let score = silhouettes(&data, &[vec![0, 0, 0, 1, 1, 2]])[0].unwrap();
        assert!((score - 0.7274).abs() < 5e-5, "{score}");
    }

    #[test]
    fn duplicates_score_zero_and_one_cluster_has_no_score() {
        let data = PointMatrix::line(&[1.0; 4]);
        assert_eq!(silhouettes(&data, &[vec![0, 0, 1, 1], vec![0; 4]]), [Some(0.0), None]);
    }

    #[test]
    fn calinski_harabasz_follows_its_definition() {
        // Between: 4 x 5^2 over 1 degree of freedom. Within: 4 x 1^2 over 2.
        assert_eq!(
            calinski_harabasz(&PointMatrix::line(&[0.0, 2.0, 10.0, 12.0]), &[0, 0, 1, 1]),
            50.0
        );
    }

    #[test]
    fn labellings_score_the_same_together_as_alone() {
        let data = PointMatrix::line(&[30.0, 1.0, 11.0, 2.0, 10.0, 0.0, 4.0]);
        let labellings =
            [vec![2, 0, 1, 0, 1, 0, 0], vec![1, 0, 1, 1, 0, 0, 1], vec![3, 0, 0, 0, 0, 0, 3]];
        for (labels, together) in labellings.iter().zip(silhouettes(&data, &labellings)) {
            let alone = silhouettes(&data, std::slice::from_ref(labels))[0];
            assert!((alone.unwrap() - together.unwrap()).abs() < 1e-12, "{labels:?}");
        }
    }
}
