//! How each rule asks Slurm for its CPUs and memory, by the resources that its benchmarks record.
//!
//! Snakemake's executor lets `cpus_per_task` beat `threads`, and `mem_mb_per_cpu` beat `mem_mb`.

use std::collections::BTreeMap;

use profiler_analysis::workflow::{ProcessAdvice, Task};
use serde_json::{Map, Value};

use crate::advise::snakemake_benchmark::{Benchmark, MIB};

type Resources = Map<String, Value>;

/// The jobs of each rule.
pub(in crate::advise) struct Rules<'a>(BTreeMap<&'a str, Vec<&'a Benchmark>>);

/// A resource that is set to a positive number.
fn amount(resources: &Resources, key: &str) -> Option<f64> {
    resources.get(key)?.as_f64().filter(|&amount| amount > 0.0)
}

/// Whether the job has several tasks, or its CPUs come with its GPUs. A benchmark does not show what such a job needs.
fn is_beyond_a_benchmark(resources: &Resources) -> bool {
    let is_several = |key: &&str| amount(resources, key) > Some(1.0);
    ["tasks", "nodes", "tasks_per_node", "tasks_per_gpu"].iter().any(is_several)
        || ["mpi", "cpus_per_gpu"].iter().any(|key| resources.contains_key(*key))
        || resources.get("cpus_per_task").and_then(Value::as_f64).is_some_and(|cpus| cpus < 0.0)
        || ["--mem", "--cpus", "--ntasks", "--exclusive"]
            .iter()
            .any(|flag| extra(resources).contains(flag))
}

/// The rule's `slurm_extra`, without the quotes around all of it.
fn extra(resources: &Resources) -> &str {
    let text = resources.get("slurm_extra").and_then(Value::as_str).unwrap_or_default();
    text.strip_prefix('\'')
        .and_then(|text| text.strip_suffix('\''))
        .filter(|inner| !inner.contains('\''))
        .unwrap_or(text)
}

impl<'a> Rules<'a> {
    pub(in crate::advise) fn of(benchmarks: &'a [Benchmark]) -> Self {
        let mut rules = BTreeMap::<&str, Vec<_>>::new();
        benchmarks.iter().for_each(|job| rules.entry(&job.task.process).or_default().push(job));
        Self(rules)
    }

    /// Each job, with what it asked Slurm for.
    pub(in crate::advise) fn tasks(&self) -> Vec<Task> {
        let task = |Benchmark { task, resources, .. }: &Benchmark| {
            let Some(resources) = resources else { return task.clone() };
            let cpus = amount(resources, "cpus_per_task").or(task.cpus_requested.map(f64::from));
            let for_cpus = amount(resources, "mem_mb_per_cpu").map(|mib| mib * cpus.unwrap_or(1.0));
            Task {
                cpus_requested: cpus.map(|cpus| cpus as u32),
                memory_requested: for_cpus
                    .or(amount(resources, "mem_mb"))
                    .map(|mib| (mib * MIB) as u64),
                is_partly_measured: is_beyond_a_benchmark(resources),
                ..task.clone()
            }
        };
        self.0.values().flatten().map(|job| task(job)).collect()
    }

    fn resources(&self, rule: &str) -> impl Iterator<Item = Option<&Resources>> {
        self.0.get(rule).into_iter().flatten().map(|job| job.resources.as_ref())
    }

    /// Whether a preference could replace something: a `slurm_extra` that is unknown or varies, or a constraint,
    /// whose place Slurm gives to `--prefer`.
    pub(in crate::advise) fn is_pinned(&self, rule: &str) -> bool {
        let first = self.extra(rule);
        self.resources(rule).any(|resources| {
            resources.is_none_or(|resources| {
                extra(resources) != first
                    || resources.contains_key("constraint")
                    || ["--prefer", "--constraint", "-C"].iter().any(|flag| first.contains(flag))
            })
        })
    }

    pub(super) fn extra(&self, rule: &str) -> &str {
        self.resources(rule).flatten().next().map_or("", extra)
    }

    /// The threads and the resources that give the rule its advised request.
    pub(super) fn settings(
        &self,
        advice: &ProcessAdvice,
    ) -> (Option<u32>, Vec<(&'static str, Value)>) {
        let Some((first, [second, third])) = advice.memory_bytes.zip(advice.retry_memory_bytes)
        else {
            return (None, Vec::new());
        };
        let uses = |key| {
            self.resources(&advice.name).flatten().any(|resources| amount(resources, key).is_some())
        };
        let is_unknown = self.resources(&advice.name).any(|resources| resources.is_none());
        let attempts = |cpus: u32| match [first, second, third]
            .map(|bytes| (bytes >> 20).div_ceil(cpus.into()))
        {
            [first, _, third] if first == third => Value::from(first),
            [first, second, third] => {
                format!("{first} if attempt == 1 else {second} if attempt == 2 else {third}").into()
            }
        };
        let (mut threads, mut resources) = (advice.cpus, Vec::new());
        if let Some(cpus) = advice.cpus.filter(|_| uses("cpus_per_task")) {
            resources.push(("cpus_per_task", cpus.into()));
            // The threads may be a figure of their own, and only must not outnumber the CPUs.
            let jobs = self.0.get(advice.name.as_str()).into_iter().flatten();
            threads = threads
                .filter(|_| jobs.filter_map(|job| job.task.cpus_requested).max() > Some(cpus));
        }
        if !uses("mem_mb_per_cpu") {
            resources.push(("mem_mb", attempts(1)));
        }
        let cpus =
            advice.cpus.or(advice.cpus_before).filter(|_| is_unknown || uses("mem_mb_per_cpu"));
        resources.extend(cpus.map(|cpus| ("mem_mb_per_cpu", attempts(cpus.max(1)))));
        (threads, resources)
    }
}
