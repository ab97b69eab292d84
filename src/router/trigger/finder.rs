//! Finds every phrase that a text holds. An Aho-Corasick automaton would take a kilobyte for each phrase.

use std::ops::Range;

use foldhash::HashMap;

pub(in crate::router) struct Finder {
    phrases: Vec<String>,
    /// The bytes that some phrase starts with, and ends with. In a spaced script that is the space alone.
    is_first: [bool; 256],
    is_last: [bool; 256],
    /// The hash of each start of a phrase that ends as a phrase might, and the phrase if it is a whole one.
    starts: HashMap<u64, Option<u32>>,
}

/// The FNV-1a hash of each start of `bytes`, after its length and last byte.
fn hashes(bytes: &[u8]) -> impl Iterator<Item = (usize, u8, u64)> {
    (1..).zip(bytes).scan(0xcbf2_9ce4_8422_2325_u64, |hash, (length, byte)| {
        *hash = (*hash ^ u64::from(*byte)).wrapping_mul(0x100_0000_01b3);
        Some((length, *byte, *hash))
    })
}

impl Finder {
    /// `phrases` differ from each other.
    pub(in crate::router) fn new(phrases: Vec<String>) -> Self {
        let (mut is_first, mut is_last, mut starts) = ([false; 256], [false; 256], HashMap::default());
        for bytes in phrases.iter().map(String::as_bytes).filter(|bytes| !bytes.is_empty()) {
            (is_first[usize::from(bytes[0])], is_last[usize::from(bytes[bytes.len() - 1])]) = (true, true);
        }
        for (number, phrase) in (0..).zip(&phrases) {
            for (length, _, hash) in
                hashes(phrase.as_bytes()).filter(|(_, last, _)| is_last[usize::from(*last)])
            {
                let whole: &mut Option<u32> = starts.entry(hash).or_default();
                *whole = whole.or((length == phrase.len()).then_some(number));
            }
        }
        Self { phrases, is_first, is_last, starts }
    }

    /// Each phrase's number and place, wherever it stands, overlapping or not.
    pub(in crate::router) fn all_in<'a>(
        &'a self,
        text: &'a str,
    ) -> impl Iterator<Item = (usize, Range<usize>)> + 'a {
        let bytes = text.as_bytes();
        (0..bytes.len()).filter(|start| self.is_first[usize::from(bytes[*start])]).flat_map(move |start| {
            let ends = hashes(&bytes[start..]).filter(|(_, last, _)| self.is_last[usize::from(*last)]);
            ends.map_while(move |(length, _, hash)| Some((*self.starts.get(&hash)?, start..start + length)))
                .filter_map(|(number, place)| Some((number? as usize, place)))
                .filter(move |(number, place)| self.phrases[*number].as_bytes() == &bytes[place.clone()])
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn finds_what_a_search_at_every_place_does() {
        let mut rng = fastrand::Rng::with_seed(1);
        let mut text = |longest| -> String {
            (0..rng.usize(1..longest)).map(|_| [" ", "a", "b ", "礼", "物"][rng.usize(..5)]).collect()
        };
        for round in 0..500 {
            let mut phrases: Vec<_> = (0..round % 9).map(|_| text(5)).collect();
            phrases.sort();
            phrases.dedup();
            let (text, mut expected) = (text(30), Vec::new());
            for (start, _) in text.char_indices() {
                let held =
                    phrases.iter().enumerate().filter(|(_, phrase)| text[start..].starts_with(*phrase));
                expected.extend(held.map(|(number, phrase)| (number, start..start + phrase.len())));
            }
            assert_eq!(Finder::new(phrases).all_in(&text).collect::<Vec<_>>(), expected, "{text:?}");
        }
    }
}
