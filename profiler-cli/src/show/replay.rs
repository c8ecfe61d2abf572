//! The result of `profiler group FILE`.

use profiler_analysis::Replay;
use profiler_core::diagnosis::diagnose;
use profiler_core::finding::Finding;
use profiler_core::group::Groups;
use profiler_core::label::LabelChange;
use profiler_core::node::Node;
use profiler_core::text::count;
use serde::Serialize;

use crate::output::paragraphs;

const LATEST_CHANGES: usize = 20;

#[derive(Serialize)]
pub(crate) struct Report {
    #[serde(flatten)]
    groups: Groups,
    nodes: Vec<Node>,
    findings: Vec<Finding>,
    changes: Vec<LabelChange>,
}

impl Report {
    pub(crate) fn new(Replay { assessment, changes }: Replay) -> Self {
        let groups = assessment.to_groups();
        let nodes: Vec<Node> = assessment.nodes.into_values().collect();
        let of_nodes = nodes.iter().flat_map(|node| node.findings.clone());
        let findings = assessment.kind_findings.into_iter().chain(of_nodes).collect();
        Self { groups, nodes, findings, changes }
    }

    pub(crate) fn for_people(&self) -> String {
        let latest = &self.changes[self.changes.len().saturating_sub(LATEST_CHANGES)..];
        let changes = (!latest.is_empty()).then(|| {
            format!(
                "{} along the way; the latest:\n{}",
                count(self.changes.len(), "label change"),
                super::nodes::changes(latest)
            )
        });
        paragraphs([
            super::groups::list(&self.groups),
            super::findings::list(&diagnose(&self.findings)),
            changes.unwrap_or_default(),
        ])
    }
}
