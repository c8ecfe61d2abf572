//! Samples a node's load: two readings of the kernel's counters make one sample of rates.

mod counters;
mod gpu;
mod power;
mod temperature;
mod users;

use std::time::Instant;

use profiler_core::inventory::Inventory;
use profiler_core::load::Sample;
use sysinfo::System;

use crate::accounts::Accounts;
use crate::cgroup::Cgroup;
use crate::inventory;
use crate::process::{CpuClocks, Processes};
use crate::root::{CpuSet, Dir};
use counters::Counters;
pub(crate) use counters::CpuTimes;
pub(crate) use power::Watts;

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
    accounts: Accounts,
    gpus: gpu::Gpus,
    meter: power::Meter,
    thermometers: temperature::Thermometers,
}

/// Three decimals say all that a sample knows, and keep it small.
fn round(value: f64) -> f64 {
    (value * 1e3).round() / 1e3
}

/// The machine's memory at this moment, if the kernel tells it.
pub(crate) fn memory() -> Option<System> {
    let mut system = System::new().ok()?;
    system.refresh_memory();
    (system.total_memory() > 0).then_some(system)
}

impl Sampler {
    pub(crate) fn new(
        inventory: &Inventory,
        accounts: Accounts,
        first_user_uid: u32,
        watts: Option<Watts>,
    ) -> Self {
        let mut sampler = Self {
            cpus: CpuSet::new(),
            usable_cores: 0.0,
            online_cpus: 0,
            first_user_uid,
            counters: Counters::default(),
            read_at: Instant::now(),
            processes: Processes::default(),
            clocks: CpuClocks::default(),
            accounts,
            gpus: gpu::Gpus::open(inventory),
            meter: power::Meter::open(&Dir::live(), inventory, watts),
            thermometers: temperature::Thermometers::find(&Dir::live()),
            root: Dir::live(),
        };
        sampler.adapt(inventory);
        sampler.counters = Counters::read(&sampler.root);
        sampler.processes.refresh(&sampler.root);
        sampler
    }

    /// Follows a change of hardware or limits.
    pub(crate) fn adapt(&mut self, inventory: &Inventory) {
        let all =
            || inventory.cpu.classes.iter().flat_map(|class| class.cpus.iter().copied()).collect();
        self.cpus = inventory::allowed_cpus(&self.root, &Cgroup::of(&self.root))
            .filter(|_| !inventory::speaks_for_whole_node())
            .unwrap_or_else(all);
        self.online_cpus = inventory.cpu.logical;
        self.usable_cores = inventory.usable_cores();
    }

    /// The load since the last call.
    pub(crate) fn sample(&mut self) -> Sample {
        let before = std::mem::replace(&mut self.counters, Counters::read(&self.root));
        let seconds = std::mem::replace(&mut self.read_at, Instant::now()).elapsed().as_secs_f64();
        self.processes.refresh_cheaply(&mut self.clocks);
        let memory = memory();
        let cores_used = round(self.counters.cpus.cores_used_since(&before.cpus, &self.cpus))
            .min(self.usable_cores);
        // A starved agent reads the last process long after the first, so their ticks may cover more time.
        let ticks: u64 = self.processes.iter().map(|process| process.recent_ticks).sum();
        let shortest =
            ticks as f64 / procfs::ticks_per_second() as f64 / f64::from(self.online_cpus.max(1));
        let (users, logged_in) = users::summarise(
            &self.processes,
            seconds.max(shortest),
            self.first_user_uid,
            &mut self.accounts,
        );
        Sample {
            taken_at: chrono::SubsecRound::trunc_subsecs(chrono::Utc::now(), 3),
            // A process that was stopped for long knows nothing of most of that time.
            seconds: round(seconds.min(3600.0)),
            usable_cores: self.usable_cores,
            cores_used,
            power: Some(self.meter.read(
                seconds,
                cores_used / self.usable_cores,
                self.gpus.watts(),
            )),
            celsius: self.thermometers.read(self.gpus.hottest_celsius()),
            load_average: System::load_average().ok().map(|average| average.one),
            memory_total_bytes: memory.as_ref().map(System::total_memory),
            memory_free_bytes: memory.as_ref().map(System::available_memory),
            gpus: self.gpus.usage(),
            users,
            logged_in,
            ..self.counters.rates_since(&before, seconds)
        }
    }

    pub(crate) fn has_slurm_job(&self) -> bool {
        self.processes.has_slurm_job(&self.root)
    }
}
