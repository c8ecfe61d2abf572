//! `profiler advise`: from a workflow's traces to its requests and nodes.

mod cells;
mod configuration;
mod nextflow_trace;
mod show;
mod snakemake_benchmark;

use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result, bail, ensure};
use profiler_analysis::workflow::{ScoredNode, Task, advise};
use profiler_core::api::{LabelPage, NodeLabels};
use profiler_core::group::Groups;
use profiler_core::label::{self, Tier};
use profiler_core::metric::Metric;
use profiler_core::name::GroupName;
use profiler_core::node::Node;
use profiler_core::text::printable;
use profiler_remote::Connection;

use crate::output::Output;
use crate::scores::ScoreFile;
use crate::{input, spreadsheet};
use configuration::{Format, Scheduler};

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
}

/// One file's tasks, and what its reader has to say.
struct Trace {
    tasks: Vec<Task>,
    notices: Vec<String>,
}

/// The measured nodes. It is empty where there are no scores.
#[derive(Default)]
struct Fleet {
    nodes: Vec<ScoredNode>,
    fast_groups: Vec<GroupName>,
    labels: Option<LabelPage>,
}

impl Fleet {
    fn of(groups: &Groups, nodes: &[Node], prefix: String) -> Self {
        let tiers: HashMap<_, _> = groups
            .groups
            .iter()
            .filter_map(|group| Some((&group.name, *group.tiers.get(&Metric::CpuSingle)?)))
            .collect();
        let scored = |node: &Node| {
            Some(ScoredNode {
                name: node.name.to_string(),
                speed: node.scores.get(&Metric::CpuSingle)?.normal,
                tier: *tiers.get(node.group.as_ref()?)?,
                cores: node.usable_cores.map(|cores| cores as u32),
            })
        };
        let fast = groups.groups.iter().filter(|group| tiers.get(&group.name) == Some(&Tier::FAST));
        let labels = nodes
            .iter()
            .map(|node| NodeLabels { name: node.name.clone(), labels: (*node.labels).clone() });
        Self {
            nodes: nodes.iter().filter_map(scored).collect(),
            fast_groups: fast.map(|group| group.name.clone()).collect(),
            labels: Some(LabelPage {
                prefix,
                only: None,
                kubernetes: None,
                nodes: labels.collect(),
                next_cursor: None,
            }),
        }
    }

    fn from_file(file: &Path) -> Result<Self> {
        let profiles = ScoreFile::with_sizes(file).read(&Default::default())?;
        let assessment =
            profiler_analysis::replay(profiles, &Default::default(), chrono::Utc::now()).assessment;
        let fleet = Self::of(
            &assessment.to_groups(),
            &Vec::from_iter(assessment.nodes.into_values()),
            label::DEFAULT_PREFIX.into(),
        );
        ensure!(!fleet.nodes.is_empty(), "{}: no node has a cpu_single score", file.display());
        Ok(fleet)
    }

    fn from_server(connection: &Connection) -> Result<Self> {
        let server = connection.open()?;
        let fleet = Self::of(
            &server.groups()?,
            &server.nodes()?.nodes,
            server.labels_without_review()?.prefix,
        );
        ensure!(!fleet.nodes.is_empty(), "no node on the server has a cpu_single score");
        Ok(fleet)
    }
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

fn read(path: &Path) -> Result<Trace> {
    let text = input::read_text_up_to(input::open(path)?, MOST_TRACE_BYTES)?;
    let text = spreadsheet::with_plain_line_ends(&text);
    ensure!(!text.trim().is_empty(), "it is empty");
    if text.trim_start().starts_with('{') {
        return snakemake_benchmark::read_json(&text, path);
    }
    for header in spreadsheet::header_lines(&text) {
        if nextflow_trace::is_header(&header) {
            return nextflow_trace::read(&header);
        }
        if snakemake_benchmark::is_header(&header) {
            return snakemake_benchmark::read(&header, path);
        }
    }
    bail!(
        "no header was found: a Nextflow trace has the column name or process, and a Snakemake benchmark the columns s and max_rss"
    )
}

impl Request {
    pub(crate) fn run(self, connection: &Connection, out: Output) -> Result<ExitCode> {
        let (mut runs, mut notices) = (Vec::new(), BTreeSet::new());
        for path in self.traces.iter().map(|path| files(path)).collect::<Result<Vec<_>>>()?.concat()
        {
            let trace = read(&path).with_context(|| path.display().to_string())?;
            notices.extend(trace.notices);
            runs.push(trace.tasks);
        }
        ensure!(runs.iter().any(|tasks| !tasks.is_empty()), "the traces have no tasks");
        let fleet = match &self.fleet {
            Some(file) => Fleet::from_file(file)?,
            None => Fleet::from_server(connection).unwrap_or_else(|error| {
                notices.insert(printable(&format!("there is no advice on nodes without scores, so give --fleet FILE or a server: {error:#}")));
                Fleet::default()
            }),
        };
        notices.iter().for_each(|notice| eprintln!("notice: {notice}"));

        let advice = advise(&runs, &fleet.nodes);
        let Some(format) = self.format else { return out.show(&advice, show::advice) };
        let config = format.write(&advice.processes, self.scheduler, &fleet)?;
        advice.forecast.iter().for_each(|forecast| eprintln!("{}", show::forecast(forecast)));
        let mut with_config = serde_json::to_value(&advice)?;
        with_config["config"] = config.as_str().into();
        out.show(&with_config, |_| config)
    }
}
