//! Steers Pods that ask for nothing: the scheduler prefers the Nodes with the fewest `PreferNoSchedule` taints.

use std::collections::{BTreeMap, BTreeSet};

use chrono::{DurationRound, TimeDelta};
use profiler_core::Time;
use profiler_core::kubernetes::{Forecast, Steering, SteeringStep};
use profiler_core::label::GROUP;
use profiler_core::text::significant;
use serde::{Deserialize, Serialize};

use super::{ClusterNode, Labelled, Rules};
use crate::scheduling::{Fitness, Ranking, mean_speed};

const FORECAST_LOADS: [f64; 4] = [0.1, 0.3, 0.5, 0.8];

/// Karpenter's pools shrink to nothing and come back, so an obstacle outlasts its Node by this long.
const OBSTACLE_LASTS: TimeDelta = TimeDelta::days(7);

/// A Node of Karpenter's, which would take our taints for hard ones.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Obstacle {
    node: String,
    /// When the Node was last seen, rounded to the day so that the stored row seldom changes.
    seen_at: Time,
}

impl Obstacle {
    /// The present obstacle. The `last` one still counts for a time while Karpenter has no Nodes.
    pub fn find(cluster: &[&ClusterNode], last: Option<Self>, now: Time) -> Option<Self> {
        let mut managed = cluster.iter().filter(|node| node.karpenter.is_some()).peekable();
        if managed.peek().is_none() {
            return last.filter(|last| now - last.seen_at < OBSTACLE_LASTS);
        }
        let node = managed.find(|node| node.karpenter == Some(SoftTaints::Obeyed))?;
        let today = now.duration_trunc(TimeDelta::days(1)).unwrap_or(now);
        Some(Self { node: node.name.clone(), seen_at: today })
    }
}

/// How Karpenter treats `PreferNoSchedule` taints. It tolerates them if its own pools have one.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum SoftTaints {
    Tolerated,
    Obeyed,
}

/// The Nodes that get the same number of taints.
#[derive(Default)]
struct Step<'a> {
    nodes: usize,
    kinds: BTreeSet<&'a str>,
    /// The speed and the number of each Node's CPUs, as far as they are known.
    cpus: Vec<(f64, f64)>,
}

/// How many taints each Node should have, where `None` leaves it as it is, and the report that `profiler labels` shows.
pub(super) fn plan(
    nodes: &[Labelled],
    ranking: &Ranking,
    rules: &Rules,
) -> (Vec<Option<u8>>, Option<Steering>) {
    let standings = Vec::from_iter(nodes.iter().map(|&Labelled { known, labels, .. }| {
        let group = labels.and_then(|labels| ranking.group(labels.get(GROUP)?));
        (group, known.map_or(Fitness::Well, |known| known.fitness))
    }));
    let (mut counts, mut steps) = (Vec::new(), BTreeMap::<u8, Step>::new());
    let mut is_any_ranked = false;
    let taints = ranking.taints(&standings);
    for ((labelled, (group, fitness)), count) in nodes.iter().zip(standings).zip(taints) {
        // A Node that has our labels, and that the database does not know, has been steered on better evidence.
        if labelled.labels.is_none() && !labelled.node.labels.is_empty() {
            counts.push(None);
            continue;
        }
        let step = steps.entry(count).or_default();
        step.nodes += 1;
        step.kinds.insert(match fitness {
            Fitness::Degraded => "(degraded)",
            Fitness::Held | Fitness::Withdrawn => "(out of service)",
            Fitness::Suspect => "(suspect)",
            Fitness::Behind => "(behind their group)",
            Fitness::Well => group.map_or("(not profiled)", |group| group.name.as_str()),
        });
        let trusted = group.filter(|_| fitness == Fitness::Well);
        step.cpus.extend(trusted.and_then(|group| Some((group.speed?, group.cpus.unwrap_or(1.0)))));
        is_any_ranked |= group.is_some();
        counts.push(Some(count));
    }
    let obstacle = rules.obstacle.as_ref().map(|Obstacle { node, .. }| {
        format!(
            "Karpenter manages the Node {node}, and would launch Nodes to avoid our taints. \
             Give every NodePool a PreferNoSchedule taint of its own."
        )
    });
    let is_on = rules.steer && obstacle.is_none();
    match (is_on, is_any_ranked) {
        (false, _) => counts.fill(Some(0)),
        (true, false) => counts.fill(None),
        (true, true) => {}
    }
    (counts, is_any_ranked.then(|| Steering { is_on, obstacle, ..account(&steps) }))
}

fn account(steps: &BTreeMap<u8, Step>) -> Steering {
    let mean = |step: &Step| mean_speed(step.cpus.iter().copied(), f64::INFINITY);
    let capacity = |step: &Step| Some((mean(step)?, step.cpus.iter().map(|(_, cpus)| cpus).sum()));
    let in_order: Vec<(f64, f64)> = steps.values().filter_map(capacity).collect();
    let all_cpus: f64 = in_order.iter().map(|(_, cpus)| cpus).sum();
    let at_load = |load: f64| mean_speed(in_order.iter().copied(), load * all_cpus);
    let over_blind = |speed: Option<f64>| Some(significant(speed? / at_load(1.0)?, 4));
    let describe = |(&taints, step): (&u8, &Step)| SteeringStep {
        taints,
        nodes: step.nodes,
        speed: over_blind(mean(step)),
        kinds: step.kinds.iter().map(ToString::to_string).collect(),
    };
    let forecast =
        |load| Some(Forecast { load, gain: significant(over_blind(at_load(load))? - 1.0, 3) });
    Steering {
        steps: steps.iter().map(describe).collect(),
        forecast: FORECAST_LOADS.into_iter().filter_map(forecast).collect(),
        ..Steering::default()
    }
}
