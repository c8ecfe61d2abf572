//! `profiler-api token`: works on the database directly, so it needs no running server.

use std::os::unix::fs::MetadataExt;

use anyhow::{Context, Result, ensure};
use nix::unistd::{User, geteuid, getuid, setgid, setgroups, setuid};
use profiler_core::text::{count, join};

use crate::access;
use crate::config::Config;
use crate::identity::{Holder, Role, TokenRequest};
use crate::store::Store;

#[derive(clap::Args)]
pub(crate) struct TokenArgs {
    #[command(subcommand)]
    action: Action,
    /// Print JSON
    #[arg(long, global = true)]
    json: bool,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Print a new token for each name, one a line. Only its hash is kept
    Issue {
        role: Role,
        /// Whom it is for; for the role `node`, the node's name, or a host list such as 'n[1-500]' that shares one token
        #[arg(required = true)]
        names: Vec<Holder>,
        /// Give each node of a host list a token of its own
        #[arg(long)]
        each: bool,
        /// Revoke the earlier tokens that have this role and name
        #[arg(long)]
        replace: bool,
    },
    /// List the tokens, without their secrets
    List,
    /// Revoke the token with this id, or all those with this name
    Revoke { id_or_name: String },
}

/// Root acts as the owner of the data folder, since Postgres knows the server by its Unix user.
fn become_servers_user(config: &Config) -> nix::Result<()> {
    let folder = config.data_dir.as_ref().and_then(|folder| folder.metadata().ok());
    let Some(folder) = folder.filter(|folder| geteuid().is_root() && folder.uid() != 0) else {
        return Ok(());
    };
    setgroups(&[])?;
    setgid(folder.gid().into())?;
    setuid(folder.uid().into())
}

impl TokenArgs {
    #[tokio::main]
    pub(crate) async fn run(self, config: &Config) -> Result<()> {
        let user = User::from_uid(getuid()).ok().flatten();
        let actor = format!("unix:{}", user.map_or_else(|| getuid().to_string(), |user| user.name));
        become_servers_user(config).context("cannot act as the server's user")?;
        let store = Store::open(config).await?;
        let now = chrono::Utc::now();
        let (json, text) = match self.action {
            Action::Issue { role, mut names, each, replace } => {
                if each {
                    names = names.iter().flat_map(Holder::each).collect();
                }
                let requests = Vec::from_iter(names.into_iter().map(|name| TokenRequest {
                    role,
                    name,
                    replace,
                }));
                requests.iter().try_for_each(TokenRequest::validate)?;
                let mut tokens = Vec::new();
                for request in requests {
                    tokens.push(access::issue(&store, request, &actor).await?);
                }
                (
                    serde_json::json!({ "tokens": tokens }),
                    join(tokens.iter().map(|issued| &issued.token), "\n"),
                )
            }
            Action::List => {
                let tokens = store.tokens().await?;
                if tokens.is_empty() && config.database_url.is_none() {
                    eprintln!(
                        "notice: the database in {} has no tokens; if the server uses another, give its --config",
                        config.data_dir()?.display()
                    );
                }
                let lines = tokens.iter().map(|token| {
                    let state = if token.revoked_at.is_some() { "revoked" } else { "valid" };
                    format!(
                        "\n{:<6}{:<11}{}  {state:<9}{}",
                        token.id,
                        token.role,
                        token.issued_at.date_naive(),
                        token.name
                    )
                });
                (
                    serde_json::json!({ "tokens": tokens }),
                    format!("ID    ROLE       ISSUED      STATE    NAME{}", join(lines, "")),
                )
            }
            Action::Revoke { id_or_name } => {
                let revoked = store
                    .revoke_tokens(&id_or_name.to_lowercase(), &actor, now)
                    .await
                    .context("cannot revoke")?;
                ensure!(
                    revoked > 0,
                    "no valid token has the id or name {id_or_name:?}: see `profiler-api token list`"
                );
                (
                    serde_json::json!({ "revoked": revoked }),
                    format!("Revoked {}.", count(revoked, "token")),
                )
            }
        };
        println!("{}", if self.json { format!("{json:#}") } else { text });
        Ok(())
    }
}
