//! The form in which a finding is stored.

use profiler_core::Time;
use profiler_core::finding::{Finding, FindingKind};
use profiler_core::metric::Metric;
use profiler_core::name::NodeName;
use serde::{Deserialize, Serialize};

#[derive(Serialize, Deserialize)]
pub(super) struct StoredFinding {
    node: NodeName,
    kind: FindingKind,
    metric: Option<Metric>,
    site_metric: Option<Metric>,
    confirmed: bool,
    runs: usize,
    shortfall: f64,
    value: f64,
    expected: f64,
    evidence: String,
    since: Option<Time>,
    subject: Option<String>,
    cause: Option<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    nodes: Vec<NodeName>,
}

impl From<Finding> for StoredFinding {
    fn from(finding: Finding) -> Self {
        Self {
            metric: finding.metric.filter(|metric| metric.is_basic()),
            site_metric: finding.metric.filter(|metric| !metric.is_basic()),
            node: finding.node,
            kind: finding.kind,
            confirmed: finding.confirmed,
            runs: finding.runs,
            shortfall: finding.shortfall,
            value: finding.value,
            expected: finding.expected,
            evidence: finding.evidence,
            since: finding.since,
            subject: finding.subject,
            cause: finding.cause,
            nodes: finding.nodes,
        }
    }
}

impl From<StoredFinding> for Finding {
    fn from(stored: StoredFinding) -> Self {
        Self {
            metric: stored.metric.or(stored.site_metric),
            node: stored.node,
            kind: stored.kind,
            confirmed: stored.confirmed,
            runs: stored.runs,
            shortfall: stored.shortfall,
            value: stored.value,
            expected: stored.expected,
            evidence: stored.evidence,
            since: stored.since,
            subject: stored.subject,
            cause: stored.cause,
            nodes: stored.nodes,
        }
    }
}
