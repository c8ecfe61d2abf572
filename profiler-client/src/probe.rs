//! Work that may never return, such as any call on a mount whose server is away.

use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::time::Duration;

/// Runs such work on a thread of its own, and never on more than one at a time.
pub(crate) struct Probe<T>(Option<Receiver<T>>);

impl<T> Default for Probe<T> {
    fn default() -> Self {
        Self(None)
    }
}

impl<T: Send + 'static> Probe<T> {
    /// The result, if it comes in time. While earlier work is still stuck, it waits for that instead.
    pub(crate) fn ask(
        &mut self,
        timeout: Duration,
        work: impl FnOnce() -> T + Send + 'static,
    ) -> Option<T> {
        let receiver = self.0.take().unwrap_or_else(|| {
            let (sender, receiver) = mpsc::channel();
            std::thread::spawn(move || sender.send(work()).ok());
            receiver
        });
        let outcome = receiver.recv_timeout(timeout);
        if matches!(outcome, Err(RecvTimeoutError::Timeout)) {
            self.0 = Some(receiver);
        }
        outcome.ok()
    }
}
