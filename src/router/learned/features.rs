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
/// How much of its weight a very late word loses. A text says what it wants first, and then gives details.
const FOR_LATENESS: f32 = 0.7;
/// A word this many bytes in loses half as much.
const LATE: f32 = 85.0;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Sort {
    Word,
    Pair,
    Letters,
}

impl Sort {
    pub(super) fn of(feature: Feature) -> Self {
        match feature >> SORT_SHIFT {
            0 => Self::Word,
            1 => Self::Pair,
            _ => Self::Letters,
        }
    }

    pub(super) fn weight(self) -> f32 {
        if self == Self::Pair { PAIR_WEIGHT } else { 1.0 }
    }

    /// FNV-1a, which is the same on every machine and in every release.
    fn feature(self, parts: &[&[u8]]) -> Feature {
        let mut hash = 0xcbf2_9ce4_8422_2325_u64;
        for part in parts {
            for byte in *part {
                hash = (hash ^ u64::from(*byte)).wrapping_mul(0x100_0000_01b3);
            }
        }
        (self as u32) << SORT_SHIFT | (hash.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> (64 - SORT_SHIFT)) as u32
    }
}

/// Calls `found` with each occurrence of a feature in normalised text, and where its word starts.
pub(super) fn each(normalized: &str, mut found: impl FnMut(Feature, usize)) {
    let (mut previous, mut padded, mut starts) = (None::<Feature>, String::new(), Vec::new());
    for word in text::words(normalized) {
        let mut found = |feature| found(feature, text::offset_in(normalized, word));
        let stem = text::with_stem(word, |stem| Sort::Word.feature(&[stem.as_bytes()]));
        found(stem);
        // The words of an unspaced script are pairs already.
        if let Some(previous) = previous.replace(stem).filter(|_| !word.starts_with(text::is_unspaced)) {
            found(Sort::Pair.feature(&[&previous.to_le_bytes(), &stem.to_le_bytes()]));
        }
        padded.clear();
        padded.extend([" ", word, " "]);
        starts.clear();
        starts.extend(padded.char_indices().map(|(start, _)| start).chain([padded.len()]));
        for run in starts.windows(RUN_OF_LETTERS + 1) {
            found(Sort::Letters.feature(&[&padded.as_bytes()[run[0]..run[RUN_OF_LETTERS]]]));
        }
    }
}

/// Each word of normalised text that is not grammar, after its stem's feature.
pub(super) fn topics(normalized: &str) -> impl Iterator<Item = (Feature, &str)> {
    text::words(normalized).into_iter().filter_map(|word| {
        text::with_stem(word, |stem| {
            let is_topic = text::WordKind::of(stem) == text::WordKind::Topic;
            is_topic.then(|| (Sort::Word.feature(&[stem.as_bytes()]), word))
        })
    })
}

/// How often each feature occurs in normalised text, damped, and turned down if it first comes late.
pub(super) fn counted(normalized: &str) -> Vector {
    let mut found = Vec::new();
    each(normalized, |feature, start| found.push((feature, start as u32)));
    found.sort_unstable();
    let weighed = |run: &[(Feature, u32)]| {
        let (feature, start) = (run[0].0, run[0].1 as f32);
        let earliness = 1.0 - FOR_LATENESS * start / (start + LATE);
        (feature, Sort::of(feature).weight() * (1.0 + (run.len() as f32).ln()) * earliness)
    };
    found.chunk_by(|a, b| a.0 == b.0).map(weighed).collect()
}

/// Each feature once, with the sum of its weights.
pub(super) fn summed(mut found: Vec<(Feature, f32)>) -> Vector {
    found.sort_unstable_by_key(|(feature, _)| *feature);
    let runs = found.chunk_by(|a, b| a.0 == b.0);
    runs.map(|run| (run[0].0, run.iter().map(|(_, weight)| weight).sum())).collect()
}

/// The words and pairs, which come before the letters.
pub(super) fn words(vector: &[(Feature, f32)]) -> &[(Feature, f32)] {
    &vector[..vector.partition_point(|(feature, _)| Sort::of(*feature) != Sort::Letters)]
}

pub(super) fn length(vector: &[(Feature, f32)]) -> f32 {
    vector.iter().map(|(_, weight)| weight * weight).sum::<f32>().sqrt()
}

/// Scales weights that rarity has multiplied to unit length, of which the letters get their share.
pub(super) fn balance(vector: &mut [(Feature, f32)]) {
    let middle = words(vector).len();
    let (words, letters) = vector.split_at_mut(middle);
    for (part, share) in [(words, 1.0 - LETTERS_SHARE), (letters, LETTERS_SHARE)] {
        let scale = share.sqrt() / length(part).max(f32::MIN_POSITIVE);
        part.iter_mut().for_each(|(_, weight)| *weight *= scale);
    }
}
