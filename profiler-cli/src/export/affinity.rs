//! Node affinity for Kubernetes Pods.

use profiler_core::api::LabelPage;
use profiler_core::label::{self, GPUS, GROUP, HEALTH, Health, Tier};
use profiler_core::metric::{Metric, Part};
use profiler_core::name::GroupName;
use serde_json::{Value, json};

/// The most that Kubernetes allows for one term.
const FULL_WEIGHT: usize = 100;

#[derive(Default, clap::Args)]
pub(crate) struct AffinityOptions {
    /// What the Pod needs to be fast at; may be repeated [default: cpu_single, unless --group]
    #[arg(long = "for", value_name = "METRIC", value_delimiter = ',', value_parser = Metric::named)]
    pub(super) metrics: Vec<Metric>,
    /// A group to run in
    #[arg(long, value_name = "NAME")]
    group: Option<GroupName>,
    /// Run nowhere else. The Pod stays pending if no such Node has room
    #[arg(long)]
    required: bool,
}

impl AffinityOptions {
    pub(crate) fn for_metric(metric: Metric) -> Self {
        Self { metrics: vec![metric], ..Self::default() }
    }

    /// Each key, with the value that is wanted and any that is second best.
    fn selectors(&self) -> Vec<(String, String, Option<String>)> {
        let default =
            (self.metrics.is_empty() && self.group.is_none()).then_some(Metric::CpuSingle);
        let tiers = self.metrics.iter().copied().chain(default);
        let tiers = tiers.map(|metric| {
            (label::tier_key(metric), Tier::FAST.to_string(), Some(Tier::MIDDLE.to_string()))
        });
        tiers
            .chain(self.group.iter().map(|group| (GROUP.into(), group.to_string(), None)))
            .collect()
    }

    /// The value of a Pod's `spec.affinity`. It warns if no healthy node has what it selects.
    pub(crate) fn affinity(&self, labels: &LabelPage) -> Value {
        let selectors = self.selectors();
        let healthy =
            || labels.nodes.iter().filter(|node| Health::of(&node.labels) == Some(Health::Ok));
        let alone = selectors.chunks(if self.required { selectors.len() } else { 1 });
        for together in alone.filter(|all| {
            !healthy()
                .any(|node| all.iter().all(|(key, value, _)| node.labels.get(key) == Some(value)))
        }) {
            let wanted = together.iter().map(|(key, value, _)| format!("{key}={value}"));
            eprintln!(
                "warning: no healthy node has {}, so this selector matches nothing",
                profiler_core::text::join(wanted, " and ")
            );
        }
        let is = |key: &str, value: &str| json!({ "key": format!("{}/{key}", labels.prefix), "operator": "In", "values": [value] });
        if self.required {
            let all: Vec<Value> = selectors
                .iter()
                .map(|(key, value, _)| is(key, value))
                .chain([not_degraded(labels)])
                .collect();
            return json!({ "nodeAffinity": { "requiredDuringSchedulingIgnoredDuringExecution": { "nodeSelectorTerms": [{ "matchExpressions": all }] } } });
        }
        let weight = FULL_WEIGHT / selectors.len().min(FULL_WEIGHT / 3);
        let terms = selectors.iter().flat_map(|(key, best, second)| {
            let ranks = [(weight, best)]
                .into_iter()
                .chain(second.iter().map(|second| (weight / 3, second)));
            ranks.map(|(weight, value)| term(weight, &[is(key, value), not_degraded(labels)]))
        });
        // Work that needs no GPU should leave the GPU nodes' cores and memory to work that does.
        let is_cpu_work =
            self.group.is_none() && self.metrics.iter().all(|metric| metric.part() != Part::Gpu);
        let no_gpus =
            json!({ "key": format!("{}/{GPUS}", labels.prefix), "operator": "DoesNotExist" });
        let without_gpus = is_cpu_work.then(|| term(FULL_WEIGHT, &[no_gpus, not_degraded(labels)]));
        preferred(
            terms
                .chain([term(FULL_WEIGHT / 3, &[not_degraded(labels)])])
                .chain(without_gpus)
                .collect(),
        )
    }
}

/// An affinity that only avoids degraded nodes.
pub(super) fn healthy(labels: &LabelPage) -> Value {
    preferred(vec![term(FULL_WEIGHT, &[not_degraded(labels)])])
}

/// `NotIn` also matches a Node that has not been profiled yet.
fn not_degraded(labels: &LabelPage) -> Value {
    json!({ "key": format!("{}/{HEALTH}", labels.prefix), "operator": "NotIn", "values": [Health::Degraded] })
}

fn term(weight: usize, expressions: &[Value]) -> Value {
    json!({ "weight": weight, "preference": { "matchExpressions": expressions } })
}

fn preferred(terms: Vec<Value>) -> Value {
    json!({ "nodeAffinity": { "preferredDuringSchedulingIgnoredDuringExecution": terms } })
}
