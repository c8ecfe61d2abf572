//! The agent's loop: it samples the node, feeds the state machine, and carries out the machine's actions.
//! All that goes to the server goes through the outbox, so nothing here waits for the server.

mod burn_in_run;
mod machine;
mod outbox;
mod profile_run;

use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::sync::mpsc::{Receiver, RecvTimeoutError};
use std::time::{Duration, Instant};

use anyhow::{Result, bail};
use log::{info, warn};
use profiler_core::burn_in::{BurnIn, BurnInReadiness};
use profiler_core::identity::MachineIdentity;
use profiler_core::inventory::Inventory;
use profiler_core::load::{AgentState, GpuUse};
use profiler_core::name::NodeName;
use profiler_core::network::Readiness;
use profiler_core::profile;

use crate::accounts::Accounts;
use crate::checks::{self, Checked};
use crate::config::Config;
use crate::inventory::{self, storage};
use crate::load::{Sampler, Watts};
use crate::network::Tester;
use crate::root::Dir;
pub use crate::uplink::{Undelivered, Uplink};
use crate::{benchmark, state};
use burn_in_run::BurnInRun;
use machine::{Action, Activity, Conditions, Input, State};
use outbox::{Courier, Message, Outbox};
use profile_run::ProfileRun;

/// The first sample comes this soon, so that a new node shows at once.
const FIRST_SAMPLE: Duration = Duration::from_secs(1);

/// An agent that is stopped during a burn-in gives its outbox this long to store the result.
const TIME_TO_KEEP_A_RESULT: Duration = Duration::from_secs(2);

pub(crate) struct Options {
    pub(crate) node: NodeName,
    pub(crate) interval: Duration,
    pub(crate) state_dir: PathBuf,
    pub(crate) scratch: Option<PathBuf>,
    pub(crate) profiles: bool,
    pub(crate) burns_in: bool,
    pub(crate) collects_slurm: bool,
    /// Present if the node may take part in network tests.
    pub(crate) tester: Option<Tester>,
}

/// Runs an agent for this machine. This program must have a `profile` command.
pub fn run_with_defaults(uplink: &dyn Uplink, state_dir: &Path) -> Result<()> {
    let config = Config::default();
    let scratch = std::env::var_os("PROFILER_SCRATCH").map(PathBuf::from);
    let (node, interval) = (config.node(None)?, config.interval(None)?);
    run(
        uplink,
        Options {
            node,
            interval,
            state_dir: state_dir.into(),
            scratch,
            profiles: true,
            burns_in: false,
            collects_slurm: false,
            tester: None,
        },
        &config,
    )
}

/// Runs the agent, and returns only with an error.
pub(crate) fn run(uplink: &dyn Uplink, mut options: Options, config: &Config) -> Result<()> {
    let folder = options.state_dir.join("spool").join(options.node.as_str());
    let lock = state::lock(&folder, "agent")?;
    // Samples name users and their programs. Some file systems have no modes.
    lock.set_permissions(PermissionsExt::from_mode(0o700)).ok();
    options.scratch = options.scratch.or_else(|| storage::default_scratch(&Dir::live()));
    let courier = Courier::new(uplink, folder, &options, config);
    std::thread::scope(|scope| Agent::new(options, config, Outbox::start(scope, courier))?.run())
}

struct Agent<'a> {
    options: Options,
    config: &'a Config,
    state: State,
    /// What every report says about the node, apart from what `state` decides.
    description: AgentState,
    sampler: Sampler,
    checks: Receiver<Checked>,
    has_hung_scratch: bool,
    profile: Option<ProfileRun>,
    burn_in: Option<BurnInRun>,
    /// Whether a profile starts processes of its own, for the GPUs or the site's benchmarks.
    profile_has_descendants: bool,
    outbox: Outbox,
}

