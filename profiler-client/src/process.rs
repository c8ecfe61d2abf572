//! The processes of a node, and how much CPU each used between two scans.

mod accounting;
mod idle;
pub(crate) mod termination;
pub(crate) mod tree;

use std::collections::HashMap;
use std::fs::{self, File};
use std::io::Read;
use std::os::unix::fs::MetadataExt;

use crate::root::Dir;
pub(crate) use idle::CpuClocks;

const KERNEL_THREAD: u64 = 0x0020_0000;
const FORKED_WITHOUT_EXEC: u64 = 0x40;

/// A bound on a process tree's depth that no real tree reaches. A loop can arise only from a PID that is used again.
const DEEPEST_TREE: usize = 256;

/// What `proc/PID/stat` says. A process is its PID and start time, since PIDs are used again.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Process {
    pub(crate) pid: u32,
    pub(crate) start: u64,
    pub(crate) parent: u32,
    pub(crate) uid: u32,
    pub(crate) program: String,
    pub(crate) nice: i32,
    pub(crate) has_terminal: bool,
    pub(crate) is_real_time: bool,
    pub(crate) resident_pages: u64,
    /// The process still runs its parent's program, and so began with its parent's memory.
    pub(crate) is_fork: bool,
    pub(crate) page_faults: u64,
    pub(crate) user_ticks: u64,
    reaped_user_ticks: u64,
    /// The process is a zombie, which waits only for its parent to notice.
    has_ended: bool,
    own_ticks: u64,
    /// The ticks of the children that the process has waited for.
    reaped_ticks: u64,
    /// The ticks since the last scan, including those of children that came and went meanwhile.
    pub(crate) recent_ticks: u64,
}

impl Process {
    /// `None` for a kernel thread. The program's name may hold spaces and brackets.
    fn parse(stat: &str) -> Option<Self> {
        let (pid, rest) = stat.split_once(" (")?;
        let (program, rest) = rest.rsplit_once(") ")?;
        // Numbered as in proc_pid_stat(5).
        let mut fields = [0i64; 42];
        rest.split(' ')
            .zip(&mut fields[3..])
            .for_each(|(text, field)| *field = text.parse().unwrap_or(0));
        let count = |number: usize| fields[number].max(0) as u64;
        (count(9) & KERNEL_THREAD == 0).then_some(())?;
        Some(Self {
            pid: pid.parse().ok()?,
            start: count(22),
            parent: count(4) as u32,
            program: program.into(),
            nice: fields[19] as i32,
            has_terminal: fields[7] != 0,
            is_real_time: matches!(fields[41], 1 | 2 | 6),
            resident_pages: count(24),
            is_fork: count(9) & FORKED_WITHOUT_EXEC != 0,
            page_faults: count(10) + count(12),
            user_ticks: count(14),
            reaped_user_ticks: count(16),
            has_ended: rest.starts_with('Z'),
            own_ticks: count(14) + count(15),
            reaped_ticks: count(16) + count(17),
            ..Self::default()
        })
    }

    /// Reads the folder of one process or thread.
    pub(crate) fn read(folder: &Dir) -> Option<Self> {
        // One call to read, and none to ask the size: this runs for every process in every sample.
        let mut buffer = [0; 1024];
        let length = File::open(folder.path().join("stat")).ok()?.read(&mut buffer).ok()?;
        Self::parse(&String::from_utf8_lossy(&buffer[..length]))
    }
}

#[derive(Default)]
pub(crate) struct Processes {
    living: HashMap<u32, Process>,
    /// The processes that another user's process has reaped since the last scan, with their last ticks.
    ended: Vec<Process>,
    /// The processes that have gone, and whose time has yet to show in any other's.
    unclaimed: Vec<Process>,
}

impl Processes {
    pub(crate) fn iter(&self) -> impl Iterator<Item = &Process> {
        self.living.values()
    }

    /// Every process that `recent_ticks` are charged to, whether or not it still lives.
    pub(crate) fn with_ended(&self) -> impl Iterator<Item = &Process> {
        self.iter().chain(&self.ended)
    }

    /// Whether other users' processes cannot be seen, as under the mount option `hidepid`.
    pub(crate) fn are_hidden(&self) -> bool {
        !self.living.contains_key(&1)
    }

