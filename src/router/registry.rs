//! Which routers exist, by name.

use std::collections::BTreeMap;
use std::fmt;

use serde::de::{DeserializeSeed, Error as _, MapAccess, Visitor};
use serde::{Deserialize, Deserializer};

pub(crate) use super::build::{Context, build};

use super::Router;
use super::build::{BuildContext, Builder, DEEPEST_NESTING};
use super::kind::{Factory, Kind, Reads, RouterInfo};
use super::writer::{self, Writer};
use crate::{Error, text};

/// The routers of a run that names none. They work offline.
pub(crate) const DEFAULT_ROUTERS: [&str; 3] = ["trigger", "bm25", "fuzzy"];

const KINDS: &[Kind] = &[
    super::trigger::KIND,
    super::bm25::KIND,
    super::fuzzy::KIND,
    super::gbrain::KIND,
    #[cfg(feature = "semantic")]
    super::semantic::KIND,
    #[cfg(not(feature = "semantic"))]
    Kind::proxy("semantic", Reads::Descriptions, |_| Ok(left_out("semantic"))),
    super::hybrid::KIND,
    super::learned::KIND,
    #[cfg(feature = "semantic")]
    super::learned_semantic::KIND,
    #[cfg(not(feature = "semantic"))]
    Kind::learner("learned-semantic", |_| Ok(left_out("semantic"))),
    super::chain::KIND,
    super::replay::KIND,
    super::exec::KIND,
    #[cfg(feature = "llm")]
    super::llm::KIND,
    #[cfg(not(feature = "llm"))]
    Kind::model("llm", |_| Ok(left_out("llm"))),
    super::agent::kind::<0>(),
    super::agent::kind::<1>(),
    super::agent::kind::<2>(),
];

/// The table of a kind that this build lacks is no error until it is asked for.
#[cfg(not(all(feature = "llm", feature = "semantic")))]
fn left_out(feature: &'static str) -> Factory {
    use std::sync::Arc;

    let error = move |site: BuildContext<'_>| {
        let remedy = format!("Install it with its default features, or with `--features {feature}`.");
        site.error(format!("this routeval was built without `{feature}`"), remedy)
    };
    Factory {
        router: Arc::new(move |site| Err(error(site))),
        writer: Some(Arc::new(move |site| Err(error(site)))),
    }
}

fn built_in(name: &str) -> Option<Kind> {
    KINDS.iter().copied().find(|kind| kind.name == name)
}

/// The kind of a router in a record. `None` for one from outside the crate, and for a renamed
/// `bm25` or `fuzzy`, whose settings do not say.
pub(crate) fn recorded_kind(name: &str, settings: &serde_json::Value) -> Option<Kind> {
    built_in(settings["kind"].as_str().unwrap_or(name))
}

/// Whether a router looks for triggers word for word, itself or through the router that it wraps.
pub(crate) fn matches_phrases(settings: &serde_json::Value) -> bool {
    match settings["kind"].as_str().and_then(built_in).map(|kind| kind.reads) {
        Some(Reads::LikeItsMember) => matches_phrases(&settings["router_settings"]),
        reads => reads == Some(Reads::Triggers),
    }
}

/// The `[router.NAME]` tables of the configuration.
#[derive(Clone, Default)]
pub(crate) struct Definitions(BTreeMap<String, Definition>);

#[derive(Clone)]
struct Definition {
    kind: Kind,
    factory: Factory,
    /// As it is written.
    table: toml::Table,
}

impl fmt::Debug for Definitions {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_set().entries(self.0.keys()).finish()
    }
}

/// A table's `kind` defaults to its name.
fn parse(name: &str, written: toml::Table) -> Result<Definition, String> {
    let mut table = written.clone();
    let kind = table.remove("kind");
    let kind = kind.as_ref().map_or(Some(name), toml::Value::as_str).ok_or("`kind` must be text")?;
    if kind != name && built_in(name).is_some() {
        return Err(format!("a built-in router keeps its kind, so give this {kind} router another name"));
    }
    let kinds: Vec<_> = KINDS.iter().map(|kind| kind.name).collect();
    let kind = built_in(kind)
        .ok_or_else(|| format!("unknown kind `{kind}`, expected one of `{}`", kinds.join("`, `")))?;
    // The whole text ends in the key at fault.
    let factory = (kind.parse)(table).map_err(|error| error.trim().replace('\n', " "))?;
    Ok(Definition { kind, factory, table: written })
}

