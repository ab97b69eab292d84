//! Brings one router's stored answers up to date, with as few calls as will do.

use foldhash::HashSet;
use serde_json::Value;

use super::freshness::fingerprints;
use super::{Judged, judged, path, routing};
use crate::Error;
use crate::app::project::Project;
use crate::fixture::{Case, Suite};
use crate::gate::baseline::Baseline;
use crate::privacy::Mode;
use crate::privacy::audit::Audit;
use crate::progress::Progress;
use crate::record::Asked;
use crate::replay::decisions::{Decision, Decisions};
use crate::replay::{Judge, NamedRouter};
use crate::router::recorded::Recorded;
use crate::router::{Request, Router, RouterFailure, Routing};
use crate::service::round::Round;
use crate::text::{count, thousands};

/// After an edit, this share of the fresh answers is asked again, to see how often the fingerprints miss a change.
const AUDITED_SHARE: usize = 20;
const MOST_AUDITED: usize = 20;

type Answer = Result<Routing, RouterFailure>;

/// One router being asked about some of the cases, which go by their place.
struct Session<'a> {
    router: &'a dyn Router,
    cases: &'a [Case],
    is_private: &'a dyn Fn(&Case) -> bool,
    progress: &'a dyn Progress,
    /// With the votes of every round so far.
    answers: Vec<Option<Answer>>,
}

impl Session<'_> {
    /// Each question is a place and a round.
    fn ask(&mut self, questions: &[(usize, u64)]) -> Result<(), Error> {
        if questions.is_empty() {
            return Ok(());
        }
        let request = |(place, round): &(usize, u64)| {
            let case = &self.cases[*place];
            Request { private: (self.is_private)(case), round: *round, ..Request::new(&case.intent) }
        };
        let requests: Vec<_> = questions.iter().map(request).collect();
        self.router.prepare(&requests, self.progress)?;
        for ((place, _), request) in questions.iter().zip(&requests) {
            let earlier = self.answers[*place]
                .take()
                .and_then(Result::ok)
                .map(|routing| routing.votes)
                .unwrap_or_default();
            let answer = self.router.route(request, usize::MAX);
            let with_earlier = |new: Routing| Routing {
                prepared_in: new.prepared_in,
                ..Routing::voted(&[earlier, new.votes].concat())
            };
            self.answers[*place] = Some(answer.map(with_earlier));
        }
        Ok(())
    }

    fn answered(&self) -> impl Iterator<Item = (usize, &Routing)> {
        self.answers
            .iter()
            .enumerate()
            .filter_map(|(place, answer)| Some((place, answer.as_ref()?.as_ref().ok()?)))
    }

    fn reported(&self, key: &str) -> Value {
        self.router.usage().map(|usage| usage[key].clone()).unwrap_or_default()
    }
}

