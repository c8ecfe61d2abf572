//! Finds what ranks a process against others, and moves it.
//!
//! A nice value counts only within one CPU cgroup, or in the root cgroup within one autogroup, which
//! each login has. So to rank below another login, the autogroup or the cgroup must be lowered too.

use std::cell::OnceCell;
use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{fmt, fs, io};

use serde::{Deserialize, Serialize};

use crate::cgroup::Place;
use crate::process::{Process, Processes};
use crate::root::{Dir, Mount};

/// Root's programs that only hold a user's login open, and so are no bystanders in it.
const LOGIN_HOLDERS: [&str; 6] = ["sshd", "sshd-session", "login", "su", "runuser", "cron"];

/// Each step of nice changes the scheduler's weight by this factor.
const WEIGHT_STEP: f64 = 1.25;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum PriorityTarget {
    Thread {
        pid: u32,
        start: u64,
        tid: u32,
    },
    Autogroup {
        name: String,
    },
    /// `cpu.weight` or `cpu.shares`, and the cgroup's path as processes give it.
    Weight {
        file: PathBuf,
        cgroup: PathBuf,
    },
}

impl fmt::Display for PriorityTarget {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Thread { .. } => f.write_str("its threads"),
            Self::Autogroup { .. } => f.write_str("its login's autogroup"),
            Self::Weight { cgroup, .. } => write!(f, "the cgroup {}", cgroup.display()),
        }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Change {
    #[serde(rename = "lever")]
    pub(super) target: PriorityTarget,
    /// The guest whose process caused the change.
    pub(super) uid: u32,
    pub(super) from: i64,
    pub(super) to: i64,
    /// When the change was made, in the ticks of a process's start time.
    pub(super) since: u64,
}

/// The groups whose priorities apply to a process, besides its threads' nice values.
struct SchedulingGroups {
    cgroup: Option<Place>,
    /// The autogroup's name and its nice value.
    autogroup: Option<(String, i64)>,
}

/// The processes of one pass. Their scheduling groups are read only if some guest is busy.
pub(super) struct ProcessSnapshot<'a> {
    root: &'a Dir,
    processes: &'a Processes,
    scheduling_groups: OnceCell<HashMap<u32, SchedulingGroups>>,
}

impl<'a> ProcessSnapshot<'a> {
    pub(super) fn new(root: &'a Dir, processes: &'a Processes) -> Self {
        Self { root, processes, scheduling_groups: OnceCell::new() }
    }

    fn folder(&self, pid: u32) -> Dir {
        self.root.at(&format!("proc/{pid}"))
    }

    fn autogroup(&self, pid: u32) -> Option<(String, i64)> {
        let text = self.folder(pid).text("autogroup")?;
        text.split_once(" nice ").and_then(|(name, nice)| Some((name.into(), nice.parse().ok()?)))
    }

    fn groups(&self, pid: u32) -> &SchedulingGroups {
        let read = |mounts: &[Mount], pid| {
            let cgroup = self
                .folder(pid)
                .text("cgroup")
                .and_then(|text| Place::find(self.root, mounts, &text, "cpu"));
            (pid, SchedulingGroups { cgroup, autogroup: self.autogroup(pid) })
        };
        &self.scheduling_groups.get_or_init(|| {
            let mounts = self.root.mounts();
            self.processes.iter().map(|process| read(&mounts, process.pid)).collect()
        })[&pid]
    }

    pub(super) fn is_scheduled_job(&self, process: &Process) -> bool {
        let cgroups = self.folder(process.pid).text("cgroup").unwrap_or_default();
        // A user can name a cgroup or a program anything, but not root's, nor outside their own slice.
        let by_cgroup = cgroups.lines().any(|line| {
            (line.contains("/slurm") || line.contains("kubepods")) && !line.contains("/user.slice/")
        });
        by_cgroup
            || self
                .processes
                .ancestors(process)
                .any(|ancestor| ancestor.program == "slurmstepd" && ancestor.uid == 0)
    }

