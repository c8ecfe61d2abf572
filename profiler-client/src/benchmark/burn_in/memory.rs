//! Keeps most of the free memory filled with patterns. Every word is checked before it is written again.

use std::hint::black_box;

use anyhow::{Context, Result, bail};
use memmap2::MmapMut;
use profiler_core::text::count;

use crate::benchmark::memory::{allocate, free_bytes};
use crate::benchmark::team::Window;
use crate::benchmark::{Machine, WrongResult};
use crate::root::{Dir, field};

/// The share of the free memory to test. The rest is for the kernel, the agent, and whoever logs in.
const SHARE_OF_FREE: f64 = 0.8;

/// How many bytes are tested between two readings of the clock.
pub(super) const BLOCK: usize = 1 << 20;

struct NumaNode {
    id: u32,
    free_bytes: u64,
    /// The threads that test this NUMA node.
    places: Vec<usize>,
}

/// For each thread, the NUMA node and the number of blocks of each of its regions.
pub(super) struct Plan(Vec<Vec<(Option<u32>, usize)>>);

/// The NUMA nodes that this process may use. A node with none of our CPUs, such as a CXL card, is tested by all the threads.
fn numa_nodes(root: &Dir, cpus: &[u32]) -> Vec<NumaNode> {
    let status = root.text("proc/self/status").unwrap_or_default();
    let list = status.lines().find_map(|line| line.strip_prefix("Mems_allowed_list:"));
    let allowed = list.and_then(|list| crate::root::parse_list(list.trim()));
    let all = root.at("sys/devices/system/node");
    let read = |id: u32| {
        let folder = all.at(&format!("node{id}"));
        let sizes = folder.text("meminfo")?.replace(&format!("Node {id} "), "");
        let keys = ["MemFree", "Active(file)", "Inactive(file)"];
        let free_bytes = 1024 * keys.iter().filter_map(|key| field(&sizes, key)).sum::<u64>();
        let own = folder.cpu_list("cpulist").unwrap_or_default();
        let is_local = cpus.iter().any(|cpu| own.contains(cpu));
        let places = (0..cpus.len()).filter(|&place| !is_local || own.contains(&cpus[place]));
        Some(NumaNode { id, free_bytes, places: places.collect() })
    };
    let ids = all.numbered("node").into_iter();
    ids.filter(|id| allowed.as_ref().is_none_or(|allowed| allowed.contains(id)))
        .filter_map(read)
        .collect()
}

impl Plan {
    pub(super) fn of(machine: &Machine) -> Result<Self> {
        let free = free_bytes(&machine.cgroup).context("it cannot tell how much memory is free")?;
        Ok(Self::share_out(
            free,
            &numa_nodes(&machine.root, &machine.allowed),
            machine.allowed.len(),
        ))
    }

    fn share_out(free_bytes: u64, nodes: &[NumaNode], threads: usize) -> Self {
        let blocks =
            |bytes: f64, threads: usize| (SHARE_OF_FREE * bytes) as usize / threads / BLOCK;
        let in_nodes = nodes.iter().map(|node| node.free_bytes).sum::<u64>() as f64;
        if in_nodes == 0.0 {
            return Self(vec![vec![(None, blocks(free_bytes as f64, threads))]; threads]);
        }
        let (mut plan, scale) =
            (vec![Vec::new(); threads], (free_bytes as f64 / in_nodes).min(1.0));
        for node in nodes {
            let each = blocks(scale * node.free_bytes as f64, node.places.len());
            node.places.iter().for_each(|&place| plan[place].push((Some(node.id), each)));
        }
        Self(plan)
    }

    pub(super) fn bytes(&self) -> u64 {
        self.0.iter().flatten().map(|(_, blocks)| (blocks * BLOCK) as u64).sum()
    }

    pub(super) fn regions_of(&self, place: usize) -> Result<Regions> {
        let mut regions = Regions::default();
        for &(node, blocks) in self.0[place].iter().filter(|(_, blocks)| *blocks > 0) {
            let memory = allocate(blocks * BLOCK)?;
            node.into_iter().for_each(|node| prefer_node(&memory, node));
            regions.blocks.extend((0..blocks).map(|block| (regions.maps.len(), block)));
            regions.maps.push((memory, node));
        }
        Ok(regions)
    }
}

/// Sets a preferred NUMA node. A strict binding would call the OOM killer when that node runs out. Where the call is
/// forbidden, as in many containers, memory comes from the thread's own node first.
#[expect(unsafe_code, reason = "no crate in use has mbind")]
fn prefer_node(memory: &MmapMut, node: u32) {
    const MPOL_PREFERRED: usize = 1;
    let mut mask = vec![0u64; node as usize / 64 + 1];
    mask[node as usize / 64] = 1 << (node % 64);
    let (start, bits) = (memory.as_ptr(), 64 * mask.len() + 1);
    // SAFETY: it only sets the policy of a mapping of ours, and reads one bit fewer than `bits` of `mask`.
    unsafe {
        nix::libc::syscall(
            nix::libc::SYS_mbind,
            start,
            memory.len(),
            MPOL_PREFERRED,
            mask.as_ptr(),
            bits,
            0usize,
        )
    };
}

/// What a block holds in a pass. No two words are alike, and each odd pass inverts every bit of the one before.
pub(super) fn pattern(block: usize, pass: u64) -> impl Iterator<Item = u64> {
    const STEP: u64 = 0x9e37_79b9_7f4a_7c15;
    let first = ((block * BLOCK / 8) as u64).wrapping_add((pass / 2) << 44).wrapping_mul(STEP);
    let inversion = (pass % 2).wrapping_neg();
    (0..BLOCK as u64 / 8).map(move |word| first.wrapping_add(word.wrapping_mul(STEP)) ^ inversion)
}

