//! Watches the node during a benchmark for reasons to doubt the score.

use std::time::{Duration, Instant};

use nix::sys::resource::{UsageWho, getrusage};
use nix::sys::time::TimeValLike;
use profiler_core::metric::{Metric, Part};
use profiler_core::profile::{Warning, WarningKind};
use profiler_core::text::{count, number, percent};

use super::Machine;
use crate::load::CpuTimes;

/// Other programs make a node busy when they use this many cores, and this share of its CPUs.
const BUSY_CORES: f64 = 0.25;
const BUSY_SHARE: f64 = 0.04;

/// A benchmark that leaves a CPU free tolerates this many cores of other work, such as a kubelet's. A job
/// that shares the benchmark's core takes half a core, and so exceeds it.
const BUSY_CORES_BESIDE: f64 = 0.45;
const NOTABLE_STEAL: f64 = 0.05;

/// Threads that get less of their CPUs than this, with nobody else running, are being held back.
const THROTTLED_BELOW: f64 = 0.7;
const BUSY_DISK_SHARE: f64 = 0.3;
const POLL_INTERVAL: Duration = Duration::from_millis(120);

/// Counters that only grow. Times are in seconds, over the CPUs that we may use.
#[derive(Clone, Copy, Default)]
struct Counters {
    user: f64,
    system: f64,
    steal: f64,
    own_user: f64,
    own_system: f64,
    quota_hits: f64,
    overheats: f64,
    disk_busy: f64,
}

impl Counters {
    fn read(machine: &Machine) -> Self {
        let mut counters =
            Self { quota_hits: machine.cgroup.throttled_periods() as f64, ..Self::default() };
        let tick = 1.0 / rustix::param::clock_ticks_per_second() as f64;
        [counters.user, counters.system, counters.steal] =
            CpuTimes::read(&machine.root).totals(&machine.allowed).map(|ticks| ticks as f64 * tick);
        // The children are the site's benchmarks.
        for usage in
            [UsageWho::RUSAGE_SELF, UsageWho::RUSAGE_CHILDREN].into_iter().flat_map(getrusage)
        {
            counters.own_user += usage.user_time().num_microseconds() as f64 / 1e6;
            counters.own_system += usage.system_time().num_microseconds() as f64 / 1e6;
        }
        let thermal = machine
            .root
            .at(&format!("sys/devices/system/cpu/cpu{}/thermal_throttle", machine.allowed[0]));
        counters.overheats = ["core_throttle_count", "package_throttle_count"]
            .iter()
            .filter_map(|f| thermal.number::<f64>(f))
            .sum();
        let busy_ms = |disk| {
            machine
                .root
                .text(&format!("sys/block/{disk}/stat"))?
                .split_whitespace()
                .nth(9)?
                .parse::<f64>()
                .ok()
        };
        let disks = machine.inventory.scratch.iter().flat_map(|scratch| &scratch.disks);
        counters.disk_busy = disks.filter_map(busy_ms).fold(0.0, f64::max) / 1e3;
        counters
    }

    /// How fast each counter grew, per second.
    fn rates_since(self, before: Self, seconds: f64) -> Self {
        let rate = |of: fn(&Self) -> f64| (of(&self) - of(&before)).max(0.0) / seconds;
        Self {
            user: rate(|c| c.user),
            system: rate(|c| c.system),
            steal: rate(|c| c.steal),
            own_user: rate(|c| c.own_user),
            own_system: rate(|c| c.own_system),
            quota_hits: rate(|c| c.quota_hits),
            overheats: rate(|c| c.overheats),
            disk_busy: rate(|c| c.disk_busy),
        }
    }

    /// The cores that others use, if that is enough to matter. The kernel's IO work is ours.
    fn busy(&self, cpus: usize, part: Part) -> Option<f64> {
        let in_kernel = if matches!(part, Part::Disk | Part::Site) {
            0.0
        } else {
            self.system - self.own_system
        };
        Some(self.user - self.own_user + in_kernel)
            .filter(|&others| others > BUSY_CORES.max(BUSY_SHARE * cpus as f64))
    }

    fn warnings(&self, cpus: usize, threads: usize, part: Part) -> Vec<Warning> {
        let leaves_a_cpu = threads < cpus || (part == Part::Disk && cpus > 1);
        let busy =
            self.busy(cpus, part).filter(|&others| !leaves_a_cpu || others > BUSY_CORES_BESIDE);
        let stolen = self.steal / threads as f64;
        let share = (self.own_user + self.own_system + self.steal) / threads as f64;
        let is_held_back = part == Part::Cpu && busy.is_none() && share < THROTTLED_BELOW;
        let throttled = match (self.quota_hits > 0.0, is_held_back) {
            (true, _) => Some("a CPU quota held the benchmark back".into()),
            (false, true) => Some(format!(
                "the benchmark had its CPUs for only {} of the time, for no cause that it can see",
                percent(share)
            )),
            (false, false) => None,
        };
        let found = [
            (
                WarningKind::BusyNode,
                busy.map(|cores| format!("other work used {} cores", number(cores))),
            ),
            (
                WarningKind::StealTime,
                (stolen > NOTABLE_STEAL)
                    .then(|| format!("the hypervisor took {} of the CPU time", percent(stolen))),
            ),
            (WarningKind::Throttled, throttled),
            (
                WarningKind::Throttled,
                (self.overheats > 0.0).then(|| "the CPU slowed down because of heat".into()),
            ),
        ];
        found.into_iter().filter_map(|(kind, message)| Some(kind.because(message?))).collect()
    }
}

