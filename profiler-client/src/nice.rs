//! Owner priority: lowers the busy processes of a node's guests.

mod journal;
mod target;
mod undo_log;

use std::collections::{HashMap, HashSet};
use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use nix::unistd::User;
use profiler_core::load::Action;
use profiler_core::name::NodeName;
use profiler_core::text::join;
use serde::Deserialize;

use crate::accounts::{self, Accounts, is_person};
use crate::process::{Process, Processes};
use crate::root::Dir;
pub(crate) use journal::Journal;
use target::ProcessSnapshot;
pub(crate) use undo_log::UndoLog;

/// The `[nice]` table.
#[derive(Clone, Deserialize)]
#[serde(default)]
pub(crate) struct Settings {
    /// A guest is lowered once their processes together use more than this share of a core.
    pub(crate) cpu_percent: f64,
    pub(crate) nice: i32,
    pub(crate) first_user_uid: u32,
    pub(crate) enforce: bool,
    /// Where `nice` keeps its record, if it runs as another user than the agent.
    pub(crate) state_dir: Option<std::path::PathBuf>,
}

impl Default for Settings {
    fn default() -> Self {
        Self { cpu_percent: 25.0, nice: 19, first_user_uid: 1000, enforce: false, state_dir: None }
    }
}

pub(crate) struct PriorityEnforcer {
    root: Dir,
    node: NodeName,
    settings: Settings,
    owners: Vec<String>,
    /// If not empty, only these users are looked at.
    only: HashSet<u32>,
    processes: Processes,
    looked_at: Instant,
    accounts: Accounts,
    undo_log: UndoLog,
    journal: Journal,
    /// The last message about each process, so that it is logged only once.
    said: HashMap<(u32, u64), String>,
}

impl PriorityEnforcer {
    pub(crate) fn new(
        node: NodeName,
        settings: Settings,
        owners: Vec<String>,
        users: &[String],
        folder: &Path,
    ) -> Result<Self> {
        ensure!((1..=19).contains(&settings.nice), "nice.nice must be from 1 to 19");
        ensure!(settings.cpu_percent > 0.0, "nice.cpu_percent must be above 0");
        let uid = |name: &String| {
            Ok(User::from_name(name)?
                .with_context(|| format!("there is no user named {name:?}"))?
                .uid
                .as_raw())
        };
        let (root, mut processes) = (Dir::live(), Processes::default());
        processes.refresh(&root);
        Ok(Self {
            only: users.iter().map(uid).collect::<Result<_>>()?,
            accounts: Accounts::new(owners.clone()),
            undo_log: UndoLog::open(&root, folder, settings.enforce)?,
            journal: Journal::new(folder),
            looked_at: Instant::now(),
            said: HashMap::new(),
            root,
            node,
            settings,
            owners,
            processes,
        })
    }

    /// Watches for `time`, then acts on the processes that were busy, and returns the new actions.
    pub(crate) fn pass(&mut self, time: Duration) -> Result<Vec<Action>> {
        std::thread::sleep(time);
        self.processes.refresh(&self.root);
        let seconds =
            std::mem::replace(&mut self.looked_at, Instant::now()).elapsed().as_secs_f64();
        // If a group cannot be found, its members would pass for guests.
        self.owners.iter().try_for_each(|owner| accounts::group(owner).map(drop))?;
        let snapshot = ProcessSnapshot::new(&self.root, &self.processes);
        if self.settings.enforce {
            self.undo_log.review(&snapshot)?.iter().for_each(|news| log::info!("{news}"));
        }
        self.said.retain(|&(pid, start), _| self.processes.find(pid, start).is_some());
        let percent = |ticks: u64| {
            (100.0 * ticks as f64 / rustix::param::clock_ticks_per_second() as f64 / seconds)
                .round()
        };
        let is_guests = |process: &&Process| {
            is_person(&self.root, process.uid, self.settings.first_user_uid)
                && (self.only.is_empty() || self.only.contains(&process.uid))
                && self.accounts.get(process.uid).groups.as_ref().is_some_and(Vec::is_empty)
                && !snapshot.is_scheduled_job(process)
        };
        // A process that has been lowered may get too little CPU to show, but may have new threads.
        let has_run = |process: &&Process| process.recent_ticks > 0 || self.undo_log.has(process);
        let running = Vec::from_iter(self.processes.iter().filter(has_run).filter(is_guests));
        let mut ticks_by_guest = HashMap::<u32, u64>::new();
        for process in &running {
            *ticks_by_guest.entry(process.uid).or_default() += process.recent_ticks;
        }
        let mut actions = Vec::new();
        for process in running {
            let (cpu_percent, in_all) =
                (percent(process.recent_ticks), percent(ticks_by_guest[&process.uid]));
            if in_all <= self.settings.cpu_percent && !self.undo_log.has(process) {
                continue;
            }
            let account = self.accounts.get(process.uid);
            let Some(outcome) = lower(process, &snapshot, &self.settings, &mut self.undo_log)
            else {
                continue;
            };
            if self.said.insert((process.pid, process.start), outcome.clone()).as_ref()
                != Some(&outcome)
            {
                let (node, user, program) =
                    (self.node.clone(), account.name.clone(), process.program.clone());
                let outcome = match cpu_percent <= self.settings.cpu_percent && in_all > cpu_percent
                {
                    true => format!("{outcome}; the guest uses {in_all}% in all"),
                    false => outcome,
                };
                let (time, enforced) = (chrono::Utc::now(), self.settings.enforce);
                actions.push(Action {
                    time,
                    node,
                    user,
                    pid: process.pid,
                    program,
                    cpu_percent,
                    enforced,
                    outcome,
                });
            }
        }
        actions.sort_by_key(|action| action.pid);
        if let Err(error) = self.journal.record(&actions) {
            log::warn!("{error:#}");
        }
        Ok(actions)
    }
}

/// Lowers a process, and describes what was done or would be. It returns `None` if the process ranks low enough
/// already.
fn lower(
    process: &Process,
    snapshot: &ProcessSnapshot,
    settings: &Settings,
    undo_log: &mut UndoLog,
) -> Option<String> {
    if process.is_real_time {
        return Some("nothing can lower it: it has a real-time policy".into());
    }
    let (changes, obstacle) = snapshot.plan(process, settings.nice);
    if changes.is_empty() {
        return obstacle
            .filter(|_| !undo_log.has(process))
            .map(|obstacle| format!("nothing more can lower it: {obstacle}"));
    }
    let mut targets: Vec<String> = changes.iter().map(|change| change.target.to_string()).collect();
    targets.dedup();
    let what = format!("{} to nice {}", join(targets, " and "), settings.nice);
    let but = obstacle
        .map(|obstacle| format!(", but that ranks it only among its neighbours: {obstacle}"))
        .unwrap_or_default();
    Some(match settings.enforce.then(|| undo_log.apply(snapshot, changes)) {
        None => format!("would lower {what}{but}"),
        Some(Ok(())) => format!("lowered {what}{but}"),
        Some(Err(error)) => format!("could not lower {what}: {error:#}"),
    })
}
