//! The answers of real agents and models: asking only for what is stale, and reading them back with no call.

mod ask;
mod freshness;

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::sync::Arc;

use rayon::prelude::*;

pub(super) use ask::refresh;

use super::project::Project;
use crate::catalog::Catalog;
use crate::fixture::{Case, Expected, Suite};
use crate::gate::baseline;
use crate::progress::Silent;
use crate::record::{Agreement, Answers, CaseResult, Record, SkillAnswers, StoredAnswer};
use crate::replay::Judge;
use crate::replay::decisions::{self, Decision, Decisions};
use crate::replay::fingerprint::Fingerprints;
use crate::router::Routing;
use crate::router::registry::DEFAULT_ROUTERS;
use crate::score::{ratio, wilson};
use crate::{Error, file};
use freshness::fingerprints;

/// The one that exists, or else beside the baseline.
pub(super) fn path(project: &Project) -> PathBuf {
    let layout = &project.catalog.layout;
    let existing = |name| {
        layout.homes().into_iter().map(|home| home.join(name)).find(|path| path.symlink_metadata().is_ok())
    };
    let beside_baseline = || Some(file::parent(&existing(baseline::FILE_NAME)?).join(decisions::FILE_NAME));
    existing(decisions::FILE_NAME)
        .or_else(beside_baseline)
        .unwrap_or_else(|| layout.top().join(decisions::FILE_NAME))
}

/// `None` when a skill that it names is gone.
fn routing(decision: &Decision, catalog: &Catalog) -> Option<Routing> {
    let vote =
        |skills: &Vec<String>| skills.iter().map(|skill| catalog.find(skill)).collect::<Option<Vec<_>>>();
    Some(Routing::voted(&decision.votes.iter().map(vote).collect::<Option<Vec<_>>>()?))
}

/// A case's stored answer, judged by today's labels.
struct Judged<'a> {
    decision: &'a Decision,
    result: Option<CaseResult>,
    is_fresh: bool,
}

impl Judged<'_> {
    fn stored(&self) -> Option<StoredAnswer> {
        let CaseResult { outcome, fired, .. } = self.result.as_ref()?;
        Some(StoredAnswer { outcome: *outcome, fired: fired.clone(), is_fresh: self.is_fresh })
    }
}

fn judged<'a>(
    project: &Project,
    cases: &[Case],
    stored: &'a Decisions,
    router: &str,
    shown: &Fingerprints,
) -> Vec<Option<Judged<'a>>> {
    let (catalog, always_on) = (&project.catalog, project.always_on());
    let judge = |case: &Case| {
        let (decision, is_fresh) = shown.pick(case, stored.of(router, &case.id))?;
        let result = routing(decision, catalog)
            .map(|routing| Judge::new(case, catalog, &always_on).result(Ok(routing), |_| Vec::new()));
        Some(Judged { decision, is_fresh: is_fresh && result.is_some(), result })
    };
    cases.par_iter().map(judge).collect()
}

/// What each router that `is_wanted` has answered. `record` holds the same cases under the offline routers, if any ran.
pub(super) fn summaries(
    project: &Project,
    suite: &Suite,
    record: &Record,
    is_wanted: impl Fn(&str) -> bool,
) -> Result<Vec<Answers>, Error> {
    let stored = Decisions::read(&path(project))?;
    let summary = |router: &str| {
        let shown = fingerprints(router, project)?;
        let judged = judged(project, &suite.cases, &stored, router, &shown);
        let fresh = || {
            let all = judged.iter().enumerate().filter_map(|(place, one)| Some((place, one.as_ref()?)));
            all.filter(|(_, one)| one.is_fresh).filter_map(|(place, one)| Some((place, one.result.as_ref()?)))
        };
        let distinct = |part: fn(&Decision) -> &Option<String>| {
            let counted = judged.iter().flatten().filter(|one| one.is_fresh || fresh().next().is_none());
            Vec::from_iter(counted.filter_map(|one| part(one.decision).clone()).collect::<BTreeSet<_>>())
        };
        let (answered, passed) =
            (fresh().count(), fresh().filter(|(_, result)| result.outcome.passed()).count());
        let stale =
            suite.cases.iter().zip(&judged).filter(|(_, one)| one.as_ref().is_some_and(|one| !one.is_fresh));
        let stale_cases: Vec<_> = stale.map(|(case, _)| case.id.clone()).collect();
        Ok(Answers {
            router: router.to_owned(),
            agent_versions: distinct(|decision| &decision.agent_version),
            models: distinct(|decision| &decision.model),
            fresh: answered,
            stale: stale_cases.len(),
            unasked: judged.iter().filter(|one| one.is_none()).count(),
            passed,
            accuracy: ratio(passed, answered),
            accuracy_interval: wilson(passed, answered),
            skills: per_skill(
                fresh().map(|(place, result)| (&suite.cases[place], result)),
                &project.catalog,
                &shown,
            ),
            agreement: agreement(project, suite, record, &shown, &fresh().collect::<Vec<_>>())?,
            asked: None,
            stale_cases,
            outcomes: judged.iter().map(|one| one.as_ref()?.stored()).collect(),
        })
    };
    stored.routers().filter(|router| is_wanted(router) && !suite.cases.is_empty()).map(summary).collect()
}

