//! Reads a file of scores: the client's JSON, or a table as people save it.

mod dates;
mod header;
mod json;
mod numbers;
pub(crate) mod table;

use std::collections::BTreeSet;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use profiler_core::metric::Catalogue;
use profiler_core::profile::Profile;
use profiler_core::text::{join, printable};

use crate::input;

#[derive(clap::Args)]
pub(crate) struct ScoreFile {
    /// A CSV with a `node` column and metric columns, or the client's JSON; - is standard input
    file: PathBuf,
    #[command(flatten)]
    hints: Hints,
}

/// The user's word on what a table leaves open.
#[derive(Clone, Copy, Default, clap::Args)]
struct Hints {
    /// The decimal mark, where the file does not show whether 1,234 is a thousand
    #[arg(long, value_name = "MARK")]
    decimal: Option<numbers::Mark>,
    /// The order of day and month, where the file does not show what 01/02/2026 is
    #[arg(long, value_name = "ORDER")]
    date_order: Option<dates::Order>,
    /// Whether the `cores` and `gpus` columns count.
    #[arg(skip)]
    sizes: bool,
}

impl ScoreFile {
    /// A file whose `cores` and `gpus` columns make an inventory.
    pub(crate) fn with_sizes(file: &std::path::Path) -> Self {
        Self { file: file.into(), hints: Hints { sizes: true, ..Hints::default() } }
    }

    /// All the file's profiles in order of time, or an error if any part of it is bad.
    pub(crate) fn read(&self, catalogue: &Catalogue) -> Result<Vec<Profile>> {
        let name = self.file.display();
        let read = || {
            let notice = |notice: String| eprintln!("notice: {name}: {}", printable(&notice));
            parse(&input::read_text(&self.file)?, self.hints, catalogue, notice)
        };
        read().with_context(|| name.to_string())
    }
}

fn parse(
    text: &str,
    hints: Hints,
    catalogue: &Catalogue,
    mut notice: impl FnMut(String),
) -> Result<Vec<Profile>> {
    ensure!(!text.trim().is_empty(), "it is empty");
    let is_json =
        text.trim_start_matches(|c: char| c == '[' || c.is_whitespace()).starts_with(['{', ']']);
    let mut profiles =
        if is_json { json::read(text)? } else { table::read(text, hints, catalogue, &mut notice)? };
    let scored = profiles.iter().flat_map(|profile| profile.scores.keys());
    let undeclared: BTreeSet<_> = scored.filter(|&&metric| !catalogue.has(metric)).collect();
    if !undeclared.is_empty() {
        let names = join(undeclared, ", ");
        notice(format!(
            "these are not declared under [metrics], so they give no groups or labels: {names}"
        ));
    }
    Profile::put_in_order(&mut profiles);
    let is_unordered =
        |pair: &&[Profile]| pair[0].taken_at.is_none() && pair[0].node == pair[1].node;
    if let Some(pair) = profiles.windows(2).find(is_unordered) {
        notice(format!(
            "{} has several rows with no time, so which is its latest is unknown",
            pair[0].node
        ));
    }
    Ok(profiles)
}

#[cfg(test)]
mod tests;
