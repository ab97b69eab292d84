//! One question to an OpenAI-compatible or Anthropic endpoint, with retries.

use std::time::{Duration, Instant};

use serde_json::{Value, json};
use ureq::http::{HeaderValue, Response, Uri};

use super::connection::Connection;
use super::form::{self, Api};
use crate::file::MIB;
use crate::service::cache::{self, Key};
use crate::service::client::{Backend, Fault, Prompt, Reply, Spent, Tokens};
use crate::service::http::{self, header};
use crate::service::{Consent, Error, excerpt};

pub(crate) struct Endpoint {
    settings: Connection,
    address: String,
    url: Uri,
    key: Option<String>,
    agent: ureq::Agent,
}

impl Endpoint {
    pub(crate) fn new(_: Consent, settings: Connection) -> Result<Self, Error> {
        let (address, url) = (settings.address()?, settings.full_url()?);
        let config = http::client(&url)
            .timeout_global(Some(Duration::from_secs_f64(settings.timeout)))
            .max_idle_connections(settings.concurrency)
            .max_idle_connections_per_host(settings.concurrency);
        let mut endpoint = Self { settings, address, url, key: None, agent: config.build().into() };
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
        if key.is_empty() || HeaderValue::from_str(&key).is_err() {
            let problem = format!("the environment variable {variable} is not set to a key");
            return Err(Error::new(problem, "Set it, or remove `api_key_env` if the server needs no key."));
        }
        self.key = Some(key);
        Ok(())
    }

    fn body(&self, system: &str, schema: Option<&Value>, message: &str) -> Value {
        let Connection { api, model, max_tokens, temperature, .. } = &self.settings;
        let limit = if self.settings.send_max_tokens { "max_tokens" } else { "max_completion_tokens" };
        let user = json!({"role": "user", "content": message});
        let mut body = match api {
            Api::OpenAi => json!({
                "model": model,
                limit: max_tokens,
                "messages": [{"role": "system", "content": system}, user],
            }),
            Api::Anthropic => json!({
                "model": model,
                "max_tokens": max_tokens,
                "system": [{"type": "text", "text": system, "cache_control": {"type": "ephemeral"}}],
                "messages": [user],
            }),
        };
        if let Some(temperature) = temperature {
            body["temperature"] = json!(temperature);
        }
        if let Some(schema) = schema {
            self.settings.reply.ask(*api, schema, &mut body);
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

    fn fault(&self, response: &Response<Value>) -> Fault {
        let (status, error) = (response.status().as_u16(), error_in(response.body()).unwrap_or(&Value::Null));
        let bare = format!("{} answered with status {status}", self.address);
        let told = match error["message"].as_str().or(error.as_str()) {
            Some(message) => format!("{bare}: {}", self.quote(message)),
            None => bare.clone(),
        };
        let is_spent = error["code"] == "insufficient_quota" || error["type"] == "insufficient_quota";
        let fatal = |problem, remedy| Fault::Fatal(Error::new(problem, remedy));
        let status = if response.status().is_success() { meant_status(error) } else { status };
        let other_form = self.settings.reply.remedy();
        if let (400 | 404 | 422 | 500 | 501, Some(remedy)) = (status, other_form)
            && self.settings.reply.is_refused_in(error)
        {
            return fatal(told, remedy);
        }
        // Not every server says which part of a request it does not take.
        let told = match (status, other_form) {
            (400 | 422 | 500 | 501, Some(remedy)) => format!("{}. {remedy}", told.trim_end_matches('.')),
            _ => told,
        };
        match status {
            // The server's own words here often hold part of the key.
            401 | 403 => fatal(bare, "Name the variable that holds a valid key in `api_key_env`."),
            300..=399 => {
                fatal(bare, "A redirect could take the key elsewhere. Put the final address in `url`.")
            }
            404 | 405 => fatal(told, "Check `url`, `api` and `model`."),
            _ if status == 402 || is_spent => fatal(told, "Add credit to the account, then run again."),
            408 | 409 | 429 | 500.. => Fault::Unavailable(told),
            _ => Fault::Rejected(told),
        }
    }

    /// Another party's words, without the key.
    fn quote(&self, message: &str) -> String {
        excerpt(&self.key.as_ref().map_or_else(|| message.to_owned(), |key| message.replace(key, "[key]")))
    }

    fn tokens(&self, body: &Value) -> Option<Tokens> {
        let (usage, cached) = (&body["usage"], "/prompt_tokens_details/cached_tokens");
        match self.settings.api {
            Api::OpenAi => Tokens::read(usage, &["/prompt_tokens"], cached, "/completion_tokens"),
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
        let body = self.body("", prompt.schema.as_ref().and(Some(&Value::Null)), message).to_string();
        let (repeat, later_round) = (repeat.to_le_bytes(), (round != 0).then(|| round.to_le_bytes()));
        let mut parts = vec![self.address.as_bytes(), body.as_bytes(), &prompt.hash, &repeat];
        parts.extend(later_round.as_ref().map(|round| &round[..]));
        cache::digest(&parts)
    }

    /// The tokens are those of every attempt, and the time is that of the last.
    fn ask(&self, prompt: &Prompt, message: &str, spent: &mut Spent) -> Result<Reply, Fault> {
        let body = self.body(&prompt.text, prompt.schema.as_ref(), message).to_string();
        let mut retries = http::Retries::up_to(self.settings.retries);
        loop {
            let started = Instant::now();
            let response = match self.post(&body) {
                Ok(response) => response,
                Err(_) if retries.wait(None) => continue,
                Err(error) => {
                    let cause = self.quote(&error.to_string());
                    return Err(Fault::Unavailable(format!("no answer from {}: {cause}", self.address)));
                }
            };
            spent.microseconds = started.elapsed().as_micros() as u64;
            spent.add(self.tokens(response.body()), None);
            if response.status().is_success() && error_in(response.body()).is_none() {
                return self.reply(response.body());
            }
            let fault = self.fault(&response);
            let is_transient = matches!(fault, Fault::Unavailable(_));
            let again = header(&response, "x-should-retry").map_or(is_transient, |asked| asked == "true");
            if !(again && retries.wait(http::asked_wait(&response))) {
                return Err(fault);
            }
        }
    }
}

/// A gateway that has already sent status 200 reports a failure in the body, or in its choice.
fn error_in(body: &Value) -> Option<&Value> {
    let is_told =
        |error: &&Value| error.as_object().is_some_and(|keys| !keys.is_empty()) || error.as_str() > Some("");
    [&body["error"], &body["choices"][0]["error"]].into_iter().find(is_told)
}

/// The status that such an error stands for.
fn meant_status(error: &Value) -> u16 {
    let code = error["code"].to_string().trim_matches('"').parse().ok();
    let names = format!("{} {}", error["type"], error["code"]).to_ascii_lowercase();
    let named = |words: &[&str]| words.iter().any(|word| names.contains(word));
    match code {
        Some(status @ 400..600) => status,
        _ if named(&["authentication", "api_key", "permission"]) => 401,
        _ if named(&["not_found"]) => 404,
        _ if named(&["rate_limit", "overloaded", "server_error", "api_error", "timeout", "unavailable"]) => {
            503
        }
        _ => 400,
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
