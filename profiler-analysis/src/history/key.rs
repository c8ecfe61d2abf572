//! Says which nodes are twins, for grouping and health alike.

use std::fmt;

use profiler_core::text::{join, number};

/// Nodes with equal keys are twins.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum HardwareKey<'a> {
    /// The `hardware` of a file of scores.
    Described(&'a str),
    Inventoried {
        cpu_model: Option<&'a str>,
        /// The usable cores in thousandths, as far as they are shown.
        millicores: u64,
        /// The installed size of the memory.
        memory_mib: Option<u64>,
        scratch_model: Option<&'a str>,
        gpus: Option<&'a str>,
    },
}

impl HardwareKey<'_> {
    /// Whether the key says enough to expect the same speed of its twins. A count of cores alone does not.
    pub(crate) fn is_specific(&self) -> bool {
        !matches!(self, Self::Inventoried { cpu_model: None, .. })
    }
}

impl fmt::Display for HardwareKey<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match *self {
            Self::Described(text) => text.fmt(formatter),
            Self::Inventoried { cpu_model, millicores, memory_mib, scratch_model, gpus } => {
                let cores = format!("{} x", number(millicores as f64 / 1000.0));
                let cpu = join([cores.as_str()].into_iter().chain(cpu_model), " ");
                let memory = memory_mib.map(|mib| format!("{} GiB", mib as f64 / 1024.0));
                let parts = [Some(cpu.as_str()), memory.as_deref(), scratch_model, gpus];
                join(parts.into_iter().flatten(), ", ").fmt(formatter)
            }
        }
    }
}
