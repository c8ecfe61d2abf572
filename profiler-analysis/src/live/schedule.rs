//! When a node is due for a profile, and how urgently.

use std::ops::Range;
use std::time::Duration;

use profiler_core::Time;
use profiler_core::label::Health;
use profiler_core::load::{AgentState, Due};
use profiler_core::service::{OutState, Urgency, WantedTest};
use serde::Deserialize;

use super::Record;

const FEWEST_TURNS: usize = 2;
const NODES_A_TURN: usize = 50;
const MOST_TURNS: usize = 200;

/// A node that is set aside does no work while it waits, so its runs follow each other this closely.
const GAP_WHILE_ASIDE: Duration = Duration::from_mins(1);

/// A degraded node that is set aside is profiled again after this share of the time since its fault, up to a limit.
const RECHECK_SHARE_WHILE_ASIDE: f64 = 0.25;
const LONGEST_RECHECK_WHILE_ASIDE: Duration = Duration::from_hours(1);

/// A degraded node, or one with only unreliable scores, is looked at again this often.
const RECHECK_INTERVAL: Duration = Duration::from_hours(24);

/// A profile that met other work is repeated in the next quiet gap. If that meets work too, the
/// pause begins at the first of these and doubles up to the second.
const BUSY_PAUSES: [Duration; 2] = [Duration::from_mins(1), Duration::from_hours(4)];

fn pause_after(busy_runs: u32) -> Duration {
    let [first, longest] = BUSY_PAUSES;
    busy_runs
        .checked_sub(2)
        .map_or(Duration::ZERO, |doublings| longest.min(first * (1 << doublings.min(16))))
}

/// When nodes are profiled: the `[profiles]` table.
#[derive(Clone, Debug, Deserialize)]
#[serde(default)]
pub struct Schedule {
    #[serde(with = "humantime_serde")]
    pub every: Duration,
    /// The gap between the runs that confirm or clear a finding.
    #[serde(with = "humantime_serde")]
    pub confirm_after: Duration,
    /// How many nodes may be profiled at a time. Unless it is set, it grows with the fleet.
    pub at_once: Option<usize>,
}

impl Schedule {
    /// A larger fleet gets no more turns, so its nodes need not be counted beyond this.
    pub const LARGEST_FLEET: usize = MOST_TURNS * NODES_A_TURN;

    /// How long a profile verifies a node: until the next profile has been missed altogether.
    pub fn verified_for(&self) -> Duration {
        self.every.saturating_mul(2)
    }

    /// The numbers of the turns that a node of a fleet of this size may take. Nodes whose disks are on
    /// shared storage would measure each other, so they take the first two however large the fleet is.
    pub fn turns(&self, nodes: usize, agent: &AgentState) -> Range<usize> {
        let of_others = (nodes / NODES_A_TURN).min(MOST_TURNS);
        match self.at_once {
            None if agent.shared_scratch || of_others <= FEWEST_TURNS => 0..FEWEST_TURNS,
            None => FEWEST_TURNS..FEWEST_TURNS + of_others,
            Some(at_once) => 0..at_once.min(nodes.max(1)),
        }
    }
}

impl Default for Schedule {
    fn default() -> Self {
        Self {
            every: Duration::from_hours(7 * 24),
            confirm_after: Duration::from_mins(15),
            at_once: None,
        }
    }
}

fn since(time: Time, now: Time) -> Duration {
    (now - time).to_std().unwrap_or_default()
}

