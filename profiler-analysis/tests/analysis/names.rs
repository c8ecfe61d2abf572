//! Names from the settings, and names that outlive the database.

use profiler_analysis::{Example, RenameError};

use super::Site;

fn declare(site: &mut Site, name: &str, example: Example) {
    site.settings.names.insert(name.parse().unwrap(), example);
}

fn inherit(site: &mut Site, found: &[(&str, &str)]) {
    site.assessment.inherit(
        found.iter().map(|&(node, group)| (node.into(), group.parse().unwrap())).collect(),
    );
}

#[test]
fn a_group_has_its_declared_name_from_its_first_profile() {
    let mut site = Site::default();
    declare(&mut site, "fast", Example::CpuModel("model  NEW".into()));
    declare(&mut site, "cloud", Example::InstanceType("m7i.large".into()));
    declare(&mut site, "group-1", Example::Node("old1".parse().unwrap()));
    declare(&mut site, "typo", Example::CpuModel("no such".into()));
    site.histories.entry("mid0".parse().unwrap()).or_default().instance_type =
        Some("m7i.large".into());
    for (kind, speed, expected) in [
        ("any", 3.0, "group-2"),
        ("new", 2.0, "fast"),
        ("mid", 1.5, "cloud"),
        ("old", 1.0, "group-1"),
    ] {
        site.profile(kind, 0..2, 8, speed);
        assert_eq!(site.labels("group", [&format!("{kind}0")]), [expected]);
    }
    assert_eq!(site.assessment.to_groups().unused_names, ["typo".parse().unwrap()]);
    let renamed = site.assessment.rename(&"fast".parse().unwrap(), &"mine".parse().unwrap());
    assert!(matches!(renamed, Err(RenameError::Declared(_))));
}

#[test]
fn a_declaration_takes_its_name_from_other_hardware() {
    let mut site = Site::default();
    site.profile("old", 0..2, 8, 1.0);
    site.profile("new", 0..2, 8, 2.0);
    declare(&mut site, "group-1", Example::Node("new0".parse().unwrap()));
    site.wait(1);
    assert_eq!(site.labels("group", ["new1", "old1"]), ["group-1", "group-3"]);
}

#[test]
fn names_on_the_nodes_go_back_to_the_same_hardware_in_any_order_of_arrival() {
    let found = [("old0.lab", "group-1"), ("new0.lab", "group-2"), ("mid0.lab", "mine")];
    let kinds = [("any", 3.0), ("old", 1.0), ("new", 2.0), ("mid", 1.5)];
    for (first, profiled_before_reading) in
        (0..4).flat_map(|first| (0..4).map(move |count| (first, count)))
    {
        let mut site = Site::default();
        for (turn, (kind, speed)) in kinds.into_iter().cycle().skip(first).take(4).enumerate() {
            if turn == profiled_before_reading {
                inherit(&mut site, &found);
            }
            site.profile(kind, 0..1, 8, speed);
        }
        let [old, new, mid, unlabelled] = site.labels("group", ["old0", "new0", "mid0", "any0"]);
        assert_eq!(
            [old, new, mid],
            ["group-1", "group-2", "mine"],
            "{first} {profiled_before_reading}"
        );
        assert!(!["group-1", "group-2"].contains(&unlabelled));
    }
}

#[test]
fn an_inherited_name_is_given_once() {
    let mut site = Site::default();
    inherit(&mut site, &[("new0", "group-2"), ("new1", "group-2")]);
    site.profile("new", 0..1, 8, 2.0);
    site.assessment.rename(&"group-2".parse().unwrap(), &"group-9".parse().unwrap()).unwrap();
    site.profile("new", 1..2, 8, 2.0);
    assert_eq!(site.labels("group", ["new0", "new1"]), ["group-9"; 2]);
}
