//! Fits one linear support vector machine for each skill, by coordinate descent on its dual.
//!
//! A skill's own texts should score 1 and all others 0. With no intercept, a text that shares nothing with a skill
//! already scores 0, so each text need only be held against its few nearest rivals, and the work grows with the
//! texts, not with texts times skills. The crates for this (linfa, smartcore) take dense matrices and every pair.

use foldhash::HashMap;
use rayon::prelude::*;

use super::features::{self, Feature, Sort};
use super::model::{Columns, Model};
use super::samples::Sample;
use crate::catalog::SkillId;
use crate::router::examples::Others;

/// How many skills a text is held against.
const RIVALS: usize = 40;
/// They are found by this many of each skill's words.
const CENTRE_WORDS: usize = 1000;
/// And by this many of each word's skills, or a word that all have would make the work grow with their square.
const WORD_HOLDERS: usize = 256;
const PASSES: usize = 10;
/// The inverse of twice the usual cost parameter C.
const SOFTNESS: f32 = 0.5;
/// A wrong text may score this much.
const TOLERANCE: f32 = 0.05;
/// A text this far on its own side is not visited again.
const SETTLED: f32 = 0.2;
/// The machine looks only at the borders, so some of the mean of a skill's texts is added to it.
const CENTRE_SHARE: f32 = 0.3;
/// Likewise of its own text, divided among its examples: one with none must stand up to those with many.
const DESCRIPTION_SHARE: f32 = 0.8;
/// Embeddings get a machine of their own, since words alone already tell the examples apart.
const EMBEDDING_SHARE: f32 = 0.35;
/// A skill keeps its weightiest features: this many, and more for each of its texts.
const KEPT: (usize, usize) = (1000, 60);

/// Columns and values.
type Row = Vec<(u32, f32)>;

/// `least_batch` is how many items a thread takes at once: `usize::MAX` keeps all the work on this one.
pub(super) fn fit(samples: &[&Sample], skills: usize, least_batch: usize) -> Model {
    let (features, rarities) = vocabulary(samples, skills);
    let places: HashMap<Feature, u32> = features.iter().copied().zip(0..).collect();
    let row = |sample: &&Sample| {
        let columns: Vec<_> = sample.counted.iter().map(|(feature, _)| places[feature]).collect();
        let mut row = sample.counted.clone();
        row.iter_mut().zip(&columns).for_each(|((_, weight), column)| *weight *= rarities[*column as usize]);
        features::balance(&mut row);
        row.iter_mut().zip(columns).for_each(|((feature, _), column)| *feature = column);
        row
    };
    let rows: Vec<Row> = samples.par_iter().with_min_len(least_batch).map(row).collect();
    let mut own = vec![Vec::new(); skills];
    for (number, sample) in samples.iter().enumerate() {
        sample.expected.iter().for_each(|skill| own[skill.index()].push(number));
    }
    let dimensions = features.partition_point(|feature| Sort::of(*feature) == Sort::Embedding);
    let view = |part: &dyn Fn(&Row) -> &[(u32, f32)], share: f32| {
        let rows = rows.iter().map(part).collect();
        let problem = Problem { samples, rows, own: &own, features: &features, share, least_batch };
        let rivalries = problem.rivalries();
        problem.for_each_skill(|skill, scratch| problem.solve(skill, &rivalries[skill], scratch))
    };
    let mut weights =
        view(&|row| &row[dimensions..], if dimensions == 0 { 1.0 } else { 1.0 - EMBEDDING_SHARE });
    if dimensions > 0 {
        let by_embedding = view(&|row| &row[..dimensions], EMBEDDING_SHARE);
        weights.iter_mut().zip(by_embedding).for_each(|(weights, more)| weights.extend(more));
    }
    Model { skills, weights: Columns::transposed(&weights, features.len()), features, rarities }
}

