//! Works out a node's state from its last report.

mod schedule;

use std::collections::BTreeMap;

use chrono::TimeDelta;
use profiler_core::Time;
use profiler_core::finding::Finding;
use profiler_core::identity::MachineIdentity;
use profiler_core::label::Health;
use profiler_core::load::{AgentState, GpuUse, Sample};
use profiler_core::metric::{Metric, Part};
use profiler_core::name::{GroupName, NodeName};
use profiler_core::node::{Node, Standing};
use profiler_core::period::ago;
use profiler_core::status::{NodeStatus, Overdue, State};
use serde::{Deserialize, Serialize};

use crate::hardware::PriceList;
use crate::lifecycle::{Happening, Lifecycle};
use crate::scheduling::Fitness;
pub use schedule::Schedule;

pub(crate) const IDLE_BELOW_CORES: f64 = 0.5;
const MISSED_REPORTS: f64 = 3.0;

/// The part of a node's assessment that is needed to answer a report or to show its status.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct AssessmentSummary {
    pub group: Option<GroupName>,
    pub health: Option<Health>,
    pub(crate) is_behind_its_group: bool,
    /// The node's kind of machine, which may have a price.
    pub(crate) kind: Option<String>,
    pub scores: BTreeMap<Metric, f64>,
    /// When the oldest of the node's reliable scores was measured.
    pub(crate) measured_at: Option<Time>,
    /// Whether further runs are wanted, to settle a suspicion of this node or of its twins.
    pub(crate) unconfirmed: bool,
    pub(crate) is_suspect: bool,
    pub(crate) unreliable: bool,
    /// The metrics in `scores` whose values are unreliable, for want of any better run.
    pub(crate) unreliable_scores: Vec<Metric>,
    /// How many of the latest profiles in a row were taken while the node was busy.
    pub busy_runs: u32,
    /// Whether the node's profiles have come from more than one machine by turns.
    pub(crate) contested: bool,
}

impl AssessmentSummary {
    pub fn of(node: &Node) -> Self {
        let comparable = node.scores.iter().filter(|_| node.standing == Standing::Grouped);
        let reliable = node
            .scores
            .iter()
            .filter(|(metric, score)| metric.part() != Part::Network && !score.is_unreliable());
        Self {
            measured_at: reliable.filter_map(|(_, score)| score.taken_at).min(),
            group: node.group.clone(),
            health: Health::of(&node.labels),
            is_behind_its_group: node.is_behind_its_group(),
            kind: node.kind().map(Into::into),
            unreliable_scores: (comparable.clone().filter(|(_, score)| score.is_unreliable()))
                .map(|(&metric, _)| metric)
                .collect(),
            scores: comparable.map(|(&metric, score)| (metric, score.value)).collect(),
            unconfirmed: node.wants_repeat || node.findings.iter().any(Finding::is_suspicion),
            is_suspect: node.findings.iter().any(Finding::is_suspicion),
            busy_runs: node.busy_runs,
            contested: !node.claimed_by.is_empty(),
            unreliable: node
                .scores
                .values()
                .flat_map(|score| &score.warnings)
                .any(|warning| warning.kind.spoils()),
        }
    }
}

/// What the server knows of a node, apart from its load.
#[derive(Clone, Debug)]
pub struct Record {
    pub name: NodeName,
    pub summary: AssessmentSummary,
    /// When the node's last measured profile arrived, and the fingerprint of its hardware and benchmarks.
    pub profiled: Option<(Time, String)>,
    pub asked: bool,
    pub lifecycle: Lifecycle,
    /// The identity of the machine that sent the last measured profile.
    pub machine: MachineIdentity,
    /// The digest of the last report of the agent's checks.
    pub checks_digest: Option<String>,
    /// Whether the node's Kubernetes Node waits at the start-up gate.
    pub gated: bool,
    /// Since when the node's Kubernetes Node has been cordoned, unless it is being removed.
    pub cordoned_at: Option<Time>,
    pub is_being_removed: bool,
    /// Whether the scheduler gives the node no new work because of our taint, drain or reservation.
    pub is_closed_by_us: bool,
    /// Whether someone else has cordoned, drained or reserved the node.
    pub is_closed_by_others: bool,
    /// Whether something has changed that no assessment has processed yet.
    pub awaits_pass: bool,
    /// Whether the node's samples overlap in time, as those of two agents do.
    pub name_shared: bool,
    /// The price of an hour on the node, once [`Record::look_up_price`] has been called.
    pub price: Option<f64>,
}

