//! EASY backfilling: any job may jump the queue if it does not delay the first.

use super::{Fcfs, Policy};
use crate::Seconds;
use crate::scheduler::{JobId, Scheduler};

pub(super) struct Easy;

impl Policy for Easy {
    fn schedule(&mut self, state: &mut Scheduler) {
        Fcfs.schedule(state);
        let Some(&first) = state.waiting().front() else { return };
        let others = state
            .waiting()
            .iter()
            .copied()
            .skip(1)
            .filter(|&job| state.size(job).fits(state.free()));
        let start = backfill(state, first, &others.collect::<Vec<_>>(), |_, _| true);
        state.promise(first, start);
    }
}

/// Starts those of `others` that do not delay `first`, and returns when that can start.
pub(super) fn backfill(
    state: &mut Scheduler,
    first: JobId,
    others: &[JobId],
    is_allowed: fn(&Scheduler, JobId) -> bool,
) -> Seconds {
    let mut timeline = state.timeline();
    let start = timeline.book(state.size(first), state.length(first));
    for &job in others {
        let (size, length) = (state.size(job), state.length(job));
        if size.fits(state.free())
            && is_allowed(state, job)
            && timeline.earliest(size, length) == state.now()
            && state.try_start(job, None)
        {
            timeline.reserve(state.now(), size, length);
        }
    }
    start
}
