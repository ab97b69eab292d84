//! Finds the texts that hold a phrase, without reading them all.

use crate::text::{TermIndex, is_unspaced, phrase_key};

pub(super) struct PhraseIndex {
    keys: Vec<String>,
    /// For each word, or character of an unspaced script, the texts that have it.
    postings: TermIndex,
}

impl PhraseIndex {
    /// `texts` are normalised.
    pub(super) fn new<'a>(texts: impl IntoIterator<Item = &'a str>) -> Self {
        let texts = Vec::from_iter(texts);
        let keys = texts.iter().map(|text| phrase_key(text)).collect();
        Self { keys, postings: TermIndex::new(texts.into_iter().map(atoms)) }
    }

    /// The numbers of the texts that hold the normalised phrase, in order.
    pub(super) fn holding(&self, phrase: &str) -> impl Iterator<Item = usize> + use<'_> {
        let postings = atoms(phrase).map(|atom| self.postings.holders(atom));
        let (rarest, key) = (postings.min_by_key(|texts| texts.len()), phrase_key(phrase));
        rarest.unwrap_or_default().iter().copied().filter(move |number| self.keys[*number].contains(&key))
    }

    /// The text, in the form of [`phrase_key`].
    pub(super) fn key(&self, number: usize) -> &str {
        &self.keys[number]
    }
}

fn atoms(normalized: &str) -> impl Iterator<Item = &str> {
    normalized.split_ascii_whitespace().flat_map(|word| word.split_inclusive(is_unspaced))
}
