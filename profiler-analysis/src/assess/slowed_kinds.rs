//! Makes one finding of a slowdown that most nodes of a kind have had together.

use std::collections::{BTreeMap, BTreeSet};

use profiler_core::Time;
use profiler_core::finding::{Finding, FindingKind};
use profiler_core::metric::Metric;
use profiler_core::name::{NodeName, natural_order};
use profiler_core::text::{count, join, percent};

use super::Assessment;
use super::health::TwinScores;
use super::subject::Subject;
use crate::twins::{Twins, shares_fall};

/// One kind's fall in one metric.
struct Fall<'a> {
    twins: Twins,
    size: f64,
    /// The nodes that share it, each with when it began there and in how many runs.
    onsets: Vec<(&'a Subject<'a>, Time, usize)>,
}

/// Finds the kinds that have slowed down. `next` must already have its common falls.
pub(super) fn find<'a>(
    subjects: &[Subject<'a>],
    twin_scores: &TwinScores<'a>,
    previous: &Assessment,
    next: &Assessment,
) -> Vec<Finding> {
    // Usually no kind has slowed down, and then the loop over the nodes can be skipped.
    if next.common_falls.is_empty() {
        return Vec::new();
    }
    let mut kinds = BTreeMap::<String, BTreeMap<Metric, Fall>>::new();
    for subject in subjects {
        let twins_of = twin_scores.twins_of(subject);
        for (metric, method, series) in subject.track.latest_series(next.thorough_disks) {
            let Some((twins, kind)) = twins_of(metric, method).zip(subject.kind.as_ref()) else {
                continue;
            };
            let Some(size) = twins.common_fall.filter(|&size| shares_fall(series, size)) else {
                continue;
            };
            let falls = kinds.entry(kind.to_string()).or_default();
            let (time, runs) = series.onset(size);
            let fall = falls.entry(metric).or_insert(Fall { twins, size, onsets: Vec::new() });
            fall.onsets.push((subject, time, runs));
        }
    }
    let finding = |(kind, falls): (String, _)| {
        let earlier =
            previous.kind_findings.iter().find(|found| found.subject.as_ref() == Some(&kind));
        describe(kind, &falls, earlier, next)
    };
    kinds.into_iter().filter_map(finding).collect()
}

fn describe(
    kind: String,
    falls: &BTreeMap<Metric, Fall>,
    earlier: Option<&Finding>,
    next: &Assessment,
) -> Option<Finding> {
    // The figures are those of the metric whose fall stands out most from its noise.
    let clarity = |(metric, fall): &(&Metric, &Fall)| fall.size / next.settings.noise(**metric);
    let (&metric, fall) = falls.iter().max_by(|a, b| clarity(a).total_cmp(&clarity(b)))?;
    let names: BTreeSet<&NodeName> =
        falls.values().flat_map(|fall| &fall.onsets).map(|(subject, ..)| subject.name).collect();
    let mut nodes: Vec<NodeName> = names.into_iter().cloned().collect();
    nodes.sort_by(|a, b| natural_order(a.as_str(), b.as_str()));

    let runs = middle(fall.onsets.iter().map(|&(.., runs)| runs))?;
    let since = middle(fall.onsets.iter().map(|&(_, time, _)| time))?;
    let since =
        earlier.and_then(|finding| finding.since).map_or(since, |earlier| earlier.min(since));
    let shortfall = |fall: &Fall| -(-fall.size).exp_m1();
    let sizes =
        falls.iter().map(|(metric, fall)| format!("{metric} by {}", percent(shortfall(fall))));
    let evidence = format!(
        "{} of the {} nodes of one kind ({kind}) have slowed down together against their own past: {}, in {}",
        nodes.len(),
        fall.twins.count.max(nodes.len()),
        join(sizes, ", "),
        count(runs, "run"),
    );
    let (spec, first) = (next.settings.spec(metric), nodes.first()?.clone());
    Some(Finding {
        metric: Some(metric),
        confirmed: runs >= next.settings.confirm_runs
            || earlier.is_some_and(|finding| finding.confirmed),
        runs,
        shortfall: shortfall(fall),
        value: spec.score(fall.twins.median),
        expected: spec.score(fall.twins.median + fall.size),
        subject: Some(kind),
        cause: common_change(fall).or_else(|| earlier?.cause.clone()),
        nodes,
        ..Finding::new(&first, FindingKind::KindSlower, since, evidence)
    })
}

fn middle<T: Ord + Copy>(values: impl Iterator<Item = T>) -> Option<T> {
    let mut values: Vec<T> = values.collect();
    values.sort_unstable();
    values.get(values.len() / 2).copied()
}

/// The setting or software that changed as the fall began, if it changed on at least a third of the nodes. On the other
/// nodes, noise may hide which run was the first slow one.
fn common_change(fall: &Fall) -> Option<String> {
    let mut counts = BTreeMap::<&String, usize>::new();
    for change in fall.onsets.iter().filter_map(|(subject, time, _)| subject.track.change_at(*time))
    {
        *counts.entry(change).or_default() += 1;
    }
    let (change, nodes) = counts.into_iter().max_by_key(|(_, nodes)| *nodes)?;
    (3 * nodes >= fall.onsets.len()).then(|| change.clone())
}
