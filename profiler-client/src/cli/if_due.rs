//! `profiler-client profile --if-due`, for an epilog: is this the moment for a profile?

use std::path::Path;

use anyhow::Result;
use profiler_core::load::{AgentState, LoadReport};
use profiler_core::name::NodeName;
use profiler_core::profile;
use profiler_remote::Remote;

use crate::benchmark;
use crate::config::Config;
use crate::inventory::{self, storage};
use crate::process::Processes;
use crate::root::Dir;

/// Why no profile should be taken now, if there is a reason.
pub(super) fn obstacle(
    remote: &Remote,
    node: NodeName,
    scratch: Option<&Path>,
    config: &Config,
) -> Result<Option<&'static str>> {
    let (root, mut processes) = (Dir::live(), Processes::default());
    processes.refresh(&root);
    if processes.are_hidden() {
        return Ok(Some("other users' processes are hidden"));
    }
    // The job whose epilog this is may still have a step.
    if processes.has_slurm_job(&root, std::env::var("SLURM_JOB_ID").ok().as_deref()) {
        return Ok(Some("another job runs"));
    }
    // The agent runs its profiles as `/proc/self/exe`, with a flag that nobody else gives.
    let is_profile = |pid: u32| {
        root.text(&format!("proc/{pid}/cmdline"))
            .is_some_and(|line| line.contains("--gpu-settings"))
    };
    if processes.iter().any(|process| process.program == "exe" && is_profile(process.pid)) {
        return Ok(Some("the agent is running its benchmarks"));
    }
    let ask = |agent| {
        remote.send_load(&LoadReport {
            node: node.clone(),
            sent_at: None,
            agent,
            samples: Vec::new(),
            actions: Vec::new(),
        })
    };
    if ask(AgentState::default())?.profile_due.is_none() {
        return Ok(Some("none is due"));
    }
    // Only nodes that would measure each other take turns, since this chance does not come again soon.
    let scratch = scratch.map(Path::to_owned).or_else(|| storage::default_scratch(&root));
    let inventory = inventory::read(&root, scratch.as_deref())?;
    if !storage::is_scratch_shared(&inventory) {
        return Ok(None);
    }
    let basis =
        profile::basis(&inventory, benchmark::SUITE, &benchmark::versions(&config.benchmarks));
    let reply = ask(AgentState {
        profile_basis: Some(basis),
        shared_scratch: true,
        ..AgentState::default()
    })?;
    Ok((!reply.profile_now).then_some("other nodes are measuring the shared storage"))
}
