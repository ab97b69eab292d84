//! Reports of the gbrain drop-ins: gbrain's JSON, and routeval's own text.

use std::borrow::Cow;

use serde::Serialize;
use serde_json::Value;

use super::document::Document;
use super::terminal::{BOLD, DIM, RED, Terminal, shorten};
use crate::app::gbrain::{Checked, Evaluated, Failure, Faults};
use crate::file;
use crate::gbrain::eval::Evaluation;
use crate::gbrain::fixtures::Malformed;
use crate::gbrain::{Library, Unusable};
use crate::privacy::{Masked, redact};
use crate::text::Redactor;
use crate::text::{count, percent, thousands};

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
    report: Option<&'a Value>,
    lint_issues: &'a Value,
    malformed_fixtures: &'a [Malformed],
    error: Option<&'a str>,
    message: Option<&'a str>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct CheckEnvelope<'a> {
    ok: bool,
    skills_dir: Option<Cow<'a, str>>,
    report: Option<&'a Value>,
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

/// `evaluation` gives the verdict and the malformed lines, which quote nothing.
pub(crate) fn eval_json(
    library: Option<&Library>,
    result: Result<(&Evaluation<'_>, &Masked<Evaluated<'_>>), &Unusable>,
) -> String {
    let no_issues = Value::Array(Vec::new());
    let envelope = EvalEnvelope {
        ok: result.is_ok_and(|(evaluation, _)| evaluation.is_ok()),
        skills_dir: library.map(|library| library.folder.to_string_lossy()),
        resolver_file: library.and_then(|library| Some(library.resolver.as_ref()?.to_string_lossy())),
        report: result.ok().map(|(_, shown)| &shown.report),
        lint_issues: result.map_or(&no_issues, |(_, shown)| &shown.lint_issues),
        malformed_fixtures: result.map_or(&[], |(evaluation, _)| evaluation.malformed),
        error: result.err().map(|unusable| unusable.code),
        message: result.err().map(|unusable| unusable.message.as_str()),
    };
    indented(&envelope, &result.map_or_else(|_| redact::of_secrets(), |(_, shown)| shown.redactor().clone()))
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
    let (report, folder) = (&evaluation.report, file::display(&library.folder));
    document.heading(match report.total_cases {
        0 => format!("Nothing was tested: there is no case in {folder}/*/routing-eval.jsonl"),
        total => format!(
            "The triggers pass {} of {} ({})",
            thousands(report.passed),
            count(total, "case"),
            percent(report.top1_accuracy.as_f64())
        ),
    });
    faults.failures.iter().for_each(|failed| failure(&mut document, failed));
    document.diagnostics(&faults.diagnostics, usize::MAX);
    document.gap();
    let problems = [
        (report.missed, format!("{} missed", thousands(report.missed))),
        (report.ambiguous, format!("{} ambiguous", thousands(report.ambiguous))),
        (report.false_positives, count(report.false_positives, "false positive")),
        (evaluation.lint_issues.len(), count(evaluation.lint_issues.len(), "lint issue")),
        (evaluation.malformed.len(), count(evaluation.malformed.len(), "malformed line")),
    ];
    let problems =
        Vec::from_iter(problems.into_iter().filter(|(number, _)| *number > 0).map(|(_, words)| words));
    let is_ok = evaluation.is_ok();
    document.verdict(is_ok, if is_ok { "no case failed".to_owned() } else { problems.join(", ") });
    let library = library_word(library);
    document.next(match report.total_cases {
        0 => format!("`routeval add \"REQUEST\"{library} --expect SKILL` writes the first case."),
        _ if is_ok => format!("`routeval run{library}` also tries the cases on the skills' descriptions."),
        _ if faults.failures.is_empty() => "correct the lines above, as each one says.".to_owned(),
        _ => format!("`routeval suggest{library}` proposes edits that fix failing cases."),
    });
    document.finish()
}

/// The PATH to put after another command, with its space, unless that command finds the folder by itself.
fn library_word(library: &Library) -> String {
    match file::display(&library.folder).as_str() {
        "." | "skills" => String::new(),
        folder => format!(" {}", file::shell_word(folder.as_ref())),
    }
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
    let summary = &report.summary;
    document.heading(match summary.total_skills {
        0 => format!("No trigger leads to any skill in {}", file::display(&library.folder)),
        total => format!("A trigger leads to {} of {}", thousands(summary.reachable), count(total, "skill")),
    });
    if verbose {
        let listed_by = if report.has_manifest { "manifest.json" } else { "the folders on disk" };
        let resolver = library.resolver.as_deref().map_or("none".to_owned(), file::display);
        document.text(format!("Skills folder: {} (skills from {listed_by})", file::display(&library.folder)));
        document.text(format!("Resolver: {resolver}"));
        document.text(format!("Triggers that several skills have: {}", summary.overlaps));
        document.text(format!("Skills with no triggers in their frontmatter: {}", summary.gaps));
    }
    document.diagnostics(&checked.diagnostics, if verbose { usize::MAX } else { SHOWN_PER_TYPE });
    document.gap();
    let (errors, warnings) = (count(report.errors.len(), "error"), count(report.warnings.len(), "warning"));
    let lenient = if ok && !report.warnings.is_empty() { ". Warnings fail only with --strict." } else { "" };
    document.verdict(ok, format!("{errors}, {warnings}{lenient}"));
    let path = library_word(library);
    document.next(if library.routes.is_empty() {
        format!("this library has no triggers, so test its descriptions with `routeval check{path}`.")
    } else if report.issues.is_empty() {
        format!("`routeval run{path}` replays the cases.")
    } else {
        "fix the findings above, as each one says.".to_owned()
    });
    document.finish()
}
