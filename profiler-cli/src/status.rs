//! `profiler status`: one line a node.

use std::collections::{BTreeMap, BTreeSet};
use std::process::ExitCode;

use anyhow::Result;

use profiler_core::hosts;
use profiler_core::label::Health;
use profiler_core::name::{GroupName, NodeName};
use profiler_core::status::{Condition, NodeStatus, State, StatusFilter};
use profiler_core::table::Table;
use profiler_core::text::{bytes, duration, join, percent, printable};
use profiler_remote::Remote;

use crate::output::{Output, or_dash, paragraphs};
use crate::show::NO_NODES;

const MOST_OVERDUE: usize = 10;

#[derive(Clone, clap::Args)]
pub(crate) struct Filter {
    /// Only the nodes of this group
    #[arg(long, value_name = "NAME")]
    group: Option<GroupName>,
    /// Only the nodes on which this user has processes
    #[arg(long, value_name = "NAME")]
    user: Option<String>,
    /// Only the nodes in this state
    #[arg(long)]
    state: Option<Condition>,
    /// Only the nodes with this text in their names, including retired ones
    #[arg(long, value_name = "TEXT")]
    search: Option<String>,
}

impl From<Filter> for StatusFilter {
    fn from(Filter { group, user, state, search }: Filter) -> Self {
        Self { group, user, state, search, ..Self::default() }
    }
}

impl Filter {
    pub(crate) fn run(self, server: &Remote, out: Output) -> Result<ExitCode> {
        let filter = StatusFilter::from(self);
        let none = if filter == StatusFilter::default() { NO_NODES } else { "No node matches." };
        out.show(&server.status(&filter)?, |page| {
            if page.nodes.is_empty() { none.into() } else { list(&page.nodes) }
        })
    }
}

pub(crate) fn state(node: &NodeStatus) -> String {
    let state = match (node.state, node.silent_for_s) {
        (State::Offline, Some(seconds)) => format!("offline {}", duration(seconds)),
        (State::Offline, None) => "offline, no agent".into(),
        (state, _) => state.as_str().replace('_', " "),
    };
    let out = node.out_of_service.as_ref().map(|out| out.state.as_str().replace('_', " "));
    let marks = [
        (node.health == Some(Health::Degraded), "degraded"),
        (node.drained, "drained"),
        (node.cordoned, "cordoned"),
        (node.reserved_for_test, "reserved for a test"),
        (node.unverified && node.state != State::Retired, "unverified"),
    ];
    let marks = marks.into_iter().filter(|(holds, _)| *holds).map(|(_, mark)| mark.to_owned());
    join([state].into_iter().chain(out).chain(marks), ", ")
}

/// One line for the nodes that are out of service for the same reason.
fn out_of_service(nodes: &[NodeStatus]) -> String {
    let mut by_words = BTreeMap::<String, Vec<&str>>::new();
    for (node, out) in nodes.iter().filter_map(|node| Some((node, node.out_of_service.as_ref()?))) {
        by_words.entry(out.in_words()).or_default().push(node.name.as_str());
    }
    let line = |(words, names): (String, Vec<&str>)| {
        let each = if names.len() > 1 { "Each of " } else { "" };
        printable(&format!("{each}{} {words}.", hosts::abbreviate(names)))
    };
    join(by_words.into_iter().map(line), "\n")
}

pub(crate) fn users(node: &NodeStatus) -> String {
    if node.users_hidden {
        return "hidden".into();
    }
    let working = node.users.iter().map(|user| {
        match user.programs.first().filter(|_| user.cpu_percent >= 1.0) {
            Some(program) => format!("{} {:.0}% ({program})", user.name, user.cpu_percent),
            None => user.name.clone(),
        }
    });
    let only_present = node
        .logged_in
        .iter()
        .filter(|name| node.users.iter().all(|user| user.name != **name))
        .cloned();
    printable(&join(working.chain(only_present), ", "))
}

pub(crate) fn free_cores(node: &NodeStatus) -> String {
    or_dash(node.free_cores.zip(node.usable_cores).map(|(free, usable)| format!("{free}/{usable}")))
}

/// How many GPUs are free, how hard they all work, and for whom.
pub(crate) fn gpus(node: &NodeStatus) -> String {
    if node.gpus.is_empty() {
        return "-".into();
    }
    let known: Vec<f64> = node.gpus.iter().filter_map(|gpu| gpu.utilisation).collect();
    let mean = (!known.is_empty())
        .then(|| format!(", {}", percent(known.iter().sum::<f64>() / known.len() as f64)));
    let users: BTreeSet<&String> = node.gpus.iter().flat_map(|gpu| &gpu.users).collect();
    let users = if users.is_empty() { String::new() } else { format!(" ({})", join(users, ", ")) };
    printable(&format!(
        "{}/{} free{}{users}",
        node.free_gpus,
        node.gpus.len(),
        mean.unwrap_or_default()
    ))
}

pub(crate) fn shared_name_warning(name: &NodeName) -> String {
    format!(
        "More than one agent reports as {name}, so its load is unsure. Give each its own --node."
    )
}

fn list(nodes: &[NodeStatus]) -> String {
    let any_owned = nodes.iter().any(|node| !node.owners.is_empty());
    let any_gpus = nodes.iter().any(|node| !node.gpus.is_empty());
    let rows = nodes.iter().map(|node| {
        let cpu = or_dash(node.cpu_percent.map(|percent| format!("{percent:.0}%")));
        let cells = [
            node.name.to_string(),
            or_dash(node.group.as_ref()),
            state(node),
            cpu,
            free_cores(node),
            or_dash(node.memory_free_bytes.map(bytes)),
        ];
        cells
            .into_iter()
            .chain(any_gpus.then(|| gpus(node)))
            .chain(any_owned.then(|| join(&node.owners, ",")))
            .chain([users(node)])
    });
    let header = ["NODE", "GROUP", "STATE", ">CPU", ">FREE CORES", ">FREE MEMORY"]
        .into_iter()
        .chain(any_gpus.then_some("GPUS"))
        .chain(any_owned.then_some("OWNERS"))
        .chain(["USERS"]);
    let overdue = nodes.iter().filter_map(|node| {
        let overdue = node.overdue.as_ref()?;
        Some(printable(&format!(
            "{} wants a profile, since {}; {}.",
            node.name,
            overdue.due.reason(),
            overdue.obstacle
        )))
    });
    let mut overdue: Vec<String> = overdue.collect();
    if overdue.len() > MOST_OVERDUE {
        let more = overdue.split_off(MOST_OVERDUE).len();
        overdue.push(format!("So do {more} more: see `overdue` in --json."));
    }
    let shared =
        nodes.iter().filter(|node| node.name_shared).map(|node| shared_name_warning(&node.name));
    paragraphs([
        Table::with_header(header).rows(rows),
        out_of_service(nodes),
        join(shared, "\n"),
        overdue.join("\n"),
    ])
}
