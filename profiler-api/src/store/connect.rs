//! Finds the database that a URL or a data folder names, and connects to it.

use std::fs::{self, File};
use std::os::unix::fs::{OpenOptionsExt, PermissionsExt};
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use profiler_core::config::nearest;
use profiler_core::text::{printable, shortened};
use sqlx::postgres::{PgConnectOptions, PgPoolOptions};
use sqlx::sqlite::{SqliteConnectOptions, SqliteJournalMode, SqlitePoolOptions};
use sqlx::{ConnectOptions, Connection, PgConnection};
use tracing::subscriber::{NoSubscriber, with_default};
use url::Url;

use super::{CONNECT_TIMEOUT, Pool, ROWS_AT_ONCE};
use crate::config::{Config, SQLITE_FILE};

const CONNECTIONS: u32 = 8;
const OLDEST_POSTGRES: u32 = 12;

/// How long a writer waits for SQLite's one write lock: longer than the largest import takes.
const SQLITE_LOCK_TIMEOUT: Duration = Duration::from_secs(60);

/// Each connection's page cache. SQLite empties it whenever another has written, and the system caches the file too.
const SQLITE_CACHE_KIB: u32 = 256;

/// Postgres ends a transaction whose server has frozen, which would hold its locks for ever. It also
/// does not compile our statements, since that takes longer than any of them runs.
const SESSION_SETTINGS: &str = "SET idle_in_transaction_session_timeout = '8s'; SET jit = off";

/// The parameters of a Postgres URL that sqlx reads, besides `options[NAME]`.
const PARAMETERS: &str = "application_name dbname host hostaddr options password port ssl-ca ssl-cert ssl-key \
    ssl-mode ssl-root-cert sslcert sslkey sslmode sslrootcert statement-cache-capacity user";

/// The parameters that only libpq reads. They are no mistake, since hosted databases hand out URLs that have them.
const LIBPQ_PARAMETERS: &str = "channel_binding client_encoding connect_timeout fallback_application_name \
    gssdelegation gssencmode gsslib keepalives keepalives_count keepalives_idle keepalives_interval krbsrvname \
    load_balance_hosts passfile replication require_auth requirepeer service ssl_max_protocol_version \
    ssl_min_protocol_version sslcertmode sslcompression sslcrl sslcrldir sslnegotiation sslpassword sslsni \
    target_session_attrs tcp_user_timeout";

pub(super) enum Location {
    Postgres(Box<PgConnectOptions>),
    Sqlite(Box<SqliteConnectOptions>),
}

impl Location {
    pub(super) fn of(config: &Config) -> Result<Self> {
        match config.database_url.as_deref().filter(|url| !url.is_empty()) {
            Some(url) => Self::parse(url),
            None => {
                let file = config.data_dir()?.join(SQLITE_FILE);
                Ok(Self::Sqlite(SqliteConnectOptions::new().filename(file).into()))
            }
        }
    }

    pub(super) fn parse(url: &str) -> Result<Self> {
        let options = match url.split_once(':') {
            Some(("sqlite", _)) => Self::Sqlite(Box::new(url.parse()?)),
            Some(("postgres" | "postgresql", _)) => Self::Postgres(
                postgres_options(url).context("the database URL is not valid")?.into(),
            ),
            _ => bail!("the database URL must begin with postgres:// or sqlite:"),
        };
        Ok(options)
    }

    pub(super) async fn open(self) -> Result<Pool> {
        match self {
            Self::Postgres(options) => postgres(*options).await,
            Self::Sqlite(options) => sqlite(*options).await,
        }
    }
}

/// An unknown parameter is refused, since `sslmod=require` would otherwise connect without TLS.
fn postgres_options(url: &str) -> Result<PgConnectOptions> {
    let url: Url = url.parse()?;
    // Postgres would take the whole path for the database's name, and quote it in its error.
    ensure!(!url.path().contains('&'), "its parameters must begin with ?, and not with &");
    for (key, _) in url.query_pairs() {
        let is_among = |list: &str| list.split(' ').any(|known| known == key);
        if is_among(LIBPQ_PARAMETERS) {
            tracing::warn!("the database URL's parameter {key} has no effect here");
        } else if !is_among(PARAMETERS) && !key.starts_with("options[") {
            // With a colon in place of the equals sign, the key would include the value.
            let name = key.split(|c: char| !c.is_alphanumeric() && !"_-".contains(c)).next();
            let name = printable(&shortened(name.unwrap_or_default(), 40));
            let near = nearest(&name, PARAMETERS.split(' ')).unwrap_or_default();
            bail!("unknown parameter {name}; the nearest is {near}");
        }
    }
    // sqlx would log the values of the parameters that it ignores, and any bad line of `.pgpass`.
    Ok(with_default(NoSubscriber::new(), || PgConnectOptions::from_url(&url))?)
}

/// One connection, to a Postgres that is new enough.
pub(super) async fn postgres_connection(options: &PgConnectOptions) -> Result<PgConnection> {
    let host =
        options.get_socket().map_or(options.get_host().into(), |folder| folder.to_string_lossy());
    let place = format!("Postgres at {host}:{}", options.get_port());
    let failure = || format!("cannot connect to {place}");
    let connection = tokio::time::timeout(CONNECT_TIMEOUT, options.connect()).await;
    let connection = connection.with_context(failure)?.with_context(failure)?;
    let version = connection.server_version_num().map_or(OLDEST_POSTGRES, |number| number / 10_000);
    ensure!(
        version >= OLDEST_POSTGRES,
        "{place} is version {version}, and the server needs {OLDEST_POSTGRES} or later: upgrade it, or use another"
    );
    Ok(connection)
}

async fn postgres(options: PgConnectOptions) -> Result<Pool> {
    // A pool would retry, and then say only that it timed out.
    let mut first = postgres_connection(&options).await?;
    let set_up = sqlx::raw_sql(SESSION_SETTINGS).execute(&mut first).await;
    set_up.context("Postgres refuses the session's settings")?;
    first.close().await?;
    let pool = PgPoolOptions::new()
        .max_connections(CONNECTIONS)
        .acquire_timeout(CONNECT_TIMEOUT)
        .after_connect(|connection, _| {
            Box::pin(
                async move { sqlx::raw_sql(SESSION_SETTINGS).execute(connection).await.map(drop) },
            )
        });
    Ok(Pool::Postgres(pool.connect_lazy_with(options)))
}

/// Creates the file for its owner alone, or closes one that exists to other users, since it names who ran what.
/// SQLite gives its side files the same mode. A failure here is left for SQLite to report.
pub(super) fn make_private(file: &Path) {
    File::options().write(true).create_new(true).mode(0o600).open(file).ok();
    if let Ok(mode) = file.metadata().map(|found| found.permissions().mode()) {
        fs::set_permissions(file, PermissionsExt::from_mode(mode & !0o007)).ok();
    }
}

async fn sqlite(options: SqliteConnectOptions) -> Result<Pool> {
    let place = format!("cannot open the database {}", options.get_filename().display());
    make_private(options.get_filename());
    let options = options
        .create_if_missing(true)
        .journal_mode(SqliteJournalMode::Wal)
        .pragma("cache_size", format!("-{SQLITE_CACHE_KIB}"))
        .row_buffer_size(ROWS_AT_ONCE + 1)
        .busy_timeout(SQLITE_LOCK_TIMEOUT);
    // A connection within the process cannot break, and testing one would wake its thread.
    let pool = SqlitePoolOptions::new()
        .max_connections(CONNECTIONS)
        .test_before_acquire(false)
        .connect_with(options);
    Ok(Pool::Sqlite(pool.await.context(place)?))
}
