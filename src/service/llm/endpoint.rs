//! One question to an OpenAI-compatible or Anthropic endpoint, with retries.

use std::thread;
use std::time::{Duration, Instant, SystemTime};

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use ureq::http::{HeaderValue, Response, Uri};

use super::connection::{Api, Connection};
use super::form;
use crate::file::MIB;
use crate::service::http::{self, header};
use crate::service::{Consent, Error, excerpt};

/// The first and the longest wait that routeval picks, and the longest that a server may ask for.
const BACKOFF: (f64, f64) = (0.5, 8.0);
const LONGEST_WAIT: f64 = 120.0;

/// Tokens as the server counted them.
#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize)]
pub(crate) struct Usage {
    /// Includes those that the provider read from its prompt cache.
    pub input: u64,
    pub cached_input: u64,
    pub output: u64,
}

pub(crate) struct Completion {
    pub text: String,
    /// The arguments of each.
    pub tool_calls: Vec<Value>,
    /// It ran into `max_tokens`.
    pub cut_off: bool,
    /// The provider withheld some or all of it.
    pub filtered: bool,
    pub usage: Option<Usage>,
    /// The attempt that succeeded, without the waits before it.
    pub took: Duration,
}

pub(super) enum CallError {
    /// About this request alone, such as a prompt that is too long.
    Rejected(String),
    /// The server is down or overloaded, and the retries are used up.
    Unavailable(String),
    /// No other call would fare better.
    Fatal(Error),
}

impl CallError {
    pub(super) fn problem(&self) -> &str {
        let (Self::Rejected(problem) | Self::Unavailable(problem) | Self::Fatal(Error { problem, .. })) =
            self;
        problem
    }
}

pub(super) struct Endpoint {
    pub settings: Connection,
    pub address: String,
    url: Uri,
    key: Option<String>,
    agent: ureq::Agent,
}

