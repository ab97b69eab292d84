//! Which cases are so alike that to see one is to have seen the other.

use std::collections::BTreeSet;

use foldhash::HashMap;

use crate::fixture::Case;
use crate::text::terms;
use crate::text::{self, Wording};

/// The share of two requests' topic words that both hold.
const SHARED_WORDS: f64 = 0.6;
/// The share of a request's topic words in a line that repeats it.
const ECHOED_WORDS: f64 = 0.75;

pub(super) struct Twins {
    requests: Vec<Wording>,
    /// The cases that hold each topic word, or none at all.
    holders: HashMap<String, Vec<usize>>,
}

impl Twins {
    pub(super) fn new(cases: &[Case]) -> Self {
        let request = |case: &Case| Wording::new(text::normalize(&text::without_placeholders(&case.intent)));
        let requests: Vec<_> = cases.iter().map(request).collect();
        let mut holders = HashMap::<String, Vec<usize>>::default();
        for (case, Wording { words, .. }) in requests.iter().enumerate() {
            keys(words).for_each(|word| holders.entry(word.to_owned()).or_default().push(case));
        }
        Self { requests, holders }
    }

    /// `case` and its near-duplicates, whatever their labels.
    pub(super) fn of(&self, case: usize) -> Vec<usize> {
        let request = &self.requests[case];
        let near: BTreeSet<_> = keys(&request.words).flat_map(|word| &self.holders[word]).copied().collect();
        let is_twin = |other: &usize| {
            request.overlap(&self.requests[*other]) >= SHARED_WORDS
                || request.is_spelt_like(&self.requests[*other])
        };
        near.into_iter().filter(is_twin).collect()
    }

    /// Whether a line holds some case, word for word or with nearly all of its topic words.
    pub(super) fn is_echoed_in(&self, line: &str) -> bool {
        let said = BTreeSet::from_iter(terms(line));
        let is_said = |words: &BTreeSet<String>| {
            words.len() > 1 && words.intersection(&said).count() as f64 >= ECHOED_WORDS * words.len() as f64
        };
        self.requests.iter().any(|request| is_said(&request.words)) || self.quoted_in(line).next().is_some()
    }

    /// The cases that `passage` holds word for word.
    pub(super) fn quoted_in(&self, passage: &str) -> impl Iterator<Item = usize> {
        let passage = text::phrase_key(&text::normalize(&text::without_placeholders(passage)));
        (0..self.requests.len()).filter(move |case| {
            let request = &self.requests[*case].text;
            !request.is_empty() && passage.contains(&text::phrase_key(request))
        })
    }
}

fn keys(words: &BTreeSet<String>) -> impl Iterator<Item = &str> {
    words.iter().map(String::as_str).chain(words.is_empty().then_some(""))
}
