use profiler_tests::{Ran, Server, each, eventually, items, profile, repository};
use serde_json::{Value, json};

fn members(server: &Server) -> Value {
    each(&server.get("groups")["groups"], "nodes")
}

fn labels(server: &Server, node: &str) -> Value {
    server.get(&format!("nodes/{node}"))["labels"].clone()
}

#[test]
fn it_groups_no_node_one_node_identical_nodes_and_different_ones_by_itself() {
    let server = Server::start();
    assert_eq!(members(&server), json!([]));
    assert!(server.profiler(&["groups"]).ok().contains("No nodes yet"));
    for (node, score, expected) in [
        ("a", 100.0, json!([["a"]])),
        ("b", 100.0, json!([["a", "b"]])),
        ("c", 300.0, json!([["c"], ["a", "b"]])),
    ] {
        assert_eq!(server.get("groups")["silhouette"], Value::Null);
        server.post("profiles", &profile(node, 1, score)).ok();
        eventually("it has regrouped", || members(&server) == expected);
    }
    assert_eq!(
        labels(&server, "a"),
        json!({"group": "group-1", "health": "ok", "cpu-single": "1", "cpu-single-score": "100"})
    );
    assert_eq!(labels(&server, "c")["cpu-single"], "3");
}

#[test]
fn the_example_fleet_gives_three_groups_and_an_export_that_adds_nothing() {
    let server = Server::start();
    let example = repository().join("examples/fleet.csv");
    assert!(
        server
            .profiler(&["import", example.to_str().unwrap()])
            .ok()
            .contains("Imported 12 profiles")
    );
    let groups = server.profiler(&["groups", "--json"]).json();
    assert_eq!(
        items(&groups["groups"])
            .iter()
            .map(|group| items(&group["nodes"]).len())
            .collect::<Vec<_>>(),
        [3, 5, 4]
    );
    assert_eq!(
        server.profiler(&["group", example.to_str().unwrap(), "--json"]).json()["groups"],
        groups["groups"]
    );
    assert!(server.profiler(&["nodes"]).ok().contains("demo-old4"));
    assert!(server.profiler(&["labels"]).ok().contains("cpu-single"));
    assert!(server.profiler(&["node", "demo-mid1"]).ok().contains("tier 3 at 61"));
    for format in ["csv", "json"] {
        let exported = server.home.write("exported", server.profiler(&["export", format]).ok());
        assert_eq!(
            server.profiler(&["import", &exported, "--json"]).json(),
            json!({"stored": 0, "duplicates": 12})
        );
    }
}

#[test]
fn every_profile_is_kept_once_and_lists_come_in_pages() {
    let server = Server::start();
    assert_eq!(server.post("profiles", &profile("node10", 1, 100.0)).ok()["stored"], 1);
    assert_eq!(server.post("profiles", &profile("NODE10", 1, 100.0)).ok()["stored"], 0);
    server.import([
        profile("node10", 3, 101.0),
        profile("node10", 2, 99.0),
        profile("node2", 1, 100.0),
    ]);
    let first = server.get("nodes/node10/profiles?limit=2");
    assert_eq!(
        each(&first["profiles"], "taken_at"),
        json!(["2026-01-03T00:00:00Z", "2026-01-02T00:00:00Z"])
    );
    let rest = server
        .get(&format!("nodes/node10/profiles?cursor={}", first["next_cursor"].as_str().unwrap()));
    assert_eq!((items(&rest["profiles"]).len(), &rest["next_cursor"]), (1, &Value::Null));
    assert_eq!(each(&server.get("nodes?limit=1")["nodes"], "name"), json!(["node2"]));

    server.import((0..1100).map(|index| profile(&format!("many{index}"), 1, 100.0)));
    assert_eq!(items(&server.profiler(&["nodes", "--json"]).json()["nodes"]).len(), 1102);
}

#[test]
fn a_node_is_found_by_its_whole_address_unless_two_share_it() {
    let server = Server::start();
    let at = |node, addresses: &[&str]| {
        let mut profile = profile(node, 1, 100.0);
        profile["inventory"] = json!({"system": {"addresses": addresses}});
        profile
    };
    server.import([at("a", &["10.0.0.12", "fd00::1", "10.9.9.9"]), at("b", &["10.9.9.9"])]);
    assert_eq!(server.get("nodes/10.0.0.12")["name"], "a");
    assert_eq!(server.profiler(&["node", "fd00:0::1", "--json"]).json()["name"], "a");
    server.request(Some(&server.token), "nodes/10.0.0.1", None).is_problem(404, "10.0.0.1");
    server.request(Some(&server.token), "nodes/10.9.9.9", None).is_problem(409, "a, b");
    server.profiler(&["retire", "10.9.9.9"]).fails_with("a, b");
    server.profiler(&["retire", "10.0.0.12"]).ok();
    assert_eq!(each(&server.get("status?state=retired")["nodes"], "name"), json!(["a"]));
}

