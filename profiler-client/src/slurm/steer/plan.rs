//! Works out what to change on each node, and what to remember so that it can be taken back.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Context, Result};
use profiler_core::hosts::HostIndex;
use profiler_core::slurm::weights::{FillOrder, FleetRanks, SiteNode, Weights, has_gpus};
use serde::{Deserialize, Serialize};

pub(super) const SINFO: [&str; 5] = ["-a", "-h", "-N", "-o", "%N|%n|%w|%G|%f|%b"];
pub(super) const SQUEUE: [&str; 4] = ["-a", "-h", "-o", "%f"];

/// What we have changed on each node, by Slurm's name for it. It is stored as JSON.
pub(super) type UndoLog = BTreeMap<String, Entry>;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Entry {
    site_weight: u32,
    /// The weights of ours that the node may have. Any other is the site's.
    weights: BTreeSet<u32>,
    /// The features that we have added.
    features: BTreeSet<String>,
}

struct Node {
    host: String,
    weight: u32,
    has_gpus: bool,
    /// The available features, and the active ones.
    features: [Vec<String>; 2],
}

pub(super) struct Cluster {
    nodes: BTreeMap<String, Node>,
    /// The features that any job in the queue names.
    requested: BTreeSet<String>,
    has_topology: bool,
}

#[derive(Default)]
pub(super) struct Plan {
    pub(super) log: UndoLog,
    /// Arguments of `scontrol update`, each with the nodes that need them.
    pub(super) updates: BTreeMap<Vec<String>, Vec<String>>,
}

fn parse_node(line: &str) -> Option<(String, Node)> {
    let [name, host, weight, gres, available, active] =
        Vec::from_iter(line.trim().split('|')).try_into().ok()?;
    let list = |text: &str| {
        text.split(',').filter(|name| !["", "(null)"].contains(name)).map(String::from).collect()
    };
    let (weight, features) = (weight.parse().ok()?, [available, active].map(list));
    Some((name.into(), Node { host: host.into(), weight, has_gpus: has_gpus(gres), features }))
}

impl Cluster {
    pub(super) fn parse(sinfo: &str, squeue: &str, has_topology: bool) -> Result<Self> {
        let node = |line| parse_node(line).with_context(|| format!("sinfo printed {line:?}"));
        let words = squeue.split(|c: char| c.is_whitespace() || "[]()&|,*".contains(c));
        Ok(Self {
            nodes: sinfo.lines().map(node).collect::<Result<_>>()?,
            requested: words.map(String::from).collect(),
            has_topology,
        })
    }

    /// Plans the changes. With no `ranks`, the plan takes back all that the `log` has.
    pub(super) fn plan(&self, log: &UndoLog, ranks: Option<&FleetRanks>) -> Plan {
        let site_weight = |name: &String, node: &Node| {
            let entry = log.get(name).filter(|entry| entry.weights.contains(&node.weight));
            entry.map_or(node.weight, |entry| entry.site_weight)
        };
        let ranked = ranks.iter().flat_map(|ranks| &ranks.nodes);
        let index = HostIndex::new(ranked.map(|(name, ranked)| (name.as_str(), ranked)));
        let find = |name: &String, node: &Node| index.find(name).or_else(|| index.find(&node.host));
        let ranked = self.nodes.iter().filter_map(|(name, node)| find(name, node));
        let groups = BTreeSet::from_iter(ranked.map(|ranked| ranked.group.as_str()));
        let of_the_site = self.nodes.iter().map(|(name, node)| site_weight(name, node)).collect();
        let weights = ranks.filter(|_| !groups.is_empty()).and_then(|ranks| {
            Weights::new(of_the_site, self.has_topology, ranks.groups, FillOrder::Fast)
        });
        // A node that `sinfo` hides for a time keeps its entry.
        let mut plan = Plan { log: log.clone(), ..Plan::default() };
        for (name, node) in &self.nodes {
            let (site, ranked) = (
                SiteNode { weight: site_weight(name, node), has_gpus: node.has_gpus },
                find(name, node),
            );
            let weight = weights.as_ref().map_or(site.weight, |weights| match ranked {
                Some(ranked) => weights.of_grouped(site, ranked.rank) as u32,
                None => weights.after_grouped(site) as u32,
            });
            let added = log.get(name).map(|entry| entry.features.clone()).unwrap_or_default();
            // A server that has lost its database knows less than the one that steered this node.
            let is_steered = node.features[0].iter().any(|feature| added.contains(feature));
            if ranks.is_some() && ranked.is_none() && is_steered {
                continue;
            }
            let group = ranked.map(|ranked| ranked.group.as_str());
            let (features, mut changes) = self.features(node, added, group, &groups);
            changes.extend((weight != node.weight).then(|| format!("Weight={weight}")));
            let weights = BTreeSet::from_iter(
                [node.weight, weight].into_iter().filter(|&own| own != site.weight),
            );
            match weights.is_empty() && features.is_empty() {
                true => plan.log.remove(name),
                false => plan
                    .log
                    .insert(name.clone(), Entry { site_weight: site.weight, weights, features }),
            };
            if !changes.is_empty() {
                plan.updates.entry(changes).or_default().push(name.clone());
            }
        }
        plan
    }

