//! The one way in which an admin's request reaches the leader, which may be another replica.

use std::time::{Duration, Instant};

use profiler_core::Time;
use profiler_core::api::Pruned;
use profiler_core::name::{GroupName, NodeName};
use profiler_core::network::TestRequest;
use serde::{Deserialize, Serialize};

use crate::store::Store;

/// Long enough for another replica to take over from a frozen leader.
const START_TIMEOUT: Duration = Duration::from_secs(45);

/// For a command that has started: shorter than the time for which `profiler` waits.
const FINISH_TIMEOUT: Duration = Duration::from_secs(170);
const POLL_INTERVAL: Duration = Duration::from_millis(25);

/// The commands of one of the leader's tasks.
pub(crate) trait Command: Serialize + for<'a> Deserialize<'a> {
    const TASK: &str;
}

#[derive(Serialize, Deserialize)]
#[serde(tag = "command", rename_all = "snake_case")]
pub(crate) enum FleetCommand {
    Rename {
        old: GroupName,
        new: GroupName,
    },
    Accept {
        node: NodeName,
    },
    Retire {
        node: NodeName,
    },
    Reprofile {
        node: NodeName,
    },
    Maintenance {
        node: NodeName,
        reason: String,
        until: Option<Time>,
    },
    Return {
        node: NodeName,
        skips_test: bool,
    },
    BurnIn {
        node: NodeName,
        seconds: f64,
    },
    StopBurnIn {
        node: NodeName,
    },
    /// A batch of commands, which succeed or fail together.
    Several {
        commands: Vec<FleetCommand>,
    },
}

impl FleetCommand {
    pub(crate) fn nodes(&self) -> Vec<NodeName> {
        match self {
            Self::Rename { .. } => Vec::new(),
            Self::Accept { node }
            | Self::Retire { node }
            | Self::Reprofile { node }
            | Self::Maintenance { node, .. }
            | Self::BurnIn { node, .. }
            | Self::StopBurnIn { node }
            | Self::Return { node, .. } => {
                vec![node.clone()]
            }
            Self::Several { commands } => commands.iter().flat_map(Self::nodes).collect(),
        }
    }
}

impl Command for FleetCommand {
    const TASK: &str = "regroup";
}

#[derive(Serialize, Deserialize)]
#[serde(tag = "command", rename_all = "snake_case")]
pub(crate) enum LabelCommand {
    Confirm {
        /// The plan that the admin has reviewed, if any.
        plan: Option<String>,
        /// The mode of the server that was asked, since a command may outlast a restart.
        dry_run: bool,
    },
    Prune {
        dry_run: bool,
    },
}

impl Command for LabelCommand {
    const TASK: &str = "label";
}

/// Deletes all of these retired nodes, or none.
#[derive(Serialize, Deserialize)]
pub(crate) struct Forget {
    pub(crate) nodes: Vec<NodeName>,
    pub(crate) dry_run: bool,
}

impl Command for Forget {
    const TASK: &str = "forget";
}

impl Command for TestRequest {
    const TASK: &str = "network";
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Answer {
    Done(String),
    Pruned(Pruned),
    NotFound(String),
    Conflict(String),
    Unavailable(String),
}

/// Queues a command, and waits for its real result. One that the leader does not take up in time is
/// withdrawn, so that it cannot take effect after its caller has been told that it failed.
pub(crate) async fn submit<C: Command>(
    store: &Store,
    actor: &str,
    command: &C,
    wake_leader: impl FnOnce(),
) -> sqlx::Result<Answer> {
    let (start, expires_at) = (Instant::now(), chrono::Utc::now() + START_TIMEOUT);
    let id = store.add_command(C::TASK, actor, command, expires_at).await?;
    wake_leader();
    let withdrawn = Answer::Unavailable(format!(
        "the leader did not take this up within {} s, so nothing was done: see the server's log",
        START_TIMEOUT.as_secs()
    ));
    while start.elapsed() < FINISH_TIMEOUT {
        tokio::time::sleep(POLL_INTERVAL).await;
        // The database may come back in time, so an error here is not the result.
        if start.elapsed() > START_TIMEOUT {
            store.withdraw_command(id, &withdrawn).await.ok();
        }
        if let Ok(Some(answer)) = store.answer(id).await {
            return Ok(answer);
        }
    }
    Ok(Answer::Unavailable("it is not known whether this was done: see `profiler events`".into()))
}
