//! A fitted model: for each feature, its traits and what it adds to each skill.

use std::borrow::Cow;

use super::background::BACKGROUND;
use super::features::{self, Feature, Vector};
use super::silence::{self, Fit};
use super::traits::{Traits, from_byte, to_byte};
use crate::catalog::SkillId;
use crate::router::{Candidate, Routing};

/// One line in this many of ordinary talk is enough to find its mean fit.
const PROBED: usize = 6;
/// The best skill's fit is at least this share of its sum, so that a request of everyday words still has a ranking.
const LEAST_FIT: f32 = 0.05;

/// A skill, and what a feature adds to it.
pub(crate) type Weight = (u32, f32);

/// A model, in memory or on disk.
pub(crate) trait Weights {
    fn skills(&self) -> usize;

    /// The fit that ordinary talk has here.
    fn usual(&self) -> f32;

    /// The feature's traits and its weights, in the skills' order. `None` for one that the model does not keep.
    fn column(&self, feature: Feature) -> Option<(Traits, Cow<'_, [Weight]>)>;
}

/// Its numbers are rounded as they are stored, so that the hook answers as `run` does.
#[derive(Debug, Default)]
pub(crate) struct Model {
    pub(super) skills: usize,
    pub(super) usual: f32,
    /// Ascending.
    pub(super) features: Vec<Feature>,
    pub(super) traits: Vec<[u8; 3]>,
    pub(super) weights: Columns,
}

impl Model {
    /// From features with their traits, and each skill's weights.
    pub(super) fn new(mut known: Vec<(Feature, Traits)>, mut skills: Vec<Vector>) -> Self {
        for weights in &mut skills {
            weights.iter_mut().for_each(|(_, weight)| *weight = from_byte(to_byte(*weight)));
            weights.retain(|(_, weight)| *weight != 0.0);
        }
        let mut weighted: foldhash::HashSet<_> =
            skills.iter().flatten().map(|(feature, _)| *feature).collect();
        known.retain(|(feature, traits)| {
            weighted.remove(feature) || traits.commonness > 0.0 || traits.talk != 0.0
        });
        known.extend(weighted.into_iter().map(|feature| (feature, Traits::UNSEEN)));
        known.sort_unstable_by_key(|(feature, _)| *feature);
        let (features, traits): (Vec<_>, Vec<_>) =
            known.into_iter().map(|(feature, traits)| (feature, traits.to_bytes())).unzip();
        let places: foldhash::HashMap<Feature, u32> = features.iter().copied().zip(0..).collect();
        skills.iter_mut().flatten().for_each(|(feature, _)| *feature = places[&*feature]);
        let weights = Columns::transposed(&skills, features.len());
        let model = Self { skills: skills.len(), usual: 0.0, features, traits, weights };
        let probes = BACKGROUND.lines.iter().step_by(PROBED);
        let fits = probes.clone().map(|line| Reading::new(&model, line).fit.whole);
        let usual = silence::usual(fits.sum::<f32>() / probes.len() as f32);
        Self { usual, ..model }
    }
}

impl Weights for Model {
    fn skills(&self) -> usize {
        self.skills
    }

    fn usual(&self) -> f32 {
        self.usual
    }

    fn column(&self, feature: Feature) -> Option<(Traits, Cow<'_, [Weight]>)> {
        let place = self.features.binary_search(&feature).ok()?;
        Some((Traits::from_bytes(self.traits[place]), self.weights.of(place).into()))
    }
}

/// A sparse matrix, one column after another.
#[derive(Debug, Default)]
pub(super) struct Columns {
    ends: Vec<u32>,
    cells: Vec<Weight>,
}

impl Columns {
    /// From rows of column numbers and values.
    pub(super) fn transposed(rows: &[Vec<(u32, f32)>], columns: usize) -> Self {
        let mut ends = vec![0; columns + 1];
        rows.iter().flatten().for_each(|(column, _)| ends[*column as usize + 1] += 1);
        (1..ends.len()).for_each(|column| ends[column] += ends[column - 1]);
        let (mut next, mut cells) = (ends.clone(), vec![(0, 0.0); ends[columns] as usize]);
        for (row, values) in (0..).zip(rows) {
            for (column, value) in values {
                cells[next[*column as usize] as usize] = (row, *value);
                next[*column as usize] += 1;
            }
        }
        Self { ends, cells }
    }

    pub(super) fn of(&self, column: usize) -> &[Weight] {
        &self.cells[self.ends[column] as usize..self.ends[column + 1] as usize]
    }
}

/// A text's features, looked up and summed.
struct Reading {
    traits: Vec<Traits>,
    /// Each skill's.
    sums: Vec<f32>,
    /// To the best skill.
    fit: Fit,
}

impl Reading {
    fn new(model: &dyn Weights, text: &[(Feature, f32)]) -> Self {
        let column = |(feature, _): &(Feature, f32)| {
            model.column(*feature).unwrap_or((Traits::UNSEEN, Cow::Borrowed(&[])))
        };
        let (traits, columns): (Vec<_>, Vec<_>) = text.iter().map(column).unzip();
        let mut plain = text.to_vec();
        plain.iter_mut().zip(&traits).for_each(|((_, weight), traits)| *weight *= traits.rarity);
        features::balance(&mut plain);
        let mut sums = vec![0.0_f32; model.skills()];
        for ((_, weight), column) in plain.iter().zip(&columns) {
            for (skill, added) in column.iter() {
                sums.get_mut(*skill as usize).into_iter().for_each(|sum| *sum += weight * added);
            }
        }
        let (best, _) = (0_u32..)
            .zip(&sums)
            .fold((0, 0.0), |best, (skill, sum)| if *sum > best.1 { (skill, *sum) } else { best });
        let of_best = columns.iter().map(|column| {
            column.binary_search_by_key(&best, |(skill, _)| *skill).map_or(0.0, |place| column[place].1)
        });
        Self { fit: Fit::new(text, &traits, of_best), traits, sums }
    }
}

/// What a model makes of one text.
pub(crate) struct Scores {
    /// Each skill's, which decide the order.
    pub sums: Vec<f32>,
    /// The best skill's sum, with the text's everyday words and a lone word turned down.
    pub fit: f32,
    /// The fit whose confidence is 0.5.
    pub bar: f32,
}

impl Scores {
    pub(super) fn new(model: &dyn Weights, text: &[(Feature, f32)]) -> Self {
        let Reading { traits, sums, fit } = Reading::new(model, text);
        let most = sums.iter().copied().fold(0.0, f32::max);
        let fit = fit.supported(model.usual()).max(LEAST_FIT * most);
        Self { sums, fit, bar: silence::bar(model.usual(), text, &traits) }
    }

    /// The skills that it scores for, each with a confidence whose odds are its share of the fit over the bar.
    pub(crate) fn routing(self, depth: usize, threshold: f32) -> Routing {
        let scale = self.fit / self.sums.iter().copied().fold(f32::MIN_POSITIVE, f32::max);
        let candidates = (0..).zip(&self.sums).filter(|(_, sum)| **sum > 0.0).map(|(skill, sum)| {
            let confidence = sum * scale / (sum * scale + self.bar);
            Candidate::new(SkillId(skill), confidence, confidence >= threshold)
        });
        Routing::ranked(candidates.collect(), depth)
    }
}
