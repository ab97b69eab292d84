//! Asks the chosen router about variants of the library, and tells a change from its noise.

use std::collections::{BTreeMap, BTreeSet};

use foldhash::HashMap;
use rayon::prelude::*;

use super::{Edits, Input, Tally};
use crate::Error;
use crate::catalog::SkillId;
use crate::progress::Progress;
use crate::record::{Outcome, RANKING_LENGTH};
use crate::replay::Judge;
use crate::router::{Request, Router};

/// How often a noisy router is asked about a case whose outcome changed, on each side.
pub(super) const ASKINGS: usize = 3;

#[derive(Debug, Clone)]
pub(super) struct Answer {
    outcome: Outcome,
    pub fired: Vec<SkillId>,
    /// Those of them that fail the case.
    pub intruders: Vec<SkillId>,
    pub error: Option<String>,
}

impl Answer {
    pub(super) fn passed(&self) -> bool {
        self.outcome.passed()
    }

    /// An error is neither.
    pub(super) fn failed(&self) -> bool {
        !self.passed() && self.error.is_none()
    }
}

/// Each question is a case and a round.
pub(super) fn ask(
    input: &Input<'_>,
    router: &dyn Router,
    questions: &[(usize, u64)],
    progress: &dyn Progress,
) -> Result<Vec<Answer>, Error> {
    let Input { catalog, cases, always_on, .. } = *input;
    let request =
        |(case, round): &(usize, u64)| Request { round: *round, ..Request::new(&cases[*case].intent) };
    let requests: Vec<_> = questions.iter().map(request).collect();
    router.prepare(&requests, progress)?;
    let tolerated = cases.iter().map(|case| case.ambiguous_with.len()).max().unwrap_or(0);
    let answer = |((case, _), request): (&(usize, u64), &Request<'_>)| {
        let judge = Judge::new(&cases[*case], catalog, always_on);
        let routing = router.route(request, RANKING_LENGTH + always_on.len() + tolerated);
        let result = judge.result(routing, |_| Vec::new());
        let fired: Vec<_> = result.fired.iter().filter_map(|name| catalog.find(name)).collect();
        let is_intruder = |id: &SkillId| {
            !result.outcome.passed() && !matches!(judge.outcome(&[*id]), Outcome::Pass | Outcome::Missed)
        };
        let intruders = fired.iter().copied().filter(is_intruder).collect();
        Answer { outcome: result.outcome, fired, intruders, error: result.error }
    };
    Ok(questions.par_iter().zip(&requests).with_min_len(64).map(answer).collect())
}

/// What some edits did to some cases.
#[derive(Default)]
pub(super) struct Effect {
    pub fixed: BTreeSet<usize>,
    /// With the skills that took each.
    pub broken: BTreeMap<usize, Vec<SkillId>>,
    /// The cases that passed, or might have, and now have no answer.
    pub unanswered: BTreeSet<usize>,
    /// A case that failed has no answer now, so it may have been fixed.
    pub has_errors: bool,
}

/// The judge, with every answer that it has given.
pub(super) struct Bench<'a> {
    input: &'a Input<'a>,
    answers: HashMap<Edits, HashMap<(usize, u64), Answer>>,
    /// The first answer to each case on the library as it is.
    pub before: Vec<Answer>,
    pub errors: Vec<String>,
}

/// The calls were announced at the start, so a router need not announce each batch.
struct BarOnly<'a>(&'a dyn Progress);

impl Progress for BarOnly<'_> {
    fn start(&self, label: &str, total: u64) {
        self.0.start(label, total);
    }

    fn advance(&self, steps: u64) {
        self.0.advance(steps);
    }
}

