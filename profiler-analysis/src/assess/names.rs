//! Gives groups the names that the settings declare, and those that their Nodes had before the database knew them.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use profiler_core::hosts::HostIndex;
use profiler_core::name::GroupName;
use serde::{Deserialize, Serialize};

use super::Assessment;
use super::groups::new_name;
use super::members::Member;
use crate::settings::Example;

/// The `group` labels that a new database has found in Kubernetes.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Inheritance {
    /// The inherited name of each node's group, until the node is grouped.
    unclaimed: BTreeMap<String, GroupName>,
    claimed: BTreeSet<GroupName>,
}

/// The name that each group should have, by its index.
type Wanted = BTreeMap<usize, GroupName>;

impl Assessment {
    /// Records the group that each node is labelled with. From the next pass on, such a name goes to the group of the
    /// nodes that have it, and to no other.
    pub fn inherit(&mut self, unclaimed: BTreeMap<String, GroupName>) {
        if self.inheritance.is_none() {
            self.reserve_numbers(unclaimed.values());
            self.inheritance = Some(Inheritance { unclaimed, ..Inheritance::default() });
        }
    }

    pub fn has_inherited(&self) -> bool {
        self.inheritance.is_some()
    }

    pub(super) fn reserve_numbers<'a>(&mut self, names: impl Iterator<Item = &'a GroupName>) {
        // Ignore a huge number in a label, so that half of the numbers always stay free.
        let numbers = names.filter_map(GroupName::number).filter(|number| *number < u32::MAX / 2);
        self.groups_named = numbers.fold(self.groups_named, u32::max);
    }

    fn unused_name(&mut self) -> GroupName {
        new_name(&mut self.groups_named, &Vec::from_iter(self.groups.iter().chain(&self.dormant)))
    }
}

/// Renames `next`'s groups, and returns the new name for each old one. Each of the `members`
/// comes with the index of its group.
pub(super) fn apply(
    next: &mut Assessment,
    declared: &BTreeMap<GroupName, Example>,
    members: &[(&Member, usize)],
) -> BTreeMap<GroupName, GroupName> {
    let mut wanted = by_declaration(next, declared, members);
    next.declared = declared
        .keys()
        .map(|name| (name.clone(), wanted.values().any(|own| own == name)))
        .collect();
    if let Some(mut inheritance) = next.inheritance.take() {
        inheritance.claim(next, members, &mut wanted);
        next.inheritance = Some(inheritance);
    }
    let old_names = Vec::from_iter(next.groups.iter().map(|group| group.name.clone()));
    for (index, name) in wanted {
        match next.groups.iter().position(|group| group.name == name) {
            Some(holder) if holder == index => continue,
            Some(holder) => {
                let other = next.unused_name();
                next.give_name(holder, other);
            }
            None => {}
        }
        next.give_name(index, name);
    }
    let names = old_names.into_iter().zip(next.groups.iter().map(|group| group.name.clone()));
    names.filter(|(old, new)| old != new).collect()
}

/// A name stays with its group while any member matches, and otherwise goes to the group with the most that do.
fn by_declaration(
    next: &Assessment,
    declared: &BTreeMap<GroupName, Example>,
    members: &[(&Member, usize)],
) -> Wanted {
    let mut votes = BTreeMap::<(&GroupName, usize), usize>::new();
    for (name, example) in declared {
        for &(_, group) in members.iter().filter(|(member, _)| matches(example, member)) {
            *votes.entry((name, group)).or_default() += 1;
        }
    }
    let mut wanted = Wanted::new();
    award(votes, next, &mut wanted);
    wanted
}

fn matches(example: &Example, member: &Member) -> bool {
    let plain = |text: &str| text.to_lowercase().split_whitespace().collect::<String>();
    match example {
        Example::InstanceType(name) => member.history.instance_type.as_ref() == Some(name),
        Example::CpuModel(part) => (member.track.parts().and_then(|parts| parts.cpu_model()))
            .is_some_and(|model| plain(model).contains(&plain(part))),
        Example::Node(name) => profiler_core::hosts::same_host(name.as_str(), member.name.as_str()),
    }
}

/// Gives each name to at most one group, and each group at most one name.
fn award(votes: BTreeMap<(&GroupName, usize), usize>, next: &Assessment, wanted: &mut Wanted) {
    let mut votes = Vec::from_iter(votes);
    votes.sort_by_key(|&((name, group), count)| Reverse((next.groups[group].name == *name, count)));
    for ((name, group), _) in votes {
        if wanted.values().all(|given| given != name) {
            wanted.entry(group).or_insert_with(|| name.clone());
        }
    }
}

impl Inheritance {
    fn claim(&mut self, next: &mut Assessment, members: &[(&Member, usize)], wanted: &mut Wanted) {
        if self.unclaimed.is_empty() {
            return;
        }
        // Only a numbered name that no Node's label has claimed may still be changed.
        let is_open = |name: &GroupName| name.number().is_some() && !self.claimed.contains(name);
        let index = HostIndex::new(self.unclaimed.iter().map(|entry| (entry.0.as_str(), entry)));
        let (mut votes, mut grouped) = (BTreeMap::new(), Vec::new());
        for &(member, group) in members {
            let Some((node, name)) = index.find(member.name.as_str()) else { continue };
            grouped.push(node.clone());
            let is_free = !self.claimed.contains(name)
                && next.groups.iter().all(|other| other.name != *name || is_open(name));
            if is_free && is_open(&next.groups[group].name) {
                *votes.entry((name, group)).or_default() += 1;
            }
        }
        award(votes, next, wanted);
        // A group may have got its number before the Nodes had been read.
        let on_nodes = BTreeSet::from_iter(self.unclaimed.values());
        for group in 0..next.groups.len() {
            let name = &next.groups[group].name;
            if is_open(name) && on_nodes.contains(name) && !wanted.contains_key(&group) {
                wanted.insert(group, next.unused_name());
            }
        }
        self.claimed.extend(wanted.values().filter(|name| on_nodes.contains(name)).cloned());
        grouped.iter().for_each(|node| drop(self.unclaimed.remove(node)));
    }
}
