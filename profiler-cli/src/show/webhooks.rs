//! The webhooks, and how their last message fared.

use profiler_core::table::Table;
use profiler_core::webhook::Webhooks;

pub(crate) fn list(all: &Webhooks, is_test: bool) -> String {
    if all.webhooks.is_empty() {
        return "The server has no webhooks. Add [[webhooks]] to its configuration.".into();
    }
    let well = if is_test { "it took the test message" } else { "ok" };
    let rows = all.webhooks.iter().map(|webhook| {
        let state = webhook.error.as_ref().map_or(well.into(), |error| format!("FAILING: {error}"));
        [webhook.name.clone(), state]
    });
    Table::with_header(["WEBHOOK", "STATE"]).rows(rows)
}