impl<'a> Bench<'a> {
    pub(super) fn new(input: &'a Input<'a>) -> Result<Self, Error> {
        let mut bench = Self { input, answers: HashMap::default(), before: Vec::new(), errors: Vec::new() };
        let all: Vec<_> = (0..input.cases.len()).map(|case| (case, 0)).collect();
        bench.before = bench.ask(&Edits::new(), &all)?;
        match bench.errors.first().filter(|_| bench.errors.len() == all.len()) {
            None => Ok(bench),
            Some(first) => Err(Error::router(
                input.judge.name,
                format!("it answered no case: {first}"),
                format!("Try it with `routeval run --router {}`.", input.judge.name),
            )),
        }
    }

    fn ask(&mut self, edits: &Edits, questions: &[(usize, u64)]) -> Result<Vec<Answer>, Error> {
        let (input, known) = (self.input, self.answers.entry(edits.clone()).or_default());
        let due: Vec<_> =
            questions.iter().copied().filter(|question| !known.contains_key(question)).collect();
        if !due.is_empty() {
            let router = (input.judge.build)(&input.with(edits)?.catalog)?;
            let answers = ask(input, &*router, &due, &BarOnly(input.progress))?;
            self.errors.extend(answers.iter().filter_map(|answer| answer.error.clone()));
            known.extend(due.into_iter().zip(answers));
        }
        Ok(questions.iter().map(|question| known[question].clone()).collect())
    }

    /// A fix counts only if every asking agrees, on both sides. For a break, most of them will do.
    pub(super) fn effect(&mut self, edits: &Edits, cases: &[usize]) -> Result<Effect, Error> {
        let first = self.ask(edits, &cases.iter().map(|case| (*case, 0)).collect::<Vec<_>>())?;
        let has_errors = cases
            .iter()
            .zip(&first)
            .any(|(case, after)| self.before[*case].failed() && after.error.is_some());
        let is_taken = |answer: &Answer| edits.iter().any(|(id, _)| answer.intruders.contains(id));
        let differs = |(case, after): &(&usize, Answer)| match &self.before[**case] {
            before if before.error.is_some() => is_taken(after),
            before => before.passed() != after.passed(),
        };
        let changed: Vec<_> = cases.iter().zip(first).filter(differs).map(|(case, _)| *case).collect();
        let askings = if self.input.judge.is_noisy { ASKINGS } else { 1 };
        let again: Vec<_> =
            changed.iter().flat_map(|case| (0..askings as u64).map(|round| (*case, round))).collect();
        let (before, after) = (self.ask(&Edits::new(), &again)?, self.ask(edits, &again)?);

        let mut effect = Effect { has_errors, ..Effect::default() };
        for (case, (before, after)) in
            changed.into_iter().zip(before.chunks(askings).zip(after.chunks(askings)))
        {
            let mostly = |answers: &[Answer], is: fn(&Answer) -> bool| {
                2 * answers.iter().filter(|one| is(one)).count() > askings
            };
            if before.iter().all(Answer::failed) && after.iter().all(Answer::passed) {
                effect.fixed.insert(case);
            } else if before[0].failed() {
                effect.has_errors |= before.iter().chain(after).any(|answer| answer.error.is_some());
            } else if !mostly(before, Answer::failed) && !mostly(after, Answer::passed) {
                effect
                    .broken
                    .insert(case, after.iter().flat_map(|answer| answer.intruders.clone()).collect());
                effect.unanswered.extend((!mostly(after, Answer::failed)).then_some(case));
            }
        }
        Ok(effect)
    }

    pub(super) fn tally(&self, effect: &Effect, cases: impl Iterator<Item = usize>) -> Tally {
        let mut tally = Tally::default();
        for case in cases {
            let (passed, is_fixed) = (self.before[case].passed(), effect.fixed.contains(&case));
            let is_broken = effect.broken.contains_key(&case);
            tally.cases += 1;
            tally.passed_before += usize::from(passed);
            tally.passed_after += usize::from(is_fixed || (passed && !is_broken));
            tally.fixed += usize::from(is_fixed);
            tally.broken += usize::from(is_broken);
        }
        tally
    }
}
