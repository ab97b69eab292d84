//! A run as a flat list of problems at places, for the formats that annotate files.

use super::case;
use crate::diagnostic::{Code, Diagnostic, Severity, Source};
use crate::record::{Outcome, Record};

/// An error for whatever fails the gate, and less for whatever does not. There is an error
/// exactly when the gate failed.
pub(crate) fn of(record: &Record) -> Vec<Diagnostic> {
    let failures = case::failures(record);
    // Annotating a known failure on every pull request would bury the new ones.
    // So would every miss that `check` lets through.
    let is_news = |failure: &case::Failure<'_>| failure.change != Some("known") && record.check.is_none();
    let failures = failures.iter().filter(|failure| failure.case.blocking || is_news(failure));
    let mut findings: Vec<_> = failures
        .map(|failure| {
            let severity = if failure.case.blocking { Severity::Error } else { Severity::Warning };
            let source = Source::new(failure.case.file.clone()).at(failure.case.line, 1);
            let code = match failure.result.outcome {
                Outcome::Missed => Code::Missed,
                Outcome::Misrouted => Code::Misrouted,
                Outcome::Ambiguous => Code::Ambiguous,
                Outcome::FalsePositive => Code::FalsePositive,
                Outcome::Error | Outcome::Pass | Outcome::Unjudged => Code::Error,
            };
            Diagnostic::new(severity, code, source, failure.story(), case::repair(record))
        })
        .chain(
            record
                .diagnostics
                .iter()
                .filter(|found| found.severity != Severity::Note)
                .map(|found| standing_alone(found, record)),
        )
        .collect();
    let source = Source::new(record.cases.first().map_or(record.library.path.as_str(), |case| &case.file));
    if record.gate.nothing_gated {
        let why = format!("There is no baseline and no limit for {}.", record.gate.router);
        findings.insert(0, Diagnostic::warning(Code::Gate, source, why, case::NOTHING_GATED));
    } else if !record.gate.passed && !findings.iter().any(Diagnostic::is_error) {
        findings.push(Diagnostic::error(
            Code::Gate,
            source,
            record.gate.reasons.join("\n"),
            case::gate_terms(record),
        ));
    }
    findings.sort_by_key(|finding| finding.severity);
    findings
}

/// A finding that is read without the report, whose last line says how to accept a harm.
pub(super) fn standing_alone(found: &Diagnostic, record: &Record) -> Diagnostic {
    let mut harms = record.changes.iter().flat_map(|changes| &changes.harms);
    match found.is_error() && harms.any(|harm| harm.diagnostic.code == found.code) {
        true => Diagnostic { help: format!("{} {}", found.help, case::TO_ACCEPT), ..found.clone() },
        false => found.clone(),
    }
}
