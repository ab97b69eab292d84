//! The requests that stand for a conversation's turns.

use std::collections::BTreeMap;

use super::Usage;
use crate::catalog::{Catalog, SkillId};
use crate::fixture::{Case, Expected};
use crate::record::{Offers, Rate};
use crate::score;

#[derive(Debug, Clone)]
pub(crate) struct Turn {
    /// `None` for a turn that needs no skill and has no case. It is taken to get no shortlist.
    pub text: Option<String>,
    pub needs: Vec<SkillId>,
    pub weight: f64,
    /// False when the skills' own descriptions stand in for a request. That prices a turn, but tests nothing.
    pub is_case: bool,
    /// What the hook would offer, best first. It is empty until the turn is routed.
    pub offered: Vec<SkillId>,
}

/// The cases, weighted so that each skill has its share of `usage`.
pub(super) fn of(catalog: &Catalog, cases: &[Case], usage: &Usage) -> Vec<Turn> {
    let mut asking = BTreeMap::<_, Vec<_>>::new();
    for case in cases.iter().filter(|case| case.expected != Expected::Anything) {
        asking.entry(case.expected.skills()).or_default().push(&case.intent);
    }
    let mut turns = Vec::new();
    // Null cases give the hook's rate on everyday prompts, so they are routed even if they weigh nothing.
    let lacks_nulls = asking.contains_key(&[][..]) && usage.turns().all(|(names, _)| !names.is_empty());
    for (names, weight) in lacks_nulls.then_some((&[][..], 0.0)).into_iter().chain(usage.turns()) {
        // A skill that the library lacks is reported elsewhere, and no strategy could offer it.
        let Some(needs) = names.iter().map(|name| catalog.find(name)).collect::<Option<Vec<_>>>() else {
            continue;
        };
        let turn =
            |text, weight, is_case| Turn { text, needs: needs.clone(), weight, is_case, offered: Vec::new() };
        if let Some(intents) = asking.get(names) {
            let weight = weight / intents.len() as f64;
            turns.extend(intents.iter().map(|intent| turn(Some((*intent).clone()), weight, true)));
        } else {
            let words = needs.iter().map(|id| catalog.skill(*id).summary()).collect::<Vec<_>>().join(" ");
            turns.push(turn((!needs.is_empty()).then_some(words), weight, false));
        }
    }
    turns
}

/// What the routed turns were offered. One that only stands in for a case tests nothing, and is left out.
pub(super) fn offers(turns: &[Turn]) -> Offers {
    let cases = || turns.iter().filter(|turn| turn.is_case);
    let has_its_skills = |turn: &Turn| turn.needs.iter().all(|skill| turn.offered.contains(skill));
    let (nulls, requests): (Vec<&Turn>, Vec<&Turn>) = cases().partition(|turn| turn.needs.is_empty());
    Offers {
        on_offer: rate(requests.iter().map(|turn| (usize::from(has_its_skills(turn)), 1))),
        everyday: rate(nulls.iter().map(|turn| (usize::from(!turn.offered.is_empty()), 1))),
        skills_per_offer: rate(
            cases().map(|turn| (turn.offered.len(), usize::from(!turn.offered.is_empty()))),
        ),
    }
}

/// The sum of some counts, each with what it is out of.
pub(super) fn rate(parts: impl Iterator<Item = (usize, usize)>) -> Rate {
    let (count, of) = parts.fold((0, 0), |sum, part| (sum.0 + part.0, sum.1 + part.1));
    Rate { count, of, rate: score::ratio(count, of) }
}

/// A part of some whole, in weights that can be pooled over samples.
#[derive(Debug, Clone, Copy, Default)]
pub(super) struct Share {
    pub part: f64,
    pub whole: f64,
}

impl Share {
    /// The weighted mean of some values.
    pub(super) fn of(values: impl Iterator<Item = (f64, f64)>) -> Self {
        values.map(|(value, weight)| Self { part: value * weight, whole: weight }).sum()
    }

    pub(super) fn ratio(self) -> Option<f64> {
        (self.whole > 0.0).then(|| self.part / self.whole)
    }
}

impl std::iter::Sum for Share {
    fn sum<I: Iterator<Item = Self>>(shares: I) -> Self {
        shares.fold(Self::default(), |a, b| Self { part: a.part + b.part, whole: a.whole + b.whole })
    }
}
