//! What the prompt hook does to an agent's loads, on the cases that it answered both with and without.

use foldhash::HashMap;
use serde::Serialize;

use crate::record::{Answers, CaseKind, CaseRecord, Outcome, Record, StoredAnswer};
use crate::router::registry::without_hook;
use crate::score::statistics::mcnemar;

#[derive(Debug, Serialize)]
pub(crate) struct HookEffect {
    pub agent: String,
    /// Those with a fresh answer on both sides.
    pub cases: usize,
    /// Of the cases that expect skills, those in which all of them loaded.
    pub right: Loads,
    /// Of the cases that expect or forbid skills, those in which one loaded that should not.
    pub wrong: Loads,
    /// Of the null cases, those in which any skill loaded.
    pub needless: Loads,
}

#[derive(Debug, Default, Serialize)]
pub(crate) struct Loads {
    pub cases: usize,
    pub without_hook: usize,
    pub with_hook: usize,
    /// The cases with such a load only under the hook, and only without it.
    pub gained: usize,
    pub lost: usize,
    pub p_value: f64,
}

/// One for each agent that has answers with the hook in `hooked`, against its answers without in `plain`.
pub(crate) fn effects(plain: &Record, hooked: &Record) -> Vec<HookEffect> {
    let effect = |with: &Answers| {
        let agent = Some(without_hook(&with.router)).filter(|agent| *agent != with.router)?;
        let without = plain.answers.iter().find(|answers| answers.router == agent);
        let (without, with) =
            (without.map(|answers| fresh(plain, answers)).unwrap_or_default(), fresh(hooked, with));
        let pairs = with.iter().filter_map(|(id, (case, with))| Some((*case, [without.get(id)?.1, *with])));
        let pairs: Vec<_> = pairs.collect();
        let loads = |counts: fn(&CaseRecord) -> bool, is: fn(&CaseRecord, &StoredAnswer) -> bool| {
            let counted = pairs.iter().filter(|(case, _)| counts(case));
            Loads::of(counted.map(|(case, answers)| answers.map(|answer| is(case, answer))))
        };
        Some(HookEffect {
            agent: agent.to_owned(),
            cases: pairs.len(),
            right: loads(|case| !case.expected().is_empty(), has_right),
            wrong: loads(|case| case.kind != CaseKind::Null, has_wrong),
            needless: loads(|case| case.kind == CaseKind::Null, has_wrong),
        })
    };
    hooked.answers.iter().filter_map(effect).collect()
}

/// By case id, so that a repeated case counts once.
fn fresh<'a>(
    record: &'a Record,
    answers: &'a Answers,
) -> HashMap<&'a str, (&'a CaseRecord, &'a StoredAnswer)> {
    let all = record.cases.iter().zip(&answers.outcomes);
    let answered = all.filter_map(|(case, answer)| Some((&*case.id, (case, answer.as_ref()?))));
    answered
        .filter(|(_, (_, answer))| {
            answer.is_fresh && !matches!(answer.outcome, Outcome::Error | Outcome::Unjudged)
        })
        .collect()
}

fn has_right(case: &CaseRecord, answer: &StoredAnswer) -> bool {
    answer.outcome.passed() || case.expected().iter().all(|skill| answer.fired.contains(skill))
}

fn has_wrong(case: &CaseRecord, answer: &StoredAnswer) -> bool {
    !answer.outcome.passed() && case.intruders_among(&answer.fired).next().is_some()
}

impl Loads {
    /// From whether each case had such a load, without the hook and with it.
    fn of(cases: impl Iterator<Item = [bool; 2]>) -> Self {
        let mut loads = Self::default();
        for [without, with] in cases {
            loads.cases += 1;
            loads.without_hook += usize::from(without);
            loads.with_hook += usize::from(with);
            loads.gained += usize::from(with && !without);
            loads.lost += usize::from(without && !with);
        }
        Self { p_value: mcnemar(loads.gained, loads.lost), ..loads }
    }
}
