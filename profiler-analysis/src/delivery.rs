//! Holds nodes to a specification, and writes one from a node that is known to be good.

mod burn_in_chart;
mod example;
mod page;
mod parts;
mod runs;
mod spec;

use std::collections::BTreeMap;

use profiler_core::Time;
use profiler_core::burn_in::BurnIn;
use profiler_core::delivery::{Bound, DeliveryReport, NodeVerdict, Shortfall};
use profiler_core::inventory::Inventory;
use profiler_core::metric::Part;
use profiler_core::name::NodeName;
use profiler_core::node::{Fact, Node, NodeScore, Standing};
use profiler_core::profile::Profile;
use profiler_core::text::{count, duration, join, significant};

pub use example::specification_of;
pub use page::report_page;
pub use runs::RECENT_PROFILES;
use runs::Runs;
pub use spec::{InvalidSpec, Spec};

const SOUND: &str = "no confirmed fault";

/// What is known of a node.
pub struct Evidence<'a> {
    pub node: &'a Node,
    pub inventory: Option<&'a Inventory>,
    /// The node's latest profiles, newest first.
    pub profiles: &'a [Profile],
    pub burn_in: Option<BurnIn>,
}

impl Spec {
    /// The verdict on a name that the server does not know. A `similar` name is only suggested, since a new
    /// `n01` must not pass on the scores of an old `n1`.
    pub fn judge_missing(&self, name: NodeName, similar: Option<&NodeName>) -> NodeVerdict {
        let hint = similar.map(|similar| format!(", but there is {similar}")).unwrap_or_default();
        let found = format!("missing: no node has this name{hint}");
        let missing = Shortfall::new("node", "a node that has reported", found);
        verdict(&Node::new(name), None, vec![missing])
    }

    pub fn judge(&self, evidence: Evidence, now: Time) -> NodeVerdict {
        let Evidence { node, inventory, profiles, burn_in } = evidence;
        let mut verdict = verdict(node, inventory, Vec::new());
        if let Some(failure) = self.profile_failure(node, now) {
            verdict.failures.push(failure);
        } else {
            verdict.failures.extend(self.parts.iter().filter_map(|part| part.failure(inventory)));
            self.judge_scores(
                node,
                &Runs::of(node, profiles, self.max_age, now),
                now,
                &mut verdict,
            );
        }
        let faults = node.findings.iter().filter(|finding| finding.confirmed);
        verdict
            .failures
            .extend(faults.map(|fault| Shortfall::new("health", SOUND, &fault.evidence)));
        verdict.failures.extend(self.burn_in_failure(node, burn_in.as_ref()));
        NodeVerdict { passed: verdict.failures.is_empty(), burn_in, ..verdict }
    }

    fn judge_scores(&self, node: &Node, runs: &Runs, now: Time, verdict: &mut NodeVerdict) {
        let mut failed = BTreeMap::from_iter(runs.failures());
        for bound in &self.bounds {
            let found = match self.usable_score(node, bound, now) {
                Ok(score) => {
                    let worst = runs.worst(bound.metric, bound.better, score.value);
                    verdict.scores.insert(bound.metric, worst);
                    if bound.metric.part() != Part::Network {
                        verdict.scored_at = verdict.scored_at.min(score.taken_at);
                    }
                    if bound.is_met_by(worst) {
                        continue;
                    }
                    let figure = format!("{} {}", significant(worst, 6), bound.unit);
                    match bound.is_met_by(score.value) {
                        true => format!(
                            "{} in an earlier run of its last {}",
                            figure.trim_end(),
                            runs.scores(bound.metric).len()
                        ),
                        false => figure.trim_end().into(),
                    }
                }
                Err(reason) => {
                    failed.remove(&bound.metric);
                    reason
                }
            };
            verdict.failures.push(Shortfall::new(bound.metric, bound.in_words(), found));
        }
        verdict.failures.extend(failed.into_iter().map(|(metric, cause)| {
            Shortfall::new(metric, "no failed run", format!("a recent run failed: {cause}"))
        }));
    }

    fn wanted_burn_in(&self) -> Option<String> {
        Some(format!("a pass of at least {}", duration(self.burn_in?.as_secs_f64())))
    }

