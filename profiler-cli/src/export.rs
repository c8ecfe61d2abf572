//! `profiler export`: one module for each format.

use std::process::ExitCode;

use anyhow::Result;
use profiler_remote::Remote;

use crate::output::Output;
use crate::scores;

#[derive(clap::Subcommand)]
pub(crate) enum Format {
    /// Every profile's scores, as `import` reads them
    Csv,
    /// Every profile in full, as `import` reads them
    Json,
}

impl Format {
    pub(crate) fn run(self, server: &Remote, out: Output) -> Result<ExitCode> {
        match self {
            Self::Csv => {
                let page = server.profiles()?;
                let table = scores::table::write(&page.profiles)?;
                out.show(&page, |_| table)
            }
            Self::Json => Output { json: true }.show(&server.profiles()?, |_| String::new()),
        }
    }
}
