//! Threads for work that waits.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;

/// Works through `items` in order on up to `threads` threads, each with its own `worker`.
///
/// Not rayon's threads: those must not wait for a network, and one that waits for another pool
/// takes up other work meanwhile, which could need a lock that it holds.
pub(super) fn for_each_parallel<T: Sync, W: FnMut(&T)>(
    items: &[T],
    threads: usize,
    worker: impl Fn() -> W + Sync,
) {
    let next = AtomicUsize::new(0);
    let work = || {
        let mut worker = worker();
        while let Some(item) = items.get(next.fetch_add(1, Ordering::Relaxed)) {
            worker(item);
        }
    };
    thread::scope(|scope| {
        let wanted = threads.min(items.len());
        let started =
            (0..wanted).filter(|_| thread::Builder::new().spawn_scoped(scope, work).is_ok()).count();
        if started < wanted.min(1) {
            work();
        }
    });
}
