//! The short form of a node's latest report. It holds only what has a gauge, and is several times quicker to read.

use profiler_analysis::live::Latest;
use profiler_core::Time;
use profiler_core::load::{AgentState, Power, Sample};
use serde::{Deserialize, Serialize};

/// It is stored as a JSON list, so the order of its fields must never change.
#[derive(Serialize, Deserialize)]
pub(in crate::store) struct Figures(Microseconds, Agent, Load);

type Microseconds = i64;
/// The interval, the profile's basis and the machine id.
type Agent = (f64, Option<String>, Option<String>);
/// The usable and the used cores, the total and the free memory, the hottest sensor, and the measured and
/// the estimated power.
type Load = ([f64; 2], [Option<u64>; 2], Option<f64>, Option<[Option<f64>; 2]>);

impl Figures {
    pub(in crate::store) fn of(Latest { seen_at, agent, sample }: &Latest) -> Self {
        Self(
            seen_at.timestamp_micros(),
            (agent.interval_s, agent.profile_basis.clone(), agent.machine_id.clone()),
            (
                [sample.usable_cores, sample.cores_used],
                [sample.memory_total_bytes, sample.memory_free_bytes],
                sample.hottest_celsius(),
                sample.power.as_ref().map(|power| [power.measured_watts, power.estimated_watts]),
            ),
        )
    }

    /// A report with these figures, and nothing else.
    pub(super) fn into_latest(self) -> Option<Latest> {
        let Self(seen_at, (interval_s, profile_basis, machine_id), load) = self;
        let ([usable_cores, cores_used], [memory_total_bytes, memory_free_bytes], celsius, watts) =
            load;
        let sample = Sample {
            usable_cores,
            cores_used,
            memory_total_bytes,
            memory_free_bytes,
            celsius: celsius.map(|hottest| [(String::new(), hottest)].into()).unwrap_or_default(),
            power: watts.map(|[measured_watts, estimated_watts]| Power {
                measured_watts,
                estimated_watts,
                covers: String::new(),
            }),
            ..Sample::default()
        };
        let agent = AgentState { interval_s, profile_basis, machine_id, ..AgentState::default() };
        Some(Latest { seen_at: Time::from_timestamp_micros(seen_at)?, agent, sample })
    }
}
