//! How slow work tells its caller where it stands. The library itself never prints.

use std::collections::BTreeSet;
use std::sync::Mutex;

/// Receives progress from any thread.
pub trait Progress: Sync {
    /// A stage of `total` steps begins; 0 when the number is unknown.
    fn start(&self, _label: &str, _total: u64) {}

    /// More steps of the current stage are done.
    fn advance(&self, _steps: u64) {}

    /// Something the user should know now, such as a program about to be started.
    fn announce(&self, _message: &str) {}
}

/// Passes each message on once, for work that builds the same routers many times.
pub(crate) struct Unrepeated<'a>(&'a dyn Progress, Mutex<BTreeSet<String>>);

impl<'a> Unrepeated<'a> {
    pub(crate) fn new(progress: &'a dyn Progress) -> Self {
        Self(progress, Mutex::default())
    }
}

impl Progress for Unrepeated<'_> {
    fn start(&self, label: &str, total: u64) {
        self.0.start(label, total);
    }

    fn advance(&self, steps: u64) {
        self.0.advance(steps);
    }

    fn announce(&self, message: &str) {
        if self.1.lock().is_ok_and(|mut said| said.insert(message.to_owned())) {
            self.0.announce(message);
        }
    }
}

/// Reports nothing.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Silent;

impl Progress for Silent {}
