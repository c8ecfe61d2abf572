//! What will be free, from now on.

use crate::{Seconds, Size};

/// Each step holds until the next, and the last for ever.
#[derive(Clone, Debug)]
pub(crate) struct Timeline(Vec<(Seconds, Size)>);

impl Timeline {
    /// `ends` are those of the running jobs, all after `now`.
    pub(crate) fn new(now: Seconds, mut free: Size, mut ends: Vec<(Seconds, Size)>) -> Self {
        ends.sort_unstable_by_key(|(end, _)| *end);
        let later = ends.chunk_by(|a, b| a.0 == b.0).map(|together| {
            (together[0].0, together.iter().fold(Size::default(), |sum, (_, size)| sum + *size))
        });
        let steps = [(now, Size::default())].into_iter().chain(later).map(|(time, freed)| {
            free = free + freed;
            (time, free)
        });
        Self(steps.collect())
    }

    /// The first time from which `size` is free for `length`.
    pub(crate) fn earliest(&self, size: Size, length: Seconds) -> Seconds {
        let mut start = None;
        for &(time, free) in &self.0 {
            match start {
                Some(start) if time >= start + length => break,
                _ if !size.fits(free) => start = None,
                None => start = Some(time),
                Some(_) => {}
            }
        }
        // In the last step the whole machine is free.
        start.unwrap_or(self.0[self.0.len() - 1].0)
    }

    pub(crate) fn reserve(&mut self, start: Seconds, size: Size, length: Seconds) {
        let (first, end) = (self.step_at(start), self.step_at(start + length));
        self.0[first..end].iter_mut().for_each(|(_, free)| *free = *free - size);
    }

    /// Reserves at the first possible time, and returns it.
    pub(crate) fn book(&mut self, size: Size, length: Seconds) -> Seconds {
        let start = self.earliest(size, length);
        self.reserve(start, size, length);
        start
    }

    /// The index of a step that begins at `time`, which is made if there is none.
    fn step_at(&mut self, time: Seconds) -> usize {
        self.0.binary_search_by_key(&time, |(start, _)| *start).unwrap_or_else(|index| {
            self.0.insert(index, (time, self.0[index - 1].1));
            index
        })
    }
}
