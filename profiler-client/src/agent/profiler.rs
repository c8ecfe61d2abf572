//! Runs a profile in a child process, so that the agent stays small, and stops it when work arrives.

use std::ffi::OsString;
use std::process::{Command, Stdio};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::Result;
use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use profiler_core::inventory::Inventory;
use profiler_core::load::{Due, GpuUse, LoadReply, Sample};
use profiler_core::profile::Profile;
use profiler_core::text::{number, printable};

use super::Options;
use crate::benchmark::GpuSettings;
use crate::child::Captured;
use crate::config::Config;
use crate::load::CpuTimes;
use crate::process::{Process, tree};
use crate::root::{CpuSet, Dir};

const POLL_INTERVAL: Duration = Duration::from_millis(400);

/// Of the built-in benchmarks.
const LONGEST_RUN: Duration = Duration::from_mins(3);
const REST_AFTER_FAILURE: Duration = Duration::from_mins(10);

/// After a profile has given way to other work, the next waits for the shorter of these times. The pause
/// doubles with each further one, up to the longer.
const PAUSES_AFTER_WORK: [Duration; 2] = [Duration::from_secs(2), Duration::from_mins(5)];

/// A node that has never been profiled waits only this long for quiet, since some are never quiet.
const LONGEST_FIRST_WAIT: Duration = Duration::from_secs(20);

/// Work that shares a core with a benchmark gets about half of it, so less than that is a sign.
const GIVE_WAY_FACTOR: f64 = 0.6;

pub(super) const HIDDEN_PROCESSES: &str = "/proc hides other users' processes (hidepid), so the agent \
    cannot tell whether a job runs: mount /proc with gid=GROUP, and put the agent's user in that group";

struct Run {
    child: Captured,
    started: Instant,
    /// How many polls in a row have seen CPU use that is not the child's own.
    busy_polls: usize,
}

impl Run {
    /// Sleeps, and says whether other work used more than `limit` cores meanwhile.
    fn has_met_work(
        &mut self,
        time: Duration,
        cpus: &CpuSet,
        limit: f64,
        has_descendants: bool,
    ) -> bool {
        let pid = self.child.pid();
        // Finding the descendants takes a look at every process, so it waits for a reason.
        let others = if self.busy_polls > 0 {
            others_during(time, cpus, || Some(tree::user_ticks(pid)))
        } else {
            let folder = Dir::live().at(&format!("proc/{pid}"));
            others_during(time, cpus, || Some(Process::read(&folder)?.user_ticks))
        };
        self.busy_polls = if others > limit { self.busy_polls + 1 } else { 0 };
        // A descendant that ends during a look can be missed in that one, so two looks must agree.
        self.busy_polls >= if has_descendants { 3 } else { 1 }
    }
}

pub(super) struct Profiler {
    arguments: Vec<OsString>,
    site_timeout: Duration,
    gpu_settings: GpuSettings,
    measures_gpus: bool,
    configured_quiet: Option<f64>,
    /// The node is quiet while fewer cores than this are in use.
    quiet_cores: f64,
    run: Option<Run>,
    /// Until when, and why.
    resting: Option<(Instant, String)>,
    next_pause: Duration,
    first_due_since: Option<Instant>,
}

impl Profiler {
    pub(super) fn new(options: &Options, config: &Config) -> Result<Self> {
        let site = &config.benchmarks;
        let (site_json, gpu_json) =
            (serde_json::to_string(site)?, serde_json::to_string(&config.gpu)?);
        let fixed = [
            "profile",
            "--json",
            "--no-report",
            "--wait=0",
            "--config=/dev/null",
            "--site-benchmarks",
            &site_json,
            "--gpu-settings",
            &gpu_json,
            "--node",
            options.node.as_str(),
        ];
        let scratch = options.scratch.iter().flat_map(|folder| ["--scratch".into(), folder.into()]);
        let arguments = fixed.into_iter().map(OsString::from).chain(scratch).collect();
        Ok(Self {
            arguments,
            site_timeout: site.total_timeout(),
            gpu_settings: config.gpu,
            measures_gpus: false,
            configured_quiet: config.agent.quiet_cores,
            quiet_cores: 0.0,
            run: None,
            resting: None,
            next_pause: PAUSES_AFTER_WORK[0],
            first_due_since: None,
        })
    }

    pub(super) fn adapt(&mut self, inventory: &Inventory) {
        self.measures_gpus = self.gpu_settings.reason_to_skip(inventory).is_none();
    }

    /// What keeps the node from being quiet.
    pub(super) fn other_work(&self, sample: &Sample) -> Option<String> {
        let on_cpus = (sample.cores_used >= self.quiet_cores)
            .then(|| format!("it is busy: {} cores are in use", number(sample.cores_used)));
        on_cpus.or(sample
            .gpus
            .iter()
            .any(GpuUse::is_busy)
            .then(|| "it is busy: a GPU is in use".into()))
    }

