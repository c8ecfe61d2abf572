//! Whether a node is in service, and what moves it in and out.

#[cfg(test)]
mod tests;

use chrono::TimeDelta;
use profiler_core::Time;
use profiler_core::burn_in::BurnInOrder;
use profiler_core::event::{EventKind, NewEvent};
use profiler_core::name::NodeName;
use profiler_core::service::{OutOfService, OutState};
use profiler_core::text::duration;
use serde::{Deserialize, Serialize};

/// A node that is degraded this many times within this period is kept out.
const MOST_FAULTS: usize = 3;
const FAULTS_COUNT_FOR: TimeDelta = TimeDelta::days(7);

/// A node may still be booting when an admin ends its maintenance.
const BOOT_TIME: TimeDelta = TimeDelta::minutes(15);

/// Filling and checking the memory add to a burn-in's period. After this much more time, its maintenance has overrun.
const BURN_IN_GRACE: TimeDelta = TimeDelta::minutes(30);

/// The schedulers get this long to close a node before its burn-in begins.
const BURN_IN_DELAY: TimeDelta = TimeDelta::seconds(5);

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Lifecycle {
    pub service: Service,
    /// The time of the node's last report, while the event log says that its agent is silent.
    pub offline_since: Option<Time>,
    pub past: Past,
}

/// Whether a node is in service. A degraded node is `In`, since its findings alone take it out.
#[derive(Clone, Debug, Default, PartialEq)]
pub enum Service {
    #[default]
    In,
    Out(OutOfService),
    Retired {
        reason: Retirement,
        since: Time,
    },
}

/// What the life cycle remembers of a node. The server stores it as JSON.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Past {
    /// The times at which the node became degraded, within a week of the last one and since an admin last returned it.
    pub(crate) faults: Vec<Time>,
    /// Whether an admin has returned the node without a test. For a node with no profile, that may be all that is
    /// known.
    pub is_vouched_for: bool,
    /// Why the node was out of service before its retirement or its burn-in. That is restored afterwards.
    pub was_out: Option<OutOfService>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Retirement {
    Admin,
    Silence,
    NodeDeleted,
}

/// Something that may move a node in its life cycle.
#[derive(Clone, Copy, Debug)]
pub enum Happening<'a> {
    /// The node's agent has sent a report, which may hold only a backlog.
    AgentConnected,
    /// The node's agent has reported its present load.
    LoadReported {
        at: Time,
    },
    /// The node's agent has missed its last few reports, and nothing excuses that.
    ReportsMissed {
        last_report: Time,
    },
    /// Nothing has come from the node since `cutoff`, for as long as the settings allow.
    SilenceLasted {
        cutoff: Time,
    },
    /// A profile has arrived that is newer than anything else that is known of the node.
    Profiled,
    /// Another machine has taken the node's name.
    Replaced,
    /// The node matches a Kubernetes Node.
    NodeRegistered,
    /// The node's Kubernetes Node was deleted, and has not registered again.
    NodeStayedDeleted,
    RetiredByAdmin {
        actor: &'a str,
    },
    Degraded,
    /// The node's fault has cleared, and no profile has shown that. The node `needs_test` if it is out of service.
    Recovered {
        needs_test: bool,
    },
    /// The node has no finding, and its last profile that met no other work was taken `at` this time.
    Passed {
        at: Time,
    },
    TakenOut {
        actor: &'a str,
        reason: &'a str,
        until: Option<Time>,
    },
    BurnInOrdered {
        actor: &'a str,
        seconds: f64,
    },
    /// The burn-in of this order has ended, or else an admin has stopped whichever runs.
    BurnInEnded {
        ordered_at: Option<Time>,
        has_run: bool,
    },
    /// The period that was given for the node's maintenance is over.
    PeriodEnded,
    Returned {
        actor: &'a str,
        skips_test: bool,
    },
}

/// The kind of an event, and the rest of a sentence that begins with the node's name.
type News = Option<(EventKind, String)>;

impl Lifecycle {
    pub const fn is_retired(&self) -> bool {
        matches!(self.service, Service::Retired { .. })
    }

    /// An agent that lingers must not undo what an admin or Kubernetes has decided.
    pub const fn stays_retired_beside_an_agent(&self) -> bool {
        use Retirement::{Admin, NodeDeleted};
        matches!(self.service, Service::Retired { reason: Admin | NodeDeleted, .. })
    }

    pub const fn out(&self) -> Option<&OutOfService> {
        match &self.service {
            Service::Out(out) => Some(out),
            _ => None,
        }
    }

