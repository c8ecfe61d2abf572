//! Who a token stands for.

mod rate;

use std::collections::HashMap;
use std::io::Write;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use clap::ValueEnum;
use profiler_core::config::ADMIN_TOKEN_FILE;
use profiler_core::name::NodeName;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use utoipa::ToSchema;

use crate::app::Shared;
use crate::config::Config;
use crate::kubernetes;
use crate::store::Store;
pub(crate) use rate::{Client, Limiter};

/// A revoked token stops working within this time.
const REVOCATION_CHECK: Duration = Duration::from_secs(1);

/// How long Kubernetes's word on a Pod's token is trusted.
const POD_TRUST: Duration = Duration::from_secs(60);

pub(crate) type Hash = [u8; 32];

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, ValueEnum, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Role {
    /// May do everything
    Admin,
    /// May read everything
    Reader,
    /// May report for one node
    Node,
    /// May send Slurm snapshots and outside readings
    Collector,
}

impl Role {
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Admin => "admin",
            Self::Reader => "reader",
            Self::Node => "node",
            Self::Collector => "collector",
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, ToSchema)]
pub(crate) struct Identity {
    pub(crate) role: Role,
    pub(crate) name: String,
}

pub(crate) struct Gate {
    pub(crate) open_reads: bool,
    pub(crate) limiter: Limiter,
    admin: Hash,
    cache: Mutex<Cache>,
}

#[derive(Default)]
struct Cache {
    /// Each identity, and when it expires.
    known: HashMap<Hash, (Identity, Option<Instant>)>,
    revocations: i64,
    checked: Option<Instant>,
}

impl Gate {
    pub(crate) fn new(admin_token: &str, open_reads: bool) -> Self {
        Self {
            open_reads,
            limiter: Limiter::default(),
            admin: hash(admin_token),
            cache: Mutex::default(),
        }
    }

    fn cache(&self) -> MutexGuard<'_, Cache> {
        self.cache.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// The identity of a token that has been seen before. Hashes are compared, so timing tells nothing.
    pub(crate) async fn recall(&self, app: &Shared, token: &str) -> sqlx::Result<Option<Identity>> {
        let hash = hash(token);
        if hash == self.admin {
            return Ok(Some(Identity { role: Role::Admin, name: "admin".into() }));
        }
        let now = Instant::now();
        let due = {
            let mut cache = self.cache();
            let due = cache.checked.is_none_or(|checked| now - checked > REVOCATION_CHECK);
            cache.checked = if due { Some(now) } else { cache.checked };
            due
        };
        if due {
            let revocations = app.store.revocations().await?;
            let mut cache = self.cache();
            let unchanged = std::mem::replace(&mut cache.revocations, revocations) == revocations;
            cache
                .known
                .retain(|_, (_, expiry)| unchanged && expiry.is_none_or(|expiry| now < expiry));
        }
        Ok(self.cache().known.get(&hash).map(|(identity, _)| identity.clone()))
    }

    /// Asks the database, or for a Pod's token Kubernetes.
    pub(crate) async fn look_up(&self, app: &Shared, token: &str) -> Result<Option<Identity>> {
        let pods =
            app.kubernetes.as_ref().zip(app.config.kubernetes.agent_service_account.as_deref());
        let revocations = self.cache().revocations;
        let (identity, expiry) = match pods.filter(|_| token.matches('.').count() == 2) {
            Some((client, account)) => {
                let node = kubernetes::node_of_pod(client, token, account).await?;
                (
                    node.map(|name| Identity { role: Role::Node, name }),
                    Some(Instant::now() + POD_TRUST),
                )
            }
            None => (app.store.identity(&hash(token)).await?, None),
        };
        let mut cache = self.cache();
        if let Some(identity) = identity.clone().filter(|_| cache.revocations == revocations) {
            cache.known.insert(hash(token), (identity, expiry));
        }
        Ok(identity)
    }
}

/// A token is 192 random bits, so a fast hash is enough.
fn hash(token: &str) -> Hash {
    Sha256::digest(token).into()
}

#[derive(Serialize, ToSchema)]
pub(crate) struct Issued {
    id: i64,
    role: Role,
    name: NodeName,
    /// It is shown only this once.
    pub(crate) token: String,
}

pub(crate) async fn issue(store: &Store, role: Role, name: NodeName) -> Result<Issued> {
    let token = new_secret()?;
    let id = store.add_token(&hash(&token), role, &name, chrono::Utc::now()).await?;
    Ok(Issued { id, role, name, token })
}

fn new_secret() -> Result<String> {
    let mut bytes = [0; 24];
    getrandom::fill(&mut bytes)
        .map_err(|error| anyhow::anyhow!("the system gives no random bytes: {error}"))?;
    Ok(format!("cp_{}", hex::encode(bytes)))
}

/// `PROFILER_ADMIN_TOKEN`, or else the token in the data folder, which is made on first use.
pub(crate) fn admin_token(config: &Config) -> Result<String> {
    if let Some(token) =
        std::env::var("PROFILER_ADMIN_TOKEN").ok().filter(|token| !token.trim().is_empty())
    {
        return Ok(token.trim().into());
    }
    let dir = config.data_dir()?;
    let path = dir.join(ADMIN_TOKEN_FILE);
    let read = || -> Result<String> {
        if !path.exists() {
            // A temporary file is readable by its owner alone.
            let mut file = tempfile::NamedTempFile::new_in(&dir)?;
            writeln!(file, "{}", new_secret()?)?;
            file.as_file().sync_all()?;
            file.persist_noclobber(&path)?;
        }
        let token = std::fs::read_to_string(&path)?.trim().to_owned();
        ensure!(!token.is_empty(), "it is empty: delete it, and a new one is made");
        Ok(token)
    };
    let token =
        read().with_context(|| format!("cannot use the admin token file {}", path.display()))?;
    tracing::info!("the admin token is in {}", path.display());
    Ok(token)
}
