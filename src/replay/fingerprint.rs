//! Which stored answers an edit can have changed.
//!
//! An answer to today's very listing, under today's settings, is fresh. Only after an edit do heuristics
//! judge whether the edit came near the request, so a change to them cannot stale an unchanged library.

mod v1;

use std::collections::BTreeSet;

use foldhash::{HashMap, HashSet};

use super::decisions::{Decision, Fingerprint, Setup, SetupHashes};
use crate::catalog::{Catalog, Skill, Tier};
use crate::fixture::Case;
use crate::record::Reach;
use crate::router::{Request, Router, fuzzy};
use crate::runtime::Listing;
use crate::service::cache;
use crate::text::{self, TermIndex};

/// How many skills count as near a request, and how many more may drift in among them unchanged.
const NEAREST: usize = 3;
const BEYOND: usize = 4;

/// A word that more skills than this have tells them apart too little to matter.
const RARE: usize = 9;

/// Makes and checks fingerprints against the library as one agent or model is shown it today.
pub(crate) struct Fingerprints {
    /// The skills as that agent sees them.
    pub catalog: Catalog,
    setup: SetupHashes,
    v1: v1::Setup,
    entries: HashMap<String, Entry>,
    hashes: HashSet<String>,
    /// Over the names and descriptions of `catalog`.
    terms: TermIndex,
    /// `fuzzy` with its defaults, so that `tune` stales nothing.
    nearness: Box<dyn Router>,
    /// These leave the subagents out. This has them too, for an answer or a case that names one.
    pub with_subagents: Option<Box<Self>>,
}

/// What the listing has of one skill.
struct Entry {
    hash: String,
    reach: Reach,
}

pub(super) fn hash<T: AsRef<str>>(parts: &[T]) -> String {
    cache::hex(&cache::digest(&parts.iter().map(|part| part.as_ref().as_bytes()).collect::<Vec<_>>())[..4])
}

fn hash_in_any_order(parts: impl IntoIterator<Item = String>) -> String {
    let mut parts = Vec::from_iter(parts);
    parts.sort_unstable();
    hash(&parts)
}

impl Fingerprints {
    /// `listing` is made of `whole`, and `seen` has triggers only where the router is shown them.
    /// `settings` are those of the router that can change an answer, each as `key=value`.
    pub(crate) fn new(whole: &Catalog, seen: Catalog, listing: &Listing<'_>, settings: Vec<String>) -> Self {
        let listed: HashMap<_, _> = listing.entries.iter().map(|entry| (entry.skill.name(), entry)).collect();
        let entry = |skill: &Skill| {
            let (entry, seen) = (listed.get(skill.name()), seen.find(&skill.name).map(|id| seen.skill(id)));
            let reach = entry.map_or(Reach::NotListed, |entry| Reach::of(entry));
            let mut parts = vec![skill.name()];
            parts.extend(entry.iter().flat_map(|entry| [&*entry.name, &*entry.description]));
            parts.extend(seen.filter(|seen| seen.tier != Tier::C).into_iter().flat_map(Skill::triggers));
            (skill.name.to_string(), Entry { hash: hash(&parts), reach })
        };
        let entries: HashMap<_, _> = whole.skills.iter().map(entry).collect();
        let hashes: HashSet<_> = entries.values().map(|entry| entry.hash.clone()).collect();
        let blanket = listing.entries.iter().flat_map(|entry| {
            let found = text::blanket::find(&entry.description, entry.skill.bare_name());
            found.map(|found| format!("{} {}", entry.name, found.sentence))
        });
        let setup = SetupHashes {
            settings: hash_in_any_order(settings.iter().cloned()),
            listing: hash_in_any_order(hashes.iter().cloned()),
            blanket: hash_in_any_order(blanket),
        };
        let terms = TermIndex::new(seen.skills.iter().map(|skill| match skill.is_reachable() {
            true => text::terms(&format!("{} {}", skill.name, skill.description)),
            false => Vec::new(),
        }));
        Self {
            nearness: fuzzy::with_defaults(&seen),
            v1: v1::Setup::new(settings, listing),
            catalog: seen,
            setup,
            entries,
            hashes,
            terms,
            with_subagents: None,
        }
    }

    /// Those with the subagents, if they can have a say in this answer.
    fn wider(&self, case: &Case, votes: &[Vec<String>]) -> Option<&Self> {
        let labels = case.expected.skills().iter().chain(&case.not_skills).map(|label| &**label);
        let mut named = labels.chain(votes.iter().flatten().map(String::as_str));
        self.with_subagents.as_deref().filter(|_| named.any(|name| self.catalog.means_subagent(name)))
    }

