//! Replays a recorded run as it was and under the advice, and finds its critical path.

use std::cmp::Reverse;
use std::collections::{BinaryHeap, HashMap};

use profiler_core::text::count;
use serde::Serialize;

use super::cluster::{Cluster, peak};
use super::dependencies::Dependencies;
use super::recorded::Recorded;
use super::replay::{Job, Replay, microseconds};
use super::size::Size;
use super::speeds::Speeds;
use super::{Outcome, ProcessAdvice, ScoredNode, Task};
use crate::stats::{median, sorted};

/// A process is on the critical path if it makes up this share of the path's length.
const CRITICAL_SHARE: f64 = 0.05;
/// From this share of its limit on, the engine's queue counts as full. Tasks come and go, so it is seldom quite full.
const FULL_QUEUE: f64 = 0.9;
/// Each length is the median of up to this many replays, since which node a lone task gets is luck.
const MOST_REPLAYS: usize = 9;
/// A larger run is replayed fewer times.
const TASKS_IN_ALL_REPLAYS: usize = 100_000;

/// A run's length in seconds, from its first submission to its last completion.
#[derive(Clone, Debug, Serialize)]
pub struct Forecast {
    pub recorded_s: f64,
    pub replayed_s: f64,
    pub advised_s: f64,
    pub with_requests_only_s: f64,
    pub with_placement_only_s: f64,
    pub assumptions: Vec<String>,
}

pub(super) struct Recording<'a> {
    /// In order of submission.
    tasks: Vec<Recorded<'a>>,
    processes: usize,
    dependencies: Dependencies,
    /// When each task's inputs were complete.
    ready_at: Vec<Option<f64>>,
    length: f64,
    left_out: usize,
    has_requests: bool,
}

/// The delay that a task meets when nothing holds it up: the lower quartile of all.
fn shortest_usual(delays: impl Iterator<Item = f64>) -> f64 {
    let delays = sorted(delays);
    delays.get(delays.len() / 4).map_or(0.0, |delay| delay.max(0.0))
}

