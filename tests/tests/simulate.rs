//! `profiler simulate`, on a public trace and on small ones.

use std::process::Command;

use profiler_tests::{Home, Ran, each, public_data};
use serde_json::{Value, json};

const SACCT: &str = "JobID|User|Submit|Start|End|Elapsed|Timelimit|NCPUS|AllocTRES|State\r
1|ada|2026-01-01T00:00:00|2026-01-01T00:00:00|2026-01-02T00:00:00|1-00:00:00|UNLIMITED|2|cpu=2,gres/gpu=1|COMPLETED\r
1.batch||2026-01-01T00:00:00|2026-01-01T00:00:00|2026-01-02T00:00:00|1-00:00:00||2||COMPLETED\r
2_1|bob|2026-01-01T00:00:00|2026-01-01T00:00:00|2026-01-01T00:10:00|00:10:00|30:00|2|cpu=2,gres/gpu:a100=1|TIMEOUT\r
3|bob|2026-01-01T00:00:00|None|2026-01-01T00:10:00|00:00:00|30:00|2||CANCELLED by 0\r
";

fn kth(args: &[&str]) -> Value {
    let trace = public_data("traces/kth-sp2.swf").display().to_string();
    Home::default().run("profiler", &[&["simulate", &trace, "--json"], args].concat()).json()["runs"].clone()
}

fn figure(run: &Value, path: &str) -> f64 {
    run.pointer(path).and_then(Value::as_f64).unwrap_or(f64::NAN)
}

#[test]
#[cfg_attr(not(public_data), ignore = "needs the public data")]
fn on_kth_the_known_policies_match_their_published_figures_and_ours_do_better() {
    let runs = kth(&["--policy", "fcfs,easy,lookahead,slack"]);
    let [fcfs, easy, lookahead, slack] =
        [0, 1, 2, 3].map(|index| figure(&runs[index], "/mean_bounded_slowdown"));
    assert!(
        (fcfs / 6814.97 - 1.0).abs() < 0.005 && (easy / 92.58 - 1.0).abs() < 0.005,
        "{fcfs} {easy}"
    );
    assert!(lookahead < easy && slack <= 45.0, "{lookahead} {slack}");
    assert!(figure(&runs[3], "/max_wait_s") <= 1.5 * figure(&runs[1], "/max_wait_s"));
}

#[test]
#[cfg_attr(not(public_data), ignore = "needs the public data")]
fn on_kth_migration_helps_medium_jobs_and_knowing_speeds_beats_first_fit() {
    let runs = kth(&["--policy", "timeshare", "--migrate"]);
    assert!(
        figure(&runs[0], "/classes/medium/mean_response_s")
            < figure(&runs[1], "/classes/medium/mean_response_s")
    );
    let fleet = profiler_tests::repository().join("examples/fleet.csv").display().to_string();
    let runs = kth(&["--policy", "easy", "--fleet", &fleet]);
    assert_eq!(each(&runs, "placement"), json!(["first-fit", "best-fit", "speed-aware"]));
    assert!(figure(&runs[2], "/mean_response_s") < figure(&runs[0], "/mean_response_s"));
}

#[test]
fn sacct_output_is_read_gzipped_too_and_gpus_are_a_resource() {
    let home = Home::default();
    Ran::of(Command::new("gzip").arg(home.write("jobs", SACCT))).ok();
    let run = |args: &[&str]| {
        home.run(
            "profiler",
            &[&["simulate", "jobs.gz", "--policy", "easy", "--json"], args].concat(),
        )
        .json()
    };
    let plain = run(&["--csv", "starts.csv", "--svg", "chart.svg"]);
    assert_eq!(
        json!([plain["jobs"], plain["cpus"], plain["max_wait_s"], plain["unusable"]]),
        json!([2, 4, 0.0, {"never ran": 1, "steps, not jobs": 1}])
    );
    assert!(
        std::fs::read_to_string(home.path("starts.csv"))
            .is_ok_and(|text| text.contains("\n2_1,easy,1767225600,1767225600,"))
    );
    assert!(
        std::fs::read_to_string(home.path("chart.svg"))
            .is_ok_and(|text| text.contains(">easy</text>"))
    );
    // The one GPU is on a node of two thirds the average speed.
    let fleet = home.write("fleet.csv", "node,cpu_single,cores,gpus\nslow,100,2,1\nfast,200,2,0");
    assert_eq!(run(&["--fleet", &fleet])["max_wait_s"], 1.5 * 86_400.0);
}

#[test]
fn a_malformed_line_or_an_unknown_size_is_named() {
    let home = Home::default();
    let job = "1 0 0 10 4 -1 -1 4 20 -1 1 1 1 -1 -1 -1 -1 -1\n";
    let refused = |text: String, cause| {
        home.run("profiler", &["simulate", &home.write("trace", text)]).fails_with(cause)
    };
    refused(format!("; MaxProcs: 4\n{job}{}", job.replace("10", "ten")), "line 3: field 4");
    refused(job.into(), "say --procs");
    refused(format!("; MaxProcs: 2\n{job}"), "1 larger than the machine");
    refused(SACCT.replace("30:00", "soon"), "line 4: \"soon\"");
}

#[test]
fn a_requeued_run_held_its_cpus_and_a_job_may_have_a_bar_in_its_name() {
    let home = Home::default();
    let jobs = "JobID|JobName|Submit|Start|End|Elapsed|NCPUS|State
1|a|2026-01-01T00:00:00|2026-01-01T00:00:00|2026-01-01T01:00:00|01:00:00|4|REQUEUED
2|sort|uniq|2026-01-01T00:10:00|2026-01-01T01:00:00|2026-01-01T01:10:00|00:10:00|4|COMPLETED
1|a|2026-01-01T01:00:00|2026-01-01T01:10:00|2026-01-01T01:20:00|00:10:00|4|COMPLETED";
    let simulate = |text: &str| {
        home.run("profiler", &["simulate", &home.write("jobs", text), "--policy=fcfs", "--json"])
    };
    let result = simulate(jobs).json();
    assert_eq!(json!([result["jobs"], result["max_wait_s"]]), json!([3, 3000.0]));
    simulate(&jobs.replace("2026-01-01T", "Ystday ")).fails_with("SLURM_TIME_FORMAT=%s");
}
