//! The command line: its flags, and which command they run.

mod agent;
mod burn_in;
mod check;
mod if_due;
mod nice;
mod profile;
mod report;
mod slurm;

use std::io::Write;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use clap::{CommandFactory, Parser, Subcommand};
use profiler_remote::Connection;
use serde::Serialize;

use crate::config::{self, Config};
use crate::inventory::{self, storage};
use crate::root::Dir;
pub use profile::measure_with_defaults;
pub use report::profile_table;

/// Measures what this node can do, and reports it to a Cluster Profiler server.
#[derive(Parser)]
#[command(name = "profiler-client", version)]
pub struct Cli {
    #[command(subcommand)]
    command: Command,
    /// Print JSON
    #[arg(long, global = true)]
    json: bool,
    /// A TOML file [default: client.toml in ~/.config/cluster-profiler or /etc/cluster-profiler]
    #[arg(long, env = "PROFILER_CONFIG", value_name = "FILE", global = true)]
    config: Option<PathBuf>,
    #[command(flatten)]
    connection: Connection,
}

#[derive(Subcommand)]
enum Command {
    /// Show the hardware
    Inventory {
        /// Read a copy of a machine: a folder that holds proc/ and sys/
        #[arg(long, value_name = "DIR")]
        root: Option<PathBuf>,
    },
    /// Run the benchmarks and print the scores; with a server, also report them. Exits with 3 if one fails
    Profile(profile::ProfileArgs),
    /// Run the agent's checks once and print each result; exits with 3 if one fails
    Check(check::CheckArgs),
    /// Run this machine at full load and check every result; exits with 3 if it fails
    BurnIn(burn_in::BurnInArgs),
    /// Report the load and the users, and profile the node when the server asks
    Agent(agent::AgentArgs),
    /// Lower guests' busy processes, so that the node's owners come first
    Nice(nice::NiceArgs),
    /// Show one snapshot of the local Slurm
    Slurm,
    /// Print a shell's completions
    Completions { shell: clap_complete::Shell },
}

impl Cli {
    pub fn run(self) -> Result<ExitCode> {
        let config: Config =
            profiler_remote::load_config(self.config.as_deref(), config::FILE, &[])?;
        let connection = self.connection.or(config.connection());
        let outcome = match self.command {
            Command::Inventory { root } => {
                let root = root.map_or_else(Dir::live, Dir::new);
                let scratch = config
                    .scratch
                    .or_else(|| storage::default_scratch(&root))
                    .filter(|_| root.is_live());
                print(
                    self.json,
                    &inventory::read(&root, scratch.as_deref())?,
                    report::inventory_table,
                )
            }
            Command::Profile(args) => return args.run(&config, &connection, self.json),
            Command::Check(args) => return args.run(&config, self.json),
            Command::BurnIn(args) => return args.run(&config, &connection, self.json),
            Command::Agent(args) => args.run(&config, &connection),
            Command::Completions { shell } => {
                clap_complete::generate(
                    shell,
                    &mut Self::command(),
                    "profiler-client",
                    &mut std::io::stdout(),
                );
                Ok(())
            }
            Command::Slurm => slurm::run(&config, self.json),
            Command::Nice(args) => args.run(&config, self.json),
        };
        outcome.map(|()| ExitCode::SUCCESS)
    }
}

/// The exit status that says that the command worked, and found a fault.
fn bad_news_if(has_failed: bool) -> ExitCode {
    if has_failed { ExitCode::from(3) } else { ExitCode::SUCCESS }
}

fn print<T: Serialize>(json: bool, value: &T, for_people: impl FnOnce(&T) -> String) -> Result<()> {
    let text = if json { serde_json::to_string_pretty(value)? } else { for_people(value) };
    match writeln!(std::io::stdout(), "{text}") {
        Err(error) if error.kind() == std::io::ErrorKind::BrokenPipe => Ok(()),
        outcome => Ok(outcome?),
    }
}
