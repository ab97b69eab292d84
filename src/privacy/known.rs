//! Entities that are known by their text, because they were found elsewhere or the user named them.

use super::lexicon::{self, Class};
use super::phrases::Phrases;
use super::words::{fold_phrase, pieces};
use super::{Entity, Kind, merged, with_kinds};

#[derive(Debug, Clone, Default)]
pub(crate) struct Known(Phrases<Kind>);

impl Known {
    /// Whether `text` has the words of `name`, whatever their case and accents.
    pub(crate) fn mentions(text: &str, name: &str) -> bool {
        Phrases::of(&[name.to_owned()]).spans(text).next().is_some()
    }

    /// Adds the text as it is.
    pub(crate) fn insert(&mut self, text: &str, kind: Kind) {
        self.0.insert(text, kind);
    }

    /// Adds those spellings of a finding that can mean nothing else: "Priya Raman" and "Raman",
    /// but not "Mark", since one Mark does not make a person of "mark it done".
    pub(crate) fn learn(&mut self, text: &str, kind: Kind) {
        match kind {
            Kind::Person | Kind::Company | Kind::Denylist => {}
            // These can depend on a word beside them, such as "call" or "password".
            Kind::Phone | Kind::Ssn | Kind::Secret if text.contains(char::is_numeric) => {
                return self.insert(text, kind);
            }
            _ => return,
        }
        let is_distinctive = |word: &str| {
            word.chars().count() > 2
                && word.contains(char::is_alphabetic)
                && !lexicon::classify(word).has(Class::WORD | Class::PLACE | Class::TECH | Class::PARTICLE)
        };
        let phrase = fold_phrase(text);
        let is_single = !phrase.contains(' ');
        if !is_single {
            self.insert(&phrase, kind);
        }
        for word in
            phrase.split(' ').filter(|word| (is_single || kind != Kind::Company) && is_distinctive(word))
        {
            self.insert(word, kind);
        }
    }

    /// Adds the text and each word of it, for hiding it from messages that quote single words.
    pub(crate) fn insert_with_words(&mut self, text: &str, kind: Kind) {
        self.insert(text, kind);
        for word in pieces(text).map(|piece| &text[piece]).filter(|word| word.len() > 2) {
            self.insert(word, kind);
        }
    }

    pub(super) fn find(&self, text: &str) -> impl Iterator<Item = Entity> + use<> {
        self.0.find(text).into_iter().map(|(range, kind)| Entity { kind, range })
    }

    pub(crate) fn mask(&self, text: &str) -> String {
        with_kinds(text, &merged(self.find(text).collect()))
    }
}
