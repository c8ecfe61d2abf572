//! Events as a chat message that Slack and Mattermost show alike.

use std::collections::BTreeSet;

use profiler_core::event::{Event, EventKind};
use profiler_core::hosts;
use profiler_core::name::natural_order;
use profiler_core::text::{count, join, printable, shortened};

/// From so many events of one kind on, they are one line.
const SUMMED_FROM: usize = 4;

/// Slack cuts a message at 4,000 characters.
const LONGEST_LINE: usize = 600;
const LONGEST_TEXT: usize = 3500;

pub(super) fn text(events: &[Event]) -> String {
    if events.is_empty() {
        return "This is a test message from Cluster Profiler.".into();
    }
    let mut lines = Vec::new();
    for (index, event) in events.iter().enumerate() {
        let is_alike = |other: &&Event| {
            other.kind == event.kind && other.node.is_some() && event.node.is_some()
        };
        let alike: Vec<&Event> = events.iter().filter(is_alike).collect();
        if alike.len() < SUMMED_FROM {
            lines.push(event.text.clone());
        } else if !events[..index].iter().any(|other| is_alike(&other)) {
            lines.push(summary(event, &alike));
        }
    }
    let lines = lines.iter().map(|line| disarmed(&shortened(line, LONGEST_LINE)));
    // In a block of code, neither of them takes a node's words for formatting or a link.
    format!("Cluster Profiler:\n```\n{}\n```", shortened(&join(lines, "\n"), LONGEST_TEXT))
}

fn summary(first: &Event, alike: &[&Event]) -> String {
    let names: BTreeSet<&str> =
        alike.iter().filter_map(|event| Some(event.node.as_ref()?.as_str())).collect();
    let mut names = Vec::from_iter(names);
    names.sort_by(|a, b| natural_order(a, b));
    let (nodes, list) =
        (count(names.len(), "node"), shortened(&hosts::abbreviate(names), LONGEST_LINE / 2));
    match first.kind {
        EventKind::NodeOffline => format!("{nodes} went offline: {list}"),
        EventKind::NodeReturned => format!("{nodes} came back: {list}"),
        kind => format!("{} on {nodes}: {list}. The first: {}", kind.as_str(), first.text),
    }
}

/// Text that can neither end the block nor mention anyone.
fn disarmed(text: &str) -> String {
    let escaped = printable(text).replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;");
    escaped.replace('`', "'").replace('@', "@\u{200b}")
}
