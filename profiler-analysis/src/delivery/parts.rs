//! What a specification can ask of a node's hardware and firmware: one line of [`KEYS`] for each.

use profiler_core::delivery::Shortfall;
use profiler_core::inventory::{Disk, Inventory};
use profiler_core::text::{bytes, join, number};

/// The kernel and the firmware keep some memory: a share of it, and a fixed amount for a crash kernel.
const MEMORY_KEPT_SHARE: f64 = 0.03;
const MEMORY_KEPT_BYTES: f64 = 0.6 * (1u64 << 30) as f64;
/// The share that the kernel and firmware keep on a physical machine, which is one whose memory modules can be read.
const KEPT_OF_MODULES_SHARE: f64 = 0.02;
const KEPT_OF_MODULES_BYTES: f64 = 2.0 * (1u64 << 30) as f64;
/// A disk that is sold as 960 GB may hold a little less.
const DISK_TOLERANCE: f64 = 0.01;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Unit {
    Count,
    /// Megatransfers a second.
    Transfers,
    /// Bytes, typed in powers of 1,024.
    Memory,
    /// Bytes, typed in powers of 1,000.
    Disk,
    /// Megabits a second.
    Link,
}

impl Unit {
    pub(super) fn display(self, amount: f64) -> String {
        match self {
            Self::Count => amount.to_string(),
            Self::Transfers => format!("{amount} MT/s"),
            Self::Memory => bytes(amount as u64),
            Self::Disk => format!("{} GB", number(amount / 1e9)),
            Self::Link => format!("{} Gb/s", number(amount / 1e3)),
        }
    }

    /// The smallest amount that meets a requirement of this size.
    pub(super) fn least(self, amount: f64) -> f64 {
        match self {
            Self::Memory => {
                (amount * (1.0 - MEMORY_KEPT_SHARE) - MEMORY_KEPT_BYTES).max(0.85 * amount)
            }
            Self::Disk => amount * (1.0 - DISK_TOLERANCE),
            _ => amount,
        }
    }
}

/// How a key is read from an inventory. `None` is unknown.
#[derive(Clone, Copy)]
pub(super) enum Reading {
    /// An amount, which must be at least what the specification asks for.
    Amount(Unit, fn(&Inventory) -> Option<f64>),
    /// Texts, each of which must contain the words that are asked for.
    Texts(fn(&Inventory) -> Option<Vec<String>>),
}

fn fitted_disks(inventory: &Inventory) -> Option<impl Iterator<Item = &Disk>> {
    Some(inventory.disks.as_ref()?.iter().filter(|disk| disk.detachable != Some(true)))
}

fn largest_disk(inventory: &Inventory) -> Option<&Disk> {
    fitted_disks(inventory)?.max_by_key(|disk| disk.size_bytes)
}

/// The smallest of the amounts, or `None` if any is unknown.
fn least(amounts: impl Iterator<Item = Option<f64>>) -> Option<f64> {
    amounts.collect::<Option<Vec<f64>>>()?.into_iter().reduce(f64::min)
}

fn one(text: &Option<String>) -> Option<Vec<String>> {
    text.clone().map(|text| vec![text])
}

pub(super) const KEYS: [(&str, Reading); 18] = {
    use Reading::{Amount, Texts};
    [
        ("cpu_model", Texts(|node| one(&node.cpu.model))),
        ("sockets", Amount(Unit::Count, |node| node.cpu.sockets.map(f64::from))),
        ("cores", Amount(Unit::Count, |node| node.cpu.cores.map(f64::from))),
        (
            "threads",
            Amount(Unit::Count, |node| {
                Some(f64::from(node.cpu.logical)).filter(|&count| count > 0.0)
            }),
        ),
        ("memory", Amount(Unit::Memory, |node| node.memory.total_bytes.map(|total| total as f64))),
        (
            "memory_modules",
            Amount(Unit::Count, |node| Some(node.memory.modules.as_ref()?.len() as f64)),
        ),
        (
            "memory_speed",
            Amount(Unit::Transfers, |node| {
                let modules = node.memory.modules.iter().flatten();
                least(
                    modules.map(|module| {
                        module.configured_speed_mts.or(module.speed_mts).map(f64::from)
                    }),
                )
            }),
        ),
        ("disks", Amount(Unit::Count, |node| Some(fitted_disks(node)?.count() as f64))),
        (
            "disk_size",
            Amount(Unit::Disk, |node| {
                Some(fitted_disks(node)?.map(|disk| disk.size_bytes).sum::<Option<u64>>()? as f64)
            }),
        ),
        ("disk_model", Texts(|node| one(&largest_disk(node)?.model))),
        (
            "gpus",
            Amount(Unit::Count, |node| {
                node.gpus.as_ref().map(|_| node.compute_gpus().count() as f64)
            }),
        ),
        ("gpu_model", Texts(|node| node.compute_gpus().map(|gpu| gpu.model.clone()).collect())),
        (
            "gpu_memory",
            Amount(Unit::Memory, |node| {
                least(node.compute_gpus().map(|gpu| Some(gpu.memory_bytes? as f64)))
            }),
        ),
        ("gpu_driver", Texts(|node| node.compute_gpus().map(|gpu| gpu.driver.clone()).collect())),
        (
            "link_speed",
            Amount(Unit::Link, |node| {
                node.network
                    .iter()
                    .flatten()
                    .filter(|link| link.up)
                    .filter_map(|link| link.speed_mbps)
                    .max()
                    .map(f64::from)
            }),
        ),
        ("bios", Texts(|node| one(&node.system.bios))),
        ("microcode", Texts(|node| one(&node.cpu.microcode))),
        ("kernel", Texts(|node| one(&node.system.kernel))),
    ]
};

