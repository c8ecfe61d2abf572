use std::process::Command;

use profiler_tests::{Home, Ran, items, public_data};
use serde_json::{Value, json};

fn inventory(home: &Home, root: &str) -> Value {
    home.run("profiler-client", &["inventory", "--root", root, "--json"]).json()
}

fn dump(archive: &str) -> Value {
    let home = Home::default();
    Ran::of(
        Command::new("tar").arg("-xf").arg(public_data(&format!("machines/{archive}"))).args([
            "--strip-components=1",
            "-C",
            &home.path(""),
        ]),
    )
    .ok();
    inventory(&home, ".")
}

#[test]
#[cfg_attr(not(public_data), ignore = "needs the public data")]
fn it_counts_what_lscpu_and_hwloc_count() {
    // Logical CPUs, cores, sockets, NUMA nodes, and the cores of each class.
    let machines = [
        ("128arm-2pa2n8cluster4co.tar.bz2", json!([128, 128, 2, 4, [128]]), "TaiShan"),
        ("16em64t-4s2c2t-offlines.tar.bz2", json!([12, 7, 4, 1, [7]]), "Xeon"),
        ("20em64t-hybrid-1p6c2t+2ca4co1t.tar.bz2", json!([20, 14, 1, 1, [6, 8]]), "Intel"),
        ("32amd64-4s2n4c-cgroup2.tar.bz2", json!([32, 32, 4, 8, [32]]), "Opteron"),
        ("arm-A510-A710-A715-X3.tar.gz", json!([8, 8, 1, null, [1, 2, 2, 3]]), "Cortex-X3 + "),
        ("nvidia-dgx-gb10.tar.bz2", json!([20, 20, 1, 1, [10, 10]]), "Cortex-X925 + Cortex-A725"),
        ("ppc64-POWER7-64cpu.tar.gz", json!([64, 16, 16, 2, [16]]), "POWER7"),
        ("s390-lpar-drawer.tar.gz", json!([8, 8, 2, 1, [8]]), "2964"),
        ("vmware_fpe.tar.gz", json!([16, 8, 2, 4, [8]]), "Opteron"),
        ("x86_64-64cpu-linux6.2.tar.gz", json!([8, 4, 1, 1, [4]]), "Intel"),
        ("x86_64-epyc_7451.tar.gz", json!([96, 48, 2, 8, [48]]), "EPYC 7451"),
    ];
    for (archive, expected, model) in machines {
        let inventory = dump(archive);
        let cpu = &inventory["cpu"];
        let classes = profiler_tests::each(&cpu["classes"], "cores");
        assert_eq!(
            json!([cpu["logical"], cpu["cores"], cpu["sockets"], cpu["numa_nodes"], classes]),
            expected,
            "{archive}"
        );
        assert!(cpu["model"].as_str().unwrap().contains(model), "{archive}: {}", cpu["model"]);
    }
}

#[test]
#[cfg_attr(not(public_data), ignore = "needs the public data")]
fn a_cpuset_limits_what_is_usable_and_not_what_is_there() {
    let inventory = dump("32amd64-4s2n4c-cgroup2.tar.bz2");
    assert_eq!(inventory["limits"]["cpuset_cpus"], 6);
}

#[test]
#[cfg_attr(not(public_data), ignore = "needs the public data")]
fn memory_modules_come_from_smbios() {
    let tables = [
        ("ASRock-Single-Ryzen", 2, 32, "DDR4"),
        ("Beelink-EQ12", 1, 16, "DDR5"),
        ("Dell-PowerEdge-R630-Dual-Xeon", 2, 16, "DDR4"),
        ("HyperV", 0, 0, ""),
        ("SuperMicro-Dual-Xeon", 16, 4, "DDR3"),
        ("SuperMicro-Quad-Opteron", 32, 4, "DDR3"),
    ];
    for (name, count, gib, kind) in tables {
        let table = public_data(&format!("smbios/{name}.dmi"));
        let home = Home::default();
        home.write("proc/cpuinfo", "processor : 0\n");
        home.write("sys/firmware/dmi/tables/DMI", std::fs::read(table).unwrap());
        let modules = inventory(&home, ".")["memory"]["modules"].clone();
        let found: Vec<Value> = items(&modules)
            .iter()
            .map(|module| json!([module["size_bytes"], module["kind"]]))
            .collect();
        assert_eq!(found, vec![json!([(gib as u64) << 30, kind]); count], "{name}");
    }
}

#[test]
fn what_cannot_be_read_is_absent_with_its_reason() {
    let home = Home::default();
    home.run("profiler-client", &["inventory", "--root", "."]).fails_with("proc/cpuinfo");
    home.write("proc/cpuinfo", "processor : 1\n\nprocessor : 5\n");
    let inventory = inventory(&home, ".");
    assert_eq!(inventory["cpu"]["logical"], 2);
    for part in ["disks", "gpus", "network"] {
        assert!(inventory[part].is_null() && inventory["unavailable"][part].is_string(), "{part}");
    }
}
