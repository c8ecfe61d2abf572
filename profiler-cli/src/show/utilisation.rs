//! Allocated beside really used, with power.

use clap::ValueEnum;
use profiler_core::table::Table;
use profiler_core::text::{bytes, number, percent, printable};
use profiler_core::usage::{Use, Utilisation};

use super::minute;
use crate::output::{or_dash, paragraphs};

const MOST_USERS: usize = 20;

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub(crate) enum By {
    Partition,
    Group,
    Owner,
    User,
    Node,
}

type Column = (&'static str, fn(&Use) -> Option<String>);

const COLUMNS: [Column; 13] = [
    (">CORES", |row| row.cores.map(number)),
    (">ALLOCATED", |row| with_share(row.cpus_allocated, row.cpu_allocation)),
    (">USED", |row| with_share(row.cores_used, row.utilisation)),
    (">BY SPEED", |row| row.weighted_utilisation.map(percent)),
    (">GPUS ALLOCATED", |row| with_share(row.gpus_allocated, row.gpu_allocation)),
    (">GPU USE", |row| row.gpu_utilisation.map(percent)),
    (">MEMORY", |row| row.memory_used_bytes.map(|used| bytes(used as u64))),
    (">WATTS", |row| row.watts.map(number)),
    (">KWH", |row| row.kwh.map(number)),
    (">MEASURED", |row| row.measured_share.map(percent)),
    (">WORK/W", |row| row.work_per_watt.map(number)),
    (">CELSIUS", |row| row.celsius.map(|degrees| format!("{degrees:.0}"))),
    ("COVERS", |row| row.power_covers.clone()),
];

fn with_share(amount: Option<f64>, share: Option<f64>) -> Option<String> {
    Some(format!(
        "{:.1}{}",
        amount?,
        share.map(|share| format!(" ({})", percent(share))).unwrap_or_default()
    ))
}

/// Only the columns in which some row has a figure.
fn table<'a>(heading: &str, rows: impl IntoIterator<Item = &'a Use>) -> String {
    let rows: Vec<&Use> = rows.into_iter().collect();
    let columns: Vec<&Column> =
        COLUMNS.iter().filter(|(_, cell)| rows.iter().any(|row| cell(row).is_some())).collect();
    let cells = rows.iter().map(|row| {
        [row.name.clone()].into_iter().chain(columns.iter().map(|(_, cell)| or_dash(cell(row))))
    });
    if columns.is_empty() {
        String::new()
    } else {
        Table::with_header([heading].into_iter().chain(columns.iter().map(|(name, _)| *name)))
            .rows(cells)
    }
}

pub(crate) fn report(report: &Utilisation, by: Option<By>) -> String {
    let shows = |part| by.map_or(part != By::Node, |only| only == part);
    let total = || [&report.total];
    let tables = [
        (shows(By::Partition) && !report.partitions.is_empty())
            .then(|| table("PARTITION", report.partitions.iter().chain(total()))),
        shows(By::Group).then(|| table("GROUP", report.groups.iter().chain(total()))),
        shows(By::Node).then(|| table("NODE", report.nodes.iter().chain(total()))),
        (shows(By::Owner) && !report.owners.is_empty())
            .then(|| super::owners::shares(&report.owners)),
        shows(By::User).then(|| {
            table("USER", report.users.iter().take(by.map_or(MOST_USERS, |_| usize::MAX)))
        }),
    ];
    let tables = paragraphs(tables.into_iter().flatten());
    let notes = [
        tables.is_empty().then(|| "Nothing is reported for this. Nodes need `profiler-client agent`, and partitions `agent --slurm`.".into()),
        report.since.filter(|_| !tables.is_empty()).map(|since| format!("Means since {}.", minute(since))),
        tables.contains("MEASURED").then(|| "MEASURED is the share of the power that meters gave; the rest is estimated from load.".into()),
    ];
    paragraphs([
        tables,
        profiler_core::text::join(
            notes.into_iter().flatten().chain(report.notes.iter().map(|note| printable(note))),
            "\n",
        ),
    ])
}
