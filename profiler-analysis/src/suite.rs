//! Chooses the one suite that the fleet is grouped on.

use std::collections::BTreeMap;

use profiler_core::name::sort_key;
use profiler_core::profile::{BUILTIN_SUITE_PREFIX, IMPORTED_SUITE};

use crate::History;

/// A newer suite takes over when this share of the live nodes have it.
const TAKEOVER_SHARE: f64 = 0.9;

pub(crate) fn choose(
    live: &[&History],
    current: Option<&str>,
    pinned: Option<&str>,
) -> Option<String> {
    let mut nodes = BTreeMap::<&str, usize>::new();
    for suite in live.iter().flat_map(|history| history.suites()) {
        *nodes.entry(suite).or_default() += 1;
    }
    if let Some(pinned) = pinned {
        return Some(pinned.into());
    }
    if nodes.len() > 1 {
        nodes.remove(IMPORTED_SUITE);
    }
    let widespread =
        nodes.keys().filter(|s| nodes[*s] as f64 >= TAKEOVER_SHARE * live.len() as f64);
    let current = current.filter(|suite| nodes.contains_key(suite));
    let commonest = || nodes.keys().copied().max_by_key(|suite| (nodes[suite], newness(suite)));
    widespread
        .copied()
        .chain(current)
        .max_by_key(|suite| newness(suite))
        .or_else(commonest)
        .map(Into::into)
}

/// Built-in suites are newer than any other, and otherwise the numbers in the names decide.
fn newness(suite: &str) -> (bool, Vec<u8>) {
    (suite.starts_with(BUILTIN_SUITE_PREFIX), sort_key(suite))
}
