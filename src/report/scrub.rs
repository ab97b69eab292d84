//! The findings of `scrub`, and what replaced them.

use super::document::Document;
use super::terminal::{BOLD, DIM, PLAIN, RED, Terminal, YELLOW, shorten};
use crate::app::scrub::{Allowed, ChangedOutcome, Report, Shown};
use crate::privacy::Masked;
use crate::text::{count, thousands};

/// How many findings are listed without `--all`.
const LISTED: usize = 50;

pub(crate) fn table(report: &Masked<Report>, all: bool, terminal: Terminal) -> String {
    let mut document = Document::new(report, terminal);
    let (answer, step) = conclusion(report);
    document.heading(answer);
    document.gap();
    match &report.diff {
        Some(diff) => {
            diff.lines().for_each(|line| document.verbatim(super::document::diff_style(line), line))
        }
        None => list(&mut document, &report.findings, if all { usize::MAX } else { LISTED }),
    }
    if !report.changed_outcomes.is_empty() {
        document.heading("These cases have another outcome with the placeholders");
        for ChangedOutcome { file, line, router, before, after } in &report.changed_outcomes {
            document.item(format!("{file}:{line}: {router} went from {before} to {after}"));
        }
        document.styled(
            2,
            DIM,
            "They were routed by the real name. Reword them, or allow the name if the skill is about it.",
        );
    }
    document.diagnostics(&report.diagnostics, usize::MAX);
    document.gap();
    if let Some(Allowed { file, findings, .. }) = &report.allowed {
        document.text(format!("Allowed {} in {file}. Commit that file.", count(*findings, "finding")));
    }
    if !report.findings.is_empty() && !report.fixed && report.diff.is_none() {
        let reveal = if report.is_masked { "--reveal shows the masked text. " } else { "" };
        let allow = match report.findings.iter().all(|finding| finding.is_guarded) {
            true => "A secret or a denylisted name can be allowed only by naming its line or its text.",
            false => "If you have read the findings and they may stay, run `routeval scrub --allow`.",
        };
        document.note(format!("{reveal}{allow}"));
    }
    document.next(step);
    document.finish()
}

/// The answer, and the next step.
fn conclusion(report: &Report) -> (String, &'static str) {
    let (files, found) = (count(report.files, "fixture"), counted(report.findings.len()));
    let outcomes = if report.changed_outcomes.is_empty() { " No outcome changed." } else { "" };
    let clean = "`routeval run` replays the cases.";
    match report.findings.is_empty() {
        true if !report.diagnostics.is_empty() => {
            ("Some text could not be checked.".to_owned(), "fix the errors, as each one says.")
        }
        true if report.allowed.is_some() => (format!("Nothing is left to fix in {files}."), clean),
        true => (format!("No real names or secrets found in {files}."), clean),
        false if report.fixed => (
            format!("Replaced {found}.{outcomes}"),
            "read the changed lines for names that were missed. Earlier commits still hold the old text.",
        ),
        false if report.diff.is_some() => (
            format!("Scrubbing would replace {found}.{outcomes}"),
            "`routeval scrub --fix` makes these changes.",
        ),
        false => {
            (format!("Found {found} in {files}."), "`routeval scrub --fix` puts placeholders in their place.")
        }
    }
}

fn counted(findings: usize) -> String {
    match findings {
        1 => "1 real name or secret".to_owned(),
        _ => format!("{} real names or secrets", thousands(findings)),
    }
}

fn list(document: &mut Document, findings: &[Shown], limit: usize) {
    for (index, finding) in findings.iter().enumerate().take(limit) {
        let place = format!("{}:{}:", finding.source, finding.source.column);
        let kind = finding.kind.to_string();
        let is_masked = finding.text == format!("[{kind}]");
        let text = if is_masked { "".into() } else { shorten(&finding.text, 80) };
        if let Some(placeholder) = &finding.placeholder {
            document
                .spans(0, &[(BOLD, &place), (YELLOW, &kind), (PLAIN, &format!("{text} -> {placeholder}"))]);
            continue;
        }
        document.spans(0, &[(BOLD, &place), (RED, &kind), (PLAIN, &text)]);
        // The findings of one string share what is the same for them all.
        let next = findings.get(index + 1).filter(|next| {
            index + 1 < limit
                && next.source.line == finding.source.line
                && next.source.file == finding.source.file
        });
        if next.is_none_or(|next| next.context != finding.context || next.allow != finding.allow) {
            document.item(&finding.context);
            document.styled(
                2,
                DIM,
                super::hint::with_path(&format!("To keep it, {}.", finding.allow), false),
            );
        }
    }
    document.more(0, findings.len(), limit);
}
