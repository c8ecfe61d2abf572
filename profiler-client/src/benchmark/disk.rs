//! The four disk scores, by direct IO on a file that has no name and so cannot be left behind.

mod plan;
mod ring;
mod threads;

use std::cell::Cell;
use std::fs::File;
use std::io;
use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use nix::fcntl::{FallocateFlags, FcntlArg, OFlag, fallocate, fcntl};
use profiler_core::inventory::Scratch;
use profiler_core::profile::{Cause, Warning, WarningKind};
use profiler_core::text::{bytes, percent};

use super::Skip;
use super::sampler::{self, Budget, Measured, Sample, Samples};
use crate::inventory::storage;
use crate::root::{Dir, field};
pub(super) use plan::Job;
use plan::Plan;

/// Filling, flushing and freeing the file each take time in proportion to its size.
const LARGEST_FILE: u64 = 256 << 20;
const LARGEST_THOROUGH_FILE: u64 = 512 << 20;
const SMALLEST_FILE: u64 = 32 << 20;

/// The file takes at most this part of the free space.
pub(super) const FREE_SPACE_DIVISOR: u64 = 4;

/// A thorough run may write this many times as much as a default one.
const THOROUGH_WRITES: u64 = 32;

/// A stream of requests, kept at its job's depth.
trait Queue {
    /// Waits for the first completion at or after `deadline`, and says how many there were since
    /// the last call. It returns sooner if the plan runs out.
    fn run_until(&mut self, deadline: Instant) -> Result<u64>;
}

pub(super) struct Disk {
    pub(super) file: Result<File, Skip>,
    /// How much of the file holds data.
    filled: Cell<u64>,
    scratch: Scratch,
    use_io_uring: bool,
    thorough: bool,
}

impl Disk {
    /// Opens the scratch file, and fails at once if `folder` cannot be written.
    pub(super) fn open(
        scratch: Scratch,
        folder: Option<&Path>,
        use_io_uring: bool,
        thorough: bool,
    ) -> Result<Self> {
        let file = match folder {
            None => Err(Skip(
                Cause::NoSpace,
                "no writable folder was found: give one with --scratch".into(),
            )),
            Some(folder) => {
                let name = folder.display();
                let file = tempfile::tempfile_in(folder).map_err(|error| error.kind());
                let file = file.map_err(|kind| {
                    anyhow::anyhow!("cannot write in the scratch folder {name}: {kind}")
                })?;
                let direct = fcntl(&file, FcntlArg::F_SETFL(OFlag::O_DIRECT));
                direct.map(|_| file).map_err(|_| {
                    Skip(
                        Cause::NoHardware,
                        format!("{name} refuses direct IO: point --scratch at a disk"),
                    )
                })
            }
        };
        let use_io_uring = use_io_uring && ring::is_allowed();
        Ok(Self { file, filled: Cell::new(0), scratch, use_io_uring, thorough })
    }

    /// The scratch folder with its file system and device, for messages.
    pub(super) fn place(&self) -> String {
        let Scratch { path, file_system, device, .. } = &self.scratch;
        format!("{path} ({file_system} on {device})")
    }

    pub(super) fn measure(&self, job: Job) -> Result<Measured> {
        let place = self.place();
        self.try_measure(job, &place).map_err(|error| match error.downcast_ref::<io::Error>() {
            // Some file systems accept the flag for direct IO, and then refuse its requests.
            Some(cause)
                if matches!(
                    cause.kind(),
                    io::ErrorKind::InvalidInput | io::ErrorKind::Unsupported
                ) =>
            {
                Skip(Cause::NoHardware, format!("{place} refuses direct IO: {error:#}")).into()
            }
            _ => error.context(format!("IO failed in {place}")),
        })
    }

