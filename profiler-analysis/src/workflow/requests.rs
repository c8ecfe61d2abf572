//! The CPUs and memory that a process should ask for.

use profiler_core::text::{bytes, count, join};

use super::{Outcome, ProcessAdvice, Task};
use crate::stats::{sorted, upper_median};

const MIB: f64 = (1 << 20) as f64;
/// The request covers the cores that were in use for this share of the process's time.
const CPU_QUANTILE: f64 = 0.9;
/// A process that wants this little over a whole number of cores loses less than another core would cost.
const CPU_OVERDRAFT: f64 = 0.25;
/// The CPU use of a shorter task is mostly that of starting up, so it never raises a request.
const SHORTEST_TELLING_RUN_S: f64 = 10.0;
/// For the shell, the page tables and the like.
const MEMORY_FLOOR: f64 = 256.0 * MIB;
const MEMORY_STEP: f64 = 64.0 * MIB;
/// A task that was killed did not show what it needs, only that it is more.
const AFTER_A_KILL: f64 = 1.5;

pub(super) fn learn(name: &str, all: &[&Task]) -> ProcessAdvice {
    let with = |outcome| Vec::from_iter(all.iter().copied().filter(|task| task.outcome == outcome));
    // A cached task repeats another run's figures, so it counts only where there are no others.
    let tasks = Some(with(Outcome::Completed))
        .filter(|tasks| !tasks.is_empty())
        .unwrap_or_else(|| with(Outcome::Cached));
    let usual = |request: fn(&Task) -> Option<f64>| {
        upper_median(all.iter().filter_map(|task| request(task)))
    };
    let cpus_before = usual(|task| task.cpus_requested.map(f64::from));
    let memory_before = usual(|task| task.memory_requested.map(|bytes| bytes as f64));

    let (cpus, memory, killed) =
        (cpus(&tasks, cpus_before), memory(&tasks), with(Outcome::OutOfMemory));
    let memory_bytes = if killed.is_empty() {
        // No task has needed more than it had, so the margin alone is no reason to ask for more.
        memory.map(|(request, peak)| {
            let largest_before = tasks.iter().filter_map(|task| task.memory_requested).max();
            largest_before
                .map(|bytes| bytes as f64)
                .filter(|&before| before >= peak)
                .map_or(request, |before| request.min(before))
        })
    } else {
        let limits = killed
            .iter()
            .filter_map(|task| task.memory_requested.or(task.peak_memory))
            .map(|bytes| bytes as f64);
        let limit = limits
            .reduce(f64::max)
            .filter(|&limit| limit > 0.0)
            .or(memory.map(|(request, _)| request));
        let raised = limit.map(|limit| round_up(limit * AFTER_A_KILL));
        raised.into_iter().chain(memory.map(|(request, _)| request)).reduce(f64::max)
    };

    let used = [
        cpus.map(|(_, cores)| format!("{cores:.1} cores or less for most of the time")),
        memory.map(|(_, peak)| format!("at most {}", bytes(peak as u64))),
    ];
    let used = join(used.into_iter().flatten(), ", and ");
    let reasons = [
        Some(match () {
            () if tasks.is_empty() => "no task completed".into(),
            () if used.is_empty() => "the trace does not say what it used".into(),
            () => format!("{} used {used}", count(tasks.len(), "task")),
        }),
        (!killed.is_empty())
            .then(|| format!("{} ran out of memory", count(killed.len(), "attempt"))),
    ];
    ProcessAdvice {
        name: name.into(),
        tasks: tasks.len(),
        cpus: cpus.map(|(request, _)| request),
        memory_bytes: memory_bytes.map(|bytes| bytes as u64),
        cpus_before: cpus_before.map(|cpus| cpus as u32),
        memory_bytes_before: memory_before.map(|bytes| bytes as u64),
        prefers_fast_nodes: false,
        reason: join(reasons.into_iter().flatten(), "; "),
    }
}

/// The request, and the cores that it is to cover. Here and for memory, a use of zero means that sampling failed.
fn cpus(tasks: &[&Task], before: Option<f64>) -> Option<(u32, f64)> {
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
fn memory(tasks: &[&Task]) -> Option<(f64, f64)> {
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
    Some((round_up(highest + margin + MEMORY_FLOOR), highest))
}

fn round_up(bytes: f64) -> f64 {
    (bytes / MEMORY_STEP).ceil() * MEMORY_STEP
}
