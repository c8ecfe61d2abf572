//! Runs the benchmarks, and records the conditions under which each ran.

mod conditions;
mod cpu;
mod disk;
mod memory;
mod random;
mod sampler;
mod team;
mod vector;

use std::cmp;
use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use profiler_core::inventory::Inventory;
use profiler_core::metric::{Metric, Part};
use profiler_core::name::NodeName;
use profiler_core::profile::{Profile, Score, Warning};

use crate::cgroup::Cgroup;
use crate::inventory::{self, storage};
use crate::root::Dir;
use conditions::Watch;
use sampler::{Budget, Estimate};

/// Raise the number with any change that moves a score.
pub(crate) const SUITE: &str = "builtin-1";

pub(crate) struct Options {
    pub(crate) node: NodeName,
    pub(crate) scratch: Option<PathBuf>,
    pub(crate) thorough: bool,
    pub(crate) metrics: Vec<Metric>,
    pub(crate) use_io_uring: bool,
    /// How long to wait for a busy node to go quiet.
    pub(crate) patience: Duration,
}

/// What every benchmark needs to know about the node.
struct Bench {
    root: Dir,
    cgroup: Cgroup,
    inventory: Inventory,
    /// The CPUs that this process may use, best first.
    allowed: Vec<u32>,
    thorough: bool,
}

struct Measured {
    estimate: Estimate,
    method: Option<&'static str>,
    warnings: Vec<Warning>,
}

impl From<Estimate> for Measured {
    fn from(estimate: Estimate) -> Self {
        Self { estimate, method: None, warnings: Vec::new() }
    }
}

/// An error that makes a metric skipped, and does not fail the profile.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{0}")]
struct Skip(String);

impl Bench {
    /// One CPU for each thread: no more than the quota can keep busy.
    fn cpus(&self) -> &[u32] {
        let quota =
            self.inventory.limits.cpu_quota_cores.map_or(usize::MAX, |cores| cores.ceil() as usize);
        &self.allowed[..quota.clamp(1, self.allowed.len())]
    }

    fn budget(&self, windows: usize) -> Budget {
        if self.thorough {
            Budget::thorough(Duration::from_secs(5))
        } else {
            Budget::quick(windows)
        }
    }

    /// A hypervisor may put a busy neighbour on one CPU's core and halve its speed for seconds, with
    /// no steal time to show for it. So two CPUs share the time, and the quicker counts.
    fn quickest_core(&self) -> Result<Measured> {
        let on = |cpu, windows| cpu::operations(&[cpu], self.budget(windows));
        let [first, second, ..] = *self.cpus() else { return on(self.cpus()[0], 9) };
        Ok(cmp::max_by(on(first, 3)?, on(second, 3)?, |a, b| {
            a.estimate.value.total_cmp(&b.estimate.value)
        }))
    }

    fn measure(&self, metric: Metric, disk: &mut disk::Disk) -> Result<Measured> {
        match metric {
            Metric::CpuSingle => self.quickest_core(),
            Metric::CpuMulti => cpu::operations(self.cpus(), self.budget(5)),
            Metric::CpuFlops => cpu::flops(self.cpus(), self.budget(3)),
            Metric::MemBandwidth => memory::bandwidth(self, self.budget(4)),
            Metric::MemLatency => memory::latency(self, self.budget(2)),
            Metric::SeqRead => disk.measure(disk::Job::SEQ_READ),
            Metric::SeqWrite => disk.measure(disk::Job::SEQ_WRITE),
            Metric::RandRead => disk.measure(disk::Job::RAND_READ),
            Metric::RandWrite => disk.measure(disk::Job::RAND_WRITE),
        }
    }
}

/// Profiles this machine. `progress` hears how many metrics are done, and what is under way.
pub(crate) fn run(options: &Options, progress: impl Fn(usize, &str)) -> Result<Profile> {
    let root = Dir::live();
    let folder = options.scratch.clone().or_else(|| storage::default_scratch(&root));
    let inventory = inventory::read(&root, folder.as_deref())?;
    let cgroup = Cgroup::of(&root);
    let allowed =
        inventory::allowed_cpus(&root, &cgroup).context("cannot tell which CPUs may be used")?;
    let allowed = inventory::best_cpus_first(&root, &inventory, &allowed);
    let bench = Bench { root, cgroup, inventory, allowed, thorough: options.thorough };
    let mut disk = disk::Disk::open(&bench, folder.as_deref(), options.use_io_uring)?;

    conditions::wait_for_quiet(&bench, options.patience, || {
        progress(0, "Waiting for a quiet moment")
    });
    let (mut scores, mut skipped) = (BTreeMap::new(), BTreeMap::new());
    let mut disk_traffic = None;
    for (done, &metric) in options.metrics.iter().enumerate() {
        progress(done, metric.spec().title);
        let watch = Watch::start(&bench);
        let Measured { estimate, method, mut warnings } = match bench.measure(metric, &mut disk) {
            Ok(measured) => measured,
            Err(error) => {
                let Skip(reason) = error.downcast().with_context(|| format!("{metric} failed"))?;
                skipped.insert(metric, reason);
                continue;
            }
        };
        ensure!(estimate.value.is_normal() && estimate.value > 0.0, "{metric} did no work");
        warnings.extend(watch.warnings(metric));
        // Others' IO can be told from ours only while we do none.
        match metric.spec().part {
            Part::Disk => warnings.extend(disk_traffic.clone()),
            Part::Cpu | Part::Memory => disk_traffic = watch.disk_traffic(),
        }
        let method = method.map(String::from);
        scores.insert(
            metric,
            Score {
                spread: Some(estimate.spread),
                warnings,
                method,
                ..Score::new(metric, estimate.value)
            },
        );
    }
    let not_asked = Metric::ALL.into_iter().filter(|metric| !options.metrics.contains(metric));
    skipped.extend(not_asked.map(|metric| (metric, "not asked for".into())));
    Ok(Profile {
        node: options.node.clone(),
        suite: SUITE.into(),
        taken_at: Some(chrono::Utc::now()),
        thorough: options.thorough,
        inventory: Some(bench.inventory.clone()),
        hardware: None,
        scores,
        skipped,
    })
}
