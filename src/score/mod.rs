//! How well did each router do? Pure functions of a record.

mod analysis;
pub(crate) mod answers;
pub(crate) mod compare;
mod skills;
pub(crate) mod statistics;
pub(crate) mod tune;

use std::sync::Arc;

use rayon::prelude::*;

pub(crate) use analysis::Analysis;

use crate::fixture::Origin;
use crate::record::{
    CaseKind, CaseRecord, CaseResult, Metrics, MultiSkill, Outcome, OutcomeCounts, Record, RouterRecord,
    Tally,
};

type Scored<'a> = (&'a CaseRecord, &'a CaseResult);

/// What must go with the figures of `routers`, if one of them only stands in for the agent's model.
pub(crate) fn proxy_note<'a>(routers: impl IntoIterator<Item = &'a RouterRecord>) -> Option<&'static str> {
    let note = |router: &RouterRecord| {
        let is_flattered = router.learns && router.metrics.by_origin.contains_key(&Origin::Generated);
        (is_flattered || router.is_proxy == Some(true)).then_some(is_flattered)
    };
    Some(match routers.into_iter().filter_map(note).max()? {
        false => "An offline router is a proxy, and its accuracy is not the agent's.",
        true => {
            "An offline router is a proxy, and its accuracy is not the agent's. \
            One that learns from generated requests is flattered on generated cases, since one model wrote both."
        }
    })
}

/// Fills in every router's metrics.
pub(crate) fn score(record: &mut Record) {
    let of = |router: &RouterRecord| metrics(&record.judged(&router.name).collect::<Vec<_>>());
    let all: Vec<_> = record.routers.par_iter().map(of).collect();
    record.routers.iter_mut().zip(all).for_each(|(router, metrics)| router.metrics = metrics);
}

fn metrics(results: &[Scored<'_>]) -> Metrics {
    let tally = |wanted: &dyn Fn(&CaseRecord) -> bool| {
        let cases = results.iter().filter(|(case, _)| wanted(case));
        let (cases, passed) =
            (cases.clone().count(), cases.filter(|(_, result)| result.outcome.passed()).count());
        Tally { cases, passed, accuracy: ratio(passed, cases) }
    };
    let of_kind = |kind| tally(&|case| case.kind == kind);
    let count = |outcome| results.iter().filter(|(_, result)| result.outcome == outcome).count();
    let all = tally(&|_| true);
    let (null, not_skills) = (of_kind(CaseKind::Null), of_kind(CaseKind::NotSkills));
    let false_positives = results
        .iter()
        .filter(|(case, result)| case.expected().is_empty() && result.outcome == Outcome::FalsePositive);
    let ranks: Vec<_> = results
        .iter()
        .filter(|(case, _)| case.expected_alone().is_some())
        .map(|(_, result)| result.rank)
        .collect();
    let hit_at = |k| ratio(ranks.iter().flatten().filter(|rank| **rank <= k).count(), ranks.len());
    let per_skill = skills::per_skill(results);
    let is_mixed = results.iter().any(|(case, _)| !case.origin.is_written());
    let origins = Origin::ALL.into_iter().filter(|_| is_mixed);
    let by_origin = origins.map(|origin| (origin, tally(&|case| case.origin == origin)));
    Metrics {
        by_origin: by_origin.filter(|(_, tally)| tally.cases > 0).collect(),
        cases: all.cases,
        passed: all.passed,
        accuracy: all.accuracy,
        accuracy_interval: wilson(all.passed, all.cases),
        echo: of_kind(CaseKind::Echo),
        paraphrase: of_kind(CaseKind::Paraphrase),
        null,
        not_skills,
        false_positive_rate: ratio(false_positives.count(), null.cases + not_skills.cases),
        ranked_cases: ranks.len(),
        hit_at_1: hit_at(1),
        hit_at_3: hit_at(3),
        hit_at_5: hit_at(5),
        mrr: mean(ranks.iter().map(|rank| rank.map_or(0.0, |rank| 1.0 / f64::from(rank)))),
        ndcg_at_5: ndcg(results.iter().copied()),
        outcomes: OutcomeCounts {
            pass: all.passed,
            missed: count(Outcome::Missed),
            misrouted: count(Outcome::Misrouted),
            ambiguous: count(Outcome::Ambiguous),
            false_positive: count(Outcome::FalsePositive),
            error: count(Outcome::Error),
        },
        flaky: results.iter().filter(|(_, result)| result.flaky).count(),
        multi_skill: multi_skill(results),
        confusions: skills::confusions(results),
        thieves: skills::thieves(results),
        per_skill,
    }
}

/// Over the cases with one expected skill. The ideal ranking of such a case gains 1, so nothing is divided.
fn ndcg<'a>(results: impl Iterator<Item = Scored<'a>>) -> Option<f64> {
    let ranks = results.filter(|(case, _)| case.expected_alone().is_some()).map(|(_, result)| result.rank);
    mean(ranks.map(|rank| rank.map_or(0.0, |rank| 1.0 / (f64::from(rank) + 1.0).log2())))
}

