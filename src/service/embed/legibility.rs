//! How much of a text a model can read, judged by what its tokenizer makes of each word.
//!
//! A model has whole words, or long pieces of them, for the languages that it was trained on. Any other
//! text falls into unknown pieces or single letters, and all such texts look alike to it.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock, PoisonError, RwLock};

use foldhash::HashMap;
use tokenizers::Tokenizer;
use unicode_normalization::char::is_combining_mark;

use crate::text::is_unspaced;

/// Pieces must be longer than this on average, in bytes of UTF-8: three Latin letters, or one syllable.
const FRAGMENT_BYTES: usize = 3;

/// A text's language shows well before this many words, and a word's before this many bytes.
const MOST_WORDS: usize = 400;
const LONGEST_WORD: usize = 120;

/// The models of this process by fingerprint, so that a tokenizer is loaded once however many routers ask.
static READERS: Mutex<BTreeMap<String, Arc<Reader>>> = Mutex::new(BTreeMap::new());

pub(crate) struct Reader {
    file: PathBuf,
    tokenizer: OnceLock<Option<Tokenizer>>,
    judged: RwLock<HashMap<String, bool>>,
}

/// The bytes of a text's words.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Legibility {
    pub read: usize,
    pub all: usize,
    /// Those of the English alphabet.
    pub ascii: usize,
}

pub(super) fn register(fingerprint: &str, tokenizer: &Path) {
    let reader = Reader { file: tokenizer.to_owned(), tokenizer: OnceLock::new(), judged: RwLock::default() };
    let mut readers = READERS.lock().unwrap_or_else(PoisonError::into_inner);
    readers.entry(fingerprint.to_owned()).or_insert_with(|| Arc::new(reader));
}

impl Reader {
    /// For a model that an `Embedder` has opened.
    pub(crate) fn of(fingerprint: &str) -> Option<Arc<Self>> {
        READERS.lock().unwrap_or_else(PoisonError::into_inner).get(fingerprint).cloned()
    }

    pub(crate) fn legibility(&self, text: &str) -> Legibility {
        let mut legibility = Legibility::default();
        for word in words(text).take(MOST_WORDS) {
            legibility.all += word.len();
            legibility.ascii += word.bytes().filter(u8::is_ascii).count();
            if self.reads(&word[..word.floor_char_boundary(LONGEST_WORD)]) {
                legibility.read += word.len();
            }
        }
        legibility
    }

    fn reads(&self, word: &str) -> bool {
        if let Some(known) = self.judged.read().unwrap_or_else(PoisonError::into_inner).get(word) {
            return *known;
        }
        let load = || {
            let mut tokenizer = Tokenizer::from_file(&self.file).ok()?;
            tokenizer.with_padding(None).with_truncation(None).ok()?;
            Some(tokenizer)
        };
        // A broken tokenizer is reported by whatever embeds with it.
        let is_read = self.tokenizer.get_or_init(load).as_ref().and_then(|tokenizer| judge(tokenizer, word));
        let is_read = is_read.unwrap_or(true);
        self.judged.write().unwrap_or_else(PoisonError::into_inner).insert(word.to_owned(), is_read);
        is_read
    }
}

fn judge(tokenizer: &Tokenizer, word: &str) -> Option<bool> {
    let encoded = tokenizer.encode(word, false).ok()?;
    let pieces: Vec<_> = encoded.get_ids().iter().filter_map(|id| tokenizer.id_to_token(*id)).collect();
    if pieces.iter().any(|piece| piece == "[UNK]" || piece == "<unk>") {
        // Only a table of whole words lacks plain letters, and to it a rare word is not a foreign one.
        return Some(word.is_ascii());
    }
    // SentencePiece may mark the start of a word with a piece of its own.
    let pieces = pieces.iter().filter(|piece| *piece != "▁").count();
    // A tokenizer may take each Chinese character for a word. One cut is usual in a known language too.
    let units = encoded.get_word_ids().chunk_by(|a, b| a == b).count();
    Some(pieces <= units + 1 || word.len() > FRAGMENT_BYTES * pieces)
}

/// Runs of letters. A script without spaces parts from its neighbours, and a name in camel case falls apart.
fn words(text: &str) -> impl Iterator<Item = &str> {
    let is_letter = |c: char| c.is_alphabetic() || is_combining_mark(c);
    text.split(move |c| !is_letter(c)).flat_map(|mut rest| {
        std::iter::from_fn(move || {
            let mut neighbours = rest.chars().zip(rest.char_indices().skip(1));
            let parts = |a: char, b: char| {
                !is_combining_mark(a) && !is_combining_mark(b) && is_unspaced(a) != is_unspaced(b)
                    || a.is_lowercase() && b.is_uppercase()
            };
            let end = neighbours.find(|(a, (_, b))| parts(*a, *b)).map_or(rest.len(), |(_, (at, _))| at);
            let word;
            (word, rest) = rest.split_at(end);
            (!word.is_empty()).then_some(word)
        })
    })
}
