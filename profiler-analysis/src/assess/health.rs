//! Examines each live node: against its own past, and against its twins.

use std::collections::HashMap;

use profiler_core::finding::Finding;
use profiler_core::metric::Metric;
use profiler_core::name::{GroupName, NodeName};

use super::Assessment;
use crate::findings::{Examination, Twins};
use crate::history::{Method, Series, Track};

/// Twins have the same hardware; where that is unknown, the same group.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) enum Kind<'a> {
    Hardware(String),
    Group(&'a GroupName),
}

/// A live node, and the runs that its health is judged by.
pub(super) struct Subject<'a> {
    pub(super) suite: &'a str,
    pub(super) track: &'a Track,
    pub(super) kind: Option<Kind<'a>>,
}

/// What each kind of machine scores, by each suite and method that it has run.
pub(super) struct TwinScores<'a>(HashMap<(&'a Kind<'a>, &'a str), ByMetric>);

type ByMetric = HashMap<(Metric, Method), Twins>;

impl<'a> TwinScores<'a> {
    pub(super) fn of(subjects: impl Iterator<Item = &'a Subject<'a>>, next: &Assessment) -> Self {
        let mut kinds = HashMap::<_, HashMap<_, Vec<&Series>>>::new();
        for subject in subjects {
            let Some(kind) = &subject.kind else { continue };
            let of_kind = kinds.entry((kind, subject.suite)).or_default();
            for (metric, method, series) in subject.track.latest_series(next.thorough_disks) {
                of_kind.entry((metric, method)).or_default().push(series);
            }
        }
        let summarise = |((metric, method), all): (_, Vec<&Series>)| {
            Some(((metric, method), Twins::of(&all, next.settings.noise(metric))?))
        };
        let kinds = kinds.into_iter();
        Self(
            kinds
                .map(|(key, all)| (key, all.into_iter().filter_map(summarise).collect()))
                .collect(),
        )
    }

    /// Looks up what the subject's twins score.
    pub(super) fn twins_of(
        &'a self,
        subject: &'a Subject,
    ) -> impl Fn(Metric, Method) -> Option<Twins> {
        let of_kind = subject.kind.as_ref().and_then(|kind| self.0.get(&(kind, subject.suite)));
        move |metric, method| of_kind?.get(&(metric, method)).copied()
    }
}

pub(super) fn examine(
    node: &NodeName,
    track: &Track,
    twins_of: impl Fn(Metric, Method) -> Option<Twins>,
    earlier: &[Finding],
    next: &Assessment,
) -> Vec<Finding> {
    let examination = Examination { node, earlier, settings: &next.settings };
    let slow = track.latest_series(next.thorough_disks).flat_map(|(metric, method, series)| {
        let twins = twins_of(metric, method);
        [
            examination.slower_than_before(metric, series, twins),
            twins.and_then(|twins| examination.slower_than_twins(metric, series, twins)),
        ]
    });
    [examination.hardware_lost(track)].into_iter().chain(slow).flatten().collect()
}
