//! Routes chosen cases on variants of one library, for the commands that explain or repair it.

use std::sync::Arc;

use rayon::prelude::*;

use super::{Judge, Replay, Verdict};
use crate::Error;
use crate::catalog::{Catalog, SkillId};
use crate::fixture::Case;
use crate::progress::Progress;
use crate::record::{CaseResult, RANKING_LENGTH};
use crate::router::{Request, Router, Routing};

/// Fewer cases than this are not worth another thread.
const CHUNK: usize = 128;

/// Cases with their requests normalised and their labels looked up. A case is named by its index.
pub(crate) struct PreparedCases<'a> {
    pub catalog: &'a Catalog,
    pub cases: &'a [Case],
    pub requests: Vec<Request<'a>>,
    /// The expected skills of each case that the library has.
    pub expected: Vec<Vec<SkillId>>,
    pub judges: Vec<Judge<'a>>,
    /// One depth for all, deep enough for any case: a depth per case would hint at its labels.
    pub(super) depth: usize,
}

impl<'a> Replay<'a> {
    pub(crate) fn prepare(&self, cases: &'a [Case]) -> PreparedCases<'a> {
        let Self { catalog, always_on, is_private, .. } = *self;
        let tolerated = cases.iter().map(|case| case.ambiguous_with.len()).max().unwrap_or(0);
        let uninstalled = catalog.skills.iter().filter(|skill| skill.is_uninstalled).count();
        let each = || cases.par_iter().with_min_len(CHUNK);
        let request =
            |case: &'a Case| Request { private: is_private(case), ..Request::of(&case.intent, &case.before) };
        let ids =
            |case: &Case| case.expected.skills().iter().filter_map(|label| catalog.find(label)).collect();
        PreparedCases {
            catalog,
            cases,
            requests: each().map(request).collect(),
            expected: each().map(ids).collect(),
            judges: each().map(|case| Judge::new(case, catalog, always_on)).collect(),
            depth: RANKING_LENGTH + always_on.len() + tolerated + uninstalled,
        }
    }
}

impl PreparedCases<'_> {
    pub(crate) fn indices(&self) -> Vec<usize> {
        (0..self.cases.len()).collect()
    }

    /// Whether the case fails whenever `skill` fires.
    pub(crate) fn rejects(&self, case: usize, skill: SkillId) -> bool {
        let judge = &self.judges[case];
        !judge.is_neutral(skill) && !self.expected[case].contains(&skill) && !judge.outcome(&[skill]).passed()
    }

    /// The skills that made the case fail by firing.
    pub(crate) fn intruders(&self, case: usize, verdict: &Verdict) -> Vec<SkillId> {
        verdict.fired.iter().copied().filter(|id| verdict.failed() && self.rejects(case, *id)).collect()
    }

    /// The expected skills that did not fire.
    pub(crate) fn lacking(&self, case: usize, verdict: &Verdict) -> Vec<SkillId> {
        self.expected[case].iter().copied().filter(|id| !verdict.fired.contains(id)).collect()
    }

    /// The result that a run would record, and the routing that it was made from.
    /// The ranking goes on to each expected skill, unless that would cost a call.
    pub(crate) fn route_in_depth(
        &self,
        case: usize,
        router: &dyn Router,
        progress: &dyn Progress,
    ) -> Result<(CaseResult, Routing), Error> {
        let request = &self.requests[case];
        router.prepare(std::slice::from_ref(request), progress)?;
        let routing = router.route(request, self.depth);
        let result = self.judges[case].result(routing.clone(), |_| Vec::new());
        let mut routing = self.judges[case].concerned(routing.unwrap_or_default());
        let ranked: Vec<_> = routing.candidates.iter().map(|candidate| candidate.skill).collect();
        // A router that reports usage pays for each answer.
        let is_free = router.threshold().is_some() && router.usage().is_none();
        if is_free
            && ranked.len() >= self.depth
            && !self.expected[case].iter().all(|skill| ranked.contains(skill))
            && let Ok(deep) = router.route(request, self.catalog.skills.len())
        {
            let deep = self.judges[case].concerned(deep);
            let lower = deep.candidates.into_iter().filter(|candidate| !ranked.contains(&candidate.skill));
            routing.candidates.extend(lower);
        }
        Ok((result, routing))
    }
}

