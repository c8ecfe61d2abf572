//! What an agent finds with no benchmark, and what admins do about it.

use profiler_tests::{Running, Server, each, eventually, items, load, profile};
use serde_json::{Value, json};

fn problem(server: &Server) -> String {
    server.get("findings")["nodes"][0]["problem"].as_str().unwrap_or_default().into()
}

#[test]
fn a_missing_scratch_folder_and_a_failing_command_degrade_a_node_until_they_are_repaired() {
    let server = Server::start();
    let (scratch, flag) = (server.home.path("scratch"), server.home.write("scratch/flag", ""));
    let config = format!("[checks]\ninterval = \"1s\"\ncommands.munge = [\"ls\", {flag:?}]");
    server.home.write(".config/cluster-profiler/client.toml", config);
    let args =
        ["agent", "--node", "n1", "--interval", "0.2", "--no-profile", "--scratch", &scratch];
    let _agent = Running::start(&mut server.command("profiler-client", &args));
    eventually("it reports", || !items(&server.get("status")["nodes"]).is_empty());
    std::fs::remove_dir_all(&scratch).unwrap();
    eventually("both are found", || items(&server.get("findings")["findings"]).len() == 2);
    let found = problem(&server);
    assert!(
        found.contains("munge failed with exit status: 2: ls:")
            && found.ends_with("scratch is missing"),
        "{found}"
    );
    assert_eq!(server.profiler(&["findings"]).code, Some(3));
    assert!(server.profiler(&["status"]).ok().contains("degraded"));
    server.home.write("scratch/flag", "");
    eventually("it recovers", || server.get("nodes/n1")["labels"]["health"] == "ok");
}

#[test]
fn lost_hardware_is_remembered_through_a_restart_until_it_is_back_or_accepted() {
    let mut server = Server::start();
    let report = |server: &Server, gpus: usize| {
        let inventory = json!({"gpus": vec![json!({}); gpus]});
        server.post("checks", &json!({"node": "a", "inventory": inventory}))
    };
    report(&server, 4).is_problem(404, "no node");
    server.post("load", &load("a", 0.0)).ok();
    report(&server, 4).ok();
    server.restart();
    report(&server, 3).ok();
    eventually("it is found", || problem(&server) == "GPUs fell from 4 to 3");
    report(&server, 4).ok();
    eventually("it is back", || problem(&server).is_empty());
    report(&server, 3).ok();
    eventually("it is found again", || !problem(&server).is_empty());
    server.profiler(&["findings", "accept", "a"]).ok();
    server.restart();
    assert_eq!(
        (report(&server, 3).ok()["stored"].as_u64(), problem(&server)),
        (Some(0), String::new())
    );
    report(&server, 2).ok();
    eventually("a further loss is found", || problem(&server) == "GPUs fell from 3 to 2");
}

#[test]
fn profiles_do_not_bring_back_an_accepted_loss_and_a_new_machine_has_no_old_problem() {
    let server = Server::start();
    let inventory =
        |gpus: usize, id| json!({"gpus": vec![json!({}); gpus], "system": {"machine_id": id}});
    let measured = |day, gpus, id| {
        let mut profile = profile("a", day, 100.0);
        profile["inventory"] = inventory(gpus, id);
        profile
    };
    let check = |gpus, problems: Value| {
        server
            .post(
                "checks",
                &json!({"node": "a", "inventory": inventory(gpus, "old"), "problems": problems}),
            )
            .ok();
    };
    server.import([measured(1, 4, "old")]);
    check(4, json!({}));
    check(3, json!({}));
    server.profiler(&["findings", "accept", "a"]).ok();
    server.import((2..6).map(|day| measured(day, 3, "old")));
    assert_eq!(problem(&server), "");
    check(3, json!({"disk": "its disk is full"}));
    eventually("it is found", || problem(&server) == "its disk is full");
    server.import([measured(7, 4, "new")]);
    assert_eq!(problem(&server), "");
}

#[test]
fn a_kind_that_slows_down_is_one_row_and_is_accepted_by_its_host_list() {
    let server = Server::start();
    for (score, day) in [100.0, 100.0, 100.0, 70.0, 70.0, 70.0].into_iter().zip(1..) {
        server.import((1..=20).map(|index| profile(&format!("n{index}"), day, score)));
    }
    let page = server.profiler(&["findings", "--json"]);
    let page: Value = serde_json::from_str(&page.stdout).unwrap();
    assert_eq!(
        (each(&page["findings"], "kind"), each(&page["nodes"], "name")),
        (json!(["kind_slower"]), json!(["n[1-20]"]))
    );
    assert!(server.profiler(&["node", "n7"]).ok().contains("accept 'n[1-20]'"));
    server.profiler(&["findings", "accept", "n[1-21]"]).fails_with("no node has the name n21");
    assert!(!problem(&server).is_empty());
    assert_eq!(server.profiler(&["findings", "accept", "n[1-20]"]).ok().lines().count(), 20);
    assert_eq!(
        (problem(&server), &server.get("nodes/n7")["labels"]["cpu-single-score"]),
        (String::new(), &json!("70"))
    );
    assert_eq!(server.events_of("n7"), ["findings_accepted"]);

    server.profiler(&["reprofile", "n1,n2"]).ok();
    server.profiler(&["retire", "n[3-10]", "n[10-20]"]).ok();
    assert_eq!(each(&server.get("groups")["groups"], "nodes"), json!([["n1", "n2"]]));
    server.profiler(&["retire", "n[3-"]).fails_with("not a host range");
}

#[test]
fn status_shows_a_drained_node_and_pick_avoids_it() {
    let server = Server::start();
    for node in ["a.lab", "b.lab"] {
        server.post("load", &load(node, 0.0)).ok();
    }
    let snapshot = |node: Value| {
        server.post("slurm", &json!({"taken_at": chrono::Utc::now(), "nodes": [node]})).ok()
    };
    snapshot(json!({"name": "a", "state": "drained", "drained_for": "its disk is full"}));
    assert!(server.profiler(&["status"]).ok().contains("idle, drained"));
    assert_eq!(server.profiler(&["pick", "--plain"]).ok(), "b.lab\n");
    snapshot(json!({"name": "a", "state": "idle"}));
    assert_eq!(each(&server.get("status")["nodes"], "drained"), json!([false, false]));
    assert_eq!(
        each(&server.get("events")["events"], "kind"),
        json!(["node_resumed", "node_drained"])
    );
}
