//! The edits, their diff, and what they gain; or what to reword.

use super::document::{Document, diff_style};
use crate::app::suggest::Report;
use crate::catalog::Field;
use crate::improve::suggest::{Gain, Rewording, Suggested, Suggestion};
use crate::improve::verifier::CaseRef;
use crate::privacy::Masked;
use crate::report::terminal::{
    BOLD, DIM, GREEN, PLAIN, Terminal, YELLOW, safe, shorten, without_ci_commands,
};
use crate::text::{count, percent, thousands};

/// How many edits, cases of an edit, and unfixed cases are listed without `--all`.
const EDITS_LISTED: usize = 40;
const FIXES_LISTED: usize = 2;
const MISSES_LISTED: usize = 5;
const UNFIXED_LISTED: usize = 5;
const RIVALS_LISTED: usize = 3;

pub(super) const SEND_DESCRIPTIONS: &str = "put `features.omit_skill_descriptions = false` in .codex/config.toml, or no description reaches the model.";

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
        advise(&mut head, rewording, limit(MISSES_LISTED), limit(RIVALS_LISTED));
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
            page.styled(0, BOLD, place);
            page.item(format!("\"{}\"", shorten(&left.case.intent, 200)));
            page.styled(2, DIM, &left.reason);
        }
        page.more(0, unfixed.len(), limit(UNFIXED_LISTED));
    }
    if !edits.is_empty() {
        gains(&mut page, report);
    }
    notes(&mut page, &report.patch.notes);
    if !rewordings.is_empty() {
        page.note(format!(
            "{} only stands in for your agent. To have the agent draft and test new descriptions, run \
             `routeval suggest --descriptions --router {}`.",
            report.router, report.agent
        ));
    }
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
            format!("narrow the trigger \"{old}\" to {}", phrases.join(" and ")),
            "weak: no case of this skill holds the old trigger, so check the new wording",
        ),
        None => (
            format!("add the trigger {}", phrases.join(" and ")),
            "weak: these words are in one case only, and not in the skill's text",
        ),
    };
    page.spans(0, &[(BOLD, &format!("{}:", edit.skill)), (PLAIN, &change)]);
    list_fixes(page, &edit.fixes, fixes_listed);
    if edit.weak {
        page.styled(2, YELLOW, doubt);
    }
}

