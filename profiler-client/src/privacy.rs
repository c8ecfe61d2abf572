//! Where a site hides who runs what, the agent sends totals and no names. Every user of a node may hold a reader's token.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use profiler_core::load::{LoadReport, Sample, UserUse};

use crate::root::Dir;
use crate::slurm::SiteConfig;

const MOUNTS_KEPT_FOR: Duration = Duration::from_mins(1);

/// How long a sample waits for Slurm's settings. Until Slurm has answered, no names are sent.
const SLURM_PATIENCE: Duration = Duration::from_millis(500);

/// Stands for the members of the groups that own nodes, whose totals are still sent.
const OWNERS: &str = "(owners)";

pub(crate) struct Privacy {
    shares_names: bool,
    /// Whether `/proc` has `hidepid`, and when that was read.
    hidepid: Option<(bool, Instant)>,
    slurm: SiteConfig,
    /// Whether `slurmd` has been seen. This stays true, since jobs run on while `slurmd` is stopped.
    uses_slurm: bool,
    /// Why names are withheld at present.
    reason: Option<String>,
}

impl Privacy {
    pub(crate) fn new(shares_names: bool, slurm: SiteConfig) -> Self {
        Self { shares_names, hidepid: None, slurm, uses_slurm: false, reason: None }
    }

    pub(crate) fn review(&mut self, uses_slurm: bool) {
        if self.shares_names {
            return;
        }
        self.uses_slurm |= uses_slurm;
        self.hidepid.take_if(|(_, read_at)| read_at.elapsed() > MOUNTS_KEPT_FOR);
        let (hidepid, _) =
            self.hidepid.get_or_insert_with(|| (has_hidepid(&Dir::live()), Instant::now()));
        let reason = match *hidepid {
            true => Some("/proc is mounted with hidepid".into()),
            false if self.uses_slurm => self.slurm.refresh(SLURM_PATIENCE).reason_for_privacy(),
            false => None,
        };
        if let Some(reason) = reason.as_ref().filter(|_| reason != self.reason) {
            log::info!(
                "no names of users or programs are sent, since {reason}; agent.share_names = true sends them"
            );
        }
        self.reason = reason;
    }

    pub(crate) fn apply(&self, mut report: LoadReport) -> LoadReport {
        if self.reason.is_some() {
            report.samples.iter_mut().for_each(remove_names);
            report.actions.clear();
        }
        report
    }
}

/// A container has a `/proc` of its own, so process 1's is looked at too.
fn has_hidepid(root: &Dir) -> bool {
    ["proc/mounts", "proc/1/mounts"].into_iter().any(|table| {
        let proc = root.mounts_in(table).into_iter().rfind(|mount| mount.point == "/proc");
        proc.is_some_and(|mount| mount.options.contains("hidepid="))
    })
}

fn remove_names(sample: &mut Sample) {
    let mut by_groups = BTreeMap::<Vec<String>, f64>::new();
    for user in sample.users.drain(..).filter(|user| !user.groups.is_empty()) {
        *by_groups.entry(user.groups).or_default() += user.cpu_percent;
    }
    let total = |(groups, cpu_percent)| UserUse {
        name: OWNERS.into(),
        cpu_percent,
        groups,
        ..UserUse::default()
    };
    sample.users.extend(by_groups.into_iter().map(total));
    sample.logged_in.clear();
    for gpu in sample.gpus.iter_mut().filter(|gpu| !gpu.users.is_empty()) {
        gpu.users = vec!["unknown".into()];
    }
    sample.users_hidden = true;
}

#[cfg(test)]
mod tests {
    use profiler_core::load::GpuUse;

    use super::*;
    use crate::root::fixture;

    #[test]
    fn the_hosts_hidepid_counts_in_a_container_too() {
        let (open, hidden) =
            ("proc /proc proc rw 0 0", "proc /proc proc rw,gid=9,hidepid=invisible 0 0");
        let found =
            |own, hosts| has_hidepid(&fixture(&[("proc/mounts", own), ("proc/1/mounts", hosts)]).1);
        assert_eq!(
            [found(open, open), found(open, hidden), found(hidden, "")],
            [false, true, true]
        );
    }

    #[test]
    fn owners_keep_their_total_and_a_gpu_stays_busy() {
        let user = |name: &str, groups: &[&str]| UserUse {
            name: name.into(),
            cpu_percent: 50.0,
            programs: vec!["secret".into()],
            groups: groups.iter().map(ToString::to_string).collect(),
            ..UserUse::default()
        };
        let mut sample = Sample {
            users: vec![user("ada", &["physics"]), user("bob", &[]), user("eve", &["physics"])],
            logged_in: vec!["ada".into()],
            gpus: vec![GpuUse { users: vec!["bob".into()], ..GpuUse::default() }],
            ..Sample::default()
        };
        remove_names(&mut sample);
        let sent = serde_json::to_string(&sample).unwrap();
        assert!(
            ["\"ada", "bob", "eve", "secret"].iter().all(|name| !sent.contains(name)),
            "{sent}"
        );
        assert!(
            sample.gpus[0].is_busy()
                && sample.users.len() == 1
                && sample.users[0].cpu_percent == 100.0
        );
    }
}
