//! How far down the fastest class of machines reaches, so that it holds a fair share of the CPUs.

use chrono::TimeDelta;
use profiler_core::Time;
use serde::{Deserialize, Serialize};

/// How long the nodes that have left are expected back. Most demand repeats within a week.
pub(super) const EXPECTED_BACK_FOR: TimeDelta = TimeDelta::days(7);

const LEAST_SHARE_OF_CPUS: f64 = 0.1;

/// The lower bound of the fastest class. Speeds are on the scale of `MetricSpec::speed`.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Reach {
    /// The speed down to which the groups hold a tenth of the CPUs at present.
    needed: f64,
    /// The bound that was needed while a pool had shrunk, and when it was last needed. It is kept for a time, since the
    /// pool may shrink again. A fleet that only grows, as it does while it is first profiled, keeps no bound.
    held: Option<(f64, Time)>,
}

/// What has happened since the last pass.
#[derive(Clone, Copy)]
pub(super) struct Turnover {
    pub(super) have_nodes_left: bool,
    pub(super) now: Time,
}

impl Reach {
    /// `groups` are speeds, each with the CPUs that the group is known to have, unless it has no nodes at present.
    pub(super) fn of(
        mut groups: Vec<(f64, Option<f64>)>,
        earlier: Option<Self>,
        noise: f64,
        Turnover { have_nodes_left, now }: Turnover,
    ) -> Option<Self> {
        groups.sort_by(|a, b| b.0.total_cmp(&a.0));
        let mut present = groups.iter().filter_map(|&(speed, cpus)| Some((speed, cpus?)));
        let mut missing = LEAST_SHARE_OF_CPUS * present.clone().map(|(_, cpus)| cpus).sum::<f64>();
        let (needed, _) = present.find(|(_, cpus)| {
            missing -= cpus;
            missing <= 0.0
        })?;
        let held = earlier.and_then(|earlier| earlier.held);
        let held = held.filter(|(_, time)| now - *time < EXPECTED_BACK_FOR);
        // Nodes have left and the bound has moved: hold the lower of the old and the new bound.
        let moved = earlier
            .filter(|earlier| have_nodes_left && (earlier.needed - needed).abs() > noise)
            .map(|earlier| earlier.needed.min(needed));
        // A slower group still fills in for the fastest: renew the hold.
        let stands_in = held.map(|_| needed).filter(|needed| groups[0].0 - needed > noise);
        let renewed =
            moved.or(stands_in).filter(|&speed| held.is_none_or(|held| speed <= held.0 + noise));
        Some(Self { needed, held: renewed.map(|speed| (speed, now)).or(held) })
    }

    /// The slowest speed in the fastest class.
    pub(super) fn floor(self) -> f64 {
        self.held.map_or(self.needed, |(speed, _)| speed.min(self.needed))
    }
}
