//! Decides what the agent does beside sampling. It reads no clock, file or socket.
//!
//! A new task is an [`Activity`], an arm in [`State::hear`] that starts it, and the [`Action`]s that
//! `agent.rs` carries out for it.

#[cfg(test)]
mod tests;

use std::time::{Duration, Instant};

use profiler_core::burn_in::BurnInOrder;
use profiler_core::load::{Due, LoadReply};
use profiler_core::text::{number, printable};

use crate::network::Link;

/// The longest that the built-in benchmarks may take.
const LONGEST_RUN: Duration = Duration::from_mins(3);
const REST_AFTER_FAILURE: Duration = Duration::from_mins(10);

/// After a profile has given way to other work, the next one backs off from the first of these times
/// to the second.
const FIRST_PAUSE: Duration = Duration::from_secs(2);
const LONGEST_PAUSE: Duration = Duration::from_mins(5);

/// A node that has never been profiled waits only this long for quiet, since some are never quiet.
const LONGEST_FIRST_WAIT: Duration = Duration::from_secs(20);

/// A node that has had no Slurm job for this long is idle, and not just between two jobs.
const LONGEST_GAP_BETWEEN_JOBS: Duration = Duration::from_mins(1);

/// Work that shares a core with a benchmark gets about half of it, so less than that is a sign.
const GIVE_WAY_FACTOR: f64 = 0.6;

/// In characters. A failed child's message may be longer than the server takes as an obstacle.
const LONGEST_REASON: usize = 300;

const SLURM_JOB: &str = "it runs a Slurm job";
const BEING_PROFILED: &str = "it is being profiled";
const BEING_BURNT_IN: &str = "it runs a burn-in";
const HUNG_SCRATCH: &str = "its scratch folder does not answer";
const HIDDEN_PROCESSES: &str = "/proc hides other users' processes (hidepid), so the agent \
    cannot tell whether a job runs: mount /proc with gid=GROUP, and put the agent's user in that group";

/// What the latest sample and the latest checks say about the node.
#[derive(Clone, Debug, Default)]
pub(super) struct Conditions {
    pub(super) usable_cores: f64,
    pub(super) cores_used: f64,
    pub(super) has_busy_gpu: bool,
    pub(super) has_slurm_job: bool,
    pub(super) are_processes_hidden: bool,
    pub(super) has_hung_scratch: bool,
    /// Absent unless the node may take part in network tests.
    pub(super) link: Option<Link>,
}

#[derive(Clone, Debug)]
pub(super) enum Input {
    Sampled(Conditions),
    Replied(LoadReply),
    /// The profile still runs, and other work has used this many cores since the last poll.
    Polled {
        other_cores: f64,
        has_descendants: bool,
    },
    /// The profile has ended, and is in the outbox.
    ProfileFinished,
    ProfileDelivered,
    /// The profile did not start, failed or was not accepted, as this sentence says.
    ProfileFailed(String),
    TestEnded,
    BurnInEnded,
}

#[derive(Debug, PartialEq)]
pub(super) enum Action {
    StartProfile(Due),
    StopProfile { reason: &'static str },
    JoinTest,
    LeaveTest,
    StartBurnIn(BurnInOrder),
    RefuseBurnIn(BurnInOrder, String),
    StopBurnIn,
    Warn(String),
}

/// The agent does one task at a time, since each would spoil another's measurements.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Activity {
    Idle,
    Profiling {
        since: Instant,
        /// How many polls in a row have seen other work.
        busy_polls: usize,
    },
    /// Until the server has the profile, its replies may still ask for that one.
    DeliveringProfile,
    TestingNetwork,
    BurningIn {
        since: Instant,
        is_stopping: bool,
    },
}

/// A time in which no profile starts. A network test may.
#[derive(Clone, Debug)]
struct Rest {
    until: Instant,
    reason: String,
}

#[derive(Clone, Debug)]
pub(super) struct State {
    configured_quiet_cores: Option<f64>,
    longest_run: Duration,
    conditions: Conditions,
    activity: Activity,
    rest: Option<Rest>,
    next_pause: Duration,
    /// Since when the server has been asking for the node's first profile.
    first_due_since: Option<Instant>,
    /// When a Slurm job was last seen, or else when the first sample was taken.
    job_seen_at: Option<Instant>,
    is_set_aside: bool,
    /// Whether a task of the agent's own has run since the last sample, and whether that sample shows such a task.
    has_worked: bool,
    has_own_load: bool,
    /// The last burn-in that the agent has begun or refused.
    burn_in: Option<BurnInOrder>,
}

impl State {
    /// `site_timeout` is how long the site's own benchmarks may add to a profile.
    pub(super) fn new(configured_quiet_cores: Option<f64>, site_timeout: Duration) -> Self {
        Self {
            configured_quiet_cores,
            longest_run: LONGEST_RUN + site_timeout,
            conditions: Conditions::default(),
            activity: Activity::Idle,
            rest: None,
            next_pause: FIRST_PAUSE,
            first_due_since: None,
            job_seen_at: None,
            is_set_aside: false,
            has_worked: false,
            has_own_load: false,
            burn_in: None,
        }
    }