    /// How much of a skill's description the listing has.
    pub(crate) fn reach(&self, skill: &str) -> Reach {
        self.with_subagents
            .as_deref()
            .unwrap_or(self)
            .entries
            .get(skill)
            .map_or(Reach::NotListed, |entry| entry.reach)
    }

    fn hash_of(&self, skill: &str) -> Option<&str> {
        self.entries.get(skill).map(|entry| entry.hash.as_str())
    }

    /// The hashes of the skills nearest the request, the nearest first.
    fn near(&self, case: &Case, depth: usize) -> Vec<&str> {
        let said = case.conversation();
        let ranking = self.nearness.route(&Request::new(&said), depth).unwrap_or_default().candidates;
        ranking.iter().filter_map(|near| self.hash_of(self.catalog.skill(near.skill).name())).collect()
    }

    fn words(&self, case: &Case) -> String {
        let holders = text::terms(&case.conversation()).into_iter().map(|term| self.terms.holders(&term));
        let rare = holders.map(|all| if all.len() <= RARE { all } else { &[] });
        let names =
            rare.flat_map(|all| all.iter().map(|place| self.catalog.skills[*place].name()).chain([""]));
        hash(&names.collect::<Vec<_>>())
    }

    fn labelled<'a>(&'a self, case: &'a Case) -> impl Iterator<Item = &'a str> {
        case.expected.skills().iter().chain(&case.not_skills).filter_map(|skill| self.hash_of(skill))
    }

    /// The fingerprint of an answer that was given just now.
    pub(crate) fn of(&self, case: &Case, votes: &[Vec<String>]) -> Fingerprint {
        if let Some(wider) = self.wider(case, votes) {
            return wider.of(case, votes);
        }
        let near = self.near(case, NEAREST + BEYOND);
        let (nearest, next) = near.split_at(near.len().min(NEAREST));
        let fired = votes.iter().flatten().filter_map(|skill| self.hash_of(skill));
        let entries: BTreeSet<_> = self.labelled(case).chain(fired).chain(nearest.iter().copied()).collect();
        let mut beyond: Vec<_> = next.iter().copied().filter(|hash| !entries.contains(hash)).collect();
        beyond.sort_unstable();
        Fingerprint {
            setup: Setup::Current(self.setup.clone()),
            entries: Vec::from_iter(entries).join(" "),
            beyond: beyond.join(" "),
            words: self.words(case),
        }
    }

    fn is_fresh(&self, case: &Case, fingerprint: &Fingerprint) -> bool {
        let Fingerprint { setup, entries, beyond, words } = fingerprint;
        let was_there = |hash: &str| entries.split(' ').chain(beyond.split(' ')).any(|known| known == hash);
        let is_untouched = || {
            *words == self.words(case)
                && entries.split_whitespace().all(|hash| self.hashes.contains(hash))
                && self.near(case, NEAREST).into_iter().all(was_there)
        };
        let holds = match setup {
            Setup::Current(then) if then.settings != self.setup.settings => false,
            Setup::Current(then) if then.listing == self.setup.listing => true,
            Setup::Current(then) => then.blanket == self.setup.blanket && is_untouched(),
            Setup::V1 { setup } => setup == self.v1.hash() && is_untouched(),
        };
        holds && self.labelled(case).all(was_there)
    }

    /// The answer that counts among those stored for a case, and whether it is fresh.
    pub(crate) fn pick<'d>(&self, case: &Case, stored: &'d [Decision]) -> Option<(&'d Decision, bool)> {
        let fresh = stored.iter().filter(|decision| {
            self.wider(case, &decision.votes).unwrap_or(self).is_fresh(case, &decision.fingerprint)
        });
        // After a merge, an answer to today's very listing goes before one that an edit only left alone.
        let is_exact = |setup: &Setup| matches!(setup, Setup::Current(then) if *then == self.setup);
        let fresh = fresh.min_by_key(|decision| !is_exact(&decision.fingerprint.setup));
        fresh.map(|decision| (decision, true)).or(stored.first().map(|decision| (decision, false)))
    }

    /// A fresh answer as it is written back. Only a line of version 1 changes, so that an edit makes a small diff.
    pub(crate) fn migrated(&self, fresh: &Decision) -> Decision {
        let mut decision = fresh.clone();
        if decision.is_of_version_1() {
            decision.fingerprint.setup = Setup::Current(self.setup.clone());
        }
        decision
    }
}
