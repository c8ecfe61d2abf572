//! Drains degraded nodes, and resumes those that we drained once they have recovered.
//!
//! Slurm's own record of the reason says which drains are ours.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use anyhow::Result;
use profiler_core::cap::{Candidate, most_out_of_service, worst_first};
use profiler_core::hosts::HostIndex;
use profiler_core::slurm::{FleetHealth, Snapshot};
use profiler_core::text::{printable, shortened};
use profiler_remote::Remote;

use super::{Mode, Settings, ask};

const OUR_MARK: &str = "cluster-profiler: ";
const LONGEST_REASON: usize = 200;
const SINFO: [&str; 5] = ["-a", "-h", "-N", "-O", "NodeList: ,StateLong: ,Reason:"];

#[derive(Debug, PartialEq)]
enum Service {
    Working,
    /// It is powering up for a job, which Slurm would kill if the node were drained now.
    Starting,
    /// With the finding.
    DrainedByUs(String),
    /// It is down, or somebody else has given a reason.
    NotOurs,
}

type Nodes = BTreeMap<String, Service>;

/// Slurm's name for each host that has another name of its own.
type Hosts = BTreeMap<String, String>;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Step {
    Resume(String),
    /// With the reason.
    Drain(String, String),
    /// It is degraded, but as many worse nodes as allowed are drained. This is the server's name for it.
    Spare(String),
}

fn parse(sinfo: &str) -> Nodes {
    let node = |line: &str| {
        let (name, rest) = line.trim().split_once(' ')?;
        let (state, reason) = rest.trim_start().split_once(' ')?;
        let (reason, has_job) =
            (reason.trim(), ["alloc", "mix"].iter().any(|base| state.starts_with(base)));
        let service = match reason.strip_prefix(OUR_MARK) {
            Some(finding) if state.contains("drain") => Service::DrainedByUs(finding.into()),
            Some(_) if state.starts_with("down") || state.starts_with("fail") => Service::NotOurs,
            None if reason != "none" => Service::NotOurs,
            _ if has_job && state.contains(['#', '~']) => Service::Starting,
            // With `idle_on_node_suspend`, powering a node down ends its drain and leaves our reason.
            _ => Service::Working,
        };
        Some((name.into(), service))
    };
    sinfo.lines().filter_map(node).collect()
}

/// A node is resumed on the server's word that it is healthy or that another is much worse, and never for want
/// of any word.
fn plan(nodes: &Nodes, hosts: &Hosts, health: &FleetHealth, share: f64) -> Vec<Step> {
    let by_host =
        hosts.iter().filter_map(|(host, name)| Some((host.as_str(), nodes.get_key_value(name)?)));
    let by_host = HostIndex::new(by_host);
    let by_name = HostIndex::new(nodes.iter().map(|node| (node.0.as_str(), node)));
    let in_slurm = |name: &str| by_name.find(name).or_else(|| by_host.find(name));
    let is_ours = |service: &Service| matches!(service, Service::DrainedByUs(_));
    let degraded: BTreeMap<&String, &String> =
        health.degraded.keys().filter_map(|name| Some((in_slurm(name)?.0, name))).collect();
    let healthy = health.healthy.iter().filter_map(|name| in_slurm(name));
    let recovered: BTreeSet<&String> = healthy
        .filter(|(name, service)| is_ours(service) && !degraded.contains_key(name))
        .map(|(name, _)| name)
        .collect();
    let without_word = nodes.iter().filter(|(name, service)| {
        is_ours(service) && !degraded.contains_key(name) && !recovered.contains(name)
    });
    let candidates = degraded.iter().filter(|(name, _)| nodes[**name] != Service::NotOurs);
    let candidates = Vec::from_iter(candidates.map(|(&name, &own_name)| Candidate {
        node: (name, own_name),
        shortfall: health.shortfalls.get(own_name).copied().unwrap_or(0.0),
        is_out: is_ours(&nodes[name]),
    }));
    // Where the cap has been lowered, those that are drained stay so.
    let room = most_out_of_service(share, nodes.len()).saturating_sub(without_word.count());
    let out = candidates.iter().filter(|candidate| candidate.is_out).count();
    let [worst, others] = worst_first(candidates, room.max(out));
    let working = worst.into_iter().filter(|(name, _)| nodes[*name] == Service::Working);
    let drains = Vec::from_iter(
        working
            .map(|(name, own_name)| Step::Drain(name.clone(), reason(&health.degraded[own_name]))),
    );
    // A node gives up its place only once the worse one can be drained.
    let (mut displaced, spared): (Vec<_>, Vec<_>) =
        others.into_iter().partition(|(name, _)| is_ours(&nodes[*name]));
    let needed = (out + drains.len()).saturating_sub(room.max(out));
    let displaced = displaced.split_off(displaced.len() - needed);
    let resumes = recovered
        .into_iter()
        .chain(displaced.iter().map(|(name, _)| *name))
        .cloned()
        .map(Step::Resume);
    let spared =
        displaced.iter().chain(&spared).map(|(_, own_name)| Step::Spare((*own_name).clone()));
    resumes.chain(drains).chain(spared).collect()
}

