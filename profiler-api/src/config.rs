//! The server's settings: flags, then variables, then the TOML file.

use std::collections::BTreeMap;
use std::net::SocketAddr;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use clap::builder::BoolishValueParser;
use profiler_analysis::Settings;
use profiler_analysis::kubernetes::Rules;
use profiler_analysis::live::Schedule;
use profiler_analysis::usage::steps::{DAY, FIVE_MINUTES, HOUR};
use profiler_core::config::UserDir;
use profiler_core::hardware::Price;
use profiler_core::metric::Catalogue;
use serde::Deserialize;

const INSTALLED_CONFIG: &str = "/etc/cluster-profiler-server/server.toml";
pub(crate) const SQLITE_FILE: &str = "profiler.db";

#[derive(Default, Deserialize)]
#[serde(default)]
pub(crate) struct Config {
    listen: Option<String>,
    pub(crate) database_url: Option<String>,
    pub(crate) data_dir: Option<PathBuf>,
    pub(crate) local: bool,
    /// Whether the server serves a made-up cluster.
    #[serde(skip)]
    pub(crate) is_demo: bool,
    pub(crate) tls_cert: Option<PathBuf>,
    pub(crate) tls_key: Option<PathBuf>,
    /// Whether anyone may read without a token.
    pub(crate) open_reads: bool,
    pub(crate) grouping: Settings,
    /// The catalogue is moved into `grouping` as the server starts.
    metrics: Catalogue,
    pub(crate) labels: Rules,
    pub(crate) kubernetes: Kubernetes,
    pub(crate) profiles: Schedule,
    pub(crate) network: Network,
    pub(crate) retention: Retention,
    pub(crate) influx: Influx,
    pub(crate) webhooks: Vec<crate::webhook::Settings>,
    /// The price of one node for an hour, by kind of machine or by group.
    prices: BTreeMap<String, f64>,
}

#[derive(Clone, Deserialize)]
#[serde(default)]
pub(crate) struct Influx {
    pub(crate) url: Option<String>,
    /// The database of 1.x, or the bucket of 2.x.
    #[serde(alias = "bucket")]
    pub(crate) database: String,
    /// If this is set, InfluxDB 2.x's route is used.
    pub(crate) org: Option<String>,
    pub(crate) token: Option<String>,
    #[serde(with = "humantime_serde")]
    pub(crate) every: Duration,
}

impl Default for Influx {
    fn default() -> Self {
        Self {
            url: None,
            database: "profiler".into(),
            org: None,
            token: None,
            every: Duration::from_secs(30),
        }
    }
}

/// How the network is tested.
#[derive(Deserialize)]
#[serde(default)]
pub(crate) struct Network {
    /// How often a test starts. If this is not set, only an admin starts one.
    #[serde(with = "humantime_serde")]
    pub(crate) every: Option<Duration>,
    pub(crate) pairs_at_once: usize,
}

impl Default for Network {
    fn default() -> Self {
        Self { every: None, pairs_at_once: 4 }
    }
}

/// How long things are kept.
#[derive(Deserialize)]
#[serde(default)]
pub(crate) struct Retention {
    #[serde(with = "humantime_serde")]
    pub(crate) samples: Duration,
    #[serde(with = "humantime_serde")]
    pub(crate) five_minutes: Duration,
    #[serde(with = "humantime_serde")]
    pub(crate) hours: Duration,
    #[serde(with = "humantime_serde")]
    pub(crate) days: Duration,
    #[serde(with = "humantime_serde")]
    pub(crate) actions: Duration,
    #[serde(with = "humantime_serde")]
    pub(crate) events: Duration,
    /// A node whose agent is silent for this long retires.
    #[serde(with = "humantime_serde")]
    pub(crate) retire_after: Duration,
    /// A node that has been retired and silent for this long is forgotten.
    #[serde(with = "humantime_serde")]
    pub(crate) departed: Duration,
}

impl Retention {
    /// Each step of the roll-ups in seconds, shortest first, with how long it is kept. A longer step is
    /// kept for at least as long as a shorter one, since a period is made up of the longest that fit.
    pub(crate) fn of_steps(&self) -> [(i64, Duration); 3] {
        let hours = self.hours.max(self.five_minutes);
        [(FIVE_MINUTES, self.five_minutes), (HOUR, hours), (DAY, self.days.max(hours))]
    }
}

impl Default for Retention {
    fn default() -> Self {
        let days = |days: u64| Duration::from_hours(24 * days);
        Self {
            samples: Duration::from_hours(1),
            five_minutes: days(2),
            hours: days(90),
            days: days(3 * 366),
            actions: days(30),
            events: days(90),
            retire_after: days(7),
            departed: days(90),
        }
    }
}

