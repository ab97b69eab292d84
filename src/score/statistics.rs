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
/// A term this much smaller than the largest cannot change a sum.
const NEGLIGIBLE: f64 = 1e-17;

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

/// The 95% percentile interval of (wins - losses) / cases under the paired bootstrap.
///
/// A resample matters only by its wins and losses, so their distribution is summed rather than
/// sampled: the limit of endless resamples, with no seed and no noise. `None` when the routers never
/// differ, where resampling would claim an interval of no width. It is not corrected for the number
/// of pairs, and runs narrow with few wins and losses, so no verdict rests on it.
pub(crate) fn bootstrap(wins: usize, losses: usize, cases: usize) -> Option<[f64; 2]> {
    let differing = wins + losses;
    if differing == 0 {
        return None;
    }
    // Indexed by wins - losses + cases.
    let mut mass = vec![0.0; 2 * cases + 1];
    for (drawn, chance) in binomial(cases, differing as f64 / cases as f64) {
        for (won, given) in binomial(drawn, wins as f64 / differing as f64) {
            mass[cases + 2 * won - drawn] += chance * given;
        }
    }
    let quantile = |share: f64| {
        let mut below = 0.0;
        let index = mass.iter().position(|chance| {
            below += chance;
            below >= share
        });
        (index.unwrap_or(2 * cases) as f64 - cases as f64) / cases as f64
    };
    Some([quantile(ALPHA / 2.0), quantile(1.0 - ALPHA / 2.0)])
}

/// The values of Binomial(n, p) that are not negligible, each with its probability.
fn binomial(n: usize, p: f64) -> Vec<(usize, f64)> {
    let mode = (((n + 1) as f64 * p) as usize).min(n);
    let odds = p / (1.0 - p);
    let mut terms = vec![(mode, 1.0)];
    let mut walk = |steps: &mut dyn Iterator<Item = (usize, f64)>| {
        let weights = steps.scan(1.0, |weight, (k, factor)| {
            *weight *= factor;
            Some((k, *weight))
        });
        terms.extend(weights.take_while(|(_, weight)| *weight > NEGLIGIBLE));
    };
    walk(&mut (mode..n).map(|k| (k + 1, odds * (n - k) as f64 / (k + 1) as f64)));
    walk(&mut (0..mode).rev().map(|k| (k, (k + 1) as f64 / (n - k) as f64 / odds)));
    let total: f64 = terms.iter().map(|(_, weight)| weight).sum();
    terms.into_iter().map(|(k, weight)| (k, weight / total)).collect()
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
    fn the_bootstrap_is_what_resampling_converges_to() {
        let (wins, losses, cases) = (14, 5, 60);
        let mut random = fastrand::Rng::with_seed(1);
        let mut draw = || match random.usize(..cases) {
            case if case < wins => 1,
            case if case < wins + losses => -1,
            _ => 0,
        };
        let mut sums: Vec<i32> = (0..20_000).map(|_| (0..cases).map(|_| draw()).sum()).collect();
        sums.sort_unstable();
        let sampled = [sums[500], sums[19_500]].map(|sum| f64::from(sum) / cases as f64);
        assert_eq!(bootstrap(wins, losses, cases), Some(sampled));
        assert_eq!(bootstrap(0, 4, 4), Some([-1.0, -1.0]));
        assert_eq!(bootstrap(0, 0, 4), None);
    }

    #[test]
    fn more_pairs_need_more_cases() {
        // (1.96 √0.2 + 0.8416 √0.1984)² / 0.04² + 50 = 1,029
        assert_eq!(cases_needed(12, 8, 100, 1), Some(1100));
        assert_eq!(cases_needed(12, 8, 100, 3), Some(1400));
        assert_eq!(cases_needed(8, 8, 100, 1), None);
    }
}
