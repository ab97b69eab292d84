//! Texts as TF-IDF vectors, with the weights of the library as it was, so that only an edit moves a score.

use foldhash::HashMap;

use crate::router::lexical;
use crate::text;

/// Keeps a word that every skill has from counting for nothing in a small library.
const LEAST_WEIGHT: f32 = 0.3;

/// The stems of the words that carry a topic, in order.
pub(crate) fn terms(text: &str) -> Vec<String> {
    lexical::topic_stems(&text::normalize(text)).collect()
}

/// Of length 1, unless it is empty or a part. Sorted by term, so that sums do not depend on a hash.
#[derive(Debug, Clone, Default)]
pub(super) struct Vector<'a>(Vec<(&'a str, f32)>);

impl Vector<'_> {
    pub(super) fn has(&self, term: &str) -> bool {
        self.0.binary_search_by_key(&term, |(known, _)| *known).is_ok()
    }

    /// The part that `other` lacks, at the weights that it has in the whole.
    pub(super) fn beyond(mut self, other: &Self) -> Self {
        self.0.retain(|(term, _)| !other.has(term));
        self
    }

    pub(super) fn cosine(&self, other: &Self) -> f32 {
        let weight =
            |term| other.0.binary_search_by_key(&term, |(known, _)| *known).map_or(0.0, |at| other.0[at].1);
        self.0.iter().map(|(term, own)| own * weight(*term)).sum()
    }
}

pub(super) struct Space<'a> {
    texts: usize,
    holding: HashMap<&'a str, usize>,
}

impl<'a> Space<'a> {
    pub(super) fn new(texts: impl Iterator<Item = Vec<&'a str>>) -> Self {
        let mut space = Self { texts: 0, holding: HashMap::default() };
        for mut terms in texts {
            terms.sort_unstable();
            terms.dedup();
            terms.into_iter().for_each(|term| *space.holding.entry(term).or_default() += 1);
            space.texts += 1;
        }
        space
    }

    pub(super) fn vector<'t>(&self, mut terms: Vec<&'t str>) -> Vector<'t> {
        terms.sort_unstable();
        let weigh = |run: &[&'t str]| {
            let holding = self.holding.get(run[0]).copied().unwrap_or(0);
            let rarity = ((self.texts + 1) as f32 / (holding + 1) as f32).ln() + LEAST_WEIGHT;
            (run[0], (1.0 + (run.len() as f32).ln()) * rarity)
        };
        let weights: Vec<_> = terms.chunk_by(|a, b| a == b).map(weigh).collect();
        let length = weights.iter().map(|(_, weight)| weight * weight).sum::<f32>().sqrt();
        Vector(weights.into_iter().map(|(term, weight)| (term, weight / length)).collect())
    }
}

/// Scores one text against many.
pub(super) struct Index<'a> {
    size: usize,
    postings: HashMap<&'a str, Vec<(usize, f32)>>,
}

impl<'a> Index<'a> {
    pub(super) fn new(vectors: impl Iterator<Item = Vector<'a>>) -> Self {
        let mut index = Self { size: 0, postings: HashMap::default() };
        for Vector(weights) in vectors {
            weights.into_iter().for_each(|(term, weight)| {
                index.postings.entry(term).or_default().push((index.size, weight))
            });
            index.size += 1;
        }
        index
    }

    /// The cosine with each text, in their order.
    pub(super) fn scores(&self, probe: &Vector<'_>) -> Vec<f32> {
        self.sums(probe, |own, theirs| own * theirs)
    }

    /// How much of `probe` each text holds, from 0 to 1, whatever else it holds.
    pub(super) fn shares(&self, probe: &Vector<'_>) -> Vec<f32> {
        self.sums(probe, |own, _| own * own)
    }

    fn sums(&self, probe: &Vector<'_>, part: impl Fn(f32, f32) -> f32) -> Vec<f32> {
        let mut sums = vec![0.0; self.size];
        for (term, own) in &probe.0 {
            for (text, weight) in self.postings.get(term).into_iter().flatten() {
                sums[*text] += part(*own, *weight);
            }
        }
        sums
    }
}

/// The place and value of the highest score, the first of equals.
pub(super) fn best(scores: impl Iterator<Item = (usize, f32)>) -> Option<(usize, f32)> {
    scores.reduce(|best, next| if next.1 > best.1 { next } else { best })
}