/// `scontrol` strips double quotes, and `sacct` parts its columns with bars.
fn reason(finding: &str) -> String {
    let text = printable(finding).replace('"', "'").replace('|', "/");
    format!("{OUR_MARK}{}", shortened(&text, LONGEST_REASON))
}

pub(crate) struct Drainer<'a> {
    remote: &'a Remote,
    settings: &'a Settings,
    nodes: Nodes,
    hosts: Hosts,
    degraded: Vec<String>,
    /// The steps that were not taken, so that the log names each once.
    announced: BTreeSet<Step>,
    /// This file exists while drains that this agent made may remain. It resumes those whatever the mode, and
    /// without the file a dry run beside a real collector changes nothing.
    has_drains: PathBuf,
}

impl<'a> Drainer<'a> {
    pub(crate) fn new(remote: &'a Remote, settings: &'a Settings, state_dir: &Path) -> Self {
        Self {
            remote,
            settings,
            nodes: Nodes::new(),
            hosts: Hosts::new(),
            degraded: Vec::new(),
            announced: BTreeSet::new(),
            has_drains: state_dir.join("has-drained-nodes"),
        }
    }

    pub(crate) fn has_work(&self) -> bool {
        self.settings.drain != Mode::Off || self.has_drains.exists()
    }

    fn has_drained(&self) -> bool {
        self.nodes.values().any(|service| matches!(service, Service::DrainedByUs(_)))
    }

    /// Whether the set of degraded nodes has changed since the last call. It asks only the server.
    pub(crate) fn has_news(&mut self) -> bool {
        let Ok(health) = self.remote.fleet_health(false) else { return false };
        let before = std::mem::replace(&mut self.degraded, health.degraded.into_keys().collect());
        before != self.degraded
    }

