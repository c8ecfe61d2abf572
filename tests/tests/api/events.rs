use profiler_tests::{Server, each, eventually, items, load, profile};
use serde_json::json;

#[test]
fn a_findings_life_is_logged_once_and_survives_a_restart() {
    let mut server = Server::start();
    for (score, day) in [100.0, 50.0, 50.0, 50.0].into_iter().zip(1..) {
        server.import([profile("a", day, score)]);
    }
    assert_eq!(server.get("findings")["findings"][0]["since"], "2026-01-02T00:00:00Z");
    server.restart();
    server.import([profile("a", 5, 100.0), profile("a", 6, 100.0)]);
    assert_eq!(
        server.events_of("a"),
        [
            "finding_opened",
            "finding_confirmed",
            "node_degraded",
            "finding_closed",
            "node_recovered"
        ]
    );
    assert!(
        server.profiler(&["events", "--node", "a", "--since", "1h"]).ok().contains("a is degraded")
    );
}

#[test]
fn silence_and_return_are_logged_with_nobody_reading() {
    let server = Server::start();
    let mut report = load("a", 1.0);
    report["agent"]["interval_s"] = json!(0.1);
    server.post("load", &report).ok();
    eventually("it is offline", || server.events_of("a") == ["node_offline"]);
    server.post("load", &load("a", 1.0)).ok();
    eventually("it is back", || server.events_of("a") == ["node_offline", "node_returned"]);
}

#[test]
fn silence_is_noticed_all_through_a_fleet_that_takes_several_rounds() {
    let server = Server::start();
    server.import((1..=2600).map(|number| profile(&format!("n{number}"), 1, 100.0)));
    assert_eq!(items(&server.get("groups")["groups"][0]["nodes"]).len(), 2600);
    let silent = ["n1", "n2500", "n2501", "n2600"];
    for node in silent {
        let mut report = load(node, 1.0);
        report["agent"]["interval_s"] = json!(0.1);
        server.post("load", &report).ok();
    }
    eventually("all are offline", || {
        silent.iter().all(|node| server.events_of(node) == ["node_offline"])
    });
    server.post("load", &load("n1", 1.0)).ok();
    eventually("the first is back", || server.events_of("n1") == ["node_offline", "node_returned"]);
}

#[test]
fn an_admins_act_is_logged_with_the_actor_and_a_refused_one_is_not() {
    let server = Server::start();
    server.import([profile("a", 1, 100.0), profile("b", 1, 200.0)]);
    let ada = server.issue("admin", "ada");
    server.request(Some(&ada), "nodes/a/retire", Some("")).ok();
    server.profiler(&["groups", "rename", "group-9", "x"]).fails_with("no group named");
    let newest = &server.profiler(&["events", "--json"]).json()["events"];
    let retired = items(newest).iter().max_by_key(|event| event["id"].as_i64()).unwrap();
    assert_eq!(
        [&retired["kind"], &retired["node"], &retired["actor"]],
        ["node_retired", "a", "ada"]
    );
}

#[test]
fn of_two_renames_to_one_name_only_one_says_that_it_was_done() {
    let server = Server::start();
    server.import([profile("a", 1, 100.0), profile("b", 1, 200.0)]);
    let rename =
        |old: &str| server.post(&format!("groups/{old}/rename"), &json!({"name": "x"})).status;
    let mut statuses = std::thread::scope(|scope| {
        ["group-1", "group-2"]
            .map(|old| scope.spawn(move || rename(old)))
            .map(|t| t.join().unwrap())
    });
    statuses.sort_unstable();
    assert_eq!(statuses, [200, 409]);
}

#[test]
fn events_come_in_pages_and_are_pruned() {
    let mut server = Server::start();
    for day in 1..4 {
        server.import([profile("a", day, 100.0)]);
    }
    let first = server.get("events?limit=2");
    let rest = server.get(&format!("events?cursor={}", first["next_cursor"].as_str().unwrap()));
    assert_eq!(
        (each(&first["events"], "id"), each(&rest["events"], "id")),
        (json!([3, 2]), json!([1]))
    );
    server.home.write("server.toml", "retention.events = \"1s\"");
    server.restart();
    eventually("they are pruned", || server.get("events")["events"] == json!([]));
}
