//! What the page's script is given: the record's figures, its sentences, and its cases in little room.

mod cases;
mod routers;

use serde::Serialize;
use serde_json::{Value, json};

use crate::diagnostic::Diagnostic;
use crate::record::{Answers, Check, Record, SkillRecord};
use crate::report::{answers, case, check, compare, cost, paid, sections};
use crate::score::compare::hook::{self, HookEffect};
use crate::score::{Analysis, proxy_note};

#[derive(Serialize)]
struct Data<'a> {
    summary: Value,
    cost: Value,
    check: Option<Value>,
    answers: Vec<Value>,
    hooks: Vec<HookEffect>,
    comparison: Option<Value>,
    routers: Vec<Value>,
    findings: Vec<Finding<'a>>,
    skills: &'a [SkillRecord],
    #[serde(flatten)]
    cases: cases::Cases<'a>,
}

#[derive(Serialize)]
struct Finding<'a> {
    #[serde(flatten)]
    diagnostic: &'a Diagnostic,
    #[serde(skip_serializing_if = "Option::is_none")]
    harm: Option<Value>,
}

pub(super) fn of(record: &Record, Analysis { comparison, curves }: &Analysis) -> String {
    let contenders = comparison.iter().flat_map(|comparison| &comparison.routers);
    let figures = record.routers.iter().zip(contenders).zip(curves);
    let data = Data {
        summary: summary(record),
        cost: priced(record),
        check: record.check.as_ref().map(|check| checked(record, check)),
        answers: record.answers.iter().map(|one| answered(record, one)).collect(),
        hooks: hook::effects(record, record),
        comparison: comparison.as_ref().map(|comparison| routers::compared(record, comparison)),
        routers: figures.map(|((own, contender), curve)| routers::router(own, contender, curve)).collect(),
        findings: findings(record),
        skills: &record.skills,
        cases: cases::of(record),
    };
    // Writing to memory fails only on a map whose keys are not strings, and the data has none.
    serde_json::to_string(&data).expect("the page's data serialises")
}

/// The verdict's word, and its class in the page's style.
pub(super) fn verdict(record: &Record) -> (&'static str, &'static str) {
    match record.gate.passed {
        true if record.gate.nothing_gated => ("NOT GATED", "warning"),
        true => ("PASS", "pass"),
        false => ("FAIL", "error"),
    }
}

fn summary(record: &Record) -> Value {
    let baseline = record.baseline.as_ref().map(|changes| {
        json!({
            "file": changes.file,
            "removed": changes.removed,
            "tokensBefore": changes.tokens_per_turn_before,
            "tokens": paid::since(&record.cost, changes.tokens_per_turn_before),
        })
    });
    let changes = record.changes.as_ref().map(|changes| {
        json!({
            "since": changes.since,
            "added": changes.added,
            "edited": changes.edited,
            "renamed": changes.renamed,
            "deleted": changes.deleted,
            "tokensBefore": changes.tokens_before,
        })
    });
    json!({
        "library": record.library,
        "census": case::census(record),
        "gate": record.gate,
        "verdict": {"word": verdict(record).0, "style": verdict(record).1},
        "nothingGated": record.gate.nothing_gated.then_some(case::NOTHING_GATED),
        "privacy": {"checked": record.privacy.checked, "findings": record.privacy.findings},
        "baseline": baseline,
        "changes": changes,
        "asSeen": record.lost_to_truncation.is_some(),
        "proxyNote": proxy_note(&record.routers),
        "toolsNote": case::tools_note(record),
        "rules": case::rules(record),
        "alwaysOnNote": case::always_on_note(record),
    })
}

fn priced(record: &Record) -> Value {
    let hook = record.cost.hook.as_ref();
    json!({
        "record": record.cost,
        "paid": record.cost.paid(),
        "paidNote": paid::note(&record.cost),
        "routersNote": compare::TOKENS_NOTE,
        "hookNote": hook.map(|hook| cost::offer::hook_note_for(hook.offers, hook.skill_share, hook.cases, hook.assumed_share)),
        "subagentsNote": record.cost.subagents.as_ref().map(paid::subagents),
        "perSkill": record.cost.strategies.iter().map(paid::per_skill).collect::<Vec<_>>(),
    })
}

fn checked(record: &Record, check: &Check) -> Value {
    json!({
        "subject": check::subject(record, check),
        "legend": Vec::from_iter(check::legend(check)).join(" "),
        "agents": check.agents,
        "table": {"titles": check::AGENT_TITLES, "rows": Vec::from_iter(check::agent_rows(check))},
        "coverage": check::coverage(record, &check.agents, true).join(" "),
        "uncounted": check.uncounted,
        "wouldDrop": check::would_drop(check),
        "changes": sections::change_sentences(record, false),
        "lookAlikes": check.look_alikes,
        "routedOn": check.routed_on,
        "next": check::next_step(record),
    })
}

fn answered(record: &Record, one: &Answers) -> Value {
    json!({
        "router": one.router,
        "headline": answers::headline(one),
        "remarks": answers::remarks(one, record),
        "accuracy": one.accuracy,
        "passed": one.passed,
        "fresh": one.fresh,
        "stale": one.stale,
        "skills": one.skills,
        "titles": answers::TITLES,
        "rows": one.skills.iter().map(answers::row).collect::<Vec<_>>(),
    })
}

/// The most severe first. A harm has its skills and requests apart, so that the page can lead to them.
fn findings(record: &Record) -> Vec<Finding<'_>> {
    let harms = record.changes.iter().flat_map(|changes| &changes.harms);
    let harms: foldhash::HashMap<_, _> =
        harms.map(|harm| ((&harm.diagnostic.source, harm.to_diagnostic().message), harm)).collect();
    let findings =
        record.diagnostics.iter().map(|found| match harms.get(&(&found.source, found.message.clone())) {
            Some(harm) => Finding {
                diagnostic: &harm.diagnostic,
                harm: Some(json!({"skill": harm.skill, "skills": harm.skills, "rival": harm.rival, "requests": harm.requests})),
            },
            None => Finding { diagnostic: found, harm: None },
        });
    let mut findings: Vec<_> = findings.collect();
    findings.sort_by_key(|finding| finding.diagnostic.severity);
    findings
}
