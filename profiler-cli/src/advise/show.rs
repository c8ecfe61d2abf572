//! The advice, for people.

use profiler_analysis::workflow::{Advice, Forecast, ProcessAdvice};
use profiler_core::table::Table;
use profiler_core::text::{bytes, join, percent};

use crate::output::{or_dash, paragraphs};

fn row(process: &ProcessAdvice) -> [String; 7] {
    [
        process.name.clone(),
        or_dash(process.cpus),
        or_dash(process.cpus_before),
        or_dash(process.memory_bytes.map(bytes)),
        or_dash(process.memory_bytes_before.map(bytes)),
        if process.prefers_fast_nodes { "fast" } else { "any" }.into(),
        process.reason.clone(),
    ]
}

fn clock(seconds: f64) -> String {
    let seconds = seconds as u64;
    format!("{}:{:02}:{:02}", seconds / 3600, seconds / 60 % 60, seconds % 60)
}

pub(super) fn forecast(forecast: &Forecast) -> String {
    let gain = |seconds: f64| match 1.0 - seconds / forecast.replayed_s.max(1.0) {
        gain if gain.abs() < 0.005 || forecast.replayed_s < 1.0 => "no change".into(),
        gain => {
            format!("{} {}", percent(gain.abs()), if gain > 0.0 { "shorter" } else { "longer" })
        }
    };
    let advised = [
        ("Replayed under the advice", forecast.advised_s),
        ("  with its requests alone", forecast.with_requests_only_s),
        ("  with its nodes alone", forecast.with_placement_only_s),
    ];
    let as_it_was =
        [("The recorded run", forecast.recorded_s), ("Replayed as it was", forecast.replayed_s)];
    let rows =
        as_it_was.map(|(title, seconds)| [title.into(), clock(seconds), String::new()]).into_iter();
    Table::default().rows(
        rows.chain(advised.map(|(title, seconds)| [title.into(), clock(seconds), gain(seconds)])),
    )
}

pub(super) fn advice(advice: &Advice) -> String {
    let header = ["PROCESS", ">CPUS", ">WAS", ">MEMORY", ">WAS", "NODES", "WHY"];
    let expectation = match &advice.forecast {
        Some(all) => paragraphs([forecast(all), join(&all.assumptions, "\n")]),
        None => "There is no replay, since the traces do not say when the tasks were submitted and completed.".into(),
    };
    paragraphs([Table::with_header(header).rows(advice.processes.iter().map(row)), expectation])
}
