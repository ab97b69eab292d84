//! Tells when two requests are one, or so alike that to see one is to have seen the other.

use std::collections::BTreeSet;
use std::hash::BuildHasher;

use foldhash::quality::FixedState;
use rayon::prelude::*;

use super::index::TermIndex;
use super::normalize::normalize;
use super::placeholder::without_placeholders;
use super::terms::{WordKind, topics, with_stem, words};
use super::word_list::WordList;

/// The share of two requests' topic words that both hold.
const SHARED_WORDS: f64 = 0.7;
/// The share of their characters that needs no edit, which sees through a typo or another number.
const SAME_SPELLING: f64 = 0.85;
const LONGEST_SPELT: usize = 400;
/// A request is compared with this many earlier holders of each of its rarer words.
const NEIGHBOURS: usize = 24;

/// The hashed stems of a request's words, in order. They are equal for requests that differ only in case,
/// punctuation, endings, courtesy and such grammar as cannot change which skill is wanted.
pub(crate) fn deciding_stems(request: &str) -> Vec<u64> {
    let normalized = normalize(&without_placeholders(request));
    let words = words(&normalized);
    let matters = |word: &str| match WordKind::of(word) {
        WordKind::Function => WordList::Deciding.has(word),
        _ => !WordList::Courtesy.has(word),
    };
    let is_all_grammar = !words.iter().any(|word| matters(word));
    let kept = words.into_iter().filter(|word| is_all_grammar || matters(word));
    kept.map(|word| with_stem(word, |stem| FixedState::default().hash_one(stem))).collect()
}

/// A normalised request, and the stems of its topic words.
pub(crate) struct Wording {
    pub text: String,
    pub words: BTreeSet<String>,
}

impl Wording {
    pub(crate) fn new(normalized: String) -> Self {
        Self { words: topics(&normalized).map(|(stem, _)| stem).collect(), text: normalized }
    }

    /// The share of the two's topic words that both hold.
    pub(crate) fn overlap(&self, other: &Self) -> f64 {
        let shared = self.words.intersection(&other.words).count();
        shared as f64 / (self.words.len() + other.words.len() - shared).max(1) as f64
    }

    pub(crate) fn is_spelt_like(&self, other: &Self) -> bool {
        let (a, b) = (&self.text, &other.text);
        let is_comparable = a.len().max(b.len()) < LONGEST_SPELT && a.len().abs_diff(b.len()) * 4 <= a.len();
        a == b || (is_comparable && strsim::normalized_levenshtein(a, b) >= SAME_SPELLING)
    }

    fn is_near(&self, other: &Self) -> bool {
        let overlap = self.overlap(other);
        overlap >= SHARED_WORDS || (overlap >= 0.3 && self.is_spelt_like(other))
    }
}

/// Requests, which go by their place, indexed to find those that are worded alike.
pub(crate) struct NearDuplicates {
    pub wordings: Vec<Wording>,
    pub index: TermIndex,
}

impl NearDuplicates {
    pub(crate) fn new(normalized: Vec<String>) -> Self {
        let wordings: Vec<_> = normalized.into_par_iter().map(Wording::new).collect();
        Self { index: TermIndex::new(wordings.iter().map(|wording| &wording.words)), wordings }
    }

    /// For each request, the first of its cluster, which is all that a chain of near-duplicates leads to.
    pub(crate) fn clusters(&self) -> Vec<usize> {
        let mut parents: Vec<_> = (0..self.wordings.len()).collect();
        let earlier: Vec<_> = parents.par_iter().map(|request| self.earlier(*request)).collect();
        for (request, duplicates) in earlier.into_iter().enumerate() {
            for duplicate in duplicates {
                let (a, b) = (root(&mut parents, request), root(&mut parents, duplicate));
                parents[a.max(b)] = a.min(b);
            }
        }
        (0..parents.len()).map(|request| root(&mut parents, request)).collect()
    }

    fn earlier(&self, request: usize) -> Vec<usize> {
        let wording = &self.wordings[request];
        // Two requests that share most of their words share one of the rarer half.
        let mut lists: Vec<_> = wording.words.iter().map(|word| self.index.holders(word)).collect();
        lists.sort_by_key(|list| list.len());
        let rarer = lists.iter().take(lists.len() / 2 + 1);
        let near = rarer.flat_map(|list| {
            list[..list.partition_point(|other| *other < request)].iter().rev().take(NEIGHBOURS)
        });
        let near: BTreeSet<_> = near.copied().collect();
        near.into_iter().filter(|other| wording.is_near(&self.wordings[*other])).collect()
    }
}

fn root(parents: &mut [usize], mut request: usize) -> usize {
    while parents[request] != request {
        parents[request] = parents[parents[request]];
        request = parents[request];
    }
    request
}
