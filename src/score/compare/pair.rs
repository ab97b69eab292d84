//! Two sides, held against each other case by case.

use foldhash::HashMap;
use serde::Serialize;

use crate::record::{CaseKind, CaseResult, Outcome};
use crate::score::statistics::{self, ALPHA};
use crate::score::{Scored, ratio};

/// A gap in accuracy that is known to be under this is no real difference.
pub(super) const NEGLIGIBLE: f64 = 0.02;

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
    #[serde(skip)]
    pub is_shown: bool,
    /// The accuracy of `a` less that of `b`.
    pub difference: Option<f64>,
    /// It leaves out 0 just when `p_holm` is under 0.05.
    pub difference_interval: Option<[f64; 2]>,
    pub p_value: f64,
    /// Corrected for the number of pairs.
    pub p_holm: f64,
    /// The share of cases on which both fire the same skills, right or wrong.
    pub agreement: Option<f64>,
    /// Cohen's kappa: the agreement beyond chance.
    pub kappa: Option<f64>,
    /// The side that the test shows to be better on the cases that are no echo.
    pub better: Option<String>,
    /// When it shows neither: how many cases would, if the gap is real.
    pub cases_needed: Option<usize>,
    /// The same figures for the cases that are an echo on neither side. Null when that is all of them.
    pub without_echoes: Option<Box<Pair>>,
}

impl Pair {
    pub(super) fn new<'a>(
        names: [&str; 2],
        cases: impl Iterator<Item = (Scored<'a>, Scored<'a>)> + Clone,
    ) -> Self {
        let is_echo = |(a, b): &(Scored<'_>, Scored<'_>)| is_echo(&[*a, *b]);
        let others = || Box::new(Self::tally(names, cases.clone().filter(|case| !is_echo(case))));
        let without_echoes = cases.clone().any(|case| is_echo(&case)).then(others);
        Self { without_echoes, ..Self::tally(names, cases) }
    }

    fn tally<'a>([a, b]: [&str; 2], cases: impl Iterator<Item = (Scored<'a>, Scored<'a>)>) -> Self {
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
            p_value: statistics::mcnemar(pair.wins, pair.losses),
            agreement,
            kappa: agreement
                .zip(by_chance.filter(|chance| *chance < 1.0))
                .map(|(observed, chance)| (observed - chance) / (1.0 - chance)),
            ..pair
        }
    }

    /// The figures that the verdict is from. An echo shows only that a router can match a phrase.
    pub(crate) fn judged(&self) -> &Self {
        self.without_echoes.as_deref().unwrap_or(self)
    }

    /// How large the gap may be, when that is too small to matter.
    pub(super) fn negligible_gap(&self) -> Option<f64> {
        self.difference_interval.map(|[low, high]| high.max(-low)).filter(|gap| *gap <= NEGLIGIBLE)
    }

    /// How many cases would show the gap to be too small to matter, if it is as small as it looks.
    pub(super) fn cases_to_rule_out(&self) -> Option<usize> {
        statistics::cases_to_bound(self.wins, self.losses, self.answered(), NEGLIGIBLE)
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
    let correct = |of: fn(&Pair) -> f64| -> Vec<_> {
        let p_values: Vec<_> = pairs.iter().map(of).collect();
        statistics::holm(&p_values).into_iter().zip(statistics::holm_levels(&p_values)).collect()
    };
    let (on_all, on_judged) = (correct(|pair| pair.p_value), correct(|pair| pair.judged().p_value));
    let tests = pairs.len();
    let decide = |pair: &mut Pair, (p_holm, level): (f64, f64)| {
        pair.p_holm = p_holm;
        pair.difference_interval = statistics::gap_interval(pair.wins, pair.losses, pair.answered(), level);
        if p_holm < ALPHA {
            pair.better = Some(pair.ahead_first()[0].to_owned());
        } else if pair.negligible_gap().is_none() {
            pair.cases_needed = statistics::cases_needed(pair.wins, pair.losses, pair.answered(), tests);
        }
    };
    for ((pair, on_all), on_judged) in pairs.iter_mut().zip(on_all).zip(on_judged) {
        decide(pair, on_all);
        let Some(judged) = &mut pair.without_echoes else { continue };
        decide(judged, on_judged);
        // Echoes cannot make a winner, but a side that loses more of them than it wins elsewhere is none.
        let is_ahead_on_all = pair.wins.cmp(&pair.losses) == judged.wins.cmp(&judged.losses);
        pair.better = judged.better.clone().filter(|_| is_ahead_on_all);
        pair.cases_needed = judged.cases_needed;
    }
}

/// Whether a case is an echo on any side.
pub(super) fn is_echo(sides: &[Scored<'_>]) -> bool {
    sides.iter().any(|(case, _)| case.kind == CaseKind::Echo)
}

/// The skills that fired, as a set.
pub(super) fn decision(result: &CaseResult) -> Vec<&str> {
    let mut skills: Vec<_> = result.fired.iter().map(|skill| &**skill).collect();
    skills.sort_unstable();
    skills
}
