//! The way to the server: HTTP, or for `--local` a call.

use profiler_core::burn_in::BurnIn;
use profiler_core::check::CheckReport;
use profiler_core::load::{LoadReply, LoadReport};
use profiler_core::profile::Profile;
use profiler_remote::Remote;

pub trait Uplink: Sync {
    fn send_load(&self, report: &LoadReport) -> Result<LoadReply, Undelivered>;
    fn send_profile(&self, profile: &Profile) -> Result<(), Undelivered>;
    fn send_checks(&self, report: &CheckReport) -> Result<(), Undelivered>;
    fn send_burn_in(&self, report: &BurnIn) -> Result<(), Undelivered>;
}

#[derive(Debug, thiserror::Error)]
#[error("{message}")]
pub struct Undelivered {
    message: String,
    /// The server refuses this very content, so sending it again cannot help.
    pub(crate) is_final: bool,
}

impl Undelivered {
    pub fn for_now(cause: impl ToString) -> Self {
        Self { message: cause.to_string(), is_final: false }
    }
}

impl From<profiler_remote::Error> for Undelivered {
    fn from(error: profiler_remote::Error) -> Self {
        Self { is_final: error.is_about_the_body(), message: error.to_string() }
    }
}

impl Uplink for Remote {
    fn send_load(&self, report: &LoadReport) -> Result<LoadReply, Undelivered> {
        Ok(Remote::send_load(self, report)?)
    }

    fn send_profile(&self, profile: &Profile) -> Result<(), Undelivered> {
        Ok(Remote::send_profile(self, profile).map(drop)?)
    }

    fn send_checks(&self, report: &CheckReport) -> Result<(), Undelivered> {
        Ok(Remote::send_checks(self, report).map(drop)?)
    }

    fn send_burn_in(&self, report: &BurnIn) -> Result<(), Undelivered> {
        Ok(Remote::send_burn_in(self, report).map(drop)?)
    }
}
