//! The edits, their diff, and what they gain; or what to reword.

use super::document::{Document, diff_style};
use crate::app::suggest::Report;
use crate::catalog::Field;
use crate::improve::suggest::{Gain, Rewording, Suggested, Suggestion};
use crate::improve::verifier::CaseRef;
use crate::privacy::Masked;
use crate::report::terminal::{
    BOLD, DIM, GREEN, PLAIN, RED, Terminal, YELLOW, safe, shorten, without_ci_commands,
};
use crate::text::{count, percent, thousands};

/// How many edits, cases of an edit, and unfixed cases are listed without `--all`.
const EDITS_LISTED: usize = 40;
const FIXES_LISTED: usize = 2;
const UNFIXED_LISTED: usize = 5;
const RIVALS_LISTED: usize = 3;

pub(crate) fn table(report: &Masked<Report>, all: bool, terminal: Terminal) -> String {
    let Suggestion { edits, unfixed, .. } = &report.suggestion;
    let limit = |few: usize| if all { usize::MAX } else { few };
    let (mut head, (answer, step)) = (Document::new(report, terminal), conclusion(report));
    head.heading(answer);
    head.gap();
    for edit in edits.iter().take(limit(EDITS_LISTED)) {
        describe(&mut head, edit, limit(FIXES_LISTED));
    }
    head.more(0, edits.len(), limit(EDITS_LISTED));
    let rewordings = &report.suggestion.rewordings;
    for rewording in rewordings.iter().take(limit(EDITS_LISTED)) {
        advise(&mut head, rewording, limit(FIXES_LISTED), limit(RIVALS_LISTED));
    }
    head.more(0, rewordings.len(), limit(EDITS_LISTED));
    head.gap();
    let advised: foldhash::HashSet<_> =
        rewordings.iter().flat_map(|one| &one.cases).map(|case| &case.id).collect();
    let unfixed: Vec<_> = unfixed.iter().filter(|left| !advised.contains(&left.case.id)).collect();

    let mut page = Document::new(report, terminal);
    if !unfixed.is_empty() {
        page.heading(format!("Still failing under {}: {}", report.router, thousands(unfixed.len())));
        for left in unfixed.iter().take(limit(UNFIXED_LISTED)) {
            let place = format!("{}:{}", left.case.file, left.case.line);
            page.spans(0, &[(BOLD, &place), (RED, &left.outcome.to_string())]);
            page.item(format!("\"{}\"", shorten(&left.case.intent, 200)));
            page.styled(2, DIM, &left.reason);
        }
        page.more(0, unfixed.len(), limit(UNFIXED_LISTED));
    }
    if !edits.is_empty() {
        gains(&mut page, report);
    }
    notes(&mut page, &report.patch.notes);
    page.next(step);
    around(head, &report.patch.diff, page, terminal)
}

/// A report with a diff in its middle, which `git apply` can still read.
pub(super) fn around(head: Document, diff: &str, tail: Document, terminal: Terminal) -> String {
    let gap = if diff.is_empty() { "" } else { "\n" };
    [&head.finish(), &coloured(diff, terminal), gap, &tail.finish()].concat()
}

pub(super) fn notes(page: &mut Document, notes: &[String]) {
    for note in notes {
        page.gap();
        page.labelled(YELLOW, "Note:", note);
    }
    page.gap();
}

pub(super) fn list_fixes(page: &mut Document, fixes: &[CaseRef], most: usize) {
    for case in fixes.iter().take(most) {
        page.styled(2, DIM, format!("fixes \"{}\"", shorten(&case.intent, 68)));
    }
    page.more(2, fixes.len(), most);
}

fn describe(page: &mut Document, edit: &Suggested, fixes_listed: usize) {
    let phrases: Vec<_> = edit.phrases.iter().map(|phrase| format!("\"{phrase}\"")).collect();
    let (change, doubt) = match &edit.replaces {
        Some(old) => (
            format!("narrow \"{old}\" to {}", phrases.join(" and ")),
            "weak: no case of this skill holds the old trigger, so check the new wording",
        ),
        None => (
            format!("add {}", phrases.join(" and ")),
            "weak: only this case has these words; the skill's text does not",
        ),
    };
    page.spans(0, &[(BOLD, &format!("{}:", edit.skill)), (PLAIN, &change)]);
    list_fixes(page, &edit.fixes, fixes_listed);
    if edit.weak {
        page.styled(2, YELLOW, doubt);
    }
}

fn advise(page: &mut Document, rewording: &Rewording, cases_listed: usize, rivals_listed: usize) {
    let Rewording { skill, source, cases, lacks, rivals } = rewording;
    let requests = count(cases.len(), "request");
    page.gap();
    match skill.as_ref().zip(source.as_ref()) {
        Some((skill, source)) => {
            page.labelled(BOLD, skill, format!("misses {requests} ({source})"));
        }
        None => page.labelled(BOLD, "Unwanted skills", format!("fire on {requests}")),
    }
    for case in cases.iter().take(cases_listed) {
        page.styled(2, DIM, format!("\"{}\"", shorten(&case.intent, 74)));
    }
    page.more(2, cases.len(), cases_listed);
    let words = lacks.iter().map(|lacking| match lacking.requests {
        1 => format!("\"{}\"", lacking.word),
        requests => format!("\"{}\" (in {})", lacking.word, thousands(requests)),
    });
    if !lacks.is_empty() {
        page.spans(2, &[(GREEN, "Its description lacks"), (PLAIN, &words.collect::<Vec<_>>().join(", "))]);
    } else if skill.is_some() {
        page.item("No missing word stands out. `routeval explain` shows each request's scores.");
    }
    for rival in rivals.iter().take(rivals_listed) {
        let text = match rival.field {
            Field::Name => "its name".to_owned(),
            _ => format!("\"{}\"", shorten(&rival.text, 200)),
        };
        let takes = format!("{} takes {}", rival.skill, thousands(rival.requests));
        page.spans(2, &[(YELLOW, &takes), (PLAIN, &format!("with {text} ({})", rival.source))]);
    }
    page.more(2, rivals.len(), rivals_listed);
}

