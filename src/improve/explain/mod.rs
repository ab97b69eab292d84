//! Why a router decides as it does on one request.

pub(crate) mod budget;
mod loss;
pub(crate) mod plan;

use std::sync::Arc;

use serde::Serialize;

pub(crate) use plan::Step;

use crate::Error;
use crate::catalog::{Citation, Field};
use crate::diagnostic::Source;
use crate::fixture::Expected;
use crate::progress::{Progress, Silent};
use crate::record::{Outcome, RANKING_LENGTH};
use crate::replay::{NamedRouter, PreparedCases};
use crate::router::{Candidate, Ending, Request, Router, RouterFailure, Routing, registry};

/// How many passages are shown for one candidate.
const PASSAGES: usize = 3;

/// One request, with what is expected of it.
pub(crate) struct Question<'a> {
    /// The one case.
    pub cases: &'a PreparedCases<'a>,
    /// Whether triggers reach a model. If not, none is advised.
    pub shows_triggers: bool,
    /// The library's agent, if it sends no descriptions. Then no edit to one is advised for it.
    pub names_only: Option<&'static str>,
    /// Hides flagged words in text that may repeat the request.
    pub mask: &'a dyn Fn(&str) -> String,
}

#[derive(Debug, Serialize)]
pub(crate) struct Decision {
    pub name: Arc<str>,
    pub threshold: Option<f32>,
    /// Null when nothing is expected of the request.
    pub outcome: Option<Outcome>,
    /// Without the neutral skills.
    pub fired: Vec<Arc<str>>,
    /// The best few, and any expected or fired skill below them.
    pub ranking: Vec<Contender>,
    /// Why the outcome is no pass.
    pub causes: Vec<Cause>,
    /// The triggers that counted for a fired skill, though no model sees them.
    pub unseen_triggers: Vec<Source>,
    pub plan: Vec<Step>,
    pub error: Option<String>,
    pub flaky: bool,
    /// How an agent's turn ended.
    pub ending: Option<Ending>,
    /// The answer is from the decisions file, and nobody was asked.
    pub stored: bool,
}

#[derive(Debug, Serialize)]
pub(crate) struct Contender {
    pub rank: usize,
    pub skill: Arc<str>,
    pub score: f32,
    pub status: Status,
    pub expected: bool,
    pub evidence: Vec<Citation>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Status {
    Fired,
    /// Always on, or tolerated by the case: never a wrong answer.
    Neutral,
    /// Good enough to fire, but another skill did.
    RunnerUp,
    BelowThreshold,
}

#[derive(Debug, Serialize)]
pub(crate) struct Cause {
    pub code: &'static str,
    pub skill: Arc<str>,
    pub message: String,
    pub help: String,
}

/// Stands in for a router whose answer is known.
struct Answered(Routing);

impl Router for Answered {
    fn route(&self, _: &Request<'_>, _: usize) -> Result<Routing, RouterFailure> {
        Ok(self.0.clone())
    }
}

impl Question<'_> {
    /// The same as [`ask`](Self::ask), from the stored `answer` of the router `name`.
    pub(crate) fn recall(&self, name: &str, answer: Routing) -> Result<Decision, Error> {
        let router = NamedRouter { name: name.into(), router: Box::new(Answered(answer)) };
        Ok(Decision { stored: true, ..self.ask(&router, &Silent)? })
    }

    /// The decision that `run` would record, and its reasons.
    pub(crate) fn ask(
        &self,
        NamedRouter { name, router }: &NamedRouter,
        progress: &dyn Progress,
    ) -> Result<Decision, Error> {
        let (cases, case) = (self.cases, &self.cases.cases[0]);
        let (result, routing) = cases.route_in_depth(0, router.as_ref(), progress)?;
        let (request, judge, expected) = (&cases.requests[0], &cases.judges[0], &cases.expected[0]);
        let has_labels = case.expected != Expected::Anything || !case.not_skills.is_empty();
        let mut decision = Decision {
            name: Arc::clone(name),
            threshold: router.threshold(),
            outcome: (has_labels || result.error.is_some()).then_some(result.outcome),
            fired: result.fired,
            ranking: Vec::new(),
            causes: Vec::new(),
            unseen_triggers: Vec::new(),
            plan: Vec::new(),
            error: result.error.as_deref().map(self.mask),
            flaky: result.flaky,
            ending: result.ending,
            stored: false,
        };
        if decision.error.is_some() {
            return Ok(decision);
        }

        let fired = judge.fired(&routing);
        for (index, Candidate { skill, score, clears }) in routing.candidates.iter().enumerate() {
            if index >= RANKING_LENGTH && !fired.contains(skill) && !expected.contains(skill) {
                continue;
            }
            let status = match clears {
                _ if fired.contains(skill) => Status::Fired,
                _ if judge.is_neutral(*skill) => Status::Neutral,
                true => Status::RunnerUp,
                false => Status::BelowThreshold,
            };
            let evidence = router.evidence(request, *skill);
            if status == Status::Fired && !self.shows_triggers {
                let trigger = evidence.iter().find(|one| one.field == Field::Trigger);
                decision.unseen_triggers.extend(trigger.map(|one| one.source.clone()));
            }
            let evidence =
                evidence.into_iter().flat_map(|one| one.cited(cases.catalog, *skill)).take(PASSAGES);
            decision.ranking.push(Contender {
                rank: index + 1,
                skill: Arc::clone(&cases.catalog.skill(*skill).name),
                score: *score,
                status,
                expected: expected.contains(skill),
                evidence: evidence.map(|one| Citation { text: (self.mask)(&one.text), ..one }).collect(),
            });
        }
        if !result.outcome.passed() {
            let unwanted: Vec<_> = fired.iter().copied().filter(|skill| cases.rejects(0, *skill)).collect();
            let context = loss::FailureContext {
                question: self,
                request,
                decision: &decision,
                fired: &fired,
                expected,
                matches_phrases: registry::matches_phrases(&router.settings()),
            };
            decision.causes = context.causes(&unwanted);
        }
        decision.plan = plan::of(cases.catalog, &fired, &routing.phases);
        Ok(decision)
    }
}
