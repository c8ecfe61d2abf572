//! How small a slowdown is found once noise has been measured, and that a young fleet raises no false alarm.

use profiler_analysis::Replay;
use profiler_core::metric::Metric::CpuSingle;
use profiler_core::profile::{Profile, WarningKind};

use crate::{Random, analyse, cpu, label, node_findings};

/// Twins whose runs have this standard deviation. The first has this share of its `speed` on each day.
fn fleet(nodes: usize, days: i64, deviation: f64, seed: u64, speed: impl Fn(i64) -> f64) -> Replay {
    let (mut random, mut profiles) = (Random::seeded(seed), Vec::new());
    let levels = Vec::from_iter((0..nodes).map(|_| 1000.0 * random.luck(CpuSingle)));
    for (day, index) in (0..days).flat_map(|day| (0..nodes).map(move |index| (day, index))) {
        // The catalogue's variation has a standard deviation of 2%.
        let luck = random.luck(CpuSingle).powf(deviation / 0.02);
        let score = levels[index] * luck * if index == 0 { speed(day) } else { 1.0 };
        profiles.push(Profile {
            hardware: Some("same".into()),
            ..cpu(&format!("n{index}"), day, score)
        });
    }
    analyse(profiles)
}

fn ever_degraded(replay: &Replay) -> Vec<&str> {
    let changes = replay.changes.iter().filter(|change| change.to.as_deref() == Some("degraded"));
    changes.map(|change| change.node.as_str()).collect()
}

#[test]
fn a_drop_of_a_twentieth_on_a_steady_node_is_confirmed_by_its_third_run() {
    for (seed, nodes) in (0..10).zip([1, 8].into_iter().cycle()) {
        let replay = fleet(nodes, 23, 0.005, seed, |day| if day < 20 { 1.0 } else { 0.95 });
        assert_eq!(ever_degraded(&replay), ["n0"], "seed {seed}");
    }
}

#[test]
fn a_slow_decay_is_not_learnt_as_noise() {
    for (seed, nodes) in (0..10).zip([1, 8].into_iter().cycle()) {
        let replay = fleet(nodes, 65, 0.01, seed, |day| 1.0 - 0.12 * day as f64 / 65.0);
        assert_eq!(label(&replay, "n0", "health"), "degraded", "seed {seed}");
    }
}

#[test]
fn a_young_fleet_degrades_nobody_even_at_twice_the_usual_noise() {
    for (seed, (nodes, deviation)) in
        (0..90).zip([(3, 0.007), (5, 0.04), (30, 0.02)].into_iter().cycle())
    {
        assert_eq!(
            ever_degraded(&fleet(nodes, 8, deviation, seed, |_| 1.0)),
            [""; 0],
            "seed {seed}"
        );
    }
}

#[test]
fn the_smallest_slowdown_that_would_be_found_follows_the_measured_noise() {
    let smallest = |days, deviation| {
        let replay = fleet(1, days, deviation, 0, |_| 1.0);
        replay.assessment.nodes[&"n0".parse().unwrap()].scores[&CpuSingle]
            .smallest_slowdown
            .unwrap()
    };
    assert_eq!([smallest(1, 0.005), smallest(40, 0.005)], [0.12, 0.04]);
    assert!(smallest(40, 0.05) > 0.15);
}

#[test]
fn a_slow_run_on_shared_storage_is_no_fault_of_the_node() {
    let run = |day| {
        let mut profile = cpu("a", day, if day < 3 { 100.0 } else { 35.0 });
        profile
            .scores
            .values_mut()
            .for_each(|score| score.warnings.push(WarningKind::NetworkStorage.because("")));
        profile
    };
    assert!(node_findings(&analyse((0..6).map(run))).is_empty());
}
