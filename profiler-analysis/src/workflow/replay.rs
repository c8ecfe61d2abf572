//! Schedules a workflow's tasks afresh, as a stock scheduler would.
//!
//! The queue simulator does not fit here: it has no memory and no dependencies, and lets a job span nodes.

use std::cmp::Reverse;
use std::collections::{BTreeSet, BinaryHeap, VecDeque};

use profiler_core::label::Tier;

use super::dependencies::Dependencies;
use super::size::Size;
use super::speeds::Speeds;

/// The number of longest-waiting processes that are offered room when it becomes free.
const LOOKAHEAD: usize = 100;

pub(super) struct Machine {
    pub(super) size: Size,
    pub(super) speed: f64,
    pub(super) tier: Tier,
    pub(super) group: Option<usize>,
}

#[derive(Clone, Copy)]
pub(super) struct Job {
    pub(super) process: usize,
    pub(super) request: Size,
    /// The task's run time on a node, times its process's speed there.
    pub(super) work: f64,
    /// For how much longer than its run time the task holds its request, as for pulling an image.
    pub(super) overhead_s: f64,
    pub(super) prefers_fast_nodes: bool,
}

pub(super) struct Replay<'a> {
    pub(super) jobs: &'a [Job],
    pub(super) dependencies: &'a Dependencies,
    pub(super) machines: &'a [Machine],
    pub(super) speeds: &'a Speeds,
    /// How many tasks the workflow engine has submitted at most.
    pub(super) queue_limit: usize,
    /// How long the engine takes to notice that a task can be submitted.
    pub(super) reaction_s: f64,
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Event {
    Completed { job: usize, machine: usize },
    Ready { job: usize },
}

struct State<'a> {
    replay: &'a Replay<'a>,
    /// The pending events, by time in microseconds.
    events: BinaryHeap<Reverse<(u64, Event)>>,
    free: Vec<Size>,
    /// Each process's submitted jobs that have no room yet, with the number of their submission.
    pending: Vec<VecDeque<(usize, usize)>>,
    /// Each process's first pending job, as the number of its submission and the process.
    heads: BTreeSet<(usize, usize)>,
    /// A counter that advances with each job, and breaks ties between equal machines.
    turn: usize,
}

pub(super) fn microseconds(seconds: f64) -> u64 {
    (seconds * 1e6) as u64
}

impl Replay<'_> {
    /// The run's length in seconds. The `seed` decides only between equal machines.
    pub(super) fn run(&self, seed: usize) -> f64 {
        let processes = self.jobs.iter().map(|job| job.process + 1).max().unwrap_or(0);
        let mut state = State {
            replay: self,
            events: self
                .dependencies
                .first_tasks()
                .map(|job| Reverse((0, Event::Ready { job })))
                .collect(),
            free: self.machines.iter().map(|machine| machine.size).collect(),
            pending: vec![VecDeque::new(); processes],
            heads: BTreeSet::new(),
            turn: seed,
        };
        let (mut progress, mut ready) = (self.dependencies.start(), VecDeque::new());
        let (mut submitted, mut completed, mut end) = (0, 0, 0);
        while let Some(Reverse((now, event))) = state.events.pop() {
            match event {
                Event::Ready { job } => ready.push_back(job),
                Event::Completed { job, machine } => {
                    (completed, end) = (completed + 1, now);
                    let noticed = now.saturating_add(microseconds(self.reaction_s));
                    progress.complete(job, |job| {
                        state.events.push(Reverse((noticed, Event::Ready { job })))
                    });
                    state.release(job, machine, now);
                }
            }
            while let Some(job) = ready.pop_front_if(|_| submitted - completed < self.queue_limit) {
                submitted += 1;
                state.submit(job, submitted, now);
            }
        }
        end as f64 / 1e6
    }
}

impl State<'_> {
    /// A job goes to the emptiest machine with room, among the best tier that has one if it prefers fast nodes.
    fn submit(&mut self, index: usize, number: usize, now: u64) {
        let (job, machines) = (&self.replay.jobs[index], self.replay.machines);
        self.turn = (self.turn + 1) % machines.len();
        let merit = |&machine: &usize| {
            let free_share = self.free[machine].cpus * 1000 / machines[machine].size.cpus.max(1);
            (job.prefers_fast_nodes.then_some(machines[machine].tier), free_share)
        };
        let with_room = (self.turn..machines.len())
            .chain(0..self.turn)
            .filter(|&machine| self.free[machine].holds(job.request));
        // Where earlier jobs of its process wait, there is no room for this job either.
        let is_first = self.pending[job.process].is_empty();
        match is_first.then(|| with_room.max_by_key(merit)).flatten() {
            Some(machine) => self.start(index, machine, now),
            None => {
                self.heads.extend(is_first.then_some((number, job.process)));
                self.pending[job.process].push_back((number, index));
            }
        }
    }

    /// Frees a job's room, and gives it to the jobs that have waited longest and fit. A job that does not fit does not
    /// hold up a smaller one.
    fn release(&mut self, job: usize, machine: usize, now: u64) {
        let jobs = self.replay.jobs;
        self.free[machine].cpus += jobs[job].request.cpus;
        self.free[machine].memory += jobs[job].request.memory;
        loop {
            let fits = |&&(_, process): &&(usize, usize)| {
                self.free[machine].holds(jobs[self.pending[process][0].1].request)
            };
            // An empty machine holds any job, so the longest-waiting ones are never passed over for good.
            let Some(&(number, process)) = self.heads.iter().take(LOOKAHEAD).find(fits) else {
                return;
            };
            self.heads.remove(&(number, process));
            let Some((_, job)) = self.pending[process].pop_front() else { return };
            self.heads.extend(self.pending[process].front().map(|&(number, _)| (number, process)));
            self.start(job, machine, now);
        }
    }

    fn start(&mut self, index: usize, machine: usize, now: u64) {
        let job = &self.replay.jobs[index];
        self.free[machine].cpus -= job.request.cpus;
        self.free[machine].memory -= job.request.memory;
        let Machine { speed, group, .. } = self.replay.machines[machine];
        let speed = speed * self.replay.speeds.factor(job.process, group);
        let end = now.saturating_add(microseconds(job.work / speed + job.overhead_s));
        self.events.push(Reverse((end, Event::Completed { job: index, machine })));
    }
}
