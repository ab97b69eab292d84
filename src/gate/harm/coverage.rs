//! Ways to pass a gate by asking less of it: fewer cases, or other settings.

use std::collections::{BTreeMap, BTreeSet};

use super::harm;
use crate::diagnostic::{Code, Severity, Source};
use crate::gate::baseline::Baseline;
use crate::gate::inspection::Inspection;
use crate::gate::snapshot::bare_name;
use crate::record::{Changes, Harm, NO_SKILL, skills_in_expectation};
use crate::text::{self, count, listed};

/// Beyond this many skills, a loss of cases has one cause and is one finding.
const NAMED_APART: usize = 3;

/// The cases of a deleted skill go with it, and those of a name that is no skill tested nothing.
pub(super) fn fewer_cases(before: &Baseline, now: &Inspection, changes: &Changes) -> Vec<Harm> {
    let (record, catalog) = (&now.record, &now.catalog);
    let renamed: BTreeMap<_, _> =
        changes.renamed.iter().map(|[old, new]| (old.as_str(), new.as_str())).collect();
    let id_of = |name: &str| {
        let name = renamed.get(name).copied().unwrap_or(name);
        if name == NO_SKILL { Some(NO_SKILL) } else { catalog.find(name).map(|id| catalog.skill(id).name()) }
    };
    let is_deleted = |skill: &str| changes.deleted.iter().any(|deleted| deleted == skill);
    let tally = |expectations: &mut dyn Iterator<Item = &str>| {
        let mut tally = BTreeMap::<String, usize>::new();
        for id in expectations.flat_map(skills_in_expectation).filter_map(id_of) {
            *tally.entry(id.to_owned()).or_default() += 1;
        }
        tally
    };
    let mut kept = before.expectations().filter_map(|(expected, beside)| {
        (!skills_in_expectation(expected).chain(beside).any(is_deleted)).then_some(expected)
    });
    let distinct: BTreeMap<_, _> = record.cases.iter().map(|case| (&case.id, case.expectation())).collect();
    let (had, has) = (tally(&mut kept), tally(&mut distinct.values().map(String::as_str)));
    let counts = had.iter().map(|(skill, had)| (skill, *had, has.get(skill).copied().unwrap_or(0)));
    let fewer: Vec<_> = counts.filter(|(_, had, has)| has < had).collect();
    let fix = "Restore the cases. If they are still there, see that their file is read.";
    let source = |skill: &str| {
        let case = record.cases.iter().find(|case| case.expected_skill.as_deref() == Some(skill));
        let own = case
            .map(|case| Source::new(case.file.clone()))
            .or_else(|| Some(catalog.skill(catalog.find(skill)?).source.clone()));
        own.or_else(|| Some(Source::new(record.cases.first()?.file.clone())))
            .unwrap_or_else(|| Source::of(before.path()))
    };
    if let [(first, ..), ..] = fewer[..]
        && fewer.len() > NAMED_APART
    {
        let names =
            listed(fewer.iter().map(|(skill, had, has)| format!("{skill} ({had} to {has})")), fewer.len());
        let message = format!("{} have fewer cases than they had: {names}", count(fewer.len(), "skill"));
        return vec![harm(Code::FewerCases, Severity::Error, first, source(first), message, fix)];
    }
    let each = fewer.into_iter().map(|(skill, had, has)| {
        let message = match skill.as_str() {
            NO_SKILL => format!("{} expected no skill, and that number is now {has}", count(had, "case")),
            _ => format!("{skill} had {}, and has {has}", count(had, "case")),
        };
        harm(Code::FewerCases, Severity::Error, skill, source(skill), message, fix)
    });
    each.collect()
}

/// The key of the gated router, which a snapshot has only where the settings choose one.
pub(crate) const GATED_ROUTER: &str = "gate.router";

pub(super) fn changed_settings(before: &Baseline, now: &Inspection) -> Vec<Harm> {
    let (mut settings, gated) = (now.snapshot.facts.settings.clone(), now.usual_gate.as_str());
    // A baseline of version 1 knows only its gated router.
    let unknown = || settings.clone().into_iter().filter(|(key, _)| key != GATED_ROUTER).collect();
    let mut old = before.snapshot().map_or_else(unknown, |snapshot| snapshot.facts.settings.clone());
    for (key, value) in &mut old {
        *value = text::restored(value, settings.get(key).map(String::as_str)).unwrap_or(value).to_owned();
    }
    if old.contains_key(GATED_ROUTER) || settings.contains_key(GATED_ROUTER) {
        old.entry(GATED_ROUTER.into()).or_insert(before.gated().into());
        settings.entry(GATED_ROUTER.into()).or_insert(gated.into());
    }
    let keys: BTreeSet<_> = old.keys().chain(settings.keys()).collect();
    let (file, written) =
        now.settings_file.clone().unwrap_or_else(|| (Source::of(before.path()), String::new()));
    // A skill that moves into a plugin is still the one that was named.
    let bare = |value: &String| value.split(", ").map(bare_name).collect::<Vec<_>>().join(", ");
    let differs = |key: &&String| match key.as_str() {
        "always_on" => old.get(*key).map(bare) != settings.get(*key).map(bare),
        _ => old.get(*key) != settings.get(*key),
    };
    let changed = keys.into_iter().filter(differs).map(|key| {
        let [was, is] = [&old, &settings].map(|settings| settings.get(key).map_or("not set", String::as_str));
        let last = key.rsplit('.').next().unwrap_or(key);
        let line = text::lines(&written).find(|line| line.text.trim_start().starts_with(last));
        let source = file.at(line.map_or(1, |line| line.number), 1);
        let message = format!("`{key}` decides the verdict, and has changed: it was {was}, and is {is}");
        harm(Code::ChangedSetting, Severity::Error, key, source, message, "Put it back.")
    });
    changed.collect()
}