impl Record {
    pub fn due(&self, agent: &AgentState, schedule: &Schedule, now: Time) -> Option<Due> {
        if self.asked || self.is_left_alone() {
            return self.asked.then_some(Due::Asked);
        }
        let Some((time, basis)) = &self.profiled else { return Some(Due::First) };
        let (age, summary) = (since(*time, now), &self.summary);
        // However urgent a profile is, there is a pause after the last one.
        let gap = self.gap(schedule, now);
        let (rested, is_degraded) = (age >= gap, summary.health == Some(Health::Degraded));
        let is_returning = self.lifecycle.since_when(OutState::AwaitingTest).is_some_and(|since| {
            *time < since || (rested && !is_degraded && summary.busy_runs == 0 && !self.awaits_pass)
        });
        let has_changed = agent.profile_basis.as_ref().is_some_and(|present| present != basis);
        let reasons = [
            (Due::First, self.is_other_machine(agent) && !summary.contested),
            (Due::Returning, is_returning),
            (Due::Spoilt, summary.busy_runs > 0 && age >= pause_after(summary.busy_runs)),
            (Due::Changed, rested && has_changed),
            (Due::Finding, rested && summary.unconfirmed),
            (Due::Finding, is_degraded && rested && age >= self.recheck_interval(now)),
            (Due::Spoilt, age >= RECHECK_INTERVAL && summary.unreliable),
            (Due::Routine, age >= schedule.every),
            (Due::Cordoned, rested && self.cordoned_at > Some(*time)),
        ];
        reasons.into_iter().find_map(|(due, holds)| holds.then_some(due))
    }

    /// Whether a profile is due, or might be if the scheduler had closed the node.
    pub fn may_be_due(&self, agent: &AgentState, schedule: &Schedule, now: Time) -> bool {
        self.summary.unconfirmed
            || self.summary.health == Some(Health::Degraded)
            || self.due(agent, schedule, now).is_some()
    }

    const fn is_set_aside(&self) -> bool {
        self.is_closed() || self.lifecycle.out().is_some()
    }

    /// The shortest time between two profiles. It grows again for a node that has been set aside for long.
    fn gap(&self, schedule: &Schedule, now: Time) -> Duration {
        let waiting_since = self.lifecycle.out().map(|out| out.since).or(self.cordoned_at);
        let gap = match waiting_since {
            Some(time) => since(time, now).mul_f64(RECHECK_SHARE_WHILE_ASIDE).max(GAP_WHILE_ASIDE),
            None if self.is_closed_by_us => GAP_WHILE_ASIDE,
            None => schedule.confirm_after,
        };
        gap.min(schedule.confirm_after)
    }

    /// Whether the node gets no routine profile. One would measure the work that is being done on it, or a machine that
    /// has been given up.
    fn is_left_alone(&self) -> bool {
        self.lifecycle.stays_retired_beside_an_agent()
            || self.lifecycle.since_when(OutState::Maintenance).is_some()
    }

    fn recheck_interval(&self, now: Time) -> Duration {
        match self.lifecycle.past.faults.last() {
            _ if !self.is_set_aside() => RECHECK_INTERVAL,
            Some(&fault) => since(fault, now)
                .mul_f64(RECHECK_SHARE_WHILE_ASIDE)
                .min(LONGEST_RECHECK_WHILE_ASIDE),
            None => LONGEST_RECHECK_WHILE_ASIDE,
        }
    }

    /// Why the node wants room for a test. Unlike being due, this lasts through the pauses between a suspect's runs,
    /// and until each run has been judged.
    pub(super) fn wanted_test(
        &self,
        agent: &AgentState,
        schedule: &Schedule,
        now: Time,
    ) -> Option<WantedTest> {
        agent.profile_basis.as_ref()?;
        let is_suspect =
            self.summary.is_suspect || self.lifecycle.since_when(OutState::AwaitingTest).is_some();
        let urgency = match self.due(agent, schedule, now) {
            Some(Due::Asked) => Urgency::Suspect,
            _ if is_suspect && !self.is_left_alone() => Urgency::Suspect,
            None if self.awaits_pass && self.is_closed_by_us => Urgency::Overdue,
            None => return None,
            Some(Due::First) => Urgency::Unmeasured,
            Some(_) if self.summary.measured_at.is_none() => Urgency::Unmeasured,
            Some(_) => Urgency::Overdue,
        };
        let age = self.profiled.as_ref().map(|(time, _)| since(*time, now)).unwrap_or_default();
        Some(WantedTest { urgency, age_s: age.as_secs() as f64, is_running: agent.profiling })
    }
}

#[cfg(test)]
mod tests {
    use chrono::TimeDelta;

    use super::*;
    use crate::lifecycle::Happening;

    fn minute(minute: i64) -> Time {
        Time::UNIX_EPOCH + TimeDelta::minutes(minute)
    }

