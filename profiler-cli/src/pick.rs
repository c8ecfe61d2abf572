//! `profiler pick`: the nodes that would run a job fastest now.

use std::process::ExitCode;

use anyhow::Result;
use nix::unistd::{Group, getegid, getgroups};
use profiler_analysis::pick::parse_memory;
use profiler_core::status::{Candidate, PickQuery, Picked};
use profiler_core::table::Table;
use profiler_core::text::{bytes, count, join};
use profiler_remote::Remote;
use serde::Deserialize;
use serde_json::json;

use crate::output::{Output, bad_news_if, or_dash};

/// Also the `[pick]` table, which gives the defaults.
#[derive(Default, clap::Args, Deserialize)]
pub(crate) struct JobRequest {
    /// Free cores that the job needs on each node [default: 1]
    #[arg(long, value_name = "N")]
    cores: Option<u32>,
    /// Free memory that the job needs on each node, such as 32G
    #[arg(long, value_name = "SIZE")]
    memory: Option<String>,
    /// Free GPUs that the job needs on each node [default: 0]
    #[arg(long, value_name = "N")]
    gpus: Option<usize>,
    /// What limits the job, such as mem_bandwidth [default: the speed of its cores, or of its GPUs]
    #[arg(long = "for", value_name = "METRIC")]
    #[serde(rename = "for")]
    metric: Option<String>,
    /// How many nodes [default: 1]
    #[arg(long, value_name = "N")]
    count: Option<std::num::NonZeroUsize>,
}

fn own_groups() -> Vec<String> {
    let ids = getgroups().unwrap_or_default().into_iter().chain([getegid()]);
    ids.filter_map(|id| Some(Group::from_gid(id).ok()??.name)).collect()
}

impl JobRequest {
    pub(crate) fn run(
        self,
        defaults: Self,
        plain: bool,
        server: &Remote,
        out: Output,
    ) -> Result<ExitCode> {
        let job = PickQuery {
            cores: self.cores.or(defaults.cores),
            memory: self.memory.or(defaults.memory),
            gpus: self.gpus.or(defaults.gpus),
            metric: self.metric.or(defaults.metric),
            count: self.count.or(defaults.count),
            groups: Some(own_groups().join(",")),
        };
        let memory_bytes = job.memory.as_deref().map_or(Ok(0), parse_memory)?;
        let Picked { nodes, closest, fitting, drained, shared_names } = server.pick(&job)?;
        for name in &shared_names {
            eprintln!("warning: {}", crate::status::shared_name_warning(name));
        }
        if !nodes.is_empty() {
            for node in nodes.iter().filter(|node| plain && node.unreliable) {
                eprintln!(
                    "warning: {0} is ranked on an unreliable score: see `profiler node {0}`",
                    node.name
                );
            }
            let names = || join(nodes.iter().map(|node| &node.name), ",");
            return out
                .show(&json!({ "nodes": nodes }), |_| if plain { names() } else { table(&nodes) });
        }
        let memory =
            if memory_bytes > 0 { format!(" and {}", bytes(memory_bytes)) } else { String::new() };
        let gpus =
            job.gpus.filter(|&gpus| gpus > 0).map(|gpus| format!(" and {}", count(gpus, "GPU")));
        eprintln!(
            "Nothing fits: {} {}{memory}{} free, and you asked for {}.",
            crate::show::have(fitting),
            count(job.cores.unwrap_or(1) as usize, "core"),
            gpus.unwrap_or_default(),
            job.count.map_or(1, usize::from)
        );
        match () {
            () if out.json => {
                out.show(&json!({ "nodes": [], "closest": closest }), |_| String::new())?;
            }
            () if closest.is_empty() && drained > 0 => {
                eprintln!(
                    "Every node is drained, in maintenance or offline: see `profiler status`."
                )
            }
            () if closest.is_empty() => {
                eprintln!("No node is online. Each needs `profiler-client agent`.")
            }
            () => eprintln!("The closest:\n{}", table(&closest)),
        }
        Ok(bad_news_if(true))
    }
}

fn table(nodes: &[Candidate]) -> String {
    let rows = nodes
        .iter()
        .map(|node| [node.name.to_string(), or_dash(node.group.as_ref()), node.reason.clone()]);
    Table::with_header(["NODE", "GROUP", "WHY"]).rows(rows)
}
