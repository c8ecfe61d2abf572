//! Nodes that boot from one image share a token, and keep nothing through a reboot.

use profiler_tests::{Ran, Server, load};
use serde_json::json;

#[test]
fn a_token_for_a_host_list_reports_for_those_nodes_and_does_nothing_else() {
    let server = Server::start();
    let token = server.issue("node", "N[001-500],gpu1");
    let send = |token: &str, node: &str| {
        server.request(Some(token), "/api/v1/load", Some(&load(node, 0.0).to_string()))
    };
    // That is more than one node may send at once.
    (1..=300).for_each(|number| drop(send(&token, &format!("n{number:03}")).ok()));
    send(&token, "gpu1").ok();
    ["n501", "n1", "n001.lab"]
        .into_iter()
        .for_each(|node| send(&token, node).is_problem(403, "may not report"));
    server.request(Some(&token), "/api/v1/status", None).is_problem(403, "role");
    server.request(Some(&token), "/api/v1/slurm/health", None).is_problem(403, "role");

    let run =
        |args: &[&str]| Ran::of(&mut server.command("profiler-api", &[&["token"], args].concat()));
    let own = run(&["issue", "node", "--each", "a[1-2]"]).ok();
    let own = Vec::from_iter(own.lines());
    send(own[1], "a2").ok();
    send(own[1], "a1").is_problem(403, "may not report");
    run(&["issue", "reader", "a[1-2]"]).fails_with("only a token with the role node");
    run(&["issue", "node", "a[2-1]"]).fails_with("not a host range");
    server
        .post("tokens", &json!({"role": "node", "name": "a[1-2],b/c"}))
        .is_problem(422, "not a valid node name");
    assert!(run(&["revoke", "N[001-500],gpu1"]).ok().contains("1 token"));
}
