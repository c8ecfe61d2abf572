//! Compares each kind of machine's scores before and after a moment.

use std::collections::BTreeMap;

use profiler_core::Time;
use profiler_core::comparison::{Comparison, KindComparison, MetricChange, SetupChange};
use profiler_core::metric::Metric;
use profiler_core::profile::{Profile, SCORE_RANGE};
use profiler_core::text::{join, significant};

use crate::history::{Method, setup};
use crate::stats::{median, robust_deviation};
use crate::{Settings, twin_text};

/// The number of a node's profiles that are compared on each side of the moment.
pub const RUNS_EACH_SIDE: usize = 8;
/// A change is beyond noise from this many standard errors, and this share of the metric's noise.
const STANDARD_ERRORS: f64 = 3.0;
const SMALLEST_CHANGE: f64 = 0.25;

/// One node's runs of one metric on one side.
#[derive(Clone, Copy)]
struct Level {
    speed: f64,
    runs: usize,
    deviation: f64,
}

/// Each node's levels before and after.
type Pairs = Vec<[Option<Level>; 2]>;

#[derive(Default)]
struct Kind {
    nodes: [usize; 2],
    /// By metric, and by the suite and method that measured it.
    levels: BTreeMap<Metric, BTreeMap<(String, Method), Pairs>>,
    /// For each setting that can change, such as the kernel, how many nodes had each pair of values.
    setups: BTreeMap<&'static str, BTreeMap<[Option<String>; 2], usize>>,
}

/// Collects nodes one at a time, so that a large fleet's profiles need not be in memory at once.
#[derive(Default)]
pub struct BeforeAndAfter(BTreeMap<String, Kind>);

impl BeforeAndAfter {
    /// `sides` are the node's profiles before and after, each with the nearest first.
    pub fn add(&mut self, kind: &str, sides: [&[Profile]; 2], settings: &Settings) {
        let kind = self.0.entry(kind.into()).or_default();
        let mut speeds = BTreeMap::<_, [Vec<f64>; 2]>::new();
        for (side, profiles) in sides.into_iter().enumerate() {
            kind.nodes[side] += usize::from(!profiles.is_empty());
            for profile in profiles {
                let reliable = profile
                    .scores
                    .iter()
                    .filter(|(_, score)| !score.is_spoilt() && SCORE_RANGE.contains(&score.value));
                for (&metric, score) in reliable {
                    let method = Method::new(metric, profile.version(metric), profile.thorough);
                    speeds.entry((metric, &profile.suite, method)).or_default()[side]
                        .push(settings.spec(metric).speed(score.value));
                }
            }
        }
        for ((metric, suite, method), sides) in speeds {
            let level = |runs: Vec<f64>| {
                let speed = median(runs.iter().copied())?;
                Some(Level { speed, runs: runs.len(), deviation: robust_deviation(&runs, speed) })
            };
            kind.levels
                .entry(metric)
                .or_default()
                .entry((suite.clone(), method))
                .or_default()
                .push(sides.map(level));
        }

        // The run just after the moment may still be from before the change, so the middle run represents that side.
        let [before, after] = sides
            .map(|all| Vec::from_iter(all.iter().filter(|profile| !profile.is_network_test())));
        let typical = [before.first(), after.get(after.len() / 2)];
        let values = typical.map(|profile| {
            profile.and_then(|profile| profile.inventory.as_ref()).map(setup::values)
        });
        let of_setup = (0..)
            .zip(setup::NAMES)
            .map(|(index, name): (usize, _)| (name, values.map(|all| all?[index].cloned())));
        for (name, pair) in
            of_setup.chain([("hardware", typical.map(|profile| twin_text(profile?)))])
        {
            *kind.setups.entry(name).or_default().entry(pair).or_default() += 1;
        }
    }

    pub fn finish(self, at: Time, settings: &Settings) -> Comparison {
        let kinds = self.0.into_iter().filter(|(_, kind)| kind.nodes != [0, 0]);
        Comparison { at, kinds: kinds.map(|(name, kind)| kind.compare(name, settings)).collect() }
    }
}

