//! Whether any skill fits. A request must beat what ordinary talk scores in the same library, and by more the more
//! it sounds like such talk. None of this changes the order of the skills.

use super::background::BACKGROUND;
use super::features::{self, Feature, Vector};
use super::samples::Sample;
use super::svm::{Pull, descend};
use super::traits::Traits;
use crate::router::examples::Others;

/// The bar, as a multiple of the mean fit of ordinary talk. About one everyday prompt in 20 reaches it.
const OF_USUAL: f32 = 1.75;
/// Talk scores next to nothing among a few short descriptions, and one shared word of grammar must not be enough.
const LEAST_BAR: f32 = 0.13;
/// How much of its weight the commonest word of ordinary talk loses.
const FOR_COMMONNESS: f32 = 0.9;
/// A word or two resemble some skill by chance, so a request whose words weigh this much loses three tenths of its fit.
const BRIEF: f32 = 0.55;
/// Of the library's texts, at most this many are held against the talk, or a large library's would outvote it.
const MOST_TEXTS: usize = 4000;
const PASSES: usize = 4;
const SOFTNESS: f32 = 1.0;

/// A text with its everyday words turned down.
pub(super) struct Topic {
    pub vector: Vector,
    /// From 0 to 1: how much it says.
    pub substance: f32,
}

impl Topic {
    pub(super) fn new(text: impl Iterator<Item = ((Feature, f32), Traits)>) -> Self {
        let weighed = text.map(|((feature, count), traits)| {
            (feature, count * traits.rarity * (1.0 - FOR_COMMONNESS * traits.commonness))
        });
        let mut vector: Vector = weighed.collect();
        let length = features::length(features::words(&vector));
        features::balance(&mut vector);
        Self { vector, substance: length / length.hypot(BRIEF) }
    }

    /// Its words and pairs, at unit length.
    pub(super) fn wording(&self) -> Vector {
        let words = features::words(&self.vector);
        let length = features::length(words).max(f32::MIN_POSITIVE);
        words.iter().map(|(feature, weight)| (*feature, weight / length)).collect()
    }
}

/// The fit that a request needs. `talk` is about 1 for ordinary talk, and -1 for a text like the library's.
pub(super) fn bar(usual: f32, talk: f32) -> f32 {
    (OF_USUAL * usual * talk.exp()).max(LEAST_BAR)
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
        let words = features::words(text).iter();
        let topic = Topic::new(words.map(|word| (*word, traits[place(word.0) as usize])));
        topic.wording().into_iter().map(|(feature, weight)| (place(feature), weight)).collect()
    };
    let rows: Vec<_> = talk.map(|text| (row(text), 1.0)).chain(own.map(|text| (row(text), -1.0))).collect();
    let mut pulls: Vec<_> = rows.iter().map(|(row, side)| Pull::new(row, *side, *side, SOFTNESS)).collect();
    fastrand::Rng::with_seed(0).shuffle(&mut pulls);
    let mut weights = vec![0.0; traits.len()];
    descend(pulls, PASSES, &mut weights);
    weights
}
