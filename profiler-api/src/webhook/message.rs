//! Events as a chat message that Slack and Mattermost show alike.

use std::collections::{BTreeSet, HashMap};

use profiler_core::event::{Event, EventKind};
use profiler_core::hosts;
use profiler_core::name::natural_order;
use profiler_core::text::{count, join, printable, shortened};

/// From this many events of one kind on, they are one line.
const SUMMED_FROM: usize = 4;

/// Slack cuts a message at 4,000 characters.
const LONGEST_LINE: usize = 600;
const LONGEST_TEXT: usize = 3500;

pub(super) fn text(events: &[Event]) -> String {
    if events.is_empty() {
        return "This is a test message from Cluster Profiler.".into();
    }
    let words = |alike: Vec<&Event>| match alike.len() {
        ..SUMMED_FROM => alike.iter().map(|event| event.text.clone()).collect(),
        _ => vec![summary(alike[0], &alike)],
    };
    let lines: Vec<String> = by_kind(events).into_iter().flat_map(words).collect();
    let lines = lines.iter().map(|line| disarmed(&shortened(line, LONGEST_LINE)));
    // In a block of code, neither Slack nor Mattermost takes a node's words for formatting or a link.
    format!("Cluster Profiler:\n```\n{}\n```", shortened(&join(lines, "\n"), LONGEST_TEXT))
}

pub(super) fn notice_of(event: &Event) -> String {
    let node = event.node.as_ref().map(|node| format!(" about {node}")).unwrap_or_default();
    format!(
        "Cluster Profiler: this receiver refused the event {}{node}. See `profiler events`.",
        event.kind.as_str()
    )
}

/// Groups the events by kind, without changing the order of any one node's events.
fn by_kind(events: &[Event]) -> Vec<Vec<&Event>> {
    let (mut sets, mut next_for) = (Vec::<Vec<&Event>>::new(), HashMap::new());
    for event in events {
        let first =
            event.node.as_ref().map_or(sets.len(), |node| next_for.get(node).copied().unwrap_or(0));
        let is_alike =
            |&index: &usize| sets[index][0].kind == event.kind && sets[index][0].node.is_some();
        let index = (first..sets.len()).find(is_alike).unwrap_or(sets.len());
        sets.resize_with(sets.len().max(index + 1), Vec::new);
        sets[index].push(event);
        next_for.extend(event.node.as_ref().map(|node| (node, index + 1)));
    }
    sets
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
        EventKind::NodeRecovered => format!("{nodes} recovered: {list}"),
        _ => {
            format!("{} Likewise, {nodes} in all: {list}", shortened(&first.text, LONGEST_LINE / 3))
        }
    }
}

/// Escapes text, so that it cannot close the code block or mention a user.
fn disarmed(text: &str) -> String {
    let escaped = printable(text).replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;");
    escaped.replace('`', "'").replace('@', "@\u{200b}")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_last_word_on_a_node_is_its_latest_event() {
        let event = |kind, node: &str| {
            let (time, text) = (Default::default(), format!("{node} is gone."));
            Event { id: 0, time, kind, node: node.parse().ok(), actor: None, text }
        };
        let all = |kind| ["n1", "n2", "n3", "n4"].map(|node| event(kind, node));
        let again = [event(EventKind::NodeOffline, "n2")];
        let events =
            [&all(EventKind::NodeOffline)[..], &all(EventKind::NodeReturned), &again].concat();
        assert!(
            text(&events).contains("offline: n[1-4]\n4 nodes came back: n[1-4]\nn2 is gone.\n")
        );
    }
}
