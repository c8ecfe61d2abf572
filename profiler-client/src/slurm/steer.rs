//! Keeps the weights and features of Slurm's nodes current, and takes them back when that is turned off.
//!
//! Slurm forgets both at each `scontrol reconfigure`, so every round compares what it has with what it should have.

mod plan;

use std::collections::BTreeMap;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use profiler_core::hosts;
use profiler_core::slurm::weights::FleetRanks;
use profiler_remote::Remote;

use super::{Mode, Settings, ask, site};
use crate::state;
use plan::{Cluster, Plan, UndoLog};

/// The number of nodes that one command names, which keeps the command within the kernel's limit on an argument.
const NODES_AT_ONCE: usize = 500;

pub(crate) struct Steerer<'a> {
    remote: &'a Remote,
    settings: &'a Settings,
    /// This file exists while Slurm may have any weight or feature of ours.
    undo_log: PathBuf,
    /// The server's last ranking, which holds while the server is away or knows no nodes.
    ranks: Option<FleetRanks>,
    /// This file keeps `ranks` through a restart.
    ranks_file: PathBuf,
    /// What a dry run would change, so that the log names each change once.
    announced: BTreeMap<Vec<String>, Vec<String>>,
}

impl<'a> Steerer<'a> {
    pub(crate) fn new(remote: &'a Remote, settings: &'a Settings, state_dir: &Path) -> Self {
        let undo_log = state_dir.join("steering.json");
        let ranks_file = state_dir.join("ranks.json");
        let stored = std::fs::read(&ranks_file).ok().filter(|_| settings.steer != Mode::Off);
        let ranks = stored.and_then(|bytes| serde_json::from_slice(&bytes).ok());
        Self { remote, settings, undo_log, ranks, ranks_file, announced: BTreeMap::new() }
    }

    pub(crate) fn act(&mut self) -> Result<()> {
        let (mode, log) = (self.settings.steer, self.read_log()?);
        if mode == Mode::Off && log.is_empty() {
            return Ok(());
        }
        let answer = (mode != Mode::Off).then(|| self.remote.fleet_ranks()).transpose();
        if let Ok(Some(ranks)) = &answer
            && !ranks.nodes.is_empty()
            && self.ranks.as_ref() != Some(ranks)
        {
            state::write(&self.ranks_file, ranks)?;
            self.ranks = Some(ranks.clone());
        }
        let cluster = self.read_slurm()?;
        match (mode, &self.ranks) {
            (Mode::On, None) => {}
            (Mode::On, ranks) => self.carry_out(cluster.plan(&log, ranks.as_ref()), &log)?,
            (Mode::Off | Mode::DryRun, _) => self.carry_out(cluster.plan(&log, None), &log)?,
        }
        if mode == Mode::DryRun {
            let updates = cluster.plan(&log, self.ranks.as_ref()).updates;
            if updates != self.announced {
                updates.iter().for_each(|(changes, nodes)| tell("would set", changes, nodes));
            }
            self.announced = updates;
        }
        Ok(answer.map(drop)?)
    }

    fn read_log(&self) -> Result<UndoLog> {
        let read = || match std::fs::read(&self.undo_log) {
            Err(error) if error.kind() == ErrorKind::NotFound => anyhow::Ok(UndoLog::new()),
            bytes => Ok(serde_json::from_slice(&bytes?)?),
        };
        read().with_context(|| {
            format!(
                "cannot read {}: run `scontrol reconfigure`, and delete it",
                self.undo_log.display()
            )
        })
    }

    fn read_slurm(&self) -> Result<Cluster> {
        let timeout_s = self.settings.timeout;
        let nodes = ask("sinfo", &plan::SINFO, timeout_s)?;
        let jobs = ask("squeue", &plan::SQUEUE, timeout_s)?;
        Cluster::parse(&nodes, &jobs, site::has_topology(timeout_s)?)
    }

    fn carry_out(&self, Plan { log, updates }: Plan, log_before: &UndoLog) -> Result<()> {
        // The log is written first, so that a crash leaves nothing in Slurm that the log does not know.
        match &log {
            log if log == log_before => {}
            log if log.is_empty() => {
                std::fs::remove_file(&self.ranks_file).ok();
                std::fs::remove_file(&self.undo_log)?;
            }
            log => state::write(&self.undo_log, log)?,
        }
        let mut outcome = Ok(());
        for (changes, nodes) in &updates {
            for nodes in nodes.chunks(NODES_AT_ONCE) {
                let name = format!("NodeName={}", nodes.join(","));
                let words = ["update", &name].into_iter().chain(changes.iter().map(String::as_str));
                let result = ask("scontrol", &Vec::from_iter(words), self.settings.timeout);
                outcome = outcome.and(result.map(|_| tell("set", changes, nodes)));
            }
        }
        outcome
    }
}

fn tell(verb: &str, changes: &[String], nodes: &[String]) {
    let nodes = hosts::abbreviate(nodes.iter().map(String::as_str));
    log::info!("Slurm: {verb} {} on {nodes}", changes.join(" "));
}
