//! Limits how fast each client may ask.

use std::collections::HashMap;
use std::net::IpAddr;
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use super::{Identity, Role};

/// A client that has been quiet may send this many seconds' worth at once.
const BURST: Duration = Duration::from_secs(10);

#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) enum Client {
    Known(Identity),
    Anonymous(IpAddr),
    /// An address's requests with wrong tokens, each of which costs a look-up.
    Guessing(IpAddr),
}

impl Client {
    /// Requests a second; `None` is no limit.
    pub(crate) fn rate(&self) -> Option<u32> {
        match self {
            Self::Known(Identity { role: Role::Admin, .. }) => None,
            Self::Known(Identity { role: Role::Reader, .. }) | Self::Anonymous(_) => Some(200),
            Self::Known(_) | Self::Guessing(_) => Some(20),
        }
    }
}

/// For each client, when its requests so far would have ended at its steady rate.
#[derive(Default)]
pub(crate) struct Limiter(Mutex<HashMap<Client, Instant>>);

impl Limiter {
    pub(crate) fn is_over(&self, client: &Client, now: Instant) -> bool {
        let clients = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        clients.get(client).is_some_and(|&paid_until| paid_until >= now + BURST)
    }

    pub(crate) fn charge(&self, client: Client, now: Instant) {
        let Some(rate) = client.rate() else { return };
        let mut clients = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if clients.len() == clients.capacity() {
            clients.retain(|_, paid_until| *paid_until > now);
        }
        let paid_until = clients.entry(client).or_insert(now);
        *paid_until = now.max(*paid_until) + Duration::from_secs(1) / rate;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_burst_is_allowed_and_then_the_steady_rate() {
        let (limiter, now) = (Limiter::default(), Instant::now());
        let client = Client::Guessing([10, 0, 0, 1].into());
        let admitted = |now| {
            (0..)
                .take_while(|_| !limiter.is_over(&client, now))
                .map(|_| limiter.charge(client.clone(), now))
                .count()
        };
        assert_eq!(admitted(now), 200);
        assert_eq!(admitted(now + Duration::from_secs(1)), 20);
        assert!(!limiter.is_over(&Client::Guessing([10, 0, 0, 2].into()), now));
    }
}
