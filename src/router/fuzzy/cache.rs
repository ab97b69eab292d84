//! Remembers work done for a word, across threads, in bounded memory.

use std::hash::BuildHasher;
use std::sync::{Arc, Mutex, PoisonError};

use compact_str::CompactString;
use foldhash::HashMap;
use foldhash::fast::RandomState;

const SHARDS: usize = 64;
/// About what a key, its slot and a small value take.
const ENTRY_BYTES: usize = 256;

pub(super) struct Cache<T> {
    hasher: RandomState,
    /// A shard that outgrows this starts again.
    shard_bytes: usize,
    shards: [Mutex<Shard<T>>; SHARDS],
}

struct Shard<T> {
    values: HashMap<CompactString, Arc<T>>,
    bytes: usize,
}

impl<T> Cache<T> {
    pub(super) fn new(most_bytes: usize) -> Self {
        let shard = |_| Mutex::new(Shard { values: HashMap::default(), bytes: 0 });
        Self {
            hasher: RandomState::default(),
            shard_bytes: most_bytes / SHARDS,
            shards: std::array::from_fn(shard),
        }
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
        if shard.bytes > self.shard_bytes {
            shard.values.clear();
            shard.bytes = 0;
        }
        shard.bytes += ENTRY_BYTES + bytes(&value);
        shard.values.insert(word.into(), Arc::clone(&value));
        value
    }
}