#[derive(Deserialize)]
#[serde(default)]
pub(crate) struct Kubernetes {
    pub(crate) labels: bool,
    pub(crate) dry_run: bool,
    pub(crate) kubeconfig: Option<PathBuf>,
    /// How many patches may be in flight at once.
    pub(crate) concurrency: usize,
    pub(crate) max_patches_per_second: u32,
    /// `NAMESPACE:NAME` of the ServiceAccount whose Pods may report for their own node.
    pub(crate) agent_service_account: Option<String>,
}

impl Default for Kubernetes {
    fn default() -> Self {
        Self {
            labels: false,
            dry_run: false,
            kubeconfig: None,
            concurrency: 16,
            max_patches_per_second: 2000,
            agent_service_account: None,
        }
    }
}

impl Config {
    pub(crate) fn listen(&self) -> Result<SocketAddr> {
        let text = self.listen.as_deref().unwrap_or("127.0.0.1:8080");
        let found =
            std::net::ToSocketAddrs::to_socket_addrs(text).ok().and_then(|mut all| all.next());
        found.with_context(|| {
            format!("cannot listen on {text:?}: give an address and a port, such as 0.0.0.0:8080")
        })
    }

    /// The demo takes nothing from the user's settings, so that made-up nodes cannot reach a real database.
    pub(crate) fn of_demo(listen: String, data_dir: &Path, prices: BTreeMap<String, f64>) -> Self {
        Self {
            listen: Some(listen),
            data_dir: Some(data_dir.into()),
            is_demo: true,
            prices,
            ..Self::default()
        }
    }

    pub(crate) fn prices(&self) -> Vec<Price> {
        self.prices
            .iter()
            .map(|(name, &price)| Price { name: name.clone(), price, cores: None })
            .collect()
    }

    /// The data folder, created for its owner alone if it is missing.
    pub(crate) fn data_dir(&self) -> Result<PathBuf> {
        use std::os::unix::fs::DirBuilderExt;
        let dir = self.data_dir.clone().or_else(|| UserDir::Data.path());
        let dir = dir.context("this user has no home: give a folder with --data-dir")?;
        let created = std::fs::DirBuilder::new().recursive(true).mode(0o700).create(&dir);
        created.with_context(|| format!("cannot create the data folder {}", dir.display()))?;
        Ok(dir)
    }

    fn read(path: &Path) -> Result<Self> {
        let name = path.display();
        let text = std::fs::read_to_string(path).with_context(|| format!("cannot read {name}"))?;
        profiler_core::config::parse(&text, &[])
            .with_context(|| format!("{name} is not a valid configuration"))
    }

    pub(crate) fn validate(&self) -> Result<()> {
        self.grouping.validate()?;
        self.labels.validate(&self.grouping.catalogue)?;
        self.prices().iter().try_for_each(Price::validate).map_err(anyhow::Error::msg)?;
        ensure!(
            (1..=64).contains(&self.network.pairs_at_once),
            "network.pairs_at_once must be from 1 to 64"
        );
        let shortest =
            self.retention.samples.min(self.retention.retire_after).min(self.influx.every);
        ensure!(
            shortest.as_secs() >= 1,
            "retention.samples, retention.retire_after and influx.every must be at least 1s"
        );
        ensure!(
            self.tls_cert.is_some() == self.tls_key.is_some(),
            "TLS needs both --tls-cert and --tls-key"
        );
        ensure!(
            self.kubernetes.concurrency > 0 && self.kubernetes.max_patches_per_second > 0,
            "kubernetes.concurrency and kubernetes.max_patches_per_second must be at least 1"
        );
        Ok(())
    }
}

#[derive(clap::Args)]
#[command(next_help_heading = "Storage")]
pub(crate) struct StorageFlags {
    /// A TOML file of settings
    #[arg(long, env = "PROFILER_CONFIG", value_name = "FILE", global = true)]
    config: Option<PathBuf>,
    /// A postgres:// URL; put one with a password in the variable [default: SQLite in the data folder]
    #[arg(
        long,
        env = "PROFILER_DATABASE_URL",
        hide_env_values = true,
        value_name = "URL",
        global = true
    )]
    database_url: Option<String>,
    /// Where SQLite and the admin token are kept [default: ~/.local/share/cluster-profiler]
    #[arg(long, env = "PROFILER_DATA_DIR", value_name = "DIR", global = true)]
    data_dir: Option<PathBuf>,
}

