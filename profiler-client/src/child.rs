//! A child process whose output is collected, and which is killed if it is given up on.

use std::io::{self, Read};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::mpsc::{self, Receiver};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use nix::unistd::Pid;
use profiler_core::text::shortened;

/// A process that the child left behind, and that cannot be ended, may hold its pipes open for ever.
const PIPE_TIMEOUT: Duration = Duration::from_secs(10);

/// A process that is stuck in a dead disk or mount outlives a kill.
const KILL_TIMEOUT: Duration = Duration::from_secs(2);
const POLL_INTERVAL: Duration = Duration::from_millis(10);

/// Only the end of a site's command's output is of use, however much it prints.
pub(crate) const KEPT_BYTES: usize = 16 << 10;
const QUOTED_LINES: usize = 3;
pub(crate) const QUOTED_CHARACTERS: usize = 250;

/// A command from the configuration. It gets no input, and none of our tokens.
pub(crate) fn site_command(words: &[String]) -> Command {
    let mut command = Command::new(&words[0]);
    command.args(&words[1..]).stdin(Stdio::null());
    for secret in ["PROFILER_TOKEN", "PROFILER_TOKEN_FILE", "PROFILER_ADMIN_TOKEN"] {
        command.env_remove(secret);
    }
    command
}

/// The lines that are not blank, last first.
pub(crate) fn last_lines(text: &str) -> impl Iterator<Item = &str> {
    text.rsplit(['\n', '\r']).map(str::trim).filter(|line| !line.is_empty())
}

pub(crate) struct Captured {
    child: Child,
    stdout: Receiver<String>,
    stderr: Receiver<String>,
}

pub(crate) struct Output {
    pub(crate) status: ExitStatus,
    pub(crate) stdout: String,
    pub(crate) stderr: String,
}

impl Output {
    /// The end of the child's standard error, or else of its output, as the end of a sentence.
    pub(crate) fn last_words(&self) -> String {
        let text = if self.stderr.trim().is_empty() { &self.stdout } else { &self.stderr };
        let mut lines: Vec<String> = last_lines(text)
            .take(QUOTED_LINES)
            .map(|line| shortened(line, QUOTED_CHARACTERS))
            .collect();
        lines.reverse();
        if lines.is_empty() { String::new() } else { format!(": {}", lines.join(" / ")) }
    }
}

/// Reads a pipe to its end, and keeps at least the last `kept` bytes.
fn collect(pipe: Option<impl Read + Send + 'static>, kept: usize) -> Receiver<String> {
    let (sender, receiver) = mpsc::channel();
    thread::spawn(move || {
        let (mut pipe, mut bytes) = (pipe?, Vec::new());
        while pipe.by_ref().take(kept as u64).read_to_end(&mut bytes).is_ok_and(|read| read > 0) {
            bytes.drain(..bytes.len().saturating_sub(kept));
        }
        sender.send(String::from_utf8_lossy(&bytes).into_owned()).ok()
    });
    receiver
}

impl Captured {
    pub(crate) fn start(command: &mut Command) -> io::Result<Self> {
        Self::start_keeping(command, usize::MAX)
    }

    /// Starts a child, and keeps only this many of the last bytes of its output and of its errors.
    pub(crate) fn start_keeping(command: &mut Command, bytes: usize) -> io::Result<Self> {
        let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn()?;
        let (stdout, stderr) =
            (collect(child.stdout.take(), bytes), collect(child.stderr.take(), bytes));
        Ok(Self { child, stdout, stderr })
    }

    pub(crate) fn pid(&self) -> u32 {
        self.child.id()
    }

    pub(crate) fn is_running(&mut self) -> bool {
        matches!(self.child.try_wait(), Ok(None))
    }

    /// Waits for the child to end, and returns whether it did so in time.
    pub(crate) fn ends_within(&mut self, timeout: Duration) -> bool {
        let started = Instant::now();
        while self.is_running() && started.elapsed() < timeout {
            thread::sleep(POLL_INTERVAL);
        }
        !self.is_running()
    }

    /// Kills the child, unless it has ended.
    pub(crate) fn kill(&mut self) {
        self.child.kill().ok();
        self.ends_within(KILL_TIMEOUT);
    }

    /// The output of a child that has ended, or has been killed.
    pub(crate) fn output(mut self) -> io::Result<Output> {
        let status = self
            .child
            .try_wait()?
            .ok_or_else(|| io::Error::other("it hangs, and cannot be ended"))?;
        let [stdout, stderr] = [&self.stdout, &self.stderr]
            .map(|pipe| pipe.recv_timeout(PIPE_TIMEOUT).unwrap_or_default());
        Ok(Output { status, stdout, stderr })
    }

    /// The child's output, or if it failed what it said about that.
    pub(crate) fn finish(self) -> Result<String> {
        let Output { status, stdout, stderr } = self.output()?;
        ensure!(status.success(), "{} ({status})", stderr.trim().trim_start_matches("error: "));
        Ok(stdout)
    }
}

impl Drop for Captured {
    fn drop(&mut self) {
        self.kill();
        if self.is_running() {
            let pid = Pid::from_raw(self.pid().cast_signed());
            thread::spawn(move || nix::sys::wait::waitpid(pid, None));
        }
    }
}
