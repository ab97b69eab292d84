//! A run in words, the same in every format.

use std::sync::Arc;

use super::cells::{interval, or_dash, rank_score, row};

use crate::catalog::Kind;
use crate::fixture::Origin;
use crate::record::{
    BaselineChanges, CaseKind, CaseRecord, CaseResult, ChangedCase, NO_SKILL, Outcome, OutcomeCounts, Reason,
    Record, RouterRecord, Tally,
};
use crate::router::Ending;
use crate::router::registry::DEFAULT_ROUTERS;
use crate::text::{count, percent, shorten, thousands};

/// How much of an intent a report for people shows.
const INTENT_CHARS: usize = 240;

/// Stands in the place of PASS. It fits one line of a terminal.
pub(super) const NOTHING_GATED: &str =
    "Nothing was gated. To gate, run `routeval accept` or pass --min-accuracy.";

pub(super) const TO_ACCEPT: &str =
    "If the change is intended, run `routeval accept` and commit the baseline.";

/// A case that the gated router did not pass.
pub(super) struct Failure<'a> {
    pub case: &'a CaseRecord,
    pub result: &'a CaseResult,
    /// `broken`, `new` or `known`, when there is a baseline.
    pub change: Option<&'static str>,
    pub router: Option<&'a RouterRecord>,
    pub kind: Kind,
}

/// The gated router's failures: those that block the gate, then the rest, each in file order.
pub(super) fn failures(record: &Record) -> Vec<Failure<'_>> {
    let mut changes = foldhash::HashMap::default();
    if let Some(baseline) = &record.baseline {
        changes.extend(baseline.broken.iter().map(|change| (change.case, "broken")));
        changes.extend(baseline.new.iter().map(|change| (change.case, "new")));
    }
    let router = record.router(&record.gate.router);
    let failing =
        record.results(&record.gate.router).enumerate().filter(|(_, (_, result))| !result.outcome.passed());
    let mut failures: Vec<_> = failing
        .map(|(index, (case, result))| {
            let change = record.baseline.as_ref().map(|_| changes.get(&index).copied().unwrap_or("known"));
            Failure { case, result, change, router, kind: record.library.kind }
        })
        .collect();
    failures.sort_by_key(Failure::priority);
    failures
}

impl Failure<'_> {
    /// Sorts what blocks the gate first, and known failures last.
    pub(super) fn priority(&self) -> (bool, bool) {
        (!self.case.blocking, self.change == Some("known"))
    }

    /// `misrouted`, `misrouted (broken)` or `misrouted (new, generated)`.
    pub(super) fn label(&self) -> String {
        let origin = (!self.case.origin.is_written()).then(|| self.case.origin.to_string());
        let remarks: Vec<_> = self.change.into_iter().chain(origin.as_deref()).collect();
        let outcome = self.result.outcome.to_string().replace('_', " ");
        if remarks.is_empty() { outcome } else { format!("{outcome} ({})", remarks.join(", ")) }
    }

    /// What was expected, and what happened.
    pub(super) fn verdict(&self) -> String {
        let (case, result) = (self.case, self.result);
        let is_model =
            self.router.is_some_and(|router| router.is_proxy == Some(false) && router.usage.is_some());
        let happened = match (&result.best, self.router.and_then(|router| router.threshold)) {
            _ if result.outcome == Outcome::Error => {
                format!("error: {}", result.error.as_deref().unwrap_or("unknown"))
            }
            _ if result.ending.is_some() => what_it_did(&result.fired, result.ending),
            _ if !result.fired.is_empty() => {
                format!("fired {}", shorten(&result.fired.join(", "), INTENT_CHARS))
            }
            (Some(best), Some(threshold)) => {
                let (_, score) = crate::text::scores(threshold, best.score);
                format!(
                    "nothing fired: the best match, {}, scored {score} and needed {threshold}",
                    best.skill
                )
            }
            (Some(best), None) => {
                format!("nothing fired: the best match, {}, scored {:.3}", best.skill, best.score)
            }
            (None, _) if is_model => {
                let ending =
                    if result.ranking.is_empty() { Ending::Answered } else { Ending::Loaded { after: 0 } };
                what_it_did(&[], Some(ending))
            }
            (None, _) => "nothing matched".to_owned(),
        };
        let mut expected =
            if case.kind == CaseKind::Null { self.kind.say(NO_SKILL) } else { case.expectation() };
        if case.kind != CaseKind::NotSkills && !case.not_skills.is_empty() {
            expected = format!("{expected} and not {}", case.not_skills.join(" or "));
        }
        format!("expected {expected}; {happened}")
    }

    /// The phrases or words that counted, and where they are written.
    pub(super) fn reasons(&self) -> impl Iterator<Item = String> {
        self.result.why.iter().map(reason)
    }

    /// The intent, the verdict and the reasons, a line each.
    pub(super) fn story(&self) -> String {
        [quoted_intent(self.case), self.verdict()]
            .into_iter()
            .chain(self.reasons())
            .collect::<Vec<_>>()
            .join("\n")
    }
}

