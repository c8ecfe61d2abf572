//! The events that follow from a change in the labeller's report.

use profiler_core::event::{EventKind, NewEvent};
use profiler_core::kubernetes::{LabellerReport, PauseCause};

pub(super) fn between(last: &LabellerReport, next: &LabellerReport) -> Vec<NewEvent> {
    let halt = next.halted.as_ref().filter(|_| last.halted.is_none()).map(|halt| {
        format!(
            "The labeller has halted, since {} of {} labelled Nodes would change: see `profiler labels`.",
            halt.changing, halt.labelled
        )
    });
    // The admin who prunes has an event of their own.
    let pause = next.paused.as_ref().filter(|pause| pause.cause != PauseCause::Pruned);
    let pause = pause.filter(|_| last.paused != next.paused);
    let pause = pause.map(|pause| format!("{} See `profiler labels`.", pause.message));
    let stops = halt.into_iter().chain(pause).inspect(|text| tracing::warn!("{text}"));
    let held = next.held.iter().filter(|(node, _)| !last.held.contains_key(*node));
    let held = held.map(|(node, reason)| {
        let text = format!("{node} stays behind the start-up gate: {reason}.");
        NewEvent { node: node.parse().ok(), ..NewEvent::new(EventKind::NodeHeld, text) }
    });
    let spared = next.spared.iter().filter(|(node, _)| !last.spared.contains_key(*node));
    let spared = spared.map(|(node, reason)| {
        NewEvent::new(EventKind::NodeSpared, format!("{node} still takes work: {reason}."))
            .about(node)
    });
    stops
        .map(|text| NewEvent::new(EventKind::LabellerHalted, text))
        .chain(held)
        .chain(spared)
        .collect()
}
