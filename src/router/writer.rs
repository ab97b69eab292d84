//! Has the model behind a router write text: within its cap on calls, and from the cache where it can.

pub(crate) mod reply;

use std::sync::Arc;

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

pub(crate) use crate::service::client::Failure;

use crate::Error;
use crate::progress::Progress;
use crate::service::client::{self, Call, Client, Reply, Task};
use crate::text::Redactor;

/// What to do when no model is named.
pub(crate) const REMEDY: &str = "Pass --router claude-code, codex, pi, copilot, opencode or gemini to use an installed agent, which needs no key, \
    or --router llm with `url` and `model` under [router.llm] in routeval.toml.";

/// The caller sees to it that no intent with a real name is in it. The writer redacts the rest.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(crate) struct Prompt {
    /// The system prompt. It must start with routeval's own words: an agent takes a leading `/` for a command.
    pub instructions: String,
    pub message: String,
}

/// What a reply meant, or why there is none. The reason completes "nothing was written: ...".
pub(crate) type Written<T> = Result<T, String>;

/// Reads the reply to the prompt at this place in the batch.
type Read<'a> = &'a (dyn Fn(usize, &str) -> Written<Value> + Sync);

pub(crate) struct Writer {
    pub(super) client: Client<Value>,
    pub(super) redactor: Redactor,
}

impl Writer {
    /// How many more calls `max_calls` lets through.
    pub(crate) fn calls_left(&self) -> usize {
        self.client.calls_left()
    }

    /// How many calls `prompts` would take: the distinct ones that are not cached. It makes none.
    pub(crate) fn uncached(&self, prompts: &[Prompt]) -> usize {
        self.client.pending(self.calls(prompts, &|_, _| Ok(Value::Null))).len()
    }

    /// For each of `prompts`, what `read` made of its reply, or why there is nothing.
    ///
    /// `read` gets the prompt's place and the reply without its thinking. What it returns is cached at once,
    /// never the reply itself; a reply that it refuses is asked for again by the next run. The `Error` is
    /// for a fault that would befall every call, such as a missing login.
    pub(crate) fn write<T: Serialize + DeserializeOwned>(
        &self,
        prompts: &[Prompt],
        read: impl Fn(usize, &str) -> Written<T> + Sync,
        progress: &dyn Progress,
    ) -> Result<Vec<Result<T, Failure>>, Error> {
        let read = |place: usize, reply: &str| {
            serde_json::to_value(read(place, reply::without_thinking(reply))?)
                .map_err(|error| error.to_string())
        };
        self.client.make(&self.client.pending(self.calls(prompts, &read)), progress)?;
        let written = |call: &Call<'_, Value>| {
            serde_json::from_value(self.client.outcome(call).verdict?).map_err(|error| Failure {
                is_held_back: false,
                reason: format!("the cached reply is of another form: {error}"),
            })
        };
        Ok(self.calls(prompts, &read).iter().map(written).collect())
    }

    fn calls<'a>(&self, prompts: &'a [Prompt], read: Read<'a>) -> Vec<Call<'a, Value>> {
        let call = |(place, Prompt { instructions, message }): (usize, &'a Prompt)| {
            let read = move |reply: &Reply| match reply {
                Reply { cut_off: true, .. } => {
                    Err("the model reached `max_tokens` before it finished".to_owned())
                }
                _ if !reply.tool_calls.is_empty() => {
                    Err("the model called a tool, and wrote no reply".to_owned())
                }
                _ => read(place, &reply.text),
            };
            let prompt = Arc::new(client::Prompt::new(instructions.clone(), None, &self.redactor));
            self.client.call(Task { prompt, read: Arc::new(read) }, self.redactor.prompt(message), 0, 0)
        };
        prompts.iter().enumerate().map(call).collect()
    }
}
