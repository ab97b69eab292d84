//! Reports of the gbrain drop-ins: gbrain's JSON, and routeval's own text.

use std::borrow::Cow;

use serde::Serialize;

use super::document::Document;
use super::terminal::{BOLD, DIM, GREEN, PLAIN, RED, Terminal, shorten};
use crate::app::gbrain::{Checked, Failure, Faults};
use crate::file;
use crate::gbrain::eval::{self, Evaluation, LintIssue};
use crate::gbrain::fixtures::Malformed;
use crate::gbrain::{Library, Unusable};
use crate::privacy::{Masked, redact};
use crate::text::Redactor;
use crate::text::{count, percent};

/// How many issues of one type `check-resolvable` shows without `--verbose`.
const SHOWN_PER_TYPE: usize = 10;

/// How many wrong skills of one case are traced to their trigger.
const TRACED_SKILLS: usize = 3;

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct EvalEnvelope<'a> {
    ok: bool,
    skills_dir: Option<Cow<'a, str>>,
    resolver_file: Option<Cow<'a, str>>,
    report: Option<&'a eval::Report<'a>>,
    lint_issues: &'a [LintIssue<'a>],
    malformed_fixtures: &'a [Malformed],
    error: Option<&'a str>,
    message: Option<&'a str>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct CheckEnvelope<'a> {
    ok: bool,
    skills_dir: Option<Cow<'a, str>>,
    report: Option<&'a serde_json::Value>,
    auto_fix: (),
    deferred: [(); 0],
    error: Option<&'a str>,
    message: Option<&'a str>,
}

/// Indented as gbrain indents it, for scripts that read it by line.
fn indented(envelope: &impl Serialize, redactor: &Redactor) -> String {
    // Writing to memory fails only on a map whose keys are not strings, and no envelope has one.
    super::json::inert(serde_json::to_string_pretty(envelope).expect("envelopes serialise") + "\n", redactor)
}

/// The one report that is not masked: programs written for gbrain read each fixture back from it.
pub(crate) fn eval_json(library: Option<&Library>, result: Result<&Evaluation<'_>, &Unusable>) -> String {
    let envelope = EvalEnvelope {
        ok: result.is_ok_and(Evaluation::is_ok),
        skills_dir: library.map(|library| library.folder.to_string_lossy()),
        resolver_file: library.and_then(|library| Some(library.resolver.as_ref()?.to_string_lossy())),
        report: result.ok().map(|evaluation| &evaluation.report),
        lint_issues: result.map_or(&[], |evaluation| &evaluation.lint_issues),
        malformed_fixtures: result.map_or(&[], |evaluation| evaluation.malformed),
        error: result.err().map(|unusable| unusable.code),
        message: result.err().map(|unusable| unusable.message.as_str()),
    };
    indented(&envelope, &Redactor::OFF)
}

pub(crate) fn check_json(result: Result<(&Library, &Masked<Checked>), &Unusable>) -> String {
    let envelope = CheckEnvelope {
        ok: result.is_ok_and(|(_, checked)| checked.ok),
        skills_dir: result.ok().map(|(library, _)| library.folder.to_string_lossy()),
        report: result.ok().map(|(_, checked)| &checked.json),
        auto_fix: (),
        deferred: [],
        error: result.err().map(|unusable| unusable.code),
        message: result.err().map(|unusable| unusable.message.as_str()),
    };
    indented(
        &envelope,
        &result.map_or_else(|_| redact::of_secrets(), |(_, checked)| checked.redactor().clone()),
    )
}

/// `evaluation` gives only the counts.
pub(crate) fn eval_text(
    library: &Library,
    evaluation: &Evaluation<'_>,
    faults: &Masked<Faults>,
    terminal: Terminal,
) -> String {
    let mut document = Document::new(faults, terminal);
    let report = &evaluation.report;
    faults.failures.iter().for_each(|failed| failure(&mut document, failed));
    document.diagnostics(&faults.diagnostics, usize::MAX);
    document.gap();
    let mut figures = format!("{} of {} passed", report.passed, count(report.total_cases, "case"));
    if report.total_cases > 0 {
        figures += &format!(" ({})", percent(report.top1_accuracy.as_f64()));
    }
    let problems = [
        (report.missed, format!("{} missed", report.missed)),
        (report.ambiguous, format!("{} ambiguous", report.ambiguous)),
        (report.false_positives, count(report.false_positives, "false positive")),
        (evaluation.lint_issues.len(), count(evaluation.lint_issues.len(), "lint issue")),
        (evaluation.malformed.len(), count(evaluation.malformed.len(), "malformed line")),
    ];
    figures.extend(problems.iter().filter(|(number, _)| *number > 0).map(|(_, words)| format!(", {words}")));
    verdict(&mut document, "routing-eval:", evaluation.is_ok(), &figures);
    let folder = file::display(&library.folder);
    let remark = match report.total_cases {
        0 => format!("Nothing was tested: there is no case in {folder}/*/routing-eval.jsonl."),
        _ => format!("Matched by substring in {folder}. `routeval run` shows how paraphrases fare."),
    };
    document.note(&remark);
    document.finish()
}

fn failure(document: &mut Document, failed: &Failure) {
    document.gap();
    document.spans(0, &[(BOLD, &format!("{}:", failed.source)), (RED, failed.outcome.into())]);
    document.item(format!("\"{}\"", shorten(&failed.intent, 300)));
    document.item(format!("expected {}; {}", failed.expected, failed.note));
    for (skill, trigger, source) in failed.intruders.iter().take(TRACED_SKILLS) {
        document.styled(2, DIM, format!("{skill} matched by: {} ({source})", shorten(trigger, 60)));
    }
}

pub(crate) fn check_text(
    library: &Library,
    checked: &Masked<Checked>,
    verbose: bool,
    terminal: Terminal,
) -> String {
    let (mut document, report, ok) = (Document::new(checked, terminal), &checked.report, checked.ok);
    document.diagnostics(&checked.diagnostics, if verbose { usize::MAX } else { SHOWN_PER_TYPE });
    document.gap();
    let summary = &report.summary;
    let figures = format!(
        "{} of {} reachable, {}, {}",
        summary.reachable,
        count(summary.total_skills, "skill"),
        count(report.errors.len(), "error"),
        count(report.warnings.len(), "warning")
    );
    verdict(&mut document, "check-resolvable:", ok, &figures);
    if ok && !report.warnings.is_empty() {
        document.note("Warnings fail only with --strict.");
    }
    if verbose {
        let listed_by = if report.has_manifest { "manifest.json" } else { "the folders on disk" };
        let resolver = library.resolver.as_deref().map_or("none".to_owned(), file::display);
        document.text(format!("Skills folder: {} (skills from {listed_by})", file::display(&library.folder)));
        document.text(format!("Resolver: {resolver}"));
        document.text(format!("Overlaps: {}. Gaps: {}.", summary.overlaps, summary.gaps));
    }
    document.finish()
}

fn verdict(document: &mut Document, command: &str, ok: bool, figures: &str) {
    document.spans(
        0,
        &[(PLAIN, command), if ok { (GREEN, "OK") } else { (RED, "FAIL") }, (PLAIN, "-"), (PLAIN, figures)],
    );
}
