//! What the server keeps up to date step by step, against what is worked out from scratch.

use std::collections::BTreeMap;

use profiler_analysis::{Assessment, History, Regrouper, Settings};
use profiler_core::Time;
use profiler_core::metric::Metric::{CpuSingle, SeqRead};
use profiler_core::name::NodeName;
use profiler_core::node::Node;
use profiler_core::profile::{Profile, WarningKind};
use proptest::prelude::*;

use crate::{Random, changed, on_server, run};

/// Two kinds are large enough for profiles to be deferred, and the third is not.
const NODES: usize = 330;

#[derive(Clone, Copy, Debug)]
enum Happening {
    Run,
    SlowRun,
    BusyRun,
    Accept,
    Retire,
}

fn profile(index: usize, day: i64, factor: f64, random: &mut Random) -> Profile {
    let kind = if index % 66 == 2 { 2 } else { index % 2 };
    let scores = [CpuSingle, SeqRead].map(|metric| {
        (metric, 1000.0 * 2f64.powi(kind as i32) * factor * random.between(0.99, 1.01))
    });
    changed(on_server(run(&format!("n{index}"), day, &scores)), |inventory| {
        inventory.cpu.model = Some(format!("kind {kind}"))
    })
}

/// The server's way and the plain way, side by side.
#[derive(Default)]
struct BothWays {
    settings: Settings,
    checkpoints: BTreeMap<NodeName, Vec<u8>>,
    regrouper: Regrouper,
    stored: BTreeMap<NodeName, Node>,
    histories: BTreeMap<NodeName, History>,
    from_scratch: Assessment,
}

impl BothWays {
    fn change(&mut self, name: &NodeName, retired: bool, change: impl Fn(&mut History, &Settings)) {
        let mut resumed = self
            .checkpoints
            .get(name)
            .map(|bytes| History::from_checkpoint(bytes).unwrap())
            .unwrap_or_default();
        for history in [&mut resumed, self.histories.entry(name.clone()).or_default()] {
            change(history, &self.settings);
            history.retired = retired;
        }
        self.checkpoints.insert(name.clone(), resumed.to_checkpoint().unwrap());
        if let Some(node) = self.stored.get(name).filter(|_| !self.regrouper.holds(name)) {
            self.regrouper.restore(node.clone().into());
        }
        self.regrouper.set_history(name.clone(), resumed, true);
    }

    fn add(&mut self, profile: &Profile) {
        self.change(&profile.node, false, |history, settings| {
            history.push(profile, profile.taken_at.unwrap(), settings)
        });
    }

    /// Says whether the regrouper made a pass over the fleet.
    fn assess(&mut self, now: Time) -> bool {
        let (was_pass, mut changes) =
            (self.regrouper.regroup(&self.settings, now).is_some(), Vec::new());
        while let Some(update) = self.regrouper.next_update(now) {
            changes.extend(update.changes);
            self.stored.insert(update.node.name.clone(), update.node);
        }
        let (next, expected_changes) = self.from_scratch.next(&self.histories, &self.settings, now);
        self.from_scratch = next;
        assert_eq!(changes, expected_changes);
        if was_pass {
            assert_eq!(self.regrouper.assessment().to_groups(), self.from_scratch.to_groups());
        }
        // Between passes, only the twins' median may lag.
        let comparable = |node: &Node| {
            let mut node = node.clone();
            node.scores.values_mut().filter(|_| !was_pass).for_each(|score| score.twins = None);
            node.findings.iter_mut().filter(|_| !was_pass).for_each(|finding| {
                (finding.evidence, finding.expected, finding.shortfall) = Default::default()
            });
            node
        };
        for (name, expected) in &self.from_scratch.nodes {
            assert_eq!(comparable(&self.stored[name]), comparable(expected));
        }
        was_pass
    }

    fn of_a_new_fleet(nodes: usize, random: &mut Random) -> Self {
        let mut both = Self::default();
        (0..nodes).for_each(|index| both.add(&profile(index, 0, 1.0, random)));
        both.assess(Time::UNIX_EPOCH);
        both
    }
}

fn happening() -> impl Strategy<Value = Happening> {
    use Happening::{Accept, BusyRun, Retire, Run, SlowRun};
    prop_oneof![8 => Just(Run), 4 => Just(SlowRun), 1 => Just(BusyRun), 1 => Just(Accept), 1 => Just(Retire)]
}

proptest! {
    #![proptest_config(ProptestConfig::with_cases(16))]
    #[test]
    fn the_incremental_result_equals_the_one_from_scratch(
        seed: u64,
        steps in prop::collection::vec((prop_oneof![0..4usize, 0..NODES + 10], happening()), 1..40),
    ) {
        let mut random = Random::seeded(seed);
        let mut both = BothWays::of_a_new_fleet(NODES, &mut random);
        for ((index, happening), day) in steps.into_iter().zip(1..) {
            let factor = if matches!(happening, Happening::Run) { 1.0 } else { 0.7 };
            let mut profile = profile(index, day, factor, &mut random);
            let now = profile.taken_at.unwrap();
            match happening {
                Happening::Run | Happening::SlowRun => both.add(&profile),
                Happening::BusyRun => {
                    profile.scores.values_mut().for_each(|score| score.warnings.push(WarningKind::BusyNode.because("busy")));
                    both.add(&profile);
                }
                Happening::Accept => both.change(&profile.node, false, |history, _| history.accept(now)),
                Happening::Retire => both.change(&profile.node, true, |_, _| {}),
            }
            both.assess(now);
        }
    }
}

#[test]
fn only_an_ordinary_profile_of_a_large_kind_does_without_a_pass() {
    let mut random = Random::seeded(1);
    let mut both = BothWays::of_a_new_fleet(NODES, &mut random);
    let mut needs_pass = |index, factor| {
        both.add(&profile(index, 1, factor, &mut random));
        both.assess(Time::UNIX_EPOCH)
    };
    assert_eq!([1, 3, 5, 7].map(|index| needs_pass(index, 1.0)), [false, false, false, true]);
    assert_eq!([needs_pass(9, 0.7), needs_pass(2, 1.0), needs_pass(NODES + 1, 1.0)], [true; 3]);
}

#[test]
fn a_fleet_that_several_threads_assess_gets_the_same_updates_in_the_same_order() {
    let mut random = Random::seeded(1);
    let mut both = BothWays::of_a_new_fleet(2100, &mut random);
    for day in 1..=3 {
        for index in [0, 999, 1000, 2099] {
            both.add(&profile(index, day, 0.7, &mut random));
        }
        both.change(&format!("n{}", 600 * day).parse().unwrap(), true, |_, _| {});
        assert!(both.assess(Time::UNIX_EPOCH));
    }
    let degraded = both.stored.values().filter(|node| node.findings.iter().any(|f| f.confirmed));
    assert_eq!(degraded.count(), 4);
}
