//! `profiler check`, `compare` and `hardware`.

use chrono::{TimeDelta, Utc};
use profiler_tests::{Ran, Running, Server, each, eventually, items, load, profile};
use serde_json::{Value, json};

const GIB: u64 = 1 << 30;
const SPEC: &str = "cpu_model = \"epyc 9354\"\ncores = 32\nmemory = \"256G\"\nlink_speed = \"25 Gb/s\"\nbios = \"2.1\"\n\
                    [scores]\ncpu_single = 900\nmem_latency = 110\n";

fn delivered(node: &str, days_ago: i64, speed: f64) -> Value {
    json!({
        "node": node, "suite": "builtin-1", "taken_at": Utc::now() - TimeDelta::days(days_ago),
        "inventory": {
            "cpu": {"model": "AMD EPYC 9354 32-Core Processor", "logical": 64, "cores": 32},
            "memory": {"total_bytes": 251 * GIB},
            "network": [{"name": "eth0", "up": true, "speed_mbps": 25000}],
            "system": {"bios": "2.1", "kernel": "6.1", "serial": format!("<{node}>")},
        },
        "scores": {"cpu_single": {"value": speed}, "cpu_multi": {"value": 40.0 * speed}, "mem_latency": {"value": 100}},
    })
}

fn with(mut profile: Value, changes: &[(&str, Value)]) -> Value {
    changes.iter().for_each(|(place, value)| *profile.pointer_mut(place).unwrap() = value.clone());
    profile
}

fn failures(ran: &Ran) -> Vec<String> {
    let report: Value = serde_json::from_str(&ran.stdout).unwrap();
    let of_node = |node: &Value| {
        assert_eq!(node["passed"], items(&node["failures"]).is_empty());
        let line = |failure: &Value| {
            format!("{} {} {}", node["name"], failure["item"], failure["found"]).replace('"', "")
        };
        items(&node["failures"]).iter().map(line).collect::<Vec<_>>()
    };
    items(&report["nodes"]).iter().flat_map(of_node).collect()
}

#[test]
fn each_way_of_falling_short_is_named_and_the_page_keeps_text_as_text() {
    let server = Server::start();
    let busy = json!({"cpu_single": {"value": 1000, "warnings": [{"kind": "busy_node", "message": "it was busy"}]}});
    server.import([
        delivered("n1", 1, 1000.0),
        delivered("n2", 1, 800.0),
        with(
            delivered("n3", 1, 1000.0),
            &[
                ("/inventory/memory/total_bytes", json!(220 * GIB)),
                ("/scores/mem_latency/value", json!(120)),
            ],
        ),
        with(
            delivered("n4", 1, 1000.0),
            &[
                ("/inventory/cpu/model", json!("AMD EPYC 9354P")),
                ("/inventory/system/bios", json!("2.10")),
            ],
        ),
        delivered("n5", 30, 1000.0),
        with(delivered("n6", 1, 1000.0), &[("/scores", busy)]),
        with(delivered("n7", 1, 1000.0), &[("/inventory/network", Value::Null)]),
    ]);
    server.home.write("spec.toml", SPEC);
    let ran = server.profiler(&["check", "spec.toml", "n[1-8]", "--json", "--html", "report.html"]);
    let expected = [
        "n2 cpu_single 800 operations/s",
        "n3 memory 220 GiB",
        "n3 mem_latency 120 ns",
        "n4 cpu_model AMD EPYC 9354P",
        "n4 bios 2.10",
        "n5 profile stale: it is 30 d old",
        "n6 profile unreliable: it was busy",
        "n7 link_speed unknown: it could not be read on this node",
        "n8 node missing: no node has this name",
    ];
    assert_eq!((failures(&ran), ran.code), (expected.map(String::from).into(), Some(3)));
    let page = std::fs::read_to_string(server.home.path("report.html")).unwrap();
    assert!(page.contains("7 of 8 nodes") && page.contains("&lt;n2&gt;") && !page.contains("<n2>"));
    assert!(server.profiler(&["check", "spec.toml", "n1"]).ok().starts_with("Passed"));
    let padded = server.profiler(&["check", "spec.toml", "n01", "--json"]);
    assert_eq!(failures(&padded), ["n01 node missing: no node has this name, but there is n1"]);
}

