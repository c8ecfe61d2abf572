//! The events that lie between two assessments of a node.

use profiler_core::Time;
use profiler_core::diagnosis::{Diagnosis, diagnose};
use profiler_core::event::{EventKind, NewEvent};
use profiler_core::finding::Finding;
use profiler_core::label::Health;
use profiler_core::node::{Node, Standing};
use profiler_core::service::OutState;
use profiler_core::text::join;

use crate::History;
use crate::lifecycle::Happening;

/// An acceptance has an event of its own, so a finding that ends by an acceptance is not logged again.
pub(super) fn between(before: Option<&Node>, after: &Node, history: &History) -> Vec<NewEvent> {
    let (name, is_accepted) = (&after.name, history.is_just_accepted);
    let earlier = before.map_or(&[][..], |node| &node.findings);
    let is_replaced = after.replaced_at > before.and_then(|node| node.replaced_at);
    let mut events = Vec::new();
    let mut add = |kind, text: String| events.push(NewEvent::new(kind, text).about(name));

    if is_replaced && before.is_some() {
        add(
            EventKind::NodeReplaced,
            format!("Another machine has taken the name {name}, and starts a new history."),
        );
    }
    if before.is_some_and(|node| node.standing == Standing::Retired)
        && after.standing != Standing::Retired
        && !is_replaced
    {
        add(EventKind::NodeReturned, format!("{name} is back from retirement."));
    }
    for finding in earlier
        .iter()
        .filter(|finding| !is_accepted && counterpart(finding, &after.findings).is_none())
    {
        add(
            EventKind::FindingClosed,
            format!("{name}: no longer a finding: {}.", finding.evidence),
        );
    }
    for finding in &after.findings {
        let was = counterpart(finding, earlier);
        if was.is_none() {
            add(EventKind::FindingOpened, format!("{name}: {}.", finding.evidence));
        }
        if finding.confirmed && !was.is_some_and(|was| was.confirmed) {
            add(EventKind::FindingConfirmed, format!("{name}: confirmed: {}.", finding.evidence));
        }
    }
    // A finding that opens during maintenance is logged, and raises no alert.
    let maintenance =
        history.out_of_service.as_ref().filter(|out| out.state == OutState::Maintenance);
    let is_silenced = maintenance.is_some_and(|out| {
        !earlier.iter().any(|finding| finding.confirmed && finding.since < Some(out.since))
    });
    match HealthChange::between(before, after, history).filter(|_| !is_silenced) {
        Some(HealthChange::Degraded) => {
            add(
                EventKind::NodeDegraded,
                format!("{name} is degraded: {}.", confirmed_evidence(after)),
            );
        }
        Some(HealthChange::Recovered { .. }) => {
            add(EventKind::NodeRecovered, format!("{name} is no longer degraded."));
        }
        _ => {}
    }
    events
}

/// What an assessment means for a node's life cycle.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum HealthChange {
    Degraded,
    /// `proven_at` is the time of the profile that cleared its fault, if one did.
    Recovered {
        proven_at: Option<Time>,
    },
    /// The node awaits a test, has no finding, and was last tested `at` this time.
    Passed {
        at: Time,
    },
}

impl HealthChange {
    pub(super) fn between(before: Option<&Node>, after: &Node, history: &History) -> Option<Self> {
        let is_degraded = |node: &Node| Health::of(&node.labels) == Some(Health::Degraded);
        let is_same_machine = before.is_some_and(|node| node.replaced_at >= after.replaced_at);
        let awaits_test =
            history.out_of_service.as_ref().is_some_and(|out| out.state == OutState::AwaitingTest);
        let passed_at =
            after.tested_at.filter(|_| !after.findings.iter().any(Finding::is_suspicion));
        match (before.is_some_and(is_degraded), is_degraded(after)) {
            (false, true) => Some(Self::Degraded),
            (true, true) => None,
            (true, false) if !history.retired && is_same_machine && !history.is_just_accepted => {
                let is_new =
                    |&time: &Time| before.is_some_and(|node| node.profiled_at < Some(time));
                Some(Self::Recovered { proven_at: passed_at.filter(is_new) })
            }
            (_, false) => passed_at.filter(|_| awaits_test).map(|at| Self::Passed { at }),
        }
    }

    /// `is_out` says whether our taint or drain, or the node's life cycle, keeps work from the node.
    pub fn happening(self, is_out: bool) -> Happening<'static> {
        match self {
            Self::Degraded => Happening::Degraded,
            Self::Recovered { proven_at: Some(at) } | Self::Passed { at } => {
                Happening::Passed { at }
            }
            Self::Recovered { proven_at: None } => Happening::Recovered { needs_test: is_out },
        }
    }
}

/// A kind of machine has no health, so only the start and the end of a confirmed finding are events.
pub(super) fn of_kinds(before: &[Finding], after: &[Finding]) -> Vec<NewEvent> {
    let confirmed_only_in = |these: &[Finding], those: &[Finding]| {
        let is_in_those = |finding: &Finding| {
            those.iter().any(|other| other.confirmed && other.subject == finding.subject)
        };
        let only = these.iter().filter(|finding| finding.confirmed && !is_in_those(finding));
        only.map(|finding| with_cause(diagnose(std::slice::from_ref(finding)))).collect::<Vec<_>>()
    };
    let ended = confirmed_only_in(before, after).into_iter().map(|text| {
        NewEvent::new(EventKind::FindingClosed, format!("No longer a finding: {text}."))
    });
    let begun = confirmed_only_in(after, before)
        .into_iter()
        .map(|text| NewEvent::new(EventKind::KindSlowed, format!("{text}.")));
    ended.chain(begun).collect()
}

/// The evidence of the node's confirmed findings. It is empty if the node has none.
pub fn confirmed_evidence(node: &Node) -> String {
    with_cause(diagnose(&node.findings))
}

/// The largest shortfall among the node's findings, which ranks the node where only a few may be out of service.
/// Unconfirmed findings count only while none is confirmed.
pub fn worst_shortfall(node: &Node) -> f64 {
    let is_degraded = node.findings.iter().any(|finding| finding.confirmed);
    let counted = node.findings.iter().filter(|finding| finding.confirmed == is_degraded);
    counted.map(|finding| finding.shortfall).fold(0.0, f64::max)
}

fn with_cause(rows: Vec<Diagnosis>) -> String {
    let text = |row: Diagnosis| match row.cause {
        Some(cause) => format!("{} (likely cause: {cause})", row.problem),
        None => row.problem,
    };
    join(rows.into_iter().filter(|row| row.confirmed).map(text), "; ")
}

fn counterpart<'a>(finding: &Finding, among: &'a [Finding]) -> Option<&'a Finding> {
    among
        .iter()
        .find(|other| other.is_about_the_same_part(finding) && other.subject == finding.subject)
}
