//! How much a node's score jumps from one run to the next.
//!
//! A node that turns slow takes one large step, and a noisy one takes them all the time. So the
//! typical step measures noise, and sickness does not add to it.

use std::collections::VecDeque;

use serde::{Deserialize, Serialize};

use crate::stats::sorted;

const FEWEST_STEPS: usize = 4;
const MOST_STEPS: usize = 20;

/// Noise is two standard deviations, and the median step between normal values is 0.954 of one.
const NOISE_PER_STEP: f64 = 2.0 / 0.954;

/// Steal time counts as a sign of a shared host for this many runs.
const STEAL_COUNTS_FOR: u8 = 10;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Jitter {
    steps: VecDeque<f32>,
    noise: f64,
    steal_runs_left: u8,
}

impl Jitter {
    pub(super) fn new(had_steal: bool) -> Self {
        let steal_runs_left = if had_steal { STEAL_COUNTS_FOR } else { 0 };
        Self { steps: VecDeque::new(), noise: 0.0, steal_runs_left }
    }

    pub(super) fn push(&mut self, step: f64, had_steal: bool) {
        self.steal_runs_left =
            if had_steal { STEAL_COUNTS_FOR } else { self.steal_runs_left.saturating_sub(1) };
        self.steps.truncate(MOST_STEPS - 1);
        self.steps.push_front(step.abs() as f32);
        if self.steps.len() >= FEWEST_STEPS {
            let steps = sorted(self.steps.iter().map(|&step| f64::from(step)));
            self.noise = NOISE_PER_STEP * steps[(steps.len() - 1) / 2];
        }
    }

    /// It is 0 until there are enough runs to tell.
    pub(super) fn noise(&self) -> f64 {
        self.noise
    }

    pub(super) fn has_met_steal(&self) -> bool {
        self.steal_runs_left > 0
    }
}
