//! Samples a node's load: two readings of the kernel's counters make one sample of rates.

mod counters;
mod extent;
pub(crate) mod gpu;
mod memory;
mod overheating;
mod power;
mod temperature;
mod users;

use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use profiler_core::inventory::Inventory;
use profiler_core::load::Sample;
use sysinfo::System;

use crate::accounts::Accounts;
use crate::process::{CpuClocks, Processes};
use crate::root::{CpuSet, Dir};
use counters::Counters;
pub(crate) use counters::CpuTimes;
pub(crate) use memory::NodeMemory;
pub(crate) use overheating::Overheating;
pub(crate) use power::Watts;
pub(crate) use temperature::Thermometers;

const SENSORS_KEPT_FOR: Duration = Duration::from_mins(1);

pub(crate) struct Sampler {
    root: Dir,
    /// The CPUs that work may use, and how many of them the quota leaves.
    pub(crate) cpus: CpuSet,
    usable_cores: f64,
    online_cpus: u32,
    first_user_uid: u32,
    counters: Counters,
    read_at: Instant,
    processes: Processes,
    clocks: CpuClocks,
    user_memory: memory::UserMemory,
    accounts: Accounts,
    gpus: gpu::Gpus,
    meter: power::Meter,
    thermometers: Thermometers,
    pub(crate) overheating: Overheating,
    /// A driver may be loaded at any time, so its sensors are looked for at intervals.
    sensors_found_at: Instant,
}

/// Rounds to three decimals, which is all the precision that a sample has, and keeps it small.
fn round(value: f64) -> f64 {
    (value * 1e3).round() / 1e3
}

impl Sampler {
    pub(crate) fn new(
        inventory: &Inventory,
        accounts: Accounts,
        first_user_uid: u32,
        watts: Option<Watts>,
    ) -> Result<Self> {
        let mut sampler = Self {
            cpus: CpuSet::new(),
            usable_cores: 0.0,
            online_cpus: 0,
            first_user_uid,
            counters: Counters::default(),
            read_at: Instant::now(),
            processes: Processes::default(),
            clocks: CpuClocks::default(),
            user_memory: memory::UserMemory::default(),
            accounts,
            gpus: gpu::Gpus::default(),
            meter: power::Meter::open(&Dir::live(), inventory, watts),
            thermometers: Thermometers::find(&Dir::live()),
            overheating: Overheating::default(),
            sensors_found_at: Instant::now(),
            root: Dir::live(),
        };
        sampler.adapt(inventory);
        sampler.counters = Counters::read(&sampler.root);
        ensure!(
            !sampler.counters.cpus.is_empty(),
            "/proc/stat cannot be read, so the node's load is unknown: run the agent without ProcSubset=pid"
        );
        sampler.processes.refresh(&sampler.root);
        Ok(sampler)
    }

    /// Follows a change of hardware or limits.
    pub(crate) fn adapt(&mut self, inventory: &Inventory) {
        (self.cpus, self.usable_cores) = extent::of_node(&self.root, inventory);
        self.online_cpus = inventory.cpu.logical;
        self.gpus.adapt(inventory);
        self.overheating.find_counters(&self.root);
    }

    /// The load since the last call.
    pub(crate) fn sample(&mut self) -> Sample {
        let before = std::mem::replace(&mut self.counters, Counters::read(&self.root));
        let seconds = std::mem::replace(&mut self.read_at, Instant::now()).elapsed().as_secs_f64();
        self.processes.refresh_cheaply(&mut self.clocks);
        let (memory, gpus) = (NodeMemory::read(), self.gpus.read());
        let cores_used = round(self.counters.cpus.cores_used_since(&before.cpus, &self.cpus))
            .min(self.usable_cores);
        // A starved agent reads the last process long after the first, so their ticks may cover more time.
        let ticks: u64 = self.processes.with_ended().map(|process| process.recent_ticks).sum();
        let shortest = ticks as f64
            / rustix::param::clock_ticks_per_second() as f64
            / f64::from(self.online_cpus.max(1));
        let (users, logged_in) = users::summarise(
            &self.root,
            &self.processes,
            &self.user_memory.estimate(&self.root, &self.processes),
            seconds.max(shortest),
            self.first_user_uid,
            &mut self.accounts,
        );
        let power = self.meter.read(seconds, cores_used / self.usable_cores, gpus.watts);
        self.overheating.read(gpus.is_throttled_for_heat, seconds);
        if self.sensors_found_at.elapsed() > SENSORS_KEPT_FOR {
            self.meter.find_sensors(&self.root);
            self.thermometers = Thermometers::find(&self.root);
            self.sensors_found_at = Instant::now();
        }
        Sample {
            taken_at: chrono::SubsecRound::trunc_subsecs(chrono::Utc::now(), 3),
            // A process that was stopped for long knows nothing of most of that time.
            seconds: round(seconds.min(3600.0)),
            usable_cores: self.usable_cores,
            cores_used,
            power: Some(power),
            celsius: self.thermometers.read(gpus.hottest_celsius),
            load_average: System::load_average().ok().map(|average| average.one),
            memory_total_bytes: memory.as_ref().map(|memory| memory.total_bytes),
            memory_free_bytes: memory.as_ref().map(|memory| memory.available_bytes),
            gpus: gpus.usage,
            users,
            users_hidden: self.processes.are_hidden(),
            logged_in,
            ..self.counters.rates_since(&before, seconds)
        }
    }

    pub(crate) fn has_slurmd(&self) -> bool {
        self.processes.iter().any(|process| process.program == "slurmd" && process.uid == 0)
    }

    pub(crate) fn has_slurm_job(&self) -> bool {
        self.processes.has_slurm_job(&self.root, None)
    }
}
