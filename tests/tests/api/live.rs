use chrono::{TimeDelta, Utc};
use profiler_tests::{Server, each, eventually, items, load, profile};
use serde_json::{Value, json};

fn status(server: &Server, args: &[&str]) -> Value {
    server.profiler(&[&["status", "--json"], args].concat()).json()["nodes"].clone()
}

fn with_user(mut report: Value, name: &str, cpu_percent: f64, groups: &[&str]) -> Value {
    report["samples"][0]["users"] =
        json!([{"name": name, "cpu_percent": cpu_percent, "programs": ["sim"], "groups": groups}]);
    report
}

#[test]
fn status_is_in_natural_order_filters_and_never_takes_silence_for_idleness() {
    let server = Server::start();
    server.import([profile("node3", 1, 100.0)]);
    let mut brief = load("node1", 0.0);
    brief["agent"]["interval_s"] = json!(0.01);
    for report in
        [with_user(load("node10", 2.6), "ada\u{1b}[2J", 260.0, &[]), load("node2", 0.4), brief]
    {
        server.post("load", &report).ok();
    }
    eventually("node1 is offline", || {
        each(&status(&server, &[]), "state") == json!(["offline", "idle", "offline", "busy"])
    });
    assert_eq!(each(&status(&server, &[]), "free_cores"), json!([null, 8, null, 5]));
    assert_eq!(each(&status(&server, &["--state", "busy"]), "cpu_percent"), json!([32.5]));
    assert_eq!(each(&status(&server, &["--user", "ada\u{1b}[2J"]), "name"), json!(["node10"]));
    assert_eq!(each(&status(&server, &["--group", "group-1"]), "name"), json!(["node3"]));
    let table = server.profiler(&["status"]).ok();
    assert!(table.contains("ada [2J 260% (sim)") && table.contains("offline, no agent"), "{table}");
}

#[test]
fn a_sample_sent_twice_counts_once_and_a_wrong_clock_is_corrected() {
    let server = Server::start();
    let mut report = load("a", 4.0);
    let tomorrow = json!(Utc::now() + TimeDelta::days(1));
    (report["sent_at"], report["samples"][0]["taken_at"]) = (tomorrow.clone(), tomorrow);
    assert_eq!(server.post("load", &report).ok()["stored"], 1);
    assert_eq!(server.post("load", &report).ok()["duplicates"], 1);
    let samples = server.get("nodes/a/load")["samples"].clone();
    assert!(
        items(&samples).len() == 1 && samples[0]["taken_at"].as_str() <= json!(Utc::now()).as_str()
    );
    assert_eq!(status(&server, &[])[0]["state"], "busy");
    let history = server.get("utilisation/history?scope=node&name=a");
    assert_eq!(history["points"][0]["utilisation"], 0.5);
}

#[test]
fn a_backlog_is_stored_but_is_not_the_present() {
    let server = Server::start();
    server.post("load", &load("a", 0.0)).ok();
    let mut old = load("a", 8.0);
    old["samples"][0]["taken_at"] = json!(Utc::now() - TimeDelta::hours(2));
    assert_eq!(server.post("load", &old).ok()["stored"], 1);
    assert_eq!(status(&server, &[])[0]["state"], "idle");
    assert_eq!(server.get("utilisation?since=3h")["total"]["utilisation"], 0.5);
    server.post("load", &load("a", 9.0)).is_problem(422, "cores_used is 9");
}

#[test]
fn old_samples_go_their_roll_ups_stay_and_a_silent_node_retires_and_returns() {
    let server = Server::with("[retention]\nsamples = \"1s\"\nretire_after = \"1s\"", &[]);
    server.import([profile("a", 1, 100.0), profile("imported", 1, 100.0)]);
    server.post("load", &load("a", 2.0)).ok();
    eventually("the sample is gone", || server.get("nodes/a/load")["samples"] == json!([]));
    assert_eq!(server.get("utilisation?since=1h")["total"]["utilisation"], 0.25);
    eventually("it has retired", || server.get("nodes/a")["standing"] == "retired");
    assert_eq!(each(&status(&server, &[]), "name"), json!(["imported"]));
    eventually("it is back", || {
        server.post("load", &load("a", 2.0)).status == 200
            && server.get("nodes/a")["group"] == "group-1"
    });
}

