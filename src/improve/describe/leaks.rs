//! Which cases a model has as good as seen, once it is shown one case or some text.

use std::collections::BTreeSet;

use crate::fixture::Case;
use crate::improve::words::holds;
use crate::text::{self, NearDuplicates, Wording};

/// The share of two requests' topic words that both hold. A missed duplicate flatters a draft, so it is low.
const SHARED_WORDS: f64 = 0.6;
/// The share of a request's topic words in a line that repeats it.
const ECHOED_WORDS: f64 = 0.75;

pub(super) struct Leaks(Vec<Wording>);

impl Leaks {
    pub(super) fn new(cases: &[Case]) -> Self {
        let requests = cases.iter().map(|case| text::normalize(&text::without_placeholders(&case.intent)));
        Self(NearDuplicates::new(requests.collect()).wordings)
    }

    /// `case` and its near-duplicates, whatever their labels.
    pub(super) fn duplicates(&self, case: usize) -> Vec<usize> {
        let request = &self.0[case];
        let is_near = |other: &Wording| {
            let overlap = request.overlap(other);
            let is_related = overlap > 0.0 || request.words == other.words;
            overlap >= SHARED_WORDS || (is_related && request.is_spelt_like(other))
        };
        (0..self.0.len()).filter(|other| is_near(&self.0[*other])).collect()
    }

    /// Whether a line holds some case, word for word or with nearly all of its topic words.
    pub(super) fn is_echoed_in(&self, line: &str) -> bool {
        let said = BTreeSet::from_iter(text::terms(line));
        let is_said = |words: &BTreeSet<String>| {
            words.len() > 1 && words.intersection(&said).count() as f64 >= ECHOED_WORDS * words.len() as f64
        };
        self.0.iter().any(|request| is_said(&request.words)) || self.quoted_in(line).next().is_some()
    }

    /// The cases that `passage` holds word for word.
    pub(super) fn quoted_in(&self, passage: &str) -> impl Iterator<Item = usize> {
        let passage = text::normalize(&text::without_placeholders(passage));
        (0..self.0.len()).filter(move |case| holds(&passage, &self.0[*case].text))
    }
}
