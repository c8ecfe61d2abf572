//! What admins' commands change in the database.

use profiler_analysis::lifecycle::Happening;
use profiler_core::Time;
use profiler_core::name::{GroupName, NodeName};

const ACCEPT_CHECKS: [&str; 2] = [
    "UPDATE checks SET accepted_at = $2 WHERE node = $1",
    "UPDATE nodes SET overheating = NULL WHERE name = $1 AND overheated_at <= $2",
];

/// Clears why a node retired, or it would retire again at once, for its old silence or its deleted Node.
const FORGET_DEPARTURE: [&str; 2] = [
    "DELETE FROM latest WHERE node = $1 AND fresh_until < $2",
    "UPDATE nodes SET kube_node = NULL, deleted_at = NULL WHERE name = $1 AND deleted_at <= $2",
];

/// What an admin's command changes in the database, apart from the assessment.
pub(crate) enum Effect {
    RenameUsage {
        old: GroupName,
        new: GroupName,
    },
    /// An acceptance of the profiles up to `profiles_until`, if there are any, and of the checks until now.
    Accept {
        node: NodeName,
        /// What the accepted findings said.
        problem: String,
        profiles_until: Option<Time>,
    },
    Retire {
        node: NodeName,
        actor: String,
    },
    Maintenance {
        node: NodeName,
        actor: String,
        reason: String,
        until: Option<Time>,
    },
    Return {
        node: NodeName,
        actor: String,
        skips_test: bool,
        from: Absence,
    },
    BurnIn {
        node: NodeName,
        actor: String,
        seconds: f64,
    },
    StopBurnIn {
        node: NodeName,
    },
    AskForProfile {
        node: NodeName,
    },
    /// An acceptance of a node that has nothing to accept.
    Nothing {
        node: NodeName,
    },
}

/// What a node is to return from.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Absence {
    None,
    OutOfService,
    Retirement,
}

impl Effect {
    pub(crate) fn node(&self) -> Option<&NodeName> {
        match self {
            Self::RenameUsage { .. } => None,
            Self::Accept { node, .. }
            | Self::Retire { node, .. }
            | Self::Maintenance { node, .. }
            | Self::Return { node, .. }
            | Self::BurnIn { node, .. }
            | Self::StopBurnIn { node }
            | Self::AskForProfile { node }
            | Self::Nothing { node } => Some(node),
        }
    }

    pub(super) fn happening(&self) -> Option<Happening<'_>> {
        match self {
            Self::Retire { actor, .. } => Some(Happening::RetiredByAdmin { actor }),
            Self::Maintenance { actor, reason, until, .. } => {
                Some(Happening::TakenOut { actor, reason, until: *until })
            }
            Self::Return { actor, skips_test, .. } => {
                Some(Happening::Returned { actor, skips_test: *skips_test })
            }
            &Self::BurnIn { ref actor, seconds, .. } => {
                Some(Happening::BurnInOrdered { actor, seconds })
            }
            Self::StopBurnIn { .. } => {
                Some(Happening::BurnInEnded { ordered_at: None, has_run: true })
            }
            _ => None,
        }
    }

    /// The effect's SQL statements, each of which takes the node's name and the present time.
    pub(super) fn statements(&self) -> impl Iterator<Item = (&'static str, &NodeName)> {
        let all: &[&str] = match self {
            Self::Accept { .. } => &ACCEPT_CHECKS,
            Self::Return { from: Absence::Retirement, .. } => &FORGET_DEPARTURE,
            _ => &[],
        };
        all.iter().filter_map(|&sql| Some((sql, self.node()?)))
    }
}
