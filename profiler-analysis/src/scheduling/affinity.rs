//! The terms and weights of a Kubernetes Pod's node affinity.

use std::collections::BTreeSet;

use profiler_core::label::{self, GROUP, Health, Labels, Tier};
use profiler_core::metric::{Metric, Part};
use profiler_core::name::GroupName;

use super::Ranking;

/// The most that Kubernetes allows for one term.
const FULL_WEIGHT: usize = 100;
/// The middle tier counts for a third of the fast tier.
const LESSER_DIVISOR: usize = 3;

/// The scheduler scales each Node's sum to the best sum among the Nodes that have room. So a term that most Nodes
/// match must be slight, or it would dilute the others, and it still counts in full once the better Nodes are full.
const HEALTHY_WEIGHT: usize = 1;
const NO_GPUS_WEIGHT: usize = 4;

/// What a Pod asks of its Node.
#[derive(Clone, Debug, Default)]
pub struct Needs {
    /// The metrics that the Node must be fast at. With no metric and no group, that is `cpu_single`.
    pub metrics: Vec<Metric>,
    pub group: Option<GroupName>,
    /// Whether the Pod stays pending rather than run on any other Node.
    pub is_required: bool,
}

/// A label and the value that is wanted. The key has no prefix.
#[derive(Clone, Debug, PartialEq)]
pub struct Selector {
    pub key: String,
    pub value: String,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Condition {
    Has(Selector),
    /// A Node that has not been profiled yet meets this too.
    NotDegraded,
    NoGpus,
}

/// A Node that meets all the conditions gains the weight.
#[derive(Clone, Debug, PartialEq)]
pub struct Term {
    pub weight: usize,
    pub conditions: Vec<Condition>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Affinity {
    Required(Vec<Condition>),
    Preferred(Vec<Term>),
}

impl Selector {
    fn of_tier(metric: Metric, tier: Tier) -> Self {
        Self { key: label::tier_key(metric), value: tier.to_string() }
    }

    fn of_group(group: &GroupName) -> Self {
        Self { key: GROUP.into(), value: group.to_string() }
    }

    fn matches(&self, labels: &Labels) -> bool {
        labels.get(&self.key) == Some(&self.value)
    }
}

impl Term {
    /// Every term excludes degraded Nodes, so that no tier or group makes up for bad health.
    fn if_healthy(weight: usize, conditions: impl IntoIterator<Item = Condition>) -> Self {
        Self {
            weight,
            conditions: conditions.into_iter().chain([Condition::NotDegraded]).collect(),
        }
    }
}

impl Affinity {
    /// The affinity of a Pod that needs nothing but a Node that is not degraded.
    pub fn healthy() -> Self {
        Self::Preferred(vec![Term::if_healthy(FULL_WEIGHT, None)])
    }

    /// The affinity of a Pod of a parallel job, whose first Pod must find the fastest group, where a tier may hold
    /// several. Each group counts for half of the one before, as far as whole weights go.
    pub fn for_fastest_group(ranking: &Ranking) -> Self {
        let weights = (0..).map(|place| FULL_WEIGHT >> place).take_while(|&weight| weight > 0);
        let of_group =
            |(weight, group)| Term::if_healthy(weight, [Condition::Has(Selector::of_group(group))]);
        let terms = weights.zip(ranking.for_cpu_work()).map(of_group);
        Self::Preferred(terms.chain([Term::if_healthy(HEALTHY_WEIGHT, None)]).collect())
    }

    /// The labels that the affinity reads, without the prefix.
    pub fn keys(&self) -> BTreeSet<&str> {
        let conditions = match self {
            Self::Required(conditions) => Vec::from_iter(conditions),
            Self::Preferred(terms) => terms.iter().flat_map(|term| &term.conditions).collect(),
        };
        let keys = conditions.into_iter().map(|condition| match condition {
            Condition::Has(selector) => selector.key.as_str(),
            Condition::NotDegraded => label::HEALTH,
            Condition::NoGpus => label::GPUS,
        });
        keys.collect()
    }
}

impl Needs {
    pub fn fast_at(metric: Metric) -> Self {
        Self { metrics: vec![metric], ..Self::default() }
    }

    pub fn affinity(&self) -> Affinity {
        if self.is_required {
            let wanted = self.first_choices().into_iter().map(Condition::Has);
            Affinity::Required(wanted.chain([Condition::NotDegraded]).collect())
        } else {
            Affinity::Preferred(self.terms())
        }
    }

    /// The sets of selectors that no healthy node matches. Required selectors must all match on one node.
    pub fn unmatched(&self, nodes: &[&Labels]) -> Vec<Vec<Selector>> {
        let selectors = self.first_choices();
        let is_matched = |together: &[Selector]| {
            let mut healthy = nodes.iter().filter(|labels| Health::of(labels) == Some(Health::Ok));
            healthy.any(|labels| together.iter().all(|selector| selector.matches(labels)))
        };
        let sets = selectors.chunks(if self.is_required { selectors.len() } else { 1 });
        sets.filter(|together| !is_matched(together)).map(Vec::from).collect()
    }

    fn metrics_or_default(&self) -> &[Metric] {
        if self.metrics.is_empty() && self.group.is_none() {
            &[Metric::CpuSingle]
        } else {
            &self.metrics
        }
    }

    fn group_selector(&self) -> Option<Selector> {
        self.group.as_ref().map(Selector::of_group)
    }

