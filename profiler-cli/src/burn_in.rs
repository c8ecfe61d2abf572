//! `profiler burn-in`: starts burn-ins through the agents, follows them, and shows their results.

use std::collections::HashMap;
use std::process::ExitCode;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use anyhow::{Result, bail, ensure};
use humantime_serde::re::humantime;
use profiler_core::api::{CommandTerms, NodeAction};
use profiler_core::burn_in::{BurnIn, BurnInPage, BurnInStatus};
use profiler_core::table::Table;
use profiler_core::text::{bytes, count, duration, join, printable};
use profiler_remote::Remote;

use crate::node_list::NodeList;
use crate::output::{Output, bad_news_if, or_dash, paragraphs, progress_bar};
use crate::show::minute;

const POLL_INTERVAL: Duration = Duration::from_secs(1);

/// A node whose agent has shown no burn-in for this many polls in a row is no longer waited for. That is time for a
/// reboot.
const MOST_SILENT_POLLS: usize = 900;

#[derive(clap::Args)]
pub(crate) struct Request {
    #[command(flatten)]
    nodes: NodeList,
    /// How long, such as 2h. Without it, follow the burn-ins that run and show the latest results
    #[arg(long = "for", value_name = "PERIOD", value_parser = humantime::parse_duration)]
    period: Option<Duration>,
    /// Stop the nodes' burn-ins
    #[arg(long, conflicts_with = "period")]
    stop: bool,
}

impl Request {
    pub(crate) fn run(self, server: &Remote, out: Output) -> Result<ExitCode> {
        if self.stop {
            return out.done(&self.nodes.run(NodeAction::StopBurnIn, server)?);
        }
        let is_interrupted = Arc::new(AtomicBool::new(false));
        if self.period.is_some() {
            signal_hook::flag::register(signal_hook::consts::SIGINT, is_interrupted.clone())?;
            let terms = CommandTerms { period: self.period, ..CommandTerms::default() };
            eprintln!("{}", self.nodes.run_with(NodeAction::BurnIn, terms, server)?.message);
        }
        let page = self.follow(server, &is_interrupted)?;
        out.show(&page, describe)?;
        let has_failure = page.nodes.iter().flat_map(|node| &node.latest).any(BurnIn::has_failed);
        ensure!(
            has_failure || page.nodes.iter().all(has_passed),
            "there is no verdict on some nodes"
        );
        Ok(bad_news_if(has_failure))
    }

    fn follow(&self, server: &Remote, is_interrupted: &AtomicBool) -> Result<BurnInPage> {
        let mut page = server.burn_ins(self.nodes.host_list())?;
        let orders: HashMap<_, _> =
            page.nodes.iter().filter_map(|node| Some((node.name.clone(), node.order?))).collect();
        let longest = orders.values().map(|order| order.seconds);
        let bar = progress_bar("seconds", longest.fold(0.0, f64::max) as usize)?;
        let mut silent_polls = 0;
        while page.nodes.iter().any(|node| node.order.is_some()) && silent_polls < MOST_SILENT_POLLS
        {
            std::thread::sleep(POLL_INTERVAL);
            if is_interrupted.load(Ordering::Relaxed) {
                bar.finish_and_clear();
                eprintln!("{}", self.nodes.run(NodeAction::StopBurnIn, server)?.message);
                bail!("interrupted");
            }
            // The burn-ins outlast a restart of the server, and so does the wait for them.
            let answer = server.burn_ins(self.nodes.host_list());
            let running =
                answer.iter().flat_map(|page| &page.nodes).filter_map(|node| node.running_for_s);
            let slowest = running.reduce(f64::min);
            silent_polls = if slowest.is_some() { 0 } else { silent_polls + 1 };
            slowest.into_iter().for_each(|seconds| bar.set_position(seconds as u64));
            page = if silent_polls < MOST_SILENT_POLLS { answer.unwrap_or(page) } else { answer? };
        }
        // An earlier result must not pass for that of a burn-in that was stopped, or has not answered.
        for node in &mut page.nodes {
            let ordered_at = orders.get(&node.name).map(|order| order.ordered_at);
            node.latest.take_if(|run| ordered_at.is_some() && run.ordered_at != ordered_at);
        }
        Ok(page)
    }
}

fn has_passed(node: &BurnInStatus) -> bool {
    node.latest.as_ref().is_some_and(|run| run.passed)
}

fn describe(BurnInPage { nodes }: &BurnInPage) -> String {
    let rows = nodes.iter().map(|node| {
        let run = node.latest.as_ref();
        let result = match run {
            None if node.order.is_some() => "no answer",
            None => "none, or stopped",
            Some(run) if run.passed => "passed",
            Some(run) if run.has_failed() => "FAILED",
            Some(_) => "stopped",
        };
        [
            node.name.to_string(),
            result.into(),
            or_dash(run.map(|run| minute(run.started_at))),
            or_dash(run.map(|run| duration(run.seconds))),
            or_dash(run.map(|run| run.cpus.len())),
            or_dash(run.map(|run| run.gpus.len())),
            or_dash(run.map(|run| bytes(run.memory_tested_bytes))),
            or_dash(run.map(|run| bytes(run.disk_tested_bytes))),
        ]
    });
    let header = ["NODE", "RESULT", "STARTED", ">RAN", ">CPUS", ">GPUS", ">MEMORY", ">DISK"];
    let details = nodes.iter().filter_map(|node| node.latest.as_ref()).flat_map(|run| {
        let outcome = (!run.passed).then(|| format!("{} {}.", run.node, run.in_words()));
        outcome.into_iter().chain(run.notes.iter().map(|note| format!("{}: {note}.", run.node)))
    });
    let details = join(details.map(|line| printable(&line)), "\n");
    let passed = nodes.iter().filter(|node| has_passed(node)).count();
    let total = format!("{passed} of {} passed.", count(nodes.len(), "node"));
    paragraphs([Table::with_header(header).rows(rows), details, total])
}
