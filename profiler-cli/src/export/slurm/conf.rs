//! The `NodeName` lines of a `slurm.conf` and of the files that it includes.

use std::fmt;
use std::ops::Range;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use profiler_core::hosts;
use profiler_core::slurm::weights::{TOPOLOGY_FILE, is_topology_plugin};
use profiler_core::text::join;

const DEEPEST_INCLUDE: usize = 8;
const MOST_BYTES: usize = 16 << 20;

/// Settings whose ranges run beside the names, one for each node.
const PARALLEL: [&str; 5] = ["NodeName", "NodeHostname", "NodeAddr", "BcastAddr", "Port"];

#[derive(Clone, Debug)]
pub(super) struct NodeLine {
    /// The file and line number, for messages.
    pub(super) place: String,
    pub(super) file: PathBuf,
    /// The lines of the file that the setting takes up, counted from 0.
    pub(super) span: Range<usize>,
    /// Keys and values as written, with `NodeName` first.
    settings: Vec<(String, String)>,
    pub(super) comment: String,
}

#[derive(Default)]
pub(super) struct SlurmConf {
    pub(super) nodes: Vec<NodeLine>,
    /// The main file, and those that it includes.
    pub(super) files: Vec<PathBuf>,
    /// Whether Slurm places jobs by the network's topology.
    pub(super) has_topology: bool,
    cluster: String,
}

pub(super) fn read(path: &Path) -> Result<SlurmConf> {
    let has_topology = path.with_file_name(TOPOLOGY_FILE).exists();
    let mut conf = SlurmConf { has_topology, ..SlurmConf::default() };
    read_within(path, path, DEEPEST_INCLUDE, &mut conf).map(|()| conf)
}

/// Whether the text has any setting besides `NodeName` lines.
pub(super) fn has_other_settings(text: &str) -> bool {
    let is_other = |line: &str| !line.is_empty() && !line.to_lowercase().starts_with("nodename");
    logical_lines(text).iter().any(|(_, line, _)| is_other(line))
}

/// The files that `Include` names. A pattern such as `conf.d/*.conf` stands for its files in order.
///
/// Slurm looks beside the `main` file since 23.02, and before that beside the `including` one.
fn included_files(name: &str, main: &Path, including: &Path) -> Vec<PathBuf> {
    let places = [main, including].map(|file| file.with_file_name("").join(name));
    let matches = |place: &PathBuf| -> Vec<PathBuf> {
        glob::glob(&place.to_string_lossy()).into_iter().flatten().flatten().collect()
    };
    let found = places.iter().map(matches).find(|files| !files.is_empty());
    found.unwrap_or_else(|| vec![places[0].clone()])
}

/// A file of Slurm's configuration, as UTF-8.
pub(super) fn read_file(path: &Path) -> Result<Vec<u8>> {
    let read = || crate::input::read_bytes(std::fs::File::open(path)?, MOST_BYTES);
    read().with_context(|| format!("cannot read {}", path.display()))
}

fn read_within(main: &Path, path: &Path, depth: usize, conf: &mut SlurmConf) -> Result<()> {
    ensure!(
        depth > 0,
        "{}: files include each other more than {DEEPEST_INCLUDE} deep",
        path.display()
    );
    let bytes = read_file(path)?;
    let text = String::from_utf8_lossy(&bytes);
    let file = path.canonicalize().unwrap_or_else(|_| path.into());
    conf.files.push(file.clone());
    for (span, line, comment) in logical_lines(&text) {
        let (first, rest) = line.split_once([' ', '\t', '=']).unwrap_or((&line, ""));
        let place = format!("{}: line {}", path.display(), span.start + 1);
        let value = rest.trim_matches([' ', '\t', '=', '"']).to_lowercase();
        match first.to_lowercase().as_str() {
            "clustername" => conf.cluster = value,
            "topologyplugin" => {
                conf.has_topology |= is_topology_plugin(&value);
            }
            "include" => {
                for file in included_files(&rest.trim().replace("%c", &conf.cluster), main, path) {
                    read_within(main, &file, depth - 1, conf).with_context(|| place.clone())?;
                }
            }
            "nodename" => {
                let settings = settings(&line).with_context(|| place.clone())?;
                conf.nodes.push(NodeLine { settings, place, file: file.clone(), span, comment });
            }
            _ => {}
        }
    }
    Ok(())
}

