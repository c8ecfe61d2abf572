//! One row for each node that has findings.

use profiler_core::diagnosis::Diagnosis;
use profiler_core::table::Table;
use profiler_core::text::join;

use crate::output::or_dash;

pub(crate) fn list(rows: &[Diagnosis]) -> String {
    if rows.is_empty() {
        return "No findings: no node is broken, or slower than its twins or its own past.".into();
    }
    let row = |row: &Diagnosis| {
        let state = if row.confirmed { "confirmed" } else { "unconfirmed" };
        let cause = row.cause.as_ref().map(|cause| format!("Likely cause: {cause}."));
        let sentences = [Some(format!("{}.", row.problem)), cause, Some(row.remedy.clone())];
        [
            row.name.clone(),
            state.into(),
            or_dash(row.since.map(super::minute)),
            join(sentences.into_iter().flatten(), " "),
        ]
    };
    Table::with_header(["NODE", "FINDING", "SINCE", "WHAT IS WRONG"]).rows(rows.iter().map(row))
}
