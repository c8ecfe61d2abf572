//! The simulation. Real run times are private to this module, so no policy can see one.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use crate::machine::Machine;
use crate::policy::Policy;
use crate::predict::Predictor;
use crate::{Job, Request, Seconds, Size};

/// A job that outlasts its estimate is given this much more, or as long again if that is more.
const LEAST_EXTENSION: Seconds = 60;

/// A job's place in the order of submission.
pub(crate) type JobId = usize;

/// A stretch of running, on nodes by their index.
#[derive(Clone, Debug, PartialEq)]
pub struct Stint {
    pub start: Seconds,
    pub end: Seconds,
    pub nodes: Arc<[(usize, Size)]>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Outcome {
    /// The job's stints: more than one if it was preempted.
    pub stints: Vec<Stint>,
    pub migrations: u32,
    /// The latest start that the policy first promised the job, if it made a promise.
    pub promised: Option<Seconds>,
    /// Whether the policy skipped a rebuild of its plan while this job was the newest.
    pub was_rationed: bool,
}

impl Outcome {
    pub fn start(&self) -> Seconds {
        self.stints.first().map_or(0, |stint| stint.start)
    }

    pub fn end(&self) -> Seconds {
        self.stints.last().map_or(0, |stint| stint.end)
    }

    pub fn ran(&self) -> Seconds {
        self.stints.iter().map(|stint| stint.end - stint.start).sum()
    }
}

#[derive(Clone, Default)]
struct Progress {
    /// The work that is left, in seconds of the average core, as of the start of the present stint.
    work_left: f64,
    /// Seconds in stints that have ended.
    ran: Seconds,
    speed: f64,
    prediction: Seconds,
    /// When a policy should expect the job to end, while it runs.
    expected_end: Seconds,
}

/// What a policy may see and do.
pub(crate) struct Scheduler<'a> {
    jobs: &'a [Job],
    machine: &'a Machine,
    slowest: f64,
    whole: Size,
    now: Seconds,
    free: Size,
    free_by_node: Vec<Size>,
    submitted: usize,
    waiting: BTreeSet<JobId>,
    /// The running jobs, by their real end.
    running: BTreeSet<(Seconds, JobId)>,
    /// The running jobs again, by expected end.
    expected: BTreeMap<(Seconds, JobId), Size>,
    progress: Vec<Progress>,
    outcomes: Vec<Outcome>,
    predictor: Predictor,
    alarm: Option<Seconds>,
}

fn seconds_for(work: f64, speed: f64) -> Seconds {
    // A microsecond is taken off, so that a rounding error in the speed does not add a second.
    (work / speed - 1e-6).ceil().max(0.0) as Seconds
}

pub(crate) fn run(
    jobs: &[Job],
    machine: &Machine,
    policy: &mut dyn Policy,
    mut on_end: impl FnMut(),
) -> Vec<Outcome> {
    let mut state = Scheduler {
        jobs,
        machine,
        slowest: machine.speeds().0,
        whole: machine.size(),
        now: 0,
        free: machine.size(),
        free_by_node: machine.nodes.iter().map(|node| node.size).collect(),
        submitted: 0,
        waiting: BTreeSet::new(),
        expected: BTreeMap::new(),
        running: BTreeSet::new(),
        progress: jobs
            .iter()
            .map(|job| Progress { work_left: job.run as f64, ..Progress::default() })
            .collect(),
        outcomes: vec![Outcome::default(); jobs.len()],
        predictor: Predictor::default(),
        alarm: None,
    };
    let mut arrivals = jobs.iter().map(|job| job.request.submit).enumerate().peekable();
    while let Some(now) = [
        arrivals.peek().map(|next| next.1),
        state.running.first().map(|first| first.0),
        state.alarm.take(),
    ]
    .into_iter()
    .flatten()
    .min()
    {
        state.now = now;
        while let Some(&(_, job)) = state.running.first().filter(|(end, _)| *end == now) {
            state.release(job);
            state.predictor.learn(&jobs[job].request, jobs[job].run);
            on_end();
        }
        while let Some((job, _)) = arrivals.next_if(|(_, submit)| *submit == now) {
            state.progress[job].prediction = state.predictor.predict(&jobs[job].request);
            state.waiting.insert(job);
            state.submitted += 1;
        }
        if !state.waiting.is_empty() {
            state.extend_overruns();
            policy.schedule(&mut state);
        }
    }
    state.outcomes
}

