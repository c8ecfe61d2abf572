//! Sets `public_data` where the public test data is present, so that tests which need it show as ignored elsewhere.

use std::path::PathBuf;

fn main() {
    let default = || PathBuf::from(env!("CARGO_MANIFEST_DIR")).join("../../shared/data");
    let folder = std::env::var_os("PROFILER_TEST_DATA").map_or_else(default, PathBuf::from);
    println!("cargo::rustc-check-cfg=cfg(public_data)");
    println!("cargo::rerun-if-env-changed=PROFILER_TEST_DATA");
    println!("cargo::rustc-env=PUBLIC_DATA_FOLDER={}", folder.display());
    if folder.is_dir() {
        println!("cargo::rustc-cfg=public_data");
        println!("cargo::rerun-if-changed={}", folder.display());
    }
}
