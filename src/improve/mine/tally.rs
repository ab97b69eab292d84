//! Turns each settled exchange into a count of use, and into a candidate if it shows how a request routes.

use std::collections::BTreeMap;
use std::sync::Arc;

use foldhash::HashMap;

use super::{Candidate, Exchange, Mined, Reason, Used, Uses, fold};
use crate::runtime::transcript::Reading;
use crate::text::{count, thousands};

/// Of each kind. It bounds the memory, and is more than anyone reviews.
const MOST_CANDIDATES: usize = 10_000;

type Key = (u64, Option<Arc<str>>);

#[derive(Default)]
pub(super) struct Tally {
    candidates: Vec<Candidate>,
    /// For each reason, where the candidate with this wording and label is.
    places: BTreeMap<Reason, HashMap<Key, usize>>,
    uses: Uses,
    foreign: usize,
    too_long: usize,
    beyond_limit: usize,
}

impl Tally {
    pub(super) fn add(&mut self, exchange: Exchange) {
        self.uses.add(&exchange);
        let Exchange { request, before, loaded, invoked, is_manual, is_inconclusive, is_copy, .. } = exchange;
        let own = |skills: &[Used]| -> Vec<_> {
            skills.iter().filter(|skill| skill.is_in_library).map(|skill| Arc::clone(&skill.name)).collect()
        };
        let (times, chosen) = (usize::from(!is_copy), if invoked.is_empty() { &loaded } else { &invoked });
        let proposed = own(chosen).into_iter().next();
        let reason = match (loaded.is_empty(), invoked.is_empty()) {
            _ if is_manual => return,
            (true, true) if is_inconclusive => return,
            (true, true) => Reason::None,
            _ if proposed.is_none() => return self.foreign += times,
            (true, false) => Reason::Missed,
            _ if own(&loaded).iter().any(|name| Some(name) == proposed.as_ref()) => Reason::Fired,
            _ => Reason::Corrected,
        };
        let Some(intent) = request else { return self.too_long += times };
        let places = self.places.entry(reason).or_default();
        let fired = loaded.into_iter().map(|skill| skill.name).collect();
        let candidate = Candidate { intent, before, fired, proposed, reason, doubtful: false, times };
        let key = (fold::fingerprint(&candidate.conversation()), candidate.proposed.clone());
        if let Some(place) = places.get(&key) {
            self.candidates[*place].times += times;
        } else if places.len() == MOST_CANDIDATES {
            self.beyond_limit += times;
        } else {
            places.insert(key, self.candidates.len());
            self.candidates.push(candidate);
        }
    }

    pub(super) fn finish(self, reading: Reading, notes: Vec<String>) -> Mined {
        let Self { candidates, uses, too_long, beyond_limit, foreign, .. } = self;
        let mut passed_over = Vec::new();
        for (number, why) in [
            (foreign, "that went only to skills outside this library".to_owned()),
            (too_long, "too long to be a case".to_owned()),
            (beyond_limit, format!("past the limit of {} candidates of a kind", thousands(MOST_CANDIDATES))),
        ] {
            passed_over.extend(
                (number > 0).then(|| format!("proposed no case for {} {why}", count(number, "request"))),
            );
        }
        Mined { candidates, uses, reading, notes, passed_over }
    }
}
