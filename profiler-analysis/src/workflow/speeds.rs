//! How fast each process runs on each kind of node: by its own runs where there are some, and else by the scores.

use std::collections::{BTreeMap, BTreeSet};

use profiler_core::hosts::HostIndex;
use profiler_core::label::Tier;

use super::{Outcome, ScoredNode, Task};

/// The error of a prediction from scores, as a standard deviation of the logarithm of a time. On Lotaru's public runs,
/// a benchmark's ratio predicts a task's time with a median error of 13.5%, and the task's own earlier runs with one of
/// 4.2%.
const SCORE_ERROR: f64 = 0.2;
const REPEAT_ERROR: f64 = 0.06;
/// A trace gives times in whole seconds, and a short task's is mostly that of starting up.
const SHORTEST_RUN_S: f64 = 10.0;
/// A smaller gain is no reason to take a fast node from another task.
const LEAST_GAIN: f64 = 0.05;

/// For each process, what its runs show of each group of nodes that it has run on.
pub(super) struct Speeds(Vec<BTreeMap<usize, OnGroup>>);

struct OnGroup {
    /// The process's speed on this group, over the speed that the score predicts.
    factor: f64,
    /// The mean log of the scores of the nodes that it ran on.
    log_score: f64,
    tier: Tier,
}

struct Run<'a> {
    node: &'a ScoredNode,
    /// Identifies the task's input. Runs with the same tag and CPUs do the same work.
    input: Option<(&'a str, Option<u32>)>,
    /// The logarithm of the task's time on a node whose score is 1.
    work: f64,
}

impl Speeds {
    pub(super) fn of<'a>(
        processes: impl Iterator<Item = &'a Vec<&'a Task>>,
        fleet: &[ScoredNode],
    ) -> Self {
        let index = HostIndex::new(fleet.iter().map(|node| (node.name.as_str(), node)));
        let run = |task: &&'a Task| {
            let seconds = task
                .run_time
                .filter(|&time| time >= SHORTEST_RUN_S && task.outcome == Outcome::Completed)?;
            let node = index.find(task.host.as_deref()?)?;
            let input = task.tag.as_deref().map(|tag| (tag, task.cpus_requested));
            Some(Run { node, input, work: (seconds * node.speed).ln() })
        };
        Self(processes.map(|tasks| learn(Vec::from_iter(tasks.iter().filter_map(run)))).collect())
    }

    /// By how much the process is faster on this group than the scores promise.
    pub(super) fn factor(&self, process: usize, group: Option<usize>) -> f64 {
        group.and_then(|group| self.0[process].get(&group)).map_or(1.0, |on| on.factor)
    }

    /// Whether the process has run on fast nodes and on others, and about as fast on each.
    pub(super) fn gains_nothing(&self, process: usize) -> bool {
        let speeds = |is_fast: bool| {
            let groups =
                self.0[process].values().filter(move |on| (on.tier == Tier::FAST) == is_fast);
            groups.map(|on| on.log_score + on.factor.ln())
        };
        let (best, worst) = (speeds(true).reduce(f64::max), speeds(false).reduce(f64::min));
        best.zip(worst).is_some_and(|(best, worst)| best - worst < LEAST_GAIN)
    }

    pub(super) fn are_learnt(&self) -> bool {
        self.0.iter().any(|groups| !groups.is_empty())
    }
}

fn mean(values: impl Iterator<Item = f64>) -> f64 {
    let (sum, count) = values.fold((0.0, 0.0), |(sum, count), value| (sum + value, count + 1.0));
    sum / count
}

/// Compares the same input on several groups where it can, and else all the tasks. Each group's result is drawn
/// towards the scores, the more so the fewer and the less alike its tasks are.
fn learn(runs: Vec<Run>) -> BTreeMap<usize, OnGroup> {
    let spans_groups =
        |runs: &Vec<&Run>| BTreeSet::from_iter(runs.iter().map(|run| run.node.group)).len() > 1;
    let mut by_input = BTreeMap::<_, Vec<&Run>>::new();
    runs.iter()
        .filter(|run| run.input.is_some())
        .for_each(|run| by_input.entry(run.input).or_default().push(run));
    let pairs = Vec::from_iter(by_input.into_values().filter(spans_groups));
    let are_paired = !pairs.is_empty();
    let sets = if are_paired {
        pairs
    } else {
        Vec::from_iter([runs.iter().collect()].into_iter().filter(spans_groups))
    };

    let mut by_group = BTreeMap::<usize, Vec<(&ScoredNode, f64)>>::new();
    for set in &sets {
        let usual = mean(set.iter().map(|run| run.work));
        set.iter().for_each(|run| {
            by_group.entry(run.node.group).or_default().push((run.node, run.work - usual))
        });
    }
    let excess = |runs: &[(&ScoredNode, f64)]| mean(runs.iter().map(|(_, excess)| *excess));
    let squares = |runs: &Vec<(&ScoredNode, f64)>| {
        let usual = excess(runs);
        runs.iter().map(|(_, own)| (own - usual).powi(2)).sum::<f64>()
    };
    let freedom = (by_group.values().map(Vec::len).sum::<usize>() + 1)
        .saturating_sub(by_group.len() + sets.len());
    // One task on each group tells nothing, unless they had the same input.
    if freedom == 0 && !are_paired {
        return BTreeMap::new();
    }
    let prior = if are_paired { REPEAT_ERROR } else { SCORE_ERROR };
    let variance =
        (by_group.values().map(squares).sum::<f64>() + prior.powi(2)) / (freedom + 1) as f64;
    // A process may be far from its score, as one that waits for its disk is. The runs then show that.
    let spread =
        mean(by_group.values().map(|runs| excess(runs).powi(2) - variance / runs.len() as f64));
    let spread = spread.max(SCORE_ERROR.powi(2));
    let on_group = |runs: &[(&ScoredNode, f64)]| OnGroup {
        factor: (-excess(runs) * spread / (spread + variance / runs.len() as f64)).exp(),
        log_score: mean(runs.iter().map(|(node, _)| node.speed.ln())),
        tier: runs[0].0.tier,
    };
    by_group.iter().map(|(&group, runs)| (group, on_group(runs))).collect()
}
