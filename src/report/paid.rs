//! Which of a record's token figures the agent pays, in words that are the same in every format.

use super::cells::{self, or_dash};
use crate::record::{Cost, StrategyCost};
use crate::runtime::Room;
use crate::text::{count, thousands};

/// The manifest's row when no agent is named, so that no budget applies.
const UNCAPPED: &str = "manifest-uncapped";

/// A strategy's name, its tokens, its skills and the tokens for each.
pub(super) fn row(strategy: &StrategyCost) -> Vec<String> {
    cells::row(
        &strategy.name,
        [thousands(strategy.tokens), thousands(strategy.skills_listed), per_skill(strategy)],
    )
}

pub(super) fn per_skill(strategy: &StrategyCost) -> String {
    or_dash(strategy.tokens_per_skill.map(|tokens| format!("{tokens:.1}")))
}

pub(super) fn uncut(Room { needed, limit, unit }: Room) -> String {
    format!("Uncut, the listing takes {} of {} {unit}.", thousands(needed), thousands(limit))
}

/// "+20 (100 to 120)".
pub(super) fn token_change(before: usize, now: usize) -> String {
    let sign = if now > before { '+' } else { '-' };
    format!("{sign}{} ({} to {})", thousands(now.abs_diff(before)), thousands(before), thousands(now))
}

/// "the agent pays 2,415 tokens per turn for its manifest".
pub(super) fn clause(paid: &StrategyCost) -> String {
    let what = match paid.name.as_str() {
        "tiered" => "its manifest and tier B's resolver",
        UNCAPPED => "its manifest before any budget",
        _ => "its manifest",
    };
    format!("the agent pays {} per turn for {what}", count(paid.tokens, "token"))
}

/// What goes under a table of strategies.
pub(super) fn note(cost: &Cost) -> Option<String> {
    let paid = cost.paid()?;
    let unless = if paid.name == UNCAPPED { ", or less under a budget (--runtime applies one)" } else { "" };
    Some(format!("The agent pays the {} row{unless}. The others are what it would pay that way.", paid.name))
}

/// How the figure that the gate follows has moved. It exceeds what is paid when a budget or a tier holds text back.
pub(super) fn since(cost: &Cost, before: Option<usize>) -> String {
    let now = cost.tokens_per_turn;
    let change = match before {
        Some(before) if before == now => "unchanged".to_owned(),
        Some(before) => token_change(before, now),
        None => "not comparable".to_owned(),
    };
    match cost.paid() {
        Some(paid) if paid.tokens == now => format!("{}, {change}", clause(paid)),
        Some(paid) if before == Some(now) => {
            format!(
                "{}; the dearest turn, before any budget, is unchanged at {}",
                clause(paid),
                thousands(now)
            )
        }
        Some(paid) => format!("{}; the dearest turn, before any budget, is {change}", clause(paid)),
        None => format!("tokens per turn {change}"),
    }
}
