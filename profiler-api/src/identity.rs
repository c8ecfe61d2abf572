//! Who is calling, and what they may do.

use clap::ValueEnum;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

/// Of a token, which is all that is kept of it.
pub(crate) type Hash = [u8; 32];

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, ValueEnum, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Role {
    /// May do everything
    Admin,
    /// May read everything
    Reader,
    /// May report for one node
    Node,
    /// May send Slurm snapshots and outside readings
    Collector,
}

impl Role {
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Admin => "admin",
            Self::Reader => "reader",
            Self::Node => "node",
            Self::Collector => "collector",
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, ToSchema)]
pub(crate) struct Identity {
    pub(crate) role: Role,
    pub(crate) name: String,
}
