//! Writes the advice as a Nextflow configuration.

use std::collections::BTreeSet;
use std::path::PathBuf;

use anyhow::{Context, Result};
use profiler_analysis::scheduling::affinity::Needs;
use profiler_analysis::workflow::ProcessAdvice;
use profiler_core::metric::Metric;
use profiler_core::text::join;

use super::Fleet;
use crate::export::affinity;
use crate::export::nextflow::groovy;
use crate::input;

/// Whether the user's configuration sets the directive that holds our preference. Nextflow cannot append to a
/// directive.
pub(super) fn has_own_placement(
    given: &[PathBuf],
    is_for_slurm: bool,
    notices: &mut BTreeSet<String>,
) -> Result<bool> {
    let directive = if is_for_slurm { "clusterOptions" } else { "pod" };
    let usual = [
        Some("nextflow.config".into()),
        std::env::home_dir().map(|home| home.join(".nextflow/config")),
    ];
    let usual = usual.into_iter().flatten().filter(|path| given.is_empty() && path.is_file());
    for path in given.iter().cloned().chain(usual) {
        let text = input::open(&path)
            .and_then(input::read_text)
            .with_context(|| path.display().to_string())?;
        let mut code = text.lines().filter(|line| !line.trim_start().starts_with("//"));
        if code.any(|line| line.split(|c: char| !c.is_alphanumeric()).any(|word| word == directive))
        {
            notices.insert(format!(
                "no process prefers the fast nodes, since that would replace the {directive} in {}",
                path.display()
            ));
            return Ok(true);
        }
    }
    notices.extend(given.is_empty().then(|| {
        format!("a preference for fast nodes replaces a process's {directive}. If the pipeline sets that, give the output of `nextflow config` as --nextflow-config")
    }));
    Ok(false)
}

/// A process's name as a selector. That is a regular expression in a Groovy string, so every character that is special
/// in either is escaped by its code.
fn selector(name: &str) -> String {
    let escape = |c: char| {
        if c.is_ascii_alphanumeric() || "_:".contains(c) {
            c.to_string()
        } else {
            format!("\\\\x{{{:x}}}", u32::from(c))
        }
    };
    name.chars().map(escape).collect()
}

/// A size in Nextflow's notation. Only a request that the process had before may be other than whole gigabytes.
fn size(bytes: u64) -> String {
    if bytes.is_multiple_of(1 << 30) {
        format!("{}.GB", bytes >> 30)
    } else {
        format!("{}.MB", bytes.div_ceil(1 << 20))
    }
}

fn settings(process: &ProcessAdvice, preference: &str) -> Vec<String> {
    let mut settings = Vec::from_iter(process.cpus.map(|cpus| format!("cpus = {cpus}")));
    if let Some((first, [second, third])) = process.memory_bytes.zip(process.retry_memory_bytes) {
        let [first, second, third] = [first, second, third].map(size);
        settings.push(match () {
            () if first == third => format!("memory = {first}"),
            () if second == third => format!("memory = {{ task.attempt == 1 ? {first} : {second} }}"),
            () => format!("memory = {{ task.attempt == 1 ? {first} : task.attempt == 2 ? {second} : {third} }}"),
        });
    }
    // A lack of memory may end a task with any status. A process's own errorStrategy would beat a general one.
    if process.needs_retry {
        settings.push("errorStrategy = { task.attempt <= 2 ? 'retry' : 'finish' }".into());
        settings.push("maxRetries = 2".into());
    }
    settings.extend(process.prefers_fast_nodes.then(|| preference.into()));
    settings
}

pub(super) fn write(processes: &[ProcessAdvice], is_for_slurm: bool, fleet: &Fleet) -> String {
    let preference = if is_for_slurm {
        format!("clusterOptions = '--prefer={}'", join(&fleet.fast_groups, "|"))
    } else {
        let of_labels = |labels| affinity::for_needs(&Needs::fast_at(Metric::CpuSingle), labels);
        format!(
            "pod = [[affinity: {}]]",
            groovy(&fleet.labels.as_ref().map(of_labels).unwrap_or_default(), 2)
        )
    };
    let last_names = BTreeSet::from_iter(
        processes.iter().filter_map(|process| Some(process.name.rsplit_once(':')?.1)),
    );
    let block = |process: &ProcessAdvice| {
        let (name, reason) = (selector(&process.name), &process.reason);
        match join(settings(process, &preference), "\n        ") {
            // A selector also matches each process whose name ends in it.
            _ if last_names.contains(process.name.as_str()) => format!(
                "    // {name}: it is left as it is, since a subworkflow has a process of that name"
            ),
            settings if settings.is_empty() => format!("    // {name}: {reason}"),
            settings => {
                format!("    // {reason}\n    withName: '{name}' {{\n        {settings}\n    }}")
            }
        }
    };
    let blocks = join(processes.iter().map(block), "\n\n");
    format!(
        "// Written by `profiler advise`. Use it with: nextflow run -c FILE\nprocess {{\n{blocks}\n}}"
    )
}