impl<'a> Agent<'a> {
    fn new(options: Options, config: &'a Config, outbox: Outbox) -> Result<Self> {
        let inventory = inventory::read(&Dir::live(), options.scratch.as_deref())?;
        let site_timeout = config.benchmarks.total_timeout();
        let mut agent = Self {
            state: State::new(config.agent.quiet_cores, site_timeout),
            checks: checks::start(&config.checks, options.scratch.clone(), inventory.clone())?,
            description: AgentState {
                interval_s: options.interval.as_secs_f64(),
                owners: config.owners_of(&options.node)?,
                site_benchmarks_s: site_timeout.as_secs_f64(),
                shared_scratch: storage::is_scratch_shared(&inventory),
                ..AgentState::default()
            },
            sampler: Sampler::new(
                &inventory,
                Accounts::new(config.owning_groups()),
                config.nice.first_user_uid,
                Watts::configured(&config.power, &options.node)?,
            )?,
            has_hung_scratch: false,
            profile: None,
            burn_in: None,
            profile_has_descendants: false,
            options,
            config,
            outbox,
        };
        agent.adapt(&inventory);
        Ok(agent)
    }

    /// Follows a change of hardware or limits.
    fn adapt(&mut self, inventory: &Inventory) {
        let Config { benchmarks, gpu, .. } = self.config;
        self.sampler.adapt(inventory);
        self.profile_has_descendants =
            gpu.reason_to_skip(inventory).is_none() || !benchmarks.total_timeout().is_zero();
        self.description.machine = MachineIdentity::of(inventory);
        let basis =
            || profile::basis(inventory, benchmark::SUITE, &benchmark::versions(benchmarks));
        self.description.profile_basis = self.options.profiles.then(basis);
    }

    fn run(mut self) -> Result<()> {
        let interval = self.options.interval;
        info!("reporting {} every {} s", self.options.node, self.description.interval_s);
        let mut next = Instant::now() + FIRST_SAMPLE.min(interval);
        loop {
            self.wait_until(next)?;
            // After a delay, missed samples are not made up for: each sample says how long it covers.
            next = (next + interval).max(Instant::now() + interval / 2);
            self.collect_checks();
            if let Some(run) = self.burn_in.take_if(BurnInRun::has_ended) {
                let (report, termination) = run.finish();
                self.end_burn_in(report);
                if termination.is_requested() {
                    std::thread::sleep(TIME_TO_KEEP_A_RESULT);
                }
            }
            self.sample();
        }
    }

    /// Takes the outbox's answers, and watches any profile that runs.
    fn wait_until(&mut self, deadline: Instant) -> Result<()> {
        loop {
            let left = deadline.saturating_duration_since(Instant::now());
            // During a profile the time is spent on polling it, and answers are taken between polls.
            let patience = if self.profile.is_some() { Duration::ZERO } else { left };
            match self.outbox.answers.recv_timeout(patience) {
                Ok(answer) => self.feed(answer),
                Err(RecvTimeoutError::Timeout) if patience == left => return Ok(()),
                Err(RecvTimeoutError::Timeout) => self.poll_profile(left),
                Err(RecvTimeoutError::Disconnected) => bail!("the thread that reports has ended"),
            }
        }
    }

    fn poll_profile(&mut self, longest: Duration) {
        let Some(run) = &self.profile else { return };
        // Finding the descendants means reading every process, so it is done only when needed.
        let finds_descendants =
            matches!(self.state.activity(), Activity::Profiling { busy_polls: 1.., .. });
        let other_cores = run.poll(longest, &self.sampler.cpus, finds_descendants);
        let input = match self.profile.take_if(ProfileRun::has_ended).map(ProfileRun::finish) {
            None => Input::Polled { other_cores, has_descendants: self.profile_has_descendants },
            Some(Err(error)) => Input::ProfileFailed(format!("its last profile failed: {error}")),
            Some(Ok(profile)) => {
                if self.outbox.post(Message::Profile(profile.into())) {
                    Input::ProfileFinished
                } else {
                    Input::ProfileFailed("its last profile found the outbox full".into())
                }
            }
        };
        self.feed(input);
    }

    fn collect_checks(&mut self) {
        if let Some(checked) = self.checks.try_iter().last() {
            self.adapt(&checked.inventory);
            self.has_hung_scratch = checked.has_hung_scratch;
            self.outbox.post(Message::Checks(checked.into()));
        }
    }

