//! The cases that `add` wrote, and how each routes.

use super::document::Document;
use super::terminal::{BOLD, DIM, GREEN, PLAIN, RED, Terminal, YELLOW};
use crate::app::add::Report;
use crate::privacy::Masked;
use crate::record::Outcome;

const KEEP: &str = "If that name is public, delete the line, and add the case again with --allow NAME.";

pub(crate) fn table(report: &Masked<Report>, terminal: Terminal) -> String {
    let mut document = Document::new(report, terminal);
    let router = &report.router;
    for case in &report.cases {
        document.gap();
        match (&case.duplicate_of, case.line) {
            (Some(original), _) => document.spans(
                0,
                &[(RED, "Not added:"), (PLAIN, "it is a duplicate of"), (BOLD, &original.to_string())],
            ),
            (None, line) => {
                let verb = match (report.dry_run, case.is_amended) {
                    (true, true) => "Would rewrite",
                    (true, false) => "Would add",
                    (false, true) => "Rewrote",
                    (false, false) => "Added",
                };
                document
                    .spans(0, &[(GREEN, verb), (BOLD, &format!("{}:{}", report.file, line.unwrap_or(1)))]);
            }
        }
        document.verbatim(PLAIN, format!("  {}", case.case.to_line()));
        if case.duplicate_of.is_some() {
            document.styled(2, DIM, "To change what it expects, edit that line.");
            continue;
        }
        let replaced: Vec<_> =
            case.replaced.iter().map(|one| format!("{} -> {}", one.kind, one.placeholder)).collect();
        if !replaced.is_empty() {
            document.item(format!("Replaced for privacy: {}.", replaced.join(", ")));
        }
        let fired = if case.fired.is_empty() { "nothing".to_owned() } else { case.fired.join(", ") };
        let (style, outcome) = match (case.outcome_before, case.outcome) {
            (_, Outcome::Error) => {
                (YELLOW, format!("The case was not tried: the {router} router ended in an error."))
            }
            (_, Outcome::Unjudged) => (
                PLAIN,
                format!(
                    "The {router} router loaded {fired}. The turn ends there, so the rest is not judged."
                ),
            ),
            (Outcome::Pass | Outcome::Error, Outcome::Pass) => {
                (PLAIN, format!("The case already passes under the {router} router."))
            }
            (_, Outcome::Pass) => (
                YELLOW,
                format!("The case passes under the {router} router, but failed with the real name. {KEEP}"),
            ),
            (Outcome::Pass, _) => (
                YELLOW,
                format!("The case fails under the {router} router, but passed with the real name. {KEEP}"),
            ),
            _ => (PLAIN, format!("The case fails under the {router} router, which fires {fired}.")),
        };
        document.styled(2, style, outcome);
    }
    document.gap();
    if report.cases.iter().all(|case| case.line.is_none()) {
        document.next("`routeval run` replays the cases that you have.");
        return document.finish();
    }
    document.note("If a real name is left, repeat the command with --entity NAME to replace it.");
    if let Some((cause, remedy)) = &report.out_of_reach {
        document.warning(format!("{cause} {remedy}"));
    }
    let fails = report.cases.iter().any(|case| case.line.is_some() && !case.outcome.passed());
    document.next(match (fails, report.is_of_tools) {
        _ if report.dry_run => "leave out --dry-run to write it.",
        _ if report.out_of_reach.is_some() => {
            "do one of those; no wording helps a skill that the model cannot reach."
        }
        (true, true) => "to see what to change, repeat the command with `explain` in place of `add`.",
        (true, false) => "`routeval suggest` says what to change.",
        (false, _) => "`routeval run` replays all the cases.",
    });
    document.finish()
}