/// An agent's or a model's answer. `fired` has no neutral skill.
pub(super) fn what_it_did(fired: &[Arc<str>], ending: Option<Ending>) -> String {
    let loaded = format!("loaded {}", shorten(&fired.join(", "), INTENT_CHARS));
    match (fired, ending) {
        ([], Some(Ending::Answered)) => "answered without a skill".to_owned(),
        ([], Some(Ending::OutOfReplies)) => "looked around and ran out of replies".to_owned(),
        ([], Some(Ending::OtherSkill)) => "loaded a skill from outside the library".to_owned(),
        ([], Some(Ending::Loaded { .. })) => "loaded only a skill that may fire as well".to_owned(),
        ([], None) => "loaded no skill".to_owned(),
        (_, Some(Ending::Loaded { after: after @ 1.. })) => {
            format!("{loaded} after {}", count(after as usize, "other call"))
        }
        _ => loaded,
    }
}

pub(super) fn place(case: &CaseRecord) -> String {
    format!("{}:{}", case.file, case.line)
}

pub(super) fn quoted_intent(case: &CaseRecord) -> String {
    format!("\"{}\"{}", shorten(&case.intent, INTENT_CHARS), following(case))
}

/// What tells two cases with one intent apart: ` after "Shall I book it?"`, or nothing.
pub(super) fn following(case: &CaseRecord) -> String {
    case.before.last().map(|turn| format!(" after \"{}\"", shorten(&turn.text, 80))).unwrap_or_default()
}

fn reason(Reason { skill, text, field, file, line, redirect_from }: &Reason) -> String {
    let field = field.in_words(redirect_from.as_deref());
    format!("{skill}: \"{}\" in {field}, {file}:{line}", shorten(text, 80))
}

/// `file:line "intent"`.
pub(super) fn changed(record: &Record, change: &ChangedCase) -> String {
    let intent = record.cases.get(change.case).map(quoted_intent).unwrap_or_default();
    format!("{}:{} {intent}", change.file, change.line)
}

/// "30 skills, 200 cases: 61 echo, 109 paraphrase, 30 expecting no skill".
pub(super) fn census(record: &Record) -> String {
    if record.cases.is_empty() {
        return format!("{}, no cases", super::cells::entries_of(record));
    }
    let kinds = [CaseKind::Echo, CaseKind::Paraphrase, CaseKind::Null, CaseKind::NotSkills].map(|kind| {
        let cases = record.cases.iter().filter(|case| case.kind == kind).count();
        let words = match kind {
            CaseKind::Null => record.library.kind.say("expecting no skill"),
            CaseKind::NotSkills => record.library.kind.say("only forbidding a skill"),
            _ => kind.to_string(),
        };
        (cases > 0).then(|| format!("{} {words}", thousands(cases)))
    });
    let kinds: Vec<_> = kinds.into_iter().flatten().collect();
    format!(
        "{}, {}: {}",
        super::cells::entries_of(record),
        count(record.cases.len(), "case"),
        kinds.join(", ")
    )
}