impl Scheduler<'_> {
    pub(crate) fn now(&self) -> Seconds {
        self.now
    }

    pub(crate) fn machine(&self) -> Size {
        self.whole
    }

    pub(crate) fn free(&self) -> Size {
        self.free
    }

    /// How many jobs have been submitted so far.
    pub(crate) fn submitted(&self) -> usize {
        self.submitted
    }

    /// The waiting jobs in order of submission, including the preempted ones.
    pub(crate) fn waiting(&self) -> &BTreeSet<JobId> {
        &self.waiting
    }

    pub(crate) fn request(&self, job: JobId) -> &Request {
        &self.jobs[job].request
    }

    pub(crate) fn size(&self, job: JobId) -> Size {
        self.request(job).size
    }

    /// How long the job has run, in stints that have ended.
    pub(crate) fn ran(&self, job: JobId) -> Seconds {
        self.progress[job].ran
    }

    /// The run time that was predicted when the job was submitted.
    pub(crate) fn predicted(&self, job: JobId) -> Seconds {
        self.progress[job].prediction
    }

    /// The job's time limit, or with none its prediction.
    pub(crate) fn requested(&self, job: JobId) -> Seconds {
        self.request(job).time_limit.unwrap_or(self.progress[job].prediction)
    }

    /// How long to plan for a job that has no nodes yet, and so may get the slowest.
    pub(crate) fn length(&self, job: JobId) -> Seconds {
        seconds_for(self.requested(job) as f64, self.slowest).max(1)
    }

    /// When each running job is expected to end and what it then frees, earliest first. All are after now.
    pub(crate) fn expected_ends(&self) -> impl ExactSizeIterator<Item = (Seconds, Size)> {
        self.expected.iter().map(|(&(end, _), &size)| (end, size))
    }

    fn extend_overruns(&mut self) {
        while let Some(first) =
            self.expected.first_entry().filter(|first| first.key().0 <= self.now)
        {
            let ((end, job), size) = first.remove_entry();
            let end = end + (end - self.outcomes[job].start()).max(LEAST_EXTENSION);
            self.expected.insert((end, job), size);
            self.progress[job].expected_end = end;
        }
    }

    pub(crate) fn promise(&mut self, job: JobId, latest_start: Seconds) {
        self.outcomes[job].promised.get_or_insert(latest_start);
    }

    pub(crate) fn note_rationing(&mut self) {
        self.outcomes[self.submitted - 1].was_rationed = true;
    }

    pub(crate) fn has_promised(&self, job: JobId) -> bool {
        self.outcomes[job].promised.is_some()
    }

    /// Has the policy called at `time`, unless something happens sooner.
    pub(crate) fn wake_at(&mut self, time: Seconds) {
        self.alarm = Some(time);
    }

    /// Starts a job if there is room. A preempted one goes back to its own nodes if they are free,
    /// and otherwise moves only if there is a `migration_cost`.
    pub(crate) fn try_start(&mut self, job: JobId, migration_cost: Option<Seconds>) -> bool {
        if !self.size(job).fits(self.free) {
            return false;
        }
        let is_free = |nodes: &[(usize, Size)]| {
            nodes.iter().all(|(node, part)| part.fits(self.free_by_node[*node]))
        };
        let requested = self.requested(job) as f64;
        let (outcome, progress) = (&mut self.outcomes[job], &mut self.progress[job]);
        let nodes = match (outcome.stints.last(), migration_cost) {
            (Some(last), _) if is_free(&last.nodes) => last.nodes.clone(),
            (Some(_), None) => return false,
            (last, cost) => {
                if last.is_some() {
                    outcome.migrations += 1;
                    progress.work_left += cost.unwrap_or(0) as f64;
                }
                self.machine.place(self.jobs[job].request.size, &self.free_by_node).into()
            }
        };
        progress.speed = self.machine.speed_of(&nodes);
        let end = self.now + seconds_for(progress.work_left, progress.speed);
        nodes
            .iter()
            .for_each(|&(node, part)| self.free_by_node[node] = self.free_by_node[node] - part);
        // A job that is preempted and at once given the same nodes has never stopped.
        let unbroken = outcome.stints.pop_if(|last| last.end == self.now && last.nodes == nodes);
        let start = unbroken.map_or(self.now, |last| last.start);
        progress.work_left += (self.now - start) as f64 * progress.speed;
        progress.ran -= self.now - start;
        progress.expected_end = self.now + seconds_for(requested, progress.speed).max(1);
        self.expected.insert((progress.expected_end, job), self.jobs[job].request.size);
        // Most jobs have one stint, and a vector would make room for four.
        outcome.stints.reserve_exact(usize::from(outcome.stints.is_empty()));
        outcome.stints.push(Stint { start, end, nodes });
        self.free = self.free - self.size(job);
        self.running.insert((end, job));
        self.waiting.remove(&job);
        true
    }

    /// Stops every running job, and returns them.
    pub(crate) fn preempt_all(&mut self) -> Vec<JobId> {
        let jobs =
            Vec::from_iter(std::mem::take(&mut self.running).into_iter().map(|(_, job)| job));
        self.expected.clear();
        jobs.iter().for_each(|&job| self.release(job));
        self.waiting.extend(&jobs);
        jobs
    }

    fn release(&mut self, job: JobId) {
        let (Some(stint), progress) =
            (self.outcomes[job].stints.last_mut(), &mut self.progress[job])
        else {
            return;
        };
        self.running.remove(&(stint.end, job));
        self.expected.remove(&(progress.expected_end, job));
        stint.end = self.now;
        progress.ran += stint.end - stint.start;
        progress.work_left -= (stint.end - stint.start) as f64 * progress.speed;
        stint
            .nodes
            .iter()
            .for_each(|&(node, part)| self.free_by_node[node] = self.free_by_node[node] + part);
        self.free = self.free + self.jobs[job].request.size;
    }
}
