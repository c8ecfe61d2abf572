//! Examines each live node: against its own past, and against its twins.

use std::collections::{BTreeMap, HashMap};

use profiler_core::finding::{Finding, FindingKind};
use profiler_core::metric::Metric;
use profiler_core::node::Node;
use profiler_core::profile::WarningKind;
use profiler_core::text::{join, percent};

use super::Assessment;
use super::kinds::Kind;
use super::members::{Member, MemberScore};
use super::memory::HealthMemory;
use super::part_counts::PartCountsByFamily;
use super::subject::{Subject, TwinKey};
use crate::history::{History, Method, Noise, Series, Track, is_measured_by_profiles};
use crate::slowness::Speeds;
use crate::tracker::{Case, Fault, findings_of};
use crate::twins::Twins;

/// A node is well below its instance type beyond this many units of noise, and this share of the speed.
pub(super) const WELL_BELOW_NOISES: f64 = 3.0;
const WELL_BELOW_SHARE: f64 = 0.2;

/// What each kind of machine scores, by each suite and method that it has run.
pub(super) struct TwinScores<'a>(HashMap<TwinKey<'a>, BTreeMap<&'a str, ByMetric>>);

/// By how much each kind of machine has slowed down together.
pub(super) type CommonFalls = BTreeMap<String, BTreeMap<Metric, f64>>;

/// For each metric, the kind's noise, and its score if there are enough twins to give one.
type ByMetric = BTreeMap<(Metric, Method), (f64, Option<Twins>)>;

impl<'a> TwinScores<'a> {
    pub(super) fn of(subjects: &[Subject<'a>], previous: &Assessment, next: &Assessment) -> Self {
        let mut kinds = HashMap::<(&TwinKey, &str), Vec<_>>::new();
        for subject in subjects {
            let Some(kind) = &subject.kind else { continue };
            kinds
                .entry((kind, subject.suite))
                .or_default()
                .push((subject.track, previous.health_of(subject.name, subject.history)));
        }
        let mut scores = HashMap::<TwinKey, BTreeMap<_, _>>::new();
        for ((kind, suite), tracks) in kinds {
            let twins =
                twins_by_metric(&tracks, previous.common_falls.get(&kind.to_string()), next);
            scores.entry(kind.clone()).or_default().insert(suite, twins);
        }
        Self(scores)
    }

    pub(super) fn common_falls(&self) -> CommonFalls {
        let mut falls = CommonFalls::new();
        for (kind, by_suite) in &self.0 {
            for (&(metric, _), (_, twins)) in by_suite.values().flatten() {
                let Some(fall) = twins.and_then(|twins| twins.common_fall) else { continue };
                let largest = falls.entry(kind.to_string()).or_default().entry(metric).or_default();
                *largest = fall.max(*largest);
            }
        }
        falls
    }

    /// Each of the subject's benchmarks, by the version that it ran last.
    pub(super) fn speeds_of(&self, subject: &Subject<'a>, next: &Assessment) -> Vec<Speeds<'a>> {
        let of_kind = subject.kind.as_ref().and_then(|kind| self.0.get(kind)?.get(subject.suite));
        let speeds = |(metric, method, series): (_, _, &'a Series)| {
            let (noise, twins) =
                of_kind.and_then(|all| all.get(&(metric, method))).copied().unzip();
            Speeds {
                metric,
                spec: next.settings.spec(metric),
                suite: subject.suite,
                method,
                series,
                imported_at: subject.track.imported_at.filter(|_| is_measured_by_profiles(metric)),
                twins: twins.flatten(),
                deviation: series.noise.among(noise.unwrap_or_else(|| series.noise.alone())),
            }
        };
        subject.track.latest_series(next.thorough_disks).map(speeds).collect()
    }

    /// Looks up what the subject's twins score.
    pub(super) fn twins_of(
        &self,
        subject: &Subject<'a>,
    ) -> impl Fn(Metric, Method) -> Option<Twins> + use<'_> {
        let of_kind = subject.kind.as_ref().and_then(|kind| self.0.get(kind)?.get(subject.suite));
        move |metric, method| of_kind?.get(&(metric, method))?.1
    }
}

fn twins_by_metric(
    tracks: &[(&Track, Option<&HealthMemory>)],
    earlier_falls: Option<&BTreeMap<Metric, f64>>,
    next: &Assessment,
) -> ByMetric {
    let mut by_metric = BTreeMap::<_, [Vec<&Series>; 2]>::new();
    for (track, memory) in tracks {
        for (metric, method, series) in track.latest_series(next.thorough_disks) {
            let [all, healthy] = by_metric.entry((metric, method)).or_default();
            all.push(series);
            healthy.extend(
                memory.is_none_or(|memory| !memory.is_confirmed_slow(metric)).then_some(series),
            );
        }
    }
    let twins = |((metric, method), [all, healthy]): (_, [Vec<&Series>; 2])| {
        let earlier_fall = earlier_falls.and_then(|falls| falls.get(&metric).copied());
        let reliable = all.iter().filter(|series| !series.is_unreliable());
        let twins = Twins::of(&all, &healthy, metric, &next.settings, earlier_fall);
        let spread = twins.map(|twins| twins.deviation);
        Some((
            (metric, method),
            (Noise::of_kind(reliable.map(|series| &series.noise), spread)?, twins),
        ))
    };
    by_metric.into_iter().filter_map(twins).collect()
}

/// Updates the node's health memory with its runs and acceptances since the last pass.
pub(super) fn remember(
    mut memory: HealthMemory,
    subject: &Subject,
    all: &[Speeds],
    part_counts: &PartCountsByFamily,
    next: &Assessment,
) -> HealthMemory {
    let history = subject.history;
    memory.tracker.forget_suspicions();
    part_counts.examine(subject, &mut memory, &next.settings);
    if let Some(time) = history.accepted_at.filter(|&time| Some(time) > memory.accepted_at) {
        memory.accept(all, time, &next.settings);
    }
    all.iter().for_each(|speeds| memory.take_in(speeds, &next.settings));
    (memory.profiled_at, memory.seen_until) =
        (Some(subject.track.profiled_at), history.profiled_at());
    memory
}

fn open_cases<'a>(
    subject: &Subject<'a>,
    memory: &'a HealthMemory,
) -> impl Iterator<Item = &'a Case> {
    subject.history.faults.open().chain(memory.tracker.open())
}

