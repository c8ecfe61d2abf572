//! Findings with their evidence.

use profiler_core::finding::Finding;
use profiler_core::table::Table;

use crate::output::or_dash;

pub(crate) fn list(findings: &[Finding]) -> String {
    if findings.is_empty() {
        return "No findings: no node is slower than its twins or its own past.".into();
    }
    let rows = findings.iter().map(|finding| {
        let state = if finding.confirmed { "confirmed" } else { "unconfirmed" };
        [
            finding.node.to_string(),
            state.into(),
            or_dash(finding.since.map(super::minute)),
            finding.evidence.clone(),
        ]
    });
    Table::with_header(["NODE", "FINDING", "SINCE", "EVIDENCE"]).rows(rows)
}
