//! The agent's checks, which need no benchmark. They run on a thread of their own, so that a hung
//! mount or driver stops no load report.

mod commands;
mod devices;
mod file_systems;
mod gpu_memory;
mod kernel_log;
mod settings;

use std::collections::BTreeMap;
use std::mem::discriminant;
use std::path::{Path, PathBuf};
use std::sync::mpsc::{self, Receiver};
use std::time::{Duration, Instant};

use anyhow::Result;
use profiler_core::check::{CheckReport, HardwareError, MAX_PROBLEMS};
use profiler_core::inventory::Inventory;
use profiler_core::name::NodeName;
use serde::Serialize;

use crate::inventory;
use crate::probe::Probe;
use crate::root::Dir;
use file_systems::{FileSystem, Timeouts, Use};
use gpu_memory::{ErrorCount, ErrorCounts};
use kernel_log::KernelLog;
pub(crate) use settings::Settings;

/// A change counts only if a second reading, this much later, shows it too.
const SECOND_LOOK_AFTER: Duration = Duration::from_secs(3);
const HARDWARE_TIMEOUT: Duration = Duration::from_secs(20);
const HARDWARE: &str = "hardware";

/// A write may wait behind a job's, and a GPU's driver may be slow to start. Only after this time do they count as
/// hung.
const LONGEST_WAIT: Duration = Duration::from_mins(5);

/// What one check gave, with the words for people.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(tag = "result", content = "detail", rename_all = "snake_case")]
pub(crate) enum Verdict {
    Passed(String),
    Failed(String),
    /// Something prevented the check. That is neither a fault nor a repair.
    NotRun(String),
    /// The machine has nothing for this check to examine.
    NotApplicable(String),
}

/// The verdicts, by the name of the check.
pub(crate) type Verdicts = BTreeMap<String, Verdict>;

/// The hardware errors since the machine started, by a name that tells their kind and their part.
pub(crate) type Errors = BTreeMap<String, HardwareError>;

#[derive(Clone, Default)]
pub(crate) struct Checked {
    pub(crate) inventory: Inventory,
    pub(crate) verdicts: Verdicts,
    pub(crate) errors: Errors,
    pub(crate) has_hung_scratch: bool,
}

impl Checked {
    /// Whether the verdict has changed. Its words may change from one check to the next, and that does not count.
    pub(crate) fn differs_from(&self, other: &Self) -> bool {
        let outline = |checked: &Self| {
            let kinds = checked.verdicts.iter().map(|(name, it)| (name.clone(), discriminant(it)));
            Vec::from_iter(kinds)
        };
        self.inventory != other.inventory
            || self.errors != other.errors
            || outline(self) != outline(other)
    }

    pub(crate) fn has_failed(&self, check: &str) -> bool {
        matches!(self.verdicts.get(check), Some(Verdict::Failed(_)))
    }

    pub(crate) fn report(&self, node: NodeName) -> CheckReport {
        let mut report = CheckReport::new(node, self.inventory.clone());
        for (check, verdict) in &self.verdicts {
            let (list, text) = match verdict {
                Verdict::Failed(text) => (&mut report.problems, text),
                Verdict::NotRun(text) => (&mut report.unchecked, text),
                Verdict::Passed(_) | Verdict::NotApplicable(_) => continue,
            };
            if list.len() < MAX_PROBLEMS {
                list.insert(check.clone(), text.clone());
            }
        }
        report.errors = self.errors.clone().into_iter().take(MAX_PROBLEMS).collect();
        report.boot_id = Dir::live().text("proc/sys/kernel/random/boot_id");
        report
    }
}

/// Starts the checks, and returns their results as they come.
pub(crate) fn start(
    settings: &Settings,
    scratch: Option<PathBuf>,
    inventory: Inventory,
) -> Result<Receiver<Checked>> {
    let mut checker = Checker::new(settings, scratch, Timeouts::FOR_TWO_LOOKS)?;
    checker.last.inventory = inventory;
    let (sender, receiver) = mpsc::channel();
    std::thread::spawn(move || {
        let mut next = Instant::now();
        while sender.send(checker.check()).is_ok() {
            next = (next + checker.settings.interval).max(Instant::now());
            std::thread::sleep(next.saturating_duration_since(Instant::now()));
        }
    });
    Ok(receiver)
}

pub(crate) fn run_once(settings: &Settings, scratch: Option<PathBuf>) -> Result<Checked> {
    Ok(Checker::new(settings, scratch, Timeouts::FOR_ONE_LOOK)?.look())
}

/// One reading of the hardware.
struct HardwareReading {
    inventory: Result<Inventory>,
    verdicts: Verdicts,
    gpu_errors: Vec<ErrorCount>,
}

impl HardwareReading {
    fn take(scratch: Option<&Path>) -> Self {
        let root = Dir::live();
        let (inventory, mut verdicts) = (inventory::read(&root, scratch), devices::check(&root));
        let gpu_errors =
            inventory.as_ref().map(|inventory| gpu_memory::check(inventory, &mut verdicts));
        Self { gpu_errors: gpu_errors.unwrap_or_default(), inventory, verdicts }
    }
}

