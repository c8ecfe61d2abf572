//! `profiler-client agent`.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;
use profiler_core::name::NodeName;
use profiler_remote::Connection;

use crate::agent::{self, Options};
use crate::config::Config;
use crate::network::Tester;
use crate::nice::PriorityEnforcer;

/// A server that takes longer is treated as away, so that samples go to the spool.
const REPORT_TIMEOUT: Duration = Duration::from_secs(10);

#[derive(clap::Args)]
pub(super) struct AgentArgs {
    /// The node's name [default: its host name]
    #[arg(long, env = "PROFILER_NODE", value_name = "NAME")]
    node: Option<NodeName>,
    /// Seconds between reports [default: 5]
    #[arg(long, env = "PROFILER_INTERVAL", value_name = "SECONDS")]
    interval: Option<f64>,
    /// Where reports wait while the server is away
    #[arg(long, env = "PROFILER_STATE_DIR", value_name = "DIR")]
    state_dir: Option<PathBuf>,
    /// A folder on the disk to measure [default: /var/tmp]
    #[arg(long, env = "PROFILER_SCRATCH", value_name = "DIR")]
    scratch: Option<PathBuf>,
    /// Only report the load, and never run the benchmarks
    #[arg(long)]
    no_profile: bool,
    /// Also do the work of `nice`, as the configuration file sets it
    #[arg(long)]
    nice: bool,
    /// Also send a snapshot of Slurm every 30 s; one login node is enough
    #[arg(long)]
    slurm: bool,
}

impl AgentArgs {
    pub(super) fn run(self, config: &Config, connection: &Connection) -> Result<()> {
        let node = config.node(self.node)?;
        let for_tests =
            config.network.enabled.then(|| connection.open_with_timeout(REPORT_TIMEOUT));
        let options = Options {
            tester: for_tests
                .transpose()?
                .map(|remote| Tester::new(node.clone(), config.network.clone(), remote)),
            node,
            interval: config.interval(self.interval)?,
            state_dir: config.state_dir(self.state_dir)?,
            scratch: self.scratch.or(config.scratch.clone()),
            profiles: !self.no_profile,
            burns_in: !self.no_profile,
            collects_slurm: self.slurm,
        };
        let remote = connection.open_with_timeout(REPORT_TIMEOUT)?;
        let owners = config.owners_of(&options.node)?;
        if self.nice && !owners.is_empty() {
            let enforcer = PriorityEnforcer::new(
                options.node.clone(),
                config.nice.clone(),
                owners,
                &[],
                &config.nice_dir(&options.state_dir),
            )?;
            std::thread::spawn(move || super::nice::keep_watch(enforcer, false));
        }
        if self.slurm {
            super::slurm::collect_in_background(config, connection, &options.state_dir)?;
        }
        agent::run(&remote, options, config)
    }
}
