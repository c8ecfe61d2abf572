//! All the findings about one node, or about one kind of machine, in one row.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::Time;
use crate::finding::{Finding, FindingKind};
use crate::hosts;
use crate::metric::Part;
use crate::name::NodeName;
use crate::text::join;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Diagnosis {
    /// The node's name. For a kind of machine that has slowed down together, a host list.
    pub name: String,
    pub confirmed: bool,
    /// The worst fault in a few plain words, such as `One GPU is slow`.
    #[serde(default)]
    pub headline: String,
    /// What is wrong, by how much, and against what.
    pub problem: String,
    #[schema(value_type = Option<String>, format = DateTime)]
    pub since: Option<Time>,
    /// The likely cause. Null where the evidence shows none.
    pub cause: Option<String>,
    /// What will clear the finding.
    pub remedy: String,
    /// Whether the node still takes work only because as many nodes as allowed are tainted or drained already.
    #[serde(default)]
    pub spared: bool,
}

/// One row for each node or kind of machine. A node's findings must be next to each other in the list.
pub fn diagnose(findings: &[Finding]) -> Vec<Diagnosis> {
    let are_of_one_node =
        |a: &Finding, b: &Finding| a.node == b.node && a.nodes.is_empty() && b.nodes.is_empty();
    findings.chunk_by(are_of_one_node).map(row).collect()
}

fn row(findings: &[Finding]) -> Diagnosis {
    let confirmed = findings.iter().any(|finding| finding.confirmed);
    let mut shown: Vec<&Finding> =
        findings.iter().filter(|finding| finding.confirmed == confirmed).collect();
    // What is broken comes before what is slow, and the worst first.
    shown.sort_by(|a, b| {
        a.kind.is_of_speed().cmp(&b.kind.is_of_speed()).then(b.shortfall.total_cmp(&a.shortfall))
    });
    let name = match &shown[0].nodes[..] {
        [] => shown[0].node.to_string(),
        nodes => hosts::abbreviate(nodes.iter().map(NodeName::as_str)),
    };
    Diagnosis {
        confirmed,
        headline: headline(shown[0], &shown),
        problem: join(shown.iter().map(|finding| &finding.evidence), "; "),
        since: shown.iter().filter_map(|finding| finding.since).min(),
        cause: shown.iter().find_map(|finding| finding.cause.clone()),
        remedy: remedy(shown[0], &name),
        name,
        spared: false,
    }
}

fn headline(worst: &Finding, all: &[&Finding]) -> String {
    let is_alone = all.iter().filter(|other| other.is_about_the_same_part(worst)).count() == 1;
    let part = match worst.metric.map(|metric| metric.part()) {
        Some(Part::Cpu) if worst.kind == FindingKind::SlowerThanOtherDevices => "One socket is",
        Some(Part::Cpu) => "The CPU is",
        // A throttled CPU lowers the memory's scores too. Slow memory does not lower the CPU's, whose benchmarks fit in the caches.
        Some(Part::Memory)
            if worst.other_metrics.iter().any(|metric| metric.part() == Part::Cpu) =>
        {
            "The CPU is"
        }
        Some(Part::Memory) => "The memory is",
        Some(Part::Disk) => "The disk is",
        Some(Part::Gpu) if worst.subject.is_some() && is_alone => "One GPU is",
        Some(Part::Gpu) => "A GPU is",
        Some(Part::Network) => "The network is",
        Some(Part::Site) | None => "The node is",
    };
    match worst.kind {
        FindingKind::SlowerThanTwins
        | FindingKind::SlowerThanBefore
        | FindingKind::SlowerThanOtherDevices => {
            return format!("{part} slow");
        }
        FindingKind::KindSlower => "A whole kind of machine has slowed down",
        FindingKind::HardwareLost => "Hardware is lost",
        FindingKind::LessThanTwins => "It has less hardware than its twins",
        FindingKind::BenchmarkFailed => "A benchmark has failed",
        FindingKind::CheckFailed => "A check is failing",
        FindingKind::HardwareError => "The hardware has had an error",
        FindingKind::BurnInFailed => "A burn-in has failed",
        FindingKind::Overheating => "It is overheating",
        FindingKind::Other => "Something is wrong",
    }
    .into()
}

fn remedy(finding: &Finding, name: &str) -> String {
    let accept = format!("If this is expected, run `profiler findings accept {}`.", quoted(name));
    let reprofile = if finding.is_about_network() {
        "`profiler network test`".into()
    } else {
        format!("`profiler reprofile {}`", quoted(name))
    };
    match finding.kind {
        _ if finding.untested => format!(
            "Its latest profile could not test this. If a run of {reprofile} cannot either, check the node yourself, and then run `profiler findings accept {}`.",
            quoted(name)
        ),
        _ if !finding.confirmed && finding.is_about_network() => {
            format!("Further runs of {reprofile} will confirm it or clear it.")
        }
        FindingKind::Overheating => {
            "Its next profile will show whether it is slow. Check its cooling.".into()
        }
        _ if !finding.confirmed => "The next runs will confirm it or clear it.".into(),
        FindingKind::CheckFailed => format!("It clears within a minute of the repair. {accept}"),
        FindingKind::HardwareError if finding.good_runs_to_clear.is_none() => {
            format!("After a repair, a reboot and a good profile clear it. {accept}")
        }
        FindingKind::BurnInFailed => format!(
            "After a repair, a pass of `profiler burn-in {}` clears it, if that lasts as long. {accept}",
            quoted(name)
        ),
        FindingKind::HardwareLost => format!("It clears once the hardware is back. {accept}"),
        _ => {
            let runs = match finding.good_runs_to_clear.unwrap_or(1) {
                1 => "One good run clears it".into(),
                2 => "Two good runs clear it".into(),
                runs => format!("{runs} good runs in a row clear it"),
            };
            format!("{runs}: after a repair, run {reprofile}. {accept}")
        }
    }
}

/// A shell would take a host list's brackets for a pattern.
fn quoted(name: &str) -> String {
    if name.contains('[') { format!("'{name}'") } else { name.into() }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::metric::Metric::{self, CpuMulti, MemBandwidth, MemLatency};

    #[test]
    fn the_memory_is_blamed_only_while_the_cpu_keeps_its_speed() {
        let headline = |other: Metric| {
            let slow = Finding::new(
                &"n1".parse().unwrap(),
                FindingKind::SlowerThanBefore,
                Time::UNIX_EPOCH,
                String::new(),
            );
            row(&[Finding { metric: Some(MemBandwidth), other_metrics: vec![other], ..slow }])
                .headline
        };
        assert_eq!(headline(CpuMulti), "The CPU is slow");
        assert_eq!(headline(MemLatency), "The memory is slow");
    }
}
