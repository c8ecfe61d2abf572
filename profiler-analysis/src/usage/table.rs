//! A report of use as a table for a spreadsheet.

use profiler_core::text::{significant, spreadsheet_text};
use profiler_core::usage::{Scope, Use, Utilisation};

type Column = (&'static str, fn(&Use) -> Option<f64>);

const COLUMNS: [Column; 15] = [
    ("core_hours", |row| row.core_hours),
    ("core_hours_allocated", |row| row.core_hours_allocated),
    ("gpu_hours", |row| row.gpu_hours),
    ("gpu_hours_allocated", |row| row.gpu_hours_allocated),
    ("kwh", |row| row.kwh),
    ("measured_share", |row| row.measured_share),
    ("cores", |row| row.cores),
    ("cores_used", |row| row.cores_used),
    ("cpus_allocated", |row| row.cpus_allocated),
    ("utilisation", |row| row.utilisation),
    ("watts", |row| row.watts),
    ("coverage", |row| row.coverage),
    ("slurm_coverage", |row| row.slurm_coverage),
    ("weighted_core_hours", |row| row.weighted_core_hours),
    ("cost", |row| row.cost),
];

/// The rows of one scope or of all, and then the total. An unknown figure is an empty cell.
pub fn to_csv(report: &Utilisation, only: Option<Scope>) -> Result<String, csv::Error> {
    // An owner's means are over the same time as the total's.
    let total = report.total.core_hours.zip(report.total.cores_used);
    let reported_hours =
        total.map(|(core_hours, cores)| if cores > 0.0 { core_hours / cores } else { 0.0 });
    let owners = report.owners.iter().map(|owner| Use {
        name: owner.name.clone(),
        cores: Some(owner.cores_owned),
        cores_used: Some(owner.cores_used),
        core_hours: reported_hours.map(|hours| owner.cores_used * hours),
        ..Use::default()
    });
    let tables = [
        (Scope::Partition, &report.partitions),
        (Scope::Group, &report.groups),
        (Scope::Owner, &owners.collect()),
        (Scope::Account, &report.accounts),
        (Scope::User, &report.users),
        (Scope::Node, &report.nodes),
    ];
    let wanted = tables.iter().filter(|(scope, _)| only.is_none_or(|only| only == *scope));
    let rows = wanted.flat_map(|(scope, rows)| rows.iter().map(move |row| (scope, row)));
    let [since, until] = [report.since, report.until]
        .map(|time| time.map(|time| time.format("%FT%TZ").to_string()).unwrap_or_default());

    let mut text = Vec::new();
    let mut writer = csv::Writer::from_writer(&mut text);
    writer.write_record(
        ["scope", "name", "since", "until"].into_iter().chain(COLUMNS.map(|(name, _)| name)),
    )?;
    for (scope, row) in rows.chain([(&Scope::Cluster, &report.total)]) {
        let figures = COLUMNS.map(|(_, figure)| {
            figure(row).map(|value| significant(value, 10).to_string()).unwrap_or_default()
        });
        let leading =
            [scope.as_str().into(), spreadsheet_text(&row.name), since.clone(), until.clone()];
        writer.write_record(leading.into_iter().chain(figures))?;
    }
    writer.flush()?;
    drop(writer);
    Ok(String::from_utf8_lossy(&text).into_owned())
}
