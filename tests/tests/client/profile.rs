use profiler_tests::{Home, Running, each, eventually, items};

#[test]
fn every_metric_is_measured_or_skipped_with_a_reason() {
    let home = Home::default();
    let profile = home
        .run(
            "profiler-client",
            &["profile", "--json", "--wait", "0", "--scratch", env!("CARGO_TARGET_TMPDIR")],
        )
        .json();
    let (scores, skipped) =
        (profile["scores"].as_object().unwrap(), profile["skipped"].as_object().unwrap());
    assert_eq!(scores.len() + skipped.len(), 13);
    assert!(
        scores.len() >= 5
            && scores
                .values()
                .all(|score| score["value"].as_f64() > Some(0.0) && score["spread"].is_number())
    );
    let warnings = each(&profile["scores"]["cpu_single"]["warnings"], "kind");
    let is_debug = Home::program("profiler-client").ends_with("debug/profiler-client");
    assert_eq!(items(&warnings).contains(&"unoptimised_build".into()), is_debug);
}

#[test]
fn threads_drive_the_disk_where_io_uring_may_not() {
    let args = [
        "profile",
        "--json",
        "--wait",
        "0",
        "--only",
        "rand_read",
        "--no-io-uring",
        "--scratch",
        env!("CARGO_TARGET_TMPDIR"),
    ];
    let profile = Home::default().run("profiler-client", &args).json();
    let score = &profile["scores"]["rand_read"];
    assert!(score["method"] == "threads" && score["value"].as_f64() > Some(0.0), "{profile}");
}

#[test]
fn scratch_in_memory_is_never_passed_off_as_a_disk() {
    let args = ["profile", "--json", "--wait", "0", "--only", "seq_read", "--scratch", "/dev/shm"];
    let profile = Home::default().run("profiler-client", &args).json();
    let said =
        format!("{}{}", profile["skipped"]["seq_read"], profile["scores"]["seq_read"]["warnings"]);
    assert!(said.contains("/dev/shm"), "{said}");
}

#[test]
fn a_scratch_folder_that_cannot_be_written_is_named() {
    Home::default()
        .run("profiler-client", &["profile", "--scratch", "/proc/none"])
        .fails_with("scratch folder /proc/none");
}

#[test]
fn the_scratch_file_is_gone_even_after_kill_9() {
    let (home, scratch) = (Home::default(), tempfile::tempdir().unwrap());
    let folder = scratch.path().to_str().unwrap();
    let mut client =
        Running::start(&mut home.command("profiler-client", &["profile", "--scratch", folder]));
    let is_open =
        |fd: std::fs::DirEntry| fd.path().read_link().is_ok_and(|file| file.starts_with(folder));
    eventually("the file is open", || {
        std::fs::read_dir(format!("/proc/{}/fd", client.pid())).unwrap().flatten().any(is_open)
    });
    client.kill();
    assert_eq!(std::fs::read_dir(folder).unwrap().count(), 0);
}