    pub(crate) fn act(&mut self) -> Result<()> {
        // Slurm is read last, so that what an admin has done meanwhile is seen.
        let health = self.remote.fleet_health(self.has_drained());
        self.read_slurm()?;
        let (health, mode) = (health?, self.settings.drain);
        let plan = |health| plan(&self.nodes, &self.hosts, health, self.settings.max_drained_share);
        let good_news = FleetHealth { healthy: health.healthy.clone(), ..FleetHealth::default() };
        let steps = plan(if mode == Mode::Off { &good_news } else { &health });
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

    fn read_slurm(&mut self) -> Result<()> {
        self.nodes = parse(&ask("sinfo", &SINFO, self.settings.timeout)?);
        Ok(())
    }

    fn take(&self, step: &Step) -> Result<()> {
        let (node, changes, done) = match step {
            Step::Drain(node, reason) => {
                (node, vec!["State=DRAIN".into(), format!("Reason={reason}")], "drained")
            }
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
        for step in self.announced.iter().filter(|_| self.settings.drain == Mode::On) {
            if let Step::Spare(node) = step {
                snapshot.spared.push(node.clone());
            }
        }
        for node in &mut snapshot.nodes {
            self.hosts.extend(node.host.clone().map(|host| (host, node.name.clone())));
            if let Some(Service::DrainedByUs(finding)) = self.nodes.get(&node.name) {
                node.drained_for = Some(shortened(finding, LONGEST_REASON));
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const NODES: &str = "ours drained cluster-profiler: slow\nours drained cluster-profiler: slow\n\
                         theirs drained new disk\ndown down* Not responding\na idle none\nb mixed none";

    fn steps(degraded: &[&str], healthy: &[&str], share: f64) -> Vec<Step> {
        let degraded = degraded.iter().map(|name| (name.to_string(), "bad".into())).collect();
        let healthy = healthy.iter().map(ToString::to_string).collect();
        let hosts = [("host-a".into(), "a".into())].into();
        plan(
            &parse(NODES),
            &hosts,
            &FleetHealth { degraded, healthy, ..FleetHealth::default() },
            share,
        )
    }

    #[test]
    fn only_our_own_drain_is_undone_and_only_on_good_news() {
        assert_eq!(steps(&[], &[], 1.0), []);
        assert_eq!(steps(&["theirs", "down", "ours"], &[], 1.0), []);
        assert_eq!(steps(&[], &["theirs", "down", "ours.lab"], 1.0), [Step::Resume("ours".into())]);
    }

    #[test]
    fn no_more_than_the_share_is_drained() {
        let drain = Step::Drain("a".into(), "cluster-profiler: bad".into());
        assert_eq!(steps(&["a", "b"], &[], 0.5), [drain.clone(), Step::Spare("b".into())]);
        assert_eq!(steps(&["a"], &[], 0.1), [Step::Spare("a".into())]);
        assert_eq!(steps(&["a"], &["ours"], 0.1), [Step::Resume("ours".into()), drain]);
    }

    fn among_degraded(sinfo: &str, shortfalls: &[(&str, f64)], share: f64) -> Vec<Step> {
        let shortfalls =
            BTreeMap::from_iter(shortfalls.iter().map(|(name, value)| (name.to_string(), *value)));
        let degraded = shortfalls.keys().map(|name| (name.clone(), "bad".into())).collect();
        let health = FleetHealth { degraded, shortfalls, healthy: Vec::new() };
        plan(&parse(sinfo), &Hosts::new(), &health, share)
    }

    #[test]
    fn the_worst_node_is_drained_even_where_a_milder_one_came_first() {
        let steps = among_degraded(NODES, &[("ours", 0.12), ("a", 0.15), ("b", 0.7)], 0.2);
        let [resume, drain] = [Step::Resume("ours".into()), Step::Drain("b".into(), reason("bad"))];
        assert_eq!(steps, [resume, drain, Step::Spare("ours".into()), Step::Spare("a".into())]);
        let starting = NODES.replace("mixed", "mixed#");
        assert_eq!(among_degraded(&starting, &[("ours", 0.12), ("b", 0.7)], 0.2), []);
    }

    #[test]
    fn a_drain_waits_while_a_job_powers_its_node_up_and_is_made_again_after_a_suspend() {
        let is_drained =
            |state: &str| !among_degraded(&format!("a {state}"), &[("a", 1.0)], 1.0).is_empty();
        let waits =
            ["allocated# none", "mixed# none", "allocated~ none", "mixed# cluster-profiler: bad"];
        assert!(!waits.into_iter().chain(["down~ cluster-profiler: bad"]).any(is_drained));
        assert!(
            ["allocated none", "idle~ none", "idle~ cluster-profiler: bad"]
                .into_iter()
                .all(is_drained)
        );
    }

    #[test]
    fn a_node_is_found_by_the_name_of_its_host() {
        let drain = Step::Drain("a".into(), "cluster-profiler: bad".into());
        assert_eq!(steps(&["host-a.lab"], &[], 1.0), [drain]);
    }
}
