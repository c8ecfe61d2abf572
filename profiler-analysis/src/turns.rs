//! How long a node may hold a turn to be profiled, so that no node keeps the others waiting.

use chrono::TimeDelta;
use profiler_core::Time;
use profiler_core::load::AgentState;

const TURN_LENGTH: TimeDelta = TimeDelta::seconds(45);

/// An agent gives up on the built-in benchmarks after this long.
const LONGEST_PROFILE: TimeDelta = TimeDelta::minutes(3);

/// Each unfinished turn delays the next one for longer, up to this many.
const MOST_DELAYS: i64 = 5;

pub struct Turn {
    pub started_at: Time,
    pub until: Time,
}

impl Turn {
    pub fn starting(now: Time) -> Self {
        Self { started_at: now, until: now + TURN_LENGTH }
    }

    /// When the turn now ends. It is extended only while a profile is running, and no further than a profile
    /// can take.
    pub fn extended(&self, agent: &AgentState, now: Time) -> Option<Time> {
        let latest =
            self.started_at + LONGEST_PROFILE + TimeDelta::seconds(agent.site_benchmarks_s as i64);
        Some((now + two_reports(agent)).min(latest))
            .filter(|&until| agent.profiling && until > self.until)
    }
}

/// For how long a turn must have been free before this node may take it. A node whose earlier
/// turns gave no profile lets the others go first.
pub fn delay(agent: &AgentState, unfinished_turns: i64) -> TimeDelta {
    two_reports(agent) * unfinished_turns.min(MOST_DELAYS) as i32
}

/// A time in which the nodes that are waiting will have reported.
fn two_reports(agent: &AgentState) -> TimeDelta {
    TimeDelta::seconds((2.0 * agent.interval_s).clamp(10.0, 120.0) as i64)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_running_profile_extends_a_turn_and_not_for_ever() {
        let at = |seconds| Time::UNIX_EPOCH + TimeDelta::seconds(seconds);
        let (turn, idle) = (Turn::starting(at(0)), AgentState::default());
        let running = AgentState { profiling: true, ..AgentState::default() };
        assert_eq!(
            (turn.extended(&idle, at(44)), turn.extended(&running, at(44))),
            (None, Some(at(54)))
        );
        assert_eq!(turn.extended(&running, at(175)), Some(at(180)));
        assert_eq!(
            turn.extended(&AgentState { site_benchmarks_s: 600.0, ..running }, at(175)),
            Some(at(185))
        );
    }
}
