//! What `findings accept` takes as a baseline.

use profiler_analysis::{Assessment, History, Settings, Summaries, assess};
use profiler_core::metric::Metric::{CpuSingle, MemBandwidth};
use profiler_core::node::Node;

use crate::{changed, on_server, run};

/// A run's CPU score, memory bandwidth, and memory in GiB.
type Run = (f64, f64, u64);

const GOOD: Run = (100.0, 100.0, 256);
const SLOW: Run = (70.0, 100.0, 256);

/// A node after three good runs, the runs `before` an acceptance, and those `after` it.
fn node(before: &[Run], after: &[Run]) -> Node {
    let (mut history, settings) = (History::default(), Settings::default());
    for (&(cpu, memory, gib), day) in [&[GOOD; 3], before, after].concat().iter().zip(1..) {
        let profile = on_server(run("a", day, &[(CpuSingle, cpu), (MemBandwidth, memory)]));
        let time = profile.taken_at.unwrap();
        history.push(
            &changed(profile, |it| it.memory.total_bytes = Some(gib << 30)),
            time,
            &settings,
        );
        if day as usize == 3 + before.len() {
            history.accept(time);
        }
    }
    let (now, histories) =
        (history.profiled_at().unwrap(), [("a".parse().unwrap(), history)].into());
    let mut pass = assess(Assessment::default(), &histories, &settings, Summaries::Omit, now);
    pass.assessment.nodes.pop_first().unwrap().1
}

#[test]
fn a_repaired_node_keeps_its_good_baseline_and_a_relapse_shows() {
    let repaired = [SLOW, SLOW, SLOW, GOOD];
    let accepted = node(&repaired, &[]);
    assert_eq!((accepted.scores[&CpuSingle].normal, accepted.findings.len()), (100.0, 0));
    assert_eq!(node(&repaired, &[SLOW; 3]).labels["health"], "degraded");
}

#[test]
fn restored_memory_is_what_it_should_have() {
    let short = (100.0, 100.0, 192);
    assert_eq!(node(&[short; 3], &[short; 3]).findings, []);
    assert_eq!(node(&[short, short, short, GOOD], &[short; 3]).labels["health"], "degraded");
}

#[test]
fn one_odd_run_of_another_metric_is_not_taken() {
    for odd in [50.0, 200.0] {
        let accepted = node(&[SLOW, SLOW, (70.0, odd, 256)], &[]);
        let baselines = [CpuSingle, MemBandwidth].map(|metric| accepted.scores[&metric].normal);
        assert_eq!((baselines, accepted.labels["health"].as_str()), ([70.0, 100.0], "ok"));
    }
}

#[test]
fn an_acceptance_does_not_outlive_the_repair() {
    assert_eq!(node(&[SLOW; 3], &[SLOW; 6]).labels["health"], "ok");
    assert_eq!(node(&[SLOW; 3], &[[GOOD; 4], [SLOW; 4]].concat()).labels["health"], "degraded");
}
