//! Which model to ask, where, and how much.

use serde::Deserialize;
use ureq::http::Uri;

use super::form::{Api, Form};
use crate::service::client::Limits;
use crate::service::{Error, check};

#[derive(Debug, Clone, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Connection {
    pub api: Api,
    /// There is no default: a request goes only where the user said.
    pub url: String,
    pub model: String,
    /// The environment variable that holds the key. Without it none is sent.
    pub api_key_env: Option<String>,
    pub(super) anthropic_version: String,
    pub reply: Form,
    /// Without it, a reply that is cut off is asked for again with more room.
    pub max_tokens: Option<u32>,
    /// Under that name, for a server that does not know `max_completion_tokens`.
    pub send_max_tokens: bool,
    /// Sent only when set, because some models refuse any.
    pub temperature: Option<f64>,
    /// How much a reasoning model thinks, in the provider's word.
    pub effort: Option<String>,
    pub(super) concurrency: usize,
    pub(super) retries: u32,
    pub(super) max_calls: usize,
    /// Seconds for one attempt.
    pub(super) timeout: f64,
    pub(super) cache: bool,
}

impl Default for Connection {
    fn default() -> Self {
        Self {
            api: Api::OpenAi,
            url: String::new(),
            model: String::new(),
            api_key_env: None,
            anthropic_version: "2023-06-01".to_owned(),
            reply: Form::Schema,
            max_tokens: None,
            send_max_tokens: false,
            temperature: None,
            effort: None,
            concurrency: 4,
            retries: 2,
            max_calls: 1000,
            timeout: 300.0,
            cache: true,
        }
    }
}

impl Connection {
    /// The tokens that a reply may take at first. Some servers refuse a limit that their context could not hold.
    pub(crate) fn first_room(&self) -> u32 {
        self.max_tokens.unwrap_or(1024)
    }

    pub(super) fn most_room(&self) -> u32 {
        self.max_tokens.unwrap_or(16_384)
    }

    pub(crate) fn limits(&self) -> Limits {
        Limits { max_calls: self.max_calls, concurrency: self.concurrency, cache: self.cache }
    }

    /// Checks the settings, and gives the URL without its query, which may hold a secret.
    pub(crate) fn address(&self) -> Result<String, Error> {
        check("max_tokens", self.first_room(), 1..=1_000_000)?;
        check("temperature", self.temperature.unwrap_or(0.0), 0.0..=2.0)?;
        check("concurrency", self.concurrency, 1..=256)?;
        check("retries", self.retries, 0..=10)?;
        check("timeout", self.timeout, 0.001..=86_400.0)?;
        Ok(self.full_url()?.to_string().split('?').next().unwrap_or_default().to_owned())
    }

    pub(super) fn full_url(&self) -> Result<Uri, Error> {
        let remedy = "Write it like http://localhost:8080/v1, with no password. Name a key in `api_key_env`.";
        full_url(&self.url, self.api)
            .ok_or_else(|| Error::new("`url` is not a plain http or https address", remedy))
    }
}

/// Takes a bare host, the API's base or the whole address.
fn full_url(written: &str, api: Api) -> Option<Uri> {
    let url: Uri = written.trim().parse().ok()?;
    let scheme = url.scheme_str().filter(|scheme| ["http", "https"].contains(scheme))?;
    let host = url.authority().filter(|host| !host.as_str().contains('@'))?;
    let method = if api == Api::OpenAi { "/chat/completions" } else { "/messages" };
    let path = url.path().trim_end_matches('/');
    let base = if path.is_empty() { "/v1" } else { path.strip_suffix(method).unwrap_or(path) };
    let query = url.query().map(|query| format!("?{query}")).unwrap_or_default();
    format!("{scheme}://{host}{base}{method}{query}").parse().ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn completes_any_form_of_the_address() {
        let full = |written, api| full_url(written, api).map(|url| url.to_string());
        for written in
            ["http://localhost:1", "http://localhost:1/v1/", "http://localhost:1/v1/chat/completions"]
        {
            assert_eq!(full(written, Api::OpenAi).unwrap(), "http://localhost:1/v1/chat/completions");
        }
        assert_eq!(
            full("http://localhost/x?v=1", Api::Anthropic).unwrap(),
            "http://localhost/x/messages?v=1"
        );
        for written in ["localhost:1", "ftp://localhost", "http://me:secret@localhost", "http://a b"] {
            assert_eq!(full(written, Api::OpenAi), None);
        }
    }
}