/// A node's last report.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Latest {
    /// When the report arrived, by the server's clock.
    pub seen_at: Time,
    pub agent: AgentState,
    pub sample: Sample,
}

impl Latest {
    pub fn is_fresh(&self, now: Time) -> bool {
        now - self.seen_at <= self.longest_silence()
    }

    /// The node is offline after this long without a report.
    pub fn longest_silence(&self) -> TimeDelta {
        // Add half an interval, so that the third report is missed and not just late.
        TimeDelta::milliseconds(((MISSED_REPORTS + 0.5) * self.agent.interval_s * 1e3) as i64)
    }
}

impl Record {
    pub fn new(name: NodeName) -> Self {
        Self {
            name,
            summary: AssessmentSummary::default(),
            profiled: None,
            asked: false,
            lifecycle: Lifecycle::default(),
            machine: MachineIdentity::default(),
            checks_digest: None,
            gated: false,
            cordoned_at: None,
            is_being_removed: false,
            is_closed_by_us: false,
            is_closed_by_others: false,
            awaits_pass: false,
            name_shared: false,
            price: None,
        }
    }

    /// Whether the scheduler gives the node no new work.
    pub const fn is_closed(&self) -> bool {
        self.is_closed_by_us || self.is_closed_by_others
    }

    /// Whether the node is known to be well, and not merely free of findings.
    pub fn may_take_work(&self) -> bool {
        let is_well = self
            .summary
            .health
            .map_or(self.lifecycle.past.is_vouched_for, |health| health == Health::Ok);
        is_well && self.lifecycle.out().is_none()
    }

    pub fn fitness(&self) -> Fitness {
        let AssessmentSummary { health, is_suspect, is_behind_its_group, .. } = self.summary;
        Fitness::new(health, is_suspect, is_behind_its_group).while_out(self.lifecycle.out())
    }

    pub fn look_up_price(&mut self, prices: &PriceList) {
        self.price = prices.of(self.summary.kind.as_deref(), self.summary.group.as_ref());
    }

    pub(crate) fn speed(&self) -> Option<f64> {
        self.summary.scores.get(&Metric::CpuMulti).copied()
    }

    /// Whether the agent runs on another machine than the one that was profiled.
    fn is_other_machine(&self, agent: &AgentState) -> bool {
        self.machine.is_other_than(&agent.machine)
    }

