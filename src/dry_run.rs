//! The switch behind `--dry-run`. While it is on, no router's program or model is asked, and no file of the user's changes.
//!
//! The few places that ask or write read it, so that no command can forget to. Only the command line turns it on.

use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

/// Why a request has no answer.
pub(crate) const NOT_ASKED: &str = "not asked in a dry run";

static IS_ON: AtomicBool = AtomicBool::new(false);

pub(crate) fn is_on() -> bool {
    IS_ON.load(SeqCst)
}

/// Does `work` as a dry run.
pub(crate) fn of<T>(work: impl FnOnce() -> T) -> T {
    let was_on = IS_ON.swap(true, SeqCst);
    let result = work();
    IS_ON.store(was_on, SeqCst);
    result
}
