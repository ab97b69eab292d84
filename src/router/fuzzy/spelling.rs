//! Finds the library's words that are spelled like a given one.
//!
//! Shared character trigrams nominate candidates, and only those are compared. An unspaced script
//! needs none of this: its words are already characters and pairs, of which a slip spoils few.

use std::cell::RefCell;

use foldhash::HashMap;

use crate::router::lexical::{Corpus, Kind, WordId};
use crate::text::is_unspaced;

/// The likeness of two forms of one word, such as "plan" and "planning".
const SAME_STEM: f32 = 0.9;
/// A word that the library has is probably meant, so a reading of it as a typo counts this much.
const KNOWN_WORD_AS_TYPO: f32 = 0.4;
/// The shortest word in which one slip, and two, still leave it recognisable.
const SHORTEST_WITH_EDITS: [usize; 2] = [5, 9];
/// The shortest part that relates two words, as "book" does "notebook".
const SHORTEST_PART: usize = 4;
/// Bounds the work for one word in a huge vocabulary.
const MOST_ALIKE: usize = 16;

type Trigram = [char; 3];

pub(super) struct Spellings {
    trigrams: HashMap<Trigram, Vec<u32>>,
    shapes: Vec<Shape>,
    /// For each term, its words.
    forms: Vec<Vec<WordId>>,
}

/// Enough of a word to rule out most candidates without reading them.
#[derive(Debug, Clone, Copy)]
struct Shape {
    length: usize,
    /// A bit for each of its characters.
    letters: u32,
}

impl Shape {
    fn of(word: &str) -> Self {
        Self {
            length: word.chars().count(),
            letters: word.chars().fold(0, |bits, c| bits | 1 << (c as u32 % 32)),
        }
    }
}

impl Spellings {
    pub(super) fn new(corpus: &Corpus) -> Self {
        let mut trigrams = HashMap::<Trigram, Vec<u32>>::default();
        let mut forms = vec![Vec::new(); corpus.term_count()];
        let mut shapes = Vec::with_capacity(corpus.word_count());
        for id in 0..corpus.word_count() {
            let word = corpus.word(id);
            forms[corpus.term_of(id)].push(id);
            shapes.push(Shape::of(word));
            if has_spelling(word) {
                for trigram in trigrams_of(word) {
                    let words = trigrams.entry(trigram).or_default();
                    if words.last() != Some(&(id as u32)) {
                        words.push(id as u32);
                    }
                }
            }
        }
        Self { trigrams, shapes, forms }
    }

    /// The kind of `word`, and the words like it with their likeness, closest first.
    pub(super) fn alike(&self, corpus: &Corpus, word: &str) -> (Kind, Vec<(WordId, f32)>) {
        let (mut kind, term) = corpus.look_up(word);
        let forms = term.map_or(&[][..], |term| &self.forms[term]);
        let mut alike: Vec<_> = forms
            .iter()
            .map(|&form| (form, if corpus.word(form) == word { 1.0 } else { SAME_STEM }))
            .collect();
        let kind_of = |word| corpus.kind(corpus.term_of(word));
        if kind == Kind::Topic && has_spelling(word) {
            let shape = Shape::of(word);
            let doubt = if term.is_some() { KNOWN_WORD_AS_TYPO } else { 1.0 };
            self.for_each_candidate(word, |id, shared| {
                let pair = Pair { words: [word, corpus.word(id)], shapes: [shape, self.shapes[id]], shared };
                let (typo, part) = (pair.as_typo() * doubt, pair.as_parts());
                if typo.max(part) > 0.0 && Some(corpus.term_of(id)) != term {
                    // Grammar may be mistyped, but it is no part of a longer word's meaning.
                    let likeness = if kind_of(id) == Kind::Function { typo } else { typo.max(part) };
                    alike.extend((likeness > 0.0).then_some((id, likeness)));
                }
            });
            // "whcih" is grammar and nothing else, but a tie goes to the topic: "wether" is "weather".
            let order = |word: WordId| (kind_of(word) == Kind::Function, word);
            alike.sort_unstable_by(|a, b| b.1.total_cmp(&a.1).then_with(|| order(a.0).cmp(&order(b.0))));
            kind = alike.first().map_or(kind, |(closest, _)| kind_of(*closest));
            alike.retain(|(word, _)| kind_of(*word) == kind);
            alike.truncate(MOST_ALIKE);
        }
        (kind, alike)
    }

