use profiler_tests::{Cluster, each, eventually, profile};
use serde_json::json;

#[test]
#[ignore = "needs Kubernetes"]
fn the_exported_affinity_steers_the_real_scheduler_to_the_fast_healthy_node() {
    let cluster = Cluster::new("steer");
    cluster.add_nodes(4);
    cluster.untaint();
    let server = cluster.server("max_change_share = 1", &[]);
    server.import(
        [100.0, 200.0, 400.0, 400.0]
            .into_iter()
            .enumerate()
            .map(|(index, score)| profile(&cluster.node_name(index), 1, score)),
    );
    server.import((2..5).map(|day| profile("steer2", day, 250.0)));
    eventually("they are labelled", || cluster.labels("health") == ["ok", "ok", "degraded", "ok"]);

    let yaml = server.profiler(&["export", "affinity"]).ok();
    let patch = server.home.write("patch.yaml", format!("spec:\n  {}", yaml.replace('\n', "\n  ")));
    let pod = |name: &str| json!({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": name}, "spec": {"containers": [{"name": "c", "image": "none"}]}});
    let plain = server.home.write("pod.json", pod("preferring").to_string());
    let preferring = cluster
        .kubectl(&["patch", "--local", "-f", &plain, "--patch-file", &patch, "-o", "json"])
        .json();
    let mut requiring = pod("requiring");
    requiring["spec"]["affinity"] =
        server.profiler(&["export", "affinity", "--required", "--json"]).json()["affinity"].clone();
    cluster.create([preferring, requiring]);
    let bound = || {
        each(
            &each(&cluster.kubectl(&["get", "pods", "-o", "json"]).json()["items"], "spec"),
            "nodeName",
        )
    };
    eventually("both are bound there", || bound() == json!(["steer3", "steer3"]));
}
