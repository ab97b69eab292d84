//! A comparison, for a terminal. The verdict comes first.

pub(crate) mod tune;

use super::cells::{interval, or_dash, rank_score};
use super::document::Document;
use super::terminal::{BOLD, GREEN, PLAIN, RED, Terminal, YELLOW, shorten};
use crate::app::compare::{Compared, Library};
use crate::privacy::Masked;
use crate::record::Outcome;
use crate::score::compare::hook::{HookEffect, Loads};
use crate::score::compare::{Comparison, Contender, Difference, Pair, p_value, points};
use crate::text::{count, percent, thousands};

/// How many differing cases show without `--all`.
const DIFFERENCES_SHOWN: usize = 3;

const WIN_NOTE: &str = "A router wins a case if it passes and the other fails.";

const COLUMNS_NOTE: &str = "95% CI is the likely range of the accuracy. Paraphrase is the accuracy on requests that \
    have an expected answer, and do not hold its name or a trigger. nDCG@5 is 1 when the right answer always ranks first. p50 and p99 are the \
    median and the 99th percentile of the time for one request.";

pub(super) const TOKENS_NOTE: &str = "Tokens are what a turn would cost if the agent routed that way: for an \
    offline router, the resolver or the manifest that a model would read in its place.";

pub(super) const PAIR_TITLES: [&str; 8] = ["pair", "wins", "ties", "losses", "gap", "95% CI", "p", "agree"];

pub(super) const PAIR_NOTE: &str = "A win is a case that only the first passes, and a loss one that only the second \
    passes. The gap is the difference in accuracy, in points, and 95% CI is its likely range. With a p of 0.05 or more, \
    the gap could be chance. Agree is how often both give the same answer. An echo is a case whose request holds \
    the expected name or a trigger.";

/// With `all`, every figure and every case that differs.
pub(crate) fn render(compared: &Masked<Compared>, all: bool, terminal: Terminal) -> String {
    let (mut document, comparison) = (Document::new(compared, terminal), &compared.comparison);
    comparison.verdict.lines().for_each(|sentence| document.text(sentence));
    if comparison.shown().any(|pair| pair.wins + pair.losses > 0) {
        document.note(WIN_NOTE);
    }
    if all {
        figures(&mut document, compared);
    } else {
        let tested = comparison.routers.iter().filter(|router| comparison.has_tested(&router.name));
        let row = |router: &Contender| {
            let passed = format!("{} of {}", thousands(router.passed), thousands(router.cases));
            vec![router.name.clone(), passed, percent(router.accuracy)]
        };
        document.table(&["router", "cases passed", "accuracy"], 1, tested.map(row));
    }
    for router in comparison.routers.iter().filter(|router| router.errors > 0) {
        let errors =
            format!("ended in an error on {}, which lowers its accuracy.", count(router.errors, "case"));
        document.labelled(RED, &router.name, &errors);
    }
    comparison.proxy_note.inspect(|note| document.note(note));
    sides(&mut document, comparison);
    differences(&mut document, &comparison.differences, if all { usize::MAX } else { DIFFERENCES_SHOWN });
    compared.hook.iter().for_each(|effect| hook(&mut document, effect));
    notes(&mut document, &comparison.notes);
    document.gap();
    if !all {
        document.note("--all adds the statistics, and the time and tokens that each router takes.");
    }
    document.next(next_step(comparison));
    document.finish()
}

fn next_step(comparison: &Comparison) -> String {
    let Some(first) = comparison.differences.first() else {
        return "add more cases, and harder ones, with `routeval add`, and compare again.".to_owned();
    };
    let routers: Vec<_> = first.results.iter().map(|result| &*result.router).collect();
    match comparison.records.is_empty() {
        true => format!(
            "`routeval explain \"REQUEST\" --router {}` shows why they differ on a request.",
            routers.join(",")
        ),
        false => "`routeval explain \"REQUEST\"` shows why a request goes where it does now.".to_owned(),
    }
}

fn figures(document: &mut Document, compared: &Compared) {
    let comparison = &compared.comparison;
    let titles = ["router", "accuracy", "95% CI", "paraphrase", "nDCG@5", "p50", "p99", "tokens"];
    document.table(&PAIR_TITLES, 1, comparison.shown().flat_map(pair_rows));
    document.note(PAIR_NOTE);
    document.table(&titles, 1, comparison.routers.iter().map(router_row));
    let today =
        comparison.paid.as_ref().map(|paid| format!(" With no router, {}.", super::paid::clause(paid)));
    document.note(format!("{COLUMNS_NOTE} {TOKENS_NOTE}{}", today.unwrap_or_default()));
    // The strategies say nothing of a router, unless it is the hook's.
    let is_hooks = |library: &Library| {
        comparison.routers.iter().any(|router| router.name == library.offering.shortlist_router)
    };
    if compared.libraries.len() > 1 || compared.libraries.iter().any(is_hooks) {
        super::cost::offerings(document, &compared.libraries);
    }
}

