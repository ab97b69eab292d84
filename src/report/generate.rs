//! The cases that `generate` wrote, and what it dropped.

use std::sync::Arc;

use super::document::Document;
use super::terminal::{BOLD, DIM, GREEN, PLAIN, Terminal, YELLOW};
use crate::app::generate::{Addition, Report};
use crate::improve::generate::{Reason, Step};
use crate::privacy::Masked;
use crate::text::{count, listed, shorten, thousands};

const NO_SKILL: &str = "(none)";

/// Without `--all`.
const SHOWN: usize = 15;
const SHOWN_FOR_A_REASON: usize = 3;
/// In characters, of a dropped request.
const LONGEST_SHOWN: usize = 200;

pub(crate) fn table(report: &Masked<Report>, all: bool, terminal: Terminal) -> String {
    let (mut page, shown) = (Document::new(report, terminal), if all { usize::MAX } else { SHOWN });
    if report.needs.is_empty() {
        let (skill, cases) = (report.kind.say("skill"), count(report.cases_per_skill, "case"));
        let checked = thousands(report.skills_with_enough);
        page.text(format!("Nothing to write: no {skill} has fewer than {cases} ({checked} checked)."));
        page.next("raise --cases to ask for more.");
    } else if report.dry_run {
        plan(&mut page, report, shown);
    } else {
        summary(&mut page, report);
        page.gap();
        cases(&mut page, &report.cases, shown);
        dropped(&mut page, report, if all { usize::MAX } else { SHOWN_FOR_A_REASON });
        shortfall(&mut page, report);
    }
    page.finish()
}

fn name(skill: Option<&Arc<str>>) -> String {
    skill.map_or(NO_SKILL, |name| name).to_owned()
}

fn plan(page: &mut Document, report: &Report, shown: usize) {
    let missing = count(report.needs.iter().map(|need| need.missing).sum(), "case");
    // With a router, the dry run's closing line has the calls.
    let (calls, step) = match report.router {
        Some(_) => (String::new(), "leave --dry-run out."),
        None => (
            format!(", in {}", report.estimate),
            "replace --dry-run with `--router claude-code`. Another agent, or `llm`, can write them too.",
        ),
    };
    page.styled(0, BOLD, format!("Would write up to {missing}{calls}."));
    let rows = report.needs.iter().take(shown);
    page.table(
        &[&report.kind.say("skill"), "cases", "missing"],
        1,
        rows.map(|need| vec![name(need.skill.as_ref()), thousands(need.had), thousands(need.missing)]),
    );
    page.more(0, report.needs.len(), shown);
    page.gap();
    page.next(format!("to write them, {step}"));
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
                Some(rival) => {
                    page.spans(2, &[(PLAIN, &case.intent), (DIM, &format!("(a near miss for {rival})"))])
                }
                None => page.item(&case.intent),
            }
        }
    }
    page.more(0, cases.len(), shown);
}

fn dropped(page: &mut Document, report: &Report, shown: usize) {
    for group in report.dropped_requests.chunk_by(|a, b| a.reason == b.reason) {
        let why = match group[0].reason {
            Reason::Disagreed => "getting another label the second time",
            Reason::Giveaway => "giving the answer away",
            Reason::Echo => "repeating the skill's name or text",
            Reason::Malformed => "being empty, too long or a command",
            Reason::RealName => "holding a real name",
            Reason::Unlabelled => "a doubtful label that was not checked",
            Reason::Duplicate => "repeating a request",
        };
        page.heading(format!("Dropped {} for {}", count(group.len(), "request"), report.kind.say(why)));
        for request in group.iter().take(shown) {
            let mut label = name(request.written_for.as_ref());
            if request.reason == Reason::Disagreed {
                label = format!("{label}, then {}", request.second_label.as_deref().unwrap_or(NO_SKILL));
            }
            let intent = shorten(request.intent.as_deref().unwrap_or("(not shown)"), LONGEST_SHOWN);
            page.spans(2, &[(DIM, &format!("{label}:")), (PLAIN, &intent)]);
        }
        page.more(2, group.len(), shown);
    }
}

fn summary(page: &mut Document, report: &Report) {
    let all = report.cases.len();
    let near = report.cases.iter().filter(|case| !case.not_skills.is_empty()).count();
    let null = report.cases.iter().filter(|case| case.expected_skill.is_none()).count();
    let kinds = format!(
        "{}, {} near {} and {} for no {}.",
        count(all - near - null, "paraphrase"),
        thousands(near),
        if near == 1 { "miss" } else { "misses" },
        thousands(null),
        report.kind.say("skill")
    );
    match all {
        0 => page.warning("Added no case."),
        _ => page
            .spans(0, &[(GREEN, &format!("Added {}:", count(all, "model-labelled case"))), (PLAIN, &kinds)]),
    }
    if let Some(first) = report.examples.first() {
        let spares = count(report.examples.len(), "spare request");
        page.text(format!(
            "Kept {spares} in {}. The learned routers train on them, and no run tests them.",
            first.file
        ));
    }
    for note in &report.notes {
        let step = if note.step == Step::Write { "write" } else { "label" };
        let skills = listed(note.skills.iter().map(|skill| name(skill.as_ref())), note.skills.len());
        let (calls, reason) = (count(note.calls, "call"), note.reason.trim_end_matches('.'));
        page.labelled(YELLOW, "note:", format!("{calls} to {step} gave nothing, for {skills}: {reason}."));
    }
}

fn shortfall(page: &mut Document, report: &Report) {
    page.gap();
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
        // An agent cannot be asked about a list of tools.
        let tested_by = if report.kind.is_tool() { String::new() } else { format!(" --router {router}") };
        page.gap();
        page.next(format!(
            "read the cases and delete any that is wrong. Then run `routeval run{tested_by}`."
        ));
    }
}
