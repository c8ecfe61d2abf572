//! Inventories and profiles, laid out for people.

use std::collections::{BTreeMap, BTreeSet};

use profiler_core::inventory::Inventory;
use profiler_core::profile::Profile;
use profiler_core::slurm::Snapshot;
use profiler_core::table::Table;
use profiler_core::text::{join, number, percent};

pub(super) fn inventory_table(inventory: &Inventory) -> String {
    Table::default()
        .rows(inventory.summary().into_iter().map(|(heading, line)| [heading.into(), line]))
}

pub(super) fn slurm_table(snapshot: &Snapshot) -> String {
    let header = [
        "PARTITION",
        ">CPUS",
        ">ALLOCATED",
        ">UNAVAILABLE",
        ">USE",
        ">GPUS",
        ">ALLOCATED",
        ">UNAVAILABLE",
        ">USE",
        ">RUNNING",
        ">PENDING",
    ];
    Table::with_header(header).rows(snapshot.pools().map(|(name, pool)| {
        let held = pool.resources;
        let columns = |counts: [u32; 3], share: Option<f64>| {
            counts
                .map(|count| count.to_string())
                .into_iter()
                .chain([share.map_or("-".into(), percent)])
        };
        let cpus =
            columns([held.cpus, held.cpus_allocated, held.cpus_unavailable], pool.cpu_utilisation);
        let gpus =
            columns([held.gpus, held.gpus_allocated, held.gpus_unavailable], pool.gpu_utilisation);
        [name.into()].into_iter().chain(cpus).chain(gpus).chain(
            ["running", "pending"].map(|state| pool.jobs.get(state).unwrap_or(&0).to_string()),
        )
    }))
}

pub fn profile_table(profile: &Profile) -> String {
    let rows = profile.scores.iter().flat_map(|(metric, score)| {
        let spread =
            score.spread.map(|spread| format!("{:.1}%", spread * 100.0)).unwrap_or_default();
        let devices = score.devices.iter().map(|device| {
            let model = device.model.clone().unwrap_or_default();
            [format!("  {}", device.id), number(device.value), String::new(), String::new(), model]
        });
        let whole = [
            metric.to_string(),
            number(score.value),
            score.unit.clone(),
            spread,
            score.method.clone().unwrap_or_default(),
        ];
        [whole].into_iter().chain(devices)
    });
    let mut sections = vec![format!("{} (suite {})", profile.node, profile.suite)];
    sections.extend(profile.inventory.as_ref().map(inventory_table));
    sections.push(Table::with_header(["METRIC", ">SCORE", "UNIT", ">SPREAD", "METHOD"]).rows(rows));

    // One paragraph for each remedy or reason, however many metrics it concerns.
    let (mut warnings, mut skipped) =
        (BTreeMap::<_, (_, BTreeSet<_>)>::new(), BTreeMap::<_, Vec<_>>::new());
    for (metric, score) in &profile.scores {
        for warning in &score.warnings {
            warnings
                .entry(&warning.remedy)
                .or_insert((&warning.message, BTreeSet::new()))
                .1
                .insert(metric);
        }
    }
    profile
        .skipped
        .iter()
        .for_each(|(metric, reason)| skipped.entry(reason).or_default().push(metric));
    sections.extend(warnings.iter().map(|(remedy, (message, metrics))| {
        format!("Warning for {}: {message}.\n{remedy}", join(metrics, ", "))
    }));
    sections.extend(
        skipped
            .iter()
            .map(|(reason, metrics)| format!("Skipped {}: {reason}.", join(metrics, ", "))),
    );
    sections
        .extend(profile.failed.iter().map(|(metric, cause)| format!("FAILED {metric}: {cause}")));
    sections.join("\n\n")
}
