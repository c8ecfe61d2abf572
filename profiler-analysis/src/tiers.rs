//! Ranks the groups in one metric.

use profiler_core::label::Tier;

/// A tier for each speed.
///
/// Walking down from the best, speeds within `noise` of a level's best share that level. Levels at
/// or above the upper quartile are fast, and those at or below the lower one slow.
pub(crate) fn tiers(speeds: &[f64], noise: f64) -> Vec<Tier> {
    let levels = levels(speeds, noise);
    let last = levels.iter().copied().max().unwrap_or(0);
    let tier = |level: usize| match 4 * level {
        quarters if quarters <= last => Tier::FAST,
        quarters if quarters >= 3 * last => Tier::SLOW,
        _ => Tier::MIDDLE,
    };
    levels.into_iter().map(tier).collect()
}

/// Makes the level of the speed that is nearest to `floor` fast, and every faster level.
pub(crate) fn reaching_down(
    mut tiers: Vec<Tier>,
    speeds: &[f64],
    floor: Option<f64>,
    noise: f64,
) -> Vec<Tier> {
    let levels = levels(speeds, noise);
    let last = floor.and_then(|floor| nearest(speeds, floor)).map(|index| levels[index]);
    let reached = tiers.iter_mut().zip(&levels).filter(|(_, level)| Some(**level) <= last);
    reached.for_each(|(tier, _)| *tier = Tier::FAST);
    tiers
}

pub(crate) fn count_levels(speeds: &[f64], noise: f64) -> usize {
    levels(speeds, noise).into_iter().max().map_or(0, |last| last + 1)
}

/// The level of each speed, from 0 for the best.
pub(crate) fn levels(speeds: &[f64], noise: f64) -> Vec<usize> {
    let mut levels = vec![0; speeds.len()];
    let (mut level, mut best) = (0, None);
    for index in slowest_first(speeds).into_iter().rev() {
        if *best.get_or_insert(speeds[index]) - speeds[index] > noise {
            (level, best) = (level + 1, Some(speeds[index]));
        }
        levels[index] = level;
    }
    levels
}

/// Raises tiers until no faster speed has a lower one.
pub(crate) fn raise_into_order(speeds: &[f64], tiers: &mut [Tier]) {
    let mut least = Tier::SLOW;
    for equals in slowest_first(speeds).chunk_by(|&a, &b| speeds[a] == speeds[b]) {
        least = equals.iter().map(|&index| tiers[index]).fold(least, Tier::max);
        equals.iter().for_each(|&index| tiers[index] = least);
    }
}

/// The index of the speed that is nearest to `wanted`.
pub(crate) fn nearest(speeds: &[f64], wanted: f64) -> Option<usize> {
    let distance = |&index: &usize| (speeds[index] - wanted).abs();
    (0..speeds.len()).min_by(|a, b| distance(a).total_cmp(&distance(b)))
}

fn slowest_first(speeds: &[f64]) -> Vec<usize> {
    let mut order: Vec<usize> = (0..speeds.len()).collect();
    order.sort_by(|&a, &b| speeds[a].total_cmp(&speeds[b]));
    order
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
