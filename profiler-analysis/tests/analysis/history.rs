use profiler_analysis::Replay;
use profiler_core::finding::FindingKind::{self, HardwareLost, SlowerThanBefore, SlowerThanTwins};
use profiler_core::inventory::{Inventory, Scratch};
use profiler_core::metric::Metric;
use profiler_core::profile::{Profile, WarningKind};

use crate::{analyse, cpu, label, members, run};

/// `a` and `b` score 100 and `slow` 50 for five days; then `a` has these runs.
fn after(scores: &[f64], change: impl Fn(&mut Profile)) -> Replay {
    let settled =
        (0..5).flat_map(|day| [cpu("a", day, 100.0), cpu("b", day, 100.0), cpu("slow", day, 50.0)]);
    let described = |mut profile: Profile| {
        profile.inventory = Some(Inventory::default());
        let inventory = profile.inventory.as_mut().unwrap();
        (inventory.cpu.model, inventory.cpu.logical) = (Some(profile.node.to_string()), 8);
        inventory.memory.total_bytes = Some(64 << 30);
        profile
    };
    let later = scores.iter().zip(5..).map(|(&score, day)| {
        let mut profile = described(cpu("a", day, score));
        change(&mut profile);
        profile
    });
    analyse(settled.map(described).chain(later))
}

fn warned(kind: WarningKind) -> impl Fn(&mut Profile) {
    move |profile| {
        profile.scores.values_mut().for_each(|score| score.warnings.push(kind.because("")))
    }
}

fn findings(replay: &Replay) -> Vec<(FindingKind, bool)> {
    replay
        .assessment
        .nodes
        .values()
        .flat_map(|node| &node.findings)
        .map(|f| (f.kind, f.confirmed))
        .collect()
}

#[test]
fn one_odd_run_moves_nothing() {
    assert_eq!(findings(&after(&[50.0], |_| {})), [(SlowerThanBefore, false)]);
    for odd in [50.0, 300.0] {
        assert_eq!(after(&[odd, 100.0], |_| {}).changes, []);
    }
}

#[test]
fn a_repeated_drop_degrades_in_place_and_recovery_clears_it() {
    let sick = after(&[50.0; 3], |_| {});
    assert_eq!((members(&sick).as_str(), label(&sick, "a", "health")), ("a b | slow", "degraded"));
    assert_eq!(["cpu-single", "cpu-single-score"].map(|key| label(&sick, "a", key)), ["1", "50"]);
    let well = after(&[50.0, 50.0, 50.0, 100.0, 100.0], |_| {});
    assert_eq!(
        (findings(&well), well.changes.len(), label(&well, "a", "health")),
        (vec![], 6, "ok")
    );
}

#[test]
fn a_repeated_gain_or_new_hardware_moves_the_node() {
    assert_eq!(members(&after(&[200.0; 2], |_| {})), "a b | slow");
    assert_eq!(members(&after(&[200.0; 3], |_| {})), "a | b | slow");
    let refitted = after(&[50.0], |profile| {
        profile.inventory.as_mut().unwrap().cpu.model = Some("other".into())
    });
    assert_eq!(members(&refitted), "b | a slow");
    assert!(refitted.changes.iter().all(|change| change.reason == "its hardware changed"));
}

#[test]
fn a_busy_run_is_no_evidence_but_a_throttled_one_is() {
    assert_eq!(findings(&after(&[50.0; 3], warned(WarningKind::BusyNode))), []);
    for kind in [WarningKind::Throttled, WarningKind::StealTime] {
        assert_eq!(findings(&after(&[50.0; 3], warned(kind))), [(SlowerThanBefore, true)]);
    }
}

#[test]
fn an_unreliable_score_counts_only_while_no_node_has_a_reliable_one() {
    let mut unreliable = cpu("a", 0, 50.0);
    warned(WarningKind::UnoptimisedBuild)(&mut unreliable);
    let alone = analyse([unreliable.clone()]);
    assert_eq!(label(&alone, "a", "cpu-single-score"), "50");
    assert_eq!(alone.assessment.to_groups().unreliable, [Metric::CpuSingle]);
    assert_eq!(members(&analyse([unreliable.clone(), cpu("b", 0, 100.0)])), "b");
    assert_eq!(members(&analyse([unreliable, cpu("b", 0, 100.0), cpu("a", 1, 100.0)])), "a b");
}

#[test]
fn past_sickness_and_a_habit_of_slowness_are_not_learnt_as_noise() {
    let relapses = [&[70.0; 5][..], &[100.0; 3], &[70.0; 5], &[100.0; 3], &[70.0; 3]].concat();
    let dips_then_drop = [85.0, 100.0, 85.0, 100.0, 80.0, 80.0, 80.0];
    for scores in [&relapses[..], &dips_then_drop, &[50.0, 50.0, 100.0].repeat(4)] {
        assert_eq!(label(&after(scores, |_| {}), "a", "health"), "degraded", "{scores:?}");
    }
}

