//! Finds the server and the token: flags, then variables, then the configuration file.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use profiler_core::config::{self, ADMIN_TOKEN_FILE, UserDir};

use serde::de::DeserializeOwned;
use ureq::http::Uri;

use crate::{Remote, proxy};

/// Long enough for the largest import.
const USUAL_TIMEOUT: Duration = Duration::from_mins(3);
const DEFAULT_SERVER: &str = "http://127.0.0.1:8080";

#[derive(Clone, Default, clap::Args)]
#[command(next_help_heading = "Connection")]
pub struct Connection {
    /// The server's address, such as https://profiler.lab:8080
    #[arg(long, env = "PROFILER_SERVER", value_name = "URL", global = true)]
    pub server: Option<String>,
    /// A file that holds the token; or put the token itself in PROFILER_TOKEN
    #[arg(long, value_name = "FILE", global = true)]
    pub token_file: Option<PathBuf>,
    /// Trust the certificates in this PEM file instead of the system's
    #[arg(long, env = "PROFILER_CA_FILE", value_name = "FILE", global = true)]
    pub ca_file: Option<PathBuf>,
    /// The token. It is not a flag, since every user can read a process's arguments.
    #[arg(skip)]
    pub token: Option<String>,
}

/// Where the bearer token comes from.
pub(crate) enum Token {
    None,
    Fixed(String),
    /// A local server's admin token, which may belong to another server than the one asked.
    Found {
        token: String,
        /// The owner of the token's file. The token is sent only while this user or root listens on the port.
        owner: u32,
        port: u16,
    },
    /// Read for each request, since Kubernetes rotates a Pod's.
    File(PathBuf),
}

impl Connection {
    /// These flags, completed from the environment and then from the configuration `file`.
    pub fn or(self, file: Self) -> Self {
        let variable = |name| std::env::var(name).ok().filter(|value| !value.is_empty());
        let sources = [
            (None, self.token_file),
            (variable("PROFILER_TOKEN"), variable("PROFILER_TOKEN_FILE").map(PathBuf::from)),
            (file.token, file.token_file),
        ];
        let given = sources.into_iter().find(|(token, file)| token.is_some() || file.is_some());
        let (token, token_file) = given.unwrap_or_default();
        let server = self.server.filter(|server| !server.is_empty()).or(file.server);
        Self { server, ca_file: self.ca_file.or(file.ca_file), token, token_file }
    }

    pub fn open(&self) -> Result<Remote> {
        self.open_with_timeout(USUAL_TIMEOUT)
    }

    pub fn open_with_timeout(&self, timeout: Duration) -> Result<Remote> {
        let given = self.server.as_deref().unwrap_or(DEFAULT_SERVER).trim().trim_end_matches('/');
        let base = if given.contains("://") { given.into() } else { format!("http://{given}") };
        ensure!(
            !base.contains('@'),
            "the server's address must not hold a password: use PROFILER_TOKEN"
        );
        let uri: Uri = base.parse().with_context(|| format!("{given:?} is not a server's URL"))?;
        let scheme_is_known = matches!(uri.scheme_str(), Some("http" | "https"));
        ensure!(
            scheme_is_known,
            "the server's address {given:?} must begin with http:// or https://"
        );
        let is_local = proxy::is_loopback(&uri);
        let token = match (&self.token, &self.token_file) {
            (Some(token), _) => Token::Fixed(token.clone()),
            (None, Some(file)) => Token::File(file.clone()),
            // The local server's admin token must never travel to another machine.
            (None, None) if is_local => local_admin_token(&uri).unwrap_or(Token::None),
            (None, None) => Token::None,
        };
        Remote::new(base, token, self.ca_file.as_deref(), proxy::for_address(&uri), timeout)
    }
}

fn local_admin_token(server: &Uri) -> Option<Token> {
    let data_dir = std::env::var_os("PROFILER_DATA_DIR").map(PathBuf::from);
    let file = data_dir.or_else(|| UserDir::Data.path())?.join(ADMIN_TOKEN_FILE);
    let port =
        server.port_u16().unwrap_or(if server.scheme_str() == Some("https") { 443 } else { 80 });
    Some(Token::Found {
        token: fs::read_to_string(&file).ok()?,
        owner: file.metadata().ok()?.uid(),
        port,
    })
}

/// Reads the `explicit` file, or else the user's or the system's file called `name`, if any.
/// It may also have the `foreign` top-level keys, which are another program's.
pub fn load_config<T: DeserializeOwned + Default>(
    explicit: Option<&Path>,
    name: &str,
    foreign: &[&str],
) -> Result<T> {
    let usual = [UserDir::Config.path(), Some(config::SYSTEM_DIR.into())];
    let found = || usual.iter().flatten().map(|dir| dir.join(name)).find(|path| path.exists());
    let Some(path) = explicit.map(PathBuf::from).or_else(found) else { return Ok(T::default()) };
    let name = path.display();
    let text = fs::read_to_string(&path).with_context(|| format!("cannot read {name}"))?;
    config::parse(&text, foreign).with_context(|| format!("{name} is not a valid configuration"))
}
