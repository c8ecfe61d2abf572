//! The program's commands.

mod copy;
mod demo;
mod local;
mod serve;
mod tls;
mod token;

use clap::{CommandFactory, Parser, Subcommand};

use crate::config;
use crate::kubernetes::standalone::{self, ClusterFlags};

/// Keeps the nodes' profiles, groups the nodes, and serves the result.
#[derive(Parser)]
#[command(name = "profiler-api", version)]
pub(crate) struct Cli {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    storage: config::StorageFlags,
}

#[derive(Subcommand)]
enum Command {
    /// Run the server
    Serve(config::ServeFlags),
    /// Serve a made-up cluster, to see what the dashboard and the commands can do; nothing is kept
    Demo {
        /// The address and port
        #[arg(long, value_name = "ADDR", default_value = "127.0.0.1:8080")]
        listen: String,
    },
    /// Issue, list and revoke tokens
    Token(token::TokenArgs),
    /// Copy the whole database into an empty one, as from SQLite to Postgres
    CopyDatabase(copy::CopyArgs),
    /// Release Kubernetes Nodes that have waited too long at the start-up gate; run it beside the server
    Gate(ClusterFlags),
    /// Remove our labels and taints from every Kubernetes Node, once the server has been stopped
    Unlabel {
        #[command(flatten)]
        cluster: ClusterFlags,
        /// Only say what would be removed
        #[arg(long)]
        dry_run: bool,
    },
    /// Print a shell's completions
    Completions { shell: clap_complete::Shell },
    /// The child process in which `serve --local` profiles this machine again
    #[command(hide = true)]
    Profile {
        #[arg(allow_hyphen_values = true)]
        arguments: Vec<String>,
    },
}

impl Cli {
    /// The demo would log its made-up past before its greeting. The labeller reports kube's errors itself, once each.
    pub(crate) fn default_log_filter(&self) -> &'static str {
        match self.command {
            Command::Demo { .. } => "warn,sqlx=error",
            _ => "warn,profiler_api=info,profiler_client=info,kube=off,sqlx=error",
        }
    }

    pub(crate) fn run(self) -> anyhow::Result<()> {
        let config = match self.command {
            Command::Token(_) => self.storage.or_installed_server()?.load()?,
            Command::Demo { .. } | Command::Profile { .. } => config::Config::default(),
            _ => self.storage.load()?,
        };
        match self.command {
            Command::Serve(flags) => {
                serve::run(flags.apply(config)?, async |_| Ok(()), local::start_if_asked)
            }
            Command::Demo { listen } => demo::run(listen),
            Command::Token(args) => args.run(&config),
            Command::CopyDatabase(args) => args.run(&config),
            Command::Gate(cluster) => standalone::gate(cluster, config),
            Command::Unlabel { cluster, dry_run } => standalone::unlabel(cluster, dry_run, config),
            Command::Completions { shell } => {
                clap_complete::generate(
                    shell,
                    &mut Self::command(),
                    "profiler-api",
                    &mut std::io::stdout(),
                );
                Ok(())
            }
            Command::Profile { .. } => {
                crate::heap::allow_huge_pages();
                profiler_client::cli::Cli::parse().run().map(drop)
            }
        }
    }
}
