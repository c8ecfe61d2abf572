//! `profiler-client nice`.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Result, ensure};
use profiler_core::load::Action;
use profiler_core::name::NodeName;
use profiler_core::text::{count, join, printable};
use serde_json::json;

use crate::config::Config;
use crate::nice::{PriorityEnforcer, Settings, UndoLog};
use crate::root::Dir;

const PASS: Duration = Duration::from_secs(2);

#[derive(clap::Args)]
pub(super) struct NiceArgs {
    /// A Unix group that owns this node [default: from [owners] in the configuration file]
    #[arg(long, value_name = "GROUP")]
    owner: Vec<String>,
    /// Lower the processes; without this they are only reported
    #[arg(long)]
    enforce: bool,
    /// Sample and act once, then exit
    #[arg(long)]
    once: bool,
    /// Restore all that was changed, then exit
    #[arg(long)]
    undo: bool,
    /// Look only at this user's processes
    #[arg(long, value_name = "NAME")]
    user: Vec<String>,
    /// Lower a guest whose processes together use more than this share of a core [default: 25]
    #[arg(long, value_name = "PERCENT")]
    cpu_percent: Option<f64>,
    /// The nice value to give such a guest's processes [default: 19]
    #[arg(long, value_name = "VALUE")]
    nice: Option<i32>,
    /// The node's name [default: its host name]
    #[arg(long, env = "PROFILER_NODE", value_name = "NAME")]
    node: Option<NodeName>,
    /// Where the record of changes is kept
    #[arg(long, env = "PROFILER_STATE_DIR", value_name = "DIR")]
    state_dir: Option<PathBuf>,
}

impl NiceArgs {
    pub(super) fn run(self, config: &Config, json: bool) -> Result<()> {
        let folder = match self.state_dir {
            Some(given) => given.join("nice"),
            None => config.nice_dir(&config.state_dir(None)?),
        };
        if self.undo {
            let restored = UndoLog::open(&Dir::live(), &folder, true)?.undo(&Dir::live())?;
            return super::print(json, &json!({ "restored": restored }), |_| {
                format!("Restored {}.", count(restored, "setting"))
            });
        }
        let node = config.node(self.node)?;
        let owners = if self.owner.is_empty() { config.owners_of(&node)? } else { self.owner };
        ensure!(
            !owners.is_empty() || !config.owners.is_empty(),
            "give --owner GROUP, or list {node} under [owners] in the configuration file"
        );
        if owners.is_empty() {
            return super::print(json, &json!({ "actions": [] }), |_| {
                format!("Nobody owns {node}, so it has no guests.")
            });
        }
        let settings = Settings {
            enforce: self.enforce || (config.nice.enforce && !self.once),
            cpu_percent: self.cpu_percent.unwrap_or(config.nice.cpu_percent),
            nice: self.nice.unwrap_or(config.nice.nice),
            ..config.nice.clone()
        };
        owners.iter().try_for_each(|owner| crate::accounts::group(owner).map(drop))?;
        let mut enforcer = PriorityEnforcer::new(node, settings, owners, &self.user, &folder)?;
        if !self.once {
            keep_watch(enforcer, json);
        }
        let actions = enforcer.pass(PASS / 2)?;
        let lines = if actions.is_empty() {
            "No guest's process needs lowering.".into()
        } else {
            join(actions.iter().map(line), "\n")
        };
        super::print(json, &json!({ "actions": actions }), |_| lines)?;
        ensure!(
            !actions.iter().any(|action| action.outcome.starts_with("could not")),
            "some processes could not be lowered"
        );
        Ok(())
    }
}

pub(super) fn keep_watch(mut enforcer: PriorityEnforcer, json: bool) -> ! {
    loop {
        match enforcer.pass(PASS) {
            Ok(actions) => actions.iter().for_each(|action| {
                println!("{}", if json { json!(action).to_string() } else { line(action) })
            }),
            Err(error) => log::warn!("doing nothing for now: {error:#}"),
        }
    }
}

fn line(action: &Action) -> String {
    let Action { user, program, pid, cpu_percent, outcome, .. } = action;
    printable(&format!("{user}'s {program} (PID {pid}) uses {cpu_percent}% of a core: {outcome}"))
}
