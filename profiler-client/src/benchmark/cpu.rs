//! The CPU scores: ordinary integer work, and peak floating point.

mod compress;
mod hash;
mod parse;
mod sort;

use std::hint::black_box;
use std::time::Instant;

use anyhow::{Result, ensure};

use super::random::Random;
use super::sampler::{Budget, Measured};
use super::team::{self, Window};
use super::vector::Vectors;

/// Each kernel takes turns on this many inputs: too many for a branch predictor to learn.
const INPUTS: usize = 16;

/// One operation on one input. It returns whether its result was right.
type Operation = Box<dyn FnMut() -> bool>;

type Prepare = fn(&mut Random) -> Operation;

const KERNELS: [(&str, Prepare); 4] = [
    ("hash", hash::prepare),
    ("sort", sort::prepare),
    ("compress", compress::prepare),
    ("parse", parse::prepare),
];

/// Operations a second: the geometric mean of the kernels' rates.
pub(super) fn operations(cpus: &[u32], budget: Budget) -> Result<Measured> {
    let prepare = || {
        let mut random = Random(1);
        let mut kernels =
            KERNELS.map(|(_, prepare)| (0..INPUTS).map(|_| prepare(&mut random)).collect());
        Ok(move |window| one_window(&mut kernels, window))
    };
    Ok(team::measure(cpus, budget, prepare)?.into())
}

fn one_window(kernels: &mut [Vec<Operation>; KERNELS.len()], window: Window) -> Result<f64> {
    let mut timings = KERNELS.map(|_| Vec::new());
    let mut rounds = 0;
    while rounds == 0 || window.is_open() {
        for (index, inputs) in kernels.iter_mut().enumerate() {
            let start = Instant::now();
            let right = black_box(inputs[rounds % INPUTS]());
            timings[index].push(start.elapsed().as_secs_f64());
            ensure!(
                right,
                "the {} kernel gave a wrong result: suspect this CPU or its memory",
                KERNELS[index].0
            );
        }
        rounds += 1;
    }
    // The score is the core's speed times the share of the time that we had it. A pause lands in
    // one kernel by chance and a neighbour only ever slows one, so speed is read from the quick runs.
    let rounds_a_second = window.rate(rounds as f64);
    let mut at = |quantile| timings.each_mut().map(|seconds| team::quantile(seconds, quantile));
    let share = rounds_a_second * at(0.5).iter().sum::<f64>();
    Ok(share / at(0.1).iter().product::<f64>().powf(1.0 / KERNELS.len() as f64))
}

/// GFLOP/s of fused multiply-adds on registers.
pub(super) fn flops(cpus: &[u32], budget: Budget) -> Result<Measured> {
    let vectors = Vectors::widest();
    let work = move |window: Window| {
        let mut done = vectors.multiply_add()?;
        while window.is_open() {
            done += vectors.multiply_add()?;
        }
        Ok(window.rate(done) / 1e9)
    };
    Ok(Measured {
        method: Some(vectors.name()),
        ..team::measure(cpus, budget, || Ok(work))?.into()
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_kernel_gets_every_input_right_each_time() {
        let mut random = Random(1);
        for (name, prepare) in KERNELS {
            for mut operation in (0..INPUTS).map(|_| prepare(&mut random)) {
                assert!(operation() && operation(), "{name}");
            }
        }
    }
}
