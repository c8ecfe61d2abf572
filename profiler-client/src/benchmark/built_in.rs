//! The benchmarks of the CPU, the memory and the disk, each with its version.

use anyhow::Result;
use profiler_core::metric::Metric;
use profiler_core::profile::Score;

use super::disk::Job;
use super::sampler::{Budget, Measured};
use super::{Benchmark, Machine, cpu, memory};

pub(super) struct BuiltIn {
    metric: Metric,
    /// The benchmark's version. Raise it with any change that moves the score.
    version: u32,
    /// How many passes a default profile makes, and a thorough one.
    passes: [usize; 2],
    measure: Measure,
}

/// A benchmark, which takes the number of the pass.
type Measure = fn(&Machine, usize) -> Result<Measured>;

const fn benchmark(metric: Metric, version: u32, passes: [usize; 2], measure: Measure) -> BuiltIn {
    BuiltIn { metric, version, passes, measure }
}

pub(super) static ALL: [BuiltIn; 9] = [
    benchmark(Metric::CpuSingle, 3, [5, 2], one_core),
    benchmark(Metric::CpuFlops, 1, [3, 1], |m, _| cpu::flops(m.cpus(), budget(m, 1))),
    // On a shared host this score varies more if some CPUs have just been idle. So in a whole profile
    // it comes straight after `cpu_flops`, which keeps them all busy.
    benchmark(Metric::CpuMulti, 3, [3, 1], |m, _| {
        cpu::operations(m.cpus(), cpu::QUICKEST_TOGETHER, budget(m, 1))
    }),
    benchmark(Metric::MemBandwidth, 1, [1, 1], |m, _| memory::bandwidth(m, budget(m, 4))),
    benchmark(Metric::MemLatency, 1, [1, 1], |m, _| memory::latency(m, budget(m, 2))),
    benchmark(Metric::SeqRead, 2, [1, 1], |m, _| m.disk.measure(Job::SEQ_READ)),
    benchmark(Metric::SeqWrite, 2, [1, 1], |m, _| m.disk.measure(Job::SEQ_WRITE)),
    benchmark(Metric::RandRead, 2, [1, 1], |m, _| m.disk.measure(Job::RAND_READ)),
    benchmark(Metric::RandWrite, 2, [1, 1], |m, _| m.disk.measure(Job::RAND_WRITE)),
];

impl Benchmark for BuiltIn {
    fn metric(&self) -> Metric {
        self.metric
    }

    fn version(&self) -> u32 {
        self.version
    }

    fn passes(&self, thorough: bool) -> usize {
        self.passes[usize::from(thorough)]
    }

    fn measure(&self, machine: &Machine, pass: usize) -> Result<Score> {
        let Measured { estimate, method, mut warnings, by_cpu } = (self.measure)(machine, pass)?;
        // A quota is not shared out evenly.
        let is_of_all = by_cpu.len() > 1 && by_cpu.len() == machine.allowed.len();
        let topology = Some(&machine.topology)
            .filter(|_| is_of_all && machine.inventory.limits.cpu_quota_cores.is_none());
        let lagging = topology.filter(|_| self.metric == Metric::CpuMulti);
        warnings.extend(lagging.and_then(|topology| topology.slow_core(&by_cpu)));
        Ok(Score {
            spread: Some(estimate.spread),
            warnings,
            devices: topology.map(|topology| topology.by_socket(&by_cpu)).unwrap_or_default(),
            method: method.map(String::from),
            ..Score::new(self.metric, estimate.value)
        })
    }
}

fn budget(machine: &Machine, windows: usize) -> Budget {
    if machine.thorough {
        Budget::thorough(std::time::Duration::from_secs(5))
    } else if machine.inventory.limits.cpu_quota_cores.is_some() {
        // A quota lets its first period run faster, so the warm-up must use that up.
        Budget::quick(windows).with_long_warm_up()
    } else {
        Budget::quick(windows)
    }
}

/// A hypervisor may put a busy neighbour on one CPU's core and halve its speed for seconds, with
/// no steal time to show for it. So the passes take turns on two CPUs.
fn one_core(machine: &Machine, pass: usize) -> Result<Measured> {
    let cpus = machine.cpus();
    cpu::operations(&[cpus[pass % cpus.len().min(2)]], cpu::QUICKEST_ALONE, budget(machine, 1))
}
