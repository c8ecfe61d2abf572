//! Empties the nodes that want a test, each with a short reservation that ends by itself unless it is renewed.
//!
//! So whatever crashes, the nodes return. Unlike a drain, a reservation also leaves the node's reason alone.

mod plan;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::Result;
use profiler_core::service::Urgency;
use profiler_core::slurm::{FleetHealth, Snapshot};
use profiler_core::text::duration;

use super::{Mode, Settings, ask};
use plan::{Candidate, Start};

const NAME_PREFIX: &str = "cluster-profiler-";
const LEASE: Duration = Duration::from_mins(4);
const RENEW_AFTER: Duration = Duration::from_secs(100);

/// A suspect's runs fit in this time, so a node that has been empty for longer has something else in its way.
const LONGEST_EMPTY: Duration = Duration::from_mins(10);

/// For how long a node is passed over after it has been empty with no result, and after Slurm has refused to reserve
/// it.
const PAUSE_AFTER_NO_RESULT: Duration = Duration::from_hours(6);
const PAUSE_AFTER_REFUSAL: Duration = Duration::from_mins(5);

#[derive(Default)]
struct Lease {
    has_begun: bool,
    renewed_at: Option<Instant>,
    empty_since: Option<Instant>,
    /// For how long the node's CPUs have been idle, on average, while jobs waited and the reservation had not begun.
    unfilled_s: f64,
}

pub(crate) struct RoomMaker<'a> {
    settings: &'a Settings,
    /// Our reservations by their nodes, or in a dry run those that we would have.
    leases: BTreeMap<String, Lease>,
    passed_over_until: BTreeMap<String, Instant>,
    /// Whether Slurm has refused the last reservation, as it does without the right to make one.
    is_refused: bool,
    last_round: Instant,
    /// When the server last answered.
    heard_at: Instant,
    /// This file exists while reservations of this agent may remain.
    has_reserved: PathBuf,
}

impl<'a> RoomMaker<'a> {
    pub(crate) fn new(settings: &'a Settings, state_dir: &Path) -> Self {
        let (now, has_reserved) = (Instant::now(), state_dir.join("has-reserved-nodes"));
        let (leases, passed_over_until) = Default::default();
        Self {
            settings,
            leases,
            passed_over_until,
            is_refused: false,
            last_round: now,
            heard_at: now,
            has_reserved,
        }
    }

    /// Reserves and releases nodes, and notes the result in the `snapshot`. Without an answer from the server it renews
    /// nothing.
    pub(crate) fn act(
        &mut self,
        health: Option<&FleetHealth>,
        snapshot: &mut Snapshot,
    ) -> Result<()> {
        if snapshot.error.is_some() {
            return Ok(());
        }
        let is_on = self.settings.make_room == Mode::On;
        self.heard_at = health.map_or(self.heard_at, |_| Instant::now());
        if (!is_on || self.heard_at.elapsed() > LEASE) && self.has_reserved.exists() {
            self.release_all()?;
        }
        if is_on {
            self.read_leases()?;
            snapshot.cpus_idle_for_tests = self.count_idle_cpus(snapshot);
        }
        let health = health.filter(|_| self.settings.make_room != Mode::Off);
        let outcome = health.map_or(Ok(()), |health| self.follow(health, snapshot));
        snapshot.makes_room = is_on && !self.is_refused;
        for node in snapshot.nodes.iter_mut().filter(|_| is_on) {
            node.reserved_for_test =
                self.leases.get(&node.name).is_some_and(|lease| lease.has_begun);
        }
        outcome
    }

    /// Deletes all our reservations. A reservation that begins days ahead would otherwise keep long jobs from its node until
    /// then.
    fn release_all(&mut self) -> Result<()> {
        self.read_leases()?;
        std::mem::take(&mut self.leases).keys().try_for_each(|node| self.delete(node))?;
        Ok(std::fs::remove_file(&self.has_reserved)?)
    }

    fn delete(&self, node: &str) -> Result<()> {
        ask("scontrol", &["delete", &name_of(node)], self.settings.timeout)?;
        log::info!("Slurm: released {node}");
        Ok(())
    }

    fn read_leases(&mut self) -> Result<()> {
        let list = ask("scontrol", &["-o", "show", "reservation"], self.settings.timeout)?;
        let mut earlier = std::mem::take(&mut self.leases);
        for line in list.lines() {
            let name = line
                .split_whitespace()
                .next()
                .and_then(|word| word.strip_prefix("ReservationName="));
            let Some(node) = name.and_then(|name| name.strip_prefix(NAME_PREFIX)) else { continue };
            let lease = Lease {
                has_begun: line.contains(" State=ACTIVE"),
                ..earlier.remove(node).unwrap_or_default()
            };
            self.leases.insert(node.into(), lease);
        }
        Ok(())
    }

    /// Before a reservation begins, its node's idle CPUs count only while jobs wait.
    fn count_idle_cpus(&mut self, snapshot: &Snapshot) -> u32 {
        let seconds =
            std::mem::replace(&mut self.last_round, Instant::now()).elapsed().as_secs_f64();
        let do_jobs_wait = snapshot.total.jobs.get("pending") > Some(&0);
        let idle = snapshot.nodes.iter().filter_map(|node| {
            let lease =
                self.leases.get_mut(&node.name).filter(|lease| lease.has_begun || do_jobs_wait)?;
            let cpus = node.resources.cpus_available();
            let idle = cpus - node.resources.cpus_allocated;
            if !lease.has_begun {
                lease.unfilled_s += seconds * f64::from(idle) / f64::from(cpus.max(1));
            }
            Some(idle)
        });
        idle.sum()
    }

