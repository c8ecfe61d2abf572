//! Reads the file that Nextflow's `-with-trace` writes.

use std::collections::BTreeSet;

use anyhow::{Context, Result, ensure};
use csv::StringRecord;
use profiler_analysis::workflow::{Outcome, Task};
use profiler_core::text::join;

use super::cells::Columns;
use crate::spreadsheet::{self, HeaderLine};

const FIELDS: [&str; 15] = [
    "name", "process", "tag", "status", "exit", "hostname", "cpus", "memory", "submit", "start",
    "complete", "duration", "realtime", "%cpu", "peak_rss",
];
/// The optional columns. The advice or the replay is poorer without any of them.
const WANTED: [&str; 7] = ["hostname", "cpus", "memory", "submit", "realtime", "%cpu", "peak_rss"];
/// The exit status of a process that the kernel or a scheduler has killed, as they do for memory.
const KILLED: &str = "137";

pub(super) fn is_header(header: &HeaderLine) -> bool {
    let columns = Columns::of(header, FIELDS);
    (columns.has("name") || columns.has("process"))
        && FIELDS[2..].iter().any(|field| columns.has(field))
}

pub(super) fn read(header: &HeaderLine, notices: &mut BTreeSet<String>) -> Result<Vec<Task>> {
    let (columns, mut rows) = (Columns::of(header, FIELDS), header.rows()?);
    rows.retain(|(line, row)| {
        let [_, _, _, status, ..] = columns.cells(row);
        let has_status = status.text.is_some_and(|status| status.chars().all(char::is_alphabetic));
        let is_summary = !has_status
            && row.iter().find(|cell| !cell.is_empty()).is_some_and(spreadsheet::is_summary);
        notices
            .extend(is_summary.then(|| format!("line {line} sums up other rows, and is ignored")));
        !is_summary && *row != header.headings && !row[0].starts_with('#')
    });
    if let Some((line, _)) = rows.pop_if(|(_, row)| row.len() < header.headings.len()) {
        notices.insert(format!("line {line} is cut off, and is ignored"));
    }
    let read = |row: &StringRecord| {
        header.check_width(row)?;
        ensure!(
            row.len() >= header.headings.len(),
            "it has too few cells: a trace must not have the fields script or env, which span lines"
        );
        task(&columns, row)
    };
    let tasks: Vec<Task> = rows
        .iter()
        .map(|(line, row)| read(row).with_context(|| format!("line {line}")))
        .collect::<Result<_>>()?;

    let missing = join(WANTED.into_iter().filter(|field| !columns.has(field)), ", ");
    if !missing.is_empty() {
        notices.insert(format!(
            "a trace lacks {missing}. For fuller advice, put this in nextflow.config:\n  trace.enabled = true\n  trace.raw = true\n  trace.fields = '{}'",
            FIELDS.join(",")
        ));
    }
    if tasks.iter().all(|task| task.host.is_none()) {
        notices.insert("a trace names no hosts. Nextflow records them only on Kubernetes, with k8s.fetchNodeName = true".into());
    }
    Ok(tasks)
}

fn task(columns: &Columns<15>, row: &StringRecord) -> Result<Task> {
    let [
        name,
        process,
        tag,
        status,
        exit,
        host,
        cpus,
        memory,
        submit,
        start,
        complete,
        duration,
        realtime,
        cpu,
        rss,
    ] = columns.cells(row);
    // A name is the process, and then in brackets the tag or else the task's number.
    let named = name.text.map(|name| {
        name.split_once(" (")
            .map_or((name, None), |(process, rest)| (process, rest.strip_suffix(')')))
    });
    let tag_in_name = named.and_then(|(_, tag)| tag).filter(|tag| tag.parse::<u64>().is_err());
    let status = status.text.map(str::to_uppercase);
    let outcome = match (status.as_deref(), exit.text) {
        (Some("COMPLETED"), _) | (None, None | Some("0")) => Outcome::Completed,
        (Some("CACHED"), _) => Outcome::Cached,
        (Some("FAILED") | None, Some(KILLED)) => Outcome::OutOfMemory,
        _ => Outcome::Failed,
    };
    let (submitted, started, duration) = (submit.time()?, start.time()?, duration.duration()?);
    let completed = complete
        .time()?
        .or(submitted.zip(duration).map(|(submitted, duration)| submitted + duration));
    Ok(Task {
        process: process
            .text
            .or(named.map(|(process, _)| process))
            .context("it names no process")?
            .into(),
        tag: tag.text.or(tag_in_name).map(Into::into),
        outcome,
        host: host.text.map(Into::into),
        submitted: submitted
            .or(completed.zip(duration).map(|(completed, duration)| completed - duration))
            .or(started),
        started,
        completed,
        run_time: realtime
            .duration()?
            .or(started.zip(completed).map(|(started, completed)| (completed - started).max(0.0))),
        cpus_requested: cpus.number()?.map(|cpus| cpus.ceil() as u32),
        memory_requested: memory.size()?.filter(|&bytes| bytes > 0),
        cores_used: cpu.number()?.map(|percent| percent / 100.0),
        peak_memory: rss.size()?,
        is_partly_measured: false,
    })
}
