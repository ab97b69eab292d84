//! Two sides, held against each other case by case.

use foldhash::HashMap;
use serde::Serialize;

use crate::record::{CaseResult, Outcome};
use crate::score::statistics::{self, ALPHA};
use crate::score::{Scored, ratio};

#[derive(Debug, Default, Serialize)]
pub(crate) struct Pair {
    pub a: String,
    pub b: String,
    /// Only `a` passes.
    pub wins: usize,
    pub ties: usize,
    /// Only `b` passes.
    pub losses: usize,
    /// Either side failed to answer. No other figure of the pair covers these.
    pub errors: usize,
    /// The accuracy of `a` less that of `b`.
    pub difference: Option<f64>,
    pub difference_interval: Option<[f64; 2]>,
    pub p_value: f64,
    /// Corrected for the number of pairs.
    pub p_holm: f64,
    /// The share of cases on which both fire the same skills, right or wrong.
    pub agreement: Option<f64>,
    /// Cohen's kappa: the agreement beyond chance.
    pub kappa: Option<f64>,
    /// The side that the test shows to be better.
    pub better: Option<String>,
    /// When it shows neither: how many cases would, if the gap is real.
    pub cases_needed: Option<usize>,
}

impl Pair {
    pub(super) fn new<'a>([a, b]: [&str; 2], cases: impl Iterator<Item = (Scored<'a>, Scored<'a>)>) -> Self {
        let mut pair = Self { a: a.to_owned(), b: b.to_owned(), ..Self::default() };
        let mut agreed = 0;
        let mut choices: HashMap<_, [usize; 2]> = HashMap::default();
        for ((_, a), (_, b)) in cases {
            if a.outcome == Outcome::Error || b.outcome == Outcome::Error {
                pair.errors += 1;
                continue;
            }
            match (a.outcome.passed(), b.outcome.passed()) {
                (true, false) => pair.wins += 1,
                (false, true) => pair.losses += 1,
                _ => pair.ties += 1,
            }
            let (a, b) = (decision(a), decision(b));
            agreed += usize::from(a == b);
            choices.entry(a).or_default()[0] += 1;
            choices.entry(b).or_default()[1] += 1;
        }
        let cases = pair.answered();
        let by_chance = ratio(choices.values().map(|[a, b]| a * b).sum(), cases * cases);
        let agreement = ratio(agreed, cases);
        Self {
            difference: (cases > 0).then(|| (pair.wins as f64 - pair.losses as f64) / cases as f64),
            difference_interval: statistics::bootstrap(pair.wins, pair.losses, cases),
            p_value: statistics::mcnemar(pair.wins, pair.losses),
            agreement,
            kappa: agreement
                .zip(by_chance.filter(|chance| *chance < 1.0))
                .map(|(observed, chance)| (observed - chance) / (1.0 - chance)),
            ..pair
        }
    }

    /// The cases that both sides answered.
    pub(super) fn answered(&self) -> usize {
        self.wins + self.ties + self.losses
    }

    /// The side with more wins, then the other.
    pub(super) fn ahead_first(&self) -> [&str; 2] {
        if self.wins >= self.losses { [&self.a, &self.b] } else { [&self.b, &self.a] }
    }
}

/// Corrects the tests for their number, and says what each shows.
pub(super) fn conclude(pairs: &mut [Pair]) {
    let corrected = statistics::holm(&pairs.iter().map(|pair| pair.p_value).collect::<Vec<_>>());
    let tests = pairs.len();
    for (pair, p_holm) in pairs.iter_mut().zip(corrected) {
        pair.p_holm = p_holm;
        if p_holm < ALPHA {
            pair.better = Some(pair.ahead_first()[0].to_owned());
        } else {
            pair.cases_needed = statistics::cases_needed(pair.wins, pair.losses, pair.answered(), tests);
        }
    }
}

/// The skills that fired, as a set.
pub(super) fn decision(result: &CaseResult) -> Vec<&str> {
    let mut skills: Vec<_> = result.fired.iter().map(|skill| &**skill).collect();
    skills.sort_unstable();
    skills
}
