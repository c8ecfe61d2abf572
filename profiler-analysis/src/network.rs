//! Pairs the nodes of a network test, and judges them by the pairs' figures.
//!
//! A large fleet is tested in batches, so a node has the same few turns whatever the fleet's size.

use std::cmp::Reverse;

use profiler_core::name::NodeName;
use profiler_core::network::{Measurement, NodeResult, PairProblem};
use profiler_core::text::{count, number, percent};

use crate::stats::sorted;

/// With fewer nodes of one link speed, a test could not show which of them is slow.
const SMALLEST_BATCH: usize = 3;

/// A batch up to this size has three rounds, and a larger one has two.
const SMALL_BATCH: usize = 8;

/// How many more turns a slow node gets, each against a good one.
pub const RETESTS: usize = 2;

/// A node is tested again below this share of what the batch's good nodes reach.
const RETEST_BELOW: f64 = 0.9;
/// A node is a suspect below this share of what the good nodes reach.
const SUSPECT_BELOW: f64 = 0.75;

#[derive(Clone, Debug, PartialEq)]
pub struct Participant {
    pub name: NodeName,
    pub link_mbps: Option<u32>,
    pub instance_type: Option<String>,
    pub mtu: Option<u32>,
}

/// The indices in a batch of the node that connects, and of the one that listens.
pub type Pair = [usize; 2];

/// Splits the nodes into batches of at most about `size`, whose links should be equally fast.
pub fn batches(mut nodes: Vec<Participant>, size: usize) -> Vec<Vec<Participant>> {
    let class = |node: &Participant| (Reverse(node.link_mbps), node.instance_type.clone());
    nodes.sort_by_cached_key(class);
    let mut batches: Vec<Vec<Participant>> = Vec::new();
    for alike in nodes.chunk_by(|a, b| class(a) == class(b)) {
        // Nodes are dealt out round-robin, so that a batch has nodes of many racks.
        let number = alike.len().div_ceil(size);
        for first in 0..number {
            let batch: Vec<_> = alike[first..].iter().step_by(number).cloned().collect();
            match batches.last_mut() {
                Some(last) if batch.len().min(last.len()) < SMALLEST_BATCH => last.extend(batch),
                _ => batches.push(batch),
            }
        }
    }
    batches
}

/// One batch, and what its pairs have measured so far.
pub struct Batch {
    pub nodes: Vec<Participant>,
    outcomes: Vec<(Pair, Result<Measurement, String>)>,
    /// The pairs that could not be tried. They count against neither node.
    untried: Vec<PairProblem>,
}

impl Batch {
    pub fn new(nodes: Vec<Participant>) -> Self {
        Self { nodes, outcomes: Vec::new(), untried: Vec::new() }
    }

    /// The first rounds of a round-robin tournament. No node is in two pairs of a round.
    pub fn rounds(&self) -> Vec<Vec<Pair>> {
        let nodes = self.nodes.len();
        let (fixed, wanted) =
            (nodes.next_multiple_of(2).max(2) - 1, if nodes <= SMALL_BATCH { 3 } else { 2 });
        // With an odd number of nodes, one sits out each round, so there is one more round.
        let round = |round: usize| {
            let others = (1..=fixed / 2)
                .map(|step| [(round + step) % fixed, (round + fixed - step) % fixed]);
            let pairs = others.chain([[round, fixed]]).filter(|pair| pair[1] < nodes);
            // Each node both connects and listens, since a firewall may stop only one of the two.
            pairs.map(|[a, b]| if round.is_multiple_of(2) { [a, b] } else { [b, a] }).collect()
        };
        (0..(wanted + nodes % 2).min(fixed)).map(round).collect()
    }

    pub fn record(&mut self, pair: Pair, outcome: Result<Measurement, String>) {
        self.outcomes.push((pair, outcome));
    }

