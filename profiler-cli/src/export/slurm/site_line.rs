//! A `NodeName` line with the settings that the site meant for it, whatever an earlier export has changed.

use anyhow::Result;
use profiler_core::slurm::weights::{DEFAULT_WEIGHT, Features, SiteNode, has_gpus};

use super::conf::NodeLine;
use super::note::Note;

pub(super) struct SiteLine {
    pub(super) line: NodeLine,
    pub(super) node: SiteNode,
    note: Note,
    /// The weight that the `DEFAULT` lines before this line give.
    default_weight: u32,
    default_features: Option<String>,
}

impl SiteLine {
    pub(super) fn all(lines: &[NodeLine]) -> Result<Vec<Self>> {
        let (mut all, mut default_weight) = (Vec::new(), DEFAULT_WEIGHT);
        let (mut default_features, mut default_gres) = (None, None);
        for line in lines {
            let note = Note::of(line)?;
            let written = line.weight()?.filter(|_| note.added_feature.is_none());
            let weight = note.site_weight.or(written).unwrap_or(default_weight);
            let gres = line.get("Gres").or(default_gres);
            if line.is_default() {
                (default_weight, default_gres) = (weight, gres);
                default_features = line.features().map(String::from).or(default_features);
            }
            all.push(Self {
                line: line.clone(),
                node: SiteNode { weight, has_gpus: gres.is_some_and(has_gpus) },
                default_features: default_features.clone(),
                note,
                default_weight,
            });
        }
        Ok(all)
    }

    /// This line, or one node's part of it, with any group as a feature. With no new `weight` it has the site's own.
    pub(super) fn rewrite(
        &self,
        line: &NodeLine,
        group: Option<&str>,
        weight: Option<usize>,
    ) -> NodeLine {
        let (mut line, mut note) = (line.clone(), self.note.clone());
        if let Some(group) = group {
            let written = line.features().or(self.default_features.as_deref()).unwrap_or_default();
            let features = Features::with_group(written, note.added_feature.as_deref(), group);
            note.added_feature = features.added.map(String::from);
            line.set(&["Features", "Feature"], features.all.join(","));
        }
        let is_implied = note.added_feature.is_some() && self.node.weight == self.default_weight;
        let needs_note = weight.is_some() || note.added_feature.is_some();
        note.site_weight = (needs_note && !is_implied).then_some(self.node.weight);
        match weight {
            Some(weight) => line.set(&["Weight"], weight.to_string()),
            None if self.node.weight == self.default_weight => line.remove(&["Weight"]),
            None => line.set(&["Weight"], self.node.weight.to_string()),
        }
        line.comment = note.to_string();
        line
    }

    /// Whether an earlier export has given this line a weight or a feature.
    pub(super) fn was_exported(&self) -> bool {
        self.note.site_weight.is_some() || self.note.added_feature.is_some()
    }
}
