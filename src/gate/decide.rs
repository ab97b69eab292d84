//! The one verdict. It reads no file and asks no router.

use std::collections::BTreeMap;

use foldhash::HashSet;

use super::inspection::Inspection;
use super::policy::{CaseRule, HarmRule, Policy};
use super::reference::Reference;
use super::{harm, limits};
use crate::diagnostic::{Code, Diagnostic, Severity};
use crate::record::{Answers, BaselineChanges, Changes, Evidence, Gate, Harm, Outcome, Record};
use crate::replay::decisions;
use crate::text::{count, thousands};

const NOISE: &str = "This router is not your agent, so one failing case may mean little. \
                     To fail only when a whole skill gets worse, pass --gate-rule harm.";

const TRAINED: &str = "The gated router learns from the cases, so it cannot judge an edit to a description. \
                       `routeval check` does.";

pub(crate) struct Verdict {
    pub gate: Gate,
    /// The inspection's, with known errors made warnings, and then the harms.
    pub diagnostics: Vec<Diagnostic>,
    pub changes: Option<Changes>,
    pub cases: Option<BaselineChanges>,
    /// For each case, whether its failure is among the reasons.
    pub blocking: Vec<bool>,
}

pub(crate) fn decide(now: &Inspection, before: Option<&Reference>, policy: &Policy) -> Verdict {
    let (record, router) = (&now.record, &policy.router.name);
    let changes = before.map(|before| before.changes(now, policy));
    let cases = before.and_then(|before| before.case_changes(now, router));
    let mut diagnostics =
        before.map_or_else(|| record.diagnostics.clone(), |before| before.forgive_known(now));
    let harms = changes.as_ref().map_or(&[][..], |changes| &changes.harms);
    drop_symptoms(&mut diagnostics, harms, record);
    diagnostics.retain(|found| !harms.iter().any(|harm| restates_wording(found, harm)));
    diagnostics.extend(harms.iter().map(Harm::to_diagnostic));
    if let Some(changes) = changes.as_ref().filter(|_| before.is_some_and(|before| before.is_revision)) {
        diagnostics.extend(unjudged(changes, now));
    }
    if policy.requires_fresh {
        diagnostics.retain(|found| found.code != Code::StaleAnswers);
        diagnostics.extend(stale_answers(now));
    } else if before.is_none_or(|before| before.newest().snapshot().is_none()) {
        // With nothing to compare with, no change can be blamed for them.
        let stale = harm::newly_stale(&Default::default(), now).into_iter();
        diagnostics.extend(stale.map(|harm| Diagnostic { severity: Severity::Warning, ..harm.diagnostic }));
    }

    let mut gate =
        Gate { router: router.clone(), chosen_because: policy.because.to_owned(), ..Gate::default() };
    gate.rules
        .extend(rules_in_words(policy, before.is_some()).iter().map(|rule| now.catalog.kind().say(rule)));
    let mut blocking = vec![false; record.cases.len()];
    if let Some(cases) = cases.as_ref().filter(|_| policy.cases == CaseRule::NoRegression) {
        regressions(&mut gate, cases).for_each(|place| blocking[place] = true);
    }
    let must_all_pass = policy.cases == CaseRule::AllPass && policy.limits.min_accuracy.is_none();
    if must_all_pass {
        every_case(&mut gate, record);
    }
    let exempt = before.map_or_else(Vec::new, |before| before.new_guests(now));
    let is_below_floor = limits::apply(&mut gate, now, policy, &exempt) && policy.limited_router == *router;
    // Only a case that names no skill is an error under a proxy, and that has its own finding.
    let counts_errors = |is_proxy: bool| !is_proxy || policy.cases != CaseRule::Ignore;
    faults(&mut gate, record, &diagnostics, counts_errors);
    for (blocks, (_, result)) in blocking.iter_mut().zip(record.results(router)) {
        *blocks |= (result.outcome == Outcome::Error && counts_errors(policy.router.is_proxy))
            || ((must_all_pass || is_below_floor) && !result.outcome.passed());
    }
    gate.passed = gate.reasons.is_empty();
    gate.nothing_gated =
        gate.passed && policy.cases == CaseRule::LimitsAlone && !policy.limits.limit_accuracy();

    if policy.cases == CaseRule::Ignore && policy.router.is_noisy && !policy.limits.limit_accuracy() {
        gate.advice
            .push(format!("The misroutes of {router} were not gated. To gate them, run `routeval accept`."));
    }
    if policy.harms == HarmRule::Coverage {
        gate.advice.extend(policy.router.learns.then(|| TRAINED.to_owned()));
        gate.advice.extend(
            (policy.router.is_proxy && blocking.contains(&true)).then(|| now.catalog.kind().say(NOISE)),
        );
    }
    gate.advice.extend(
        before.into_iter().flat_map(|before| before.advice(now, policy, gate.passed)).collect::<Vec<_>>(),
    );
    // A strict run is about cases, and speaks of skills only when they are at fault.
    let changes = changes.filter(|changes| policy.harms == HarmRule::All || !changes.harms.is_empty());
    Verdict { gate, diagnostics, changes, cases, blocking }
}

