//! The commands and their flags.

use std::path::PathBuf;

use clap::{Parser, Subcommand};
use profiler_core::name::{GroupName, NodeKey};
use profiler_remote::Connection;

use crate::export::Format;
use crate::node_list::{Maintenance, NodeList, Return, Selection};
use crate::pick::JobRequest;
use crate::scores::ScoreFile;
use crate::status::Filter;
use crate::utilisation;

/// Shows what a cluster's nodes can do and how they are used.
#[derive(Parser)]
#[command(name = "profiler", version)]
pub(crate) struct Cli {
    #[command(subcommand)]
    pub(crate) command: Command,
    /// Print JSON
    #[arg(long, global = true)]
    pub(crate) json: bool,
    /// A TOML file [default: profiler.toml in ~/.config/cluster-profiler or /etc/cluster-profiler]
    #[arg(long, env = "PROFILER_CONFIG", value_name = "FILE", global = true)]
    pub(crate) config: Option<PathBuf>,
    #[command(flatten)]
    pub(crate) connection: Connection,
}

#[derive(Subcommand)]
pub(crate) enum Command {
    /// Show each node's state, free capacity and users
    Status(Filter),
    /// Show the status, and keep it up to date
    Top(Filter),
    /// Name the nodes that would run a job fastest now; exits with 3 if too few fit
    Pick {
        #[command(flatten)]
        request: JobRequest,
        /// Print only the names, with commas between, for `ssh $(...)` and `mpirun -host`
        #[arg(long)]
        plain: bool,
    },
    /// Show the CPUs allocated and really used, and the energy, now or over a period
    #[command(alias = "utilization")]
    Utilisation(utilisation::Request),
    /// Show what each group of owners owns and uses, and whose priority was lowered
    Owners(utilisation::Period),
    /// List the nodes with their groups and scores
    Nodes,
    /// Show one node, and explain each of its labels
    Node {
        /// The node's name, or one of its addresses
        name: NodeKey,
    },
    /// List the groups of nodes that perform alike
    Groups {
        #[command(subcommand)]
        action: Option<GroupsAction>,
    },
    /// List the nodes that are slow or broken; exits with 3 if any is confirmed
    Findings {
        #[command(subcommand)]
        action: Option<FindingsAction>,
    },
    /// List what has happened: findings, changes of health, outages and admins' actions
    Events(crate::events::Filter),
    /// List the labels, and how Kubernetes differs from them
    Labels {
        #[command(subcommand)]
        action: Option<LabelsAction>,
    },
    /// Show the last network test; exits with 3 if it names a suspect
    Network {
        #[command(subcommand)]
        action: Option<NetworkAction>,
    },
    /// Check nodes against a specification; exits with 3 if a node fails
    Check(crate::check::Request),
    /// Run nodes at full load and check every result; exits with 3 if a node fails
    BurnIn(crate::burn_in::Request),
    /// Show each kind of machine's scores before and after a time, and what else changed
    Compare {
        /// When something was changed: a date or time in UTC, such as 2026-11-03, or how long ago, such as 2d
        #[arg(long, value_name = "TIME")]
        at: profiler_core::period::Moment,
        #[command(flatten)]
        nodes: Selection,
    },
    /// List the kinds of machine, and rank them by speed for the money
    Hardware(crate::hardware::Request),
    /// Add the scores in a CSV or JSON file to the server, all or none
    Import(ScoreFile),
    /// Write the scores, or configuration that uses the groups
    Export {
        #[command(subcommand)]
        format: Format,
    },
    /// Ask nodes' agents for a new profile
    Reprofile(NodeList),
    /// Take nodes out of service by hand, and raise no alert for them
    Maintenance(Maintenance),
    /// Put nodes back in service after a good profile, or undo their retirement
    Return(Return),
    /// Take nodes out of grouping and labelling, and keep their past
    Retire(NodeList),
    /// Delete retired nodes and their profiles for good
    Forget(NodeList),
    /// List the webhooks, and whether they take their messages; exits with 3 if one fails
    Webhooks {
        #[command(subcommand)]
        action: Option<WebhooksAction>,
    },
    /// Group the scores in a CSV or JSON file, with no server
    Group(ScoreFile),
    /// Replay a trace of jobs under other queue policies, with no server
    Simulate(Box<crate::simulate::Plan>),
    /// Advise on a workflow's requests and nodes, from the traces of past runs
    Advise(crate::advise::Request),
    /// Print a shell's completions
    Completions { shell: clap_complete::Shell },
}

#[derive(Subcommand)]
pub(crate) enum GroupsAction {
    /// Give a group another name
    Rename { old: GroupName, new: GroupName },
}

#[derive(Subcommand)]
pub(crate) enum FindingsAction {
    /// Accept nodes' findings as expected: their recent scores become their baselines
    Accept(NodeList),
}

#[derive(Subcommand)]
pub(crate) enum NetworkAction {
    /// Measure the network between pairs of nodes; exits with 3 if it names a suspect
    Test(Selection),
}

#[derive(Subcommand)]
pub(crate) enum WebhooksAction {
    /// Send a test message to each webhook
    Test,
}

#[derive(Subcommand)]
pub(crate) enum LabelsAction {
    /// Let a halted mass change go ahead, or resume labelling after a prune
    Confirm {
        /// The plan that `profiler labels` showed [default: the one that it last showed you]
        plan: Option<String>,
    },
    /// Remove all our labels from Kubernetes, and pause labelling
    Prune {
        /// Only list what would be removed
        #[arg(long)]
        dry_run: bool,
    },
}
