//! Finds the nodes that are almost twins of many, but have less.

use std::cmp::Reverse;
use std::collections::HashMap;

use super::memory::HealthMemory;
use super::subject::Subject;
use crate::Settings;
use crate::history::{PartCounts, Parts};
use crate::tracker::Observation::{Bad, Good, NotMeasured};
use crate::tracker::{Fault, Key, Observation};

/// When this many nodes have the same smaller set of parts, they were most likely ordered that way.
const ORDERED_THAT_WAY: usize = 3;

/// How many nodes must have the usual parts before `odd` nodes with fewer are reported.
fn fewest_usual(odd: usize) -> usize {
    odd * if odd < ORDERED_THAT_WAY { 4 } else { 20 }
}

/// A CPU model, and an instance type where there is one.
type Family = (String, Option<String>);

/// The GPUs' models, and how much there is of each part.
type Combination = (String, PartCounts);

/// For each family, the combinations of parts that its nodes have, with an example and the number of nodes.
pub(super) struct PartCountsByFamily(HashMap<Family, HashMap<Combination, (Parts, usize)>>);

fn place<'a>(subject: &Subject<'a>) -> Option<(Family, &'a Parts)> {
    let (parts, instance_type) = (subject.track.parts()?, subject.history.instance_type.as_ref());
    let model = parts.family(instance_type.is_some()).filter(|_| !subject.history.retired)?;
    Some(((model.into(), instance_type.cloned()), parts))
}

fn combination(parts: &Parts) -> Combination {
    (parts.gpus().models.clone(), parts.part_counts())
}

impl PartCountsByFamily {
    pub(super) fn of(subjects: &[Subject]) -> Self {
        let mut families = HashMap::<_, HashMap<_, _>>::new();
        for (family, parts) in subjects.iter().filter_map(place) {
            families
                .entry(family)
                .or_default()
                .entry(combination(parts))
                .or_insert_with(|| (parts.clone(), 0))
                .1 += 1;
        }
        Self(families)
    }

    /// Records in `memory` what the subject's new profiles show. A suspicion is recomputed from all its profiles.
    pub(super) fn examine(
        &self,
        subject: &Subject,
        memory: &mut HealthMemory,
        settings: &Settings,
    ) {
        let Some((_, since, runs)) = subject.track.fittings.part_counts else { return };
        let (key, tracker) = (Key::of_hardware(Fault::LessThanTwins), &mut memory.tracker);
        let found_at = tracker.case(&key).map(|case| case.since);
        let has_new_run =
            tracker.case(&key).is_some_and(|case| subject.track.own_profile_at > case.tested_at);
        let runs =
            if found_at.is_some() { has_new_run.into() } else { runs.min(settings.confirm_runs) };
        for run in 0..runs {
            let time =
                if found_at.is_none() && run == 0 { since } else { subject.track.own_profile_at };
            let observation = self.observe(subject, Some(since) > found_at);
            tracker.observe(key.clone(), observation, time, settings.confirm_runs);
        }
    }

    /// A node is not cleared merely because the better equipped nodes have left the fleet.
    fn observe(&self, subject: &Subject, is_refitted: bool) -> Observation {
        let Some((family, parts)) = place(subject) else { return NotMeasured };
        let Some(combinations) = self.0.get(&family) else { return NotMeasured };
        let alike = combinations.get(&combination(parts)).map_or(1, |(_, count)| *count);
        // A node that shows no GPU may have lost those of any model.
        let could_be_like = |models: &str| parts.gpus().count == 0 || parts.gpus().models == models;
        let usual = combinations.iter().filter(|((models, _), (_, count))| {
            *count >= fewest_usual(alike) && could_be_like(models)
        });
        let lacks = usual.filter_map(|(part_counts, (example, count))| {
            Some(((Reverse(*count), part_counts), parts.lack(example, *count)?))
        });
        match lacks.min_by_key(|(rank, _)| *rank) {
            Some((_, lack)) => Bad(lack.into()),
            None if is_refitted || alike >= ORDERED_THAT_WAY => Good,
            None => NotMeasured,
        }
    }
}
