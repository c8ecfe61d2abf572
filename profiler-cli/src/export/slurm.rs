//! Replacements for a site's `NodeName` lines, with a feature and a weight from each node's group.

mod conf;
mod note;
mod output;
mod site_line;

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result, ensure};
use profiler_analysis::scheduling::{Fitness, Ranking};
use profiler_core::hosts::{self, HostIndex};
use profiler_core::name::GroupName;
use profiler_core::node::{Node, NodeScore};
use profiler_core::slurm::weights::{FillOrder, Weights};
use profiler_core::text::join;
use profiler_remote::Remote;
use serde::Serialize;

use crate::choice::one_of;
use crate::output::Output;
use conf::{NodeLine, SlurmConf};
use site_line::SiteLine;

#[derive(clap::Args)]
pub(crate) struct SlurmOptions {
    /// The site's configuration
    #[arg(long, env = "SLURM_CONF", value_name = "FILE", default_value = "/etc/slurm/slurm.conf")]
    slurm_conf: PathBuf,
    /// Which of the nodes that the site weighs alike Slurm should fill first. Those with GPUs come later, and degraded ones last
    #[arg(long, default_value = "fast", value_parser = one_of(&FillOrder::ALL, FillOrder::name))]
    first: FillOrder,
    /// Write to this file. In one that is part of the configuration, only its NodeName lines are replaced
    #[arg(long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Print only the option of sbatch that keeps a parallel job in one group, the fastest that has room
    #[arg(long, conflicts_with_all = ["first", "output"])]
    together: bool,
}

#[derive(Default, Serialize)]
struct Export {
    lines: Vec<String>,
    /// Whether the lines have weights. Any weight would switch off a topology plugin's placement.
    weighted: bool,
    /// Slurm's nodes that match no grouped node, and keep their place in the order.
    unmatched: Vec<String>,
    /// Grouped nodes that Slurm does not have.
    not_in_slurm: Vec<String>,
    /// Slurm's nodes that have an unreliable score.
    unreliable: Vec<String>,
    /// For each `NodeName` line that was read, the lines that take its place.
    #[serde(skip)]
    replacements: Vec<Vec<String>>,
    /// The groups that Slurm has nodes of. It refuses a job that names any other.
    #[serde(skip)]
    groups: BTreeSet<GroupName>,
}

impl SlurmOptions {
    pub(super) fn run(&self, server: &Remote, out: Output) -> Result<ExitCode> {
        let conf = conf::read(&self.slurm_conf)?;
        ensure!(
            !conf.nodes.is_empty(),
            "{} has no NodeName line: give the site's file with --slurm-conf. \
             The shell's > empties a file before it is read, so write to one with --output",
            self.slurm_conf.display()
        );
        let ranking = Ranking::of(&server.groups()?.groups);
        let export = self.export(&conf, &server.nodes()?.nodes, &ranking)?;
        if self.together {
            ensure!(!export.groups.is_empty(), "none of Slurm's nodes has a group yet");
            let groups = ranking.for_cpu_work().filter(|group| export.groups.contains(group));
            let constraint = format!("[{}]", join(groups, "|"));
            let option = format!("--constraint=\"{constraint}\"");
            return out.show(&serde_json::json!({ "constraint": constraint }), |_| option);
        }
        export.warn();
        let Some(path) = &self.output else {
            return out.show(&export, |export| export.lines.join("\n"));
        };
        let message = output::write(path, &conf, &export.replacements)
            .with_context(|| format!("cannot write {}, which is left as it was", path.display()))?;
        out.show(&export, |_| message)
    }

    fn export(&self, conf: &SlurmConf, nodes: &[Node], ranking: &Ranking) -> Result<Export> {
        let grouped = Vec::from_iter(nodes.iter().filter_map(|node| {
            let group = node.group.as_ref()?;
            Some((node, group, ranking.rank(group, Fitness::of(node))?))
        }));
        let index = HostIndex::new(grouped.iter().map(|&ranked| (ranked.0.name.as_str(), ranked)));
        let mut unused: BTreeSet<_> = grouped.iter().map(|(node, ..)| &node.name).collect();
        let lines = SiteLine::all(&conf.nodes)?;
        let of_nodes = lines.iter().filter(|site| !site.line.is_default());
        let of_the_site = of_nodes.map(|site| site.node.weight).collect();
        let weights = Weights::new(of_the_site, conf.has_topology, ranking.len(), self.first);
        let weights = weights.as_ref();
        let mut export = Export { weighted: weights.is_some(), ..Export::default() };
        for site in &lines {
            if site.line.is_default() {
                export.replacements.push(vec![site.line.to_string()]);
                continue;
            }
            let without_group = |line: &NodeLine| match weights
                .and_then(|weights| weights.of_ungrouped(site.node))
            {
                None if weights.is_some() || !site.was_exported() => line.to_string(),
                weight => site.rewrite(line, None, weight).to_string(),
            };
            let singles = site.line.split().with_context(|| site.line.place.clone())?;
            let find = |single: &NodeLine| {
                index.find(single.name()).or_else(|| index.find(single.get("NodeHostname")?))
            };
            let mut rewrite = |single: &NodeLine| {
                let Some((node, group, rank)) = find(single) else {
                    export.unmatched.push(single.name().into());
                    return without_group(single);
                };
                unused.remove(&node.name);
                export.groups.insert(group.clone());
                if node.scores.values().any(NodeScore::is_unreliable) {
                    export.unreliable.push(single.name().into());
                }
                let weight = weights.map(|weights| weights.of_grouped(site.node, rank));
                site.rewrite(single, Some(group.as_str()), weight).to_string()
            };
            let one_by_one = singles.iter().map(&mut rewrite).collect();
            let has_match = singles.iter().any(|single| find(single).is_some());
            export.replacements.push(if has_match {
                one_by_one
            } else {
                vec![without_group(&site.line)]
            });
        }
        export.lines = export.replacements.concat();
        export.not_in_slurm = unused.iter().map(ToString::to_string).collect();
        Ok(export)
    }
}

impl Export {
    fn warn(&self) {
        if !self.weighted {
            eprintln!(
                "notice: the nodes get features and no weights, since a weight would override the topology plugin"
            );
        }
        if !self.unreliable.is_empty() {
            eprintln!(
                "warning: these have unreliable scores, so their groups may be wrong (see `profiler node NAME`): {}",
                hosts::abbreviate(self.unreliable.iter().map(String::as_str))
            );
        }
        if !self.unmatched.is_empty() {
            let effect =
                if self.weighted { ", so Slurm may fill them before the ranked ones" } else { "" };
            eprintln!("warning: these match no grouped node{effect}: {}", self.unmatched.join(" "));
        }
        if !self.not_in_slurm.is_empty() {
            eprintln!(
                "notice: these grouped nodes are not in Slurm: {}",
                self.not_in_slurm.join(" ")
            );
        }
    }
}