#[test]
fn names_and_labels_survive_a_rename_a_restart_and_new_hardware() {
    let mut server = Server::start();
    server.import([profile("a", 1, 100.0), profile("b", 1, 200.0)]);
    server.profiler(&["groups", "rename", "group-1", "group-2"]).fails_with("already a group");
    server.profiler(&["groups", "rename", "group-1", "fast"]).ok();
    let before = server.get("labels");
    server.restart();
    server.import([profile("a", 2, 101.0)]);
    assert_eq!(server.get("labels"), before);
    server.import([profile("c", 2, 400.0)]);
    assert_eq!(
        each(&server.get("groups")["groups"], "name"),
        json!(["group-3", "fast", "group-2"])
    );
    assert_eq!(
        each(&server.get("nodes/b/changes")["changes"], "reason"),
        json!(["the groups' levels in cpu_single have changed", "its group was renamed"])
    );
}

#[test]
fn a_repeated_drop_degrades_a_node_until_an_admin_accepts_it() {
    let mut server = Server::start();
    server.import(["a", "b", "c"].map(|node| profile(node, 1, 100.0)));
    server.import([profile("a", 2, 70.0)]);
    assert!(server.profiler(&["findings"]).ok().contains("unconfirmed"));
    server.import([profile("a", 3, 70.0), profile("a", 4, 70.0)]);
    assert_eq!(server.profiler(&["findings"]).code, Some(3));
    assert_eq!(
        (&labels(&server, "a")["health"], members(&server)),
        (&json!("degraded"), json!([["a", "b", "c"]]))
    );

    server.profiler(&["findings", "accept", "a"]).ok();
    server.restart();
    server.import([profile("a", 5, 70.0)]);
    assert_eq!(server.profiler(&["findings", "--json"]).json()["findings"], json!([]));
    assert_eq!(
        (&labels(&server, "a")["health"], members(&server)),
        (&json!("ok"), json!([["b", "c"], ["a"]]))
    );
}

#[test]
fn a_retired_node_keeps_its_past_and_returns_with_a_profile() {
    let server = Server::start();
    server.import([profile("a", 1, 100.0), profile("b", 1, 100.0)]);
    server.profiler(&["retire", "a"]).ok();
    assert_eq!((members(&server), labels(&server, "a")), (json!([["b"]]), json!({})));
    assert_eq!(items(&server.get("nodes/a/profiles")["profiles"]).len(), 1);
    server.import([profile("a", 2, 100.0)]);
    assert_eq!(members(&server), json!([["a", "b"]]));
}

#[test]
fn a_profile_that_cannot_be_sent_is_kept_and_goes_with_the_next() {
    let server = Server::start();
    let run = || {
        server.command(
            "profiler-client",
            &["profile", "--node", "n1", "--only", "cpu_flops", "--wait", "0"],
        )
    };
    let refused = Ran::of(run().env("PROFILER_TOKEN", "wrong")).fails_with("the token is wrong");
    assert!(refused.stderr.contains(&server.home.path("state/unsent/profile-")), "{refused:?}");
    assert!(Ran::of(&mut run()).ok().contains("GFLOP/s"));
    assert_eq!(items(&server.get("nodes/n1/profiles")["profiles"]).len(), 2);
    assert_eq!(std::fs::read_dir(server.home.path("state/unsent")).unwrap().count(), 0);
}

#[test]
fn swagger_ui_is_served_and_every_read_that_it_lists_answers() {
    let server = Server::start();
    server.import([profile("node1", 1, 100.0)]);
    assert!(server.request(None, "/swagger-ui/index.html", None).text.contains("swagger-ui"));
    let document = server.get("/api-docs/openapi.json");
    let reads =
        document["paths"].as_object().unwrap().iter().filter(|(_, item)| item.get("get").is_some());
    for (path, _) in reads {
        let reply = server.request(Some(&server.token), &path.replace("{name}", "node1"), None);
        assert_eq!(reply.status, 200, "{path}: {reply:?}");
    }
}

#[test]
fn the_findings_command_has_a_row_for_each_node_of_every_page() {
    let server = Server::start();
    server.import((0..3003).map(|index| profile(&format!("n{index}"), 1, 100.0)));
    server.import((0..1001).map(|index| profile(&format!("n{index}"), 2, 50.0)));
    let page: Value =
        serde_json::from_str(&server.profiler(&["findings", "--json"]).stdout).unwrap();
    assert_eq!(items(&page["nodes"]).len(), 1001);
}
