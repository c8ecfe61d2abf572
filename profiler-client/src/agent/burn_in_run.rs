//! Runs a burn-in in a child process, so that the agent goes on reporting whatever happens to that.

use std::process::{Command, Stdio};

use anyhow::Result;
use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use profiler_core::burn_in::{BurnIn, BurnInOrder};

use super::Options;
use crate::child::Captured;
use crate::config::Config;

pub(super) struct BurnInRun {
    child: Captured,
    /// What is known of it before it has ended.
    begun: BurnIn,
}

/// The report on an order, before anything has been measured.
pub(super) fn blank(order: BurnInOrder, options: &Options) -> BurnIn {
    let report = BurnIn::new(options.node.clone(), order.seconds, chrono::Utc::now());
    BurnIn { ordered_at: Some(order.ordered_at), ..report }
}

impl BurnInRun {
    pub(super) fn start(begun: BurnIn, options: &Options, config: &Config) -> Result<Self> {
        let mut command = Command::new("/proc/self/exe");
        command
            .args(["burn-in", "--json", "--no-report", "--config=/dev/null"])
            .arg(format!("--for={}ms", (1e3 * begun.wanted_s).round()))
            .args(["--gpu-settings", &serde_json::to_string(&config.gpu)?])
            .args(["--node", options.node.as_str()])
            .stdin(Stdio::null());
        if let Some(folder) = &options.scratch {
            command.arg("--scratch").arg(folder);
        }
        Ok(Self { child: Captured::start(&mut command)?, begun })
    }

    pub(super) fn has_ended(&mut self) -> bool {
        !self.child.is_running()
    }

    /// It still says what it has found.
    pub(super) fn ask_to_stop(&self) {
        kill(Pid::from_raw(self.child.pid().cast_signed()), Signal::SIGTERM).ok();
    }

    /// The result of a run that has ended. Faulty hardware may crash it, and only people and the kernel kill it.
    pub(super) fn finish(self) -> BurnIn {
        use std::os::unix::process::ExitStatusExt;

        let Self { child, mut begun } = self;
        let output = match child.output() {
            Ok(output) => output,
            Err(error) => return BurnIn { stopped: Some(error.to_string()), ..begun },
        };
        if let Ok(report) = serde_json::from_str(&output.stdout) {
            return BurnIn { ordered_at: begun.ordered_at, ..report };
        }
        let ending = format!("its process ended ({}){}", output.status, output.last_words());
        match output.status.signal().and_then(|number| Signal::try_from(number).ok()) {
            Some(Signal::SIGSEGV | Signal::SIGBUS | Signal::SIGILL | Signal::SIGFPE) => {
                begun.failures.push(ending)
            }
            _ => begun.stopped = Some(ending),
        }
        begun
    }
}
