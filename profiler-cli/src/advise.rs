//! `profiler advise`: from a workflow's traces to its requests and nodes.

mod cells;
mod fleet;
mod nextflow_config;
mod nextflow_trace;
mod rule_names;
mod show;
mod snakemake_benchmark;
mod snakemake_profile;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result, bail, ensure};
use profiler_analysis::Settings;
use profiler_analysis::workflow::{Constraints, Task, advise};
use profiler_core::label::Tier;
use profiler_core::text::printable;
use profiler_remote::Connection;

use crate::output::Output;
use crate::{input, spreadsheet};
use fleet::Fleet;
use snakemake_benchmark::Benchmark;
use snakemake_profile::{OwnProfiles, Rules};

const MOST_TRACE_BYTES: usize = 512 << 20;

#[derive(clap::Args)]
pub(crate) struct Request {
    /// Nextflow's trace files, or Snakemake's benchmark files or their folder; - is standard input
    #[arg(required = true, value_name = "TRACE")]
    traces: Vec<PathBuf>,
    /// A file of the nodes' scores [default: the server's]
    #[arg(long, value_name = "FILE")]
    fleet: Option<PathBuf>,
    /// Print the advice as a Nextflow configuration or a Snakemake profile
    #[arg(long)]
    format: Option<Format>,
    /// What places the tasks [default: kubernetes for Nextflow, and slurm for Snakemake]
    #[arg(long, requires = "format")]
    scheduler: Option<Scheduler>,
    /// The output of `nextflow config` for the run [default: nextflow.config and ~/.nextflow/config]
    #[arg(long, value_name = "FILE", requires = "format")]
    nextflow_config: Vec<PathBuf>,
    #[command(flatten)]
    profiles: OwnProfiles,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Format {
    Nextflow,
    Snakemake,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Scheduler {
    Kubernetes,
    Slurm,
}

/// What has been read from all the files.
#[derive(Default)]
struct Traces {
    /// The tasks of each Nextflow trace.
    runs: Vec<Vec<Task>>,
    benchmarks: Vec<Benchmark>,
    notices: BTreeSet<String>,
}

/// The file itself, or all the files beneath a folder. A job that was cut off may have left an empty one.
fn files(path: &Path) -> Result<Vec<PathBuf>> {
    if !path.is_dir() {
        return Ok(vec![path.into()]);
    }
    let pattern = format!("{}/**/[!.]*", glob::Pattern::escape(&path.to_string_lossy()));
    let found = Vec::from_iter(
        glob::glob(&pattern)?
            .flatten()
            .filter(|path| path.metadata().is_ok_and(|file| file.is_file() && file.len() > 0)),
    );
    ensure!(!found.is_empty(), "{}: the folder has no files", path.display());
    Ok(found)
}

impl Traces {
    fn read(&mut self, path: &Path) -> Result<()> {
        let text = input::read_text_up_to(input::open(path)?, MOST_TRACE_BYTES)?;
        let text = spreadsheet::with_plain_line_ends(&text);
        ensure!(!text.trim().is_empty(), "it is empty");
        if text.trim_start().starts_with('{') {
            self.benchmarks.extend(snakemake_benchmark::read_json(&text, path)?);
            return Ok(());
        }
        let is_known = |header: &_| {
            nextflow_trace::is_header(header) || snakemake_benchmark::is_header(header)
        };
        match spreadsheet::header_lines(&text).find(is_known) {
            Some(header) if nextflow_trace::is_header(&header) => {
                self.runs.push(nextflow_trace::read(&header, &mut self.notices)?);
            }
            Some(header) => self.benchmarks.extend(snakemake_benchmark::read(&header, path)?),
            None => bail!(
                "no header was found: a Nextflow trace has the column name or process, and a Snakemake benchmark the columns s and max_rss"
            ),
        }
        Ok(())
    }
}

impl Request {
    pub(crate) fn run(
        self,
        connection: &Connection,
        settings: &Settings,
        out: Output,
    ) -> Result<ExitCode> {
        let mut traces = Traces::default();
        for path in self.traces.iter().map(|path| files(path)).collect::<Result<Vec<_>>>()?.concat()
        {
            traces.read(&path).with_context(|| path.display().to_string())?;
        }
        let Traces { mut runs, mut benchmarks, mut notices } = traces;
        let whole_gigabytes =
            self.format.map_or(!runs.is_empty(), |format| format == Format::Nextflow);
        notices.extend(rule_names::fill_in(&mut benchmarks));
        let rules = Rules::of(&benchmarks);
        runs.extend((!benchmarks.is_empty()).then(|| rules.tasks()));
        ensure!(runs.iter().any(|tasks| !tasks.is_empty()), "the traces have no tasks");

        let mut fleet = match &self.fleet {
            Some(file) => Fleet::from_file(file, settings)?,
            None => Fleet::from_server(connection).unwrap_or_else(|error| {
                notices.insert(format!("there is no advice on nodes without scores, so give --fleet FILE or a server: {error:#}"));
                Fleet::default()
            }),
        };
        let may_prefer = self.may_prefer_nodes(&mut fleet, &mut notices)?;
        let names = BTreeSet::from_iter(runs.iter().flatten().map(|task| task.process.as_str()));
        let is_pinned = |name: &&str| !may_prefer || rules.is_pinned(name);
        let pinned = names.into_iter().filter(is_pinned).map(String::from).collect();
        let advice = advise(&runs, &fleet.nodes, &Constraints { whole_gigabytes, pinned });

        let config = self.format.map(|format| match format {
            Format::Nextflow => {
                Ok(nextflow_config::write(&advice.processes, self.is_for_slurm(), &fleet))
            }
            Format::Snakemake => {
                let own = self.profiles.read(&self.traces[0], &mut notices)?;
                snakemake_profile::write(own, &advice.processes, &rules, &fleet, &mut notices)
            }
        });
        for notice in &notices {
            eprintln!("notice: {}", profiler_core::text::join(notice.lines().map(printable), "\n"));
        }
        let Some(config) = config.transpose()? else { return out.show(&advice, show::advice) };
        advice.forecast.iter().for_each(|forecast| eprintln!("{}", show::forecast(forecast)));
        let mut with_config = serde_json::to_value(&advice)?;
        with_config["config"] = config.as_str().into();
        out.show(&with_config, |_| config)
    }

    fn is_for_slurm(&self) -> bool {
        self.scheduler.map_or(self.format == Some(Format::Snakemake), |scheduler| {
            scheduler == Scheduler::Slurm
        })
    }

    /// Whether a preference for the fast nodes can be written without harm.
    fn may_prefer_nodes(&self, fleet: &mut Fleet, notices: &mut BTreeSet<String>) -> Result<bool> {
        let is_for_slurm = self.is_for_slurm();
        ensure!(
            is_for_slurm || self.format != Some(Format::Snakemake),
            "a Snakemake profile can prefer nodes only on Slurm"
        );
        if fleet.nodes.iter().all(|node| node.tier == Tier::FAST) {
            return Ok(true);
        }
        if self.format == Some(Format::Nextflow)
            && nextflow_config::has_own_placement(&self.nextflow_config, is_for_slurm, notices)?
        {
            return Ok(false);
        }
        notices.extend(is_for_slurm.then(|| fleet.keep_slurms_features()).flatten());
        Ok(!fleet.fast_groups.is_empty())
    }
}