    fn sample(&mut self) {
        let sample = self.sampler.sample();
        let has_slurm_job = self.sampler.has_slurm_job();
        let has_slurmd = self.sampler.has_slurmd();
        let uses_slurm = self.options.collects_slurm || has_slurmd;
        if self.options.tester.as_mut().is_some_and(Tester::has_just_ended) {
            self.feed(Input::TestEnded);
        }
        let link = self.options.tester.as_mut().map(|tester| tester.link(&sample));
        self.feed(Input::Sampled(Conditions {
            usable_cores: sample.usable_cores,
            cores_used: sample.cores_used,
            has_busy_gpu: sample.gpus.iter().any(GpuUse::is_busy),
            has_slurm_job,
            are_processes_hidden: sample.users_hidden,
            has_hung_scratch: self.has_hung_scratch,
            link,
        }));
        let state = AgentState {
            obstacle: self.state.profile_obstacle(Instant::now()),
            is_between_jobs: has_slurmd && self.state.has_had_a_job_lately(Instant::now()),
            cpu_overheats: self.sampler.overheating.cpu.has_lasted(),
            gpu_overheats: self.sampler.overheating.gpu.has_lasted(),
            profiling: matches!(self.state.activity(), Activity::Profiling { .. }),
            network: self.options.tester.as_ref().map(|tester| Readiness {
                obstacle: self.state.test_obstacle(),
                link_mbps: tester.link_mbps(),
            }),
            burn_in: self.options.burns_in.then(|| BurnInReadiness {
                obstacle: self.state.burn_in_obstacle(),
                running_for_s: match self.state.activity() {
                    Activity::BurningIn { since, .. } => Some(since.elapsed().as_secs() as f64),
                    _ => None,
                },
            }),
            ..self.description.clone()
        };
        self.outbox.post(Message::Load { sample: sample.into(), state: state.into(), uses_slurm });
    }

    fn start_burn_in(&mut self, begun: BurnIn) {
        info!("starting a burn-in of {}", profiler_core::text::duration(begun.wanted_s));
        self.outbox.post(Message::BurnIn { report: begun.clone().into(), has_ended: false });
        match BurnInRun::start(begun.clone(), &self.options, self.config) {
            Ok(run) => self.burn_in = Some(run),
            Err(error) => self.end_burn_in(BurnIn { stopped: Some(error.to_string()), ..begun }),
        }
    }

    fn end_burn_in(&mut self, report: BurnIn) {
        self.outbox.post(Message::BurnIn { report: report.into(), has_ended: true });
        self.feed(Input::BurnInEnded);
    }

    fn feed(&mut self, input: Input) {
        let (state, actions) = self.state.step(input, Instant::now());
        self.state = state;
        actions.into_iter().for_each(|action| self.carry_out(action));
    }

    fn carry_out(&mut self, action: Action) {
        match action {
            Action::StartProfile(due) => {
                info!("profiling, because {}", due.reason());
                match ProfileRun::start(&self.options, self.config) {
                    Ok(run) => self.profile = Some(run),
                    Err(error) => {
                        let reason = format!("its last profile did not start: {error}");
                        self.feed(Input::ProfileFailed(reason));
                    }
                }
            }
            Action::StopProfile { reason } => {
                self.profile.take().into_iter().for_each(ProfileRun::stop);
                info!("the profile gives way: {reason}");
            }
            Action::JoinTest => self.options.tester.iter_mut().for_each(Tester::join),
            Action::LeaveTest => self.options.tester.iter().for_each(Tester::leave),
            Action::StartBurnIn(order) => {
                self.start_burn_in(burn_in_run::blank(order, &self.options))
            }
            Action::RefuseBurnIn(order, reason) => {
                self.end_burn_in(BurnIn {
                    stopped: Some(reason),
                    ..burn_in_run::blank(order, &self.options)
                });
            }
            Action::StopBurnIn => self.burn_in.iter_mut().for_each(BurnInRun::ask_to_stop),
            Action::Warn(message) => warn!("{message}"),
        }
    }
}