/// The findings from the node's profiles and from its agent's checks. `before` is the node's last assessment.
pub(super) fn examine(
    subject: &Subject,
    memory: &HealthMemory,
    before: Option<&Node>,
    next: &Assessment,
) -> Vec<Finding> {
    let History { check_findings: checked, settled_loss, .. } = subject.history;
    // The checks are more recent than a profile, so they decide whether hardware is lost.
    let has_checked_loss = checked.iter().any(|finding| finding.kind == FindingKind::HardwareLost)
        || loss(subject).is_some_and(|loss| Some(&loss.evidence.text) == settled_loss.as_ref());
    let cases =
        open_cases(subject, memory).filter(|case| case.key.metric.is_some() || !has_checked_loss);
    let mut profiled = findings_of(subject.name, cases, |case| cause(case, subject, next));
    for finding in &mut profiled {
        let was_confirmed =
            |earlier: &Finding| earlier.confirmed && earlier.is_about_the_same_part(finding);
        let has_new_bad_run = |case: &Case| {
            let is_of_finding = case.key.metric == finding.metric
                || case.key.metric.is_some_and(|metric| finding.other_metrics.contains(&metric));
            is_of_finding && !case.is_recovering() && Some(case.tested_at) > memory.judged_until
        };
        finding.confirmed &= memory.judged_until.is_none()
            || before.is_some_and(|node| node.findings.iter().any(was_confirmed))
            || open_cases(subject, memory).any(has_new_bad_run);
        finding.untested =
            !finding.is_about_network() && finding.tested_at < Some(subject.track.own_profile_at);
    }
    checked.iter().cloned().chain(profiled).collect()
}

/// The faults that an admin has accepted, and that are still there.
pub(super) fn accepted(subject: &Subject, memory: &HealthMemory) -> Vec<String> {
    let cases = subject.history.faults.accepted().chain(memory.tracker.accepted());
    cases.map(|case| case.evidence.text.clone()).collect()
}

fn loss<'a>(subject: &Subject<'a>) -> Option<&'a Case> {
    subject.history.faults.open().find(|case| case.key.fault == Fault::HardwareLost)
}

/// The likely cause of a slowdown: the slow runs' warnings, or what changed on the node as they began.
fn cause(case: &Case, subject: &Subject, next: &Assessment) -> Option<String> {
    use WarningKind::{PowerSaving, SlowLink, StealTime, Throttled};
    let track = subject.track;
    let series = track
        .latest_series(next.thorough_disks)
        .filter(|(metric, ..)| Some(*metric) == case.key.metric);
    let warnings = series.flat_map(|(.., series)| series.warnings());
    let warnings = warnings
        .filter(|warning| [Throttled, StealTime, PowerSaving, SlowLink].contains(&warning.kind));
    let lost = loss(subject).map(|loss| &loss.evidence.text);
    let causes =
        warnings.map(|warning| &warning.message).chain(lost).chain(track.change_at(case.since));
    Some(join(causes, "; ")).filter(|text| !text.is_empty())
}

/// Whether a reboot or a good run has followed a confirmed finding, so that further profiles would clear it.
pub(super) fn is_recovering(subject: &Subject, memory: &HealthMemory) -> bool {
    // A node whose benchmarks fail cannot pass, and is tested again for those findings.
    let awaits_a_profile = subject.track.failed.is_empty()
        && subject.history.check_findings.iter().any(|found| found.good_runs_to_clear.is_some());
    awaits_a_profile
        || open_cases(subject, memory).any(|case| {
            case.is_recovering()
                && case.key.is_profiled()
                && case.tested_at >= subject.track.own_profile_at
        })
}

/// Whether one run is enough to show a `gap` of speed.
pub(super) fn is_well_below(gap: f64, noise: f64) -> bool {
    gap > WELL_BELOW_NOISES * noise && -(-gap).exp_m1() > WELL_BELOW_SHARE
}

/// How the member's latest run falls well below what its instance type scores, if it does.
pub(super) fn below_type(member: &Member, next: &Assessment) -> Option<String> {
    let instance_type = member.history.instance_type.as_ref()?;
    let name = next.kinds.group_for([(Kind::InstanceType, instance_type.clone())].into_iter())?;
    let group = next.groups.iter().find(|group| group.name == *name)?;
    member.profiled_scores().find_map(|MemberScore { metric, series, noise, .. }| {
        let (spec, expected) = (next.settings.spec(*metric), *group.published.get(metric)?);
        let gap = spec.speed(expected) - spec.speed(series.latest_value);
        let (shortfall, noise) = (-(-gap).exp_m1(), next.settings.noise(*metric).max(*noise));
        let counts = !series.accepted && !series.is_unreliable();
        (counts && is_well_below(gap, noise)).then(|| {
            let (value, expected) = (spec.display(series.latest_value), spec.display(expected));
            format!(
                "{metric} is {value}, {} slower than the {expected} of {instance_type}",
                percent(shortfall)
            )
        })
    })
}
