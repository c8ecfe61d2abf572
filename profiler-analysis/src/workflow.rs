//! From a workflow's past runs to what each process should ask for, where it should run, and what that gains.

mod cluster;
mod dependencies;
mod forecast;
mod replay;
mod requests;

use std::collections::BTreeMap;

use profiler_core::label::Tier;
use serde::Serialize;

pub use forecast::Forecast;

/// With no times to find a critical path by, a process counts as on it from this share of the longest task's run time.
const LONG_SHARE: f64 = 0.5;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Outcome {
    #[default]
    Completed,
    /// It was taken from an earlier run.
    Cached,
    OutOfMemory,
    Failed,
}

/// One attempt at one task. What its trace does not say is `None`. Times are in seconds.
#[derive(Clone, Debug, Default)]
pub struct Task {
    pub process: String,
    /// Such as the sample that it works on.
    pub tag: Option<String>,
    pub outcome: Outcome,
    pub host: Option<String>,
    pub submitted: Option<f64>,
    pub started: Option<f64>,
    pub completed: Option<f64>,
    /// Of its command alone.
    pub run_time: Option<f64>,
    pub cpus_requested: Option<u32>,
    pub memory_requested: Option<u64>,
    pub cores_used: Option<f64>,
    pub peak_memory: Option<u64>,
}

/// A node that has been measured.
pub struct ScoredNode {
    pub name: String,
    /// Its `cpu_single`.
    pub speed: f64,
    pub tier: Tier,
    pub cores: Option<u32>,
}

#[derive(Clone, Debug, Default, Serialize)]
pub struct ProcessAdvice {
    pub name: String,
    /// How many tasks the advice rests on.
    pub tasks: usize,
    /// These two are `None` where the traces do not show what was used.
    pub cpus: Option<u32>,
    pub memory_bytes: Option<u64>,
    pub cpus_before: Option<u32>,
    pub memory_bytes_before: Option<u64>,
    pub prefers_fast_nodes: bool,
    pub reason: String,
}

#[derive(Clone, Debug, Serialize)]
pub struct Advice {
    pub processes: Vec<ProcessAdvice>,
    /// It needs a run with times.
    #[serde(flatten)]
    pub forecast: Option<Forecast>,
}

/// Requests are learnt from all the `runs`. The one with the most timed tasks is replayed.
pub fn advise(runs: &[Vec<Task>], fleet: &[ScoredNode]) -> Advice {
    let mut by_process = BTreeMap::<&str, Vec<&Task>>::new();
    runs.iter().flatten().for_each(|task| by_process.entry(&task.process).or_default().push(task));
    let mut processes =
        Vec::from_iter(by_process.iter().map(|(name, tasks)| requests::learn(name, tasks)));

    let recording = runs
        .iter()
        .filter_map(|tasks| forecast::Recording::of(tasks, &processes))
        .max_by_key(|run| run.len());
    let (is_critical, why) = match &recording {
        Some(recording) => (recording.critical_processes(), "it is on the critical path"),
        None => (longest_processes(by_process.values()), "its tasks are among the longest"),
    };
    let has_choice = fleet.iter().any(|node| node.tier != Tier::FAST);
    for (process, _) in
        processes.iter_mut().zip(is_critical).filter(|(_, is_critical)| has_choice && *is_critical)
    {
        process.prefers_fast_nodes = true;
        process.reason += &format!("; {why}");
    }
    Advice { forecast: recording.map(|recording| recording.forecast(&processes, fleet)), processes }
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
