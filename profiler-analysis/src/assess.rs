//! The whole analysis: from the nodes' histories and the last result to the next result.

mod changes;
mod events;
mod groups;
mod health;
mod kinds;
mod labels;
mod members;
mod memory;
mod names;
mod nodes;
mod part_counts;
mod ranking;
mod reach;
mod repeats;
mod scores;
mod slowed_kinds;
mod steps;
mod subject;
mod summaries;

use std::collections::{BTreeMap, HashSet};

use profiler_core::Time;
use profiler_core::event::{EventKind, NewEvent};
use profiler_core::finding::Finding;
use profiler_core::group::{Fit, Group, GroupSummary, Groups};
use profiler_core::hardware::MachineKind;
use profiler_core::label::LabelChange;
use profiler_core::metric::Metric;
use profiler_core::name::{GroupName, NodeName};
use profiler_core::node::{Node, Standing};
use profiler_core::profile::FIRST_VERSION;
use serde::{Deserialize, Serialize};

use crate::hardware::KindSurvey;
use crate::history::{Method, Track};
use crate::{History, Settings, suite};
use changes::Reasons;
pub use events::{HealthChange, confirmed_evidence, worst_shortfall};
use kinds::Kinds;
pub use memory::HealthMemory;
use nodes::FleetContext;
use ranking::RankingMemory;

/// Groups that have lost all their nodes are remembered up to this number, in case they return.
const MOST_DORMANT: usize = 200;

/// The result of the analysis, which is also all that the next pass needs to remember.
///
/// The server stores it as JSON, with each node apart, so a renamed field needs a migration.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Assessment {
    #[serde(skip)]
    pub nodes: BTreeMap<NodeName, Node>,
    #[serde(skip)]
    pub health: BTreeMap<NodeName, HealthMemory>,
    /// Fastest first.
    pub groups: Vec<Group>,
    /// The findings that are about a whole kind of machine, and make no node degraded.
    pub kind_findings: Vec<Finding>,
    /// The kinds of machine in service.
    pub machine_kinds: Vec<MachineKind>,
    pub fit: Fit,
    #[serde(with = "crate::settings::with_catalogue")]
    pub settings: Settings,
    suite: Option<String>,
    /// The version that each metric is grouped on, where it is not the first.
    versions: BTreeMap<Metric, u32>,
    thorough_disks: bool,
    waiting: Vec<NodeName>,
    dormant: Vec<Group>,
    summaries: BTreeMap<GroupName, GroupSummary>,
    groups_named: u32,
    /// The metrics in which no node has a reliable score, so that unreliable ones are used.
    unreliable: Vec<Metric>,
    kinds: Kinds,
    #[serde(rename = "absences")]
    ranking: RankingMemory,
    /// The names in the settings, and whether a group has each.
    declared: BTreeMap<GroupName, bool>,
    inheritance: Option<names::Inheritance>,
    common_falls: health::CommonFalls,
}

/// Whether a pass also works out the fit, the groups' summaries and the kinds of machine. They decide
/// nothing, so a replay needs them only at its end.
#[derive(Clone, Copy, PartialEq)]
pub enum Summaries {
    Include,
    Omit,
}

/// The next assessment, and how it differs from the last.
#[derive(Default)]
pub struct Pass {
    pub assessment: Assessment,
    /// The nodes whose assessments are new or different.
    pub changed: Vec<NodeName>,
    pub label_changes: Vec<LabelChange>,
    pub events: Vec<NewEvent>,
    pub health_changes: Vec<(NodeName, HealthChange)>,
    /// The old and new names of the groups that the pass itself has renamed.
    pub renames: BTreeMap<GroupName, GroupName>,
}

#[derive(Debug, thiserror::Error)]
pub enum RenameError {
    #[error("there is no group named {0}")]
    Unknown(GroupName),
    #[error("there is already a group named {0}")]
    Taken(GroupName),
    #[error("the name {0} is given in the server's settings: change it under [grouping.names]")]
    Declared(GroupName),
}