pub(super) fn write(bytes: &mut [u8], words: impl Iterator<Item = u64>) {
    bytes
        .as_chunks_mut()
        .0
        .iter_mut()
        .zip(words)
        .for_each(|(place, word)| *place = word.to_ne_bytes());
}

/// The bits that differ in any word.
pub(super) fn wrong_bits(bytes: &[u8], words: impl Iterator<Item = u64>) -> u64 {
    let found = black_box(bytes).as_chunks().0.iter().map(|word| u64::from_ne_bytes(*word));
    found.zip(words).fold(0, |bits, (found, word)| bits | (found ^ word))
}

/// One thread's memory.
#[derive(Default)]
pub(super) struct Regions {
    maps: Vec<(MmapMut, Option<u32>)>,
    /// Each block's memory map, and its offset in the map.
    blocks: Vec<(usize, usize)>,
    /// How many blocks have been written, in all passes.
    written: usize,
    checked_at_the_end: usize,
}

impl Regions {
    fn bytes(&mut self, block: usize) -> &mut [u8] {
        let (map, place) = self.blocks[block];
        &mut self.maps[map].0[place * BLOCK..][..BLOCK]
    }

    /// The block of the nth write, and its pass.
    fn of_write(&self, number: usize) -> (usize, u64) {
        (number % self.blocks.len(), (number / self.blocks.len()) as u64)
    }

    fn verdict(&self, block: usize, wrong_bits: u64) -> Result<()> {
        if wrong_bits != 0 {
            let node = self.maps[self.blocks[block].0].1;
            bail!(WrongResult(format!(
                "memory{} did not hold what was written: it differs in {}",
                node.map(|id| format!(" of NUMA node {id}")).unwrap_or_default(),
                count(wrong_bits.count_ones() as usize, "bit"),
            )));
        }
        Ok(())
    }

    /// Fills more of the memory, and returns whether all of it is filled.
    pub(super) fn fill(&mut self, window: Window) -> bool {
        while self.written < self.blocks.len() && window.is_open() {
            let block = self.written;
            write(self.bytes(block), pattern(block, 0));
            self.written += 1;
        }
        self.written == self.blocks.len()
    }

    /// Each word is read just before it is written, so that no fault slips in between.
    pub(super) fn check_and_rewrite(&mut self, window: Window) -> Result<()> {
        while window.is_open() && !self.blocks.is_empty() {
            let ((block, pass), mut wrong) = (self.of_write(self.written), 0);
            let words = black_box(self.bytes(block)).as_chunks_mut().0.iter_mut();
            for (place, (old, new)) in words.zip(pattern(block, pass - 1).zip(pattern(block, pass)))
            {
                wrong |= u64::from_ne_bytes(std::mem::replace(place, new.to_ne_bytes())) ^ old;
            }
            self.verdict(block, wrong)?;
            self.written += 1;
        }
        Ok(())
    }

    /// Checks more of the memory, and returns whether every block has been checked since its last write.
    pub(super) fn check_once(&mut self, window: Window) -> Result<bool> {
        while self.checked_at_the_end < self.blocks.len() && window.is_open() {
            let (block, pass) = self.of_write(self.written - 1 - self.checked_at_the_end);
            let wrong = wrong_bits(self.bytes(block), pattern(block, pass));
            self.verdict(block, wrong)?;
            self.checked_at_the_end += 1;
        }
        Ok(self.checked_at_the_end == self.blocks.len())
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    #[test]
    fn each_numa_node_gives_its_share_within_the_limit_and_one_with_no_cpus_is_shared() {
        let file = |node, name| format!("sys/devices/system/node/node{node}/{name}");
        let files = [
            (file(0, "meminfo"), "Node 0 MemFree: 512000 kB\nNode 0 Inactive(file): 512000 kB"),
            (file(0, "cpulist"), "4"),
            (file(2, "meminfo"), "Node 2 MemFree: 2048000 kB"),
            (file(3, "meminfo"), "Node 3 MemFree: 2048000 kB"),
            ("proc/self/status".into(), "Mems_allowed_list:\t0-2"),
        ];
        let (_kept, root) =
            crate::root::fixture(&files.each_ref().map(|(file, text)| (&**file, *text)));
        let plan = Plan::share_out(1500 << 20, &numa_nodes(&root, &[7, 4]), 2);
        assert_eq!(plan.0, [vec![(Some(2), 400)], vec![(Some(0), 400), (Some(2), 400)]]);
    }

    #[test]
    fn a_flipped_bit_is_found_during_the_load_and_after_it() {
        let [brief, long] = [10, 60_000].map(Duration::from_millis);
        let used = || {
            let mut regions = Plan(vec![vec![(Some(0), 2), (None, 1)]]).regions_of(0).unwrap();
            assert!(regions.fill(Window::from_now(long)));
            regions.check_and_rewrite(Window::from_now(brief)).unwrap();
            regions
        };
        assert!(used().check_once(Window::from_now(long)).unwrap());
        for check in
            [Regions::check_and_rewrite, |it: &mut Regions, window| it.check_once(window).map(drop)]
        {
            let mut regions = used();
            regions.bytes(1)[12_345] ^= 4;
            let error = check(&mut regions, Window::from_now(long)).unwrap_err().to_string();
            assert_eq!(
                error,
                "memory of NUMA node 0 did not hold what was written: it differs in 1 bit"
            );
        }
    }
}
