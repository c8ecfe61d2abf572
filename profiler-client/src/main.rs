//! The `profiler-client` command.

use std::process::ExitCode;

use clap::Parser;

fn main() -> ExitCode {
    profiler_remote::install_tls();
    profiler_client::install_logger();
    match profiler_client::cli::Cli::parse().run() {
        Ok(code) => code,
        Err(error) => {
            eprintln!("error: {error:#}");
            ExitCode::FAILURE
        }
    }
}
