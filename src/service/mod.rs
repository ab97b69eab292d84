//! Everything outside this process: programs, hosts, models and the cache.

/// The user's leave to start a program or call a host. A file in the repository cannot give it.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Consent(());

impl Consent {
    /// Only `cli` may call this, which `tests/it/layers.rs` holds.
    pub(crate) fn from_command_line() -> Self {
        Self(())
    }
}
