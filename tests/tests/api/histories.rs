//! Checkpoints, packed profiles, turns in a large fleet, and forgetting.

use profiler_tests::{Server, each, eventually, items, load, profile};
use serde_json::{Value, json};

#[test]
fn profiles_that_come_late_or_across_restarts_give_what_one_import_gives() {
    let run = |day: u32| profile("a", day, if day < 6 { 100.0 + f64::from(day) } else { 60.0 });
    let whole = Server::start();
    whole.import((1..=9).map(run));
    let mut piecemeal = Server::start();
    for days in [[2, 3], [4, 7], [1, 6], [8, 5], [9, 9]] {
        piecemeal.import(days.map(run));
        piecemeal.restart();
    }
    let [expected, found] =
        [&whole, &piecemeal].map(|server| server.get("nodes")["nodes"][0].clone());
    assert_eq!(
        (&found["scores"], &found["findings"]),
        (&expected["scores"], &expected["findings"])
    );
    assert_eq!(found["labels"]["health"], "degraded");
}

#[test]
fn a_profile_comes_back_as_it_was_sent() {
    let server = Server::start();
    let score = |value: f64| json!({"value": value, "spread": value / 1e7, "unit": "GFLOP/s", "warnings": [], "devices": [{"id": "a", "value": value}]});
    let sent = [0.1f64, 0.2].map(|value| {
        let scores = json!({"gpu_fp32": score(value / 3.0), "cpu_flops": score(value * 7.0), "a_site_score": score(value)});
        json!({"node": "a", "suite": "test", "taken_at": format!("2026-01-01T00:00:0{value:.8}1Z"), "scores": scores, "inventory": {"cpu": {"logical": 2}}})
    });
    server.import(sent.clone());
    let stored = server.get("profiles")["profiles"].clone();
    for field in ["taken_at", "scores"] {
        assert_eq!(each(&stored, field), each(&json!(sent), field));
    }
    assert_eq!(stored[1]["inventory"]["cpu"]["logical"], 2);
}

#[test]
fn a_large_fleet_has_more_turns_except_where_disks_are_shared() {
    let server = Server::start();
    server.import((0..300).map(|index| profile(&format!("n{index}"), 1, 100.0)));
    let turns = |nodes: std::ops::Range<usize>, is_shared: bool| {
        let has_turn = |index: &usize| {
            let mut report = load(&format!("n{index}"), 0.0);
            report["agent"] = json!({"profile_basis": "new", "shared_scratch": is_shared});
            server.post("load", &report).ok()["profile_now"] == true
        };
        nodes.filter(has_turn).count()
    };
    assert_eq!((turns(0..10, false), turns(10..20, true)), (6, 2));
}

fn of_kind(node: &str, kind: &str, score: f64) -> Value {
    json!({"node": node, "suite": "test", "hardware": kind, "scores": {"cpu_single": {"value": score}}})
}

#[test]
fn a_forgotten_node_is_gone_and_its_kinds_scores_stay() {
    let server = Server::start();
    server.import([of_kind("a", "small", 100.0), of_kind("b", "big", 200.0)]);
    server.profiler(&["forget", "b"]).fails_with("no retired node has the name b");
    server.profiler(&["retire", "b"]).ok();
    assert!(server.profiler(&["forget", "b"]).ok().contains("Forgot 1 retired node"));
    assert_eq!(each(&server.get("profiles")["profiles"], "node"), json!(["a"]));
    assert_eq!(
        each(&server.get("hardware")["kinds"], "scores"),
        json!([{"cpu_single": 200.0}, {"cpu_single": 100.0}])
    );

    server.import([of_kind("b", "big", 210.0)]);
    assert_eq!(server.get("nodes/b")["scores"]["cpu_single"]["normal"], 210.0);
}

#[test]
fn departed_nodes_are_forgotten_in_time() {
    let server = Server::with(
        "[retention]\nsamples = \"1s\"\nretire_after = \"1s\"\ndeparted = \"1s\"",
        &[],
    );
    server.import([profile("stays", 1, 100.0), profile("leaves", 1, 100.0)]);
    server.post("load", &load("leaves", 1.0)).ok();
    eventually("only one is left", || items(&server.get("nodes")["nodes"]).len() == 1);
    assert_eq!(server.get("events")["events"][0]["text"], "Forgot 1 retired node: leaves.");
}
