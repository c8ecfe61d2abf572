use std::os::unix::fs::PermissionsExt;

use profiler_tests::{Home, Ran, public_data};
use serde_json::{Value, json};

/// Runs `slurm` where `sinfo` and `squeue` are these shell commands.
fn snapshot(sinfo: &str, squeue: &str) -> Ran {
    let home = Home::default();
    for (name, script) in [("sinfo", sinfo), ("squeue", squeue)] {
        std::fs::set_permissions(
            home.write(name, format!("#!/bin/sh\n{script}")),
            PermissionsExt::from_mode(0o755),
        )
        .unwrap();
    }

    let path = format!("{}:/usr/bin:/bin", home.path(""));
    Ran::of(
        home.command("profiler-client", &["slurm", "--json"])
            .env("PATH", path)
            .env("SQUEUE_STATES", "none"),
    )
}

fn cat(file: &str) -> String {
    format!("cat {}", public_data(&format!("slurm/{file}")).display())
}

fn figures(pool: &Value) -> Value {
    ["cpus", "cpus_allocated", "cpus_unavailable", "gpus", "gpus_allocated", "gpus_unavailable"]
        .iter()
        .map(|field| pool[field].clone())
        .collect()
}

#[test]
#[cfg_attr(not(public_data), ignore = "needs the public data")]
fn other_releases_agree_with_what_their_scontrol_said() {
    for release in ["24.11.7", "26.05.2"] {
        let scontrol = public_data(&format!("slurm/{release}/scontrol_nodes.txt"));
        let scontrol = std::fs::read_to_string(scontrol).unwrap();
        let sum = |key| {
            scontrol
                .split_whitespace()
                .filter_map(|word| word.strip_prefix(key)?.parse::<u32>().ok())
                .sum::<u32>()
        };
        let found = snapshot(
            &cat(&format!("{release}/node_detail.txt")),
            &cat(&format!("{release}/squeue_jobs.txt")),
        )
        .json();
        assert_eq!(
            figures(&found["total"]),
            json!([sum("CPUTot="), sum("CPUAlloc="), 0, 40, 0, 0]),
            "{release}"
        );
        assert!(
            found["problems"] == json!([]) && found["total"]["jobs"]["running"].as_u64() > Some(0)
        );
    }
}

#[test]
#[cfg_attr(not(public_data), ignore = "needs the public data")]
fn gpus_of_several_types_and_nodes_in_several_partitions_count_once() {
    let drained = cat("25.05/node_detail_gres.txt");
    assert_eq!(figures(&snapshot(&drained, "").json()["total"]), json!([1632, 624, 576, 20, 6, 8]));
    let mixed = cat("25.11.2/node_detail_gres_multitype.txt");
    assert_eq!(figures(&snapshot(&mixed, "").json()["total"]), json!([32, 2, 0, 4, 1, 0]));
}

#[test]
fn a_bad_line_is_reported_and_loses_no_other_and_nothing_available_is_no_utilisation() {
    let found = snapshot(
        "echo nonsense; echo 'n1 0 0 0/0/4/4 down* main* (null) (null)'",
        "echo \"$SQUEUE_STATES\"",
    )
    .json();
    assert_eq!(found["problems"], json!(["sinfo: cannot understand: nonsense"]));
    assert_eq!(
        (&found["partitions"][0]["name"], &found["partitions"][0]["cpu_utilisation"]),
        (&json!("main"), &Value::Null)
    );
}

#[test]
fn a_missing_or_failing_slurm_is_named() {
    snapshot("echo Unable to contact slurm controller >&2; exit 1", "")
        .fails_with("sinfo failed: Unable to contact");
    let home = Home::default();
    Ran::of(home.command("profiler-client", &["slurm"]).env("PATH", home.path("")))
        .fails_with("is Slurm installed");
}

#[test]
fn a_nodes_host_is_given_where_it_has_another_name_and_runs_no_other_node() {
    let lines = "for pair in n1:host-a n2:n2 n3:shared n4:shared; do \
                 echo ${pair%:*} 0 0 0/4/0/4 idle main '(null) (null)' ${pair#*:}; done";
    let nodes = &snapshot(lines, "").json()["nodes"];
    assert_eq!(profiler_tests::each(nodes, "host"), json!(["host-a", null, null, null]));
}
