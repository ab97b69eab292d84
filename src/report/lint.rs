//! Lint's findings, and the explanations of its rules.

use super::document::Document;
use super::terminal::{BOLD, DIM, PLAIN, Terminal};
use crate::app::lint::Linted;
use crate::diagnostic::{Diagnostic, Severity};
use crate::lint::Rule;
use crate::privacy::Masked;
use crate::text::count;

/// How many findings of one code are shown.
const SHOWN_PER_CODE: usize = 5;

pub(crate) fn github(linted: &Masked<Linted>, all: bool) -> String {
    super::github::render(&annotated(linted, all), linted.redactor())
}

pub(crate) fn sarif(linted: &Masked<Linted>, all: bool) -> String {
    super::sarif::render(&annotated(linted, all), linted.redactor())
}

/// On a pull request, notes and repeats would bury the findings that matter.
fn annotated(linted: &Linted, all: bool) -> Vec<Diagnostic> {
    let mut annotations = Vec::new();
    for finding in
        linted.diagnostics.iter().filter(|found| all || found.diagnostic.severity != Severity::Note)
    {
        let first = &finding.diagnostic;
        annotations.push(first.clone());
        annotations.extend(finding.also.iter().filter(|_| all).map(|source| Diagnostic {
            source: source.clone(),
            message: format!("the same as at {}", first.source),
            ..first.clone()
        }));
    }
    annotations
}

pub(crate) fn table(linted: &Masked<Linted>, all: bool, terminal: Terminal) -> String {
    let (findings, summary) = (&linted.diagnostics, &linted.summary);
    let mut document = Document::new(linted, terminal);
    if !findings.is_empty() {
        document.heading(format!("The library has {}", count(findings.len(), "finding")));
    }
    if all {
        for finding in findings {
            document.gap();
            document.diagnostic(&finding.diagnostic);
            finding.also.iter().for_each(|source| document.styled(2, DIM, format!("also {source}")));
        }
    } else {
        document.diagnostics(findings.iter().map(|finding| &finding.diagnostic), SHOWN_PER_CODE);
    }
    document.gap();
    let figures = format!(
        "{}, {} and {} in {}, with {}",
        count(summary.errors, "error"),
        count(summary.warnings, "warning"),
        count(summary.notes, "note"),
        super::cells::entries(summary.kind, summary.skills, summary.subagents),
        count(summary.cases, "case"),
    );
    let figures = linted.runtime.map_or(figures.clone(), |name| format!("{figures}, as {name} loads them"));
    document.verdict(summary.passed, figures);
    let remarks = [
        (summary.warnings > 0 && summary.passed, "Warnings fail only with --strict."),
        (!all && findings.iter().any(|finding| !finding.also.is_empty()), "--all lists every place."),
    ];
    let remarks: Vec<_> =
        remarks.into_iter().filter(|(applies, _)| *applies).map(|(_, remark)| remark).collect();
    if !remarks.is_empty() {
        document.note(remarks.join(" "));
    }
    let worst = findings.iter().map(|finding| &finding.diagnostic).min_by_key(|found| found.severity);
    document.next(match worst.filter(|found| found.severity != Severity::Note) {
        Some(found) => {
            format!("fix them as each says; `routeval lint --explain {}` gives the reason.", found.code)
        }
        None if summary.cases > 0 => "`routeval run` replays the cases.".to_owned(),
        None if summary.kind.is_tool() => "only cases test routing; `routeval add` takes one.".to_owned(),
        None => "only cases test routing; `routeval mine` finds some in your transcripts.".to_owned(),
    });
    document.finish()
}

pub(crate) fn explanation(rule: &Rule, terminal: Terminal) -> String {
    let mut document = Document::new(&Masked::without_project(()), terminal);
    document.spans(0, &[(BOLD, rule.code.name()), (DIM, &format!("({})", rule.default_level()))]);
    document.text(rule.summary);
    document.heading("Why");
    document.item(rule.rationale);
    document.heading("Example");
    rule.example.lines().for_each(|line| document.verbatim(PLAIN, format!("  {line}")));
    document.heading("Fix");
    document.item(rule.fix);
    document.heading("To change its level, in routeval.toml");
    document.verbatim(PLAIN, "  [lint]");
    let levels = match rule.default_level().as_str() {
        "off" => "\"note\"    # or error, warning, off",
        _ => "\"off\"    # or error, warning, note",
    };
    document.verbatim(PLAIN, format!("  {} = {levels}", rule.code));
    document.finish()
}

pub(crate) fn rules(terminal: Terminal) -> String {
    let mut document = Document::new(&Masked::without_project(()), terminal);
    let rows =
        Rule::all().map(|rule| vec![rule.code.to_string(), rule.default_level(), rule.summary.to_owned()]);
    document.table(&["code", "default", "reported when"], 3, rows);
    document.finish()
}
