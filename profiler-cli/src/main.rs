//! The `profiler` command.

mod advise;
mod args;
mod check;
mod choice;
mod commands;
mod config;
mod export;
mod hardware;
mod import;
mod input;
mod network;
mod node_list;
mod output;
mod pick;
mod scores;
mod show;
mod simulate;
mod spreadsheet;
mod status;
mod top;
mod utilisation;

use std::process::ExitCode;

use clap::Parser;

fn main() -> ExitCode {
    profiler_remote::install_tls();
    commands::run(args::Cli::parse()).unwrap_or_else(|error| {
        eprintln!("error: {error:#}");
        ExitCode::FAILURE
    })
}
