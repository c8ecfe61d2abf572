//! Nodes that join, wait at the start-up gate, leave, and take over names.

use profiler_tests::{Cluster, Ran, Running, Server, each, eventually, items, load, profile};
use serde_json::{Value, json};

fn machine(cluster: &Cluster, index: usize, instance_type: &str, provider_id: &str) -> Value {
    let mut node = cluster.node(&cluster.node_name(index), &[]);
    node["metadata"]["labels"]["node.kubernetes.io/instance-type"] = json!(instance_type);
    node["spec"] = json!({"providerID": format!("test:///{provider_id}")});
    node
}

fn with_taint(mut node: Value, key: &str) -> Value {
    node["spec"]["taints"] = json!([{"key": key, "effect": "NoSchedule"}]);
    node
}

/// Each Node's taints, apart from Kubernetes' own, as `key=value`.
pub(crate) fn taints(cluster: &Cluster) -> Vec<String> {
    let text = |taint: &Value| {
        let key = taint["key"].as_str().filter(|key| !key.starts_with("node.kubernetes.io"))?;
        Some(format!("{key}={}", taint["value"].as_str().unwrap_or_default()))
    };
    let of_node = |node: &Value| items(&node["spec"]["taints"]).iter().filter_map(text).collect();
    cluster.nodes().iter().map(of_node).collect()
}

/// Node 0 is `small` and scores 100, and Node 1 is `large` and scores 200.
pub(crate) fn two_types(cluster: &Cluster, settings: &str) -> Server {
    cluster.create([machine(cluster, 0, "small", "a"), machine(cluster, 1, "large", "b")]);
    let server = cluster.server(settings, &[]);
    let names = [0, 1].map(|index| cluster.node_name(index));
    server.import([profile(&names[0], 1, 100.0), profile(&names[1], 1, 200.0)]);
    eventually("both are labelled", || cluster.labels("cpu-single") == ["1", "3"]);
    eventually("their types are known", || {
        each(&server.get("nodes")["nodes"], "instance_type") == json!(["small", "large"])
    });
    server
}

#[test]
#[ignore = "needs Kubernetes"]
fn imported_nodes_have_the_name_of_their_type_from_their_first_label() {
    let cluster = Cluster::new("typed");
    let server = two_types(&cluster, "[grouping.names]\nbig = { instance_type = 'large' }");
    assert_eq!(cluster.labels("group")[1], "big");
    assert!(!server.profiler(&["labels"]).stdout.contains("HALTED"));
}

#[test]
#[ignore = "needs Kubernetes"]
fn a_new_node_is_labelled_by_its_type_and_a_deleted_one_leaves_without_an_alert() {
    let cluster = Cluster::new("scale");
    let server = two_types(&cluster, "");
    cluster.create([machine(&cluster, 2, "large", "c")]);
    eventually("it has its type's labels", || cluster.labels("provisional") == ["-", "-", "true"]);
    assert_eq!(cluster.labels("cpu-single-score"), ["100", "200", "200"]);
    server.import([profile("scale2", 2, 198.0)]);
    eventually("it has its own", || cluster.labels("provisional") == ["-"; 3]);

    let mut last_report = load("scale2", 0.0);
    last_report["agent"]["interval_s"] = json!(2);
    server.post("load", &last_report).ok();
    cluster.kubectl(&["delete", "node", "scale2"]).ok();
    eventually("it has left its group", || {
        each(&server.get("groups")["groups"], "nodes") == json!([["scale1"], ["scale0"]])
    });
    assert_eq!(server.events_of("scale2"), ["node_retired"]);
    assert_eq!(cluster.labels("cpu-single"), ["1", "3"]);
}

#[test]
#[ignore = "needs Kubernetes"]
fn another_machine_under_an_old_name_inherits_nothing() {
    let cluster = Cluster::new("reuse");
    let server = two_types(&cluster, "");
    cluster.kubectl(&["delete", "node", "reuse1"]).ok();
    cluster.create([machine(&cluster, 1, "small", "c")]);
    eventually("it has its type's labels", || cluster.labels("provisional") == ["-", "true"]);
    assert_eq!(cluster.labels("cpu-single-score"), ["100"; 2]);
    eventually("it is logged", || server.events_of("reuse1") == ["node_replaced"]);
    server.import((2..6).map(|day| profile("reuse1", day, 100.0)));
    eventually("it has its own", || cluster.labels("provisional") == ["-"; 2]);
    assert_eq!(cluster.labels("health"), ["ok"; 2]);
}

#[test]
#[ignore = "needs Kubernetes"]
fn the_gate_releases_a_measured_node_and_keeps_out_a_slow_one() {
    let cluster = Cluster::new("gate");
    let server = two_types(&cluster, "");
    let for_autoscaler = "startup-taint.cluster-autoscaler.kubernetes.io/gate.internal";
    cluster.create([
        with_taint(machine(&cluster, 2, "large", "c"), for_autoscaler),
        with_taint(machine(&cluster, 3, "large", "d"), "gate.internal/starting"),
    ]);
    eventually("both wait", || {
        server.get("labels")["kubernetes"]["gated"] == json!(["gate2", "gate3"])
    });
    server.import([profile("gate2", 2, 200.0), profile("gate3", 2, 110.0)]);
    eventually("one is in", || taints(&cluster) == ["", "", "", "gate.internal/starting=slow"]);
    assert!(server.profiler(&["labels"]).ok().contains("45% slower"));
    assert!(server.events_of("gate3").contains(&"node_held".into()));
}

#[test]
#[ignore = "needs Kubernetes"]
fn with_no_server_the_gate_opens_when_its_time_is_up_and_unlabel_cleans_up() {
    let cluster = Cluster::new("alone");
    let mut node = with_taint(machine(&cluster, 0, "small", "a"), "alone.internal/starting");
    node["metadata"]["labels"]["alone.internal/group"] = json!("group-1");
    cluster.create([node]);
    let settings = "[labels]\nprefix = \"alone.internal\"\ngate_timeout = \"1s\"";
    let config = cluster.home.write("server.toml", settings);
    let command = |name| {
        let args = [name, "--config", &config, "--kubeconfig", &cluster.kubeconfig];
        cluster.home.command("profiler-api", &args)
    };
    let _gate = Running::start(&mut command("gate"));
    eventually("it is released", || taints(&cluster) == [""]);
    assert!(Ran::of(command("unlabel").arg("--dry-run")).ok().contains("Would remove"));
    assert_eq!(cluster.labels("group"), ["group-1"]);
    Ran::of(&mut command("unlabel")).ok();
    assert_eq!(cluster.labels("group"), ["-"]);
}
