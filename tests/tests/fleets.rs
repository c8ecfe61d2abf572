//! `profiler group` on public measurements of real fleets, and on seeded made-up ones.

#![expect(clippy::unwrap_used, reason = "a panic is how a test fails")]

use std::collections::{BTreeMap, BTreeSet};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use profiler_tests::{Home, items, public_data};
use serde_json::Value;

type Row = BTreeMap<String, String>;

fn rows(file: &str) -> Vec<Row> {
    let mut reader = csv::Reader::from_path(public_data(&format!("fleets/{file}"))).unwrap();
    reader.deserialize().map(Result::unwrap).collect()
}

/// Groups the rows without their `kind`, which is the answer.
fn group<'a>(rows: impl IntoIterator<Item = &'a Row>) -> Value {
    let mut writer = csv::Writer::from_writer(Vec::new());
    for (index, mut row) in rows.into_iter().cloned().enumerate() {
        row.remove("kind");
        if index == 0 {
            writer.write_record(row.keys()).unwrap();
        }
        writer.write_record(row.values()).unwrap();
    }
    let home = Home::default();
    home.run(
        "profiler",
        &["group", "--json", &home.write("fleet.csv", writer.into_inner().unwrap())],
    )
    .json()
}

fn adjusted_rand_index(labels: &[(&str, &str)]) -> f64 {
    let pairs = |same: fn(&(&str, &str), &(&str, &str)) -> bool| {
        labels
            .iter()
            .enumerate()
            .map(|(index, a)| labels[..index].iter().filter(|b| same(a, b)).count())
            .sum::<usize>() as f64
    };
    let (left, right) = (pairs(|a, b| a.0 == b.0), pairs(|a, b| a.1 == b.1));
    let by_chance = left * right / pairs(|_, _| true);
    (pairs(|a, b| a == b) - by_chance) / (left.midpoint(right) - by_chance)
}

/// How well the groups match the rows' kinds.
fn agreement(rows: &[Row]) -> f64 {
    let result = group(rows);
    let kind = |node: &Value| {
        rows.iter().find(|row| node["name"] == row["node"]).unwrap()["kind"].as_str()
    };
    let labels: Vec<_> = items(&result["nodes"])
        .iter()
        .map(|node| (kind(node), node["group"].as_str().unwrap()))
        .collect();
    adjusted_rand_index(&labels)
}

/// The rows a minute apart, in an order that the seed decides.
fn one_at_a_time(rows: &[Row], seed: u64) -> Vec<Row> {
    let mut rows = rows.to_vec();
    rows.sort_by_key(|row| BuildHasherDefault::<DefaultHasher>::new().hash_one((seed, row)));
    for (minute, row) in rows.iter_mut().enumerate() {
        row.insert("time".into(), format!("2026-01-01T{:02}:{:02}:00Z", minute / 60, minute % 60));
    }
    rows
}

#[test]
#[cfg_attr(not(public_data), ignore = "needs the public data")]
fn groups_match_the_kinds_of_machine_in_any_order_of_arrival() {
    // The order of arrival may cost about one misplaced machine at most. One machine of n is in 2/n of the pairs
    // that the index counts, which for the 48 of close kinds is 0.042. Kinds that are far apart leave less doubt.
    for (file, least, most_lost) in [
        ("aws-8vcpu.csv", 0.97, 0.02),
        ("aws-mixed.csv", 0.97, 0.02),
        ("gcp-close-kinds.csv", 0.6, 0.05),
    ] {
        let rows = rows(file);
        let at_once = agreement(&rows);
        let in_turn =
            (0..10).map(|seed| agreement(&one_at_a_time(&rows, seed))).sum::<f64>() / 10.0;
        println!("{file}: {at_once:.3} all at once, {in_turn:.3} a node at a time");
        assert!(at_once.min(in_turn) >= least && at_once - in_turn <= most_lost, "{file}");
    }
}

#[test]
#[cfg_attr(not(public_data), ignore = "needs the public data")]
fn one_noisy_vm_under_three_names_is_one_healthy_group() {
    let file = public_data("fleets/one-shared-vm.json");
    let result =
        Home::default().run("profiler", &["group", "--json", file.to_str().unwrap()]).json();
    let changes = items(&result["changes"]);
    let is_of_a_score = |change: &Value| change["label"].as_str().unwrap().ends_with("-score");
    assert_eq!(items(&result["groups"]).len(), 1);
    assert!(changes.len() <= 5 && changes.iter().all(is_of_a_score), "{changes:?}");
}