    pub(super) fn is_running(&self) -> bool {
        self.run.is_some()
    }

    fn is_impatient(&self) -> bool {
        self.first_due_since.is_some_and(|since| since.elapsed() > LONGEST_FIRST_WAIT)
    }

    /// Why no profile can start now.
    pub(super) fn obstacle(&mut self, sample: &Sample, has_slurm_job: bool) -> Option<String> {
        self.quiet_cores = self.configured_quiet.unwrap_or((0.04 * sample.usable_cores).max(0.5));
        self.resting.take_if(|(until, _)| *until < Instant::now());
        if has_slurm_job {
            self.stop("a Slurm job has started");
            return Some("it runs a Slurm job".into());
        }
        if sample.users_hidden {
            return Some(HIDDEN_PROCESSES.into());
        }
        if self.run.is_some() {
            return Some("it is being profiled".into());
        }
        let resting = self.resting.as_ref().map(|(_, reason)| reason.clone());
        resting.or_else(|| self.other_work(sample).filter(|_| !self.is_impatient()))
    }

    pub(super) fn hear(&mut self, reply: &LoadReply) {
        let is_first = reply.profile_due == Some(Due::First);
        self.first_due_since = is_first.then(|| self.first_due_since.unwrap_or_else(Instant::now));
        if let Some(due) = reply.profile_due.filter(|_| reply.profile_now && self.run.is_none()) {
            log!("profiling, because {}", due.reason());
            match self.start() {
                Ok(run) => self.run = Some(run),
                Err(error) => self.rest(format!("its last profile did not start: {error}")),
            }
        }
    }

    pub(super) fn rest(&mut self, reason: String) {
        log!("{reason}");
        self.resting = Some((
            Instant::now() + REST_AFTER_FAILURE,
            printable(&reason).chars().take(300).collect(),
        ));
    }

    fn start(&self) -> Result<Run> {
        // The same build as this process, even if an upgrade has replaced the file.
        let child = Captured::start(
            Command::new("/proc/self/exe").args(&self.arguments).stdin(Stdio::null()),
        )?;
        Ok(Run { child, started: Instant::now(), busy_polls: 0 })
    }

    fn stop(&mut self, reason: &str) {
        if let Some(run) = self.run.take() {
            // Stopped, it starts no further benchmark while those that it has started are ended.
            kill(Pid::from_raw(run.child.pid().cast_signed()), Signal::SIGSTOP).ok();
            tree::NewDescendants::of(run.child.pid()).kill();
            log!("the profile gives way: {reason}");
        }
    }

    /// Sleeps until `deadline`, watching any run. It returns sooner with a profile that has finished.
    pub(super) fn wait_until(&mut self, deadline: Instant, cpus: &CpuSet) -> Option<Profile> {
        while let Some(left) = deadline.checked_duration_since(Instant::now()) {
            let Some(run) = &mut self.run else {
                thread::sleep(left);
                break;
            };
            let limit = GIVE_WAY_FACTOR * self.quiet_cores;
            let has_met_work = run.has_met_work(
                left.min(POLL_INTERVAL),
                cpus,
                limit,
                self.measures_gpus || !self.site_timeout.is_zero(),
            );
            if !run.child.is_running() {
                self.next_pause = PAUSES_AFTER_WORK[0];
                let finished = self.run.take().map(finish)?;
                return finished
                    .map_err(|error| self.rest(format!("its last profile failed: {error}")))
                    .ok();
            } else if run.started.elapsed() > LONGEST_RUN + self.site_timeout {
                self.stop("it takes too long");
                self.rest("its last profile did not finish".into());
            } else if has_met_work && !self.is_impatient() {
                self.stop("work has arrived");
                let reason = "its last profile gave way to other work".into();
                self.resting = Some((Instant::now() + self.next_pause, reason));
                self.next_pause = PAUSES_AFTER_WORK[1].min(self.next_pause * 2);
            }
        }
        None
    }
}

/// Sleeps, and returns the cores of user time that were used meanwhile, apart from `own_ticks`.
fn others_during(time: Duration, cpus: &CpuSet, own_ticks: impl Fn() -> Option<u64>) -> f64 {
    let ticks = || Some(CpuTimes::read(&Dir::live()).totals(cpus)[0] as f64 - own_ticks()? as f64);
    let before = ticks();
    thread::sleep(time);
    // Over less than a whole poll, a tick or two would look like a core.
    before.zip(ticks()).map_or(0.0, |(before, after)| {
        (after - before)
            / rustix::param::clock_ticks_per_second() as f64
            / POLL_INTERVAL.as_secs_f64()
    })
}

fn finish(run: Run) -> Result<Profile> {
    Ok(serde_json::from_str(&run.child.finish()?)?)
}
