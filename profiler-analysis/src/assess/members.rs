//! Decides which nodes are grouped, and on which scores.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use profiler_core::metric::{Metric, Part};
use profiler_core::name::NodeName;
use profiler_core::profile::WarningKind;

use super::Assessment;
use super::kinds::Kind;
use super::memory::HealthMemory;
use crate::history::{BAND, HardwareKey, History, Noise, Series, Track};
use crate::stats::upper_median;

/// A node that takes part in grouping.
pub(super) struct Member<'a> {
    pub(super) name: &'a NodeName,
    pub(super) history: &'a History,
    pub(super) track: &'a Track,
    pub(super) scores: Vec<MemberScore<'a>>,
    /// An id that is equal for twins.
    pub(super) hardware: Option<usize>,
    /// Whether a built-in benchmark has only ever run while the node was busy.
    pub(super) has_busy_baseline: bool,
}

/// A score that a member is grouped and labelled on.
pub(super) struct MemberScore<'a> {
    pub(super) metric: Metric,
    pub(super) series: &'a Series,
    /// The score that the node is grouped on: its baseline, or its twins' baseline if it should stay with them.
    pub(super) speed: f64,
    pub(super) follows_twins: bool,
    /// The noise that the node and its twins have shown.
    pub(super) noise: f64,
}

impl Member<'_> {
    /// The scores that another profile would measure again.
    pub(super) fn profiled_scores(&self) -> impl Iterator<Item = &MemberScore<'_>> {
        self.scores.iter().filter(|score| score.metric.part() != Part::Network)
    }

    pub(super) fn has_warning(&self, kind: WarningKind) -> bool {
        self.scores.iter().any(|score| score.series.has_warning(kind))
    }

    pub(super) fn is_confirmed(&self, next: &Assessment) -> bool {
        self.profiled_scores().all(|score| score.series.is_confirmed(next.settings.confirm_runs))
    }

    /// Whether the node's few runs differ from its twins' by enough to be worth repeating.
    pub(super) fn wants_repeat(&self, next: &Assessment) -> bool {
        self.profiled_scores().any(|score| {
            let noise = next.settings.noise(score.metric).max(score.noise);
            !score.series.is_confirmed(next.settings.confirm_runs)
                && (score.speed - score.series.baseline).abs() > 2.0 * BAND * noise
        })
    }
}

/// Decides which scores a member is grouped on. It is built from all the members, and applied to each.
#[derive(Default)]
struct ScoreRules {
    /// The metrics in which some node has a reliable score, and one from a real disk.
    reliable: BTreeSet<Metric>,
    on_real_disks: BTreeSet<Metric>,
    /// The speed and noise of each set of twins.
    twins: HashMap<(usize, Metric), (f64, f64)>,
}

impl<'a> Member<'a> {
    fn with_all_scores(
        name: &'a NodeName,
        history: &'a History,
        track: &'a Track,
        next: &Assessment,
    ) -> Self {
        let score = |metric| {
            let series = track.series(metric, next.method(metric))?;
            let (speed, noise) = (series.baseline, series.own_noise());
            Some(MemberScore { metric, series, speed, follows_twins: false, noise })
        };
        let mut scores = Vec::with_capacity(track.metrics().count());
        scores.extend(track.metrics().filter_map(score));
        let has_busy_baseline = scores.iter().any(|score| {
            score.metric.is_built_in()
                && score.series.has_warning(WarningKind::BusyNode)
                && !track.has_reliable(score.metric)
        });
        Self { name, history, track, scores, hardware: None, has_busy_baseline }
    }

    /// A quota or heat that holds a node back is a known cause, and needs no second run.
    fn is_comparable(&self) -> bool {
        !self.has_warning(WarningKind::Throttled)
    }
}

impl ScoreRules {
    fn drop_doubtful_scores(&self, member: &mut Member) {
        member.scores.retain(|MemberScore { metric, series, .. }| {
            // A scratch folder in memory would push every real disk down a tier, so even a busy disk's score is
            // preferred.
            let is_posing = series.has_warning(WarningKind::CachedStorage)
                && self.on_real_disks.contains(metric);
            let is_outclassed = series.is_unreliable() && self.reliable.contains(metric);
            !(is_posing || is_outclassed)
        });
    }

