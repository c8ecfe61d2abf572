//! The start times of the waiting jobs, for the policies that promise one to each.

use crate::scheduler::{JobId, Scheduler};
use crate::timeline::Timeline;
use crate::{Seconds, Size};

/// Later jobs wait for a place in the plan, as in real schedulers: planning is quadratic.
const DEPTH: usize = 200;

/// Rebuilding a plan takes a step for each pair of a planned job and a running or planned one. A simulation may take
/// this many steps, and more for each job that is submitted, so that its time follows the trace's length.
const FREE_STEPS: usize = 500_000_000;
const STEPS_FOR_EACH_JOB: usize = 10_000;

#[derive(Clone, Copy, Debug)]
pub(super) struct Booking {
    pub(super) job: JobId,
    pub(super) size: Size,
    pub(super) length: Seconds,
    pub(super) start: Seconds,
    /// The latest start that the job has been promised.
    pub(super) deadline: Seconds,
}

#[derive(Default)]
pub(super) struct Plan {
    /// In order of start.
    pub(super) bookings: Vec<Booking>,
    unplanned_from: JobId,
    steps_taken: usize,
}

/// Books each job as early as it can go. Taken in the order of their old starts, none goes later.
pub(super) fn compress(bookings: &mut [Booking], timeline: &mut Timeline) {
    bookings
        .iter_mut()
        .for_each(|booking| booking.start = timeline.book(booking.size, booking.length));
}

impl Plan {
    fn steps_of_a_rebuild(&self, state: &Scheduler) -> usize {
        (self.bookings.len() * (self.bookings.len() + state.expected_ends().len())).max(1)
    }

    pub(super) fn affordable_rebuilds(&self, state: &Scheduler) -> usize {
        let allowed = FREE_STEPS + STEPS_FOR_EACH_JOB * state.submitted();
        allowed.saturating_sub(self.steps_taken) / self.steps_of_a_rebuild(state)
    }

    pub(super) fn count_rebuilds(&mut self, state: &Scheduler, rebuilds: usize) {
        self.steps_taken += rebuilds * self.steps_of_a_rebuild(state);
    }

    /// Moves every job up, and adds newcomers with the promise that `deadline` gives. Returns what the running jobs leave free.
    pub(super) fn rebuild(
        &mut self,
        state: &mut Scheduler,
        deadline: impl Fn(Seconds) -> Seconds,
    ) -> Timeline {
        self.count_rebuilds(state, 1);
        let unplanned = Timeline::new(state.now(), state.free(), state.expected_ends());
        let mut timeline = unplanned.clone();
        compress(&mut self.bookings, &mut timeline);
        // Only a job that overruns can have made a promise impossible.
        self.bookings
            .iter_mut()
            .for_each(|booking| booking.deadline = booking.deadline.max(booking.start));
        self.add_newcomers(state, &mut timeline, deadline);
        unplanned
    }

    /// Keeps the plan as it is, except that a job which delays no other by starting now does so.
    pub(super) fn follow(&mut self, state: &mut Scheduler, deadline: impl Fn(Seconds) -> Seconds) {
        state.note_rationing();
        let (now, free) = (state.now(), state.free());
        self.bookings.iter_mut().for_each(|booking| booking.start = booking.start.max(now));
        if self.has_room_for_more(state)
            || self.bookings.iter().any(|booking| booking.size.fits(free))
        {
            let mut timeline = self.timeline(state);
            let mut room = timeline.least_so_far();
            for Booking { size, length, start, .. } in &mut self.bookings {
                // From its planned start on, the job has its room already.
                if *start > now
                    && size.fits(free)
                    && size.fits(room.free_before((now + *length).min(*start)))
                {
                    timeline.reserve(*start, Size::default() - *size, *length);
                    timeline.reserve(now, *size, *length);
                    (*start, room) = (now, timeline.least_so_far());
                }
            }
            self.add_newcomers(state, &mut timeline, deadline);
        }
        if let Some(next) = self.bookings.iter().find(|booking| booking.start > now) {
            state.wake_at(next.start);
        }
        self.start_due(state);
    }

    /// What the running and the planned jobs leave free.
    fn timeline(&self, state: &Scheduler) -> Timeline {
        let mut changes = Vec::from_iter(state.expected_ends());
        changes.extend(
            self.bookings.iter().map(|booking| (booking.start, Size::default() - booking.size)),
        );
        changes.extend(
            self.bookings.iter().map(|booking| (booking.start + booking.length, booking.size)),
        );
        changes.sort_by_key(|(time, _)| *time);
        Timeline::new(state.now(), state.free(), changes.into_iter())
    }

    fn add_newcomers(
        &mut self,
        state: &mut Scheduler,
        timeline: &mut Timeline,
        deadline: impl Fn(Seconds) -> Seconds,
    ) {
        for job in (self.unplanned_from..state.submitted()).take(DEPTH - self.bookings.len()) {
            let (size, length) = (state.size(job), state.length(job));
            let start = timeline.book(size, length);
            self.bookings.push(Booking { job, size, length, start, deadline: deadline(start) });
            state.promise(job, deadline(start));
            self.unplanned_from = job + 1;
        }
        self.bookings.sort_by_key(|booking| booking.start);
    }

    fn has_room_for_more(&self, state: &Scheduler) -> bool {
        self.bookings.len() < DEPTH.min(state.waiting().len())
    }

    pub(super) fn start_due(&mut self, state: &mut Scheduler) {
        self.bookings
            .retain(|booking| booking.start > state.now() || !state.try_start(booking.job, None));
        // Jobs beyond the plan's depth may start now too, once they have a place in it.
        if self.has_room_for_more(state) {
            state.wake_at(state.now());
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;
    use crate::policy::Policy;
    use crate::{Job, Machine, Request};

    /// A plan that can never afford a rebuild.
    impl Policy for Plan {
        fn schedule(&mut self, state: &mut Scheduler) {
            self.follow(state, |start| start);
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]
        #[test]
        fn without_rebuilds_every_job_runs_and_keeps_its_promise_unless_one_overruns(
            shapes in prop::collection::vec((1..=8i64, 1..500i64, 0..500i64), 1..40), overrun in 0..2i64,
        ) {
            let job = |(index, &(cpus, run, spare)): (i64, &(i64, i64, i64))| {
                let time_limit = Some((run + spare - 400 * overrun).max(1));
                let request = Request { submit: 20 * index, size: Size { cpus, gpus: 0 }, time_limit, user: 0 };
                Job { id: String::new(), request, run }
            };
            let jobs = Vec::from_iter((0..).zip(&shapes).map(job));
            let machine = Machine::uniform(Size { cpus: 8, gpus: 0 });
            for (job, outcome) in jobs.iter().zip(crate::scheduler::run(&jobs, &machine, &mut Plan::default(), || ())) {
                prop_assert_eq!(outcome.ran(), job.run);
                prop_assert!(overrun > 0 || Some(outcome.start()) <= outcome.promised);
            }
        }
    }
}
