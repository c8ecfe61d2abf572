//! The groups side by side.

use profiler_core::group::{Group, Groups};
use profiler_core::metric::Metric;
use profiler_core::table::Table;
use profiler_core::text::{count, join, number, printable};

use super::{NO_NODES, have, headings, metrics_of, names};
use crate::output::{or_dash, paragraphs};

pub(crate) fn list(all: &Groups) -> String {
    let suite = printable(&or_dash(all.suite.as_ref()));
    let waiting = (!all.waiting.is_empty()).then(|| {
        let wanted = all
            .suite
            .as_ref()
            .map_or("no scores".into(), |_| format!("no reliable scores of the suite {suite}"));
        format!(
            "Waiting for a profile, since {} {wanted}: {}",
            have(all.waiting.len()),
            names(&all.waiting)
        )
    });
    if all.groups.is_empty() {
        return waiting.unwrap_or_else(|| NO_NODES.into());
    }
    let metrics = metrics_of(all.groups.iter().map(|group| &group.centroid));
    let cell = |group: &Group, metric| {
        Some(format!(
            "{} [{}]",
            number(*group.centroid.get(metric)?),
            or_dash(group.tiers.get(metric))
        ))
    };
    let rows = all.groups.iter().map(|group| {
        [group.name.to_string(), group.nodes.len().to_string()]
            .into_iter()
            .chain(metrics.iter().map(|metric| or_dash(cell(group, metric))))
    });
    let silhouette = all
        .fit
        .silhouette
        .zip(all.fit.in_words())
        .map(|(score, words)| format!(": {words} (silhouette {score:.2})"))
        .unwrap_or_default();
    paragraphs([
        summaries(all),
        Table::with_header(headings(&["GROUP", ">NODES"], &metrics)).rows(rows),
        Table::default()
            .rows(all.groups.iter().map(|group| [group.name.to_string(), names(&group.nodes)])),
        format!(
            "{} on the suite {suite}{silhouette}. In brackets is the tier: 3 is fastest.",
            count(all.groups.len(), "group")
        ),
        per_cpu(all).unwrap_or_default(),
        unreliable(all).unwrap_or_default(),
        unused_names(all).unwrap_or_default(),
        waiting.unwrap_or_default(),
    ])
}

/// What each group is, and how many times faster than the slowest.
fn summaries(all: &Groups) -> String {
    let measured = metrics_of(all.summaries.values().map(|summary| &summary.times_slowest));
    let of_cpu: Vec<Metric> = measured
        .iter()
        .copied()
        .filter(|metric| [Metric::CpuSingle, Metric::CpuMulti].contains(metric))
        .collect();
    let metrics = if of_cpu.is_empty() { &measured[..measured.len().min(1)] } else { &of_cpu };
    let rows = all.groups.iter().filter_map(|group| {
        let summary = all.summaries.get(&group.name)?;
        let ratios = metrics.iter().filter_map(|metric| {
            Some(format!("{:.1} x in {metric}", summary.times_slowest.get(metric)?))
        });
        let hardware = match &summary.hardware[..] {
            [] => "unknown".into(),
            [only] => only.name.clone(),
            [first, others @ ..] => format!(
                "{} ({}), and {}",
                first.name,
                count(first.nodes, "node"),
                count(others.len(), "other kind")
            ),
        };
        Some([group.name.to_string(), join(ratios, ", "), hardware])
    });
    if measured.is_empty() {
        String::new()
    } else {
        Table::with_header(["GROUP", "AGAINST THE SLOWEST", "HARDWARE"]).rows(rows)
    }
}

fn per_cpu(all: &Groups) -> Option<String> {
    let metrics = join(metrics_of(all.groups.iter().map(|group| &group.per_cpu)), ", ");
    (!metrics.is_empty()).then(|| {
        format!("These tiers rank the score for each CPU, which is what a job gets: {metrics}.")
    })
}

fn unused_names(all: &Groups) -> Option<String> {
    (!all.unused_names.is_empty()).then(|| {
        format!(
            "These names in [grouping.names] match no node, or only nodes whose group has another: {}.",
            join(&all.unused_names, ", ")
        )
    })
}

fn unreliable(all: &Groups) -> Option<String> {
    (!all.unreliable.is_empty()).then(|| {
        format!(
            "These scores are unreliable, and are used only because no node has better ones: {}. \
             `profiler node NAME` gives the cause.",
            join(&all.unreliable, ", ")
        )
    })
}
