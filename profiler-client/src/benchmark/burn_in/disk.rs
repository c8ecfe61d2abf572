//! Writes a file on the scratch disk and reads it back, by direct IO, a few times in the course of a burn-in.

use std::fs::File;
use std::io::ErrorKind;
use std::os::unix::fs::FileExt;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender, TryRecvError};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};

use super::Fault;
use super::memory::{BLOCK, pattern, write, wrong_bits};
use crate::benchmark::Machine;
use crate::benchmark::disk::{FREE_SPACE_DIVISOR, free_space};
use crate::benchmark::memory::allocate;
use crate::inventory::storage;

/// The largest test file. With the number of rounds, it bounds the wear at 16 GiB.
const LARGEST_FILE: u64 = 1 << 30;
const MOST_ROUNDS: u32 = 16;

const SHORTEST_ROUND: Duration = Duration::from_mins(2);

/// How long the disk may take for one block.
const LONGEST_SILENCE: Duration = Duration::from_mins(1);

/// The test runs on a thread of its own, which nothing waits for, since a disk may hang.
pub(super) struct DiskTest {
    /// Dropping this tells the thread to write no more.
    may_write: Option<Sender<()>>,
    /// The bytes that each step has checked.
    steps: Receiver<Result<u64>>,
    tested_bytes: u64,
    place: String,
}

impl DiskTest {
    /// Starts the test. Where there is nothing to test, it adds the reason to `notes`.
    pub(super) fn start(
        machine: &Machine,
        period: Duration,
        notes: &mut Vec<String>,
    ) -> Result<Self> {
        let ((may_write, permit), (report, steps)) = (mpsc::channel(), mpsc::channel());
        let scratch = machine.inventory.scratch.clone().unwrap_or_default();
        let place = machine.disk.place();
        let mut skip = |reason: String| notes.push(format!("no disk was tested, since {reason}"));
        match &machine.disk.file {
            Err(reason) => skip(reason.to_string()),
            Ok(_)
                if storage::is_in_memory(&scratch.file_system)
                    || storage::is_on_network(&scratch.file_system) =>
            {
                skip(format!("{place} is not a local disk"));
            }
            Ok(file) => {
                let free = free_space(file).with_context(|| place.clone())?;
                let blocks = (free / FREE_SPACE_DIVISOR).min(LARGEST_FILE) as usize / BLOCK;
                if blocks == 0 {
                    skip(format!("{place} is full"));
                }
                let (file, buffer) = (file.try_clone()?, allocate(BLOCK)?);
                let test = move || {
                    rounds(&file, buffer, blocks, period, &permit, &report)
                        .map_err(|error| report.send(Err(error)).is_ok())
                };
                std::thread::spawn(test);
            }
        }
        Ok(Self { may_write: Some(may_write), steps, tested_bytes: 0, place })
    }

    fn take(&mut self, step: Result<u64>) -> Result<()> {
        let is_no_fault = |error: &anyhow::Error| {
            let kind = error.downcast_ref::<std::io::Error>().map(std::io::Error::kind);
            use ErrorKind::{InvalidInput, QuotaExceeded, StorageFull, Unsupported};
            matches!(kind, Some(StorageFull | QuotaExceeded | InvalidInput | Unsupported))
        };
        match step {
            Ok(bytes) => self.tested_bytes += bytes,
            Err(error) if is_no_fault(&error) => {
                bail!("{} cannot be tested: {error}", self.place)
            }
            Err(error) => bail!(Fault(format!("in {}: {error}", self.place))),
        }
        Ok(())
    }

    /// The bytes that have been checked, or the failure if there has been one.
    pub(super) fn tested_bytes(&mut self) -> Result<u64> {
        while let Ok(step) = self.steps.try_recv() {
            self.take(step)?;
        }
        Ok(self.tested_bytes)
    }

    pub(super) fn wind_up(&mut self) {
        self.may_write = None;
    }

    /// Waits until all that was written has been checked. `meanwhile` is called about once a second.
    pub(super) fn finish(mut self, mut meanwhile: impl FnMut() -> Result<()>) -> Result<u64> {
        let (mut heard_at, mut called_at) = (Instant::now(), Instant::now());
        loop {
            match self.steps.recv_timeout(super::WINDOW) {
                Ok(step) => heard_at = self.take(step).map(|()| Instant::now())?,
                Err(RecvTimeoutError::Disconnected) => return Ok(self.tested_bytes),
                Err(RecvTimeoutError::Timeout) => {
                    ensure!(
                        heard_at.elapsed() < LONGEST_SILENCE,
                        Fault(format!("{} does not answer", self.place))
                    );
                }
            }
            if called_at.elapsed() >= super::WINDOW {
                called_at = meanwhile().map(|()| Instant::now())?;
            }
        }
    }
}

fn rounds(
    file: &File,
    mut buffer: memmap2::MmapMut,
    blocks: usize,
    period: Duration,
    permit: &Receiver<()>,
    report: &Sender<Result<u64>>,
) -> Result<()> {
    let pause = SHORTEST_ROUND.max(period / MOST_ROUNDS);
    for round in 0..u64::from(MOST_ROUNDS) {
        let mut written = 0;
        while written < blocks && permit.try_recv() == Err(TryRecvError::Empty) {
            write(&mut buffer, pattern(written, round));
            file.write_all_at(&buffer, (written * BLOCK) as u64)?;
            written += 1;
        }
        file.sync_data()?;
        for block in 0..written {
            file.read_exact_at(&mut buffer, (block * BLOCK) as u64)?;
            let is_right = wrong_bits(&buffer, pattern(block, round)) == 0;
            ensure!(
                is_right,
                "what was read at {block} MiB of the file is not what had been written"
            );
            report.send(Ok(BLOCK as u64)).ok().context("nobody listens")?;
        }
        if permit.recv_timeout(pause) == Err(RecvTimeoutError::Disconnected) {
            break;
        }
    }
    Ok(())
}