    /// What a report from this agent means for a retired node. While the known machine is in service, another
    /// one under its name may be sharing the name, and not replacing it.
    pub fn arrival(&self, agent: &AgentState) -> Option<Happening<'static>> {
        match &self.lifecycle {
            lifecycle if !lifecycle.is_retired() => None,
            _ if self.is_other_machine(agent) => Some(Happening::Replaced),
            lifecycle if lifecycle.stays_retired_beside_an_agent() => None,
            _ => Some(Happening::AgentConnected),
        }
    }

    pub fn status(self, latest: Option<Latest>, schedule: &Schedule, now: Time) -> NodeStatus {
        let is_online = latest.as_ref().is_some_and(|latest| latest.is_fresh(now));
        let overdue = latest.as_ref().and_then(|Latest { agent, .. }| {
            let obstacle = match (&agent.obstacle, &agent.profile_basis) {
                _ if !is_online => "it is offline",
                (_, None) => "its agent runs with --no-profile",
                (Some(obstacle), _) => obstacle,
                (None, _) => "it waits for its turn",
            };
            Some(Overdue { due: self.due(agent, schedule, now)?, obstacle: obstacle.into() })
        });
        let online = latest.as_ref().filter(|_| is_online);
        let wanted_test = online.and_then(|latest| self.wanted_test(&latest.agent, schedule, now));
        let seen_at = latest.as_ref().map(|latest| latest.seen_at);
        let is_excused =
            seen_at.is_some() && self.lifecycle.excuses_silence(self.is_closed_by_others, now);
        let (agent, sample) = latest.map(|latest| (latest.agent, latest.sample)).unzip();
        let (usable_cores, memory_total_bytes) =
            sample.as_ref().map(|s| (s.usable_cores, s.memory_total_bytes)).unzip();
        let present = sample.filter(|_| is_online);
        let cores = present.as_ref().map(|sample| (sample.cores_used, sample.usable_cores));
        let sample = present.unwrap_or_default();
        NodeStatus {
            name: self.name,
            group: self.summary.group,
            health: self.summary.health,
            measured_at: self.summary.measured_at,
            unverified: self
                .summary
                .measured_at
                .is_none_or(|time| time < ago(now, schedule.verified_for())),
            state: cores.map_or(
                if is_excused { State::PlannedOutage } else { State::Offline },
                |(used, _)| {
                    let is_idle =
                        used < IDLE_BELOW_CORES && !sample.gpus.iter().any(GpuUse::is_busy);
                    if is_idle { State::Idle } else { State::Busy }
                },
            ),
            seen_at,
            silent_for_s: seen_at
                .filter(|_| !is_online)
                .map(|seen| (now - seen).num_seconds() as f64),
            cpu_percent: cores.map(|(used, usable)| (1000.0 * used / usable).round() / 10.0),
            usable_cores,
            free_cores: cores.map(|(used, usable)| (usable - used).round() as u32),
            memory_total_bytes: memory_total_bytes.flatten(),
            memory_free_bytes: (sample.memory_free_bytes)
                .map(|free| free.min(sample.memory_total_bytes.unwrap_or(free))),
            celsius: sample.hottest_celsius(),
            users: sample.users,
            logged_in: sample.logged_in,
            users_hidden: sample.users_hidden,
            free_gpus: sample.gpus.iter().filter(|gpu| gpu.is_free()).count(),
            gpus: sample.gpus,
            power: sample.power,
            owners: agent.map(|agent| agent.owners).unwrap_or_default(),
            scores: self.summary.scores,
            unreliable: self.summary.unreliable_scores,
            overdue,
            name_shared: self.name_shared && is_online,
            drained: false,
            cordoned: self.cordoned_at.is_some() || self.is_being_removed,
            reserved_for_test: false,
            out_of_service: self.lifecycle.out().cloned(),
            wanted_test,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn profiled(summary: AssessmentSummary) -> Record {
        Record {
            summary,
            profiled: Some((Time::UNIX_EPOCH, "same".into())),
            ..Record::new("a".parse().unwrap())
        }
    }

    #[test]
    fn a_node_that_misses_three_reports_is_offline_and_its_load_unknown() {
        let sample = Sample { usable_cores: 8.0, cores_used: 0.4, ..Sample::default() };
        let latest = Latest { seen_at: Time::UNIX_EPOCH, agent: AgentState::default(), sample };
        let after = |seconds| {
            profiled(AssessmentSummary::default()).status(
                Some(latest.clone()),
                &Schedule::default(),
                Time::UNIX_EPOCH + TimeDelta::seconds(seconds),
            )
        };
        assert_eq!((after(14).state, after(14).free_cores), (State::Idle, Some(8)));
        assert_eq!(
            (after(18).state, after(18).free_cores, after(18).silent_for_s),
            (State::Offline, None, Some(18.0))
        );
    }
}
