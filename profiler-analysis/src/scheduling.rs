//! What each scheduler is told so that work goes to fast, healthy nodes.

pub mod affinity;
mod ranking;

pub use ranking::{Fitness, Ranking};

/// The mean speed of the first `used` CPUs, from speeds that each come with a number of CPUs.
pub(crate) fn mean_speed(in_order: impl IntoIterator<Item = (f64, f64)>, used: f64) -> Option<f64> {
    let (mut taken, mut work) = (0.0, 0.0);
    for (speed, cpus) in in_order {
        let part = cpus.min(used - taken);
        (taken, work) = (taken + part, work + part * speed);
    }
    (taken > 0.0).then(|| work / taken)
}
