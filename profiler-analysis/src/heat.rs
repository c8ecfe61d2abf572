//! Suspects the nodes that are throttled for heat while their twins, under load, are not.

use std::collections::HashMap;

use profiler_core::Time;
use profiler_core::finding::{Finding, FindingKind};
use profiler_core::name::NodeName;
use profiler_core::text::count;

use crate::live::{Latest, Record};

/// A node, or a GPU, is under load from this share of its capacity on.
const LOADED: f64 = 0.5;

#[derive(Default)]
struct Tally {
    hot: Vec<NodeName>,
    loaded_and_cool: usize,
}

/// The loaded nodes, by kind of machine and by the part that is hot.
#[derive(Default)]
pub struct Survey(HashMap<(String, &'static str), Tally>);

impl Survey {
    pub fn add(&mut self, record: &Record, Latest { agent, sample, .. }: &Latest) {
        let Some(kind) = &record.summary.kind else { return };
        let has_loaded_gpu = sample.gpus.iter().any(|gpu| gpu.utilisation >= Some(LOADED));
        for (part, is_hot, is_loaded) in [
            ("CPU", agent.cpu_overheats, sample.cores_used >= LOADED * sample.usable_cores),
            ("GPU", agent.gpu_overheats, has_loaded_gpu),
        ] {
            let tally = self.0.entry((kind.clone(), part)).or_default();
            tally.hot.extend(is_hot.then(|| record.name.clone()));
            tally.loaded_and_cool += usize::from(is_loaded && !is_hot);
        }
    }

    /// The suspect nodes with their evidence, in order of name. Where most of a kind are hot, the work or the design is
    /// the cause, and none is a suspect.
    pub fn suspects(self) -> Vec<(NodeName, String)> {
        let mut suspects = Vec::new();
        for ((_, part), tally) in
            self.0.into_iter().filter(|(_, tally)| tally.loaded_and_cool >= tally.hot.len())
        {
            let twins = count(tally.loaded_and_cool, "twin");
            let evidence = format!(
                "a {part} has been throttled for heat for minutes, unlike in {twins} under load"
            );
            suspects.extend(tally.hot.into_iter().map(|name| (name, evidence.clone())));
        }
        suspects.sort();
        suspects
    }
}

pub fn finding(node: &NodeName, since: Time, evidence: String) -> Finding {
    Finding {
        confirmed: false,
        shortfall: 0.0,
        ..Finding::new(node, FindingKind::Overheating, since, evidence)
    }
}
