//! The few facts about hardware that make nodes twins, and that tell a loss from a change.

use profiler_core::profile::Profile;
use profiler_core::text::{bytes, join, number};

const GIB: f64 = (1u64 << 30) as f64;

/// Kernels and firmware keep a little memory, and a new one may keep a little more.
const MEMORY_TOLERANCE: f64 = 0.03;

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Hardware {
    Described(String),
    Inventoried(Parts),
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Parts {
    cpu_model: Option<String>,
    usable_cores: f64,
    memory_bytes: Option<u64>,
    modules: Option<usize>,
    scratch_model: Option<String>,
}

#[derive(Clone, Debug)]
pub(crate) struct Loss {
    pub(crate) value: f64,
    pub(crate) expected: f64,
    pub(crate) evidence: String,
}

pub(crate) enum Difference {
    None,
    Lost(Loss),
    OtherDisk,
    Changed,
}

impl Hardware {
    pub(crate) fn of(profile: &Profile) -> Option<Self> {
        let inventoried = profile.inventory.as_ref().map(|inventory| Parts {
            cpu_model: inventory.cpu.model.clone(),
            usable_cores: inventory.usable_cores(),
            memory_bytes: inventory.memory.total_bytes,
            modules: inventory.memory.modules.as_ref().map(Vec::len),
            scratch_model: inventory.scratch.as_ref().and_then(|scratch| scratch.model.clone()),
        });
        let described = profile.hardware.as_ref().map(|text| join(text.split_whitespace(), " "));
        inventoried
            .map(Self::Inventoried)
            .or(described.filter(|text| !text.is_empty()).map(Self::Described))
    }

    /// Nodes with the same text are twins.
    pub(crate) fn twin_text(&self) -> String {
        match self {
            Self::Described(text) => text.clone(),
            Self::Inventoried(parts) => {
                let cores = Some(format!("{} x", number(parts.usable_cores)));
                let cpu = join([cores, parts.cpu_model.clone()].into_iter().flatten(), " ");
                let memory = parts.memory_bytes.map(|total| format!("{} GiB", nominal_gib(total)));
                join([Some(cpu), memory, parts.scratch_model.clone()].into_iter().flatten(), ", ")
            }
        }
    }

    /// Whether it says enough to expect the same speed of its twins. A count of cores alone does not.
    pub(crate) fn is_specific(&self) -> bool {
        !matches!(self, Self::Inventoried(Parts { cpu_model: None, .. }))
    }

    pub(crate) fn difference(&self, now: &Self) -> Difference {
        match (self, now) {
            (Self::Inventoried(before), Self::Inventoried(now)) => before.difference(now),
            (Self::Described(before), Self::Described(now)) if before != now => Difference::Changed,
            _ => Difference::None,
        }
    }
}

impl Parts {
    /// A fact that either side could not read is no difference.
    fn difference(&self, now: &Self) -> Difference {
        let differ = |a: &Option<String>, b: &Option<String>| a.is_some() && b.is_some() && a != b;
        if differ(&self.cpu_model, &now.cpu_model) {
            return Difference::Changed;
        }
        let memory = self.memory_bytes.zip(now.memory_bytes);
        let memory_growth = memory.map_or(0.0, |(was, is)| is as f64 / was.max(1) as f64 - 1.0);
        if now.usable_cores > self.usable_cores || memory_growth > MEMORY_TOLERANCE {
            return Difference::Changed;
        }
        let lost = |value: f64, expected: f64, evidence| {
            Difference::Lost(Loss { value, expected, evidence })
        };
        if now.usable_cores < self.usable_cores {
            let (was, is) = (self.usable_cores, now.usable_cores);
            return lost(
                is,
                was,
                format!("usable cores fell from {} to {}", number(was), number(is)),
            );
        }
        // Fewer modules that hold as much as before are a refit, not a loss.
        let refitted = memory.is_some() && memory_growth.abs() < MEMORY_TOLERANCE / 10.0;
        if let Some((was, is)) =
            self.modules.zip(now.modules).filter(|(was, is)| is < was && !refitted)
        {
            return lost(is as f64, was as f64, format!("memory modules fell from {was} to {is}"));
        }
        match memory.filter(|_| memory_growth < -MEMORY_TOLERANCE) {
            Some((was, is)) => lost(
                is as f64,
                was as f64,
                format!("memory fell from {} to {}", bytes(was), bytes(is)),
            ),
            None if differ(&self.scratch_model, &now.scratch_model) => Difference::OtherDisk,
            None => Difference::None,
        }
    }
}

/// The size that was fitted: the next that needs three binary digits, such as 96, 112 or 128.
fn nominal_gib(total_bytes: u64) -> f64 {
    let gib = (total_bytes as f64 / GIB).max(0.5);
    let step = (gib.log2().floor() - 2.0).exp2();
    (gib / step).ceil() * step
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_the_kernel_keeps_does_not_part_twins() {
        for gib in [122.0, 125.4, 125.9, 128.0] {
            assert_eq!(nominal_gib((gib * GIB) as u64), 128.0);
        }
        assert_eq!(nominal_gib((93.9 * GIB) as u64), 96.0);
    }
}
