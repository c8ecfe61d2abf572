//! What a machine is expected to have, and what is left of that. Profiles and checks both find losses with it.

use profiler_core::inventory::Inventory;
use serde::{Deserialize, Serialize};

use super::equipment::Loss;
use super::hardware::{Difference, Parts};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Expectation {
    pub(crate) whole: Parts,
    /// What the latest inventory had, if that was less.
    pub(crate) remaining: Option<Box<Parts>>,
}

impl Expectation {
    pub(crate) fn of(inventory: &Inventory) -> Self {
        Self { whole: Parts::of(inventory), remaining: None }
    }

    /// Records the next inventory, and returns how it differs from what was expected.
    pub(crate) fn observe(&mut self, inventory: &Inventory) -> Difference {
        let last = self.remaining.as_deref().unwrap_or(&self.whole);
        let mut now = Parts::after(Some(last), inventory);
        now.keep_unlisted_losses(last, &self.whole);
        let difference = self.whole.difference(&now);
        match (&difference.loss, difference.refitted.is_empty()) {
            (Some(_), true) => {}
            (Some(loss), false) => self.whole = now.with_lost(loss),
            (None, true) => {
                now.keep_larger_memory(&self.whole);
                now.keep_gpu_names(&self.whole);
                self.whole = now.clone();
            }
            (None, false) => self.whole = now.clone(),
        }
        self.remaining = difference.loss.is_some().then(|| now.into());
        difference
    }

    pub(crate) fn loss(&self) -> Option<Loss> {
        self.whole.difference(self.remaining.as_ref()?).loss
    }

    /// Makes the remaining hardware the expected hardware.
    pub(crate) fn accept(&mut self) {
        if let Some(remaining) = self.remaining.take() {
            self.whole = *remaining;
        }
    }
}