    pub fn burn_in(&self) -> Option<BurnInOrder> {
        self.out()?.burn_in
    }

    /// The burn-in that the node's agent should start. The order expires, or a diskless node that crashes under the
    /// load would start it again for ever.
    pub fn due_burn_in(&self, now: Time) -> Option<BurnInOrder> {
        let order = self.out().filter(|out| !out.overrun)?.burn_in;
        order.filter(|order| now - order.ordered_at >= BURN_IN_DELAY)
    }

    pub(crate) fn since_when(&self, state: OutState) -> Option<Time> {
        self.out().filter(|out| out.state == state).map(|out| out.since)
    }

    /// Whether the node's silence is planned. `is_closed` says that someone else has cordoned, drained or reserved the
    /// node.
    pub fn excuses_silence(&self, is_closed: bool, now: Time) -> bool {
        match self.out().filter(|out| out.is_planned()) {
            Some(out) if out.state == OutState::Maintenance => {
                out.until.is_none_or(|end| now < end)
            }
            Some(out) => now - out.since < BOOT_TIME,
            None => is_closed,
        }
    }

    /// The state after `happening`, and its event.
    ///
    /// A return from retirement has no event here unless an admin made it. The assessment logs it, since only the
    /// node's history shows whether it is still the same machine.
    pub fn after(
        &self,
        happening: Happening,
        node: &NodeName,
        now: Time,
    ) -> (Self, Option<NewEvent>) {
        use Happening::*;

        let mut next = self.clone();
        let news = match happening {
            LoadReported { at } => next.offline_since.take_if(|last| at > *last).map(|last| {
                let silence = duration((at - last).as_seconds_f64());
                (EventKind::NodeReturned, format!("is back after {silence} without a report"))
            }),
            ReportsMissed { last_report } if self.offline_since.is_none() && !self.is_retired() => {
                next.offline_since = Some(last_report);
                let last = last_report.format("%F %T UTC");
                Some((
                    EventKind::NodeOffline,
                    format!("is offline: its last report came at {last}"),
                ))
            }
            Replaced => {
                (next.offline_since, next.past) = Default::default();
                if !self.out().is_some_and(OutOfService::is_planned) {
                    next.service = Service::In;
                }
                None
            }
            Degraded => next.add_fault(now),
            Returned { skips_test, .. } => next.bring_back(skips_test, now),
            BurnInOrdered { actor, seconds } => next.begin_burn_in(actor, seconds, now),
            BurnInEnded { ordered_at, has_run } => next.end_burn_in(ordered_at, has_run, now),
            _ => self.service.after(happening, now).and_then(|(service, news)| {
                next.enter(service);
                news
            }),
        };
        next.offline_since.take_if(|_| matches!(next.service, Service::Retired { .. }));
        let event =
            news.map(|(kind, text)| NewEvent::new(kind, format!("{node} {text}.")).about(node));
        match happening {
            RetiredByAdmin { actor }
            | TakenOut { actor, .. }
            | BurnInOrdered { actor, .. }
            | Returned { actor, .. } => (next, event.map(|event| event.by(actor))),
            _ => (next, event),
        }
    }

    fn enter(&mut self, service: Service) {
        self.service = match (std::mem::take(&mut self.service), service) {
            (Service::Out(out), retired @ Service::Retired { .. }) => {
                self.past.was_out = Some(OutOfService { burn_in: None, ..out });
                retired
            }
            (Service::Retired { .. }, Service::In) => {
                self.past.was_out.take().map_or(Service::In, Service::Out)
            }
            (_, service) => service,
        };
    }

    fn begin_burn_in(&mut self, actor: &str, seconds: f64, now: Time) -> News {
        if self.is_retired() || self.burn_in().is_some() {
            return None;
        }
        self.past.was_out = self.out().cloned();
        let news;
        (self.service, news) = going_out(OutOfService {
            by: Some(actor.into()),
            until: Some(now + TimeDelta::seconds(seconds as i64) + BURN_IN_GRACE),
            burn_in: Some(BurnInOrder { ordered_at: now, seconds }),
            ..OutOfService::after_fault(OutState::Maintenance, "burn-in", now)
        });
        news
    }

    fn end_burn_in(&mut self, ordered_at: Option<Time>, has_run: bool, now: Time) -> News {
        self.burn_in().filter(|order| ordered_at.is_none_or(|time| time == order.ordered_at))?;
        let news;
        (self.service, news) = match self.past.was_out.take() {
            Some(earlier) => (Service::Out(earlier), None),
            None if has_run => awaiting_test(self.out()?, now),
            None => coming_in("with no burn-in"),
        };
        news
    }

