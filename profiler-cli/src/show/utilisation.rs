//! Allocated beside really used, with power.

use profiler_core::table::Table;
use profiler_core::text::{bytes, number, percent, printable};
use profiler_core::usage::{Placement, Scope, Use, Utilisation};

use super::minute;
use crate::output::{or_dash, paragraphs};

const MOST_USERS: usize = 20;

type Column = (&'static str, fn(&Use) -> Option<String>);

const OF_A_MOMENT: [Column; 12] = [
    (">CORES", |row| row.cores.map(number)),
    (">ALLOCATED", |row| with_share(row.cpus_allocated, row.cpu_allocation)),
    (">USED", |row| with_share(row.cores_used, row.utilisation)),
    (">BY SPEED", |row| row.weighted_utilisation.map(percent)),
    (">GPUS ALLOCATED", |row| with_share(row.gpus_allocated, row.gpu_allocation)),
    (">GPU USE", |row| row.gpu_utilisation.map(percent)),
    (">MEMORY", |row| row.memory_used_bytes.map(|used| bytes(used as u64))),
    (">WATTS", |row| row.watts.map(number)),
    (">MEASURED", |row| row.measured_share.map(percent)),
    (">WORK/W", |row| row.work_per_watt.map(number)),
    (">CELSIUS", |row| row.celsius.map(|degrees| format!("{degrees:.0}"))),
    ("COVERS", |row| row.power_covers.clone()),
];

const OF_A_PERIOD: [Column; 11] = [
    (">CORE-H GIVEN", |row| with_share(row.core_hours_allocated, row.cpu_allocation)),
    (">CORE-H USED", |row| with_share(row.core_hours, row.utilisation)),
    (">WEIGHTED", |row| with_share(row.weighted_core_hours, None)),
    (">BY SPEED", |row| row.weighted_utilisation.map(percent)),
    (">GPU-H GIVEN", |row| with_share(row.gpu_hours_allocated, row.gpu_allocation)),
    (">GPU-H USED", |row| with_share(row.gpu_hours, row.gpu_utilisation)),
    (">COST", |row| row.cost.map(|cost| format!("{cost:.2}"))),
    (">KWH", |row| row.kwh.map(number)),
    (">MEASURED", |row| row.measured_share.map(percent)),
    (">REPORTED", |row| row.coverage.map(percent)),
    (">SLURM SEEN", |row| row.slurm_coverage.map(percent)),
];

fn with_share(amount: Option<f64>, share: Option<f64>) -> Option<String> {
    Some(format!(
        "{:.1}{}",
        amount?,
        share.map(|share| format!(" ({})", percent(share))).unwrap_or_default()
    ))
}

/// A table with only the columns in which some row has a figure.
fn table<'a>(heading: &str, rows: impl IntoIterator<Item = &'a Use>) -> String {
    let rows: Vec<&Use> = rows.into_iter().collect();
    let is_period = rows.iter().any(|row| row.core_hours.or(row.core_hours_allocated).is_some());
    let all: &[Column] = if is_period { &OF_A_PERIOD } else { &OF_A_MOMENT };
    let columns: Vec<&Column> =
        all.iter().filter(|(_, cell)| rows.iter().any(|row| cell(row).is_some())).collect();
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

/// The busiest rows, unless all are asked for, and then the total.
fn busiest(heading: &str, rows: &[Use], total: &Use, in_full: bool) -> String {
    let shown = if in_full { rows.len() } else { rows.len().min(MOST_USERS) };
    // People have no capacity, so their total shows none.
    let total = Use {
        cores: None,
        utilisation: None,
        weighted_utilisation: None,
        gpu_utilisation: None,
        memory_used_bytes: None,
        cpu_allocation: None,
        gpu_allocation: None,
        work_per_watt: None,
        celsius: None,
        ..total.clone()
    };
    let table = table(heading, rows[..shown].iter().chain([&total]));
    match rows.len() - shown {
        0 => table,
        more => format!(
            "{table}\nThe total includes {more} more rows: see --by {}.",
            heading.to_lowercase()
        ),
    }
}

fn placement(placement: &Placement) -> String {
    format!(
        "{}\nOne CPU's speed in operations/s: {} where work ran, {} with blind placement, {} at best.",
        printable(&placement.verdict),
        number(placement.speed),
        number(placement.blind_speed),
        number(placement.best_speed),
    )
}

pub(crate) fn report(report: &Utilisation, by: Option<Scope>) -> String {
    let shows = |part| by.map_or(part != Scope::Node, |only| only == part);
    let total = || [&report.total];
    let tables = [
        (shows(Scope::Partition) && !report.partitions.is_empty())
            .then(|| table("PARTITION", report.partitions.iter().chain(total()))),
        shows(Scope::Group).then(|| table("GROUP", report.groups.iter().chain(total()))),
        shows(Scope::Node).then(|| table("NODE", report.nodes.iter().chain(total()))),
        (shows(Scope::Owner) && !report.owners.is_empty())
            .then(|| super::owners::shares(&report.owners)),
        (shows(Scope::Account) && !report.accounts.is_empty())
            .then(|| busiest("ACCOUNT", &report.accounts, &report.total, by.is_some())),
        (shows(Scope::User) && !report.users.is_empty())
            .then(|| busiest("USER", &report.users, &report.total, by.is_some())),
    ];
    let tables = paragraphs(tables.into_iter().flatten());
    let notes = [
        tables.is_empty().then(|| "Nothing is reported for this. Nodes need `profiler-client agent`, and partitions and accounts `agent --slurm`.".into()),
        report.since.zip(report.until).map(|(since, until)| format!("The period is from {} to {}.", minute(since), minute(until))),
        tables.contains("WEIGHTED").then(|| "WEIGHTED is the core-hours used, each counted by its CPU's speed over the cluster's mean.".into()),
        tables.contains("REPORTED").then(|| "REPORTED is the share of it for which use and energy are known.".into()),
        tables.contains("SLURM SEEN").then(|| "GIVEN is what Slurm allocated, and SLURM SEEN the share of the period for which that is known.".into()),
(shows(Scope::Partition) && report.partitions.len() > 1).then(|| "A node in several partitions counts in each, and once in the total.".into()),
        tables.contains("MEASURED").then(|| "MEASURED is the share of the power that meters gave; the rest is estimated from load.".into()),
    ];
    paragraphs([
        tables,
        report
            .placement
            .as_ref()
            .filter(|_| shows(Scope::Group))
            .map(placement)
            .unwrap_or_default(),
        profiler_core::text::join(
            notes.into_iter().flatten().chain(report.notes.iter().map(|note| printable(note))),
            "\n",
        ),
    ])
}
