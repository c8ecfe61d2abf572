//! Small jobs first, by CPUs times predicted run time, until a job has waited too long.
//!
//! Predictions only order the queue. Reservations go by limits, so a wrong prediction delays nobody.

use super::Policy;
use super::easy::backfill;
use crate::scheduler::{JobId, Scheduler};
use crate::{Class, Seconds};

/// One CPU in this many is slack, which only short jobs may backfill.
const SLACK_DIVISOR: i64 = 32;

pub(super) struct Slack {
    pub(super) wait_limit: Seconds,
}

fn area(state: &Scheduler, job: JobId) -> i64 {
    state.size(job).cpus.saturating_mul(state.predicted(job))
}

impl Slack {
    fn is_overdue(&self, state: &Scheduler, job: JobId) -> bool {
        state.now() - state.request(job).submit >= self.wait_limit
    }

    fn first(&self, state: &Scheduler) -> Option<JobId> {
        let overdue =
            state.waiting().front().copied().filter(|&oldest| self.is_overdue(state, oldest));
        overdue.or_else(|| state.waiting().iter().copied().min_by_key(|&job| area(state, job)))
    }
}

/// Whether the job is short, or leaves the slack free for those that are.
fn may_backfill(state: &Scheduler, job: JobId) -> bool {
    let slack = state.machine().cpus / SLACK_DIVISOR;
    Class::of(state.predicted(job)) == Class::Short
        || state.free().cpus - state.size(job).cpus >= slack
}

impl Policy for Slack {
    fn schedule(&mut self, state: &mut Scheduler) {
        let first = loop {
            let Some(first) = self.first(state) else { return };
            if !state.try_start(first, None) {
                break first;
            }
        };
        let mut others: Vec<JobId> = state
            .waiting()
            .iter()
            .copied()
            .filter(|&job| state.size(job).fits(state.free()))
            .collect();
        others.sort_by_key(|&job| area(state, job));
        let start = backfill(state, first, &others, may_backfill);
        if self.is_overdue(state, first) {
            state.promise(first, start);
        }
    }
}
