//! Runs a burn-in in a child process, so that the agent goes on reporting whatever happens to the child.

use std::os::unix::process::ExitStatusExt;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::Result;
use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use profiler_core::burn_in::{BurnIn, BurnInOrder};

use super::Options;
use crate::child::Captured;
use crate::config::Config;
use crate::process::termination::Termination;

/// Filling and checking the memory add to the period. The server raises an alert five minutes after this overrun.
const LONGEST_OVERRUN: Duration = Duration::from_mins(25);
const STOP_TIMEOUT: Duration = Duration::from_mins(1);

pub(super) struct BurnInRun {
    child: Captured,
    /// The report as far as it is known before the burn-in has ended.
    begun: BurnIn,
    /// When the child is given up on, and whether that is because it was asked to stop.
    deadline: Instant,
    is_stopping: bool,
    /// Delays the agent's exit until it has recorded why it ends, or a reboot would pass for a crash.
    termination: Termination,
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
        let deadline =
            Instant::now() + Duration::try_from_secs_f64(begun.wanted_s)? + LONGEST_OVERRUN;
        let (termination, child) = (Termination::postpone()?, Captured::start(&mut command)?);
        Ok(Self { child, begun, deadline, is_stopping: false, termination })
    }

    pub(super) fn has_ended(&mut self) -> bool {
        !self.child.is_running()
            || Instant::now() > self.deadline
            || self.termination.is_requested()
    }

    /// Asks the burn-in to stop. It still reports what it has found.
    pub(super) fn ask_to_stop(&mut self) {
        (self.deadline, self.is_stopping) = (Instant::now() + STOP_TIMEOUT, true);
        kill(Pid::from_raw(self.child.pid().cast_signed()), Signal::SIGTERM).ok();
    }

    /// The result, and the guard that ends the agent when it is dropped, if the agent has been told to end.
    pub(super) fn finish(self) -> (BurnIn, Termination) {
        let Self { mut child, mut begun, is_stopping, termination, .. } = self;
        let has_hung = child.is_running() && !is_stopping && !termination.is_requested();
        child.kill();
        let output = child.output();
        if let Some(report) =
            output.iter().find_map(|output| serde_json::from_str(&output.stdout).ok())
        {
            return (BurnIn { ordered_at: begun.ordered_at, ..report }, termination);
        }
        let signal =
            output.iter().find_map(|output| Signal::try_from(output.status.signal()?).ok());
        let ending = match output {
            _ if termination.is_requested() => "its agent was stopped".into(),
            _ if has_hung => "it hung under the load".into(),
            Ok(output) => format!("its process ended ({}){}", output.status, output.last_words()),
            Err(error) => format!("its process: {error}"),
        };
        // Faulty hardware may crash the child, whereas a kill comes from a person or the kernel.
        let has_crashed = matches!(
            signal,
            Some(Signal::SIGSEGV | Signal::SIGBUS | Signal::SIGILL | Signal::SIGFPE)
        );
        if has_hung || has_crashed {
            begun.failures.push(ending);
        } else {
            begun.stopped = Some(ending);
        }
        (begun.until(chrono::Utc::now()), termination)
    }
}
