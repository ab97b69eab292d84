//! One question to an OpenAI-compatible or Anthropic endpoint, with retries.

use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use serde_json::{Value, json};
use ureq::http::{HeaderValue, Response, Uri};

use super::connection::Connection;
use super::fault::{self, error_in};
use super::form::{self, Api};
use crate::file::MIB;
use crate::service::cache::{self, Key};
use crate::service::client::{Backend, Fault, Prompt, Reply, Spent, Tokens};
use crate::service::http::{self, header};
use crate::service::{Consent, Error, excerpt};
use crate::text::Turn;

pub(crate) struct Endpoint {
    settings: Connection,
    address: String,
    url: Uri,
    key: Option<String>,
    agent: ureq::Agent,
    /// The way of asking that has served so far.
    way: Mutex<Way>,
}

/// In seconds. A shorter wait is not worth a word.
const NOTICED_WAIT: f64 = 5.0;

/// OpenAI's limit on the `enum` values of one schema.
const MOST_LISTED_VALUES: usize = 1000;

/// What is fitted to a server and its model as their replies come in. It is no part of the cache's key.
#[derive(Clone, Copy)]
struct Way {
    /// The limit on a reply's tokens, which its reasoning counts towards.
    room: u32,
    /// The limit goes under the name `max_tokens`.
    has_older_name: bool,
    /// A schema lists the names that it allows.
    lists_names: bool,
}

impl Way {
    fn first(settings: &Connection) -> Self {
        Self { room: settings.first_room(), has_older_name: settings.send_max_tokens, lists_names: true }
    }
}

impl Endpoint {
    pub(crate) fn new(_: Consent, settings: Connection) -> Result<Self, Error> {
        let (address, url) = (settings.address()?, settings.full_url()?);
        let config = http::client(&url)
            .timeout_global(Some(Duration::from_secs_f64(settings.timeout)))
            .max_idle_connections(settings.concurrency)
            .max_idle_connections_per_host(settings.concurrency);
        let way = Mutex::new(Way::first(&settings));
        let mut endpoint = Self { way, settings, address, url, key: None, agent: config.build().into() };
        endpoint.read_key().map(|()| endpoint)
    }

    fn read_key(&mut self) -> Result<(), Error> {
        let Some(variable) = &self.settings.api_key_env else { return Ok(()) };
        // Anything else may be the key itself, pasted here, so it is not repeated.
        if variable.is_empty() || !variable.bytes().all(|b| matches!(b, b'A'..=b'Z' | b'0'..=b'9' | b'_')) {
            let remedy = "Give a name in capitals, such as OPENAI_API_KEY, and never the key itself.";
            return Err(Error::new("`api_key_env` is not the name of an environment variable", remedy));
        }
        if !http::is_confidential(&self.url) {
            let problem = format!("the key would travel unencrypted to {}", self.address);
            return Err(Error::new(problem, "Use an https `url`, or remove `api_key_env`."));
        }
        let key = std::env::var(variable).unwrap_or_default().trim().to_owned();
        if (key.is_empty() || HeaderValue::from_str(&key).is_err()) && !crate::dry_run::is_on() {
            let problem = format!("the environment variable {variable} is not set to a key");
            return Err(Error::new(problem, "Set it, or remove `api_key_env` if the server needs no key."));
        }
        self.key = Some(key);
        Ok(())
    }

    fn way(&self) -> MutexGuard<'_, Way> {
        self.way.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn body(&self, way: Way, system: &str, schema: Option<&Value>, before: &[Turn], message: &str) -> Value {
        let Connection { api, model, effort, temperature, .. } = &self.settings;
        let limit = if way.has_older_name { "max_tokens" } else { "max_completion_tokens" };
        let user = json!({"role": "user", "content": message});
        let earlier = before.iter().map(|turn| json!({"role": turn.role.name(), "content": turn.text}));
        let turns: Vec<_> = earlier.chain([user]).collect();
        let mut body = match api {
            Api::OpenAi => json!({
                "model": model,
                limit: way.room,
                "messages": ([&[json!({"role": "system", "content": system})][..], &turns].concat()),
            }),
            Api::Anthropic => json!({
                "model": model,
                "max_tokens": way.room,
                "system": [{"type": "text", "text": system, "cache_control": {"type": "ephemeral"}}],
                "messages": turns,
            }),
        };
        if let Some(temperature) = temperature {
            body["temperature"] = json!(temperature);
        }
        if let Some(schema) = schema {
            let open = (!way.lists_names).then(|| form::without_lists(schema));
            self.settings.reply.ask(*api, open.as_ref().unwrap_or(schema), &mut body);
        }
        match (effort, api) {
            (Some(effort), Api::OpenAi) => body["reasoning_effort"] = json!(effort),
            (Some(effort), Api::Anthropic) => body["output_config"]["effort"] = json!(effort),
            (None, _) => {}
        }
        body
    }

