//! `profiler check`: holds nodes to a specification.

mod page;

use std::collections::HashMap;
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use humantime_serde::re::humantime;
use profiler_core::api::{CommandTerms, NodeAction, NodeCommand};
use profiler_core::delivery::{DeliveryReport, DeliveryRequest, NodeVerdict, Shortfall};
use profiler_core::name::NodeKey;
use profiler_core::table::Table;
use profiler_core::text::{count, duration};
use profiler_remote::Remote;

use crate::input;
use crate::node_list::Selection;
use crate::output::{Output, bad_news_if, paragraphs, progress_bar};

const POLL_INTERVAL: Duration = Duration::from_secs(1);

#[derive(clap::Args)]
pub(crate) struct Request {
    /// A TOML file that says what each node must have and score; - is standard input
    #[arg(required_unless_present = "from")]
    spec: Option<PathBuf>,
    #[command(flatten)]
    nodes: Selection,
    /// Also write the report as one page that prints well
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,
    /// Ask the nodes for new profiles, and wait for them
    #[arg(long)]
    fresh: bool,
    /// How long to wait for new profiles
    #[arg(long, value_name = "PERIOD", default_value = "15m", value_parser = humantime::parse_duration)]
    timeout: Duration,
    /// Check nothing, and print the specification that this good node would pass
    #[arg(long, value_name = "NODE", conflicts_with_all = ["spec", "html", "fresh"])]
    from: Option<NodeKey>,
}

impl Request {
    pub(crate) fn run(self, server: &Remote, out: Output) -> Result<ExitCode> {
        if let Some(node) = &self.from {
            return out.show(&server.specification(node)?, |written| written.spec.clone());
        }
        let path = self.spec.unwrap_or_default();
        let spec = input::open(&path)
            .and_then(input::read_text)
            .with_context(|| path.display().to_string())?;
        let request = DeliveryRequest { spec, nodes: self.nodes.host_list() };
        let mut report = server.check_delivery(&request)?;
        if report.requirements.len() == 1 {
            eprintln!("warning: {} asks for nothing but a recent profile", path.display());
        }
        if self.fresh {
            report = with_fresh_profiles(report, &request, self.timeout, server)?;
        }
        out.show(&report, describe)?;
        if let Some(path) = self.html {
            std::fs::write(&path, page::render(&report))
                .with_context(|| format!("cannot write {}", path.display()))?;
        }
        Ok(bad_news_if(!report.passed))
    }
}

/// Checks again once each node has a newer profile than in `before`. One that gives none fails.
fn with_fresh_profiles(
    before: DeliveryReport,
    request: &DeliveryRequest,
    timeout: Duration,
    server: &Remote,
) -> Result<DeliveryReport> {
    let online = server
        .status(&Default::default())?
        .nodes
        .into_iter()
        .filter(|node| node.state.is_reporting());
    let online: std::collections::HashSet<_> = online.map(|node| node.name).collect();
    let earlier: HashMap<_, _> =
        before.nodes.iter().map(|node| (node.name.clone(), node.profiled_at)).collect();
    let is_fresh = |node: &NodeVerdict| node.scored_at > earlier.get(&node.name).copied().flatten();
    let asked = Vec::from_iter(earlier.keys().filter(|name| online.contains(name)).cloned());

    let (mut report, start, bar) =
        (before, Instant::now(), progress_bar("nodes profiled", asked.len())?);
    if !asked.is_empty() {
        eprintln!(
            "Waiting up to {} for new profiles of {}.",
            duration(timeout.as_secs_f64()),
            count(asked.len(), "node")
        );
        server.act_on_nodes(&NodeCommand {
            action: NodeAction::Reprofile,
            nodes: asked.clone(),
            terms: CommandTerms::default(),
        })?;
    }
    while bar.position() < asked.len() as u64 && start.elapsed() < timeout {
        std::thread::sleep(POLL_INTERVAL);
        report = server.check_delivery(request)?;
        let done = report.nodes.iter().filter(|node| online.contains(&node.name) && is_fresh(node));
        bar.set_position(done.count() as u64);
    }
    for node in report.nodes.iter_mut().filter(|node| !is_fresh(node) && node.profiled_at.is_some())
    {
        let found = match online.contains(&node.name) {
            true => format!(
                "no reliable one came in {}: see `profiler status`",
                duration(timeout.as_secs_f64())
            ),
            false => "none: its agent is offline".into(),
        };
        node.failures.insert(0, Shortfall::new("profile", "a new one", found));
        (node.passed, report.passed) = (false, false);
    }
    Ok(report)
}

fn verdict(report: &DeliveryReport) -> String {
    let (all, failed) =
        (report.nodes.len(), report.nodes.iter().filter(|node| !node.passed).count());
    match failed {
        0 => format!("Passed: {} checked, and none failed.", count(all, "node")),
        _ => format!("FAILED: {failed} of {} did not meet the specification.", count(all, "node")),
    }
}

fn describe(report: &DeliveryReport) -> String {
    let failures = report.nodes.iter().flat_map(|node| {
        node.failures.iter().map(|failure| {
            [
                node.name.to_string(),
                failure.item.clone(),
                failure.expected.clone(),
                failure.found.clone(),
            ]
        })
    });
    let table = (!report.passed)
        .then(|| Table::with_header(["NODE", "ITEM", "EXPECTED", "FOUND"]).rows(failures));
    paragraphs([table.unwrap_or_default(), verdict(report)])
}
