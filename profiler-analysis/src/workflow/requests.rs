//! The CPUs and memory that a process should ask for. A request is lowered only where every task was measured.

use std::collections::HashSet;

use profiler_core::text::{bytes, count, join};

use super::capacity::Capacity;
use super::{Constraints, Outcome, ProcessAdvice, Task};
use crate::stats::{sorted, upper_median};

const MIB: u64 = 1 << 20;
/// The request covers the cores that were in use for this share of the process's time.
const CPU_QUANTILE: f64 = 0.9;
/// A process that wants this little over a whole number of cores loses less than another core would cost.
const CPU_OVERDRAFT: f64 = 0.25;
/// A shorter task may end before it is sampled, and its CPU use is mostly that of starting up.
const SHORTEST_TELLING_RUN_S: f64 = 10.0;
/// A task that used fewer cores than this was only waiting, so the work may have been done out of the sampler's sight.
const IDLE_CORES: f64 = 0.01;
/// The least memory to ask for, which covers the shell, the page tables and the like.
const MEMORY_FLOOR: f64 = (256 * MIB) as f64;
/// The factor on the request after a kill for memory. A killed task shows only that it needs more than it had.
const AFTER_A_KILL: f64 = 1.5;

/// What the tasks of one process show.
struct Evidence<'a> {
    all: &'a [&'a Task],
    /// The tasks that came to their end, each once.
    finished: Vec<&'a Task>,
    /// The request that their peaks call for, and the highest peak.
    memory: Option<(u64, u64)>,
    largest_request: Option<u64>,
    /// Requests for memory are multiples of this.
    step: u64,
}

/// The memory for each of three attempts, or why the request is left as it is.
type Attempts = Result<[u64; 3], String>;

pub(super) fn learn(
    name: &str,
    all: &[&Task],
    capacity: &Capacity,
    constraints: &Constraints,
) -> ProcessAdvice {
    let evidence = Evidence::of(all, constraints);
    let usual = |request: fn(&Task) -> Option<f64>| {
        upper_median(all.iter().filter_map(|task| request(task)))
    };
    let cpus_before = usual(|task| task.cpus_requested.map(f64::from)).map(|cpus| cpus as u32);
    let wanted = cpus(&evidence.finished, cpus_before);
    let has_failures =
        all.len() > evidence.count(Outcome::Completed) + evidence.count(Outcome::Cached);

    // Memory is often given for each CPU, so the CPUs change only where the memory is stated too.
    let advised_cpus = wanted.map(|(request, _)| request).filter(|_| !has_failures);
    let least_cpus = advised_cpus
        .map_or(all.iter().filter_map(|task| task.cpus_requested).max(), |cpus| {
            cpus_before.map(|before| before.min(cpus))
        });
    let first = evidence.attempts(capacity, least_cpus.unwrap_or(1)).map(|[first, ..]| first);
    let cpus = advised_cpus.zip(first.as_ref().ok()).map(|(cpus, &memory)| {
        capacity.cpus(memory).map_or(cpus, |most| cpus.min(most).max(least_cpus.unwrap_or(1)))
    });
    let attempts = first.and_then(|first| {
        let [_, second, third] = evidence.attempts(capacity, cpus.or(least_cpus).unwrap_or(1))?;
        Ok([first, second.max(first), third.max(first)])
    });

    let used = [
        wanted.map(|(_, cores)| format!("{cores:.1} cores or less for most of the time")),
        evidence.memory.map(|(_, peak)| format!("at most {}", bytes(peak))),
    ];
    let (used, killed) =
        (join(used.into_iter().flatten(), ", and "), evidence.count(Outcome::OutOfMemory));
    let reasons = [
        (!used.is_empty())
            .then(|| format!("{} used {used}", count(evidence.finished.len(), "task"))),
        (killed > 0).then(|| format!("{} ran out of memory", count(killed, "attempt"))),
        attempts.as_ref().err().map(|why| format!("it is left as it is, since {why}")),
    ];
    let attempts = attempts.ok();
    ProcessAdvice {
        name: name.into(),
        tasks: evidence.finished.len(),
        cpus: cpus.filter(|_| attempts.is_some()),
        memory_bytes: attempts.map(|[first, ..]| first),
        retry_memory_bytes: attempts.map(|[_, second, third]| [second, third]),
        needs_retry: !has_failures
            && attempts.is_some_and(|[first, ..]| {
                evidence.largest_request.is_none_or(|before| first < before)
            }),
        cpus_before,
        memory_bytes_before: usual(|task| task.memory_requested.map(|bytes| bytes as f64))
            .map(|bytes| bytes as u64),
        prefers_fast_nodes: false,
        reason: join(reasons.into_iter().flatten(), "; "),
    }
}

