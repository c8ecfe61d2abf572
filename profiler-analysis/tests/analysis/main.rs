//! The analysis, from profiles to labels, through its public interface.

#![expect(clippy::unwrap_used, reason = "a panic is how a test fails")]

mod autoscaling;
mod cluster;
mod grouping;
mod history;
mod week;

use profiler_analysis::{Replay, Settings, replay};
use profiler_core::Time;
use profiler_core::metric::Metric;
use profiler_core::profile::Profile;
use rand_xoshiro::Xoshiro256Plus;
use rand_xoshiro::rand_core::{RngCore, SeedableRng};

struct Random(Xoshiro256Plus);

impl Random {
    fn seeded(seed: u64) -> Self {
        Self(Xoshiro256Plus::seed_from_u64(seed))
    }

    fn between(&mut self, low: f64, high: f64) -> f64 {
        low + (high - low) * (self.0.next_u64() >> 11) as f64 / (1u64 << 53) as f64
    }

    /// The luck of one run, as a factor. The catalogue's noise is two standard deviations of it.
    fn luck(&mut self, metric: Metric) -> f64 {
        let normal = (0..12).map(|_| self.between(0.0, 1.0)).sum::<f64>() - 6.0;
        (normal * metric.spec().noise.ln_1p() / 2.0).exp()
    }
}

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
