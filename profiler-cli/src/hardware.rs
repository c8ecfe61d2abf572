//! `profiler hardware`: the kinds of machine, and what each gives for its price.

mod prices;

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result};
use profiler_core::hardware::{HardwareReport, MachineKind};
use profiler_core::metric::Metric;
use profiler_core::table::Table;
use profiler_core::text::{join, number, percent, printable};
use profiler_remote::Remote;

use crate::input;
use crate::output::{Output, or_dash, paragraphs};
use crate::show::{NO_NODES, names};
use crate::spreadsheet::numbers::DecimalMark;

#[derive(clap::Args)]
pub(crate) struct Request {
    /// A table with the columns `hardware` and `price`, of one node for an hour [default: the server's [prices]]
    #[arg(long, value_name = "FILE")]
    prices: Option<PathBuf>,
    /// The metric to rank by [default: cpu_multi]
    #[arg(long = "for", value_name = "METRIC")]
    metric: Option<String>,
    /// The decimal mark, where the table does not show whether 1,234 is a thousand
    #[arg(long, value_name = "MARK", requires = "prices")]
    decimal: Option<DecimalMark>,
}

impl Request {
    pub(crate) fn run(self, server: &Remote, out: Output) -> Result<ExitCode> {
        let read = |path: &PathBuf| {
            let notice =
                |text: String| eprintln!("notice: {}: {}", path.display(), printable(&text));
            let text = input::open(path).and_then(input::read_text);
            text.and_then(|text| prices::parse(&text, self.decimal, notice))
                .with_context(|| path.display().to_string())
        };
        let prices = self.prices.as_ref().map(read).transpose()?;
        out.show(&server.hardware(prices.as_ref(), self.metric.clone())?, describe)
    }
}

/// A figure with its rank among the kinds.
fn ranked(
    kind: &MachineKind,
    all: &[MachineKind],
    figure: fn(&MachineKind) -> Option<f64>,
) -> String {
    let rank = 1 + all.iter().filter(|other| figure(other) > figure(kind)).count();
    or_dash(figure(kind).map(|value| format!("{} (#{rank})", number(value))))
}

fn describe(report: &HardwareReport) -> String {
    let kinds = &report.kinds;
    if kinds.is_empty() {
        return NO_NODES.into();
    }
    let has_single = kinds.iter().any(|kind| kind.scores.contains_key(&Metric::CpuSingle));
    let mut metrics =
        Vec::from_iter(has_single.then_some(Metric::CpuSingle).into_iter().chain(report.metric));
    metrics.dedup();
    let has_prices = kinds.iter().any(|kind| kind.price.is_some());
    let rows = kinds.iter().map(|kind| {
        let score = |metric| {
            let spread = kind.spread.get(metric).map(|spread| format!(" ±{}", percent(*spread)));
            or_dash(
                kind.scores.get(metric).map(|score| number(*score) + &spread.unwrap_or_default()),
            )
        };
        let value = [
            or_dash(kind.price),
            ranked(kind, kinds, |kind| kind.speed_per_price),
            ranked(kind, kinds, |kind| kind.core_speed_per_price),
        ];
        let counts = [
            kind.name.clone(),
            kind.nodes.to_string(),
            kind.retired.to_string(),
            or_dash(kind.usable_cores),
        ];
        Vec::from_iter(
            counts
                .into_iter()
                .chain(metrics.iter().map(score))
                .chain(value.into_iter().filter(|_| has_prices))
                .chain([join(&kind.groups, " ")]),
        )
    });
    let mut header = crate::show::headings(&["HARDWARE", ">NODES", ">RETIRED", ">CORES"], &metrics);
    header.extend(
        [">PRICE", ">SPEED/PRICE", ">CORE SPEED/PRICE"]
            .into_iter()
            .filter(|_| has_prices)
            .map(String::from),
    );
    header.push("GROUPS".into());
    let notes = [
        Some("A score is the median of the kind's nodes, retired ones too, with their spread.".into()),
        report.metric.filter(|_| has_prices).map(|metric| {
            format!("SPEED/PRICE is the speed in {metric} over the price of a node. CORE SPEED/PRICE is cpu_single over the price of one core.")
        }),
        (!report.unused_prices.is_empty()).then(|| printable(&format!("These prices name no kind and no group: {}", names(&report.unused_prices)))),
    ];
    paragraphs([Table::with_header(header).rows(rows), join(notes.into_iter().flatten(), "\n")])
}
