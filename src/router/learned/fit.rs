//! Fits one linear support vector machine for each skill.
//!
//! A skill's own texts should score 1 and all others 0. With no intercept, a text that shares nothing with a skill
//! already scores 0, so each text need only be held against its few nearest rivals, and the work grows with the
//! texts, not with texts times skills. The crates for this (linfa, smartcore) take dense matrices and every pair.

use foldhash::HashMap;
use rayon::prelude::*;

use super::background::BACKGROUND;
use super::features::{self, Feature, Sort, Vector};
use super::model::{Columns, Model};
use super::samples::Sample;
use super::silence;
use super::svm::{Pull, add, descend, score};
use super::traits::Traits;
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
/// The machine looks only at the borders, so some of the mean of a skill's texts is added to it.
const CENTRE_SHARE: f32 = 0.3;
/// Likewise of its own text, divided among its examples: one with none must stand up to those with many.
const DESCRIPTION_SHARE: f32 = 0.8;
/// A skill keeps its weightiest features: this many, and more for each of its texts.
const KEPT: (usize, usize) = (1000, 60);
/// But all skills together keep about this many, which bounds the index and the time to read it.
const MOST_WEIGHTS: usize = 6_000_000;

/// Columns and values.
type Row = Vec<(u32, f32)>;

/// How many weights each of so many skills has room for.
pub(super) fn room(skills: usize) -> usize {
    (MOST_WEIGHTS / skills.max(1)).max(KEPT.0 / 4)
}

/// `bodies` has one vector a skill. `least_batch` is how many items a thread takes at once: `usize::MAX` keeps all the work on this one.
pub(super) fn fit(samples: &[&Sample], bodies: &[Vector], least_batch: usize) -> Model {
    let skills = bodies.len();
    let (features, mut traits) = vocabulary(samples, skills);
    let places: HashMap<Feature, u32> = features.iter().copied().zip(0..).collect();
    let row = |sample: &&Sample| {
        let columns: Vec<_> = sample.counted.iter().map(|(feature, _)| places[feature]).collect();
        let mut row = sample.counted.clone();
        row.iter_mut()
            .zip(&columns)
            .for_each(|((_, weight), column)| *weight *= traits[*column as usize].rarity);
        features::balance(&mut row);
        row.iter_mut().zip(columns).for_each(|((feature, _), column)| *feature = column);
        row
    };
    let rows: Vec<Row> = samples.par_iter().with_min_len(least_batch).map(row).collect();
    let mut own = vec![Vec::new(); skills];
    for (number, sample) in samples.iter().enumerate() {
        sample.expected.iter().for_each(|skill| own[skill.index()].push(number));
    }
    let problem = Problem { samples, rows, own: &own, features: &features, least_batch };
    let rivalries = problem.rivalries();
    let weights = problem.for_each_skill(|skill, scratch| {
        let mut fitted = problem.solve(skill, &rivalries[skill], scratch);
        keep_weightiest(
            &mut fitted,
            (KEPT.0 + KEPT.1 * own[skill].len()).min(room(skills) - bodies[skill].len()),
        );
        fitted.iter_mut().for_each(|(column, _)| *column = features[*column as usize]);
        fitted.extend(&bodies[skill]);
        features::summed(fitted)
    });
    drop(problem);
    let talk = silence::talk_weights(samples, &traits, |feature| places[&feature]);
    traits.iter_mut().zip(talk).for_each(|(traits, talk)| traits.talk = talk);
    Model::new(features.into_iter().zip(traits).collect(), weights)
}

/// Every feature of the samples and of ordinary talk, in order. Its rarity is its inverse frequency among the skills,
/// as a share of the greatest.
fn vocabulary(samples: &[&Sample], skills: usize) -> (Vec<Feature>, Vec<Traits>) {
    let mut by_skill = samples.to_vec();
    by_skill.sort_by_key(|sample| sample.expected.first());
    // For each feature, how many skills have it and the last of them.
    let mut holders: HashMap<Feature, (u32, u32)> =
        BACKGROUND.features().map(|feature| (feature, (0, 0))).collect();
    for (holder, samples) in (1..).zip(by_skill.chunk_by(|a, b| a.expected.first() == b.expected.first())) {
        for (feature, _) in samples.iter().flat_map(|sample| &sample.counted) {
            let (count, last) = holders.entry(*feature).or_default();
            *count += u32::from(std::mem::replace(last, holder) != holder);
        }
    }
    let mut holders: Vec<_> = holders.into_iter().collect();
    holders.sort_unstable_by_key(|(feature, _)| *feature);
    let idf = |holders: u32| ((2 + skills) as f32 / (1 + holders) as f32).ln() + 1.0;
    let traits = |feature, holders| Traits {
        rarity: idf(holders) / idf(0),
        commonness: BACKGROUND.commonness(feature),
        talk: 0.0,
    };
    holders.into_iter().map(|(feature, (holders, _))| (feature, traits(feature, holders))).unzip()
}

struct Problem<'a> {
    samples: &'a [&'a Sample],
    rows: Vec<Row>,
    /// Each skill's samples.
    own: &'a [Vec<usize>],
    features: &'a [Feature],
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
        samples.clone().for_each(|sample| add(scratch, &self.rows[sample], self.samples[sample].weight));
        let mut centre = take(scratch, samples.map(|sample| &self.rows[sample][..]));
        let length = features::length(&centre);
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
            keep_weightiest(&mut holders, WORD_HOLDERS);
            holders
        };
        let holders: Vec<Row> = (0..self.features.len()).map(holders).collect();
        let rivals_of = |sums: &mut Vec<f32>, (sample, row): (&&Sample, &Row)| -> Vec<SkillId> {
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
        let pull = |sample: &usize, side, goal| {
            Pull::new(&self.rows[*sample], side, goal, SOFTNESS / self.samples[*sample].weight)
        };
        // The first pass takes the skill's own texts first, or every rival would look settled.
        let pulls = own
            .iter()
            .map(|sample| pull(sample, 1.0, 1.0))
            .chain(rivals.iter().map(|sample| pull(sample, -1.0, TOLERANCE)));
        descend(pulls.collect(), PASSES, weights);
        add(weights, &centre, CENTRE_SHARE);
        add(weights, &described, DESCRIPTION_SHARE / (1 + examples) as f32);
        // The means know nothing of the requests that were turned away by name.
        for sample in rivals.iter().filter(|sample| self.samples[**sample].expected.is_empty()) {
            let row = &self.rows[*sample];
            add(weights, row, -(score(weights, row) - TOLERANCE).max(0.0) / (1.0 + SOFTNESS));
        }
        take(weights, own.iter().chain(rivals).map(|sample| &self.rows[*sample][..]))
    }
}

/// Moves the values that `rows` touched out of `sums`.
fn take<'a>(sums: &mut [f32], rows: impl Iterator<Item = &'a [(u32, f32)]>) -> Row {
    let values = rows.flatten().map(|(column, _)| (*column, std::mem::take(&mut sums[*column as usize])));
    values.filter(|(_, value)| *value != 0.0).collect()
}

pub(super) fn keep_weightiest(row: &mut Row, most: usize) {
    if row.len() > most {
        row.select_nth_unstable_by(most, |a, b| b.1.abs().total_cmp(&a.1.abs()).then(a.0.cmp(&b.0)));
        row.truncate(most);
        row.shrink_to_fit();
    }
}
