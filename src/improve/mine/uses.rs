//! Which skills each request used. `mine`, `usage` and `tier` all take their counts from here.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use foldhash::HashMap;
use time::OffsetDateTime;

use super::{Exchange, Used};

/// Each request once, however many files have a copy of it.
#[derive(Default)]
pub(crate) struct Uses(HashMap<Key, Request>);

#[derive(PartialEq, Eq, Hash)]
enum Key {
    Identity(u64),
    /// For a request that its transcript gives no id.
    Place(usize),
}

#[derive(Default)]
struct Request {
    time: Option<OffsetDateTime>,
    is_unasked: bool,
    /// Loaded or invoked.
    used: BTreeSet<Arc<str>>,
    invoked: BTreeSet<Arc<str>>,
    /// Nothing shows whether it needed a skill of this library.
    is_unclear: bool,
}

/// How one skill was used.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Use {
    /// The requests that used it.
    pub loads: usize,
    /// Those of them for which the user invoked it.
    pub by_hand: usize,
    pub first: Option<OffsetDateTime>,
    pub last: Option<OffsetDateTime>,
}

impl Uses {
    /// A copy may have been made before the model was done, so the copies of a request are joined.
    pub(super) fn add(&mut self, exchange: &Exchange) {
        let Exchange { identity, time, loaded, invoked, .. } = exchange;
        let key = identity.map_or(Key::Place(self.0.len()), Key::Identity);
        let request = self.0.entry(key).or_insert_with(|| Request { is_unasked: true, ..Request::default() });
        let own = |skill: &Used| skill.is_in_library.then(|| Arc::clone(&skill.name));
        request.time = request.time.into_iter().chain(*time).min();
        request.is_unasked &= exchange.is_unasked;
        request.used.extend(loaded.iter().chain(invoked).filter_map(own));
        request.invoked.extend(invoked.iter().filter_map(own));
        request.is_unclear |=
            exchange.is_unasked || exchange.is_inconclusive || !loaded.is_empty() || !invoked.is_empty();
    }

    pub(crate) fn requests(&self) -> usize {
        self.0.values().filter(|request| !request.is_unasked).count()
    }

    /// The times of the first request and of the last.
    pub(crate) fn period(&self) -> Option<(OffsetDateTime, OffsetDateTime)> {
        let times = || self.0.values().filter_map(|request| request.time);
        times().min().zip(times().max())
    }

    /// How many requests used each set of the library's skills. The empty set needed none.
    pub(crate) fn turns(&self) -> BTreeMap<Vec<Arc<str>>, usize> {
        let mut turns = BTreeMap::new();
        for request in self.0.values().filter(|request| !request.used.is_empty() || !request.is_unclear) {
            *turns.entry(request.used.iter().cloned().collect()).or_default() += 1;
        }
        turns
    }

    /// Each skill that was used.
    pub(crate) fn skills(&self) -> BTreeMap<Arc<str>, Use> {
        let mut skills = BTreeMap::<_, Use>::new();
        for request in self.0.values() {
            for name in &request.used {
                let skill = skills.entry(Arc::clone(name)).or_default();
                skill.loads += 1;
                skill.by_hand += usize::from(request.invoked.contains(name));
                skill.first = skill.first.into_iter().chain(request.time).min();
                skill.last = skill.last.max(request.time);
            }
        }
        skills
    }
}
