//! A set of points, and the test of whether two sets differ by more than noise.

use super::point::Point;

/// Large, tight sets differ when their centroids are this many units of noise apart in some metric.
pub(super) const SEPARATION: f64 = 2.0;

/// A single node must be this much further away. Outlying runs are commoner than a normal distribution
/// predicts, and neither a second node nor other hardware confirms this one.
const LONE_ALLOWANCE: f64 = 1.5;

/// A metric's noise is two standard deviations of one run.
const DEVIATION: f64 = 0.5;

/// The false alarm rate: the share of fleets in which chance alone gives such a gap, in any metric of any node.
const FALSE_ALARMS: f64 = 0.01;

/// The metric's ordinary deviation counts as this many members when a set's own is estimated.
const PRIOR_MEMBERS: f64 = 4.0;

/// Twins get this much more of the metric's noise: a smaller gap is a finding, and no new kind of
/// machine. It is added to their own noise, since multiplying would hide a factor of two in speed.
const TWIN_ALLOWANCE: f64 = 1.0;

/// Existing groups split only above the first gap and merge only below the second. This hysteresis keeps them steady.
pub(super) const SPLIT_ABOVE: f64 = 1.05;
pub(super) const MERGE_BELOW: f64 = 0.85;

/// A node leaves for a new group only if the rest of its own is this many times as far away.
const MOVE_DISTANCE_FACTOR: f64 = 2.0;

#[derive(Clone, Debug, Default)]
pub(crate) struct Cluster {
    /// Indices of points.
    pub(crate) members: Vec<usize>,
    /// Whether the cluster is a group from the last regrouping.
    pub(super) established: bool,
    /// Whether any member has a new profile or baseline. Otherwise the group is neither split nor merged, and keeps its
    /// scores.
    pub(crate) has_news: bool,
    axes: Vec<Moments>,
    /// The hardware that all members have, if they are known to have the same.
    hardware: Option<usize>,
}

#[derive(Clone, Copy, Debug, Default)]
struct Moments {
    count: f64,
    sum: f64,
    squares: f64,
    looseness: f64,
}

impl Moments {
    fn mean(&self) -> Option<f64> {
        (self.count > 0.0).then(|| self.sum / self.count)
    }

    /// The sum of the members' squared distances from their mean.
    fn scatter(&self) -> f64 {
        (self.squares - self.sum * self.sum / self.count).max(0.0)
    }

    fn absorb(&mut self, other: Self) {
        self.count += other.count;
        self.sum += other.sum;
        self.squares += other.squares;
        self.looseness += other.looseness;
    }
}

impl Cluster {
    pub(crate) fn of(points: &[Point], members: Vec<usize>) -> Self {
        let mut cluster = Self::default();
        members.into_iter().for_each(|index| cluster.add(points, index));
        cluster
    }

    pub(super) fn established(points: &[Point], members: Vec<usize>) -> Self {
        Self { established: true, ..Self::of(points, members) }
    }

    pub(super) fn add(&mut self, points: &[Point], index: usize) {
        let hardware = points[index].hardware;
        self.hardware = hardware.filter(|_| self.members.is_empty() || self.hardware == hardware);
        self.members.push(index);
        self.has_news |= points[index].has_news;
        self.include(&points[index]);
    }

    /// Adds a node to a group that exists. A node that follows its twins and lies within noise does not set `has_news`,
    /// so it moves no other node's labels.
    pub(super) fn join(&mut self, points: &[Point], index: usize) {
        let is_expected =
            points[index].follows_twins && self.gap(&Self::of(points, vec![index])) <= 1.0;
        let had_news = self.has_news;
        self.add(points, index);
        self.has_news = if is_expected { had_news } else { self.has_news };
    }

    pub(super) fn centre(&self, axis: usize) -> Option<f64> {
        self.axes.get(axis)?.mean()
    }

    /// The gap between two clusters. Above 1, they differ by more than noise in some metric. With no metric in common
    /// they differ.
    ///
    /// Metrics are tested one by one, since several often rise and fall together and would add up to a distance out of
    /// nothing. A gap must be beyond noise, and beyond chance. Only the second depends on how the members scatter, and
    /// it shrinks as sets grow, so merging cannot feed itself.
    pub(crate) fn gap(&self, other: &Self) -> f64 {
        let are_twins = self.hardware.is_some() && self.hardware == other.hardware;
        let is_other_hardware = !are_twins
            && [self, other].iter().any(|set| set.members.len() == 1 && set.hardware.is_some());
        let allowance = if are_twins { TWIN_ALLOWANCE } else { 0.0 };
        let trials = (self.members.len() + other.members.len())
            * self.axes.iter().filter(|axis| axis.count > 0.0).count();
        // Approximates the normal quantile for a Bonferroni-corrected false alarm rate.
        let deviations = (2.0 * (trials as f64 / FALSE_ALARMS).ln()).sqrt() - 0.4;
        let gaps = self.axes.iter().zip(&other.axes).filter_map(|(a, b)| {
            let unit = (a.looseness / a.count).max(b.looseness / b.count);
            let apart = (a.mean()? - b.mean()?).abs() / (unit + allowance);

            let scatter =
                (a.scatter() + b.scatter()) / (unit * unit) + PRIOR_MEMBERS * DEVIATION.powi(2);
            let deviation =
                (scatter / (a.count + b.count - 2.0 + PRIOR_MEMBERS)).sqrt().clamp(DEVIATION, 1.0);
            let beyond_chance = deviations * deviation * (1.0 / a.count + 1.0 / b.count).sqrt();
            let is_lone = a.count.min(b.count) == 1.0 && !is_other_hardware;
            let beyond_noise = SEPARATION + if is_lone { LONE_ALLOWANCE } else { 0.0 };
            Some(apart / beyond_noise.max(beyond_chance))
        });
        gaps.reduce(f64::max).unwrap_or(f64::INFINITY)
    }

