//! A text as hashed features: its stems, their pairs, and the runs of letters in its words.
//!
//! Hashing needs no vocabulary, so a stored model holds no word of the requests that it was trained on.

use crate::text;

/// Its top two bits are its [`Sort`].
pub(crate) type Feature = u32;

/// Features in ascending order, each once, with their weights.
pub(super) type Vector = Vec<(Feature, f32)>;

const SORT_SHIFT: u32 = 30;

/// Runs of three to five letters route no better than runs of four alone.
const RUN_OF_LETTERS: usize = 4;
/// What a pair counts beside a word.
const PAIR_WEIGHT: f32 = 0.75;
/// The letters' share of a text's squared length. The words and pairs have the rest.
const LETTERS_SHARE: f32 = 0.35;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Sort {
    /// A dimension of an embedding.
    Embedding,
    Word,
    Pair,
    Letters,
}

impl Sort {
    pub(super) fn of(feature: Feature) -> Self {
        [Self::Embedding, Self::Word, Self::Pair, Self::Letters][(feature >> SORT_SHIFT) as usize]
    }

    /// FNV-1a, which is the same on every machine and in every release.
    fn feature(self, parts: &[&[u8]]) -> Feature {
        let bytes = parts.iter().flat_map(|part| part.iter().chain(&[0]));
        let hash = bytes.fold(0xcbf2_9ce4_8422_2325_u64, |hash, byte| {
            (hash ^ u64::from(*byte)).wrapping_mul(0x100_0000_01b3)
        });
        (self as u32) << SORT_SHIFT | (hash.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> (64 - SORT_SHIFT)) as u32
    }
}

/// How often each feature occurs in normalised text, damped. `embedding` may be empty.
pub(super) fn counted(normalized: &str, embedding: &[f32]) -> Vector {
    let mut found: Vector = (0..).zip(embedding.iter().copied()).collect();
    let (mut previous, mut padded, mut starts) = (None::<Feature>, String::new(), Vec::new());
    for word in text::words(normalized) {
        let stem = text::with_stem(word, |stem| Sort::Word.feature(&[stem.as_bytes()]));
        found.push((stem, 1.0));
        if let Some(previous) = previous.replace(stem) {
            found.push((Sort::Pair.feature(&[&previous.to_le_bytes(), &stem.to_le_bytes()]), PAIR_WEIGHT));
        }
        padded.clear();
        padded.extend([" ", word, " "]);
        starts.clear();
        starts.extend(padded.char_indices().map(|(start, _)| start).chain([padded.len()]));
        for run in starts.windows(RUN_OF_LETTERS + 1) {
            found.push((Sort::Letters.feature(&[&padded.as_bytes()[run[0]..run[RUN_OF_LETTERS]]]), 1.0));
        }
    }
    found.sort_unstable_by_key(|(feature, _)| *feature);
    let runs = found.chunk_by(|a, b| a.0 == b.0);
    runs.map(|run| (run[0].0, run[0].1 * (1.0 + (run.len() as f32).ln()))).collect()
}

/// Scales weights that rarity has multiplied: the embedding to unit length, and the rest together too.
pub(super) fn balance(vector: &mut [(Feature, f32)]) {
    let share = |feature| match Sort::of(feature) {
        Sort::Embedding => 1.0,
        Sort::Word | Sort::Pair => 1.0 - LETTERS_SHARE,
        Sort::Letters => LETTERS_SHARE,
    };
    for run in vector.chunk_by_mut(|a, b| share(a.0) == share(b.0)) {
        let squares: f32 = run.iter().map(|(_, weight)| weight * weight).sum();
        let scale = (share(run[0].0) / squares.max(f32::MIN_POSITIVE)).sqrt();
        run.iter_mut().for_each(|(_, weight)| *weight *= scale);
    }
}
