//! Tells which processes have not run since the last scan, for far less than reading about them costs.

use std::collections::HashMap;

use nix::sys::time::TimeSpec;
use nix::time::{clock_getcpuclockid, clock_gettime};
use nix::unistd::Pid;

/// An idle process can still lose memory to swap, so each is read again after this many scans.
const LOOKS_BETWEEN_READS: u32 = 60;

/// Each process's CPU time in nanoseconds. A new process that reuses a PID will not have the same time.
#[derive(Default)]
pub(crate) struct CpuClocks {
    before: HashMap<u32, TimeSpec>,
    now: HashMap<u32, TimeSpec>,
    looks: u32,
}

impl CpuClocks {
    pub(super) fn begin_look(&mut self) {
        std::mem::swap(&mut self.before, &mut self.now);
        self.now.clear();
        self.looks = self.looks.wrapping_add(1);
    }

    pub(super) fn has_been_idle(&mut self, pid: u32) -> bool {
        let clock = clock_getcpuclockid(Pid::from_raw(pid.cast_signed()));
        let Ok(time) = clock.and_then(clock_gettime) else { return false };
        self.now.insert(pid, time);
        let is_due = pid.wrapping_add(self.looks).is_multiple_of(LOOKS_BETWEEN_READS);
        self.before.get(&pid) == Some(&time) && time != TimeSpec::new(0, 0) && !is_due
    }
}
