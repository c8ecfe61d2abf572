//! From a workflow's past runs to what each process should ask for, where it should run, and what that gains.

mod capacity;
mod cluster;
mod dependencies;
mod forecast;
mod recorded;
mod replay;
mod requests;
mod size;
mod speeds;

use std::collections::{BTreeMap, BTreeSet};

use profiler_core::label::Tier;
use serde::Serialize;

use capacity::Capacity;
pub use forecast::Forecast;
use speeds::Speeds;

/// With no times to find a critical path by, a process counts as on it from this share of the longest task's run time.
const LONG_SHARE: f64 = 0.5;
/// A replay that differs from the recorded length by more than this share gets a warning.
const LARGEST_TRUSTED_ERROR: f64 = 0.1;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Outcome {
    #[default]
    Completed,
    /// The task's result was taken from an earlier run.
    Cached,
    OutOfMemory,
    /// The task ended in any other way, or has not ended. It may have lacked memory or time too.
    Failed,
}

/// One attempt at one task. What its trace does not say is `None`. Times are in seconds.
#[derive(Clone, Debug, Default)]
pub struct Task {
    pub process: String,
    /// The task's tag, such as the sample that it works on.
    pub tag: Option<String>,
    pub outcome: Outcome,
    pub host: Option<String>,
    pub submitted: Option<f64>,
    pub started: Option<f64>,
    pub completed: Option<f64>,
    /// The run time of the task's command alone.
    pub run_time: Option<f64>,
    pub cpus_requested: Option<u32>,
    pub memory_requested: Option<u64>,
    pub cores_used: Option<f64>,
    pub peak_memory: Option<u64>,
    /// Whether the figures for CPU and memory leave out part of the task, such as its ranks on other nodes.
    pub is_partly_measured: bool,
}

/// A node that has been measured.
#[derive(Debug)]
pub struct ScoredNode {
    pub name: String,
    /// The node's `cpu_single`.
    pub speed: f64,
    pub tier: Tier,
    /// Nodes with the same number are of one kind.
    pub group: usize,
    pub cores: Option<u32>,
    pub memory_bytes: Option<u64>,
}

/// What the workflow's engine and settings allow the advice to do.
#[derive(Default)]
pub struct Constraints {
    /// Nextflow's pipelines size Java's heap from the request, in whole gigabytes.
    pub whole_gigabytes: bool,
    /// The processes whose own settings a preference for nodes would replace.
    pub pinned: BTreeSet<String>,
}

#[derive(Clone, Debug, Default, Serialize)]
pub struct ProcessAdvice {
    pub name: String,
    /// How many tasks the advice rests on.
    pub tasks: usize,
    /// The advised CPUs and memory are `None` where the request is to be left as it is.
    pub cpus: Option<u32>,
    pub memory_bytes: Option<u64>,
    /// For the second and the third attempt.
    pub retry_memory_bytes: Option<[u64; 2]>,
    /// Whether a task may get less than it did, so that a failure must be tried again.
    pub needs_retry: bool,
    pub cpus_before: Option<u32>,
    pub memory_bytes_before: Option<u64>,
    pub prefers_fast_nodes: bool,
    pub reason: String,
}

#[derive(Clone, Debug, Serialize)]
pub struct Advice {
    pub processes: Vec<ProcessAdvice>,
    /// A forecast needs a run with times.
    #[serde(flatten)]
    pub forecast: Option<Forecast>,
}

/// Requests are learnt from all the `runs`. The one with the most timed tasks is replayed.
pub fn advise(runs: &[Vec<Task>], fleet: &[ScoredNode], constraints: &Constraints) -> Advice {
    let mut by_process = BTreeMap::<&str, Vec<&Task>>::new();
    runs.iter().flatten().for_each(|task| by_process.entry(&task.process).or_default().push(task));
    let capacity = Capacity::of(fleet, runs.iter().flatten());
    let learn =
        |(name, tasks): (&&str, &Vec<&Task>)| requests::learn(name, tasks, &capacity, constraints);
    let mut processes = Vec::from_iter(by_process.iter().map(learn));
    let speeds = Speeds::of(by_process.values(), fleet);

    let recording = runs
        .iter()
        .filter_map(|tasks| forecast::Recording::of(tasks, &processes))
        .max_by_key(|run| run.len());
    let (is_critical, why) = match &recording {
        Some(recording) => (recording.critical_processes(), "it is on the critical path"),
        None => (longest_processes(by_process.values()), "its tasks are among the longest"),
    };
    let has_choice = fleet.iter().any(|node| node.tier != Tier::FAST);
    for (index, process) in
        processes.iter_mut().enumerate().filter(|(index, _)| has_choice && is_critical[*index])
    {
        if speeds.gains_nothing(index) {
            process.reason += "; it has run no faster on the fast nodes";
        } else if constraints.pinned.contains(&process.name) {
            process.reason += "; a preference for fast nodes could replace its own settings";
        } else {
            process.prefers_fast_nodes = true;
        }
    }
    let forecast = recording.map(|recording| {
        let mut forecast = recording.forecast(&processes, fleet, &speeds);
        drop_harmful_preferences(&mut forecast, &mut processes);
        forecast.assumptions.extend(cautions(&forecast, runs.len()));
        forecast
    });
    for process in processes.iter_mut().filter(|process| process.prefers_fast_nodes) {
        process.reason += &format!("; {why}");
    }
    Advice { forecast, processes }
}

/// On a full cluster, a preference can crowd the fast nodes with the wrong tasks.
fn drop_harmful_preferences(forecast: &mut Forecast, processes: &mut [ProcessAdvice]) {
    if forecast.advised_s > forecast.with_requests_only_s {
        processes.iter_mut().for_each(|process| process.prefers_fast_nodes = false);
        (forecast.advised_s, forecast.with_placement_only_s) =
            (forecast.with_requests_only_s, forecast.replayed_s);
        forecast
            .assumptions
            .push("No process prefers the fast nodes, because that made the replay longer.".into());
    }
}

/// What a reader should know before relying on a forecast from this many `runs`.
fn cautions(forecast: &Forecast, runs: usize) -> Vec<String> {
    let is_far_off = (forecast.replayed_s - forecast.recorded_s).abs()
        > LARGEST_TRUSTED_ERROR * forecast.recorded_s;
    let notes = [
        (runs > 1).then_some("Only the trace with the most tasks is replayed, and decides which processes prefer the fast nodes."),
        is_far_off.then_some("The replay is far from the recorded length, so the expected gain is only a rough guide."),
    ];
    notes.into_iter().flatten().map(String::from).collect()
}

fn longest_processes<'a>(processes: impl Iterator<Item = &'a Vec<&'a Task>>) -> Vec<bool> {
    let longest_task = |tasks: &Vec<&Task>| {
        let completed = tasks.iter().filter(|task| task.outcome == Outcome::Completed);
        completed.filter_map(|task| task.run_time).fold(0.0, f64::max)
    };
    let times = Vec::from_iter(processes.map(longest_task));
    let limit = LONG_SHARE * times.iter().copied().fold(0.0, f64::max);
    times.iter().map(|&time| time > 0.0 && time >= limit).collect()
}
