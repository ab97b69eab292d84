//! Redrafted descriptions: each before and after, the evidence for it, and the drafts that did not hold.

use super::document::Document;
use super::suggest::{around, coloured, list_fixes, notes};
use super::terminal::{BOLD, DIM, GREEN, PLAIN, RED, Terminal, YELLOW, shorten};
use crate::app::describe::Report;
use crate::improve::describe::{Cause, Findings, Proposal, Unchanged, fixes_needed};
use crate::improve::verifier::Tally;
use crate::privacy::Masked;
use crate::text::{count, listed, thousands};

/// How many cases and unchanged skills are listed without `--all`.
const CASES_LISTED: usize = 2;
const UNCHANGED_LISTED: usize = 8;

pub(crate) fn table(report: &Masked<Report>, all: bool, terminal: Terminal) -> String {
    let limit = |few: usize| if all { usize::MAX } else { few };
    let findings = &report.findings;
    let mut head = Document::new(report, terminal);
    answer(&mut head, report);
    for proposal in &findings.proposals {
        propose(&mut head, proposal, report, limit(CASES_LISTED));
    }
    head.gap();

    let mut page = Document::new(report, terminal);
    let (untested, tried): (Vec<_>, Vec<_>) =
        findings.unchanged.iter().partition(|one| one.cause == Cause::TooFewCases);
    for one in tried.iter().take(limit(UNCHANGED_LISTED)).chain(untested.iter().filter(|_| all)) {
        leave(&mut page, one, all);
    }
    page.more(0, tried.len(), limit(UNCHANGED_LISTED));
    if !untested.is_empty() {
        let names = listed(untested.iter().map(|one| one.skill.to_string()), untested.len());
        let need = match (report.shorten, report.strict) {
            (true, _) => "a shorter description needs a case to test it".to_owned(),
            (_, true) => format!(
                "under --strict a repair needs {} failing cases, half of them to judge by",
                2 * fixes_needed() - 1
            ),
            _ => "a repair needs one failure to draft from, and a different one to judge by".to_owned(),
        };
        let advice =
            format!("for {names}: {need}. Get more with `routeval generate --router {}`.", report.writer);
        page.gap();
        page.labelled(YELLOW, "Too few cases", advice);
    }
    if !findings.proposals.is_empty() {
        totals(&mut page, report, limit(CASES_LISTED));
    }
    notes(&mut page, &remarks(report));
    conclude(&mut page, report);
    around(head, &report.patch.diff, page, terminal)
}

/// The diff, and what to say beside it.
pub(crate) fn patch(report: &Masked<Report>, terminal: Terminal) -> (String, Vec<String>) {
    let proposals = &report.findings.proposals;
    let weak = proposals.iter().filter(|proposal| proposal.weak);
    let mut notes: Vec<_> =
        weak.map(|proposal| format!("the evidence for {} is weak.", proposal.skill)).collect();
    notes.extend(
        proposals.iter().filter_map(|proposal| Some(format!("{}: {}", proposal.skill, dropped(proposal)?))),
    );
    notes
        .extend(proposals.is_empty().then(|| "there is no patch. Drop --format diff to see why.".to_owned()));
    (coloured(&report.patch.diff, terminal), [notes, remarks(report)].concat())
}

fn remarks(report: &Report) -> Vec<String> {
    let Findings { not_tried, judge_errors, first_error, .. } = &report.findings;
    let mut notes = report.patch.notes.clone();
    notes.extend(first_error.iter().map(|first| {
        format!(
            "{} gave no answer {}, which never counts as a pass. The first: {first}",
            report.router,
            count(*judge_errors, "time")
        )
    }));
    notes.extend(
        (*not_tried > 0)
            .then(|| format!("Not tried: {}. Raise --max-skills.", count(*not_tried, "more skill"))),
    );
    notes
}

fn dropped(Proposal { dropped_redirects: skills, .. }: &Proposal) -> Option<String> {
    (!skills.is_empty()).then(|| format!("It no longer sends requests to {}.", skills.join(", ")))
}

fn propose(page: &mut Document, proposal: &Proposal, report: &Report, cases_listed: usize) {
    let Proposal { held_out, fixes, .. } = proposal;
    page.gap();
    page.labelled(BOLD, &proposal.skill, format!("({})", proposal.source));
    page.spans(
        2,
        &[(RED, "Before:"), (PLAIN, if proposal.before.is_empty() { "none" } else { &proposal.before })],
    );
    page.spans(2, &[(GREEN, "After:"), (PLAIN, &proposal.after)]);
    dropped(proposal).into_iter().for_each(|dropped| page.styled(2, YELLOW, dropped));
    let with = proposal.with.as_ref().map(|other| format!(", together with {other}")).unwrap_or_default();
    let Tally { cases, passed_before, passed_after, .. } = held_out;
    page.item(format!("Held-out cases that pass: {passed_before} -> {passed_after} of {cases}{with}."));
    page.item(format!("Tokens: {}.", change(proposal.tokens_before, proposal.tokens_after)));
    list_fixes(page, fixes, cases_listed);
    if proposal.weak {
        let doubt = match proposal.p_value.filter(|_| !report.shorten) {
            Some(p) => format!("weak: a gain of {} could be chance (p = {p:.2})", count(fixes.len(), "case")),
            None => format!("weak: it is tested by only {}", count(*passed_after, "passing case")),
        };
        page.styled(2, YELLOW, doubt);
        let enough = match report.shorten {
            true => String::new(),
            false => format!("It takes {} held-out fixes to rule that out. ", fixes_needed()),
        };
        page.item(format!(
            "{enough}Apply it if it reads true, or first get more cases with `routeval generate --router {}`.",
            report.writer
        ));
    }
}

