//! A set of phrases, found in text whatever their case, accents and punctuation.

use std::ops::Range;

use foldhash::HashMap;

use super::words::{fold_into, fold_phrase, pieces};

#[derive(Debug, Clone)]
pub(super) struct Phrases<T> {
    /// By folded phrase. `None` marks one that only starts a longer phrase.
    entries: HashMap<String, Option<T>>,
}

impl<T> Default for Phrases<T> {
    fn default() -> Self {
        Self { entries: HashMap::default() }
    }
}

impl Phrases<()> {
    pub(super) fn of(phrases: &[String]) -> Self {
        let mut set = Self::default();
        phrases.iter().for_each(|phrase| set.insert(phrase, ()));
        set
    }
}

impl<T: Copy> Phrases<T> {
    /// The first value given for a phrase stays.
    pub(super) fn insert(&mut self, phrase: &str, value: T) {
        // The prefixes of a pasted page would take room in the square of its length.
        const LONGEST: usize = 2048;
        let phrase = fold_phrase(phrase);
        if phrase.is_empty() || phrase.len() > LONGEST {
            return;
        }
        for (at, _) in phrase.match_indices(' ') {
            self.entries.entry(phrase[..at].to_owned()).or_default();
        }
        self.entries.entry(phrase).or_default().get_or_insert(value);
    }

    /// Every occurrence, by start; some may overlap.
    pub(super) fn find(&self, text: &str) -> Vec<(Range<usize>, T)> {
        let mut found = Vec::new();
        if self.entries.is_empty() {
            return found;
        }
        let pieces: Vec<Range<usize>> = pieces(text).collect();
        let mut phrase = String::new();
        for (first, start) in pieces.iter().enumerate() {
            phrase.clear();
            for piece in &pieces[first..] {
                fold_into(&mut phrase, &text[piece.clone()]);
                let Some(entry) = self.entries.get(&phrase) else { break };
                found.extend(entry.map(|value| (start.start..piece.end, value)));
                phrase.push(' ');
            }
        }
        found
    }

    pub(super) fn spans(&self, text: &str) -> impl Iterator<Item = Range<usize>> + use<T> {
        self.find(text).into_iter().map(|(span, _)| span)
    }
}
