//! The analysis, from profiles to labels, through its public interface.

#![expect(clippy::unwrap_used, reason = "a panic is how a test fails")]

mod absence;
mod accepting;
mod autoscaling;
mod broken;
mod clearing;
mod cluster;
mod gpus;
mod grouping;
mod history;
mod kinds;
mod label_plans;
mod names;
mod restarts;
mod sensitivity;
mod steering;
mod upgrading;
mod week;
mod workflows;

use std::collections::BTreeMap;
use std::ops::Range;

use profiler_analysis::{Assessment, History, Replay, Settings, Summaries, assess, replay};
use profiler_core::Time;
use profiler_core::finding::Finding;
use profiler_core::inventory::{Gpu, Inventory, Link};
use profiler_core::metric::Metric;
use profiler_core::name::NodeName;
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

    /// The random variation of one run, as a factor. The catalogue's noise is two standard deviations of it.
    fn luck(&mut self, metric: Metric) -> f64 {
        let normal = (0..12).map(|_| self.between(0.0, 1.0)).sum::<f64>() - 6.0;
        (normal * metric.spec().noise.ln_1p() / 2.0).exp()
    }
}

fn basic_metrics() -> [Metric; 9] {
    Vec::from_iter(Metric::ALL.into_iter().filter(|metric| metric.is_basic())).try_into().unwrap()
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

/// A profile from a server with 64 CPUs, 256 GiB, four GPUs and a link of 200 Gb/s.
fn on_server(profile: Profile) -> Profile {
    let mut inventory = Inventory::default();
    (inventory.cpu.model, inventory.cpu.logical) = (Some("EPYC".into()), 64);
    inventory.memory.total_bytes = Some(256 << 30);
    inventory.system.kernel = Some("6.1".into());
    inventory.gpus = Some(vec![Gpu::default(); 4]);
    let link = Link { name: "ib0".into(), up: true, speed_mbps: Some(200_000), ..Link::default() };
    inventory.network = Some(vec![link]);
    Profile { inventory: Some(inventory), ..profile }
}

/// A run of a node that has so many CPUs, each of this speed.
fn sized(node: &str, day: i64, cpus: u32, speed: f64) -> Profile {
    let scores =
        [(Metric::CpuSingle, 1000.0 * speed), (Metric::CpuMulti, 1000.0 * speed * f64::from(cpus))];
    let mut inventory = Inventory::default();
    (inventory.cpu.model, inventory.cpu.logical) = (Some(format!("Model {}", &node[..3])), cpus);
    Profile { inventory: Some(inventory), ..run(node, day, &scores) }
}

/// A fleet that is assessed again after each change.
#[derive(Default)]
struct Site {
    settings: Settings,
    histories: BTreeMap<NodeName, History>,
    assessment: Assessment,
    hours: i64,
}

impl Site {
    /// Profiles the nodes of a kind that have these numbers.
    fn profile(&mut self, kind: &str, numbers: Range<u32>, cpus: u32, speed: f64) {
        self.add(numbers.map(|number| sized(&format!("{kind}{number}"), 0, cpus, speed)));
    }

    fn add(&mut self, profiles: impl IntoIterator<Item = Profile>) {
        for profile in profiles {
            let time = self.now();
            self.histories.entry(profile.node.clone()).or_default().push(
                &profile,
                time,
                &self.settings,
            );
        }
        self.wait(1);
    }

    fn remove(&mut self, kind: &str, numbers: Range<u32>) {
        numbers.for_each(|number| {
            drop(self.histories.remove(&format!("{kind}{number}").parse().unwrap()))
        });
        self.wait(1);
    }

    fn wait(&mut self, hours: i64) {
        self.hours += hours;
        let (last, now) = (std::mem::take(&mut self.assessment), self.now());
        self.assessment =
            assess(last, &self.histories, &self.settings, Summaries::Include, now).assessment;
    }

    fn now(&self) -> Time {
        Time::from_timestamp(3600 * self.hours, 0).unwrap()
    }

    fn labels<const N: usize>(&self, key: &str, nodes: [&str; N]) -> [&str; N] {
        nodes.map(|node| {
            self.assessment.nodes[&node.parse().unwrap()]
                .labels
                .get(key)
                .map_or("-", String::as_str)
        })
    }
}

fn changed(mut profile: Profile, change: impl Fn(&mut Inventory)) -> Profile {
    profile.inventory.iter_mut().for_each(change);
    profile
}

fn node_findings(replay: &Replay) -> Vec<&Finding> {
    replay.assessment.nodes.values().flat_map(|node| &node.findings).collect()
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
