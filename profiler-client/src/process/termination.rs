//! Puts off a request to end this process, so that it can end its children first.

use std::io;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, LazyLock, Once};

use signal_hook::consts::{SIGINT, SIGTERM};
use signal_hook::{flag, low_level};

static ENDS_AT_ONCE: LazyLock<Arc<AtomicBool>> = LazyLock::new(|| Arc::new(AtomicBool::new(true)));
static RECEIVED: LazyLock<Arc<AtomicUsize>> = LazyLock::new(Arc::default);

/// While it exists, SIGTERM and SIGINT are only noted. They take effect when it is dropped.
pub(crate) struct Termination(());

impl Termination {
    pub(crate) fn postpone() -> io::Result<Self> {
        static REGISTER: Once = Once::new();
        let mut outcome = Ok(());
        REGISTER.call_once(|| {
            outcome = [SIGTERM, SIGINT].into_iter().try_for_each(|signal| {
                flag::register_conditional_default(signal, ENDS_AT_ONCE.clone())?;
                flag::register_usize(signal, RECEIVED.clone(), signal as usize).map(drop)
            });
        });
        outcome?;
        ENDS_AT_ONCE.store(false, Ordering::SeqCst);
        Ok(Self(()))
    }

    pub(crate) fn is_requested(&self) -> bool {
        RECEIVED.load(Ordering::SeqCst) != 0
    }
}

impl Drop for Termination {
    fn drop(&mut self) {
        ENDS_AT_ONCE.store(true, Ordering::SeqCst);
        if self.is_requested() {
            low_level::emulate_default_handler(RECEIVED.load(Ordering::SeqCst) as i32).ok();
        }
    }
}