/// What else differs between two records.
fn sides(document: &mut Document, comparison: &Comparison) {
    let [before, after] = &comparison.records[..] else { return };
    document.gap();
    for side in [before, after].into_iter().filter(|side| side.unpaired > 0) {
        document.text(format!("Left out {} that only \"{}\" has.", count(side.unpaired, "case"), side.name));
    }
    if let Some((old, new)) =
        before.tokens_per_turn.zip(after.tokens_per_turn).filter(|(old, new)| old != new)
    {
        document.text(format!(
            "Before any budget, the tokens per turn went from {} to {}.",
            thousands(old),
            thousands(new)
        ));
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
    // As in the verdict, the router that is ahead comes first. Two records stay in their order.
    let is_turned = pair.judged().losses > pair.judged().wins && !pair.a.ends_with(')');
    let judged = pair.without_echoes.as_deref().map(|judged| {
        let mut row = pair_row(judged, is_turned);
        row[0] = "  without echoes".to_owned();
        row
    });
    std::iter::once(pair_row(pair, is_turned)).chain(judged)
}

fn pair_row(pair: &Pair, is_turned: bool) -> Vec<String> {
    let ([first, second], [wins, losses], sign) = match is_turned {
        true => ([&pair.b, &pair.a], [pair.losses, pair.wins], -1.0),
        false => ([&pair.a, &pair.b], [pair.wins, pair.losses], 1.0),
    };
    let range = |ends: [f64; 2]| {
        let [one, other] = ends.map(|end| sign * end);
        format!("{}..{}", points(one.min(other)), points(one.max(other)))
    };
    // Two records: "bm25 (after) vs (before)" says all, in half the room.
    let shared =
        first.split_once(" (").and_then(|(router, _)| second.strip_prefix(router)?.strip_prefix(' '));
    vec![
        format!("{first} vs {}", shared.filter(|rest| rest.starts_with('(')).unwrap_or(second)),
        thousands(wins),
        thousands(pair.ties),
        thousands(losses),
        or_dash(pair.difference.map(|gap| points(sign * gap))),
        or_dash(pair.difference_interval.map(range)),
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
    document.heading(format!("Cases that they answer differently: {}", thousands(differences.len())));
    for case in differences.iter().take(limit) {
        document.styled(0, BOLD, format!("{}:{}", case.file, case.line));
        document.item(format!("\"{}\" expects {}", shorten(&case.intent, 240), case.expected));
        for result in &case.results {
            let fired = if result.fired.is_empty() { "nothing".to_owned() } else { result.fired.join(", ") };
            let (style, outcome, detail) = match (result.outcome, &result.error) {
                (Outcome::Error, error) => (RED, "ended in an error:", error.clone().unwrap_or_default()),
                (Outcome::Pass, _) if case.results.iter().all(|other| other.outcome.passed()) => {
                    (GREEN, "passes:", format!("it fired {fired}"))
                }
                (Outcome::Pass, _) => (GREEN, "passes", String::new()),
                _ => (YELLOW, "fails:", format!("it fired {fired}")),
            };
            document.spans(2, &[(PLAIN, &result.router), (style, outcome), (PLAIN, &shorten(&detail, 240))]);
        }
    }
    document.more(0, differences.len(), limit);
}

fn hook(document: &mut Document, HookEffect { agent, cases, right, wrong, needless }: &HookEffect) {
    document.heading(format!("What the hook does under {agent}, on {}", count(*cases, "case")));
    if *cases == 0 {
        return document.text(format!(
            "No case has a fresh answer both with and without the hook. Run `routeval run --router {agent}`, and again with --with-hook."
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
        "Each row counts the cases in which the agent loaded the right skill, a wrong one, or one where none was \
         needed. Gained cases do so only with the hook, and lost ones only without it. Where p is 0.05 or more, the change could be the model's noise.",
    );
}

fn notes(document: &mut Document, notes: &[String]) {
    document.gap();
    notes.iter().for_each(|note| document.labelled(YELLOW, "Note:", note));
}