    /// The features to remember as ours, and the changes that give the node its `group`. One that we `added` before
    /// stays while a job names it and it is none of today's `groups`, since that job could otherwise never run.
    fn features(
        &self,
        node: &Node,
        mut added: BTreeSet<String>,
        group: Option<&str>,
        groups: &BTreeSet<&str>,
    ) -> (BTreeSet<String>, Vec<String>) {
        let has = |feature: &str| node.features[0].iter().any(|own| own == feature);
        let is_wanted = |feature: &String| {
            Some(feature.as_str()) == group
                || (self.requested.contains(feature) && !groups.contains(feature.as_str()))
        };
        added.extend(group.filter(|group| !has(group)).map(String::from));
        // A feature is forgotten one round after it has gone, in case a job asked for it meanwhile.
        added.retain(|feature| is_wanted(feature) || has(feature));
        let wanted = node.features.each_ref().map(|list| {
            let kept =
                list.iter().filter(|feature| !added.contains(*feature) || is_wanted(feature));
            let new = added.iter().filter(|feature| is_wanted(feature) && !list.contains(feature));
            Vec::from_iter(kept.chain(new).cloned())
        });
        let keys = ["AvailableFeatures", "ActiveFeatures"].into_iter().zip(&wanted);
        let changes = keys.map(|(key, list)| format!("{key}={}", list.join(",")));
        let changes = changes.filter(|_| wanted != node.features).collect();
        (added, changes)
    }
}

#[cfg(test)]
mod tests {
    use profiler_core::slurm::weights::{Rank, RankedNode};

    use super::*;

    const SITE: &str = "a|a|1|(null)|ib|ib\nb|b.lab|1|(null)|(null)|(null)\nc|c|1|(null)|(null)|(null)\nlast|last|9|gpu:2|x,y|x\n";

    fn ranks(groups: [&str; 2]) -> FleetRanks {
        let node = |(name, faster_groups): (&str, usize)| {
            let rank = Rank { faster_groups, is_degraded: false };
            (name.into(), RankedNode { group: groups[faster_groups].parse().unwrap(), rank })
        };
        FleetRanks { groups: 2, nodes: [("a", 1), ("b.lab", 0), ("last", 0)].map(node).into() }
    }

    /// Plans and carries out rounds until nothing changes, and gives each node's weight and features.
    fn settle(cluster: &mut Cluster, log: &mut UndoLog, ranks: Option<&FleetRanks>) -> Vec<String> {
        for _ in 0..3 {
            let plan = cluster.plan(log, ranks);
            *log = plan.log;
            for (changes, name) in plan
                .updates
                .iter()
                .flat_map(|(changes, nodes)| nodes.iter().map(move |name| (changes, name)))
            {
                let node = cluster.nodes.get_mut(name).unwrap();
                for (key, value) in changes.iter().filter_map(|change| change.split_once('=')) {
                    let list = value.split_terminator(',').map(String::from).collect();
                    match key {
                        "Weight" => node.weight = value.parse().unwrap(),
                        _ => node.features[usize::from(key == "ActiveFeatures")] = list,
                    }
                }
            }
        }
        assert!(cluster.plan(log, ranks).updates.is_empty());
        let shown = |node: &Node| {
            format!("{} {} {}", node.weight, node.features[0].join(","), node.features[1].join(","))
        };
        cluster.nodes.values().map(|node| shown(node).trim().into()).collect()
    }

