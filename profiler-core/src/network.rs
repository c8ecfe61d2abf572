//! Network tests: what the server and the agents say to each other, and the result.

use std::net::{IpAddr, SocketAddr};

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::Time;
use crate::bounds::{self, Invalid};
use crate::name::NodeName;
use crate::profile::SCORE_RANGE;

/// Whether an agent that allows network tests could take part in one now.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(default)]
pub struct Readiness {
    /// Why the agent could not take part.
    pub obstacle: Option<String>,
    /// The nominal speed of the link that the agent would use.
    pub link_mbps: Option<u32>,
}

/// What an agent says each time that it asks for its next task.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[schema(example = json!({"node": "example-node", "address": "192.0.2.1"}))]
pub struct TurnRequest {
    pub node: NodeName,
    /// Where the node's partners can reach it.
    #[schema(value_type = String, example = "192.0.2.1")]
    pub address: IpAddr,
    pub mtu: Option<u32>,
    /// The outcome of the agent's last task.
    pub progress: Option<Progress>,
}

impl TurnRequest {
    pub fn validate(&self) -> Result<(), Invalid> {
        let Some(Progress { secret, step }) = &self.progress else { return Ok(()) };
        bounds::names("secret", [secret])?;
        match step {
            Step::Listening { .. } => Ok(()),
            Step::Measured(Measurement { sent, received, round_trip }) => {
                bounds::numbers("a measurement", [*sent, *received, *round_trip], SCORE_RANGE)
            }
            Step::Failed { cause } | Step::Declined { cause } => bounds::messages("cause", [cause]),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Progress {
    /// The secret of the turn that this is about.
    pub secret: String,
    pub step: Step,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Step {
    Listening {
        port: u16,
    },
    Measured(Measurement),
    Failed {
        cause: String,
    },
    /// The node's own settings kept it from trying, which says nothing of the link.
    Declined {
        cause: String,
    },
}

/// One pair's figures, as the node that connected saw them.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Measurement {
    /// The rate that the node sent at, in MB/s.
    pub sent: f64,
    /// The rate that the node received at, in MB/s.
    pub received: f64,
    /// The round trip, in microseconds.
    pub round_trip: f64,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(tag = "task", rename_all = "snake_case")]
pub enum Task {
    /// Ask again in a moment.
    Wait,
    Listen {
        secret: String,
    },
    Connect {
        secret: String,
        #[schema(value_type = String)]
        peer: SocketAddr,
    },
    /// The test is over for this node. Also any task that a later release added.
    #[serde(other)]
    Leave,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(default)]
pub struct TestRequest {
    /// The nodes to test. An empty list means all.
    #[schema(example = json!([]))]
    pub nodes: Vec<NodeName>,
}

/// A test's results so far. With no test yet, the lists are empty and the times null.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(default)]
pub struct NetworkTest {
    #[schema(value_type = Option<String>, format = DateTime)]
    pub started_at: Option<Time>,
    /// Null while the test runs.
    #[schema(value_type = Option<String>, format = DateTime)]
    pub finished_at: Option<Time>,
    /// Why the test ended early, if it did.
    pub interrupted: Option<String>,
    /// How many nodes have yet to be tested.
    pub remaining: usize,
    pub nodes: Vec<NodeResult>,
    pub suspects: Vec<NodeName>,
    pub problems: Vec<PairProblem>,
    pub passed_over: Vec<PassedOver>,
}

impl NetworkTest {
    pub fn is_running(&self) -> bool {
        self.started_at.is_some() && self.finished_at.is_none()
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct NodeResult {
    pub name: NodeName,
    /// In MB/s: the best over the node's partners, in the worse direction. Null if it reached none.
    pub net_bandwidth: Option<f64>,
    /// In microseconds: the shortest round trip to any partner.
    pub net_latency: Option<f64>,
    /// In MB/s, with the partner that gave `net_bandwidth`.
    pub sent: Option<f64>,
    pub received: Option<f64>,
    /// The nominal speed of the node's link.
    pub link_mbps: Option<u32>,
    pub mtu: Option<u32>,
    pub partners: usize,
    /// Why the node is a suspect.
    pub suspicion: Option<String>,
}

/// A pair that could not be measured, or whose MTUs disagree.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct PairProblem {
    pub nodes: Vec<NodeName>,
    pub problem: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct PassedOver {
    pub name: NodeName,
    pub reason: String,
}
