//! Whether the database takes writes. A full disk still answers reads.

use std::time::{Duration, Instant};

use sqlx::query;
use tokio::sync::Mutex;

use super::{Pool, Store};
use crate::errors::causes;

/// Anyone may call `/readyz`, so a trial write is made at most this often.
const PROBE_INTERVAL: Duration = Duration::from_secs(1);
const PROBE_TIMEOUT: Duration = Duration::from_secs(4);

/// A small trial write may fit where reports do not, so a report's failure counts for this long.
const FAILURE_COUNTS_FOR: Duration = Duration::from_secs(10);

#[derive(Default)]
pub(super) struct WriteHealth {
    /// When the last trial write was made, and why it failed.
    probe: Mutex<Option<(Instant, Option<String>)>>,
    /// When the last batch of reports failed, and why. It is `None` if the batch was stored.
    failure: Mutex<Option<(Instant, String)>>,
}

/// Whether the database refused particular values, and would take others.
pub(crate) fn is_about_the_data(error: &sqlx::Error) -> bool {
    match error {
        // Postgres's class 22 is for values that are out of range.
        sqlx::Error::Database(error) => {
            error.kind() != sqlx::error::ErrorKind::Other
                || error.code().is_some_and(|code| code.len() == 5 && code.starts_with("22"))
        }
        sqlx::Error::Encode(_) => true,
        _ => false,
    }
}

impl Store {
    pub(crate) async fn note_write<T>(&self, outcome: &sqlx::Result<T>) {
        let error = outcome.as_ref().err().filter(|error| !is_about_the_data(error));
        *self.health.failure.lock().await = error.map(|error| (Instant::now(), causes(error)));
    }

    /// Why the database cannot be written at present, if it cannot.
    pub(crate) async fn write_trouble(&self) -> Option<String> {
        let mut probe = self.health.probe.lock().await;
        if probe.as_ref().is_none_or(|(time, _)| time.elapsed() > PROBE_INTERVAL) {
            let trouble = self.try_a_write().await;
            *probe = Some((Instant::now(), trouble));
        }
        probe.clone().and_then(|(_, trouble)| trouble).or(self.recent_failure().await)
    }

    /// Why the last batch of reports could not be stored, if that was a moment ago.
    pub(crate) async fn recent_failure(&self) -> Option<String> {
        let failure = self.health.failure.lock().await.clone();
        failure.filter(|(time, _)| time.elapsed() < FAILURE_COUNTS_FOR).map(|(_, cause)| cause)
    }

    async fn try_a_write(&self) -> Option<String> {
        let sql = "INSERT INTO documents (name, version, body) VALUES ('probe', 1, '{}')
                   ON CONFLICT (name) DO UPDATE SET version = documents.version + 1";
        let write = async { with_pool!(self, |pool| query(sql).execute(pool).await.map(drop)) };
        match (tokio::time::timeout(PROBE_TIMEOUT, write).await, &self.pool) {
            (Ok(outcome), _) => outcome.err().map(|error| causes(&error)),
            // SQLite has one writer at a time, and a large import is no fault.
            (Err(_), Pool::Sqlite(_)) => None,
            (Err(_), Pool::Postgres(_)) => {
                Some(format!("no answer in {} s", PROBE_TIMEOUT.as_secs()))
            }
        }
    }
}
