use profiler_tests::{Cluster, Server, eventually, items, profile};
use serde_json::{Value, json};

/// Each Node has 8 CPUs.
fn cluster_with_speeds(name: &str, speeds: &[f64], settings: &str) -> (Cluster, Server) {
    let cluster = Cluster::new(name);
    cluster.add_nodes(speeds.len());
    cluster.untaint();
    let server = cluster.server(settings, &[]);
    let profiles = speeds.iter().enumerate();
    server.import(profiles.map(|(index, &speed)| profile(&cluster.node_name(index), 1, speed)));
    eventually("they are labelled", || !cluster.labels("group").contains(&"-".into()));
    (cluster, server)
}

fn taints(cluster: &Cluster) -> Vec<usize> {
    let count = |node: &Value| node["spec"]["taints"].as_array().map_or(0, Vec::len);
    cluster.nodes().iter().map(count).collect()
}

/// Makes Pods of 4 CPUs with more in their spec, waits until all are bound, and gives their Nodes' numbers.
fn schedule(cluster: &Cluster, name: &str, count: usize, mut spec: Value) -> String {
    spec["containers"] =
        json!([{"name": "c", "image": "none", "resources": {"requests": {"cpu": "4"}}}]);
    cluster.create((0..count).map(|index| {
        json!({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": format!("{name}{index}"), "labels": {"job": name}}, "spec": spec})
    }));
    let mut numbers = Vec::new();
    eventually("they are bound", || {
        let pods =
            cluster.kubectl(&["get", "pods", "-l", &format!("job={name}"), "-o", "json"]).json();
        let number = |pod: &Value| pod["spec"]["nodeName"].as_str()?.chars().last();
        numbers = items(&pods["items"]).iter().filter_map(number).collect();
        numbers.len() == count
    });
    numbers.sort_unstable();
    String::from_iter(numbers)
}

#[test]
#[ignore = "needs Kubernetes"]
fn plain_pods_fill_the_fast_nodes_first_and_turning_it_off_leaves_no_trace() {
    let (cluster, server) =
        cluster_with_speeds("plain", &[100.0, 180.0, 135.0, 180.0], "steer = true");
    cluster.kubectl(&["taint", "node", "plain0", "site=own:PreferNoSchedule"]).ok();
    server
        .post(
            "checks",
            &json!({"node": "plain3", "inventory": {}, "problems": {"disk": "it is full"}}),
        )
        .ok();
    eventually("they are tainted", || taints(&cluster) == [5, 0, 2, 6]);
    assert!(server.profiler(&["labels"]).ok().contains("Steering is on"));
    let opted_out = json!({"tolerations": [{"operator": "Exists", "effect": "PreferNoSchedule"}]});
    assert_eq!(schedule(&cluster, "any", 4, opted_out), "0123");
    let in_turn =
        ["first", "second", "third", "fourth"].map(|name| schedule(&cluster, name, 1, json!({})));
    assert_eq!(in_turn, ["1", "2", "0", "3"]);

    cluster.kubectl(&["label", "node", "plain1", "karpenter.sh/nodepool=default"]).ok();
    eventually("Karpenter stops it", || taints(&cluster) == [1, 0, 0, 0]);
    assert!(server.profiler(&["labels"]).ok().contains("Karpenter manages the Node plain1"));
    cluster.kubectl(&["taint", "node", "plain1", "pool=default:PreferNoSchedule"]).ok();
    eventually("unless its pools have such a taint", || taints(&cluster) == [5, 1, 2, 6]);

    drop(server);
    let _off = cluster.server("", &[]);
    eventually("only the site's taints are left", || taints(&cluster) == [1, 1, 0, 0]);
}

#[test]
#[ignore = "needs Kubernetes"]
fn a_gang_stays_in_the_fastest_group_and_overflows_rather_than_waits() {
    let speeds = [100.0, 100.0, 170.0, 170.0, 200.0, 200.0];
    let (cluster, server) = cluster_with_speeds("gang", &speeds, "");
    let together =
        |job| server.profiler(&["export", "affinity", "--together", job, "--json"]).json();
    assert_eq!(schedule(&cluster, "a", 4, together("job=a")), "4455");
    assert_eq!(schedule(&cluster, "b", 8, together("job=b")), "00112233");
    server.profiler(&["export", "affinity", "--together", "job"]).fails_with("job-name=solver");
    server
        .profiler(&["export", "affinity", "--together", "a=b", "--required"])
        .fails_with("needs --group");
}

#[test]
#[ignore = "needs Kubernetes"]
fn a_new_database_gives_each_kind_the_name_that_is_on_its_nodes() {
    let only = r#"only = ["group", "cpu-single-score"]"#;
    let (cluster, server) = cluster_with_speeds("lost", &[200.0, 100.0], only);
    let names = cluster.labels("group");
    assert_eq!([cluster.labels("cpu-single"), cluster.labels("health")], [["-"; 2]; 2]);
    drop(server);
    let server = cluster.server(only, &[]);
    server.import([profile("lost1", 2, 110.0)]);
    eventually("the slow Node is labelled again", || {
        cluster.labels("cpu-single-score")[1] == "110"
    });
    assert_eq!(cluster.labels("group"), names);
    server.import([profile("lost0", 2, 220.0)]);
    eventually("so is the fast one", || cluster.labels("cpu-single-score")[0] == "220");
    assert_eq!(cluster.labels("group"), names);
}
