//! Brings one router's stored answers up to date, with as few calls as will do.

use foldhash::HashSet;
use serde_json::Value;

use super::{Judged, Store, Stored, routing};
use crate::fixture::Case;
use crate::progress::Progress;
use crate::record::{Asked, Outcome};
use crate::replay::decisions::Decisions;
use crate::replay::{NamedRouter, Replay};
use crate::router::recorded::Recorded;
use crate::router::{Request, Router, RouterFailure, Routing, calls_per_answer, majority};
use crate::service::client::ledger;
use crate::service::round::Round;
use crate::text::{count, thousands};
use crate::{Error, dry_run};

/// After an edit, this share of the fresh answers is asked again, to see how often the fingerprints miss a change.
const AUDITED_SHARE: usize = 20;
const MOST_AUDITED: usize = 20;

type Answer = Result<Routing, RouterFailure>;

/// The cases to bring up to date.
pub(crate) struct Refresh<'a> {
    pub cases: &'a [Case],
    /// The library may have other cases, whose answers were paid for and must stay.
    pub may_have_more: bool,
    /// Ask about every case, whatever is stored.
    pub asks_all: bool,
    /// A case's outcome in the baseline, by its id and the router. An answer that differs is asked again.
    pub accepted: &'a dyn Fn(&str, &str) -> Option<Outcome>,
}

/// One router being asked about some of the cases, which go by their place.
struct Session<'a> {
    router: &'a dyn Router,
    cases: &'a [Case],
    is_private: &'a (dyn Fn(&Case) -> bool + Sync),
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
            Request {
                private: (self.is_private)(case),
                round: *round,
                ..Request::of(&case.intent, &case.before)
            }
        };
        let requests: Vec<_> = questions.iter().map(request).collect();
        self.router.prepare(&requests, self.progress)?;
        for ((place, _), request) in questions.iter().zip(&requests) {
            let earlier = self.answers[*place].take().and_then(Result::ok).unwrap_or_default();
            let answer = self.router.route(request, usize::MAX);
            let with_earlier = |new: Routing| Routing {
                prepared_in: new.prepared_in,
                endings: [earlier.endings, new.endings].concat(),
                ..majority(&[earlier.votes, new.votes].concat(), usize::MAX)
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

    /// Tells a dry run that each of `places` which it left unanswered may be asked `times` more.
    fn allow_for(&self, name: &str, places: impl Iterator<Item = usize>, times: usize) {
        let is_open = |place: &usize| matches!(&self.answers[*place], Some(Err(RouterFailure(why))) if why == dry_run::NOT_ASKED);
        let answers = times * places.filter(is_open).count();
        ledger::expect_up_to(name, answers * calls_per_answer(&self.router.settings()));
    }

    fn reported(&self, key: &str) -> Value {
        self.router.usage().map(|usage| usage[key].clone()).unwrap_or_default()
    }
}

impl Replay<'_> {
    /// Asks what is stale or new, stores the answers, and returns a router that gives every case's.
    pub(crate) fn refresh(
        &self,
        store: &Store<'_>,
        NamedRouter { name, router }: NamedRouter,
        refresh: &Refresh<'_>,
    ) -> Result<(NamedRouter, Asked), Error> {
        let (cases, settings) = (refresh.cases, router.settings());
        let stored = store.of(&name, cases)?;
        let (is_private, progress) = (self.is_private, self.progress);
        let mut session =
            Session { router: &*router, cases, is_private, progress, answers: vec![None; cases.len()] };
        let round = Round::resume(&store.path, &name);
        round.begin();
        let (kept, asked) = session.bring_up_to_date(store, &stored, refresh, round.number)?;

        let tokens = session.reported("prompt_tokens_per_request").as_f64();
        let line = stored.lines(&*router, self.catalog);
        let decision = |(place, routing): (usize, &Routing)| line(&cases[place], routing);
        let unanswered = kept.iter().filter(|kept| !matches!(session.answers[kept.place], Some(Ok(_))));
        let untouched: Vec<_> = unanswered
            .filter_map(|kept| Some((kept, &stored.answers[kept.place].as_ref()?.decision)))
            .collect();
        let old_lines = untouched.iter().map(|(_, decision)| stored.fingerprints.migrated(decision));
        let lines = old_lines.chain(session.answered().map(decision)).collect();
        let ids: HashSet<_> = cases.iter().map(|case| case.id.as_str()).collect();
        Decisions::update(&store.path, &name, lines, |id| refresh.may_have_more || ids.contains(id))?;
        // After an error the next run goes on with this round, and finds its answers in the cache.
        if session.answers.iter().flatten().all(Result::is_ok) {
            round.finish();
        }

        let mut usage = router.usage();
        if let Some(usage) = usage.as_mut().filter(|_| tokens.is_none()) {
            let sizes: Vec<_> = untouched.iter().filter_map(|(_, decision)| decision.tokens).collect();
            let mean = (!sizes.is_empty()).then(|| sizes.iter().sum::<u64>() as f64 / sizes.len() as f64);
            usage["prompt_tokens_per_request"] = mean.into();
        }
        let mut answers = session.answers;
        for (kept, decision) in untouched.into_iter().filter(|(kept, _)| !kept.is_of_another_model) {
            answers[kept.place] = routing(decision, self.catalog).map(Ok);
        }
        let asked_as = |case: &Case| (case.intent.clone(), case.before.clone());
        let answers = cases.iter().zip(answers).filter_map(|(case, answer)| Some((asked_as(case), answer?)));
        let recorded = Recorded { answers: answers.collect(), settings, usage };
        Ok((NamedRouter { name, router: Box::new(recorded) }, asked))
    }
}

