//! The processes of a node, and how much CPU each used between two looks.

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

/// Deeper than any real tree. A loop can arise only from a PID that is used again.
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
    pub(crate) user_ticks: u64,
    reaped_user_ticks: u64,
    /// It is a zombie, which waits only for its parent to notice.
    has_ended: bool,
    own_ticks: u64,
    /// Of the children that it has waited for.
    reaped_ticks: u64,
    /// Since the last look, with the children that came and went meanwhile.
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
pub(crate) struct Processes(HashMap<u32, Process>);

impl Processes {
    pub(crate) fn iter(&self) -> impl Iterator<Item = &Process> {
        self.0.values()
    }

    pub(crate) fn ancestors<'a>(&'a self, of: &Process) -> impl Iterator<Item = &'a Process> {
        std::iter::successors(self.0.get(&of.parent), |process| self.0.get(&process.parent))
            .take(DEEPEST_TREE)
    }

    pub(crate) fn find(&self, pid: u32, start: u64) -> Option<&Process> {
        self.0.get(&pid).filter(|process| process.start == start)
    }

    /// Looks again. In the very first look, `recent_ticks` are those of whole lives.
    pub(crate) fn refresh(&mut self, root: &Dir) {
        self.refresh_unless(root, |_| false);
    }

    /// The same on the live machine, without reading about the processes that have not run. What others
    /// can do to such a process, such as changing its priority, shows only later.
    pub(crate) fn refresh_cheaply(&mut self, clocks: &mut CpuClocks) {
        clocks.begin_look();
        self.refresh_unless(&Dir::live(), |pid| clocks.has_been_idle(pid));
    }

    fn refresh_unless(&mut self, root: &Dir, mut is_unchanged: impl FnMut(u32) -> bool) {
        let proc = root.at("proc");
        let mut now = Self(HashMap::with_capacity(self.0.len()));
        for entry in fs::read_dir(proc.path()).into_iter().flatten().flatten() {
            let Some(pid) = entry.file_name().to_str().and_then(|name| name.parse().ok()) else {
                continue;
            };
            let known = self.0.get(&pid);
            let is_orphan =
                known.is_some_and(|known| known.parent != 0 && !self.0.contains_key(&known.parent));
            if is_unchanged(pid) && !is_orphan {
                now.0.extend(known.map(|known| (pid, known.clone())));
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
            now.0.insert(process.pid, process);
        }
        now.count_since(self);
        *self = now;
    }

    fn count_since(&mut self, before: &Self) {
        // A child's whole time passes to its parent when it ends, but some was counted while it ran.
        let mut counted = HashMap::<u32, u64>::new();
        for ended in before.iter().filter(|process| self.find(process.pid, process.start).is_none())
        {
            if let Some(heir) = before
                .ancestors(ended)
                .find(|ancestor| self.find(ancestor.pid, ancestor.start).is_some())
            {
                *counted.entry(heir.pid).or_default() += ended.own_ticks + ended.reaped_ticks;
            }
        }
        for process in self.0.values_mut() {
            let (own, reaped) = before
                .find(process.pid, process.start)
                .map_or((0, 0), |was| (was.own_ticks, was.reaped_ticks));
            let reaped = reaped + counted.get(&process.pid).unwrap_or(&0);
            process.recent_ticks =
                process.own_ticks.saturating_sub(own) + process.reaped_ticks.saturating_sub(reaped);
        }
    }

    /// Under cgroup v2 one `slurmstepd` is always there; a job's has the job in its title.
    pub(crate) fn has_slurm_job(&self, root: &Dir) -> bool {
        let title = |process: &Process| {
            root.text(&format!("proc/{}/cmdline", process.pid)).unwrap_or_default()
        };
        self.iter().any(|process| process.program == "slurmstepd" && title(process).contains('['))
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

    fn table(lines: &[String]) -> Processes {
        Processes(
            lines
                .iter()
                .filter_map(|line| Process::parse(line))
                .map(|process| (process.pid, process))
                .collect(),
        )
    }

    #[test]
    fn short_lived_children_count_and_long_lived_ones_count_once() {
        let before = table(&[stat(1, "make", 0, 10, 0), stat(2, "cc", 1, 400, 0)]);
        // The compiler ran 30 ticks more, and others came and went with 70.
        let mut after = table(&[stat(1, "make", 0, 11, 500), stat(3, "new", 1, 5, 0)]);
        after.count_since(&before);
        assert_eq!((after.0[&1].recent_ticks, after.0[&3].recent_ticks), (101, 5));
    }

    #[test]
    fn a_pid_that_is_used_again_is_another_process() {
        let mut after = table(&[stat(2, "new", 0, 5, 0).replace(" 200 ", " 999 ")]);
        after.count_since(&table(&[stat(2, "old", 0, 400, 0)]));
        assert_eq!(after.0[&2].recent_ticks, 5);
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