/// Assesses the whole fleet. A node with no history is left out of the result.
pub fn assess(
    mut last: Assessment,
    histories: &BTreeMap<NodeName, History>,
    settings: &Settings,
    summaries: Summaries,
    now: Time,
) -> Pass {
    let (mut pass, context, reasons) = last.survey(histories, settings, summaries, now);
    pass.events = events::of_kinds(&last.kind_findings, &pass.assessment.kind_findings);
    last.rename_members(&pass.renames);
    pass.events.extend(pass.renames.iter().map(|(old, new)| {
        NewEvent::new(EventKind::GroupRenamed, format!("Renamed {old} to {new}."))
    }));
    let mut distinct_labels = HashSet::new();
    for (name, history) in histories {
        let health = context
            .health_of(name)
            .or_else(|| last.health_of(name, history))
            .cloned()
            .unwrap_or_default();
        // Each node is moved out of the last assessment in turn, so that a large fleet is not in memory twice.
        let before = last.nodes.remove(name);
        let mut node = context.assess(name, history, before.as_ref(), &pass.assessment);
        match distinct_labels.get(&node.labels) {
            Some(same) => node.labels.clone_from(same),
            None => _ = distinct_labels.insert(node.labels.clone()),
        }
        if before.as_ref() != Some(&node) || last.health.get(name) != Some(&health) {
            pass.changed.push(name.clone());
            pass.events.extend(events::between(before.as_ref(), &node, history));
            let change = HealthChange::between(before.as_ref(), &node, history);
            pass.health_changes.extend(change.map(|change| (name.clone(), change)));
            if let Some(before) = &before {
                let changes =
                    changes::between([before, &node], history.is_just_accepted, &reasons, now);
                pass.label_changes.extend(changes);
            }
        }
        pass.assessment.nodes.insert(name.clone(), node);
        pass.assessment.health.insert(name.clone(), health);
    }
    if summaries == Summaries::Include {
        pass.assessment.machine_kinds = pass.assessment.kinds_in_service();
    }
    pass
}