    pub(crate) fn ancestors<'a>(&'a self, of: &Process) -> impl Iterator<Item = &'a Process> {
        std::iter::successors(self.living.get(&of.parent), |process| {
            self.living.get(&process.parent)
        })
        .take(DEEPEST_TREE)
    }

    pub(crate) fn find(&self, pid: u32, start: u64) -> Option<&Process> {
        self.living.get(&pid).filter(|process| process.start == start)
    }

    /// Scans the processes again. In the very first scan, `recent_ticks` are those of whole lives.
    pub(crate) fn refresh(&mut self, root: &Dir) {
        self.refresh_unless(root, |_| false);
    }

    /// Scans the processes again on the live machine, without reading about the processes that have not run. What
    /// others can do to such a process, such as changing its priority, shows only later.
    pub(crate) fn refresh_cheaply(&mut self, clocks: &mut CpuClocks) {
        clocks.begin_look();
        self.refresh_unless(&Dir::live(), |pid| clocks.has_been_idle(pid));
    }

    fn refresh_unless(&mut self, root: &Dir, mut is_unchanged: impl FnMut(u32) -> bool) {
        let proc = root.at("proc");
        let mut now = Self { living: HashMap::with_capacity(self.living.len()), ..Self::default() };
        for entry in fs::read_dir(proc.path()).into_iter().flatten().flatten() {
            let Some(pid) = entry.file_name().to_str().and_then(|name| name.parse().ok()) else {
                continue;
            };
            let known = self.living.get(&pid);
            let is_orphan = known
                .is_some_and(|known| known.parent != 0 && !self.living.contains_key(&known.parent));
            if is_unchanged(pid) && !is_orphan {
                now.living.extend(known.map(|known| (pid, known.clone())));
                continue;
            }
            let Some(mut process) = Process::read(&Dir::new(entry.path())) else { continue };
            // A process must run to change its user.
            let unchanged = self.find(process.pid, process.start).filter(|before| {
                before.own_ticks == process.own_ticks && before.program == process.program
            });
            let Some(uid) =
                unchanged.map(|before| before.uid).or_else(|| Some(entry.metadata().ok()?.uid()))
            else {
                continue;
            };
            process.uid = uid;
            now.living.insert(process.pid, process);
        }
        now.count_since(self);
        *self = now;
    }

    /// Under cgroup v2 one `slurmstepd` is always there; a job's has the job in its title, as in `[42.batch]`.
    pub(crate) fn has_slurm_job(&self, root: &Dir, except: Option<&str>) -> bool {
        let title = |process: &Process| {
            root.text(&format!("proc/{}/cmdline", process.pid)).unwrap_or_default()
        };
        let is_of_a_job = |title: String| {
            title
                .split_once('[')
                .is_some_and(|(_, step)| step.split(['.', ']', '+']).next() != except)
        };
        self.iter().any(|process| process.program == "slurmstepd" && is_of_a_job(title(process)))
    }
}

#[cfg(test)]
pub(crate) mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    /// A line of `stat` with these ticks of its own and of its reaped children.
    pub(crate) fn stat(pid: u32, program: &str, parent: u32, own: u64, reaped: u64) -> String {
        format!(
            "{pid} ({program}) S {parent} 1 1 0 -1 0 0 0 0 0 {own} 0 {reaped} 0 20 0 1 0 {pid}00 0 10"
        )
    }

    pub(crate) fn table(processes: impl IntoIterator<Item = Process>) -> Processes {
        let living = processes.into_iter().map(|process| (process.pid, process)).collect();
        Processes { living, ..Processes::default() }
    }

    #[test]
    fn without_process_1_the_others_are_hidden() {
        let process = |pid| Process { pid, ..Process::default() };
        assert!(table([process(77)]).are_hidden());
        assert!(!table([process(1), process(77)]).are_hidden());
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]
        #[test]
        fn no_program_name_shifts_the_fields(program in "[a )(\n1]{0,15}") {
            let process = Process::parse(&stat(7, &program, 3, 42, 0)).unwrap();
            prop_assert_eq!((process.program, process.parent, process.own_ticks), (program, 3, 42));
        }
    }
}
