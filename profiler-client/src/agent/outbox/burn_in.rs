//! Keeps a burn-in's result until the server has it. A running burn-in is recorded too, since a crash is a result.

use std::path::PathBuf;

use log::{info, warn};
use profiler_core::Time;
use profiler_core::burn_in::BurnIn;
use serde::{Deserialize, Serialize};

use crate::root::Dir;
use crate::state;
use crate::uplink::Uplink;

#[derive(Serialize, Deserialize)]
struct Kept {
    report: BurnIn,
    /// The id of the machine's boot, while the burn-in runs.
    boot: Option<String>,
}

pub(super) struct BurnInResult {
    path: PathBuf,
    waiting: Option<BurnIn>,
    /// The order that has a result.
    pub(super) answered: Option<Time>,
}

fn boot_id() -> String {
    Dir::live().text("proc/sys/kernel/random/boot_id").unwrap_or_default()
}

impl BurnInResult {
    pub(super) fn open(path: PathBuf) -> Self {
        let kept = std::fs::read(&path).ok().and_then(|json| serde_json::from_slice(&json).ok());
        let waiting = kept.map(|Kept { mut report, boot }| {
            match boot {
                Some(boot) if boot == boot_id() => {
                    report.stopped = Some("its agent was restarted".into());
                    report = report.until(chrono::Utc::now());
                }
                Some(_) => report.failures.push("the machine restarted under the load".into()),
                None => {}
            }
            report
        });
        Self { path, answered: waiting.as_ref().and_then(|report| report.ordered_at), waiting }
    }

    pub(super) fn keep(&mut self, report: BurnIn, has_ended: bool) {
        let kept = Kept { report, boot: (!has_ended).then(boot_id) };
        if let Err(error) = state::write(&self.path, &kept) {
            warn!("{error:#}");
        }
        if has_ended {
            (self.answered, self.waiting) = (kept.report.ordered_at, Some(kept.report));
        }
    }

    /// A report that does not get through waits for the next call, unless the server will never take it.
    pub(super) fn deliver(&mut self, uplink: &dyn Uplink) {
        let Some(report) = &self.waiting else { return };
        match uplink.send_burn_in(report) {
            Ok(()) => info!("reported that it {}", report.in_words()),
            Err(error) if error.is_final => warn!("the result of its burn-in is refused: {error}"),
            Err(_) => return,
        }
        self.waiting = None;
        std::fs::remove_file(&self.path).ok();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_burn_in_that_a_reboot_cut_short_has_failed_and_one_that_lost_its_agent_has_not() {
        let folder = tempfile::tempdir().unwrap();
        let (path, time) = (folder.path().join("kept"), Time::default());
        let report =
            BurnIn { ordered_at: Some(time), ..BurnIn::new("n1".parse().unwrap(), 60.0, time) };
        BurnInResult::open(path.clone()).keep(report.clone(), false);
        let restarted = BurnInResult::open(path.clone());
        assert_eq!(restarted.answered, Some(time));
        assert!(
            restarted
                .waiting
                .is_some_and(|report| report.stopped.is_some() && !report.has_failed())
        );
        state::write(&path, &Kept { report, boot: Some("an earlier one".into()) }).unwrap();
        assert!(BurnInResult::open(path).waiting.unwrap().has_failed());
    }
}
