//! A comparison in plain words. Only the corrected test can call a side better.

use std::cmp::Reverse;

use super::pair::NEGLIGIBLE;
use super::{Comparison, Pair};
use crate::score::statistics::ALPHA;
use crate::text::{count, thousands};

/// The router that is ahead in most pairs, against each of the others.
pub(super) fn on_leader(comparison: &Comparison) -> String {
    let leads = |name: &str| {
        let pairs = comparison.shown().map(Pair::judged);
        pairs.filter(|pair| pair.wins != pair.losses && pair.ahead_first()[0] == name).count()
    };
    let tested = comparison.routers.iter().filter(|router| comparison.has_tested(&router.name));
    let leader = tested.min_by_key(|router| Reverse((leads(&router.name), router.passed)));
    let Some(leader) = leader else { return String::new() };
    let mut pairs: Vec<_> =
        comparison.shown().filter(|pair| pair.a == leader.name || pair.b == leader.name).collect();
    pairs.sort_by_key(|pair| pair.better.is_none());
    lines(comparison, pairs.into_iter())
}

pub(super) fn on_each_pair(comparison: &Comparison) -> String {
    lines(comparison, comparison.shown())
}

/// A line for each pair, and one for what they all leave out.
fn lines<'a>(comparison: &Comparison, pairs: impl Iterator<Item = &'a Pair>) -> String {
    let echoes = (1..comparison.cases).contains(&comparison.echoes).then(|| {
        format!(
            "The verdict ignores {} whose request quotes the expected name or a trigger.",
            count(comparison.echoes, "case")
        )
    });
    pairs.map(sentence).chain(echoes).collect::<Vec<_>>().join("\n")
}

fn sentence(pair: &Pair) -> String {
    let (Pair { a, b, .. }, judged) = (pair, pair.judged());
    let [ahead, behind] = judged.ahead_first();
    let finding = if pair.answered() == 0 {
        return format!("{a} and {b} cannot be compared: there is no case that both answered.");
    } else if judged.answered() == 0 {
        format!(
            "These cases are too easy to tell {a} from {b}: each request holds the expected name or a trigger. \
             Add requests in other words."
        )
    } else if judged.better.is_some() && pair.better.is_none() {
        format!(
            "Neither {ahead} nor {behind} is ahead. {ahead} {}, but it falls as far behind or further on the requests that quote a name or a trigger.",
            score(judged)
        )
    } else {
        finding(judged)
    };
    match pair.errors {
        0 => finding,
        errors => format!("{finding} That leaves out {} with an error.", count(errors, "case")),
    }
}

/// What the side that is ahead does.
fn score(pair: &Pair) -> String {
    let (more, fewer) = (pair.wins.max(pair.losses), pair.wins.min(pair.losses));
    format!("wins {} and loses {}", count(more, "case"), thousands(fewer))
}

fn finding(pair: &Pair) -> String {
    let ([ahead, behind], score) = (pair.ahead_first(), score(pair));
    if pair.better.is_some() {
        let p = p_clause(pair.p_holm);
        return format!("{ahead} is better than {behind}. It {score}, which is more than chance (p{p}).");
    }
    if let Some(gap) = pair.negligible_gap() {
        return format!(
            "There is no real difference between {ahead} and {behind}. Their accuracies are likely within {} points of each other.",
            points(gap).replace('+', "")
        );
    }
    // To prove a tiny gap would take millions of cases. Far fewer show that it does not matter.
    match (pair.cases_needed, pair.cases_to_rule_out()) {
        (Some(needed), Some(fewer)) if fewer < needed => format!(
            "{ahead} and {behind} are nearly tied: {ahead} {score}. About {} cases would show that their accuracies \
             are within {} points.",
            thousands(fewer),
            NEGLIGIBLE * 100.0
        ),
        (Some(needed), _) => format!(
            "There are too few cases to tell whether {ahead} is better than {behind}: {ahead} {score}, which could be \
             chance. A gap of this size takes about {} cases to prove.",
            thousands(needed)
        ),
        (None, _) if pair.wins == 0 => format!(
            "{ahead} and {behind} tie on every case. With only {}, that does not show that they are equal.",
            count(pair.answered(), "case"),
        ),
        (None, _) => format!(
            "Neither {ahead} nor {behind} is ahead: each wins {}. That does not show that they are equal.",
            count(pair.wins, "case")
        ),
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

/// A significant value never shows as 0.050.
pub(crate) fn p_value(p: f64) -> String {
    if p < 0.001 { "<0.001".to_owned() } else { format!("{:.3}", if p < ALPHA { p.min(0.049) } else { p }) }
}

fn p_clause(p: f64) -> String {
    let shown = p_value(p);
    if shown.starts_with('<') { shown } else { format!("={shown}") }
}
