//! A comparison, for a terminal. The verdict comes first.

pub(crate) mod tune;

use super::cells::{interval, or_dash, rank_score};
use super::document::Document;
use super::terminal::{BOLD, DIM, GREEN, PLAIN, RED, Terminal, YELLOW, shorten};
use crate::app::compare::Compared;
use crate::privacy::Masked;
use crate::record::Outcome;
use crate::score::compare::hook::{HookEffect, Loads};
use crate::score::compare::{Comparison, Contender, Difference, Pair, p_value, points};
use crate::text::{count, percent, thousands};

/// How many differing cases show without `--all`.
const DIFFERENCES_SHOWN: usize = 5;

const COLUMNS_NOTE: &str = "An echo is a request that holds the name or a trigger it expects; any other is a \
    paraphrase. CI is the likely range. nDCG@5 is 1 when the right answer always ranks first. The two times are the \
    median and the 99th percentile.";

pub(super) const TOKENS_NOTE: &str = "Tokens are what a turn would cost if the agent routed that way: for an \
    offline router, the resolver or the manifest that a model would read in its place.";

pub(super) const PAIR_TITLES: [&str; 8] = ["pair", "wins", "ties", "losses", "gap", "95% CI", "p", "agree"];

pub(super) const PAIR_NOTE: &str = "A win is a case that only the first passes. The gap is in points of accuracy, \
    with a paired bootstrap interval. A p of 0.05 or more could be chance (McNemar's exact test, Holm's correction). \
    Agree is how often both give the same answer.";

pub(crate) fn render(compared: &Masked<Compared>, all: bool, terminal: Terminal) -> String {
    let (mut document, comparison) = (Document::new(compared, terminal), &compared.comparison);
    census(&mut document, comparison);
    comparison.verdict.lines().for_each(|sentence| document.text(sentence));
    document.gap();
    let titles = ["router", "accuracy", "95% CI", "paraphrase", "nDCG@5", "p50", "p99", "tokens"];
    document.table(&titles, 1, comparison.routers.iter().map(router_row));
    for router in comparison.routers.iter().filter(|router| router.errors > 0) {
        let errors = format!(
            "{}, counted against its accuracy but not as wins or losses.",
            count(router.errors, "error")
        );
        document.labelled(RED, &format!("{}:", router.name), &errors);
    }
    let today = comparison.paid.as_ref().map(|paid| format!(" Today {}.", super::paid::clause(paid)));
    document.note(format!("{COLUMNS_NOTE} {TOKENS_NOTE}{}", today.unwrap_or_default()));
    comparison.proxy_note.inspect(|note| document.note(note));
    document.gap();
    document.table(&PAIR_TITLES, 1, comparison.pairs.iter().flat_map(pair_rows));
    document.note(PAIR_NOTE);
    super::cost::offerings(&mut document, &compared.libraries);
    differences(&mut document, &comparison.differences, if all { usize::MAX } else { DIFFERENCES_SHOWN });
    compared.hook.iter().for_each(|effect| hook(&mut document, effect));
    notes(&mut document, &comparison.notes);
    document.gap();
    document.next(match comparison.differences.is_empty() {
        true => "add harder cases with `routeval add` or `routeval mine`, and compare again.",
        false => "`routeval explain \"REQUEST\"` shows why each router decides as it does.",
    });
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
        let tokens =
            record.tokens_per_turn.map(|tokens| format!("; a turn costs up to {}", count(tokens, "token")));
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
        rank_score(router.ndcg_at_5),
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

fn hook(document: &mut Document, HookEffect { agent, cases, right, wrong, needless }: &HookEffect) {
    document.heading(format!("What the hook does under {agent}, on {}", count(*cases, "case")));
    if *cases == 0 {
        return document.text(format!(
            "No case has a fresh answer both ways. Run `routeval run --router {agent}`, and again with --with-hook."
        ));
    }
    let row = |(name, loads): (&str, &Loads)| {
        let Loads { cases, without_hook, with_hook, gained, lost, p_value: p } = *loads;
        let numbers = [cases, without_hook, with_hook, gained, lost].map(thousands);
        super::cells::row(name, numbers.into_iter().chain([or_dash((cases > 0).then(|| p_value(p)))]))
    };
    let rows = [("right", right), ("wrong", wrong), ("needless", needless)].map(row);
    document.table(&["loads", "cases", "without", "with hook", "gained", "lost", "p"], 1, rows);
    document.note(
        "From the stored answers that are fresh both ways. A needless load is one on a case that needs no skill. \
         Where p is 0.05 or more, the change could be the model's noise.",
    );
}

fn notes(document: &mut Document, notes: &[String]) {
    document.gap();
    notes.iter().for_each(|note| document.labelled(YELLOW, "Note:", note));
}
