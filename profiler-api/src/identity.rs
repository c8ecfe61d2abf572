//! Who is calling, and what they may do.

use std::collections::HashSet;
use std::str::FromStr;
use std::sync::Arc;

use anyhow::ensure;
use clap::ValueEnum;
use profiler_core::hosts;
use profiler_core::name::NodeName;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

const LONGEST_HOST_LIST: usize = 2000;

/// The hash of a token, which is all that is stored of it.
pub(crate) type Hash = [u8; 32];

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, ValueEnum, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Role {
    /// May do everything
    Admin,
    /// May read everything
    Reader,
    /// May report for one node, or for those of a host list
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

#[derive(Clone, Debug, Serialize, ToSchema)]
pub(crate) struct Identity {
    pub(crate) role: Role,
    pub(crate) name: String,
    /// The nodes that `name` lists, if it is a host list. They follow from the name, and so take no part in equality.
    #[serde(skip)]
    hosts: Option<Arc<HashSet<String>>>,
}

impl Identity {
    pub(crate) fn new(role: Role, name: String) -> Self {
        let list = is_list(&name).then(|| hosts::expand(&name).unwrap_or_default());
        Self { role, name, hosts: list.map(|hosts| Arc::new(hosts.into_iter().collect())) }
    }

    pub(crate) fn is_for(&self, node: &NodeName) -> bool {
        self.hosts
            .as_ref()
            .map_or(self.name == node.as_str(), |hosts| hosts.contains(node.as_str()))
    }

    /// How many nodes share the token.
    pub(crate) fn holders(&self) -> usize {
        self.hosts.as_ref().map_or(1, |hosts| hosts.len().max(1))
    }
}

impl PartialEq for Identity {
    fn eq(&self, other: &Self) -> bool {
        (self.role, &self.name) == (other.role, &other.name)
    }
}

impl Eq for Identity {}

impl std::hash::Hash for Identity {
    fn hash<H: std::hash::Hasher>(&self, hasher: &mut H) {
        (self.role, &self.name).hash(hasher);
    }
}

fn is_list(name: &str) -> bool {
    name.contains(['[', ','])
}

/// Whom a token is for: a name, or a host list such as `node[001-500]`.
#[derive(Clone, Serialize, Deserialize, ToSchema)]
#[serde(try_from = "String")]
#[schema(example = "example-node")]
pub(crate) struct Holder(String);

impl Holder {
    pub(crate) fn as_str(&self) -> &str {
        &self.0
    }

    pub(crate) fn each(&self) -> impl Iterator<Item = Self> + use<> {
        hosts::expand(&self.0).unwrap_or_default().into_iter().map(Self)
    }
}

impl FromStr for Holder {
    type Err = anyhow::Error;

    fn from_str(text: &str) -> anyhow::Result<Self> {
        if !is_list(text) {
            return Ok(Self(text.parse::<NodeName>()?.to_string()));
        }
        ensure!(
            text.len() <= LONGEST_HOST_LIST,
            "a host list may have {LONGEST_HOST_LIST} characters"
        );
        let names = hosts::expand(text)?
            .iter()
            .map(|name| name.parse())
            .collect::<Result<Vec<NodeName>, _>>()?;
        ensure!(!names.is_empty(), "the host list names no node");
        Ok(Self(hosts::without_spaces(text).to_lowercase()))
    }
}

impl TryFrom<String> for Holder {
    type Error = anyhow::Error;

    fn try_from(text: String) -> anyhow::Result<Self> {
        text.parse()
    }
}

#[derive(Deserialize, ToSchema)]
pub(crate) struct TokenRequest {
    pub(crate) role: Role,
    /// Whom the token is for; for the role `node`, the node's name or a host list.
    pub(crate) name: Holder,
    /// Whether to revoke the other tokens that have this role and name, as when a host has been installed afresh.
    #[serde(default)]
    pub(crate) replace: bool,
}

impl TokenRequest {
    pub(crate) fn validate(&self) -> anyhow::Result<()> {
        ensure!(
            self.role == Role::Node || !is_list(self.name.as_str()),
            "only a token with the role node may be for a host list"
        );
        Ok(())
    }
}
