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
    /// The requests that went to the model: an agent's turn has several, and so has a call that was retried.
    /// 0 when they were not counted.
    #[serde(default)]
    pub replies: u32,
    /// The input tokens of one request, before any reply has made it longer.
    pub first_input: Option<u64>,
}

impl Spent {
    pub(super) fn prompt_tokens(&self) -> Option<u64> {
        self.first_input.or(self.tokens.map(|tokens| tokens.input))
    }

    pub(crate) fn add(&mut self, tokens: Option<Tokens>, cost_usd: Option<f64>) {
        self.tokens = self.tokens.into_iter().chain(tokens).reduce(Tokens::plus);
        self.cost_usd = self.cost_usd.into_iter().chain(cost_usd).reduce(|sum, cost| sum + cost);
    }
}

/// What several calls took.
#[derive(Default)]
pub(crate) struct Bill {
    pub calls: usize,
    failed: usize,
    pub replies: usize,
    pub calls_without_usage: usize,
    pub total: Spent,
}

impl Bill {
    pub(super) fn add(&mut self, spent: &Spent, has_failed: bool) {
        self.calls += 1;
        self.failed += usize::from(has_failed);
        self.replies += spent.replies.max(1) as usize;
        self.calls_without_usage += usize::from(spent.tokens.is_none());
        self.total.add(spent.tokens, spent.cost_usd);
    }

    /// "3 calls to llm (4 requests, 1 failed call) took 900 input and 12 output tokens, and $0.004".
    pub(super) fn describe(&self, router: &str) -> String {
        let details = [
            (self.replies != self.calls).then(|| text::count(self.replies, "request")),
            (self.failed > 0).then(|| text::count(self.failed, "failed call")),
            (self.total.tokens.is_some() && self.calls_without_usage > 0).then(|| {
                format!("{} with no count of tokens", text::count(self.calls_without_usage, "call"))
            }),
        ];
        let details = details.into_iter().flatten().collect::<Vec<_>>().join(", ");
        let details = if details.is_empty() { details } else { format!(" ({details})") };
        let took = self.total.tokens.map_or(", for which no tokens were reported".to_owned(), |tokens| {
            let [input, output] = [tokens.input, tokens.output].map(|count| text::thousands(count as usize));
            format!(" took {input} input and {output} output tokens")
        });
        let cost = self.total.cost_usd.map(|cost| format!(", and ${cost:.3}")).unwrap_or_default();
        format!("{} to {router}{details}{took}{cost}", text::count(self.calls, "call"))
    }
}
