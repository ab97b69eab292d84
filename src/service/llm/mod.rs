//! Asks a language model: within a cap on calls, and from the cache where it can.

mod connection;
mod endpoint;
mod form;

use std::path::PathBuf;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex, MutexGuard, Once, PoisonError};

use foldhash::HashMap;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;

pub(crate) use connection::Connection;
pub(crate) use endpoint::{Completion, Usage};
pub(crate) use form::Form;

use super::cache::{self, Key};
use super::{Consent, Error, PATIENCE, pool};
use crate::progress::Progress;
use crate::{file, text};
use endpoint::{CallError, Endpoint};

/// For the estimate before a run. The record has the server's own counts.
const BYTES_PER_TOKEN: usize = 4;

/// Twice what a token holds of ordinary text, spaces aside. A server that counts fewer has lost some.
const MOST_CHARACTERS_PER_TOKEN: usize = 8;

/// Gives what a reply means, or why it is of no use. Only that meaning is cached, never the text.
type Reader<'r, T> = Box<dyn Fn(&Completion) -> Result<T, String> + Send + Sync + 'r>;

/// A system prompt, the JSON schema of the replies to it, and how to read them.
pub(crate) struct Prompt<'r, T> {
    text: String,
    schema: Option<Value>,
    hash: Key,
    bytes: usize,
    fewest_tokens: u64,
    read: Reader<'r, T>,
}

impl<'r, T> Prompt<'r, T> {
    pub(crate) fn new(text: String, schema: Option<Value>, read: Reader<'r, T>) -> Arc<Self> {
        let fewest_tokens = text.chars().filter(|c| !c.is_whitespace()).count() / MOST_CHARACTERS_PER_TOKEN;
        let written = schema.as_ref().map(Value::to_string);
        let parts: Vec<_> = [&text].into_iter().chain(&written).map(String::as_bytes).collect();
        Arc::new(Self {
            hash: cache::digest(&parts),
            bytes: parts.iter().map(|part| part.len()).sum(),
            fewest_tokens: fewest_tokens as u64,
            text,
            schema,
            read,
        })
    }
}

pub(crate) struct Call<'a, T> {
    /// The hash of the address, the whole request body, and the numbers of the repeat and the round.
    pub key: Key,
    prompt: Arc<Prompt<'a, T>>,
    message: &'a str,
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Answer<T> {
    pub verdict: T,
    /// `None` when the server reported none.
    pub usage: Option<Usage>,
    pub microseconds: u64,
}

/// A call may fail, and so may the reading of a reply that was paid for.
type Outcome<T> = Result<Answer<Result<T, String>>, String>;

pub(crate) struct Client<T> {
    /// Opens each message to the user.
    name: String,
    endpoint: Endpoint,
    folder: Option<PathBuf>,
    log: Mutex<CallLog<T>>,
    warned_of_cache: Once,
    warned_of_loss: Once,
}

/// What this client has asked so far.
struct CallLog<T> {
    outcomes: HashMap<Key, Outcome<T>>,
    failures_in_a_row: usize,
    /// Why no more calls are made.
    stopped: Option<CallError>,
    /// The tokens that the server counted, and those estimated, of a prompt that seems cut.
    loss: Option<(u64, usize)>,
}

impl<T: Clone + Send + Serialize + DeserializeOwned> Client<T> {
    /// Reads the key, and tells the user whom it will ask.
    pub(crate) fn new(
        consent: Consent,
        name: &str,
        connection: Connection,
        progress: &dyn Progress,
    ) -> Result<Self, Error> {
        let endpoint = Endpoint::new(consent, connection)?;
        let Connection { api_key_env, model, cache, .. } = &endpoint.settings;
        let key = api_key_env.as_ref().map_or("no key".to_owned(), |name| format!("the key in {name}"));
        progress.announce(&format!("{name}: will ask {model} at {}, with {key}", endpoint.address));
        Ok(Self {
            name: name.to_owned(),
            folder: cache::folder("llm-v1").filter(|_| *cache),
            log: Mutex::new(CallLog {
                outcomes: HashMap::default(),
                failures_in_a_row: 0,
                stopped: None,
                loss: None,
            }),
            warned_of_cache: Once::new(),
            warned_of_loss: Once::new(),
            endpoint,
        })
    }

