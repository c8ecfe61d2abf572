//! Runs one pinned thread on each CPU, window by window, and adds up their rates.

use std::sync::mpsc::{self, Receiver, Sender};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use nix::sched::{CpuSet, sched_setaffinity};
use nix::unistd::Pid;

use super::sampler::{self, Budget, Estimate, Sample};

/// The stretch of wall time that the threads share.
#[derive(Clone, Copy)]
pub(super) struct Window(Instant, Duration);

impl Window {
    pub(super) fn is_open(self) -> bool {
        self.0.elapsed() < self.1
    }

    /// `work` for each second since the window opened, whether the thread ran or was held back.
    pub(super) fn rate(self, work: f64) -> f64 {
        work / self.0.elapsed().as_secs_f64()
    }
}

/// Each thread calls `prepare` once it is pinned, so its memory is local to its NUMA node.
pub(super) fn measure<W>(
    cpus: &[u32],
    budget: Budget,
    prepare: impl Fn() -> Result<W> + Sync,
) -> Result<Estimate>
where
    W: FnMut(Window) -> Result<f64>,
{
    thread::scope(|scope| {
        let mut members = Vec::new();
        for &cpu in cpus {
            let ((start, windows), (report, rates)) = (mpsc::channel(), mpsc::channel());
            let prepare = &prepare;
            let member = move || {
                serve(cpu, prepare, &windows, &report).map_err(|error| report.send(Err(error)))
            };
            thread::Builder::new()
                .spawn_scoped(scope, move || drop(member()))
                .context("cannot start a thread")?;
            members.push((start, rates));
        }
        let total = || members.iter().map(|(_, rates)| rates.recv()?).sum::<Result<f64>>();
        total()?;
        let samples = sampler::collect(budget, |length| {
            let window = Window(Instant::now(), length);
            members.iter().try_for_each(|(start, _)| start.send(window))?;
            Ok(Some(Sample { value: total()?, took: window.0.elapsed() }))
        });
        Ok(samples?.typical())
    })
}

fn serve<W>(
    cpu: u32,
    prepare: impl Fn() -> Result<W>,
    windows: &Receiver<Window>,
    report: &Sender<Result<f64>>,
) -> Result<()>
where
    W: FnMut(Window) -> Result<f64>,
{
    let mut set = CpuSet::new();
    set.set(cpu as usize)?;
    sched_setaffinity(Pid::from_raw(0), &set)
        .with_context(|| format!("cannot pin a thread to CPU {cpu}"))?;
    let mut work = prepare()?;
    // The first report says only that the thread is ready.
    report.send(Ok(0.0))?;
    windows.iter().try_for_each(|window| Ok(report.send(Ok(work(window)?))?))
}

/// The timing that this share of them are below.
pub(super) fn quantile(seconds: &mut [f64], share: f64) -> f64 {
    *seconds.select_nth_unstable_by((seconds.len() as f64 * share) as usize, f64::total_cmp).1
}
