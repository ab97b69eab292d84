//! What calls took, as the provider counted it.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::text;

#[derive(Clone, Copy, Serialize, Deserialize)]
pub(crate) struct Tokens {
    /// Includes those that the provider read from its prompt cache.
    pub input: u64,
    pub cached_input: u64,
    pub output: u64,
}

impl Tokens {
    /// Reads a provider's counts by JSON pointer. The input is the sum of `inputs`, of which the first must be there.
    pub(crate) fn read(usage: &Value, inputs: &[&str], cached_input: &str, output: &str) -> Option<Self> {
        let count = |key: &str| usage.pointer(key)?.as_u64().map(|count| count.min(u32::MAX.into()));
        count(inputs.first()?)?;
        Some(Self {
            input: inputs.iter().copied().filter_map(count).sum(),
            cached_input: count(cached_input).unwrap_or(0),
            output: count(output).unwrap_or(0),
        })
    }

    /// Anthropic's API and Claude Code count cached input apart from the rest.
    pub(crate) fn of_anthropic(usage: &Value) -> Option<Self> {
        let inputs = ["/input_tokens", "/cache_creation_input_tokens", "/cache_read_input_tokens"];
        Self::read(usage, &inputs, "/cache_read_input_tokens", "/output_tokens")
    }

    fn plus(self, other: Self) -> Self {
        Self {
            input: self.input.saturating_add(other.input),
            cached_input: self.cached_input.saturating_add(other.cached_input),
            output: self.output.saturating_add(other.output),
        }
    }
}

/// What one call took. `None` is for what the provider does not report.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Spent {
    #[serde(rename = "usage", alias = "tokens")]
    pub tokens: Option<Tokens>,
    pub cost_usd: Option<f64>,
    pub model: Option<String>,
    pub microseconds: u64,
}

impl Spent {
    pub(crate) fn add(&mut self, tokens: Option<Tokens>, cost_usd: Option<f64>) {
        self.tokens = self.tokens.into_iter().chain(tokens).reduce(Tokens::plus);
        self.cost_usd = self.cost_usd.into_iter().chain(cost_usd).reduce(|sum, cost| sum + cost);
    }
}

/// What several calls took.
#[derive(Default)]
pub(crate) struct Bill {
    pub calls: usize,
    pub calls_without_usage: usize,
    pub total: Spent,
}

impl Bill {
    pub(super) fn of<'a>(calls: impl Iterator<Item = &'a Spent>) -> Self {
        let mut bill = Self::default();
        for spent in calls {
            bill.calls += 1;
            bill.calls_without_usage += usize::from(spent.tokens.is_none());
            bill.total.add(spent.tokens, spent.cost_usd);
        }
        bill
    }

    /// `None` when the provider counted nothing.
    pub(super) fn describe(&self) -> Option<String> {
        let Tokens { input, output, .. } = self.total.tokens?;
        let [input, output] = [input, output].map(|tokens| text::thousands(tokens as usize));
        let cost = self.total.cost_usd.map(|cost| format!(", and ${cost:.3}")).unwrap_or_default();
        let calls = text::count(self.calls - self.calls_without_usage, "call");
        Some(format!("{calls} took {input} input and {output} output tokens{cost}"))
    }
}
