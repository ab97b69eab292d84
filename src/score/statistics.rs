//! Tests and intervals for two routers that answered the same cases.
//!
//! A *win* is a case that only the first passes, and a *loss* one that only the second passes.

use statrs::distribution::{Binomial, ContinuousCDF, DiscreteCDF, Normal};

/// The chance of at least `hits` in `trials`, when each has the chance `p`.
pub(crate) fn binomial_tail(hits: usize, trials: usize, p: f64) -> f64 {
    let beyond =
        |fewer: usize| Binomial::new(p, trials as u64).map_or(1.0, |binomial| binomial.sf(fewer as u64));
    hits.checked_sub(1).map_or(1.0, beyond)
}

/// The chance of a false claim that a comparison accepts, over all its pairs.
pub(crate) const ALPHA: f64 = 0.05;
/// The chance of finding a real gap that [`cases_needed`] aims for.
const POWER: f64 = 0.8;

/// The exact two-sided McNemar test: 2 P(X ≤ min(wins, losses)) for X ~ Binomial(wins + losses, ½).
pub(crate) fn mcnemar(wins: usize, losses: usize) -> f64 {
    if wins.abs_diff(losses) <= 1 {
        return 1.0;
    }
    let tosses = Binomial::new(0.5, (wins + losses) as u64).expect("a half is a probability");
    (2.0 * tosses.cdf(wins.min(losses) as u64)).min(1.0)
}

/// Holm's correction: the i-th smallest of m values is multiplied by m - i + 1, and the order is kept.
pub(crate) fn holm(p_values: &[f64]) -> Vec<f64> {
    let mut order: Vec<_> = (0..p_values.len()).collect();
    order.sort_by(|a, b| p_values[*a].total_cmp(&p_values[*b]));
    let mut adjusted = vec![0.0; p_values.len()];
    let mut floor = 0.0f64;
    for (rank, index) in order.into_iter().enumerate() {
        floor = floor.max(p_values[index] * (p_values.len() - rank) as f64).min(1.0);
        adjusted[index] = floor;
    }
    adjusted
}

/// The level at which Holm's procedure holds each of `p_values`: a value is under it if its correction is under [`ALPHA`].
pub(crate) fn holm_levels(p_values: &[f64]) -> Vec<f64> {
    let corrected = holm(p_values);
    let undecided = corrected.iter().filter(|p| **p >= ALPHA).count();
    let level = |own: &f64| ALPHA / p_values.iter().filter(|p| *p >= own).count().max(undecided) as f64;
    p_values.iter().map(level).collect()
}

/// The interval of (wins - losses) / cases. It leaves out 0 just when [`mcnemar`] is under `level`.
///
/// The gap is the share of cases that differ, times the lead among those. Each factor has an exact interval, and
/// their margins add as the root of the sum of squares. Resampling would be far too narrow when few cases differ.
pub(crate) fn gap_interval(wins: usize, losses: usize, cases: usize, level: f64) -> Option<[f64; 2]> {
    let (differing, tail) = (wins + losses, level / 2.0);
    let lowest = |wins: usize, losses: usize| {
        let (share, gap) = (differing as f64 / cases as f64, (wins as f64 - losses as f64) / cases as f64);
        let lead = 2.0 * lowest_chance(wins, differing, tail) - 1.0;
        let worst_share = match lead > 0.0 {
            true => lowest_chance(differing, cases, tail),
            false => 1.0 - lowest_chance(cases - differing, cases, tail),
        };
        (gap - (gap - share * lead).hypot(lead * (share - worst_share))).max(-1.0)
    };
    (cases > 0).then(|| [lowest(wins, losses), -lowest(losses, wins)])
}

/// Clopper and Pearson's bound: the chance under which at least `hits` in `trials` are as rare as `tail`.
fn lowest_chance(hits: usize, trials: usize, tail: f64) -> f64 {
    let halve = |(low, high), _| match f64::midpoint(low, high) {
        middle if binomial_tail(hits, trials, middle) < tail => (middle, high),
        middle => (low, middle),
    };
    (0..40).fold((0.0, 1.0), halve).0
}

/// How many cases would show the observed gap four times in five, as one of `pairs` tests.
///
/// Connor's formula, with a continuity correction for the exact test:
/// (z₁ √q + z₂ √(q - d²))² / d² + 2 / d, where q is the share of cases that differ and d the gap.
/// Rounded up to two digits. `None` when there is no gap.
pub(crate) fn cases_needed(wins: usize, losses: usize, cases: usize, pairs: usize) -> Option<usize> {
    if wins == losses {
        return None;
    }
    let (q, d) = ((wins + losses) as f64 / cases as f64, wins.abs_diff(losses) as f64 / cases as f64);
    let z = |share| Normal::standard().inverse_cdf(share);
    let spread = z(1.0 - ALPHA / (2 * pairs) as f64) * q.sqrt() + z(POWER) * (q - d * d).max(0.0).sqrt();
    Some(more_than(cases, (spread / d).powi(2) + 2.0 / d))
}