    /// A pair for each slow node, slowest first, with the best node that is free: a new one if possible.
    pub fn retests(&self) -> Vec<Pair> {
        let (speeds, good) = (self.speeds(), self.good_speed());
        let mut order: Vec<usize> = (0..speeds.len()).collect();
        order.sort_by(|&a, &b| speeds[a].total_cmp(&speeds[b]));
        let mut partners =
            order.split_off(order.partition_point(|&node| speeds[node] < RETEST_BELOW * good));
        let pair = |slow: usize| {
            let is_new = |&other: &usize| self.turns_of(slow).all(|(partner, _)| partner != other);
            let place = partners.iter().rposition(is_new).or(partners.len().checked_sub(1))?;
            Some([slow, partners.remove(place)])
        };
        order.into_iter().filter_map(pair).collect()
    }

    /// Each partner of the node, with the figures from the node's side.
    fn turns_of(&self, node: usize) -> impl Iterator<Item = (usize, Option<Measurement>)> {
        self.outcomes.iter().filter_map(move |([connects, listens], outcome)| {
            let figures = outcome.as_ref().ok().copied();
            let reversed = |m: Measurement| Measurement { sent: m.received, received: m.sent, ..m };
            (node == *connects)
                .then_some((*listens, figures))
                .or((node == *listens).then(|| (*connects, figures.map(reversed))))
        })
    }

    fn best(&self, node: usize) -> Option<Measurement> {
        let measured = self.turns_of(node).filter_map(|(_, figures)| figures);
        measured.max_by(|a, b| bandwidth(a).total_cmp(&bandwidth(b)))
    }

    fn speeds(&self) -> Vec<f64> {
        (0..self.nodes.len()).map(|node| self.best(node).as_ref().map_or(0.0, bandwidth)).collect()
    }

    /// The speed of the good nodes: the median, or the upper quartile where so many are slow that the median is too.
    fn good_speed(&self) -> f64 {
        let speeds = sorted(self.speeds().into_iter().filter(|&speed| speed > 0.0));
        let at =
            |share: f64| speeds.get((speeds.len() as f64 * share) as usize).copied().unwrap_or(0.0);
        if at(0.5) < SUSPECT_BELOW * at(0.75) { at(0.75) } else { at(0.5) }
    }

    pub fn results(&self) -> Vec<NodeResult> {
        let good = self.good_speed();
        let result = |(index, node): (usize, &Participant)| {
            let mut partners: Vec<usize> =
                self.turns_of(index).map(|(partner, _)| partner).collect();
            partners.sort_unstable();
            partners.dedup();
            let round_trips =
                self.turns_of(index).filter_map(|(_, figures)| Some(figures?.round_trip));
            let best = self.best(index);
            NodeResult {
                name: node.name.clone(),
                net_bandwidth: best.as_ref().map(bandwidth),
                net_latency: round_trips.reduce(f64::min),
                sent: best.map(|figures| figures.sent),
                received: best.map(|figures| figures.received),
                link_mbps: node.link_mbps,
                mtu: node.mtu,
                partners: partners.len(),
                suspicion: suspicion(best, partners.len(), good),
            }
        };
        self.nodes.iter().enumerate().map(result).filter(|node| node.partners > 0).collect()
    }

    /// The nodes that have had no turn, and so have no result.
    pub fn untested(&self) -> Vec<NodeName> {
        let nodes = self.nodes.iter().enumerate();
        nodes
            .filter(|(index, _)| self.turns_of(*index).next().is_none())
            .map(|(_, node)| node.name.clone())
            .collect()
    }

    pub fn note_untried(&mut self, pair: Pair, problem: String) {
        self.untried.push(PairProblem {
            nodes: pair.map(|index| self.nodes[index].name.clone()).into(),
            problem,
        });
    }

    pub fn problems(&self) -> Vec<PairProblem> {
        let mut problems = self.untried.clone();
        for (pair, outcome) in &self.outcomes {
            let [a, b] = pair.map(|index| &self.nodes[index]);
            let mtus = a.mtu.zip(b.mtu).filter(|(first, second)| first != second).map(
                |(first, second)| {
                    format!(
                        "their MTUs disagree: {} has {first} and {} has {second}",
                        a.name, b.name
                    )
                },
            );
            for problem in outcome.as_ref().err().cloned().into_iter().chain(mtus) {
                let problem = PairProblem { nodes: vec![a.name.clone(), b.name.clone()], problem };
                if !problems.contains(&problem) {
                    problems.push(problem);
                }
            }
        }
        problems
    }
}

