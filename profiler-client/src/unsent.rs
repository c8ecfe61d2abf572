//! Profiles that wait on disk for the server, one to a file.

use std::path::PathBuf;
use std::{fmt, fs};

use anyhow::Result;
use profiler_core::profile::Profile;

use crate::state;
use crate::uplink::Uplink;

/// The folder in which the profiles wait.
pub(crate) struct Unsent(pub(crate) PathBuf);

impl Unsent {
    pub(crate) fn keep(&self, profile: &Profile) -> Result<PathBuf> {
        let path = self.0.join(format!(
            "profile-{}.json",
            profile.taken_at.unwrap_or_default().format("%Y%m%dT%H%M%S%.6fZ")
        ));
        state::write(&path, profile).map(|()| path)
    }

    /// Sends the profiles, oldest first. A profile that the server will never take is set aside.
    pub(crate) fn deliver(&self, uplink: &dyn Uplink) -> Vec<Delivery> {
        let deliver = |path: PathBuf| {
            let set_aside = || fs::rename(&path, path.with_extension("refused"));
            let content = fs::read(&path);
            let is_unreadable = content.is_err();
            let (done, news) = match content.map(|json| serde_json::from_slice(&json)) {
                Err(error) => (Ok(()), format!("is kept, but cannot be read: {error}")),
                Ok(Err(error)) => {
                    (set_aside(), format!("is set aside: it is not a profile: {error}"))
                }
                Ok(Ok(profile)) => match uplink.send_profile(&profile) {
                    Ok(()) => (fs::remove_file(&path), "has now been sent".into()),
                    Err(error) if error.is_final => (set_aside(), format!("is set aside: {error}")),
                    Err(error) => (Ok(()), format!("is still unsent: {error}")),
                },
            };
            let trouble = done.err().map(|error| format!(" ({error})")).unwrap_or_default();
            Delivery { news: format!("{} {news}{trouble}", path.display()), is_unreadable }
        };
        state::files(&self.0, "json").into_iter().map(deliver).collect()
    }
}

/// What became of one profile that was waiting.
#[derive(PartialEq)]
pub(crate) struct Delivery {
    news: String,
    pub(crate) is_unreadable: bool,
}

impl fmt::Display for Delivery {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.news.fmt(f)
    }
}