/// Every feature in order, and its inverse frequency among the skills as a share of the greatest.
fn vocabulary(samples: &[&Sample], skills: usize) -> (Vec<Feature>, Vec<f32>) {
    let mut by_skill = samples.to_vec();
    by_skill.sort_by_key(|sample| sample.expected.first());
    // For each feature, how many skills have it and the last of them.
    let mut holders = HashMap::<Feature, (u32, u32)>::default();
    for (holder, samples) in (1..).zip(by_skill.chunk_by(|a, b| a.expected.first() == b.expected.first())) {
        for (feature, _) in samples.iter().flat_map(|sample| &sample.counted) {
            let (count, last) = holders.entry(*feature).or_default();
            *count += u32::from(std::mem::replace(last, holder) != holder);
        }
    }
    let mut holders: Vec<_> = holders.into_iter().collect();
    holders.sort_unstable();
    let idf = |holders: u32| ((2 + skills) as f32 / (1 + holders) as f32).ln() + 1.0;
    let rarity =
        |feature, holders| if Sort::of(feature) == Sort::Embedding { 1.0 } else { idf(holders) / idf(0) };
    holders.into_iter().map(|(feature, (holders, _))| (feature, rarity(feature, holders))).unzip()
}

struct Problem<'a> {
    samples: &'a [&'a Sample],
    rows: Vec<&'a [(u32, f32)]>,
    /// Each skill's samples.
    own: &'a [Vec<usize>],
    features: &'a [Feature],
    /// Its part in a skill's score.
    share: f32,
    least_batch: usize,
}

