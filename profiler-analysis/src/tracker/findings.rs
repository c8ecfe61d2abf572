//! Makes one finding of each fault, however many metrics show it.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use profiler_core::finding::{Area, Finding, FindingKind};
use profiler_core::name::NodeName;
use profiler_core::text::{count, join, percent};

use super::{Case, Fault};

impl Fault {
    fn kind(self) -> FindingKind {
        match self {
            Self::Failure | Self::WrongResult | Self::MemoryErrors | Self::MissingDevice => {
                FindingKind::BenchmarkFailed
            }
            Self::HardwareLost => FindingKind::HardwareLost,
            Self::LessThanTwins => FindingKind::LessThanTwins,
            Self::BelowBaseline => FindingKind::SlowerThanBefore,
            Self::BelowTwins => FindingKind::SlowerThanTwins,
            Self::BelowOtherDevices => FindingKind::SlowerThanOtherDevices,
        }
    }
}

/// One finding for each fault, with breakages before slowdowns. `cause` gives the likely cause of a slowdown.
pub(crate) fn findings_of<'a>(
    node: &NodeName,
    open: impl Iterator<Item = &'a Case>,
    cause: impl Fn(&Case) -> Option<String>,
) -> Vec<Finding> {
    let mut faults = BTreeMap::<_, Vec<&Case>>::new();
    let (of_devices, of_node): (Vec<_>, Vec<_>) = open.partition(|case| case.key.device.is_some());
    let part = |case: &Case| (case.key.fault.kind().is_of_speed(), case.key.metric.map(Area::of));
    for case in &of_devices {
        faults.entry((part(case), &case.key.device)).or_default().push(case);
    }
    for case in of_node {
        // A node scores what its slowest device does, so a device that lags is the same fault.
        let lagging = of_devices.iter().filter(|other| {
            other.key.fault == Fault::BelowOtherDevices && part(other) == part(case)
        });
        let slowest = lagging.max_by(|a, b| a.evidence.severity.total_cmp(&b.evidence.severity));
        faults.entry((part(case), &slowest.unwrap_or(&case).key.device)).or_default().push(case);
    }
    let with_device = |((_, device), cases): ((_, &Option<String>), _)| {
        Some(Finding { subject: device.clone(), ..finding(node, cases, &cause)? })
    };
    faults.into_iter().filter_map(with_device).collect()
}

/// The finding for the cases of one fault. Unconfirmed cases count only while none is confirmed.
fn finding(
    node: &NodeName,
    mut cases: Vec<&Case>,
    cause: impl Fn(&Case) -> Option<String>,
) -> Option<Finding> {
    let confirmed = cases.iter().any(|case| case.confirmed);
    cases.retain(|case| case.confirmed == confirmed);
    cases.sort_by(|a, b| {
        a.key.fault.cmp(&b.key.fault).then(b.evidence.severity.total_cmp(&a.evidence.severity))
    });
    let lead = *cases.first()?;
    let (kind, is_slowness) = (lead.key.fault.kind(), lead.key.fault.kind().is_of_speed());
    let shortfall = |case: &Case| {
        if kind == FindingKind::BenchmarkFailed { 1.0 } else { case.evidence.severity }
    };
    let mut others = BTreeMap::new();
    for case in cases.iter().filter(|case| case.key.metric != lead.key.metric) {
        let Some(metric) = case.key.metric else { continue };
        others.entry(metric).or_insert(shortfall(case));
    }
    let mut worst_first = Vec::from_iter(&others);
    worst_first.sort_by_key(|(_, shortfall)| Reverse(shortfall.to_bits()));
    let also = match is_slowness {
        _ if others.is_empty() => String::new(),
        true => {
            let each = worst_first
                .iter()
                .map(|(metric, share)| format!("{metric} by {}", percent(**share)));
            format!("; also slower: {}", join(each, ", "))
        }
        false => format!("; also failed: {}", join(others.keys(), ", ")),
    };
    let runs = if lead.key.fault.is_conclusive() {
        String::new()
    } else {
        format!(", in {}", count(lead.bad_runs, "run"))
    };
    let since = cases.iter().map(|case| case.since).min()?;
    let to_clear =
        cases.iter().map(|case| case.good_runs_to_clear.saturating_sub(case.good_in_a_row)).max();
    Some(Finding {
        metric: lead.key.metric,
        other_metrics: others.into_keys().collect(),
        confirmed,
        runs: lead.bad_runs,
        tested_at: cases.iter().map(|case| case.tested_at).max(),
        good_runs_to_clear: to_clear.filter(|_| confirmed),
        shortfall: shortfall(lead),
        value: lead.evidence.value,
        expected: lead.evidence.expected,
        cause: is_slowness.then(|| cause(lead)).flatten(),
        ..Finding::new(node, kind, since, format!("{}{runs}{also}", lead.evidence.text))
    })
}