    /// Gives each set of twins an id, and estimates its speed and noise.
    fn learn_twins(&mut self, members: &mut [Member]) {
        let mut numbers = HashMap::new();
        let mut kinds = HashMap::<usize, BTreeMap<Metric, Vec<&Series>>>::new();
        for (index, member) in members.iter_mut().enumerate() {
            member.hardware =
                member.track.specific_key().map(|key| *numbers.entry(key).or_insert(index));
            if let Some(of_kind) = member
                .hardware
                .filter(|_| member.is_comparable())
                .map(|hardware| kinds.entry(hardware).or_default())
            {
                member
                    .scores
                    .iter()
                    .for_each(|score| of_kind.entry(score.metric).or_default().push(score.series));
            }
        }
        for (hardware, by_metric) in kinds {
            self.twins.extend(by_metric.into_iter().filter_map(|(metric, all)| {
                let speed = upper_median(all.iter().map(|series| series.baseline))
                    .filter(|_| all.len() > 1)?;
                let deviation = Noise::of_kind(all.iter().map(|series| &series.noise), None)?;
                Some(((hardware, metric), (speed, 2.0 * deviation)))
            }));
        }
    }

    /// Gives a twin its kind's noise, and its kind's speed where its own is unconfirmed or is a finding.
    fn consult_twins(&self, member: &mut Member, before: Option<&HealthMemory>, next: &Assessment) {
        let Some(hardware) = member.hardware.filter(|_| member.is_comparable()) else { return };
        for score in &mut member.scores {
            let Some(&(speed, noise)) = self.twins.get(&(hardware, score.metric)) else { continue };
            let is_sick = before.is_some_and(|health| health.is_below_twins(score.metric));
            score.follows_twins = is_sick || !score.series.is_confirmed(next.settings.confirm_runs);
            score.speed = if score.follows_twins { speed } else { score.speed };
            score.noise = score.noise.max(noise);
        }
    }
}

/// The members, and the metrics in which they are grouped on unreliable scores, as no others exist.
pub(super) fn choose<'a>(
    tracks: Vec<(&'a NodeName, &'a History, &'a Track)>,
    previous: &Assessment,
    next: &Assessment,
) -> (Vec<Member<'a>>, Vec<Metric>) {
    let member = |(name, history, track)| Member::with_all_scores(name, history, track, next);
    let mut members: Vec<Member> = tracks.into_iter().map(member).collect();

    let known_twins: BTreeSet<HardwareKey> =
        if members.iter().any(|member| member.has_busy_baseline) {
            members
                .iter()
                .filter(|member| !member.has_busy_baseline)
                .filter_map(|member| member.track.specific_key())
                .collect()
        } else {
            BTreeSet::new()
        };
    // A node that has only run while busy is not grouped if its kind is known. It gets that kind's labels for
    // the time being.
    members.retain(|member| {
        let is_known = || {
            previous.kinds.group_for(Kind::all_of(member.history, Some(member.track))).is_some()
                || member.track.specific_key().is_some_and(|key| known_twins.contains(&key))
        };
        !(member.has_busy_baseline && is_known())
    });

    let mut rules = ScoreRules {
        reliable: metrics_where(&members, |series| !series.is_unreliable()),
        on_real_disks: metrics_where(&members, |series| {
            !series.has_warning(WarningKind::CachedStorage)
        }),
        ..ScoreRules::default()
    };
    members.retain_mut(|member| {
        rules.drop_doubtful_scores(member);
        !member.scores.is_empty()
    });
    // A network test alone does not say which of the other nodes a node is like.
    let has_position = |member: &Member| {
        member.scores.iter().any(|score| !next.settings.ignores_in_groups(score.metric))
    };
    if members.iter().any(has_position) {
        members.retain(has_position);
    }
    rules.learn_twins(&mut members);
    for member in &mut members {
        // A node whose findings have just been accepted is grouped on its own speed again.
        let health = (previous.health_of(member.name, member.history))
            .filter(|health| member.history.accepted_at <= health.accepted_at);
        rules.consult_twins(member, health, next);
    }
    let unreliable =
        metrics_where(&members, |_| true).difference(&rules.reliable).copied().collect();
    (members, unreliable)
}

fn metrics_where(members: &[Member], holds: impl Fn(&Series) -> bool) -> BTreeSet<Metric> {
    let mut metrics = BTreeSet::new();
    let scores = members.iter().flat_map(|member| &member.scores);
    metrics.extend(scores.filter(|score| holds(score.series)).map(|score| score.metric));
    metrics
}
