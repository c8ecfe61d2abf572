//! Ranks the groups in one metric.

use profiler_core::label::Tier;

/// A tier for each speed.
///
/// Walking down from the best, speeds within `noise` of a level's best share that level. Levels at
/// or above the upper quartile are fast, and those at or below the lower one slow.
pub(crate) fn tiers(speeds: &[f64], noise: f64) -> Vec<Tier> {
    let mut order: Vec<usize> = (0..speeds.len()).collect();
    order.sort_by(|&a, &b| speeds[b].total_cmp(&speeds[a]));
    let mut levels = vec![0; speeds.len()];
    let mut last = 0;
    let mut best = order.first().map_or(0.0, |&index| speeds[index]);
    for index in order {
        if best - speeds[index] > noise {
            (last, best) = (last + 1, speeds[index]);
        }
        levels[index] = last;
    }
    let tier = |level: usize| match 4 * level {
        quarters if quarters <= last => Tier::FAST,
        quarters if quarters >= 3 * last => Tier::SLOW,
        _ => Tier::MIDDLE,
    };
    levels.into_iter().map(tier).collect()
}

/// Whether no faster speed has a lower tier.
pub(crate) fn are_in_order(speeds: &[f64], tiers: &[Tier]) -> bool {
    let mut pairs: Vec<(f64, Tier)> = speeds.iter().copied().zip(tiers.iter().copied()).collect();
    pairs.sort_by(|a, b| a.0.total_cmp(&b.0));
    pairs.is_sorted_by_key(|pair| pair.1)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn numbers(speeds: &[f64]) -> Vec<u8> {
        tiers(speeds, 0.5).into_iter().map(Tier::number).collect()
    }

    #[test]
    fn levels_are_ranked_by_quartile() {
        assert_eq!(numbers(&[1.0]), [3]);
        assert_eq!(numbers(&[1.0, 2.0]), [1, 3]);
        assert_eq!(numbers(&[1.0, 3.0, 2.0]), [1, 3, 2]);
        assert_eq!(numbers(&[1.0, 2.0, 3.0, 4.0]), [1, 2, 2, 3]);
        assert_eq!(numbers(&[1.0, 2.0, 3.0, 4.0, 5.0]), [1, 1, 2, 3, 3]);
    }

    #[test]
    fn a_level_is_measured_from_its_best_and_does_not_chain() {
        assert_eq!(numbers(&[3.0, 2.7]), [3, 3]);
        assert_eq!(numbers(&[3.0, 2.7, 2.4]), [3, 3, 1]);
    }
}
