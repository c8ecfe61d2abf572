//! Loads every CPU and GPU, most of the memory and the scratch disk for a long time, and checks every result.

mod course;
mod disk;
mod judge;
mod memory;
mod watch;

use std::sync::OnceLock;
use std::time::{Duration, Instant};

use anyhow::Result;
use nix::time::{ClockId, clock_gettime};
use profiler_core::burn_in::{BurnIn, CpuSpeed, GpuSpeed, MOST_FAILURES};
use profiler_core::text::{bytes, count, printable, shortened};

use super::cpu::{self, Kernels};
use super::gpu::burn_in::GpuLoad;
use super::team::{self, Round, Window};
use super::vector::Vectors;
use super::{LONGEST_REASON, Machine, Options, WrongResult};
use course::{Course, Stretch};
use disk::DiskTest;
use memory::Regions;
use watch::{Seen, Watch};

const WINDOW: Duration = Duration::from_secs(1);

/// In each window the integer kernels run until the first of these shares of it, and the vector units until the
/// second. The memory has the rest.
const TURNS: [f64; 2] = [0.4, 0.7];

/// An error that fails the node, as a [`WrongResult`] does. Any other ends a burn-in with no verdict.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub(super) struct Fault(pub(super) String);

/// The caller's hooks for following and stopping a burn-in.
pub(crate) trait Observer {
    fn wants_to_stop(&self) -> bool;
    /// `loaded` is how long the full load has lasted.
    fn progress(&self, loaded: Duration, doing: &str);
}

/// What one thread did in one window.
#[derive(Clone, Copy, Default)]
struct Step {
    /// Operations a second while the thread ran.
    clock: f64,
    /// The share of the time that the thread ran.
    share: f64,
    /// Before the load, whether the thread's memory is filled. After the load, whether the memory has been read one
    /// last time.
    is_done: bool,
}

/// Each field is set when its phase begins.
#[derive(Default)]
struct Phases {
    load: OnceLock<()>,
    last_check: OnceLock<()>,
}

/// Runs a burn-in. It fails only if it cannot begin; every later failure is in the report.
pub(crate) fn run(options: &Options, period: Duration, observer: &dyn Observer) -> Result<BurnIn> {
    let machine = Machine::open(options)?;
    let mut run = Run {
        report: BurnIn::new(options.node.clone(), period.as_secs_f64(), chrono::Utc::now()),
        watch: Watch::new(&machine, observer),
        course: Course::new(period),
        machine: &machine,
        gpus: None,
        observer,
        period,
    };
    // If memory does run out, the kernel should end this process and no other.
    std::fs::write("/proc/self/oom_score_adj", "1000").ok();
    let outcome = run.all_phases();
    Ok(run.finish(outcome))
}

struct Run<'a> {
    machine: &'a Machine,
    observer: &'a dyn Observer,
    period: Duration,
    watch: Watch<'a>,
    gpus: Option<GpuLoad>,
    course: Course,
    report: BurnIn,
}

