//! A repair clears a confirmed fault, also after other things have changed, and nothing that only looks like one does.

use profiler_analysis::Replay;
use profiler_core::inventory::Inventory;
use profiler_core::metric::Metric::{self, CpuSingle, MemBandwidth, SeqRead};
use profiler_core::profile::Profile;

use crate::{Random, analyse, changed, label, node_findings, on_server, run};

/// Steady servers that run one benchmark.
struct Servers {
    metric: Metric,
    profiles: Vec<Profile>,
    random: Random,
}

const TWINS: [(&str, f64); 6] =
    [("h1", 1.0), ("h2", 1.0), ("h3", 1.0), ("h4", 1.0), ("h5", 1.0), ("h6", 1.0)];

impl Servers {
    fn of(metric: Metric) -> Self {
        Self { metric, profiles: Vec::new(), random: Random::seeded(0) }
    }

    /// Plays rounds of profiles in which each node has its share of the usual speed.
    fn run_as(
        &mut self,
        rounds: usize,
        nodes: &[(&str, f64)],
        change: impl Fn(Profile) -> Profile,
    ) -> &mut Self {
        for &(node, share) in nodes.iter().cycle().take(rounds * nodes.len()) {
            let score = 1000.0 * share * self.random.between(0.995, 1.005);
            let profile = on_server(run(node, self.profiles.len() as i64, &[(self.metric, score)]));
            self.profiles.push(change(Profile { suite: "builtin-1".into(), ..profile }));
        }
        self
    }

    fn run(&mut self, rounds: usize, nodes: &[(&str, f64)]) -> &mut Self {
        self.run_as(rounds, nodes, |profile| profile)
    }

    fn result(&self) -> Replay {
        analyse(self.profiles.clone())
    }

    fn health(&self) -> String {
        label(&self.result(), "a", "health").into()
    }
}

fn new_version(profile: Profile) -> Profile {
    Profile { versions: [(CpuSingle, 2)].into(), ..profile }
}

fn new_suite(profile: Profile) -> Profile {
    Profile { suite: "builtin-2".into(), ..profile }
}

fn slowed_down() -> Servers {
    let mut servers = Servers::of(CpuSingle);
    servers.run(4, &TWINS).run(4, &[("a", 1.0)]).run(3, &[("a", 0.7)]);
    servers
}

#[test]
fn a_young_node_that_stays_slow_does_not_teach_its_baseline_the_fault() {
    for (metric, share) in [(CpuSingle, 0.93), (MemBandwidth, 0.88), (SeqRead, 0.75)] {
        for healthy_runs in 3..7 {
            let mut servers = Servers::of(metric);
            servers.run(6, &TWINS).run(healthy_runs, &[("a", 1.0)]).run(2, &[("a", share)]);
            for slow_runs in 3..14 {
                let health = servers.run(1, &[("a", share)]).health();
                assert_eq!(
                    health, "degraded",
                    "{metric}: {healthy_runs} healthy runs, {slow_runs} slow"
                );
            }
            assert_eq!(servers.run(2, &[("a", 1.0)]).health(), "ok", "{metric}");
        }
    }
}

#[test]
fn a_repaired_node_returns_although_its_host_is_noisy() {
    // A virtual machine's memory bandwidth in GB/s: alone, under a CPU quota, and alone again.
    let (before, throttled, after) =
        ([45.3, 37.7, 30.3, 42.9], [7.0, 9.9, 11.1], [44.5, 31.1, 36.9, 44.5, 28.3]);
    let mut servers = Servers::of(MemBandwidth);
    let mut health_after = |scores: &[f64]| {
        for &score in scores {
            servers.run(1, &[("a", score)]);
        }
        servers.health()
    };
    assert_eq!(health_after(&before), "ok");
    assert_eq!(health_after(&throttled), "degraded");
    assert_eq!(health_after(&after), "ok");
}

#[test]
fn after_an_upgrade_healthy_twins_tell_a_repair_from_none() {
    for upgrade in [new_version, new_suite] {
        let mut servers = slowed_down();
        servers.run_as(1, &TWINS, upgrade).run_as(3, &[("a", 0.7)], upgrade);
        assert_eq!(servers.health(), "degraded");
        assert_eq!(servers.run_as(2, &[("a", 1.0)], upgrade).health(), "ok");
    }
}

#[test]
fn a_fast_node_that_fell_to_its_twins_is_not_cleared_by_an_upgrade() {
    let mut servers = Servers::of(CpuSingle);
    servers.run(8, &TWINS).run(8, &[("a", 1.05)]).run(3, &[("a", 0.98)]);
    servers.run_as(1, &TWINS, new_version).run_as(3, &[("a", 0.98)], new_version);
    assert_eq!(servers.health(), "degraded");
}

#[test]
fn sick_twins_that_are_upgraded_first_do_not_vouch_for_each_other() {
    let all_at = |share| ["a", "b", "c"].map(|node| (node, share));
    let mut servers = Servers::of(CpuSingle);
    servers.run(4, &TWINS).run(4, &all_at(1.0)).run(3, &all_at(0.7)).run_as(
        4,
        &all_at(0.7),
        new_version,
    );
    assert_eq!(
        node_findings(&servers.result()).iter().filter(|finding| finding.confirmed).count(),
        3
    );
}

#[test]
fn a_finding_that_no_run_can_test_says_so() {
    let mut servers = Servers::of(CpuSingle);
    let is_untested = |servers: &Servers| node_findings(&servers.result())[0].untested;
    assert!(!is_untested(servers.run(4, &[("a", 1.0)]).run(3, &[("a", 0.7)])));
    assert!(is_untested(servers.run_as(3, &[("a", 1.0)], new_version)));
}

#[test]
fn a_new_cpu_is_judged_by_its_new_twins() {
    let refit = |profile| changed(profile, |it| it.cpu.model = Some("Xeon".into()));
    let mut servers = slowed_down();
    servers.run_as(1, &[("x1", 0.8), ("x2", 0.8)], refit).run_as(2, &[("a", 0.8)], refit);
    assert_eq!(servers.health(), "ok");
}

#[test]
fn a_gain_of_other_hardware_does_not_hide_a_loss() {
    let with = |gpus: usize, cpus: u32| {
        move |profile| {
            changed(profile, |it: &mut Inventory| {
                it.gpus.as_mut().unwrap().truncate(gpus);
                it.cpu.logical = cpus;
            })
        }
    };
    let (mut servers, node) = (Servers::of(CpuSingle), [("a", 1.0)]);
    assert_eq!(servers.run(1, &node).run_as(3, &node, with(3, 128)).health(), "degraded");
    assert_eq!(servers.run_as(3, &node, with(3, 256)).health(), "degraded");
    assert_eq!(servers.run_as(2, &node, with(4, 256)).health(), "ok");
}
