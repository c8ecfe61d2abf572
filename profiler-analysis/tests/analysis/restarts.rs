//! A server that starts from what it has stored reaches the same result as one that has never stopped.

use std::collections::BTreeMap;
use std::mem::take;

use profiler_analysis::{Assessment, History, Settings, Summaries, assess};
use profiler_core::Time;
use profiler_core::metric::Metric::{CpuSingle, SeqRead};
use profiler_core::name::NodeName;
use profiler_core::node::{Node, Standing};
use profiler_core::profile::{Profile, WarningKind};

use crate::{Random, changed, on_server, run};

const NODES: usize = 30;

fn profile(index: usize, day: i64, factor: f64, random: &mut Random) -> Profile {
    let kind = index % 3;
    let speed = 1000.0 * 2f64.powi(kind as i32) * factor;
    let scores = [CpuSingle, SeqRead].map(|metric| (metric, speed * random.between(0.99, 1.01)));
    changed(on_server(run(&format!("n{index}"), day, &scores)), |inventory| {
        inventory.cpu.model = Some(format!("kind {kind}"))
    })
}

#[derive(Default)]
struct BothWays {
    settings: Settings,
    histories: BTreeMap<NodeName, History>,
    in_memory: Assessment,
    /// Each node's checkpoint, and whether it is retired.
    checkpoints: BTreeMap<NodeName, (Vec<u8>, bool)>,
    stored_assessment: Option<String>,
    /// The JSON of each node, and of what is remembered of its health.
    stored_nodes: BTreeMap<NodeName, [String; 2]>,
}

fn resume((checkpoint, retired): &(Vec<u8>, bool)) -> History {
    let mut history = History::from_checkpoint(checkpoint).unwrap();
    history.retired = *retired;
    history
}

impl BothWays {
    fn change(&mut self, name: &NodeName, retired: bool, change: impl Fn(&mut History, &Settings)) {
        let mut resumed = self.checkpoints.get(name).map(resume).unwrap_or_default();
        for history in [&mut resumed, self.histories.entry(name.clone()).or_default()] {
            change(history, &self.settings);
            history.retired = retired;
        }
        self.checkpoints.insert(name.clone(), (resumed.to_checkpoint().unwrap(), retired));
    }

    fn add(&mut self, profile: &Profile) {
        self.change(&profile.node, false, |history, settings| {
            history.push(profile, profile.taken_at.unwrap(), settings)
        });
    }

    /// As a server does, it reads the nodes in service and the one that has changed, and stores only what differs.
    fn assess(&mut self, changed: &NodeName, now: Time) {
        let mut last: Assessment = self
            .stored_assessment
            .as_deref()
            .map_or_else(Default::default, |text| serde_json::from_str(text).unwrap());
        let mut histories = BTreeMap::new();
        for (name, stored) in
            self.checkpoints.iter().filter(|(name, (_, retired))| !retired || *name == changed)
        {
            histories.insert(name.clone(), resume(stored));
            if let Some([node, health]) = self.stored_nodes.get(name) {
                last.add_stored(
                    serde_json::from_str(node).unwrap(),
                    serde_json::from_str(health).unwrap(),
                );
            }
        }
        let restarted = assess(last, &histories, &self.settings, Summaries::Include, now);
        self.stored_assessment = Some(serde_json::to_string(&restarted.assessment).unwrap());
        for name in restarted.changed {
            let (node, health) =
                (&restarted.assessment.nodes[&name], &restarted.assessment.health[&name]);
            self.stored_nodes.insert(
                name,
                [serde_json::to_string(node), serde_json::to_string(health)].map(Result::unwrap),
            );
        }

        let expected = assess(
            take(&mut self.in_memory),
            &self.histories,
            &self.settings,
            Summaries::Include,
            now,
        );
        assert_eq!(
            (restarted.label_changes, restarted.events),
            (expected.label_changes, expected.events)
        );
        let mut stored = restarted.assessment;
        for (name, [node, health]) in &self.stored_nodes {
            stored.nodes.insert(name.clone(), serde_json::from_str(node).unwrap());
            stored.health.insert(name.clone(), serde_json::from_str(health).unwrap());
        }
        assert_eq!(stored, expected.assessment);
        self.in_memory = expected.assessment;
    }
}

#[test]
fn restarting_before_every_pass_changes_nothing() {
    let mut reached = Vec::<Node>::new();
    for seed in 0..12 {
        let (mut random, mut both) = (Random::seeded(seed), BothWays::default());
        (0..NODES).for_each(|index| both.add(&profile(index, 0, 1.0, &mut random)));
        for day in 1..60 {
            // Half of the events happen to three nodes, so that their findings are confirmed and cleared.
            let among = if day % 2 == 0 { 3 } else { NODES + 5 };
            let (index, happening) =
                (random.between(0.0, among as f64) as usize, random.between(0.0, 15.0) as u8);
            let mut profile =
                profile(index, day, if happening < 6 { 1.0 } else { 0.7 }, &mut random);
            let now = profile.taken_at.unwrap();
            match happening {
                0..12 => both.add(&profile),
                12 => {
                    let busy = WarningKind::BusyNode.because("busy");
                    profile.scores.values_mut().for_each(|score| score.warnings.push(busy.clone()));
                    both.add(&profile);
                }
                13 => both.change(&profile.node, false, |history, _| history.accept(now)),
                _ => both.change(&profile.node, true, |_, _| {}),
            }
            both.assess(&profile.node, now);
        }
        reached.extend(both.in_memory.nodes.into_values());
    }
    assert!(reached.iter().any(|node| node.findings.iter().any(|finding| finding.confirmed)));
    assert!(reached.iter().any(|node| node.standing == Standing::Retired));
}
