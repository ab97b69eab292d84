//! What a client needs of an agent or an endpoint: the cache key of a question, and one reply to it.

use serde_json::Value;

use super::bill::Spent;
use crate::service::Error;
use crate::service::cache::{self, Key};
use crate::service::process::group::SignalGuard;
use crate::text::{Redactor, Turn};

pub(crate) trait Backend: Send + Sync {
    /// The name of its folder in the cache.
    fn cache_name(&self) -> &'static str;

    /// A hash of all that decides the answer. Any change to it makes users pay again.
    fn key(&self, prompt: &Prompt, message: &str, repeat: u32, round: u64) -> Key;

    /// Fills in `spent` even when it fails, since a failed call may be charged for.
    /// `on_wait` is told the seconds of a long wait before a retry.
    fn ask(
        &self,
        prompt: &Prompt,
        message: &str,
        spent: &mut Spent,
        on_wait: &dyn Fn(f64),
    ) -> Result<Reply, Fault>;
}

/// A system prompt, and the JSON schema of the replies to it. The default leaves an agent to its own prompt.
#[derive(Clone, Default)]
pub(crate) struct Prompt {
    pub text: String,
    /// The conversation so far. The client adds it to the backend's key.
    pub before: Vec<Turn>,
    #[cfg_attr(not(feature = "llm"), expect(dead_code, reason = "only an endpoint has it"))]
    pub schema: Option<Value>,
    /// Of the text and the schema, which are long and shared by many calls.
    #[cfg_attr(not(feature = "llm"), expect(dead_code, reason = "only an endpoint has it"))]
    pub hash: Key,
    pub(super) bytes: usize,
    /// A server that counts fewer has lost part of the prompt.
    pub(super) fewest_tokens: u64,
}

/// Twice what a token holds of ordinary text, spaces aside.
const MOST_CHARACTERS_PER_TOKEN: usize = 8;

impl Prompt {
    pub(crate) fn new(mut text: String, schema: Option<Value>, redactor: &Redactor) -> Self {
        redactor.in_place(&mut text);
        let fewest_tokens = text.chars().filter(|c| !c.is_whitespace()).count() / MOST_CHARACTERS_PER_TOKEN;
        let written = schema.as_ref().map(Value::to_string);
        let parts: Vec<_> = [&text].into_iter().chain(&written).map(String::as_bytes).collect();
        let (hash, bytes) = (cache::digest(&parts), parts.iter().map(|part| part.len()).sum());
        Self { text, before: Vec::new(), schema, hash, bytes, fewest_tokens: fewest_tokens as u64 }
    }
}

#[derive(Default)]
pub(crate) struct Reply {
    pub text: String,
    /// From an endpoint, the arguments of each call. From an agent, the `Choice` that its calls amount to.
    pub tool_calls: Vec<Value>,
    /// It ran into `max_tokens`.
    pub cut_off: bool,
    /// Makes Ctrl-C wait until the reply is cached.
    pub(in crate::service) _guard: Option<SignalGuard>,
}

/// Why a call gave no reply.
#[derive(Clone)]
pub(crate) enum Fault {
    /// About this request alone, such as a prompt that is too long.
    #[cfg_attr(not(feature = "llm"), expect(dead_code, reason = "only an endpoint has it"))]
    Rejected(String),
    /// The model is out of reach for now. Many in a row end the calls.
    Unavailable(String),
    /// No other call would fare better.
    Fatal(Error),
}

impl Fault {
    pub(super) fn problem(&self) -> &str {
        let (Self::Rejected(problem) | Self::Unavailable(problem) | Self::Fatal(Error { problem, .. })) =
            self;
        problem
    }
}
