//! Gives each group the speed and the step that work is steered by.
//!
//! Tiers are quartiles, and so say nothing of how far apart the groups are. Steps do, and there are few of them
//! because the Kubernetes scheduler divides a fixed weight among them.

use std::cmp::Reverse;

use profiler_core::metric::Metric;
use profiler_core::text::significant;

use super::Assessment;
use super::ranking::Entry;
use super::reach::{Reach, Turnover};
use crate::tiers;

/// The ratio of speeds that makes one step.
const STEP: f64 = 1.15;
const LAST_STEP: u8 = 4;

/// Sets the speed and the step of each of `next`'s groups, the dormant ones too.
pub(super) fn assign(previous: &Assessment, next: &mut Assessment, turnover: Turnover) {
    let Some(metric) = deciding_metric(next) else { return };
    let (mut entries, noise) = (next.entries(metric), next.settings.noise(metric));
    // Nodes with GPUs are kept for the work that needs them, unless there are no others.
    let spares_gpus = next.groups.iter().any(|group| !group.has_gpus);
    entries.retain(|entry| !(spares_gpus && entry.group.has_gpus));
    let earlier = previous.ranking.first_step.filter(|(earlier, _)| {
        *earlier == metric && previous.ranks_per_cpu(metric) == next.ranks_per_cpu(metric)
    });
    let capacities = entries.iter().map(Entry::capacity).collect();
    let Some(reach) = Reach::of(capacities, earlier.map(|(_, reach)| reach), noise, turnover)
    else {
        return;
    };
    let speeds = Vec::from_iter(entries.iter().map(|entry| entry.speed));
    let levels = tiers::levels(&speeds, noise);
    // Groups that only noise separates share the step of the fastest of them.
    let step_of = |speed: f64| {
        let level = tiers::nearest(&speeds, speed).map(|index| levels[index]);
        let alike = speeds
            .iter()
            .zip(&levels)
            .filter(|(other, own)| Some(**own) == level && (**other - speed).abs() <= noise);
        let speed = alike.map(|(&speed, _)| speed).fold(speed, f64::max);
        (((reach.floor() - speed) / STEP.ln()).round() as u8).min(LAST_STEP)
    };
    let slowest = speeds.iter().map(|&speed| step_of(speed)).max().unwrap_or(0);
    let speed_of = next.ranked_speed(metric);
    for group in next.groups.iter_mut().chain(&mut next.dormant) {
        let speed = speed_of(group);
        group.speed = speed.map(|speed| significant((speed - reach.floor()).exp(), 6));
        group.step = match spares_gpus && group.has_gpus {
            true => LAST_STEP.min(slowest + 1),
            false => speed.map_or(slowest, step_of),
        };
    }
    next.ranking.first_step = Some((metric, reach));
}

/// Steering fills the fast nodes, so `cpu_multi` for each CPU is what a job gets there. `cpu_single` is used where it
/// ranks more of the groups, and another metric only where neither ranks any.
fn deciding_metric(next: &Assessment) -> Option<Metric> {
    let ranked = |metric| next.groups.iter().filter_map(next.ranked_speed(metric)).count();
    let best_of = |metrics: Vec<Metric>| {
        metrics
            .into_iter()
            .filter(|&metric| ranked(metric) > 0)
            .min_by_key(|&metric| Reverse(ranked(metric)))
    };
    let per_cpu = next.ranks_per_cpu(Metric::CpuMulti).then_some(Metric::CpuMulti);
    best_of(per_cpu.into_iter().chain([Metric::CpuSingle]).collect())
        .or_else(|| best_of(next.settings.catalogue.metrics().collect()))
}
