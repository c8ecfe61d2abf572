//! Pairs Kubernetes Nodes with profiled nodes: by whole names, then short names, then whole addresses.

use std::collections::{BTreeSet, HashMap};
use std::net::IpAddr;

use super::{ClusterNode, KnownNode};

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Match {
    None,
    One(usize),
    Ambiguous(Vec<usize>),
}

/// Each Node's match among `fleet`. A pair that stronger evidence has made is never changed by weaker evidence.
pub(super) fn pair(cluster: &[&ClusterNode], fleet: &[&KnownNode]) -> Vec<Match> {
    let mut pairing = Pairing {
        cluster,
        fleet,
        matches: vec![Match::None; cluster.len()],
        taken: vec![false; fleet.len()],
        is_allowed: |_, _| true,
    };
    let name = |node: &KnownNode| vec![node.name.to_string()];
    let names = |node: &ClusterNode| -> Vec<String> {
        [&node.name]
            .into_iter()
            .chain(&node.host_names)
            .map(|name| name.to_ascii_lowercase())
            .collect()
    };
    let addresses = |addresses: &[IpAddr]| addresses.iter().map(IpAddr::to_string).collect();
    pairing.round(|node| vec![node.name.clone()], name);
    pairing.round(names, name);
    // A short name fits a qualified one, but two qualified names must agree.
    pairing.round(|node| names(node).iter().filter_map(|name| short(name)).collect(), name);
    pairing.round(names, |node| short(node.name.as_str()).into_iter().collect());
    pairing.is_allowed = KnownNode::may_match_by_address;
    pairing.round(
        |node| addresses(&node.addresses),
        |node| [addresses(&node.addresses), name(node)].concat(),
    );
    pairing.matches
}

/// The first part of a qualified name.
fn short(name: &str) -> Option<String> {
    name.split_once('.').filter(|_| name.parse::<IpAddr>().is_err()).map(|(host, _)| host.into())
}

struct Pairing<'a> {
    cluster: &'a [&'a ClusterNode],
    fleet: &'a [&'a KnownNode],
    matches: Vec<Match>,
    taken: Vec<bool>,
    is_allowed: fn(&KnownNode, &ClusterNode) -> bool,
}

impl Pairing<'_> {
    fn round(
        &mut self,
        theirs: impl Fn(&ClusterNode) -> Vec<String>,
        ours: impl Fn(&KnownNode) -> Vec<String>,
    ) {
        let mut index = HashMap::<String, Vec<usize>>::new();
        for (position, node) in
            self.fleet.iter().enumerate().filter(|(position, _)| !self.taken[*position])
        {
            ours(node).into_iter().for_each(|key| index.entry(key).or_default().push(position));
        }
        let mut suitors = HashMap::<usize, usize>::new();
        let mut found = Vec::new();
        for (position, node) in
            self.cluster.iter().enumerate().filter(|(i, _)| self.matches[*i] == Match::None)
        {
            let candidates: BTreeSet<usize> = theirs(node)
                .iter()
                .filter_map(|key| index.get(key))
                .flatten()
                .copied()
                .filter(|&candidate| (self.is_allowed)(self.fleet[candidate], node))
                .collect();
            candidates.iter().for_each(|&candidate| *suitors.entry(candidate).or_default() += 1);
            found.push((position, Vec::from_iter(candidates)));
        }
        for (position, candidates) in found {
            candidates.iter().for_each(|&candidate| self.taken[candidate] = true);
            self.matches[position] = match candidates[..] {
                [] => Match::None,
                [only] if suitors[&only] == 1 => Match::One(only),
                _ => Match::Ambiguous(candidates),
            };
        }
    }
}
