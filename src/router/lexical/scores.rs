//! BM25's two factors, and the sum of precomputed word scores.

use std::cell::RefCell;
use std::cmp::Reverse;
use std::collections::BinaryHeap;

use crate::catalog::SkillId;

/// Lucene's inverse document frequency, which is positive even for a word that every skill has.
pub(crate) fn idf(skills_with_word: f32, skills: usize) -> f32 {
    (1.0 + (skills as f32 - skills_with_word + 0.5) / (skills_with_word + 0.5)).ln()
}

/// How repeats of a word add up (`k1`), and how far a long text is discounted (`b`).
#[derive(Debug, Clone, Copy)]
pub(crate) struct Saturation {
    pub k1: f32,
    pub b: f32,
}

impl Saturation {
    /// Lucene's and tantivy's values.
    pub(crate) const STANDARD: Self = Self { k1: 1.2, b: 0.75 };

    /// Triggers repeat a word by listing variants, but a description repeats its topic. So `k1` grows with
    /// the share of skills that have only prose: from 1.2 to 2, the ends of its usual range.
    pub(crate) fn for_prose(self, share: f32) -> Self {
        Self { k1: self.k1 * (1.0 + share * 2.0 / 3.0), ..self }
    }

    /// 1 for one occurrence in a text of average length.
    pub(crate) fn of(self, occurrences: f32, relative_length: f32) -> f32 {
        occurrences * (1.0 + self.k1) / (occurrences + self.k1 * (1.0 - self.b + self.b * relative_length))
    }
}

/// What one word adds to each skill's score.
#[derive(Debug, Clone)]
pub(crate) enum Column {
    /// In skill order.
    Sparse(Box<[(SkillId, f32)]>),
    /// For a common word: adding a whole row with SIMD beats scattered writes.
    Dense(Box<[f32]>),
}

impl Column {
    /// `scores` are in skill order, each skill once.
    pub(crate) fn new(scores: Vec<(SkillId, f32)>, skills: usize) -> Self {
        if scores.len() < 16.max(skills / 6) {
            return Self::Sparse(scores.into());
        }
        let mut row = vec![0.0; skills];
        for (skill, score) in scores {
            row[skill.index()] = score;
        }
        Self::Dense(row.into())
    }

    pub(crate) fn score(&self, skill: SkillId) -> f32 {
        match self {
            Self::Sparse(scores) => {
                scores.binary_search_by_key(&skill, |(skill, _)| *skill).map_or(0.0, |found| scores[found].1)
            }
            Self::Dense(row) => row.get(skill.index()).copied().unwrap_or(0.0),
        }
    }

    pub(crate) fn bytes(&self) -> usize {
        match self {
            Self::Sparse(scores) => size_of_val(&**scores),
            Self::Dense(row) => size_of_val(&**row),
        }
    }

    fn add_to(&self, totals: &mut [f32]) {
        match self {
            Self::Sparse(scores) => scores.iter().for_each(|(skill, score)| totals[skill.index()] += score),
            Self::Dense(row) => totals.iter_mut().zip(row).for_each(|(total, score)| *total += score),
        }
    }
}

/// The `depth` highest positive sums of `columns`, best first, with ties in skill order.
pub(super) fn best_sums<'a>(
    columns: impl Iterator<Item = &'a Column>,
    skills: usize,
    depth: usize,
) -> Vec<(SkillId, f32)> {
    thread_local! {
        static TOTALS: RefCell<Vec<f32>> = const { RefCell::new(Vec::new()) };
    }
    TOTALS.with_borrow_mut(|totals| {
        totals.clear();
        totals.resize(skills.next_multiple_of(LANES), 0.0);
        columns.for_each(|column| column.add_to(totals));
        highest(totals, depth.min(skills))
    })
}

/// Totals are checked this many at a time, without a branch, which compiles to SIMD.
const LANES: usize = 16;

fn highest(totals: &[f32], depth: usize) -> Vec<(SkillId, f32)> {
    // The worst kept is on top. The bits of positive floats sort as the floats do.
    let mut kept = BinaryHeap::with_capacity(depth + 1);
    let mut floor = 0.0;
    for (block, totals) in totals.as_chunks::<LANES>().0.iter().enumerate() {
        if !totals.iter().fold(false, |any, total| any | (*total > floor)) {
            continue;
        }
        for (lane, total) in totals.iter().enumerate() {
            if *total > floor {
                kept.push((Reverse(total.to_bits()), SkillId((block * LANES + lane) as u32)));
                if kept.len() > depth {
                    kept.pop();
                    floor = kept.peek().map_or(f32::INFINITY, |(worst, _)| f32::from_bits(worst.0));
                }
            }
        }
    }
    kept.into_sorted_vec().into_iter().map(|(bits, skill)| (skill, f32::from_bits(bits.0))).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_best_sums_are_those_of_a_full_sort() {
        let mut rng = fastrand::Rng::with_seed(1);
        for _ in 0..300 {
            let (skills, depth) = (rng.usize(1..150), rng.usize(..12));
            let ids = || (0..skills as u32).map(SkillId);
            let mut column = || {
                let share = rng.f32();
                let holders: Vec<_> = ids().filter(|_| rng.f32() < share).collect();
                Column::new(holders.into_iter().map(|skill| (skill, rng.u8(1..4).into())).collect(), skills)
            };
            let columns = [column(), column(), column()];
            let sum = |skill| columns.iter().map(|column| column.score(skill)).sum::<f32>();
            let mut expected: Vec<_> =
                ids().map(|skill| (skill, sum(skill))).filter(|(_, sum)| *sum > 0.0).collect();
            expected.sort_by(|a, b| b.1.total_cmp(&a.1));
            expected.truncate(depth);
            assert_eq!(best_sums(columns.iter(), skills, depth), expected);
        }
    }
}
