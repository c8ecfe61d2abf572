//! Memory bandwidth and latency, on buffers too large for the caches.

use std::hint::black_box;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use memmap2::{Advice, MmapMut};
use profiler_core::profile::{Cause, Warning, WarningKind};
use profiler_core::text::bytes;

use super::sampler::{Budget, Measured};
use super::team::{self, Window};
use super::vector::{self, Line, TRIAD_FACTOR, Vectors};
use super::{Machine, Skip, WrongResult};
use crate::cgroup::Cgroup;

const CACHE_MULTIPLE: u64 = 4;

/// Some machines do not tell their caches' sizes.
const SMALLEST_BUFFER: u64 = 256 << 20;

/// Lines of each array in one step of the triad: 256 KiB.
const STRIDE: usize = 4096;

/// How many loads are made between two readings of the clock.
const CHASE: usize = 2000;

/// The last buffer, which stays allocated until the disk has been measured. Two seconds after memory is
/// freed, a virtual machine may hand it back to its host, and that holds up the virtual disk.
#[derive(Default)]
pub(super) struct KeptBuffer(Mutex<Option<MmapMut>>);

impl KeptBuffer {
    pub(super) fn release(&self) {
        *self.lock() = None;
    }

    fn lock(&self) -> MutexGuard<'_, Option<MmapMut>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// What this process may still allocate.
pub(super) fn free_bytes(cgroup: &Cgroup) -> Option<u64> {
    let free = crate::load::NodeMemory::read().map(|memory| memory.available_bytes);
    [free, cgroup.memory_headroom()].into_iter().flatten().min()
}

/// A buffer's size, and a warning if there was no room for as much as was wanted.
fn buffer_size(machine: &Machine, cache_bytes: u64) -> Result<(usize, Vec<Warning>)> {
    let room = free_bytes(&machine.cgroup).unwrap_or(u64::MAX) / 2;
    let size = (CACHE_MULTIPLE * cache_bytes).max(SMALLEST_BUFFER).min(room);
    ensure!(
        size >= 16 << 20,
        Skip(Cause::NoSpace, format!("only {} of memory is free", bytes(2 * room)))
    );
    let message = format!(
        "there is room for a buffer of {}, and the caches hold {}",
        bytes(size),
        bytes(cache_bytes)
    );
    let warning =
        (size < CACHE_MULTIPLE * cache_bytes).then(|| WarningKind::SmallBuffer.because(message));
    Ok((size as usize, warning.into_iter().collect()))
}

/// The data caches that this many threads can reach.
fn cache_bytes(machine: &Machine, threads: usize) -> u64 {
    let data = machine.inventory.cpu.caches.iter().filter(|cache| cache.kind != "instruction");
    data.map(|cache| cache.size_bytes.unwrap_or(0) * u64::from(cache.instances).min(threads as u64))
        .sum()
}

pub(super) fn allocate(size: usize) -> Result<MmapMut> {
    let memory = MmapMut::map_anon(size)
        .with_context(|| Skip(Cause::NoSpace, format!("cannot allocate {}", bytes(size as u64))))?;
    // Without huge pages the loops still run, and measure the page tables too.
    memory.advise(Advice::HugePage).ok();
    Ok(memory)
}

/// MB/s of `a = b + 3c`, counting 24 bytes an element.
pub(super) fn bandwidth(machine: &Machine, budget: Budget) -> Result<Measured> {
    let (cpus, vectors) = (machine.cpus(), Vectors::widest());
    let (size, warnings) = buffer_size(machine, cache_bytes(machine, cpus.len()))?;
    let strides = (size / cpus.len()).div_ceil(3 * STRIDE * size_of::<Line>());
    let length = strides * STRIDE;
    let prepare = || {
        let mut memory = allocate(3 * length * size_of::<Line>())?;
        vector::as_lines(&mut memory).fill(Line([1.0; 8]));
        let mut next = 0;
        Ok(move |window: Window| {
            let (a, sources) = vector::as_lines(&mut memory).split_at_mut(length);
            let (b, c) = sources.split_at(length);
            let first = next;
            while next == first || window.is_open() {
                let at = next % strides * STRIDE;
                vectors.triad(&mut a[at..at + STRIDE], &b[at..], &c[at..]);
                next += 1;
            }
            let rate = window.rate(((next - first) * 3 * STRIDE * size_of::<Line>()) as f64 / 1e6);
            let last_line = (next - 1) % strides * STRIDE + STRIDE - 1;
            ensure!(
                a[last_line] == Line([1.0 + TRIAD_FACTOR; 8]),
                WrongResult("the triad gave a wrong result: suspect the memory".into())
            );
            Ok(rate)
        })
    };
    Ok(Measured { method: Some(vectors.name()), warnings, ..team::measure(cpus, budget, prepare)? })
}

/// Nanoseconds for a load whose address comes from the load before.
pub(super) fn latency(machine: &Machine, budget: Budget) -> Result<Measured> {
    let (size, warnings) = buffer_size(machine, cache_bytes(machine, 1))?;
    // The power of two that is nearest: at most 1.5 times the size, for which there is room.
    let lines = 1usize << (size * 3 / 2 / size_of::<Line>()).ilog2();
    // Modulo a power of two, this linear congruential generator visits every line once, in an order that no prefetcher
    // follows.
    let successor =
        move |line: usize| line.wrapping_mul(0x2c92_77b5).wrapping_add(0x2545_f491) & (lines - 1);
    let kept = &machine.kept_memory;
    let prepare = || {
        let mut kept = kept.lock();
        let memory = kept.insert(allocate(lines * size_of::<Line>())?);
        for (index, line) in vector::as_lines(memory).iter_mut().enumerate() {
            line.0[0] = f64::from_bits(successor(index) as u64);
        }
        let mut at = 0;
        Ok(move |window: Window| {
            let chain = black_box(&*vector::as_lines(kept.as_mut().context("no buffer")?));
            let mut timings = Vec::new();
            while timings.is_empty() || window.is_open() {
                let expected = (0..CHASE).fold(at, |line, _| successor(line));
                let start = Instant::now();
                at = black_box(
                    (0..CHASE).fold(black_box(at), |line, _| chain[line].0[0].to_bits() as usize),
                );
                timings.push(start.elapsed().as_secs_f64());
                ensure!(at == expected, "the pointer chase went astray: suspect the memory");
            }
            // The median leaves out the pauses of a CPU quota, which are not the memory's doing.
            Ok(team::quantile(&mut timings, 0.5) * 1e9 / CHASE as f64)
        })
    };
    Ok(Measured { warnings, ..team::measure(&machine.cpus()[..1], budget, prepare)? })
}
