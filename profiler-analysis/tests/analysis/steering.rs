//! Tiers that say what a Pod gets, and the taints that steer Pods which ask for nothing.

use std::collections::BTreeSet;
use std::sync::Arc;

use profiler_analysis::kubernetes::{
    ClusterNode, Fleet, KnownNode, Obstacle, Plan, Rules, SoftTaints, plan, prune,
};
use profiler_analysis::scheduling::Ranking;
use profiler_core::inventory::Gpu;
use profiler_core::profile::Profile;

use super::{Site, changed, sized};

const KINDS: [&str; 3] = ["old0", "mid0", "new0"];

fn three_generations() -> Site {
    let mut site = Site::default();
    for (kind, count, cpus, speed) in
        [("old", 8, 64, 1.0), ("mid", 8, 48, 1.35), ("new", 6, 32, 1.8)]
    {
        site.profile(kind, 0..count, cpus, speed);
    }
    site
}

impl Site {
    fn plan(&self, cluster: &[ClusterNode], steer: bool) -> Plan {
        let fleet = Fleet {
            nodes: self
                .assessment
                .nodes
                .values()
                .map(|node| Arc::new(KnownNode::from(node)))
                .collect(),
            ranking: Ranking::of(self.assessment.all_groups()),
            ..Fleet::default()
        };
        let cluster = Vec::from_iter(cluster);
        let obstacle = Obstacle::find(&cluster, None, self.now());
        let rules = Rules { steer, obstacle, ..Rules::default() };
        plan(&cluster, &fleet, &BTreeSet::new(), &rules, self.now())
    }

    /// How many taints each of these Nodes gets.
    fn taints<const N: usize>(&self, names: [&str; N]) -> [u8; N] {
        let patches = self.plan(&names.map(|name| node(name, 0)), true).patches(&[]);
        names.map(|name| {
            patches
                .iter()
                .find(|patch| patch.node == name)
                .and_then(|patch| patch.steer)
                .unwrap_or(0)
        })
    }
}

fn node(name: &str, taints: u8) -> ClusterNode {
    let steering = Rules::default().steering_keys(taints).collect();
    ClusterNode { name: name.into(), steering, ..ClusterNode::default() }
}

#[test]
fn a_tier_ranks_the_speed_of_each_cpu_and_the_score_is_the_whole_nodes() {
    let described =
        |profile: Profile| Profile { cpus: profile.usable_cpus(), inventory: None, ..profile };
    for form in [|profile| profile, described] {
        let mut site = Site::default();
        site.add([sized("old0", 0, 64, 1.0), sized("new0", 0, 8, 2.0)].map(form));
        assert_eq!(site.labels("cpu-multi", ["old0", "new0"]), ["1", "3"]);
        assert_eq!(site.labels("cpu-multi-score", ["old0", "new0"]), ["64000", "16000"]);
    }
}

#[test]
fn a_few_small_fast_nodes_take_neither_tier_3_nor_the_first_step_from_the_newest_servers() {
    let mut site = three_generations();
    for (kind, speed) in [("aaa", 2.3), ("bbb", 2.8), ("ccc", 3.4)] {
        site.profile(kind, 0..1, 4, speed);
        assert_eq!(site.labels("cpu-single", ["new0", "aaa0"]), ["3", "3"]);
        assert_eq!(site.taints(KINDS), [4, 2, 0]);
    }
    ["aaa", "bbb", "ccc"].into_iter().for_each(|kind| site.remove(kind, 0..1));
    assert_eq!(site.labels("cpu-multi", ["new0"]), ["3"]);
}

#[test]
fn a_fast_kind_has_tier_3_to_itself_as_soon_as_enough_of_it_has_been_profiled() {
    let mut site = Site::default();
    site.profile("new", 0..1, 32, 1.8);
    site.profile("old", 0..8, 64, 1.0);
    assert_eq!(site.labels("cpu-single", ["old0"]), ["3"]);
    site.profile("new", 1..6, 32, 1.8);
    assert_eq!((site.labels("cpu-single", ["old0"]), site.taints(["old0"])), (["1"], [4]));
}

#[test]
fn a_pool_that_grows_and_shrinks_every_day_moves_nothing_after_its_first_day() {
    // Either pool takes the fastest kind over a tenth of the CPUs and back.
    for (pool, cpus, speed, fast_nodes) in [("top", 8, 2.6, 2), ("old", 64, 1.0, 20)] {
        let mut site = three_generations();
        site.profile("top", 0..fast_nodes, 8, 2.6);
        let mut seen = BTreeSet::new();
        for day in 0..20 {
            let mut look = |site: &Site| {
                let tiers = site.labels("cpu-single", KINDS).map(String::from);
                seen.extend((day > 0).then(|| (tiers, site.taints(KINDS))));
            };
            site.profile(pool, 100..130 + day % 3, cpus, speed);
            look(&site);
            site.wait(8);
            site.remove(pool, 100..140);
            look(&site);
            site.wait(14);
        }
        assert_eq!(seen.len(), 1, "{pool}: {seen:?}");
        assert_eq!(site.labels("cpu-single", ["new0"]), ["3"]);
    }
}

