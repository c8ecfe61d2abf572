//! Works out which nodes to drain and which to resume.

use std::collections::{BTreeMap, BTreeSet};

use profiler_core::cap::{Candidate, most_out_of_service, worst_first};
use profiler_core::hosts::HostIndex;
use profiler_core::slurm::FleetHealth;

use super::reason::{self, MAINTENANCE};

pub(super) const SINFO: [&str; 5] = ["-a", "-h", "-N", "-O", "NodeList: ,StateLong: ,Reason:"];

#[derive(Debug, PartialEq)]
pub(super) enum Service {
    Working,
    /// With `idle_on_node_suspend`, powering a node down ends its drain and leaves our reason.
    Lapsed(String),
    /// The node is powering up for a job, which Slurm would kill if the node were drained now.
    Starting,
    /// We have drained the node, with this text as the reason.
    DrainedByUs(String),
    /// The node is down, or somebody else has given a reason or added to ours.
    NotOurs,
}

impl Service {
    pub(super) const fn is_ours(&self) -> bool {
        matches!(self, Self::DrainedByUs(_))
    }

    const fn may_be_drained(&self) -> bool {
        matches!(self, Self::Working | Self::Lapsed(_))
    }

    /// The finding for which we have drained the node.
    pub(super) fn finding(&self) -> Option<&String> {
        match self {
            Self::DrainedByUs(text) if !text.starts_with(MAINTENANCE) => Some(text),
            _ => None,
        }
    }
}

pub(super) type Nodes = BTreeMap<String, Service>;

/// Slurm's name for each host that has another name of its own.
pub(super) type Hosts = BTreeMap<String, String>;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Step {
    Resume(String),
    /// Drain the node, with this text as the reason.
    Drain(String, String),
    /// The node is degraded, but as many worse nodes as allowed are drained. The text is the server's name for the node.
    Spare(String),
}

/// Each node's name, state and reason.
pub(super) fn rows(sinfo: &str) -> impl Iterator<Item = [&str; 3]> {
    sinfo.lines().filter_map(|line| {
        let (name, rest) = line.trim().split_once(' ')?;
        let (state, reason) = rest.trim_start().split_once(' ')?;
        Some([name, state, reason.trim()])
    })
}

pub(super) fn parse(sinfo: &str) -> Nodes {
    let node = |[name, state, reason]: [&str; 3]| {
        let has_job = ["alloc", "mix"].iter().any(|base| state.starts_with(base));
        let service = match reason::opened(reason) {
            Some(text) if state.contains("drain") => Service::DrainedByUs(text.into()),
            Some(_) if state.starts_with("down") || state.starts_with("fail") => Service::NotOurs,
            None if reason != "none" => Service::NotOurs,
            _ if has_job && state.contains(['#', '~']) => Service::Starting,
            Some(text) => Service::Lapsed(text.into()),
            None => Service::Working,
        };
        (name.into(), service)
    };
    rows(sinfo).map(node).collect()
}

/// What the server says of Slurm's nodes, by Slurm's names. Each value is the server's name for the node.
struct Word<'a> {
    maintenance: BTreeMap<&'a String, &'a String>,
    held: BTreeMap<&'a String, &'a String>,
    degraded: BTreeMap<&'a String, &'a String>,
    healthy: BTreeSet<&'a String>,
}

impl<'a> Word<'a> {
    fn of(nodes: &'a Nodes, hosts: &'a Hosts, health: &'a FleetHealth) -> Self {
        let by_host = hosts
            .iter()
            .filter_map(|(host, name)| Some((host.as_str(), nodes.get_key_value(name)?.0)));
        let by_host = HostIndex::new(by_host);
        let by_name = HostIndex::new(nodes.keys().map(|name| (name.as_str(), name)));
        let in_slurm = |name: &String| by_name.find(name).or_else(|| by_host.find(name));
        let [maintenance, held, mut degraded] =
            [&health.maintenance, &health.held, &health.degraded].map(|list| {
                BTreeMap::from_iter(list.keys().filter_map(|name| Some((in_slurm(name)?, name))))
            });
        let healthy = health.healthy.iter().filter_map(in_slurm);
        let healthy = healthy
            .filter(|name| {
                [&maintenance, &held, &degraded].iter().all(|bad| !bad.contains_key(name))
            })
            .collect();
        // A node that awaits its test stays drained, however bad other nodes are.
        let keeps_its_place = |name| held.contains_key(name) && nodes[name].is_ours();
        degraded.retain(|&name, _| !maintenance.contains_key(name) && !keeps_its_place(name));
        Self { maintenance, held, degraded, healthy }
    }
}

