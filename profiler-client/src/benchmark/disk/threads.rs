//! Keeps requests in flight with a thread for each, where io_uring is forbidden.

use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;
use std::sync::OnceLock;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Result, bail};

use super::Queue;
use super::plan::Plan;

const POLL: Duration = Duration::from_micros(200);

#[derive(Default)]
struct Progress {
    completed: AtomicU64,
    stop: AtomicBool,
    failure: OnceLock<io::Error>,
}

struct Threads<'a> {
    plan: &'a Plan,
    progress: &'a Progress,
    counted: u64,
}

pub(super) fn with_queue<T>(
    file: &File,
    plan: &Plan,
    sample: impl FnOnce(&mut dyn Queue) -> Result<T>,
) -> Result<T> {
    let (mut buffers, progress) = (plan.job.buffers()?, &Progress::default());
    thread::scope(|scope| {
        for buffer in buffers.chunks_exact_mut(plan.job.block) {
            scope.spawn(move || {
                work(file, plan, buffer, progress).map_err(|error| progress.failure.set(error))
            });
        }
        let outcome = sample(&mut Threads { plan, progress, counted: 0 });
        progress.stop.store(true, Relaxed);
        outcome
    })
}

fn work(file: &File, plan: &Plan, buffer: &mut [u8], progress: &Progress) -> io::Result<()> {
    while !progress.stop.load(Relaxed)
        && let Some(offset) = plan.next(buffer)
    {
        if plan.job.writes {
            file.write_all_at(buffer, offset)?
        } else {
            file.read_exact_at(buffer, offset)?
        }
        progress.completed.fetch_add(1, Relaxed);
    }
    Ok(())
}

impl Queue for Threads<'_> {
    fn run_until(&mut self, deadline: Instant) -> Result<u64> {
        let mut at_deadline = None;
        loop {
            if let Some(error) = self.progress.failure.get() {
                bail!(io::Error::new(error.kind(), error.to_string()));
            }
            let completed = self.progress.completed.load(Relaxed);
            let drained = self.plan.is_spent()
                && completed * self.plan.job.block as u64 == self.plan.bytes_issued();
            let late = Instant::now() >= deadline;
            if drained || (late && completed > *at_deadline.get_or_insert(completed)) {
                return Ok(completed - std::mem::replace(&mut self.counted, completed));
            }
            thread::sleep(if late { POLL } else { POLL * 10 });
        }
    }
}