#[test]
fn a_mistake_in_the_specification_is_an_error() {
    let server = Server::start();
    server.import([delivered("n1", 1, 1000.0)]);
    for (spec, cause) in [
        ("coers = 64", "coers: there is no such key"),
        ("[scores]\ncpu_flop = 1", "is not a metric"),
        ("[scores]\ncores = 64", "belongs above"),
        ("cpu_flops = 1", "belongs below"),
        ("memory = 512", "with a unit"),
        ("bios = 2.10", "quotation marks"),
        ("\ncores = ", "line 2"),
    ] {
        server.home.write("spec.toml", spec);
        assert_eq!(server.profiler(&["check", "spec.toml"]).fails_with(cause).code, Some(1));
    }
}

#[test]
fn a_good_node_passes_its_own_specification_and_a_uniformly_slow_batch_does_not() {
    let server = Server::start();
    server.import([
        delivered("good", 1, 1000.0),
        delivered("n1", 1, 850.0),
        delivered("n2", 1, 850.0),
    ]);
    let spec = server.profiler(&["check", "--from", "good"]).ok();
    assert!(spec.contains("memory = \"256G\""), "{spec}");
    server.home.write("spec.toml", spec);
    let failed = failures(&server.profiler(&["check", "spec.toml", "--json"]));
    assert_eq!(
        Vec::from_iter(failed.iter().map(|line| &line[..8])),
        ["n1 cpu_s", "n1 cpu_m", "n2 cpu_s", "n2 cpu_m"]
    );
}

#[test]
fn a_confirmed_fault_a_bad_recent_run_or_missing_memory_fails_a_node_whose_latest_scores_are_good()
{
    let server = Server::start();
    let in_modules = |node, usable: u64| {
        let memory = json!({"total_bytes": usable * GIB, "modules": vec![json!({"size_bytes": 32 * GIB}); 16]});
        with(delivered(node, 1, 1000.0), &[("/inventory/memory", memory)])
    };
    let mut broken = in_modules("n4", 503);
    (broken["taken_at"], broken["failed"]) =
        (json!(Utc::now() - TimeDelta::days(2)), json!({"seq_read": "an IO error"}));
    let earlier = |days, speed| {
        with(
            delivered("n3", days, speed),
            &[("/inventory/memory", in_modules("n3", 503)["inventory"]["memory"].clone())],
        )
    };
    let latest = [("n1", 503), ("n2", 503), ("n3", 503), ("n4", 503), ("n5", 498)];
    server.import(latest.map(|(node, usable)| in_modules(node, usable)).into_iter().chain([
        broken,
        earlier(2, 500.0),
        earlier(3, 1000.0),
    ]));
    let problems = json!({"memory": "2 uncorrected memory errors"});
    server.post("checks", &json!({"node": "n2", "inventory": {}, "problems": problems})).ok();
    server.home.write("spec.toml", "memory = '512G'\n[scores]\ncpu_single = 900");
    assert_eq!(
        failures(&server.profiler(&["check", "spec.toml", "--json"])),
        [
            "n2 health 2 uncorrected memory errors",
            "n3 cpu_single 500 operations/s in an earlier run of its last 3",
            "n4 seq_read a recent run failed: an IO error",
            "n5 memory 498 GiB that Linux can use",
        ]
    );
}

#[test]
fn a_written_bound_follows_from_the_worst_run_and_the_measured_noise() {
    let server = Server::start();
    for (node, speeds) in [("steady", [5000, 4950, 5050]), ("noisy", [5000, 4000, 6000])] {
        server.import(speeds.into_iter().zip(1..).map(|(speed, days)| {
            with(delivered(node, days, 1.0), &[("/scores", json!({"seq_read": {"value": speed}}))])
        }));
    }
    let bound =
        |node| server.profiler(&["check", "--from", node]).ok().lines().last().unwrap().to_owned();
    assert_eq!(
        bound("steady"),
        "seq_read = 4620   # the worst of 3 runs is 4950 MB/s; this allows 7% less speed"
    );
    assert!(
        bound("noisy").ends_with("is 4000 MB/s; this allows 33% less speed"),
        "{}",
        bound("noisy")
    );
}