    fn try_measure(&self, job: Job, place: &str) -> Result<Measured> {
        if self.filled.get() == 0 {
            self.filled.set(self.fill()?);
        }
        let (budget, most_bytes) = match self.thorough {
            true => (
                Budget::thorough(Duration::from_secs(15)),
                job.most_bytes.saturating_mul(THOROUGH_WRITES),
            ),
            false => (Budget::quick(4), job.most_bytes),
        };
        let plan = Plan::new(job, self.filled.get(), most_bytes);
        let before = bytes_from_storage();
        let estimate = self.drive(&plan, budget)?.overall();
        let from_storage = before.zip(bytes_from_storage()).filter(|_| !job.writes);
        let share = from_storage
            .map(|(before, after)| (after - before) as f64 / plan.bytes_issued() as f64);
        let method = Some(if self.use_io_uring { "io_uring" } else { "threads" });
        Ok(Measured {
            method,
            warnings: warnings(&self.scratch.file_system, place, share),
            ..estimate.into()
        })
    }

    /// Writes as much of the file as the time allows, since reading a hole would touch no disk.
    fn fill(&self) -> Result<u64> {
        let file = self.file.as_ref().map_err(Skip::clone)?;
        let free = free_space(file)?;
        let (largest, budget) = match self.thorough {
            true => (LARGEST_THOROUGH_FILE, Budget::thorough(Duration::from_secs(15))),
            false => (LARGEST_FILE, Budget::quick(3)),
        };
        let size = (free / FREE_SPACE_DIVISOR).min(largest) >> 20 << 20;
        ensure!(
            size >= SMALLEST_FILE,
            Skip(Cause::NoSpace, format!("{} has only {} free", self.scratch.path, bytes(free)))
        );
        // Writes that extend a file are done one at a time, so it gets its length first.
        if fallocate(file, FallocateFlags::empty(), 0, size as i64).is_err() {
            file.set_len(size)?;
        }
        let plan = Plan::new(Job::SEQ_WRITE, size, size);
        self.drive(&plan, budget)?;
        file.sync_data()?;
        Ok(plan.bytes_issued())
    }

    fn drive(&self, plan: &Plan, budget: Budget) -> Result<Samples> {
        let file = self.file.as_ref().map_err(Skip::clone)?;
        let sample = |queue: &mut dyn Queue| {
            let mut since = Instant::now();
            sampler::collect(budget, |length| {
                let completed = queue.run_until(since + length)?;
                let took = std::mem::replace(&mut since, Instant::now()).elapsed();
                let value = plan.job.score(completed as f64 / took.as_secs_f64());
                Ok((completed > 0).then_some(Sample { value, took }))
            })
        };
        match self.use_io_uring {
            true => sample(&mut ring::Ring::start(file, plan).context("io_uring")?),
            false => threads::with_queue(file, plan, sample),
        }
    }
}

/// The free bytes on the file system that holds the file.
pub(super) fn free_space(file: &File) -> Result<u64> {
    let space = nix::sys::statvfs::fstatvfs(file)?;
    Ok(space.blocks_available() * space.fragment_size())
}

/// What the kernel has fetched from storage for this process.
fn bytes_from_storage() -> Option<u64> {
    field(&Dir::live().text("proc/self/io")?, "read_bytes")
}

fn warnings(file_system: &str, place: &str, share_from_storage: Option<f64>) -> Vec<Warning> {
    let cached = |message| vec![WarningKind::CachedStorage.because(message)];
    match share_from_storage {
        _ if storage::is_in_memory(file_system) => cached(format!("{place} is in memory")),
        _ if storage::is_on_network(file_system) => {
            vec![WarningKind::NetworkStorage.because(format!("{place} is a network mount"))]
        }
        Some(share) if share < 0.5 => {
            cached(format!("only {} of the reads in {place} reached a device", percent(share)))
        }
        None if file_system == "zfs" => {
            cached(format!("{place} may serve direct IO from its cache"))
        }
        _ => Vec::new(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn storage_that_is_not_a_local_disk_is_named() {
        let kinds = |file_system, share| {
            warnings(file_system, "/x", share).iter().map(|w| w.kind).collect::<Vec<_>>()
        };
        assert_eq!(kinds("ext4", Some(1.0)), []);
        assert_eq!(kinds("ext4", Some(0.1)), [WarningKind::CachedStorage]);
        assert_eq!(kinds("tmpfs", None), [WarningKind::CachedStorage]);
        assert_eq!(kinds("zfs", None), [WarningKind::CachedStorage]);
        assert_eq!(kinds("nfs4", Some(0.0)), [WarningKind::NetworkStorage]);
    }
}
