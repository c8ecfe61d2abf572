//! A node's recent runs, every one of which must meet a specification.

use std::time::Duration;

use profiler_core::Time;
use profiler_core::metric::{Better, Metric};
use profiler_core::node::Node;
use profiler_core::period::ago;
use profiler_core::profile::Profile;

use crate::history::{FEWEST_RUNS_FOR_A_MEDIAN, Method};

/// No more profiles than this count as recent.
pub const RECENT_PROFILES: usize = 10;

/// A node's recent runs, newest first.
pub(super) struct Runs<'a>(Vec<&'a Profile>);

impl<'a> Runs<'a> {
    /// `profiles` are the node's latest, newest first. When the node gets a new baseline, as after a repair,
    /// older runs stop counting, but the latest three always count.
    pub(super) fn of(node: &Node, profiles: &'a [Profile], max_age: Duration, now: Time) -> Self {
        let since = node.replaced_at.max(Some(ago(now, max_age)));
        let own = profiles.iter().filter(|profile| {
            Some(&profile.suite) == node.suite.as_ref()
                && !profile.is_network_test()
                && profile.taken_at >= since
        });
        let recent = own.enumerate().take_while(|(index, profile)| {
            *index < FEWEST_RUNS_FOR_A_MEDIAN || profile.taken_at >= node.normal_since
        });
        Self(recent.map(|(_, profile)| profile).collect())
    }

    /// The reliable scores that were measured as the newest one was.
    pub(super) fn scores(&self, metric: Metric) -> Vec<f64> {
        let method =
            |profile: &Profile| Method::new(metric, profile.version(metric), profile.thorough);
        let reliable = self.0.iter().filter_map(|profile| {
            let score = profile.scores.get(&metric).filter(|score| !score.is_spoilt())?;
            Some((method(profile), score.value))
        });
        let newest = reliable.clone().next().map(|(method, _)| method);
        reliable.filter(|(method, _)| Some(*method) == newest).map(|(_, value)| value).collect()
    }

    pub(super) fn worst(&self, metric: Metric, better: Better, latest: f64) -> f64 {
        let worse = if better == Better::Higher { f64::min } else { f64::max };
        self.scores(metric).into_iter().fold(latest, worse)
    }

    /// The spread within the newest run.
    pub(super) fn spread(&self, metric: Metric) -> Option<f64> {
        self.0.iter().find_map(|profile| profile.scores.get(&metric))?.spread
    }

    /// Each benchmark that failed, with the cause. The newest come first.
    pub(super) fn failures(&self) -> impl Iterator<Item = (&Metric, &String)> {
        self.0.iter().flat_map(|profile| &profile.failed)
    }
}
