//! Sums up each kind of machine, and ranks the kinds by speed for the money.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap, HashSet};

use profiler_core::group::{Group, Groups};
use profiler_core::hardware::{HardwareReport, MachineKind, Price};
use profiler_core::metric::{Better, Catalogue, Metric};
use profiler_core::name::GroupName;
use profiler_core::node::{Node, Standing};
use profiler_core::text::significant;

use crate::stats::{median, spread};

/// Collects nodes one at a time, so that a large fleet need not be in memory at once.
#[derive(Default)]
pub struct KindSurvey(BTreeMap<String, KindSamples>);

#[derive(Default)]
struct KindSamples {
    nodes: usize,
    retired: usize,
    cores: Vec<f64>,
    groups: BTreeMap<GroupName, usize>,
    baselines: BTreeMap<Metric, Vec<f64>>,
}

impl KindSurvey {
    /// Adds a node. Only scores of the fleet's `suite` count.
    pub fn add(&mut self, node: &Node, suite: Option<&str>) {
        let Some(kind) = node.kind() else { return };
        let seen = self.0.entry(kind.into()).or_default();
        *if node.standing == Standing::Retired { &mut seen.retired } else { &mut seen.nodes } += 1;
        seen.cores.extend(node.usable_cores);
        node.group.iter().for_each(|group| *seen.groups.entry(group.clone()).or_default() += 1);
        let comparable = node
            .scores
            .iter()
            .filter(|(_, score)| node.suite.as_deref() == suite && !score.is_unreliable());
        comparable.for_each(|(&metric, score)| {
            seen.baselines.entry(metric).or_default().push(score.normal)
        });
    }

    pub fn kinds(self) -> Vec<MachineKind> {
        let kind = |(name, seen): (String, KindSamples)| {
            let mut groups = Vec::from_iter(seen.groups);
            groups.sort_by_key(|(_, nodes)| Reverse(*nodes));
            let each = |figure: fn(&[f64]) -> Option<f64>| {
                seen.baselines
                    .iter()
                    .filter_map(|(&metric, scores)| Some((metric, figure(scores)?)))
                    .collect()
            };
            MachineKind {
                name,
                nodes: seen.nodes,
                retired: seen.retired,
                usable_cores: median(seen.cores),
                groups: groups.into_iter().map(|(name, _)| name).collect(),
                scores: each(|scores| median(scores.iter().copied())),
                spread: each(|scores| {
                    spread(&Vec::from_iter(scores.iter().map(|score| score.ln())))
                }),
                ..MachineKind::default()
            }
        };
        self.0.into_iter().map(kind).collect()
    }
}

/// The prices of an hour on one node, by [`Price::key`].
pub struct PriceList(HashMap<String, f64>);

impl PriceList {
    pub fn new(prices: &[Price]) -> Self {
        Self(prices.iter().map(|price| (Price::key(&price.name), price.price)).collect())
    }

    /// The price of the first of these names that has a price.
    fn find<'a>(&self, names: impl IntoIterator<Item = &'a str>) -> Option<f64> {
        let mut names = names.into_iter().filter(|_| !self.0.is_empty());
        names.find_map(|name| self.0.get(&Price::key(name)).copied())
    }

    /// A node has the price of its kind of machine, or else that of its group.
    pub(crate) fn of(&self, kind: Option<&str>, group: Option<&GroupName>) -> Option<f64> {
        self.find(kind.into_iter().chain(group.map(GroupName::as_str)))
    }
}

/// A group has the price that is given for its name, or else the one for its commonest hardware.
pub fn prices_of_groups(groups: &Groups, prices: &[Price]) -> BTreeMap<GroupName, f64> {
    let prices = PriceList::new(prices);
    let priced = |group: &Group| {
        let hardware =
            groups.summaries.get(&group.name).and_then(|summary| summary.hardware.first());
        let names =
            [group.name.as_str()].into_iter().chain(hardware.map(|kind| kind.name.as_str()));
        Some((group.name.clone(), prices.find(names)?))
    };
    groups.groups.iter().filter_map(priced).collect()
}

/// Ranks the kinds by speed for the money. By default the metric is `cpu_multi`, or the first that any kind has.
pub fn rank(
    mut kinds: Vec<MachineKind>,
    prices: &[Price],
    metric: Option<Metric>,
    catalogue: &Catalogue,
) -> HardwareReport {
    let mut candidates = [Metric::CpuMulti].into_iter().chain(catalogue.metrics());
    let metric = metric.or_else(|| {
        candidates.find(|metric| kinds.iter().any(|kind| kind.scores.contains_key(metric)))
    });
    let speed = |kind: &MachineKind| {
        let score = *kind.scores.get(&metric?)?;
        Some(if catalogue.spec(metric?).better == Better::Higher { score } else { score.recip() })
    };
    let by_key: HashMap<String, &Price> =
        prices.iter().map(|price| (Price::key(&price.name), price)).collect();
    let mut used = HashSet::new();
    for kind in &mut kinds {
        let names =
            [kind.name.as_str()].into_iter().chain(kind.groups.first().map(GroupName::as_str));
        let Some(price) = names.map(Price::key).find_map(|key| by_key.get(&key)) else { continue };
        used.insert(Price::key(&price.name));
        kind.usable_cores = kind.usable_cores.or(price.cores);
        kind.price = Some(price.price);
        kind.speed_per_price = speed(kind).map(|speed| significant(speed / price.price, 6));
        let of_one_core = kind.scores.get(&Metric::CpuSingle).zip(kind.usable_cores);
        kind.core_speed_per_price =
            of_one_core.map(|(speed, cores)| significant(speed * cores / price.price, 6));
    }
    let merit = |kind: &MachineKind| (kind.speed_per_price, speed(kind));
    kinds.sort_by(|a, b| merit(b).partial_cmp(&merit(a)).unwrap_or(std::cmp::Ordering::Equal));
    let unused = prices.iter().filter(|price| !used.contains(&Price::key(&price.name)));
    HardwareReport {
        metric,
        kinds,
        unused_prices: unused.map(|price| price.name.clone()).collect(),
    }
}