/// Asks what is stale or new, stores the answers, and returns a router that gives every case's.
pub(crate) fn refresh(
    project: &Project,
    (suite, audit): (&Suite, &Audit),
    NamedRouter { name, router }: NamedRouter,
    baseline: Option<&Baseline>,
    progress: &dyn Progress,
) -> Result<(NamedRouter, Asked), Error> {
    let (cases, catalog, path, settings) = (&suite.cases, &project.catalog, path(project), router.settings());
    let (stored, shown) = (Decisions::read(&path)?, fingerprints(&name, project)?);
    let earlier = judged(project, cases, &stored, &name, &shown);
    let repeats = settings["repeats"].as_u64().unwrap_or(1) as usize;
    let is_kept = |judged: &Judged<'_>| {
        judged.is_fresh && judged.decision.votes.len() >= repeats && !project.options.fresh
    };
    let (kept, due): (Vec<_>, Vec<_>) =
        (0..cases.len()).partition(|place| earlier[*place].as_ref().is_some_and(is_kept));
    let was_edited = earlier.iter().flatten().any(|judged| !judged.is_fresh);
    let audited = if was_edited { sample(&kept, &due) } else { Vec::new() };
    if !kept.is_empty() {
        let (fresh, due, audited) =
            (count(kept.len(), "stored answer"), thousands(due.len()), thousands(audited.len()));
        progress.announce(&format!(
            "{name}: {fresh} still fresh; {due} stale or new to ask, and {audited} to audit."
        ));
    }

    let is_private = |case: &Case| project.config.privacy.mode == Mode::Enforce && audit.flags(case);
    let mut session = Session {
        router: &*router,
        cases,
        is_private: &is_private,
        progress,
        answers: vec![None; cases.len()],
    };
    let round = Round::resume(&path, &name);
    round.begin();
    let first = if project.options.fresh { round.number } else { 0 };
    let questions: Vec<_> = due
        .iter()
        .map(|place| (*place, first))
        .chain(audited.iter().map(|place| (*place, round.number)))
        .collect();
    session.ask(&questions)?;
    let mut asked = Asked { due: due.len(), ..Asked::default() };
    // An agent's default model is known only once it has answered.
    let model = session.reported("model").as_str().map(str::to_owned);
    let is_of_another_model = |place: &usize| {
        let stored = earlier[*place].as_ref().and_then(|judged| judged.decision.model.as_ref());
        session.answers[*place].is_none() && stored.zip(model.as_ref()).is_some_and(|(old, new)| old != new)
    };
    let outdated: Vec<_> =
        kept.iter().copied().filter(is_of_another_model).map(|place| (place, first)).collect();
    if !outdated.is_empty() {
        progress.announce(&format!("{name}: it now runs another model, so every answer is stale."));
        asked.due += outdated.len();
        session.ask(&outdated)?;
    }

    let always_on = project.always_on();
    let result = |place: usize, routing: &Routing| {
        Judge::new(&cases[place], catalog, &always_on).result(Ok(routing.clone()), |_| Vec::new())
    };
    let earlier_result = |place: usize| earlier[place].as_ref()?.result.as_ref();
    let has_flipped = |(place, routing): &(usize, &Routing)| {
        let accepted = baseline.and_then(|baseline| baseline.outcome(&cases[*place].id, &name));
        let before = accepted.or(earlier_result(*place).map(|result| result.outcome));
        before.is_some_and(|before| before.passed() != result(*place, routing).outcome.passed())
    };
    let flipped: Vec<_> =
        session.answered().filter(has_flipped).map(|(place, _)| (place, round.number + 1)).collect();
    session.ask(&flipped)?;
    let is_split = |(place, routing): &(usize, &Routing)| {
        !routing.tied.is_empty() && flipped.iter().any(|(flipped, _)| flipped == place)
    };
    let split: Vec<_> =
        session.answered().filter(is_split).map(|(place, _)| (place, round.number + 2)).collect();
    session.ask(&split)?;
    asked.flipped = flipped.len();
    for (place, routing) in session.answered().filter(|(place, _)| audited.contains(place)) {
        asked.audited += 1;
        asked.audit_disagreed +=
            usize::from(earlier_result(place).is_some_and(|old| old.fired != result(place, routing).fired));
    }

    let text = |value: &Value| value.as_str().map(str::to_owned);
    let (model, tokens) =
        (model.or(text(&settings["model"])), session.reported("prompt_tokens_per_request").as_f64());
    let decision = |(place, routing): (usize, &Routing)| {
        let votes: Vec<Vec<_>> = routing
            .votes
            .iter()
            .map(|vote| vote.iter().map(|id| catalog.skill(*id).name.to_string()).collect())
            .collect();
        Decision {
            id: cases[place].id.clone(),
            router: name.to_string(),
            fingerprint: shown.of(&cases[place], &votes),
            votes,
            agent_version: text(&settings["agent_version"]),
            model: model.clone(),
            tokens: tokens.map(|tokens| tokens.round() as u64),
        }
    };
    let untouched = kept.iter().filter(|place| !matches!(session.answers[**place], Some(Ok(_))));
    let untouched: Vec<_> =
        untouched.filter_map(|place| Some((*place, earlier[*place].as_ref()?.decision))).collect();
    let lines = untouched
        .iter()
        .map(|(_, decision)| shown.migrated(decision))
        .chain(session.answered().map(decision))
        .collect();
    let ids: HashSet<_> = cases.iter().map(|case| case.id.as_str()).collect();
    // A line that cannot be read today may be a case again tomorrow, and its answer was paid for.
    let may_have_more = project.is_partial() || suite.diagnostics.iter().any(|found| found.is_error());
    Decisions::update(&path, &name, lines, |id| may_have_more || ids.contains(id))?;
    // After an error the next run goes on with this round, and finds its answers in the cache.
    if session.answers.iter().flatten().all(Result::is_ok) {
        round.finish();
    }

    let mut usage = router.usage();
    if let Some(usage) = usage.as_mut().filter(|_| tokens.is_none()) {
        usage["prompt_tokens_per_request"] =
            crate::score::mean(untouched.iter().filter_map(|(_, decision)| Some(decision.tokens? as f64)))
                .into();
    }
    let mut answers = session.answers;
    for (place, decision) in
        untouched.into_iter().filter(|(place, _)| !outdated.iter().any(|(other, _)| other == place))
    {
        answers[place] = routing(decision, catalog).map(Ok);
    }
    let answers =
        cases.iter().zip(answers).filter_map(|(case, answer)| Some((case.intent.clone(), answer?))).collect();
    Ok((NamedRouter { name, router: Box::new(Recorded { answers, settings, usage }) }, asked))
}

/// Some of `kept`. It depends on what is `due`, so that each edit draws anew and a resumed run draws the same.
fn sample(kept: &[usize], due: &[usize]) -> Vec<usize> {
    let seed = due.iter().fold(0_u64, |seed, place| seed.wrapping_mul(31).wrapping_add(*place as u64));
    let size = kept.len().div_ceil(AUDITED_SHARE).min(MOST_AUDITED);
    fastrand::Rng::with_seed(seed).choose_multiple(kept.iter().copied(), size)
}