#[test]
fn a_node_that_is_confirmed_slow_keeps_its_group_and_is_labelled_by_its_own_score() {
    let mut site = three_generations();
    let shown = |site: &Site| {
        ["health", "cpu-single", "cpu-single-score", "cpu-multi"]
            .map(|key| site.labels(key, ["new0"])[0].to_string())
            .join(" ")
    };
    (0..3).for_each(|_| site.profile("new", 0..6, 32, 1.8));
    site.profile("new", 0..1, 32, 1.4);
    assert_eq!(shown(&site), "ok 3 1800 3");
    (0..2).for_each(|_| site.profile("new", 0..1, 32, 1.4));
    assert_eq!(shown(&site), "degraded 2 1400 2");
    let [own, twins] = site.labels("group", ["new0", "new1"]);
    assert_eq!(own, twins);
    for (speed, expected) in
        [(1.37, "degraded 2 1400 2"), (0.5, "degraded 1 500 1"), (1.8, "degraded 1 500 1")]
    {
        site.profile("new", 0..1, 32, speed);
        assert_eq!(shown(&site), expected);
    }
    (0..2).for_each(|_| site.profile("new", 0..1, 32, 1.8));
    assert_eq!(shown(&site), "ok 3 1800 3");
}

#[test]
fn a_newcomer_at_half_its_twins_speed_gets_neither_their_tier_nor_their_step() {
    let mut site = three_generations();
    site.profile("new", 9..10, 32, 0.9);
    assert_eq!(site.labels("cpu-single", ["new0", "new9"]), ["3", "1"]);
    assert_eq!((site.labels("health", ["new9"]), site.taints(["new0", "new9"])), (["ok"], [0, 6]));
}

#[test]
fn gpus_come_late_unknown_nodes_with_the_slowest_and_degraded_ones_last() {
    let mut site = Site::default();
    site.profile("new", 0..4, 32, 1.2);
    site.profile("old", 0..4, 32, 1.0);
    site.profile("too", 0..4, 64, 1.17);
    site.add([changed(sized("gpu0", 0, 64, 2.0), |inventory| {
        inventory.gpus = Some(vec![Gpu::default()])
    })]);
    (0..3).for_each(|_| site.profile("new", 3..4, 32, 0.6));
    assert_eq!(
        site.taints(["new0", "too0", "old0", "unknown", "gpu0", "new3"]),
        [0, 0, 1, 1, 2, 3]
    );
}

#[test]
fn steering_that_is_off_forecasts_its_gain_and_removes_its_taints() {
    let site = three_generations();
    let cluster = [node("old0", 4), node("new0", 0), node("unknown", 1)];
    let plan = site.plan(&cluster, false);
    let steered = Vec::from_iter(plan.patches(&[]).into_iter().map(|patch| patch.steer));
    assert_eq!(steered, [Some(0), None, Some(0)]);
    assert_eq!(prune(&cluster.each_ref(), &Rules::default()).len(), 2);
    let steering = plan.steering.unwrap();
    // Blind placement gets (64 + 32 x 1.8) / 96, and half the CPUs are 32 fast ones and 16 slow.
    let gains = Vec::from_iter(steering.forecast.iter().map(|at| (100.0 * at.gain).round()));
    assert_eq!((steering.is_on, &gains[..3]), (false, &[42.0, 42.0, 21.0][..]));
}

#[test]
fn nothing_is_steered_beside_karpenter_or_on_the_word_of_an_empty_database() {
    let mut cluster = [node("old0", 4), node("new0", 0)];
    assert_eq!(Site::default().plan(&cluster, true).patches(&[]), []);
    cluster[1].karpenter = Some(SoftTaints::Obeyed);
    let plan = three_generations().plan(&cluster, true);
    assert_eq!(plan.patches(&[])[0].steer, Some(0));
    assert!(plan.steering.unwrap().obstacle.unwrap().contains("Karpenter manages the Node new0"));
}

#[test]
fn karpenter_stays_an_obstacle_while_its_pool_is_empty_until_a_node_shows_otherwise() {
    let of_karpenter = |taints| ClusterNode { karpenter: Some(taints), ..node("burst", 0) };
    let day = |day| Site::default().now() + chrono::TimeDelta::days(day);
    let found = Obstacle::find(&[&of_karpenter(SoftTaints::Obeyed)], None, day(0));
    let stays = |node: ClusterNode, on| Obstacle::find(&[&node], found.clone(), day(on)).is_some();
    assert!(stays(node("new0", 0), 5));
    assert!(!stays(node("new0", 0), 8) && !stays(of_karpenter(SoftTaints::Tolerated), 1));
}

#[test]
fn a_suspect_comes_last_until_it_has_been_tested_and_only_a_degraded_node_after_it() {
    let mut site = Site::default();
    site.profile("new", 0..6, 32, 1.8);
    (0..3).for_each(|_| site.profile("new", 0..1, 32, 0.9));
    site.profile("new", 9..10, 32, 0.9);
    assert_eq!(site.taints(["new1", "new9", "new0"]), [0, 1, 2]);
    site.profile("new", 1..2, 32, 1.2);
    assert_eq!(site.taints(["new1", "new2"]), [1, 0]);
    site.profile("new", 1..2, 32, 1.8);
    assert_eq!(site.taints(["new1", "new2"]), [0, 0]);
}
