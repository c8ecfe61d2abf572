//! A node as a point: logarithms of its scores, each in units of that metric's noise.

use profiler_core::metric::Metric;

use crate::Settings;

/// Coordinates are rounded to this, so that a change of unit leaves no trace in their last bits.
const ROUNDING_STEP: f64 = 1.0 / 65_536.0;

#[derive(Clone, Debug, Default)]
pub(crate) struct Point {
    /// One for each metric of the catalogue.
    pub(super) coordinates: Vec<Option<Coordinate>>,
    /// A number that nodes share if they are known to have the same hardware.
    pub(crate) hardware: Option<usize>,
    /// Whether the node stays with its twins, since none of its scores sets it apart.
    pub(crate) follows_twins: bool,
    /// Whether the node has had a profile or a new baseline since the last regrouping.
    pub(crate) has_news: bool,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Coordinate {
    pub(super) position: f64,
    /// The node's own noise in units of the metric's: 1 or more.
    pub(super) looseness: f64,
}

impl Point {
    pub(super) fn axes(&self) -> Axes {
        Axes(
            self.coordinates
                .iter()
                .enumerate()
                .map(|(axis, c)| u64::from(c.is_some()) << axis)
                .sum(),
        )
    }

    pub(super) fn position(&self, axis: usize) -> Option<f64> {
        self.coordinates[axis].map(|coordinate| coordinate.position)
    }
}

/// A set of metrics.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Axes(u64);

impl Axes {
    pub(super) fn iter(self) -> impl Iterator<Item = usize> + Clone {
        (0..(u64::BITS - self.0.leading_zeros()) as usize)
            .filter(move |axis| self.0 >> axis & 1 == 1)
    }

    pub(super) fn count(self) -> usize {
        self.0.count_ones() as usize
    }

    pub(super) fn covers(self, other: Self) -> bool {
        self.0 & other.0 == other.0
    }

    pub(super) fn union(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

/// Turns speeds into points. The first speed that it sees of each metric is that axis's zero.
pub(crate) struct Scale<'a> {
    settings: &'a Settings,
    axes: Vec<Metric>,
    origin: Vec<Option<f64>>,
}

impl<'a> Scale<'a> {
    pub(crate) fn new(settings: &'a Settings) -> Self {
        let axes: Vec<Metric> = settings.catalogue.metrics().collect();
        Self { settings, origin: vec![None; axes.len()], axes }
    }

    /// The point for some metrics, each with a speed and the noise that the node has shown in it.
    pub(crate) fn point(&mut self, speeds: impl IntoIterator<Item = (Metric, f64, f64)>) -> Point {
        let mut point = Point { coordinates: vec![None; self.axes.len()], ..Point::default() };
        for (metric, speed, own_noise) in speeds {
            let (weight, noise) = (self.settings.weight(metric), self.settings.noise(metric));
            if let Some(axis) = self.axes.binary_search(&metric).ok().filter(|_| weight > 0.0) {
                let origin = *self.origin[axis].get_or_insert(speed);
                let position =
                    ((speed - origin) * weight / noise / ROUNDING_STEP).round() * ROUNDING_STEP;
                let looseness = (own_noise / noise).max(1.0);
                point.coordinates[axis] = Some(Coordinate { position, looseness });
            }
        }
        point
    }
}
