//! `profiler export`: one module for each format.

pub(crate) mod affinity;
mod ansible;
mod json;
pub(crate) mod nextflow;
mod slurm;

use std::process::ExitCode;

use anyhow::Result;
use profiler_remote::Remote;
use serde_json::json;

use crate::output::Output;
use crate::scores;

#[derive(clap::Subcommand)]
pub(crate) enum Format {
    /// Every profile's scores, as `import` reads them
    Csv,
    /// Every profile in full, as `import` reads them
    Json,
    /// Node affinity for a Pod's spec, which avoids degraded nodes
    Affinity(affinity::AffinityOptions),
    /// A Nextflow configuration with labels for CPU-, memory- and IO-bound processes
    Nextflow,
    /// An Ansible inventory by group
    Ansible,
    /// Replacements for Slurm's NodeName lines, with features and weights from the groups
    Slurm(slurm::SlurmOptions),
}

impl Format {
    pub(crate) fn run(self, server: &Remote, out: Output) -> Result<ExitCode> {
        match self {
            Self::Csv => {
                let page = server.profiles()?;
                let table = scores::table::write(&page.profiles, &server.catalogue()?)?;
                out.show(&page, |_| table)
            }
            Self::Affinity(options) => {
                let spec = json!({ "affinity": options.affinity(server)? });
                let yaml = serde_saphyr::to_string(&spec)?;
                out.show(&spec, |_| yaml)
            }
            Self::Nextflow => {
                let config = nextflow::config(&server.labels_without_review()?);
                out.show(&json!({ "config": config }), |_| config)
            }
            Self::Ansible => {
                out.show(&ansible::inventory(&server.labels_without_review()?), ansible::ini)
            }
            Self::Slurm(options) => options.run(server, out),
            Self::Json => json::print(server).map(|()| ExitCode::SUCCESS),
        }
    }
}