impl Kind {
    fn compare(self, name: String, settings: &Settings) -> KindComparison {
        let (mut metrics, mut incomparable) = (Vec::new(), Vec::new());
        for (&metric, methods) in &self.levels {
            let best =
                methods.values().max_by_key(|pairs| side(pairs, 0).len().min(side(pairs, 1).len()));
            match best.and_then(|pairs| change(metric, pairs, settings)) {
                Some(change) => metrics.push(change),
                None => incomparable.push(metric),
            }
        }
        let note = match self.nodes {
            [0, _] => Some("It has no profile from before that time.".into()),
            [_, 0] => Some("It has no profile since then: see `profiler reprofile`.".into()),
            _ if self.levels.is_empty() => Some("It has only unreliable scores.".into()),
            _ if incomparable.is_empty() => None,
            _ => Some(format!(
                "These lack reliable scores by the same benchmark on both sides: {}.",
                join(incomparable, ", ")
            )),
        };
        let changes = self.setups.iter().flat_map(|(item, pairs)| setup_changes(item, pairs));
        let [nodes_before, nodes_after] = self.nodes;
        KindComparison {
            name,
            nodes_before,
            nodes_after,
            metrics,
            changes: changes.collect(),
            notes: Vec::from_iter(note),
        }
    }
}

fn side(pairs: &Pairs, side: usize) -> Vec<Level> {
    pairs.iter().filter_map(|pair| pair[side]).collect()
}

/// The median, and its variance. A few values may agree by luck, so the `usual` variance is a prior with the weight of
/// one value.
fn estimate(values: &[f64], usual: f64) -> Option<(f64, f64)> {
    let (middle, count) = (median(values.iter().copied())?, values.len() as f64);
    let variance = ((count - 1.0) * robust_deviation(values, middle).powi(2) + usual) / count;
    let of_a_median = if values.len() > 2 { std::f64::consts::FRAC_PI_2 } else { 1.0 };
    Some((middle, of_a_median * variance.max(usual / 2.0) / count))
}

fn change(metric: Metric, pairs: &Pairs, settings: &Settings) -> Option<MetricChange> {
    let (spec, noise) = (settings.spec(metric), settings.noise(metric));
    let sides = [0, 1].map(|index| side(pairs, index));
    let shown =
        median(sides.iter().flatten().filter(|level| level.runs > 2).map(|level| level.deviation));
    // The catalogue's noise is two standard deviations of one run.
    let of_one_run = shown.unwrap_or(0.0).max(noise / 2.0).powi(2);
    let speeds = |levels: &[Level]| Vec::from_iter(levels.iter().map(|level| level.speed));

    let both: Vec<(Level, Level)> =
        pairs.iter().filter_map(|[before, after]| before.zip(*after)).collect();
    let same_nodes = !both.is_empty() && 2 * both.len() >= sides[0].len().min(sides[1].len());
    let (before, gain, variance) = if same_nodes {
        let usual = median(
            both.iter().map(|(a, b)| of_one_run / a.runs as f64 + of_one_run / b.runs as f64),
        )?;
        let (gain, variance) =
            estimate(&Vec::from_iter(both.iter().map(|(a, b)| b.speed - a.speed)), usual)?;
        (median(both.iter().map(|(before, _)| before.speed))?, gain, variance)
    } else {
        let (before, after) =
            (estimate(&speeds(&sides[0]), of_one_run)?, estimate(&speeds(&sides[1]), of_one_run)?);
        (before.0, after.0 - before.0, before.1 + after.1)
    };
    let limit = (STANDARD_ERRORS * variance.sqrt()).max(SMALLEST_CHANGE * noise);
    let [before, after] = [before, before + gain].map(|speed| significant(spec.score(speed), 6));
    Some(MetricChange {
        metric,
        unit: spec.unit.into(),
        before,
        after,
        change: significant(after / before - 1.0, 4),
        noise: significant(limit.exp_m1(), 2),
        beyond_noise: gain.abs() > limit,
        faster: gain > 0.0,
        same_nodes,
    })
}

/// The settings that changed on nodes with runs on both sides. Without such nodes, how the typical new node differs
/// from the typical old one.
fn setup_changes(item: &str, pairs: &BTreeMap<[Option<String>; 2], usize>) -> Vec<SetupChange> {
    let change = |from: &String, to: &String, nodes| {
        (from != to).then(|| SetupChange {
            item: item.into(),
            from: from.clone(),
            to: to.clone(),
            nodes,
        })
    };
    let of_same = Vec::from_iter(
        pairs.iter().filter_map(|([from, to], &nodes)| change(from.as_ref()?, to.as_ref()?, nodes)),
    );
    let commonest = |side: usize| {
        let one_sided = pairs.iter().filter(|(pair, _)| pair[1 - side].is_none());
        one_sided.filter_map(|(pair, &nodes)| Some((nodes, pair[side].as_ref()?))).max()
    };
    match commonest(0).zip(commonest(1)) {
        Some(((_, from), (nodes, to))) if of_same.is_empty() => {
            Vec::from_iter(change(from, to, nodes))
        }
        _ => of_same,
    }
}
