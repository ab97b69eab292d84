//! The cases that `generate` wrote, and what it dropped.

use super::document::Document;
use std::sync::Arc;

use super::terminal::{BOLD, DIM, GREEN, PLAIN, Terminal, YELLOW};
use crate::app::generate::{Addition, Report};
use crate::improve::generate::{Dropped, Step};
use crate::privacy::Masked;
use crate::text::{count, listed, thousands};

/// Without `--all`.
const SHOWN: usize = 15;

pub(crate) fn table(report: &Masked<Report>, all: bool, terminal: Terminal) -> String {
    let (mut page, shown) = (Document::new(report, terminal), if all { usize::MAX } else { SHOWN });
    if report.needs.is_empty() {
        let (skills, cases) =
            (count(report.skills_with_enough, "skill"), count(report.cases_per_skill, "case"));
        page.text(format!(
            "Nothing to write: {skills} under test, none with fewer than {cases}. --cases N asks for more."
        ));
    } else if report.dry_run {
        plan(&mut page, report, shown);
    } else {
        cases(&mut page, &report.cases, shown);
        summary(&mut page, report);
        shortfall(&mut page, report);
    }
    page.finish()
}

fn name(skill: Option<&Arc<str>>) -> String {
    skill.map_or("(no skill)", |name| name).to_owned()
}

fn plan(page: &mut Document, report: &Report, shown: usize) {
    let rows = report.needs.iter().take(shown);
    page.table(
        &["skill", "has", "missing"],
        1,
        rows.map(|need| vec![name(need.skill.as_ref()), thousands(need.had), thousands(need.missing)]),
    );
    page.more(0, report.needs.len(), shown);
    page.gap();
    let missing = count(report.needs.iter().map(|need| need.missing).sum(), "case");
    page.text(format!("Would write up to {missing}, in {}.", report.estimate));
    let next = match report.router {
        Some(_) => "No call was made. Leave --dry-run out to write them.",
        None => "To write them, leave --dry-run out and pass --router claude-code, codex, pi or llm.",
    };
    page.note(next);
}

fn cases(page: &mut Document, cases: &[Addition], shown: usize) {
    for group in cases[..shown.min(cases.len())].chunk_by(|a, b| a.expected_skill == b.expected_skill) {
        let first = &group[0];
        page.spans(
            0,
            &[(BOLD, &name(first.expected_skill.as_ref())), (DIM, &format!("{}:{}", first.file, first.line))],
        );
        for case in group {
            match case.not_skills.first() {
                Some(rival) => page.spans(2, &[(PLAIN, &case.intent), (DIM, &format!("(not {rival})"))]),
                None => page.item(&case.intent),
            }
        }
    }
    page.more(0, cases.len(), shown);
}

fn summary(page: &mut Document, report: &Report) {
    page.gap();
    let (all, calls) = (report.cases.len(), count(report.calls, "call"));
    let near = report.cases.iter().filter(|case| !case.not_skills.is_empty()).count();
    let null = report.cases.iter().filter(|case| case.expected_skill.is_none()).count();
    let kinds = format!(
        "in {calls}: {}, {} near a rival, {} for no skill.",
        count(all - near - null, "paraphrase"),
        thousands(near),
        thousands(null)
    );
    match all {
        0 => page.warning(format!("Added no case, in {calls}.")),
        _ => page
            .spans(0, &[(GREEN, &format!("Added {}", count(all, "model-labelled case"))), (PLAIN, &kinds)]),
    }
    let Dropped { echo, duplicate, real_name, malformed, disagreed, unlabelled } = report.dropped;
    let reasons = [
        (echo, "for echoing the skill"),
        (duplicate, "for repeating a request"),
        (real_name, "for a real name"),
        (malformed, "for being no request"),
        (disagreed, "for getting another label the second time"),
        (unlabelled, "for getting no second label"),
    ];
    let reasons = reasons.iter().filter(|(number, _)| *number > 0);
    let reasons: Vec<_> =
        reasons.map(|(number, reason)| format!("{} {reason}", thousands(*number))).collect();
    if !reasons.is_empty() {
        page.text(format!("Dropped {}.", reasons.join(", ")));
    }
    for note in &report.notes {
        let step = if note.step == Step::Write { "write" } else { "label" };
        let skills = listed(note.skills.iter().map(|skill| name(skill.as_ref())), note.skills.len());
        let (calls, reason) = (count(note.calls, "call"), note.reason.trim_end_matches('.'));
        page.labelled(YELLOW, "note:", format!("{calls} to {step} gave nothing, for {skills}: {reason}."));
    }
}

fn shortfall(page: &mut Document, report: &Report) {
    let short: Vec<_> = report.needs.iter().filter(|need| need.added < need.missing).collect();
    if !short.is_empty() {
        let names = listed(short.iter().map(|need| name(need.skill.as_ref())), short.len());
        let missing = count(short.iter().map(|need| need.missing - need.added).sum(), "case");
        let next = match report.notes.is_empty() {
            true => format!("--seed {} asks for new requests.", report.seed + 1),
            false => "Run again: only the calls that gave nothing are made again.".to_owned(),
        };
        page.warning(format!("Still {missing} short, for {names}. {next}"));
    }
    if let Some(router) = report.router.as_ref().filter(|_| !report.cases.is_empty()) {
        page.gap();
        page.note(format!("Read them, and delete any that is wrong. Then `routeval run --router {router}` tests the descriptions."));
    }
}
