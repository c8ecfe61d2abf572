//! The built-in benchmarks, each with its version.

use std::cmp;

use anyhow::Result;
use profiler_core::metric::Metric;
use profiler_core::profile::Score;

use super::disk::Job;
use super::sampler::{Budget, Measured};
use super::{Benchmark, Machine, cpu, memory};

pub(super) struct BuiltIn {
    metric: Metric,
    /// Raise it with any change that moves the score.
    version: u32,
    measure: fn(&Machine) -> Result<Measured>,
}

const fn benchmark(
    metric: Metric,
    version: u32,
    measure: fn(&Machine) -> Result<Measured>,
) -> BuiltIn {
    BuiltIn { metric, version, measure }
}

pub(super) static ALL: [BuiltIn; Metric::COUNT] = [
    benchmark(Metric::CpuSingle, 1, quickest_core),
    benchmark(Metric::CpuMulti, 1, |m| cpu::operations(m.cpus(), budget(m, 5))),
    benchmark(Metric::CpuFlops, 1, |m| cpu::flops(m.cpus(), budget(m, 3))),
    benchmark(Metric::MemBandwidth, 1, |m| memory::bandwidth(m, budget(m, 4))),
    benchmark(Metric::MemLatency, 1, |m| memory::latency(m, budget(m, 2))),
    benchmark(Metric::SeqRead, 1, |m| m.disk.measure(Job::SEQ_READ)),
    benchmark(Metric::SeqWrite, 1, |m| m.disk.measure(Job::SEQ_WRITE)),
    benchmark(Metric::RandRead, 1, |m| m.disk.measure(Job::RAND_READ)),
    benchmark(Metric::RandWrite, 1, |m| m.disk.measure(Job::RAND_WRITE)),
];

impl Benchmark for BuiltIn {
    fn metric(&self) -> Metric {
        self.metric
    }

    fn version(&self) -> u32 {
        self.version
    }

    fn measure(&self, machine: &Machine) -> Result<Score> {
        let Measured { estimate, method, warnings } = (self.measure)(machine)?;
        Ok(Score {
            spread: Some(estimate.spread),
            warnings,
            method: method.map(String::from),
            ..Score::new(self.metric, estimate.value)
        })
    }
}

fn budget(machine: &Machine, windows: usize) -> Budget {
    if machine.thorough {
        Budget::thorough(std::time::Duration::from_secs(5))
    } else {
        Budget::quick(windows)
    }
}

/// A hypervisor may put a busy neighbour on one CPU's core and halve its speed for seconds, with
/// no steal time to show for it. So two CPUs share the time, and the quicker counts.
fn quickest_core(machine: &Machine) -> Result<Measured> {
    let on = |cpu, windows| cpu::operations(&[cpu], budget(machine, windows));
    let [first, second, ..] = *machine.cpus() else { return on(machine.cpus()[0], 9) };
    Ok(cmp::max_by(on(first, 3)?, on(second, 3)?, |a, b| {
        a.estimate.value.total_cmp(&b.estimate.value)
    }))
}
