//! The node's memory, and how much of it each user holds.

use std::collections::{BTreeMap, HashMap};

use sysinfo::System;

use crate::inventory::GpuMemory;
use crate::process::{Process, Processes};
use crate::root::{Dir, field};

pub(crate) struct NodeMemory {
    pub(crate) total_bytes: u64,
    pub(crate) available_bytes: u64,
}

impl NodeMemory {
    /// The node's memory at this moment, if the kernel reports it.
    pub(crate) fn read() -> Option<Self> {
        let mut system = System::new().ok()?;
        system.refresh_memory();
        let gpus = GpuMemory::read(&Dir::live());
        let memory = Self {
            total_bytes: system.total_memory().saturating_sub(gpus.total_bytes),
            available_bytes: system.available_memory().saturating_sub(gpus.free_bytes),
        };
        (memory.total_bytes > 0).then(|| memory.with_zfs_cache(&Dir::live()))
    }

    /// ZFS gives its cache back down to a minimum, but Linux does not count that as available.
    fn with_zfs_cache(mut self, root: &Dir) -> Self {
        let statistics = root.text("proc/spl/kstat/zfs/arcstats").unwrap_or_default();
        let value = |name: &str| {
            let is_named = |line: &&str| line.split_whitespace().next() == Some(name);
            statistics.lines().find(is_named)?.split_whitespace().nth(2)?.parse::<u64>().ok()
        };
        let in_use = self.total_bytes.saturating_sub(self.available_bytes);
        // A cache that is larger than all that is in use is the host's, seen from a container.
        if let Some(size) = value("size").filter(|&size| size <= in_use) {
            self.available_bytes += size.saturating_sub(value("c_min").unwrap_or(size));
        }
        self
    }
}

/// Estimates what each user holds, counting once what their processes share.
///
/// The exact figure, the proportional set size, is closed to an unprivileged agent, and reading it
/// walks every page table of a job.
#[derive(Default)]
pub(super) struct UserMemory {
    /// The processes that have been read, by PID, so that one whose size has not changed need not be read again.
    known: HashMap<u32, Pages>,
}

#[derive(Clone, Copy, Default)]
struct Pages {
    resident: u64,
    /// The resident pages that belong to a file or a segment of shared memory.
    mapped: u64,
}

impl Pages {
    fn anonymous(self) -> u64 {
        self.resident.saturating_sub(self.mapped)
    }
}

/// An estimate of a user's pages, with its bounds: `least` if their processes share all that they can,
/// and `most` if they share nothing.
#[derive(Default)]
struct PageEstimate {
    least: u64,
    likely: u64,
    most: u64,
}

/// Scales the estimates to the kernel's count of the pages that all processes hold together. The difference is shared
/// out by how far each estimate could be wrong.
fn fit_to_total(users: &mut BTreeMap<u32, PageEstimate>, total: u64) {
    let guessed: u64 = users.values().map(|user| user.likely).sum();
    let room = |user: &PageEstimate| {
        (if guessed < total { user.most } else { user.least }) as f64 - user.likely as f64
    };
    let all_room = users.values().map(room).sum::<f64>().abs().max(1.0);
    let share = (guessed.abs_diff(total) as f64 / all_room).min(1.0);
    for user in users.values_mut() {
        user.likely = (user.likely as f64 + share * room(user)).round() as u64;
    }
}

impl UserMemory {
    /// Each user's memory in bytes, by user id.
    pub(super) fn estimate(&mut self, root: &Dir, processes: &Processes) -> BTreeMap<u32, u64> {
        self.known =
            processes.iter().map(|process| (process.pid, self.pages(root, process))).collect();
        let mut programs = HashMap::<(u32, &str), Vec<&Process>>::new();
        for process in processes.iter() {
            programs.entry((process.uid, &process.program)).or_default().push(process);
        }
        let mut users = BTreeMap::<u32, PageEstimate>::new();
        for ((uid, _), workers) in programs {
            let pages = || workers.iter().map(|worker| self.known[&worker.pid]);
            let own: u64 = workers.iter().map(|worker| self.own_pages(worker, processes)).sum();
            let user = users.entry(uid).or_default();
            // The workers of one program mostly map the same libraries, files and segments.
            let likely = own + pages().map(|pages| pages.mapped).max().unwrap_or(0);
            user.likely += likely;
            user.least += pages().map(|pages| pages.resident).max().unwrap_or(0).min(likely);
            user.most += pages().map(|pages| pages.resident).sum::<u64>().max(likely);
        }
        let meminfo = root.text("proc/meminfo").unwrap_or_default();
        if let Some((anonymous, mapped)) =
            field(&meminfo, "AnonPages").zip(field(&meminfo, "Mapped"))
        {
            fit_to_total(&mut users, (anonymous + mapped) * 1024 / page_bytes());
        }
        users.into_iter().map(|(uid, user)| (uid, user.likely * page_bytes())).collect()
    }

