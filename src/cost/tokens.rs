//! Counts tokens from tables that `build.rs` wrote, so there is nothing to load.

mod slot;

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::sync::LazyLock;

use rayon::prelude::*;
use regex_automata::dfa::{Automaton, dense};
use regex_automata::util::wire::AlignAs;
use regex_automata::{Anchored, Input};
use serde::{Deserialize, Serialize};

/// A longer text is counted in parallel, in parts of at least this many bytes.
const PART: usize = 32 << 10;
const MOST_PARTS: usize = 16;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub(crate) enum Tokenizer {
    #[default]
    #[serde(alias = "o200k_base")]
    O200k,
    #[serde(alias = "cl100k_base")]
    Cl100k,
}

struct Encoding {
    splitter: dense::DFA<&'static [u32]>,
    bytes: &'static [u8],
    starts: &'static [[u8; 4]],
    slots: &'static [[u8; 4]],
}

macro_rules! encoding {
    ($name:literal) => {
        LazyLock::new(|| {
            static SPLITTER: &AlignAs<[u8], u32> = &AlignAs {
                _align: [],
                bytes: *include_bytes!(concat!(env!("OUT_DIR"), "/", $name, ".splitter")),
            };
            Encoding {
                splitter: dense::DFA::from_bytes(&SPLITTER.bytes).expect("build.rs wrote a valid DFA").0,
                bytes: include_bytes!(concat!(env!("OUT_DIR"), "/", $name, ".bytes")),
                starts: include_bytes!(concat!(env!("OUT_DIR"), "/", $name, ".starts")).as_chunks().0,
                slots: include_bytes!(concat!(env!("OUT_DIR"), "/", $name, ".slots")).as_chunks().0,
            }
        })
    };
}

static O200K: LazyLock<Encoding> = encoding!("o200k");
static CL100K: LazyLock<Encoding> = encoding!("cl100k");

impl Tokenizer {
    /// The tokens of `text` as ordinary text: `<|endoftext|>` is no special token.
    pub(crate) fn count(self, text: &str) -> usize {
        let encoding: &Encoding = match self {
            Self::O200k => &O200K,
            Self::Cl100k => &CL100K,
        };
        if text.len() <= PART {
            return encoding.count(text);
        }
        parts(text, PART.max(text.len() / MOST_PARTS)).par_iter().map(|part| encoding.count(part)).sum()
    }
}

/// The larger of the two counts, for a limit that must hold under either tokenizer.
pub(crate) fn most_tokens(text: &str) -> usize {
    Tokenizer::O200k.count(text).max(Tokenizer::Cl100k.count(text))
}

/// Cuts `text` at line starts that no token can span.
fn parts(mut text: &str, length: usize) -> Vec<&str> {
    let mut parts = Vec::new();
    loop {
        let is_boundary = |at: &usize| {
            text.as_bytes()[at - 1] == b'\n'
                && !text[*at..].starts_with('/')
                && text[*at..].trim_start_matches(' ').starts_with(|c: char| !c.is_whitespace())
        };
        let (part, rest) = text.split_at((length..text.len()).find(is_boundary).unwrap_or(text.len()));
        parts.push(part);
        if rest.is_empty() {
            return parts;
        }
        text = rest;
    }
}

impl Encoding {
    fn count(&self, mut text: &str) -> usize {
        // A text repeats its rare words, and merging one takes a dozen look-ups.
        let (mut tokens, mut merger, mut merged) = (0, Merger::default(), foldhash::HashMap::default());
        while !text.is_empty() {
            let (piece, rest) = text.split_at(self.piece_length(text));
            let piece = piece.as_bytes();
            tokens += if self.rank(piece).is_some() {
                1
            } else {
                *merged.entry(piece).or_insert_with(|| merger.count(self, piece))
            };
            text = rest;
        }
        tokens
    }

    fn piece_length(&self, text: &str) -> usize {
        let found = self.splitter.try_search_fwd(&Input::new(text).anchored(Anchored::Yes));
        // The pattern matches every character.
        let Ok(Some(found)) = found else { return text.len() };
        let (end, is_spaces) = (found.offset(), found.pattern().as_usize() == 1);
        // A run of spaces leaves its last one to the word that follows.
        match text[..end].char_indices().next_back() {
            Some((last, _)) if is_spaces && last > 0 && end < text.len() => last,
            _ => end,
        }
    }

