//! Who a token stands for.

mod pods;
mod rate;
mod reading;
mod rollup_cost;
mod secrets;

use std::collections::HashMap;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use anyhow::{Result, bail};

use crate::errors::causes;
use crate::identity::{Hash, Identity, Role};
use crate::store::Store;
pub(crate) use rate::{Allowance, Client, Limiter};
pub(crate) use reading::{Readers, Share};
pub(crate) use rollup_cost::RollupCosts;
use secrets::hash;
pub(crate) use secrets::{Issued, admin_token, issue, new_secret};

/// A revoked token stops working within this time.
const REVOCATION_CHECK: Duration = Duration::from_secs(1);

/// How long Kubernetes's review of a Pod's token is cached.
const POD_TOKEN_CACHE_TIME: Duration = Duration::from_secs(60);

/// While an address sends too many wrong tokens, its requests wait for this long and share one query.
const GATHERING_TIME: Duration = Duration::from_millis(50);

/// Drops the entries that are no longer needed, just before the table would have to grow.
fn sweep_if_full<K: Eq + std::hash::Hash, V>(
    table: &mut HashMap<K, V>,
    is_needed: impl Fn(&V) -> bool,
) {
    if table.len() == table.capacity() {
        table.retain(|_, value| is_needed(value));
        // Reserve as much room again, or a table that stays nearly full would be swept for every request.
        table.reserve(table.len());
    }
}

pub(crate) struct AccessControl {
    pub(crate) open_reads: bool,
    pub(crate) limiter: Limiter,
    pub(crate) readers: Readers,
    pub(crate) rollup_costs: RollupCosts,
    store: Store,
    /// Kubernetes, and the ServiceAccount whose Pods may report.
    pods: Option<(kube::Client, String)>,
    /// The server's own admin token, and that of its sign-in link.
    admin: [Hash; 2],
    /// Kubernetes's verdict on each Pod's token, and when that expires.
    pod_tokens: Mutex<HashMap<Hash, (Option<Identity>, Instant)>>,
    tokens: tokio::sync::Mutex<Tokens>,
}

/// A cache of every valid token in the database.
#[derive(Default)]
struct Tokens {
    valid: HashMap<Hash, Identity>,
    /// How many tokens had been issued and revoked. The cache is read again when these change.
    counts: (i64, i64),
    /// When the last comparison with the database began, and why it failed if it did.
    compared: Option<(Instant, Option<String>)>,
}

impl Tokens {
    async fn update(&mut self, store: &Store) -> sqlx::Result<()> {
        let counts = store.token_counts().await?;
        if counts != self.counts {
            (self.valid, self.counts) = (store.identities().await?, counts);
        }
        Ok(())
    }
}

pub(crate) enum Verdict {
    Valid(Identity),
    Wrong,
    /// The token was found wrong before, so refusing it needed no lookup.
    StillWrong,
}

impl AccessControl {
    pub(crate) fn new(
        store: Store,
        pods: Option<(kube::Client, String)>,
        admin_tokens: [&str; 2],
        open_reads: bool,
    ) -> Self {
        Self {
            open_reads,
            limiter: Limiter::default(),
            readers: Readers::default(),
            rollup_costs: RollupCosts::default(),
            store,
            pods,
            admin: admin_tokens.map(hash),
            pod_tokens: Mutex::default(),
            tokens: tokio::sync::Mutex::default(),
        }
    }

    /// Checks a token by its hash, so that timing reveals nothing. `among_guesses` says that the request's address
    /// sends too many wrong tokens for each to have a look-up of its own.
    pub(crate) async fn check(&self, token: &str, among_guesses: bool) -> Result<Verdict> {
        let hash = hash(token);
        if self.admin.contains(&hash) {
            return Ok(Verdict::Valid(Identity::new(Role::Admin, "admin".into())));
        }
        let arrived = Instant::now();
        if let Some((client, account)) =
            self.pods.as_ref().filter(|_| token.matches('.').count() == 2)
        {
            let known =
                self.pod_tokens().get(&hash).filter(|(_, expiry)| arrived < *expiry).cloned();
            return Ok(match known {
                Some((identity, _)) => identity.map_or(Verdict::StillWrong, Verdict::Valid),
                None if among_guesses => Verdict::Wrong,
                None => {
                    let node = pods::node_of_pod(client, token, account).await?;
                    let identity = node.map(|name| Identity::new(Role::Node, name));
                    let mut known = self.pod_tokens();
                    sweep_if_full(&mut known, |(_, expiry)| arrived < *expiry);
                    known.insert(hash, (identity.clone(), arrived + POD_TOKEN_CACHE_TIME));
                    identity.map_or(Verdict::Wrong, Verdict::Valid)
                }
            });
        }
        if let Some(identity) = self.find(&hash, arrived, REVOCATION_CHECK).await? {
            return Ok(Verdict::Valid(identity));
        }
        if among_guesses {
            tokio::time::sleep(GATHERING_TIME).await;
        }
        // Skip the cache, since the token may have been issued a moment ago.
        Ok(self.find(&hash, arrived, Duration::ZERO).await?.map_or(Verdict::Wrong, Verdict::Valid))
    }

    fn pod_tokens(&self) -> MutexGuard<'_, HashMap<Hash, (Option<Identity>, Instant)>> {
        self.pod_tokens.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Looks the token up as the database had it at most `age` before the request `arrived`. Requests that wait
    /// for one comparison share its result, even a failure, so that they do not time out one after another.
    async fn find(&self, hash: &Hash, arrived: Instant, age: Duration) -> Result<Option<Identity>> {
        let mut tokens = self.tokens.lock().await;
        if tokens.compared.as_ref().is_none_or(|(time, _)| *time + age < arrived) {
            let start = Instant::now();
            let failure = tokens.update(&self.store).await.err().map(|error| causes(&error));
            tokens.compared = Some((start, failure));
        }
        if let Some((_, Some(failure))) = &tokens.compared {
            bail!("the server cannot use its database: {failure}");
        }
        Ok(tokens.valid.get(hash).cloned())
    }
}
