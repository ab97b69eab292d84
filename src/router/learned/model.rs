//! A fitted model: for each feature, its rarity and what it adds to each skill.

use std::borrow::Cow;

use super::features::{self, Feature, Vector};
use crate::catalog::SkillId;
use crate::router::{Candidate, Routing};

/// The score whose confidence is 0.5, where a skill's own texts score about 1 and all others 0.
const BAR: f32 = 0.27;

/// A skill, and what a feature adds to it.
pub(crate) type Weight = (u32, f32);

/// A model, in memory or on disk.
pub(crate) trait Weights {
    fn skills(&self) -> usize;

    /// The feature's rarity, from 0 to 1, and its weights. `None` for one that no text had.
    fn column(&self, feature: Feature) -> Option<(f32, Cow<'_, [Weight]>)>;
}

#[derive(Debug, Default)]
pub(crate) struct Model {
    pub(super) skills: usize,
    /// Ascending.
    pub(super) features: Vec<Feature>,
    pub(super) rarities: Vec<f32>,
    pub(super) weights: Columns,
}

impl Weights for Model {
    fn skills(&self) -> usize {
        self.skills
    }

    fn column(&self, feature: Feature) -> Option<(f32, Cow<'_, [Weight]>)> {
        let place = self.features.binary_search(&feature).ok()?;
        Some((self.rarities[place], self.weights.of(place).into()))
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

/// The skills that a text scores for, each with a confidence that is 0.5 at the bar.
pub(super) fn rank(model: &dyn Weights, mut text: Vector, depth: usize, threshold: f32) -> Routing {
    let columns: Vec<_> = text.iter().map(|(feature, _)| model.column(*feature)).collect();
    // A word that no text had is as rare as can be. It adds to no skill, so it lowers them all.
    for ((_, weight), column) in text.iter_mut().zip(&columns) {
        *weight *= column.as_ref().map_or(1.0, |(rarity, _)| *rarity);
    }
    features::balance(&mut text);
    let mut sums = vec![0.0_f32; model.skills()];
    for ((_, weight), column) in text.iter().zip(&columns) {
        for (skill, added) in column.iter().flat_map(|(_, weights)| weights.iter()) {
            sums.get_mut(*skill as usize).into_iter().for_each(|sum| *sum += weight * added);
        }
    }
    let candidates = (0..).zip(sums).filter(|(_, sum)| *sum > 0.0).map(|(skill, sum)| {
        let confidence = sum / (sum + BAR);
        Candidate::new(SkillId(skill), confidence, confidence >= threshold)
    });
    Routing::ranked(candidates.collect(), depth)
}
