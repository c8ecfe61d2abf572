//! Runs one pinned thread on each CPU, window by window.

use std::sync::mpsc::{self, Receiver, Sender};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use nix::sched::{CpuSet, sched_setaffinity};
use nix::unistd::Pid;

use super::WrongResult;
use super::sampler::{self, Budget, Measured, Sample};

/// The stretch of wall time that the threads share.
#[derive(Clone, Copy)]
pub(super) struct Window(Instant, Duration);

impl Window {
    pub(super) fn from_now(length: Duration) -> Self {
        Self(Instant::now(), length)
    }

    /// A window that opens with this window, and lasts for `share` of it.
    pub(super) fn first(self, share: f64) -> Self {
        Self(self.0, self.1.mul_f64(share))
    }

    pub(super) fn is_open(self) -> bool {
        self.0.elapsed() < self.1
    }

    /// `work` for each second since the window opened, whether the thread ran or was held back.
    pub(super) fn rate(self, work: f64) -> f64 {
        work / self.0.elapsed().as_secs_f64()
    }
}

/// Has every thread work through one window, and gives their results in the order of their CPUs.
pub(super) type Round<'a, R> = &'a dyn Fn(Window) -> Result<Vec<R>>;

/// Each thread calls `prepare` with its place among `cpus` once it is pinned, so its memory is local to its NUMA node.
pub(super) fn assemble<W, R: Send, T>(
    cpus: &[u32],
    prepare: impl Fn(usize) -> Result<W> + Sync,
    lead: impl FnOnce(Round<R>) -> Result<T>,
) -> Result<T>
where
    W: FnMut(Window) -> Result<R>,
{
    thread::scope(|scope| {
        let mut members = Vec::new();
        for (place, &cpu) in cpus.iter().enumerate() {
            let ((start, windows), (report, results)) = (mpsc::channel(), mpsc::channel());
            let prepare = &prepare;
            let member = move || {
                let outcome = serve(cpu, || prepare(place), &windows, &report);
                outcome.map_err(|error| report.send(Err(naming(cpu, error)))).ok();
            };
            thread::Builder::new().spawn_scoped(scope, member).context("cannot start a thread")?;
            members.push((start, results));
        }
        let gather = || {
            let each = members.iter().map(|(_, results)| results.recv()?);
            each.filter_map(Result::transpose).collect::<Result<Vec<R>>>()
        };
        gather()?;
        lead(&|window| {
            members.iter().try_for_each(|(start, _)| start.send(window))?;
            gather()
        })
    })
}

fn naming(cpu: u32, error: anyhow::Error) -> anyhow::Error {
    if error.is::<WrongResult>() { error.context(format!("on CPU {cpu}")) } else { error }
}

/// Adds up the threads' rates.
pub(super) fn measure<W>(
    cpus: &[u32],
    budget: Budget,
    prepare: impl Fn() -> Result<W> + Sync,
) -> Result<Measured>
where
    W: FnMut(Window) -> Result<f64>,
{
    assemble(
        cpus,
        |_| prepare(),
        |round| {
            let mut rounds = Vec::new();
            let samples = sampler::collect(budget, |length| {
                let window = Window::from_now(length);
                let rates = round(window)?;
                let sample = Sample { value: rates.iter().sum(), took: window.0.elapsed() };
                rounds.push(rates);
                Ok(Some(sample))
            })?;
            let (estimate, counted) = (samples.typical(), &rounds[rounds.len() - samples.len()..]);
            let total: f64 = counted.iter().flatten().sum();
            let share =
                |place: usize| counted.iter().map(|rates| rates[place]).sum::<f64>() / total;
            let by_cpu = (0..cpus.len()).map(|place| estimate.value * share(place)).collect();
            Ok(Measured { by_cpu, ..estimate.into() })
        },
    )
}

/// The first report says only that the thread is ready.
fn serve<W, R>(
    cpu: u32,
    prepare: impl Fn() -> Result<W>,
    windows: &Receiver<Window>,
    report: &Sender<Result<Option<R>>>,
) -> Result<()>
where
    W: FnMut(Window) -> Result<R>,
{
    let mut set = CpuSet::new();
    set.set(cpu as usize)?;
    sched_setaffinity(Pid::from_raw(0), &set)
        .with_context(|| format!("cannot pin a thread to CPU {cpu}"))?;
    let mut work = prepare()?;
    report.send(Ok(None)).ok();
    for window in windows {
        report.send(Ok(Some(work(window)?))).ok();
    }
    Ok(())
}

/// The timing below which this share of the timings lie.
pub(super) fn quantile(seconds: &mut [f64], share: f64) -> f64 {
    *seconds.select_nth_unstable_by((seconds.len() as f64 * share) as usize, f64::total_cmp).1
}