fn gains(page: &mut Document, report: &Report) {
    let Suggestion { in_sample, cross_validated, .. } = &report.suggestion;
    let row = |router: &str, cases: &str, gain: &Gain| {
        let fixed = format!("{} of {}", thousands(gain.fixed), thousands(gain.failing));
        let [before, after] = [gain.accuracy_before, gain.accuracy_after].map(percent);
        vec![router.to_owned(), cases.to_owned(), fixed, thousands(gain.broken), before, after]
    };
    let mut rows = vec![row(&report.router, "seen", in_sample)];
    rows.extend(
        cross_validated
            .iter()
            .map(|estimate| row(&report.router, "unseen (cross-validated)", &estimate.gain)),
    );
    rows.extend(
        report.other_routers.iter().map(|other| row(&other.router, "seen (side effect)", &other.gain)),
    );
    page.table(&["router", "cases", "fixed", "broken", "before", "after"], 2, rows);
    let reading = match cross_validated {
        Some(estimate) => {
            let [low, high] = estimate.fixed_interval.unwrap_or([0.0, 1.0]).map(|bound| percent(Some(bound)));
            format!(
                "The edits were made from the seen cases, so that row flatters. For the unseen row, the cases are split \
                 into {} parts (seed {}), and each is scored with edits made from the others. Such edits fix \
                 {low} to {high} of new failures (95% CI).",
                estimate.folds, estimate.seed
            )
        }
        None => "The edits were made from the seen cases, so that row flatters. There is no estimate for unseen ones.".to_owned(),
    };
    page.note(reading);
    if cross_validated.as_ref().is_some_and(|estimate| estimate.gain.broken > estimate.gain.fixed) {
        let warning =
            "On unseen cases such edits break more than they fix. Take only those whose wording you trust.";
        page.warning(warning);
    }
}

/// The answer, and the next step.
fn conclusion(report: &Report) -> (String, String) {
    let Suggestion { edits, unfixed, in_sample, rewordings, .. } = &report.suggestion;
    let router = &report.router;
    let size = format!("{} in {}", count(edits.len(), "edit"), count(report.patch.files.len(), "file"));
    let effect = format!("{} fixed and none broken under {router}.", count(in_sample.fixed, "case"));
    let more_cases = || "add a request that went wrong, with `routeval add`.".to_owned();
    if report.patch.applied {
        (format!("Applied {size}: {effect}"), "check with `routeval run`.".to_owned())
    } else if !edits.is_empty() {
        let strict = match edits.iter().filter(|edit| edit.weak).count() {
            0 => String::new(),
            weak => format!(" (--strict leaves out the {} marked weak)", thousands(weak)),
        };
        (
            format!("Found {size}: {effect} Nothing is written yet."),
            format!("add --apply to write them{strict}."),
        )
    } else if !rewordings.is_empty() {
        let answer = format!(
            "Found {} to reword. Nothing is written, since only you know which words are true. \
             {router} is a proxy, so one miss may be noise.",
            count(rewordings.len(), "place")
        );
        let step = "reword them, or have a model draft and test the descriptions with \
                    `routeval suggest --descriptions --router claude-code` (or another agent, or llm).";
        (answer, step.to_owned())
    } else if !unfixed.is_empty() && unfixed.iter().all(|case| case.is_unloaded) {
        let answer = "No edit can help: the agent does not load the expected skill.";
        (answer.to_owned(), "run this again with the skill's folder as PATH, as each case says.".to_owned())
    } else if !unfixed.is_empty() {
        let step = "`routeval explain \"REQUEST\"` shows why a case fails.";
        (format!("No edit to suggest: none fixes a case under {router} without harm."), step.to_owned())
    } else if report.only_new {
        (format!("Nothing to suggest: no failure under {router} is new since the baseline."), more_cases())
    } else {
        (format!("Nothing to suggest: every case passes under {router}."), more_cases())
    }
}

/// The diff with its tabs and line ends, which `git apply` needs, and no other control character.
pub(crate) fn patch(report: &Masked<Report>, terminal: Terminal) -> String {
    coloured(&report.patch.diff, terminal)
}

pub(super) fn coloured(diff: &str, terminal: Terminal) -> String {
    let mut text = String::with_capacity(diff.len());
    for line in diff.split_inclusive('\n') {
        let content = line.trim_end_matches(['\r', '\n']);
        let style = if terminal.color { diff_style(content) } else { PLAIN };
        let shown = content.split('\t').map(safe).collect::<Vec<_>>().join("\t");
        text.push_str(&format!("{style}{shown}{style:#}{}", &line[content.len()..]));
    }
    without_ci_commands(text)
}
