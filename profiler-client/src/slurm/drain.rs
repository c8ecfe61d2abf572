//! Drains the nodes that are degraded or in maintenance, and resumes those that we drained once they may work.
//!
//! Slurm's own record of the reason says which drains are ours.

mod plan;
mod reason;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::Result;
use profiler_core::slurm::{FleetHealth, Snapshot};

use super::{Mode, Settings, ask};
use plan::{Hosts, Nodes, SINFO, Service, Step, parse, plan};

pub(crate) struct Drainer<'a> {
    settings: &'a Settings,
    nodes: Nodes,
    hosts: Hosts,
    /// The steps that were not taken, so that the log names each once.
    announced: BTreeSet<Step>,
    /// This file exists while drains that this agent made may remain. It resumes those whatever the mode, and
    /// without the file a dry run beside a real collector changes nothing.
    has_drains: PathBuf,
    /// This file exists once the drain reasons of earlier releases have been given their checksums.
    has_sealed: PathBuf,
}

impl<'a> Drainer<'a> {
    pub(crate) fn new(settings: &'a Settings, state_dir: &Path) -> Self {
        Self {
            settings,
            nodes: Nodes::new(),
            hosts: Hosts::new(),
            announced: BTreeSet::new(),
            has_drains: state_dir.join("has-drained-nodes"),
            has_sealed: state_dir.join("has-sealed-reasons"),
        }
    }

    pub(crate) fn has_work(&self) -> bool {
        self.settings.drain != Mode::Off || self.has_drains.exists()
    }

    /// Whether any of the nodes may be ours to resume, as far as is known.
    pub(crate) fn may_have_drained(&self) -> bool {
        self.nodes.is_empty() || self.has_drained()
    }

    fn has_drained(&self) -> bool {
        self.nodes.values().any(Service::is_ours)
    }

    /// Drains and resumes nodes. Slurm is read after the server, so that what an admin has done meanwhile is seen.
    pub(crate) fn act(&mut self, health: Option<&FleetHealth>) -> Result<()> {
        self.seal_old_reasons()?;
        self.read_slurm()?;
        let (Some(health), mode) = (health, self.settings.drain) else { return Ok(()) };
        let plan = |health| plan(&self.nodes, &self.hosts, health, self.settings.max_drained_share);
        let good_news = FleetHealth { healthy: health.healthy.clone(), ..FleetHealth::default() };
        let steps = plan(if mode == Mode::Off { &good_news } else { health });
        let owed = if self.has_drains.exists() { plan(&good_news) } else { Vec::new() };
        let is_taken = |step: &&Step| {
            (mode == Mode::On && !matches!(step, Step::Spare(_))) || owed.contains(step)
        };
        let (taken, others): (Vec<&Step>, Vec<&Step>) = steps.iter().partition(is_taken);
        for step in others.iter().filter(|step| !self.announced.contains(step)) {
            match step {
                Step::Resume(node) => log::info!("Slurm: would resume {node}"),
                Step::Drain(node, reason) => log::info!("Slurm: would drain {node}: {reason}"),
                Step::Spare(node) => {
                    log::warn!("Slurm: {node} is degraded, but max_drained_share is reached")
                }
            }
        }
        self.announced = others.into_iter().cloned().collect();
        let mut outcome = Ok(());
        for step in &taken {
            let result = self.take(step);
            // Later drains count on the room that a resume frees, so a failed resume stops them. A failed
            // drain does not.
            let must_stop = result.is_err() && matches!(step, Step::Resume(_));
            outcome = outcome.and(result);
            if must_stop {
                break;
            }
        }
        if !taken.is_empty() {
            self.read_slurm()?;
        }
        // Losing the file only leaves our drains in place, so a failure here stops nothing.
        match self.has_drained() {
            true if mode == Mode::On => drop(std::fs::write(&self.has_drains, "")),
            true => {}
            false => drop(std::fs::remove_file(&self.has_drains)),
        }
        outcome
    }

    fn seal_old_reasons(&self) -> Result<()> {
        if self.has_sealed.exists()
            || !(self.settings.drain == Mode::On || self.has_drains.exists())
        {
            return Ok(());
        }
        let sinfo = ask("sinfo", &SINFO, self.settings.timeout)?;
        for [node, _, reason] in plan::rows(&sinfo).filter(|[_, state, _]| state.contains("drain"))
        {
            let step = reason::unsealed(reason).map(|text| Step::Drain(node.into(), text.into()));
            step.iter().try_for_each(|step| self.take(step))?;
        }
        // A full disk must not stop the draining.
        std::fs::write(&self.has_sealed, "").ok();
        Ok(())
    }

    fn read_slurm(&mut self) -> Result<()> {
        self.nodes = parse(&ask("sinfo", &SINFO, self.settings.timeout)?);
        Ok(())
    }

    fn take(&self, step: &Step) -> Result<()> {
        let (node, changes, done) = match step {
            Step::Drain(node, text) => (
                node,
                vec!["State=DRAIN".into(), format!("Reason={}", reason::sealed(text))],
                "drained",
            ),
            // Unlike RESUME, this does not bring up a node that is also down.
            Step::Resume(node) => (node, vec!["State=UNDRAIN".into()], "resumed"),
            Step::Spare(_) => return Ok(()),
        };
        let name = format!("NodeName={node}");
        let words: Vec<&str> =
            ["update", &name].into_iter().chain(changes.iter().map(String::as_str)).collect();
        ask("scontrol", &words, self.settings.timeout)?;
        log::info!("Slurm: {done} {node}");
        Ok(())
    }

    /// Marks the nodes that we have drained or spared, and learns the hosts' names.
    pub(crate) fn mark(&mut self, snapshot: &mut Snapshot) {
        snapshot.drains = self.settings.drain == Mode::On;
        for step in self.announced.iter().filter(|_| snapshot.drains) {
            if let Step::Spare(node) = step {
                snapshot.spared.push(node.clone());
            }
        }
        for node in &mut snapshot.nodes {
            self.hosts.extend(node.host.clone().map(|host| (host, node.name.clone())));
            node.drained_for = self.nodes.get(&node.name).and_then(Service::finding).cloned();
        }
    }
}