pub(super) struct InterferenceMonitor<'a> {
    machine: &'a Machine,
    before: Counters,
    since: Instant,
}

impl<'a> InterferenceMonitor<'a> {
    pub(super) fn start(machine: &'a Machine) -> Self {
        Self { machine, before: Counters::read(machine), since: Instant::now() }
    }

    fn rates(&self) -> Counters {
        // The kernel counts in ticks, and over a shorter time a tick or two would look like a core.
        let seconds = self.since.elapsed().max(POLL_INTERVAL).as_secs_f64();
        Counters::read(self.machine).rates_since(self.before, seconds)
    }

    pub(super) fn warnings(&self, metric: Metric) -> Vec<Warning> {
        let (machine, part) = (self.machine, metric.part());
        let threads = if matches!(metric, Metric::CpuSingle | Metric::MemLatency) {
            1
        } else {
            machine.cpus().len()
        };
        let mut warnings = self.rates().warnings(machine.allowed.len(), threads, part);
        let lent = machine.inventory.cpu.logical.saturating_sub(machine.allowed.len() as u32);
        if lent > 0 && crate::inventory::speaks_for_whole_node() {
            let message = format!("other Pods have {} to themselves", count(lent as usize, "CPU"));
            warnings.push(WarningKind::BusyNode.because(message));
        }
        if part == Part::Cpu {
            warnings.extend(power_saving(
                &machine
                    .root
                    .at(&format!("sys/devices/system/cpu/cpu{}/cpufreq", machine.allowed[0])),
            ));
        }
        if metric.is_built_in() && env!("OPT_LEVEL") != "3" {
            warnings.push(
                WarningKind::UnoptimisedBuild
                    .because("this client was built without full optimisation"),
            );
        }
        warnings
    }

    pub(super) fn disk_traffic(&self) -> Option<Warning> {
        let share = self.rates().disk_busy;
        let message =
            format!("other work kept the disk busy {} of the time", percent(share.min(1.0)));
        (share > BUSY_DISK_SHARE).then(|| WarningKind::BusyNode.because(message))
    }
}

/// Under the P-state drivers `powersave` is the ordinary governor, and the energy preference decides.
fn power_saving(cpufreq: &crate::root::Dir) -> Option<Warning> {
    let governor = cpufreq.text("scaling_governor")?;
    let setting = match cpufreq.text("energy_performance_preference") {
        Some(preference) => {
            preference.ends_with("power").then(|| format!("energy preference is {preference}"))
        }
        None => matches!(&*governor, "powersave" | "conservative")
            .then(|| format!("governor is {governor}")),
    };
    Some(WarningKind::PowerSaving.because(format!("the CPU's {}", setting?)))
}

/// Returns when the node is quiet or `longest_wait` has run out, calling `waiting` meanwhile.
pub(super) fn wait_for_quiet(machine: &Machine, longest_wait: Duration, waiting: impl Fn()) {
    let start = Instant::now();
    while start.elapsed() < longest_wait {
        let watch = InterferenceMonitor::start(machine);
        std::thread::sleep(POLL_INTERVAL);
        if watch.rates().busy(machine.allowed.len(), Part::Cpu).is_none() {
            return;
        }
        waiting();
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::root::fixture;

    fn kinds(rates: Counters) -> Vec<WarningKind> {
        rates.warnings(2, 2, Part::Cpu).iter().map(|warning| warning.kind).collect()
    }

    #[test]
    fn lost_cpu_time_is_put_down_to_its_cause() {
        let alone = Counters { user: 2.0, own_user: 2.0, ..Counters::default() };
        assert_eq!(kinds(alone), []);
        assert_eq!(kinds(Counters { own_user: 1.0, ..alone }), [WarningKind::BusyNode]);
        assert_eq!(kinds(Counters { user: 1.0, own_user: 1.0, ..alone }), [WarningKind::Throttled]);
        assert_eq!(
            kinds(Counters { user: 1.0, own_user: 1.0, steal: 1.0, ..alone }),
            [WarningKind::StealTime]
        );
    }

    #[test]
    fn a_kubelets_own_work_does_not_spoil_a_benchmark_that_leaves_it_a_cpu() {
        let beside =
            |others: f64| Counters { user: 1.0 + others, own_user: 1.0, ..Counters::default() };
        assert_eq!(
            [0.3, 1.0].map(|others| beside(others).warnings(2, 1, Part::Memory).len()),
            [0, 1]
        );
    }

    #[test]
    fn powersave_is_a_warning_only_where_it_saves_power() {
        let (_kept, plain) = fixture(&[("scaling_governor", "powersave")]);
        let (_also, p_state) = fixture(&[
            ("scaling_governor", "powersave"),
            ("energy_performance_preference", "balance_performance"),
        ]);
        assert!(power_saving(&plain).is_some());
        assert!(power_saving(&p_state).is_none());
    }
}