impl Problem<'_> {
    /// `work` gets a vector of zeros with a place for each feature, and leaves it so.
    fn for_each_skill(&self, work: impl Fn(usize, &mut [f32]) -> Row + Sync) -> Vec<Row> {
        let skills = (0..self.own.len()).into_par_iter().with_min_len(self.least_batch);
        skills.map_init(|| vec![0.0; self.features.len()], |scratch, skill| work(skill, scratch)).collect()
    }

    /// The mean of some samples, at unit length.
    fn centre(&self, samples: impl Iterator<Item = usize> + Clone, scratch: &mut [f32]) -> Row {
        samples.clone().for_each(|sample| add(scratch, self.rows[sample], self.samples[sample].weight));
        let mut centre = take(scratch, samples.map(|sample| self.rows[sample]));
        let length = centre.iter().map(|(_, value)| value * value).sum::<f32>().sqrt();
        centre.iter_mut().for_each(|(_, value)| *value /= length);
        centre
    }

    /// For each skill, the samples that are wrong for it and come close to it.
    fn rivalries(&self) -> Vec<Vec<usize>> {
        let centres = self.for_each_skill(|skill, scratch| {
            let mut centre = self.centre(self.own[skill].iter().copied(), scratch);
            centre.retain(|(column, _)| Sort::of(self.features[*column as usize]) != Sort::Letters);
            keep_weightiest(&mut centre, CENTRE_WORDS);
            centre
        });
        let centres = Columns::transposed(&centres, self.features.len());
        let holders = |column: usize| {
            let mut holders = centres.of(column).to_vec();
            if Sort::of(self.features[column]) != Sort::Embedding {
                keep_weightiest(&mut holders, WORD_HOLDERS);
            }
            holders
        };
        let holders: Vec<Row> = (0..self.features.len()).map(holders).collect();
        let rivals_of = |sums: &mut Vec<f32>, (sample, row): (&&Sample, &&[(u32, f32)])| -> Vec<SkillId> {
            if let Others::Forbidden(forbidden) = &sample.others {
                return forbidden.clone();
            }
            row.iter().for_each(|(column, value)| add(sums, &holders[*column as usize], *value));
            let mut near = take(sums, row.iter().map(|(column, _)| &holders[*column as usize][..]));
            near.retain(|(_, sum)| *sum > 0.0);
            if self.own.len() <= RIVALS {
                near = (0..self.own.len() as u32).map(|skill| (skill, 0.0)).collect();
            }
            near.retain(|(skill, _)| {
                !sample.expected.contains(&SkillId(*skill)) && sample.others.includes(SkillId(*skill))
            });
            keep_weightiest(&mut near, RIVALS);
            near.into_iter().map(|(skill, _)| SkillId(skill)).collect()
        };
        let samples = self.samples.par_iter().zip(&self.rows).with_min_len(self.least_batch);
        let mut rivalries = vec![Vec::new(); self.own.len()];
        let rivals: Vec<_> = samples.map_init(|| vec![0.0; self.own.len()], rivals_of).collect();
        for (sample, rivals) in rivals.into_iter().enumerate() {
            rivals.into_iter().for_each(|skill| rivalries[skill.index()].push(sample));
        }
        rivalries
    }

    /// One skill's weights.
    fn solve(&self, skill: usize, rivals: &[usize], weights: &mut [f32]) -> Row {
        let own = &self.own[skill];
        if own.is_empty() {
            return Row::new();
        }
        let described = own.iter().copied().filter(|sample| !self.samples[*sample].is_example());
        let examples = own.len() - described.clone().count();
        let (described, centre) =
            (self.centre(described, weights), self.centre(own.iter().copied(), weights));
        let sides =
            own.iter().map(|sample| (*sample, 1.0)).chain(rivals.iter().map(|sample| (*sample, -1.0)));
        let mut pulls: Vec<(usize, f32, f32)> = sides.map(|(sample, side)| (sample, side, 0.0)).collect();
        let mut order = fastrand::Rng::with_seed(0);
        for _ in 0..PASSES {
            pulls.retain_mut(|(sample, side, pull)| {
                let (row, softness) = (self.rows[*sample], SOFTNESS / self.samples[*sample].weight);
                let score = score(weights, row);
                let shortfall = if *side > 0.0 { 1.0 - score } else { score - TOLERANCE };
                let step = ((shortfall - softness * *pull) / (1.0 + softness)).max(-*pull);
                if step != 0.0 {
                    *pull += step;
                    add(weights, row, step * *side);
                }
                *pull > 0.0 || shortfall > -SETTLED
            });
            // The first pass takes the skill's own texts first, or every rival would look settled.
            order.shuffle(&mut pulls);
        }
        add(weights, &centre, CENTRE_SHARE);
        add(weights, &described, DESCRIPTION_SHARE / (1 + examples) as f32);
        // The means know nothing of the requests that were turned away by name.
        for sample in rivals.iter().filter(|sample| self.samples[**sample].expected.is_empty()) {
            let row = self.rows[*sample];
            add(weights, row, -(score(weights, row) - TOLERANCE).max(0.0) / (1.0 + SOFTNESS));
        }
        let mut fitted = take(weights, own.iter().chain(rivals).map(|sample| self.rows[*sample]));
        keep_weightiest(&mut fitted, KEPT.0 + KEPT.1 * own.len());
        fitted.iter_mut().for_each(|(_, weight)| *weight *= self.share);
        fitted
    }
}

fn score(weights: &[f32], row: &[(u32, f32)]) -> f32 {
    row.iter().map(|(column, value)| weights[*column as usize] * value).sum()
}

fn add(sums: &mut [f32], row: &[(u32, f32)], times: f32) {
    row.iter().for_each(|(column, value)| sums[*column as usize] += times * value);
}

/// Moves the values that `rows` touched out of `sums`.
fn take<'a>(sums: &mut [f32], rows: impl Iterator<Item = &'a [(u32, f32)]>) -> Row {
    let values = rows.flatten().map(|(column, _)| (*column, std::mem::take(&mut sums[*column as usize])));
    values.filter(|(_, value)| *value != 0.0).collect()
}

fn keep_weightiest(row: &mut Row, most: usize) {
    if row.len() > most {
        row.select_nth_unstable_by(most, |a, b| b.1.abs().total_cmp(&a.1.abs()).then(a.0.cmp(&b.0)));
        row.truncate(most);
        row.shrink_to_fit();
    }
}
