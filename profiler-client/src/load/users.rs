//! CPU and memory by user, and who is logged in.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use profiler_core::load::UserUse;

use crate::accounts::{Accounts, is_person};
use crate::process::{Process, Processes};
use crate::root::Dir;

const MOST_USERS: usize = 20;
const MOST_PROGRAMS: usize = 3;

/// A system user is listed only while it uses this much of a core, in percent.
const NOTABLE_PERCENT: f64 = 5.0;

/// The busiest users, and the names of those who have a terminal.
pub(super) fn summarise(
    root: &Dir,
    processes: &Processes,
    memory_bytes: &BTreeMap<u32, u64>,
    seconds: f64,
    first_user_uid: u32,
    accounts: &mut Accounts,
) -> (Vec<UserUse>, Vec<String>) {
    // Ticks and pages by user and program.
    let mut usage = BTreeMap::<u32, BTreeMap<&str, (u64, u64)>>::new();
    for process in processes.with_ended() {
        let (ticks, pages) =
            usage.entry(process.uid).or_default().entry(&process.program).or_default();
        (*ticks, *pages) = (*ticks + process.recent_ticks, *pages + process.resident_pages);
    }
    let describe = |(uid, programs): (u32, BTreeMap<&str, (u64, u64)>)| {
        let ticks: u64 = programs.values().map(|(ticks, _)| ticks).sum();
        let cpu_percent =
            (ticks as f64 / rustix::param::clock_ticks_per_second() as f64 / seconds * 1e3).round()
                / 10.0;
        (is_person(root, uid, first_user_uid) || cpu_percent >= NOTABLE_PERCENT).then_some(())?;
        let mut programs: Vec<_> = programs.into_iter().collect();
        programs.sort_by_key(|(_, usage)| Reverse(*usage));
        let programs =
            programs.into_iter().take(MOST_PROGRAMS).map(|(name, _)| name.into()).collect();
        let account = accounts.get(uid).clone();
        Some(UserUse {
            name: account.name,
            cpu_percent,
            memory_bytes: memory_bytes.get(&uid).copied().unwrap_or(0),
            programs,
            groups: account.groups.unwrap_or_default(),
        })
    };
    let mut users: Vec<UserUse> = usage.into_iter().filter_map(describe).collect();
    users.sort_by(|a, b| {
        b.cpu_percent.total_cmp(&a.cpu_percent).then(b.memory_bytes.cmp(&a.memory_bytes))
    });
    users.truncate(MOST_USERS);

    // Root holds terminals for logins to come, so only its shells count.
    let is_login = |process: &&Process| {
        process.has_terminal
            && (is_person(root, process.uid, first_user_uid)
                || (process.uid == 0 && process.program.ends_with("sh")))
    };
    let uids: BTreeSet<u32> =
        processes.iter().filter(is_login).map(|process| process.uid).collect();
    (
        users,
        uids.into_iter().take(10 * MOST_USERS).map(|uid| accounts.get(uid).name.clone()).collect(),
    )
}
