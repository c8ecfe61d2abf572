//! Predicts a job's run time from its user's finished jobs.

use std::collections::HashMap;

use crate::{Request, Seconds};

/// For a user's first job, if it has no limit either.
const FIRST_GUESS: Seconds = 3600;

/// The last two run times by user, and by user and shape of job.
#[derive(Default)]
pub(crate) struct Predictor(HashMap<(usize, Option<Shape>), [Seconds; 2]>);

/// A job's CPUs and its limit.
type Shape = (i64, Option<Seconds>);

/// What past jobs are looked up by, most specific first.
fn keys(request: &Request) -> [(usize, Option<Shape>); 2] {
    [(request.user, Some((request.size.cpus, request.time_limit))), (request.user, None)]
}

impl Predictor {
    pub(crate) fn learn(&mut self, request: &Request, run: Seconds) {
        for key in keys(request) {
            self.0.entry(key).and_modify(|last| *last = [run, last[0]]).or_insert([run; 2]);
        }
    }

    /// The mean of the last two jobs like this one (Tsafrir, Etsion and Feitelson, 2007), and never above its limit.
    ///
    /// The mean is geometric, since run times scatter over orders of magnitude.
    pub(crate) fn predict(&self, request: &Request) -> Seconds {
        let recent = keys(request)
            .iter()
            .find_map(|key| self.0.get(key))
            .map(|[last, before]| (last.max(&1) * before.max(&1)).isqrt());
        [recent, request.time_limit].into_iter().flatten().min().unwrap_or(FIRST_GUESS).max(1)
    }
}
