//! Keeps requests in flight with io_uring.

#![expect(
    unsafe_code,
    reason = "the kernel uses a request's buffer after the call that submits it"
)]

use std::fs::File;
use std::io;
use std::os::fd::AsRawFd;
use std::time::Instant;

use anyhow::{Result, ensure};
use io_uring::{IoUring, Probe, opcode, types};
use memmap2::MmapMut;

use super::Queue;
use super::plan::Plan;

/// Containers often forbid io_uring, and kernels before 5.6 lack its plain reads.
pub(super) fn is_allowed() -> bool {
    let mut probe = Probe::new();
    IoUring::new(1).is_ok_and(|ring| ring.submitter().register_probe(&mut probe).is_ok())
        && probe.is_supported(opcode::Read::CODE)
}

pub(super) struct Ring<'a> {
    ring: IoUring,
    buffers: MmapMut,
    file: &'a File,
    plan: &'a Plan,
    in_flight: usize,
}

impl<'a> Ring<'a> {
    pub(super) fn start(file: &'a File, plan: &'a Plan) -> Result<Self> {
        let (ring, buffers) = (IoUring::new(plan.job.depth as u32)?, plan.job.buffers()?);
        let mut queue = Self { ring, buffers, file, plan, in_flight: 0 };
        (0..plan.job.depth).try_for_each(|slot| queue.issue(slot))?;
        Ok(queue)
    }

    fn issue(&mut self, slot: usize) -> Result<()> {
        let block = self.plan.job.block;
        let buffer = &mut self.buffers[slot * block..][..block];
        let Some(offset) = self.plan.next(buffer) else { return Ok(()) };
        let file = types::Fd(self.file.as_raw_fd());
        let entry = match self.plan.job.writes {
            true => opcode::Write::new(file, buffer.as_ptr(), block as u32).offset(offset).build(),
            false => {
                opcode::Read::new(file, buffer.as_mut_ptr(), block as u32).offset(offset).build()
            }
        };
        // SAFETY: a slot has one request at a time, and `drop` waits for all before the buffers go.
        unsafe { self.ring.submission().push(&entry.user_data(slot as u64)) }?;
        self.in_flight += 1;
        // Submit at once, since holding the request back for a batch would leave the device's queue short.
        self.ring.submit()?;
        Ok(())
    }

    /// The slot and the result of the next request to complete.
    fn complete(&mut self) -> io::Result<(usize, i32)> {
        loop {
            if let Some(entry) = self.ring.completion().next() {
                self.in_flight -= 1;
                return Ok((entry.user_data() as usize, entry.result()));
            }
            match self.ring.submit_and_wait(1) {
                Err(error) if error.kind() != io::ErrorKind::Interrupted => return Err(error),
                _ => {}
            }
        }
    }
}

impl Queue for Ring<'_> {
    fn run_until(&mut self, deadline: Instant) -> Result<u64> {
        let mut completed = 0;
        while self.in_flight > 0 && (completed == 0 || Instant::now() < deadline) {
            let (slot, result) = self.complete()?;
            ensure!(result >= 0, io::Error::from_raw_os_error(-result));
            ensure!(result as usize == self.plan.job.block, "a request moved only {result} bytes");
            self.issue(slot)?;
            completed += 1;
        }
        Ok(completed)
    }
}

impl Drop for Ring<'_> {
    fn drop(&mut self) {
        while self.in_flight > 0 && self.complete().is_ok() {}
    }
}
