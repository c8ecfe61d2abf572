//! Charges each tick of CPU time once, to the user who spent it.
//!
//! When a process ends, the kernel adds its whole life's time to whichever process reaps it. That is
//! its parent, or if the parent died first, an ancestor such as init.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use super::{Process, Processes};

/// Each of the counts that are compared has been rounded down to whole ticks.
const ROUNDING_TICKS: u64 = 4;

impl Process {
    fn whole_life_ticks(&self) -> u64 {
        self.own_ticks + self.reaped_ticks
    }
}

impl Processes {
    /// Fills in `recent_ticks`.
    pub(super) fn count_since(&mut self, before: &Self) {
        // What each process has gained from those that it reaped.
        let mut gains = BTreeMap::<u32, u64>::new();
        for process in self.living.values_mut() {
            let (own, reaped) = before
                .find(process.pid, process.start)
                .map_or((0, 0), |was| (was.own_ticks, was.reaped_ticks));
            process.recent_ticks = process.own_ticks.saturating_sub(own);
            if process.reaped_ticks > reaped {
                gains.insert(process.pid, process.reaped_ticks - reaped);
            }
        }
        let busiest_reaped = self.deduct_counted_time(before, &mut gains);
        for (pid, recent_ticks) in gains {
            let Some(reaper) = self.living.get_mut(&pid) else { continue };
            match busiest_reaped.get(&pid).filter(|ended| ended.uid != reaper.uid) {
                Some(&ended) => {
                    self.ended.push(Process { recent_ticks, resident_pages: 0, ..ended.clone() });
                }
                None => reaper.recent_ticks += recent_ticks,
            }
        }
    }

    /// Takes from `gains` what was counted while the ended processes ran. It returns, for each reaper,
    /// the one of them that had used the most.
    fn deduct_counted_time<'a>(
        &mut self,
        before: &'a Self,
        gains: &mut BTreeMap<u32, u64>,
    ) -> BTreeMap<u32, &'a Process> {
        let mut gone: Vec<&Process> = before.iter().chain(&before.unclaimed).collect();
        gone.retain(|process| self.find(process.pid, process.start).is_none());
        gone.sort_by_key(|process| Reverse(process.whole_life_ticks()));
        let mut busiest_reaped = BTreeMap::new();
        for ended in gone {
            let counted = ended.whole_life_ticks();
            let ancestors: Vec<&Process> = before.ancestors(ended).collect();
            // An orphan that has not run since still names its dead parent, so any process may have it.
            let is_orphan = ancestors.last().is_none_or(|oldest| oldest.parent != 0);
            let others = is_orphan.then(|| gains.keys().copied()).into_iter().flatten();
            let reaper = (ancestors.iter().map(|ancestor| ancestor.pid).chain(others))
                .find(|pid| gains.get(pid).is_some_and(|gain| gain + ROUNDING_TICKS >= counted));
            if let Some(pid) = reaper {
                gains.entry(pid).and_modify(|gain| *gain = gain.saturating_sub(counted));
                busiest_reaped.entry(pid).or_insert(ended);
            } else if counted > ROUNDING_TICKS && before.find(ended.pid, ended.start).is_some() {
                // The process's reaper may have been read a moment before the process ended.
                self.unclaimed.push(ended.clone());
            }
        }
        busiest_reaped
    }
}

#[cfg(test)]
mod tests {
    use super::super::tests::{stat, table};
    use super::*;

    const ADA: u32 = 1000;

    fn process(pid: u32, uid: u32, parent: u32, own: u64, reaped: u64) -> Process {
        Process { uid, ..Process::parse(&stat(pid, "program", parent, own, reaped)).unwrap() }
    }

    /// The ticks of root and of Ada in the last of these scans.
    fn charged(looks: &[&[Process]]) -> [u64; 2] {
        let last = looks.iter().fold(Processes::default(), |before, look| {
            let mut now = table(look.to_vec());
            now.count_since(&before);
            now
        });
        [0, ADA].map(|uid| {
            let own = last.with_ended().filter(|process| process.uid == uid);
            own.map(|process| process.recent_ticks).sum()
        })
    }

    #[test]
    fn short_lived_children_count_and_long_lived_ones_count_once() {
        let before = [process(1, ADA, 0, 10, 0), process(2, ADA, 1, 400, 0)];
        // The child ran 30 ticks more, and others came and went with 70.
        let after = [process(1, ADA, 0, 11, 500), process(3, ADA, 1, 5, 0)];
        assert_eq!(charged(&[&before, &after]), [0, 106]);
        let mut now = table(after);
        now.count_since(&table(before));
        assert_eq!((now.living[&1].recent_ticks, now.living[&3].recent_ticks), (101, 5));
    }

    #[test]
    fn a_pid_that_is_used_again_is_another_process() {
        let new = Process { start: 999, ..process(2, ADA, 0, 5, 0) };
        assert_eq!(charged(&[&[process(2, ADA, 0, 400, 0)], &[new]]), [0, 5]);
    }

    #[test]
    fn a_job_that_init_reaps_is_not_charged_to_root() {
        let (init, shell) = (|reaped| process(1, 0, 0, 0, reaped), || process(2, ADA, 1, 0, 0));
        let (script, solver) = (process(3, ADA, 2, 0, 0), process(4, ADA, 3, 9000, 0));
        let running = [init(0), shell(), script, solver.clone()];
        let killed = [init(9050), shell()];
        assert_eq!(charged(&[&running, &killed]), [0, 50]);
        // The same where a scan falls between the two deaths, or between the death and the reaping.
        assert_eq!(charged(&[&running, &[init(0), shell(), solver], &killed]), [0, 50]);
        assert_eq!(charged(&[&running, &[init(0), shell()], &killed]), [0, 50]);
    }
}
