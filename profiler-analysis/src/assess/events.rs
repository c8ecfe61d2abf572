//! The events that lie between two assessments of a node.

use profiler_core::event::{EventKind, NewEvent};
use profiler_core::finding::Finding;
use profiler_core::label::Health;
use profiler_core::node::{Node, Standing};
use profiler_core::text::join;

pub(super) fn between(before: Option<&Node>, after: &Node) -> Vec<NewEvent> {
    let name = &after.name;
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
    for finding in earlier.iter().filter(|finding| counterpart(finding, &after.findings).is_none())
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
    let is_degraded = |node: &Node| Health::of(&node.labels) == Some(Health::Degraded);
    match (before.is_some_and(is_degraded), is_degraded(after)) {
        (false, true) => add(
            EventKind::NodeDegraded,
            format!("{name} is degraded: {}.", confirmed_evidence(after)),
        ),
        (true, false) if after.standing != Standing::Retired && !is_replaced => {
            add(EventKind::NodeRecovered, format!("{name} is no longer degraded."));
        }
        _ => {}
    }
    events
}

pub(super) fn confirmed_evidence(node: &Node) -> String {
    let confirmed = node.findings.iter().filter(|finding| finding.confirmed);
    join(confirmed.map(|finding| &finding.evidence), "; ")
}

/// The finding of the same kind and metric.
fn counterpart<'a>(finding: &Finding, among: &'a [Finding]) -> Option<&'a Finding> {
    among.iter().find(|other| (other.kind, other.metric) == (finding.kind, finding.metric))
}
