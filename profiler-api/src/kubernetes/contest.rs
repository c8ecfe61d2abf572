//! Notices that something else keeps undoing our patches, as a second installation with our prefix does.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use profiler_core::kubernetes::NodePatch;

/// A person may undo a label once or twice. A Node whose health flaps needs different patches by turns.
const MOST_REPEATS: usize = 5;
const WINDOW: Duration = Duration::from_mins(5);

/// The last patch that each Node took, how many times in a row, and since when.
#[derive(Default)]
pub(super) struct Repeats(HashMap<String, (NodePatch, usize, Instant)>);

impl Repeats {
    /// Notes the patches that have been applied, and returns a Node that has taken the same one too often.
    pub(super) fn note(&mut self, applied: Vec<NodePatch>, now: Instant) -> Option<String> {
        self.0.retain(|_, (.., since)| now - *since < WINDOW);
        let mut contested = None;
        for patch in applied {
            let earlier = self.0.remove(&patch.node).filter(|(earlier, ..)| *earlier == patch);
            let (times, since) = earlier.map_or((1, now), |(_, times, since)| (times + 1, since));
            contested = contested.or_else(|| (times >= MOST_REPEATS).then(|| patch.node.clone()));
            self.0.insert(patch.node.clone(), (patch, times, since));
        }
        contested.inspect(|_| self.0.clear())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn is_contested(taints: impl IntoIterator<Item = bool>, gap: Duration) -> bool {
        let (mut repeats, start) = (Repeats::default(), Instant::now());
        taints.into_iter().zip(0..).any(|(taint, turn)| {
            let patch = NodePatch { taint: Some(taint), ..NodePatch::default() };
            repeats.note(vec![patch], start + gap * turn).is_some()
        })
    }

    #[test]
    fn only_the_same_patch_again_and_again_is_a_contest() {
        assert!(is_contested([true; 5], Duration::from_secs(1)));
        assert!(!is_contested([true, false].repeat(20), Duration::from_secs(1)));
        assert!(!is_contested([true; 20], Duration::from_hours(1)));
    }
}
