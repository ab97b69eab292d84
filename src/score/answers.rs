//! How an agent's or a model's stored answers did.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::{ratio, wilson};
use crate::catalog::Catalog;
use crate::fixture::{Case, Expected};
use crate::record::{Agreement, Answers, CaseResult, Outcome, Record, SkillAnswers, StoredAnswer};
use crate::replay::answers::{Judged, Stored};
use crate::replay::decisions::Decision;
use crate::replay::fingerprint::Fingerprints;
use crate::service::cache;

/// `proxies` holds the same cases under offline routers, to be compared with.
pub(crate) fn summary(stored: &Stored, cases: &[Case], catalog: &Catalog, proxies: &Record) -> Answers {
    let (answers, fresh) = (&stored.answers, stored.fresh());
    let answered = fresh.clone().count();
    let with = |outcome| fresh.clone().filter(|(_, result)| result.outcome == outcome).count();
    let (passed, unjudged) = (with(Outcome::Pass), with(Outcome::Unjudged));
    let distinct = |part: fn(&Decision) -> &Option<String>| {
        let counted = answers.iter().flatten().filter(|one| one.is_fresh || answered == 0);
        Vec::from_iter(counted.filter_map(|one| part(&one.decision).clone()).collect::<BTreeSet<_>>())
    };
    let stale = cases.iter().zip(answers).filter(|(_, one)| one.as_ref().is_some_and(|one| !one.is_fresh));
    let key = |judged: &Judged| {
        cache::hex(&cache::digest(&[&serde_json::to_vec(&judged.decision).unwrap_or_default()])[..6])
    };
    let (stale_cases, stale_keys): (Vec<_>, Vec<_>) =
        stale.filter_map(|(case, judged)| Some((case.id.clone(), key(judged.as_ref()?)))).unzip();
    let measured = if stale_cases.is_empty() { answered - unjudged } else { 0 };
    let offline = proxies.routers.iter().filter(|router| router.is_proxy == Some(true) && answered > 0);
    let agreement = offline.map(|router| {
        let is_same = |(place, real): &(usize, &CaseResult)| {
            proxies.cases[*place].results.get(&router.name).is_some_and(|own| own.fired == real.fired)
        };
        Agreement {
            router: router.name.clone(),
            same: fresh.clone().filter(is_same).count(),
            cases: answered,
        }
    });
    let outcome = |Judged { result, is_fresh, always_fails, .. }: &Judged| {
        Some(StoredAnswer {
            is_fresh: *is_fresh,
            always_fails: *always_fails,
            ..StoredAnswer::of(result.as_ref()?)
        })
    };
    let results = fresh.clone().map(|(place, result)| (&cases[place], result));
    Answers {
        router: stored.router.clone(),
        agent_versions: distinct(|decision| &decision.agent_version),
        models: distinct(|decision| &decision.model),
        fresh: answered,
        stale: stale_cases.len(),
        unasked: answers.iter().filter(|one| one.is_none()).count(),
        passed,
        unjudged,
        accuracy: ratio(passed, measured),
        accuracy_interval: wilson(passed, measured),
        skills: per_skill(results, catalog, &stored.fingerprints),
        agreement: agreement.collect(),
        asked: None,
        stale_cases,
        stale_keys,
        outcomes: answers.iter().map(|one| outcome(one.as_ref()?)).collect(),
    }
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
