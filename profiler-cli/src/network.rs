//! `profiler network`: starts a test, waits for it, and shows its result.

use std::collections::BTreeMap;
use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Result, bail, ensure};
use profiler_core::name::NodeName;
use profiler_core::network::{NetworkTest, NodeResult};
use profiler_core::table::Table;
use profiler_core::text::{count, join, number, percent, printable};
use profiler_remote::Remote;

use crate::output::{Output, bad_news_if, or_dash, paragraphs, progress_bar};
use crate::show::{minute, names};

const POLL_INTERVAL: Duration = Duration::from_millis(500);

pub(crate) fn test(server: &Remote, nodes: Vec<NodeName>, out: Output) -> Result<ExitCode> {
    eprintln!("{}", server.start_network_test(nodes)?.message);
    let mut test = server.network_test()?;
    let (started_at, total) = (test.started_at, test.remaining);
    let bar = progress_bar("nodes tested", total)?;
    while test.is_running() {
        std::thread::sleep(POLL_INTERVAL);
        test = server.network_test()?;
        ensure!(test.started_at == started_at, "another test has begun: see `profiler events`");
        bar.set_position(total.saturating_sub(test.remaining) as u64);
    }
    drop(bar);
    let status = show(&test, out)?;
    if let Some(cause) = &test.interrupted {
        bail!("the test ended early, because {cause}");
    }
    ensure!(!test.nodes.is_empty(), "no two nodes were free to be tested");
    Ok(status)
}

pub(crate) fn show(test: &NetworkTest, out: Output) -> Result<ExitCode> {
    out.show(test, describe)?;
    Ok(bad_news_if(!test.suspects.is_empty()))
}

fn row(node: &NodeResult) -> [String; 7] {
    let share =
        node.net_bandwidth.zip(node.link_mbps).map(|(speed, link)| speed * 8.0 / f64::from(link));
    [
        node.name.to_string(),
        or_dash(node.net_bandwidth.map(|speed| format!("{} MB/s", number(speed)))),
        or_dash(node.link_mbps.map(|link| format!("{} Gb/s", number(f64::from(link) / 1e3)))),
        or_dash(share.map(percent)),
        or_dash(node.net_latency.map(|time| format!("{} µs", number(time)))),
        or_dash(node.mtu),
        node.partners.to_string(),
    ]
}

fn describe(test: &NetworkTest) -> String {
    let Some(started_at) = test.started_at else {
        return "The network has not been tested. Run `profiler network test`.".into();
    };
    let header = ["NODE", ">BANDWIDTH", ">LINK", ">OF LINK", ">ROUND TRIP", ">MTU", ">PARTNERS"];
    let table = (!test.nodes.is_empty())
        .then(|| Table::with_header(header).rows(test.nodes.iter().map(row)));
    let suspects = test
        .nodes
        .iter()
        .filter_map(|node| Some(format!("Suspect {}: {}.", node.name, node.suspicion.as_ref()?)));
    let problems = test
        .problems
        .iter()
        .map(|pair| format!("Pair {}: {}.", join(&pair.nodes, " and "), pair.problem));
    let mut by_reason = BTreeMap::<&str, Vec<&NodeName>>::new();
    test.passed_over
        .iter()
        .for_each(|node| by_reason.entry(&node.reason).or_default().push(&node.name));
    let passed_over =
        by_reason.iter().map(|(reason, nodes)| format!("Passed over {}: {reason}.", names(nodes)));
    let state = match &test.interrupted {
        _ if test.is_running() => {
            format!("is running, with {} to go", count(test.remaining, "node"))
        }
        Some(cause) => format!("ended early, because {cause}"),
        None => format!(
            "measured {} and found {}",
            count(test.nodes.len(), "node"),
            count(test.suspects.len(), "suspect")
        ),
    };
    let notes = suspects.chain(problems).chain(passed_over).map(|line| printable(&line));
    paragraphs([
        table.unwrap_or_default(),
        join(notes, "\n"),
        format!("The test of {} {state}.", minute(started_at)),
    ])
}
