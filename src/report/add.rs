//! The cases that `add` wrote, and how each routes.

use super::document::Document;
use super::terminal::{BOLD, DIM, GREEN, PLAIN, RED, Terminal, YELLOW};
use crate::app::add::Report;
use crate::privacy::Masked;
use crate::record::Outcome;

pub(crate) fn table(report: &Masked<Report>, terminal: Terminal) -> String {
    let mut document = Document::new(report, terminal);
    let router = &report.router;
    for case in &report.cases {
        document.gap();
        match (&case.duplicate_of, case.line) {
            (Some(original), _) => document
                .spans(0, &[(RED, "Not added:"), (PLAIN, "a duplicate of"), (BOLD, &original.to_string())]),
            (None, line) => {
                let verb = if report.dry_run { "Would add" } else { "Added" };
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
        document.item(if replaced.is_empty() {
            "Found nothing to scrub.".to_owned()
        } else {
            format!("Scrubbed: {}.", replaced.join(", "))
        });
        let fired = if case.fired.is_empty() { "nothing".to_owned() } else { case.fired.join(", ") };
        match (case.outcome_before, case.outcome) {
            (_, Outcome::Error) => {
                document.styled(2, YELLOW, format!("Not checked: the {router} router failed on it."))
            }
            (Outcome::Pass | Outcome::Error, Outcome::Pass) => {
                document.styled(2, YELLOW, format!("It does not misroute: it already passes under {router}, so it guards against a regression."));
            }
            (_, Outcome::Pass) => {
                document.styled(2, YELLOW, format!("Once scrubbed it no longer misroutes under {router}: the real name caused that. Keep a public name with --allow."));
            }
            (Outcome::Pass, after) => {
                document.styled(2, YELLOW, format!("It passed under {router} until it was scrubbed, and is now {after}. Keep a public name with --allow."));
            }
            (_, after) => {
                document.item(format!("It still misroutes under {router}: {after}, {fired} fired."))
            }
        }
    }
    if report.cases.iter().any(|case| case.line.is_some()) {
        document.gap();
        document.note("Read the text for names that were missed; --entity TEXT replaces one.");
        if let Some((cause, remedy)) = &report.unloaded {
            document.warning(format!("{cause} {remedy}"));
        }
        let fails = report.cases.iter().any(|case| case.line.is_some() && !case.outcome.passed());
        document.next(match (fails, report.is_of_tools) {
            _ if report.dry_run => "leave out --dry-run to write it.",
            _ if report.unloaded.is_some() => {
                "run the cases with that PATH, or change what this one expects."
            }
            (true, true) => "`routeval explain` says what to change.",
            (true, false) => "`routeval suggest` says what to change.",
            (false, _) => "`routeval run` replays it with the other cases.",
        });
    }
    document.finish()
}
