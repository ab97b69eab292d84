//! What `accept` wrote, or why it wrote nothing.

use super::case;
use super::terminal::{GREEN, PLAIN, RED, Terminal, YELLOW};
use crate::app::accept::Accepted;
use crate::privacy::Masked;
use crate::text::count;

pub(crate) fn table(accepted: &Masked<Accepted>, terminal: Terminal) -> String {
    let (mut page, record) = (terminal.page(), &accepted.record);
    let Some(written) = &accepted.written else {
        page.diagnostics(&accepted.faults, 10);
        page.gap();
        let why = "it would lack the cases that have errors. `routeval run` lists them; fix them first.";
        page.spans(0, &[(RED, "No baseline written:"), (PLAIN, why)]);
        return page.finish();
    };
    let (cases, failures) = (count(written.covered, "case"), count(written.known_failures, "known failure"));
    let summary = format!("{}: {cases}, with {failures} under {}.", written.file, record.gate.router);
    page.spans(0, &[(GREEN, "Wrote"), (PLAIN, &summary)]);
    if let Some(changes) = &record.baseline {
        page.line(0, &format!("Accepted since the last one: {}.", case::change_counts(changes)));
    }
    if !written.dropped_routers.is_empty() {
        let dropped = written.dropped_routers.join(", ");
        let warning = format!("Dropped the outcomes of {dropped}, with no check for cases that broke there.");
        page.styled(0, YELLOW, &warning);
    }
    if let Some((before, now)) = &written.gate_moves {
        page.styled(0, YELLOW, &format!("The gate moves from {before} to {now}."));
    }
    if written.kept > 0 {
        let kept = count(written.kept, "other case");
        page.line(
            0,
            &format!("Kept {kept} from outside this run. Accept the whole library to renew those too."),
        );
    }
    page.line(0, "Commit it. `routeval run` now fails on a case that breaks, or a new case that fails.");
    if accepted.findings > 0 {
        let findings = count(accepted.findings, "privacy finding");
        page.line(
            0,
            &format!("It also fails on {findings}, which no baseline lets through: see `routeval scrub`."),
        );
    }
    page.finish()
}
