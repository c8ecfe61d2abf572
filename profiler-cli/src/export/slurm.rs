//! Replacements for a site's `NodeName` lines, with a feature and a weight from each node's group.

mod conf;

use std::collections::BTreeSet;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use profiler_core::group::Groups;
use profiler_core::hosts::HostIndex;
use profiler_core::label::Health;
use profiler_core::node::Node;
use profiler_core::text::join;
use serde::Serialize;

use conf::NodeLine;

/// Marks the feature that we added, so that the next export can replace it.
const MARK: &str = "profiler:";

/// Room between groups for a site's own adjustments.
const WEIGHT_STEP: usize = 10;

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum First {
    Fast,
    Slow,
}

#[derive(clap::Args)]
pub(crate) struct Wish {
    /// The site's configuration
    #[arg(long, env = "SLURM_CONF", value_name = "FILE", default_value = "/etc/slurm/slurm.conf")]
    slurm_conf: PathBuf,
    /// Which nodes Slurm should fill first. Degraded nodes come last
    #[arg(long, default_value = "fast")]
    first: First,
}

#[derive(Default, Serialize)]
pub(super) struct Export {
    pub(super) lines: Vec<String>,
    /// Slurm's nodes that match no grouped node, and keep their settings.
    unmatched: Vec<String>,
    /// Grouped nodes that Slurm does not have.
    not_in_slurm: Vec<String>,
}

impl Wish {
    pub(super) fn export(&self, nodes: &[Node], groups: &Groups) -> Result<Export> {
        let lines = conf::read(&self.slurm_conf)?;
        ensure!(
            !lines.is_empty(),
            "{} has no NodeName line: give the site's file with --slurm-conf",
            self.slurm_conf.display()
        );
        let ranked = |node: &Node| {
            groups.groups.iter().position(|group| node.group.as_ref() == Some(&group.name))
        };
        let grouped =
            || nodes.iter().filter_map(|node| Some((node.name.as_str(), (node, ranked(node)?))));
        let (index, mut unused) = (
            HostIndex::new(grouped()),
            grouped().map(|(_, (node, _))| &node.name).collect::<BTreeSet<_>>(),
        );
        let (mut export, mut default_features) = (Export::default(), None);
        for line in lines {
            if line.is_default() {
                default_features = line.features().map(String::from).or(default_features);
                export.lines.push(line.to_string());
                continue;
            }
            let singles = line.split().with_context(|| line.place.clone())?;
            let find = |single: &NodeLine| {
                index.find(single.name()).or_else(|| index.find(single.get("NodeHostname")?))
            };
            export.unmatched.extend(
                singles
                    .iter()
                    .filter(|single| find(single).is_none())
                    .map(|single| single.name().into()),
            );
            if singles.iter().all(|single| find(single).is_none()) {
                export.lines.push(line.to_string());
                continue;
            }
            for mut single in singles {
                if let Some((node, rank)) = find(&single) {
                    unused.remove(&node.name);
                    let count = groups.groups.len();
                    let place = if self.first == First::Fast { rank } else { count - 1 - rank };
                    let place = if Health::of(&node.labels) == Some(Health::Degraded) {
                        count
                    } else {
                        place
                    };
                    assign(
                        &mut single,
                        default_features.as_deref(),
                        groups.groups[rank].name.as_str(),
                        (place + 1) * WEIGHT_STEP,
                    );
                }
                export.lines.push(single.to_string());
            }
        }
        export.not_in_slurm = unused.iter().map(ToString::to_string).collect();
        Ok(export)
    }
}

fn assign(line: &mut NodeLine, default_features: Option<&str>, group: &str, weight: usize) {
    let (before, marked) = line.comment.split_once(MARK).unwrap_or((&line.comment, ""));
    let (ours, after) = marked.trim().split_once(' ').unwrap_or((marked.trim(), ""));
    let comment = format!("{} {after}", before.trim()).trim().to_owned();
    let own = line
        .features()
        .or(default_features)
        .unwrap_or_default()
        .split(',')
        .map(str::trim)
        .filter(|feature| !feature.is_empty() && *feature != ours);
    let own: Vec<&str> = own.collect();
    // A feature that the site had anyway is not ours to remove later.
    let added = (!own.contains(&group)).then_some(group);
    let features = join(own.iter().copied().chain(added), ",");
    line.comment =
        format!("{comment} {}", added.map(|group| format!("{MARK} {group}")).unwrap_or_default())
            .trim()
            .into();
    line.set(&["Features", "Feature"], features);
    line.set(&["Weight"], weight.to_string());
}

impl Export {
    pub(super) fn warn(&self) {
        if !self.unmatched.is_empty() {
            eprintln!(
                "warning: these match no grouped node and keep their weight, by default 1, which Slurm fills first: {}",
                self.unmatched.join(" ")
            );
        }
        if !self.not_in_slurm.is_empty() {
            eprintln!(
                "notice: these grouped nodes are not in Slurm: {}",
                self.not_in_slurm.join(" ")
            );
        }
    }
}
