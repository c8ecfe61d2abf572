//! Recognises a stored run when an import brings it again, as the server's own export does.
//!
//! A profile's digest cannot tell: it is of the time that the node sent, while an export has the corrected time, and a
//! table may have more or fewer columns than the stored run has scores.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use futures::TryStreamExt;
use profiler_core::Time;
use profiler_core::metric::Metric;
use profiler_core::name::NodeName;
use profiler_core::profile::Profile;
use sqlx::query_as;

use super::packing::{ProfileRow, select_profiles};
use super::{Store, to_json};

type Scores = BTreeMap<Metric, f64>;

/// The node, the suite and the time in milliseconds.
type RunKey = (NodeName, String, Option<i64>);

fn key(profile: &Profile) -> RunKey {
    (
        profile.node.clone(),
        profile.suite.clone(),
        profile.taken_at.as_ref().map(Time::timestamp_millis),
    )
}

impl Store {
    /// Leaves out the scores that are stored already, and the profiles that then have none.
    pub(super) async fn without_stored_runs(
        &self,
        mut profiles: Vec<Profile>,
    ) -> sqlx::Result<Vec<Profile>> {
        let wanted = HashSet::<_>::from_iter(profiles.iter().map(key));
        let names = to_json(&BTreeSet::from_iter(profiles.iter().map(|profile| &profile.node)))?;
        // A profile is ordered by its own time, unless it has none or that was in the future.
        let times = || profiles.iter().map(|profile| profile.taken_at);
        let (first, last) = (times().min().flatten(), times().max().flatten());
        let sql = self.with_names(select_profiles!(
            "FROM profiles p WHERE node NAMES AND (ordered_at BETWEEN $2 AND $3 OR ordered_at = received_at)"
        ));
        let margin = chrono::TimeDelta::seconds(1);
        let first = first.map_or(Time::UNIX_EPOCH, |time| time - margin);
        let last = last.map_or(Time::UNIX_EPOCH, |time| time + margin);
        let mut stored = HashMap::<RunKey, Vec<Scores>>::new();
        with_pool!(self, |pool| {
            let mut rows =
                query_as::<_, ProfileRow>(sql).bind(names).bind(first).bind(last).fetch(pool);
            while let Some(row) = rows.try_next().await? {
                if let Some(profile) =
                    row.profile().filter(|profile| wanted.contains(&key(profile)))
                {
                    let scores =
                        profile.scores.iter().map(|(&metric, score)| (metric, score.value));
                    stored.entry(key(&profile)).or_default().push(scores.collect());
                }
            }
        });
        profiles.retain_mut(|profile| {
            stored.get(&key(profile)).is_none_or(|runs| keep_new_scores(profile, runs))
        });
        Ok(profiles)
    }
}

/// Removes the scores that are stored already, and returns whether any is left. A stored run is the same run if it
/// agrees on every score that both have.
fn keep_new_scores(profile: &mut Profile, stored: &[Scores]) -> bool {
    let agrees = |run: &&Scores| {
        profile
            .scores
            .iter()
            .all(|(metric, score)| run.get(metric).is_none_or(|value| *value == score.value))
    };
    let same = Vec::from_iter(stored.iter().filter(agrees));
    profile.scores.retain(|metric, _| same.iter().all(|run| !run.contains_key(metric)));
    same.is_empty() || !profile.scores.is_empty()
}
