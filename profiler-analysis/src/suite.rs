//! Chooses the one suite that the fleet is grouped on.

use std::collections::BTreeMap;

use profiler_core::name::sort_key;
use profiler_core::profile::{BUILTIN_SUITE_PREFIX, IMPORTED_SUITE};

use crate::history::{History, Track};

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
    let is_measured = |history: &&History| {
        history.suites().any(|suite| {
            suite.starts_with(BUILTIN_SUITE_PREFIX)
                || (suite != IMPORTED_SUITE
                    && history.track(suite).is_some_and(Track::is_inventoried))
        })
    };
    if live.iter().any(is_measured) {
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

/// Built-in suites are newer than any other and `imported` is older. Otherwise the numbers in the names decide.
fn newness(suite: &str) -> (bool, bool, Vec<u8>) {
    (suite.starts_with(BUILTIN_SUITE_PREFIX), suite != IMPORTED_SUITE, sort_key(suite))
}