#[test]
#[cfg_attr(not(public_data), ignore = "needs the public data")]
fn any_one_kind_alone_is_one_group_unless_its_members_really_differ() {
    let mut split = Vec::new();
    for file in ["aws-8vcpu.csv", "aws-mixed.csv", "hp-blades.csv", "azure-history.csv"] {
        let rows = rows(file);
        let kinds: BTreeSet<&String> = rows.iter().map(|row| &row["kind"]).collect();
        let is_split = |kind: &&String| {
            items(&group(rows.iter().filter(|row| row["kind"] == **kind))["groups"]).len() > 1
        };
        split.extend(kinds.into_iter().filter(is_split).cloned());
    }
    // One machine of this kind has a quarter less cpu_multi than the other eight.
    assert_eq!(split, ["8g-xlarge"]);
}

#[test]
#[cfg_attr(not(public_data), ignore = "needs the public data")]
fn labels_hold_still_through_a_year_of_real_noise() {
    let rows = rows("azure-history.csv");
    let result = group(&rows);
    let is_settled = |change: &&Value| {
        rows.iter()
            .filter(|row| {
                change["node"] == row["node"]
                    && Some(row["time"].as_str()) < change["time"].as_str()
            })
            .count()
            > 10
    };
    let (changes, runs) = (
        items(&result["changes"]).iter().filter(is_settled).count(),
        rows.len() - 10 * items(&result["nodes"]).len(),
    );
    assert!(changes * 1000 <= 2 * runs, "{changes} changes in {runs} runs");
}

#[test]
#[cfg_attr(not(public_data), ignore = "needs the public data")]
fn a_fifth_less_cpu_degrades_that_node_within_three_runs_and_no_other() {
    let clean = rows("azure-history.csv");
    for node in clean.iter().map(|row| &row["node"]).collect::<BTreeSet<_>>() {
        let mut rows = clean.clone();
        let mut slowed = Vec::new();
        for row in rows
            .iter_mut()
            .filter(|row| row["node"] == *node && !row["cpu_multi"].is_empty())
            .skip(60)
        {
            row.insert(
                "cpu_multi".into(),
                (row["cpu_multi"].parse::<f64>().unwrap() * 0.8).to_string(),
            );
            slowed.push(row["time"].clone());
        }
        let result = group(&rows);
        let degraded: Vec<&Value> =
            items(&result["changes"]).iter().filter(|change| change["to"] == "degraded").collect();
        assert!(degraded.len() == 1 && degraded[0]["node"] == **node, "{node}: {degraded:?}");
        assert!(
            slowed[..3].iter().any(|day| degraded[0]["time"].as_str().unwrap().starts_with(day)),
            "{node}: {degraded:?}"
        );
    }
}

#[test]
#[cfg_attr(not(public_data), ignore = "needs the public data")]
fn the_slow_writer_is_found_and_nobody_is_degraded_on_one_run() {
    let rows = rows("hp-blades.csv");
    let result = group(&rows);
    assert!(items(&result["findings"]).iter().any(|finding| finding["node"] == "blade-15"
        && finding["evidence"].as_str().unwrap().contains("seq_write")));
    assert!(items(&result["nodes"]).iter().all(|node| node["labels"]["health"] == "ok"));
}

/// Daily runs of `kinds` kinds with six nodes each. Kinds are 25% apart, and runs vary by up to 3%.
fn made_up(seed: u64, kinds: i32, days: u32) -> Vec<Row> {
    let noise = |key: (&str, u32, &str)| {
        let random = BuildHasherDefault::<DefaultHasher>::new().hash_one((seed, key)) % 601;
        0.97 + random as f64 / 10_000.0
    };
    let mut rows = Vec::new();
    for (day, kind, member) in
        (1..=days).flat_map(|day| (0..kinds * 6).map(move |node| (day, node / 6, node % 6)))
    {
        let node = format!("k{kind}-{member}");
        let mut row = Row::from([
            ("kind".into(), kind.to_string()),
            ("time".into(), format!("2026-01-{day:02}T00:00:00Z")),
        ]);
        for (metric, step) in
            [("cpu_single", kind % 3), ("cpu_multi", kind), ("mem_bandwidth", kind / 2)]
        {
            row.insert(
                metric.into(),
                (1000.0 * 1.25f64.powi(step) * noise((&node, day, metric))).to_string(),
            );
        }
        row.insert("node".into(), node);
        rows.push(row);
    }
    rows
}