impl Endpoint {
    pub(super) fn new(_: Consent, settings: Connection) -> Result<Self, Error> {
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
        if self.url.scheme_str() != Some("https") && !http::is_loopback(&self.url) {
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

    pub(super) fn body(&self, system: &str, schema: Option<&Value>, message: &str) -> Value {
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

    pub(super) fn complete(&self, body: &Value) -> Result<Completion, CallError> {
        let body = body.to_string();
        let mut retried = 0;
        loop {
            let started = Instant::now();
            let (fault, wait) = match self.post(&body) {
                Ok(response) if response.status().is_success() && error_in(response.body()).is_none() => {
                    return self.completion(response.body(), started.elapsed());
                }
                Ok(response) => {
                    let fault = self.fault(&response);
                    let transient = matches!(fault, CallError::Unavailable(_));
                    let again =
                        header(&response, "x-should-retry").map_or(transient, |asked| asked == "true");
                    (fault, again.then(|| asked_wait(&response).unwrap_or_else(|| backoff(retried))))
                }
                Err(error) => {
                    let problem =
                        format!("no answer from {}: {}", self.address, self.quote(&error.to_string()));
                    (CallError::Unavailable(problem), Some(backoff(retried)))
                }
            };
            match wait.filter(|wait| retried < self.settings.retries && *wait <= LONGEST_WAIT) {
                Some(wait) => thread::sleep(Duration::from_secs_f64(wait)),
                None => return Err(fault),
            }
            retried += 1;
        }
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

    fn fault(&self, response: &Response<Value>) -> CallError {
        let (status, error) = (response.status().as_u16(), error_in(response.body()).unwrap_or(&Value::Null));
        let bare = format!("{} answered with status {status}", self.address);
        let told = match error["message"].as_str().or(error.as_str()) {
            Some(message) => format!("{bare}: {}", self.quote(message)),
            None => bare.clone(),
        };
        let is_spent = error["code"] == "insufficient_quota" || error["type"] == "insufficient_quota";
        let fatal = |problem, remedy| CallError::Fatal(Error::new(problem, remedy));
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
            408 | 409 | 429 | 500.. => CallError::Unavailable(told),
            _ => CallError::Rejected(told),
        }
    }

    /// Another party's words, without the key.
    fn quote(&self, message: &str) -> String {
        excerpt(&self.key.as_ref().map_or_else(|| message.to_owned(), |key| message.replace(key, "[key]")))
    }

    fn completion(&self, body: &Value, took: Duration) -> Result<Completion, CallError> {
        let usage = &body["usage"];
        let count = |count: &Value| count.as_u64().unwrap_or(0).min(u32::MAX.into());
        let (content, ending, usage) = match self.settings.api {
            Api::OpenAi => (
                body["choices"][0].get("message").map(|message| &message["content"]),
                body["choices"][0]["finish_reason"].as_str(),
                usage.get("prompt_tokens").map(|input| Usage {
                    input: count(input),
                    cached_input: count(&usage["prompt_tokens_details"]["cached_tokens"]),
                    output: count(&usage["completion_tokens"]),
                }),
            ),
            Api::Anthropic => (
                body.get("content"),
                body["stop_reason"].as_str(),
                usage.get("input_tokens").map(|input| Usage {
                    input: count(input)
                        + count(&usage["cache_creation_input_tokens"])
                        + count(&usage["cache_read_input_tokens"]),
                    cached_input: count(&usage["cache_read_input_tokens"]),
                    output: count(&usage["output_tokens"]),
                }),
            ),
        };
        let text = match content {
            Some(Value::Array(blocks)) => {
                let texts = blocks.iter().filter(|block| block["type"] == "text");
                texts.filter_map(|block| block["text"].as_str()).collect()
            }
            Some(text) => text.as_str().unwrap_or_default().to_owned(),
            None => {
                let problem = format!("{} answered in another form than `api` says", self.address);
                return Err(CallError::Unavailable(problem));
            }
        };
        let cut_off = matches!(ending, Some("length" | "max_tokens" | "model_context_window_exceeded"));
        let filtered = matches!(ending, Some("content_filter" | "refusal"));
        let tool_calls = form::tool_calls(self.settings.api, body);
        Ok(Completion { text, tool_calls, cut_off, filtered, usage, took })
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

/// In seconds.
fn backoff(retried: u32) -> f64 {
    (BACKOFF.0 * f64::from(1 << retried)).min(BACKOFF.1) * (1.0 - fastrand::f64() / 4.0)
}

fn asked_wait<T>(response: &Response<T>) -> Option<f64> {
    let number = |name| header(response, name)?.parse().ok().filter(|wait: &f64| *wait >= 0.0);
    let until_date = || {
        let date = httpdate::parse_http_date(header(response, "retry-after")?).ok()?;
        Some(date.duration_since(SystemTime::now()).unwrap_or_default().as_secs_f64())
    };
    number("retry-after-ms").map(|wait| wait / 1e3).or_else(|| number("retry-after")).or_else(until_date)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn waits_as_the_server_asks_or_else_backs_off() {
        let asked =
            |name, value: &str| asked_wait(&Response::builder().header(name, value).body(()).unwrap());
        assert_eq!(asked("retry-after-ms", "250"), Some(0.25));
        assert_eq!(asked("retry-after", "3"), Some(3.0));
        assert_eq!(asked("retry-after", "Sun, 06 Nov 1994 08:49:37 GMT"), Some(0.0));
        let later = httpdate::fmt_http_date(SystemTime::now() + Duration::from_secs(3600));
        assert!(asked("retry-after", &later) > Some(LONGEST_WAIT));
        for nonsense in ["-1", "NaN", "soon"] {
            assert_eq!(asked("retry-after", nonsense), None);
        }
        for (retried, longest) in [(0, 0.5), (1, 1.0), (4, 8.0), (9, 8.0)] {
            assert!((longest * 0.75..=longest).contains(&backoff(retried)));
        }
    }
}