impl<'a> Evidence<'a> {
    fn of(all: &'a [&'a Task], constraints: &Constraints) -> Self {
        let with = |outcome| all.iter().copied().filter(move |task| task.outcome == outcome);
        // A cached task repeats the figures of an earlier run, which may be among the traces.
        let figures = |task: &'a Task| (&task.tag, task.peak_memory);
        let mut finished = Vec::from_iter(with(Outcome::Completed));
        if with(Outcome::Cached).next().is_some() {
            let mut known = HashSet::<_>::from_iter(finished.iter().map(|task| figures(task)));
            finished.extend(with(Outcome::Cached).filter(|task| known.insert(figures(task))));
        }
        Self {
            memory: memory(&finished),
            largest_request: all.iter().filter_map(|task| task.memory_requested).max(),
            step: if constraints.whole_gigabytes { 1024 * MIB } else { 64 * MIB },
            finished,
            all,
        }
    }

    fn count(&self, outcome: Outcome) -> usize {
        self.all.iter().filter(|task| task.outcome == outcome).count()
    }

    /// Why the measured tasks may not represent all the tasks, if there is a reason.
    fn doubt(&self) -> Option<String> {
        let long = self.finished.iter().filter(|task| is_long(task));
        let unsampled = long.clone().filter(|task| task.peak_memory.unwrap_or(0) == 0).count();
        let idle =
            long.filter(|task| task.cores_used.is_some_and(|cores| cores < IDLE_CORES)).count();
        match self.count(Outcome::Failed) {
            failed @ 1.. => Some(format!("{} did not complete, and may have needed more", count(failed, "attempt"))),
            _ if self.all.iter().any(|task| task.is_partly_measured) => {
                Some("it has several tasks or Slurm options of its own, which a benchmark does not cover".into())
            }
            _ if self.memory.is_none() => Some("the trace does not say how much memory it used".into()),
            _ if unsampled > 0 => Some(format!("the memory of {} was not measured", count(unsampled, "task"))),
            _ if idle > 0 => Some(format!(
                "{} used next to no CPU, so perhaps only a launcher was measured",
                count(idle, "task")
            )),
            _ => None,
        }
    }

    /// The least memory that can be enough, and the request that leaves a margin.
    fn need(&self) -> Result<(u64, u64), String> {
        let (request, peak) = self.memory.unwrap_or_default();
        let killed = self.all.iter().filter(|task| task.outcome == Outcome::OutOfMemory);
        match (killed.map(|task| task.memory_requested).max(), self.largest_request) {
            (Some(Some(limit)), before) => {
                let raised = request.max((limit as f64 * AFTER_A_KILL) as u64);
                // Where a retry had more, that may be what some task needs.
                let before = before.unwrap_or(limit);
                Ok((before.max(limit + 1), raised.max(before)))
            }
            (Some(None), _) => Err("the trace does not say what the killed tasks had".into()),
            (None, _) if let Some(doubt) = self.doubt() => Err(doubt),
            // No task has needed more than it had, so the margin alone is no reason to ask for more.
            (None, Some(before)) if before >= peak => Ok((peak, request.min(before))),
            (None, _) => Ok((peak, request)),
        }
    }

    fn attempts(&self, capacity: &Capacity, cpus: u32) -> Attempts {
        let (least, wanted) = self.need()?;
        let (wanted, before) =
            (wanted.next_multiple_of(self.step), self.largest_request.unwrap_or(0));
        // Where the nodes' memory is unknown, only a run that has failed anyway is a reason to ask for more than has run.
        let is_hopeless =
            self.count(Outcome::OutOfMemory) > 0 && capacity.memory_seen() < Some(least);
        let proven = if is_hopeless {
            Some(wanted)
        } else {
            self.largest_request.and(capacity.memory_seen())
        };
        let Some(most) = capacity.memory(cpus).or(proven) else {
            // Only a task that has failed is tried again, so a retry that no node can serve loses nothing.
            let fits = wanted <= capacity.least_memory();
            return if fits {
                Ok([wanted, 2 * wanted, 4 * wanted])
            } else {
                Err(too_large(wanted))
            };
        };
        // What the process has had is known to work, even if it is no multiple of the step.
        let most = (most / self.step * self.step).max(if before <= most { before } else { 0 });
        if most < least {
            return Err(too_large(least.next_multiple_of(self.step)));
        }
        // A retry has what the process had before, so that an input which is larger than any recorded one still runs.
        let second = (2 * wanted).max(before.next_multiple_of(self.step));
        Ok([wanted, second, 2 * second].map(|bytes| bytes.min(most)))
    }
}

