//! Infers which tasks waited for which, since a trace does not say.
//!
//! One process is taken to need another if no task of it was ever submitted too early for that. So an
//! order that held only by chance is kept too, which makes a replay cautious.

use std::collections::HashMap;

use super::recorded::Recorded;
use crate::stats::sorted;

/// Of the processes that a process seems to need, only those that it followed most closely are kept.
const MOST_PARENTS: usize = 16;
/// Only this many of the processes that began last before a process are considered as its parents.
const MOST_CANDIDATES: usize = 200;

/// A task is ready when enough tasks of some sets have completed. A set is a process, or its tasks of one tag.
pub(super) struct Dependencies {
    /// The sets that each task is in.
    sets_of: Vec<[Option<usize>; 2]>,
    /// For each set, in order: the number of completions after which a task stops waiting for the set, and that task.
    waiters: Vec<Vec<(usize, usize)>>,
    /// For how many sets each task waits.
    waits: Vec<usize>,
}

#[derive(Default)]
struct Process {
    /// In order of submission.
    tasks: Vec<usize>,
    completions: Vec<f64>,
    /// For each tag: its set, the set's size, and its last completion.
    tags: HashMap<usize, (usize, usize, f64)>,
}

/// A task's wait for `count` tasks of a set to complete, with the time at which they had.
struct Wait {
    task: usize,
    set: usize,
    count: usize,
    until: f64,
}

/// How the `child`'s tasks can have waited for the `parent`, whose own set is `set`.
fn waits(child: &Process, parent: &Process, set: usize, tasks: &[Recorded]) -> Option<Vec<Wait>> {
    let is_possible = |wait: Wait| (wait.until <= tasks[wait.task].submitted).then_some(wait);
    let of_same_tag = |&task: &usize| {
        let &(set, count, until) = parent.tags.get(&tasks[task].tag?)?;
        Some(Wait { task, set, count, until })
    };
    let shared = child.tags.keys().filter(|tag| parent.tags.contains_key(tag)).count();
    if shared > 1 && 2 * shared > child.tags.len() {
        return child.tasks.iter().filter_map(of_same_tag).map(is_possible).collect();
    }
    // Without shared tags, each task waited for all of the parent's tasks, or else for its share of them.
    let (all, first) = (parent.completions.len(), tasks[*child.tasks.first()?].submitted);
    let needs_all = *parent.completions.last()? <= first;
    let by_count = child.tasks.iter().zip(1..).map(|(&task, rank): (_, usize)| {
        let count = if needs_all { all } else { (rank * all).div_ceil(child.tasks.len()) };
        Wait { task, set, count, until: parent.completions[count - 1] }
    });
    by_count.map(is_possible).collect()
}

impl Dependencies {
    /// Infers the dependencies of `tasks`, which are in order of submission. It also returns when each task became
    /// ready in the recorded run, if it waited.
    pub(super) fn infer(tasks: &[Recorded], processes: usize) -> (Self, Vec<Option<f64>>) {
        let mut all = Vec::from_iter((0..processes).map(|_| Process::default()));
        let (mut sets_of, mut sets) = (Vec::new(), processes);
        for (index, task) in tasks.iter().enumerate() {
            let process = &mut all[task.process];
            process.tasks.push(index);
            process.completions.push(task.completed);
            let of_tag = task.tag.map(|tag| {
                let (set, count, last) =
                    process.tags.entry(tag).or_insert((sets, 0, task.completed));
                (sets, *count, *last) = (sets.max(*set + 1), *count + 1, last.max(task.completed));
                *set
            });
            sets_of.push([Some(task.process), of_tag]);
        }
        all.iter_mut().for_each(|process| {
            process.completions = sorted(std::mem::take(&mut process.completions))
        });

        let mut in_order =
            Vec::from_iter((0..processes).filter(|&process| !all[process].tasks.is_empty()));
        in_order.sort_by_key(|&process| all[process].tasks[0]);
        let mut found =
            Self { sets_of, waiters: vec![Vec::new(); sets], waits: vec![0; tasks.len()] };
        let mut ready_at = vec![None::<f64>; tasks.len()];
        for (position, &child) in in_order.iter().enumerate() {
            let candidates = in_order[position.saturating_sub(MOST_CANDIDATES)..position].iter();
            let slack = |waits: &[Wait]| {
                waits
                    .iter()
                    .map(|wait| tasks[wait.task].submitted - wait.until)
                    .fold(f64::MAX, f64::min)
            };
            let mut parents = Vec::from_iter(
                candidates
                    .filter_map(|&parent| waits(&all[child], &all[parent], parent, tasks))
                    .map(|waits| (slack(&waits), waits)),
            );
            parents.sort_by(|a, b| a.0.total_cmp(&b.0));
            for Wait { task, set, count, until } in
                parents.into_iter().take(MOST_PARENTS).flat_map(|(_, waits)| waits)
            {
                found.waiters[set].push((count, task));
                found.waits[task] += 1;
                ready_at[task] = Some(ready_at[task].map_or(until, |time| time.max(until)));
            }
        }
        found.waiters.iter_mut().for_each(|waiters| waiters.sort_unstable());
        (found, ready_at)
    }

    pub(super) fn start(&self) -> Progress<'_> {
        Progress {
            dependencies: self,
            waits: self.waits.clone(),
            sets: vec![(0, 0); self.waiters.len()],
        }
    }

    pub(super) fn first_tasks(&self) -> impl Iterator<Item = usize> {
        (0..self.waits.len()).filter(|&task| self.waits[task] == 0)
    }
}

/// How far one replay has come.
pub(super) struct Progress<'a> {
    dependencies: &'a Dependencies,
    waits: Vec<usize>,
    /// Each set's completions, and how many of its waiters have been let go.
    sets: Vec<(usize, usize)>,
}

impl Progress<'_> {
    /// Notes that a task has completed, and calls `ready` with each task that can now be submitted.
    pub(super) fn complete(&mut self, task: usize, mut ready: impl FnMut(usize)) {
        for set in self.dependencies.sets_of[task].into_iter().flatten() {
            let (completions, released) = &mut self.sets[set];
            *completions += 1;
            while let Some(&(_, waiter)) = self.dependencies.waiters[set]
                .get(*released)
                .filter(|(count, _)| count <= completions)
            {
                *released += 1;
                self.waits[waiter] -= 1;
                if self.waits[waiter] == 0 {
                    ready(waiter);
                }
            }
        }
    }
}