/// Plans the steps. A node is resumed only when the server says that it is healthy or that another is much worse, and
/// never because the server says nothing of it.
pub(super) fn plan(nodes: &Nodes, hosts: &Hosts, health: &FleetHealth, share: f64) -> Vec<Step> {
    let word = Word::of(nodes, hosts, health);
    let recovered = word.healthy.iter().filter(|name| nodes[**name].is_ours());
    let mut steps = Vec::from_iter(recovered.map(|&name| Step::Resume(name.clone())));
    // An admin has asked for these, so the cap neither limits them nor counts them.
    for (&name, &own_name) in &word.maintenance {
        let text = reason::text_of(&format!("{MAINTENANCE}{}", health.maintenance[own_name]));
        let is_outdated = matches!(&nodes[name], Service::DrainedByUs(present) if *present != text);
        steps.extend(
            (nodes[name].may_be_drained() || is_outdated).then(|| Step::Drain(name.clone(), text)),
        );
    }
    let mut staying_out = 0;
    for (name, service) in nodes {
        match service {
            _ if word.healthy.contains(name)
                || word.maintenance.contains_key(name)
                || word.degraded.contains_key(name) =>
            {
                continue;
            }
            Service::Lapsed(text) if word.held.contains_key(name) => {
                steps.push(Step::Drain(name.clone(), text.clone()))
            }
            Service::DrainedByUs(_) => {}
            _ => continue,
        }
        staying_out += 1;
    }
    let room = most_out_of_service(share, nodes.len()).saturating_sub(staying_out);
    steps.extend(for_the_degraded(nodes, &word.degraded, health, room));
    steps
}

