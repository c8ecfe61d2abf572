use chrono::{TimeDelta, Utc};
use profiler_tests::{Server, each, items, load, profile};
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
            .request(Some(&server.token), "/metrics", None)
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
        "NodeName=a1 NodeHostname=h1 Port=7001 Reason=\"new rack\" Features=ib,group-1 Weight=110 # row 4 site-weight=5 profiler: group-1",
        "NodeName=a2 NodeHostname=h2 Port=7002 Reason=\"new rack\" Features=ib,group-2 Weight=120 # row 4 site-weight=5 profiler: group-2",
        "NodeName=a3 NodeHostname=h3 Port=7003 Reason=\"new rack\" Weight=101 # row 4 site-weight=5",
        "NodeName=b[1-9]",
    ];
    assert_eq!(first.stdout.lines().collect::<Vec<_>>(), expected);
    server.home.write("nodes.conf", first.stdout);
    server.profiler(&["groups", "rename", "group-1", "fast"]).ok();
    assert!(
        export(&["--first", "slow"])
            .ok()
            .contains("Features=ib,fast Weight=120 # row 4 site-weight=5 profiler: fast\n")
    );
}

#[test]
fn a_slurm_node_is_joined_with_the_agent_on_its_host() {
    let server = Server::start();
    server.post("load", &load("host-a", 2.0)).ok();
    let node = json!({"name": "n1", "host": "host-a", "state": "draining", "partitions": ["batch"], "cpus": 8, "cpus_allocated": 4});
    let partition = json!({"name": "batch", "cpus": 8, "cpus_allocated": 4});
    let snapshot = json!({"taken_at": Utc::now(), "nodes": [node], "partitions": [partition]});
    server.post("slurm", &snapshot).ok();
    let usage = server.get("utilisation?nodes=true");
    assert_eq!(usage["partitions"][0]["cores_used"], 2.0);
    assert_eq!(usage["nodes"][0]["cpus_allocated"], 4.0);
    assert_eq!(server.get("status")["nodes"][0]["drained"], true);
}

#[test]
fn the_slurm_export_ranks_within_the_sites_own_order_however_often_it_is_made() {
    let server = Server::start();
    server.import([profile("slow", 1, 100.0), profile("fast", 1, 200.0), profile("gpu", 1, 200.0)]);
    let site = "NodeName=slow,fast\nNodeName=DEFAULT Weight=500\nNodeName=gpu,new\n";
    // Slurm 23.02 looks for an included file beside slurm.conf, and 22.05 beside the file that names it.
    let conf = server.home.write("slurm.conf", "Include conf.d/all.conf\n");
    server.home.write("conf.d/all.conf", "Include conf.d/racks.conf\n");
    server.home.write("conf.d/racks.conf", "Include nodes.conf\n");
    let export = |nodes: &str| {
        server.home.write("conf.d/nodes.conf", nodes);
        server.profiler(&["export", "slurm", "--slurm-conf", &conf]).ok()
    };
    let first = export(site);
    let expected = [
        "NodeName=slow Features=group-2 Weight=20 # profiler: group-2",
        "NodeName=fast Features=group-1 Weight=10 # profiler: group-1",
        "NodeName=DEFAULT Weight=500",
        "NodeName=gpu Features=group-1 Weight=110 # profiler: group-1",
        "NodeName=new Weight=101 # site-weight=500",
    ];
    assert_eq!(first.lines().collect::<Vec<_>>(), expected);
    assert_eq!(export(&first), first);
    let remark = export("NodeName=slow Weight=0 # per profiler: see ticket\nNodeName=new\n");
    assert!(
        remark.contains("# per profiler: see ticket site-weight=0")
            && remark.contains("new Weight=101")
    );
}

#[test]
fn it_shows_what_placement_gained_and_charges_users_by_speed_and_price() {
    let server = Server::with("[prices]\nnew = 8.0\nold = 2.0", &[]);
    let table = "node,hardware,cpus,cpu_multi\nfast,new,8,24000\nslow,old,8,8000\n";
    server.profiler(&["import", &server.home.write("scores.csv", table)]).ok();
    assert_eq!(
        each(&server.get("groups")["groups"], "per_cpu"),
        json!([{"cpu_multi": 3000.0}, {"cpu_multi": 1000.0}])
    );
    for (node, user, used) in [("fast", "ada", 6.0), ("slow", "bob", 2.0)] {
        let mut report = load(node, used);
        report["samples"][0]["seconds"] = json!(3600);
        report["samples"][0]["taken_at"] =
            json!(Utc::now().date_naive().and_time(Default::default()).and_utc());
        report["samples"][0]["users"] = json!([{"name": user, "cpu_percent": 100.0 * used}]);
        server.post("load", &report).ok();
    }
    let report = server.get("utilisation?since=47h");
    let figures = |row: &Value, fields: &[&str]| {
        Vec::from_iter(
            fields.iter().map(|&field| (1e6 * row[field].as_f64().unwrap()).round() / 1e6),
        )
    };
    assert_eq!(
        figures(
            &report["placement"],
            &["speed", "blind_speed", "best_speed", "gain", "possible_gain"]
        ),
        [2500.0, 2000.0, 3000.0, 0.25, 0.5]
    );
    let users = items(&report["users"]).iter().take(2);
    let charged = Vec::from_iter(
        users.map(|user| figures(user, &["core_hours", "weighted_core_hours", "cost"])),
    );
    assert_eq!(charged, [[6.0, 9.0, 6.0], [2.0, 1.0, 0.5]]);
    assert_eq!(
        [&report["users"][2], &report["total"]].map(|row| figures(row, &["cost"])),
        [[3.5], [10.0]]
    );
    let shown = server.profiler(&["utilisation", "--since", "47h"]).ok();
    assert!(shown.contains("25% faster than those that blind placement would give"), "{shown}");
}
