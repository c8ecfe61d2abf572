//! One row for each node that has findings.

use profiler_core::api::FindingPage;
use profiler_core::diagnosis::Diagnosis;
use profiler_core::hosts;
use profiler_core::name::NodeName;
use profiler_core::table::Table;
use profiler_core::text::{join, shortened};

use crate::output::{or_dash, paragraphs};

/// The longest host list of unverified nodes to show, in characters.
const LONGEST_LIST: usize = 500;

pub(crate) fn page(page: &FindingPage) -> String {
    let names = hosts::abbreviate(page.unverified.iter().map(NodeName::as_str));
    let unverified = (!names.is_empty()).then(|| {
        format!(
            "Unverified, with no reliable profile lately: {}. See `profiler status --state unverified`.",
            shortened(&names, LONGEST_LIST)
        )
    });
    let found = if page.nodes.is_empty() && unverified.is_some() {
        "No findings.".into()
    } else {
        list(&page.nodes)
    };
    paragraphs([found].into_iter().chain(unverified))
}

pub(crate) fn list(rows: &[Diagnosis]) -> String {
    if rows.is_empty() {
        return "No findings: no node is broken, or slower than its twins or its own past.".into();
    }
    let row = |row: &Diagnosis| {
        let state = if row.confirmed { "confirmed" } else { "unconfirmed" };
        let cause = row.cause.as_ref().map(|cause| format!("Likely cause: {cause}."));
        let sentences =
            [Some(format!("{}: {}.", row.headline, row.problem)), cause, Some(row.remedy.clone())];
        [
            row.name.clone(),
            state.into(),
            or_dash(row.since.map(super::minute)),
            join(sentences.into_iter().flatten(), " "),
        ]
    };
    Table::with_header(["NODE", "FINDING", "SINCE", "WHAT IS WRONG"]).rows(rows.iter().map(row))
}
