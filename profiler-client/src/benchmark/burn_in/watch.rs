//! Watches the node during a burn-in: for work to give way to, and for what may explain a loss of speed.

use std::time::{Duration, Instant};

use anyhow::{Result, bail, ensure};
use profiler_core::text::{bytes, number, printable};

use super::Observer;
use crate::benchmark::Machine;
use crate::benchmark::gpu::burn_in::GpuLoad;
use crate::benchmark::memory::free_bytes;
use crate::cgroup::Cgroup;
use crate::load::{CpuTimes, Overheating, Thermometers};
use crate::process::{CpuClocks, Process, Processes};

/// A process counts as other work from this many cores. It gets half of a core that it shares with our thread, so this is
/// less.
const BUSY_CORES: f64 = 0.35;

/// Many small processes together count as other work from this share of the CPUs.
const BUSY_SHARE: f64 = 0.04;

/// How many busy polls in a row refuse a burn-in, and how many end one. A login comes and goes within the first number.
/// A cron job, which must not cost hours of testing, does so within the second.
const LOOKS_TO_REFUSE: usize = 5;
const LOOKS_TO_GIVE_WAY: usize = 30;

const FIRST_LOOK: Duration = Duration::from_millis(500);

/// The test leaves a fifth of the free memory. It gives its own back when only this share is left.
const LEAST_FREE_SHARE: f64 = 0.05;

/// What has happened since the last poll.
pub(super) struct Seen {
    /// The share of each CPU's time that the hypervisor took.
    pub(super) stolen: Vec<f64>,
    /// The cores that other processes used, including our own process for the GPUs.
    pub(super) cores_beside: f64,
    /// The most of that use which can plausibly have been on any one CPU.
    pub(super) beside_one_cpu: f64,
    pub(super) celsius: Option<f64>,
    pub(super) is_hot: bool,
    pub(super) is_at_quota: bool,
}

pub(super) struct Watch<'a> {
    machine: &'a Machine,
    observer: &'a dyn Observer,
    processes: Processes,
    clocks: CpuClocks,
    thermometers: Thermometers,
    overheating: Overheating,
    times: CpuTimes,
    quota_hits: u64,
    least_free_bytes: u64,
    looked_at: Instant,
    /// How many polls in a row have seen other work.
    busy_looks: usize,
    most_busy_looks: usize,
}

impl<'a> Watch<'a> {
    pub(super) fn new(machine: &'a Machine, observer: &'a dyn Observer) -> Self {
        let (root, free) = (&machine.root, free_bytes(&machine.cgroup).unwrap_or(0));
        let mut watch = Self {
            machine,
            observer,
            processes: Processes::default(),
            clocks: CpuClocks::default(),
            thermometers: Thermometers::find(root),
            overheating: Overheating::default(),
            times: CpuTimes::read(root),
            quota_hits: machine.cgroup.throttled_periods(),
            least_free_bytes: (LEAST_FREE_SHARE * free as f64) as u64,
            looked_at: Instant::now(),
            busy_looks: 0,
            most_busy_looks: LOOKS_TO_REFUSE,
        };
        watch.processes.refresh(root);
        watch.overheating.find_counters(root);
        watch
    }

    pub(super) fn refuse_if_in_use(&mut self) -> Result<()> {
        loop {
            std::thread::sleep(FIRST_LOOK);
            self.look(None)?;
            if self.busy_looks == 0 {
                self.most_busy_looks = LOOKS_TO_GIVE_WAY;
                return Ok(());
            }
        }
    }

    /// Looks at the node, and fails if the burn-in must end.
    pub(super) fn look(&mut self, gpus: Option<&GpuLoad>) -> Result<Seen> {
        let (root, cpus) = (&self.machine.root, self.machine.allowed.len() as f64);
        ensure!(!self.observer.wants_to_stop(), "it was asked to stop");
        // This process may have been moved to another cgroup.
        let cgroup = Cgroup::of(root);
        let free = free_bytes(&cgroup).unwrap_or(u64::MAX);
        ensure!(free >= self.least_free_bytes, "only {} of memory was left", bytes(free));
        let seconds =
            std::mem::replace(&mut self.looked_at, Instant::now()).elapsed().as_secs_f64();
        let cores =
            |ticks: u64| ticks as f64 / rustix::param::clock_ticks_per_second() as f64 / seconds;

        self.processes.refresh_cheaply(&mut self.clocks);
        // The Slurm job in which the burn-in was started is not other work.
        let own_job = std::env::var("SLURM_JOB_ID").ok();
        ensure!(
            !self.processes.has_slurm_job(root, own_job.as_deref()),
            "the node runs a Slurm job"
        );
        let beside =
            self.processes.with_ended().filter(|process| process.pid != std::process::id());
        let (own, others): (Vec<_>, Vec<_>) =
            beside.partition(|process| Some(process.pid) == gpus.map(GpuLoad::pid));
        let total = |all: &[&Process]| cores(all.iter().map(|process| process.recent_ticks).sum());
        let busiest = others.iter().max_by_key(|process| process.recent_ticks);
        let most = busiest.map_or(0.0, |process| cores(process.recent_ticks));
        let is_busy = most > BUSY_CORES || total(&others) > BUSY_CORES.max(BUSY_SHARE * cpus);
        self.busy_looks = if is_busy { self.busy_looks + 1 } else { 0 };
        if let Some(busiest) = busiest.filter(|_| self.busy_looks >= self.most_busy_looks) {
            let (cores, program) = (number(total(&others)), printable(&busiest.program));
            bail!("other work uses {cores} cores of the node, and {program} the most");
        }
        let for_one_gpu = total(&own) / gpus.map_or(1, |load| load.gpus.len()) as f64;

        let before = std::mem::replace(&mut self.times, CpuTimes::read(root));
        let steal = |cpu| self.times.totals([cpu])[2].saturating_sub(before.totals([cpu])[2]);
        let quota_hits = std::mem::replace(&mut self.quota_hits, cgroup.throttled_periods());
        Ok(Seen {
            stolen: self.machine.allowed.iter().map(|cpu| cores(steal(cpu))).collect(),
            cores_beside: total(&own) + total(&others),
            beside_one_cpu: most + for_one_gpu + (total(&others) - most) / cpus,
            celsius: self.thermometers.read(None).into_values().reduce(f64::max),
            is_hot: self.overheating.has_new_events(),
            is_at_quota: self.quota_hits != quota_hits,
        })
    }
}
