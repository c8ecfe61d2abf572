//! The commands that act on a list of nodes.

use std::time::Duration;

use anyhow::{Result, bail};
use humantime_serde::re::humantime;
use profiler_core::api::{CommandTerms, Done, NodeAction, NodeCommand};
use profiler_core::hosts;
use profiler_core::name::NodeName;
use profiler_remote::Remote;

#[derive(clap::Args)]
pub(crate) struct NodeList {
    /// Names, or host lists such as 'n[1-20],gpu3'
    #[arg(required = true, value_parser = parse)]
    nodes: Vec<HostList>,
}

/// Some nodes, or all.
#[derive(clap::Args)]
pub(crate) struct Selection {
    /// Names, or host lists such as 'n[1-20],gpu3' [default: all nodes]
    #[arg(value_parser = parse)]
    nodes: Vec<HostList>,
}

impl Selection {
    /// The nodes as a host list, or `None` for all nodes.
    pub(crate) fn host_list(&self) -> Option<String> {
        let names = self.nodes.iter().flat_map(|list| &list.0).map(NodeName::as_str);
        Some(hosts::abbreviate(names)).filter(|list| !hosts::means_all(list))
    }

    /// The nodes' names. The list is empty for all nodes.
    pub(crate) fn names(self) -> Vec<NodeName> {
        let is_for_all = self.host_list().is_none();
        self.nodes.into_iter().flat_map(|list| list.0).filter(|_| !is_for_all).collect()
    }
}

#[derive(Clone)]
struct HostList(Vec<NodeName>);

fn parse(range: &str) -> Result<HostList> {
    let names: Vec<NodeName> =
        hosts::expand(range)?.iter().map(|name| name.parse()).collect::<Result<_, _>>()?;
    if names.is_empty() {
        bail!("it names no node");
    }
    Ok(HostList(names))
}

impl NodeList {
    pub(crate) fn run(&self, action: NodeAction, server: &Remote) -> Result<Done> {
        self.run_with(action, CommandTerms::default(), server)
    }

    pub(crate) fn host_list(&self) -> String {
        hosts::abbreviate(self.nodes.iter().flat_map(|list| &list.0).map(NodeName::as_str))
    }

    pub(crate) fn run_with(
        &self,
        action: NodeAction,
        terms: CommandTerms,
        server: &Remote,
    ) -> Result<Done> {
        let nodes = self.nodes.iter().flat_map(|list| list.0.clone()).collect();
        Ok(server.act_on_nodes(&NodeCommand { action, nodes, terms })?)
    }
}

#[derive(clap::Args)]
pub(crate) struct Maintenance {
    #[command(flatten)]
    nodes: NodeList,
    /// The reason, which is shown with the nodes' state
    #[arg(long, value_name = "TEXT")]
    reason: String,
    /// Raise an alert if they are still in maintenance after this long, such as 4h or 2d
    #[arg(long = "for", value_name = "PERIOD", value_parser = humantime::parse_duration)]
    period: Option<Duration>,
}

impl Maintenance {
    pub(crate) fn run(self, server: &Remote) -> Result<Done> {
        let terms = CommandTerms { reason: Some(self.reason), period: self.period, now: false };
        self.nodes.run_with(NodeAction::Maintenance, terms, server)
    }
}

#[derive(clap::Args)]
pub(crate) struct Return {
    #[command(flatten)]
    nodes: NodeList,
    /// Skip the profile
    #[arg(long)]
    now: bool,
}

impl Return {
    pub(crate) fn run(self, server: &Remote) -> Result<Done> {
        self.nodes.run_with(
            NodeAction::Return,
            CommandTerms { now: self.now, ..CommandTerms::default() },
            server,
        )
    }
}
