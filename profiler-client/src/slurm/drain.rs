//! Drains degraded nodes, and resumes those that we drained once they have recovered.
//!
//! Slurm's own record of the reason says whose a drain is, so there is no state here to lose.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use profiler_core::finding::most_out_of_service;
use profiler_core::hosts::HostIndex;
use profiler_core::slurm::{FleetHealth, Snapshot};
use profiler_core::text::{printable, shortened};
use profiler_remote::Remote;
use serde::Deserialize;

use super::{Settings, ask};

const OUR_MARK: &str = "cluster-profiler: ";
const LONGEST_REASON: usize = 200;
const SINFO: [&str; 5] = ["-a", "-h", "-N", "-O", "NodeList: ,StateLong: ,Reason:"];

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Mode {
    Off,
    DryRun,
    On,
}

#[derive(Debug, PartialEq)]
enum Service {
    Working,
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
    /// It is degraded, but too many are drained already.
    Spare(String),
}

fn parse(sinfo: &str) -> Nodes {
    let node = |line: &str| {
        let (name, rest) = line.trim().split_once(' ')?;
        let (state, reason) = rest.trim_start().split_once(' ')?;
        let service = match reason.trim().strip_prefix(OUR_MARK) {
            Some(finding) if state.contains("drain") => Service::DrainedByUs(finding.into()),
            None if reason.trim() == "none" => Service::Working,
            _ => Service::NotOurs,
        };
        Some((name.into(), service))
    };
    sinfo.lines().filter_map(node).collect()
}

/// A node is resumed only on the server's word that it is healthy, and never for want of any word.
fn plan(nodes: &Nodes, hosts: &Hosts, health: &FleetHealth, share: f64) -> Vec<Step> {
    let by_host =
        hosts.iter().filter_map(|(host, name)| Some((host.as_str(), nodes.get_key_value(name)?)));
    let by_host = HostIndex::new(by_host);
    let by_name = HostIndex::new(nodes.iter().map(|node| (node.0.as_str(), node)));
    let in_slurm = |name: &str| by_name.find(name).or_else(|| by_host.find(name));
    let is_ours = |service: &Service| matches!(service, Service::DrainedByUs(_));
    let degraded: BTreeMap<_, _> = health
        .degraded
        .iter()
        .filter_map(|(name, finding)| Some((in_slurm(name)?.0, finding)))
        .collect();
    let healthy = health.healthy.iter().filter_map(|name| in_slurm(name));
    let recovered: BTreeSet<&String> = healthy
        .filter(|(name, service)| is_ours(service) && !degraded.contains_key(name))
        .map(|(name, _)| name)
        .collect();
    let drained = nodes.values().filter(|service| is_ours(service)).count() - recovered.len();
    let room = most_out_of_service(share, nodes.len()).saturating_sub(drained);
    let working = degraded.into_iter().filter(|(name, _)| nodes[*name] == Service::Working);
    let drains = working.enumerate().map(|(index, (name, finding))| {
        if index < room {
            Step::Drain(name.clone(), reason(finding))
        } else {
            Step::Spare(name.clone())
        }
    });
    recovered.into_iter().cloned().map(Step::Resume).chain(drains).collect()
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
}

impl<'a> Drainer<'a> {
    pub(crate) fn new(remote: &'a Remote, settings: &'a Settings) -> Self {
        Self {
            remote,
            settings,
            nodes: Nodes::new(),
            hosts: Hosts::new(),
            degraded: Vec::new(),
            announced: BTreeSet::new(),
        }
    }

    /// Whether the set of degraded nodes has changed since the last call. It asks only the server.
    pub(crate) fn has_news(&mut self) -> bool {
        let Ok(health) = self.remote.fleet_health(false) else { return false };
        let before = std::mem::replace(&mut self.degraded, health.degraded.into_keys().collect());
        before != self.degraded
    }

    pub(crate) fn act(&mut self) -> Result<()> {
        let has_drained =
            self.nodes.values().any(|service| matches!(service, Service::DrainedByUs(_)));
        // Slurm is read last, so that what an admin has done meanwhile is seen.
        let health = self.remote.fleet_health(has_drained);
        self.read_slurm()?;
        let steps = plan(&self.nodes, &self.hosts, &health?, self.settings.max_drained_share);
        let is_taken =
            |step: &&Step| self.settings.drain == Mode::On && !matches!(step, Step::Spare(_));
        let (taken, others): (Vec<&Step>, Vec<&Step>) = steps.iter().partition(is_taken);
        for step in others.iter().filter(|step| !self.announced.contains(step)) {
            match step {
                Step::Resume(node) => log!("Slurm: would resume {node}"),
                Step::Drain(node, reason) => log!("Slurm: would drain {node}: {reason}"),
                Step::Spare(node) => {
                    log!("Slurm: {node} is degraded, but max_drained_share is reached")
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
        log!("Slurm: {done} {node}");
        Ok(())
    }

    /// Marks the nodes that we have drained, and learns the hosts' names.
    pub(crate) fn mark(&mut self, snapshot: &mut Snapshot) {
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
        plan(&parse(NODES), &hosts, &FleetHealth { degraded, healthy }, share)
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

    #[test]
    fn a_node_is_found_by_the_name_of_its_host() {
        let drain = Step::Drain("a".into(), "cluster-profiler: bad".into());
        assert_eq!(steps(&["host-a.lab"], &[], 1.0), [drain]);
    }
}
