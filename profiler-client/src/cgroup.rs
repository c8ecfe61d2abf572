//! The limits that a process's cgroups put on it, in version 1 or 2 or a mix of them.

use std::path::Path;

use crate::root::{CpuSet, Dir, Mount, field};

/// A line of `proc/PID/cgroup`. Version 2 has no controllers' names.
pub(crate) struct Membership<'a> {
    pub(crate) controllers: &'a str,
    pub(crate) path: &'a str,
}

pub(crate) fn memberships(text: &str) -> impl Iterator<Item = Membership<'_>> {
    text.lines().filter_map(|line| {
        let (controllers, path) = line.split_once(':')?.1.split_once(':')?;
        Some(Membership { controllers, path })
    })
}

/// Where one controller keeps a process.
pub(crate) struct Place {
    pub(crate) mount: Dir,
    pub(crate) path: String,
}

impl Place {
    /// Finds `controller` for the process whose `cgroup` file has this `text`.
    pub(crate) fn find(root: &Dir, mounts: &[Mount], text: &str, controller: &str) -> Option<Self> {
        let lists = |names: &str| names.split(',').any(|name| name == controller);
        let own = memberships(text).find(|line| lists(line.controllers));
        let mount = mounts.iter().rfind(|mount| match own {
            Some(_) => mount.kind == "cgroup" && lists(&mount.options),
            None => mount.kind == "cgroup2",
        })?;
        let line = own.or_else(|| memberships(text).find(|line| line.controllers.is_empty()))?;
        Some(Self { mount: root.at(&mount.point), path: line.path.into() })
    }

    /// The cgroup and its ancestors. A container may see only the last, as its own.
    fn levels(&self) -> Vec<Dir> {
        Path::new(&self.path)
            .ancestors()
            .filter_map(Path::to_str)
            .map(|path| self.mount.at(path))
            .collect()
    }
}

/// This process's cgroups.
pub(crate) struct Cgroup {
    cpu: Vec<Dir>,
    cpuset: Vec<Dir>,
    memory: Vec<Dir>,
}

impl Cgroup {
    pub(crate) fn of(root: &Dir) -> Self {
        let by_cpuset = || root.text("proc/self/cpuset").map(|path| format!("0::{path}"));
        let text = root.text("proc/self/cgroup").or_else(by_cpuset).unwrap_or_default();
        let mounts = root.mounts();
        let levels = |name| {
            Place::find(root, &mounts, &text, name).map(|place| place.levels()).unwrap_or_default()
        };
        Self { cpu: levels("cpu"), cpuset: levels("cpuset"), memory: levels("memory") }
    }

    /// Only the top of each hierarchy, whose limits hold for every process that can be seen.
    pub(crate) fn outermost(mut self) -> Self {
        let top = |levels: &mut Vec<Dir>| Vec::from_iter(levels.pop());
        Self {
            cpu: top(&mut self.cpu),
            cpuset: top(&mut self.cpuset),
            memory: top(&mut self.memory),
        }
    }

    pub(crate) fn cpus(&self) -> Option<CpuSet> {
        let files = ["cpuset.cpus.effective", "cpuset.effective_cpus", "cpuset.cpus"];
        self.cpuset.iter().find_map(|dir| files.iter().find_map(|file| dir.cpu_list(file)))
    }

    pub(crate) fn quota_cores(&self) -> Option<f64> {
        let quota = |dir: &Dir| {
            let version_1 = || {
                Some(format!(
                    "{} {}",
                    dir.text("cpu.cfs_quota_us")?,
                    dir.text("cpu.cfs_period_us")?
                ))
            };
            let text = dir.text("cpu.max").or_else(version_1)?;
            let (quota, period) = text.split_once(' ')?;
            Some(quota.parse::<f64>().ok()? / period.parse::<f64>().ok()?)
                .filter(|cores| *cores > 0.0)
        };
        self.cpu.iter().filter_map(quota).reduce(f64::min)
    }

    pub(crate) fn memory_limit(&self) -> Option<u64> {
        self.memory.iter().filter_map(memory_limit).min()
    }

    /// What may still be allocated. The page cache gives way, so it does not count.
    pub(crate) fn memory_headroom(&self) -> Option<u64> {
        let headroom = |dir: &Dir| {
            let stat = dir.text("memory.stat").unwrap_or_default();
            let keys = if field(&stat, "anon").is_some() {
                ["anon", "shmem"]
            } else {
                ["total_rss", "total_shmem"]
            };
            let used = keys.iter().filter_map(|key| field(&stat, key)).sum();
            Some(memory_limit(dir)?.saturating_sub(used))
        };
        self.memory.iter().filter_map(headroom).min()
    }

    /// In how many periods the quota has run out.
    pub(crate) fn throttled_periods(&self) -> u64 {
        self.cpu.iter().filter_map(|dir| field(&dir.text("cpu.stat")?, "nr_throttled")).sum()
    }
}

fn memory_limit(dir: &Dir) -> Option<u64> {
    ["memory.max", "memory.high", "memory.limit_in_bytes"]
        .iter()
        .filter_map(|file| dir.number(file))
        .min()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::root::fixture;

    #[test]
    fn version_2_limits_are_the_tightest_of_all_ancestors() {
        let (_kept, root) = fixture(&[
            ("proc/self/cgroup", "0::/pods/one\n"),
            ("proc/mounts", "cgroup2 /sys/fs/cgroup cgroup2 rw 0 0\n"),
            ("sys/fs/cgroup/pods/cpu.max", "150000 100000"),
            ("sys/fs/cgroup/pods/memory.max", "4096"),
            ("sys/fs/cgroup/pods/memory.stat", "anon 1000\nfile 3000"),
            ("sys/fs/cgroup/pods/one/cpu.max", "max 100000"),
            ("sys/fs/cgroup/pods/one/memory.max", "max"),
            ("sys/fs/cgroup/pods/one/cpuset.cpus.effective", "2-5"),
        ]);
        let cgroup = Cgroup::of(&root);
        assert_eq!(cgroup.quota_cores(), Some(1.5));
        assert_eq!((cgroup.memory_limit(), cgroup.memory_headroom()), (Some(4096), Some(3096)));
        assert_eq!(cgroup.cpus().unwrap().len(), 4);
        let node = cgroup.outermost();
        assert_eq!((node.quota_cores(), node.cpus()), (None, None));
    }

    #[test]
    fn a_version_1_container_sees_its_cgroup_at_the_mount() {
        let (_kept, root) = fixture(&[
            ("proc/self/cgroup", "4:cpu,cpuacct:/docker/abc\n3:cpuset:/docker/abc\n"),
            ("proc/mounts", "cgroup /sys/fs/cgroup/cpu cgroup rw,cpu,cpuacct 0 0\n"),
            ("sys/fs/cgroup/cpu/cpu.cfs_quota_us", "50000"),
            ("sys/fs/cgroup/cpu/cpu.cfs_period_us", "100000"),
        ]);
        assert_eq!(Cgroup::of(&root).quota_cores(), Some(0.5));
        assert_eq!(Cgroup::of(&root).outermost().quota_cores(), Some(0.5));
        assert_eq!(Cgroup::of(&root).cpus(), None);
    }
}
