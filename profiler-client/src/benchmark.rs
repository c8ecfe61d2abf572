//! Runs the benchmarks, and records the conditions under which each ran.

mod built_in;
pub(crate) mod burn_in;
mod conditions;
mod cpu;
mod disk;
mod gpu;
mod memory;
mod passes;
mod random;
mod sampler;
mod site;
mod team;
mod topology;
mod vector;

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::OnceLock;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use profiler_core::inventory::Inventory;
use profiler_core::metric::{Metric, Part};
use profiler_core::name::NodeName;
use profiler_core::profile::{Cause, FIRST_VERSION, Profile, SCORE_RANGE, Score};
use profiler_core::text::{join, printable, shortened};

use crate::cgroup::Cgroup;
use crate::inventory::{self, storage};
use crate::root::Dir;
use conditions::InterferenceMonitor;
pub(crate) use gpu::{GpuSettings, load_all as load_gpus, run_worker as run_gpu_worker};
pub(crate) use site::SiteBenchmarks;

/// The suite's name. A change to one benchmark raises that benchmark's version, and does not change the suite.
pub(crate) const SUITE: &str = "builtin-1";

/// The longest reason for a skip or a failure, in characters.
const LONGEST_REASON: usize = 1000;

/// Gives the score of one metric.
trait Benchmark {
    fn metric(&self) -> Metric;

    /// Scores of different versions are never compared.
    fn version(&self) -> u32;

    /// How many times the metric is measured, at moments spread over the profile. The best pass counts.
    fn passes(&self, _thorough: bool) -> usize {
        1
    }

    /// Makes one pass. An error is a failure, unless it is a [`Skip`].
    fn measure(&self, machine: &Machine, pass: usize) -> Result<Score>;
}

/// An error that says that a benchmark does not apply to this node.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{1}")]
struct Skip(Cause, String);

/// An error that says that the hardware has computed or stored something wrongly.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
struct WrongResult(String);

pub(crate) struct Options {
    pub(crate) node: NodeName,
    pub(crate) scratch: Option<PathBuf>,
    pub(crate) thorough: bool,
    /// The metrics to measure; all, if empty.
    pub(crate) only: Vec<Metric>,
    pub(crate) site: SiteBenchmarks,
    pub(crate) gpu: GpuSettings,
    pub(crate) use_io_uring: bool,
    /// How long to wait for a busy node to go quiet.
    pub(crate) longest_wait: Duration,
}

impl Options {
    /// The options for a run that has no site benchmarks and waits for nothing.
    pub(crate) fn plain(node: NodeName, scratch: Option<PathBuf>, gpu: GpuSettings) -> Self {
        let (only, site, longest_wait) = Default::default();
        Self { node, scratch, thorough: false, only, site, gpu, use_io_uring: false, longest_wait }
    }
}

/// What every benchmark needs to know about the node.
struct Machine {
    root: Dir,
    cgroup: Cgroup,
    inventory: Inventory,
    /// The CPUs that this process may use, best first.
    allowed: Vec<u32>,
    topology: topology::Topology,
    disk: disk::Disk,
    kept_memory: memory::KeptBuffer,
    gpu_settings: GpuSettings,
    gpu_run: OnceLock<gpu::GpuRun>,
    thorough: bool,
}

impl Machine {
    fn open(options: &Options) -> Result<Self> {
        let root = Dir::live();
        let folder = options.scratch.clone().or_else(|| storage::default_scratch(&root));
        let inventory = inventory::read(&root, folder.as_deref())?;
        let cgroup = Cgroup::of(&root);
        let allowed = inventory::allowed_cpus(&root, &cgroup)
            .context("cannot tell which CPUs may be used")?;
        let allowed = inventory::best_cpus_first(&root, &inventory, &allowed);
        let scratch = inventory.scratch.clone().unwrap_or_default();
        let disk =
            disk::Disk::open(scratch, folder.as_deref(), options.use_io_uring, options.thorough)?;
        let (gpu_settings, gpu_run) = (options.gpu, OnceLock::new());
        Ok(Self {
            topology: topology::Topology::read(&root, &inventory, &allowed),
            root,
            cgroup,
            inventory,
            allowed,
            disk,
            kept_memory: Default::default(),
            gpu_settings,
            gpu_run,
            thorough: options.thorough,
        })
    }

    /// One CPU for each thread: no more than the quota can keep busy.
    fn cpus(&self) -> &[u32] {
        let quota =
            self.inventory.limits.cpu_quota_cores.map_or(usize::MAX, |cores| cores.ceil() as usize);
        &self.allowed[..quota.clamp(1, self.allowed.len())]
    }
}

/// The built-in benchmarks, then the site's.
fn all(site: &SiteBenchmarks) -> Vec<&dyn Benchmark> {
    let built_in = built_in::ALL.iter().map(|benchmark| benchmark as &dyn Benchmark);
    let gpus = gpu::ALL.iter().map(|benchmark| benchmark as &dyn Benchmark);
    built_in.chain(gpus).chain(site.iter().map(|benchmark| benchmark as &dyn Benchmark)).collect()
}

