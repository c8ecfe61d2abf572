//! Node affinity as a Kubernetes Pod's spec has it.

use anyhow::{Result, ensure};
use profiler_analysis::scheduling::Ranking;
use profiler_analysis::scheduling::affinity::{Affinity, Condition, Needs, Selector, Term};
use profiler_core::api::LabelPage;
use profiler_core::label::{GPUS, GROUP, HEALTH, Health};
use profiler_core::metric::Metric;
use profiler_core::name::{GroupName, is_label_value};
use profiler_core::text::join;
use profiler_remote::Remote;
use serde_json::{Value, json};

#[derive(clap::Args)]
pub(crate) struct AffinityOptions {
    /// What the Pod needs to be fast at; may be repeated [default: cpu_single, unless --group]
    #[arg(long = "for", value_name = "METRIC", value_delimiter = ',', value_parser = Metric::named)]
    metrics: Vec<Metric>,
    /// A group to run in
    #[arg(long, value_name = "NAME")]
    group: Option<GroupName>,
    /// Run nowhere else. The Pod stays pending if no such Node has room
    #[arg(long)]
    required: bool,
    /// Keep the Pods that have this label in one group, as a parallel job needs
    #[arg(long, value_name = "KEY=VALUE", value_parser = pod_label)]
    together: Option<(String, String)>,
}

fn pod_label(text: &str) -> Result<(String, String), &'static str> {
    let is_valid = |(key, value): &(&str, &str)| {
        let (prefix, name) = key.rsplit_once('/').unwrap_or(("any", key));
        prefix.split('.').chain([name, value]).all(is_label_value)
    };
    let pair = text.split_once('=').filter(is_valid);
    pair.map(|(key, value)| (key.into(), value.into()))
        .ok_or("give a label of the Pods, such as job-name=solver")
}

impl AffinityOptions {
    /// The value of `spec.affinity`.
    pub(super) fn affinity(self, server: &Remote) -> Result<Value> {
        ensure!(
            self.together.is_none() || !self.required || self.group.is_some(),
            "--together with --required needs --group: the first Pod might choose a group that is too small for the rest"
        );
        let needs = Needs { metrics: self.metrics, group: self.group, is_required: self.required };
        let catalogue = server.catalogue()?;
        for metric in &needs.metrics {
            catalogue.find(metric.as_str())?;
        }
        let labels = server.labels_without_review()?;
        let Some((key, value)) = self.together else { return Ok(for_needs(&needs, &labels)) };
        let mut affinity = if needs.metrics.is_empty() && needs.group.is_none() {
            let preference = Affinity::for_fastest_group(&Ranking::of(&server.groups()?.groups));
            warn_if_unwritten(preference.keys(), &labels);
            to_json(&preference, &labels.prefix)
        } else {
            warn_if_unwritten([GROUP], &labels);
            for_needs(&needs, &labels)
        };
        let term = json!({
            "labelSelector": { "matchLabels": { key: value } },
            "topologyKey": format!("{}/{GROUP}", labels.prefix),
        });
        affinity["podAffinity"] = if self.required {
            json!({ "requiredDuringSchedulingIgnoredDuringExecution": [term] })
        } else {
            json!({ "preferredDuringSchedulingIgnoredDuringExecution": [{ "weight": 100, "podAffinityTerm": term }] })
        };
        Ok(affinity)
    }
}

fn warn_if_unwritten<'a>(keys: impl IntoIterator<Item = &'a str>, labels: &LabelPage) {
    let Some(only) = &labels.only else { return };
    let missing = join(keys.into_iter().filter(|key| only.iter().all(|own| own != key)), ", ");
    if !missing.is_empty() {
        eprintln!("warning: this reads labels that the server's labels.only leaves out: {missing}");
    }
}

/// The value of `spec.affinity` for a Pod with these needs. It warns if no healthy node has what it selects.
pub(crate) fn for_needs(needs: &Needs, labels: &LabelPage) -> Value {
    let nodes = Vec::from_iter(labels.nodes.iter().map(|node| &node.labels));
    for together in needs.unmatched(&nodes) {
        let wanted = together.iter().map(|Selector { key, value }| format!("{key}={value}"));
        eprintln!(
            "warning: no healthy node has {}, so this selector matches nothing",
            join(wanted, " and ")
        );
    }
    let affinity = needs.affinity();
    warn_if_unwritten(affinity.keys(), labels);
    to_json(&affinity, &labels.prefix)
}

pub(super) fn to_json(affinity: &Affinity, prefix: &str) -> Value {
    let all_of = |conditions: &[Condition]| {
        let expressions = conditions.iter().map(|condition| expression(condition, prefix));
        json!({ "matchExpressions": Vec::from_iter(expressions) })
    };
    let weighted =
        |term: &Term| json!({ "weight": term.weight, "preference": all_of(&term.conditions) });
    let node_affinity = match affinity {
        Affinity::Required(conditions) => {
            let selector = json!({ "nodeSelectorTerms": [all_of(conditions)] });
            json!({ "requiredDuringSchedulingIgnoredDuringExecution": selector })
        }
        Affinity::Preferred(terms) => {
            let terms = Vec::from_iter(terms.iter().map(weighted));
            json!({ "preferredDuringSchedulingIgnoredDuringExecution": terms })
        }
    };
    json!({ "nodeAffinity": node_affinity })
}

fn expression(condition: &Condition, prefix: &str) -> Value {
    let prefixed = |key: &str| format!("{prefix}/{key}");
    match condition {
        Condition::Has(Selector { key, value }) => {
            json!({ "key": prefixed(key), "operator": "In", "values": [value] })
        }
        // `NotIn` also matches a Node that lacks the label.
        Condition::NotDegraded => {
            json!({ "key": prefixed(HEALTH), "operator": "NotIn", "values": [Health::Degraded] })
        }
        Condition::NoGpus => json!({ "key": prefixed(GPUS), "operator": "DoesNotExist" }),
    }
}
