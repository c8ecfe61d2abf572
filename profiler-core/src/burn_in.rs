//! A long run at full load that checks every result. Its speeds are never compared with a profile's.

use std::ops::RangeInclusive;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::Time;
use crate::bounds::{self, Invalid};
use crate::name::NodeName;
use crate::text::{duration, join};

pub const MOST_FAILURES: usize = 20;
pub const MOST_POINTS: usize = 120;
const MOST_DEVICES: usize = 8192;

const PERIODS: RangeInclusive<Duration> = Duration::from_secs(1)..=Duration::from_hours(7 * 24);

pub fn check_period(period: Duration) -> Result<Duration, Invalid> {
    bounds::check(PERIODS.contains(&period), || "a burn-in lasts from 1 s to 7 days".into())?;
    Ok(period)
}

/// An admin's request, which the server repeats to the agent until it has the result.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct BurnInOrder {
    /// When the burn-in was ordered, which tells one order from another.
    #[schema(value_type = String, format = DateTime)]
    pub ordered_at: Time,
    pub seconds: f64,
}

/// What an agent says of burn-ins with each report.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(default)]
pub struct BurnInReadiness {
    /// Why the agent would refuse a burn-in now.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub obstacle: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub running_for_s: Option<f64>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[schema(example = json!({"node": "example-node", "passed": true, "started_at": "2026-01-31T12:00:00Z", "wanted_s": 60, "seconds": 60}))]
pub struct BurnIn {
    pub node: NodeName,
    /// Whether the burn-in ran to its end with no failure.
    pub passed: bool,
    #[serde(default)]
    pub failures: Vec<String>,
    /// Why the burn-in was refused, or ended early with no verdict.
    pub stopped: Option<String>,
    /// The time of the order that this burn-in answers. Null if it was run by hand.
    #[schema(value_type = Option<String>, format = DateTime)]
    pub ordered_at: Option<Time>,
    #[schema(value_type = String, format = DateTime)]
    pub started_at: Time,
    pub wanted_s: f64,
    /// How long the full load lasted.
    pub seconds: f64,
    /// Each CPU's sustained operations a second.
    #[serde(default)]
    pub cpus: Vec<CpuSpeed>,
    /// Each GPU's sustained GFLOP/s in single precision.
    #[serde(default)]
    pub gpus: Vec<GpuSpeed>,
    #[serde(default)]
    pub memory_tested_bytes: u64,
    /// The bytes that were written to the disk and read back.
    #[serde(default)]
    pub disk_tested_bytes: u64,
    #[serde(default)]
    pub over_time: Vec<BurnInPoint>,
    /// What the burn-in could not test.
    #[serde(default)]
    pub notes: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct CpuSpeed {
    pub id: u32,
    pub value: f64,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct GpuSpeed {
    pub id: String,
    pub value: f64,
}

/// The stretch of a burn-in that ends `at_s` after its start.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct BurnInPoint {
    pub at_s: f64,
    /// Operations a second, of all the CPUs.
    pub speed: f64,
    /// The temperature of the hottest sensor.
    pub celsius: Option<f64>,
    /// Whether heat or a CPU quota held a CPU back.
    pub throttled: bool,
}

impl BurnIn {
    /// A burn-in that has measured nothing yet.
    pub fn new(node: NodeName, wanted_s: f64, started_at: Time) -> Self {
        Self {
            node,
            passed: false,
            failures: Vec::new(),
            stopped: None,
            ordered_at: None,
            started_at,
            wanted_s,
            seconds: 0.0,
            cpus: Vec::new(),
            gpus: Vec::new(),
            memory_tested_bytes: 0,
            disk_tested_bytes: 0,
            over_time: Vec::new(),
            notes: Vec::new(),
        }
    }

    /// Marks a burn-in whose own report is lost as having run until this time.
    pub fn until(self, time: Time) -> Self {
        let seconds = (time - self.started_at).as_seconds_f64().max(0.0).min(self.wanted_s);
        Self { seconds, ..self }
    }

    pub const fn has_failed(&self) -> bool {
        !self.failures.is_empty()
    }

    /// The rest of a sentence that begins with the node's name.
    pub fn in_words(&self) -> String {
        let wanted = duration(self.wanted_s);
        match &self.stopped {
            _ if self.passed => format!("passed a burn-in of {wanted}"),
            _ if self.has_failed() => {
                format!("failed a burn-in of {wanted}: {}", join(&self.failures, "; "))
            }
            cause => {
                let cause = cause.as_deref().unwrap_or("it gave no reason");
                format!("did not finish a burn-in of {wanted}: {cause}")
            }
        }
    }

    pub fn validate(&self) -> Result<(), Invalid> {
        bounds::check(!(self.passed && (self.has_failed() || self.stopped.is_some())), || {
            "a burn-in that has passed has no failure, and was not stopped".into()
        })?;
        bounds::times(self.ordered_at.into_iter().chain([self.started_at]))?;
        let times = self.over_time.iter().map(|point| point.at_s);
        let longest = 2.0 * PERIODS.end().as_secs_f64();
        bounds::numbers("seconds", times.chain([self.wanted_s, self.seconds]), 0.0..=longest)?;
        let speeds = (self.cpus.iter().map(|cpu| cpu.value))
            .chain(self.gpus.iter().map(|gpu| gpu.value))
            .chain(self.over_time.iter().map(|point| point.speed));
        bounds::numbers("a speed", speeds, 0.0..=1e15)?;
        bounds::length("failures", self.failures.len(), MOST_FAILURES)?;
        bounds::length("notes", self.notes.len(), MOST_FAILURES)?;
        bounds::length("over_time", self.over_time.len(), MOST_POINTS)?;
        bounds::length("cpus and gpus", self.cpus.len() + self.gpus.len(), MOST_DEVICES)?;
        bounds::names("gpus", self.gpus.iter().map(|gpu| &gpu.id))?;
        bounds::messages("a message", self.failures.iter().chain(&self.notes).chain(&self.stopped))
    }
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct BurnInStatus {
    pub name: NodeName,
    /// The order, until its burn-in has ended.
    pub order: Option<BurnInOrder>,
    /// How long the burn-in has run. Null while the agent is not running one, or is offline.
    pub running_for_s: Option<f64>,
    pub latest: Option<BurnIn>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct BurnInPage {
    pub nodes: Vec<BurnInStatus>,
}
