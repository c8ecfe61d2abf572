//! A site's jobs, from Standard Workload Format or `sacct --parsable2`.

mod sacct;
mod swf;

use std::collections::{BTreeMap, HashMap};

use crate::{Job, Seconds, Size};

/// Ten years. A longer run or limit is a mistake, or stands for no limit.
const LONGEST_RUN: Seconds = 10 * 365 * 86_400;

#[derive(Debug, PartialEq, thiserror::Error)]
#[error("line {line}: {cause}")]
pub struct TraceError {
    line: usize,
    cause: String,
}

#[derive(Debug, Default)]
pub struct Trace {
    /// In order of submission.
    pub jobs: Vec<Job>,
    /// How many jobs are left out, by reason.
    pub unusable: BTreeMap<&'static str, usize>,
    /// The machine's CPUs, and how that is known.
    pub cpus: Option<(i64, &'static str)>,
}

/// Numbers the users.
#[derive(Default)]
struct Users<'a>(HashMap<&'a str, usize>);

impl<'a> Users<'a> {
    fn number(&mut self, name: &'a str) -> usize {
        let next = self.0.len();
        *self.0.entry(name).or_insert(next)
    }
}

impl Trace {
    pub fn parse(text: &str) -> Result<Self, TraceError> {
        let lines = || {
            (1..)
                .zip(text.lines())
                .map(|(number, line)| (number, line.trim()))
                .filter(|(_, line)| !line.is_empty())
        };
        let is_sacct = lines()
            .find(|(_, line)| !line.starts_with([';', '#']))
            .is_some_and(|(_, line)| line.contains('|') || line.contains("JobID"));
        let mut trace = if is_sacct { sacct::parse(lines()) } else { swf::parse(lines()) }?;
        trace.jobs.sort_by_key(|job| job.request.submit);
        Ok(trace)
    }

    /// Leaves out the jobs that could never start. On a machine with no GPUs, GPUs are ignored.
    pub fn fit_to(&mut self, machine: Size) {
        let before = self.jobs.len();
        self.jobs
            .iter_mut()
            .filter(|_| machine.gpus == 0)
            .for_each(|job| job.request.size.gpus = 0);
        self.jobs.retain(|job| job.request.size.fits(machine));
        (self.jobs.len()..before).for_each(|_| self.skip("larger than the machine"));
    }

    fn skip(&mut self, reason: &'static str) {
        *self.unusable.entry(reason).or_default() += 1;
    }

    fn add(&mut self, mut job: Job) {
        job.request.time_limit.take_if(|limit| !(1..=LONGEST_RUN).contains(limit));
        match job {
            _ if job.request.submit < 0 => self.skip("no time of submission"),
            _ if job.run < 0 => self.skip("never ran"),
            _ if job.run > LONGEST_RUN => self.skip("ran for over ten years"),
            _ if job.request.size.cpus <= 0 => self.skip("no processors"),
            job => self.jobs.push(job),
        }
    }
}