    fn follow(&mut self, health: &FleetHealth, snapshot: &Snapshot) -> Result<()> {
        let jobs = match health.tests.is_empty() {
            true => String::new(),
            false => ask("squeue", &plan::SQUEUE, self.settings.timeout)?,
        };
        let mut candidates =
            plan::candidates(snapshot, &jobs, &health.tests, |node| self.leases.contains_key(node));
        self.passed_over_until.retain(|_, until| Instant::now() < *until);
        candidates.iter().for_each(|candidate| self.give_up_if_stuck(candidate));
        candidates.retain(|candidate| !self.passed_over_until.contains_key(candidate.name));
        let chosen = plan::choose(candidates, snapshot.nodes.len());
        // Slurm cannot put off a reservation that has begun.
        let goes_on = |(node, lease): &(&String, &Lease)| {
            chosen
                .iter()
                .any(|(name, start)| name == node && (*start == Start::Now || !lease.has_begun))
        };
        let ended = Vec::from_iter(
            self.leases.iter().filter(|lease| !goes_on(lease)).map(|(node, _)| node.clone()),
        );
        // Release these first, since the new reservations count on the room that they free.
        ended.iter().try_for_each(|node| self.release(node))?;
        let outcomes =
            Vec::from_iter(chosen.into_iter().map(|(node, start)| self.reserve(node, start)));
        outcomes.into_iter().collect()
    }

    fn give_up_if_stuck(&mut self, candidate: &Candidate) {
        let (name, test, now) = (candidate.name, candidate.test, Instant::now());
        let Some(lease) = self.leases.get_mut(name).filter(|_| self.settings.make_room == Mode::On)
        else {
            return;
        };
        lease.empty_since = candidate.is_empty().then(|| lease.empty_since.unwrap_or(now));
        let pause = if lease.empty_since.is_some_and(|since| now - since > LONGEST_EMPTY)
            && !test.is_running
        {
            log::warn!("Slurm: {name} is empty and its test does not end: see `profiler status`");
            PAUSE_AFTER_NO_RESULT
        } else if !lease.has_begun && lease.unfilled_s > candidate.allowance_s() {
            log::info!("Slurm: no jobs fill the wait on {name}, so its test is put off");
            // Pass the node over until its allowance has doubled.
            let age = Duration::from_secs((test.age_s as u32).into());
            if test.urgency == Urgency::Overdue { age } else { PAUSE_AFTER_NO_RESULT }
        } else {
            return;
        };
        self.passed_over_until.insert(name.into(), now + pause);
    }

    fn release(&mut self, node: &str) -> Result<()> {
        if self.settings.make_room == Mode::On {
            self.delete(node)?;
        }
        self.leases.remove(node);
        Ok(())
    }

    fn reserve(&mut self, node: &str, start: Start) -> Result<()> {
        let (has_begun, wait_s) = match start {
            Start::Now => (true, 0),
            Start::After(wait_s) => (false, wait_s as u64),
        };
        let (name, lease) = (name_of(node), self.leases.get(node));
        let begins =
            if has_begun { "StartTime=now".into() } else { format!("StartTime=now+{wait_s}") };
        let ends = format!("EndTime=now+{}", wait_s + LEASE.as_secs());
        let is_current = |lease: &Lease| {
            lease.has_begun == has_begun
                && lease.renewed_at.is_some_and(|time| time.elapsed() < RENEW_AFTER)
        };
        let nodes = format!("Nodes={node}");
        let command: &[&str] = match lease {
            Some(lease) if is_current(lease) => return Ok(()),
            Some(lease) if lease.has_begun => &["update", &name, &ends],
            Some(_) => &["update", &name, &begins, &ends],
            // The jobs that run go on, and only one that names the reservation could start in it.
            None => &[
                "create",
                "reservation",
                &name,
                &nodes,
                &begins,
                &ends,
                "Users=root",
                "Flags=IGNORE_JOBS",
            ],
        };
        let is_on = self.settings.make_room == Mode::On;
        if is_on {
            std::fs::write(&self.has_reserved, "").ok();
            let outcome = ask("scontrol", command, self.settings.timeout);
            self.is_refused = outcome.is_err();
            self.passed_over_until.extend(
                self.is_refused.then(|| (node.into(), Instant::now() + PAUSE_AFTER_REFUSAL)),
            );
            outcome?;
        }
        if lease.is_none() {
            let when =
                if has_begun { String::new() } else { format!(" in {}", duration(wait_s as f64)) };
            log::info!(
                "Slurm: {} {node} for its test{when}",
                if is_on { "reserved" } else { "would reserve" }
            );
        }
        let lease = self.leases.entry(node.into()).or_default();
        (lease.has_begun, lease.renewed_at) = (has_begun, Some(Instant::now()));
        Ok(())
    }
}

fn name_of(node: &str) -> String {
    format!("ReservationName={NAME_PREFIX}{node}")
}
