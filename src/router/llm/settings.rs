//! The `llm` router's table in the configuration.

use serde::de::Error as _;
use serde::{Deserialize, Deserializer, Serialize};

use crate::Error;
use crate::router::build::BuildContext;
use crate::service::llm::{Connection, Form};

/// What the model is shown.
#[derive(Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Show {
    #[default]
    Manifest,
    Resolver,
    /// The manifest, and the resolver only when the manifest has no match.
    Tiered,
    /// Another router's best candidates.
    Shortlist,
}

#[derive(Clone, Deserialize)]
#[serde(remote = "Self")]
pub(super) struct Settings {
    #[serde(default)]
    pub show: Show,
    pub shortlist_router: Option<String>,
    pub shortlist_size: Option<usize>,
    pub repeats: Option<u32>,
    #[serde(skip)]
    pub connection: Connection,
}

/// The table holds the connection's keys too. `serde(flatten)` would not name the key at fault.
impl<'de> Deserialize<'de> for Settings {
    fn deserialize<D: Deserializer<'de>>(table: D) -> Result<Self, D::Error> {
        const KEYS: [&str; 4] = ["show", "shortlist_router", "shortlist_size", "repeats"];
        let (own, rest): (toml::Table, toml::Table) =
            toml::Table::deserialize(table)?.into_iter().partition(|(key, _)| KEYS.contains(&key.as_str()));
        let all_keys = format!("`{}`, `url`, ", KEYS.join("`, `"));
        let connection = rest
            .try_into()
            .map_err(|error| D::Error::custom(error.to_string().replace("`url`, ", &all_keys)))?;
        Ok(Self { connection, ..Self::deserialize(own).map_err(D::Error::custom)? })
    }
}

impl Settings {
    /// Checks the settings, and fills in the shortlist's defaults when there is one.
    pub(super) fn complete(mut self, site: BuildContext<'_>) -> Result<Self, Error> {
        if self.connection.url.is_empty() {
            return Err(site.missing("url", "\"http://localhost:8080/v1\""));
        }
        if self.connection.model.is_empty() {
            return Err(site.missing("model", "\"the name that the server knows it by\""));
        }
        if self.show == Show::Shortlist {
            self.shortlist_router.get_or_insert_with(|| "fuzzy".to_owned());
            site.check("shortlist_size", *self.shortlist_size.get_or_insert(5), 1..=1000)?;
        } else if self.shortlist_router.is_some() || self.shortlist_size.is_some() {
            return Err(site.error("a shortlist is set up, but not shown", "Add show = \"shortlist\"."));
        }
        site.check("repeats", self.repeats(), 1..=100).map(|()| self)
    }

    pub(super) fn repeats(&self) -> u32 {
        self.repeats.unwrap_or(1)
    }

    /// Those that bear on the answers.
    pub(super) fn recorded(&self) -> serde_json::Value {
        let Connection { api, model, reply, effort, temperature, send_max_tokens, .. } = &self.connection;
        let mut recorded = serde_json::json!({
            "api": api, "model": model, "show": self.show,
            "shortlist_router": self.shortlist_router, "shortlist_size": self.shortlist_size,
            "repeats": self.repeats(), "max_tokens": self.connection.first_room(), "effort": effort, "temperature": temperature,
            "send_max_tokens": send_max_tokens.then_some(true),
            // A record without the key was made with text.
            "reply": (*reply != Form::Text).then_some(reply),
        });
        if let Some(keys) = recorded.as_object_mut() {
            keys.retain(|key, value| !value.is_null() || key == "temperature");
        }
        recorded
    }
}
