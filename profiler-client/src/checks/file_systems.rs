//! Whether a file system is there, answers, can be written and has room.

use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use nix::sys::statvfs::statvfs;
use profiler_core::text::{bytes, shortened};

use super::{LONGEST_WAIT, Verdict};
use crate::probe::Probe;
use crate::root::{Dir, unescaped};

pub(super) const SCRATCH: &str = "scratch";

/// How long one check waits for a file system's answer, and for a write to it.
#[derive(Clone, Copy)]
pub(super) struct Timeouts {
    answer: Duration,
    write: Duration,
}

impl Timeouts {
    pub(super) const FOR_TWO_LOOKS: Self =
        Self { answer: Duration::from_secs(10), write: Duration::from_secs(10) };
    /// The timeouts of `profiler-client check`. A job may be waiting for the result, so a write that is merely slow is
    /// not waited for.
    pub(super) const FOR_ONE_LOOK: Self =
        Self { answer: Duration::from_secs(20), write: Duration::from_millis(500) };
}

/// A file system is full with less than this share free, and less than this many bytes.
const FULL_BELOW_SHARE: f64 = 0.01;
const FULL_BELOW_BYTES: u64 = 1 << 30;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Use {
    Readable,
    Writable,
    /// Any folder, in which the agent itself may write.
    Scratch,
}

#[derive(Clone, Debug, PartialEq)]
enum Trouble {
    Hung,
    /// A fault, as the end of a sentence about the file system.
    Fault(String),
    /// Why the agent cannot tell the file system's state.
    Unknown(String),
}

pub(super) struct FileSystem {
    path: PathBuf,
    usage: Use,
    /// The mount point that first held the path. A scratch folder outlasts its disk, as an empty folder.
    mount_point: Option<PathBuf>,
    state: Probe<Result<PathBuf, Trouble>>,
    write: Probe<Result<(), Trouble>>,
    timeouts: Timeouts,
    /// The result of the last finished write.
    last_write: Result<(), Trouble>,
    writing_since: Option<Instant>,
    /// Whether the file system gave the last check no answer.
    is_hung: bool,
}

impl FileSystem {
    pub(super) fn new(path: &Path, usage: Use, timeouts: Timeouts) -> Self {
        Self {
            path: path.into(),
            usage,
            mount_point: None,
            state: Probe::default(),
            write: Probe::default(),
            timeouts,
            last_write: Err(Trouble::Unknown("a write to it has not ended yet".into())),
            writing_since: None,
            is_hung: false,
        }
    }

    /// The check's name and its verdict.
    pub(super) fn check(&mut self) -> (String, Verdict) {
        let path = shortened(&self.path.to_string_lossy(), 500);
        let (name, what) = match self.usage {
            Use::Scratch => (SCRATCH.into(), "scratch folder"),
            _ => (format!("file system {path}"), "file system"),
        };
        let outcome = self.probe();
        self.is_hung = outcome == Err(Trouble::Hung);
        let verdict = match outcome {
            Ok(()) if self.usage == Use::Readable => {
                Verdict::Passed(format!("{path} is mounted, and answers"))
            }
            Ok(()) => Verdict::Passed(format!("{path} is writable, and has room")),
            Err(Trouble::Hung) => Verdict::Failed(format!("the {what} {path} does not answer")),
            Err(Trouble::Fault(fault)) => Verdict::Failed(format!("the {what} {path} {fault}")),
            Err(Trouble::Unknown(why)) => Verdict::NotRun(why),
        };
        (name, verdict)
    }

    pub(super) fn is_hung_scratch(&self) -> bool {
        self.is_hung && self.usage == Use::Scratch
    }

