//! A node's profiles, folded in order into its baselines and how it has departed from them.

mod breakage;
mod checkpoint;
mod equipment;
mod expectation;
mod fittings;
mod hardware;
mod key;
mod machines;
mod noise;
mod series;
pub(crate) mod setup;
mod track;

use std::collections::BTreeMap;

use chrono::TimeDelta;
use profiler_core::Time;
use profiler_core::finding::{Finding, FindingKind};
use profiler_core::identity::MachineIdentity;
use profiler_core::name::NodeName;
use profiler_core::profile::Profile;
use profiler_core::service::OutOfService;
use serde::{Deserialize, Serialize};

pub(crate) use expectation::Expectation;
pub(crate) use hardware::{PartCounts, Parts, nominal_gib};
pub(crate) use key::HardwareKey;
pub(crate) use noise::{DEVIATIONS, Noise, SMALLEST_FALL};
pub(crate) use series::{BAND, FEWEST_RUNS_FOR_A_MEDIAN, Run, Series};
pub(crate) use track::{Method, Track, is_measured_by_profiles};

use crate::tracker::Tracker;
use crate::{Checks, Settings};
use machines::Machines;

/// How many suites' scores a node keeps. Those of older suites are forgotten.
const MAX_SUITES: usize = 8;

/// The profile's hardware in a line. Nodes with the same line are twins.
pub fn twin_text(profile: &Profile) -> Option<String> {
    let inventoried =
        profile.inventory.as_ref().map(|inventory| Parts::of(inventory).key().to_string());
    inventoried.or_else(|| fittings::description(profile))
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct History {
    /// A retired node keeps its past, and has no group or labels.
    #[serde(skip)]
    pub retired: bool,
    /// The instance type that Kubernetes gives for the node.
    #[serde(skip)]
    pub instance_type: Option<String>,
    /// The agent's fingerprint of the hardware, by which the node's twins are known before its first profile.
    #[serde(skip)]
    pub announced_basis: Option<String>,
    /// The findings of the agent's checks.
    #[serde(skip)]
    pub check_findings: Vec<Finding>,
    /// The checks that the agent could not run, each with the reason.
    #[serde(skip)]
    pub(crate) unchecked: BTreeMap<String, String>,
    /// The last suspicion of heat. It is a finding until the node has been tested.
    #[serde(skip)]
    pub overheating: Option<Box<Finding>>,
    #[serde(skip)]
    pub out_of_service: Option<Box<OutOfService>>,
    /// The evidence of the last loss of hardware that the checks saw repaired, or that was accepted.
    #[serde(skip)]
    pub(crate) settled_loss: Option<String>,
    /// Whether an admin has accepted the node's findings since the last pass, so that their end is no recovery.
    #[serde(skip)]
    pub is_just_accepted: bool,
    /// When an admin last accepted what the profiles had shown.
    pub(crate) accepted_at: Option<Time>,
    /// In order of suite. A `BTreeMap` would allocate room for eleven tracks, and most nodes have one.
    tracks: Vec<(String, Track)>,
    /// The faults that a profile shows by itself. They are the machine's, whatever suite it runs next.
    pub(crate) faults: Tracker,
    machines: Machines,
    /// When the present machine took over the name from another.
    pub(crate) replaced_at: Option<Time>,
}

impl History {
    /// Adds the node's next profile, taken at `time`.
    pub fn push(&mut self, profile: &Profile, time: Time, settings: &Settings) {
        if let Some(inventory) = &profile.inventory {
            let is_resized = self.last_measured().and_then(Track::parts).is_some_and(|parts| {
                parts.is_virtual_machine_of_another_size(&Parts::of(inventory))
            });
            if self.machines.observe(MachineIdentity::of(inventory)) || is_resized {
                self.start_afresh(time);
            }
        }
        let is_import = profile.inventory.is_none() && self.last_measured().is_some();
        let index = self.track_for(profile);
        let track = &mut self.tracks[index].1;
        // Scores from elsewhere say nothing of the faults of a machine that the client measures.
        let faults = if is_import && !track.is_inventoried() {
            &mut Tracker::default()
        } else {
            &mut self.faults
        };
        track.push(profile, is_import, faults, time, settings);
    }

    /// The index of the track of the profile's suite, which is added if need be.
    fn track_for(&mut self, profile: &Profile) -> usize {
        if self.track(&profile.suite).is_none() {
            let earlier = self.last_measured().filter(|_| profile.inventory.is_some());
            let track = Track::on(earlier.map(|track| track.fittings.clone()).unwrap_or_default());
            if self.tracks.len() >= MAX_SUITES {
                let worth = |track: &Track| (track.is_inventoried(), track.profiled_at);
                let least = self.tracks().map(|(_, track)| worth(track)).min();
                self.tracks.retain(|(_, track)| Some(worth(track)) != least);
            }
            self.tracks.reserve_exact(1);
            self.tracks.push((profile.suite.clone(), track));
            self.tracks.sort_by(|a, b| a.0.cmp(&b.0));
        }
        self.tracks.partition_point(|(suite, _)| *suite < profile.suite)
    }

    fn last_measured(&self) -> Option<&Track> {
        let measured = self.tracks().map(|(_, track)| track).filter(|track| track.is_inventoried());
        measured.max_by_key(|track| track.profiled_at)
    }

    fn start_afresh(&mut self, time: Time) {
        (self.tracks, self.faults, self.accepted_at) = Default::default();
        self.replaced_at = Some(time);
    }

    /// Starts afresh, because another machine took the name at `time`.
    pub fn replace(&mut self, time: Time) {
        self.start_afresh(time);
        self.machines = Machines::default();
    }

    /// Makes the node's recent runs its baselines, and accepts its open faults.
    pub fn accept(&mut self, time: Time) {
        self.tracks.iter_mut().for_each(|(_, track)| track.accept(&mut self.faults, time));
        self.faults.accept(time);
        // Two acceptances with no profile between them have the same time, and must still be told apart.
        self.accepted_at =
            Some(time).max(self.accepted_at.map(|last| last + TimeDelta::nanoseconds(1)));
    }

    /// Whether the latest runs lie so far from a baseline that an acceptance could move the baseline.
    pub fn has_departed(&self) -> bool {
        self.tracks().any(|(_, track)| track.has_departed())
    }

    /// Adds the checks' findings, unless they are from an earlier machine with this name. Call it after adding the
    /// profiles.
    pub fn add_checks(&mut self, checks: &Checks, node: &NodeName) {
        if !self.machines.has_been_replaced(&checks.machine()) {
            let passed_at = self.tracks().filter_map(|(_, track)| track.passed_at).max();
            self.check_findings = checks.findings(node, passed_at);
            self.settled_loss.clone_from(&checks.settled_loss);
            self.unchecked.clone_from(&checks.unchecked);
        }
    }

    /// Applies [`Checks::accept`] to this history's copy of the checks' findings.
    pub fn accept_checks(&mut self) {
        self.overheating = None;
        let mut findings = std::mem::take(&mut self.check_findings).into_iter();
        let loss = findings.find(|finding| finding.kind == FindingKind::HardwareLost);
        self.settled_loss = loss.map(|finding| finding.evidence).or(self.settled_loss.take());
    }

    /// When the node's latest profile or network test was taken.
    pub fn profiled_at(&self) -> Option<Time> {
        self.tracks().map(|(_, track)| track.measured_at).max()
    }

    /// Each suite that the node has run, with those runs.
    pub(crate) fn tracks(&self) -> impl Iterator<Item = (&str, &Track)> {
        self.tracks.iter().map(|(suite, track)| (suite.as_str(), track))
    }

    pub(crate) fn track(&self, suite: &str) -> Option<&Track> {
        self.tracks().find(|(known, _)| *known == suite).map(|(_, track)| track)
    }

    pub(crate) fn claimed_by(&self) -> Vec<String> {
        self.machines.rivals()
    }
}
