//! The answers of real agents and models: asking only for what is stale, and reading them back with no call.

mod ask;
mod first;
mod line;

use std::path::PathBuf;

use foldhash::HashMap;
use rayon::prelude::*;

pub(crate) use ask::{Refresh, spot_checks};

use super::Judge;
use super::decisions::{self, Decision, Decisions};
use super::fingerprint::{self, Fingerprints};
use crate::Error;
use crate::catalog::{Catalog, SkillId};
use crate::fixture::{Case, Expected, Suite};
use crate::library::{Library, without_triggers};
use crate::record::CaseResult;
use crate::router::registry::{Definitions, WITH_HOOK};
use crate::router::{Ending, Routing, majority};
use crate::runtime::{self, Runtime};
use crate::service::agent;

/// Settings that cannot change an answer.
const IDLE_KEYS: [&str; 8] =
    ["url", "api_key_env", "concurrency", "timeout", "retries", "max_calls", "repeats", "cache"];

/// The decisions file, and the library that its answers are held against.
pub(crate) struct Store<'a> {
    pub path: PathBuf,
    pub library: &'a Library,
    pub definitions: &'a Definitions,
    pub always_on: Vec<SkillId>,
    pub hook: &'a dyn Hook,
}

/// The prompt hook, as an agent's run has it.
pub(crate) trait Hook: Sync {
    /// The text that it adds to each case under `agent`.
    fn offers(&self, agent: &str, cases: &[Case]) -> Result<Vec<String>, Error>;
}

/// One router's stored answers to some cases.
pub(crate) struct Stored {
    pub router: String,
    /// One for each case.
    pub answers: Vec<Option<Judged>>,
    pub fingerprints: Fingerprints,
    /// The hash of what the prompt hook offers, by case id. Empty for a router without the hook.
    offers: HashMap<String, String>,
}

/// A case's stored answer, judged by today's labels.
pub(crate) struct Judged {
    pub decision: Decision,
    /// `None` when a skill that it names is gone.
    pub result: Option<CaseResult>,
    pub is_fresh: bool,
    /// It was asked more than once, and failed each time.
    pub always_fails: bool,
}

impl Judged {
    /// Whether it stands in for asking a router that makes `repeats` attempts.
    fn spares_a_call(&self, repeats: usize) -> bool {
        self.is_fresh && self.decision.votes.len() >= repeats
    }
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

    /// The answers of one router, which may have none.
    pub(crate) fn of(&self, router: &str, cases: &[Case]) -> Result<Stored, Error> {
        self.judge(&Decisions::read(&self.path)?, router, cases)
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
        let hooked = info.agent.filter(|_| router.ends_with(WITH_HOOK));
        let offers = hooked.map(|agent| self.hook.offers(agent, cases)).transpose()?.unwrap_or_default();
        let hashes =
            cases.iter().zip(offers).map(|(case, offer)| (case.id.clone(), fingerprint::hash(&[offer])));
        let offers: HashMap<_, _> = hashes.collect();
        let judge = |case: &Case| {
            let all = decisions.of(router, &case.id);
            let may_hold = |decision: &&Decision| {
                decision.offer.as_ref() == offers.get(&case.id)
                    && (info.agent.is_none() || !self.was_cut_short(case, decision))
            };
            let stored: &[_] = &all.iter().filter(may_hold).cloned().collect::<Vec<_>>();
            let (decision, mut is_fresh) = fingerprints.pick(case, stored).or(Some((all.first()?, false)))?;
            let mut decision = decision.clone();
            if let Some((old, true)) =
                before_detection.as_ref().filter(|_| !is_fresh).and_then(|then| then.pick(case, stored))
                && old.is_of_version_1()
            {
                (decision, is_fresh) =
                    (Decision { fingerprint: fingerprints.of(case, &old.votes), ..old.clone() }, true);
            }
            let routing = routing(&decision, &self.library.catalog);
            let always_fails =
                routing.as_ref().is_some_and(|routing| self.judge_of(case).always_fails(routing));
            let result = routing.map(|routing| self.result(case, routing));
            Some(Judged { decision, is_fresh: is_fresh && result.is_some(), result, always_fails })
        };
        let answers = cases.par_iter().map(judge).collect();
        Ok(Stored { router: router.to_owned(), answers, fingerprints, offers })
    }

    /// Whether an agent's turn would go on today where this one was ended. Earlier releases ended it at the first
    /// reply and kept one skill of that, and a skill that ended it may since have been made always-on.
    fn was_cut_short(&self, case: &Case, Decision { votes, endings, .. }: &Decision) -> bool {
        let is_always_on =
            |skill: &String| self.library.catalog.find(skill).is_some_and(|id| self.always_on.contains(&id));
        let is_cut = |(attempt, vote): &(usize, &Vec<String>)| match endings.get(*attempt) {
            None if case.expected.skills().len() > 1 => true,
            None | Some(Ending::Loaded { .. }) => vote.iter().all(is_always_on),
            Some(_) => false,
        };
        // A majority of whole turns stands, whatever the others would have done.
        2 * votes.iter().enumerate().filter(is_cut).count() >= votes.len()
    }

    fn judge_of<'a>(&'a self, case: &'a Case) -> Judge<'a> {
        Judge::new(case, &self.library.catalog, &self.always_on)
    }

    fn result(&self, case: &Case, routing: Routing) -> CaseResult {
        self.judge_of(case).result(Ok(routing), |_| Vec::new())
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
        let all = self.fingerprints_of_all(router, whole, runtime);
        if whole.subagents().is_empty() || whole.without_subagents().is_empty() {
            return all;
        }
        let mut of_skills = self.fingerprints_of_all(router, &whole.skills_alone(), runtime);
        of_skills.with_subagents = Some(Box::new(all));
        of_skills
    }

    fn fingerprints_of_all(&self, router: &str, whole: &Catalog, runtime: &Runtime) -> Fingerprints {
        let (runtime, mut seen) = (runtime.with_all_installed(), whole.clone());
        if runtime.is_named() {
            let skills = runtime.as_seen(whole).skills;
            seen = whole.with_skills(skills.into_iter().filter(|skill| !skill.switched_off).collect());
        }
        let table = self.definitions.table(router);
        if table.get("show").and_then(toml::Value::as_str).is_none_or(|show| show == "manifest") {
            seen = without_triggers(seen);
        }
        // Writing down the default changes nothing.
        let usual = toml::Value::from(agent::Settings::default().max_replies);
        let deciding = table.iter().filter(|(key, value)| {
            !(IDLE_KEYS.contains(&key.as_str()) || (*key == "max_replies" && **value == usual))
        });
        let deciding = deciding.map(|(key, value)| format!("{key}={value}")).collect();
        let mut listing = runtime.manifest(whole, runtime.usual_cap());
        listing.entries.extend(runtime.list_subagents(whole, whole.subagents()).entries);
        Fingerprints::new(whole, seen, &listing, deciding)
    }
}

/// `None` when a skill that it names is gone.
fn routing(decision: &Decision, catalog: &Catalog) -> Option<Routing> {
    let vote =
        |skills: &Vec<String>| skills.iter().map(|skill| catalog.find(skill)).collect::<Option<Vec<_>>>();
    let votes = decision.votes.iter().map(vote).collect::<Option<Vec<_>>>()?;
    let mut endings = decision.endings.clone();
    if endings.is_empty() && decision.agent_version.is_some() && votes.iter().all(|vote| !vote.is_empty()) {
        // The turn ended at the first reply then.
        endings = vec![Ending::Loaded { after: 0 }; votes.len()];
    }
    Some(Routing { endings, ..majority(&votes, usize::MAX) })
}