pub(crate) fn ratio(part: usize, whole: usize) -> Option<f64> {
    (whole > 0).then(|| part as f64 / whole as f64)
}

pub(crate) fn mean(values: impl Iterator<Item = f64>) -> Option<f64> {
    let (sum, count) = values.fold((0.0, 0usize), |(sum, count), value| (sum + value, count + 1));
    (count > 0).then(|| sum / count as f64)
}

/// The 95% Wilson score interval: (p + z²/2n ± z √(p(1-p)/n + z²/4n²)) / (1 + z²/n).
pub(crate) fn wilson(passed: usize, cases: usize) -> Option<[f64; 2]> {
    const Z: f64 = 1.959_963_984_540_054;
    let (p, n) = (ratio(passed, cases)?, cases as f64);
    let centre = p + Z * Z / (2.0 * n);
    let spread = Z * (p * (1.0 - p) / n + Z * Z / (4.0 * n * n)).sqrt();
    let bound = |sum: f64| sum / (1.0 + Z * Z / n);
    // The ends are exact; rounding would put them a hair beside 0 and 1.
    Some([
        if passed == 0 { 0.0 } else { bound(centre - spread) },
        if passed == cases { 1.0 } else { bound(centre + spread) },
    ])
}

fn multi_skill(results: &[Scored<'_>]) -> MultiSkill {
    let cases = results.iter().filter(|(case, _)| case.expected().len() > 1);
    let chains =
        cases.clone().filter_map(|(case, result)| pairs_in_order(&case.expected_chain, &result.fired));
    MultiSkill {
        cases: cases.clone().count(),
        exact_match: mean(cases.clone().map(|(_, result)| f64::from(u8::from(result.outcome.passed())))),
        set_f1: mean(cases.map(|(case, result)| set_f1(case.expected(), &result.fired))),
        order: mean(chains),
    }
}

/// 2 |expected ∩ fired| / (|expected| + |fired|).
fn set_f1(expected: &[Arc<str>], fired: &[Arc<str>]) -> f64 {
    let both = fired.iter().filter(|skill| expected.contains(skill)).count();
    ratio(2 * both, expected.len() + fired.len()).unwrap_or_default()
}

fn pairs_in_order(chain: &[Arc<str>], fired: &[Arc<str>]) -> Option<f64> {
    let places: Vec<_> =
        chain.iter().filter_map(|step| fired.iter().position(|skill| skill == step)).collect();
    let in_order = places
        .iter()
        .enumerate()
        .map(|(index, place)| places[index..].iter().filter(|later| *later > place).count());
    ratio(in_order.sum(), chain.len() * chain.len().saturating_sub(1) / 2)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn wilson_matches_worked_values() {
        let [low, high] = wilson(8, 10).unwrap();
        assert!((low - 0.490_162).abs() < 1e-6 && (high - 0.943_318).abs() < 1e-6);
        assert_eq!(wilson(0, 0), None);
        assert_eq!(wilson(5, 5).unwrap()[1], 1.0);
    }

    #[test]
    fn order_counts_a_missing_step_against_its_pairs() {
        let names = |names: &[&str]| names.iter().map(|name| Arc::from(*name)).collect::<Vec<_>>();
        assert_eq!(pairs_in_order(&names(&["a", "b", "c"]), &names(&["a", "c"])), Some(1.0 / 3.0));
        assert_eq!(pairs_in_order(&names(&["a", "b"]), &names(&["b", "a"])), Some(0.0));
        assert_eq!(set_f1(&names(&["a", "b"]), &names(&["a"])), 2.0 / 3.0);
    }
}