/// A case whose stored answer was fresh.
struct Kept {
    place: usize,
    is_of_another_model: bool,
}

impl Session<'_> {
    /// Asks about the stale and new cases, a sample of the others, and again about those whose outcome flips.
    fn bring_up_to_date(
        &mut self,
        store: &Store<'_>,
        Stored { router: name, answers: earlier, .. }: &Stored,
        refresh: &Refresh<'_>,
        round: u64,
    ) -> Result<(Vec<Kept>, Asked), Error> {
        let (cases, repeats) = (self.cases, self.router.settings()["repeats"].as_u64().unwrap_or(1) as usize);
        let is_kept = |judged: &Judged| judged.spares_a_call(repeats) && !refresh.asks_all;
        let (kept, due): (Vec<_>, Vec<_>) =
            (0..cases.len()).partition(|place| earlier[*place].as_ref().is_some_and(is_kept));
        let was_edited = earlier.iter().flatten().any(|judged| !judged.is_fresh);
        let audited = if was_edited { sample(&kept, &due) } else { Vec::new() };
        if !kept.is_empty() {
            let (fresh, due) = (count(kept.len(), "stored answer"), count(due.len(), "case"));
            let checked = match audited.len() {
                0 => String::new(),
                audited => format!(" A spot check adds {}.", thousands(audited)),
            };
            self.progress.announce(&format!("{name}: {fresh} still fresh, and {due} stale or new.{checked}"));
        }
        let in_round =
            |places: &[usize], round| places.iter().map(|place| (*place, round)).collect::<Vec<_>>();
        let first = if refresh.asks_all { round } else { 0 };
        self.ask(&[in_round(&due, first), in_round(&audited, round)].concat())?;

        // An agent's default model is known only once it has answered.
        let model = self.reported("model");
        let keep = |place: usize| {
            let stored = earlier[place].as_ref().and_then(|judged| judged.decision.model.as_deref());
            let differs = stored.zip(model.as_str()).is_some_and(|(old, new)| old != new);
            Kept { place, is_of_another_model: differs && self.answers[place].is_none() }
        };
        let kept: Vec<_> = kept.into_iter().map(keep).collect();
        let outdated: Vec<_> =
            kept.iter().filter(|kept| kept.is_of_another_model).map(|kept| kept.place).collect();
        if !outdated.is_empty() {
            self.progress.announce(&format!("{name}: it now runs another model, so every answer is stale."));
            self.ask(&in_round(&outdated, first))?;
        }

        let result = |place: usize, routing: &Routing| store.result(&cases[place], routing.clone());
        let earlier_result = |place: usize| earlier[place].as_ref()?.result.as_ref();
        let before = |place: usize| {
            (refresh.accepted)(&cases[place].id, name).or(earlier_result(place).map(|result| result.outcome))
        };
        let has_flipped = |(place, routing): &(usize, &Routing)| {
            before(*place).is_some_and(|before| before.passed() != result(*place, routing).outcome.passed())
        };
        self.allow_for(name, (0..cases.len()).filter(|place| before(*place).is_some()), 2);
        let flipped: Vec<_> = self.answered().filter(has_flipped).map(|(place, _)| place).collect();
        if !flipped.is_empty() {
            let cases = count(flipped.len(), "case");
            self.progress.announce(&format!("{name}: asking again about {cases} whose outcome changed."));
        }
        self.ask(&in_round(&flipped, round + 1))?;
        self.allow_for(name, flipped.iter().copied(), 1);
        // A skill's only case can fail the gate alone, and two misses in a row happen by chance too often for that.
        let fails_alone = |place: usize, routing: &Routing| {
            let skill = cases[place].subject();
            store.judge_of(&cases[place]).always_fails(routing)
                && skill.is_some()
                && cases.iter().filter(|other| other.subject() == skill).count() == 1
        };
        let unsettled = self.answered().filter(|(place, routing)| {
            flipped.contains(place) && (!routing.tied.is_empty() || fails_alone(*place, routing))
        });
        let unsettled: Vec<_> = unsettled.map(|(place, _)| place).collect();
        self.ask(&in_round(&unsettled, round + 2))?;

        let mut asked = Asked { due: due.len() + outdated.len(), flipped: flipped.len(), ..Asked::default() };
        for (place, routing) in self.answered().filter(|(place, _)| audited.contains(place)) {
            let differs = earlier_result(place).is_some_and(|old| old.fired != result(place, routing).fired);
            asked.audited += 1;
            asked.audit_disagreed += usize::from(differs);
        }
        Ok((kept, asked))
    }
}

/// Some of `kept`. It depends on what is `due`, so that each edit draws anew and a resumed run draws the same.
fn sample(kept: &[usize], due: &[usize]) -> Vec<usize> {
    let seed = due.iter().fold(0_u64, |seed, place| seed.wrapping_mul(31).wrapping_add(*place as u64));
    fastrand::Rng::with_seed(seed).choose_multiple(kept.iter().copied(), spot_checks(kept.len()))
}

/// How many of the `cases` that an edit should leave alone are asked all the same.
pub(crate) fn spot_checks(cases: usize) -> usize {
    cases.div_ceil(AUDITED_SHARE).min(MOST_AUDITED)
}
