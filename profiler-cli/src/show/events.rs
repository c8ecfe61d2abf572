//! The event log.

use profiler_core::api::EventPage;
use profiler_core::table::Table;

use crate::output::or_dash;

/// The events oldest first, so that the latest stand beside the prompt.
pub(crate) fn page(EventPage { events: newest_first, .. }: &EventPage) -> String {
    if newest_first.is_empty() {
        return "No events.".into();
    }
    let rows = newest_first.iter().rev().map(|event| {
        let time = event.time.format("%Y-%m-%d %H:%M:%S").to_string();
        [time, event.kind.as_str().into(), or_dash(event.actor.as_ref()), event.text.clone()]
    });
    Table::with_header(["TIME (UTC)", "KIND", "BY", "WHAT HAPPENED"]).rows(rows)
}
