//! Finds near-duplicate texts without comparing every pair: MinHash bands propose, exact Jaccard decides.

use std::hash::BuildHasher;

use foldhash::quality::FixedState;
use rayon::prelude::*;

use crate::router::lexical;
use crate::text;

/// The share of their distinct words that two texts must have in common.
const THRESHOLD: f64 = 0.7;

/// A pair at the threshold shares a band with probability 1 - (1 - 0.7^4)^32, over 99.98%.
const BANDS: usize = 32;
const ROWS: usize = 4;

/// How many earlier texts of one bucket a text is compared with. It keeps the work linear.
const NEIGHBOURS: usize = 4;

pub(super) struct Pair {
    pub earlier: usize,
    pub later: usize,
    pub similarity: f64,
}

/// For each text that has one, its likest near-duplicate among the candidates before it.
pub(super) fn near_duplicates(texts: &[&str]) -> Vec<Pair> {
    let sets: Vec<_> = texts.par_iter().map(|text| word_set(text)).collect();
    let signatures: Vec<_> = sets.par_iter().map(|words| signature(words)).collect();
    // For each band and text, the text before it in the same bucket.
    let previous: Vec<Vec<Option<u32>>> = (0..BANDS)
        .into_par_iter()
        .map(|band| {
            let mut last = foldhash::HashMap::default();
            signatures.iter().zip(0..).map(|(signature, index)| last.insert(signature[band], index)).collect()
        })
        .collect();
    let likest = |later: usize| {
        let bucket = |band: usize| {
            std::iter::successors(previous[band][later], |index| previous[band][*index as usize])
                .take(NEIGHBOURS)
                .collect::<Vec<_>>()
        };
        let mut candidates: Vec<_> = (0..BANDS).flat_map(bucket).map(|index| index as usize).collect();
        candidates.sort_unstable();
        candidates.dedup();
        candidates
            .into_iter()
            .map(|earlier| Pair { earlier, later, similarity: jaccard(&sets[earlier], &sets[later]) })
            .filter(|pair| pair.similarity >= THRESHOLD)
            .min_by(|a, b| b.similarity.total_cmp(&a.similarity))
    };
    (0..texts.len()).into_par_iter().filter_map(likest).collect()
}

/// The hashes of a text's distinct words, sorted.
fn word_set(text: &str) -> Vec<u64> {
    let normalized = text::normalize(text);
    let mut words: Vec<_> =
        lexical::split(&normalized).iter().map(|word| FixedState::default().hash_one(word)).collect();
    words.sort_unstable();
    words.dedup();
    words
}

fn signature(words: &[u64]) -> [u64; BANDS] {
    let mut least = [[u64::MAX; ROWS]; BANDS];
    for word in words {
        // A generator seeded with the word gives its value under each of the hash functions.
        let mut hashes = fastrand::Rng::with_seed(*word);
        least.as_flattened_mut().iter_mut().for_each(|least| *least = hashes.u64(..).min(*least));
    }
    least.map(|band| FixedState::default().hash_one(band))
}

fn jaccard(a: &[u64], b: &[u64]) -> f64 {
    let common = a.iter().filter(|word| b.binary_search(word).is_ok()).count();
    common as f64 / (a.len() + b.len() - common).max(1) as f64
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn finds_the_texts_that_comparing_every_pair_finds() {
        let mut rng = fastrand::Rng::with_seed(7);
        let mut texts: Vec<Vec<String>> = Vec::new();
        for index in 0..400 {
            let mut words = match index % 2 {
                0 => (0..20).map(|_| format!("w{}", rng.u32(..300))).collect(),
                _ => texts[rng.usize(..index)].clone(),
            };
            for _ in 0..rng.usize(..8) {
                words[rng.usize(..20)] = format!("w{}", rng.u32(..300));
            }
            texts.push(words);
        }
        let texts: Vec<_> = texts.iter().map(|words| words.join(" ")).collect();
        let sets: Vec<_> = texts.iter().map(|text| word_set(text)).collect();
        let has_twin =
            |later: &usize| sets[..*later].iter().any(|set| jaccard(set, &sets[*later]) >= THRESHOLD);
        let expected: Vec<_> = (0..texts.len()).filter(has_twin).collect();
        let found = near_duplicates(&texts.iter().map(String::as_str).collect::<Vec<_>>());
        assert!((50..200).contains(&expected.len()));
        assert_eq!(found.iter().map(|pair| pair.later).collect::<Vec<_>>(), expected);
    }
}