    fn post(&self, body: &str) -> Result<Response<Value>, ureq::Error> {
        let mut request = self.agent.post(&self.url).content_type("application/json");
        if self.settings.api == Api::Anthropic {
            request = request.header("anthropic-version", &self.settings.anthropic_version);
        }
        request = match (&self.key, self.settings.api) {
            (Some(key), Api::OpenAi) => request.header("authorization", format!("Bearer {key}")),
            (Some(key), Api::Anthropic) => request.header("x-api-key", key),
            (None, _) => request,
        };
        let (head, body) = request.send(body)?.into_parts();
        let bytes = body.into_with_config().limit(8 * MIB).read_to_vec()?;
        Ok(Response::from_parts(head, serde_json::from_slice(&bytes).unwrap_or_default()))
    }

    /// One reply, after as many retries as it takes. `way` loses its lists if the server finds them too long.
    fn exchange(
        &self,
        way: &mut Way,
        prompt: &Prompt,
        message: &str,
        spent: &mut Spent,
        on_wait: &dyn Fn(f64),
    ) -> Result<Reply, Fault> {
        let mut retries = http::Retries::up_to(self.settings.retries);
        loop {
            let body =
                self.body(*way, &prompt.text, prompt.schema.as_ref(), &prompt.before, message).to_string();
            let started = Instant::now();
            spent.replies += 1;
            let response = match self.post(&body) {
                Ok(response) => response,
                Err(_) if retries.wait(None) => continue,
                Err(error) => {
                    let cause = self.quote(&error.to_string());
                    return Err(Fault::Unavailable(format!("no answer from {}: {cause}", self.address)));
                }
            };
            let (body, sent) = (response.body(), response.status().as_u16());
            let (tokens, usage) = (self.tokens(body), &body["usage"]);
            spent.microseconds = started.elapsed().as_micros() as u64;
            spent.first_input = tokens.map(|tokens| tokens.input);
            spent.add(tokens, usage["cost"].as_f64());
            if response.status().is_success() && error_in(body).is_none() {
                // Ollama ignores the limit under its newer name, and says nothing.
                way.has_older_name |= usage["completion_tokens"].as_u64() > Some(way.room.into());
                return self.reply(body);
            }
            let error = error_in(body).unwrap_or(&Value::Null);
            if way.lists_names && prompt.schema.is_some() && fault::is_about_size(error) {
                way.lists_names = false;
                continue;
            }
            let bare = format!("{} answered with status {sent}", self.address);
            let told =
                fault::message(error).map_or(bare.clone(), |said| format!("{bare}: {}", self.quote(said)));
            let status = fault::meant_status(sent, error);
            let fault = fault::of(status, error, self.settings.reply, bare, told);
            let is_transient = matches!(fault, Fault::Unavailable(_));
            let again = header(&response, "x-should-retry").map_or(is_transient, |asked| asked == "true");
            let wait = http::asked_wait(&response).or((status == 429).then(|| retries.for_a_rate_limit()));
            wait.filter(|wait| again && *wait >= NOTICED_WAIT && retries.allow(*wait))
                .into_iter()
                .for_each(on_wait);
            if !(again && retries.wait(wait)) {
                return Err(fault);
            }
        }
    }

    /// Another party's words, without the key.
    fn quote(&self, message: &str) -> String {
        excerpt(&self.key.as_ref().map_or_else(|| message.to_owned(), |key| message.replace(key, "[key]")))
    }

    fn tokens(&self, body: &Value) -> Option<Tokens> {
        let (usage, cached) = (&body["usage"], "/prompt_tokens_details/cached_tokens");
        match self.settings.api {
            Api::OpenAi => {
                let tokens = Tokens::read(usage, &["/prompt_tokens"], cached, "/completion_tokens")?;
                // Some providers count a model's reasoning in the total alone.
                let rest = usage["total_tokens"].as_u64().unwrap_or(0).saturating_sub(tokens.input);
                Some(Tokens { output: tokens.output.max(rest), ..tokens })
            }
            Api::Anthropic => Tokens::of_anthropic(usage),
        }
    }

