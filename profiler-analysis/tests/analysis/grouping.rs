use profiler_analysis::{Quality, Settings};
use profiler_core::metric::Metric::{CpuMulti, CpuSingle, MemLatency, SeqRead};
use profiler_core::profile::Profile;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::{Random, analyse, analyse_with, cpu, label, members, run};

/// Nodes of `kinds` kinds, 25% apart in CPU, with the catalogue's noise as two deviations.
fn noisy_fleet(kinds: usize, each: usize, seed: u64, one_a_day: bool) -> Vec<Profile> {
    let mut random = Random::seeded(seed);
    let node = |index: usize| {
        let kind = index % kinds;
        let level = |metric| match metric {
            CpuSingle => 1.25f64.powi((kind % 7) as i32),
            CpuMulti => 1.25f64.powi((kind / 7) as i32),
            _ => 1.0,
        };
        let scores = crate::basic_metrics()
            .map(|metric| (metric, 1e3 * level(metric) * random.luck(metric)));
        run(&format!("k{kind}-{index}"), if one_a_day { index as i64 } else { 0 }, &scores)
    };
    (0..kinds * each).map(node).collect()
}

#[test]
fn noise_alone_splits_nothing_and_real_kinds_are_all_found() {
    for (kinds, each, one_a_day) in [
        (1, 3, false),
        (1, 12, false),
        (1, 1000, false),
        (1, 60, true),
        (3, 12, true),
        (70, 8, false),
    ] {
        for seed in 0..3 {
            let groups = analyse(noisy_fleet(kinds, each, seed, one_a_day)).assessment.groups;
            assert_eq!(groups.len(), kinds, "{kinds} kinds of {each}, seed {seed}");
            let kind = |name: &str| name.split_once('-').unwrap().0.to_owned();
            assert!(groups.iter().all(|group| {
                group.nodes.iter().all(|node| kind(node.as_str()) == kind(group.nodes[0].as_str()))
            }));
        }
    }
}

#[test]
fn one_rare_machine_among_many_has_its_own_group() {
    let mut fleet = noisy_fleet(1, 1000, 0, false);
    fleet[500].scores.get_mut(&CpuMulti).unwrap().value *= 2.0;
    assert!(analyse(fleet).assessment.groups.iter().any(|group| group.nodes.len() == 1));
}

#[test]
fn a_node_that_lacks_a_metric_is_grouped_on_the_rest_and_has_no_label_for_it() {
    let full = |node, score| run(node, 0, &[(CpuSingle, score), (SeqRead, 500.0)]);
    let result = analyse([full("a", 100.0), full("b", 200.0), cpu("c", 0, 201.0)]);
    assert_eq!((members(&result).as_str(), label(&result, "c", "seq-read")), ("b c | a", "-"));
}

/// The groups of the twins `a` and `b`, after so many runs in which `a` scores 100.
fn twins(score_of_b: f64, runs: i64, spread: Option<f64>) -> String {
    let both = |day| [cpu("a", day, 100.0), cpu("b", day, score_of_b)];
    members(&analyse((0..runs).flat_map(both).map(|mut profile| {
        profile.scores.values_mut().for_each(|score| score.spread = spread);
        Profile { hardware: Some("same".into()), ..profile }
    })))
}

#[test]
fn twins_are_parted_only_by_a_wide_gap_and_never_by_one_run_each() {
    assert_eq!(members(&analyse([cpu("a", 0, 100.0), cpu("b", 0, 80.0)])), "a | b");
    assert_eq!(twins(80.0, 3, None), "a b");
    assert_eq!(twins(60.0, 1, None), "a b");
    assert_eq!(twins(60.0, 3, None), "a | b");
}

#[test]
fn machines_that_have_no_like_are_not_said_to_overlap() {
    let unique = || [cpu("a", 0, 100.0), cpu("b", 0, 200.0), cpu("c", 0, 400.0)];
    let separation = |profiles: Vec<Profile>| analyse(profiles).assessment.to_groups().separation;
    assert_eq!(separation(unique().into()), None);
    let with_a_pair = unique().into_iter().chain([cpu("d", 0, 401.0)]).collect();
    assert_eq!(separation(with_a_pair).unwrap(), "the groups are clearly apart");
}

#[test]
fn however_noisy_twins_are_half_the_speed_parts_them() {
    assert_eq!(twins(60.0, 3, Some(0.5)), "a b");
    assert_eq!(twins(50.0, 3, Some(0.5)), "a | b");
}

