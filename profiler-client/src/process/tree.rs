//! A process with all that descend from it: how much CPU they have used, and ending them.

use std::time::Duration;

use nix::sys::signal::{Signal, kill};
use nix::sys::wait::{WaitPidFlag, waitpid};
use nix::unistd::Pid;

use super::{Process, Processes};
use crate::root::Dir;

/// A process may start another as it is killed, so the descendants are searched for again, up to this many times.
const KILL_ROUNDS: usize = 50;
const KILL_PAUSE: Duration = Duration::from_millis(10);

fn all_processes() -> Processes {
    let mut processes = Processes::default();
    processes.refresh(&Dir::live());
    processes
}

/// Makes this process the parent of any descendant whose own parent ends, so that none is lost.
pub(crate) fn adopt_orphans() -> nix::Result<()> {
    nix::sys::prctl::set_child_subreaper(true)
}

/// The ticks in user code of a process and all its descendants, living or ended.
pub(crate) fn user_ticks(pid: u32) -> u64 {
    let processes = all_processes();
    let is_member = |process: &&Process| {
        process.pid == pid || processes.ancestors(process).any(|ancestor| ancestor.pid == pid)
    };
    processes
        .iter()
        .filter(is_member)
        .map(|process| process.user_ticks + process.reaped_user_ticks)
        .sum()
}

/// The children that a process has had since some time, and their descendants.
pub(crate) struct NewDescendants {
    parent: u32,
    /// The time from which children count, in ticks since boot. A shell that became this process may have left it older
    /// children.
    started_from: u64,
}

impl NewDescendants {
    /// All the descendants of a process.
    pub(crate) fn of(parent: u32) -> Self {
        Self { parent, started_from: 0 }
    }

    /// A child that this process has just started, and whatever that child leaves behind.
    pub(crate) fn of_child(pid: u32) -> Self {
        let child = Process::read(&Dir::live().at(&format!("proc/{pid}")));
        Self {
            parent: std::process::id(),
            started_from: child.map_or(u64::MAX, |child| child.start),
        }
    }

    pub(crate) fn kill(&self) {
        for _ in 0..KILL_ROUNDS {
            let (processes, mut any_alive) = (all_processes(), false);
            let is_member = |process: &&Process| {
                let mut line = std::iter::once(*process).chain(processes.ancestors(process));
                line.any(|link| link.parent == self.parent && link.start >= self.started_from)
            };
            for process in processes.iter().filter(is_member) {
                let pid = Pid::from_raw(process.pid.cast_signed());
                // Either call fails only for a process that has gone, or that is not ours to wait for.
                any_alive |= kill(pid, Signal::SIGKILL).is_ok() && !process.has_ended;
                waitpid(pid, Some(WaitPidFlag::WNOHANG)).ok();
            }
            if !any_alive {
                return;
            }
            std::thread::sleep(KILL_PAUSE);
        }
    }
}
