//! The findings of `scrub`, and what replaced them.

use super::document::Document;
use super::terminal::{BOLD, DIM, PLAIN, RED, Terminal, YELLOW, shorten};
use crate::app::scrub::{Allowed, ChangedOutcome, Report, Shown};
use crate::privacy::Masked;
use crate::text::count;

/// How many findings are listed without `--all`.
const LISTED: usize = 50;

pub(crate) fn table(report: &Masked<Report>, all: bool, terminal: Terminal) -> String {
    let mut document = Document::new(report, terminal);
    match &report.diff {
        Some(diff) => {
            diff.lines().for_each(|line| document.verbatim(super::document::diff_style(line), line))
        }
        None => list(&mut document, &report.findings, if all { usize::MAX } else { LISTED }),
    }
    if !report.changed_outcomes.is_empty() {
        document.heading("Scrubbing changed the outcome of these cases");
        for ChangedOutcome { file, line, router, before, after } in &report.changed_outcomes {
            document.item(format!("{file}:{line}: {router} went from {before} to {after}"));
        }
        document.styled(
            2,
            DIM,
            "They routed on the real name. Reword them, or allow the name if the skill is about it.",
        );
    }
    document.diagnostics(&report.diagnostics, usize::MAX);
    document.gap();

    let files = count(report.files, "fixture file");
    let found = count(report.findings.len(), "finding");
    let outcomes = if report.changed_outcomes.is_empty() { " No outcome changed." } else { "" };
    if let Some(Allowed { file, findings, .. }) = &report.allowed {
        document.text(format!("Allowed {} in {file}. Commit that file.", count(*findings, "finding")));
    }
    if report.findings.is_empty() && !report.diagnostics.is_empty() {
        document.text("The errors above stand in the way of a clean result.");
    } else if report.findings.is_empty() && report.allowed.is_some() {
        document.text(format!("Nothing else found in {files}."));
    } else if report.findings.is_empty() {
        document.text(format!("No real entity found in {files}."));
    } else if report.fixed {
        document.text(format!("Replaced {found} with placeholders.{outcomes}"));
        document.note("Detection misses some names, so read the changed lines. Earlier commits still hold the old text.");
    } else if report.diff.is_some() {
        document.text(format!("`routeval scrub --fix` would replace {found}.{outcomes}"));
    } else {
        let reveal = if !report.is_masked { "" } else { " --reveal shows the text." };
        document.text(format!("{found} in {files}. `routeval scrub --fix` replaces them.{reveal}"));
        let advice = if report.findings.iter().all(|finding| finding.is_guarded) {
            "Credentials and denylisted names are allowed only one line at a time."
        } else {
            "If you have read them and they may stay, `routeval scrub --allow` records that."
        };
        document.text(advice);
    }
    document.finish()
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
            document.styled(2, DIM, format!("To allow it, {}.", finding.allow));
        }
    }
    document.more(0, findings.len(), limit);
}