    /// The next state, and what must be done to reach it.
    pub(super) fn step(&self, input: Input, now: Instant) -> (Self, Vec<Action>) {
        let mut next = self.clone();
        next.has_worked |= self.activity != Activity::Idle;
        let actions = match (input, self.activity) {
            (Input::Sampled(conditions), _) => next.observe(conditions, now),
            (Input::Replied(reply), _) => next.hear(&reply, now),
            (Input::Polled { .. }, Activity::Profiling { since, .. })
                if now - since > self.longest_run =>
            {
                let warning = next.fail("its last profile did not finish", now);
                vec![Action::StopProfile { reason: "it takes too long" }, warning]
            }
            (
                Input::Polled { other_cores, has_descendants },
                Activity::Profiling { since, busy_polls },
            ) => {
                let is_busy = other_cores > GIVE_WAY_FACTOR * self.quiet_cores();
                let busy_polls = if is_busy { busy_polls + 1 } else { 0 };
                // The first busy poll counts the descendants as other work. A later one can miss a
                // descendant that has just ended, so two of those must agree.
                let polls_needed = if has_descendants { 3 } else { 1 };
                if busy_polls >= polls_needed && !self.is_impatient(now) {
                    vec![next.give_way(now)]
                } else {
                    next.activity = Activity::Profiling { since, busy_polls };
                    Vec::new()
                }
            }
            (Input::ProfileFinished, Activity::Profiling { .. }) => {
                next.activity = Activity::DeliveringProfile;
                next.next_pause = FIRST_PAUSE;
                Vec::new()
            }
            (
                Input::ProfileFailed(reason),
                Activity::Profiling { .. } | Activity::DeliveringProfile,
            ) => vec![next.fail(&reason, now)],
            (Input::ProfileDelivered, Activity::DeliveringProfile)
            | (Input::BurnInEnded, Activity::BurningIn { .. })
            | (Input::TestEnded, Activity::TestingNetwork) => {
                next.activity = Activity::Idle;
                Vec::new()
            }
            // The input is about a task that is not running.
            _ => Vec::new(),
        };
        (next, actions)
    }

    fn observe(&mut self, conditions: Conditions, now: Instant) -> Vec<Action> {
        self.job_seen_at = self.job_seen_at.filter(|_| !conditions.has_slurm_job).or(Some(now));
        let mut actions = Vec::new();
        if conditions.are_processes_hidden && !self.conditions.are_processes_hidden {
            actions.push(Action::Warn(format!("warning: {HIDDEN_PROCESSES}")));
        }
        if conditions.has_slurm_job {
            match self.activity {
                Activity::Profiling { .. } => {
                    self.activity = Activity::Idle;
                    actions.push(Action::StopProfile { reason: "a Slurm job has started" });
                }
                Activity::TestingNetwork => actions.push(Action::LeaveTest),
                // A burn-in looks for jobs itself, every second.
                Activity::Idle | Activity::DeliveringProfile | Activity::BurningIn { .. } => {}
            }
        }
        (self.conditions, self.has_own_load) = (conditions, std::mem::take(&mut self.has_worked));
        actions
    }

    /// Handles a reply from the server. A slow server answers a report that is no longer true, so the obstacles are
    /// checked again.
    fn hear(&mut self, reply: &LoadReply, now: Instant) -> Vec<Action> {
        let is_first = reply.profile_due == Some(Due::First);
        self.first_due_since = is_first.then(|| self.first_due_since.unwrap_or(now));
        // The work that made an earlier profile give way has been sent elsewhere, and the node is now waiting for its
        // test.
        if !std::mem::replace(&mut self.is_set_aside, reply.is_set_aside) && reply.is_set_aside {
            (self.rest, self.next_pause) = (None, FIRST_PAUSE);
        }
        if let Activity::BurningIn { is_stopping: is_stopping @ false, .. } = &mut self.activity {
            *is_stopping = reply.burn_in != self.burn_in;
            return Vec::from_iter(is_stopping.then_some(Action::StopBurnIn));
        }
        if self.activity != Activity::Idle {
            return Vec::new();
        }
        if let Some(order) = reply.burn_in.filter(|order| Some(*order) != self.burn_in) {
            self.burn_in = Some(order);
            // The burn-in looks for other work itself, since the last sample may show a profile of ours.
            if let Some(reason) = self.lasting_obstacle() {
                return vec![Action::RefuseBurnIn(order, reason.into())];
            }
            self.activity = Activity::BurningIn { since: now, is_stopping: false };
            return vec![Action::StartBurnIn(order)];
        }
        if reply.network_test && self.conditions.link.is_some() && self.test_obstacle().is_none() {
            self.activity = Activity::TestingNetwork;
            return vec![Action::JoinTest];
        }
        match reply.profile_due {
            Some(due) if reply.profile_now && self.profile_obstacle(now).is_none() => {
                self.activity = Activity::Profiling { since: now, busy_polls: 0 };
                vec![Action::StartProfile(due)]
            }
            _ => Vec::new(),
        }
    }