    fn probe(&mut self) -> Result<(), Trouble> {
        let (path, usage) = (self.path.clone(), self.usage);
        let point = self
            .state
            .ask(self.timeouts.answer, move || examine(&path, usage))
            .ok_or(Trouble::Hung)??;
        let known = self.mount_point.get_or_insert_with(|| point.clone());
        if !point.starts_with(&known) {
            let text = format!("has lost its file system: {} is not mounted", known.display());
            return Err(Trouble::Fault(text));
        }
        *known = point;
        if usage != Use::Scratch {
            return Ok(());
        }
        let (path, since) =
            (self.path.clone(), *self.writing_since.get_or_insert_with(Instant::now));
        match self.write.ask(self.timeouts.write, move || try_writing(&path)) {
            Some(outcome) => (self.last_write, self.writing_since) = (outcome, None),
            None if since.elapsed() > LONGEST_WAIT => return Err(Trouble::Hung),
            None => {}
        }
        self.last_write.clone()
    }
}

/// The mount point that holds the path.
fn examine(path: &Path, usage: Use) -> Result<PathBuf, Trouble> {
    let unusable = |error: io::Error| match error.kind() {
        ErrorKind::NotFound => Trouble::Fault("is missing".into()),
        ErrorKind::PermissionDenied => {
            Trouble::Unknown("the agent's user may not look at it".into())
        }
        _ => Trouble::Fault(format!("cannot be used: {error}")),
    };
    let space = statvfs(path).map_err(|error| unusable(error.into()))?;
    let path = path.canonicalize().map_err(unusable)?;
    let table = |name| Dir::live().text(name).unwrap_or_default();
    // The scratch folder is written to, which is a better test than any table.
    let hosts = if usage == Use::Scratch { String::new() } else { table("proc/1/mountinfo") };
    let MountView { point, is_read_only, counts_inodes } =
        view(&table("proc/self/mountinfo"), &hosts, &path)?;
    let [free, size] = [space.blocks_available(), space.blocks()]
        .map(|blocks| blocks.saturating_mul(space.fragment_size()));
    Err(Trouble::Fault(match usage {
        Use::Readable | Use::Writable if point != path => "is not mounted".into(),
        Use::Readable => return Ok(point),
        _ if is_read_only => "is read-only".into(),
        _ if free < FULL_BELOW_BYTES && (free as f64) < FULL_BELOW_SHARE * size as f64 => {
            format!("is full: {} of {} is free", bytes(free), bytes(size))
        }
        _ if counts_inodes && space.files() > 0 && space.files_available() == 0 => {
            "is full: it has no inode left".into()
        }
        _ => return Ok(point),
    }))
}

/// A line of `mountinfo`.
struct Mount<'a> {
    device: &'a str,
    /// The folder of the device that is mounted.
    folder: &'a str,
    point: PathBuf,
    options: &'a str,
    kind: &'a str,
    device_options: &'a str,
}

fn holder<'a>(mountinfo: &'a str, path: &Path) -> Option<Mount<'a>> {
    let mount = |line: &'a str| {
        let [_, _, device, folder, point, options, .., kind, _, device_options] =
            Vec::from_iter(line.split(' '))[..]
        else {
            return None;
        };
        Some(Mount {
            device,
            folder,
            point: unescaped(point).into(),
            options,
            kind,
            device_options,
        })
    };
    let holders =
        mountinfo.lines().filter_map(mount).filter(|mount| path.starts_with(&mount.point));
    holders.max_by_key(|mount| mount.point.as_os_str().len())
}

struct MountView {
    point: PathBuf,
    is_read_only: bool,
    /// Ceph makes inodes as they are needed, and a FUSE program may give any figure.
    counts_inodes: bool,
}