#[test]
fn made_up_kinds_are_found_in_any_order_of_arrival() {
    for seed in 0..5 {
        let rows = made_up(seed, 8, 1);
        assert!(
            agreement(&rows) >= 0.97 && agreement(&one_at_a_time(&rows, seed)) >= 0.97,
            "seed {seed}"
        );
        assert_eq!(items(&group(&made_up(seed, 1, 1))["groups"]).len(), 1, "seed {seed}");
    }
}

#[test]
fn in_a_made_up_month_only_the_slowed_node_changes_its_labels() {
    for seed in 0..5 {
        let mut rows = made_up(seed, 3, 30);
        for row in rows
            .iter_mut()
            .filter(|row| row["node"] == "k1-2" && row["time"].as_str() >= "2026-01-20")
        {
            row.insert(
                "cpu_multi".into(),
                (row["cpu_multi"].parse::<f64>().unwrap() * 0.8).to_string(),
            );
        }
        let result = group(&rows);
        let late: Vec<Value> = items(&result["changes"])
            .iter()
            .filter(|change| change["time"].as_str() > Some("2026-01-11"))
            .map(|change| serde_json::json!([change["node"], change["label"], change["time"]]))
            .collect();
        assert_eq!(
            late,
            ["cpu-multi", "cpu-multi-score", "health"].map(|label| serde_json::json!([
                "k1-2",
                label,
                "2026-01-22T00:00:00Z"
            ])),
            "seed {seed}"
        );
    }
}

#[test]
#[cfg_attr(not(public_data), ignore = "needs the public data")]
fn the_four_badly_cooled_nodes_are_found_whether_the_fault_comes_first_or_last() {
    let mut rows = rows("dahu-cooling.csv");
    let sick = BTreeSet::from_iter(
        rows.iter().filter(|row| !row["fault"].is_empty()).map(|row| row["node"].clone()),
    );
    let repaired_at = rows
        .iter()
        .filter(|row| !row["fault"].is_empty())
        .map(|row| row["time"].clone())
        .max()
        .unwrap();
    rows.iter_mut().for_each(|row| drop(row.remove("fault")));
    let (early, late): (Vec<Row>, Vec<Row>) =
        rows.into_iter().partition(|row| row["time"] <= repaired_at);
    let a_year_later = Vec::from_iter(early.iter().cloned().map(|mut row| {
        row.insert("time".into(), row["time"].replacen("2019", "2020", 1));
        row
    }));
    for (periods, expected) in [
        ([&early, &Vec::new()], &sick),
        ([&late, &a_year_later], &sick),
        ([&late, &Vec::new()], &BTreeSet::new()),
    ] {
        let result = group(periods.into_iter().flatten());
        let changes = items(&result["changes"]);
        let degraded = changes.iter().filter(|change| change["to"] == "degraded");
        assert_eq!(
            &BTreeSet::from_iter(
                degraded.map(|change| change["node"].as_str().unwrap().to_owned())
            ),
            expected
        );
        let at_the_end =
            items(&result["nodes"]).iter().filter(|node| node["labels"]["health"] == "degraded");
        assert_eq!((at_the_end.count(), items(&result["groups"]).len()), (expected.len(), 1));
        let is_of_a_sick_node =
            |change: &Value| expected.contains(change["node"].as_str().unwrap());
        assert!(
            changes.iter().all(|change| change["label"] != "group"
                && (change["label"] != "cpu-flops" || is_of_a_sick_node(change))),
            "{changes:?}"
        );
    }
}

#[test]
#[cfg_attr(not(public_data), ignore = "needs the public data")]
fn a_node_whose_twins_are_known_moves_nobody_else_when_it_arrives() {
    for file in ["aws-8vcpu.csv", "aws-mixed.csv", "gcp-close-kinds.csv"] {
        let mut rows = one_at_a_time(&rows(file), 0);
        rows.iter_mut().for_each(|row| drop(row.insert("hardware".into(), row["kind"].clone())));
        let mut kinds = BTreeSet::new();
        let later = Vec::from_iter(rows.iter().filter(|row| !kinds.insert(&row["kind"])));
        let is_by_a_twin = |change: &&Value| {
            later.iter().any(|row| change["time"] == row["time"] && change["node"] != row["node"])
        };
        let moved = items(&group(&rows)["changes"]).iter().filter(is_by_a_twin).count();
        assert!(20 * moved < later.len(), "{file}: {moved} in {} arrivals", later.len());
    }
}
