//! Runs the analysis over a set of profiles, in order of time, as a server would have seen them.

use std::collections::BTreeMap;
use std::iter;

use profiler_core::Time;
use profiler_core::label::LabelChange;
use profiler_core::name::NodeName;
use profiler_core::profile::Profile;
use rayon::prelude::*;

use crate::assess::NODES_A_THREAD;
use crate::{Assessment, History, Settings};

/// A large fleet is regrouped once for several profiles, as a busy server does: after
/// nodes² / this many. That is every profile up to 447 nodes, and every 250 at 5,000.
const BATCH_DIVISOR: usize = 100_000;

pub struct Replay {
    pub assessment: Assessment,
    pub changes: Vec<LabelChange>,
}

/// Profiles with no time are taken to arrive together, last, at `now`.
pub fn replay(mut profiles: Vec<Profile>, settings: &Settings, now: Time) -> Replay {
    Profile::put_in_order(&mut profiles);
    let mut replay = Replay { assessment: Assessment::default(), changes: Vec::new() };
    let mut histories = BTreeMap::<NodeName, History>::new();
    let mut unassessed = 0;
    let mut profiles = profiles.into_iter().peekable();
    while let Some(taken_at) = profiles.peek().map(|profile| profile.taken_at) {
        let time = taken_at.unwrap_or(now);
        let same_time =
            Vec::from_iter(iter::from_fn(|| profiles.next_if(|next| next.taken_at == taken_at)));
        unassessed += same_time.len();
        add_to_histories(&mut histories, same_time, time, settings);
        let last = profiles.peek().is_none();
        if last || unassessed >= histories.len().pow(2) / BATCH_DIVISOR {
            let (next, changes) = replay.assessment.step(&histories, settings, time, last);
            replay.assessment = next;
            replay.changes.extend(changes);
            unassessed = 0;
        }
    }
    // The caller need not wait while a large fleet is freed.
    rayon::spawn(move || drop(histories));
    replay
}

/// Adds profiles of one time, which are in order of node, to their nodes' histories.
fn add_to_histories(
    histories: &mut BTreeMap<NodeName, History>,
    profiles: Vec<Profile>,
    time: Time,
    settings: &Settings,
) {
    let mut by_node = Vec::<(NodeName, History, Vec<Profile>)>::new();
    for profile in profiles {
        match by_node.last_mut().filter(|(name, ..)| *name == profile.node) {
            Some((.., of_node)) => of_node.push(profile),
            None => {
                let history = histories.remove(&profile.node).unwrap_or_default();
                by_node.push((profile.node.clone(), history, vec![profile]));
            }
        }
    }
    let push = |(name, mut history, profiles): (NodeName, History, Vec<Profile>)| {
        profiles.iter().for_each(|profile| history.push(profile, time, settings));
        (name, history)
    };
    histories.par_extend(by_node.into_par_iter().with_min_len(NODES_A_THREAD).map(push));
}
