//! `/metrics` keeps what it can from one scrape to the next, and must still say what is true now.

use std::collections::BTreeSet;

use profiler_tests::{Server, each, eventually, items, load, profile};
use serde_json::{Value, json};

fn node_lines(server: &Server) -> BTreeSet<String> {
    let text = server.metrics();
    let lines = text.lines().filter(|line| line.contains("profiler_node_"));
    let lines = Vec::from_iter(lines.map(String::from));
    let distinct = BTreeSet::from_iter(lines.iter().cloned());
    assert_eq!(distinct.len(), lines.len(), "a line is repeated: {text}");
    distinct
}

fn has(server: &Server, line: &str) -> bool {
    node_lines(server).contains(&format!("profiler_node_{line}"))
}

fn full_report(node: &str) -> Value {
    let mut report = load(node, 2.0);
    let sample = &mut report["samples"][0];
    sample["memory_total_bytes"] = json!(1000);
    sample["celsius"] = json!({"coretemp": 61.5, "nvme": 40});
    sample["power"] = json!({"measured_watts": 300.5, "estimated_watts": 20, "covers": "all"});
    report
}

#[test]
fn later_scrapes_equal_the_first_scrape_of_a_new_server() {
    let server = Server::start();
    let replica = server.replica();
    // More than a page of nodes, so that some changes are not on the first.
    server.import((0..1100).map(|index| profile(&format!("n{index}"), 1, 100.0)));
    let changes: [&dyn Fn(); 7] = [
        &|| drop(server.import([profile("n1099", 2, 101.0)])),
        &|| drop(server.import([profile("n250a", 1, 300.0), profile("a", 1, 100.0)])),
        &|| drop(server.profiler(&["groups", "rename", "group-1", "plain"]).ok()),
        &|| drop(server.profiler(&["retire", "n[249-251]"]).ok()),
        &|| drop(server.import([profile("n250", 2, 99.0)])),
        &|| {
            server.profiler(&["retire", "n3"]).ok();
            server.profiler(&["forget", "n3"]).ok();
            server.import([profile("n3", 3, 102.0)]);
        },
        &|| drop(server.post("load", &full_report("n300")).ok()),
    ];
    let mut before = node_lines(&server);
    assert_eq!(node_lines(&replica), before);
    for (step, change) in changes.iter().enumerate() {
        change();
        let expected = node_lines(&server.replica());
        assert_ne!(expected, before, "step {step} changed nothing");
        assert_eq!(node_lines(&server), expected, "after step {step}");
        assert_eq!(node_lines(&replica), expected, "after step {step}");
        before = expected;
    }
    assert!(has(&server, "score{node=\"n3\",metric=\"cpu_single\"} 102"));
    assert!(has(&server, "info{node=\"n1099\",group=\"plain\"} 1"));
    assert_eq!(before.iter().filter(|line| line.starts_with("profiler_node_score")).count(), 1100);
}

#[test]
fn a_report_gives_each_of_its_gauges_and_weights_the_utilisation() {
    let server = Server::start();
    server.import([("a", 300.0), ("b", 100.0)].map(|(name, speed)| {
        let mut profile = profile(name, 1, speed);
        profile["scores"]["cpu_multi"] = json!({"value": speed});
        profile
    }));
    server.post("load", &full_report("a")).ok();
    server.post("load", &load("b", 8.0)).ok();
    for line in [
        "up{node=\"a\"} 1",
        "profile_overdue{node=\"a\"} 1",
        "usable_cores{node=\"a\"} 8",
        "cpu_ratio{node=\"a\"} 0.25",
        "memory_free_bytes{node=\"a\"} 1000",
        "temperature_celsius{node=\"a\"} 61.5",
        "power_watts{node=\"a\",source=\"measured\"} 300.5",
        "power_watts{node=\"a\",source=\"estimated\"} 20",
    ] {
        assert!(has(&server, line), "{line}");
    }
    let text = server.metrics();
    assert!(text.contains("profiler_utilisation_ratio{} 0.625\n"), "{text}");
    assert!(text.contains("profiler_weighted_utilisation_ratio{} 0.4375\n"), "{text}");
    assert!(text.contains("profiler_group_utilisation_ratio{group=\"group-1\"} 0.25\n"), "{text}");

    let mut last = load("b", 8.0);
    last["agent"]["interval_s"] = json!(0.01);
    server.post("load", &last).ok();
    eventually("b is down", || has(&server, "up{node=\"b\"} 0"));
    assert!(server.metrics().contains("profiler_utilisation_ratio{} 0.25\n"));
}

#[test]
fn status_gives_every_node_once_in_natural_order_whatever_the_size_of_its_pages() {
    let server = Server::start();
    let names = Vec::from_iter((0..500).map(|index| format!("n{index}")));
    server.import(names.iter().map(|name| profile(name, 1, 100.0)));
    for limit in [249, 250, 251, 499, 500, 501] {
        let (mut seen, mut cursor) = (Vec::new(), Some(String::new()));
        while let Some(after) = cursor {
            let page = server.get(&format!("status?limit={limit}{after}"));
            seen.extend(items(&each(&page["nodes"], "name")).to_vec());
            cursor = page["next_cursor"].as_str().map(|next| format!("&cursor={next}"));
        }
        assert_eq!(seen, names, "pages of {limit}");
    }
}

#[test]
#[ignore = "needs a database's own client"]
fn a_report_that_an_older_server_stored_is_not_hidden_by_the_figures_of_the_one_before() {
    let server = Server::start();
    server.post("load", &load("a", 2.0)).ok();
    server.sql(
        "UPDATE latest SET seen_at = fresh_until, body = REPLACE(body, '\"cores_used\":2.0', '\"cores_used\":4.0')",
    );
    assert!(has(&server, "cpu_ratio{node=\"a\"} 0.5"));
}