/// The mount that holds the path, as jobs find it. A sandbox makes the agent's `own` view of most mounts read-only,
/// and adds or covers some, so process 1's table decides wherever it shows the same device.
fn view(own: &str, hosts: &str, path: &Path) -> Result<MountView, Trouble> {
    let unread = || Trouble::Unknown("the table of mounts cannot be read".into());
    let (own, hosts) = (holder(own, path).ok_or_else(unread)?, holder(hosts, path));
    let is_covered =
        hosts.as_ref().is_some_and(|hosts| hosts.point == path && hosts.device != own.device);
    if is_covered || own.folder.contains("systemd/inaccessible") {
        return Err(Trouble::Unknown("the agent's sandbox hides it".into()));
    }
    let says_read_only =
        |options: &str| options.split(',').any(|option| ["ro", "emergency_ro"].contains(&option));
    let hosts = hosts.filter(|hosts| hosts.device == own.device);
    Ok(MountView {
        counts_inodes: !own.kind.starts_with("fuse") && own.kind != "ceph",
        is_read_only: says_read_only(own.device_options)
            || hosts.as_ref().is_some_and(|hosts| says_read_only(hosts.options)),
        point: hosts.map_or(own.point, |hosts| hosts.point),
    })
}

fn try_writing(folder: &Path) -> Result<(), Trouble> {
    let written = tempfile::tempfile_in(folder).and_then(|mut file| {
        file.write_all(b"check")?;
        file.sync_data()
    });
    written.map_err(|error| match error.kind() {
        // These limits are the agent's own, and no fault of the node.
        ErrorKind::PermissionDenied | ErrorKind::QuotaExceeded => {
            Trouble::Unknown(format!("the agent's user may not write there: {error}"))
        }
        ErrorKind::ReadOnlyFilesystem => Trouble::Fault("is read-only".into()),
        _ => Trouble::Fault(format!("cannot be written: {error}")),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_sandboxs_read_only_view_is_no_fault_and_a_disks_own_is() {
        let mountinfo = "1 0 8:1 / / ro - ext4 /dev/sda1 rw\n\
                         2 1 8:2 / /my\\040data rw - ext4 /dev/sdb1 rw,errors=remount-ro,emergency_ro";
        assert_eq!(seen(mountinfo, "", "/my"), Ok(("/".into(), false)));
        assert_eq!(seen(mountinfo, "", "/my data/x"), Ok(("/my data".into(), true)));
    }

    #[test]
    fn the_hosts_table_decides_and_a_hidden_mount_does_not_pass() {
        let table = |home: &str| format!("1 0 8:1 / / rw - ext4 a rw\n2 1 {home} - ext4 b rw");
        let (sandboxed, hidden) =
            (table("8:2 / /home ro"), table("0:9 /systemd/inaccessible/dir /home ro"));
        assert_eq!(
            seen(&sandboxed, &table("8:2 / /home rw"), "/home"),
            Ok(("/home".into(), false))
        );
        assert_eq!(seen(&sandboxed, &table("8:2 / /home ro"), "/home"), Ok(("/home".into(), true)));
        // The sandbox binds the bare folder onto itself where its file system is not mounted.
        assert_eq!(
            seen(&table("8:1 /home /home ro"), &table("8:3 / /x rw"), "/home"),
            Ok(("/".into(), false))
        );
        for (own, hosts) in [(&hidden, ""), (&table("0:9 / /home ro"), &sandboxed)] {
            assert!(matches!(seen(own, hosts, "/home"), Err(Trouble::Unknown(_))));
        }
    }

    #[test]
    fn a_table_that_cannot_be_read_and_inodes_that_are_not_counted_are_no_fault() {
        assert!(matches!(seen("", "", "/home"), Err(Trouble::Unknown(_))));
        let counts = |kind| {
            let table = format!("1 0 8:1 / / rw shared:1 - {kind} a rw");
            view(&table, "", Path::new("/")).unwrap().counts_inodes
        };
        assert_eq!(["ext4", "fuse.ceph-fuse", "ceph"].map(counts), [true, false, false]);
    }

    fn seen(own: &str, hosts: &str, path: &str) -> Result<(PathBuf, bool), Trouble> {
        view(own, hosts, Path::new(path)).map(|view| (view.point, view.is_read_only))
    }
}