fn bandwidth(figures: &Measurement) -> f64 {
    figures.sent.min(figures.received)
}

fn suspicion(best: Option<Measurement>, partners: usize, good: f64) -> Option<String> {
    let Some(best) = best else {
        return Some(format!("no test worked, with {}", count(partners, "partner")));
    };
    let verb = match [best.sent, best.received].map(|speed| speed < SUSPECT_BELOW * good) {
        [false, false] => return None,
        [true, false] => "sends",
        [false, true] => "receives",
        [true, true] => "sends and receives",
    };
    let (own, shortfall) = (number(bandwidth(&best)), percent(1.0 - bandwidth(&best) / good));
    Some(format!(
        "it {verb} at {own} MB/s at best, {shortfall} slower than the {} of the good nodes",
        number(good)
    ))
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;

    fn nodes(links: impl IntoIterator<Item = u32>) -> Vec<Participant> {
        let node = |(link, number)| Participant {
            name: format!("n{number}").parse().unwrap(),
            link_mbps: Some(link),
            instance_type: None,
            mtu: Some(1500),
        };
        links.into_iter().zip(0..).map(node).collect()
    }

    /// Each node has the speed at which it can send, and at which it can receive.
    fn play(speeds: &[[f64; 2]]) -> Batch {
        let mut batch = Batch::new(nodes(speeds.iter().map(|_| 1000)));
        let run = |batch: &mut Batch, pairs: Vec<Pair>| {
            let busy: BTreeSet<usize> = pairs.iter().flatten().copied().collect();
            assert_eq!(busy.len(), 2 * pairs.len(), "a node is in two pairs: {pairs:?}");
            for [a, b] in pairs {
                let (sent, received) =
                    (speeds[a][0].min(speeds[b][1]), speeds[a][1].min(speeds[b][0]));
                let figures = Measurement { sent, received, round_trip: 50.0 };
                batch.record([a, b], Some(figures).filter(|_| sent > 0.0).ok_or("refused".into()));
            }
        };
        batch.rounds().into_iter().for_each(|round| run(&mut batch, round));
        for _ in 0..RETESTS {
            let pairs = batch.retests();
            run(&mut batch, pairs);
        }
        batch
    }

    #[test]
    fn any_two_bad_nodes_are_named_and_none_of_their_partners() {
        for size in [4, 5, 9, 16] {
            for (slow, one_way) in (0..size).flat_map(|a| (0..size).map(move |b| (a, b))) {
                let mut speeds = vec![[118.0; 2]; size];
                (speeds[slow], speeds[one_way][0]) = ([12.0; 2], 12.0);
                let results = play(&speeds).results();
                let named = (0..size).filter(|&node| results[node].suspicion.is_some());
                assert_eq!(BTreeSet::from_iter(named), [slow, one_way].into(), "of {size}");
                assert!(results.iter().all(|node| node.partners >= 2));
                let verb = if slow == one_way { "sends and receives at" } else { "it sends at" };
                assert!(results[one_way].suspicion.as_ref().unwrap().contains(verb));
            }
        }
    }

    #[test]
    fn a_node_that_reaches_nobody_is_a_suspect_and_its_pairs_are_reported() {
        let mut batch = play(&[[118.0; 2], [0.0; 2], [118.0; 2]]);
        let suspicions: Vec<_> = batch.results().into_iter().map(|node| node.suspicion).collect();
        assert_eq!(suspicions, [None, Some("no test worked, with 2 partners".into()), None]);
        assert!(batch.problems().iter().all(|pair| pair.problem == "refused"));
        batch.nodes[0].mtu = Some(9000);
        assert!(batch.problems().iter().any(|pair| pair.problem.contains("n0 has 9000")));
    }

    #[test]
    fn batches_hold_links_of_one_speed_but_for_a_few_odd_ones() {
        let links = [vec![1000; 5], vec![10_000; 70], vec![100]].concat();
        let all = batches(nodes(links), 32);
        let shapes: Vec<_> =
            all.iter().map(|batch| (batch.len(), batch[0].link_mbps.unwrap())).collect();
        assert_eq!(shapes, [(24, 10_000), (23, 10_000), (23, 10_000), (6, 1000)]);
    }
}