impl StorageFlags {
    /// With no flag, the settings of the server that the playbook has installed here, if there is one. A user who may
    /// not read those, and has a database of their own, gets that database instead.
    pub(crate) fn or_installed_server(mut self) -> Result<Self> {
        let is_told =
            self.config.is_some() || self.database_url.is_some() || self.data_dir.is_some();
        let installed = Path::new(INSTALLED_CONFIG);
        if is_told || !installed.exists() {
            return Ok(self);
        }
        let may_read = std::fs::File::open(installed).is_ok();
        let has_own = UserDir::Data.path().is_some_and(|dir| dir.join(SQLITE_FILE).exists());
        ensure!(
            may_read || has_own,
            "only root may read the server's settings in {INSTALLED_CONFIG}: use sudo"
        );
        self.config = may_read.then(|| installed.into());
        Ok(self)
    }

    pub(crate) fn load(self) -> Result<Config> {
        let file = self.config.as_deref().map(Config::read).transpose()?.unwrap_or_default();
        Ok(Config {
            grouping: Settings { catalogue: file.metrics.clone(), ..file.grouping },
            database_url: self.database_url.or(file.database_url),
            data_dir: self.data_dir.or(file.data_dir),
            ..file
        })
    }
}

/// A switch that also takes `=false`, to override the file.
macro_rules! switches {
    ($(#[doc = $help:literal] $field:ident $variable:literal,)*) => {
        #[derive(clap::Args)]
        struct Switches {
            $(
                #[doc = $help]
                #[arg(long, env = $variable, num_args = 0..=1, require_equals = true, default_missing_value = "true",
                      value_name = "BOOL", value_parser = BoolishValueParser::new(), hide_possible_values = true)]
                $field: Option<bool>,
            )*
        }
    };
}

switches! {
    /// Also profile and monitor this machine
    local "PROFILER_LOCAL",
    /// Keep the labels of Kubernetes Nodes up to date
    kube_labels "PROFILER_KUBE_LABELS",
    /// Work out the changes to Kubernetes, but make none. After --kube-labels, it takes our taints back
    kube_dry_run "PROFILER_KUBE_DRY_RUN",
    /// Let anyone read without a token, also who runs what on each node
    open_reads "PROFILER_OPEN_READS",
}

#[derive(clap::Args)]
pub(crate) struct ServeFlags {
    /// The address and port [default: 127.0.0.1:8080]
    #[arg(long, env = "PROFILER_LISTEN", value_name = "ADDR")]
    listen: Option<String>,
    #[command(flatten)]
    switches: Switches,
    /// How to reach Kubernetes [default: KUBECONFIG, ~/.kube/config, or the Pod's credentials]
    #[arg(long, env = "PROFILER_KUBECONFIG", value_name = "FILE")]
    kubeconfig: Option<PathBuf>,
    /// Push utilisation and readings to this InfluxDB
    #[arg(long, env = "PROFILER_INFLUX_URL", hide_env_values = true, value_name = "URL")]
    influx_url: Option<String>,
    /// Serve HTTPS with this PEM certificate chain
    #[arg(long, env = "PROFILER_TLS_CERT", value_name = "FILE")]
    tls_cert: Option<PathBuf>,
    /// The certificate's PEM key
    #[arg(long, env = "PROFILER_TLS_KEY", value_name = "FILE")]
    tls_key: Option<PathBuf>,
}

impl ServeFlags {
    pub(crate) fn apply(self, file: Config) -> Result<Config> {
        let dry_run = self.switches.kube_dry_run.unwrap_or(file.kubernetes.dry_run);
        let kubernetes = Kubernetes {
            labels: self.switches.kube_labels.unwrap_or(file.kubernetes.labels || dry_run),
            dry_run,
            kubeconfig: self.kubeconfig.or(file.kubernetes.kubeconfig),
            ..file.kubernetes
        };
        let token = std::env::var("PROFILER_INFLUX_TOKEN").ok().or(file.influx.token);
        let config = Config {
            influx: Influx { url: self.influx_url.or(file.influx.url), token, ..file.influx },
            listen: self.listen.or(file.listen),
            local: self.switches.local.unwrap_or(file.local),
            open_reads: self.switches.open_reads.unwrap_or(file.open_reads),
            tls_cert: self.tls_cert.or(file.tls_cert),
            tls_key: self.tls_key.or(file.tls_key),
            kubernetes,

            ..file
        };
        config.validate()?;
        Ok(config)
    }
}

#[cfg(test)]
mod tests {
    use profiler_core::config::{SERVER_KEYS, top_level_keys};

    #[test]
    fn the_commands_know_every_top_level_key_of_the_servers_file() {
        assert_eq!(top_level_keys::<super::Config>(), SERVER_KEYS);
    }
}
