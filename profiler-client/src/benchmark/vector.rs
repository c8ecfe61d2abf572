//! The two vector loops, for each instruction set. One binary serves a mixed fleet.

#![expect(unsafe_code, reason = "vector instructions are chosen at run time")]

#[cfg(target_arch = "aarch64")]
use std::arch::aarch64::*;
#[cfg(target_arch = "x86_64")]
use std::arch::x86_64::*;
use std::hint::black_box;

use anyhow::{Result, ensure};

/// Steps of each chain in one call: about a tenth of a millisecond.
const STEPS: usize = 20_000;

/// Each step adds this share of a chain to itself.
const GROWTH: f64 = 1.0 / 65_536.0;

pub(super) const TRIAD_FACTOR: f64 = 3.0;

/// A cache line of numbers, aligned for the widest vector.
#[derive(Clone, Copy, PartialEq)]
#[repr(C, align(64))]
pub(super) struct Line(pub(super) [f64; 8]);

/// An instruction set that this CPU has. Only [`Vectors::available`] makes one.
#[derive(Clone, Copy)]
pub(super) struct Vectors {
    name: &'static str,
    multiply_add: unsafe fn() -> Option<usize>,
    triad: unsafe fn(&mut [Line], &[Line], &[Line]),
}

/// Writes both loops from an instruction set's lanes, independent chains and primitives.
macro_rules! instruction_set {
    ($constant:ident, $name:literal, $(#[$feature:meta])? lanes: $lanes:literal, chains: $chains:literal,
     splat: $splat:expr, load: $load:expr, store: $store:expr, fma: $fma:expr, fence: $fence:expr $(,)?) => {
        const $constant: Vectors = {
            $(#[$feature])?
            unsafe fn multiply_add() -> Option<usize> {
                let (start, factor) = ($splat(1.0), $splat(black_box(GROWTH)));
                let mut chains: [_; $chains] = black_box([start; $chains]);
                for _ in 0..STEPS {
                    for chain in &mut chains {
                        // With the chain as a factor, the product cannot be taken outside the loop.
                        *chain = $fma(*chain, factor, *chain);
                    }
                }
                // SAFETY: a vector is its lanes side by side.
                let results: [[f64; $lanes]; $chains] = unsafe { std::mem::transmute(chains) };
                let expected = (1.0 + GROWTH).powi(STEPS as i32);
                let right = results.as_flattened().iter().all(|sum| (sum - expected).abs() < 1e-9);
                right.then_some(2 * $lanes * $chains * STEPS)
            }

            $(#[$feature])?
            unsafe fn triad(a: &mut [Line], b: &[Line], c: &[Line]) {
                let factor = $splat(TRIAD_FACTOR);
                for ((a, b), c) in a.iter_mut().zip(b).zip(c) {
                    for part in 0..8 / $lanes {
                        let at = part * $lanes;
                        // SAFETY: each vector lies inside a line, and is aligned because the line is.
                        unsafe {
                            let sum = $fma(factor, $load(c.0.as_ptr().add(at)), $load(b.0.as_ptr().add(at)));
                            $store(a.0.as_mut_ptr().add(at), sum);
                        }
                    }
                }
                $fence;
            }

            Vectors { name: $name, multiply_add, triad }
        };
    };
}

// Streaming stores spare the read that an ordinary store makes first. Arm cores do that themselves.
#[cfg(target_arch = "x86_64")]
instruction_set!(AVX512, "avx512", #[target_feature(enable = "avx512f")] lanes: 8, chains: 16,
    splat: _mm512_set1_pd, load: _mm512_load_pd, store: _mm512_stream_pd, fma: _mm512_fmadd_pd, fence: _mm_sfence());
#[cfg(target_arch = "x86_64")]
instruction_set!(AVX2, "avx2", #[target_feature(enable = "avx2,fma")] lanes: 4, chains: 12,
    splat: _mm256_set1_pd, load: _mm256_load_pd, store: _mm256_stream_pd, fma: _mm256_fmadd_pd, fence: _mm_sfence());
#[cfg(target_arch = "aarch64")]
instruction_set!(NEON, "neon", #[target_feature(enable = "neon")] lanes: 2, chains: 24,
    splat: vdupq_n_f64, load: vld1q_f64, store: vst1q_f64, fma: |a, b, sum| vfmaq_f64(sum, a, b), fence: {});

instruction_set!(PORTABLE, "portable", lanes: 1, chains: 24,
    splat: f64::from, load: std::ptr::read, store: std::ptr::write,
    fma: |a: f64, b: f64, sum: f64| a * b + sum, fence: {});

impl Vectors {
    /// The instruction sets that this CPU has, widest first.
    fn available() -> impl Iterator<Item = Self> {
        let special: &[Option<Self>] = &[
            #[cfg(target_arch = "x86_64")]
            is_x86_feature_detected!("avx512f").then_some(AVX512),
            #[cfg(target_arch = "x86_64")]
            (is_x86_feature_detected!("avx2") && is_x86_feature_detected!("fma")).then_some(AVX2),
            #[cfg(target_arch = "aarch64")]
            std::arch::is_aarch64_feature_detected!("neon").then_some(NEON),
        ];
        special.iter().flatten().copied().chain([PORTABLE]).collect::<Vec<_>>().into_iter()
    }

    pub(super) fn widest() -> Self {
        Self::available().next().unwrap_or(PORTABLE)
    }

    pub(super) fn name(self) -> &'static str {
        self.name
    }

    /// Does a burst of multiply-adds, and returns how many floating-point operations they were.
    pub(super) fn multiply_add(self) -> Result<f64> {
        // SAFETY: the CPU has this instruction set.
        let done = unsafe { (self.multiply_add)() };
        ensure!(
            done.is_some(),
            super::WrongResult(format!(
                "the {} unit gave a wrong result: suspect this CPU",
                self.name
            ))
        );
        Ok(done.unwrap_or_default() as f64)
    }

    /// `a = b + TRIAD_FACTOR * c`
    pub(super) fn triad(self, a: &mut [Line], b: &[Line], c: &[Line]) {
        // SAFETY: the CPU has this instruction set.
        unsafe { (self.triad)(a, b, c) }
    }
}

/// Page-aligned bytes as lines.
pub(super) fn as_lines(bytes: &mut [u8]) -> &mut [Line] {
    // SAFETY: any bits are a valid f64.
    unsafe { bytes.align_to_mut().1 }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_instruction_set_of_this_cpu_computes_the_same() {
        let (b, c) = ([Line([1.0; 8]); 3], [Line(std::array::from_fn(|lane| lane as f64)); 3]);
        for vectors in Vectors::available() {
            assert!(vectors.multiply_add().unwrap() > 0.0);
            let mut a = [Line([0.0; 8]); 3];
            vectors.triad(&mut a, &b, &c);
            assert_eq!(a[2].0, [1.0, 4.0, 7.0, 10.0, 13.0, 16.0, 19.0, 22.0], "{}", vectors.name);
        }
    }
}