impl<'de> Deserialize<'de> for Definitions {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        /// Fails inside its own table, so that the error gets that table's line.
        struct Named<'a>(&'a str);
        impl<'de> DeserializeSeed<'de> for Named<'_> {
            type Value = Definition;

            fn deserialize<D: Deserializer<'de>>(self, table: D) -> Result<Definition, D::Error> {
                parse(self.0, toml::Table::deserialize(table)?)
                    .map_err(|problem| D::Error::custom(format!("[router.{}]: {problem}", self.0)))
            }
        }

        struct Tables;
        impl<'de> Visitor<'de> for Tables {
            type Value = Definitions;

            fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str("[router.NAME] tables; the list of routers to run is `routers`")
            }

            fn visit_map<A: MapAccess<'de>>(self, mut tables: A) -> Result<Definitions, A::Error> {
                let mut definitions = BTreeMap::new();
                while let Some(name) = tables.next_key::<String>()? {
                    let definition = tables.next_value_seed(Named(&name))?;
                    definitions.insert(name, definition);
                }
                Ok(Definitions(definitions))
            }
        }
        deserializer.deserialize_map(Tables)
    }
}

impl Definitions {
    /// The kind of a built-in router, or of a `[router.NAME]` table.
    fn kind(&self, name: &str) -> Option<Kind> {
        built_in(name).or_else(|| Some(self.0.get(name)?.kind))
    }

    /// The router's table as it is written; empty when it has none.
    pub(crate) fn table(&self, name: &str) -> toml::Table {
        self.0.get(name).map(|definition| definition.table.clone()).unwrap_or_default()
    }

    /// An unknown name, or a cycle, is an error only once the router is built.
    pub(crate) fn info(&self, name: &str) -> RouterInfo {
        self.info_within(name, DEEPEST_NESTING)
    }

    fn info_within(&self, name: &str, depth: usize) -> RouterInfo {
        let Some(kind) = self.kind(name).filter(|_| depth > 0) else { return RouterInfo::foreign(name) };
        let mut table = self.table(name);
        table.remove("kind");
        let members = (kind.members)(&table);
        let members: Vec<_> = members.iter().map(|member| self.info_within(member, depth - 1)).collect();
        RouterInfo::of(name, kind, &members)
    }

    fn unknown(&self, name: &str) -> Error {
        let configured = self.0.keys().map(String::as_str).filter(|name| !self.is_built_in(name));
        let names: Vec<_> = KINDS.iter().map(|kind| kind.name).chain(configured).collect();
        let nearest = text::did_you_mean(name, names.iter().copied());
        let remedy = format!("{nearest}The routers are {}.", names.join(", "));
        Error::usage(format!("there is no router named `{name}`"), remedy)
    }

    fn factory(&self, site: &mut BuildContext<'_>) -> Result<Factory, Error> {
        let kind = self.kind(site.name).ok_or_else(|| self.unknown(site.name))?;
        let configured = self.0.get(site.name).map(|definition| Ok(definition.factory.clone()));
        let factory = configured.unwrap_or_else(|| (kind.parse)(toml::Table::new()));
        site.leaves_process = kind.leaves_process;
        factory.map_err(|problem| site.error(problem, format!("Set it under [router.{}].", site.name)))
    }

    /// The model behind the router `name`.
    pub(crate) fn writer(&self, name: &str, context: Context<'_>) -> Result<Writer, Error> {
        let mut site = BuildContext::outermost(name, context);
        let kind = self.kind(name).ok_or_else(|| self.unknown(name))?;
        let new = if kind.is_noisy { self.factory(&mut site)?.writer } else { None };
        new.ok_or_else(|| site.error("it is no model, so it cannot write text", writer::REMEDY))?(site)
    }
}

impl Builder for Definitions {
    fn build(&self, mut site: BuildContext<'_>) -> Result<Box<dyn Router>, Error> {
        (self.factory(&mut site)?.router)(site)
    }

    fn is_built_in(&self, name: &str) -> bool {
        built_in(name).is_some()
    }
}