pub(super) enum RequiredValue {
    Amount(Unit, f64, fn(&Inventory) -> Option<f64>),
    Words(String, fn(&Inventory) -> Option<Vec<String>>),
}

/// One key of a specification.
pub(super) struct Requirement {
    pub(super) key: &'static str,
    pub(super) wanted: RequiredValue,
}

impl Requirement {
    pub(super) fn expected(&self) -> String {
        match &self.wanted {
            RequiredValue::Amount(unit, amount, _) => format!("at least {}", unit.display(*amount)),
            RequiredValue::Words(words, _) => words.clone(),
        }
    }

    /// How the inventory fails this requirement. A value that cannot be read fails.
    pub(super) fn failure(&self, inventory: Option<&Inventory>) -> Option<Shortfall> {
        let failure = |found: &str| Some(Shortfall::new(self.key, self.expected(), found));
        let Some(inventory) = inventory else {
            return failure("unknown: its profile has no inventory");
        };
        let unknown = || failure("unknown: it could not be read on this node");
        match &self.wanted {
            RequiredValue::Amount(unit, amount, read) => match read(inventory) {
                Some(found) if found < unit.least(*amount) => failure(&unit.display(found)),
                // One missing module of 48 is within what the kernel may reserve, so the modules' own sizes
                // are checked too.
                Some(_)
                    if let Some(fitted) = module_bytes(inventory)
                        .filter(|fitted| self.key == "memory" && fitted < amount) =>
                {
                    failure(&format!("{} in modules", unit.display(fitted)))
                }
                Some(found) if self.key == "memory" && found < least_memory(inventory, *amount) => {
                    failure(&format!("{} that Linux can use", unit.display(found)))
                }
                Some(_) => None,
                None => unknown(),
            },
            RequiredValue::Words(words, read) => match read(inventory) {
                Some(texts) if texts.is_empty() => failure("none"),
                Some(texts) => {
                    texts.iter().find(|text| !has_words(text, words)).and_then(|text| failure(text))
                }
                None => unknown(),
            },
        }
    }
}

/// The least memory that Linux may show on a node that has the required amount.
pub(super) fn least_memory(inventory: &Inventory, amount: f64) -> f64 {
    let of_modules = amount * (1.0 - KEPT_OF_MODULES_SHARE) - KEPT_OF_MODULES_BYTES;
    Unit::Memory.least(amount).max(module_bytes(inventory).map_or(0.0, |_| of_modules))
}

/// A hypervisor's modules say nothing of the memory that its guest has.
pub(super) fn module_bytes(inventory: &Inventory) -> Option<f64> {
    let modules = inventory
        .memory
        .modules
        .as_ref()
        .filter(|all| !all.is_empty() && inventory.system.hypervisor.is_none())?;
    Some(modules.iter().map(|module| module.size_bytes).sum::<Option<u64>>()? as f64)
}

/// Whole words only, so that an EPYC 9354P is not a 9354, and BIOS 2.10 is not 2.1.
fn has_words(text: &str, words: &str) -> bool {
    let padded = |text: &str| {
        let plain = text.to_lowercase().replace("(r)", " ").replace("(tm)", " ");
        let words =
            plain.split(|c: char| !c.is_alphanumeric() && c != '.').filter(|word| !word.is_empty());
        format!(" {} ", join(words, " "))
    };
    padded(text).contains(&padded(words))
}
