//! A number that makes a router ask anew, and that an interrupted run finds again, so that it pays nothing twice.

use std::path::Path;

use super::cache::{self, Slot};

pub(crate) struct Round {
    /// Never 0, and with room to count on.
    pub number: u64,
    slot: Slot,
}

impl Round {
    pub(crate) fn resume(file: &Path, router: &str) -> Self {
        let file = std::path::absolute(file).unwrap_or_default();
        let key = cache::digest(&[file.as_os_str().as_encoded_bytes(), router.as_bytes()]);
        let slot = Slot::new("rounds-v1", key);
        let unfinished = slot.get().and_then(|number| number.parse().ok());
        Self { number: unfinished.unwrap_or_else(|| fastrand::u64(1..u64::MAX / 2)), slot }
    }

    /// Called before its first question.
    pub(crate) fn begin(&self) {
        self.slot.put(&self.number.to_string());
    }

    /// Called once every answer is stored.
    pub(crate) fn finish(self) {
        self.slot.clear();
    }
}