/// Each line's span, text and comment, with those that end in a backslash joined to the next.
fn logical_lines(text: &str) -> Vec<(Range<usize>, String, String)> {
    let (mut lines, mut continues) = (Vec::<(Range<usize>, String, String)>::new(), false);
    for (index, line) in text.lines().enumerate() {
        let hash = line
            .match_indices('#')
            .find(|(at, _)| !line[..*at].ends_with('\\'))
            .map_or(line.len(), |(at, _)| at);
        let (content, comment) =
            (line[..hash].trim_end(), line[hash..].trim_start_matches('#').trim());
        match lines.last_mut().filter(|_| continues) {
            Some((span, joined, comments)) => {
                span.end = index + 1;
                joined.push_str(content.trim_end_matches('\\'));
                *comments = format!("{comments} {comment}").trim().into();
            }
            None => lines.push((
                index..index + 1,
                content.trim_start().trim_end_matches('\\').into(),
                comment.into(),
            )),
        }
        continues = content.ends_with('\\');
    }
    lines
}

fn settings(mut rest: &str) -> Result<Vec<(String, String)>> {
    let mut settings = Vec::new();
    while !rest.trim().is_empty() {
        let (key, after) = rest
            .split_once('=')
            .filter(|(key, _)| !key.trim().contains(char::is_whitespace))
            .with_context(|| format!("{:?} is not KEY=VALUE", rest.trim()))?;
        let after = after.trim_start();
        let end = match after.strip_prefix('"') {
            Some(quoted) => quoted.find('"').context("a quotation mark is not closed")? + 2,
            None => after.find(char::is_whitespace).unwrap_or(after.len()),
        };
        settings.push((key.trim().into(), after[..end].into()));
        rest = &after[end..];
    }
    Ok(settings)
}

impl NodeLine {
    pub(super) fn get(&self, key: &str) -> Option<&str> {
        self.settings
            .iter()
            .rfind(|(own, _)| own.eq_ignore_ascii_case(key))
            .map(|(_, value)| value.trim_matches('"'))
    }

    /// Replaces all the `spellings` of a key by the first.
    pub(super) fn set(&mut self, spellings: &[&str], value: String) {
        self.remove(spellings);
        self.settings.push((spellings[0].into(), value));
    }

    pub(super) fn remove(&mut self, spellings: &[&str]) {
        self.settings.retain(|(own, _)| !spellings.iter().any(|key| own.eq_ignore_ascii_case(key)));
    }

    pub(super) fn name(&self) -> &str {
        self.get("NodeName").unwrap_or_default()
    }

    pub(super) fn is_default(&self) -> bool {
        self.name().eq_ignore_ascii_case("DEFAULT")
    }

    pub(super) fn features(&self) -> Option<&str> {
        self.get("Features").or(self.get("Feature"))
    }

    pub(super) fn weight(&self) -> Result<Option<u32>> {
        let parse = |text: &str| match text.to_uppercase().as_str() {
            "INFINITE" | "UNLIMITED" => Ok(u32::MAX),
            _ => text.parse().with_context(|| format!("{}: {text:?} is no weight", self.place)),
        };
        self.get("Weight").map(parse).transpose()
    }

    /// One line for each node.
    pub(super) fn split(&self) -> Result<Vec<Self>> {
        let mut singles = vec![self.clone(); hosts::expand(self.name())?.len()];
        let is_parallel =
            |key: &String| PARALLEL.iter().any(|parallel| parallel.eq_ignore_ascii_case(key));
        for (index, (key, value)) in
            self.settings.iter().enumerate().filter(|(_, (key, _))| is_parallel(key))
        {
            let value = value.trim_matches('"');
            let is_bare_range = key.eq_ignore_ascii_case("Port") && !value.contains('[');
            let values =
                hosts::expand(&if is_bare_range { format!("[{value}]") } else { value.into() })?;
            ensure!(
                values.len() == 1 || values.len() >= singles.len(),
                "{key} has {} values for {} nodes",
                values.len(),
                singles.len()
            );
            singles
                .iter_mut()
                .zip(values.iter().cycle())
                .for_each(|(single, value)| single.settings[index].1.clone_from(value));
        }
        Ok(singles)
    }
}

impl fmt::Display for NodeLine {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&join(self.settings.iter().map(|(key, value)| format!("{key}={value}")), " "))?;
        if self.comment.is_empty() { Ok(()) } else { write!(f, " # {}", self.comment) }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]
        #[test]
        fn settings_that_are_read_lose_no_character(line in "[aé=\" ]{0,20}") {
            let squeeze = |text: String| text.replace(' ', "");
            if let Ok(read) = settings(&line) {
                prop_assert_eq!(squeeze(join(read.iter().map(|(key, value)| format!("{key}={value}")), "")), squeeze(line));
            }
        }
    }
}
