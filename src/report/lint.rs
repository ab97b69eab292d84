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
    super::sarif::render(&annotated(linted, all), linted.summary.kind, linted.redactor())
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
    let entries = super::cells::entries(summary.kind, summary.skills, summary.subagents);
    let cases =
        if summary.cases > 0 { format!(", with {}", count(summary.cases, "case")) } else { String::new() };
    let found = super::cells::findings(summary.errors, summary.warnings, summary.notes);
    document.heading(format!("{found} in {entries}{cases}"));
    linted.runtime.inspect(|name| document.text(format!("Checked as {name} loads them.")));
    if all {
        for finding in findings {
            document.gap();
            document.finding(&finding.diagnostic, finding.also.is_empty());
            finding.also.iter().for_each(|source| document.styled(2, DIM, format!("also {source}")));
        }
    } else {
        document.diagnostics(findings.iter().map(|finding| &finding.diagnostic), SHOWN_PER_CODE);
    }
    document.gap();
    document.verdict(
        summary.passed,
        match (summary.errors, summary.warnings) {
            (0, 0) => "there are no errors".to_owned(),
            (0, _) if summary.passed => {
                "there are no errors, and warnings fail only with --strict".to_owned()
            }
            (0, warnings) => format!("{}, which --strict does not allow", count(warnings, "warning")),
            (errors, _) => count(errors, "error"),
        },
    );
    if !all && findings.iter().any(|finding| !finding.also.is_empty() || !finding.diagnostic.about.is_empty())
    {
        document.note("--all lists every place.");
    }
    let worst = findings.iter().map(|finding| &finding.diagnostic).min_by_key(|found| found.severity);
    document.next(match worst.filter(|found| found.severity != Severity::Note) {
        Some(found) => {
            format!(
                "fix each as it says. To learn about a rule, run `routeval lint --explain {}`.",
                found.code
            )
        }
        None if summary.cases > 0 => "`routeval run` replays the cases.".to_owned(),
        None => super::case::add_a_case(summary.kind, summary.skills),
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
