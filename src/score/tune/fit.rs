//! The best threshold for some cases, as a number that survives being written down.

use super::sample::{Sample, cuts};

/// The threshold with the highest mean of the two pass rates; `None` when nothing could fire.
///
/// The number is for the settings file. Cast to `f32`, as reading that file does, it makes exactly
/// the fitted decisions.
pub(super) fn fit(samples: impl Iterator<Item = Sample> + Clone) -> Option<f64> {
    let nulls = samples.clone().filter(|sample| sample.is_null).count();
    let positives = samples.clone().count() - nulls;
    let cuts = cuts(samples);
    // The mean, scaled to whole numbers so that ties are exact.
    let merit = |index: &usize| cuts[*index].right * nulls + (nulls - cuts[*index].null_fired) * positives;
    let top = (0..cuts.len()).map(|index| merit(&index)).max()?;
    let best: Vec<_> = (0..cuts.len()).filter(|index| merit(index) == top).collect();
    // Of equally good cuts, the middle one leaves most room for unseen cases on both sides.
    let chosen = best[best.len() / 2];
    let fires = cuts[chosen].score;
    Some(between(cuts.get(chosen + 1).map_or(fires.min(0.0), |below| below.score), fires))
}

/// A short decimal in the middle half of the gap, above `silent` and no higher than `fires`.
pub(super) fn between(silent: f32, fires: f32) -> f64 {
    let (low, high) = (f64::from(silent), f64::from(fires));
    let middle = f64::midpoint(low, high);
    let mut rounded = (1..=9).map(|digits| (middle * 10f64.powi(digits)).round() / 10f64.powi(digits));
    let separates = |number: f64| silent < number as f32 && number as f32 <= fires;
    rounded.find(|number| (number - middle).abs() <= (high - low) / 4.0 && separates(*number)).unwrap_or(high)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_written_threshold_separates_even_neighbouring_scores() {
        assert_eq!(between(0.41, 0.58), 0.5);
        let mut random = fastrand::Rng::with_seed(2);
        for _ in 0..5000 {
            let silent = random.f32() * 4.0 - 2.0;
            let fires = (0..random.u32(1..4).pow(5)).fold(silent, |score, _| score.next_up());
            let read = between(silent, fires).to_string().parse::<f64>().unwrap() as f32;
            assert!(silent < read && read <= fires, "{read} for {silent} and {fires}");
        }
    }

    #[test]
    fn no_score_as_a_threshold_does_better() {
        let mut random = fastrand::Rng::with_seed(3);
        for _ in 0..300 {
            let samples: Vec<_> = (0..30)
                .map(|index| Sample {
                    is_null: index < 10,
                    score: (random.u8(..8) > 0).then(|| f32::from(random.i8(-3..12)) / 12.0),
                    is_right: index >= 10 && random.bool(),
                })
                .collect();
            // A null case weighs twice a positive, as there are half as many.
            let merit = |threshold: f32| -> usize {
                let passed = samples.iter().filter(|sample| sample.passes(threshold));
                passed.map(|sample| 1 + usize::from(sample.is_null)).sum()
            };
            let fitted = fit(samples.iter().copied()).unwrap() as f32;
            assert_eq!(
                Some(merit(fitted)),
                samples.iter().filter_map(|sample| sample.score).map(merit).max()
            );
        }
    }
}
