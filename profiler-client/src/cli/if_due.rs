//! `profiler-client profile --if-due`, for an epilog: is this the moment for a profile?

use std::path::Path;

use anyhow::Result;
use profiler_core::identity::MachineIdentity;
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
    let scratch = scratch.map(Path::to_owned).or_else(|| storage::default_scratch(&root));
    let inventory = inventory::read(&root, scratch.as_deref())?;
    let shared_scratch = storage::is_scratch_shared(&inventory);
    let agent = AgentState {
        profile_basis: Some(profile::basis(
            &inventory,
            benchmark::SUITE,
            &benchmark::versions(&config.benchmarks),
        )),
        machine: MachineIdentity::of(&inventory),
        // Only nodes that would measure each other take turns, since this chance does not come again soon.
        obstacle: (!shared_scratch).then(|| "it needs no turn".into()),
        shared_scratch,
        ..AgentState::default()
    };
    let reply = remote.send_load(&LoadReport {
        node,
        sent_at: None,
        agent,
        samples: Vec::new(),
        actions: Vec::new(),
    })?;
    Ok(match reply.profile_due {
        None => Some("none is due"),
        Some(_) if shared_scratch && !reply.profile_now => {
            Some("other nodes are measuring the shared storage")
        }
        Some(_) => None,
    })
}
