//! Whether any skill fits. A request must beat what ordinary talk scores in the same library, and by more the more
//! it sounds like such talk. None of this changes the order of the skills.

use super::background::BACKGROUND;
use super::features::{self, Feature, Vector};
use super::samples::Sample;
use super::svm::{Pull, descend};
use super::traits::Traits;
use crate::router::examples::Others;

/// The bar, as a multiple of the usual fit. About one everyday prompt in 30 reaches it.
const OF_USUAL: f32 = 1.4;
/// The usual fit is this power of the mean fit of ordinary talk, because chance matches grow faster than that mean.
const GROWTH: f32 = 1.25;
/// Talk scores next to nothing among a few short descriptions, and one shared word of grammar must not be enough.
const LEAST_USUAL: f32 = 0.04;
/// The support that a lone word has, as a share of the usual fit. A rare one can still be enough.
const LEAST_SUPPORT: f32 = 0.35;
/// How much of its weight the commonest word of ordinary talk loses.
const FOR_COMMONNESS: f32 = 0.9;
/// Of the library's texts, at most this many are held against the talk, or a large library's would outvote it.
const MOST_TEXTS: usize = 4000;
const PASSES: usize = 4;
const SOFTNESS: f32 = 1.0;

/// How well a text fits one skill, with its everyday words turned down.
pub(super) struct Fit {
    pub whole: f32,
    /// What the words and pairs add besides the strongest.
    support: f32,
}

impl Fit {
    /// `traits` and the skill's `weights` are those of the text's features.
    pub(super) fn new(
        text: &[(Feature, f32)],
        traits: &[Traits],
        weights: impl Iterator<Item = f32>,
    ) -> Self {
        let weighed = text.iter().zip(traits).map(|((feature, count), traits)| {
            (*feature, count * traits.rarity * (1.0 - FOR_COMMONNESS * traits.commonness))
        });
        let mut added: Vector = weighed.collect();
        features::balance(&mut added);
        added.iter_mut().zip(weights).for_each(|((_, value), weight)| *value *= weight);
        let whole: f32 = added.iter().map(|(_, value)| value).sum();
        let words = features::words(&added).iter().map(|(_, value)| *value);
        let support = words.clone().sum::<f32>() - words.fold(0.0, f32::max);
        Self { whole: whole.max(0.0), support: support.max(0.0) }
    }

    /// The geometric mean of the whole and the support. An everyday prompt often shares one word with some skill, but
    /// a request for that skill shares several.
    pub(super) fn supported(&self, usual: f32) -> f32 {
        (self.whole * (self.support + LEAST_SUPPORT * usual)).sqrt()
    }
}

/// What a fit is held against, from the `mean` that ordinary talk scores.
pub(super) fn usual(mean: f32) -> f32 {
    mean.powf(GROWTH).max(LEAST_USUAL)
}

/// The fit that a text needs, whose features have these `traits`.
pub(super) fn bar(usual: f32, text: &[(Feature, f32)], traits: &[Traits]) -> f32 {
    let wording = wording(text, traits.iter().copied());
    // About 1 for ordinary talk, and -1 for a text like the library's.
    let talk: f32 = wording.iter().zip(traits).map(|((_, weight), traits)| weight * traits.talk).sum();
    OF_USUAL * usual * talk.exp()
}

/// A text's words and pairs at unit length, for telling it from talk. Rarity plays no part: a word that every skill
/// has, such as a product's name, chooses none of them but shows that the library is meant.
fn wording(text: &[(Feature, f32)], traits: impl Iterator<Item = Traits>) -> Vector {
    let words = features::words(text).iter().zip(traits);
    let mut words: Vector = words
        .map(|((feature, count), traits)| (*feature, count * (1.0 - traits.commonness).powi(2)))
        .collect();
    let length = features::length(&words).max(f32::MIN_POSITIVE);
    words.iter_mut().for_each(|(_, weight)| *weight /= length);
    words
}

/// For each of `traits`, what it adds to a text's likeness to talk. `place` finds a feature among them.
pub(super) fn talk_weights(
    samples: &[&Sample],
    traits: &[Traits],
    place: impl Fn(Feature) -> u32,
) -> Vec<f32> {
    let is_null =
        |sample: &&&Sample| sample.expected.is_empty() && matches!(sample.others, Others::WrongExcept(_));
    let talk = BACKGROUND.lines.iter().chain(samples.iter().filter(is_null).map(|sample| &sample.counted));
    let own: Vec<_> = samples.iter().filter(|sample| !sample.expected.is_empty()).collect();
    let own = own.iter().step_by(own.len().div_ceil(MOST_TEXTS).max(1)).map(|sample| &sample.counted);
    let row = |text: &Vector| -> Vector {
        let traits = text.iter().map(|(feature, _)| traits[place(*feature) as usize]);
        wording(text, traits).into_iter().map(|(feature, weight)| (place(feature), weight)).collect()
    };
    let rows: Vec<_> = talk.map(|text| (row(text), 1.0)).chain(own.map(|text| (row(text), -1.0))).collect();
    let mut pulls: Vec<_> = rows.iter().map(|(row, side)| Pull::new(row, *side, *side, SOFTNESS)).collect();
    fastrand::Rng::with_seed(0).shuffle(&mut pulls);
    let mut weights = vec![0.0; traits.len()];
    descend(pulls, PASSES, &mut weights);
    weights
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn several_shared_words_fit_better_than_one_that_adds_as_much() {
        let text = [(1, 1.0), (2, 1.0), (3, 1.0)];
        let fit = |weights: [f32; 3]| Fit::new(&text, &[Traits::UNSEEN; 3], weights.into_iter());
        let (one, several) = (fit([0.9, 0.0, 0.0]), fit([0.3; 3]));
        assert!((one.whole - several.whole).abs() < 1e-6);
        assert!(0.0 < one.supported(0.2) && 2.0 * one.supported(0.2) < several.supported(0.2));
    }
}