    /// The fast tier of each metric, and the group. There is always at least one.
    fn first_choices(&self) -> Vec<Selector> {
        let fast = |&metric: &Metric| Selector::of_tier(metric, Tier::FAST);
        self.metrics_or_default().iter().map(fast).chain(self.group_selector()).collect()
    }

    fn terms(&self) -> Vec<Term> {
        // The choices share the full weight, but Kubernetes refuses a middle tier's weight of 0.
        let weight = (FULL_WEIGHT / self.first_choices().len()).max(LESSER_DIVISOR);
        // Work that needs no GPU should leave the GPU nodes' cores and memory to work that does.
        let no_gpus = (self.group.is_none()
            && self.metrics.iter().all(|metric| metric.part() != Part::Gpu))
        .then_some(Condition::NoGpus);
        let has = |weight, selector| {
            Term::if_healthy(weight, [Condition::Has(selector)].into_iter().chain(no_gpus.clone()))
        };
        let mut terms = Vec::new();
        for &metric in self.metrics_or_default() {
            terms.push(has(weight, Selector::of_tier(metric, Tier::FAST)));
            terms.push(has(weight / LESSER_DIVISOR, Selector::of_tier(metric, Tier::MIDDLE)));
        }
        terms.extend(self.group_selector().map(|group| has(weight, group)));
        if no_gpus.is_some() {
            terms.push(Term::if_healthy(NO_GPUS_WEIGHT, no_gpus));
            // Where only Nodes with GPUs have room, the fast ones still come first.
            terms.push(Term::if_healthy(
                HEALTHY_WEIGHT,
                self.first_choices().into_iter().map(Condition::Has),
            ));
        }
        terms.push(Term::if_healthy(HEALTHY_WEIGHT, None));
        terms
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn labels(text: &str) -> Labels {
        let pairs = text.split(' ').filter_map(|pair| pair.split_once('='));
        pairs.map(|(key, value)| (key.into(), value.into())).collect()
    }

    fn terms(affinity: Affinity) -> Vec<Term> {
        let Affinity::Preferred(terms) = affinity else { panic!("{affinity:?} is required") };
        terms
    }

    /// The sum that the scheduler gives a Node with these labels.
    fn score(affinity: Affinity, node: &str) -> usize {
        let node = labels(node);
        let meets = |condition: &Condition| match condition {
            Condition::Has(selector) => selector.matches(&node),
            Condition::NotDegraded => Health::of(&node) != Some(Health::Degraded),
            Condition::NoGpus => !node.contains_key(label::GPUS),
        };
        let met = terms(affinity).into_iter().filter(|term| term.conditions.iter().all(meets));
        met.map(|term| term.weight).sum()
    }

    #[test]
    fn cpu_work_prefers_fast_nodes_without_gpus_and_never_a_degraded_one() {
        let nodes = [
            "cpu-single=3",
            "cpu-single=2",
            "cpu-single=1",
            "not-profiled=yet",
            "cpu-single=3 gpus=4",
            "cpu-single=1 gpus=4",
            "cpu-single=3 health=degraded",
        ];
        let scores = nodes.map(|node| score(Needs::default().affinity(), node));
        assert_eq!(scores, [106, 38, 5, 5, 2, 1, 0]);
    }

    #[test]
    fn work_for_a_gpu_or_a_named_group_does_not_avoid_gpus() {
        let in_group = Needs { group: "big".parse().ok(), ..Needs::default() };
        for needs in [Needs::fast_at(Metric::GpuTransfer), in_group] {
            let nodes = ["gpu-transfer=3 group=big gpus=1", "cpu-single=3"];
            assert_eq!(nodes.map(|node| score(needs.affinity(), node)), [101, 1], "{needs:?}");
        }
    }

    #[test]
    fn with_no_needs_only_health_counts() {
        let nodes = ["cpu-single=1 gpus=1", "cpu-single=3", "cpu-single=3 health=degraded"];
        assert_eq!(nodes.map(|node| score(Affinity::healthy(), node)), [100, 100, 0]);
    }

    #[test]
    fn every_weight_is_one_that_kubernetes_accepts_however_many_metrics_there_are() {
        for count in 0..200 {
            let needs = Needs { metrics: vec![Metric::SeqRead; count], ..Needs::default() };
            let is_valid = |term: &Term| (1..=100).contains(&term.weight);
            assert!(terms(needs.affinity()).iter().all(is_valid), "{count} metrics");
        }
    }

    #[test]
    fn required_selectors_must_meet_on_one_healthy_node() {
        let nodes = [
            labels("health=ok cpu-single=3 seq-read=1"),
            labels("health=ok cpu-single=1 seq-read=3"),
            labels("health=degraded cpu-single=3 seq-read=3"),
        ];
        let metrics = [Metric::CpuSingle, Metric::SeqRead];
        let [cpu, disk] = metrics.map(|metric| Selector::of_tier(metric, Tier::FAST));
        let preferred = Needs { metrics: metrics.into(), ..Needs::default() };
        let required = Needs { is_required: true, ..preferred.clone() };
        assert!(preferred.unmatched(&nodes.each_ref()).is_empty());
        assert_eq!(preferred.unmatched(&[&nodes[0], &nodes[2]]), [[disk.clone()]]);
        assert_eq!(required.unmatched(&nodes.each_ref()), [[cpu.clone(), disk.clone()]]);
        let conditions = vec![Condition::Has(cpu), Condition::Has(disk), Condition::NotDegraded];
        assert_eq!(required.affinity(), Affinity::Required(conditions));
    }
}
