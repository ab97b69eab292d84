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
const SHORTEST_WITH_EDITS: [u8; 2] = [5, 9];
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
    length: u8,
    /// A hash of its first `SHORTEST_PART` characters.
    start: u16,
    /// A bit for each of its characters.
    letters: u32,
}

impl Shape {
    fn of(word: &str) -> Self {
        let mix = |hash: u16, c: char| hash.wrapping_mul(31).wrapping_add(c as u16);
        Self {
            length: u8::try_from(word.chars().count()).unwrap_or(u8::MAX),
            start: word.chars().take(SHORTEST_PART).fold(0, mix),
            letters: word.chars().fold(0, |bits, c| bits | 1 << (c as u32 % 32)),
        }
    }

    /// Whether a word of shape `other`, which has `shared` of this one's trigrams, may be a slip away.
    fn may_be_typo(self, other: Self, shared: u8) -> bool {
        // One edit spoils at most four trigrams. Two must leave half, or nearly any word would do.
        let allowed = self.edits_allowed(other);
        (self.length.abs_diff(other.length) <= allowed)
            & (shared >= self.length.saturating_sub(4).min(self.length.div_ceil(2)))
            & ((self.letters ^ other.letters).count_ones() <= 2 * u32::from(allowed))
    }

    fn edits_allowed(self, other: Self) -> u8 {
        SHORTEST_WITH_EDITS.iter().map(|shortest| u8::from(self.length.max(other.length) >= *shortest)).sum()
    }

    /// Whether the two may start alike, or one hold the other: n characters have n - 2 trigrams.
    fn may_share_part(self, other: Self, shared: u8) -> bool {
        let (own, others) = (self.letters & !other.letters, other.letters & !self.letters);
        let only_in_shorter = if self.length <= other.length { own } else { others };
        (self.start == other.start)
            | ((shared >= self.length.min(other.length).saturating_sub(2)) & (only_in_shorter == 0))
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
            for (id, shared) in self.candidates(word, shape) {
                let (written, other) = (|| corpus.word(id), self.shapes[id]);
                let mut likeness = 0.0;
                if shape.may_be_typo(other, shared) {
                    likeness = doubt * as_typo(word, written(), shape.edits_allowed(other));
                }
                // Grammar may be mistyped, but it is no part of a longer word's meaning.
                if shape.may_share_part(other, shared) && kind_of(id) != Kind::Function {
                    likeness = as_parts(word, written()).max(likeness);
                }
                if likeness > 0.0 && Some(corpus.term_of(id)) != term {
                    alike.push((id, likeness));
                }
            }
            // "whcih" is grammar and nothing else, but a tie goes to the topic: "wether" is "weather".
            let order = |word: WordId| (kind_of(word) == Kind::Function, word);
            alike.sort_unstable_by(|a, b| b.1.total_cmp(&a.1).then_with(|| order(a.0).cmp(&order(b.0))));
            kind = alike.first().map_or(kind, |(closest, _)| kind_of(*closest));
            alike.retain(|(word, _)| kind_of(*word) == kind);
            alike.truncate(MOST_ALIKE);
            alike.shrink_to_fit();
        }
        (kind, alike)
    }

    /// The words that may be like `word`, with how many trigrams they share.
    ///
    /// Thousands share some and few pass, so the loops keep a word by moving on, which needs no branch.
    fn candidates(&self, word: &str, shape: Shape) -> Vec<(WordId, u8)> {
        thread_local! {
            static SCRATCH: RefCell<(Vec<u8>, Vec<u32>)> = const { RefCell::new((Vec::new(), Vec::new())) };
        }
        // A swap can leave a short word one trigram. Any other likeness leaves two.
        let enough = if shape.length <= SHORTEST_WITH_EDITS[0] { 1 } else { 2 };
        SCRATCH.with_borrow_mut(|(shared, found)| {
            shared.clear();
            shared.resize(self.shapes.len(), 0);
            found.resize(self.shapes.len() + 1, 0);
            let (shared, found, mut nominated, mut kept) = (&mut shared[..], &mut found[..], 0, 0);
            for words in trigrams_of(word).filter_map(|trigram| self.trigrams.get(&trigram)) {
                for id in words {
                    let count = shared[*id as WordId].saturating_add(1);
                    (shared[*id as WordId], found[nominated]) = (count, *id);
                    nominated += usize::from(count == enough);
                }
            }
            for place in 0..nominated {
                let id = found[place];
                let (other, count) = (self.shapes[id as WordId], shared[id as WordId]);
                found[kept] = id;
                kept += usize::from(shape.may_be_typo(other, count) | shape.may_share_part(other, count));
            }
            found[..kept].iter().map(|id| (*id as WordId, shared[*id as WordId])).collect()
        })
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

/// The share of characters that are right, if few enough are wrong. A swap is one edit.
fn as_typo(typed: &str, written: &str, edits_allowed: u8) -> f32 {
    // "night" is no slip for "light": people seldom miss a word's first key.
    if typed.chars().skip(1).eq(written.chars().skip(1)) {
        return 0.0;
    }
    // What the two start and end with takes no edit, and the rest is far quicker to compare.
    let start =
        typed.floor_char_boundary(typed.bytes().zip(written.bytes()).take_while(|(a, b)| a == b).count());
    let (a, b) = (&typed[start..], &written[start..]);
    let same = a.bytes().rev().zip(b.bytes().rev()).take_while(|(a, b)| a == b).count();
    let end = a.len() - a.ceil_char_boundary(a.len() - same);
    match strsim::osa_distance(&a[..a.len() - end], &b[..b.len() - end]) {
        edits if edits > edits_allowed.into() => 0.0,
        edits => 1.0 - edits as f32 / typed.chars().count().max(written.chars().count()) as f32,
    }
}

/// The square of the share of two words that is a common start, or one inside the other, from a half up.
fn as_parts(a: &str, b: &str) -> f32 {
    let (short, long) = if a.len() <= b.len() { (a, b) } else { (b, a) };
    let part = if long.contains(short) {
        short.chars().count()
    } else {
        a.chars().zip(b.chars()).take_while(|(a, b)| a == b).count()
    };
    let share = 2.0 * part as f32 / (a.chars().count() + b.chars().count()) as f32;
    if part < SHORTEST_PART || share < 0.5 { 0.0 } else { share * share }
}