#[test]
fn a_new_group_takes_the_node_that_was_elsewhere_for_want_of_it_and_no_other() {
    let after = |later: &[f64]| {
        let arrivals = ["b", "c"].into_iter().zip(later).zip(1..);
        let later = arrivals.map(|((node, &score), day)| cpu(node, day, score));
        members(&analyse(
            ["a1", "a2", "a3"].map(|node| cpu(node, 0, 100.0)).into_iter().chain(later),
        ))
    };
    assert_eq!(after(&[114.0]), "a1 a2 a3 b");
    assert_eq!(after(&[114.0, 120.0]), "b c | a1 a2 a3");
    assert_eq!(after(&[110.0, 126.0]), "c | a1 a2 a3 b");
}

#[test]
fn a_lower_latency_has_the_higher_tier() {
    let result =
        analyse([run("near", 0, &[(MemLatency, 70.0)]), run("far", 0, &[(MemLatency, 140.0)])]);
    assert_eq!(
        (label(&result, "near", "mem-latency"), label(&result, "far", "mem-latency")),
        ("3", "1")
    );
}

#[test]
fn settings_choose_the_metrics_their_noise_and_the_number_of_groups() {
    let fleet = [("a", 100.0, 100.0), ("b", 100.0, 900.0), ("c", 130.0, 900.0)];
    let with = |settings| {
        members(&analyse_with(
            fleet.map(|(node, cpu, disk)| run(node, 0, &[(CpuSingle, cpu), (SeqRead, disk)])),
            &settings,
        ))
    };
    assert_eq!(with(Settings::default()), "c | b | a");
    assert_eq!(
        with(Settings { quality: Quality::CalinskiHarabasz, ..Settings::default() }),
        "c | b | a"
    );
    assert_eq!(with(Settings { metrics: vec![CpuSingle], ..Settings::default() }), "c | a b");
    assert_eq!(
        with(Settings { weights: [(CpuSingle, 0.1)].into(), ..Settings::default() }),
        "b c | a"
    );
    assert_eq!(
        with(Settings { noise: [(CpuSingle, 0.3)].into(), ..Settings::default() }),
        "b c | a"
    );
    assert_eq!(with(Settings { k: Some(1), ..Settings::default() }), "a b c");
}

fn any_fleet() -> impl Strategy<Value = Vec<Profile>> {
    let scores =
        (100.0..200.0f64, prop::option::weighted(0.8, 100.0..2000.0f64), 0..3i64, 0..12usize);
    let profile = |(cpu, disk, day, node): (f64, Option<f64>, i64, usize)| {
        let scores: Vec<_> =
            [(CpuSingle, cpu)].into_iter().chain(disk.map(|disk| (SeqRead, disk))).collect();
        run(&format!("n{node}"), day * 12 + node as i64 / 4, &scores)
    };
    prop::collection::vec(scores.prop_map(profile), 0..24)
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 48, rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn the_order_of_rows_does_not_matter((fleet, shuffled) in any_fleet().prop_flat_map(|f| (Just(f.clone()), Just(f).prop_shuffle()))) {
        prop_assert_eq!(analyse(fleet).assessment, analyse(shuffled).assessment);
    }

    #[test]
    fn a_metrics_unit_does_not_matter(fleet in any_fleet(), factor in 0.001..1000.0f64) {
        let mut scaled = fleet.clone();
        scaled.iter_mut().filter_map(|profile| profile.scores.get_mut(&SeqRead)).for_each(|score| score.value *= factor);
        let outline = |fleet| analyse(fleet).assessment.groups.into_iter().map(|g| (g.name, g.nodes, g.tiers)).collect::<Vec<_>>();
        prop_assert_eq!(outline(fleet), outline(scaled));
    }

    #[test]
    fn a_faster_group_never_has_a_lower_tier_and_the_fastest_has_3(fleet in any_fleet()) {
        let groups = analyse(fleet).assessment.groups;
        for metric in [CpuSingle, SeqRead] {
            let mut ranked: Vec<_> = groups.iter().filter_map(|g| Some((*g.centroid.get(&metric)?, g.tiers[&metric].number()))).collect();
            ranked.sort_by(|a, b| a.0.total_cmp(&b.0));
            prop_assert!(ranked.is_sorted_by_key(|(_, tier)| *tier) && ranked.last().is_none_or(|(_, tier)| *tier == 3));
        }
    }
}
