//! A comparison in plain words. Only the corrected test can call a side better.

use std::cmp::Reverse;

use super::{Comparison, Pair};
use crate::score::wilson;
use crate::text::{count, percent, thousands};

/// With fewer wins and losses than this, a bootstrap interval is too narrow to quote.
const STEADY: usize = 30;

/// The router that is ahead in most pairs, against each of the others.
pub(super) fn on_leader(comparison: &Comparison) -> String {
    let leads = |name: &str| {
        let pairs = comparison.pairs.iter();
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
        (None, Some(needed)) => format!(
            "{ahead} against {behind}: too few cases to tell; about {} would, if the gap is real. It {score}.",
            thousands(needed)
        ),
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
    let bounds =
        pair.difference_interval.filter(|[low, high]| *low <= 0.0 && 0.0 <= *high && more + fewer >= STEADY);
    let finding = match bounds.filter(|_| pair.better.is_none()) {
        Some([low, high]) => {
            format!("{finding} The gap is likely within {} points.", unsigned(high.max(-low)))
        }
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
