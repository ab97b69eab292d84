//! Finds the library's words that are spelled like a given one.
//!
//! Indexes of character trigrams and of starts nominate candidates, and only those are compared. An unspaced script
//! needs none of this: its words are already characters and pairs, of which a slip spoils few.

use compact_str::CompactString;
use foldhash::HashMap;

use crate::router::lexical::{Corpus, WordId};
use crate::text::{WordKind, is_unspaced};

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

/// Three characters in one number, which compares in one step.
type Trigram = u64;
const CHAR_BITS: u32 = 21;

pub(super) struct Spellings {
    trigrams: HashMap<Trigram, Holders>,
    /// The words that start with each `SHORTEST_PART` characters.
    starts: HashMap<CompactString, Vec<u32>>,
    /// For each term, its words.
    forms: Vec<Vec<WordId>>,
}

/// The words that have one trigram, shortest first.
#[derive(Default)]
struct Holders {
    words: Vec<(u32, Shape)>,
    /// For each length, how many of them are shorter.
    shorter: Vec<u32>,
}

impl Holders {
    fn push(&mut self, id: u32, shape: Shape) {
        self.shorter.resize(usize::from(shape.length) + 1, self.words.len() as u32);
        self.words.push((id, shape));
    }

    fn between(&self, shortest: u8, longest: u8) -> &[(u32, Shape)] {
        let start =
            |length: usize| self.shorter.get(length).map_or(self.words.len(), |count| *count as usize);
        &self.words[start(shortest.into())..start(usize::from(longest) + 1)]
    }
}

/// Enough of a word to rule out most candidates without reading them.
#[derive(Debug, Clone, Copy)]
struct Shape {
    length: u8,
    /// A bit for each of its characters.
    letters: u32,
}

impl Shape {
    fn of(word: &str) -> Self {
        Self {
            length: u8::try_from(word.chars().count()).unwrap_or(u8::MAX),
            letters: word.chars().fold(0, |bits, c| bits | 1 << (c as u32 % 32)),
        }
    }

    /// Whether a word of shape `other` may be a slip away.
    fn may_be_typo(self, other: Self) -> bool {
        let allowed = self.edits_allowed(other);
        (self.letters ^ other.letters).count_ones() <= 2 * u32::from(allowed)
            && self.length.abs_diff(other.length) <= allowed
    }

    fn edits_allowed(self, other: Self) -> u8 {
        SHORTEST_WITH_EDITS.iter().map(|shortest| u8::from(self.length.max(other.length) >= *shortest)).sum()
    }

    /// How many of its trigrams a slip must leave. One edit spoils at most four. Two must leave half, or nearly any
    /// word would do. Only a swap in a short word leaves just one.
    fn trigrams_left(self) -> usize {
        let least = if self.length <= SHORTEST_WITH_EDITS[0] { 1 } else { 2 };
        self.length.saturating_sub(4).min(self.length.div_ceil(2)).max(least).into()
    }
}

impl Spellings {
    pub(super) fn new(corpus: &Corpus) -> Self {
        let mut forms = vec![Vec::new(); corpus.term_count()];
        (0..corpus.word_count()).for_each(|id| forms[corpus.term_of(id)].push(id));
        let spelt = (0..corpus.word_count()).filter(|id| has_spelling(corpus.word(*id)));
        let mut spelt: Vec<_> = spelt.map(|id| (id as u32, Shape::of(corpus.word(id)))).collect();
        spelt.sort_by_key(|(_, shape)| shape.length);
        let mut spellings = Self { trigrams: HashMap::default(), starts: HashMap::default(), forms };
        for (id, shape) in spelt {
            let word = corpus.word(id as WordId);
            spellings.starts.entry(start_of(word).into()).or_default().push(id);
            for trigram in trigrams_of(word) {
                spellings.trigrams.entry(trigram).or_default().push(id, shape);
            }
        }
        spellings
    }

    /// The kind of `word`, and the words like it with their likeness, closest first.
    pub(super) fn alike(&self, corpus: &Corpus, word: &str) -> (WordKind, Vec<(WordId, f32)>) {
        let (mut kind, term) = corpus.look_up(word);
        let forms = term.map_or(&[][..], |term| &self.forms[term]);
        let mut alike: Vec<_> = forms
            .iter()
            .map(|&form| (form, if corpus.word(form) == word { 1.0 } else { SAME_STEM }))
            .collect();
        let kind_of = |word| corpus.kind(corpus.term_of(word));
        if kind == WordKind::Topic && has_spelling(word) {
            let doubt = if term.is_some() { KNOWN_WORD_AS_TYPO } else { 1.0 };
            let typos = self.typos(corpus, word).map(|(id, likeness)| (id, doubt * likeness));
            // Grammar may be mistyped, but it is no part of a longer word's meaning.
            let kin = self.kin(corpus, word).filter(|id| kind_of(*id) != WordKind::Function);
            let others = typos.chain(kin.map(|id| (id, as_parts(word, corpus.word(id)))));
            alike
                .extend(others.filter(|(id, likeness)| *likeness > 0.0 && Some(corpus.term_of(*id)) != term));
            alike.sort_unstable_by(|a, b| a.0.cmp(&b.0).then(b.1.total_cmp(&a.1)));
            alike.dedup_by_key(|(id, _)| *id);
            // "whcih" is grammar and nothing else, but a tie goes to the topic: "wether" is "weather".
            let order = |word: WordId| (kind_of(word) == WordKind::Function, word);
            alike.sort_unstable_by(|a, b| b.1.total_cmp(&a.1).then_with(|| order(a.0).cmp(&order(b.0))));
            kind = alike.first().map_or(kind, |(closest, _)| kind_of(*closest));
            alike.retain(|(word, _)| kind_of(*word) == kind);
            alike.truncate(MOST_ALIKE);
            alike.shrink_to_fit();
        }
        (kind, alike)
    }