    fn pages(&self, root: &Dir, process: &Process) -> Pages {
        let resident = process.resident_pages;
        let read = || {
            let statm = root.text(&format!("proc/{}/statm", process.pid))?;
            Some(Pages { resident, mapped: statm.split(' ').nth(2)?.parse().ok()? })
        };
        let unchanged = self.known.get(&process.pid).filter(|pages| pages.resident == resident);
        unchanged.copied().or_else(read).unwrap_or(Pages { resident, mapped: 0 })
    }

    /// A fork shares its parent's pages until it writes to one, which takes a page fault.
    fn own_pages(&self, process: &Process, processes: &Processes) -> u64 {
        let anonymous = self.known[&process.pid].anonymous();
        let parent = processes.ancestors(process).next();
        match parent.filter(|parent| process.is_fork && parent.uid == process.uid) {
            Some(parent) => {
                let beyond_parent = anonymous.saturating_sub(self.known[&parent.pid].anonymous());
                beyond_parent.max(process.page_faults.min(anonymous))
            }
            None => anonymous,
        }
    }
}

fn page_bytes() -> u64 {
    rustix::param::page_size() as u64
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::process::tests::table;
    use crate::root::fixture;

    #[test]
    fn what_zfs_would_give_back_is_available_but_not_in_a_smaller_container() {
        let statistics = "name type data\nc_min 4 2\nl2_size 4 9\nsize 4 50";
        let (_kept, root) = fixture(&[("proc/spl/kstat/zfs/arcstats", statistics)]);
        let available = |total_bytes| {
            NodeMemory { total_bytes, available_bytes: 8 }.with_zfs_cache(&root).available_bytes
        };
        assert_eq!((available(64), available(16)), (56, 8));
    }

    /// The pages of a parent and two children of 1,000 each, of which this many are mapped.
    fn pages_of_workers(is_fork: bool, page_faults: u64, mapped: u64) -> u64 {
        let statm = format!("2000 1000 {mapped} 0");
        let files = ["proc/1/statm", "proc/2/statm", "proc/3/statm"].map(|name| (name, &*statm));
        let worker = |(pid, parent)| {
            let mut process = Process::default();
            (process.pid, process.parent, process.resident_pages) = (pid, parent, 1000);
            (process.is_fork, process.page_faults) = (is_fork, page_faults);
            process
        };
        let processes = table([(1, 0), (2, 1), (3, 1)].map(worker));
        let (_kept, root) = fixture(&files);
        UserMemory::default().estimate(&root, &processes)[&0] / page_bytes()
    }

    #[test]
    fn forks_share_what_they_have_not_written_and_workers_share_what_they_map() {
        assert_eq!(pages_of_workers(true, 10, 0), 1020);
        assert_eq!(pages_of_workers(true, 5000, 0), 3000);
        assert_eq!(pages_of_workers(false, 10, 0), 3000);
        assert_eq!(pages_of_workers(false, 10, 900), 1200);
    }

    #[test]
    fn the_nodes_total_corrects_those_guesses_that_could_be_wrong() {
        let fitted = |total| {
            let one_process = PageEstimate { least: 500, likely: 500, most: 500 };
            let workers = PageEstimate { least: 100, likely: 300, most: 800 };
            let mut users = BTreeMap::from([(1, one_process), (2, workers)]);
            fit_to_total(&mut users, total);
            [users[&1].likely, users[&2].likely]
        };
        assert_eq!([650, 1200, 9000].map(fitted), [[500, 150], [500, 700], [500, 800]]);
    }
}
