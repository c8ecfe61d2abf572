//! Limits what one client's reads may hold of the server's memory.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError, Weak};
use std::time::Duration;

use tokio::sync::{OwnedSemaphorePermit, Semaphore, SemaphorePermit};

use super::{Client, sweep_if_full};

/// How many of a client's answers are worked out at once, and how long another waits for its turn.
const TURNS: usize = 4;
const QUEUE_TIMEOUT: Duration = Duration::from_secs(30);

/// One permit for each byte of the large answers that wait to be read. A client may have a quarter.
static ROOM: Semaphore = Semaphore::const_new(4 * SHARE_BYTES);
const SHARE_BYTES: usize = 32 << 20;

/// The shares of the clients that are reading.
#[derive(Default)]
pub(crate) struct Readers(Mutex<HashMap<Client, Weak<Share>>>);

pub(crate) struct Share {
    turns: Arc<Semaphore>,
    room: Arc<Semaphore>,
}

/// A client's reserved memory, which is released when this is dropped.
pub(crate) struct Held {
    _permits: (OwnedSemaphorePermit, SemaphorePermit<'static>),
    _share: Arc<Share>,
}

impl Readers {
    pub(crate) fn share_of(&self, client: &Client) -> Arc<Share> {
        let mut shares = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        shares.get(client).and_then(Weak::upgrade).unwrap_or_else(|| {
            sweep_if_full(&mut shares, |share| share.strong_count() > 0);
            let [turns, room] = [TURNS, SHARE_BYTES].map(|permits| Semaphore::new(permits).into());
            let share = Arc::new(Share { turns, room });
            shares.insert(client.clone(), Arc::downgrade(&share));
            share
        })
    }
}

impl Share {
    pub(crate) async fn turn(&self) -> Option<OwnedSemaphorePermit> {
        tokio::time::timeout(QUEUE_TIMEOUT, self.turns.clone().acquire_owned()).await.ok()?.ok()
    }

    /// Room for an answer of this size, if there is any. An answer that is larger than the share takes all of it.
    pub(crate) fn hold(self: Arc<Self>, bytes: usize) -> Option<Held> {
        let permits = bytes.min(SHARE_BYTES) as u32;
        let own = self.room.clone().try_acquire_many_owned(permits).ok()?;
        Some(Held { _permits: (own, ROOM.try_acquire_many(permits).ok()?), _share: self })
    }
}