/// What a profile's `versions` would be.
pub(crate) fn versions(site: &SiteBenchmarks) -> BTreeMap<Metric, u32> {
    let versions = all(site).into_iter().map(|benchmark| (benchmark.metric(), benchmark.version()));
    versions
        .filter(|(metric, version)| !metric.is_built_in() || *version != FIRST_VERSION)
        .collect()
}

/// Profiles this machine. `progress` hears how many steps are done, of how many, and what is under way.
pub(crate) fn run(options: &Options, progress: impl Fn(usize, usize, &str)) -> Result<Profile> {
    let benchmarks = all(&options.site);
    let metrics = || benchmarks.iter().map(|benchmark| benchmark.metric());
    for wanted in &options.only {
        ensure!(
            wanted.part() != Part::Network,
            "{wanted} needs two nodes: run `profiler network test`"
        );
        let known = join(metrics(), ", ");
        ensure!(
            metrics().any(|metric| metric == *wanted),
            "there is no benchmark for {wanted}; there are {known}"
        );
    }
    let is_wanted = |metric: &Metric| options.only.is_empty() || options.only.contains(metric);
    let machine = Machine::open(options)?;
    let mut profile = Profile {
        suite: SUITE.into(),
        thorough: options.thorough,
        versions: versions(&options.site),
        ..Profile::imported(options.node.clone(), [])
    };
    for metric in metrics().filter(|metric| !is_wanted(metric)) {
        record(&mut profile, metric, Err(Skip(Cause::NotAsked, "not asked for".into()).into()));
    }
    let wanted: Vec<_> =
        benchmarks.iter().copied().filter(|benchmark| is_wanted(&benchmark.metric())).collect();
    let steps = passes::schedule(&wanted, options.thorough);

    conditions::wait_for_quiet(&machine, options.longest_wait, || {
        progress(0, steps.len(), "Waiting for a quiet moment")
    });
    let mut outcomes = measure(&machine, &steps, |done, title| progress(done, steps.len(), title));
    let again = passes::schedule(&passes::worth_repeating(&wanted, &outcomes), options.thorough);
    outcomes
        .extend(measure(&machine, &again, |_, title| progress(steps.len(), steps.len(), title)));
    outcomes.into_iter().for_each(|(metric, outcome)| record(&mut profile, metric, outcome));
    Ok(Profile {
        taken_at: Some(chrono::Utc::now()),
        inventory: Some(machine.inventory),
        ..profile
    })
}

/// Makes the passes, and gives each metric's outcome.
fn measure(
    machine: &Machine,
    steps: &[(&dyn Benchmark, usize)],
    progress: impl Fn(usize, &str),
) -> BTreeMap<Metric, Result<Score>> {
    let mut outcomes = BTreeMap::<Metric, Vec<Result<Score>>>::new();
    let (mut disk_traffic, mut has_used_disk) = (None, false);
    for (done, &(benchmark, pass)) in steps.iter().enumerate() {
        let metric = benchmark.metric();
        progress(done, metric.spec().title);
        if !metric.is_basic() {
            machine.kept_memory.release();
        }
        // What else runs on the CPUs does not slow a GPU.
        if metric.part() == Part::Gpu {
            outcomes.entry(metric).or_default().push(benchmark.measure(machine, pass));
            continue;
        }
        let watch = InterferenceMonitor::start(machine);
        let outcome = benchmark.measure(machine, pass).map(|mut score| {
            score.warnings.extend(watch.warnings(metric));
            score.warnings.extend(disk_traffic.clone().filter(|_| metric.part() == Part::Disk));
            score
        });
        // Other programs' IO can be told from ours only while we have done none.
        has_used_disk |= metric.part() == Part::Disk;
        if !has_used_disk {
            disk_traffic = watch.disk_traffic();
        }
        outcomes.entry(metric).or_default().push(outcome);
    }
    machine.kept_memory.release();
    outcomes.into_iter().map(|(metric, passes)| (metric, passes::best(passes))).collect()
}

/// Files an outcome as measured, skipped or failed.
fn record(profile: &mut Profile, metric: Metric, outcome: Result<Score>) {
    let (list, reason) = match outcome {
        Ok(score) if SCORE_RANGE.contains(&score.value) => {
            profile.scores.insert(metric, score);
            return;
        }
        Ok(_) => (&mut profile.failed, "it did no work".into()),
        Err(ref error) if let Some(Skip(cause, _)) = error.downcast_ref() => {
            profile.causes.insert(metric, *cause);
            (&mut profile.skipped, error.to_string())
        }
        Err(error) => {
            profile
                .causes
                .extend(error.is::<WrongResult>().then_some((metric, Cause::WrongResult)));
            (&mut profile.failed, format!("{error:#}"))
        }
    };
    list.insert(metric, shortened(&printable(&reason), LONGEST_REASON));
}
