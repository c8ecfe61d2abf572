//! How fast the CPUs were that work ran on, beside blind placement and the best possible.

use profiler_core::text::percent;
use profiler_core::usage::Placement;

use super::Sums;
use super::sums::share;
use crate::scheduling::mean_speed;

/// A smaller difference of speed counts as zero.
const NEGLIGIBLE: f64 = 0.01;

/// The CPU time that was used, and the operations that it did or could have done.
#[derive(Default)]
pub struct PlacementTotals {
    used_core_s: f64,
    /// The core-seconds that were used, or allocated if that is more.
    taken_core_s: f64,
    core_s: f64,
    actual: f64,
    blind: f64,
    best: f64,
}

impl PlacementTotals {
    /// Adds one stretch of time, from the sums of each group for it.
    pub fn add(&mut self, groups: impl Iterator<Item = Sums>) {
        let (mut capacities, mut used, mut taken, mut actual) = (Vec::new(), 0.0, 0.0, 0.0);
        for sums in groups {
            let Some(capacity) = sums.rated_capacity() else { continue };
            capacities.push(capacity);
            let rated_use = sums.used_core_s - sums.unrated_used_core_s;
            used += rated_use;
            // A CPU that a job holds is not free for other work, even while it is idle.
            taken += rated_use.max(sums.allocated_cpu_s.min(capacity.1));
            actual += sums.used_operations;
        }
        capacities.sort_by(|a, b| b.0.total_cmp(&a.0));
        let work = |filled| used * mean_speed(capacities.iter().copied(), filled).unwrap_or(0.0);
        self.blind += work(f64::INFINITY);
        // Work may have found the faster nodes within a group.
        self.best += work(taken).max(actual);
        self.taken_core_s += taken;
        self.actual += actual;
        self.used_core_s += used;
        self.core_s += capacities.iter().map(|(_, core_s)| core_s).sum::<f64>();
    }

    pub fn report(&self) -> Option<Placement> {
        let speed = |operations| share(operations, self.used_core_s);
        let gain = |operations| Some(share(operations, self.blind)? - 1.0);
        let (gain, possible_gain) = (gain(self.actual)?, gain(self.best)?);
        Some(Placement {
            speed: speed(self.actual)?,
            blind_speed: speed(self.blind)?,
            best_speed: speed(self.best)?,
            gain,
            possible_gain,
            verdict: verdict(gain, possible_gain, self.taken_core_s / self.core_s),
        })
    }
}

fn verdict(gain: f64, possible_gain: f64, load: f64) -> String {
    if possible_gain < NEGLIGIBLE && gain.abs() < NEGLIGIBLE {
        return format!(
            "With {} of these CPUs taken, placement has nothing to gain.",
            percent(load.min(1.0))
        );
    }
    let comparison = match gain {
        NEGLIGIBLE.. => format!("{} faster than", percent(gain)),
        _ if gain > -NEGLIGIBLE => "as fast as".into(),
        _ => format!("{} slower than", percent(-gain)),
    };
    format!(
        "The CPUs in use were {comparison} those that blind placement would give. The best at this load is {} faster than blind.",
        percent(possible_gain)
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each stretch has the cores in use among 10 of speed 2, and among 30 of speed 1.
    fn placed(stretches: &[[f64; 2]]) -> Option<Placement> {
        let group = |core_s: f64, speed: f64, used_core_s: f64| Sums {
            core_s,
            used_core_s,
            operations: core_s * speed,
            used_operations: used_core_s * speed,
            ..Sums::default()
        };
        let unrated =
            Sums { unrated_core_s: 9.0, unrated_used_core_s: 9.0, ..group(9.0, 0.0, 9.0) };
        let mut totals = PlacementTotals::default();
        for &[fast, slow] in stretches {
            totals.add([group(30.0, 1.0, slow), group(10.0, 2.0, fast), unrated].into_iter());
        }
        totals.report()
    }

    #[test]
    fn the_best_is_worked_out_for_the_load_of_each_stretch() {
        let Placement { speed, blind_speed, best_speed, verdict, .. } =
            placed(&[[0.0, 0.0], [2.0, 18.0]]).unwrap();
        assert_eq!([speed, blind_speed, best_speed], [1.1, 1.25, 1.5]);
        assert!(verdict.contains("12% slower") && verdict.contains("20% faster"), "{verdict}");
    }

    #[test]
    fn a_full_cluster_has_nothing_to_gain_and_an_idle_one_nothing_to_show() {
        assert!(placed(&[[10.0, 30.0]]).unwrap().verdict.contains("nothing to gain"));
        assert_eq!(placed(&[[0.0, 0.0]]), None);
    }

    #[test]
    fn cpus_that_are_allocated_and_idle_are_not_free() {
        let group = |speed: f64| Sums {
            core_s: 10.0,
            allocated_cpu_s: 10.0,
            used_core_s: 6.0,
            operations: 10.0 * speed,
            used_operations: 6.0 * speed,
            ..Sums::default()
        };
        let mut totals = PlacementTotals::default();
        totals.add([group(1.0), group(2.0)].into_iter());
        let verdict = totals.report().unwrap().verdict;
        assert_eq!(verdict, "With 100% of these CPUs taken, placement has nothing to gain.");
    }
}
