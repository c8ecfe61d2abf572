//! Scores before and after a time.

use profiler_core::comparison::{Comparison, KindComparison, MetricChange};
use profiler_core::table::Table;
use profiler_core::text::{count, join, number, printable};

use super::minute;
use crate::output::paragraphs;

fn row(change: &MetricChange) -> [String; 7] {
    let verdict = match (change.beyond_noise, change.faster) {
        (false, _) => "within noise",
        (true, true) => "FASTER",
        (true, false) => "SLOWER",
    };
    [
        change.metric.to_string(),
        number(change.before),
        number(change.after),
        change.unit.clone(),
        format!("{:+.1}%", 100.0 * change.change),
        format!("{:.1}%", 100.0 * change.noise),
        verdict.into(),
    ]
}

fn kind(kind: &KindComparison) -> String {
    let title = format!(
        "{}: {} before, {} after",
        kind.name,
        count(kind.nodes_before, "node"),
        kind.nodes_after
    );
    let header = ["METRIC", ">BEFORE", ">AFTER", "UNIT", ">CHANGE", ">NOISE", "VERDICT"];
    let table = (!kind.metrics.is_empty())
        .then(|| Table::with_header(header).rows(kind.metrics.iter().map(row)));
    let changes = kind.changes.iter().map(|change| {
        format!(
            "The {} changed from {} to {} on {}.",
            change.item,
            change.from,
            change.to,
            count(change.nodes, "node")
        )
    });
    let other_nodes = kind.metrics.iter().any(|change| !change.same_nodes);
    let notes = changes
        .chain(other_nodes.then(|| "The nodes after are other ones than those before.".into()))
        .chain(kind.notes.clone());
    join(
        [printable(&title)].into_iter().chain(table).chain(notes.map(|note| printable(&note))),
        "\n",
    )
}

pub(crate) fn report(comparison: &Comparison) -> String {
    if comparison.kinds.is_empty() {
        return "There are no profiles to compare.".into();
    }
    let legend = format!(
        "This compares the runs before and after {}. NOISE is the largest change that chance would explain.",
        minute(comparison.at)
    );
    paragraphs(comparison.kinds.iter().map(kind).chain([legend]))
}