    fn burn_in_failure(&self, node: &Node, burn_in: Option<&BurnIn>) -> Option<Shortfall> {
        let wanted_s = self.burn_in?.as_secs_f64();
        let found = match burn_in {
            Some(run) if run.passed && Some(run.cpus.len() as f64) < node.usable_cores => {
                format!("it was run on only {}", count(run.cpus.len(), "CPU"))
            }
            Some(run) if run.passed && run.wanted_s >= wanted_s => return None,
            Some(run) => format!("it {}", run.in_words()),
            None => "none: run `profiler burn-in`".into(),
        };
        Some(Shortfall::new("burn_in", self.wanted_burn_in()?, found))
    }

    pub fn report(&self, nodes: Vec<NodeVerdict>, now: Time) -> DeliveryReport {
        let of_parts = self.parts.iter().map(|part| (part.key.into(), part.expected()));
        let of_scores =
            self.bounds.iter().map(|bound| (bound.metric.to_string(), bound.in_words()));
        let requirements = of_parts
            .chain(of_scores)
            .chain(self.wanted_burn_in().map(|text| ("burn_in".into(), text)))
            .chain([("health".into(), SOUND.into()), ("profile".into(), self.wanted_profile())]);
        DeliveryReport {
            checked_at: now,
            passed: nodes.iter().all(|node| node.passed),
            requirements: requirements.map(|(part, text)| Fact { part, text }).collect(),
            bounds: self.bounds.clone(),
            nodes,
        }
    }

    fn wanted_profile(&self) -> String {
        format!("a reliable one, at most {} old", duration(self.max_age.as_secs_f64()))
    }

    /// How old a measurement is, if it is too old.
    fn staleness(&self, time: Time, now: Time) -> Option<String> {
        let age = (now - time).as_seconds_f64();
        (age > self.max_age.as_secs_f64()).then(|| format!("stale: it is {} old", duration(age)))
    }

    /// Why the node's latest profile cannot be trusted, if it cannot.
    fn profile_failure(&self, node: &Node, now: Time) -> Option<Shortfall> {
        let found = match node.profiled_at {
            _ if node.standing == Standing::Retired => {
                return Some(Shortfall::new("node", "a node in service", "it is retired"));
            }
            None => "none: it has never been profiled".into(),
            Some(time) if let Some(stale) = self.staleness(time, now) => stale,
            _ if node.scores.values().all(NodeScore::is_unreliable) => {
                node.scores.values().next().map_or("it has no scores".into(), unreliability)
            }
            _ => return None,
        };
        Some(Shortfall::new("profile", self.wanted_profile(), found))
    }

    fn usable_score<'a>(
        &self,
        node: &'a Node,
        bound: &Bound,
        now: Time,
    ) -> Result<&'a NodeScore, String> {
        if let Some(cause) = node.failed.get(&bound.metric) {
            return Err(format!("the benchmark failed: {cause}"));
        }
        match node.scores.get(&bound.metric) {
            None if bound.metric.part() == Part::Network => {
                Err("not measured: run `profiler network test`".into())
            }
            None => Err("not measured".into()),
            Some(score) if score.is_unreliable() => Err(unreliability(score)),
            Some(score) => {
                score.taken_at.and_then(|time| self.staleness(time, now)).map_or(Ok(score), Err)
            }
        }
    }
}

fn unreliability(score: &NodeScore) -> String {
    let causes = score.warnings.iter().filter(|warning| warning.kind.spoils());
    format!("unreliable: {}", join(causes.map(|warning| &warning.message), "; "))
}

fn verdict(node: &Node, inventory: Option<&Inventory>, failures: Vec<Shortfall>) -> NodeVerdict {
    NodeVerdict {
        name: node.name.clone(),
        passed: failures.is_empty(),
        failures,
        serial: inventory.and_then(|inventory| inventory.system.serial.clone()),
        hardware: node.hardware.clone(),
        suite: node.suite.clone(),
        profiled_at: node.profiled_at,
        scored_at: node.profiled_at,
        scores: Default::default(),
        burn_in: None,
    }
}
