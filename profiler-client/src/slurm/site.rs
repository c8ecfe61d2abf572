//! What the site's Slurm is configured to keep private, whether it saves power, and whether it has a topology.

use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::Result;
use profiler_core::slurm::weights::{TOPOLOGY_FILE, is_topology_plugin};

use super::{Settings, ask};
use crate::probe::Probe;

/// How long Slurm's settings are cached. Every node asks for them, so this is long.
const KEPT_FOR: Duration = Duration::from_mins(15);
const RETRY_PAUSE: Duration = Duration::from_mins(1);

/// The values of `PrivateData` that hide who runs what.
const ABOUT_PEOPLE: [&str; 4] = ["accounts", "jobs", "usage", "users"];

pub(crate) struct SiteConfig {
    timeout_s: f64,
    probe: Probe<Result<String>>,
    next_look: Instant,
    /// The last answer, or why there has been none.
    known: Result<Facts, String>,
}

struct Facts {
    is_private: bool,
    saves_power: bool,
}

/// One setting in what `scontrol show config` prints.
fn setting<'a>(config: &'a str, key: &str) -> Option<&'a str> {
    let mut settings = config.lines().filter_map(|line| line.split_once('='));
    settings.find(|(name, _)| name.trim() == key).map(|(_, value)| value.trim())
}

/// Asks Slurm now whether it places jobs by the network's topology.
pub(super) fn has_topology(timeout_s: f64) -> Result<bool> {
    let config = ask("scontrol", &["show", "config"], timeout_s)?;
    let plugin = setting(&config, "TopologyPlugin").filter(|plugin| *plugin != "(null)");
    let conf = setting(&config, "SLURM_CONF").map(Path::new);
    Ok(plugin.is_some_and(is_topology_plugin)
        || conf.is_some_and(|conf| conf.with_file_name(TOPOLOGY_FILE).exists()))
}

impl Facts {
    fn parse(config: &str) -> Self {
        let value = |key| setting(config, key).map(str::to_lowercase);
        let private = value("PrivateData").unwrap_or_default();
        Self {
            is_private: private.split(',').any(|kind| ABOUT_PEOPLE.contains(&kind)),
            saves_power: value("SuspendProgram").is_some_and(|program| program != "(null)"),
        }
    }
}

impl SiteConfig {
    pub(crate) fn new(settings: &Settings) -> Self {
        let known = Err("scontrol has not answered yet".into());
        Self {
            timeout_s: settings.timeout,
            probe: Probe::default(),
            next_look: Instant::now(),
            known,
        }
    }

    /// Asks Slurm if that is due. An answer that takes longer than `patience` is collected by a later call.
    pub(crate) fn refresh(&mut self, patience: Duration) -> &Self {
        let timeout_s = self.timeout_s;
        let read = move || ask("scontrol", &["show", "config"], timeout_s);
        match (Instant::now() >= self.next_look).then(|| self.probe.ask(patience, read)).flatten() {
            Some(Ok(text)) => {
                (self.known, self.next_look) = (Ok(Facts::parse(&text)), Instant::now() + KEPT_FOR)
            }
            Some(Err(error)) => {
                self.next_look = Instant::now() + RETRY_PAUSE;
                if let Err(cause) = &mut self.known {
                    *cause = format!("{error:#}");
                }
            }
            None => {}
        }
        self
    }

    /// Why names must be withheld, if they must. A site whose setting is unknown may be a private one.
    pub(crate) fn reason_for_privacy(&self) -> Option<String> {
        match &self.known {
            Ok(facts) => facts.is_private.then(|| "Slurm's PrivateData hides them".into()),
            Err(cause) => Some(format!("Slurm's PrivateData is unknown ({cause})")),
        }
    }

    pub(crate) fn saves_power(&self) -> bool {
        self.known.as_ref().is_ok_and(|facts| facts.saves_power)
    }
}