pub(super) const RATE_TITLES: [&str; 9] =
    ["router", "accuracy", "95% CI", "echo", "paraphrase", "hit@1", "hit@5", "MRR", "nDCG@5"];

pub(super) fn rates(RouterRecord { name, metrics, .. }: &RouterRecord) -> Vec<String> {
    let (echo, paraphrase) = (metrics.echo.accuracy, metrics.paraphrase.accuracy);
    let shares = [echo, paraphrase, metrics.hit_at_1, metrics.hit_at_5].map(percent);
    let accuracy = [percent(metrics.accuracy), interval(metrics.accuracy_interval)];
    row(name, accuracy.into_iter().chain(shares).chain([metrics.mrr, metrics.ndcg_at_5].map(rank_score)))
}

/// Each router's accuracy on written, mined and generated cases, unless all are written.
pub(super) fn origins(record: &Record) -> Option<(Vec<&'static str>, Vec<Vec<String>>)> {
    let present = &record.routers.first()?.metrics.by_origin;
    let title = |origin: &Origin| match origin {
        Origin::Written => "written",
        Origin::Mined => "mined",
        Origin::Generated => "generated (model-labelled)",
    };
    let cell = |tally: &Tally| format!("{} of {}", percent(tally.accuracy), thousands(tally.cases));
    let row = |router: &RouterRecord| row(&router.name, router.metrics.by_origin.values().map(cell));
    let titles = ["accuracy by origin"].into_iter().chain(present.keys().map(title)).collect();
    (!present.is_empty()).then(|| (titles, record.routers.iter().map(row).collect()))
}

pub(super) const COUNT_TITLES: [&str; 8] =
    ["router", "pass", "missed", "misrouted", "ambiguous", "false positive", "error", "null passed"];

pub(super) fn counts(router: &RouterRecord) -> Vec<String> {
    let OutcomeCounts { pass, missed, misrouted, ambiguous, false_positive, error } = router.metrics.outcomes;
    let (numbers, null) = ([pass, missed, misrouted, ambiguous, false_positive, error], router.metrics.null);
    let rejected = (null.cases > 0).then(|| format!("{}/{}", null.passed, null.cases));
    row(&router.name, numbers.map(thousands).into_iter().chain([or_dash(rejected)]))
}

pub(super) fn per_skill(record: &Record) -> impl Iterator<Item = Vec<String>> {
    record.router(&record.gate.router).into_iter().flat_map(|router| &router.metrics.per_skill).map(|skill| {
        let [recall, precision] = [skill.recall, skill.precision].map(percent);
        row(&skill.skill, [thousands(skill.cases), recall, precision, thousands(skill.stolen)])
    })
}

/// "1 broken, 1 fixed, 0 new, 0 removed, 12 known failures".
pub(super) fn baseline_summary(record: &Record) -> Option<String> {
    let changes = record.baseline.as_ref()?;
    Some(format!("{}, {}", change_counts(changes), count(changes.known_failures, "known failure")))
}

pub(super) fn change_counts(changes: &BaselineChanges) -> String {
    let [broken, fixed, new, removed] =
        [changes.broken.len(), changes.fixed.len(), changes.new.len(), changes.removed.len()].map(thousands);
    let failing = match changes.new.iter().filter(|change| !change.outcome.passed()).count() {
        0 => String::new(),
        failing => format!(" ({} failing)", thousands(failing)),
    };
    format!("{broken} broken, {fixed} fixed, {new} new{failing}, {removed} removed")
}