/// How many cases would narrow the 95% interval of the observed gap to within `bound`: z² q / (bound - d)².
///
/// `None` when the gap is not within it.
pub(crate) fn cases_to_bound(wins: usize, losses: usize, cases: usize, bound: f64) -> Option<usize> {
    let (q, d) = ((wins + losses) as f64 / cases as f64, wins.abs_diff(losses) as f64 / cases as f64);
    let z = Normal::standard().inverse_cdf(1.0 - ALPHA / 2.0);
    (d < bound).then(|| more_than(cases, q * (z / (bound - d)).powi(2)))
}

/// `needed`, rounded up to two digits.
fn more_than(cases: usize, needed: f64) -> usize {
    let needed = (needed.min(1e15).ceil() as usize).max(cases + 1);
    needed.next_multiple_of(10usize.pow(needed.ilog10().saturating_sub(1)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[track_caller]
    fn assert_close(actual: f64, expected: f64) {
        assert!((actual / expected - 1.0).abs() < 1e-8, "{actual} is not {expected}");
    }

    /// The values of Binomial(n, p), each with its probability.
    fn binomial(n: usize, p: f64) -> Vec<(usize, f64)> {
        let distribution = Binomial::new(p, n as u64).unwrap();
        (0..=n).map(|k| (k, statrs::distribution::Discrete::ln_pmf(&distribution, k as u64).exp())).collect()
    }

    #[test]
    fn mcnemar_matches_worked_values_at_any_size() {
        assert_eq!(mcnemar(0, 0), 1.0);
        assert_close(mcnemar(6, 0), 2.0 / 64.0);
        assert_close(mcnemar(2, 8), 2.0 * 56.0 / 1024.0);
        // scipy.stats.binomtest(4900, 10000).pvalue
        assert_close(mcnemar(5100, 4900), 0.04658552770494645);
        assert_eq!(mcnemar(10_000, 0), 0.0);
    }

    #[test]
    fn mcnemar_matches_the_sum_of_its_terms() {
        for differing in [2, 9, 40, 301, 5000, 100_000] {
            let terms = binomial(differing, 0.5);
            for deviations in [0.1, 1.0, 2.0, 4.0] {
                let losses = ((differing as f64 - deviations * (differing as f64).sqrt()) / 2.0) as usize;
                let tail: f64 = terms.iter().filter(|(k, _)| *k <= losses).map(|(_, chance)| chance).sum();
                assert_close(mcnemar(differing - losses, losses), 2.0 * tail);
            }
        }
    }

    #[test]
    fn holm_never_puts_a_larger_value_below_a_smaller() {
        assert_eq!(holm(&[0.25, 0.0625, 0.1875, 0.75]), [0.5625, 0.25, 0.5625, 0.75]);
        assert_eq!(holm(&[0.75, 0.75]), [1.0, 1.0]);
    }

    #[test]
    fn a_value_is_under_its_level_just_when_its_correction_is_under_alpha() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..500 {
            let values: Vec<_> =
                (0..random.usize(1..6)).map(|_| f64::from(random.u8(..12)) * 0.0071).collect();
            for ((p, corrected), level) in values.iter().zip(holm(&values)).zip(holm_levels(&values)) {
                assert_eq!(*p < level, corrected < ALPHA, "{values:?}");
            }
        }
    }

    #[test]
    fn the_interval_agrees_with_the_test_and_covers_the_gap() {
        for cases in [5, 12, 40] {
            let interval = |wins, losses| gap_interval(wins, losses, cases, ALPHA).unwrap();
            let table: Vec<Vec<_>> =
                (0..=cases).map(|all| (0..=all).map(|wins| interval(wins, all - wins)).collect()).collect();
            for (differing, row) in table.iter().enumerate() {
                for (wins, [low, high]) in row.iter().enumerate() {
                    assert_eq!(*low > 0.0 || *high < 0.0, mcnemar(wins, differing - wins) < ALPHA);
                }
            }
            for share in [0.02, 0.1, 0.3, 0.6, 0.95] {
                for won in [0.5, 0.7, 0.9, 0.99] {
                    let (gap, mut coverage) = (share * (2.0 * won - 1.0), 0.0);
                    for (differing, chance) in binomial(cases, share) {
                        for (wins, given) in binomial(differing, won) {
                            let [low, high] = table[differing][wins];
                            coverage += if (low..=high).contains(&gap) { chance * given } else { 0.0 };
                        }
                    }
                    assert!(coverage >= 0.95, "{coverage} for {cases} cases, {share} and {won}");
                }
            }
        }
        assert_eq!(gap_interval(0, 0, 0, ALPHA), None);
    }

    #[test]
    fn more_pairs_need_more_cases() {
        // (1.96 √0.2 + 0.8416 √0.1984)² / 0.04² + 50 = 1,029
        assert_eq!(cases_needed(12, 8, 100, 1), Some(1100));
        assert_eq!(cases_needed(12, 8, 100, 3), Some(1400));
        assert_eq!(cases_needed(8, 8, 100, 1), None);
    }
}
