//! Splits normalised text into words, stems them, and tells those that carry a topic.

use std::cell::RefCell;
use std::sync::LazyLock;

use compact_str::CompactString;
use foldhash::{HashMap, HashSet};
use tantivy::tokenizer::{Language, RawTokenizer, Stemmer, TextAnalyzer};

use crate::text::is_unspaced;

/// A longer word is a hash or an encoded blob, and its start identifies it.
const LONGEST_WORD: usize = 64;
/// About 2 MB a thread.
const REMEMBERED_STEMS: usize = 20_000;

/// English grammar, the pieces of its contractions, and the words that frame any request.
pub(super) const FUNCTION_WORDS: &str = "\
    a an the this that these those all any both each few more most no other own same some such \
    i me my myself we us our ours you your yours he him his she her hers it its they them their \
    how what when where whether which who whom why here there now today \
    about above after at before below between by down during for from in into of off on out over \
    through to under until up with and as because but if nor not or so than then while \
    again also further just once only too very \
    am are be been being can could did do does doing had has have having is may might must shall \
    should was were will would d ll m re s t ve don doesn didn isn aren im ive dont cant whats \
    please get give help know let like need tell use want";

/// The same for Chinese and Korean. Hiragana, which spells Japanese grammar, is told by its range.
const FUNCTION_CHARACTERS: &str = "的了吗嗎呢吧啊我你您他她它们們是在和与與或这這那个個一不有也就都很把给給请請帮幫么麼什怎\
     은는이가을를에의도요다해줘";

/// The grammar of other languages that means nothing in English, so that it needs no library to be told.
const OTHER_FUNCTION_WORDS: &str = "\
    und oder der das dem ein eine einen einem einer eines ich ist sind nicht wenn auf aus bei nach von zum zur \
    que los las una unos unas por para cuando como pero sobre esta este uma quando \
    les une avec dans sur aux quand qui cette gli della delle che een het voor \
    и в на с по для что как или не это когда";

static FUNCTION_SET: LazyLock<HashSet<&str>> =
    LazyLock::new(|| FUNCTION_WORDS.split(' ').chain(OTHER_FUNCTION_WORDS.split(' ')).collect());

pub(super) fn is_english_function_word(word: &str) -> bool {
    FUNCTION_SET.contains(word) && FUNCTION_WORDS.split(' ').any(|english| english == word)
}

/// How much a word says about the topic of a text.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Kind {
    Topic,
    /// One character of an unspaced script: a word, or only a part of one.
    Character,
    /// Says nothing in prose, but helps to match a request to a trigger that is phrased like it.
    Function,
}

impl Kind {
    pub(crate) fn of(term: &str) -> Self {
        let is_grammar = |c| matches!(c, '\u{3041}'..='\u{309f}') || FUNCTION_CHARACTERS.contains(c);
        if !term.starts_with(is_unspaced) {
            if FUNCTION_SET.contains(term) { Self::Function } else { Self::Topic }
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
pub(crate) fn split(normalized: &str) -> Vec<&str> {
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

/// The stems of the words of normalised text that carry a topic.
pub(crate) fn topic_stems(normalized: &str) -> impl Iterator<Item = String> {
    let words = split(normalized).into_iter().filter(|word| Kind::of(word) == Kind::Topic);
    words.map(|word| with_stem(word, str::to_owned))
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
        let stem = match word.is_ascii() && !FUNCTION_SET.contains(word) {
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
        assert_eq!(split("ui 买礼物 now"), ["ui", "买", "买礼", "礼", "礼物", "物", "now"]);
    }

    #[test]
    fn a_long_word_is_cut_between_characters() {
        let word = format!("x{}", "я".repeat(100));
        assert_eq!(split(&word), [&word[..63]]);
    }

    #[test]
    fn grammar_is_told_from_topics_in_each_script() {
        let kinds = ["the", "gift", "的", "我的", "礼", "礼物", "です", "선물"].map(Kind::of);
        use Kind::{Character, Function, Topic};
        assert_eq!(kinds, [Function, Topic, Function, Function, Character, Topic, Function, Topic]);
    }
}
