//! Watches the node during a burn-in: for work to give way to, and for what may explain a loss of speed.

use std::time::{Duration, Instant};

use anyhow::{Result, bail, ensure};
use profiler_core::text::{bytes, number, printable};

use super::{Observer, Stopped};
use crate::benchmark::Machine;
use crate::benchmark::memory::free_bytes;
use crate::cgroup::Cgroup;
use crate::load::{CpuTimes, Overheating, Thermometers};
use crate::process::{CpuClocks, Process, Processes};

/// Work that shares a core with one of our threads gets half of it, so this is below a half.
const BUSY_CORES: f64 = 0.35;

/// A login or a cron job comes and goes within so many looks.
const BUSY_LOOKS: usize = 5;

const FIRST_LOOK: Duration = Duration::from_millis(500);

/// The test leaves a fifth of the free memory. It gives its own back when only this share is left.
const LEAST_FREE_SHARE: f64 = 0.05;

/// What has happened since the last look.
pub(super) struct Seen {
    /// The share of each CPU's time that the hypervisor took.
    pub(super) stolen: Vec<f64>,
    /// The cores that other processes used, our own for the GPUs too.
    pub(super) cores_beside: f64,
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
    /// How many looks in a row have seen other work.
    busy_looks: usize,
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
                return Ok(());
            }
        }
    }

    /// It fails with [`Stopped`] if the burn-in must end. `own_child` is the process that loads the GPUs.
    pub(super) fn look(&mut self, own_child: Option<u32>) -> Result<Seen> {
        let (root, stop) = (&self.machine.root, |reason: &str| Stopped(reason.into()));
        ensure!(!self.observer.wants_to_stop(), stop("it was asked to stop"));
        // It may have been moved to another.
        let cgroup = Cgroup::of(root);
        let free = free_bytes(&cgroup).unwrap_or(u64::MAX);
        ensure!(
            free >= self.least_free_bytes,
            stop(&format!("only {} of memory was left", bytes(free)))
        );
        let seconds =
            std::mem::replace(&mut self.looked_at, Instant::now()).elapsed().as_secs_f64();
        let cores =
            |ticks: u64| ticks as f64 / rustix::param::clock_ticks_per_second() as f64 / seconds;

        self.processes.refresh_cheaply(&mut self.clocks);
        // The job in which it was started is its own.
        let own_job = std::env::var("SLURM_JOB_ID").ok();
        ensure!(
            !self.processes.has_slurm_job(root, own_job.as_deref()),
            stop("the node runs a Slurm job")
        );
        let beside =
            || self.processes.with_ended().filter(|process| process.pid != std::process::id());
        let others = || beside().filter(|process| Some(process.pid) != own_child);
        let ticks = |process: &Process| process.recent_ticks;
        let other_cores = cores(others().map(ticks).sum());
        self.busy_looks = if other_cores > BUSY_CORES { self.busy_looks + 1 } else { 0 };
        if let Some(busiest) =
            others().max_by_key(|process| ticks(process)).filter(|_| self.busy_looks >= BUSY_LOOKS)
        {
            let (cores, program) = (number(other_cores), printable(&busiest.program));
            bail!(stop(&format!(
                "other work uses {cores} cores of the node, most of it {program}"
            )));
        }

        let before = std::mem::replace(&mut self.times, CpuTimes::read(root));
        let steal = |cpu| self.times.totals([cpu])[2].saturating_sub(before.totals([cpu])[2]);
        let quota_hits = std::mem::replace(&mut self.quota_hits, cgroup.throttled_periods());
        Ok(Seen {
            stolen: self.machine.allowed.iter().map(|cpu| cores(steal(cpu))).collect(),
            cores_beside: cores(beside().map(ticks).sum()),
            celsius: self.thermometers.read(None).into_values().reduce(f64::max),
            is_hot: self.overheating.has_new_events(),
            is_at_quota: self.quota_hits != quota_hits,
        })
    }
}
