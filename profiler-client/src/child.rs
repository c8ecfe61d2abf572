//! A child process whose output is collected, and which is killed if it is given up on.

use std::io::{self, Read};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::mpsc::{self, Receiver};
use std::thread;
use std::time::Duration;

use anyhow::{Result, ensure};

/// A process that the child left behind, and that cannot be ended, may hold its pipes open for ever.
const PIPE_TIMEOUT: Duration = Duration::from_secs(10);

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

    /// Keeps only the last so many bytes of its output and of its errors.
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

    /// Ends it, unless it has ended.
    pub(crate) fn kill(&mut self) {
        self.child.kill().and_then(|()| self.child.wait()).ok();
    }

    /// Waits for it to end.
    pub(crate) fn output(mut self) -> io::Result<Output> {
        let status = self.child.wait()?;
        let [stdout, stderr] = [&self.stdout, &self.stderr]
            .map(|pipe| pipe.recv_timeout(PIPE_TIMEOUT).unwrap_or_default());
        Ok(Output { status, stdout, stderr })
    }

    /// Its output, or if it failed what it said about that.
    pub(crate) fn finish(self) -> Result<String> {
        let Output { status, stdout, stderr } = self.output()?;
        ensure!(status.success(), "{} ({status})", stderr.trim().trim_start_matches("error: "));
        Ok(stdout)
    }
}

impl Drop for Captured {
    fn drop(&mut self) {
        self.kill();
    }
}
