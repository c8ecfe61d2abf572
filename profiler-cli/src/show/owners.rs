//! What each group of owners has and uses, and what was done to guests.

use profiler_core::load::Action;
use profiler_core::table::Table;
use profiler_core::text::percent;
use profiler_core::usage::Share;
use serde::Serialize;

use super::minute;
use crate::output::{or_dash, paragraphs};

#[derive(Serialize)]
pub(crate) struct Report {
    pub(crate) owners: Vec<Share>,
    pub(crate) actions: Vec<Action>,
}

pub(super) fn shares(owners: &[Share]) -> String {
    let rows = owners.iter().map(|owner| {
        let (owned, used) =
            (or_dash(owner.share_owned.map(percent)), or_dash(owner.share_used.map(percent)));
        [
            owner.name.clone(),
            format!("{:.1}", owner.cores_owned),
            owned,
            format!("{:.1}", owner.cores_used),
            used,
        ]
    });
    Table::with_header(["OWNER", ">CORES OWNED", ">OF ALL CORES", ">CORES USED", ">OF ALL USE"])
        .rows(rows)
}

pub(crate) fn report(report: &Report) -> String {
    let actions = report.actions.iter().map(|action| {
        let process = format!("{} ({})", action.program, action.pid);
        [
            minute(action.time),
            action.node.to_string(),
            action.user.clone(),
            process,
            format!("{:.0}%", action.cpu_percent),
            action.outcome.clone(),
        ]
    });
    let none =
        "No node that reports has owners. List them under [owners] in the client's configuration.";
    paragraphs([
        if report.owners.is_empty() { none.into() } else { shares(&report.owners) },
        if report.actions.is_empty() {
            String::new()
        } else {
            Table::with_header(["TIME", "NODE", "GUEST", "PROCESS", ">CPU", "ACTION"]).rows(actions)
        },
    ])
}