/// A skill that is never wrong must not be so unseen.
pub(super) fn always_on_note(record: &Record) -> Option<String> {
    let names = record.library.always_on.join(", ");
    (!names.is_empty()).then(|| format!("The setting `always_on` lets {names} fire on any case."))
}

/// The fixed, new and removed cases since the baseline that are no failure, and so show nowhere else.
pub(super) fn quiet_changes(record: &Record) -> [Vec<String>; 3] {
    let Some(changes) = &record.baseline else { return Default::default() };
    let new = changes.new.iter().filter(|change| change.outcome.passed());
    // A baseline keeps no request, so what a case expected is all that can be said of it.
    let mut removed = std::collections::BTreeMap::<&str, usize>::new();
    changes.removed.iter().for_each(|case| *removed.entry(&case.expected).or_default() += 1);
    let removed = removed
        .into_iter()
        .map(|(expected, cases)| format!("removed {} that expected {expected}", count(cases, "case")));
    [
        changes.fixed.iter().map(|change| format!("fixed {}", changed(record, change))).collect(),
        new.map(|change| format!("new {}", changed(record, change))).collect(),
        removed.collect(),
    ]
}

/// What the gate requires, as statements: "no skill is harmed and no error is new".
pub(super) fn rules(record: &Record) -> String {
    match record.gate.rules.split_last() {
        Some((last, others @ [_, ..])) => format!("{} and {last}", others.join(", ")),
        _ => record.gate.rules.concat(),
    }
}

/// What follows PASS or FAIL.
pub(super) fn verdict(record: &Record) -> String {
    if record.gate.passed { rules(record) } else { record.gate.reasons.join("; ") }
}

/// What a failed gate requires, and which router it judges.
pub(super) fn gate_terms(record: &Record) -> String {
    let gate = &record.gate;
    let required = (!gate.passed).then(|| format!("The gate requires that {}.", rules(record)));
    let judged = (!record.routers.is_empty())
        .then(|| format!("The verdict is on the {} router, because {}.", gate.router, gate.chosen_because));
    Vec::from_iter(required.into_iter().chain(judged)).join(" ")
}

/// `trigger`, when it runs only by default and has no trigger to read. Its figures would measure nothing.
pub(super) fn idle_router(record: &Record) -> Option<&'static str> {
    let is_idle = |name: &&str| {
        record.gate.router != *name
            && record.routers.iter().map(|router| &*router.name).eq(DEFAULT_ROUTERS)
            && !record.library.routed_on.contains("triggers")
            && record.results(name).all(|(_, result)| result.ranking.is_empty() && result.fired.is_empty())
    };
    Some("trigger").filter(is_idle)
}

pub(super) fn has_only_echoes(record: &Record) -> bool {
    let has = |kind| record.cases.iter().any(|case| case.kind == kind);
    has(CaseKind::Echo) && !has(CaseKind::Paraphrase)
}

/// The assumption behind any accuracy on tools.
pub(super) fn tools_note(record: &Record) -> Option<&'static str> {
    let note = "The figures assume full descriptions. By default, Claude Code lists only names.";
    record.library.kind.is_tool().then_some(note)
}

/// The step for a library that has no case in a user's own words.
pub(super) fn add_a_case(kind: Kind, skills: usize) -> String {
    let label = if skills == 0 { "agent:NAME".to_owned() } else { kind.to_string().to_uppercase() };
    format!("test a real request with `routeval add \"REQUEST\" --expect {label}`.")
}

/// How to go about the gated router's failures.
pub(super) fn repair(record: &Record) -> String {
    let router = &record.gate.router;
    match record.answers.iter().any(|answers| answers.router == *router) {
        _ if record.library.kind.is_tool() => {
            "`routeval explain \"REQUEST\"` shows why a case fails.".to_owned()
        }
        true => format!("`routeval suggest --descriptions --router {router}` proposes fixes."),
        false => "`routeval suggest` proposes fixes.".to_owned(),
    }
}
