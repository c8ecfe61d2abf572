//! Reads the files that a Snakemake rule's `benchmark:` writes, as a table or as lines of JSON.

use std::path::Path;

use anyhow::{Context, Result};
use profiler_analysis::workflow::Task;
use serde_json::Value;

use super::Trace;
use super::cells::{Cell, Columns};
use crate::spreadsheet::HeaderLine;

const FIELDS: [&str; 7] =
    ["s", "max_rss", "cpu_time", "mean_load", "rule_name", "threads", "resources"];
const MIB: f64 = (1 << 20) as f64;

pub(super) fn is_header(header: &HeaderLine) -> bool {
    let columns = Columns::of(header, FIELDS);
    columns.has("s") && columns.has("max_rss")
}

pub(super) fn read(header: &HeaderLine, path: &Path) -> Result<Trace> {
    let (columns, rows) = (Columns::of(header, FIELDS), header.rows()?);
    let tasks = rows.iter().filter(|(_, row)| *row != header.headings).map(|(line, row)| {
        header
            .check_width(row)
            .and_then(|()| task(columns.cells(row), path))
            .with_context(|| format!("line {line}"))
    });
    Ok(trace(tasks.collect::<Result<_>>()?, columns.has("rule_name")))
}

pub(super) fn read_json(text: &str, path: &Path) -> Result<Trace> {
    let records: Vec<Value> =
        serde_json::Deserializer::from_str(text).into_iter().collect::<Result<_, _>>()?;
    let tasks = records.iter().map(|record| {
        let texts = FIELDS.map(|field| {
            record[field].as_str().map_or_else(|| record[field].to_string(), Into::into)
        });
        task(std::array::from_fn(|index| Cell::new(FIELDS[index], Some(&texts[index]))), path)
    });
    Ok(trace(
        tasks.collect::<Result<_>>()?,
        records.iter().all(|record| record["rule_name"].is_string()),
    ))
}

fn trace(tasks: Vec<Task>, has_rule_names: bool) -> Trace {
    let advice = "some benchmarks do not name their rule, so it is taken from the path: benchmarks/RULE/..., benchmarks/RULE.FILE or SAMPLE.RULE.benchmark.txt. \
                  Run snakemake with --benchmark-extended to record the rule and its requests";
    Trace { tasks, notices: Vec::from_iter((!has_rule_names).then(|| advice.into())) }
}

/// The first folder under the benchmarks' own, or else the part of the file's name that is likeliest to be the rule.
fn rule_in(path: &Path) -> Option<&str> {
    let folders = Vec::from_iter(path.parent()?.iter().filter_map(|name| name.to_str()));
    let is_general =
        |name: &&str| name.to_lowercase().starts_with("bench") || ["log", "logs"].contains(name);
    let folder =
        folders.iter().rposition(is_general).map_or(folders.last(), |index| folders.get(index + 1));
    let name = path.file_name()?.to_str()?;
    let in_name = name
        .split_once(".benchmark")
        .map_or(name.split('.').next(), |(before, _)| before.rsplit('.').next());
    folder.copied().or(in_name)
}

/// From a dictionary as Python or JSON writes it, such as `{'_cores': 4, 'mem_mb': 1000}`.
fn memory_mib(resources: &str) -> Option<f64> {
    let mut entries =
        resources.trim_matches(['{', '}']).split(',').filter_map(|entry| entry.split_once(':'));
    entries.find(|(key, _)| key.trim().trim_matches(['\'', '"']) == "mem_mb")?.1.trim().parse().ok()
}

fn task(
    [seconds, rss, cpu_time, load, rule, threads, resources]: [Cell; 7],
    path: &Path,
) -> Result<Task> {
    let run_time = seconds.number()?.context("it has no time in s")?;
    let by_time = cpu_time.number()?.filter(|_| run_time > 0.0).map(|cpu_time| cpu_time / run_time);
    Ok(Task {
        process: rule.text.or_else(|| rule_in(path)).context("it names no rule")?.into(),
        run_time: Some(run_time),
        cpus_requested: threads.number()?.map(|threads| threads as u32),
        memory_requested: resources.text.and_then(memory_mib).map(|size| (size * MIB) as u64),
        // The CPU time and the load are both sampled, and can only be too low, so the higher one counts.
        cores_used: by_time
            .into_iter()
            .chain(load.number()?.map(|percent| percent / 100.0))
            .reduce(f64::max),
        peak_memory: rss.number()?.map(|size| (size * MIB) as u64),
        ..Task::default()
    })
}
