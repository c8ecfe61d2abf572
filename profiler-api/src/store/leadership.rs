//! The lock that picks the one server that groups and labels.

use std::fs::{File, TryLockError};
use std::time::Duration;

use sqlx::{PgConnection, query, query_scalar};

use super::{CONNECT_TIMEOUT, Pool, Store};

/// The first half of the advisory lock's key; the schema is the second.
const LOCK_CLASS: i32 = i32::from_be_bytes(*b"prof");
const HEARTBEAT: Duration = Duration::from_secs(2);

/// The leader's lock, which is released when this is dropped.
pub(crate) enum Leadership {
    Session(Box<PgConnection>),
    File { _locked: File },
}

impl Store {
    pub(crate) async fn try_to_lead(&self) -> sqlx::Result<Option<Leadership>> {
        match &self.pool {
            Pool::Postgres(pool) => {
                let mut session = pool.acquire().await?;
                let lock =
                    query_scalar("SELECT pg_try_advisory_lock($1, hashtext(current_schema()))");
                if !lock.bind(LOCK_CLASS).fetch_one(&mut *session).await? {
                    return Ok(None);
                }
                let mut session = session.detach();
                // Postgres then ends the session of a leader that is frozen or cut off. This needs PostgreSQL 14.
                query("SET idle_session_timeout = '10s'").execute(&mut session).await.ok();
                Ok(Some(Leadership::Session(Box::new(session))))
            }
            Pool::Sqlite(pool) => {
                let file = File::create(
                    pool.connect_options().get_filename().with_added_extension("lock"),
                )?;
                match file.try_lock() {
                    Ok(()) => Ok(Some(Leadership::File { _locked: file })),
                    Err(TryLockError::WouldBlock) => Ok(None),
                    Err(TryLockError::Error(error)) => Err(error.into()),
                }
            }
        }
    }
}

impl Leadership {
    /// Returns when the lock may have gone to another server.
    pub(crate) async fn lost(mut self) {
        let Self::Session(session) = &mut self else { return std::future::pending().await };
        while let Ok(Ok(_)) =
            tokio::time::timeout(CONNECT_TIMEOUT, query("SELECT 1").execute(&mut **session)).await
        {
            tokio::time::sleep(HEARTBEAT).await;
        }
    }
}
