//! The figures of one simulation.

use std::collections::BTreeMap;

use serde::Serialize;

use crate::{Class, Job, Machine, Outcome, Seconds};

/// Below this run time, a job's slowdown is taken as if it had run this long.
const SLOWDOWN_BOUND: Seconds = 10;

/// A job's wait is all the time in which it was submitted and not running.
#[derive(Clone, Debug, Serialize)]
pub struct Figures {
    pub jobs: usize,
    pub mean_wait_s: f64,
    pub max_wait_s: f64,
    pub mean_response_s: f64,
    pub mean_bounded_slowdown: f64,
    /// Response time over run time.
    pub mean_relative_response: f64,
    pub jobs_per_day: f64,
    /// The share of the machine's CPU time that these jobs held, from first submission to last end.
    pub utilisation: f64,
    /// The share of the jobs that end later than under first come, first served, and by how much at most.
    pub delayed_share: f64,
    pub max_delay_s: f64,
    pub preemptions: usize,
    pub migrations: u32,
}

#[derive(Clone, Debug, Serialize)]
pub struct Report {
    #[serde(flatten)]
    pub overall: Figures,
    /// By the trace's run time. A class with no jobs is left out.
    pub classes: BTreeMap<Class, Figures>,
}

impl Report {
    /// `fcfs` is the outcome of the same jobs under first come, first served.
    pub fn new(jobs: &[Job], outcomes: &[Outcome], fcfs: &[Outcome], machine: &Machine) -> Self {
        let first_submit = jobs.first().map_or(0, |job| job.request.submit);
        let span =
            (outcomes.iter().map(Outcome::end).max().unwrap_or(0) - first_submit).max(1) as f64;
        let figures = |class: Option<Class>| {
            let chosen: Vec<usize> = (0..jobs.len())
                .filter(|&job| class.is_none_or(|class| class == Class::of(jobs[job].run)))
                .collect();
            let sum = |of: &dyn Fn(usize) -> f64| chosen.iter().map(|&job| of(job)).sum::<f64>();
            let mean = |of: &dyn Fn(usize) -> f64| sum(of) / chosen.len().max(1) as f64;
            let most =
                |of: &dyn Fn(usize) -> f64| chosen.iter().map(|&job| of(job)).fold(0.0, f64::max);
            let response = |job: usize| (outcomes[job].end() - jobs[job].request.submit) as f64;
            let wait = |job: usize| response(job) - outcomes[job].ran() as f64;
            let delay = |job: usize| (outcomes[job].end() - fcfs[job].end()) as f64;
            Figures {
                jobs: chosen.len(),
                mean_wait_s: mean(&wait),
                max_wait_s: most(&wait),
                mean_response_s: mean(&response),
                mean_bounded_slowdown: mean(&|job| {
                    (response(job) / jobs[job].run.max(SLOWDOWN_BOUND) as f64).max(1.0)
                }),
                mean_relative_response: mean(&|job| {
                    response(job).max(1.0) / jobs[job].run.max(1) as f64
                }),
                jobs_per_day: chosen.len() as f64 / span * 86_400.0,
                utilisation: sum(&|job| {
                    outcomes[job].ran() as f64 * jobs[job].request.size.cpus as f64
                }) / span
                    / machine.size().cpus as f64,
                delayed_share: mean(&|job| f64::from(delay(job) > 0.0)),
                max_delay_s: most(&delay),
                preemptions: chosen
                    .iter()
                    .map(|&job| outcomes[job].stints.len().saturating_sub(1))
                    .sum(),
                migrations: chosen.iter().map(|&job| outcomes[job].migrations).sum(),
            }
        };
        let classes = Class::ALL.into_iter().map(|class| (class, figures(Some(class))));
        Self {
            overall: figures(None),
            classes: classes.filter(|(_, figures)| figures.jobs > 0).collect(),
        }
    }
}
