//! Chooses the one suite that the fleet is grouped on, and the version of each benchmark in it.

use std::collections::BTreeMap;

use chrono::TimeDelta;
use profiler_core::Time;
use profiler_core::metric::Metric;
use profiler_core::name::sort_key;
use profiler_core::profile::{BUILTIN_SUITE_PREFIX, FIRST_VERSION, IMPORTED_SUITE};

use crate::history::{History, Track};

/// A suite or a version takes over as soon as this share of the profiled nodes have it.
const TAKEOVER_SHARE: f64 = 0.9;

/// A suite or a version also takes over once more than half the nodes have had it for this long, since some nodes never will.
const MAJORITY_WAIT: TimeDelta = TimeDelta::days(1);

/// Whether a suite or version takes over. `adopted_at` has the time of the first run of each node that has it, and
/// `nodes` counts all nodes.
fn takes_over(adopted_at: &[Time], nodes: usize, now: Time) -> bool {
    let long_ago = adopted_at.iter().filter(|&&time| now - time >= MAJORITY_WAIT).count();
    adopted_at.len() as f64 >= TAKEOVER_SHARE * nodes as f64 || 2 * long_ago > nodes
}

pub(crate) fn choose(live: &[&History], current: Option<&str>, now: Time) -> Option<String> {
    let mut suites = BTreeMap::<&str, Vec<Time>>::new();
    for (suite, track) in live.iter().flat_map(|history| history.tracks()) {
        suites.entry(suite).or_default().extend(track.first_profiled_at);
    }
    let is_measured = |(suite, track): (&str, &Track)| {
        suite.starts_with(BUILTIN_SUITE_PREFIX)
            || (suite != IMPORTED_SUITE && track.is_inventoried())
    };
    if live.iter().flat_map(|history| history.tracks()).any(is_measured) {
        suites.remove(IMPORTED_SUITE);
    }
    let profiled = live
        .iter()
        .filter(|history| history.tracks().any(|(suite, _)| suites.contains_key(suite)))
        .count();
    let widespread = suites.keys().filter(|suite| takes_over(&suites[*suite], profiled, now));
    let current = current.filter(|suite| suites.contains_key(suite));
    let commonest =
        || suites.keys().copied().max_by_key(|suite| (suites[suite].len(), newness(suite)));
    widespread
        .copied()
        .chain(current)
        .max_by_key(|suite| newness(suite))
        .or_else(commonest)
        .map(Into::into)
}

/// The version to group on for each metric where it is not the first. A node counts for the version
/// that it ran last, so going back to an older one works as an upgrade does.
pub(crate) fn choose_versions<'a>(
    tracks: impl Iterator<Item = &'a Track>,
    thorough_disks: bool,
    current: &BTreeMap<Metric, u32>,
    now: Time,
) -> BTreeMap<Metric, u32> {
    let mut metrics = BTreeMap::<Metric, BTreeMap<u32, Vec<Time>>>::new();
    for (metric, method, series) in tracks.flat_map(|track| track.latest_series(thorough_disks)) {
        metrics
            .entry(metric)
            .or_default()
            .entry(method.version)
            .or_default()
            .push(series.first_run_at);
    }
    let chosen = metrics.into_iter().filter_map(|(metric, versions)| {
        let nodes = versions.values().map(Vec::len).sum();
        let (&commonest, adopted_at) = versions.iter().max_by_key(|(_, nodes)| nodes.len())?;
        let current = current.get(&metric).copied().unwrap_or(FIRST_VERSION);
        let stays = versions.contains_key(&current) && !takes_over(adopted_at, nodes, now);
        Some((metric, if stays { current } else { commonest }))
    });
    chosen.filter(|(_, version)| *version != FIRST_VERSION).collect()
}

/// The runs that a node's health is judged by. A node that has moved on to a newer suite than the
/// fleet's is judged by that, so that slow nodes are found during an upgrade too.
pub(crate) fn examined<'a>(
    history: &'a History,
    fleet: Option<&str>,
) -> Option<(&'a str, &'a Track)> {
    let is_current =
        |suite: &str| fleet.is_none_or(|fleet| suite == fleet || newness(suite) > newness(fleet));
    history.tracks().max_by_key(|(suite, track)| (is_current(suite), track.profiled_at))
}

/// Built-in suites are newer than any other and `imported` is older. Otherwise the numbers in the names decide.
fn newness(suite: &str) -> (bool, bool, Vec<u8>) {
    (suite.starts_with(BUILTIN_SUITE_PREFIX), suite != IMPORTED_SUITE, sort_key(suite))
}
