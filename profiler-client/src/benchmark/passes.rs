//! Spreads a benchmark's passes over the profile, and makes one score of them.
//!
//! A neighbour on a shared host slows a core for seconds at a time, and never speeds it up. So the
//! best of several passes that lie seconds apart repeats better than one long pass does.

use std::collections::BTreeMap;

use anyhow::{Context, Result};
use profiler_core::metric::Metric;
use profiler_core::profile::{Score, WarningKind};

use super::{Benchmark, sampler};

/// Each benchmark with the number of a pass, in the order in which to make them. The GPUs' and the site's come last.
pub(super) fn schedule<'a>(
    benchmarks: &[&'a dyn Benchmark],
    thorough: bool,
) -> Vec<(&'a dyn Benchmark, usize)> {
    let is_single = |benchmark: &&&dyn Benchmark| {
        benchmark.metric().is_basic() && benchmark.passes(thorough) == 1
    };
    let singles = benchmarks.iter().filter(is_single).count();
    let (mut steps, mut singles_placed) = (Vec::new(), 0);
    for &benchmark in benchmarks {
        let passes = benchmark.passes(thorough);
        if !benchmark.metric().is_basic() {
            steps.push((f64::INFINITY, benchmark, 0));
        } else if passes == 1 {
            steps.push(((singles_placed as f64 + 0.5) / singles as f64, benchmark, 0));
            singles_placed += 1;
        } else {
            steps.extend(
                (0..passes).map(|pass| (pass as f64 / (passes - 1) as f64, benchmark, pass)),
            );
        }
    }
    steps.sort_by(|a, b| a.0.total_cmp(&b.0));
    steps.into_iter().map(|(_, benchmark, pass)| (benchmark, pass)).collect()
}

/// The highest score, with the passes' spread. It is unreliable only if most of them are, and any
/// pass that fails is a failure.
pub(super) fn best(passes: Vec<Result<Score>>) -> Result<Score> {
    let mut passes = passes.into_iter().collect::<Result<Vec<Score>>>()?;
    let are_most_unreliable =
        2 * passes.iter().filter(|pass| pass.is_spoilt()).count() > passes.len();
    passes.retain(|pass| pass.is_spoilt() == are_most_unreliable);
    let values: Vec<f64> = passes.iter().map(|pass| pass.value).collect();
    let best =
        passes.into_iter().max_by(|a, b| a.value.total_cmp(&b.value)).context("it made no pass")?;
    Ok(if values.len() > 1 {
        Score { spread: Some(sampler::spread(&values)), ..best }
    } else {
        best
    })
}

/// The built-in benchmarks that met other work, if they are so few that the work was brief. One busy
/// score keeps a new node from its own labels, so a second try is cheap beside a second profile.
pub(super) fn worth_repeating<'a>(
    benchmarks: &[&'a dyn Benchmark],
    outcomes: &BTreeMap<Metric, Result<Score>>,
) -> Vec<&'a dyn Benchmark> {
    let met_work = |benchmark: &&dyn Benchmark| {
        let score = outcomes.get(&benchmark.metric()).and_then(|outcome| outcome.as_ref().ok());
        benchmark.metric().is_basic()
            && score.is_some_and(|score| score.has_warning(WarningKind::BusyNode))
    };
    let disturbed: Vec<_> = benchmarks.iter().copied().filter(met_work).collect();
    if 4 * disturbed.len() <= benchmarks.len().min(super::built_in::ALL.len()) {
        disturbed
    } else {
        Vec::new()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::benchmark::{SiteBenchmarks, all};

    #[test]
    fn the_cpu_is_measured_at_the_start_in_between_and_at_the_end() {
        let site = SiteBenchmarks::default();
        let order: Vec<Metric> =
            schedule(&all(&site), false).iter().map(|step| step.0.metric()).collect();
        let between_passes = order.split(|&metric| metric == Metric::CpuSingle).skip(1);
        assert_eq!(order[0], Metric::CpuSingle);
        assert!(
            between_passes.clone().count() > 2
                && between_passes.into_iter().all(|others| !others.is_empty())
        );
    }

    #[test]
    fn every_cpu_has_just_been_busy_when_cpu_multi_is_measured() {
        let site = SiteBenchmarks::default();
        let steps = schedule(&all(&site), false);
        let before = steps.windows(2).filter(|pair| pair[1].0.metric() == Metric::CpuMulti);
        assert_eq!(Vec::from_iter(before.map(|pair| pair[0].0.metric())), [Metric::CpuFlops; 3]);
    }

    #[test]
    fn one_disturbed_pass_is_left_out_and_a_majority_is_reported() {
        let pass = |value, is_busy: bool| {
            let warnings = Vec::from_iter(is_busy.then(|| WarningKind::BusyNode.because("")));
            Ok(Score { warnings, ..Score::new(Metric::CpuMulti, value) })
        };
        let quiet = best(vec![pass(90.0, false), pass(50.0, true), pass(100.0, false)]).unwrap();
        assert!(quiet.value == 100.0 && !quiet.is_spoilt());
        assert!(
            best(vec![pass(90.0, true), pass(50.0, true), pass(100.0, false)]).unwrap().is_spoilt()
        );
    }

    #[test]
    fn a_benchmark_that_met_work_is_repeated_unless_many_did() {
        let site = SiteBenchmarks::default();
        let repeated = |busy: &[Metric]| {
            let warnings = vec![WarningKind::BusyNode.because("")];
            let outcome = |&metric: &Metric| {
                (metric, Ok(Score { warnings: warnings.clone(), ..Score::new(metric, 1.0) }))
            };
            worth_repeating(&all(&site), &busy.iter().map(outcome).collect()).len()
        };
        assert_eq!(repeated(&[Metric::MemBandwidth]), 1);
        assert_eq!(repeated(&[Metric::MemBandwidth, Metric::CpuMulti, Metric::CpuFlops]), 0);
    }
}
