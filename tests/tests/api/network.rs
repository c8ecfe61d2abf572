use profiler_tests::{Running, Server, each, eventually, items, load, profile};
use serde_json::json;

fn agent(server: &Server, node: &str, config: &str) -> Running {
    let file = server.home.write(&format!("{node}.toml"), config);
    let args = ["agent", "--node", node, "--interval", "0.5", "--no-profile", "--config", &file];
    Running::start(&mut server.command("profiler-client", &args))
}

fn wait_for_agents(server: &Server, number: usize) {
    eventually("the agents report", || {
        items(&server.get("status")["nodes"])
            .iter()
            .filter(|node| node["state"] != "offline")
            .count()
            == number
    });
}

const READY: &str =
    "agent.quiet_cores = 1e6\nnetwork = { enabled = true, ports = \"25210-25299\" }";

#[test]
fn a_test_scores_and_labels_the_free_nodes_and_leaves_the_groups() {
    let server = Server::start();
    server.import([profile("a", 1, 100.0), profile("b", 1, 200.0)]);
    server.profiler(&["network", "test"]).fails_with("needs two nodes");
    let busy = "agent.quiet_cores = 0\nnetwork.enabled = true";
    let _agents = [("a", READY), ("b", READY), ("busy", busy), ("off", "")]
        .map(|(node, config)| agent(&server, node, config));
    wait_for_agents(&server, 4);
    server.profiler(&["network", "test", "a", "typo"]).fails_with("no node has the name typo");
    let (groups, profiled_at) =
        (server.get("groups"), server.get("nodes/a")["profiled_at"].clone());

    let test = server.profiler(&["network", "test", "--json"]).json();
    assert_eq!((each(&test["nodes"], "name"), &test["suspects"]), (json!(["a", "b"]), &json!([])));
    assert_eq!(each(&test["passed_over"], "name"), json!(["off", "busy"]));
    assert!(test["passed_over"][1]["reason"].as_str().unwrap().starts_with("it is busy"));
    let node = server.get("nodes/a");
    assert_eq!(node["scores"]["net_bandwidth"]["value"], test["nodes"][0]["net_bandwidth"]);
    assert_eq!((&node["labels"]["net-latency"], &node["profiled_at"]), (&json!("3"), &profiled_at));
    assert_eq!(each(&server.get("groups")["groups"], "nodes"), each(&groups["groups"], "nodes"));
    assert_eq!(server.get("events")["events"][0]["kind"], "network_tested");
}

#[test]
fn the_schedule_tests_with_nobody_asking() {
    let server = Server::with("network.every = \"2s\"", &[]);
    let _agents = ["a", "b"].map(|node| agent(&server, node, READY));
    wait_for_agents(&server, 2);
    eventually("a node has a score", || {
        server.get("nodes/a")["scores"]["net_bandwidth"].is_object()
    });
}

#[test]
fn a_node_gets_no_task_outside_a_test_and_cannot_ask_for_another() {
    let server = Server::start();
    let token = server.issue("node", "a");
    let ask = |node| {
        server.request(
            Some(&token),
            "network/turns",
            Some(&json!({"node": node, "address": "192.0.2.1"}).to_string()),
        )
    };
    assert_eq!(ask("a").ok(), json!({"task": "leave"}));
    ask("b").is_problem(403, "may not report for b");
    server.request(Some(&token), "network/test", Some("{}")).is_problem(403, "role admin");
}

#[test]
fn a_busy_gpu_is_not_idle_and_is_not_picked() {
    let server = Server::start();
    let (free, taken) =
        (json!({"utilisation": 0.0}), json!({"utilisation": 0.9, "users": ["ada"]}));
    for (node, gpus) in
        [("half", json!([free, taken])), ("none", json!([])), ("whole", json!([free, free]))]
    {
        let mut report = load(node, 0.0);
        report["samples"][0]["gpus"] = gpus;
        server.post("load", &report).ok();
    }
    assert_eq!(each(&server.get("status")["nodes"], "state"), json!(["busy", "idle", "idle"]));
    assert!(server.profiler(&["status", "--user", "ada"]).ok().contains("1/2 free, 45% (ada)"));
    assert_eq!(server.profiler(&["pick", "--gpus", "2", "--plain"]).ok().trim(), "whole");
    server.profiler(&["pick", "--gpus", "3"]).fails_with("3 GPUs free");
}