    /// Calls `each` with every word that shares a trigram with `word`, and how many it shares.
    fn for_each_candidate(&self, word: &str, mut each: impl FnMut(WordId, usize)) {
        thread_local! {
            /// All zeros between calls.
            static SHARED: RefCell<Vec<u8>> = const { RefCell::new(Vec::new()) };
        }
        let lists: Vec<_> = trigrams_of(word).filter_map(|trigram| self.trigrams.get(&trigram)).collect();
        let candidates = || lists.iter().copied().flatten().map(|id| *id as WordId);
        SHARED.with_borrow_mut(|shared| {
            shared.resize(self.shapes.len().max(shared.len()), 0);
            candidates().for_each(|id| shared[id] = shared[id].saturating_add(1));
            candidates().for_each(|id| match std::mem::take(&mut shared[id]) {
                0 => {}
                count => each(id, count.into()),
            });
        });
    }
}

/// Numbers that differ in a digit are different numbers, and a short word is like too many others.
fn has_spelling(word: &str) -> bool {
    word.chars().nth(SHORTEST_PART - 1).is_some()
        && !word.starts_with(is_unspaced)
        && word.contains(char::is_alphabetic)
}

/// As many as `word` has characters: its two ends are marked by spaces.
fn trigrams_of(word: &str) -> impl Iterator<Item = Trigram> {
    let slide = |window: &mut Trigram, c| {
        *window = [window[1], window[2], c];
        Some(*window)
    };
    word.chars().chain([' ']).scan([' '; 3], slide).skip(1)
}

/// A request's word and one of the library's.
struct Pair<'a> {
    words: [&'a str; 2],
    shapes: [Shape; 2],
    /// How many of the first's trigrams the second has.
    shared: usize,
}

impl Pair<'_> {
    /// The share of characters that are right, if few enough are wrong. A swap is one edit.
    fn as_typo(&self) -> f32 {
        let ([a, b], [typed, written]) = (self.shapes, self.words);
        let longest = a.length.max(b.length);
        let allowed = SHORTEST_WITH_EDITS.iter().filter(|shortest| longest >= **shortest).count();
        // One edit spoils at most four trigrams, and changes at most two letters' bits.
        if a.length.abs_diff(b.length) > allowed
            || self.shared + 4 * allowed < a.length
            || (a.letters ^ b.letters).count_ones() as usize > 2 * allowed
        {
            return 0.0;
        }
        // "night" is no slip for "light": people seldom miss a word's first key.
        let rhyme = a.length == b.length && typed.chars().skip(1).eq(written.chars().skip(1));
        let edits = strsim::osa_distance(typed, written);
        if rhyme || edits > allowed { 0.0 } else { 1.0 - edits as f32 / longest as f32 }
    }

    /// How much of the two words is a common start, or one inside the other.
    fn as_parts(&self) -> f32 {
        let ([a, b], [typed, written]) = (self.shapes, self.words);
        // The part must be half of the two words, and a part of n characters has n - 2 trigrams.
        let needed = SHORTEST_PART.max((a.length + b.length).div_ceil(4));
        if self.shared + 2 < needed {
            return 0.0;
        }
        let (short, long) = if a.length <= b.length { (typed, written) } else { (written, typed) };
        let inside = a.letters | b.letters == if a.length <= b.length { b.letters } else { a.letters };
        let part = if inside && long.contains(short) {
            a.length.min(b.length)
        } else {
            typed.chars().zip(written.chars()).take_while(|(a, b)| a == b).count()
        };
        if part < needed { 0.0 } else { (2.0 * part as f32 / (a.length + b.length) as f32).powi(2) }
    }
}
