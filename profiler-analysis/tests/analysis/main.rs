//! The analysis, from profiles to labels, through its public interface.

#![expect(clippy::unwrap_used, reason = "a panic is how a test fails")]

mod grouping;
mod history;

use profiler_analysis::{Replay, Settings, replay};
use profiler_core::Time;
use profiler_core::metric::Metric;
use profiler_core::profile::Profile;

fn run(node: &str, day: i64, scores: &[(Metric, f64)]) -> Profile {
    let taken_at = Time::from_timestamp(day * 86_400, 0);
    Profile { taken_at, ..Profile::imported(node.parse().unwrap(), scores.iter().copied()) }
}

fn cpu(node: &str, day: i64, score: f64) -> Profile {
    run(node, day, &[(Metric::CpuSingle, score)])
}

fn analyse(profiles: impl IntoIterator<Item = Profile>) -> Replay {
    analyse_with(profiles, &Settings::default())
}

fn analyse_with(profiles: impl IntoIterator<Item = Profile>, settings: &Settings) -> Replay {
    replay(profiles.into_iter().collect(), settings, Time::UNIX_EPOCH)
}

/// The groups, fastest first, as in `a b | c`.
fn members(replay: &Replay) -> String {
    let groups =
        replay.assessment.groups.iter().map(|group| profiler_core::text::join(&group.nodes, " "));
    profiler_core::text::join(groups, " | ")
}

fn label<'a>(replay: &'a Replay, node: &str, key: &str) -> &'a str {
    replay.assessment.nodes[&node.parse().unwrap()].labels.get(key).map_or("-", String::as_str)
}