fn leave(page: &mut Document, one: &Unchanged, all: bool) {
    page.gap();
    page.labelled(BOLD, &one.skill, format!("keeps its description. {}", one.reason));
    for draft in &one.drafts {
        if let Some(text) = &draft.description {
            page.styled(2, DIM, format!("\"{}\"", shorten(text, if all { usize::MAX } else { 74 })));
        }
        page.line(4, &draft.reason);
    }
}

fn totals(page: &mut Document, report: &Report, cases_listed: usize) {
    let Findings { held_out, shown, broken, not_asked, .. } = &report.findings;
    let row = |(name, tally): (&str, &Tally)| {
        let figures = [tally.cases, tally.fixed, tally.broken, tally.passed_before, tally.passed_after];
        [report.router.clone(), name.to_owned()].into_iter().chain(figures.map(thousands)).collect()
    };
    let rows = [("held out", held_out), ("shown", shown)].into_iter().filter(|(_, tally)| tally.cases > 0);
    page.table(
        &["router", "cases", "asked", "fixed", "broken", "passed before", "pass now"],
        2,
        rows.map(row).collect::<Vec<Vec<_>>>(),
    );
    if shown.cases > 0 {
        page.note("held out: cases that the drafting model never saw. shown: cases that it drafted from, which flatter the drafts.");
    }
    if *not_asked > 0 {
        page.note(format!(
            "The drafts were not tried on {} that they least resemble.",
            count(*not_asked, "case")
        ));
    }
    for case in broken.iter().take(cases_listed) {
        page.labelled(
            RED,
            "Breaks",
            format!("\"{}\" ({}:{})", shorten(&case.intent, 68), case.file, case.line),
        );
    }
    page.more(0, broken.len(), cases_listed);
    let tokens = change(report.listing_before.tokens_per_turn, report.listing_after.tokens_per_turn);
    page.text(format!("Tokens a turn under {}: {tokens}.", report.runtime));
}

fn answer(page: &mut Document, report: &Report) {
    let (findings, router) = (&report.findings, &report.router);
    if !findings.proposals.is_empty() {
        let size = count(findings.proposals.len(), "new description");
        let verb = if report.patch.applied { "Applied" } else { "Found" };
        page.labelled(
            GREEN,
            verb,
            format!("{size}. Under {router}, no skill does worse on the cases that were asked."),
        );
    } else if report.shorten || report.undecided().is_some() {
        page.text("Nothing to propose.");
    } else if findings.failing == 0 {
        page.text(format!("Nothing to propose: no case that {router} answered fails."));
    } else {
        page.text(format!(
            "Nothing to propose for {} under {router}.",
            count(findings.failing, "failing case")
        ));
    }
}

fn conclude(page: &mut Document, report: &Report) {
    let (findings, router) = (&report.findings, &report.router);
    if let Some((before, after)) =
        report.listing_before.budget.zip(report.listing_after.budget).filter(|_| report.shorten)
    {
        let needed = if before.needed == after.needed {
            thousands(after.needed)
        } else {
            change(before.needed, after.needed)
        };
        let standing = match report.listing_after.excess() {
            0 => "It fits.".to_owned(),
            over => format!(
                "It is still {} over: shorten again, or move skills out with `routeval tier`.",
                thousands(over)
            ),
        };
        let (agent, limit, unit) = (report.runtime, thousands(after.limit), after.unit);
        page.text(format!("The manifest of {agent} needs {needed} of {limit} {unit}. {standing}"));
    }
    let is_left = !report.shorten && findings.failing > 0 && report.undecided().is_none();
    page.gap();
    page.next(match (report.patch.applied, findings.proposals.is_empty()) {
        (true, _) => format!(
            "read each new description, and run `routeval run --router {router}`. It renews the stored answers that \
             the edit made stale, which would fail `check`."
        ),
        (false, false) => {
            "check that each description is true of its skill. Then add --apply, which writes this \
            diff and makes no call."
                .to_owned()
        }
        (false, true) if is_left => {
            "`routeval suggest --descriptions` names the words that the descriptions lack.".to_owned()
        }
        (false, true) => return,
    });
}

/// "12 -> 30 (+18)"
fn change(before: usize, after: usize) -> String {
    let sign = if after < before { '-' } else { '+' };
    format!("{} -> {} ({sign}{})", thousands(before), thousands(after), thousands(before.abs_diff(after)))
}