    fn give_way(&mut self, now: Instant) -> Action {
        let reason = "its last profile gave way to other work".into();
        self.activity = Activity::Idle;
        self.rest = Some(Rest { until: now + self.next_pause, reason });
        self.next_pause = LONGEST_PAUSE.min(self.next_pause * 2);
        Action::StopProfile { reason: "work has arrived" }
    }

    fn fail(&mut self, reason: &str, now: Instant) -> Action {
        let shown = printable(reason).chars().take(LONGEST_REASON).collect();
        self.activity = Activity::Idle;
        self.rest = Some(Rest { until: now + REST_AFTER_FAILURE, reason: shown });
        self.next_pause = FIRST_PAUSE;
        Action::Warn(reason.into())
    }

    pub(super) fn activity(&self) -> Activity {
        self.activity
    }

    pub(super) fn has_had_a_job_lately(&self, now: Instant) -> bool {
        self.job_seen_at.is_none_or(|time| now - time < LONGEST_GAP_BETWEEN_JOBS)
    }

    /// Why no profile can start now.
    pub(super) fn profile_obstacle(&self, now: Instant) -> Option<String> {
        if self.conditions.has_slurm_job {
            return Some(SLURM_JOB.into());
        }
        if self.conditions.are_processes_hidden {
            return Some(HIDDEN_PROCESSES.into());
        }
        match self.activity {
            Activity::Profiling { .. } | Activity::DeliveringProfile => Some(BEING_PROFILED.into()),
            Activity::TestingNetwork => Some("it takes part in a network test".into()),
            Activity::BurningIn { .. } => Some(BEING_BURNT_IN.into()),
            Activity::Idle => {
                let rest = self.rest.as_ref().filter(|rest| now < rest.until);
                let hung = self.conditions.has_hung_scratch;
                rest.map(|rest| rest.reason.clone())
                    .or_else(|| self.other_work().filter(|_| !self.is_impatient(now)))
                    .or_else(|| hung.then(|| HUNG_SCRATCH.into()))
            }
        }
    }

    fn lasting_obstacle(&self) -> Option<&'static str> {
        let Conditions { has_slurm_job, are_processes_hidden, has_hung_scratch, .. } =
            self.conditions;
        let all = [
            (has_slurm_job, SLURM_JOB),
            (are_processes_hidden, HIDDEN_PROCESSES),
            (has_hung_scratch, HUNG_SCRATCH),
        ];
        all.into_iter().find_map(|(holds, reason)| holds.then_some(reason))
    }

    /// Why the agent would refuse a burn-in now. Its own running task is no obstacle, since the burn-in waits for that
    /// to end.
    pub(super) fn burn_in_obstacle(&self) -> Option<String> {
        let other_work = || self.other_work().filter(|_| !self.has_own_load);
        self.lasting_obstacle().map(Into::into).or_else(other_work)
    }

    /// Why the node cannot take part in a network test now.
    pub(super) fn test_obstacle(&self) -> Option<String> {
        let traffic = match self.conditions.link.as_ref()? {
            Link::Unusable { cause } => return Some(cause.clone()),
            Link::Busy { traffic_mbps } => Some(number(*traffic_mbps)),
            Link::Free => None,
        };
        if self.conditions.has_slurm_job {
            return Some(SLURM_JOB.into());
        }
        match self.activity {
            Activity::Profiling { .. } | Activity::DeliveringProfile => Some(BEING_PROFILED.into()),
            Activity::BurningIn { .. } => Some(BEING_BURNT_IN.into()),
            Activity::Idle | Activity::TestingNetwork => self
                .other_work()
                .or(traffic.map(|mbps| format!("it is busy: its network carries {mbps} Mb/s"))),
        }
    }

    /// What keeps the node from being quiet.
    fn other_work(&self) -> Option<String> {
        let Conditions { cores_used, has_busy_gpu, .. } = self.conditions;
        if cores_used >= self.quiet_cores() {
            return Some(format!("it is busy: {} cores are in use", number(cores_used)));
        }
        has_busy_gpu.then(|| "it is busy: a GPU is in use".into())
    }

    /// The node is quiet while fewer cores than this are in use.
    fn quiet_cores(&self) -> f64 {
        self.configured_quiet_cores.unwrap_or((0.04 * self.conditions.usable_cores).max(0.5))
    }

    fn is_impatient(&self, now: Instant) -> bool {
        self.first_due_since.is_some_and(|since| now - since > LONGEST_FIRST_WAIT)
    }
}