fn too_large(request: u64) -> String {
    format!("no node is known to have the {} that it would need", bytes(request))
}

/// Whether the task ran long enough for its figures to be sampled, as far as is known.
fn is_long(task: &Task) -> bool {
    task.run_time.is_none_or(|seconds| seconds >= SHORTEST_TELLING_RUN_S)
}

/// The request, and the cores that it is to cover. Here and for memory, a use of zero means that sampling failed.
fn cpus(tasks: &[&Task], before: Option<u32>) -> Option<(u32, f64)> {
    if tasks.iter().any(|task| is_long(task) && task.cores_used.is_none()) {
        return None;
    }
    let before = before.map(f64::from);
    let mut uses = Vec::from_iter(tasks.iter().filter_map(|task| {
        Some((
            task.cores_used.filter(|&cores| cores > 0.0)?,
            task.run_time.unwrap_or(1.0).max(0.001),
        ))
    }));
    uses.sort_by(|a, b| a.0.total_cmp(&b.0));
    let (time, mut passed) = (uses.iter().map(|(_, time)| time).sum::<f64>(), 0.0);
    let &(cores, _) = uses.iter().find(|(_, own)| {
        passed += own;
        passed >= CPU_QUANTILE * time
    })?;
    let request = (cores * (1.0 + 0.25 / uses.len() as f64) - CPU_OVERDRAFT).ceil().max(1.0);
    let is_telling = time / uses.len() as f64 >= SHORTEST_TELLING_RUN_S;
    if before.is_none() && !is_telling {
        return None;
    }
    let may_rise = |before: f64| cores > before + 0.5 && is_telling;
    let request = before
        .filter(|&before| !may_rise(before))
        .map_or(request, |before| request.min(before.max(1.0)));
    Some((request as u32, cores))
}

/// The request, and the highest peak. The next task may top that, the more so if there have been few and they varied.
fn memory(tasks: &[&Task]) -> Option<(u64, u64)> {
    let peaks = sorted(
        tasks
            .iter()
            .filter_map(|task| task.peak_memory)
            .filter(|&bytes| bytes > 0)
            .map(|bytes| bytes as f64),
    );
    let (highest, typical) = (*peaks.last()?, peaks[(peaks.len() - 1) / 2]);
    let doubt = (peaks.len() as f64).sqrt().recip();
    let margin = highest * (0.05 + 0.6 * doubt) + (highest - typical) * (4.0 * doubt).min(1.0);
    Some(((highest + margin + MEMORY_FLOOR) as u64, highest as u64))
}