fn for_the_degraded(
    nodes: &Nodes,
    degraded: &BTreeMap<&String, &String>,
    health: &FleetHealth,
    room: usize,
) -> Vec<Step> {
    let candidates = degraded.iter().filter(|(name, _)| nodes[**name] != Service::NotOurs);
    let candidates = Vec::from_iter(candidates.map(|(&name, &own_name)| Candidate {
        node: (name, own_name),
        shortfall: health.shortfalls.get(own_name).copied().unwrap_or(0.0),
        is_out: nodes[name].is_ours(),
    }));
    // Where the cap has been lowered, those that are drained stay so.
    let out = candidates.iter().filter(|candidate| candidate.is_out).count();
    let [worst, others] = worst_first(candidates, room.max(out));
    let drain = |&(name, own_name): &(&String, &String)| {
        Step::Drain(name.clone(), reason::text_of(&health.degraded[own_name]))
    };
    let drains =
        Vec::from_iter(worst.iter().filter(|(name, _)| nodes[*name].may_be_drained()).map(drain));
    let after_maintenance =
        worst.iter().filter(|(name, _)| nodes[*name].is_ours() && nodes[*name].finding().is_none());
    // A node gives up its place only once the worse one can be drained.
    let (mut displaced, spared): (Vec<_>, Vec<_>) =
        others.into_iter().partition(|(name, _)| nodes[*name].is_ours());
    let needed = (out + drains.len()).saturating_sub(room.max(out));
    let displaced = displaced.split_off(displaced.len() - needed);
    let resumes = displaced.iter().map(|(name, _)| Step::Resume((*name).clone()));
    let spared =
        displaced.iter().chain(&spared).map(|(_, own_name)| Step::Spare((*own_name).clone()));
    resumes.chain(drains).chain(after_maintenance.map(drain)).chain(spared).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    const NODES: &str = "ours drained cluster-profiler: slow\nours drained cluster-profiler: slow\n\
                         theirs drained new disk\ndown down* Not responding\na idle none\nb mixed none";

    /// Gives each of our reasons its checksum.
    fn parse(sinfo: &str) -> Nodes {
        let line = |[name, state, reason]: [&str; 3]| {
            format!(
                "{name} {state} {}\n",
                reason::unsealed(reason).map_or(reason.into(), reason::sealed)
            )
        };
        super::parse(&String::from_iter(rows(sinfo).map(line)))
    }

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
        let drain = Step::Drain("a".into(), "bad".into());
        assert_eq!(steps(&["a", "b"], &[], 0.5), [drain.clone(), Step::Spare("b".into())]);
        assert_eq!(steps(&["a"], &[], 0.1), [Step::Spare("a".into())]);
        assert_eq!(steps(&["a"], &["ours"], 0.1), [Step::Resume("ours".into()), drain]);
    }

    fn among_degraded(sinfo: &str, shortfalls: &[(&str, f64)], share: f64) -> Vec<Step> {
        let shortfalls =
            BTreeMap::from_iter(shortfalls.iter().map(|(name, value)| (name.to_string(), *value)));
        let degraded = shortfalls.keys().map(|name| (name.clone(), "bad".into())).collect();
        let health = FleetHealth { degraded, shortfalls, ..FleetHealth::default() };
        plan(&parse(sinfo), &Hosts::new(), &health, share)
    }

    #[test]
    fn the_worst_node_is_drained_even_where_a_milder_one_came_first() {
        let steps = among_degraded(NODES, &[("ours", 0.12), ("a", 0.15), ("b", 0.7)], 0.2);
        let [resume, drain] = [Step::Resume("ours".into()), Step::Drain("b".into(), "bad".into())];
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
        let drain = Step::Drain("a".into(), "bad".into());
        assert_eq!(steps(&["host-a.lab"], &[], 1.0), [drain]);
    }

    #[test]
    fn any_word_that_is_added_to_our_reason_holds_the_node() {
        let ours = reason::sealed("slow");
        let service =
            |reason: &str| super::parse(&format!("a drained {reason}")).remove("a").unwrap();
        assert!(service(&ours).is_ours());
        for edited in [
            format!("{ours} #4711"),
            format!("T42 {ours}"),
            ours.replace("slow", "slow, T42"),
            "cluster-profiler: T42".into(),
        ] {
            assert_eq!(service(&edited), Service::NotOurs, "{edited}");
        }
    }

    fn listed(names: &[&str]) -> BTreeMap<String, String> {
        names.iter().map(|name| (name.to_string(), "fan".into())).collect()
    }

    #[test]
    fn maintenance_is_beyond_the_cap_and_leaves_other_peoples_drains_alone() {
        let health = FleetHealth {
            maintenance: listed(&["ours", "theirs", "a"]),
            degraded: listed(&["a", "b"]),
            ..FleetHealth::default()
        };
        let drain = |name: &str, text: &str| Step::Drain(name.into(), text.into());
        let steps =
            [drain("a", "maintenance: fan"), drain("ours", "maintenance: fan"), drain("b", "fan")];
        assert_eq!(plan(&parse(NODES), &Hosts::new(), &health, 0.1), steps);
    }

    #[test]
    fn a_held_node_keeps_its_place_and_is_drained_only_if_its_drain_has_lapsed() {
        let (held, degraded, shortfalls) =
            (listed(&["ours", "a"]), listed(&["ours", "b"]), [("b".into(), 1.0)].into());
        let health = FleetHealth {
            held,
            degraded,
            shortfalls,
            healthy: vec!["ours".into()],
            ..FleetHealth::default()
        };
        assert_eq!(plan(&parse(NODES), &Hosts::new(), &health, 0.1), [Step::Spare("b".into())]);
        let lapsed = plan(&parse("a idle~ cluster-profiler: slow"), &Hosts::new(), &health, 0.1);
        assert_eq!(lapsed, [Step::Drain("a".into(), "slow".into())]);
    }
}
