//! A seeded week of autoscaling, with nobody looking.

use std::collections::{BTreeMap, BTreeSet};

use profiler_core::label::tier_key;
use profiler_core::metric::{Metric, Part};

use crate::Random;
use crate::cluster::Cluster;

const STEP_MINUTES: i64 = 15;
const STEPS_A_DAY: i64 = 24 * 60 / STEP_MINUTES;
const STEADY: usize = 40;
const PASSING: i64 = 2000;

/// Each type's speed in CPU, memory and disk. The last one is there for four hours a day.
const TYPES: [(&str, [f64; 3]); 5] = [
    ("a", [1.0, 1.0, 1.0]),
    ("b", [1.3, 1.6, 1.0]),
    ("c", [1.7, 1.0, 3.0]),
    ("d", [2.2, 2.5, 3.0]),
    ("e", [3.0, 4.0, 9.0]),
];

struct Machine {
    kind: usize,
    leaves_at: i64,
    next_profile_at: i64,
    turns_slow_at: i64,
    busy_profiles_left: usize,
}

struct Week {
    cluster: Cluster,
    random: Random,
    machines: BTreeMap<String, Machine>,
    step: i64,
}

impl Week {
    fn start(seed: u64) -> Self {
        let (cluster, random) = (Cluster::default(), Random::seeded(seed));
        let mut week = Self { cluster, random, machines: BTreeMap::new(), step: 0 };
        for index in 0..STEADY {
            let machine = Machine {
                kind: index % 4,
                leaves_at: i64::MAX,
                next_profile_at: 0,
                turns_slow_at: if index < 5 { (index as i64 + 1) * STEPS_A_DAY } else { i64::MAX },
                busy_profiles_left: 0,
            };
            week.join(format!("steady{index}"), machine);
        }
        week
    }

    fn join(&mut self, name: String, machine: Machine) {
        self.cluster.join(&name, TYPES[machine.kind].0);
        self.machines.insert(name, machine);
    }

    /// Adds a short-lived Node under the first name that is free, as when an address is reused.
    fn join_passing(&mut self, kind: usize, steps: i64) {
        let mut names = (0..).map(|index| format!("ip-{index}"));
        let name = names.find(|name| !self.machines.contains_key(name)).unwrap();
        let machine = Machine {
            kind,
            leaves_at: self.step + steps,
            next_profile_at: self.step + 1,
            turns_slow_at: i64::MAX,
            busy_profiles_left: self.random.between(0.0, 3.0) as usize,
        };
        self.join(name, machine);
    }

    fn advance(&mut self) {
        self.cluster.wait(STEP_MINUTES);
        for (name, _) in self.machines.extract_if(.., |_, machine| machine.leaves_at <= self.step) {
            self.cluster.delete(&name);
        }
        let arrived_by = |step| step * PASSING / (7 * STEPS_A_DAY);
        for _ in arrived_by(self.step)..arrived_by(self.step + 1) {
            let (kind, steps) = (self.random.between(0.0, 4.0), self.random.between(2.0, 16.0));
            self.join_passing(kind as usize, steps as i64);
        }
        if self.step % STEPS_A_DAY == STEPS_A_DAY / 2 {
            (0..3).for_each(|_| self.join_passing(4, STEPS_A_DAY / 6));
        }
        self.cluster.settle();
        self.take_profiles();
        self.cluster.settle();
        self.step += 1;
    }

    /// Each machine is profiled daily, and soon again after a run that was busy or odd.
    fn take_profiles(&mut self) {
        for (name, machine) in &mut self.machines {
            let node = &self.cluster.assessment.nodes[&name.parse().unwrap()];
            let is_in_doubt = node.busy_runs > 0
                || node.wants_repeat
                || node.findings.iter().any(|finding| !finding.confirmed);
            if self.step < machine.next_profile_at && !is_in_doubt {
                continue;
            }
            let is_busy = machine.busy_profiles_left > 0;
            let share = if is_busy { self.random.between(0.05, 0.8) } else { 1.0 };
            let health = if self.step >= machine.turns_slow_at { 0.7 } else { 1.0 };
            let [cpu, memory, disk] = TYPES[machine.kind].1;
            let scores = crate::basic_metrics().map(|metric| {
                let speed = match metric.part() {
                    Part::Cpu => cpu * health,
                    Part::Memory => memory,
                    _ => disk,
                } * share
                    * self.random.luck(metric);
                (metric, 1000.0 * if metric == Metric::MemLatency { speed.recip() } else { speed })
            });
            self.cluster.profile(name, &scores, is_busy);
            machine.busy_profiles_left = machine.busy_profiles_left.saturating_sub(1);
            machine.next_profile_at = self.step + STEPS_A_DAY;
        }
    }

    fn tiers_of_steady(&self, index: usize) -> String {
        let name = format!("steady{index}");
        crate::basic_metrics().map(|metric| self.cluster.label(&name, &tier_key(metric))).join("")
    }
}

/// Plays the week, which must need an admin once at most, and find the slow Nodes and no other.
fn play(seed: u64, has_twins: bool) {
    let mut week = Week::start(seed);
    week.cluster.has_twins = has_twins;
    let (mut tiers, mut degraded) = (vec![Vec::new(); STEADY], BTreeSet::new());
    while week.step < 7 * STEPS_A_DAY {
        week.advance();
        for (index, seen) in tiers.iter_mut().enumerate() {
            seen.push(week.tiers_of_steady(index));
            seen.dedup();
        }
        let is_degraded = |name: &&String| week.cluster.label(name, "health") == "degraded";
        degraded.extend(week.machines.keys().filter(is_degraded).cloned());
    }
    let (halts, most_changed) =
        (week.cluster.halts, tiers.iter().max_by_key(|seen| seen.len()).unwrap());
    assert!(halts <= 1 && most_changed.len() <= 3, "seed {seed}: {halts} halts, {most_changed:?}");
    assert_eq!(degraded, (0..5).map(|index| format!("steady{index}")).collect(), "seed {seed}");
}

#[test]
fn weeks_with_inventories() {
    [0, 2, 4, 6, 8, 10].into_iter().for_each(|seed| play(seed, true));
}

#[test]
fn weeks_with_scores_alone() {
    [0, 1, 3, 5, 7, 9].into_iter().for_each(|seed| play(seed, false));
}
