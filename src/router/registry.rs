//! Which routers exist, by name, and how each is built.

use std::collections::BTreeMap;

use serde::de::Error as _;
use serde::{Deserialize, Deserializer};

use super::Router;
use super::bm25::{self, Bm25};
use super::fuzzy::{self, Fuzzy};
use super::gbrain::GbrainRouter;
use super::trigger::TriggerRouter;
use crate::catalog::Catalog;
use crate::progress::Progress;
use crate::{Error, runtime, text};

/// The routers of a run that names none. They work offline.
pub(crate) const DEFAULT_ROUTERS: [&str; 3] = ["trigger", "bm25", "fuzzy"];

const KINDS: [&str; 4] = ["trigger", "bm25", "fuzzy", "gbrain"];

/// The `[router.NAME]` tables of the configuration.
#[derive(Debug, Clone, Default)]
pub(crate) struct Definitions(BTreeMap<String, Definition>);

#[derive(Debug, Clone)]
enum Definition {
    Trigger,
    Bm25(bm25::Settings),
    Fuzzy(fuzzy::Settings),
    Gbrain,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct NoSettings {}

impl Definition {
    /// A table's `kind` defaults to its name.
    fn parse(name: &str, mut table: toml::Table) -> Result<Self, String> {
        let kind = table.remove("kind");
        let kind = kind.as_ref().map_or(Some(name), toml::Value::as_str).unwrap_or_default();
        let definition = match kind {
            "trigger" => table.try_into().map(|NoSettings {}| Self::Trigger),
            "bm25" => table.try_into().map(Self::Bm25),
            "fuzzy" => table.try_into().map(Self::Fuzzy),
            "gbrain" => table.try_into().map(|NoSettings {}| Self::Gbrain),
            _ => return Err(format!("unknown kind `{kind}`, expected one of `{}`", KINDS.join("`, `"))),
        };
        definition.map_err(|error| error.message().to_owned())
    }
}

impl<'de> Deserialize<'de> for Definitions {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let tables = BTreeMap::<String, toml::Table>::deserialize(deserializer)?;
        let definitions = tables.into_iter().map(|(name, table)| match Definition::parse(&name, table) {
            Ok(definition) => Ok((name, definition)),
            Err(problem) => Err(D::Error::custom(format!("[router.{name}]: {problem}"))),
        });
        definitions.collect::<Result<_, _>>().map(Self)
    }
}

/// What a router may draw on while it is built.
#[derive(Clone, Copy)]
pub(crate) struct Context<'a> {
    pub catalog: &'a Catalog,
    pub definitions: &'a Definitions,
    pub runtime: &'a runtime::Settings,
    /// The folder that paths in the definitions are relative to.
    pub config_folder: &'a std::path::Path,
    /// Whether `--router` asked for it. Configuration alone must not start a program or call a host.
    pub requested: bool,
    pub progress: &'a dyn Progress,
}

pub(crate) fn build(name: &str, context: Context<'_>) -> Result<Box<dyn Router>, Error> {
    let Context { catalog, definitions, .. } = context;
    let definition =
        definitions.0.get(name).cloned().or_else(|| Definition::parse(name, toml::Table::new()).ok());
    let Some(definition) = definition else {
        let configured = definitions.0.keys().map(String::as_str).filter(|name| !KINDS.contains(name));
        let names: Vec<_> = KINDS.into_iter().chain(configured).collect();
        let remedy = format!(
            "{}The routers are {}.",
            text::did_you_mean(name, names.iter().copied()),
            names.join(", ")
        );
        return Err(Error::usage(format!("there is no router named `{name}`"), remedy));
    };
    Ok(match definition {
        Definition::Trigger => Box::new(TriggerRouter::new(catalog)?),
        Definition::Bm25(settings) => Box::new(Bm25::new(catalog, &settings)?),
        Definition::Fuzzy(settings) => Box::new(Fuzzy::new(catalog, &settings)?),
        Definition::Gbrain => Box::new(GbrainRouter::new(catalog)?),
    })
}
