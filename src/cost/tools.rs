//! What the tools of an MCP server cost, in both ways that Claude Code lists them.

use std::cmp::Reverse;

use serde::Serialize;

use super::figures::Measure;
use super::statement::{Assumptions, Money};
use super::{Basis, PricedView};
use crate::diagnostic::Diagnostic;
use crate::record::{Cost, IN_FULL, StrategyCost};
use crate::runtime::{Cap, Entry, tools};

const WAYS: &str = "By default Claude Code lists tools by name only, and fetches a definition when its model searches \
    for it. With ENABLE_TOOL_SEARCH=false it sends every description and input schema in full.";

#[derive(Debug, Serialize)]
pub(crate) struct ToolsReport<'a> {
    #[serde(flatten)]
    pub basis: Basis,
    pub assumptions: Assumptions,
    pub strategies: [Row; 2],
    pub notice: &'static str,
    /// Every tool, the costliest first.
    pub costliest: Vec<ToolCost<'a>>,
    pub diagnostics: Vec<Diagnostic>,
}

#[derive(Debug, Serialize)]
pub(crate) struct Row {
    #[serde(flatten)]
    pub cost: StrategyCost,
    pub window_share: f64,
    pub money_per_1000_turns: Option<Money>,
}

#[derive(Debug, Serialize)]
pub(crate) struct ToolCost<'a> {
    pub name: &'a str,
    /// In full. The other two are parts of it.
    pub tokens: usize,
    pub description_tokens: usize,
    pub schema_tokens: usize,
}

fn ways(view: PricedView<'_>, entries: &[Entry<'_>]) -> [(&'static str, Measure); 2] {
    let of = |text: String| Measure::of_text(view, text, entries.len());
    [
        (IN_FULL, of(entries.iter().map(tools::in_full).collect())),
        ("name-only", of(entries.iter().map(tools::deferred).collect())),
    ]
}

/// The gate follows the listing in full, since no edit to a description or a schema moves the other.
pub(super) fn headline(view: PricedView<'_>) -> Cost {
    let strategies = ways(view, &view.manifest(Cap::Budgeted).entries).map(|(name, load)| load.summary(name));
    Cost {
        runtime: view.runtime.profile.name.to_owned(),
        tokenizer: view.settings.tokenizer.to_string(),
        tokens_per_turn: strategies[0].tokens,
        strategies: strategies.into(),
        notes: vec![format!("{WAYS} {}", view.runtime.profile.token_caveat.unwrap_or_default())],
        ..Cost::default()
    }
}

impl<'a> ToolsReport<'a> {
    pub(crate) fn new(view: PricedView<'a>) -> Self {
        let (entries, assumptions) = (view.manifest(Cap::Budgeted).entries, Assumptions::new(view));
        let strategies = ways(view, &entries).map(|(name, load)| Row {
            cost: load.summary(name),
            window_share: load.tokens() as f64 / assumptions.context_window as f64,
            money_per_1000_turns: assumptions.money(&load),
        });
        let cost = |entry: &Entry<'a>| ToolCost {
            name: entry.skill.name(),
            tokens: view.count(&tools::in_full(entry)),
            description_tokens: view.count(&entry.description),
            schema_tokens: view.count(tools::schema(entry.skill)),
        };
        let mut costliest: Vec<_> = entries.iter().map(cost).collect();
        costliest.sort_by_key(|tool| Reverse(tool.tokens));
        let (basis, diagnostics) = (Basis::of(view), view.diagnostics());
        Self { basis, assumptions, strategies, notice: WAYS, costliest, diagnostics }
    }
}
