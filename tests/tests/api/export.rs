use profiler_tests::{Server, profile};
use serde_json::json;

fn server() -> Server {
    let server = Server::start();
    server.import([profile("a", 1, 100.0), profile("b", 1, 200.0)]);
    server.import((2..5).map(|day| profile("a", day, 50.0)));
    server
}

#[test]
fn a_selector_that_matches_no_healthy_node_gets_a_warning() {
    let server = server();
    assert_eq!(server.profiler(&["export", "affinity"]).stderr, "");
    assert!(
        server
            .profiler(&["export", "affinity", "--group", "group-2"])
            .stderr
            .contains("no healthy node has group=group-2")
    );
    let nextflow = server.profiler(&["export", "nextflow"]);
    assert!(nextflow.stderr.contains("seq-read=3") && !nextflow.stderr.contains("cpu-single"));
    let config = nextflow.ok();
    assert!(
        config.contains("withLabel: cpu_bound {")
            && config.contains("operator: 'NotIn', values: ['degraded']"),
        "{config}"
    );
}

#[test]
fn the_ansible_inventory_has_a_valid_name_for_each_group() {
    assert_eq!(
        server().profiler(&["export", "ansible"]).ok(),
        "[degraded]\na\n\n[group_1]\nb\n\n[group_2]\na\n"
    );
}

#[test]
fn an_export_that_is_larger_than_one_import_may_be_moves_to_another_server() {
    let (old, new) = (Server::start(), Server::start());
    let large = |number: u32| {
        let mut profile = profile(&format!("n{}", number / 25), number % 25 + 1, 100.0);
        profile["inventory"] = json!({"cpu": {"logical": 1, "flags": vec!["x".repeat(250); 1000]}});
        profile
    };
    old.import((0..150).map(large));
    old.import((150..300).map(large));
    let exported = old.profiler(&["export", "json"]).ok();
    assert!(exported.len() > 64 << 20);
    let cut_short = new.home.write("cut.json", &exported[..exported.len() - 100]);
    new.profiler(&["import", &cut_short]).fails_with("not valid JSON");
    let receipt = new.profiler(&["import", "--json", &new.home.write("all.json", exported)]).json();
    assert_eq!(receipt, json!({"stored": 300, "duplicates": 0}));
}