struct Checker {
    settings: Settings,
    scratch: Option<PathBuf>,
    file_systems: Vec<FileSystem>,
    hardware: Probe<HardwareReading>,
    /// The verdicts of the last finished reading of the hardware, and since when the next reading has been running.
    hardware_verdicts: Verdicts,
    waiting_since: Option<Instant>,
    gpu_errors: ErrorCounts,
    kernel_log: KernelLog,
    errors: Errors,
    last: Checked,
}

impl Checker {
    fn new(settings: &Settings, scratch: Option<PathBuf>, timeouts: Timeouts) -> Result<Self> {
        settings.validate()?;
        let listed = [
            (&settings.file_systems[..], Use::Writable),
            (&settings.read_only_file_systems[..], Use::Readable),
            (scratch.as_slice(), Use::Scratch),
        ];
        let file_systems = listed.into_iter().flat_map(|(paths, usage)| {
            paths.iter().map(move |path| FileSystem::new(path, usage, timeouts))
        });
        Ok(Self {
            settings: settings.clone(),
            file_systems: file_systems.collect(),
            scratch,
            hardware: Probe::default(),
            hardware_verdicts: Verdicts::new(),
            waiting_since: None,
            gpu_errors: ErrorCounts::default(),
            kernel_log: KernelLog::default(),
            errors: Errors::new(),
            last: Checked::default(),
        })
    }

    fn check(&mut self) -> Checked {
        let first = self.look();
        self.last = if first.differs_from(&self.last) {
            std::thread::sleep(SECOND_LOOK_AFTER.min(self.settings.interval));
            let mut second = self.look();
            second.verdicts.retain(|check, verdict| {
                !matches!(verdict, Verdict::Failed(_))
                    || first.has_failed(check)
                    || self.last.has_failed(check)
            });
            second.has_hung_scratch &= second.has_failed(file_systems::SCRATCH);
            second
        } else {
            first
        };
        self.last.clone()
    }

    fn look(&mut self) -> Checked {
        let Settings { commands, timeout, .. } = &self.settings;
        // Run all the checks at once, so that many that hang take no longer than one.
        let mut verdicts: Verdicts = std::thread::scope(|scope| {
            let of_mounts = self.file_systems.iter_mut().map(|mount| scope.spawn(|| mount.check()));
            let of_site = commands
                .iter()
                .map(|(name, words)| scope.spawn(|| commands::check(name, words, *timeout)));
            let running: Vec<_> = of_mounts.chain(of_site).collect();
            running.into_iter().filter_map(|check| check.join().ok()).collect()
        });
        let has_hung_scratch = self.file_systems.iter().any(FileSystem::is_hung_scratch);
        let inventory =
            self.read_hardware(has_hung_scratch).unwrap_or_else(|| self.last.inventory.clone());
        verdicts.extend(self.hardware_verdicts.clone());
        verdicts.extend([self.kernel_log.check(&inventory, &mut self.errors)]);
        Checked { inventory, verdicts, errors: self.errors.clone(), has_hung_scratch }
    }

    /// The inventory, if it can be read in time. It also brings `hardware_verdicts` and `errors` up to date.
    fn read_hardware(&mut self, has_hung_scratch: bool) -> Option<Inventory> {
        let scratch = self.scratch.clone().filter(|_| !has_hung_scratch);
        let since = *self.waiting_since.get_or_insert_with(Instant::now);
        let Some(reading) =
            self.hardware.ask(HARDWARE_TIMEOUT, move || HardwareReading::take(scratch.as_deref()))
        else {
            let verdict = if since.elapsed() > LONGEST_WAIT {
                Verdict::Failed(
                    "the hardware cannot be read, since a driver does not answer".into(),
                )
            } else {
                Verdict::NotRun("a driver has not answered yet".into())
            };
            self.hardware_verdicts.insert(HARDWARE.into(), verdict);
            return None;
        };
        (self.hardware_verdicts, self.waiting_since) = (reading.verdicts, None);
        self.gpu_errors.observe(reading.gpu_errors, &mut self.errors);
        let unread =
            |error: &anyhow::Error| (HARDWARE.into(), Verdict::NotRun(format!("{error:#}")));
        self.hardware_verdicts.extend(reading.inventory.as_ref().err().map(unread));
        Some(with_last_known(reading.inventory.ok()?, &self.last.inventory))
    }
}

/// Fills in what cannot be read at the moment, so that a GPU that falls idle or a scratch folder that hangs is not
/// reported as a change. A link that has just been switched on gets until the next check to come up.
fn with_last_known(mut inventory: Inventory, last: &Inventory) -> Inventory {
    inventory.scratch = inventory.scratch.or_else(|| last.scratch.clone());
    for link in inventory.pcie.iter_mut().filter(|link| link.lanes.is_none()) {
        if let Some(known) = last.pcie.iter().find(|known| known.pci_address == link.pci_address) {
            let idle_lanes = link.idle_lanes.max(known.idle_lanes);
            (link.lanes, link.speed_gts) =
                (known.lanes.and(known.lanes.max(idle_lanes)), known.speed_gts);
            link.idle_lanes = idle_lanes.filter(|_| link.lanes.is_none());
        }
    }
    for link in inventory.network.iter_mut().flatten().filter(|link| !link.up && !link.switched_off)
    {
        let mut earlier = last.network.iter().flatten();
        link.starting |= earlier.any(|known| known.name == link.name && known.switched_off);
    }
    inventory
}