    /// A node that was profiled at minute 0.
    fn record(change: impl FnOnce(&mut Record)) -> Record {
        let mut record = Record::new("a".parse().unwrap());
        (record.profiled, record.summary.measured_at) =
            (Some((minute(0), "same".into())), Some(minute(0)));
        change(&mut record);
        record
    }

    fn happen(record: &mut Record, happening: Happening, at: i64) {
        record.lifecycle = record.lifecycle.after(happening, &record.name, minute(at)).0;
    }

    fn agent() -> AgentState {
        AgentState { profile_basis: Some("same".into()), ..AgentState::default() }
    }

    /// The first minute within two weeks at which the node is due, and why.
    fn first_due(change: impl FnOnce(&mut Record)) -> Option<(i64, Due)> {
        let record = record(change);
        (0..20_160)
            .find_map(|at| Some((at, record.due(&agent(), &Schedule::default(), minute(at))?)))
    }

    #[test]
    fn each_reason_for_a_profile_has_its_time() {
        assert_eq!(first_due(|node| node.profiled = None), Some((0, Due::First)));
        assert_eq!(first_due(|node| node.asked = true), Some((0, Due::Asked)));
        assert_eq!(first_due(|_| {}), Some((10_080, Due::Routine)));
        assert_eq!(
            first_due(|node| node.profiled = Some((minute(0), "other".into()))),
            Some((15, Due::Changed))
        );
        assert_eq!(first_due(|node| node.summary.unconfirmed = true), Some((15, Due::Finding)));
        assert_eq!(
            first_due(|node| node.summary.health = Some(Health::Degraded)),
            Some((1440, Due::Finding))
        );
        assert_eq!(
            first_due(|node| happen(node, Happening::RetiredByAdmin { actor: "ada" }, 0)),
            None
        );
    }

    #[test]
    fn a_node_that_is_set_aside_is_tested_sooner_unless_it_is_being_worked_on() {
        let suspect =
            |node: &mut Record| (node.summary.unconfirmed, node.is_closed_by_us) = (true, true);
        assert_eq!(first_due(suspect), Some((1, Due::Finding)));
        for (fault_at, due_at) in [(0, 1), (-30, 10), (-5000, 60)] {
            let drained = |node: &mut Record| {
                (node.summary.health, node.is_closed_by_us) = (Some(Health::Degraded), true);
                happen(node, Happening::Degraded, fault_at);
            };
            assert_eq!(first_due(drained), Some((due_at, Due::Finding)));
        }
        let cordoned = |at| {
            move |node: &mut Record| {
                (node.cordoned_at, node.is_closed_by_others) = (Some(minute(at)), true)
            }
        };
        assert_eq!(first_due(cordoned(1)), Some((1, Due::Cordoned)));
        assert_eq!(first_due(cordoned(-1)), Some((10_080, Due::Routine)));
        let taken_out = Happening::TakenOut { actor: "ada", reason: "fan", until: None };
        assert_eq!(first_due(|node| happen(node, taken_out, 0)), None);
        let returning = |node: &mut Record| {
            happen(node, taken_out, 0);
            happen(node, Happening::Returned { actor: "ada", skips_test: false }, 1);
        };
        assert_eq!(first_due(returning), Some((0, Due::Returning)));
    }

    #[test]
    fn a_suspect_wants_its_room_between_its_runs_and_until_the_last_is_judged() {
        let urgency = |at, change: fn(&mut Record)| {
            Some(record(change).wanted_test(&agent(), &Schedule::default(), minute(at))?.urgency)
        };
        assert_eq!(urgency(0, |node| node.summary.is_suspect = true), Some(Urgency::Suspect));
        assert_eq!(
            urgency(0, |node| (node.awaits_pass, node.is_closed_by_us) = (true, true)),
            Some(Urgency::Overdue)
        );
        assert_eq!(urgency(0, |node| node.profiled = None), Some(Urgency::Unmeasured));
        assert_eq!([0, 10_080].map(|at| urgency(at, |_| {})), [None, Some(Urgency::Overdue)]);
    }
}
