//! A child process whose output is collected, and which is killed if it is given up on.

use std::io::{self, Read};
use std::process::{Child, Command, Stdio};
use std::thread::{self, JoinHandle};

use anyhow::{Result, ensure};

pub(crate) struct Captured {
    child: Child,
    /// Its output and its errors.
    pipes: Option<[JoinHandle<String>; 2]>,
}

fn collect(pipe: Option<impl Read + Send + 'static>) -> JoinHandle<String> {
    thread::spawn(move || {
        let mut bytes = Vec::new();
        pipe.map(|mut pipe| pipe.read_to_end(&mut bytes));
        String::from_utf8_lossy(&bytes).into_owned()
    })
}

impl Captured {
    pub(crate) fn start(command: &mut Command) -> io::Result<Self> {
        let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn()?;
        Ok(Self {
            pipes: Some([collect(child.stdout.take()), collect(child.stderr.take())]),
            child,
        })
    }

    pub(crate) fn pid(&self) -> u32 {
        self.child.id()
    }

    pub(crate) fn is_running(&mut self) -> bool {
        matches!(self.child.try_wait(), Ok(None))
    }

    /// Its output, or if it failed what it said about that.
    pub(crate) fn finish(mut self) -> Result<String> {
        let status = self.child.wait()?;
        let [output, errors] = self
            .pipes
            .take()
            .map(|pipes| pipes.map(|pipe| pipe.join().unwrap_or_default()))
            .unwrap_or_default();
        ensure!(status.success(), "{} ({status})", errors.trim().trim_start_matches("error: "));
        Ok(output)
    }
}

impl Drop for Captured {
    fn drop(&mut self) {
        self.child.kill().and_then(|()| self.child.wait()).ok();
    }
}