fn per_skill<'a>(
    results: impl Iterator<Item = (&'a Case, &'a CaseResult)>,
    catalog: &Catalog,
    shown: &Fingerprints,
) -> Vec<SkillAnswers> {
    let mut by_skill = BTreeMap::<_, Vec<_>>::new();
    for (case, result) in results {
        // A label that names no skill is free text, and may be private.
        if let Expected::Skill(skill) = &case.expected
            && catalog.find(skill).is_some()
        {
            by_skill.entry(skill).or_default().push(result);
        }
    }
    let row = |(skill, results): (&Arc<str>, Vec<&CaseResult>)| {
        let misses =
            || results.iter().filter(|result| !result.fired.contains(skill) && !result.outcome.passed());
        let mut instead = BTreeMap::<_, usize>::new();
        misses()
            .filter_map(|result| result.fired.first())
            .for_each(|other| *instead.entry(other.clone()).or_default() += 1);
        let (mut instead, fired) = (Vec::from_iter(instead), results.len() - misses().count());
        instead.sort_by_key(|(_, times)| std::cmp::Reverse(*times));
        SkillAnswers {
            skill: skill.clone(),
            cases: results.len(),
            fired,
            recall_interval: wilson(fired, results.len()),
            nothing: misses().filter(|result| result.fired.is_empty()).count(),
            instead,
            description: shown.reach(skill),
        }
    };
    let mut rows: Vec<_> = by_skill.into_iter().map(row).collect();
    rows.sort_by(|a, b| (a.fired * b.cases).cmp(&(b.fired * a.cases)).then(b.cases.cmp(&a.cases)));
    rows
}

fn agreement(
    project: &Project,
    suite: &Suite,
    record: &Record,
    shown: &Fingerprints,
    fresh: &[(usize, &CaseResult)],
) -> Result<Vec<Agreement>, Error> {
    let is_offline = |name: &str| project.config.router.kind(name).is_some_and(|kind| kind.is_proxy);
    let routed;
    let record = if record.routers.iter().any(|router| is_offline(&router.name)) {
        record
    } else {
        let names: Vec<_> = DEFAULT_ROUTERS
            .into_iter()
            .filter(|name| !project.reads_only_triggers(name))
            .map(str::to_owned)
            .collect();
        let routers = project.build_routers(&names, &shown.catalog, &Silent)?;
        routed = project.replay(&shown.catalog, suite, &Default::default(), &routers, &Silent)?;
        &routed
    };
    let offline = record.routers.iter().filter(|router| is_offline(&router.name) && !fresh.is_empty());
    let agreement = offline.map(|router| {
        let is_same = |(place, real): &&(usize, &CaseResult)| {
            record.cases[*place].results.get(&router.name).is_some_and(|own| own.fired == real.fired)
        };
        Agreement {
            router: router.name.clone(),
            same: fresh.iter().filter(is_same).count(),
            cases: fresh.len(),
        }
    });
    Ok(agreement.collect())
}

/// The cases that `router` has a fresh answer to, each labelled with that answer.
pub(super) fn relabelled(project: &Project, suite: Suite, router: &str) -> Result<Suite, Error> {
    let stored = Decisions::read(&path(project))?;
    let judged = judged(project, &suite.cases, &stored, router, &fingerprints(router, project)?);
    let relabel = |(case, judged): (&Case, Option<Judged<'_>>)| {
        let fired = judged.filter(|judged| judged.is_fresh)?.result?.fired;
        let mut case = case.clone();
        case.expected = fired.first().cloned().map_or(Expected::Nothing, Expected::Skill);
        (case.not_skills, case.ambiguous_with, case.unknown_forbidden, case.leeway) = Default::default();
        Some(case)
    };
    let cases: Vec<_> = suite.cases.iter().zip(judged).filter_map(relabel).collect();
    if cases.is_empty() {
        let remedy = format!("Ask it first: routeval run --router {router}");
        return Err(Error::usage(
            format!("{} has no fresh answer of `{router}`", decisions::FILE_NAME),
            remedy,
        ));
    }
    Ok(Suite { cases, ..suite })
}
