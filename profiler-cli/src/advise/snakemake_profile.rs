//! Writes the advice as a Snakemake profile: the user's own, in which only the advised values differ.

mod own;
mod rules;

use std::collections::BTreeSet;

use anyhow::{Context, Result, ensure};
use profiler_analysis::workflow::ProcessAdvice;
use profiler_core::text::join;
use serde_json::{Map, Value};

use super::Fleet;
pub(super) use own::OwnProfiles;
use own::Profile;
pub(super) use rules::Rules;

const THREADS: &str = "set-threads";
const RESOURCES: &str = "set-resources";
const RETRIES: &str = "retries";

/// The map under this key, which is created if there is none.
fn section<'a>(map: &'a mut Map<String, Value>, key: &str) -> Result<&'a mut Map<String, Value>> {
    let value = map.entry(key).or_insert(Value::Null);
    if value.is_null() {
        *value = Map::new().into();
    }
    value.as_object_mut().with_context(|| format!("{key} in your profile is no map"))
}

pub(super) fn write(
    Profile { settings: mut profile, verbatim }: Profile,
    processes: &[ProcessAdvice],
    rules: &Rules,
    fleet: &Fleet,
    notices: &mut BTreeSet<String>,
) -> Result<String> {
    // Snakemake splits these settings at colons and equals signs, and evaluates what follows.
    let (named, others): (Vec<_>, Vec<_>) = processes
        .iter()
        .partition(|process| process.name.chars().all(|c| c.is_alphanumeric() || c == '_'));
    ensure!(
        !named.is_empty(),
        "there is no advice for any Snakemake rule: for a Nextflow trace, use --format nextflow"
    );
    notices.extend(
        others.iter().map(|process| {
            format!("{} is left out, since no rule can have that name", process.name)
        }),
    );
    for process in named {
        let (threads, mut resources) = rules.settings(process);
        if process.memory_bytes.is_none() {
            notices.insert(format!("{}: {}", process.name, process.reason));
        }
        if process.prefers_fast_nodes {
            let options = format!(
                "{} --prefer='{}'",
                rules.extra(&process.name),
                join(&fleet.fast_groups, "|")
            );
            // A JSON string is also a Python string.
            resources.push(("slurm_extra", Value::from(options.trim_start()).to_string().into()));
        }
        if let Some(threads) = threads {
            section(&mut profile, THREADS)?.insert(process.name.clone(), threads.into());
        }
        for (key, value) in resources {
            let own = section(section(&mut profile, RESOURCES)?, &process.name)?;
            // These are other names of `mem_mb`, and Snakemake refuses two of them.
            own.retain(|name, _| key != "mem_mb" || !["mem", "mem_mib"].contains(&name.as_str()));
            own.insert(key.into(), value);
        }
        if process.needs_retry && profile.get(RETRIES).and_then(Value::as_u64) < Some(2) {
            profile.insert(RETRIES.into(), 2.into());
        }
    }
    let rewritten = if profile.is_empty() && !verbatim.is_empty() {
        String::new()
    } else {
        serde_saphyr::to_string(&profile)?
    };
    let text = format!(
        "# Written by `profiler advise`. Save it as FOLDER/config.yaml, and run: snakemake --workflow-profile FOLDER\n{verbatim}{rewritten}"
    );
    serde_saphyr::from_str::<Value>(&text).context(
        "the advice cannot be added to your profile: give each of its keys a line of its own",
    )?;
    Ok(text)
}
