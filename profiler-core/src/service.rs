//! Why a node is out of service, and how much it needs a test.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::Time;
use crate::burn_in::BurnInOrder;

/// The most characters in the reason for a maintenance.
pub const LONGEST_REASON: usize = 200;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct OutOfService {
    pub state: OutState,
    /// When the node came into this state.
    #[schema(value_type = String, format = DateTime)]
    pub since: Time,
    pub reason: String,
    /// The admin who took the node out for maintenance. Null if a fault took it out.
    pub by: Option<String>,
    /// When the maintenance should be over.
    #[schema(value_type = Option<String>, format = DateTime)]
    pub until: Option<Time>,
    /// Whether `until` has passed.
    pub overrun: bool,
    /// The burn-in that the maintenance is for.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub burn_in: Option<BurnInOrder>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum OutState {
    Maintenance,
    /// The node returns with its next good profile.
    AwaitingTest,
    /// The node's faults keep coming back, so only an admin returns it.
    KeptOut,
}

impl OutState {
    pub const fn as_str(self) -> &'static str {
        match self {
            Self::Maintenance => "maintenance",
            Self::AwaitingTest => "awaiting_test",
            Self::KeptOut => "kept_out",
        }
    }
}

impl OutOfService {
    pub fn after_fault(state: OutState, reason: &str, since: Time) -> Self {
        Self {
            state,
            since,
            reason: reason.into(),
            by: None,
            until: None,
            overrun: false,
            burn_in: None,
        }
    }

    /// Whether an admin took the node out. No cap applies to such a node.
    pub const fn is_planned(&self) -> bool {
        self.by.is_some()
    }

    /// The rest of a sentence that begins with the node's name.
    pub fn in_words(&self) -> String {
        let minute = |time: Time| time.format("%F %R UTC");
        let (since, reason) = (minute(self.since), &self.reason);
        match (self.state, &self.by) {
            (OutState::Maintenance, by) => {
                let end = match self.until.map(minute) {
                    Some(until) if self.overrun => {
                        format!(", and should have been back at {until}")
                    }
                    Some(until) => format!(", until {until}"),
                    None => String::new(),
                };
                let by = by.as_deref().unwrap_or_default();
                format!("has been in maintenance since {since}{end} ({by}: {reason})")
            }
            (OutState::AwaitingTest, Some(by)) => {
                format!("returns from maintenance with its next good profile ({by}: {reason})")
            }
            (OutState::AwaitingTest, None) => {
                format!("returns with its next good profile, since {reason}")
            }
            (OutState::KeptOut, _) => {
                format!("counts as degraded until an admin returns it, since {reason}")
            }
        }
    }
}

/// A node's need of a profile, for which a scheduler may have to empty it.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct WantedTest {
    pub urgency: Urgency,
    /// The time since the node's last profile; 0 if it has none.
    pub age_s: f64,
    /// Whether the node's agent is taking the profile now.
    pub is_running: bool,
}

/// The most urgent comes first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Urgency {
    /// The node has a finding to confirm or clear, or awaits its return, or an admin has asked for a test.
    Suspect,
    Unmeasured,
    Overdue,
}
