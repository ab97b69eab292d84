//! Remembers work done for a word, across threads, in bounded memory.

use std::hash::BuildHasher;
use std::sync::{Arc, Mutex, PoisonError};

use compact_str::CompactString;
use foldhash::HashMap;
use foldhash::fast::RandomState;

const SHARDS: usize = 64;
/// A shard that outgrows this starts again, so the whole cache stays near 64 MiB at most.
const SHARD_BYTES: usize = 1 << 20;
/// About what a key, its slot and a small value take.
const ENTRY_BYTES: usize = 256;

pub(super) struct Cache<T> {
    hasher: RandomState,
    shards: [Mutex<Shard<T>>; SHARDS],
}

struct Shard<T> {
    values: HashMap<CompactString, Arc<T>>,
    bytes: usize,
}

impl<T> Cache<T> {
    pub(super) fn new() -> Self {
        let shard = |_| Mutex::new(Shard { values: HashMap::default(), bytes: 0 });
        Self { hasher: RandomState::default(), shards: std::array::from_fn(shard) }
    }

    pub(super) fn get_or_make(
        &self,
        word: &str,
        make: impl FnOnce() -> T,
        bytes: impl FnOnce(&T) -> usize,
    ) -> Arc<T> {
        let shard = &self.shards[self.hasher.hash_one(word) as usize % SHARDS];
        let lock = || shard.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(value) = lock().values.get(word) {
            return Arc::clone(value);
        }
        // Made outside the lock: two threads may do the same work, but neither waits.
        let value = Arc::new(make());
        let mut shard = lock();
        if shard.bytes > SHARD_BYTES {
            shard.values.clear();
            shard.bytes = 0;
        }
        shard.bytes += ENTRY_BYTES + bytes(&value);
        shard.values.insert(word.into(), Arc::clone(&value));
        value
    }
}
