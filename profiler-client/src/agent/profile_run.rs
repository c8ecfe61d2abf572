//! Runs a profile in a child process, so that the agent stays small, and measures the work beside it.

use std::process::{Command, Stdio};
use std::thread;
use std::time::Duration;

use anyhow::Result;
use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use profiler_core::profile::Profile;

use super::Options;
use crate::child::Captured;
use crate::config::Config;
use crate::load::CpuTimes;
use crate::process::{Process, tree};
use crate::root::{CpuSet, Dir};

const POLL_INTERVAL: Duration = Duration::from_millis(400);

pub(super) struct ProfileRun {
    child: Captured,
}

impl ProfileRun {
    pub(super) fn start(options: &Options, config: &Config) -> Result<Self> {
        // Run the same build as this process, even if an upgrade has replaced the file.
        let mut command = Command::new("/proc/self/exe");
        command
            .args(["profile", "--json", "--no-report", "--wait=0", "--config=/dev/null"])
            .args(["--site-benchmarks", &serde_json::to_string(&config.benchmarks)?])
            .args(["--gpu-settings", &serde_json::to_string(&config.gpu)?])
            .args(["--node", options.node.as_str()])
            .stdin(Stdio::null());
        if let Some(folder) = &options.scratch {
            command.arg("--scratch").arg(folder);
        }
        Ok(Self { child: Captured::start(&mut command)? })
    }

    /// Sleeps for one poll, or for `longest` if that is less, and returns the cores of user time that
    /// others used meanwhile. The child's descendants count as others unless `finds_descendants` is set.
    pub(super) fn poll(&self, longest: Duration, cpus: &CpuSet, finds_descendants: bool) -> f64 {
        let pid = self.child.pid();
        let others_ticks = || {
            let all = CpuTimes::read(&Dir::live()).totals(cpus)[0];
            let own = if finds_descendants {
                tree::user_ticks(pid)
            } else {
                Process::read(&Dir::live().at(&format!("proc/{pid}")))?.user_ticks
            };
            Some(all as f64 - own as f64)
        };
        let before = others_ticks();
        thread::sleep(longest.min(POLL_INTERVAL));
        // Over less than a whole poll, a tick or two would look like a core.
        before.zip(others_ticks()).map_or(0.0, |(before, after)| {
            (after - before)
                / rustix::param::clock_ticks_per_second() as f64
                / POLL_INTERVAL.as_secs_f64()
        })
    }

    pub(super) fn has_ended(&mut self) -> bool {
        !self.child.is_running()
    }

    /// The profile of a run that has ended.
    pub(super) fn finish(self) -> Result<Profile> {
        Ok(serde_json::from_str(&self.child.finish()?)?)
    }

    /// Ends the child and all that it has started.
    pub(super) fn stop(self) {
        // Suspend the child first, so that it starts no further benchmark while its descendants are ended.
        kill(Pid::from_raw(self.child.pid().cast_signed()), Signal::SIGSTOP).ok();
        tree::NewDescendants::of(self.child.pid()).kill();
    }
}