impl Verdict {
    pub(crate) fn added_to(self, mut record: Record) -> Record {
        record.cases.iter_mut().zip(self.blocking).for_each(|(case, blocks)| case.blocking = blocks);
        Record {
            gate: self.gate,
            diagnostics: self.diagnostics,
            changes: self.changes,
            baseline: self.cases,
            ..record
        }
    }
}

/// A warning on the changed skills that no agent loads, since no harm to them or by them can show.
fn unjudged(changes: &Changes, now: &Inspection) -> Option<Diagnostic> {
    let changed =
        changes.added.iter().chain(&changes.edited).chain(changes.renamed.iter().map(|[_, new]| new));
    let is_listed = |name: &str| {
        now.snapshot.skills.get(name).is_some_and(|state| state.listed.values().any(|seen| seen.is_listed()))
    };
    let skills: Vec<_> = changed
        .filter(|name| !is_listed(name))
        .filter_map(|name| Some((name, now.catalog.unloaded(now.catalog.skill(now.catalog.find(name)?))?)))
        .collect();
    let (first, unloaded) = skills.first()?;
    let names = crate::text::listed(skills.iter().map(|(name, _)| (*name).clone()), skills.len());
    let since = shlex::try_quote(&changes.since).unwrap_or_default();
    Some(Diagnostic::warning(
        Code::UnlistedSkill,
        now.source_of(first),
        format!(
            "the changes to {} were not judged, because no agent loads {names}",
            count(skills.len(), "skill")
        ),
        format!("`routeval check {} --since {since}` judges them.", unloaded.path),
    ))
}

/// Removes the findings that only restate why skills left a manifest, or that their cases now fail.
fn drop_symptoms(diagnostics: &mut Vec<Diagnostic>, harms: &[Harm], record: &Record) {
    for harm in
        harms.iter().filter(|harm| harm.diagnostic.code == Code::LeftListing && harm.diagnostic.is_error())
    {
        let skills: HashSet<_> = harm.skills.iter().map(String::as_str).collect();
        let cases =
            record.cases.iter().filter(|case| case.expected_skill.iter().any(|id| skills.contains(&**id)));
        let lines: HashSet<_> = cases.map(|case| (&case.file, case.line)).collect();
        diagnostics.retain(|found| {
            let is_of_a_case = found.code == Code::UnreachableExpectation
                && lines.contains(&(&found.source.file, found.source.line));
            // Not by its message, to which `lint` may have added other agents and skills.
            let is_quoted = (harm.cause.as_ref())
                .is_some_and(|cause| cause.code == found.code && cause.source == found.source);
            !is_quoted && (found.is_error() || !is_of_a_case)
        });
    }
}

