//! An Ansible inventory with a group for each of ours, and one of the degraded nodes.

use std::collections::BTreeMap;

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
    let mut inventory = Inventory::new();
    for node in &labels.nodes {
        let degraded =
            (Health::of(&node.labels) == Some(Health::Degraded)).then(|| "degraded".into());
        for group in node.labels.get(GROUP).map(|name| identifier(name)).into_iter().chain(degraded)
        {
            inventory.entry(group).or_default().hosts.push(&node.name);
        }
    }
    if inventory.is_empty() {
        eprintln!("warning: no node is in a group, so the inventory is empty");
    }
    inventory
}

/// Ansible's group names are identifiers, and some are taken.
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