#[test]
fn a_node_that_an_admin_retired_stays_so_while_its_agent_runs() {
    let server = Server::start();
    server.post("load", &load("a", 0.0)).ok();
    server.profiler(&["retire", "a"]).ok();
    assert_eq!(server.post("load", &load("a", 0.0)).ok()["profile_due"], Value::Null);
    assert_eq!(status(&server, &[]), json!([]));
}

#[test]
fn only_so_many_nodes_are_profiled_at_once_and_the_rest_say_why_not() {
    let server = Server::with("[profiles]\nat_once = 1", &[]);
    let ask = |node, obstacle: Option<&str>| {
        let mut report = load(node, 0.0);
        report["agent"] = json!({"interval_s": 600, "profile_basis": "x", "obstacle": obstacle});
        server.post("load", &report).ok()["profile_now"] == true
    };
    assert_eq!(
        [ask("busy", Some("it runs a Slurm job")), ask("a", None), ask("b", None)],
        [false, true, false]
    );
    let table = server.profiler(&["status"]).ok();
    assert!(
        table.contains(
            "busy wants a profile, since it has never been profiled; it runs a Slurm job."
        ),
        "{table}"
    );
    let mut measured = profile("a", 1, 100.0);
    measured["inventory"] = json!({});
    server.post("profiles", &measured).ok();
    assert_eq!([ask("a", None), ask("b", None)], [false, true]);
}

#[test]
fn pick_weighs_speed_room_health_and_ownership() {
    let server = Server::start();
    let speeds = [
        ("slow", 100.0),
        ("fast", 200.0),
        ("owned", 250.0),
        ("full", 400.0),
        ("sick", 900.0),
        ("silent", 900.0),
    ];
    server.import(speeds.map(|(node, score)| profile(node, 1, score)));
    server.import((2..5).map(|day| profile("sick", day, 600.0)));
    let mut owned = load("owned", 0.0);
    owned["agent"]["owners"] = json!(["no-such-group"]);
    for report in
        [load("slow", 0.0), load("fast", 2.0), owned, load("full", 7.0), load("sick", 0.0)]
    {
        server.post("load", &report).ok();
    }
    let pick = |args: &[&str]| server.profiler(&[&["pick"], args].concat());
    assert_eq!(pick(&["--plain"]).ok(), "full\n");
    assert_eq!(
        pick(&["--cores", "4", "--memory", "32G", "--count", "4", "--plain"]).ok(),
        "fast,owned,slow,sick\n"
    );
    assert!(pick(&["--cores", "8"]).ok().contains("you would be a guest of no-such-group"));
    assert_eq!(pick(&["--memory", "33G", "--plain"]).fails_with("The closest").stdout, "");
    pick(&["--memory", "32"]).fails_with("a size with a unit");
    server.home.write(".config/cluster-profiler/profiler.toml", "[pick]\ncores = 4");
    assert_eq!(pick(&["--plain"]).ok(), "fast\n");
    let nodes = json!([{"name": "fast", "state": "allocated", "cpus": 8, "cpus_allocated": 8}]);
    server.post("slurm", &json!({"taken_at": chrono::Utc::now(), "nodes": nodes})).ok();
    profiler_tests::eventually("what Slurm has given away is not free", || {
        pick(&["--plain"]).ok() == "owned\n"
    });
}

#[test]
fn each_owners_use_stands_beside_its_share_and_actions_are_kept_once() {
    let server = Server::start();
    let mut owned = with_user(load("a", 3.0), "guest", 300.0, &[]);
    owned["agent"]["owners"] = json!(["physics"]);
    owned["actions"] = json!([{"time": Utc::now(), "node": "a", "user": "guest", "pid": 7, "program": "sim", "cpu_percent": 300, "enforced": true, "outcome": "lowered"}]);
    for report in [&owned, &owned, &with_user(load("b", 1.0), "ada", 100.0, &["physics"])] {
        server.post("load", report).ok();
    }
    let report = server.profiler(&["owners", "--json"]).json();
    assert_eq!(
        report["owners"],
        json!([{"name": "physics", "cores_owned": 8.0, "cores_used": 1.0, "share_owned": 0.5, "share_used": 0.25}])
    );
    assert_eq!(each(&report["actions"], "pid"), json!([7]));
}
