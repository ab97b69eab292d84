//! A comparison, for a terminal. The verdict comes last.

pub(crate) mod tune;

use super::cells::{interval, or_dash};
use super::document::Document;
use super::terminal::{BOLD, DIM, GREEN, PLAIN, RED, Terminal, YELLOW, shorten};
use crate::app::compare::Compared;
use crate::privacy::Masked;
use crate::record::Outcome;
use crate::score::compare::{Comparison, Contender, Difference, Pair, p_value, points};
use crate::text::{count, percent, thousands};

/// How many differing cases show without `--all`.
const DIFFERENCES_SHOWN: usize = 5;

pub(super) const TOKENS_NOTE: &str = "A router's tokens are what a turn would cost if the agent routed that way. An \
    offline router is charged what the agent's model would read in its place: the resolver or the manifest.";

pub(super) const PAIR_TITLES: [&str; 8] = ["pair", "wins", "ties", "losses", "gap", "95% CI", "p", "agree"];

pub(super) const PAIR_NOTE: &str = "A win is a case that only the first passes. The gap is in points of accuracy, with a paired \
    bootstrap interval; p is McNemar's exact test with Holm's correction. To agree is to fire the same skills.";

pub(crate) fn render(compared: &Masked<Compared>, all: bool, terminal: Terminal) -> String {
    let (mut document, comparison) = (Document::new(compared, terminal), &compared.comparison);
    census(&mut document, comparison);
    document.gap();
    let titles = ["router", "accuracy", "95% CI", "paraphrase", "p50", "p99", "tokens"];
    document.table(&titles, 1, comparison.routers.iter().map(router_row));
    for router in comparison.routers.iter().filter(|router| router.errors > 0) {
        let errors = format!(
            "{}, counted against its accuracy but not as wins or losses.",
            count(router.errors, "error")
        );
        document.labelled(RED, &format!("{}:", router.name), &errors);
    }
    let today = comparison.paid.as_ref().map(|paid| format!(" Today {}.", super::paid::clause(paid)));
    document.note(format!("{TOKENS_NOTE}{}", today.unwrap_or_default()));
    comparison.proxy_note.inspect(|note| document.note(note));
    document.gap();
    document.table(&PAIR_TITLES, 1, comparison.pairs.iter().flat_map(pair_rows));
    document.note(PAIR_NOTE);
    super::cost::offerings(&mut document, &compared.libraries);
    differences(&mut document, &comparison.differences, if all { usize::MAX } else { DIFFERENCES_SHOWN });
    notes(&mut document, &comparison.notes);
    document.heading("Verdict");
    comparison.verdict.lines().for_each(|sentence| document.text(sentence));
    document.finish()
}

fn census(document: &mut Document, comparison: &Comparison) {
    let cases = count(comparison.cases, "case");
    if comparison.records.is_empty() {
        return document.heading(format!("{} on {cases}", count(comparison.routers.len(), "router")));
    }
    document.heading(format!("{cases} in both records"));
    for record in &comparison.records {
        let unpaired = match record.unpaired {
            0 => String::new(),
            unpaired => format!(", {} only here and left out", thousands(unpaired)),
        };
        let tokens = record
            .tokens_per_turn
            .map(|tokens| format!("; its dearest turn costs {}", count(tokens, "token")));
        let cases = count(record.cases, "case");
        document.text(format!("{}: {cases}{unpaired}{}", record.name, tokens.unwrap_or_default()));
    }
}

fn router_row(router: &Contender) -> Vec<String> {
    vec![
        router.name.clone(),
        percent(router.accuracy),
        interval(router.accuracy_interval),
        percent(router.paraphrase_accuracy),
        duration(router.p50_ms),
        duration(router.p99_ms),
        or_dash(router.tokens_per_turn.map(thousands)),
    ]
}

/// The pair on all cases, then on those that the verdict is from.
pub(super) fn pair_rows(pair: &Pair) -> impl Iterator<Item = Vec<String>> {
    let judged = pair.without_echoes.as_deref().map(|judged| {
        let mut row = pair_row(judged);
        row[0] = "  without echoes".to_owned();
        row
    });
    std::iter::once(pair_row(pair)).chain(judged)
}

fn pair_row(pair: &Pair) -> Vec<String> {
    // Two records: "bm25 (after) vs (before)" says all, in half the room.
    let shared =
        pair.a.split_once(" (").and_then(|(router, _)| pair.b.strip_prefix(router)?.strip_prefix(' '));
    vec![
        format!("{} vs {}", pair.a, shared.filter(|rest| rest.starts_with('(')).unwrap_or(&pair.b)),
        thousands(pair.wins),
        thousands(pair.ties),
        thousands(pair.losses),
        or_dash(pair.difference.map(points)),
        or_dash(pair.difference_interval.map(|[low, high]| format!("{}..{}", points(low), points(high)))),
        or_dash(pair.difference.map(|_| p_value(pair.p_holm))),
        percent(pair.agreement),
    ]
}

pub(super) fn duration(milliseconds: Option<f64>) -> String {
    or_dash(milliseconds.map(|time| match time {
        ..0.01 => format!("{:.1} µs", time * 1e3),
        ..1.0 => format!("{:.0} µs", time * 1e3),
        ..1000.0 => format!("{time:.1} ms"),
        _ => format!("{:.1} s", time / 1e3),
    }))
}

fn differences(document: &mut Document, differences: &[Difference], limit: usize) {
    if differences.is_empty() {
        return;
    }
    document.heading(format!("Cases where they differ: {}", thousands(differences.len())));
    for case in differences.iter().take(limit) {
        document.spans(
            0,
            &[(BOLD, &format!("{}:{}", case.file, case.line)), (PLAIN, "expected"), (PLAIN, &case.expected)],
        );
        document.item(format!("\"{}\"", shorten(&case.intent, 240)));
        for result in &case.results {
            let (style, detail) = match (result.outcome, &result.error) {
                (Outcome::Error, error) => (RED, error.clone().unwrap_or_default()),
                (Outcome::Pass, _) => (GREEN, String::new()),
                _ if result.fired.is_empty() => (YELLOW, String::new()),
                _ => (YELLOW, format!("(fired {})", result.fired.join(", "))),
            };
            let (router, outcome) = (format!("{}:", result.router), result.outcome.to_string());
            document.spans(2, &[(DIM, &router), (style, &outcome), (PLAIN, &shorten(&detail, 240))]);
        }
    }
    document.more(0, differences.len(), limit);
}

fn notes(document: &mut Document, notes: &[String]) {
    document.gap();
    notes.iter().for_each(|note| document.labelled(YELLOW, "Note:", note));
}
