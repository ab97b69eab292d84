//! A skill as the embeddings of its texts, and a space in which a library's skills lie further apart.
//!
//! One skill's texts differ in length, tone and grammar, and so do every other's. Those directions say little about
//! which skill is meant, so [`Whitening`] shrinks them, as linear discriminant analysis does.

use std::sync::Arc;

use crate::service::embed::{Cholesky, dot, normalize};

/// What is added to the variance in every direction, as a multiple of the mean variance. It grows where there are
/// few texts for each dimension, since their scatter is then mostly chance.
const SHRINKAGE: f32 = 2.0;

/// The scatter shows well before this many texts.
const MOST_TEXTS: usize = 8192;

pub(super) struct Profile {
    /// The weighted mean of the texts, at unit length. Empty without any.
    pub centre: Vec<f32>,
    /// Each with its weight.
    pub texts: Vec<(Arc<[f32]>, f32)>,
}

impl Profile {
    pub(super) fn new(texts: Vec<(Arc<[f32]>, f32)>) -> Self {
        let mut centre = mean(&texts);
        normalize(&mut centre);
        Self { centre, texts }
    }
}

pub(super) fn mean(texts: &[(Arc<[f32]>, f32)]) -> Vec<f32> {
    let total: f32 = texts.iter().map(|(_, weight)| weight).sum();
    let mut mean = vec![0.0; texts.iter().map(|(vector, _)| vector.len()).max().unwrap_or(0)];
    for (vector, weight) in texts {
        mean.iter_mut().zip(&**vector).for_each(|(mean, value)| *mean += weight / total * value);
    }
    mean
}

pub(super) struct Whitening {
    scatter: Cholesky,
    origin: Vec<f32>,
}

impl Whitening {
    pub(super) fn new(skills: &[Profile]) -> Self {
        let means: Vec<_> = skills.iter().map(|skill| mean(&skill.texts)).collect();
        let width = means.iter().map(Vec::len).max().unwrap_or(0);
        let texts = skills.iter().zip(&means).flat_map(|(skill, mean)| {
            skill.texts.iter().filter(move |(vector, _)| vector.len() == width).map(move |text| (text, mean))
        });
        let count = texts.clone().count().max(1);
        // For each dimension, how far each text lies from its skill's mean.
        let mut offsets = vec![Vec::new(); width];
        for ((vector, weight), mean) in texts.step_by(count.div_ceil(MOST_TEXTS)) {
            for ((offsets, value), mean) in offsets.iter_mut().zip(&**vector).zip(mean) {
                offsets.push((value - mean) * weight.sqrt());
            }
        }
        let usual = offsets.iter().map(|offsets| dot(offsets, offsets)).sum::<f32>() / width as f32;
        let added = SHRINKAGE * (1.0 + width as f32 / count as f32);
        let scatter = Cholesky::new(width, |row, column| {
            dot(&offsets[row], &offsets[column]) / usual.max(f32::EPSILON)
                + if row == column { added } else { 0.0 }
        });
        Self { scatter, origin: Vec::new() }
    }

    /// Also takes away what all of `skills` share, so that unrelated texts score about 0 under any model.
    pub(super) fn centred(skills: &[Profile]) -> Self {
        let means = skills
            .iter()
            .filter(|skill| !skill.texts.is_empty())
            .map(|skill| Arc::<[f32]>::from(mean(&skill.texts)));
        // With one more at zero, or nothing would be left of a lone skill.
        let means: Vec<_> = means.chain([Arc::default()]).map(|mean| (mean, 1.0)).collect();
        Self { origin: mean(&means), ..Self::new(skills) }
    }

    pub(super) fn vector(&self, vector: &[f32]) -> Arc<[f32]> {
        let mut vector = vector.to_vec();
        // A text with no vector is like nothing, wherever the origin is.
        if vector.iter().any(|value| *value != 0.0) {
            vector.iter_mut().zip(&self.origin).for_each(|(value, origin)| *value -= origin);
        }
        self.scatter.divide(&mut vector);
        normalize(&mut vector);
        vector.into()
    }

    pub(super) fn profile(&self, skill: &Profile) -> Profile {
        Profile::new(skill.texts.iter().map(|(vector, weight)| (self.vector(vector), *weight)).collect())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_varies_within_every_skill_counts_for_less() {
        let skill = |texts: [[f32; 3]; 2]| {
            Profile::new(texts.repeat(20).into_iter().map(|text| (text.into(), 1.0)).collect())
        };
        // The first two dimensions are the topics, and the third is the tone.
        let skills = [skill([[1.0, 0.0, -1.0], [1.0, 0.0, 1.0]]), skill([[0.0, 1.0, 0.0], [0.0, 1.0, 2.0]])];
        let (asked, whitening) = ([0.7, 0.0, 1.2], Whitening::new(&skills));
        let plain = skills.each_ref().map(|skill| dot(&asked, &skill.centre));
        let whitened = skills.map(|skill| dot(&whitening.vector(&asked), &whitening.profile(&skill).centre));
        assert!(plain[0] < plain[1] && whitened[0] > whitened[1], "{plain:?} {whitened:?}");
    }
}