impl Run<'_> {
    fn all_phases(&mut self) -> Result<()> {
        let machine = self.machine;
        self.watch.refuse_if_in_use()?;
        self.gpus = GpuLoad::start(machine.gpu_settings, &machine.inventory)?;
        let (plan, phases) = (memory::Plan::of(machine)?, Phases::default());
        self.report.notes = left_out(machine);
        let is_virtual = machine.topology.is_virtual;
        let prepare = |place| Ok(worker(is_virtual, plan.regions_of(place)?, &phases));
        team::assemble(&machine.allowed, prepare, |round| {
            self.until_done(round, "Filling the memory")?;
            phases.load.get_or_init(|| ());
            let mut disk = DiskTest::start(machine, self.period, &mut self.report.notes)?;
            self.load(round, &mut disk)?;
            phases.last_check.get_or_init(|| ());
            disk.wind_up();
            self.until_done(round, "Checking the memory")?;
            self.report.memory_tested_bytes = plan.bytes();
            self.report.disk_tested_bytes = disk.finish(|| self.look().map(drop))?;
            Ok(())
        })
    }

    fn look(&mut self) -> Result<Seen> {
        self.watch.look(self.gpus.as_ref())
    }

    /// Waits until every thread has finished its phase, and every GPU is at work.
    fn until_done(&mut self, round: Round<Step>, doing: &str) -> Result<()> {
        loop {
            self.observer.progress(Duration::from_secs_f64(self.report.seconds), doing);
            let are_done = round(Window::from_now(WINDOW))?.iter().all(|step| step.is_done);
            self.look()?;
            let readings = self.gpus.as_mut().map(GpuLoad::read).transpose()?;
            if are_done && readings.is_none_or(|readings| readings.is_some()) {
                return Ok(());
            }
            if are_done {
                std::thread::sleep(WINDOW / 4);
            }
        }
    }

    fn load(&mut self, round: Round<Step>, disk: &mut DiskTest) -> Result<()> {
        let start = Instant::now();
        while start.elapsed() < self.period {
            self.observer.progress(start.elapsed(), "Full load");
            let steps = round(Window::from_now(WINDOW));
            self.report.seconds = start.elapsed().as_secs_f64();
            let (steps, seen) = (steps?, self.look()?);
            let gpus = self.gpus.as_mut().map(GpuLoad::read).transpose()?.flatten();
            self.course.add(Stretch::of(
                self.report.seconds,
                &steps,
                &gpus.unwrap_or_default(),
                seen,
            ));
            self.report.disk_tested_bytes = disk.tested_bytes()?;
        }
        Ok(())
    }

    fn finish(self, outcome: Result<()>) -> BurnIn {
        let Self { machine, mut report, course, gpus, .. } = self;
        let (stretches, gpus) = (course.finish(), gpus.as_ref().map_or(&[][..], |load| &load.gpus));
        let in_words =
            |error: anyhow::Error| shortened(&printable(&format!("{error:#}")), LONGEST_REASON);
        match outcome {
            Ok(()) => {
                report.failures = judge::failures(&stretches, &machine.topology, gpus);
                report.failures.truncate(MOST_FAILURES);
                report.notes.extend(judge::notes(&stretches));
                report.passed = report.failures.is_empty();
            }
            Err(error) if error.is::<Fault>() || error.is::<WrongResult>() => {
                report.failures.push(in_words(error));
            }
            Err(error) => report.stopped = Some(in_words(error)),
        }
        if !stretches.is_empty() {
            let of_cpu = |(place, &id)| CpuSpeed {
                id,
                value: course::median(&stretches, |it| it.speed(place)),
            };
            report.cpus = machine.allowed.iter().enumerate().map(of_cpu).collect();
            report.cpus.sort_by_key(|cpu| cpu.id);
            let value = |place: usize| course::median(&stretches, |it| it.gpus[place]);
            let each = gpus.iter().enumerate();
            report.gpus = each
                .map(|(place, gpu)| GpuSpeed { id: gpu.id.clone(), value: value(place) })
                .collect();
        }
        BurnIn { over_time: course::points(&stretches), ..report }
    }
}

/// What the process's limits and settings keep from the test.
fn left_out(Machine { inventory, allowed, gpu_settings, .. }: &Machine) -> Vec<String> {
    let cpus = (inventory.cpu.logical as usize).saturating_sub(allowed.len());
    let gpus = gpu_settings
        .reason_to_skip(inventory)
        .filter(|_| inventory.compute_gpus().next().is_some());
    let notes = [
        (cpus > 0).then(|| format!("its cpuset left out {}", count(cpus, "CPU"))),
        inventory
            .limits
            .memory_bytes
            .map(|limit| format!("its memory was limited to {}", bytes(limit))),
        gpus.map(|reason| format!("no GPU was tested, since {reason}")),
    ];
    notes.into_iter().flatten().collect()
}

/// The work of one CPU's thread.
fn worker(
    is_virtual: bool,
    mut regions: Regions,
    phases: &Phases,
) -> impl FnMut(Window) -> Result<Step> {
    let (mut kernels, vectors) = (Kernels::prepare(), Vectors::widest());
    let ran_for = || clock_gettime(ClockId::CLOCK_THREAD_CPUTIME_ID).map(Duration::from);
    move |window: Window| {
        if phases.load.get().is_none() {
            return Ok(Step { is_done: regions.fill(window), ..Step::default() });
        }
        if phases.last_check.get().is_some() {
            return Ok(Step { is_done: regions.check_once(window)?, ..Step::default() });
        }
        let before = ran_for()?;
        let timed = kernels.run(cpu::QUICKEST_ALONE, window.first(TURNS[0]))?;
        // On a shared host, all but the quickest operations measure the neighbours too.
        let clock = if is_virtual { timed.rate } else { timed.mean_rate };
        cpu::multiply_add(vectors, window.first(TURNS[1]))?;
        regions.check_and_rewrite(window)?;
        Ok(Step { clock, share: window.rate((ran_for()? - before).as_secs_f64()), is_done: false })
    }
}