/// The answers that one router has given: each case in the first round, then each in the second, and so on.
#[derive(Clone, Default)]
pub(crate) struct Verdicts(Vec<Option<Verdict>>);

/// One router over a library with the same skills as the cases' own. It is asked nothing twice.
#[derive(Clone)]
pub(crate) struct Trial<'a> {
    cases: &'a PreparedCases<'a>,
    router: Arc<dyn Router>,
    pub verdicts: Verdicts,
}

impl<'a> Trial<'a> {
    pub(crate) fn new(cases: &'a PreparedCases<'a>, router: Box<dyn Router>) -> Self {
        Self { cases, router: router.into(), verdicts: Verdicts::default() }
    }

    pub(crate) fn router(&self) -> &dyn Router {
        &*self.router
    }

    /// Takes a stored answer for the first round. Votes that all agree stand for up to `rounds`.
    pub(crate) fn know(&mut self, case: usize, stored: &Routing, rounds: usize) {
        let (total, known) = (self.cases.cases.len(), &mut self.verdicts.0);
        known.resize(known.len().max(rounds * total), None);
        let verdict = Verdict { paid: None, ..self.cases.judges[case].verdict(Ok(stored.clone())) };
        let rounds = if stored.flaky { 1 } else { stored.votes.len().min(rounds) };
        (0..rounds).for_each(|round| known[round * total + case] = Some(verdict.clone()));
    }

    /// The answer to a case with the votes of every round, if the router was paid for the first.
    pub(crate) fn paid(&self, case: usize) -> Option<Routing> {
        let first = self.verdicts.0.get(case)?.as_ref()?.paid.as_deref()?;
        let rounds = self.rounds(case).filter_map(|verdict| verdict.paid.as_deref());
        let endings = rounds.clone().flat_map(|round| round.endings.clone()).collect();
        Some(Routing {
            votes: rounds.flat_map(|round| round.votes.clone()).collect(),
            endings,
            ..first.clone()
        })
    }

    /// Routes each of `chosen` once a round, and returns the reason for each new answer that the router did not give.
    pub(crate) fn ask(
        &mut self,
        chosen: &[usize],
        rounds: usize,
        progress: &dyn Progress,
    ) -> Result<Vec<String>, Error> {
        let (cases, total, known) = (self.cases, self.cases.cases.len(), &mut self.verdicts.0);
        known.resize(known.len().max(rounds * total), None);
        let slots = chosen.iter().flat_map(|case| (0..rounds).map(move |round| round * total + case));
        let due: Vec<_> = slots.filter(|slot| known[*slot].is_none()).collect();
        if due.is_empty() {
            return Ok(Vec::new());
        }
        let request =
            |slot: &usize| Request { round: (slot / total) as u64, ..cases.requests[slot % total].clone() };
        let requests: Vec<_> = due.iter().map(request).collect();
        self.router.prepare(&requests, progress)?;
        let answer = |(slot, request): (&usize, _)| {
            cases.judges[slot % total].verdict(self.router.route(request, cases.depth))
        };
        let verdicts: Vec<_> = due.par_iter().zip(&requests).with_min_len(CHUNK).map(answer).collect();
        let errors = verdicts.iter().filter_map(|verdict| verdict.error.clone()).collect();
        due.into_iter().zip(verdicts).for_each(|(slot, verdict)| known[slot] = Some(verdict));
        Ok(errors)
    }

    /// The verdict in each round in which the case was asked.
    pub(crate) fn rounds(&self, case: usize) -> impl Iterator<Item = &Verdict> + Clone {
        self.verdicts.0.iter().skip(case).step_by(self.cases.cases.len()).flatten()
    }

    /// The first verdict on a case that was asked.
    pub(crate) fn verdict(&self, case: usize) -> &Verdict {
        self.verdicts.0[case].as_ref().expect("the case was asked")
    }
}
