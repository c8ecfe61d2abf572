//! A node's profiles, folded in order into what it normally scores and how it has departed from it.

mod hardware;
mod series;
mod track;

use std::collections::BTreeMap;

use profiler_core::Time;
use profiler_core::profile::Profile;

pub(crate) use series::{RECOVERY_RUNS, Series};
pub(crate) use track::Track;

use crate::Settings;

/// How many of the latest profiles are searched for a second machine with the same name.
const CLAIM_WINDOW: usize = 5;

/// The profile's hardware in a line. Nodes with the same line are twins.
pub fn twin_text(profile: &Profile) -> Option<String> {
    hardware::Hardware::of(profile).map(|hardware| hardware.twin_text())
}

#[derive(Clone, Debug, Default)]
pub struct History {
    /// A retired node keeps its past, and has no group or labels.
    pub retired: bool,
    /// Boxed, because a map takes room for eleven entries and most nodes have one.
    tracks: BTreeMap<String, Box<Track>>,
    machines: Vec<String>,
}

impl History {
    /// Adds the node's next profile, taken at `time`.
    pub fn push(&mut self, profile: &Profile, time: Time, settings: &Settings) {
        self.tracks.entry(profile.suite.clone()).or_default().push(profile, time, settings);
        self.machines.extend(profile.inventory.as_ref().and_then(hardware::machine));
        if self.machines.len() > CLAIM_WINDOW {
            self.machines.remove(0);
        }
    }

    /// Takes the node as it now is to be normal.
    pub fn accept(&mut self, time: Time) {
        self.tracks.values_mut().for_each(|track| track.accept(time));
    }

    pub(crate) fn suites(&self) -> impl Iterator<Item = &str> {
        self.tracks.keys().map(String::as_str)
    }

    pub(crate) fn track(&self, suite: &str) -> Option<&Track> {
        self.tracks.get(suite).map(Box::as_ref)
    }

    pub(crate) fn latest_track(&self) -> Option<(&str, &Track)> {
        let latest = self.tracks.iter().max_by_key(|(_, track)| track.profiled_at);
        latest.map(|(suite, track)| (suite.as_str(), track.as_ref()))
    }

    pub(crate) fn claimed_by(&self) -> Vec<String> {
        let mut machines = self.machines.clone();
        machines.sort();
        machines.dedup();
        if machines.len() > 1 { machines } else { Vec::new() }
    }
}
