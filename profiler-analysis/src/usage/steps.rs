//! Use is kept in steps of five minutes, an hour and a day. Times here are seconds since 1970.

use std::collections::BTreeMap;
use std::ops::{AddAssign, Range};

use profiler_core::Time;
use profiler_core::usage::Scope;
use serde::{Deserialize, Serialize};

use super::{Sums, UsageTotals};

pub const FIVE_MINUTES: i64 = 300;
pub const HOUR: i64 = 3600;
pub const DAY: i64 = 86_400;
pub const STEPS: [i64; 3] = [FIVE_MINUTES, HOUR, DAY];

/// Which of the 60 equal parts of a step have data, one bit for each. A part counts if its middle
/// does. Unlike a sum of seconds, this is the same however many nodes report, and in whatever order.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Coverage(pub i64);

impl Coverage {
    const PARTS: i64 = 60;

    fn of(start: i64, step: i64, is_covered: impl Fn(f64) -> bool) -> Self {
        let middle = |part: i64| start as f64 + (part as f64 + 0.5) * (step / Self::PARTS) as f64;
        Self((0..Self::PARTS).filter(|&part| is_covered(middle(part))).map(|part| 1 << part).sum())
    }

    /// What five minutes from `start` cover of the longer step that they lie in.
    fn within(self, start: i64, step: i64) -> Self {
        if step == FIVE_MINUTES || self.0 == 0 {
            return self;
        }
        Self::of(start / step * step, step, |time| {
            let part = (time as i64 - start).div_euclid(FIVE_MINUTES / Self::PARTS);
            (0..Self::PARTS).contains(&part) && self.0 >> part & 1 == 1
        })
    }

    pub fn seconds(self, step: i64) -> f64 {
        (i64::from((self.0 & ((1 << Self::PARTS) - 1)).count_ones()) * step / Self::PARTS) as f64
    }
}

/// What is kept of one name for one step.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Rollup {
    pub sums: Sums,
    /// The coverage by agents' reports.
    pub load: Coverage,
    /// The coverage by Slurm's snapshots.
    pub slurm: Coverage,
    /// The seconds that reports cover, and those that snapshots cover. Where many nodes share a row their times
    /// overlap, so [`Rollups::count_coverage`] works these out from the bits.
    pub covered_s: [f64; 2],
}

impl AddAssign for Rollup {
    fn add_assign(&mut self, other: Self) {
        self.sums += other.sums;
        self.load.0 |= other.load.0;
        self.slurm.0 |= other.slurm.0;
        self.covered_s = [0, 1].map(|source| self.covered_s[source] + other.covered_s[source]);
    }
}

