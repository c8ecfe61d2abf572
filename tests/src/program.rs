//! Runs a built program in a temporary home, with none of the user's settings.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use serde_json::Value;
use tempfile::{NamedTempFile, TempDir};

pub struct Home(TempDir);

impl Default for Home {
    fn default() -> Self {
        let home = Self(tempfile::tempdir().unwrap());
        // These keep the programs from the machine's own files in /etc.
        home.write(".config/cluster-profiler/profiler.toml", "");
        home.write(".config/cluster-profiler/client.toml", "");
        home
    }
}

impl Home {
    pub fn path(&self, relative: &str) -> String {
        self.0.path().join(relative).display().to_string()
    }

    pub fn write(&self, relative: &str, content: impl AsRef<[u8]>) -> String {
        let path = self.path(relative);
        fs::create_dir_all(Path::new(&path).parent().unwrap()).unwrap();
        fs::write(&path, content).unwrap();
        path
    }

    /// The program's path. `cargo test --workspace` has built it.
    pub fn program(name: &str) -> PathBuf {
        let beside_tests = || std::env::current_exe().unwrap().ancestors().nth(2).unwrap().into();
        let path = std::env::var_os("PROFILER_TEST_BIN")
            .map_or_else(beside_tests, PathBuf::from)
            .join(name);
        assert!(path.exists(), "{} is not built: test with --workspace", path.display());
        path
    }

    pub fn command(&self, program: &str, args: &[&str]) -> Command {
        let mut command = Command::new(Self::program(program));
        command
            .args(args)
            .env_clear()
            .env("HOME", self.0.path())
            .env("PATH", std::env::var_os("PATH").unwrap());
        command
            .env("PROFILER_STATE_DIR", self.path("state"))
            .current_dir(self.0.path())
            .stdin(Stdio::null());
        command
    }

    pub fn run(&self, program: &str, args: &[&str]) -> Ran {
        Ran::of(&mut self.command(program, args))
    }
}

#[derive(Debug)]
pub struct Ran {
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Ran {
    pub fn of(command: &mut Command) -> Self {
        let output = command.output().unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Self {
            code: output.status.code(),
            stdout: text(output.stdout),
            stderr: text(output.stderr),
        }
    }

    /// The output of the program, which must have succeeded.
    #[track_caller]
    pub fn ok(self) -> String {
        assert_eq!(self.code, Some(0), "{self:#?}");
        self.stdout
    }

    #[track_caller]
    pub fn profile(self) -> Value {
        let profile: Value = serde_json::from_str(&self.stdout).unwrap_or_default();
        let code = if profile["failed"] == serde_json::json!({}) { 0 } else { 3 };
        assert_eq!(
            self.code,
            Some(code),
            "a failed benchmark, and nothing else, gives 3: {self:#?}"
        );
        profile
    }

    #[track_caller]
    pub fn json(self) -> Value {
        serde_json::from_str(&self.ok()).unwrap()
    }

    #[track_caller]
    pub fn fails_with(self, cause: &str) -> Self {
        assert!(
            self.code != Some(0) && self.stderr.contains(cause),
            "expected {cause:?} of {self:#?}"
        );
        self
    }
}

/// A program in the background, which is killed when this is dropped.
pub struct Running {
    child: Child,
    log: NamedTempFile,
}

impl Running {
    pub fn start(command: &mut Command) -> Self {
        let log = NamedTempFile::new().unwrap();
        let open = || File::options().append(true).open(log.path()).unwrap();
        Self { child: command.stdout(open()).stderr(open()).spawn().unwrap(), log }
    }

    pub fn pid(&self) -> u32 {
        self.child.id()
    }

    pub fn log(&self) -> String {
        fs::read_to_string(self.log.path()).unwrap()
    }

    pub fn has_ended(&mut self) -> bool {
        self.child.try_wait().unwrap().is_some()
    }

    pub fn signal(&mut self, signal: Signal) {
        if !self.has_ended() {
            kill(Pid::from_raw(self.pid() as i32), signal).unwrap();
        }
    }

    /// `kill -9`.
    pub fn kill(&mut self) {
        self.signal(Signal::SIGKILL);
        self.child.wait().unwrap();
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        self.kill();
        if std::thread::panicking() {
            eprintln!("--- the log of a program in the background:\n{}", self.log());
        }
    }
}
