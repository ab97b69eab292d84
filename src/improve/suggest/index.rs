//! Finds the texts that hold a phrase, without reading them all.

use foldhash::HashMap;

use crate::text::{is_unspaced, phrase_key};

#[derive(Default)]
pub(super) struct PhraseIndex {
    keys: Vec<String>,
    /// For each word, or character of an unspaced script, the texts that have it.
    postings: HashMap<String, Vec<usize>>,
}

impl PhraseIndex {
    /// `texts` are normalised.
    pub(super) fn new<'a>(texts: impl IntoIterator<Item = &'a str>) -> Self {
        let mut index = Self::default();
        for (number, text) in texts.into_iter().enumerate() {
            index.keys.push(phrase_key(text));
            for atom in atoms(text) {
                let texts = index.postings.entry(atom.to_owned()).or_default();
                if texts.last() != Some(&number) {
                    texts.push(number);
                }
            }
        }
        index
    }

    /// The numbers of the texts that hold the normalised phrase, in order.
    pub(super) fn holding(&self, phrase: &str) -> impl Iterator<Item = usize> + use<'_> {
        let postings = atoms(phrase).map(|atom| self.postings.get(atom).map_or(&[][..], Vec::as_slice));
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
