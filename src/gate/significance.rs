//! When a noisy router's answers are evidence that a skill got worse.
//!
//! A case that flips is asked again, and still breaks by chance now and then. A skill fails when more of its
//! cases broke than chance explains, with every skill's test counted against one allowance.
//! A skill with too few cases for that fails when all of them broke, each time that they were asked.

use std::collections::BTreeMap;

use super::baseline::Baseline;
use super::harm::harm;
use super::inspection::Inspection;
use super::policy::{HarmRule, Policy};
use crate::catalog::Catalog;
use crate::diagnostic::{Code, Severity, Source};
use crate::record::{Answers, CaseRecord, Harm, NO_SKILL, Record, StoredAnswer};
use crate::score::statistics::binomial_tail;
use crate::score::wilson;
use crate::text::{count, percent};

/// How often an unchanged case is taken to break even so. A model that answers 5% of calls at random does half that.
const CHANCE: f64 = 0.01;
/// The share of unchanged libraries that may fail.
const FALSE_ALARMS: f64 = 0.01;

const WHOLE: &str = "the library";

#[derive(Default)]
struct Tally<'a> {
    cases: usize,
    passed_before: usize,
    broken: Vec<&'a CaseRecord>,
    /// Those of a skill's broken cases that failed at each of several askings.
    confirmed: usize,
    fixed: usize,
}

/// Under each router with stored answers, and under a gated one that is built on a model and so has none.
pub(super) fn harms(now: &Inspection, before: &Baseline, policy: &Policy) -> Vec<Harm> {
    let (record, gated) = (&now.record, &policy.router.name);
    let is_unstored = policy.router.is_noisy && record.answers.iter().all(|answers| answers.router != *gated);
    let outcomes = record.results(gated).map(|(_, result)| Some(StoredAnswer::of(result)));
    let unstored = is_unstored.then(|| Answers {
        router: gated.clone(),
        outcomes: outcomes.collect(),
        ..Answers::default()
    });
    let all = record.answers.iter().chain(&unstored);
    let judged = all.filter(|answers| policy.harms == HarmRule::All || answers.router == *gated);
    judged.flat_map(|answers| of_answers(record, answers, before, &now.catalog)).collect()
}

/// Over the cases with an accepted outcome and a fresh answer.
fn of_answers(record: &Record, answers: &Answers, before: &Baseline, catalog: &Catalog) -> Vec<Harm> {
    let mut tallies = BTreeMap::<&str, Tally<'_>>::new();
    for (case, now) in record.cases.iter().zip(&answers.outcomes) {
        let (Some(StoredAnswer { outcome: now, is_fresh: true, always_fails, .. }), Some(then)) =
            (now, before.outcome(&case.id, &answers.router))
        else {
            continue;
        };
        let skill = case.expected().first().or(case.not_skills.first()).map_or(NO_SKILL, |skill| skill);
        for group in [skill, WHOLE] {
            let tally = tallies.entry(group).or_default();
            tally.cases += 1;
            tally.passed_before += usize::from(then.passed());
            tally.broken.extend((then.passed() && !now.passed()).then_some(case));
            tally.confirmed +=
                usize::from(then.passed() && *always_fails && ![NO_SKILL, WHOLE].contains(&group));
            tally.fixed += usize::from(!then.passed() && now.passed());
        }
    }
    let allowance = FALSE_ALARMS / tallies.len().max(1) as f64;
    let fails = |tally: &Tally<'_>| {
        let is_beyond_chance = binomial_tail(tally.broken.len(), tally.passed_before, CHANCE) <= allowance;
        tally.confirmed == tally.cases || (tally.broken.len() > 2 * tally.fixed && is_beyond_chance)
    };
    // Small losses all over are worth a word only when no one skill explains them.
    if tallies.iter().any(|(group, tally)| *group != WHOLE && fails(tally))
        || tallies.get(WHOLE).is_some_and(|whole| !fails(whole))
    {
        tallies.remove(WHOLE);
    }
    let worse = tallies.iter().filter(|(_, tally)| tally.broken.len() > tally.fixed);
    worse.map(|(group, tally)| describe(group, tally, fails(tally), answers, catalog)).collect()
}

fn describe(group: &str, tally: &Tally<'_>, fails: bool, answers: &Answers, catalog: &Catalog) -> Harm {
    let passed = tally.passed_before + tally.fixed - tally.broken.len();
    let [low, high] = wilson(passed, tally.cases).unwrap_or_default().map(|bound| percent(Some(bound)));
    let subject = if group == NO_SKILL { "the requests for no skill" } else { group };
    let rival = answers
        .skills
        .iter()
        .find(|row| *row.skill == *group)
        .and_then(|row| row.instead.first())
        .map(|(rival, _)| rival.to_string());
    let message = format!(
        "{} passes {passed} of {} of {subject} (95% CI {low} to {high}), and passed {}{}",
        answers.router,
        count(tally.cases, "case"),
        tally.passed_before,
        rival.as_ref().map(|rival| format!("; it now loads {rival} most")).unwrap_or_default()
    );
    let own = catalog
        .find(group)
        .filter(|_| group != NO_SKILL && group != WHOLE)
        .map(|id| catalog.skill(id).source_of("description"));
    let source = own.unwrap_or_else(|| Source::new(tally.broken[0].file.clone()).at(tally.broken[0].line, 1));
    let fix = if fails {
        "Look at what changed in these descriptions."
    } else {
        "So few could be the model's noise."
    };
    let requests = tally.broken.iter().take(3).map(|case| case.intent.clone()).collect();
    let severity = if fails { Severity::Error } else { Severity::Note };
    Harm { rival, requests, ..harm(Code::LostRecall, severity, group, source, message, fix) }
}
