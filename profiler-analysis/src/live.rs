//! Judges a node from its last report: its state, and whether it wants a profile.

use std::collections::BTreeMap;
use std::ops::Range;
use std::time::Duration;

use chrono::TimeDelta;
use profiler_core::Time;
use profiler_core::identity::MachineIdentity;
use profiler_core::label::Health;
use profiler_core::load::{AgentState, Due, GpuUse, Sample};
use profiler_core::metric::{Metric, Part};
use profiler_core::name::{GroupName, NodeName};
use profiler_core::node::{Node, Standing};
use profiler_core::period::ago;
use profiler_core::status::{NodeStatus, Overdue, State};
use serde::{Deserialize, Serialize};

use crate::hardware::PriceList;
use crate::lifecycle::{Happening, Lifecycle};

pub(crate) const IDLE_BELOW_CORES: f64 = 0.5;
const MISSED_REPORTS: f64 = 3.0;
const FEWEST_TURNS: usize = 2;
const NODES_A_TURN: usize = 50;
const MOST_TURNS: usize = 200;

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

    /// A profile vouches for a node until the next one has been missed altogether.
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

/// The part of a node's assessment that is needed to answer a report or to show its status.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct AssessmentSummary {
    pub group: Option<GroupName>,
    pub health: Option<Health>,
    pub is_behind_its_group: bool,
    /// Its kind of machine, which may have a price.
    pub(crate) kind: Option<String>,
    pub scores: BTreeMap<Metric, f64>,
    /// When the oldest of its reliable scores was measured.
    pub(crate) measured_at: Option<Time>,
    pub(crate) unconfirmed: bool,
    pub(crate) unreliable: bool,
    /// Those of `scores` that are themselves unreliable, for want of any better run.
    pub(crate) unreliable_scores: Vec<Metric>,
    /// How many of its latest profiles in a row were taken while it was busy.
    pub busy_runs: u32,
    /// Whether its profiles have come from more than one machine by turns.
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
            unconfirmed: node.wants_repeat
                || node.findings.iter().any(|finding| {
                    !finding.confirmed && !finding.untested && !finding.is_about_network()
                }),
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
    /// When its last measured profile arrived, and the fingerprint of its hardware and benchmarks.
    pub profiled: Option<(Time, String)>,
    pub asked: bool,
    pub lifecycle: Lifecycle,
    /// The machine of its last measured profile.
    pub machine: MachineIdentity,
    /// The digest of the last report of its agent's checks.
    pub checks_digest: Option<String>,
    /// Whether its Kubernetes Node waits at the start-up gate.
    pub gated: bool,
    /// Whether its samples overlap in time, as those of two agents do.
    pub name_shared: bool,
    /// Of an hour on it, once [`Record::look_up_price`] has been called.
    pub price: Option<f64>,
}

/// A node's last report.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Latest {
    /// By the server's clock.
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
        // Half a report more, so that the third is missed and not just late.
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
            lifecycle: Lifecycle::InService,
            machine: MachineIdentity::default(),
            checks_digest: None,
            gated: false,
            name_shared: false,
            price: None,
        }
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
        match self.lifecycle {
            lifecycle if !lifecycle.is_retired() => None,
            _ if self.is_other_machine(agent) => Some(Happening::Replaced),
            lifecycle if lifecycle.stays_retired_beside_an_agent() => None,
            _ => Some(Happening::AgentConnected),
        }
    }

    pub fn due(&self, agent: &AgentState, schedule: &Schedule, now: Time) -> Option<Due> {
        if self.asked || self.lifecycle.stays_retired_beside_an_agent() {
            return self.asked.then_some(Due::Asked);
        }
        let Some((time, basis)) = &self.profiled else { return Some(Due::First) };
        let age = (now - *time).to_std().unwrap_or_default();
        // However soon it is wanted, a node is not profiled without a pause.
        let rested = age >= schedule.confirm_after;
        let busy_runs = self.summary.busy_runs;
        let reasons = [
            (Due::First, self.is_other_machine(agent) && !self.summary.contested),
            (Due::Spoilt, busy_runs > 0 && age >= pause_after(busy_runs)),
            (
                Due::Changed,
                rested && agent.profile_basis.as_ref().is_some_and(|present| present != basis),
            ),
            (Due::Finding, rested && self.summary.unconfirmed),
            (
                Due::Finding,
                age >= RECHECK_INTERVAL && self.summary.health == Some(Health::Degraded),
            ),
            (Due::Spoilt, age >= RECHECK_INTERVAL && self.summary.unreliable),
            (Due::Routine, age >= schedule.every),
        ];
        reasons.into_iter().find_map(|(due, holds)| holds.then_some(due))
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
        let seen_at = latest.as_ref().map(|latest| latest.seen_at);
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
            state: cores.map_or(State::Offline, |(used, _)| {
                let is_idle = used < IDLE_BELOW_CORES && !sample.gpus.iter().any(GpuUse::is_busy);
                if is_idle { State::Idle } else { State::Busy }
            }),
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

    #[test]
    fn each_reason_for_a_profile_has_its_time() {
        let due = |record: Record, basis: &str, hours| {
            let agent = AgentState { profile_basis: Some(basis.into()), ..AgentState::default() };
            record.due(&agent, &Schedule::default(), Time::UNIX_EPOCH + TimeDelta::hours(hours))
        };
        let (well, doubtful) = (
            || profiled(AssessmentSummary::default()),
            || profiled(AssessmentSummary { unconfirmed: true, ..AssessmentSummary::default() }),
        );
        assert_eq!(due(Record { profiled: None, ..well() }, "same", 0), Some(Due::First));
        assert_eq!(due(Record { asked: true, ..well() }, "same", 0), Some(Due::Asked));
        assert_eq!(
            (due(well(), "same", 167), due(well(), "same", 168)),
            (None, Some(Due::Routine))
        );
        assert_eq!(due(well(), "other", 1), Some(Due::Changed));
        assert_eq!(
            (due(doubtful(), "same", 0), due(doubtful(), "same", 1)),
            (None, Some(Due::Finding))
        );
        assert_eq!(
            due(
                Record {
                    lifecycle: Lifecycle::Retired {
                        reason: crate::lifecycle::Retirement::Admin,
                        since: Time::UNIX_EPOCH
                    },
                    ..well()
                },
                "same",
                999
            ),
            None
        );
    }
}
