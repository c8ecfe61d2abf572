//! Robust summaries of a few numbers.

/// The median, or `None` if there are no values.
pub(crate) fn median(values: impl IntoIterator<Item = f64>) -> Option<f64> {
    middle_values(values).map(|[lower, upper]| f64::midpoint(lower, upper))
}

/// The higher of the two middle values. Noise mostly slows a run, so the higher of two speeds is nearer the truth.
pub(crate) fn upper_median(values: impl IntoIterator<Item = f64>) -> Option<f64> {
    middle_values(values).map(|[_, upper]| upper)
}

/// The two middle values, which are the same for an odd number of values.
fn middle_values(values: impl IntoIterator<Item = f64>) -> Option<[f64; 2]> {
    let mut values = Some(Vec::from_iter(values)).filter(|values| !values.is_empty())?;
    let count = values.len();
    let (below, &mut upper, _) = values.select_nth_unstable_by(count / 2, f64::total_cmp);
    let lower = below.iter().copied().max_by(f64::total_cmp).filter(|_| count % 2 == 0);
    Some([lower.unwrap_or(upper), upper])
}

/// A robust estimate of the standard deviation, from the median absolute deviation.
pub(crate) fn robust_deviation(values: &[f64], median_value: f64) -> f64 {
    // The median absolute deviation of a normal distribution is 1 / 1.4826 of its deviation.
    median(values.iter().map(|value| (value - median_value).abs())).unwrap_or(0.0) * 1.4826
}

/// The standard error of the median of this many values, each with this standard deviation.
pub(crate) fn error_of_median(deviation: f64, count: usize) -> f64 {
    deviation * (std::f64::consts::FRAC_PI_2 / count as f64).sqrt()
}

pub(crate) fn sorted(values: impl IntoIterator<Item = f64>) -> Vec<f64> {
    let mut values: Vec<f64> = values.into_iter().collect();
    values.sort_unstable_by(f64::total_cmp);
    values
}

/// The standard deviation of the values within `limit` of the `centre`. It ignores outliers too, and is
/// far less often too small by chance.
pub(crate) fn clipped_deviation(values: impl Iterator<Item = f64>, centre: f64, limit: f64) -> f64 {
    let distances =
        values.map(|value| (value - centre).abs()).filter(|&distance| distance <= limit);
    let (squares, count) = distances
        .fold((0.0, 0.0), |(sum, count), distance| (sum + distance * distance, count + 1.0));
    (squares / f64::max(count, 1.0)).sqrt()
}

/// How far scores differ, as a fraction, given their speeds. It needs two of them.
pub(crate) fn spread(speeds: &[f64]) -> Option<f64> {
    let middle = median(speeds.iter().copied()).filter(|_| speeds.len() > 1)?;
    Some(profiler_core::text::significant(robust_deviation(speeds, middle).exp_m1(), 6))
}
