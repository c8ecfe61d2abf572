//! Nodes in maintenance, cordoned Nodes, and proof before a Node takes Pods again.

use profiler_tests::{Cluster, Server, eventually, load, profile};
use serde_json::json;

use crate::autoscaling::{taints, two_types};

fn measure(server: &Server, node: &str) {
    let mut profile = profile(node, 1, 100.0);
    (profile["taken_at"], profile["inventory"]) = (json!(chrono::Utc::now()), json!({}));
    server.post("profiles", &profile).ok();
}

/// Waits for long enough to see a change that must not come.
fn give_it_time() {
    std::thread::sleep(std::time::Duration::from_secs(3));
}

#[test]
#[ignore = "needs Kubernetes"]
fn a_taint_for_maintenance_or_a_fault_stays_until_a_good_profile() {
    let cluster = Cluster::new("proof");
    let server = two_types(&cluster, "taint_degraded = true\ncluster_autoscaler = false");
    let has_taint = |key: &str| taints(&cluster)[0] == format!("proof.internal/{key}=");
    server.profiler(&["maintenance", "proof0", "--reason", "fan"]).ok();
    eventually("it is tainted", || has_taint("maintenance"));
    server.profiler(&["retire", "proof0"]).ok();
    eventually("its labels go", || cluster.labels("group")[0] == "-");
    assert!(has_taint("maintenance"));
    server.profiler(&["return", "proof0"]).ok();
    give_it_time();
    assert!(has_taint("maintenance"));
    measure(&server, "proof0");
    eventually("it returns", || taints(&cluster) == ["", ""]);

    let check = |problems| {
        server
            .post("checks", &json!({"node": "proof0", "inventory": {}, "problems": problems}))
            .ok()
    };
    check(json!({"disk": "it is full"}));
    eventually("it is tainted", || has_taint("degraded"));
    assert!(
        server.profiler(&["findings"]).stdout.contains("--field-selector spec.nodeName=proof0`")
    );
    give_it_time();
    check(json!({}));
    eventually("its fault has cleared", || cluster.labels("health") == ["ok"; 2]);
    give_it_time();
    assert!(has_taint("degraded"));
    measure(&server, "proof0");
    eventually("it returns", || taints(&cluster) == ["", ""]);
}

#[test]
#[ignore = "needs Kubernetes"]
fn a_cordoned_node_is_profiled_and_neither_it_nor_one_that_is_being_removed_raises_an_alarm() {
    let cluster = Cluster::new("cordon");
    cluster.add_nodes(3);
    let server = cluster.server("[profiles]\nconfirm_after = '0s'", &[]);
    let names = ["cordon0", "cordon1", "cordon2"];
    names.into_iter().for_each(|node| measure(&server, node));
    cluster.kubectl(&["cordon", "cordon0"]).ok();
    cluster
        .kubectl(&["taint", "node", "cordon1", "ToBeDeletedByClusterAutoscaler=1:NoSchedule"])
        .ok();
    eventually("both are closed", || {
        names[..2]
            .iter()
            .all(|node| server.get(&format!("nodes/{node}/status"))["cordoned"] == true)
    });
    let due = names.map(|node| {
        let mut report = load(node, 0.0);
        report["agent"]["interval_s"] = json!(0.1);
        server.post("load", &report).ok()["profile_due"].clone()
    });
    assert_eq!(json!(due), json!(["cordoned", null, null]));
    eventually("the open one is offline", || server.events_of("cordon2") == ["node_offline"]);
    assert!(server.events_of("cordon0").is_empty() && server.events_of("cordon1").is_empty());
    cluster.kubectl(&["uncordon", "cordon0"]).ok();
    eventually("so is the one that was opened", || server.events_of("cordon0") == ["node_offline"]);
}

#[test]
#[ignore = "needs Kubernetes"]
fn a_start_up_taint_that_is_put_back_waits_for_a_fresh_profile() {
    let cluster = Cluster::new("again");
    let server = two_types(&cluster, "");
    measure(&server, "again0");
    cluster.kubectl(&["taint", "node", "again0", "again.internal/starting:NoSchedule"]).ok();
    eventually("a profile is asked for", || {
        server.post("load", &load("again0", 0.0)).ok()["profile_due"] == "asked"
    });
    give_it_time();
    assert_eq!(taints(&cluster)[0], "again.internal/starting=");
    measure(&server, "again0");
    eventually("it is released", || taints(&cluster) == ["", ""]);
}
