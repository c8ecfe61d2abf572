//! What each request of a disk benchmark reads or writes, and when there are no more.

use std::io;
use std::sync::atomic::{AtomicU64, Ordering};

use memmap2::{Advice, MmapMut};

use crate::benchmark::random::Random;

const PAGE: usize = 4096;

#[derive(Clone, Copy)]
pub(in crate::benchmark) struct Job {
    pub(super) writes: bool,
    pub(super) block: usize,
    pub(super) depth: usize,
    /// The most bytes that a default run moves.
    pub(super) most_bytes: u64,
    random: bool,
}

impl Job {
    pub(in crate::benchmark) const SEQ_READ: Self =
        Self { writes: false, random: false, block: 1 << 20, depth: 16, most_bytes: u64::MAX };
    pub(in crate::benchmark) const SEQ_WRITE: Self =
        Self { writes: true, most_bytes: 2 << 30, ..Self::SEQ_READ };
    pub(in crate::benchmark) const RAND_READ: Self =
        Self { random: true, block: PAGE, depth: 32, ..Self::SEQ_READ };
    pub(in crate::benchmark) const RAND_WRITE: Self =
        Self { writes: true, most_bytes: 512 << 20, ..Self::RAND_READ };

    /// Requests a second, in the metric's unit.
    pub(super) fn score(self, rate: f64) -> f64 {
        if self.random { rate } else { rate * self.block as f64 / 1e6 }
    }

    /// Aligned blocks, one for each request in flight, of data that does not compress.
    pub(super) fn buffers(self) -> io::Result<MmapMut> {
        let mut memory = MmapMut::map_anon(self.block * self.depth)?;
        // Contiguous pages make fewer segments for the device. Without them it still works.
        memory.advise(Advice::HugePage).ok();
        Random(u64::from(std::process::id())).fill(&mut memory);
        Ok(memory)
    }
}

pub(super) struct Plan {
    pub(super) job: Job,
    blocks: u64,
    most_requests: u64,
    issued: AtomicU64,
}

impl Plan {
    pub(super) fn new(job: Job, file_bytes: u64, most_bytes: u64) -> Self {
        let block = job.block as u64;
        Self {
            job,
            blocks: file_bytes / block,
            most_requests: most_bytes / block,
            issued: AtomicU64::new(0),
        }
    }

    /// Readies `buffer` for the next request, and returns its offset in the file.
    pub(super) fn next(&self, buffer: &mut [u8]) -> Option<u64> {
        let number = self.issued.fetch_add(1, Ordering::Relaxed);
        if number >= self.most_requests {
            return None;
        }
        if self.job.writes {
            // No two pages are alike, so storage that removes duplicates must write them all.
            buffer
                .chunks_exact_mut(PAGE)
                .for_each(|page| page[..8].copy_from_slice(&number.to_le_bytes()));
        }
        let block = if self.job.random { Random(number).next() } else { number };
        Some(block % self.blocks * self.job.block as u64)
    }

    pub(super) fn is_spent(&self) -> bool {
        self.issued.load(Ordering::Relaxed) >= self.most_requests
    }

    pub(super) fn bytes_issued(&self) -> u64 {
        self.issued.load(Ordering::Relaxed).min(self.most_requests) * self.job.block as u64
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn writes_stay_inside_the_file_and_stop_at_their_bound() {
        let plan = Plan::new(Job::RAND_WRITE, 10 * 4096, 100 * 4096);
        let offsets: Vec<u64> = std::iter::from_fn(|| plan.next(&mut [0; PAGE])).collect();
        assert_eq!((offsets.len(), plan.bytes_issued()), (100, 100 * 4096));
        assert!(offsets.iter().all(|offset| offset % 4096 == 0 && *offset < 10 * 4096));
    }
}
