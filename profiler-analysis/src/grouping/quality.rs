//! Measures of how well a labelling fits its points.
//!
//! linfa's silhouette scores a lone point 1 where the definition says 0, and gives NaN for duplicates.

use super::kmeans::{PointMatrix, sample};
use crate::Quality;

/// The silhouette takes time quadratic in its points, so above this it is taken on a sample.
const SILHOUETTE_SAMPLE: usize = 2_000;

/// A score for each labelling; higher is better.
pub(super) fn scores(quality: Quality, data: &PointMatrix, labellings: &[Vec<usize>]) -> Vec<f64> {
    match quality {
        Quality::Silhouette => {
            silhouettes(data, labellings).into_iter().map(|s| s.unwrap_or(-1.0)).collect()
        }
        Quality::CalinskiHarabasz => {
            labellings.iter().map(|labels| calinski_harabasz(data, labels)).collect()
        }
    }
}

/// The mean silhouette of each labelling, or `None` where it has one cluster.
pub(super) fn silhouettes(data: &PointMatrix, labellings: &[Vec<usize>]) -> Vec<Option<f64>> {
    let rows = sample(data.len(), SILHOUETTE_SAMPLE);
    let columns: Vec<Vec<f64>> = (0..rows.first().map_or(0, |&row| data.row(row).len()))
        .map(|axis| rows.iter().map(|&row| data.row(row)[axis]).collect())
        .collect();
    let mut tallies: Vec<Tally> =
        labellings.iter().map(|labels| Tally::new(labels, &rows)).collect();
    // Each point's distances are worked out once, column by column so that they vectorise.
    let mut distances = vec![0.0; rows.len()];
    for point in 0..rows.len() {
        distances.fill(0.0);
        for column in &columns {
            let here = column[point];
            distances
                .iter_mut()
                .zip(column)
                .for_each(|(sum, there)| *sum += (here - there) * (here - there));
        }
        distances.iter_mut().for_each(|distance| *distance = distance.sqrt());
        tallies.iter_mut().for_each(|tally| tally.add(point, &distances));
    }
    tallies
        .into_iter()
        .map(|tally| tally.several.then(|| tally.total / rows.len() as f64))
        .collect()
}

struct Tally {
    labels: Vec<usize>,
    members: Vec<Vec<usize>>,
    several: bool,
    total: f64,
}

impl Tally {
    fn new(all_labels: &[usize], rows: &[usize]) -> Self {
        let labels: Vec<usize> = rows.iter().map(|&row| all_labels[row]).collect();
        let mut members = vec![Vec::new(); labels.iter().max().map_or(0, |last| last + 1)];
        labels.iter().enumerate().for_each(|(point, &label)| members[label].push(point));
        let several = all_labels.iter().any(|&label| label != all_labels[0]);
        Self { labels, members, several, total: 0.0 }
    }

    fn add(&mut self, point: usize, distances: &[f64]) {
        let own = self.labels[point];
        let sum = |members: &[usize]| members.iter().map(|&other| distances[other]).sum::<f64>();
        let others = self
            .members
            .iter()
            .enumerate()
            .filter(|(label, members)| *label != own && !members.is_empty());
        let Some(between) =
            others.map(|(_, members)| sum(members) / members.len() as f64).reduce(f64::min)
        else {
            return;
        };
        if self.members[own].len() > 1 {
            let within = sum(&self.members[own]) / (self.members[own].len() - 1) as f64;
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

pub(super) fn squared_distance(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| (a - b) * (a - b)).sum()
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
}
