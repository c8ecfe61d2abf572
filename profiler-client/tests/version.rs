//! Cargo builds a package's program for `cargo test` only if the package has a test like this.
//! The tests in the workspace's `tests/` folder then run it.

#[test]
fn it_names_its_version() {
    let output = std::process::Command::new(env!("CARGO_BIN_EXE_profiler-client"))
        .arg("--version")
        .output()
        .unwrap();
    assert_eq!(
        output.stdout,
        concat!("profiler-client ", env!("CARGO_PKG_VERSION"), "\n").as_bytes()
    );
}