    fn rank(&self, token: &[u8]) -> Option<u32> {
        let (mut index, tag) = slot::locate(token, self.slots.len());
        let start = |rank: u32| u32::from_le_bytes(self.starts[rank as usize]) as usize;
        loop {
            let entry = u32::from_le_bytes(self.slots[index]);
            if entry == slot::EMPTY {
                return None;
            }
            let rank = entry & slot::RANK_MASK;
            if entry - rank == tag && &self.bytes[start(rank)..start(rank + 1)] == token {
                return Some(rank);
            }
            index = (index + 1) & (self.slots.len() - 1);
        }
    }
}

/// Byte-pair merging in O(n log n), with buffers that are reused from piece to piece.
#[derive(Default)]
struct Merger {
    /// For the byte that starts a token: where the tokens before and after it start.
    links: Vec<(usize, usize)>,
    /// The rank, start and end of each pair that could merge. Stale ones are skipped.
    pairs: BinaryHeap<Reverse<(u32, usize, usize)>>,
}

impl Merger {
    const MERGED: usize = usize::MAX;

    fn count(&mut self, encoding: &Encoding, piece: &[u8]) -> usize {
        let Self { links, pairs } = self;
        let pair = |start: usize, end: usize| Some(Reverse((encoding.rank(&piece[start..end])?, start, end)));
        links.clear();
        links.extend((0..piece.len()).map(|start| (start.saturating_sub(1), start + 1)));
        pairs.extend((2..=piece.len()).filter_map(|end| pair(end - 2, end)));
        let mut tokens = piece.len();
        while let Some(Reverse((_, start, end))) = pairs.pop() {
            let (before, middle) = links[start];
            if links.get(middle).is_none_or(|(_, after)| *after != end) {
                continue;
            }
            tokens -= 1;
            links[middle].1 = Self::MERGED;
            links[start].1 = end;
            if start > 0 {
                pairs.extend(pair(before, end));
            }
            if let Some((previous, after)) = links.get_mut(end) {
                *previous = start;
                pairs.extend(pair(start, *after));
            }
        }
        tokens
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const FRAGMENTS: &str = "the|Router|HTTP|camelCase|ing|x|'s|'LL|'ſ|’t|'|1|2024|½|٣| | |  |\t|\n|\n|\r\n|\r|\u{a0}|\u{3000}|\
        \u{85}|\u{2028}|\u{200b}|/|//|.|-|<|>|&amp;|**|<|endoftext|>|é|e\u{301}|\u{301}|ǅ|ʰ|Straße|Привет|ΟΔΟΣ|礼物|の|\
        カード|선물|ภาษา|हिन्दी|مرحبا|שלום|🎁|👩‍👩‍👧|𝐀|\0|\u{feff}";

    fn references() -> [(Tokenizer, &'static bpe_openai::Tokenizer); 2] {
        [(Tokenizer::O200k, bpe_openai::o200k_base()), (Tokenizer::Cl100k, bpe_openai::cl100k_base())]
    }

    #[test]
    fn counts_equal_the_reference_whole_and_in_parts() {
        let fragments: Vec<_> = FRAGMENTS.split('|').collect();
        let mut rng = fastrand::Rng::with_seed(5);
        for _ in 0..4000 {
            let mut text = String::new();
            for _ in 0..rng.usize(..24) {
                match rng.u8(..12) {
                    0 => text.push(rng.char(..'\u{1ffff}')),
                    1 => text.push_str(&fragments[rng.usize(..fragments.len())].repeat(rng.usize(..20))),
                    _ => text.push_str(fragments[rng.usize(..fragments.len())]),
                }
            }
            for (tokenizer, reference) in references() {
                let expected = reference.count(&text);
                assert_eq!(tokenizer.count(&text), expected, "{tokenizer} {text:?}");
                let in_parts: usize = parts(&text, 1).iter().map(|part| tokenizer.count(part)).sum();
                assert_eq!(in_parts, expected, "{tokenizer} in parts {text:?}");
            }
        }
    }

    #[test]
    fn a_huge_word_is_counted_exactly() {
        let mut rng = fastrand::Rng::with_seed(6);
        let letters: String = (0..64 << 10).map(|_| rng.lowercase()).collect();
        for word in [letters, "x".repeat(64 << 10), " ".repeat(64 << 10), "礼".repeat(20_000)] {
            for (tokenizer, reference) in references() {
                assert_eq!(tokenizer.count(&word), reference.count(&word));
            }
        }
    }
}
