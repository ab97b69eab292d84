//! The answers of real agents and models: asking only for what is stale, and reading them back with no call.

mod ask;

use std::path::PathBuf;

use rayon::prelude::*;

pub(crate) use ask::Refresh;

use super::Judge;
use super::decisions::{self, Decision, Decisions};
use super::fingerprint::Fingerprints;
use crate::Error;
use crate::catalog::{Catalog, SkillId};
use crate::fixture::{Case, Expected, Suite};
use crate::library::{Library, without_triggers};
use crate::record::CaseResult;
use crate::router::registry::Definitions;
use crate::router::{Routing, majority};
use crate::runtime::{self, Runtime};

/// Settings that cannot change an answer.
const IDLE_KEYS: [&str; 8] =
    ["url", "api_key_env", "concurrency", "timeout", "retries", "max_calls", "repeats", "cache"];

/// The decisions file, and the library that its answers are held against.
pub(crate) struct Store<'a> {
    pub path: PathBuf,
    pub library: &'a Library,
    pub definitions: &'a Definitions,
    pub always_on: Vec<SkillId>,
}

/// One router's stored answers to some cases.
pub(crate) struct Stored {
    pub router: String,
    /// One for each case.
    pub answers: Vec<Option<Judged>>,
    pub fingerprints: Fingerprints,
}

/// A case's stored answer, judged by today's labels.
pub(crate) struct Judged {
    pub decision: Decision,
    /// `None` when a skill that it names is gone.
    pub result: Option<CaseResult>,
    pub is_fresh: bool,
}

impl Stored {
    /// The place of each case with a fresh answer, and its result.
    pub(crate) fn fresh(&self) -> impl Iterator<Item = (usize, &CaseResult)> + Clone {
        self.answers.iter().enumerate().filter_map(|(place, answer)| {
            Some((place, answer.as_ref().filter(|answer| answer.is_fresh)?.result.as_ref()?))
        })
    }
}

impl Store<'_> {
    /// The answers of each router in the file that `is_wanted`.
    pub(crate) fn read(
        &self,
        cases: &[Case],
        is_wanted: impl Fn(&str) -> bool,
    ) -> Result<Vec<Stored>, Error> {
        let decisions = Decisions::read(&self.path)?;
        let routers = decisions.routers().filter(|router| is_wanted(router) && !cases.is_empty());
        routers.map(|router| self.judge(&decisions, router, cases)).collect()
    }

    /// The cases that `router` has a fresh answer to, each labelled with that answer.
    pub(crate) fn relabelled(&self, suite: Suite, router: &str) -> Result<Suite, Error> {
        let relabel = |(place, result): (usize, &CaseResult)| {
            let mut case = suite.cases[place].clone();
            case.expected = result.fired.first().cloned().map_or(Expected::Nothing, Expected::Skill);
            (case.not_skills, case.ambiguous_with, case.unknown_forbidden, case.leeway) = Default::default();
            case
        };
        let stored = self.read(&suite.cases, |name| name == router)?;
        let cases: Vec<_> = stored.iter().flat_map(Stored::fresh).map(relabel).collect();
        if cases.is_empty() {
            let problem = format!("{} has no fresh answer of `{router}`", decisions::FILE_NAME);
            return Err(Error::usage(problem, format!("Ask it first: routeval run --router {router}")));
        }
        Ok(Suite { cases, ..suite })
    }

    fn judge(&self, decisions: &Decisions, router: &str, cases: &[Case]) -> Result<Stored, Error> {
        let info = self.definitions.info(router);
        // An agent has its own view, and `llm` is shown that of the library's agent.
        let view = info.agent.map(|agent| self.library.view_of(agent)).transpose()?;
        let fingerprints = match &view {
            Some(view) => self.fingerprints(router, &view.catalog, &view.runtime),
            None => self.fingerprints(router, &self.library.catalog, &self.library.runtime),
        };
        let stored = || cases.iter().flat_map(|case| decisions.of(router, &case.id));
        let mut before_detection = None;
        if view.is_none() && stored().any(Decision::is_of_version_1) {
            before_detection = self.before_detection(router)?;
        }
        let judge = |case: &Case| {
            let stored = decisions.of(router, &case.id);
            let (decision, mut is_fresh) = fingerprints.pick(case, stored)?;
            let mut decision = decision.clone();
            if let Some((old, true)) =
                before_detection.as_ref().filter(|_| !is_fresh).and_then(|then| then.pick(case, stored))
                && old.is_of_version_1()
            {
                (decision, is_fresh) =
                    (Decision { fingerprint: fingerprints.of(case, &old.votes), ..old.clone() }, true);
            }
            let result = routing(&decision, &self.library.catalog).map(|routing| self.result(case, routing));
            Some(Judged { decision, is_fresh: is_fresh && result.is_some(), result })
        };
        let answers = cases.par_iter().map(judge).collect();
        Ok(Stored { router: router.to_owned(), answers, fingerprints })
    }

    fn result(&self, case: &Case, routing: Routing) -> CaseResult {
        Judge::new(case, &self.library.catalog, &self.always_on).result(Ok(routing), |_| Vec::new())
    }

    /// Lines of version 1 were asked on the assumed agent's listing, with no budget. Where that agent is the one
    /// that is now detected, they were asked about the right one.
    fn before_detection(&self, router: &str) -> Result<Option<Fingerprints>, Error> {
        let (view, general) = (self.library.view(), self.library.general());
        let unnamed = runtime::Settings { name: None, ..view.runtime.settings().clone() };
        let assumed = Runtime::new(&general.layout, &unnamed)?;
        let was_right = view.mark().is_some() && view.name() == assumed.profile.name;
        Ok(was_right.then(|| self.fingerprints(router, general, &assumed)))
    }

    fn fingerprints(&self, router: &str, whole: &Catalog, runtime: &Runtime) -> Fingerprints {
        let (runtime, mut seen) = (runtime.with_all_installed(), whole.clone());
        if runtime.is_named() {
            let skills = runtime.as_seen(whole).skills;
            seen = whole.with_skills(skills.into_iter().filter(|skill| !skill.switched_off).collect());
        }
        let table = self.definitions.table(router);
        if table.get("show").and_then(toml::Value::as_str).is_none_or(|show| show == "manifest") {
            seen = without_triggers(seen);
        }
        let deciding = table.iter().filter(|(key, _)| !IDLE_KEYS.contains(&key.as_str()));
        let deciding = deciding.map(|(key, value)| format!("{key}={value}")).collect();
        Fingerprints::new(whole, seen, &runtime.manifest(whole, runtime.usual_cap()), deciding)
    }
}

/// `None` when a skill that it names is gone.
fn routing(decision: &Decision, catalog: &Catalog) -> Option<Routing> {
    let vote =
        |skills: &Vec<String>| skills.iter().map(|skill| catalog.find(skill)).collect::<Option<Vec<_>>>();
    Some(majority(&decision.votes.iter().map(vote).collect::<Option<Vec<_>>>()?, usize::MAX))
}
