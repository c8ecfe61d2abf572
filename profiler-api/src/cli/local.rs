//! `--local`: the server's own machine is its first node, with an agent in this process.

use anyhow::Result;
use profiler_client::agent::{self, Undelivered, Uplink};
use profiler_client::cli::{measure_with_defaults, profile_table};
use profiler_core::burn_in::BurnIn;
use profiler_core::check::CheckReport;
use profiler_core::load::{LoadReply, LoadReport};
use profiler_core::profile::Profile;
use tokio::runtime::Handle;

use super::serve::Listening;
use crate::app::App;
use crate::store::Source;

struct LocalUplink {
    app: App,
    runtime: Handle,
}

impl Uplink for LocalUplink {
    fn send_load(&self, report: &LoadReport) -> Result<LoadReply, Undelivered> {
        self.runtime
            .block_on(self.app.ingest_queue.submit(report.clone(), chrono::Utc::now()))
            .map_err(Undelivered::for_now)
    }

    fn send_profile(&self, profile: &Profile) -> Result<(), Undelivered> {
        let now = chrono::Utc::now();
        let source = Source::Report { sent_at: Some(now) };
        let stored = self.app.store.add_profiles(vec![profile.clone()], source, now);
        self.runtime.block_on(stored).map_err(Undelivered::for_now)?;
        self.app.changed.notify_one();
        Ok(())
    }

    fn send_burn_in(&self, report: &BurnIn) -> Result<(), Undelivered> {
        let stored = self.app.store.add_burn_in(report.clone(), chrono::Utc::now());
        self.runtime.block_on(stored).map(drop).map_err(Undelivered::for_now)
    }

    fn send_checks(&self, report: &CheckReport) -> Result<(), Undelivered> {
        let stored = self.app.store.add_checks(report.clone(), chrono::Utc::now());
        self.runtime.block_on(stored).map(drop).map_err(Undelivered::for_now)
    }
}

pub(super) fn start_if_asked(Listening { app, url, sign_in, .. }: Listening) {
    if !app.config.local {
        return;
    }
    let invitation = sign_in.unwrap_or_else(|| format!("Open {url}/"));
    let direct = LocalUplink { app, runtime: Handle::current() };
    std::thread::spawn(move || {
        if let Err(error) = run(&direct, &invitation) {
            tracing::error!("cannot profile and monitor this machine: {error:#}");
        }
    });
}

/// Profiles this machine and runs its agent. The `invitation` is printed below the first profile.
fn run(direct: &LocalUplink, invitation: &str) -> Result<()> {
    // The server has only just started, so this one profile can run in its process.
    println!("Measuring this machine, which takes a few seconds.");
    crate::heap::allow_huge_pages();
    let profile = measure_with_defaults()?;
    direct.send_profile(&profile)?;
    println!("\n{}\n\n{invitation}", profile_table(&profile));
    agent::run_with_defaults(direct, &direct.app.config.data_dir()?.join("local"))
}
