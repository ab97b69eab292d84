//! A comparison in plain words. Only the corrected test can call a side better.

use std::cmp::Reverse;

use super::pair::NEGLIGIBLE;
use super::{Comparison, Pair};
use crate::score::wilson;
use crate::text::{count, percent, thousands};

/// The router that is ahead in most pairs, against each of the others.
pub(super) fn on_leader(comparison: &Comparison) -> String {
    let leads = |name: &str| {
        let pairs = comparison.pairs.iter().map(Pair::judged);
        pairs.filter(|pair| pair.wins != pair.losses && pair.ahead_first()[0] == name).count()
    };
    let leader = comparison.routers.iter().min_by_key(|router| Reverse((leads(&router.name), router.passed)));
    let Some(leader) = leader else { return String::new() };
    let mut pairs: Vec<_> =
        comparison.pairs.iter().filter(|pair| pair.a == leader.name || pair.b == leader.name).collect();
    pairs.sort_by_key(|pair| pair.better.is_none());
    pairs.into_iter().map(sentence).collect::<Vec<_>>().join("\n")
}

pub(super) fn on_each_pair(comparison: &Comparison) -> String {
    comparison.pairs.iter().map(sentence).collect::<Vec<_>>().join("\n")
}

fn sentence(pair: &Pair) -> String {
    let Some(judged) = pair.without_echoes.as_deref().filter(|_| pair.answered() > 0) else {
        return finding(pair);
    };
    let [ahead, behind] = if judged.answered() == 0 { pair.ahead_first() } else { judged.ahead_first() };
    let (wins, losses) = (pair.wins - judged.wins, pair.losses - judged.losses);
    let (wins, losses) = if ahead == pair.a { (wins, losses) } else { (losses, wins) };
    let echoes = count(pair.answered() - judged.answered(), "echo case");
    let on_echoes = format!("Of {echoes}, {ahead} wins {} and loses {}", thousands(wins), thousands(losses));
    if judged.answered() == 0 {
        return format!(
            "{ahead} against {behind}: too few cases to tell, as all are echoes. {on_echoes}. Add requests in other words."
        );
    }
    let scope = format!("On {} without an echo", count(judged.answered(), "case"));
    if judged.better.is_some() && pair.better.is_none() {
        return format!(
            "{scope}, {ahead} is ahead of {behind}. {on_echoes}, which undoes that, so neither leads."
        );
    }
    let aside =
        if wins + losses > 0 { format!(" {on_echoes}, which names no winner.") } else { String::new() };
    format!("{scope}, {}{aside}", finding(judged))
}

fn finding(pair: &Pair) -> String {
    let [ahead, behind] = pair.ahead_first();
    let (more, fewer) = (pair.wins.max(pair.losses), pair.wins.min(pair.losses));
    let score =
        format!("wins {} and loses {}, p{}", count(more, "case"), thousands(fewer), p_clause(pair.p_holm));
    let Some([_, unseen]) = wilson(0, pair.answered()) else {
        return format!("{ahead} and {behind} cannot be compared: there is no case that both answered.");
    };
    let finding = match (&pair.better, pair.cases_needed) {
        (Some(_), _) => {
            let gap = unsigned(pair.difference.unwrap_or_default());
            format!("{ahead} is better than {behind} by {gap} points: it {score}.")
        }
        (None, _) if pair.negligible_gap().is_some() => format!(
            "{ahead} against {behind}: no real difference. The gap is likely within {} points. It {score}.",
            unsigned(pair.negligible_gap().unwrap_or_default())
        ),
        // To prove a tiny gap would take millions of cases. Far fewer show that it does not matter.
        (None, Some(needed)) => match pair.cases_to_rule_out().filter(|fewer| *fewer < needed) {
            Some(fewer) => format!(
                "{ahead} against {behind}: nearly a tie. About {} cases would show that the gap is under {} points. It {score}.",
                thousands(fewer),
                NEGLIGIBLE * 100.0
            ),
            None => format!(
                "{ahead} against {behind}: too few cases to tell; about {} would, if the gap is real. It {score}.",
                thousands(needed)
            ),
        },
        (None, None) if more == 0 => format!(
            "{ahead} and {behind} pass and fail the same cases. With {}, they could still differ on up to {} of such requests.",
            count(pair.answered(), "case"),
            percent(Some(unseen))
        ),
        (None, None) => format!(
            "{ahead} against {behind}: each wins {}, which favours neither and does not show them equal.",
            count(more, "case")
        ),
    };
    // With many cases, "cannot tell" is only half the news: the gap is known to be small.
    let spans_zero = pair.difference_interval.is_some_and(|[low, high]| low <= 0.0 && 0.0 <= high);
    let is_open = spans_zero && pair.better.is_none() && pair.negligible_gap().is_none();
    let finding = match pair.widest_gap().filter(|_| is_open) {
        Some(gap) => format!("{finding} The gap is likely within {} points.", unsigned(gap)),
        None => finding,
    };
    match pair.errors {
        0 => finding,
        errors => format!("{finding} This leaves out {} with an error.", count(errors, "case")),
    }
}

/// A difference of two shares in percentage points, with its sign. Only 0 shows as 0.
pub(crate) fn points(difference: f64) -> String {
    match difference * 100.0 {
        0.0 => "0.0".to_owned(),
        small if small.abs() < 0.05 => format!("{:+.2}", small.abs().max(0.01).copysign(small)),
        points => format!("{points:+.1}"),
    }
}

fn unsigned(difference: f64) -> String {
    points(difference.abs()).replace('+', "")
}

/// Rounded down, so that a significant value never shows as 0.050.
pub(crate) fn p_value(p: f64) -> String {
    if p < 0.001 { "<0.001".to_owned() } else { format!("{:.3}", (p * 1e3 + 1e-9).floor() / 1e3) }
}

fn p_clause(p: f64) -> String {
    let shown = p_value(p);
    if shown.starts_with('<') { shown } else { format!("={shown}") }
}
