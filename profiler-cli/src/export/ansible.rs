//! An Ansible inventory with a group for each of ours, and one of the degraded nodes.

use std::collections::{BTreeMap, BTreeSet};

use profiler_core::api::LabelPage;
use profiler_core::label::{GROUP, Health};
use profiler_core::name::NodeName;
use profiler_core::text::join;
use serde::Serialize;

#[derive(Default, Serialize)]
pub(super) struct Hosts<'a> {
    hosts: Vec<&'a NodeName>,
}

/// As JSON, it is what an inventory script prints.
pub(super) type Inventory<'a> = BTreeMap<String, Hosts<'a>>;

pub(super) fn inventory(labels: &LabelPage) -> Inventory<'_> {
    let (mut inventory, identifiers) = (Inventory::new(), identifiers(labels));
    for node in &labels.nodes {
        let degraded =
            (Health::of(&node.labels) == Some(Health::Degraded)).then(|| "degraded".into());
        for group in
            node.labels.get(GROUP).map(|name| identifiers[name].clone()).into_iter().chain(degraded)
        {
            inventory.entry(group).or_default().hosts.push(&node.name);
        }
    }
    if inventory.is_empty() {
        eprintln!("warning: no node is in a group, so the inventory is empty");
    }
    inventory
}

/// A distinct identifier for each group. Where two would be the same, the later gets a number.
fn identifiers(labels: &LabelPage) -> BTreeMap<&String, String> {
    let groups: BTreeSet<&String> =
        labels.nodes.iter().filter_map(|node| node.labels.get(GROUP)).collect();
    let mut reserved: BTreeSet<String> = groups.iter().map(|group| identifier(group)).collect();
    let mut taken = BTreeSet::new();
    let distinct = |group| {
        let plain = identifier(group);
        if taken.insert(plain.clone()) {
            return plain;
        }
        let mut numbered = (2..).map(|number| format!("{plain}_{number}"));
        let free = numbered.find(|name| reserved.insert(name.clone())).unwrap_or_default();
        eprintln!("notice: another group is {plain} in Ansible, so {group} is {free}");
        free
    };
    groups.iter().copied().zip(groups.iter().map(|group| group.as_str()).map(distinct)).collect()
}

/// A group's name as Ansible allows it: an identifier that is not reserved.
fn identifier(group: &str) -> String {
    let needs_prefix = group.starts_with(|c: char| c.is_ascii_digit())
        || ["all", "ungrouped", "degraded"].contains(&group);
    format!("{}{}", if needs_prefix { "group_" } else { "" }, group.replace(['-', '.'], "_"))
}

pub(super) fn ini(inventory: &Inventory) -> String {
    join(
        inventory
            .iter()
            .map(|(group, members)| format!("[{group}]\n{}", join(&members.hosts, "\n"))),
        "\n\n",
    )
}