    fn site(squeue: &str, has_topology: bool) -> Cluster {
        Cluster::parse(SITE, squeue, has_topology).unwrap()
    }

    #[test]
    fn the_sites_order_and_features_are_kept_and_all_of_ours_can_be_taken_back() {
        let (mut cluster, mut log, ranks) =
            (site("", false), UndoLog::new(), ranks(["fast", "slow"]));
        let steered = ["20 ib,slow ib,slow", "10 fast fast", "25", "140 x,y,fast x,fast"];
        assert_eq!(settle(&mut cluster, &mut log, Some(&ranks)), steered);
        let mut reconfigured = site("", false);
        assert_eq!(settle(&mut reconfigured, &mut log, Some(&ranks)), steered);
        assert_eq!(settle(&mut reconfigured, &mut log, None), ["1 ib ib", "1", "1", "9 x,y x"]);
        assert!(log.is_empty());
    }

    #[test]
    fn a_weight_that_an_admin_sets_is_the_sites_and_one_of_ours_never_is() {
        let (mut cluster, mut log, mut ranks) =
            (site("", false), UndoLog::new(), ranks(["fast", "slow"]));
        settle(&mut cluster, &mut log, Some(&ranks));
        cluster.nodes.get_mut("b").unwrap().weight = 9;
        ranks.nodes.get_mut("a").unwrap().rank.is_degraded = true;
        // The log is written, and the commands fail.
        log = cluster.plan(&log, Some(&ranks)).log;
        assert_eq!(
            settle(&mut cluster, &mut log, Some(&ranks))[..2],
            ["60 ib,slow ib,slow", "110 fast fast"]
        );
        assert_eq!(settle(&mut cluster, &mut log, None)[..2], ["1 ib ib", "9"]);
    }

    #[test]
    fn an_old_name_stays_until_no_job_asks_for_it() {
        let (mut cluster, mut log) = (site("(null)\n[fast|other]&ib\n", false), UndoLog::new());
        settle(&mut cluster, &mut log, Some(&ranks(["fast", "slow"])));
        let renamed = ranks(["new", "old"]);
        assert_eq!(
            settle(&mut cluster, &mut log, Some(&renamed))[..2],
            ["20 ib,old ib,old", "10 fast,new fast,new"]
        );
        assert_eq!(settle(&mut cluster, &mut log, None)[1], "1 fast fast");
        cluster.requested.clear();
        assert_eq!(settle(&mut cluster, &mut log, None)[1], "1");
    }

    #[test]
    fn a_site_with_a_topology_gets_features_and_no_weights() {
        let steered =
            settle(&mut site("", true), &mut UndoLog::new(), Some(&ranks(["fast", "slow"])));
        assert_eq!(steered[..3], ["1 ib,slow ib,slow", "1 fast fast", "1"]);
    }

    #[test]
    fn a_node_that_moves_to_another_group_loses_the_old_one_though_jobs_ask_for_it() {
        let (mut cluster, mut log, mut ranks) =
            (site("fast\n", false), UndoLog::new(), ranks(["fast", "slow"]));
        settle(&mut cluster, &mut log, Some(&ranks));
        ranks.nodes.insert("b.lab".into(), ranks.nodes["a"].clone());
        assert_eq!(settle(&mut cluster, &mut log, Some(&ranks))[1], "20 slow slow");
    }

    #[test]
    fn a_node_that_the_server_has_lost_or_sinfo_hides_keeps_what_it_has_until_it_can_be_undone() {
        let (mut cluster, mut log, mut ranks) =
            (site("", false), UndoLog::new(), ranks(["fast", "slow"]));
        let steered = settle(&mut cluster, &mut log, Some(&ranks));
        ranks.nodes.remove("b.lab");
        assert_eq!(settle(&mut cluster, &mut log, Some(&ranks)), steered);
        let hidden = cluster.nodes.remove("b").unwrap();
        settle(&mut cluster, &mut log, None);
        cluster.nodes.insert("b".into(), hidden);
        assert_eq!(settle(&mut cluster, &mut log, None)[1], "1");
        assert!(log.is_empty());
    }
}