    /// The words that have `trigram`, from the `shortest` length to the `longest`.
    fn holding(&self, trigram: Trigram, shortest: u8, longest: u8) -> &[(u32, Shape)] {
        self.trigrams.get(&trigram).map_or(&[], |holders| holders.between(shortest, longest))
    }

    /// The words of which `word` may be a slip, with their likeness.
    fn typos<'a>(&self, corpus: &'a Corpus, word: &'a str) -> impl Iterator<Item = (WordId, f32)> + 'a {
        let shape = Shape::of(word);
        let reach = shape.edits_allowed(Shape { length: shape.length.saturating_add(2), ..shape });
        let (shortest, longest) = (shape.length - reach, shape.length.saturating_add(reach));
        let mut lists: Vec<_> =
            trigrams_of(word).map(|trigram| self.holding(trigram, shortest, longest)).collect();
        // A word that has so many of the trigrams has one of the rarer ones.
        lists.sort_unstable_by_key(|words| words.len());
        lists.truncate(lists.len() + 1 - shape.trigrams_left());
        let mut close = Vec::new();
        lists
            .iter()
            .for_each(|words| close.extend(words.iter().filter(|(_, other)| shape.may_be_typo(*other))));
        close.sort_unstable_by_key(|(id, _): &(u32, Shape)| *id);
        close.dedup_by_key(|(id, _)| *id);
        let own: Vec<_> = trigrams_of(word).collect();
        let mut theirs = Vec::with_capacity(longest.into());
        close.into_iter().filter_map(move |(id, other)| {
            let written = corpus.word(id as WordId);
            theirs.clear();
            theirs.extend(trigrams_of(written));
            let shared = own.iter().filter(|trigram| theirs.contains(trigram)).count();
            (shared >= shape.trigrams_left())
                .then(|| (id as WordId, as_typo(word, written, shape.edits_allowed(other))))
        })
    }

    /// The words that start as `word` does, that it holds, or that may hold it.
    fn kin<'a>(&'a self, corpus: &'a Corpus, word: &'a str) -> impl Iterator<Item = WordId> + 'a {
        let shape = Shape::of(word);
        let starting = self.starts.get(start_of(word)).into_iter().flatten().map(|id| *id as WordId);
        let parts = word.char_indices().skip(1).flat_map(move |(start, _)| {
            let rest = &word[start..];
            rest.char_indices().skip(SHORTEST_PART - 1).map(move |(last, c)| &rest[..last + c.len_utf8()])
        });
        let held = parts.filter_map(|part| corpus.find_word(part).filter(|_| has_spelling(part)));
        let inner = trigrams_of(word).skip(1).take(word.chars().count() - 2);
        let longer = inner.map(|trigram| self.holding(trigram, shape.length.saturating_add(1), u8::MAX));
        let holders = longer.min_by_key(|words| words.len()).into_iter().flatten();
        let holders = holders.filter(move |(_, other)| shape.letters & !other.letters == 0);
        starting.chain(held).chain(holders.map(|(id, _)| *id as WordId))
    }
}

fn start_of(word: &str) -> &str {
    word.char_indices().nth(SHORTEST_PART).map_or(word, |(end, _)| &word[..end])
}

/// Numbers that differ in a digit are different numbers, and a short word is like too many others.
fn has_spelling(word: &str) -> bool {
    word.chars().nth(SHORTEST_PART - 1).is_some()
        && !word.starts_with(is_unspaced)
        && word.contains(char::is_alphabetic)
}

/// As many as `word` has characters: its two ends are marked by spaces.
fn trigrams_of(word: &str) -> impl Iterator<Item = Trigram> {
    let slide = |window: &mut Trigram, c: char| {
        *window = (*window << CHAR_BITS | Trigram::from(c)) & ((1 << (3 * CHAR_BITS)) - 1);
        Some(*window)
    };
    word.chars().chain([' ']).scan(Trigram::from(' '), slide).skip(1)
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