#[test]
fn a_burn_in_takes_its_node_out_and_its_failure_stands_until_a_pass_as_long() {
    let server = Server::start();
    server.import([delivered("n1", 1, 1000.0)]);
    let report = |readiness: Value| {
        let mut report = load("n1", 0.0);
        report["agent"]["burn_in"] = readiness;
        server.post("load", &report).ok()["burn_in"].clone()
    };
    let start = ["burn-in", "n1", "--for", "2h"];
    server.profiler(&start).fails_with("its agent is not running");
    report(json!({"obstacle": "it runs a Slurm job"}));
    server.profiler(&start).fails_with("n1: it runs a Slurm job");
    server.profiler(&["burn-in", "n1", "--for", "8d"]).fails_with("7 days");
    report(json!({}));
    let mut command = Running::start(&mut server.command("profiler", &start));
    eventually("its agent is told", || report(json!({}))["seconds"] == 7200.0);
    assert_eq!(server.get("nodes/n1/status")["out_of_service"]["reason"], "burn-in");

    let send = |ordered_at: Value, seconds: u32, failures: Value| {
        let points = json!([{"at_s": 1, "speed": 9, "throttled": false}, {"at_s": seconds, "speed": 5, "throttled": true}]);
        let result = json!({
            "node": "n1", "passed": items(&failures).is_empty(), "failures": failures, "ordered_at": ordered_at,
            "started_at": Utc::now(), "wanted_s": seconds, "seconds": seconds, "over_time": points,
            "cpus": Vec::from_iter((0..64).map(|id| json!({"id": id, "value": 5}))),
        });
        server.post("burn-ins", &result).ok();
    };
    send(report(json!({}))["ordered_at"].clone(), 7200, json!(["CPU <3> is slow"]));
    eventually("the command ends", || command.has_ended());
    assert!(
        command.log().contains("n1 failed a burn-in of 2 h: CPU <3> is slow"),
        "{}",
        command.log()
    );
    assert_eq!(report(json!({})), Value::Null);

    server.home.write("spec.toml", "burn_in = '2h'");
    let check = || server.profiler(&["check", "spec.toml", "--json", "--html", "report.html"]);
    send(Value::Null, 60, json!([]));
    assert_eq!(
        Vec::from_iter(failures(&check()).iter().map(|line| &line[..9])),
        ["n1 health", "n1 burn_i"]
    );
    assert_eq!(each(&server.get("findings")["findings"], "kind"), json!(["burn_in_failed"]));
    let page = std::fs::read_to_string(server.home.path("report.html")).unwrap();
    assert!(page.contains("<polyline") && page.contains("CPU &lt;3&gt;"));
    send(Value::Null, 7200, json!([]));
    check().ok();
    assert_eq!(server.get("nodes/n1/status")["out_of_service"]["state"], "awaiting_test");
    assert_eq!(server.get("nodes/n1")["scores"]["cpu_multi"]["value"], 40_000.0);

    report(json!({}));
    let mut command = Running::start(&mut server.command("profiler", &start));
    eventually("its agent is told again", || report(json!({}))["seconds"] == 7200.0);
    server.profiler(&["burn-in", "n1", "--stop"]).ok();
    eventually("the command ends", || command.has_ended());
    assert!(command.log().contains("there is no verdict"), "{}", command.log());
}

#[test]
fn a_socket_that_stays_behind_the_other_is_a_finding() {
    let server = Server::start();
    server.import((1..5).map(|days| {
        let devices =
            json!([{"id": "socket 0", "value": 21_500}, {"id": "socket 1", "value": 18_500}]);
        with(
            delivered("n1", days, 1000.0),
            &[("/scores/cpu_multi", json!({"value": 40_000, "devices": devices}))],
        )
    }));
    let findings = server.profiler(&["findings"]);
    assert!(
        findings.code == Some(3) && findings.stdout.contains("cpu_multi on socket 1"),
        "{findings:?}"
    );
}

#[test]
fn a_fresh_check_waits_for_the_new_profile_and_fails_a_node_that_gives_none() {
    let server = Server::start();
    server.import([delivered("n1", 30, 800.0), delivered("n2", 1, 1000.0)]);
    server.home.write("spec.toml", SPEC);
    let mut check = Running::start(
        &mut server.command("profiler", &["check", "spec.toml", "--fresh", "--timeout", "8s"]),
    );
    eventually("a profile is asked for", || {
        server.events_of("n1").contains(&"profile_requested".into())
    });
    // The node was still booting when the check began.
    server.post("load", &load("n1", 0.0)).ok();
    server.post("profiles", &delivered("n1", 0, 1000.0)).ok();
    eventually("the check ends", || check.has_ended());
    assert!(
        check.log().contains("its agent is offline") && check.log().contains("1 of 2 nodes"),
        "{}",
        check.log()
    );
}

