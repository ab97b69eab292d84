//! The `llm` router's table in the configuration.

use std::sync::Arc;
use std::sync::atomic::AtomicUsize;

use serde::{Deserialize, Serialize};

use crate::Error;
use crate::router::registry::BuildContext;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Api {
    OpenAi,
    Anthropic,
}

/// What the model is shown.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Show {
    Manifest,
    Resolver,
    /// The manifest, and the resolver only when the manifest has no match.
    Tiered,
    /// Another router's best candidates.
    Shortlist,
}

/// The record gets those that bear on the answers.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Settings {
    pub(super) api: Api,
    /// There is no default: a request goes only where the user said.
    #[serde(skip_serializing)]
    pub(super) url: String,
    pub(super) model: String,
    /// The environment variable that holds the key. Without it none is sent.
    #[serde(skip_serializing)]
    pub(super) api_key_env: Option<String>,
    #[serde(skip_serializing)]
    pub(super) anthropic_version: String,
    pub(super) show: Show,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) shortlist_router: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) shortlist_size: Option<usize>,
    pub(super) repeats: u32,
    pub(super) max_tokens: u32,
    /// Sent only when set, because some models refuse any.
    pub(super) temperature: Option<f64>,
    #[serde(skip_serializing)]
    pub(super) concurrency: usize,
    #[serde(skip_serializing)]
    pub(super) retries: u32,
    #[serde(skip_serializing)]
    pub(super) max_calls: usize,
    /// The calls so far. Every router built from this table shares it, as `sweep` and `tier` build many.
    #[serde(skip)]
    pub(super) calls: Arc<AtomicUsize>,
    /// Seconds for one attempt.
    #[serde(skip_serializing)]
    pub(super) timeout: f64,
    #[serde(skip_serializing)]
    pub(super) cache: bool,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            api: Api::OpenAi,
            url: String::new(),
            model: String::new(),
            api_key_env: None,
            anthropic_version: "2023-06-01".to_owned(),
            show: Show::Manifest,
            shortlist_router: None,
            shortlist_size: None,
            repeats: 1,
            max_tokens: 1024,
            temperature: None,
            concurrency: 4,
            retries: 2,
            max_calls: 1000,
            calls: Arc::default(),
            timeout: 60.0,
            cache: true,
        }
    }
}

impl Settings {
    /// Checks the settings, and fills in the shortlist's defaults when there is one.
    pub(super) fn complete(mut self, site: BuildContext<'_>) -> Result<Self, Error> {
        if self.url.is_empty() {
            return Err(site.missing("url", "\"http://localhost:8080/v1\""));
        }
        if self.model.is_empty() {
            return Err(site.missing("model", "\"the name that the server knows it by\""));
        }
        if self.show == Show::Shortlist {
            self.shortlist_router.get_or_insert_with(|| "fuzzy".to_owned());
            site.check("shortlist_size", *self.shortlist_size.get_or_insert(5), 1..=1000)?;
        } else if self.shortlist_router.is_some() || self.shortlist_size.is_some() {
            return Err(site.error("a shortlist is set up, but not shown", "Add show = \"shortlist\"."));
        }
        site.check("repeats", self.repeats, 1..=100)?;
        site.check("max_tokens", self.max_tokens, 1..=1_000_000)?;
        site.check("temperature", self.temperature.unwrap_or(0.0), 0.0..=2.0)?;
        site.check("concurrency", self.concurrency, 1..=256)?;
        site.check("retries", self.retries, 0..=10)?;
        site.check("timeout", self.timeout, 0.001..=86_400.0)?;
        Ok(self)
    }
}