impl<'a> Recording<'a> {
    /// The forecast, or `None` if no task has its times. `processes` are in order of name.
    pub(super) fn of(all: &'a [Task], processes: &[ProcessAdvice]) -> Option<Self> {
        let mut tags = HashMap::new();
        let recorded = |task: &'a Task| {
            let process =
                processes.binary_search_by(|process| process.name.cmp(&task.process)).ok()?;
            let (submitted, run_time) = (task.submitted?, task.run_time?);
            let completed = task.completed?.max(submitted);
            let next_tag = tags.len();
            let cpus = task.cpus_requested.or(processes[process].cpus).unwrap_or(1).max(1);
            Some(Recorded {
                process,
                tag: task.tag.as_ref().map(|tag| *tags.entry(tag).or_insert(next_tag)),
                host: task.host.as_deref(),
                submitted,
                started: task.started.unwrap_or(completed - run_time).min(completed),
                completed,
                request: Size { cpus: cpus.into(), memory: task.memory_requested.unwrap_or(0) },
                run_time,
                cores_used: task.cores_used.unwrap_or(0.0),
            })
        };
        let mut tasks = Vec::from_iter(
            all.iter().filter(|task| task.outcome == Outcome::Completed).filter_map(recorded),
        );
        tasks.sort_by(|a, b| a.submitted.total_cmp(&b.submitted));
        let run = || all.iter().filter(|task| task.outcome != Outcome::Cached);
        let first =
            run().filter_map(|task| task.submitted).fold(tasks.first()?.submitted, f64::min);
        let length = run().filter_map(|task| task.completed).fold(first, f64::max) - first;
        let (dependencies, ready_at) = Dependencies::infer(&tasks, processes.len());
        let (left_out, has_requests) =
            (all.len() - tasks.len(), all.iter().any(|task| task.cpus_requested.is_some()));
        Some(Self {
            tasks,
            processes: processes.len(),
            dependencies,
            ready_at,
            length,
            left_out,
            has_requests,
        })
    }

    pub(super) fn len(&self) -> usize {
        self.tasks.len()
    }

    /// Whether each process is on the chain of tasks that would end last on a cluster of any size.
    pub(super) fn critical_processes(&self) -> Vec<bool> {
        let end_of = |task: usize, start: u64| {
            Reverse((start.saturating_add(microseconds(self.tasks[task].run_time)), task))
        };
        let mut running =
            BinaryHeap::from_iter(self.dependencies.first_tasks().map(|task| end_of(task, 0)));
        let (mut progress, mut waited_for, mut last) =
            (self.dependencies.start(), vec![None; self.len()], None);
        while let Some(Reverse((now, task))) = running.pop() {
            last = Some(task);
            progress.complete(task, |next| {
                waited_for[next] = Some(task);
                running.push(end_of(next, now));
            });
        }
        let mut seconds = vec![0.0; self.processes];
        for task in std::iter::successors(last, |&task| waited_for[task]) {
            seconds[self.tasks[task].process] += self.tasks[task].run_time;
        }
        let limit = CRITICAL_SHARE * seconds.iter().sum::<f64>();
        seconds.iter().map(|&seconds| seconds > 0.0 && seconds >= limit).collect()
    }

    pub(super) fn forecast(
        &self,
        advice: &[ProcessAdvice],
        fleet: &[ScoredNode],
        speeds: &Speeds,
    ) -> Forecast {
        let advised = |task: &Recorded| {
            let process = &advice[task.process];
            // If the trace has no memory request, the replay of the past has none, so the advised replay must
            // not have one either.
            let memory = process
                .memory_bytes
                .filter(|_| task.request.memory > 0)
                .unwrap_or(task.request.memory);
            Size { cpus: process.cpus.map_or(task.request.cpus, u64::from), memory }
        };
        let sizes = self.tasks.iter().flat_map(|task| [task.request, advised(task)]);
        let largest = sizes.fold(Size::default(), |a, b| Size {
            cpus: a.cpus.max(b.cpus),
            memory: a.memory.max(b.memory),
        });
        let cluster = Cluster::infer(&self.tasks, fleet, largest);
        let launch_s = self
            .tasks
            .iter()
            .map(|task| task.started - task.submitted)
            .fold(f64::MAX, f64::min)
            .max(0.0);
        let queue_limit =
            peak(self.tasks.iter().map(|task| (task.submitted, task.completed, 1))).max(1) as usize;
        let reaction_s = self.reaction_s(queue_limit);

        let length = |with_requests: bool, with_placement: bool| {
            let job = |(task, &(speed, group)): (&Recorded, &(f64, _))| {
                let request = if with_requests { advised(task) } else { task.request };
                let slowdown =
                    (task.cores_used.min(task.request.cpus as f64) / request.cpus as f64).max(1.0);
                Job {
                    process: task.process,
                    request,
                    work: task.run_time * speed * speeds.factor(task.process, group) * slowdown,
                    overhead_s: launch_s + (task.completed - task.started - task.run_time).max(0.0),
                    prefers_fast_nodes: with_placement && advice[task.process].prefers_fast_nodes,
                }
            };
            let jobs = &Vec::from_iter(self.tasks.iter().zip(&cluster.recorded_on).map(job));
            let replay = Replay {
                jobs,
                dependencies: &self.dependencies,
                machines: &cluster.machines,
                speeds,
                queue_limit,
                reaction_s,
            };
            let replays = (TASKS_IN_ALL_REPLAYS / self.len()).clamp(1, MOST_REPLAYS);
            median((0..replays).map(|seed| replay.run(seed))).unwrap_or_default().round()
        };
        Forecast {
            recorded_s: self.length.round(),
            replayed_s: length(false, false),
            advised_s: length(true, true),
            with_requests_only_s: length(true, false),
            with_placement_only_s: length(false, true),
            assumptions: cluster
                .assumptions
                .iter()
                .cloned()
                .chain(self.assumptions(queue_limit, speeds))
                .collect(),
        }
    }

    /// How long the engine takes to submit a task that is ready. A task that met a full queue does not show that.
    fn reaction_s(&self, queue_limit: usize) -> f64 {
        let completions = sorted(self.tasks.iter().map(|task| task.completed));
        let full = (FULL_QUEUE * queue_limit as f64).ceil() as usize;
        let delay = |(earlier, (task, ready)): (usize, (&Recorded, &Option<f64>))| {
            // The queue had room only once so many of the earlier tasks had completed.
            let room_at = earlier.checked_sub(full).map(|last| completions[last]);
            ready.filter(|&ready| room_at <= Some(ready)).map(|ready| task.submitted - ready)
        };
        shortest_usual(self.tasks.iter().zip(&self.ready_at).enumerate().filter_map(delay))
    }

    fn assumptions(&self, queue_limit: usize, speeds: &Speeds) -> impl Iterator<Item = String> {
        let own_runs = if speeds.are_learnt() {
            "its process's own runs on that kind of node, or else "
        } else {
            ""
        };
        let all = [
            Some(format!("A task's run time follows {own_runs}its node's cpu_single. With fewer CPUs than it used, it is slower in proportion; a tool that starts fewer threads with fewer CPUs may lose more.")),
            Some(format!(
                "Dependencies are inferred from the times and tags. At most {} are submitted at once, as in the run. Each goes to the emptiest node with room, and a preference counts only where there is a choice.",
                count(queue_limit, "task")
            )),
            (!self.has_requests).then(|| "The trace has no requests, so the replay takes them to have been as advised, and shows no gain from them.".into()),
            (self.left_out > 0).then(|| format!("The replay leaves out {} that failed, came from the cache or lack times.", count(self.left_out, "task"))),
        ];
        all.into_iter().flatten()
    }
}
