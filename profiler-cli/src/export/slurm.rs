//! Replacements for a site's `NodeName` lines, with a feature and a weight from each node's group.

mod conf;
mod note;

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
use note::Note;

/// Slurm's weight for a node that is given none.
const DEFAULT_WEIGHT: u32 = 1;

/// Room between groups for a site's own adjustments.
const WEIGHT_STEP: usize = 10;

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum FillOrder {
    Fast,
    Slow,
}

#[derive(clap::Args)]
pub(crate) struct SlurmOptions {
    /// The site's configuration
    #[arg(long, env = "SLURM_CONF", value_name = "FILE", default_value = "/etc/slurm/slurm.conf")]
    slurm_conf: PathBuf,
    /// Which of the nodes that the site weighs alike Slurm should fill first. Degraded ones come last
    #[arg(long, default_value = "fast")]
    first: FillOrder,
}

#[derive(Default, Serialize)]
pub(super) struct Export {
    pub(super) lines: Vec<String>,
    /// Slurm's nodes that match no grouped node, and keep their place in the order.
    unmatched: Vec<String>,
    /// Grouped nodes that Slurm does not have.
    not_in_slurm: Vec<String>,
}

impl SlurmOptions {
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
        let lines = SiteLine::all(lines)?;
        let of_nodes = lines.iter().filter(|site| !site.line.is_default());
        let site_weights: BTreeSet<u32> = of_nodes.map(|site| site.weight).collect();
        // Each of the site's weights gets a band of its own, with room for every group in it.
        let band_width = ((groups.groups.len() + 2) * WEIGHT_STEP).next_multiple_of(100);
        let mut export = Export::default();
        for site in &lines {
            if site.line.is_default() {
                export.lines.push(site.line.to_string());
                continue;
            }
            let band = site_weights.range(..site.weight).count() * band_width;
            let without_group = |line: &NodeLine| {
                // An unmatched node's weight is rewritten too, or it could fall into another band.
                let keeps_weight =
                    site_weights.len() == 1 || (band == 0 && site.weight == DEFAULT_WEIGHT);
                if keeps_weight { line.clone() } else { site.rewrite(line, None, band + 1) }
            };
            let singles = site.line.split().with_context(|| site.line.place.clone())?;
            let find = |single: &NodeLine| {
                index.find(single.name()).or_else(|| index.find(single.get("NodeHostname")?))
            };
            let unmatched = singles.iter().filter(|single| find(single).is_none());
            export.unmatched.extend(unmatched.map(|single| single.name().into()));
            if singles.iter().all(|single| find(single).is_none()) {
                export.lines.push(without_group(&site.line).to_string());
                continue;
            }
            for single in &singles {
                let Some((node, rank)) = find(single) else {
                    export.lines.push(without_group(single).to_string());
                    continue;
                };
                unused.remove(&node.name);
                let weight = band + (self.place(node, rank, groups) + 1) * WEIGHT_STEP;
                let group = groups.groups[rank].name.as_str();
                export.lines.push(site.rewrite(single, Some(group), weight).to_string());
            }
        }
        export.not_in_slurm = unused.iter().map(ToString::to_string).collect();
        Ok(export)
    }

    /// Where a node comes among those that the site weighs alike, from 0.
    fn place(&self, node: &Node, rank: usize, groups: &Groups) -> usize {
        match self.first {
            _ if Health::of(&node.labels) == Some(Health::Degraded) => groups.groups.len(),
            FillOrder::Fast => rank,
            FillOrder::Slow => groups.groups.len() - 1 - rank,
        }
    }
}

/// A line with the settings that the site meant for it, whatever an earlier export has changed.
struct SiteLine {
    line: NodeLine,
    note: Note,
    weight: u32,
    /// What the `DEFAULT` lines before it give.
    default_weight: u32,
    default_features: Option<String>,
}

impl SiteLine {
    fn all(lines: Vec<NodeLine>) -> Result<Vec<Self>> {
        let (mut all, mut default_weight, mut default_features) =
            (Vec::new(), DEFAULT_WEIGHT, None);
        for line in lines {
            let note = Note::of(&line)?;
            let written = line.weight()?.filter(|_| note.added_feature.is_none());
            let weight = note.site_weight.or(written).unwrap_or(default_weight);
            if line.is_default() {
                default_weight = weight;
                default_features = line.features().map(String::from).or(default_features);
            }
            let default_features = default_features.clone();
            all.push(Self { line, note, weight, default_weight, default_features });
        }
        Ok(all)
    }

    /// This line, or one node's part of it, with a new weight and any group as a feature.
    fn rewrite(&self, line: &NodeLine, group: Option<&str>, weight: usize) -> NodeLine {
        let (mut line, mut note) = (line.clone(), self.note.clone());
        if let Some(group) = group {
            let written = line.features().or(self.default_features.as_deref()).unwrap_or_default();
            let ours = note.added_feature.take();
            let is_sites =
                |feature: &&str| !feature.is_empty() && Some(*feature) != ours.as_deref();
            let own: Vec<&str> = written.split(',').map(str::trim).filter(is_sites).collect();
            // A feature that the site had anyway is not ours to remove later.
            let added = (!own.contains(&group)).then_some(group);
            let features = join(own.iter().copied().chain(added), ",");
            line.set(&["Features", "Feature"], features);
            note.added_feature = added.map(String::from);
        }
        let is_implied = note.added_feature.is_some() && self.weight == self.default_weight;
        note.site_weight = (!is_implied).then_some(self.weight);
        line.set(&["Weight"], weight.to_string());
        line.comment = note.to_string();
        line
    }
}

impl Export {
    pub(super) fn warn(&self) {
        if !self.unmatched.is_empty() {
            eprintln!(
                "warning: these match no grouped node, so Slurm may fill them before the ranked ones: {}",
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