    /// The mean squared distance from the centroid, over the metrics in common.
    pub(super) fn distance(&self, point: &Point) -> f64 {
        let squares = (0..self.axes.len())
            .filter_map(|axis| Some((point.position(axis)? - self.centre(axis)?).powi(2)));
        let (sum, count) =
            squares.fold((0.0, 0.0), |(sum, count), square| (sum + square, count + 1.0));
        if count > 0.0 { sum / count } else { f64::INFINITY }
    }

    /// Takes from `old` the nodes that fit this new cluster much better. Single noisy nodes are
    /// hard to tell apart, so without this the order of arrival would decide their groups for good.
    pub(super) fn take_closer_members(&mut self, points: &[Point], old: &mut Self) {
        let size = old.members.len() as f64;
        // A member pulls the centroid towards itself, so the centroid of the other members is farther away by this
        // factor.
        let to_the_rest = size / (size - 1.0);
        let (leaving, staying): (Vec<usize>, Vec<usize>) =
            old.members.iter().partition(|&&index| {
                let point = &points[index];
                point.axes().iter().all(|axis| self.centre(axis).is_some())
                    && self.distance(point).sqrt() * MOVE_DISTANCE_FACTOR
                        < old.distance(point).sqrt() * to_the_rest
                    && self.gap(&Self::of(points, vec![index])) <= 1.0
            });
        if !leaving.is_empty() && !staying.is_empty() {
            leaving.into_iter().for_each(|index| self.add(points, index));
            *old = Self::established(points, staying);
        }
    }

    fn include(&mut self, point: &Point) {
        self.axes.resize(point.coordinates.len(), Moments::default());
        for (moments, coordinate) in self.axes.iter_mut().zip(&point.coordinates) {
            if let Some(c) = coordinate {
                moments.absorb(Moments {
                    count: 1.0,
                    sum: c.position,
                    squares: c.position * c.position,
                    looseness: c.looseness,
                });
            }
        }
    }

    fn absorb(&mut self, other: Self) {
        self.members.extend(other.members);
        self.established |= other.established;
        self.has_news |= other.has_news;
        self.hardware = self.hardware.filter(|_| self.hardware == other.hardware);
        self.axes.iter_mut().zip(other.axes).for_each(|(mine, theirs)| mine.absorb(theirs));
    }
}

/// The clusters in which `members[i]` has `labels[i]`, without the empty ones.
pub(super) fn from_labels(points: &[Point], members: &[usize], labels: &[usize]) -> Vec<Cluster> {
    let mut clusters = vec![Cluster::default(); labels.iter().max().map_or(0, |last| last + 1)];
    members.iter().zip(labels).for_each(|(&index, &label)| clusters[label].add(points, index));
    clusters.retain(|cluster| !cluster.members.is_empty());
    clusters
}

/// Joins clusters, nearest first, until each pair's gap is above its `limit`.
pub(super) fn merge(
    mut clusters: Vec<Cluster>,
    limit: impl Fn(&Cluster, &Cluster) -> f64,
) -> Vec<Cluster> {
    loop {
        let mut nearest: Vec<Option<(f64, usize)>> = vec![None; clusters.len()];
        for (i, a) in clusters.iter().enumerate() {
            for (j, b) in clusters.iter().enumerate().take(i) {
                let gap = a.gap(b);
                if gap <= limit(a, b) {
                    for (from, to) in [(i, j), (j, i)] {
                        if nearest[from].is_none_or(|(best, _)| gap < best) {
                            nearest[from] = Some((gap, to));
                        }
                    }
                }
            }
        }
        let partner = |i: usize| nearest[i].map(|(_, j)| j);
        let mutual =
            |i: usize| partner(i).filter(|&j| j < i && partner(j) == Some(i)).map(|j| (i, j));
        let pairs: Vec<(usize, usize)> = (0..clusters.len()).filter_map(mutual).collect();
        if pairs.is_empty() {
            return clusters;
        }
        for (i, j) in pairs {
            let absorbed = std::mem::take(&mut clusters[i]);
            clusters[j].absorb(absorbed);
        }
        clusters.retain(|cluster| !cluster.members.is_empty());
    }
}
