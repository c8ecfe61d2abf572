//! A name is not a machine, and a busy machine's score is not its speed.

use chrono::{TimeDelta, Utc};
use profiler_tests::{Server, each, eventually, load, profile};
use serde_json::{Value, json};

fn measured(node: &str, day: u32, score: f64, machine_id: &str) -> Value {
    let mut profile = profile(node, day, score);
    profile["inventory"] = json!({"system": {"machine_id": machine_id}});
    profile
}

fn busy(mut profile: Value) -> Value {
    profile["scores"]["cpu_single"]["warnings"] =
        json!([{"kind": "busy_node", "message": "other work ran"}]);
    profile
}

/// Whether the server asks an idle agent on this machine for a profile.
fn is_asked(server: &Server, node: &str, machine_id: &str) -> bool {
    let mut report = load(node, 0.0);
    report["agent"]["machine_id"] = json!(machine_id);
    let due = &server.post("load", &report).ok()["profile_due"];
    !due.is_null() && *due != false
}

#[test]
fn another_machine_under_an_old_name_is_profiled_and_starts_a_new_history() {
    let server = Server::start();
    server.post("profiles", &measured("a", 1, 100.0, "first")).ok();
    eventually("it is grouped", || server.get("nodes/a")["group"] == "group-1");
    assert!(!is_asked(&server, "a", "first"));
    assert!(is_asked(&server, "a", "second"));
    server.import((2..6).map(|day| measured("a", day, 50.0, "second")));
    let node = server.get("nodes/a");
    assert_eq!([&node["labels"]["health"], &node["labels"]["cpu-single-score"]], ["ok", "50"]);
    assert!(server.events_of("a").contains(&"node_replaced".into()));
}

#[test]
fn two_agents_with_one_name_are_reported() {
    let server = Server::start();
    let start = Utc::now() - TimeDelta::minutes(1);
    let report = |node: &str, second: i64| {
        let mut report = load(node, 1.0);
        report["samples"][0]["taken_at"] = json!(start + TimeDelta::seconds(second));
        server.post("load", &report).ok();
    };
    for second in (0..25).step_by(5) {
        report("single", second);
        report("double", second);
        report("double", second + 2);
    }
    assert_eq!(each(&server.get("status")["nodes"], "name_shared"), json!([true, false]));
    let ran = server.profiler(&["status"]);
    assert!(format!("{}{}", ran.stdout, ran.stderr).contains("ore than one"), "{ran:?}");
    eventually("it is logged", || server.events_of("double") == ["name_shared"]);
}

#[test]
fn an_import_of_old_scores_does_not_revive_a_retired_node() {
    let server = Server::start();
    server.import([profile("a", 5, 100.0), profile("b", 5, 100.0)]);
    server.profiler(&["retire", "a"]).ok();
    server.import([profile("a", 2, 100.0)]);
    assert_eq!(each(&server.get("groups")["groups"], "nodes"), json!([["b"]]));
}

#[test]
fn a_busy_profile_is_repeated_in_the_next_quiet_gap_and_is_shown_as_unreliable_meanwhile() {
    let server = Server::start();
    server.post("profiles", &busy(measured("a", 1, 30.0, "id"))).ok();
    eventually("a repeat is due", || is_asked(&server, "a", "id"));
    for command in ["groups", "nodes"] {
        let ran = server.profiler(&[command]);
        assert!(format!("{}{}", ran.stdout, ran.stderr).contains("unreliable"), "{ran:?}");
    }
    server.post("profiles", &measured("a", 2, 100.0, "id")).ok();
    eventually("the score is replaced", || {
        server.get("nodes/a")["labels"]["cpu-single-score"] == "100"
    });
    assert!(!is_asked(&server, "a", "id"));
}
