//! `profiler-client profile`: measure, print, and report or keep the result.

use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use indicatif::{ProgressBar, ProgressStyle};
use profiler_core::metric::Metric;
use profiler_core::name::NodeName;
use profiler_core::profile::Profile;
use profiler_remote::{Connection, Remote};

use super::if_due;
use crate::benchmark::{self, GpuSettings, Options, SiteBenchmarks};
use crate::config::Config;
use crate::state;
use crate::unsent::Unsent;

/// Jobs wait while an epilog runs.
const EPILOG_TIMEOUT: Duration = Duration::from_secs(2);

#[derive(clap::Parser)]
pub(super) struct ProfileArgs {
    /// The node's name [default: its host name]
    #[arg(long, env = "PROFILER_NODE", value_name = "NAME")]
    node: Option<NodeName>,
    /// A folder on the disk to measure [default: /var/tmp]
    #[arg(long, env = "PROFILER_SCRATCH", value_name = "DIR")]
    scratch: Option<PathBuf>,
    /// Run for three minutes, past burst credits and SSD caches
    #[arg(long)]
    thorough: bool,
    /// Measure only these metrics
    #[arg(long, value_name = "METRIC", value_delimiter = ',', value_parser = Metric::named)]
    only: Vec<Metric>,
    /// Wait this long for a busy node to go quiet
    #[arg(long, value_name = "SECONDS", default_value_t = 5)]
    wait: u32,
    /// Drive the disk with threads, as where io_uring is forbidden
    #[arg(long)]
    no_io_uring: bool,
    /// Where a profile that could not be sent is kept
    #[arg(long, env = "PROFILER_STATE_DIR", value_name = "DIR")]
    state_dir: Option<PathBuf>,
    /// Only print, even if a server is configured
    #[arg(long)]
    no_report: bool,
    /// For a Slurm epilog: do nothing unless the server wants a profile and no other job runs
    #[arg(long, conflicts_with_all = ["no_report", "only"])]
    if_due: bool,
    /// The agent's `[benchmarks]` table as JSON, since the file may have changed since it started
    #[arg(long, hide = true, value_parser = |json: &str| serde_json::from_str::<SiteBenchmarks>(json))]
    site_benchmarks: Option<SiteBenchmarks>,
    /// The agent's `[gpu]` table as JSON
    #[arg(long, hide = true, value_parser = |json: &str| serde_json::from_str::<GpuSettings>(json))]
    gpu_settings: Option<GpuSettings>,
    /// Be the child process that measures the GPUs
    #[arg(long, hide = true)]
    gpu_worker: bool,
}

/// Profiles this machine with no flags and no configuration file.
pub fn measure_with_defaults() -> Result<Profile> {
    <ProfileArgs as clap::Parser>::try_parse_from(["profile"])?.measure_with(&Config::default())
}

impl ProfileArgs {
    pub(super) fn run(
        self,
        config: &Config,
        connection: &Connection,
        json: bool,
    ) -> Result<ExitCode> {
        let is_the_agents = self.site_benchmarks.is_some();
        if is_the_agents {
            // Nobody would read this process's result once the agent has ended.
            nix::sys::prctl::set_pdeathsig(nix::sys::signal::Signal::SIGTERM)?;
        }
        if self.gpu_worker {
            benchmark::run_gpu_worker(self.gpu_settings.unwrap_or_default())?;
        } else if !self.if_due {
            let profile = self.measure_and_report(config, connection, json)?;
            // The agent reads the failures from the profile.
            return Ok(super::bad_news_if(!profile.failed.is_empty() && !is_the_agents));
        } else if let Err(error) = self.run_if_due(config, connection, json) {
            // Slurm drains a node whose epilog fails, and a server that is away is no fault of the node.
            eprintln!("warning: {error:#}");
        }
        Ok(ExitCode::SUCCESS)
    }

    fn run_if_due(self, config: &Config, connection: &Connection, json: bool) -> Result<()> {
        // The epilogs of two jobs may run at once.
        let _lock = state::lock(
            &config.state_dir(self.state_dir.clone())?.join("epilog"),
            "profile --if-due",
        )?;
        let remote = connection.open_with_timeout(EPILOG_TIMEOUT)?;
        let scratch = self.scratch.as_deref().or(config.scratch.as_deref());
        match if_due::obstacle(&remote, config.node(self.node.clone())?, scratch, config)? {
            Some(obstacle) => eprintln!("No profile is taken, since {obstacle}."),
            None => drop(self.measure_and_report(config, connection, json)?),
        }
        Ok(())
    }

    fn measure_and_report(
        self,
        config: &Config,
        connection: &Connection,
        json: bool,
    ) -> Result<Profile> {
        let reports = connection.server.is_some() && !self.no_report;
        let remote = reports.then(|| connection.open()).transpose()?;
        let profile = self.measure_with(config)?;
        let printed = super::print(json, &profile, super::profile_table);
        if let Some(remote) = remote {
            report(&remote, &profile, &Unsent(config.state_dir(self.state_dir)?.join("unsent")))?;
        }
        printed.map(|()| profile)
    }

    fn measure_with(&self, config: &Config) -> Result<Profile> {
        let options = Options {
            node: config.node(self.node.clone())?,
            scratch: self.scratch.clone().or(config.scratch.clone()),
            thorough: self.thorough,
            only: self.only.clone(),
            site: self.site_benchmarks.as_ref().unwrap_or(&config.benchmarks).clone(),
            gpu: self.gpu_settings.unwrap_or(config.gpu),
            use_io_uring: !self.no_io_uring,
            longest_wait: Duration::from_secs(self.wait.into()),
        };
        let bar = ProgressBar::new(0)
            .with_style(ProgressStyle::with_template("{bar:27} {pos}/{len} {msg}")?);
        let profile = benchmark::run(&options, |done, steps, doing| {
            bar.set_length(steps as u64);
            bar.set_position(done as u64);
            bar.set_message(doing.to_owned());
        });
        bar.finish_and_clear();
        profile
    }
}

/// Sends any profiles that were kept before and then this one, or else keeps it.
fn report(remote: &Remote, profile: &Profile, unsent: &Unsent) -> Result<()> {
    unsent.deliver(remote).iter().for_each(|news| eprintln!("{news}."));
    if let Err(error) = remote.send_profile(profile) {
        let path = unsent
            .keep(profile)
            .with_context(|| format!("{error}; nor can the profile be kept"))?;
        bail!(
            "{error}\nThe profile is kept in {}; the next one that gets through takes it along.",
            path.display()
        );
    }
    eprintln!("Reported {} to {}.", profile.node, remote.server());
    Ok(())
}
