//! Lint's findings, and the explanations of its rules.

use super::terminal::{BOLD, DIM, GREEN, PLAIN, Page, RED, Terminal};
use crate::app::lint::Linted;
use crate::diagnostic::{Diagnostic, Severity};
use crate::lint::{Finding, Rule};
use crate::privacy::Masked;
use crate::text::{count, thousands};

/// How many errors or warnings of one code are shown, and how many subjects a group of notes names.
const SHOWN_PER_CODE: usize = 5;
const NAMED_PER_GROUP: usize = 5;

pub(crate) fn github(linted: &Masked<Linted>, all: bool) -> String {
    super::github::render(&annotated(linted, all))
}

pub(crate) fn sarif(linted: &Masked<Linted>, all: bool) -> String {
    super::sarif::render(&annotated(linted, all))
}

/// On a pull request, notes would bury the findings that matter.
fn annotated(linted: &Linted, all: bool) -> Vec<Diagnostic> {
    let diagnostics = linted.diagnostics.iter().map(|finding| &finding.diagnostic);
    diagnostics.filter(|diagnostic| all || diagnostic.severity != Severity::Note).cloned().collect()
}

pub(crate) fn table(linted: &Masked<Linted>, all: bool, terminal: Terminal) -> String {
    let (findings, summary) = (&linted.diagnostics, &linted.summary);
    let mut page = terminal.page();
    let is_grouped = |finding: &Finding| !all && finding.diagnostic.severity == Severity::Note;
    let (listed, grouped) = findings.split_at(findings.partition_point(|finding| !is_grouped(finding)));
    page.diagnostics(
        listed.iter().map(|finding| &finding.diagnostic),
        if all { usize::MAX } else { SHOWN_PER_CODE },
    );
    page.gap();
    grouped.chunk_by(|a, b| a.diagnostic.code == b.diagnostic.code).for_each(|notes| group(&mut page, notes));
    page.gap();
    let figures = format!(
        "{}, {} and {} in {} and {}",
        count(summary.errors, "error"),
        count(summary.warnings, "warning"),
        count(summary.notes, "note"),
        count(summary.skills, "skill"),
        count(summary.cases, "case"),
    );
    page.spans(0, &[if summary.passed { (GREEN, "PASS") } else { (RED, "FAIL") }, (PLAIN, &figures)]);
    let remarks = [
        (summary.warnings > 0 && summary.passed, "Warnings fail only with --strict."),
        (!grouped.is_empty(), "--all lists the notes."),
        (!findings.is_empty(), "--explain CODE describes a rule."),
    ];
    let remarks: Vec<_> =
        remarks.into_iter().filter(|(applies, _)| *applies).map(|(_, remark)| remark).collect();
    if !remarks.is_empty() {
        page.styled(0, DIM, &remarks.join(" "));
    }
    page.finish()
}

/// Notes of one code: what they say, and their first few skills or places.
fn group(page: &mut Page, notes: &[Finding]) {
    let first = &notes[0].diagnostic;
    if notes.len() == 1 {
        return page.diagnostic(first);
    }
    let title = format!("note[{}] x{}", first.code, thousands(notes.len()));
    page.spans(
        0,
        &[(BOLD, &title), (PLAIN, Rule::find(&first.code).map_or(&first.message, |rule| rule.summary))],
    );
    let subject = |note: &Finding| {
        note.skills.first().map_or_else(|| note.diagnostic.source.to_string(), ToString::to_string)
    };
    let mut subjects: Vec<_> = notes.iter().take(NAMED_PER_GROUP).map(subject).collect();
    subjects.dedup();
    subjects.extend((notes.len() > NAMED_PER_GROUP).then(|| "...".to_owned()));
    page.styled(2, DIM, &subjects.join(", "));
}

pub(crate) fn explanation(rule: &Rule, terminal: Terminal) -> String {
    let mut page = terminal.page();
    page.spans(0, &[(BOLD, rule.code.name()), (DIM, &format!("({})", rule.severity))]);
    page.line(0, rule.summary);
    page.heading("Why");
    page.line(2, rule.rationale);
    page.heading("Example");
    rule.example.lines().for_each(|line| page.verbatim(PLAIN, &format!("  {line}")));
    page.heading("Fix");
    page.line(2, rule.fix);
    page.heading("To change its level, in routeval.toml");
    page.verbatim(PLAIN, "  [lint]");
    page.verbatim(PLAIN, &format!("  {} = \"off\"    # or error, warning, note", rule.code));
    page.finish()
}

pub(crate) fn rules(terminal: Terminal) -> String {
    let mut page = terminal.page();
    let rows = Rule::all()
        .map(|rule| vec![rule.code.to_string(), rule.severity.to_string(), rule.summary.to_owned()]);
    page.table(&["code", "default", "reported when"], 3, rows);
    page.finish()
}