    fn reply(&self, body: &Value) -> Result<Reply, Fault> {
        let choice = &body["choices"][0];
        let (content, ending) = match self.settings.api {
            Api::OpenAi => {
                (choice.get("message").map(|message| &message["content"]), &choice["finish_reason"])
            }
            Api::Anthropic => (body.get("content"), &body["stop_reason"]),
        };
        let text = match content {
            Some(Value::Array(blocks)) => {
                let texts = blocks.iter().filter(|block| block["type"] == "text");
                texts.filter_map(|block| block["text"].as_str()).collect()
            }
            Some(text) => text.as_str().unwrap_or_default().to_owned(),
            None => {
                let problem = format!("{} answered in another form than `api` says", self.address);
                return Err(Fault::Unavailable(problem));
            }
        };
        if matches!(ending.as_str(), Some("content_filter" | "refusal")) {
            return Err(Fault::Rejected("the provider's content filter withheld the reply".to_owned()));
        }
        let cut_off =
            matches!(ending.as_str(), Some("length" | "max_tokens" | "model_context_window_exceeded"));
        Ok(Reply { text, tool_calls: form::tool_calls(self.settings.api, body), cut_off, _guard: None })
    }
}

impl Backend for Endpoint {
    fn cache_name(&self) -> &'static str {
        "llm-v1"
    }

    fn key(&self, prompt: &Prompt, message: &str, repeat: u32, round: u64) -> Key {
        // The prompt's hash stands for its text and schema.
        let way = Way::first(&self.settings);
        let body =
            self.body(way, "", prompt.schema.as_ref().and(Some(&Value::Null)), &[], message).to_string();
        let (repeat, later_round) = (repeat.to_le_bytes(), (round != 0).then(|| round.to_le_bytes()));
        let mut parts = vec![self.address.as_bytes(), body.as_bytes(), &prompt.hash, &repeat];
        parts.extend(later_round.as_ref().map(|round| &round[..]));
        cache::digest(&parts)
    }

    /// The tokens are those of every attempt, and the time is that of the last.
    fn ask(
        &self,
        prompt: &Prompt,
        message: &str,
        spent: &mut Spent,
        on_wait: &dyn Fn(f64),
    ) -> Result<Reply, Fault> {
        let mut way = *self.way();
        way.lists_names &= prompt.schema.as_ref().map_or(0, form::listed_values) <= MOST_LISTED_VALUES;
        let mut reply = self.exchange(&mut way, prompt, message, spent, on_wait)?;
        while reply.cut_off && way.room < self.settings.most_room() {
            way.room *= 4;
            match self.exchange(&mut way, prompt, message, spent, on_wait) {
                // The model has no more room to give.
                Err(Fault::Rejected(_)) => break,
                longer => reply = longer?,
            }
        }
        if !reply.cut_off {
            let mut known = self.way();
            known.room = known.room.max(way.room);
            known.has_older_name |= way.has_older_name;
            known.lists_names &= way.lists_names;
        }
        Ok(reply)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Users have paid for the answers that are stored under these keys.
    #[test]
    fn the_keys_of_the_cache_never_change() {
        let settings =
            Connection { url: "http://localhost:1".into(), model: "m".into(), ..Connection::default() };
        let endpoint = Endpoint::new(Consent(()), settings).unwrap();
        let prompt = Prompt::new("p".into(), None, &crate::text::Redactor::OFF);
        let body = br#"{"model":"m","max_completion_tokens":1024,"messages":[{"role":"system","content":""},{"role":"user","content":"hi"}]}"#;
        let parts: [&[u8]; 5] = [
            b"http://localhost:1/v1/chat/completions",
            body,
            &cache::digest(&[b"p"]),
            &[1, 0, 0, 0],
            &[2, 0, 0, 0, 0, 0, 0, 0],
        ];
        assert_eq!(endpoint.key(&prompt, "hi", 1, 0), cache::digest(&parts[..4]));
        assert_eq!(endpoint.key(&prompt, "hi", 1, 2), cache::digest(&parts));
    }
}