/// Whether a lint warns of the very description that `harm` already fails.
fn restates_wording(found: &Diagnostic, harm: &Harm) -> bool {
    let is_named = |skill: &str| harm.skills.iter().chain(&harm.rival).any(|name| name == skill);
    [Code::VagueDescription, Code::SimilarDescriptions].iter().any(|code| found.code == *code)
        && [Code::TooVague, Code::LostGround].iter().any(|code| harm.diagnostic.code == *code)
        && harm.diagnostic.is_error()
        && match &*found.about {
            [] => found.source == harm.diagnostic.source,
            skills => skills.iter().all(|skill| is_named(skill)),
        }
}

/// Each rule is a statement that is true of a library that passes.
fn rules_in_words(policy: &Policy, is_compared: bool) -> &'static [&'static str] {
    match (policy.harms, policy.cases) {
        (HarmRule::All, _) if is_compared => &["no skill is harmed", "no error is new"],
        (HarmRule::All, _) => &["there are no errors"],
        (_, CaseRule::Significant) => &["no skill loses more cases than chance explains"],
        (_, CaseRule::LimitsAlone) if !policy.limits.limit_accuracy() => &["there are no errors"],
        _ => &[],
    }
}

/// The places of the cases that broke, and of the new ones that fail.
fn regressions<'a>(gate: &mut Gate, changes: &'a BaselineChanges) -> impl Iterator<Item = usize> + use<'a> {
    gate.rules.push("no case newly fails".to_owned());
    let new_failures: Vec<_> = changes.new.iter().filter(|case| !case.outcome.passed()).collect();
    if !changes.broken.is_empty() {
        let broken = count(changes.broken.len(), "case");
        gate.fail(Evidence::BrokenCases, format!("{broken} passed in the baseline and failed now"));
    }
    if !new_failures.is_empty() {
        gate.fail(Evidence::NewFailures, format!("{} failed", count(new_failures.len(), "new case")));
    }
    changes.broken.iter().chain(new_failures).map(|change| change.case)
}

fn every_case(gate: &mut Gate, record: &Record) {
    gate.rules.push("every case passes".to_owned());
    let failed = record.failures(&gate.router).count();
    if failed > 0 {
        let reason = format!("{} of {} failed", thousands(failed), count(record.cases.len(), "case"));
        gate.fail(Evidence::Failures, reason);
    }
}

/// What fails the gate whatever its limits.
fn faults(
    gate: &mut Gate,
    record: &Record,
    diagnostics: &[Diagnostic],
    counts_errors: impl Fn(bool) -> bool,
) {
    for router in record.routers.iter().filter(|router| counts_errors(router.is_proxy == Some(true))) {
        let errors = router.metrics.outcomes.error;
        if errors > 0 {
            let reason = format!("{} ended in an error under {}", count(errors, "case"), router.name);
            gate.fail(Evidence::RouterErrors { router: router.name.clone() }, reason);
        }
    }
    let mut errors = BTreeMap::<&str, usize>::new();
    for diagnostic in diagnostics.iter().filter(|diagnostic| diagnostic.is_error()) {
        *errors.entry(&diagnostic.code).or_default() += 1;
    }
    for (code, number) in errors {
        gate.fail(Evidence::Diagnostics { code: code.to_owned() }, count(number, &format!("{code} error")));
    }
}

fn stale_answers(now: &Inspection) -> Vec<Diagnostic> {
    let error = |message, router: &str| {
        let help = format!("Run `routeval run --router {router}`, and commit {}.", decisions::FILE_NAME);
        Diagnostic::error(Code::StaleAnswers, now.decisions_file.clone(), message, help)
    };
    if now.record.answers.is_empty() {
        return vec![error("--require-fresh finds no stored answers".to_owned(), "AGENT")];
    }
    let lacking = now.record.answers.iter().filter(|answers| answers.stale + answers.unasked > 0);
    let describe = |Answers { router, stale, unasked, .. }: &Answers| {
        error(format!("of the answers of {router}, {stale} are stale and {unasked} not yet asked"), router)
    };
    lacking.map(describe).collect()
}

#[cfg(test)]
mod tests;