    fn log(&self) -> MutexGuard<'_, CallLog<T>> {
        self.log.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(crate) fn call<'a>(
        &self,
        prompt: Arc<Prompt<'a, T>>,
        message: &'a str,
        repeat: u32,
        round: u64,
    ) -> Call<'a, T> {
        // The prompt's hash stands for its text and schema, which are long.
        let body = self.endpoint.body("", prompt.schema.as_ref().and(Some(&Value::Null)), message);
        let key = key(&self.endpoint.address, &body, &prompt.hash, repeat, round);
        Call { key, prompt, message }
    }

    /// `None` for a call that is yet to be made.
    pub(crate) fn recall(&self, call: &Call<'_, T>) -> Option<Outcome<T>> {
        let known = self.log().outcomes.get(&call.key).cloned();
        known.or_else(|| {
            let Answer { verdict, usage, microseconds } =
                serde_json::from_str(&cache::get(self.folder.as_ref()?, &call.key)?).ok()?;
            // Version 0.1.0 also stored what it could read of a reply that was cut off.
            let is_whole =
                usage.is_none_or(|usage| usage.output != u64::from(self.endpoint.settings.max_tokens));
            is_whole.then(|| self.log().keep(call, Ok(Answer { verdict: Ok(verdict), usage, microseconds })))
        })
    }

    /// Leaves an outcome to recall for each of `calls`. The cap lets the first through.
    pub(crate) fn make(&self, calls: &[Call<'_, T>], progress: &dyn Progress) {
        let Connection { max_calls: cap, calls: made, cache, concurrency, .. } = &self.endpoint.settings;
        let (allowed, over) =
            calls.split_at(calls.len().min(cap.saturating_sub(made.fetch_add(calls.len(), Relaxed))));
        let next_step = if *cache && *cap > 0 { "Run again to go on, or raise it" } else { "Raise it" };
        let capped = format!("not asked: the run reached max_calls = {cap}. {next_step}");
        self.log().outcomes.extend(over.iter().map(|call| (call.key, Err(capped.clone()))));
        pool::for_each_parallel(allowed, *concurrency, || {
            |call: &Call<'_, T>| {
                let outcome = self.ask(call, progress);
                _ = self.log().keep(call, outcome);
                progress.advance(1);
            }
        });
        if let Some((counted, sent)) = self.log().loss {
            let warning = format!(
                "{}: the server counted {counted} input tokens for a prompt of about {sent}, so the model may not \
                 have seen all of it. Raise the server's context length, then ask again with cache = false.",
                self.name
            );
            self.warned_of_loss.call_once(|| progress.announce(&warning));
        }
    }

    fn ask(&self, call: &Call<'_, T>, progress: &dyn Progress) -> Outcome<T> {
        if let Some(fault) = &self.log().stopped {
            return Err(format!("not asked, because {}", fault.problem()));
        }
        let reply = self.endpoint.complete(&self.endpoint.body(
            &call.prompt.text,
            call.prompt.schema.as_ref(),
            call.message,
        ));
        let reply = reply.map_err(|fault| self.log().note(fault))?;
        self.log().failures_in_a_row = 0;
        let withheld = || Err("the provider's content filter withheld the reply".to_owned());
        let verdict = if reply.filtered { withheld() } else { (call.prompt.read)(&reply) };
        let (usage, microseconds) = (reply.usage, reply.took.as_micros() as u64);
        // Any other reply may come out better next time.
        if let (Some(folder), Ok(verdict)) = (&self.folder, &verdict)
            && !reply.cut_off
            && let Ok(json) = serde_json::to_string(&Answer { verdict, usage, microseconds })
            && !cache::put(folder, &call.key, &json)
        {
            let remedy = "Set ROUTEVAL_CACHE_DIR, or the next run pays for them again.";
            let warning =
                format!("{}: cannot keep the answers in {}. {remedy}", self.name, file::display(folder));
            self.warned_of_cache.call_once(|| progress.announce(&warning));
        }
        Ok(Answer { verdict, usage, microseconds })
    }

    /// A fault that the user must mend before any call can succeed.
    pub(crate) fn fatal(&self) -> Option<Error> {
        if let Some(CallError::Fatal(error)) = &self.log().stopped { Some(error.clone()) } else { None }
    }

    /// Of every answer used, from the cache or not.
    pub(crate) fn usage(&self) -> Vec<Option<Usage>> {
        self.log().outcomes.values().flatten().map(|answer| answer.usage).collect()
    }

    /// How many more calls the cap lets through.
    pub(crate) fn calls_left(&self) -> usize {
        self.endpoint.settings.max_calls.saturating_sub(self.endpoint.settings.calls.load(Relaxed))
    }

    pub(crate) fn estimate(&self, calls: &[Call<'_, T>], purpose: &str) -> String {
        let allowed = calls.len().min(self.calls_left());
        let bytes: usize = calls[..allowed].iter().map(|call| call.prompt.bytes + call.message.len()).sum();
        let over = match calls.len() - allowed {
            0 => String::new(),
            over => format!("; max_calls leaves out {} more", text::thousands(over)),
        };
        format!(
            "{}: {}{purpose}, about {} input tokens (at {BYTES_PER_TOKEN} bytes a token){over}",
            self.name,
            text::count(allowed, "call"),
            text::thousands(bytes / BYTES_PER_TOKEN),
        )
    }
}

