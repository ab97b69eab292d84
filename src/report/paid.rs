//! Which of a record's token figures the agent pays, in words that are the same in every format.

use super::cells::{self, or_dash};
use crate::record::{Cost, IN_FULL, StrategyCost, Subagents};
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

pub(super) fn uncut(Room { needed, limit, unit }: Room, part: Option<&str>) -> String {
    let (needed, limit) = (thousands(needed), thousands(limit));
    let whose = part
        .map(|part| {
            format!(
                " People install plugins one by one, so that figure is for {part} alone. It needs the most."
            )
        })
        .unwrap_or_default();
    format!(
        "The manifest needs {needed} {unit}, counting any skills that are built into the agent. Its limit is {limit}.{whose}"
    )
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
        UNCAPPED => {
            return format!("the manifest takes {} per turn before any budget", count(paid.tokens, "token"));
        }
        IN_FULL => "its tools when it lists them in full",
        _ => "its manifest",
    };
    format!("the agent pays {} per turn for {what}", count(paid.tokens, "token"))
}

/// What the model reads under a strategy of a record.
pub(super) fn meaning(strategy: &str) -> &'static str {
    match strategy {
        UNCAPPED => "all names and descriptions, with no budget",
        IN_FULL => "every description and input schema",
        "resolver" => "only a table of triggers",
        "tiered" => "a short manifest, then a resolver if needed",
        "manifest" => "the names and descriptions that fit",
        _ => "only names, until it asks for more",
    }
}

/// What goes under a table of strategies.
pub(super) fn note(cost: &Cost) -> Option<String> {
    let paid = &cost.paid().filter(|paid| paid.name != IN_FULL)?.name;
    let unless =
        if paid == UNCAPPED { " An agent's budget may lower that (--runtime names the agent)." } else { "" };
    Some(format!(
        "Today's strategy is {paid}: the model reads {}.{unless} Each other row is what a turn would cost instead.",
        meaning(paid)
    ))
}

/// A row for each strategy that is a choice for this library, with today's marked.
pub(super) fn choices(cost: &Cost, is_installed: bool) -> Vec<Vec<String>> {
    let is_paid = |strategy: &StrategyCost| cost.paid().is_some_and(|paid| paid.name == strategy.name);
    let is_a_choice = |strategy: &&StrategyCost| {
        is_paid(strategy) || (strategy.name != "tiered" && strategy.skills_listed > 0)
    };
    let is_capped = cost.strategies.iter().any(|strategy| strategy.name == "manifest");
    let row = |strategy: &StrategyCost| {
        let name = if strategy.name == UNCAPPED && !is_capped { "manifest" } else { &strategy.name };
        // The gate follows tools in full, but Claude Code sends only their names by default.
        let name = match (is_paid(strategy), cost.paid().is_some_and(|paid| paid.name == IN_FULL)) {
            (true, true) => format!("{name} (gated)"),
            (false, true) => format!("{name} (default)"),
            // With no known agent, no budget has been applied, so that is not what anyone pays.
            (true, false) if strategy.name != UNCAPPED => {
                format!("{name} ({})", if is_installed { "today" } else { "if installed" })
            }
            _ => name.to_owned(),
        };
        vec![
            name,
            meaning(&strategy.name).to_owned(),
            thousands(strategy.tokens),
            thousands(strategy.skills_listed),
        ]
    };
    cost.strategies.iter().filter(is_a_choice).map(row).collect()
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
        Some(paid) => format!("{change} before any cuts. Today {}.", clause(paid)),
        None => format!("tokens per turn {change}"),
    }
}

pub(super) fn subagents(subagents: &Subagents) -> String {
    format!(
        "{} lists {} of {}, for {} a turn. The skills' figures and budget leave subagents out.",
        subagents.agent,
        thousands(subagents.listed.len()),
        count(subagents.found, "subagent"),
        count(subagents.tokens_per_turn, "token"),
    )
}
