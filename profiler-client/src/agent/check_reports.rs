//! Tells the server, and the log, when the checks have found something new.

use std::time::{Duration, Instant};

use profiler_core::check::CheckReport;
use profiler_core::inventory::{Inventory, Limits, System};
use profiler_core::name::NodeName;
use profiler_core::text::printable;

use crate::checks::Checked;
use crate::uplink::Uplink;

/// Unchanged results are sent again this often, in case the server's database has been restored.
const REPEAT_AFTER: Duration = Duration::from_hours(1);

#[derive(Default)]
pub(super) struct CheckReports {
    latest: Option<Checked>,
    is_waiting: bool,
    sent_at: Option<Instant>,
    trouble: Option<String>,
}

impl CheckReports {
    pub(super) fn add(&mut self, mut checked: Checked) {
        // Addresses and cgroup limits are left out: they are not hardware, and they change on a healthy node.
        let system = System { addresses: Vec::new(), ..checked.inventory.system };
        checked.inventory = Inventory { system, limits: Limits::default(), ..checked.inventory };
        let known = self.latest.as_ref().map(|latest| &latest.problems);
        for (check, text) in &checked.problems {
            if known.is_none_or(|known| !known.contains_key(check)) {
                log!("{}", printable(text));
            }
        }
        if checked.problems.is_empty() && known.is_some_and(|known| !known.is_empty()) {
            log!("the checks pass again");
        }
        self.sent_at.take_if(|time| {
            time.elapsed() > REPEAT_AFTER
                || self.latest.as_ref().is_none_or(|latest| latest.differs_from(&checked))
        });
        (self.is_waiting, self.latest) = (self.sent_at.is_none(), Some(checked));
    }

    pub(super) fn has_hung_scratch(&self) -> bool {
        self.latest.as_ref().is_some_and(Checked::has_hung_scratch)
    }

    /// After a failure it waits for the next check, since an older server refuses every report.
    pub(super) fn deliver(&mut self, uplink: &dyn Uplink, node: &NodeName) {
        let waiting = self.latest.as_ref().filter(|_| std::mem::take(&mut self.is_waiting));
        let Some(Checked { inventory, problems }) = waiting.cloned() else { return };
        let outcome = uplink.send_checks(&CheckReport { node: node.clone(), inventory, problems });
        let trouble = outcome.err().map(|error| error.to_string());
        if let Some(trouble) = trouble.as_ref().filter(|_| trouble != self.trouble) {
            log!("the results of the checks are unsent: {trouble}");
        }
        (self.sent_at, self.trouble) = (trouble.is_none().then(Instant::now), trouble);
    }
}