/// Five-minute roll-ups by scope, name and start, on their way to the database.
#[derive(Default, Serialize, Deserialize)]
#[serde(from = "Vec<QueuedRollup>")]
pub struct Rollups(#[serde(serialize_with = "as_list")] BTreeMap<(Scope, String, i64), Rollup>);

/// The key, the sums, the two coverages, and the covered seconds.
#[derive(Deserialize)]
struct QueuedRollup((Scope, String, i64), Vec<f64>, Coverage, Coverage, #[serde(default)] [f64; 2]);

fn as_list<S: serde::Serializer>(
    all: &BTreeMap<(Scope, String, i64), Rollup>,
    serializer: S,
) -> Result<S::Ok, S::Error> {
    serializer.collect_seq(
        all.iter().map(|(key, row)| (key, row.sums.to_array(), row.load, row.slurm, row.covered_s)),
    )
}

impl From<Vec<QueuedRollup>> for Rollups {
    fn from(list: Vec<QueuedRollup>) -> Self {
        let entry = |QueuedRollup(key, sums, load, slurm, covered_s)| {
            let sums = Sums::from_array(std::array::from_fn(|index| {
                sums.get(index).copied().unwrap_or(0.0)
            }));
            (key, Rollup { sums, load, slurm, covered_s })
        };
        Self(list.into_iter().map(entry).collect())
    }
}

impl Rollups {
    /// Shares the `seconds` that end at `end` among the steps that they fall in.
    pub fn add(&mut self, end: Time, seconds: f64, mut count: impl FnMut(&mut UsageTotals, f64)) {
        let end = end.timestamp_millis() as f64 / 1e3;
        let begin = (end - seconds).max(0.0);
        for start in (begin as i64 / FIVE_MINUTES * FIVE_MINUTES..end.ceil() as i64)
            .step_by(FIVE_MINUTES as usize)
        {
            let mut totals = UsageTotals::default();
            let within = end.min((start + FIVE_MINUTES) as f64) - begin.max(start as f64);
            count(&mut totals, within);
            let covered = Coverage::of(start, FIVE_MINUTES, |time| (begin..end).contains(&time));
            for ((scope, name), sums) in totals.0 {
                let sources = [sums.core_s, sums.available_cpu_s].map(|sum| sum > 0.0);
                let [load, slurm] = sources.map(|has| if has { covered } else { Coverage(0) });
                let covered_s = sources.map(|has| if has { within } else { 0.0 });
                *self.0.entry((scope, name, start)).or_default() +=
                    Rollup { sums, load, slurm, covered_s };
            }
        }
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn merge(&mut self, other: Self) {
        other.0.into_iter().for_each(|(key, rollup)| *self.0.entry(key).or_default() += rollup);
    }

    /// The starts of the first and the last five-minute step.
    pub fn starts(&self) -> Option<[i64; 2]> {
        let starts = || self.0.keys().map(|(.., start)| *start);
        Some([starts().min()?, starts().max()?])
    }

    /// Works out the seconds that each shared row adds to what the `stored` row for the same five minutes covers.
    pub fn count_coverage(&mut self, stored: impl Fn(Scope, &str, i64) -> [Coverage; 2]) {
        let shared = self.0.iter_mut().filter(|(key, _)| key.0 != Scope::Node);
        for ((scope, name, start), rollup) in shared {
            let [load, slurm] = stored(*scope, name, *start);
            let added = [rollup.load.0 & !load.0, rollup.slurm.0 & !slurm.0];
            rollup.covered_s = added.map(|parts| Coverage(parts).seconds(FIVE_MINUTES));
        }
    }

    /// Removes and returns the roll-ups of one scope.
    pub fn take(&mut self, scope: Scope) -> Self {
        Self(self.0.extract_if(.., |key, _| key.0 == scope).collect())
    }

    /// Splits the roll-ups into pieces of at most this many rows.
    pub fn into_pieces(self, rows: usize) -> impl Iterator<Item = Self> + Send {
        let mut rest = self.0.into_iter();
        std::iter::repeat_with(move || Self(rest.by_ref().take(rows).collect()))
            .take_while(|piece| !piece.is_empty())
    }

    /// What to add to the stored roll-ups of every length, each with its scope, step, name and start. They always
    /// come in the same order, so that two transactions cannot deadlock, and are worked out a name at a time.
    pub fn in_all_steps(
        &self,
    ) -> impl Iterator<Item = ((&'static str, i64, &str, i64), Rollup)> + Send {
        let mut rest = self.0.iter().peekable();
        let of_next_name = move || {
            let (mut rows, (scope, name, _)) = (BTreeMap::<_, Rollup>::new(), rest.peek()?.0);
            while let Some(((.., start), &rollup)) =
                rest.next_if(|(key, _)| (&key.0, &key.1) == (scope, name))
            {
                for step in STEPS {
                    let [load, slurm] =
                        [rollup.load, rollup.slurm].map(|coverage| coverage.within(*start, step));
                    let key = (scope.as_str(), step, name.as_str(), start / step * step);
                    *rows.entry(key).or_default() += Rollup { load, slurm, ..rollup };
                }
            }
            Some(rows)
        };
        std::iter::from_fn(of_next_name).flatten()
    }
}

/// The fewest steps that make up a period, as a length and the range of their starts. Both ends of
/// the period must be at whole five minutes.
pub fn spans(period: Range<i64>) -> Vec<(i64, Range<i64>)> {
    let (mut spans, mut rest) = (Vec::new(), period);
    for (step, longer) in [(FIVE_MINUTES, HOUR), (HOUR, DAY)] {
        let inner = (rest.start + longer - 1) / longer * longer..rest.end / longer * longer;
        if inner.is_empty() {
            spans.push((step, std::mem::take(&mut rest)));
            break;
        }
        spans.extend([(step, rest.start..inner.start), (step, inner.end..rest.end)]);
        rest = inner;
    }
    spans.push((DAY, rest));
    spans.retain(|(_, starts)| !starts.is_empty());
    spans
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #[test]
        fn spans_cover_a_period_exactly_once(start in 0i64..2000, length in 0i64..2000) {
            let period = start * FIVE_MINUTES..(start + length) * FIVE_MINUTES;
            let mut all = spans(period.clone());
            all.sort_by_key(|(_, starts)| starts.start);
            let mut reached = period.start;
            for (step, starts) in all {
                prop_assert_eq!((starts.start, starts.start % step, starts.end % step), (reached, 0, 0));
                reached = starts.end;
            }
            prop_assert_eq!(reached, period.end);
        }
    }
}