fn key(address: &str, body: &Value, prompt: &Key, repeat: u32, round: u64) -> Key {
    let (body, repeat, later) = (body.to_string(), repeat.to_le_bytes(), round.to_le_bytes());
    let mut parts = vec![address.as_bytes(), body.as_bytes(), prompt, &repeat];
    // Round 0 adds nothing, so that what version 0.1.0 stored is still found.
    parts.extend((round != 0).then_some(&later[..]));
    cache::digest(&parts)
}

impl<T: Clone> CallLog<T> {
    fn keep(&mut self, call: &Call<'_, T>, outcome: Outcome<T>) -> Outcome<T> {
        let counted = outcome.as_ref().ok().and_then(|answer| Some(answer.usage?.input));
        // A server that does not count says 0.
        if let Some(counted) = counted.filter(|counted| (1..call.prompt.fewest_tokens).contains(counted)) {
            self.loss = Some((counted, call.prompt.text.len() / BYTES_PER_TOKEN));
        }
        self.outcomes.entry(call.key).or_insert(outcome).clone()
    }

    fn note(&mut self, fault: CallError) -> String {
        let problem = fault.problem().to_owned();
        self.failures_in_a_row += usize::from(matches!(fault, CallError::Unavailable(_)));
        if matches!(fault, CallError::Fatal(_)) {
            self.stopped = Some(fault);
        } else if self.failures_in_a_row >= PATIENCE {
            self.stopped.get_or_insert(CallError::Unavailable(format!(
                "{PATIENCE} calls in a row failed: {problem}"
            )));
        }
        problem
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_repeat_of_each_round_has_its_own_key() {
        let of = |repeat, round| key("here", &Value::Null, &[7; 32], repeat, round);
        let keys = [of(0, 0), of(1, 0), of(0, 1), of(1, 1), of(0, 2), of(0, 1 << 32)];
        assert_eq!(std::collections::BTreeSet::from(keys).len(), keys.len());
        assert_eq!(of(1, 0), cache::digest(&[b"here", b"null", &[7; 32], &[1, 0, 0, 0]]));
    }
}
