//! Counts the hourly totals that a client's reports begin.
//!
//! Nearly every report adds to totals that exist. One that names ever new users, or ever other
//! hours, makes rows that are kept for months, and only those count against its allowance.

use std::collections::{HashMap, HashSet};
use std::hash::{BuildHasher, RandomState};
use std::sync::{Mutex, PoisonError};

use profiler_core::Time;

use super::{Client, sweep_if_full};

const HOUR_S: i64 = 3600;

#[derive(Default)]
pub(crate) struct RollupCosts {
    /// The last hour that each client reported on, and the hashes of the names that it gave for that hour.
    seen: Mutex<HashMap<Client, (i64, HashSet<u64>)>>,
    hasher: RandomState,
}

impl RollupCosts {
    /// How many new hourly totals result from counting `names` for the `seconds` that end at `end`.
    pub(crate) fn of<'a>(
        &self,
        client: &Client,
        end: Time,
        seconds: f64,
        names: impl Iterator<Item = &'a str>,
    ) -> usize {
        let hour = end.timestamp() / HOUR_S;
        let earlier_hours = seconds as usize / HOUR_S as usize;
        let mut clients = self.seen.lock().unwrap_or_else(PoisonError::into_inner);
        let this_hour = chrono::Utc::now().timestamp() / HOUR_S;
        sweep_if_full(&mut clients, |(hour, _)| *hour == this_hour);
        let (last_hour, seen) = clients.entry(client.clone()).or_default();
        if std::mem::replace(last_hour, hour) != hour {
            *seen = HashSet::new();
        }
        names.map(|name| earlier_hours + usize::from(seen.insert(self.hasher.hash_one(name)))).sum()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_new_name_or_a_new_hour_costs_anything() {
        let (costs, client) = (RollupCosts::default(), Client::Anonymous([10, 0, 0, 1].into()));
        let cost = |second, length, names: &[&str]| {
            costs.of(
                &client,
                Time::from_timestamp(second, 0).unwrap(),
                length,
                names.iter().copied(),
            )
        };
        assert_eq!((cost(5, 5.0, &["ada", "bob"]), cost(10, 5.0, &["ada", "eve"])), (2, 1));
        assert_eq!((cost(3605, 5.0, &["ada"]), cost(3610, 7200.0, &["ada"])), (1, 2));
    }
}
