use chrono::{TimeDelta, Utc};
use profiler_tests::{Server, each, load, profile};
use serde_json::{Value, json};

#[test]
fn without_slurm_it_comes_from_load_is_weighted_by_speed_and_says_what_was_measured() {
    let server = Server::start();
    for (node, speed, used, source) in
        [("fast", 3000.0, 8.0, "measured_watts"), ("slow", 1000.0, 0.0, "estimated_watts")]
    {
        server.import([
            json!({"node": node, "suite": "test", "scores": {"cpu_multi": {"value": speed}}}),
        ]);
        let mut report = load(node, used);
        report["samples"][0]["power"] = json!({source: speed / 10.0, "covers": node});
        report["samples"][0]["seconds"] = json!(36);
        server.post("load", &report).ok();
    }
    let now = server.profiler(&["utilisation", "--json", "--by", "node"]).json();
    let figures = |usage: &Value| {
        json!([
            usage["utilisation"],
            usage["weighted_utilisation"],
            usage["watts"],
            usage["measured_share"]
        ])
    };
    assert_eq!(figures(&now["total"]), json!([0.5, 0.75, 400.0, 0.75]));
    assert_eq!(
        (each(&now["groups"], "work_per_watt"), each(&now["nodes"], "power_covers")),
        (json!([10.0, 0.0]), json!(["fast", "slow"]))
    );
    let kwh = server.profiler(&["utilisation", "--json", "--since", "7d"]).json()["total"]["kwh"]
        .as_f64()
        .unwrap();
    assert!((kwh - 0.004).abs() < 1e-9, "{kwh}");
}

#[test]
fn a_snapshot_is_stored_once_and_a_failure_marks_it_stale() {
    let server = Server::start();
    let collector = server.issue("collector", "login");
    let send = |body: &Value| server.request(Some(&collector), "slurm", Some(&body.to_string()));
    let snapshot = json!({"taken_at": Utc::now(), "total": {"cpus": 8, "cpus_allocated": 2}, "users": [{"name": "ada", "cpus_allocated": 2}]});
    assert_eq!(
        [send(&snapshot).ok()["stored"].clone(), send(&snapshot).ok()["stored"].clone()],
        [1, 0]
    );
    assert_eq!(server.get("utilisation")["users"][0]["cpus_allocated"], 2.0);
    send(&json!({"taken_at": Utc::now(), "error": "sinfo failed"})).ok();
    let stored = server.get("slurm");
    assert_eq!(
        json!([stored["stale"], stored["error"], stored["total"]["cpus"]]),
        json!([true, "sinfo failed", 8])
    );
    assert!(server.profiler(&["utilisation"]).ok().contains("stale, and left out: sinfo failed"));
    send(&json!({"taken_at": Utc::now(), "total": {"cpus_allocated": 2}}))
        .is_problem(422, "more allocated");
}

#[test]
fn readings_are_stored_once_and_their_names_stay_text_in_metrics() {
    let server = Server::start();
    let now = Utc::now();
    let reading = |days_ago, value| json!({"name": "room \"A\"", "value": value, "taken_at": now - TimeDelta::days(days_ago)});
    let body = json!({"readings": [reading(1, 22.5), reading(2, 19.0), reading(1, 22.5)]});
    assert_eq!(server.post("readings", &body).ok(), json!({"stored": 2, "duplicates": 1}));
    assert!(
        server
            .request(None, "/metrics", None)
            .text
            .contains("profiler_reading{name=\"room \\\"A\\\"\",unit=\"\"} 22.5\n")
    );
    server
        .post("readings", &json!({"readings": [{"name": "a\nb", "value": 1}]}))
        .is_problem(422, "control character");
}

#[test]
fn the_slurm_export_keeps_the_sites_settings_and_replaces_only_its_own_feature() {
    let server = Server::start();
    server.import([profile("a1.lab", 1, 200.0), profile("h2", 1, 100.0)]);
    let site = "nodename=DEFAULT Feature=ib\r\nNodeName=a[1-3] NodeHostname=h[1-3] Port=7001-7003 \\\r\n  Weight=5 Reason=\"new rack\" # row 4\r\nNodeName=b[1-9]\r\n";
    server.home.write("nodes.conf", site);
    let conf = server.home.write("slurm.conf", "ClusterName=x\nInclude nodes.conf\n");
    let export = |args: &[&str]| {
        server.profiler(&[&["export", "slurm", "--slurm-conf", &conf], args].concat())
    };
    let first = export(&[]);
    assert!(first.stderr.contains("a3 b1 b2"), "{first:?}");
    let expected = [
        "nodename=DEFAULT Feature=ib",
        "NodeName=a1 NodeHostname=h1 Port=7001 Reason=\"new rack\" Features=ib,group-1 Weight=10 # row 4 profiler: group-1",
        "NodeName=a2 NodeHostname=h2 Port=7002 Reason=\"new rack\" Features=ib,group-2 Weight=20 # row 4 profiler: group-2",
        "NodeName=a3 NodeHostname=h3 Port=7003 Weight=5 Reason=\"new rack\" # row 4",
        "NodeName=b[1-9]",
    ];
    assert_eq!(first.stdout.lines().collect::<Vec<_>>(), expected);
    server.home.write("nodes.conf", first.stdout);
    server.profiler(&["groups", "rename", "group-1", "fast"]).ok();
    assert!(
        export(&["--first", "slow"])
            .ok()
            .contains("Features=ib,fast Weight=20 # row 4 profiler: fast\n")
    );
}
