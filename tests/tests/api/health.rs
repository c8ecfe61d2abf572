//! `ok` means measured and well: what is not measured, or no longer heard from, is not passed off as sound.

use chrono::{TimeDelta, Utc};
use profiler_tests::{Running, Server, each, eventually, items, load, profile};
use serde_json::{Value, json};

fn health(server: &Server, node: &str) -> Value {
    server.get(&format!("nodes/{node}"))["labels"]["health"].clone()
}

fn slow_cpu(node: &str, day: u32, share: f64) -> Value {
    let mut profile = profile(node, day, 100.0 * share);
    profile["scores"]["cpu_multi"] = json!({"value": 800.0 * share});
    profile["hardware"] = json!("same");
    profile
}

#[test]
fn one_fault_is_one_finding_and_its_acceptance_is_no_recovery() {
    let server = Server::start();
    server.import((1..4).flat_map(|day| ["a", "b", "c", "d"].map(|node| slow_cpu(node, day, 1.0))));
    (4..7).for_each(|day| drop(server.import([slow_cpu("a", day, 0.6)])));
    assert_eq!(items(&server.get("findings")["findings"]).len(), 1);
    assert!(server.profiler(&["findings", "accept", "b"]).ok().contains("nothing has changed"));
    server.profiler(&["findings", "accept", "a"]).ok();
    server.import((7..11).map(|day| slow_cpu("a", day, 0.6)));
    assert_eq!(
        server.events_of("a"),
        ["finding_opened", "finding_confirmed", "node_degraded", "findings_accepted"]
    );
    assert!(server.events_of("b").is_empty());
    let changes = server.get("nodes/a/changes")["changes"].clone();
    let of_health = items(&changes).iter().find(|change| change["label"] == "health").unwrap();
    assert_eq!(of_health["reason"], "an admin accepted its findings");
}

#[test]
fn an_acceptance_does_not_hide_that_twins_which_come_later_are_faster() {
    let server = Server::start();
    server.import((1..4).map(|day| slow_cpu("a", day, 0.8)));
    server
        .post("checks", &json!({"node": "a", "inventory": {}, "problems": {"munge": "it is down"}}))
        .ok();
    server.profiler(&["findings", "accept", "a"]).ok();
    server.import((1..4).flat_map(|day| ["b", "c", "d"].map(|node| slow_cpu(node, day, 1.0))));
    // Only a run of the node's own confirms the finding.
    assert_eq!(each(&server.get("findings")["findings"], "confirmed"), json!([false]));
    server.import((4..7).map(|day| slow_cpu("a", day, 0.8)));
    assert_eq!(health(&server, "a"), "degraded");
}

#[test]
fn a_new_machine_id_on_the_same_hardware_keeps_the_history_and_the_findings() {
    let server = Server::start();
    let inventory = |id: &str, gib: u64| json!({"memory": {"total_bytes": gib << 30}, "system": {"machine_id": id, "serial": "SN-1"}});
    let measured = |day, id, gib| {
        let mut profile = profile("a", day, 100.0);
        profile["inventory"] = inventory(id, gib);
        profile
    };
    server.post("profiles", &measured(1, "first", 256)).ok();
    for (id, gib) in [("first", 256), ("first", 192), ("second", 192)] {
        server.post("checks", &json!({"node": "a", "inventory": inventory(id, gib)})).ok();
    }
    server.profiler(&["retire", "a"]).ok();
    let mut report = load("a", 0.0);
    (report["agent"]["machine_id"], report["agent"]["serial"]) = (json!("second"), json!("SN-1"));
    server.post("load", &report).ok();
    server.post("profiles", &measured(2, "second", 192)).ok();
    eventually("it is back, and still degraded", || health(&server, "a") == "degraded");
    assert!(!server.events_of("a").contains(&"node_replaced".into()));
}

#[test]
fn a_degraded_node_that_is_switched_off_is_not_retired() {
    let server = Server::with("[retention]\nretire_after = \"1s\"", &[]);
    server.import((1..5).flat_map(|day| {
        [slow_cpu("sick", day, if day == 1 { 1.0 } else { 0.5 }), profile("well", day, 9.0)]
    }));
    for node in ["sick", "well"] {
        server.post("load", &load(node, 0.0)).ok();
    }
    eventually("the sound one retires", || server.get("nodes/well")["standing"] == "retired");
    assert_eq!(each(&server.get("findings")["nodes"], "name"), json!(["sick"]));
}

#[test]
fn a_node_with_no_recent_profile_is_unverified_everywhere() {
    let server = Server::with("[profiles]\nevery = \"1s\"", &[]);
    server.import([profile("stale", 1, 100.0)]);
    server.post("load", &load("never", 0.0)).ok();
    let said = server.profiler(&["findings"]).ok();
    assert!(said.contains("never,stale") && !said.contains("no node is broken"), "{said}");
    assert!(server.metrics().contains("profiler_node_unverified{node=\"stale\"} 1\n"));
    assert_eq!(
        (health(&server, "stale"), &server.get("overview")["unverified"]),
        (json!("ok"), &json!(2))
    );
    eventually("it is logged", || server.events_of("never") == ["node_unverified"]);

    let server = Server::start();
    server.import([("fresh", 13), ("stale", 15)].map(|(node, days)| {
        let mut profile = profile(node, 1, 100.0);
        profile["taken_at"] = json!(Utc::now() - TimeDelta::days(days));
        profile
    }));
    assert_eq!(
        each(&server.profiler(&["status", "--state=unverified", "--json"]).json()["nodes"], "name"),
        json!(["stale"])
    );
}

#[test]
fn the_server_learns_what_a_check_says_now_even_after_it_has_lost_the_report() {
    let server = Server::start();
    let state = server.home.write("disk", "the disk is full");
    let config = format!(
        "[checks]\ninterval = \"1s\"\ncommands.disk = [\"sh\", \"-c\", \"cat {state}; exit 1\"]"
    );
    server.home.write(".config/cluster-profiler/client.toml", config);
    let args = ["agent", "--node", "a", "--interval", "0.5", "--no-profile"];
    let _agent = Running::start(&mut server.command("profiler-client", &args));
    let says = |text: &str| server.get("findings")["nodes"].to_string().contains(text);
    eventually("it is found", || says("is full"));
    server.profiler(&["retire", "a"]).ok();
    server.profiler(&["forget", "a"]).ok();
    eventually("it is found again", || says("is full"));
    server.home.write("disk", "the disk is read-only");
    eventually("the words follow", || says("is read-only"));
}
