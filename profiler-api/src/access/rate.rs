//! Limits how fast each client may ask, and how much it may have stored.

use std::collections::HashMap;
use std::net::IpAddr;
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use profiler_core::text::bytes;

use super::sweep_if_full;
use crate::identity::{Identity, Role};

const DAY_S: f64 = 86_400.0;

/// A collector speaks for a whole cluster, and so may store this many times as much as a node.
const COLLECTOR_FACTOR: f64 = 100.0;

#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) enum Client {
    Known(Identity),
    Anonymous(IpAddr),
}

impl Client {
    pub(crate) fn is_admin(&self) -> bool {
        matches!(self, Self::Known(identity) if identity.role == Role::Admin)
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Allowance {
    Requests,
    WrongTokens,
    /// Bytes in bodies the size of an ordinary report. They are limited apart from large ones, so that a node
    /// that is delivering a backlog can still report its present load.
    SmallBodyBytes,
    LargeBodyBytes,
    /// Profiles are kept for as long as their node.
    ProfileBytes,
    /// What is kept for months: an action, a reading, or an hour's totals for one name.
    HistoryEntries,
}

/// A steady rate, and how much a client that has been quiet may use at once.
struct RateLimit {
    per_second: f64,
    burst: f64,
}

impl Allowance {
    /// The rate limit for this allowance and role, or `None` for no limit.
    fn terms(self, client: &Client) -> Option<RateLimit> {
        let (role, holders) = match client {
            Client::Known(identity) => (identity.role, identity.holders() as f64),
            Client::Anonymous(_) => (Role::Reader, 1.0),
        };
        let factor = if role == Role::Collector { COLLECTOR_FACTOR } else { 1.0 };
        let daily = |amount: f64| (amount / DAY_S, amount);
        let (per_second, burst) = match self {
            Self::Requests if role == Role::Reader => (200.0, 2000.0),
            Self::Requests | Self::WrongTokens => (20.0, 200.0),
            Self::SmallBodyBytes | Self::LargeBodyBytes => {
                (factor * f64::from(32 << 10), factor * f64::from(16 << 20))
            }
            Self::ProfileBytes => daily(f64::from(8 << 20)),
            Self::HistoryEntries => daily(factor * 20_000.0),
        };
        (role != Role::Admin)
            .then_some(RateLimit { per_second: holders * per_second, burst: holders * burst })
    }

    /// The limit in words, for the 429 answer to a client that has exceeded it.
    pub(crate) fn describe(self, client: &Client) -> String {
        let Some(RateLimit { per_second, burst }) = self.terms(client) else {
            return String::new();
        };
        match self {
            Self::Requests => format!("{per_second} requests a second"),
            Self::WrongTokens => format!("{per_second} wrong tokens a second"),
            Self::SmallBodyBytes | Self::LargeBodyBytes => {
                format!("{} of reports a second", bytes(per_second as u64))
            }
            Self::ProfileBytes => format!("{} of profiles a day", bytes(burst as u64)),
            Self::HistoryEntries => {
                format!("{burst} new actions, readings and hourly totals a day")
            }
        }
    }
}

/// For each client and allowance, the time at which all that it has used would be paid off at the steady
/// rate.
#[derive(Default)]
pub(crate) struct Limiter(Mutex<HashMap<(Client, Allowance), Instant>>);

impl Limiter {
    pub(crate) fn is_over(&self, client: &Client, allowance: Allowance, now: Instant) -> bool {
        let Some(terms) = allowance.terms(client) else { return false };
        let clients = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let limit = now + Duration::from_secs_f64(terms.burst / terms.per_second);
        clients.get(&(client.clone(), allowance)).is_some_and(|&paid_until| paid_until >= limit)
    }

    pub(crate) fn charge(
        &self,
        client: &Client,
        allowance: Allowance,
        amount: usize,
        now: Instant,
    ) {
        let Some(terms) = allowance.terms(client) else { return };
        let mut clients = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        sweep_if_full(&mut clients, |paid_until| *paid_until > now);
        let paid_until = clients.entry((client.clone(), allowance)).or_insert(now);
        *paid_until =
            now.max(*paid_until) + Duration::from_secs_f64(amount as f64 / terms.per_second);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_burst_is_allowed_and_then_the_steady_rate() {
        let (limiter, now) = (Limiter::default(), Instant::now());
        let (client, allowance) = (Client::Anonymous([10, 0, 0, 1].into()), Allowance::WrongTokens);
        let admitted = |now| {
            (0..)
                .take_while(|_| !limiter.is_over(&client, allowance, now))
                .map(|_| limiter.charge(&client, allowance, 1, now))
                .count()
        };
        assert_eq!(admitted(now), 200);
        assert_eq!(admitted(now + Duration::from_secs(1)), 20);
        assert!(!limiter.is_over(&Client::Anonymous([10, 0, 0, 2].into()), allowance, now));
        assert!(!limiter.is_over(&client, Allowance::Requests, now));
    }
}
