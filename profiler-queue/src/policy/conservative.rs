//! Conservative backfilling: each job gets a start time when it arrives, and none may delay it.

use super::Policy;
use crate::scheduler::{JobId, Scheduler};
use crate::timeline::Timeline;
use crate::{Seconds, Size};

/// Later jobs wait for a place in the plan, as in real schedulers: planning is quadratic.
const DEPTH: usize = 200;

#[derive(Clone, Copy, Debug)]
pub(super) struct Booking {
    pub(super) job: JobId,
    pub(super) size: Size,
    pub(super) length: Seconds,
    pub(super) start: Seconds,
    /// The latest start that it has been promised.
    pub(super) deadline: Seconds,
}

/// The waiting jobs' start times.
#[derive(Default)]
pub(super) struct Plan {
    /// In order of start.
    pub(super) bookings: Vec<Booking>,
    unplanned_from: JobId,
}

/// Books each job as early as it can go. Taken in the order of their old starts, none goes later.
pub(super) fn compress(bookings: &mut [Booking], timeline: &mut Timeline) {
    bookings
        .iter_mut()
        .for_each(|booking| booking.start = timeline.book(booking.size, booking.length));
}

impl Plan {
    /// Moves the jobs up, and adds newcomers with the promise that `deadline` gives.
    pub(super) fn update(
        &mut self,
        state: &mut Scheduler,
        mut timeline: Timeline,
        deadline: impl Fn(Seconds) -> Seconds,
    ) {
        compress(&mut self.bookings, &mut timeline);
        // Only a job that overruns can have made a promise impossible.
        self.bookings
            .iter_mut()
            .for_each(|booking| booking.deadline = booking.deadline.max(booking.start));
        let newcomers = state
            .waiting()
            .range(state.waiting().partition_point(|&job| job < self.unplanned_from)..);
        for job in newcomers.take(DEPTH - self.bookings.len()).copied().collect::<Vec<_>>() {
            let (size, length) = (state.size(job), state.length(job));
            let start = timeline.book(size, length);
            self.bookings.push(Booking { job, size, length, start, deadline: deadline(start) });
            state.promise(job, deadline(start));
            self.unplanned_from = job + 1;
        }
        self.bookings.sort_by_key(|booking| booking.start);
    }

    pub(super) fn start_due(&mut self, state: &mut Scheduler) {
        self.bookings
            .retain(|booking| booking.start > state.now() || !state.try_start(booking.job, None));
        // Jobs beyond the plan's depth may start now too, once they have a place in it.
        if self.bookings.len() < DEPTH.min(state.waiting().len()) {
            state.wake_at(state.now());
        }
    }
}

#[derive(Default)]
pub(super) struct Conservative(Plan);

impl Policy for Conservative {
    fn schedule(&mut self, state: &mut Scheduler) {
        self.0.update(state, state.timeline(), |start| start);
        self.0.start_due(state);
    }
}
