//! Which texts have each term, how rare that makes it, and texts as TF-IDF vectors.

use compact_str::CompactString;
use foldhash::HashMap;

/// Keeps a word that every skill has from counting for nothing in a small library.
const LEAST_WEIGHT: f32 = 0.3;

/// Texts go by their place, and terms are numbered as they first appear.
#[derive(Default)]
pub(crate) struct TermIndex {
    texts: usize,
    numbers: HashMap<CompactString, usize>,
    holders: Vec<Vec<usize>>,
}

impl TermIndex {
    pub(crate) fn new(texts: impl IntoIterator<Item = impl IntoIterator<Item = impl AsRef<str>>>) -> Self {
        let mut index = Self::default();
        for terms in texts {
            for term in terms {
                let number = *index.numbers.entry(term.as_ref().into()).or_insert(index.holders.len());
                index.holders.resize_with(index.numbers.len(), Vec::new);
                if index.holders[number].last() != Some(&index.texts) {
                    index.holders[number].push(index.texts);
                }
            }
            index.texts += 1;
        }
        index
    }

    pub(crate) fn number(&self, term: &str) -> Option<usize> {
        self.numbers.get(term).copied()
    }

    /// The texts that have `term`, in order.
    pub(crate) fn holders(&self, term: &str) -> &[usize] {
        self.number(term).map_or(&[], |number| self.holders[number].as_slice())
    }

    /// The holders of each term, by its number.
    pub(crate) fn all_holders(&self) -> &[Vec<usize>] {
        &self.holders
    }

    /// The weight of a term that so many texts have.
    pub(crate) fn rarity(&self, holders: usize) -> f32 {
        ((self.texts + 1) as f32 / (holders + 1) as f32).ln() + LEAST_WEIGHT
    }

    /// Any text's terms, at the weights of the indexed texts.
    pub(crate) fn vector<'t>(&self, mut terms: Vec<&'t str>) -> Vector<'t> {
        terms.sort_unstable();
        let weigh = |run: &[&'t str]| {
            (run[0], (1.0 + (run.len() as f32).ln()) * self.rarity(self.holders(run[0]).len()))
        };
        let weights: Vec<_> = terms.chunk_by(|a, b| a == b).map(weigh).collect();
        let length = weights.iter().map(|(_, weight)| weight * weight).sum::<f32>().sqrt();
        Vector(weights.into_iter().map(|(term, weight)| (term, weight / length)).collect())
    }
}

/// A text's weighted terms, scaled to length 1. They are sorted, so that sums do not depend on a hash.
#[derive(Debug, Clone, Default)]
pub(crate) struct Vector<'a>(Vec<(&'a str, f32)>);

impl Vector<'_> {
    pub(crate) fn cosine(&self, other: &Self) -> f32 {
        let weight =
            |term| other.0.binary_search_by_key(&term, |(known, _)| *known).map_or(0.0, |at| other.0[at].1);
        self.0.iter().map(|(term, own)| own * weight(*term)).sum()
    }
}

/// Scores one text against many.
pub(crate) struct VectorIndex<'a> {
    size: usize,
    postings: HashMap<&'a str, Vec<(usize, f32)>>,
}

impl<'a> VectorIndex<'a> {
    pub(crate) fn new(vectors: impl Iterator<Item = Vector<'a>>) -> Self {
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
    pub(crate) fn scores(&self, probe: &Vector<'_>) -> Vec<f32> {
        self.sums(probe, |own, theirs| own * theirs)
    }

    /// How much of `probe` each text holds, from 0 to 1, whatever else it holds.
    pub(crate) fn shares(&self, probe: &Vector<'_>) -> Vec<f32> {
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
