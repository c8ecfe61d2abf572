//! Which CPUs are the node's. A site may keep its services on a few, so the agent's own are no guide.

use nix::sched::sched_setaffinity;
use nix::unistd::Pid;
use profiler_core::inventory::Inventory;

use crate::cgroup::Cgroup;
use crate::inventory;
use crate::root::{CpuSet, Dir};

/// The CPUs that work may use, and how many of them any quota leaves.
pub(super) fn of_node(root: &Dir, inventory: &Inventory) -> (CpuSet, f64) {
    let online: CpuSet =
        inventory.cpu.classes.iter().flat_map(|class| class.cpus.iter().copied()).collect();
    if inventory::speaks_for_whole_node() {
        return (online, f64::from(inventory.cpu.logical));
    }
    // In a container, the outermost cgroup that can be seen is the container's own.
    let outermost = Cgroup::of(root).outermost();
    let cpus = outermost.cpus().or_else(widest_affinity).unwrap_or(online);
    let count = cpus.len().min(inventory.cpu.logical as usize) as f64;
    (cpus, outermost.quota_cores().map_or(count, |quota| quota.min(count)))
}

/// The CPUs that a thread gets when it asks for all of them.
fn widest_affinity() -> Option<CpuSet> {
    let ask = || {
        let mut all = nix::sched::CpuSet::new();
        (0..nix::sched::CpuSet::count()).try_for_each(|cpu| all.set(cpu)).ok()?;
        sched_setaffinity(Pid::from_raw(0), &all).ok()?;
        inventory::affinity()
    };
    std::thread::spawn(ask).join().ok()?
}
