//! Splits normalised text into words, stems them, and tells those that carry a topic.

use std::cell::RefCell;

use compact_str::CompactString;
use foldhash::HashMap;
use tantivy::tokenizer::{Language, RawTokenizer, Stemmer, TextAnalyzer};

use super::normalize::{is_unspaced, normalize};
use super::word_list::WordList;

/// A longer word is a hash or an encoded blob, and its start identifies it.
const LONGEST_WORD: usize = 64;
/// About 2 MB a thread.
const REMEMBERED_STEMS: usize = 20_000;

fn is_function_word(word: &str) -> bool {
    WordList::EnglishGrammar.has(word) || WordList::OtherGrammar.has(word)
}

/// How much a word says about the topic of a text.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum WordKind {
    Topic,
    /// One character of an unspaced script: a word, or only a part of one.
    Character,
    /// Says nothing in prose, but helps to match a request to a trigger that is phrased like it.
    Function,
}

impl WordKind {
    pub(crate) fn of(term: &str) -> Self {
        let is_grammar = |c: char| {
            matches!(c, '\u{3041}'..='\u{309f}') || WordList::UnspacedGrammar.has(c.encode_utf8(&mut [0; 4]))
        };
        if !term.starts_with(is_unspaced) {
            if is_function_word(term) { Self::Function } else { Self::Topic }
        } else if term.chars().all(is_grammar) {
            Self::Function
        } else if term.chars().nth(1).is_none() {
            Self::Character
        } else {
            Self::Topic
        }
    }

    pub(crate) fn weight(self) -> f32 {
        match self {
            Self::Topic => 1.0,
            Self::Character | Self::Function => 0.4,
        }
    }
}

/// The words of normalised text, in order. A run of an unspaced script has no word breaks to go
/// by, so it gives each character and each pair of neighbours.
pub(crate) fn words(normalized: &str) -> Vec<&str> {
    let mut words = Vec::with_capacity(normalized.len() / 4 + 1);
    for run in normalized.split_ascii_whitespace() {
        if !run.starts_with(is_unspaced) {
            words.push(&run[..run.floor_char_boundary(LONGEST_WORD)]);
            continue;
        }
        let mut previous = None;
        for (start, character) in run.char_indices() {
            let end = start + character.len_utf8();
            words.extend(previous.map(|previous| &run[previous..end]));
            words.push(&run[start..end]);
            previous = Some(start);
        }
    }
    words
}

/// The words of normalised text that carry a topic, each as its stem and its spelling.
pub(crate) fn topics(normalized: &str) -> impl Iterator<Item = (String, &str)> {
    let topical = words(normalized).into_iter().filter(|word| WordKind::of(word) == WordKind::Topic);
    topical.map(|word| (with_stem(word, str::to_owned), word))
}

/// The stems of the words of any text that carry a topic, in order.
pub(crate) fn terms(text: &str) -> Vec<String> {
    topics(&normalize(text)).map(|(stem, _)| stem).collect()
}

/// Calls `then` with the English stem of `word`.
pub(crate) fn with_stem<T>(word: &str, then: impl FnOnce(&str) -> T) -> T {
    thread_local! {
        static STEMS: RefCell<Stems> = RefCell::new(Stems {
            stemmer: TextAnalyzer::builder(RawTokenizer::default()).filter(Stemmer::new(Language::English)).build(),
            known: HashMap::default(),
        });
    }
    STEMS.with_borrow_mut(|Stems { stemmer, known }| {
        if let Some(stem) = known.get(word) {
            return then(stem);
        }
        if known.len() >= REMEMBERED_STEMS {
            known.clear();
        }
        let stem = match word.is_ascii() && !is_function_word(word) {
            true => stemmer.token_stream(word).next().map_or(word, |stem| &stem.text).into(),
            false => word.into(),
        };
        then(known.entry(word.into()).or_insert(stem))
    })
}

/// Requests repeat their words, and stemming one costs far more than looking it up.
struct Stems {
    stemmer: TextAnalyzer,
    known: HashMap<CompactString, CompactString>,
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn unspaced_runs_become_characters_and_pairs() {
        assert_eq!(words("ui 买礼物 now"), ["ui", "买", "买礼", "礼", "礼物", "物", "now"]);
    }

    #[test]
    fn a_long_word_is_cut_between_characters() {
        let word = format!("x{}", "я".repeat(100));
        assert_eq!(words(&word), [&word[..63]]);
    }

    #[test]
    fn grammar_is_told_from_topics_in_each_script() {
        let kinds = ["the", "gift", "的", "我的", "礼", "礼物", "です", "선물"].map(WordKind::of);
        use WordKind::{Character, Function, Topic};
        assert_eq!(kinds, [Function, Topic, Function, Function, Character, Topic, Function, Topic]);
    }
}
