//! CSV: one row for each case and router.

use super::terminal::safe;
use crate::privacy::Masked;
use crate::record::Record;

const TITLES: [&str; 14] = [
    "id", "file", "line", "intent", "kind", "expected", "router", "outcome", "fired", "rank", "best",
    "score", "blocking", "origin",
];

pub(super) fn render(record: &Masked<Record>) -> String {
    let rows = record.cases.iter().flat_map(|case| {
        case.results.0.iter().map(move |(router, result)| {
            let best = result.best.as_ref();
            [
                cell(&case.id),
                cell(&case.file),
                case.line.to_string(),
                cell(&case.intent),
                case.kind.to_string(),
                cell(&case.expectation()),
                cell(router),
                result.outcome.to_string(),
                cell(&result.fired.join(" ")),
                result.rank.map(|rank| rank.to_string()).unwrap_or_default(),
                best.map(|best| cell(&best.skill)).unwrap_or_default(),
                best.map(|best| best.score.to_string()).unwrap_or_default(),
                (case.blocking && **router == *record.gate.router).to_string(),
                case.origin.to_string(),
            ]
        })
    });
    // A check fails on its findings, and may have no cases, so they get rows too.
    let findings = record.diagnostics.iter().filter(|_| record.check.is_some()).map(|found| {
        let mut row = <[String; 14]>::default();
        [row[1], row[2]] = [cell(&found.source.file), found.source.line.to_string()];
        [row[3], row[4], row[7]] =
            [cell(&record.redactor().text(&found.message)), found.severity.to_string(), cell(&found.code)];
        row[12] = found.is_error().to_string();
        row
    });
    // The last column is there only when it tells cases apart.
    let columns = TITLES.len() - usize::from(record.cases.iter().all(|case| case.origin.is_written()));
    let mut writer = csv::Writer::from_writer(Vec::new());
    // Rows of equal length, written to memory, cannot fail.
    [TITLES.map(str::to_owned)]
        .into_iter()
        .chain(findings)
        .chain(rows)
        .try_for_each(|row| writer.write_record(&row[..columns]))
        .expect("rows are written");
    String::from_utf8_lossy(&writer.into_inner().unwrap_or_default()).into_owned()
}

/// A spreadsheet runs a cell that starts like a formula, unless an apostrophe comes first.
fn cell(text: &str) -> String {
    let guard = if text.trim_start().starts_with(['=', '+', '-', '@']) { "'" } else { "" };
    guard.to_owned() + &text.split('\n').map(safe).collect::<Vec<_>>().join("\n")
}
