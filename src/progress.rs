//! How slow work tells its caller where it stands. The library itself never prints.

/// Receives progress from any thread.
pub trait Progress: Sync {
    /// A stage of `total` steps begins; 0 when the number is unknown.
    fn start(&self, _label: &str, _total: u64) {}

    /// More steps of the current stage are done.
    fn advance(&self, _steps: u64) {}

    /// Something the user should know now, such as a program about to be started.
    fn announce(&self, _message: &str) {}
}

/// Reports nothing.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Silent;

impl Progress for Silent {}
