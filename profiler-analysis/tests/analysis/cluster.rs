//! A Kubernetes cluster and a server's memory, simulated around the real analysis and label plan.

use std::collections::BTreeMap;

use chrono::TimeDelta;
use profiler_analysis::kubernetes::{Binding, ClusterNode, Fleet, KnownNode, Plan, Rules, plan};
use profiler_analysis::{Assessment, History, Settings, Summaries, assess};
use profiler_core::Time;
use profiler_core::kubernetes::Gate;
use profiler_core::metric::Metric;
use profiler_core::name::NodeName;
use profiler_core::profile::{Profile, WarningKind};

#[derive(Default)]
pub(crate) struct Cluster {
    pub(crate) now: Time,
    pub(crate) rules: Rules,
    pub(crate) nodes: BTreeMap<String, ClusterNode>,
    pub(crate) assessment: Assessment,
    /// Whether profiles name the hardware, so that Nodes of one type are twins.
    pub(crate) has_twins: bool,
    /// How often an admin has had to confirm a plan.
    pub(crate) halts: usize,
    histories: BTreeMap<NodeName, History>,
    bindings: BTreeMap<NodeName, Binding>,
    machines_made: usize,
}

impl Cluster {
    pub(crate) fn wait(&mut self, minutes: i64) {
        self.now += TimeDelta::minutes(minutes);
    }

    /// A new machine joins, and its agent reports.
    pub(crate) fn join(&mut self, name: &str, instance_type: &str) -> &mut ClusterNode {
        self.machines_made += 1;
        self.histories.entry(name.parse().unwrap()).or_default();
        let node = ClusterNode {
            name: name.into(),
            provider_id: Some(format!("cloud:///{}", self.machines_made)),
            instance_type: Some(instance_type.into()),
            created_at: self.now,
            ..ClusterNode::default()
        };
        self.nodes.entry(name.into()).insert_entry(node).into_mut()
    }

    pub(crate) fn delete(&mut self, name: &str) {
        self.nodes.remove(name);
    }

    pub(crate) fn profile(&mut self, name: &str, scores: &[(Metric, f64)], is_busy: bool) {
        let mut profile = Profile::imported(name.parse().unwrap(), scores.iter().copied());
        profile.hardware = self.nodes[name].instance_type.clone().filter(|_| self.has_twins);
        for score in profile.scores.values_mut().filter(|_| is_busy) {
            score.warnings.push(WarningKind::BusyNode.because(""));
        }
        let history = self.histories.get_mut(&profile.node).unwrap();
        history.push(&profile, self.now, &Settings::default());
    }

    /// Regroups and labels until nothing more is learnt, and returns the last plan.
    pub(crate) fn settle(&mut self) -> Plan {
        loop {
            let (last, settings) = (std::mem::take(&mut self.assessment), Settings::default());
            self.assessment =
                assess(last, &self.histories, &settings, Summaries::Omit, self.now).assessment;
            let plan = self.plan();
            self.apply(&plan);
            if plan.rebindings.is_empty() {
                return plan;
            }
        }
    }

    pub(crate) fn plan(&self) -> Plan {
        let known = self.assessment.nodes.values().map(|node| {
            let mut known = KnownNode::from(node);
            known.binding = self.bindings.get(&node.name).cloned();
            known.into()
        });
        let by_instance_type = self.assessment.labels_by_instance_type();
        let fleet = Fleet { nodes: known.collect(), by_instance_type, ..Fleet::default() };
        plan(
            &Vec::from_iter(self.nodes.values()),
            &fleet,
            &Default::default(),
            &self.rules,
            self.now,
        )
    }

    fn apply(&mut self, plan: &Plan) {
        self.halts += usize::from(self.rules.is_mass_change(plan.disruptive.len(), plan.labelled));
        for patch in plan.patches(&[]) {
            let node = self.nodes.get_mut(&patch.node).unwrap();
            for (key, value) in patch.labels {
                match value {
                    Some(value) => node.labels.insert(key, value),
                    None => node.labels.remove(&key),
                };
            }
            node.gate = patch.gate.unwrap_or(node.gate);
        }
        for rebinding in &plan.rebindings {
            let history = self.histories.get_mut(&rebinding.name).unwrap();
            if let Some(time) = rebinding.replaced_at {
                history.replace(time);
            }
            history.retired = rebinding.binding.deleted;
            history.instance_type.clone_from(&rebinding.binding.instance_type);
            self.bindings.insert(rebinding.name.clone(), rebinding.binding.clone());
        }
    }

    /// The value of one of our labels on the Node, or `-`.
    pub(crate) fn label(&self, name: &str, key: &str) -> &str {
        let key = format!("{}/{key}", self.rules.prefix);
        self.nodes[name].labels.get(&key).map_or("-", String::as_str)
    }

    pub(crate) fn gate(&self, name: &str) -> Gate {
        self.nodes[name].gate
    }
}
