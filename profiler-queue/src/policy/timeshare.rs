//! Coarse time slices. In its slice a class has first call on the machine, and the others fill the gaps.

use super::{Policy, Tuning};
use crate::scheduler::{JobId, Scheduler};
use crate::{Class, Seconds};

/// Each class's part of a round, in twelfths.
const SHARES: [Seconds; 3] = [1, 4, 7];

pub(super) struct Timeshare {
    round: Seconds,
    migration_cost: Option<Seconds>,
    slice: Class,
    slice_end: Seconds,
}

impl Timeshare {
    pub(super) fn new(tuning: &Tuning) -> Self {
        Self {
            round: tuning.round,
            migration_cost: tuning.migration_cost,
            slice: Class::Long,
            slice_end: Seconds::MIN,
        }
    }

    /// The next class that has a job.
    fn next_slice(&mut self, state: &Scheduler) {
        let turns = (1..=Class::ALL.len())
            .map(|step| Class::ALL[(self.slice as usize + step) % Class::ALL.len()]);
        let next = turns
            .into_iter()
            .find(|&turn| state.waiting().iter().any(|&job| class(state, job) == turn));
        self.slice = next.unwrap_or(self.slice);
        self.slice_end = state.now() + (self.round * SHARES[self.slice as usize] / 12).max(1);
    }
}

/// A job that outlasts its class moves to the next.
fn class(state: &Scheduler, job: JobId) -> Class {
    Class::of(state.requested(job).max(state.ran(job)))
}

impl Policy for Timeshare {
    fn schedule(&mut self, state: &mut Scheduler) {
        let fill = |this: &Self, state: &mut Scheduler| {
            let mut jobs: Vec<JobId> = state
                .waiting()
                .iter()
                .copied()
                .filter(|&job| state.size(job).fits(state.free()))
                .collect();
            jobs.sort_by_key(|&job| (class(state, job) != this.slice, class(state, job)));
            jobs.into_iter().for_each(|job| _ = state.try_start(job, this.migration_cost));
        };
        if state.now() >= self.slice_end {
            state.preempt_all();
            self.next_slice(state);
        }
        fill(self, state);
        if !state.waiting().is_empty() {
            state.wake_at(self.slice_end);
        }
    }
}
