//! A site's own benchmarks, under `profile`.

use nix::sys::signal::Signal;
use profiler_tests::{Home, Ran, Running, eventually};
use serde_json::Value;

fn run(home: &Home, table: &str) -> Ran {
    home.write(".config/cluster-profiler/client.toml", format!("[benchmarks.hpl]\n{table}"));
    home.run("profiler-client", &["profile", "--json", "--wait", "0", "--only", "hpl"])
}

fn script(home: &Home, text: &str) -> Value {
    run(home, &format!("command = [\"sh\", \"-c\", {text:?}]\ntimeout = \"3s\"")).profile()
}

#[test]
fn the_last_line_is_the_score() {
    let profile = script(&Home::default(), "seq 100000; printf ' 2.5e3 \\r\\n\\n'");
    assert_eq!(profile["scores"]["hpl"]["value"], 2500.0);
}

#[test]
fn a_failure_quotes_its_cause() {
    for (text, cause) in [
        ("echo 5; echo out of memory >&2; exit 3", "exit status: 3: out of memory"),
        ("echo 5 GFLOPS", "not a positive number: \"5 GFLOPS\""),
        ("echo NaN", "not a positive number"),
        ("true", "printed no score"),
    ] {
        let profile = script(&Home::default(), text);
        assert!(
            profile["failed"]["hpl"].as_str().is_some_and(|why| why.contains(cause)),
            "{profile}"
        );
        assert_eq!(profile["scores"]["hpl"], Value::Null);
    }
}

#[test]
fn a_timeout_ends_everything_that_the_command_started() {
    let home = Home::default();
    let profile = script(&home, "setsid sleep 600 & echo $! > pid; wait");
    assert!(profile["failed"]["hpl"].as_str().unwrap().contains("timed out after 3s"));
    let pid = std::fs::read_to_string(home.path("pid")).unwrap();
    let command_line = format!("/proc/{}/cmdline", pid.trim());
    eventually("it has ended", || std::fs::read(&command_line).unwrap_or_default().is_empty());
}

#[test]
fn stopping_the_client_ends_the_command() {
    let home = Home::default();
    let table =
        "benchmarks.hpl.command = [\"sh\", \"-c\", \"echo $$ > new; mv new pid; exec sleep 600\"]";
    home.write(".config/cluster-profiler/client.toml", table);
    let args = ["profile", "--wait", "0", "--only", "hpl"];
    let mut client = Running::start(&mut home.command("profiler-client", &args));
    eventually("the command runs", || std::fs::exists(home.path("pid")).unwrap());
    client.signal(Signal::SIGTERM);
    let pid = std::fs::read_to_string(home.path("pid")).unwrap();
    let command_line = format!("/proc/{}/cmdline", pid.trim());
    eventually("it has ended", || std::fs::read(&command_line).unwrap_or_default().is_empty());
}

#[test]
fn a_table_with_no_command_is_refused() {
    run(&Home::default(), "timeout = \"1s\"").fails_with("benchmarks.hpl needs a command");
}