#[test]
fn a_comparison_tells_a_real_change_from_noise_and_names_what_else_changed() {
    let server = Server::start();
    let run = |node: i64, days_ago: i64| {
        let wobble = 1.0 + ((node * 7 + days_ago * 3) % 5 - 2) as f64 / 100.0;
        let profile = delivered(&format!("n{node}"), days_ago, 1000.0 * wobble);
        let upgraded =
            [("/scores/mem_latency/value", json!(125)), ("/inventory/system/kernel", json!("6.8"))];
        with(profile, if days_ago < 4 { &upgraded } else { &[] })
    };
    server.import((1..=5).flat_map(|node| (1..=6).map(move |day| run(node, day))));
    let kind = &server.profiler(&["compare", "--at", "84h", "--json"]).json()["kinds"][0];
    assert_eq!(each(&kind["metrics"], "beyond_noise"), json!([false, false, true]));
    assert_eq!(
        json!([kind["metrics"][2]["change"], kind["metrics"][2]["faster"]]),
        json!([0.25, false])
    );
    assert_eq!(
        kind["changes"],
        json!([{"item": "kernel", "from": "6.1", "to": "6.8", "nodes": 5}])
    );
    assert!(
        server
            .profiler(&["compare", "--at", "2020-01-01", "n1"])
            .ok()
            .contains("no profile from before")
    );
    server.profiler(&["compare", "--at", "1d", "n9"]).fails_with("no node has the name n9");
}

#[test]
fn nodes_that_were_replaced_by_new_ones_are_compared_as_a_kind() {
    let server = Server::start();
    let new = |node| with(delivered(node, 1, 800.0), &[("/inventory/system/kernel", json!("6.8"))]);
    server.import([delivered("a", 5, 1000.0), delivered("b", 5, 1010.0), new("c"), new("d")]);
    server.profiler(&["retire", "a,b"]).ok();
    let kind = &server.get("compare?at=3d")["kinds"][0];
    assert_eq!(
        json!([
            kind["metrics"][0]["beyond_noise"],
            kind["metrics"][0]["same_nodes"],
            kind["changes"][0]["to"]
        ]),
        json!([true, false, "6.8"])
    );
}

#[test]
fn kinds_are_ranked_by_speed_for_the_money_and_retired_nodes_count() {
    let server = Server::start();
    server.home.write(
        "scores.csv",
        "node,hardware,cpu_single,cpu_multi\na1,big,200,1200\na2,big,200,1200\nb1,small,100,400\n",
    );
    server.profiler(&["import", "scores.csv"]).ok();
    let groups = server.profiler(&["groups"]).ok();
    assert!(
        groups.contains("2.0 x in cpu_single, 3.0 x in cpu_multi  big")
            && groups.contains("the groups are"),
        "{groups}"
    );

    server.profiler(&["retire", "b1"]).ok();
    server.home.write(
        "prices.csv",
        "Instance type;vCPUs;Price\nBIG;16;4,00\nsmall;4;1,00\nother;2;0,50\n",
    );
    let report = server.profiler(&["hardware", "--prices", "prices.csv", "--json"]).json();
    let figures = ["name", "nodes", "retired", "speed_per_price", "core_speed_per_price"]
        .map(|field| each(&report["kinds"], field));
    assert_eq!(
        json!(figures),
        json!([["small", "big"], [0, 2], [1, 0], [400.0, 300.0], [400.0, 800.0]])
    );
    assert_eq!(report["unused_prices"], json!(["other"]));
}

#[test]
fn the_reports_median_of_two_is_their_middle_and_a_ratio_is_not_rounded() {
    let server = Server::start();
    server.import([delivered("a", 0, 30_000.0), delivered("b", 0, 50_000.0)]);
    server
        .profiler(&["check", &server.home.write("spec.toml", SPEC), "--html", "report.html"])
        .ok();
    let page = std::fs::read_to_string(server.home.path("report.html")).unwrap();
    assert!(page.contains("the median is 40000."));
    let server = Server::start();
    server.import([profile("a", 1, 1.0), profile("b", 1, 1549.0)]);
    let groups = server.get("groups");
    let fastest = groups["groups"][0]["name"].as_str().unwrap();
    assert_eq!(groups["summaries"][fastest]["times_slowest"]["cpu_single"], 1549.0);
}