    fn members(&self, target: &'a PriorityTarget) -> impl Iterator<Item = &'a Process> {
        self.processes.iter().filter(move |process| match target {
            PriorityTarget::Thread { pid, start, .. } => {
                (process.pid, process.start) == (*pid, *start)
            }
            PriorityTarget::Autogroup { name } => {
                self.groups(process.pid).autogroup.as_ref().is_some_and(|(own, _)| own == name)
            }
            PriorityTarget::Weight { cgroup, .. } => self
                .groups(process.pid)
                .cgroup
                .as_ref()
                .is_some_and(|own| Path::new(&own.path).starts_with(cgroup)),
        })
    }

    /// Someone else's process that the target would lower too.
    pub(super) fn bystander(&self, target: &'a PriorityTarget, uid: u32) -> Option<&'a Process> {
        self.members(target).find(|other| {
            other.uid != uid && !(other.uid == 0 && LOGIN_HOLDERS.contains(&other.program.as_str()))
        })
    }

    /// The targets that rank the process's login or cgroup, widest first.
    fn shared_targets(&self, process: &Process) -> Vec<PriorityTarget> {
        let groups = self.groups(process.pid);
        let weights = groups.cgroup.iter().flat_map(|place| {
            let below_root =
                Path::new(&place.path).ancestors().filter(|cgroup| cgroup.parent().is_some());
            below_root.filter_map(|cgroup| {
                let folder = place.mount.at(cgroup.to_str()?);
                let file =
                    ["cpu.weight", "cpu.shares"].into_iter().find(|file| folder.has(file))?;
                Some(PriorityTarget::Weight {
                    file: folder.path().join(file),
                    cgroup: cgroup.into(),
                })
            })
        });
        let mut targets: Vec<PriorityTarget> = weights.collect();
        targets.reverse();
        // Every login is in user.slice, even when only the guest's is there now.
        targets.retain(|target| !matches!(target, PriorityTarget::Weight { cgroup, .. } if cgroup == Path::new("/user.slice") || cgroup == Path::new("/system.slice")));
        if targets.is_empty()
            && self.root.number("proc/sys/kernel/sched_autogroup_enabled") == Some(1)
        {
            targets.extend(
                groups.autogroup.clone().map(|(name, _)| PriorityTarget::Autogroup { name }),
            );
        }
        targets
    }

    /// The changes that put the process at `nice`, and what keeps them from ranking it below everyone.
    pub(super) fn plan(&self, process: &Process, nice: i32) -> (Vec<Change>, Option<String>) {
        let tids = self.folder(process.pid).at("task").numbered("");
        let threads = tids.into_iter().map(|tid| PriorityTarget::Thread {
            pid: process.pid,
            start: process.start,
            tid,
        });
        let shared = self.shared_targets(process);
        let own = shared.iter().find(|target| self.bystander(target, process.uid).is_none());
        let obstacle = shared.last().filter(|_| own.is_none()).and_then(|target| {
            let other = self.bystander(target, process.uid)?;
            Some(format!("{target} is shared with {} of UID {}", other.program, other.uid))
        });
        let uptime = self
            .root
            .text("proc/uptime")
            .and_then(|text| text.split(' ').next()?.parse::<f64>().ok());
        let since = (uptime.unwrap_or(0.0) * rustix::param::clock_ticks_per_second() as f64) as u64;
        let change = |target: PriorityTarget| {
            let from = self.read(&target)?;
            let to = match &target {
                PriorityTarget::Weight { file, .. } => {
                    let (usual, least) =
                        if file.ends_with("cpu.weight") { (100.0, 1) } else { (1024.0, 2) };
                    from.min(((usual / WEIGHT_STEP.powi(nice)).round() as i64).max(least))
                }
                _ => from.max(nice.into()),
            };
            (from != to).then_some(Change { target, uid: process.uid, from, to, since })
        };
        (threads.chain(own.cloned()).filter_map(change).collect(), obstacle)
    }

    /// The target's value now; `None` if what it belonged to has gone.
    pub(super) fn read(&self, target: &PriorityTarget) -> Option<i64> {
        match target {
            PriorityTarget::Thread { pid, start, tid } => {
                Process::read(&self.folder(*pid)).filter(|process| process.start == *start)?;
                Some(Process::read(&self.folder(*pid).at(&format!("task/{tid}")))?.nice.into())
            }
            PriorityTarget::Autogroup { .. } => Some(self.autogroup_member(target)?.1),
            PriorityTarget::Weight { file, .. } => {
                fs::read_to_string(file).ok()?.trim().parse().ok()
            }
        }
    }

    /// A process that is in the autogroup at this moment, and the autogroup's nice value.
    fn autogroup_member(&self, target: &PriorityTarget) -> Option<(u32, i64)> {
        let PriorityTarget::Autogroup { name } = target else { return None };
        self.members(target).find_map(|member| {
            self.autogroup(member.pid)
                .filter(|(own, _)| own == name)
                .map(|(_, nice)| (member.pid, nice))
        })
    }

    pub(super) fn write(&self, target: &PriorityTarget, value: i64) -> io::Result<()> {
        match target {
            PriorityTarget::Thread { tid, .. } => {
                match self.read(target).and(rustix::process::Pid::from_raw(*tid as i32)) {
                    Some(thread) => {
                        Ok(rustix::process::setpriority_process(Some(thread), value as i32)?)
                    }
                    None => Ok(()),
                }
            }
            PriorityTarget::Autogroup { .. } => {
                let Some((pid, _)) = self.autogroup_member(target) else { return Ok(()) };
                // Without CAP_SYS_ADMIN the kernel takes one such write in a tenth of a second.
                std::thread::sleep(Duration::from_millis(110));
                let still_there =
                    self.autogroup_member(target).is_some_and(|(again, _)| again == pid);
                if still_there {
                    fs::write(self.folder(pid).path().join("autogroup"), value.to_string())
                } else {
                    Ok(())
                }
            }
            PriorityTarget::Weight { file, .. } => fs::write(file, value.to_string()),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::process::tests::stat;
    use crate::root::fixture;

    #[test]
    fn under_cgroup_v2_the_users_slice_is_lowered_and_not_everyones() {
        let (_kept, root) = fixture(&[
            ("proc/mounts", "cgroup2 /sys/fs/cgroup cgroup2 rw 0 0"),
            ("proc/7/stat", &stat(7, "job", 1, 0, 0)),
            ("proc/7/task/7/stat", &stat(7, "job", 1, 0, 0)),
            ("proc/7/cgroup", "0::/user.slice/user-1001.slice/session-3.scope"),
            ("sys/fs/cgroup/user.slice/cpu.weight", "100"),
            ("sys/fs/cgroup/user.slice/user-1001.slice/cpu.weight", "100"),
            ("sys/fs/cgroup/user.slice/user-1001.slice/session-3.scope/cpu.weight", "100"),
        ]);
        let mut processes = Processes::default();
        processes.refresh(&root);
        let (changes, obstacle) =
            ProcessSnapshot::new(&root, &processes).plan(processes.iter().next().unwrap(), 19);
        let found: Vec<_> = changes
            .iter()
            .map(|change| (change.target.to_string(), change.from, change.to))
            .collect();
        assert_eq!(
            found,
            [
                ("its threads".into(), 0, 19),
                ("the cgroup /user.slice/user-1001.slice".into(), 100, 1)
            ]
        );
        assert_eq!(obstacle, None);
    }
}