fn advise(page: &mut Document, rewording: &Rewording, cases_listed: usize, rivals_listed: usize) {
    let Rewording { skill, source, cases, lacks, unshown, why_unshown, rivals } = rewording;
    let requests = count(cases.len(), "request");
    page.gap();
    match skill.as_ref().zip(source.as_ref()) {
        Some((skill, source)) => {
            page.labelled(BOLD, skill, format!("misses {requests} ({source})"));
        }
        None => page.styled(0, BOLD, format!("A skill fires on {requests} where it should not")),
    }
    for case in cases.iter().take(cases_listed) {
        page.styled(2, DIM, format!("\"{}\"", shorten(&case.intent, 200)));
    }
    page.more(2, cases.len(), cases_listed);
    if !unshown.is_empty() {
        let words: Vec<_> = unshown.iter().map(|lacking| format!("\"{}\"", lacking.word)).collect();
        page.spans(
            2,
            &[(GREEN, "Its description has"), (PLAIN, &format!("{} only {why_unshown}", words.join(", ")))],
        );
    }
    let words = lacks.iter().map(|lacking| match lacking.requests {
        1 => format!("\"{}\"", lacking.word),
        requests => format!("\"{}\" ({})", lacking.word, count(requests, "request")),
    });
    if !lacks.is_empty() {
        page.spans(2, &[(GREEN, "Its description lacks"), (PLAIN, &words.collect::<Vec<_>>().join(", "))]);
    } else if skill.is_some() && unshown.is_empty() {
        page.item("Its description lacks no word that stands out. `routeval explain` shows the scores of a request.");
    }
    for rival in rivals.iter().take(rivals_listed) {
        let text = match rival.field {
            Field::Name => "its name".to_owned(),
            _ => format!("this sentence of its own: {}", shorten(&rival.text, 200)),
        };
        let takes = format!("{} attracts {}", rival.skill, count(rival.requests, "request"));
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
    let mut rows = vec![row(&report.router, "your cases", in_sample)];
    rows.extend(report.other_routers.iter().map(|other| row(&other.router, "your cases", &other.gain)));
    rows.extend(cross_validated.iter().map(|estimate| row(&report.router, "new requests", &estimate.gain)));
    page.table(&["router", "measured on", "failures fixed", "broken", "accuracy before", "after"], 2, rows);
    let estimate = match cross_validated {
        Some(estimate) => {
            let [low, high] = estimate.fixed_interval.unwrap_or([0.0, 1.0]).map(|bound| percent(Some(bound)));
            format!(
                "The last row is an estimate, in which each case is scored with edits that were made from other cases. \
                 Expect such edits to fix {low} to {high} of new failures."
            )
        }
        None => "There is no estimate for new requests.".to_owned(),
    };
    page.note(format!("The edits were made from your cases, so they do best on those. {estimate}"));
    if does_harm(report) {
        page.warning("On new requests, such edits break more than they fix.");
    }
}

fn does_harm(report: &Report) -> bool {
    report
        .suggestion
        .cross_validated
        .as_ref()
        .is_some_and(|estimate| estimate.gain.broken > estimate.gain.fixed)
}

/// The answer, and the next step.
fn conclusion(report: &Report) -> (String, String) {
    let Suggestion { edits, unfixed, in_sample, rewordings, .. } = &report.suggestion;
    let router = &report.router;
    let size = format!("{} in {}", count(edits.len(), "edit"), count(report.patch.files.len(), "file"));
    let effect = format!("{} fixed and none broken under {router}.", count(in_sample.fixed, "case"));
    let more_cases = || "add a request that went wrong, with `routeval add`.".to_owned();
    if report.patch.applied {
        (format!("Applied {size}: {effect}"), "`routeval run` replays all the cases.".to_owned())
    } else if !edits.is_empty() {
        let strict = match edits.iter().filter(|edit| edit.weak).count() {
            0 => String::new(),
            weak => format!(" (--strict leaves out the {} marked weak)", thousands(weak)),
        };
        let step = match does_harm(report) {
            true => format!("make by hand the edits that you trust, or write them all with --apply{strict}."),
            false => format!("to write the edits, repeat the command with --apply{strict}."),
        };
        (format!("Found {size}: {effect} Nothing is written yet."), step)
    } else if !rewordings.is_empty() {
        let cases: foldhash::HashSet<_> =
            rewordings.iter().flat_map(|one| &one.cases).map(|case| (&case.file, case.line)).collect();
        let answer = format!(
            "Better descriptions may fix {} under {router}. Nothing is written, since only you know which words \
             are true of a skill.",
            count(cases.len(), "failing case")
        );
        let step = match report.has_baseline {
            _ if report.sends_names_only => SEND_DESCRIPTIONS,
            true => "edit the descriptions. `routeval run` then shows what that fixed and broke.",
            false => {
                "record today's results with `routeval accept`, and edit the descriptions. `routeval run` then \
                      shows what that fixed and broke."
            }
        };
        (answer, step.to_owned())
    } else if !unfixed.is_empty() && unfixed.iter().all(|case| case.is_unloaded) {
        let answer = "No edit can help: the model cannot reach the expected skill.";
        (answer.to_owned(), "do what each case above says.".to_owned())
    } else if !unfixed.is_empty() {
        let step = "`routeval explain \"REQUEST\"` shows why a case fails.";
        (
            format!("No edit to suggest: none fixes a case under {router} without breaking another."),
            step.to_owned(),
        )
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