impl Assessment {
    /// The next pass without its nodes, and what is needed to assess each of them.
    fn survey<'a>(
        &self,
        histories: &'a BTreeMap<NodeName, History>,
        settings: &Settings,
        summaries: Summaries,
        now: Time,
    ) -> (Pass, FleetContext<'a>, Reasons) {
        let live: Vec<&History> = histories.values().filter(|history| !history.retired).collect();
        let suite = (settings.suite.clone())
            .or_else(|| suite::choose(&live, self.suite.as_deref(), now))
            .or(self.suite.clone());
        let tracks: Vec<(&NodeName, &History, &Track)> = histories
            .iter()
            .filter(|(_, history)| !history.retired)
            .filter_map(|(name, history)| Some((name, history, history.track(suite.as_deref()?)?)))
            .collect();
        let all_tracks = || tracks.iter().map(|(.., track)| *track);
        let with_disks =
            |thorough| all_tracks().filter(|track| track.has_disk_scores(thorough)).count();
        let thorough_disks = with_disks(true) > with_disks(false);
        let versions = suite::choose_versions(all_tracks(), thorough_disks, &self.versions, now);
        let mut next = Self {
            suite,
            versions,
            thorough_disks,
            settings: Settings { names: BTreeMap::new(), ..settings.clone() },
            groups_named: self.groups_named,
            inheritance: self.inheritance.clone(),
            ..Self::default()
        };
        next.reserve_numbers(settings.names.keys());
        let members;
        (members, next.unreliable) = members::choose(tracks, self, &next);
        let mut reasons = Reasons { fleet: self.change_of_rules(&next), ..Reasons::default() };
        let groups::FormedGroups { group_of, is_reshuffle } =
            groups::form(self, &mut next, &members, summaries, &mut reasons);
        ranking::rank(self, &mut next, is_reshuffle, &mut reasons, now);
        let kinds = if self.has_basis_of(&next) { &self.kinds } else { &Kinds::default() };
        let voters = members.iter().zip(&group_of).filter(|(member, _)| !member.has_busy_baseline);
        let votes = voters.map(|(member, &group)| (member.history, member.track, group));
        next.kinds = kinds.next(votes, &next.groups, &next.dormant);
        let placed = Vec::from_iter(members.iter().zip(group_of.iter().copied()));
        let mut renames = names::apply(&mut next, &settings.names, &placed);
        // A group that is new in this pass has had no other name in public.
        renames.retain(|old, _| self.groups.iter().any(|group| group.name == *old));
        if summaries == Summaries::Include {
            next.summaries = summaries::of(&next, &members, &group_of);
        }
        let context = FleetContext::new(self, &mut next, histories, members, group_of);
        (Pass { assessment: next, renames, ..Pass::default() }, context, reasons)
    }

    fn kinds_in_service(&self) -> Vec<MachineKind> {
        let mut survey = KindSurvey::default();
        for node in self.nodes.values().filter(|node| node.standing != Standing::Retired) {
            survey.add(node, self.suite());
        }
        survey.kinds()
    }

    /// Adds a node's stored assessment. If the stored groups were lost, its group's name is recovered from it.
    pub fn add_stored(&mut self, node: Node, health: HealthMemory) {
        if let Some(name) = node.group.as_ref().filter(|_| node.standing == Standing::Grouped)
            && self.groups.iter().all(|group| group.name != *name)
        {
            self.groups.push(Group::named(name.clone()));
        }
        self.health.insert(node.name.clone(), health);
        self.nodes.insert(node.name.clone(), node);
    }

    /// Nothing is remembered of an earlier machine with the node's name.
    fn health_of(&self, name: &NodeName, history: &History) -> Option<&HealthMemory> {
        nodes::of_same_machine(self.nodes.get(name), history).and(self.health.get(name))
    }

    /// Whether accepting the node's findings would change this assessment.
    pub fn has_anything_against(&self, name: &NodeName) -> bool {
        self.nodes
            .get(name)
            .is_some_and(|node| !node.findings.is_empty() || node.below_type.is_some())
            || self.kind_findings.iter().any(|finding| finding.nodes.contains(name))
    }

    /// How the scores that the fleet is grouped on were measured.
    fn method(&self, metric: Metric) -> Method {
        let version = self.versions.get(&metric).copied().unwrap_or(FIRST_VERSION);
        Method::new(metric, version, self.thorough_disks)
    }

    /// The nodes' labels follow in the next pass, which reports those changes.
    pub fn rename(&mut self, old: &GroupName, new: &GroupName) -> Result<(), RenameError> {
        let position = |name: &GroupName| self.groups.iter().position(|group| group.name == *name);
        let index = position(old).ok_or_else(|| RenameError::Unknown(old.clone()))?;
        if old != new && position(new).is_some() {
            return Err(RenameError::Taken(new.clone()));
        }
        if self.declared.get(old) == Some(&true) {
            return Err(RenameError::Declared(old.clone()));
        }
        self.give_name(index, new.clone());
        Ok(())
    }

    /// No other group that has nodes may have the `new` name.
    fn give_name(&mut self, index: usize, new: GroupName) {
        let old = std::mem::replace(&mut self.groups[index].name, new.clone());
        self.dormant.retain(|group| group.name != new);
        self.kinds.rename(&old, &new);
        self.ranking.forget(&new);
        self.rename_members(&[(old.clone(), new.clone())].into());
        let summary = self.summaries.remove(&old);
        self.summaries.extend(summary.map(|summary| (new, summary)));
    }

    fn rename_members(&mut self, renames: &BTreeMap<GroupName, GroupName>) {
        for group in self.nodes.values_mut().filter_map(|node| node.group.as_mut()) {
            renames.get(group).into_iter().for_each(|new| group.clone_from(new));
        }
    }

    /// The groups that have nodes, and those that had, from which a new node may take its labels.
    pub fn all_groups(&self) -> impl Iterator<Item = &Group> {
        self.groups.iter().chain(&self.dormant)
    }

    /// The suite that the fleet is grouped on.
    pub fn suite(&self) -> Option<&str> {
        self.suite.as_deref()
    }

    pub fn to_groups(&self) -> Groups {
        Groups {
            suite: self.suite.clone(),
            fit: self.fit.clone(),
            groups: self.groups.clone(),
            summaries: self.summaries.clone(),
            separation: self.fit.in_words().map(Into::into),
            waiting: self.waiting.clone(),
            unreliable: self.unreliable.clone(),
            unused_names: (self.declared.iter().filter(|(_, is_used)| !**is_used))
                .map(|(name, _)| name.clone())
                .collect(),
            ..Groups::default()
        }
    }

    /// The reason why the same scores might give other groups and tiers in `next`, such as a changed setting.
    fn change_of_rules(&self, next: &Self) -> Option<String> {
        if !self.has_basis_of(next) {
            let disks = if next.thorough_disks { ", with thorough disk scores" } else { "" };
            Some(format!(
                "the fleet is now grouped on suite {}{disks}",
                next.suite().unwrap_or_default()
            ))
        } else if self.settings != next.settings {
            Some("the grouping settings changed".into())
        } else {
            let metric = self.unreliable.iter().find(|metric| !next.unreliable.contains(metric))?;
            Some(format!("the fleet has its first reliable score of {metric}"))
        }
    }

    /// Whether both assessments use the same suite and benchmark versions, so that their scores can be compared.
    fn has_basis_of(&self, other: &Self) -> bool {
        self.suite == other.suite && self.thorough_disks == other.thorough_disks
    }
}