#[test]
fn the_end_of_a_lucky_spell_is_no_sickness() {
    assert_eq!(findings(&after(&[&[112.0; 3][..], &[100.0; 5]].concat(), |_| {})), []);
    let score = |node, day| if (node, day) == ("a", 0) { 120.0 } else { 100.0 };
    let twins = |day| {
        ["a", "b", "c", "d"].map(|node| Profile {
            hardware: Some("same".into()),
            ..cpu(node, day, score(node, day))
        })
    };
    assert_eq!(analyse((0..6).flat_map(twins)).changes, []);
}

#[test]
fn another_scratch_disk_does_not_excuse_a_slow_cpu() {
    let on_changing_disks = |profile: &mut Profile| {
        let model = profile.taken_at.map(|time| time.to_string());
        profile.inventory.as_mut().unwrap().scratch = Some(Scratch { model, ..Scratch::default() });
    };
    assert_eq!(findings(&after(&[70.0; 3], on_changing_disks)), [(SlowerThanBefore, true)]);
}

#[test]
fn memory_posing_as_a_disk_outranks_no_real_disk() {
    let disk = |node, score| run(node, 0, &[(Metric::CpuSingle, 100.0), (Metric::SeqRead, score)]);
    let mut cached = disk("cached", 9000.0);
    cached
        .scores
        .get_mut(&Metric::SeqRead)
        .unwrap()
        .warnings
        .push(WarningKind::CachedStorage.because(""));
    let result = analyse([cached, disk("real", 500.0)]);
    assert_eq!(
        (label(&result, "real", "seq-read"), label(&result, "cached", "seq-read")),
        ("3", "-")
    );
}

#[test]
fn imported_scores_give_way_to_measured_ones_and_not_to_a_stray_suite() {
    let with = |suite: &str| {
        members(&analyse([
            cpu("a", 0, 1.0),
            cpu("b", 0, 1.0),
            Profile { suite: suite.into(), ..cpu("c", 1, 1.0) },
        ]))
    };
    assert_eq!((with("builtin-1"), with("sysbench")), ("c".into(), "a b".into()));
}

#[test]
fn lost_memory_or_cores_are_found() {
    let less_memory = after(&[100.0; 3], |profile| {
        profile.inventory.as_mut().unwrap().memory.total_bytes = Some(48 << 30)
    });
    assert_eq!(findings(&less_memory), [(HardwareLost, true)]);
    let fewer_cores =
        after(&[100.0], |profile| profile.inventory.as_mut().unwrap().cpu.logical = 7);
    assert_eq!(findings(&fewer_cores), [(HardwareLost, false)]);
}

#[test]
fn a_node_that_was_always_slow_is_found_by_its_twins() {
    let twins = |day| {
        [("a", 100.0), ("b", 101.0), ("c", 99.0), ("d", 70.0)]
            .map(|(node, score)| Profile { hardware: Some("same".into()), ..cpu(node, day, score) })
    };
    assert_eq!(findings(&analyse(twins(0))), [(SlowerThanTwins, false)]);
    assert_eq!(findings(&analyse((0..3).flat_map(twins))), [(SlowerThanTwins, true)]);
}

#[test]
fn thorough_disk_scores_are_not_compared_with_default_ones() {
    let disk =
        |day, score, thorough| Profile { thorough, ..run("a", day, &[(Metric::SeqWrite, score)]) };
    assert_eq!(
        findings(&analyse(
            [disk(0, 3000.0, false)].into_iter().chain((1..5).map(|day| disk(day, 300.0, true)))
        )),
        []
    );
}

#[test]
fn a_newer_suite_takes_over_at_nine_nodes_in_ten_and_the_rest_keep_their_labels() {
    let with = |upgraded: usize| {
        let of = |suite: &str, day, index| Profile {
            suite: suite.into(),
            ..cpu(&format!("n{index}"), day, 100.0 * day as f64)
        };
        analyse(
            (0..10)
                .map(|index| of("builtin-1", 1, index))
                .chain((0..upgraded).map(|index| of("builtin-2", 2, index))),
        )
    };
    assert_eq!(with(8).changes, []);
    let after = with(9);
    assert_eq!(
        (label(&after, "n0", "cpu-single-score"), label(&after, "n9", "cpu-single-score")),
        ("200", "100")
    );
    assert_eq!(after.assessment.to_groups().waiting, ["n9".parse().unwrap()]);
}

#[test]
fn a_site_benchmark_that_was_removed_is_forgotten_after_three_profiles() {
    let hpl = Metric::named("hpl").unwrap();
    let has_hpl = |later_runs: i64| {
        let first = run("a", 0, &[(Metric::CpuSingle, 100.0), (hpl, 5.0)]);
        let profiles = [first].into_iter().chain((1..=later_runs).map(|day| cpu("a", day, 100.0)));
        let measured = |profile| Profile { inventory: Some(Inventory::default()), ..profile };
        let result = analyse(profiles.map(measured));
        result.assessment.nodes[&"a".parse().unwrap()].scores.contains_key(&hpl)
    };
    assert_eq!((has_hpl(2), has_hpl(3)), (true, false));
}