    /// Counts a fault towards keeping the node out. A fault during maintenance is part of the work, and does not count.
    fn add_fault(&mut self, now: Time) -> News {
        if self.is_retired() || self.since_when(OutState::Maintenance).is_some() {
            return None;
        }
        self.past.faults.retain(|time| now - *time < FAULTS_COUNT_FOR);
        self.past.faults.push(now);
        let is_held_already =
            self.out().is_some_and(|out| out.is_planned() || out.state == OutState::KeptOut);
        if self.past.faults.len() < MOST_FAULTS || is_held_already {
            return None;
        }
        let reason = format!("it has had {MOST_FAULTS} faults in a week");
        let news;
        (self.service, news) =
            going_out(OutOfService::after_fault(OutState::KeptOut, &reason, now));
        news
    }

    fn bring_back(&mut self, skips_test: bool, now: Time) -> News {
        let news;
        (self.service, news) = match self.out().or(self.past.was_out.as_ref()) {
            None if !self.is_retired() => return None,
            Some(out) if !skips_test => awaiting_test(out, now),
            _ => coming_in("without a test"),
        };
        self.past = Past { is_vouched_for: skips_test, ..Past::default() };
        news
    }
}

impl Service {
    /// The next state and its news, or `None` where nothing changes.
    fn after(&self, happening: Happening, now: Time) -> Option<(Self, News)> {
        use Happening::*;
        use OutState::{AwaitingTest, Maintenance};
        use Retirement::{Admin, NodeDeleted, Silence};
        use Service::{In, Out, Retired};

        let retire = |reason, since, text: &str| {
            (Retired { reason, since }, Some((EventKind::NodeRetired, format!("is retired{text}"))))
        };
        Some(match (self, happening) {
            (In, SilenceLasted { cutoff }) => {
                let cutoff = cutoff.format("%F %T UTC");
                retire(Silence, now, &format!(": it has sent nothing since before {cutoff}"))
            }
            // A Node is often deleted in the course of its repair.
            (Out(out), NodeStayedDeleted) if out.is_planned() => return None,
            (In | Out(_), NodeStayedDeleted) => {
                retire(NodeDeleted, now, ": its Kubernetes Node was deleted")
            }
            (In | Out(_), RetiredByAdmin { .. }) => retire(Admin, now, ""),
            (Retired { since, .. }, RetiredByAdmin { .. }) => retire(Admin, *since, ""),
            (Retired { reason: Silence, .. }, AgentConnected)
            | (Retired { reason: NodeDeleted, .. }, NodeRegistered)
            | (Retired { .. }, Profiled) => (In, None),
            (In | Out(_), TakenOut { actor, reason, until }) => going_out(OutOfService {
                state: Maintenance,
                since: now,
                reason: reason.into(),
                by: Some(actor.into()),
                until,
                overrun: false,
                burn_in: None,
            }),
            (Out(out), PeriodEnded) if !out.overrun && out.until.is_some_and(|end| end <= now) => {
                going_out(OutOfService { overrun: true, ..out.clone() })
            }
            (In, Recovered { needs_test: true }) => {
                going_out(OutOfService::after_fault(AwaitingTest, "its fault has cleared", now))
            }
            // A profile from before the repair proves nothing.
            (Out(out), Recovered { needs_test: true }) if out.state == AwaitingTest => {
                (Out(OutOfService { since: now, ..out.clone() }), None)
            }
            (Out(out), Passed { at }) if out.state == AwaitingTest && at > out.since => {
                coming_in("after a good profile")
            }
            _ => return None,
        })
    }
}

fn going_out(out: OutOfService) -> (Service, News) {
    let kind = match out.state {
        OutState::Maintenance if out.overrun => EventKind::MaintenanceOverrun,
        OutState::Maintenance => EventKind::MaintenanceStarted,
        OutState::AwaitingTest => EventKind::NodeAwaitingTest,
        OutState::KeptOut => EventKind::NodeKeptOut,
    };
    let news = Some((kind, out.in_words()));
    (Service::Out(out), news)
}

fn awaiting_test(out: &OutOfService, now: Time) -> (Service, News) {
    let fresh = OutOfService::after_fault(OutState::AwaitingTest, &out.reason, now);
    going_out(OutOfService { by: out.by.clone(), ..fresh })
}

fn coming_in(how: &str) -> (Service, News) {
    (Service::In, Some((EventKind::NodeInService, format!("is back in service {how}"))))
}
